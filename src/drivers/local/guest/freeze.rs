//! Holds every process but the guest still, for a pause or a snapshot.
//!
//! A parent is stopped before its children and continued after them. Otherwise a shell would see
//! its job stop, and take the terminal back.

use std::{
    collections::HashSet,
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Guest, locked};

/// How long one generation gets to stop; a parent that waits in `vfork` never does.
const GENERATION_PATIENCE: Duration = Duration::from_millis(100);
/// After this, as under a fork bomb, the rest are stopped all at once.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Freezer {
    holders: usize,
    /// In the order that they were stopped. One that was stopped already is not here, and stays so.
    stopped: Vec<i32>,
    gave_up_on_order: bool,
}

/// The processes go on when the last of these is dropped.
pub struct Frozen(pub Arc<Guest>);

impl Frozen {
    pub fn new(guest: &Arc<Guest>) -> Self {
        let mut freezer = locked(&guest.freezer);
        freezer.holders += 1;
        freezer.stop_all();
        Self(guest.clone())
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        let mut freezer = locked(&self.0.freezer);
        freezer.holders -= 1;
        if freezer.holders == 0 {
            let Freezer {
                stopped,
                gave_up_on_order,
                ..
            } = std::mem::take(&mut *freezer);
            stopped
                .into_iter()
                .rev()
                .for_each(|pid| signal(pid, Signal::CONT));
            if gave_up_on_order {
                signal_everyone(Signal::CONT);
            }
        }
    }
}

impl Freezer {
    fn stop_all(&mut self) {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let signalled: HashSet<_> = self.stopped.iter().copied().collect();
            let mut awake = awake();
            awake.retain(|(pid, _)| !signalled.contains(pid));
            let pids: HashSet<_> = awake.iter().map(|(pid, _)| *pid).collect();
            let eldest: Vec<_> = awake
                .iter()
                .filter(|(_, parent)| !pids.contains(parent))
                .map(|(pid, _)| *pid)
                .collect();
            if eldest.is_empty() {
                return;
            }
            eldest.iter().for_each(|pid| signal(*pid, Signal::STOP));
            let asked = Instant::now();
            while asked.elapsed() < GENERATION_PATIENCE
                && eldest.iter().any(|pid| parent_if_awake(*pid).is_some())
            {
                std::thread::sleep(Duration::from_micros(200));
            }
            self.stopped.extend(eldest);
        }
        self.gave_up_on_order = true;
        signal_everyone(Signal::STOP);
    }
}

/// Each process that can run, with its parent.
fn awake() -> Vec<(i32, i32)> {
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != 1)
        .filter_map(|pid| Some((pid, parent_if_awake(pid)?)))
        .collect()
}

fn parent_if_awake(pid: i32) -> Option<i32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit(") ").next()?.split(' ');
    // A zombie counts, since it may lead threads that still run.
    fields
        .next()
        .filter(|state| !["T", "t", "X"].contains(state))?;
    fields.next()?.parse().ok()
}

fn signal(pid: i32, signal: Signal) {
    _ = Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
}

/// `kill(-1)`, which reaches this pid namespace only.
fn signal_everyone(signal: Signal) {
    _ = kill_process_group(Pid::INIT, signal);
}
