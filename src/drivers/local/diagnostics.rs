//! Logs and metrics of local sandboxes. The guest (a sandbox's pid 1) keeps both in memory,
//! and the egress process keeps the log's lines about connections.

use async_trait::async_trait;

use super::{Local, guest};
use crate::{
    base::{Result, Timestamp, values::SandboxRef},
    client::api::types,
    gateway::Diagnostics,
};

#[async_trait]
impl Diagnostics for Local {
    async fn logs(&self, id: &SandboxRef, start: Option<i64>) -> Result<Vec<types::LogLine>> {
        let mut lines: Vec<types::LogLine> = self.guest_history(id, guest::LOG_ROUTE).await?;
        lines.retain(|line| line.timestamp >= start.map(Timestamp::from_millis));
        lines.extend(self.network_log_lines(id, start).await);
        lines.sort_by_key(|line| line.timestamp);
        Ok(lines)
    }

    async fn metrics(&self, id: &SandboxRef) -> Result<Vec<types::Metric>> {
        self.guest_history(id, guest::SAMPLES_ROUTE).await
    }
}
