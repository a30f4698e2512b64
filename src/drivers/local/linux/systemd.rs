//! Asks systemd for a control group that the caller may manage. A login over SSH or on the console
//! has none, and its sandboxes would otherwise get only the weaker limits.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

/// How often to look whether systemd has moved the process, 5 ms apart.
const TRIES: u32 = 200;

/// Moves the process into a new scope of the user's own systemd, as `systemd-run --user --scope -p
/// Delegate=yes` would. Returns the text of its `/proc/PID/cgroup` then, or `None` on a system
/// without that. The scope goes away with the process.
pub fn move_to_scope(pid: u32, name: &str) -> Option<String> {
    let runtime_directory = std::env::var_os("XDG_RUNTIME_DIR")?;
    if !Path::new(&runtime_directory).join("systemd").is_dir() {
        return None;
    }
    let unit = format!("{name}.scope");
    let status = Command::new("busctl")
        .args([
            "--user",
            "--timeout=2",
            "call",
            "org.freedesktop.systemd1",
            "/org/freedesktop/systemd1",
        ])
        .args([
            "org.freedesktop.systemd1.Manager",
            "StartTransientUnit",
            "ssa(sv)a(sa(sv))",
        ])
        .args([&unit, "fail", "3", "PIDs", "au", "1", &pid.to_string()])
        .args([
            "Delegate",
            "b",
            "true",
            "CollectMode",
            "s",
            "inactive-or-failed",
            "0",
        ])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    status.ok().filter(|status| status.success())?;
    // The call only queues the move.
    (0..TRIES).find_map(|_| {
        let membership = fs::read_to_string(format!("/proc/{pid}/cgroup")).ok()?;
        if !membership.contains(&unit) {
            std::thread::sleep(Duration::from_millis(5));
            return None;
        }
        Some(membership)
    })
}
