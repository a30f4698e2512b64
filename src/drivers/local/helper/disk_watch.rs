//! Decides when a sandbox has written too much. Without privileges there is no quota, so its
//! supervisor polls, and freezes the processes when the sandbox passes its `--disk` or the host's
//! disk is nearly full.
//!
//! Asking for the free space is cheap and measuring the sandbox is not, so the sandbox is measured
//! only when the free space says that it could be over. Its volumes do not count towards `--disk`,
//! but their growth on a nearly full disk freezes it too.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{
    base::messages,
    drivers::local::state::store::{FILES, Record},
};

/// The free space that sandboxes leave to the host, unless little was free to begin with.
const RESERVE: u64 = 1 << 30;
/// The next check comes before a writer at this speed could use up the room that is left.
const BYTES_PER_SECOND: f64 = 2e9;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// Growth below this does not freeze, so that a shell or a download can work in a frozen sandbox.
const TOLERATED_GROWTH: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Has the message for the user.
    Freeze(String),
    Thaw,
}

pub struct DiskWatch {
    sandbox: String,
    limit: Option<u64>,
    /// The directories of its volumes, as seen from its state directory.
    volumes: Vec<PathBuf>,
    reserve: u64,
    /// The sandbox's size and the disk's free space at the last measurement.
    used: u64,
    free: u64,
    measured_at: Instant,
    /// The size beyond which a sandbox that is over counts as growing.
    baseline: u64,
    /// Whether the disk was nearly full at the last check.
    was_disk_low: bool,
    is_frozen: bool,
    next_check: Instant,
}

impl DiskWatch {
    pub fn new(record: &Record) -> Self {
        let limit = record.limits.disk();
        let mut watch = Self::with_free_space(&record.id, limit, free_space());
        let directory = |(name, _)| Path::new("../../volumes").join::<&str>(name);
        watch.volumes = record.volumes().map(directory).collect();
        // A sandbox that starts again from its files is not empty.
        watch.used = limit.map_or(0, |_| measure(FILES));
        watch
    }

    fn with_free_space(sandbox: &str, limit: Option<u64>, free: u64) -> Self {
        Self {
            sandbox: sandbox.into(),
            limit,
            volumes: Vec::new(),
            reserve: RESERVE.min(free / 4),
            used: 0,
            free,
            measured_at: Instant::now(),
            baseline: 0,
            was_disk_low: false,
            is_frozen: false,
            next_check: Instant::now() + SHORTEST_INTERVAL,
        }
    }

    pub fn time_to_next_check(&self) -> Duration {
        self.next_check.saturating_duration_since(Instant::now())
    }

    /// Checks the disk if that is due.
    pub fn poll(&mut self) -> Option<Action> {
        let began = Instant::now();
        if began < self.next_check {
            return None;
        }
        let free = free_space();
        let estimate = self.used + self.free.saturating_sub(free);
        // Another program that frees space hides the sandbox's growth from the estimate.
        let may_be_over_limit =
            |limit| estimate > limit || self.measured_at.elapsed() > LONGEST_INTERVAL;
        let may_be_over = self.limit.is_some_and(may_be_over_limit) || free < self.reserve;
        let action = match (may_be_over || self.is_frozen) && free != self.free {
            true => {
                let volumes = self.volumes.iter().filter(|_| free < self.reserve);
                self.judge(measure(FILES), volumes.map(measure).sum(), free)
            }
            false => None,
        };
        self.was_disk_low &= free < self.reserve;
        let estimate = self.used + self.free.saturating_sub(free);
        let below_limit = self
            .limit
            .map_or(u64::MAX, |limit| limit.saturating_sub(estimate));
        let room = below_limit.min(free.saturating_sub(self.reserve));
        let interval = Duration::from_secs_f64(room as f64 / BYTES_PER_SECOND);
        // Measuring takes at most a fifth of the time.
        let interval = interval
            .clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)
            .max(began.elapsed() * 4);
        self.next_check = Instant::now() + interval;
        action
    }

    /// Takes in a measurement. A sandbox that is over is frozen only if it is also growing.
    fn judge(&mut self, used: u64, in_volumes: u64, free: u64) -> Option<Action> {
        self.used = used;
        self.free = free;
        self.measured_at = Instant::now();
        let passed_limit = self.limit.filter(|limit| used > *limit);
        let was_disk_low = std::mem::replace(&mut self.was_disk_low, free < self.reserve);
        if passed_limit.is_none() && free >= self.reserve {
            self.baseline = used;
            return std::mem::take(&mut self.is_frozen).then_some(Action::Thaw);
        }
        let total = used + in_volumes;
        // The last measurement may be old, and another program may have filled the disk since.
        if passed_limit.is_none() && !was_disk_low {
            self.baseline = total;
        }
        if total <= self.baseline + TOLERATED_GROWTH {
            self.baseline = self.baseline.min(total);
            return None;
        }
        self.baseline = total;
        self.is_frozen = true;
        let cause = match passed_limit {
            Some(limit) => messages::over_disk_limit(used >> 20, limit >> 20),
            None => messages::host_disk_nearly_full(free >> 20),
        };
        Some(Action::Freeze(messages::frozen_for_disk(
            cause,
            &self.sandbox,
        )))
    }
}

fn free_space() -> u64 {
    rustix::fs::statvfs(".").map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Returns the bytes that a directory takes.
pub fn measure(directory: impl AsRef<Path>) -> u64 {
    let files = walkdir::WalkDir::new(directory).into_iter().flatten();
    let size = |file: std::fs::Metadata| match file.is_dir() {
        true => file.blocks() * 512,
        false => file.blocks() * 512 / file.nlink().max(1),
    };
    files
        .filter_map(|entry| entry.metadata().ok())
        .map(size)
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sandbox_that_is_over_and_growing_is_frozen() {
        // Each step has the MiB used and free, and the action that must follow.
        let over_its_limit = [
            (90, 9000, ""),
            (120, 9000, "freeze"),
            (120, 9000, ""),
            (110, 9000, ""),
            (115, 9000, "freeze"),
            (50, 9000, "thaw"),
            (60, 9000, ""),
        ];
        let on_a_full_disk = [
            (30, 500, ""),
            (30, 400, ""),
            (300, 200, "freeze"),
            (0, 500, ""),
            (0, 2000, "thaw"),
        ];
        for (limit, steps) in [
            (Some(100 << 20), &over_its_limit[..]),
            (None, &on_a_full_disk[..]),
        ] {
            let mut watch = DiskWatch::with_free_space("id", limit, 9000 << 20);
            for (used, free, expected) in steps {
                let action = match watch.judge(used << 20, 0, free << 20) {
                    Some(Action::Freeze(_)) => "freeze",
                    Some(Action::Thaw) => "thaw",
                    None => "",
                };
                assert_eq!(action, *expected, "{used} MiB used, {free} MiB free");
            }
        }
    }
}
