//! How much memory and CPU, and how many processes, a local sandbox may use. The driver reads
//! [`Limits`] from the settings, and cgroups enforce them where the caller may create cgroups. For
//! what those do not cover, the guest (pid 1 of the sandbox) starts each command under [`Rlimits`].
//! These are weaker, since the memory rlimit counts each process separately.

use rustix::{
    process::{Resource, Rlimit, getrlimit, setpriority_process, setrlimit},
    thread::{CpuSet, sched_getaffinity, sched_setaffinity},
};
use serde::{Deserialize, Serialize};

use super::cgroups::Controller;
use crate::{
    base::{Result, error, messages},
    config::{Key, Settings},
    drivers::local::guest::capacity,
};

const DEFAULT_PROCESSES: u64 = 2048;
/// The smallest accepted setting, both for megabytes of memory and for processes.
pub const MINIMUM: u64 = 16;
pub const MINIMUM_CPUS: f64 = 0.01;
/// The nice value of commands when the sandbox has no CPU cgroup.
const COMMAND_NICENESS: i32 = 10;
/// How far abx's own scripts may exceed the limit on processes. The control group allows 64 more
/// than that limit, and the guest's threads get the other 32.
const SCRIPT_PROCESSES: u64 = 32;

/// The soft resource limits that every sandbox starts with. `None` is unlimited.
const SOFT_LIMITS: [(Resource, Option<u64>); 8] = [
    (Resource::As, None),
    (Resource::Core, Some(0)),
    (Resource::Cpu, None),
    (Resource::Data, None),
    (Resource::Fsize, None),
    (Resource::Nofile, Some(65_536)),
    (Resource::Nproc, None),
    (Resource::Stack, Some(8 << 20)),
];

/// The limits of one sandbox, as stored in its record.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub memory_mb: u64,
    /// The most processes at a time. Each thread counts as one.
    pub processes: u64,
    /// The CPU quota, in cores. With `None`, the sandbox gets a fair share of all of them.
    pub cpus: Option<f64>,
    /// How much it may write. `helper/disk_watch.rs` enforces this.
    #[serde(default)]
    pub disk_mb: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_mb: (capacity().memory.unsigned_abs() >> 20) / 2,
            processes: DEFAULT_PROCESSES,
            cpus: None,
            disk_mb: None,
        }
    }
}

impl Limits {
    /// Reads the limits from the settings. A project's `./.env` is ignored, so that a project
    /// cannot raise the limits on its own code.
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        let settings = settings.without_project();
        let number = |key: Key, minimum: f64| match settings
            .text(key)?
            .map(|text| text.parse::<f64>().unwrap_or_default())
        {
            Some(number) if number < minimum => Err(error::invalid_key_value(
                key.info().name,
                messages::below_minimum(minimum),
            )),
            number => Ok::<_, crate::base::Error>(number),
        };
        let defaults = Self::default();
        Ok(Self {
            memory_mb: number(Key::LocalMemoryMb, MINIMUM as f64)?
                .map_or(defaults.memory_mb, |mb| (mb as u64).min(1 << 30)),
            processes: number(Key::LocalProcesses, MINIMUM as f64)?
                .map_or(defaults.processes, |count| (count as u64).min(1 << 21)),
            cpus: number(Key::LocalCpus, MINIMUM_CPUS)?
                .map(|cpus| cpus.min(capacity().cpus.into())),
            disk_mb: None,
        })
    }

    /// Returns the memory limit in bytes.
    pub fn memory(&self) -> u64 {
        self.memory_mb << 20
    }

    /// Returns the disk limit in bytes.
    pub fn disk(&self) -> Option<u64> {
        self.disk_mb.map(|megabytes| megabytes << 20)
    }

    /// Returns the rlimits for commands, given the cgroup controllers that the guest has `joined`.
    pub fn for_commands(&self, joined: &[Controller]) -> Rlimits {
        Rlimits {
            data: (!joined.contains(&Controller::Memory)).then_some(self.memory()),
            // This applies even with a pids cgroup. That has a higher limit, and the rlimit keeps
            // the difference free for the guest's own threads.
            processes: counts_processes_by_namespace().then_some(self.processes),
            niceness: (!joined.contains(&Controller::Cpu)).then_some(COMMAND_NICENESS),
        }
    }
}

/// The `RLIMIT_DATA`, `RLIMIT_NPROC` and nice value that each command starts with. `None` leaves
/// the inherited value.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rlimits {
    pub data: Option<u64>,
    pub processes: Option<u64>,
    pub niceness: Option<i32>,
}

impl Rlimits {
    /// Leaves room for a few more processes. The scripts that list and stop a runaway command have to
    /// fork when that command has used up the limit.
    pub fn for_own_script(self) -> Self {
        Self {
            processes: self.processes.map(|limit| limit + SCRIPT_PROCESSES),
            ..self
        }
    }

    /// Applies the limits to this process. It makes only bare system calls, so it is safe between
    /// `fork` and `exec`. Errors are ignored, because a call fails only where the inherited limit
    /// is stricter.
    pub fn apply(self) {
        for (resource, limit) in [
            (Resource::Data, self.data),
            (Resource::Nproc, self.processes),
        ] {
            _ = limit.map(|_| {
                setrlimit(
                    resource,
                    Rlimit {
                        current: limit,
                        maximum: limit,
                    },
                )
            });
        }
        _ = self
            .niceness
            .map(|niceness| setpriority_process(None, niceness));
    }
}

/// Keeps this process and its children to as many whole cores as the CPU limit allows, if no cgroup
/// enforces that limit. The cores are chosen at random, so that sandboxes do not all share the first.
pub fn restrict_cpus(limits: &Limits, joined: &[Controller]) {
    let Some(cpus) = limits.cpus.filter(|_| !joined.contains(&Controller::Cpu)) else {
        return;
    };
    let Ok(mut allowed) = sched_getaffinity(None) else {
        return;
    };
    let mut cores: Vec<_> = (0..CpuSet::MAX_CPU)
        .filter(|core| allowed.is_set(*core))
        .collect();
    fastrand::shuffle(&mut cores);
    cores
        .iter()
        .skip(cpus.ceil() as usize)
        .for_each(|core| allowed.unset(*core));
    _ = sched_setaffinity(None, &allowed);
}

/// Replaces the soft limits of the shell that happened to create the sandbox. Hard limits are the
/// administrator's, and stay in force.
///
/// Call it before entering the user namespace, which keeps its creator's limit on processes for good.
pub fn reset_soft_limits() -> std::io::Result<()> {
    for (resource, wanted) in SOFT_LIMITS {
        let maximum = getrlimit(resource).maximum;
        let current = wanted.into_iter().chain(maximum).min();
        setrlimit(resource, Rlimit { current, maximum })?;
    }
    Ok(())
}

/// Returns whether the kernel counts `RLIMIT_NPROC` for each user namespace. Before Linux 5.14 the
/// limit would count the caller's other processes too.
fn counts_processes_by_namespace() -> bool {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    release
        .split(['.', '-'])
        .take(2)
        .map(|part| part.parse().unwrap_or(0))
        .ge([5u32, 14])
}
