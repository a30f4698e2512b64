//! Which protections a sandbox gets on this machine. One is started to find out.

use serde::{Deserialize, Serialize};

use super::{
    Local, guest,
    linux::{cgroups::Controller, ids::Ids, limits::Rlimits},
    new_record,
    state::store::Record,
    wire,
};
use crate::{
    base::{Result, error, results::Protections},
    gateway::Driver,
};

/// What the guest has found to hold for itself.
#[derive(Serialize, Deserialize)]
pub struct InForce {
    pub cgroups: Vec<Controller>,
    pub restraint: Rlimits,
    pub has_seccomp: bool,
}

impl Local {
    pub async fn protections(&self) -> Result<Protections> {
        let record = Record {
            limits: self.limits.clone()?,
            ..new_record(super::BASE_TEMPLATE.into(), 60)?
        };
        let record = self.launch(record, None).await?.confirm();
        let asked = wire::get_json(
            &self.sandboxes.join(&record.id),
            &record,
            guest::PROTECTIONS_ROUTE,
        )
        .await;
        self.kill(&record.id.parse().map_err(error::local_state_failed)?)
            .await?;
        let InForce {
            cgroups,
            restraint,
            has_seccomp,
        } = asked.map_err(self.failed())?;
        let by = |controller, fallback: Option<&str>| {
            if cgroups.contains(&controller) {
                "cgroup"
            } else {
                fallback.unwrap_or("none")
            }
            .to_owned()
        };
        Ok(Protections {
            separate_users: record.ids != Ids::Single,
            seccomp: has_seccomp,
            memory: by(Controller::Memory, restraint.data.map(|_| "rlimit")),
            memory_mb: record.limits.memory_mb as i64,
            processes: by(Controller::Pids, restraint.processes.map(|_| "rlimit")),
            most_processes: record.limits.processes as i64,
            cpu: by(Controller::Cpu, restraint.niceness.map(|_| "nice")),
        })
    }
}
