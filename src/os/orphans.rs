//! Kills the descendants of a child program that have left its process group, and so would miss a
//! signal to the group. `child::Group` calls it when it interrupts a program. It needs Linux, which
//! lists a process's children in `/proc`.

use rustix::process::{Pid, Signal, getpgid, kill_process};

/// Kills the descendants of `parent` that are not in `group`. Podman needs this, because it may
/// leave a build's container running whichever signal it gets.
pub fn kill_orphans(parent: i32, group: i32) {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let children: String = threads
        .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")))
        .collect();
    for child in children
        .split_whitespace()
        .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
    {
        kill_orphans(child.as_raw_pid(), group);
        if getpgid(Some(child)).is_ok_and(|own| own.as_raw_pid() != group) {
            _ = kill_process(child, Signal::KILL);
        }
    }
}
