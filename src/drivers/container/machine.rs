//! Turns a sandbox's mounts, limits and network rules into the engine's `HostConfig`. What an engine
//! cannot enforce is refused here, before anything is created. `--disk` and `--nested` never get this
//! far, since the provider's descriptor says that it lacks them.

use std::path::{Path, PathBuf};

use bollard::models::{HostConfig, Mount, MountBindOptions, MountType, MountVolumeOptions};

use super::{Sandboxes, record::Record};
use crate::{
    base::{Result, error, messages},
    client::api::types,
    os::paths::{RealPath, resolved},
};

/// Where the scripts keep their state. It is a tmpfs, so that no snapshot has it.
const STATE_DIRECTORY: &str = "/run/abx";
const RESERVED_TARGETS: [&str; 4] = ["/proc", "/dev", "/sys", STATE_DIRECTORY];
const MAX_PROCESSES: i64 = 2048;
const MIN_MEMORY_MB: i64 = 16;
const MAX_MEMORY_MB: i64 = 1 << 30;
const MIN_CPUS: f64 = 0.01;

/// Returns whether the request asks for no network. Fails for any rule between all and nothing.
pub fn is_network_closed(network: types::Network, has_internet: Option<bool>) -> Result<bool> {
    let rules = network.to_rules(has_internet);
    let rules =
        rules.map_err(|problem| error::invalid_request("network", problem).with_status(400))?;
    let has_dns_servers = network.dns_servers.iter().flatten().next().is_some();
    let unsupported = rules
        .selective_option()
        .or(network.egress_proxy.map(|_| "network.egressProxy"))
        .or(has_dns_servers.then_some("network.dnsServers"));
    match unsupported {
        Some(option) => Err(error::container_rule_unsupported(option)),
        None => Ok(rules.is_closed()),
    }
}

impl Sandboxes {
    pub async fn host_config(&self, record: &Record) -> Result<HostConfig> {
        self.check_limits(&record.machine).await?;
        let mut mounts = Vec::new();
        for mount in record.machine.mounts.iter().flatten() {
            mounts.push(Mount {
                typ: Some(MountType::BIND),
                source: Some(self.checked_source(&mount.source)?),
                target: Some(target_path(record, &mount.target)?),
                read_only: Some(mount.writable != Some(true)),
                // A mount below the source would stay writable.
                bind_options: Some(MountBindOptions {
                    non_recursive: Some(true),
                    ..Default::default()
                }),
                ..Default::default()
            });
        }
        for volume in &record.volumes {
            let name = volume.name.as_deref().unwrap_or_default();
            let path = volume.path.as_deref().unwrap_or_default();
            mounts.push(Mount {
                typ: Some(MountType::VOLUME),
                source: Some(
                    self.existing_volume(name)
                        .await
                        .map_err(|cause| cause.with_status(400))?,
                ),
                target: Some(target_path(record, path)?),
                volume_options: Some(MountVolumeOptions {
                    no_copy: Some(true),
                    ..Default::default()
                }),
                ..Default::default()
            });
        }
        let memory = record.machine.memory_mb.map(|megabytes| megabytes << 20);
        Ok(HostConfig {
            auto_remove: Some(!record.auto_pause),
            cap_drop: Some(vec!["NET_RAW".into(), "MKNOD".into()]),
            // The engine may be set to add an init process, and the scripts count on being the first.
            init: Some(false),
            memory,
            memory_swap: memory,
            nano_cpus: record.machine.cpus.map(|cpus| (cpus * 1e9) as i64),
            pids_limit: Some(MAX_PROCESSES),
            mounts: Some(mounts),
            network_mode: Some(if record.no_network { "none" } else { "bridge" }.into()),
            runtime: record.image.runtime.clone(),
            tmpfs: Some([(STATE_DIRECTORY.into(), "mode=755,size=64m".into())].into()),
            ..Default::default()
        })
    }

    async fn check_limits(&self, machine: &types::Machine) -> Result<()> {
        let invalid = |option, problem| error::invalid_key_value(option, problem).with_status(400);
        if machine.memory_mb.is_none() && machine.cpus.is_none() {
            return Ok(());
        }
        // An engine without control groups accepts a limit, and discards it.
        let engine = self.engine()?;
        let info = engine.info().await.map_err(engine.error())?;
        let cpu_count = info.ncpu.unwrap_or(i64::MAX);
        let size = |megabytes| format!("{megabytes}M");
        match machine.memory_mb {
            Some(_) if info.memory_limit != Some(true) => {
                return Err(error::container_limit_unsupported("--memory"));
            }
            Some(..MIN_MEMORY_MB) => {
                let problem = messages::below_minimum(size(MIN_MEMORY_MB));
                return Err(invalid("--memory", problem));
            }
            Some(megabytes) if megabytes > MAX_MEMORY_MB => {
                let problem = messages::above_maximum(size(MAX_MEMORY_MB));
                return Err(invalid("--memory", problem));
            }
            _ => {}
        }
        match machine.cpus {
            Some(_) if info.cpu_cfs_quota != Some(true) => {
                Err(error::container_limit_unsupported("--cpus"))
            }
            Some(..MIN_CPUS) => Err(invalid("--cpus", messages::below_minimum(MIN_CPUS))),
            Some(cpus) if cpus > cpu_count as f64 => {
                Err(invalid("--cpus", messages::above_maximum(cpu_count)))
            }
            _ => Ok(()),
        }
    }

    /// Fails for a host path that would give the sandbox abx's keys or control of an engine.
    fn checked_source(&self, source: &str) -> Result<String> {
        let engine = self.engine()?;
        let failed = |problem: String| error::mount_failed(source, problem).with_status(400);
        let path = Path::new(source)
            .real_path()
            .map_err(|cause| failed(cause.to_string()))?;
        let state = resolved(&self.state_directory);
        let holds = |socket: &&PathBuf| socket.exists() && resolved(socket).starts_with(&path);
        if !engine.is_on_this_machine() {
            Err(failed(messages::mount_needs_local_engine(&engine.address)))
        } else if state.starts_with(&path) || path.starts_with(&state) {
            Err(failed(messages::mount_holds_state(state.display())))
        } else if let Some(socket) = engine.sockets().iter().find(holds) {
            Err(failed(messages::mount_holds_engine(socket.display())))
        } else if !(path.is_dir() || path.is_file()) {
            Err(failed(messages::mount_needs_file_or_directory()))
        } else {
            Ok(path.display().to_string())
        }
    }
}

/// Returns the absolute path of a mount point. The engine needs it before the image's accounts can
/// be read, so `~` stands for the usual home of the default user.
fn target_path(record: &Record, target: &str) -> Result<String> {
    let user = record.image.user_or_default(None);
    let path = match (target.strip_prefix("~/"), user.split(':').next()) {
        (None, _) => target.into(),
        (Some(rest), Some("root" | "0")) => format!("/root/{rest}"),
        (Some(rest), Some(name)) if name.parse::<u32>().is_err() => format!("/home/{name}/{rest}"),
        _ => {
            return Err(
                error::mount_failed(target, messages::mount_home_unknown()).with_status(400)
            );
        }
    };
    let is_reserved = |reserved: &&str| Path::new(&path).starts_with(reserved);
    if Path::new(STATE_DIRECTORY).starts_with(&path) || RESERVED_TARGETS.iter().any(is_reserved) {
        let problem = messages::mount_target_reserved(target);
        return Err(error::mount_failed(target, problem).with_status(400));
    }
    Ok(path)
}
