//! When memory runs out, a command goes before the guest, and before any program of the host.

use std::{fs, path::Path, time::Duration};

/// A command that forks without end must not hold the guest up.
const MOST_EARLY_CHILDREN: usize = 256;
/// A child that was being forked during the marking had no id yet. It is done again after this
/// long, or when the command ends.
pub const SECOND_LOOK: Duration = Duration::from_millis(500);

/// A command cannot mark itself before it starts, since it is then as closed to `/proc` as the guest.
/// So it may have had children by now, which inherited nothing. Their ids follow its own.
pub fn mark_as_first_to_go(command: u32) {
    for pid in (command..).take(1 + MOST_EARLY_CHILDREN) {
        let is_own_thread = pid != command && Path::new(&format!("/proc/self/task/{pid}")).exists();
        if !is_own_thread {
            _ = fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
        }
        if latest_pid().is_none_or(|latest| latest <= pid) {
            return;
        }
    }
}

fn latest_pid() -> Option<u32> {
    fs::read_to_string("/proc/loadavg")
        .ok()?
        .split_whitespace()
        .nth(4)?
        .parse()
        .ok()
}
