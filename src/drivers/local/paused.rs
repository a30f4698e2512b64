//! What the local driver does for a paused sandbox besides waking it: a reboot from its files, new
//! sizes, and its retention.

use std::time::Duration;

use async_trait::async_trait;

use super::{Local, helper::supervisor::ControlRequest, network::bad_rules, wire};
use crate::{
    base::{Result, error, messages, values::SandboxRef},
    client::{LIFETIME, api::types},
    gateway::{Driver, PausedSandboxes},
};

const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

impl Local {
    /// Fails with 503 unless the guest, the sandbox's pid 1, answers a request.
    pub(super) async fn require_healthy_guest(&self, id: &SandboxRef) -> Result<()> {
        let found = self.find_running(id).await?;
        let health = wire::get(&found.directory, &found.record, "/health");
        let answered = tokio::time::timeout(HEALTH_TIMEOUT, health).await;
        match answered.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(_) => Ok(()),
            Err(cause) => Err(error::sandbox_unreachable(cause).with_status(503)),
        }
    }
}

#[async_trait]
impl PausedSandboxes for Local {
    async fn resume(
        &self,
        id: &SandboxRef,
        request: types::ConnectRequest,
    ) -> Result<(types::Sandbox, bool)> {
        let found = self.find(id).await?;
        let before = found.record.limits;
        let limits = self.resized(before, request.cpu_count, request.memory_mb)?;
        let reboots = request.memory == Some(false) || !found.has_supervisor;
        // Frozen processes have inherited their limits, which cannot be changed from outside.
        let changes = [
            ("cpuCount", limits.cpus != before.cpus),
            ("memoryMB", limits.memory_mb != before.memory_mb),
        ];
        if let Some((field, _)) = changes.iter().find(|(_, changes)| *changes && !reboots) {
            return Err(bad_rules(field, messages::resize_needs_reboot()));
        }
        if reboots {
            self.control(id, ControlRequest::DropMemory { limits })
                .await?;
        }
        self.connect(id, request.timeout.unwrap_or(LIFETIME)).await
    }

    async fn set_retention(&self, id: &SandboxRef, seconds: Option<i64>) -> Result<()> {
        self.control(id, ControlRequest::SetRetention { seconds })
            .await
            .map(drop)
    }
}
