//! Stops every process in the sandbox except the guest (pid 1) with `SIGSTOP`, and continues them
//! later. The guest does this for a pause, for a snapshot, and when the disk is full.
//!
//! A parent is stopped before its children and continued after them. Otherwise a shell would see
//! its job stop, and take the terminal back.

use std::{
    collections::HashSet,
    fs,
    time::{Duration, Instant},
};

use procfs_core::{FromRead, process::Stat};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// How long to wait for one level of the process tree to stop. A limit is needed because a parent
/// that waits in `vfork` never stops.
const GENERATION_TIMEOUT: Duration = Duration::from_millis(100);
/// How long to keep stopping processes level by level. After that, as under a fork bomb, the rest
/// are stopped all at once.
const ORDERED_STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// A guard that keeps stopped the processes which were running when it was made. They continue
/// when it is dropped.
pub struct Frozen {
    /// The pids that we stopped, in order. A process that was already stopped is not listed, so it
    /// stays stopped afterwards.
    stopped: Vec<i32>,
    /// Whether `ORDERED_STOP_TIMEOUT` passed, so that every process was signalled at once.
    gave_up_on_order: bool,
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.stopped
            .iter()
            .rev()
            .for_each(|pid| signal(*pid, Signal::CONT));
        if self.gave_up_on_order {
            signal_everyone(Signal::CONT);
        }
    }
}

impl Frozen {
    pub fn new() -> Self {
        let mut frozen = Self {
            stopped: Vec::new(),
            gave_up_on_order: false,
        };
        frozen.stop_all();
        frozen
    }

    /// Stops the processes one level of the tree at a time, from the top.
    fn stop_all(&mut self) {
        let began = Instant::now();
        while began.elapsed() < ORDERED_STOP_TIMEOUT {
            let signalled: HashSet<_> = self.stopped.iter().copied().collect();
            let mut running = running_processes();
            running.retain(|(pid, _)| !signalled.contains(pid));
            let pids: HashSet<_> = running.iter().map(|(pid, _)| *pid).collect();
            let topmost: Vec<_> = running
                .iter()
                .filter(|(_, parent)| !pids.contains(parent))
                .map(|(pid, _)| *pid)
                .collect();
            if topmost.is_empty() {
                return;
            }
            topmost.iter().for_each(|pid| signal(*pid, Signal::STOP));
            let signalled_at = Instant::now();
            while signalled_at.elapsed() < GENERATION_TIMEOUT
                && topmost.iter().any(|pid| parent_if_running(*pid).is_some())
            {
                std::thread::sleep(Duration::from_micros(200));
            }
            self.stopped.extend(topmost);
        }
        self.gave_up_on_order = true;
        signal_everyone(Signal::STOP);
    }
}

/// Returns the pid and the parent's pid of each process that is not stopped, except the guest.
fn running_processes() -> Vec<(i32, i32)> {
    other_pids()
        .filter_map(|pid| Some((pid, parent_if_running(pid)?)))
        .collect()
}

/// Returns the pids of all the sandbox's processes but the guest.
pub fn other_pids() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten();
    let pids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != 1)
}

pub fn process_stat(pid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

/// Returns the pid of the process's parent, or `None` if the process is stopped or gone.
fn parent_if_running(pid: i32) -> Option<i32> {
    // A zombie counts as running, because other threads of its process may still run.
    let is_running = |stat: &Stat| !['T', 't', 'X'].contains(&stat.state);
    process_stat(pid).filter(is_running).map(|stat| stat.ppid)
}

fn signal(pid: i32, signal: Signal) {
    _ = Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
}

/// Signals every other process with `kill(-1)`, which reaches only the sandbox's pid namespace.
fn signal_everyone(signal: Signal) {
    _ = kill_process_group(Pid::INIT, signal);
}
