//! Makes a sandbox's commands the first victims of the kernel's out-of-memory (OOM) killer, ahead
//! of the guest (the sandbox's pid 1) and of the host's programs. `processes` calls it for each
//! command that it starts.

use std::{fs, path::Path, time::Duration};

/// How many pids after the command's own are adjusted at most. Without a bound, a command that
/// forks endlessly would block the guest.
const MAX_EARLY_CHILDREN: usize = 256;
/// How long after a command starts `raise_score` runs again, unless the command ends sooner. The
/// first run misses a child that was in the middle of being forked and had no pid yet.
pub const RECHECK_DELAY: Duration = Duration::from_millis(500);

/// Gives a command that has just started the highest `oom_score_adj`, 1000.
///
/// Before `exec` the command is non-dumpable like the guest, so it cannot write its own `/proc`
/// entry. Any children that it has forked since then inherited the old score. Their pids follow the
/// command's, so those pids are adjusted too.
pub fn raise_score(command_pid: u32) {
    for pid in (command_pid..).take(1 + MAX_EARLY_CHILDREN) {
        let is_own_thread =
            pid != command_pid && Path::new(&format!("/proc/self/task/{pid}")).exists();
        if !is_own_thread {
            _ = fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
        }
        if latest_pid().is_none_or(|latest| latest <= pid) {
            return;
        }
    }
}

/// Returns the pid that the kernel allocated most recently.
fn latest_pid() -> Option<u32> {
    fs::read_to_string("/proc/loadavg")
        .ok()?
        .split_whitespace()
        .nth(4)?
        .parse()
        .ok()
}
