//! Keeps a local sandbox's log and its samples of CPU, memory and disk use. The guest (the
//! sandbox's pid 1) records them, and the local driver reads them over HTTP.
//!
//! Both histories are bounded and kept in memory. A sample is taken only when a client asks for
//! one, so an idle sandbox never wakes up.

use std::{
    collections::VecDeque,
    sync::Mutex,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    freeze::{other_pids, process_stat},
    locked,
};
use crate::{base::Timestamp, client::api::types, drivers::local::linux::limits::Limits};

const HISTORY_LIMIT: usize = 1000;
/// The shortest time between two samples.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);

/// The CPUs and the memory of the machine, or of a sandbox once its limits are applied.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub cpus: u32,
    /// The memory in bytes.
    pub memory: i64,
}

impl Capacity {
    /// Returns the capacity of a sandbox with these limits. A fraction of a CPU is rounded up.
    pub fn within(self, limits: &Limits) -> Self {
        Self {
            cpus: limits.cpus.map_or(self.cpus, |cpus| cpus.ceil() as u32),
            memory: limits.memory() as i64,
        }
    }
}

/// Returns the machine's total memory and the number of CPUs that this process may run on.
pub fn capacity() -> Capacity {
    let system = rustix::system::sysinfo();
    let cpus = rustix::thread::sched_getaffinity(None).map_or(1, |allowed| allowed.count());
    Capacity {
        cpus,
        memory: system.totalram as i64 * i64::from(system.mem_unit),
    }
}

pub struct Observer {
    lines: Mutex<VecDeque<types::LogLine>>,
    sampler: Mutex<Sampler>,
}

struct Sampler {
    capacity: Capacity,
    samples: VecDeque<types::Metric>,
    last_at: Instant,
    last_ticks: u64,
}

/// Appends `entry`, dropping the oldest entry if the history is full.
fn push_bounded<T>(history: &mut VecDeque<T>, entry: T) {
    if history.len() == HISTORY_LIMIT {
        history.pop_front();
    }
    history.push_back(entry);
}

impl Observer {
    pub fn new(limits: &Limits, earlier_lines: VecDeque<types::LogLine>) -> Self {
        let capacity = capacity().within(limits);
        let sampler = Sampler {
            capacity,
            samples: VecDeque::new(),
            last_at: Instant::now(),
            last_ticks: 0,
        };
        Self {
            lines: earlier_lines.into(),
            sampler: sampler.into(),
        }
    }

    /// Appends a JSON line that includes the fields of `details`. Never pass command lines or
    /// environment variables, because they may hold secrets.
    pub fn log(&self, logger: &str, message: &str, details: Value) {
        let mut line = json!({"level": "info", "logger": logger, "message": message});
        details
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| line[name] = value.clone());
        let mut lines = locked(&self.lines);
        // A client that follows the log asks for the lines after the last millisecond that it saw.
        // Each line gets a millisecond of its own, so that the client misses none.
        let after_last = lines
            .back()
            .and_then(|last| last.timestamp)
            .map(|last| Timestamp::from_millis(last.millis() + 1));
        push_bounded(
            &mut lines,
            types::LogLine {
                timestamp: after_last.max(Some(Timestamp::now())),
                line: Some(line.to_string()),
            },
        );
    }

    pub fn warn(&self, message: &str) {
        self.log("sandbox", message, json!({"level": "warn"}));
    }

    pub fn lines(&self) -> VecDeque<types::LogLine> {
        locked(&self.lines).clone()
    }

    /// Returns all samples, after taking a new one if the latest is older than `SAMPLE_INTERVAL`.
    pub fn samples(&self) -> VecDeque<types::Metric> {
        let mut sampler = locked(&self.sampler);
        if sampler.samples.is_empty() || sampler.last_at.elapsed() >= SAMPLE_INTERVAL {
            let sample = sampler.take_sample();
            push_bounded(&mut sampler.samples, sample);
        }
        sampler.samples.clone()
    }

    /// Returns the latest sample in the format of the `/metrics` route of envd, E2B's daemon.
    pub fn envd_metrics(&self) -> Value {
        let sample = self.samples().pop_back().unwrap_or_default();
        json!({
            "ts": sample.timestamp_unix, "cpu_count": locked(&self.sampler).capacity.cpus, "cpu_used_pct": sample.cpu_used_pct,
            "mem_total": sample.mem_total, "mem_used": sample.mem_used, "mem_cache": sample.mem_cache,
            "disk_used": sample.disk_used, "disk_total": sample.disk_total,
            "mem_total_mib": sample.mem_total.map(|bytes| bytes >> 20), "mem_used_mib": sample.mem_used.map(|bytes| bytes >> 20),
        })
    }
}

impl Sampler {
    /// Measures the CPU and memory use of the sandbox's processes, and the use of the whole file
    /// system that holds its files.
    fn take_sample(&mut self) -> types::Metric {
        let mut ticks = 0;
        let mut pages = 0;
        for stat in other_pids().chain([1]).filter_map(process_stat) {
            ticks += stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs();
            pages += stat.rss;
        }
        let capacity = self.capacity;
        let now = Timestamp::now().seconds();
        let busy_seconds = ticks.saturating_sub(self.last_ticks) as f64
            / rustix::param::clock_ticks_per_second() as f64;
        let share =
            busy_seconds / (self.last_at.elapsed().as_secs_f64() * f64::from(capacity.cpus));
        self.last_at = Instant::now();
        self.last_ticks = ticks;
        let disk = rustix::fs::statvfs("/").ok();
        types::Metric {
            timestamp: Some(Timestamp::from_millis(now * 1000)),
            timestamp_unix: Some(now),
            cpu_count: Some(capacity.cpus.into()),
            cpu_used_pct: Some((share.min(1.0) * 10_000.0).round() / 100.0),
            mem_used: Some((pages * rustix::param::page_size() as u64) as i64),
            mem_total: Some(capacity.memory),
            mem_cache: Some(0),
            disk_used: disk
                .as_ref()
                .map(|disk| ((disk.f_blocks - disk.f_bfree) * disk.f_frsize) as i64),
            disk_total: disk
                .as_ref()
                .map(|disk| (disk.f_blocks * disk.f_frsize) as i64),
        }
    }
}
