//! The gateway's handling of paused sandboxes: how one resumes, and how long it is kept. It also has
//! the trait of a driver that can do more than wake a sandbox as it was.

use std::sync::Arc;

use async_trait::async_trait;
use axum::{Router, routing::put};
use http::StatusCode;

use super::{
    Driver, Field,
    fields::{self, KnownFields},
    platform::{DriverState, PathId, checked_lifetime},
};
use crate::{
    base::{Result, error, results::SandboxState, values::SandboxRef},
    client::api::types,
};

/// The gateway calls each method only for fields that the driver [honours](Driver::honours).
#[async_trait]
pub trait PausedSandboxes: Sync {
    /// Like [`Driver::connect`], for a request that asks for a reboot or for other sizes. Neither
    /// applies to a sandbox that runs.
    async fn resume(
        &self,
        id: &SandboxRef,
        request: types::ConnectRequest,
    ) -> Result<(types::Sandbox, bool)>;
    /// Sets how long the sandbox may stay paused, counted from now if it is paused. `None` is for ever.
    async fn set_retention(&self, id: &SandboxRef, seconds: Option<i64>) -> Result<()>;
}

pub fn routes() -> Router<Arc<dyn Driver>> {
    Router::new().route("/sandboxes/{id}/paused-retention", put(set_retention))
}

/// Connects to a sandbox, and returns whether it had to be resumed.
pub async fn connect(
    driver: &dyn Driver,
    id: &SandboxRef,
    mut request: types::ConnectRequest,
) -> Result<(types::Sandbox, bool)> {
    let seconds = checked_lifetime(request.timeout)?;
    let on_resume = [
        (Field::Memory, request.memory == Some(false)),
        (Field::CpuCount, request.cpu_count.is_some()),
        (Field::MemoryMb, request.memory_mb.is_some()),
    ];
    let is_plain = on_resume.iter().all(|(_, is_requested)| !is_requested);
    if is_plain || driver.get(id).await?.state == Some(SandboxState::Running) {
        return driver.connect(id, seconds).await;
    }
    fields::require(driver, &on_resume)?;
    request.timeout = Some(seconds);
    paused_sandboxes(driver)?.resume(id, request).await
}

async fn set_retention(
    driver: DriverState,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::Retention>,
) -> Result<StatusCode> {
    let seconds = request.paused_retention_seconds;
    fields::check_retention(seconds)?;
    fields::require(&**driver, &[(Field::PausedRetentionSeconds, true)])?;
    paused_sandboxes(&**driver)?
        .set_retention(&id, seconds)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

fn paused_sandboxes(driver: &dyn Driver) -> Result<&dyn PausedSandboxes> {
    let missing = || error::field_not_honoured(driver.provider_id(), Field::Memory.name());
    driver.as_paused_sandboxes().ok_or_else(missing)
}
