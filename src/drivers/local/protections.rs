//! Finds out which protections (separate users, seccomp, resource limits) a local sandbox gets on
//! this machine, for `drivers` to report. They depend on the kernel and on the caller's rights, so
//! this module starts a short-lived sandbox and asks its guest, the pid 1 inside it.

use serde::{Deserialize, Serialize};

use super::{
    Local, guest,
    lifecycle::Found,
    linux::{cgroups::Controller, ids::Ids, limits::Rlimits},
    new_record,
    state::store::Record,
    wire,
};
use crate::{
    base::{Result, error, results::Protections},
    gateway::Driver,
};

/// The protections that a guest reports as active in its sandbox.
#[derive(Serialize, Deserialize)]
pub struct ActiveProtections {
    pub cgroups: Vec<Controller>,
    /// The resource limits that each command starts under.
    pub restraint: Rlimits,
    pub has_seccomp: bool,
}

impl Local {
    /// Starts a sandbox, reads its protections, and kills it.
    pub async fn protections(&self) -> Result<Protections> {
        let record = Record {
            limits: self.limits.clone()?,
            ..new_record(super::BASE_TEMPLATE.into(), 60)?
        };
        let record = self.launch(record, None).await?.confirm();
        let id = record.id.parse().map_err(error::local_state_failed)?;
        // Read the record again, since the supervisor may have fallen back on a flat root.
        let Found {
            record, directory, ..
        } = self.find(&id).await?;
        let in_force = wire::get_json(&directory, &record, guest::PROTECTIONS_ROUTE).await;
        self.kill(&id).await?;
        let ActiveProtections {
            cgroups,
            restraint,
            has_seccomp,
        } = in_force.map_err(self.state_error())?;
        let enforced_by = |controller, fallback: Option<&str>| {
            if cgroups.contains(&controller) {
                "cgroup"
            } else {
                fallback.unwrap_or("none")
            }
            .to_owned()
        };
        Ok(Protections {
            separate_users: record.ids != Ids::Single,
            overlays: record.root.is_layered,
            seccomp: has_seccomp,
            memory: enforced_by(Controller::Memory, restraint.data.map(|_| "rlimit")),
            memory_mb: record.limits.memory_mb as i64,
            processes: enforced_by(Controller::Pids, restraint.processes.map(|_| "rlimit")),
            most_processes: record.limits.processes as i64,
            cpu: enforced_by(Controller::Cpu, restraint.niceness.map(|_| "nice")),
        })
    }
}
