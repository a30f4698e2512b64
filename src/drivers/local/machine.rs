//! Translates between a sandbox's record and `abxMachine`, the part of the API that carries
//! `--mount`, `--memory`, `--cpus`, `--disk` and `--nested`. It also applies E2B's own fields for sizes.

use std::path::Path;

use super::{
    Local, guest,
    jail::sudo,
    linux::{
        cgroups::Controller,
        ids::Ids,
        limits::{self, Limits},
        pass_socket,
    },
    state::{root::HostMount, store::Record},
};
use crate::{
    base::{Result, error, messages},
    client::api::types,
    gateway::check_range,
    os::paths::resolved,
};

/// One message to a helper carries the descriptors of all of them.
const MAX_MOUNTS: usize = pass_socket::MAX_DESCRIPTORS;
/// What a sandbox needs for itself, so that nothing can be mounted on or under it.
const RESERVED_TARGETS: [&str; 4] = ["/proc", "/dev", "/sys", sudo::DIRECTORY];

impl Local {
    /// Checks what was asked for, and writes it into the record of a new sandbox.
    pub(super) fn apply_machine(&self, record: &mut Record, machine: types::Machine) -> Result<()> {
        let capacity = guest::capacity();
        let invalid = |option, problem| error::invalid_key_value(option, problem).with_status(400);
        let megabytes = |option, value: i64, most: i64| match value {
            _ if value < limits::MINIMUM as i64 => Err(invalid(
                option,
                messages::below_minimum(format_args!("{}M", limits::MINIMUM)),
            )),
            _ if value > most => Err(invalid(
                option,
                messages::above_maximum(format_args!("{most}M")),
            )),
            _ => Ok(value.unsigned_abs()),
        };
        if let Some(memory) = machine.memory_mb {
            record.limits.memory_mb = megabytes("--memory", memory, 1 << 30)?;
        }
        if let Some(disk) = machine.disk_mb {
            record.limits.disk_mb = Some(megabytes("--disk", disk, 1 << 30)?);
        }
        if let Some(cpus) = machine.cpus {
            if cpus > capacity.cpus.into() {
                return Err(invalid("--cpus", messages::above_maximum(capacity.cpus)));
            }
            if cpus < limits::MINIMUM_CPUS {
                return Err(invalid(
                    "--cpus",
                    messages::below_minimum(limits::MINIMUM_CPUS),
                ));
            }
            record.limits.cpus = Some(cpus);
        }
        record.is_nested = machine.nested.unwrap_or(false);
        let mounts = machine.mounts.unwrap_or_default();
        if mounts.len() > MAX_MOUNTS {
            return Err(invalid("--mount", messages::above_maximum(MAX_MOUNTS)));
        }
        for mount in mounts {
            let mount = self.checked_mount(mount, record)?;
            record.mounts.push(mount);
        }
        Ok(())
    }

    /// Returns `limits` with E2B's `cpuCount` and `memoryMB`. Any client of `abx serve` can send
    /// those, so they may not exceed this machine's settings.
    pub(super) fn resized(
        &self,
        mut limits: Limits,
        cpu_count: Option<i64>,
        memory_mb: Option<i64>,
    ) -> Result<Limits> {
        let most = self.limits.clone()?;
        if let Some(count) = cpu_count {
            let cores = most.cpus.unwrap_or(guest::capacity().cpus.into());
            limits.cpus = Some(check_range("cpuCount", count, 1, cores as i64)? as f64);
        }
        if let Some(size) = memory_mb {
            let size = check_range(
                "memoryMB",
                size,
                limits::MINIMUM as i64,
                most.memory_mb as i64,
            )?;
            limits.memory_mb = size.unsigned_abs();
        }
        Ok(limits)
    }

    fn checked_mount(&self, mount: types::HostMount, record: &Record) -> Result<HostMount> {
        let failed = |problem: String| error::mount_failed(&mount.source, problem).with_status(400);
        let source = Path::new(&mount.source).canonicalize();
        let source = source.map_err(|cause| failed(cause.to_string()))?;
        let state = resolved(self.state_directory());
        if state.starts_with(&source) || source.starts_with(&state) {
            return Err(failed(messages::mount_holds_state(state.display())));
        }
        if source.to_str().is_none() || !(source.is_dir() || source.is_file()) {
            return Err(failed(messages::mount_needs_file_or_directory()));
        }
        check_mount_target(record, &mount.target).map_err(failed)?;
        check_owners_match(record.ids).map_err(failed)?;
        Ok(HostMount {
            source,
            target: mount.target,
            is_writable: mount.writable.unwrap_or(false),
            volume: None,
        })
    }
}

/// Says why the sandbox cannot have one more mount at `target`, if it cannot.
pub fn check_mount_target(record: &Record, target: &str) -> Result<(), String> {
    let path = Path::new(target);
    if path.parent().is_none() || RESERVED_TARGETS.iter().any(|own| path.starts_with(own)) {
        Err(messages::mount_target_reserved(target))
    } else if record.mounts.iter().any(|mount| mount.target == target) {
        Err(messages::mount_target_repeated(target))
    } else if record.mounts.len() == MAX_MOUNTS {
        Err(messages::too_many_mounts(MAX_MOUNTS))
    } else {
        Ok(())
    }
}

/// Fails for the id map that a plain user had in format 1, under which their files are not `user`'s.
pub fn check_owners_match(ids: Ids) -> Result<(), String> {
    if matches!(ids, Ids::Range { .. }) && !rustix::process::geteuid().is_root() {
        return Err(messages::mount_needs_new_layers());
    }
    Ok(())
}

/// Returns what is in force for a sandbox.
pub fn describe(record: &Record) -> types::Machine {
    let mount = |mount: &HostMount| types::HostMount {
        source: mount.source.display().to_string(),
        target: mount.target.clone(),
        writable: Some(mount.is_writable),
    };
    let of_host = record.mounts.iter().filter(|mount| mount.volume.is_none());
    types::Machine {
        mounts: Some(of_host.map(mount).collect()),
        memory_mb: Some(record.limits.memory_mb as i64),
        cpus: record.limits.cpus,
        disk_mb: record.limits.disk_mb.map(|megabytes| megabytes as i64),
        nested: Some(record.is_nested),
        memory_cgroup: Some(record.cgroups.contains(&Controller::Memory)),
        cpu_cgroup: Some(record.cgroups.contains(&Controller::Cpu)),
    }
}
