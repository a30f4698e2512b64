//! What a provider implements to be served by the gateway. Every driver implements [`Driver`], and
//! says which of the optional traits it has. The gateway refuses the routes of the others.
//!
//! The gateway answers an error with its `Error::status` as the HTTP status. Each `seconds` is a
//! lifetime from now.

use async_trait::async_trait;
use axum::{extract::Request, response::Response};

use crate::{
    base::{Error, Result, error, values::SandboxRef},
    client::api::types,
    providers::Feature,
};

/// Creates, finds and ends sandboxes, and reaches their ports.
#[async_trait]
pub trait Driver: Send + Sync + 'static {
    /// Whether dropping the future of a `create` or a `fork` leaves no sandbox behind. If not, the
    /// gateway finishes the request and kills the sandboxes itself.
    fn undoes_dropped_requests(&self) -> bool {
        false
    }

    /// The provider's id, for the error that says what it cannot do.
    fn provider_id(&self) -> &str;
    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox>;
    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail>;
    /// Returns every sandbox, in any order. The gateway filters, sorts and pages them.
    async fn list(&self) -> Result<Vec<types::ListedSandbox>>;
    async fn kill(&self, id: &SandboxRef) -> Result<()>;
    /// Returns the details needed to reach a sandbox, and whether it had to be resumed.
    async fn connect(&self, id: &SandboxRef, seconds: i64) -> Result<(types::Sandbox, bool)>;
    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()>;
    async fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> Result<()>;
    /// Passes a request to a port of the sandbox, which may be envd's port.
    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response>;

    /// Whether the driver acts on an optional field of a request. The gateway refuses the others.
    fn honours(&self, _field: super::Field) -> bool {
        false
    }

    fn as_paused_sandboxes(&self) -> Option<&dyn super::PausedSandboxes> {
        None
    }

    fn as_snapshots(&self) -> Option<&dyn Snapshots> {
        None
    }

    fn as_diagnostics(&self) -> Option<&dyn Diagnostics> {
        None
    }

    fn as_templates(&self) -> Option<&dyn Templates> {
        None
    }

    fn as_builds(&self) -> Option<&dyn super::Builds> {
        None
    }

    fn as_networks(&self) -> Option<&dyn super::Networks> {
        None
    }

    fn as_secrets(&self) -> Option<&dyn super::Secrets> {
        None
    }

    fn as_volumes(&self) -> Option<&dyn super::Volumes> {
        None
    }
}

/// Copies sandboxes, at once or by way of a stored snapshot.
#[async_trait]
pub trait Snapshots: Sync {
    async fn fork(
        &self,
        id: &SandboxRef,
        count: i64,
        seconds: i64,
    ) -> Result<Vec<types::ForkResult>>;
    async fn create_snapshot(
        &self,
        id: &SandboxRef,
        name: Option<String>,
    ) -> Result<types::Snapshot>;
    /// Takes a snapshot with the request's `memory`. The default suits a driver whose snapshots
    /// have only files.
    async fn create_snapshot_as_asked(
        &self,
        id: &SandboxRef,
        request: types::SnapshotRequest,
    ) -> Result<types::Snapshot> {
        match request.memory {
            Some(true) => Err(error::snapshot_has_no_memory()),
            _ => self.create_snapshot(id, request.name).await,
        }
    }
    /// Returns the snapshots, or only those of the sandbox `of` or with this `name`.
    async fn list_snapshots(
        &self,
        of: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<types::Snapshot>>;
}

/// Tells what a sandbox has logged and what it uses.
#[async_trait]
pub trait Diagnostics: Sync {
    /// Returns a sandbox's log lines from `start`, which is in Unix milliseconds.
    async fn logs(&self, id: &SandboxRef, start: Option<i64>) -> Result<Vec<types::LogLine>>;
    async fn metrics(&self, id: &SandboxRef) -> Result<Vec<types::Metric>>;
}

/// Finds and deletes what sandboxes start from. E2B's API deletes a snapshot as a template too.
#[async_trait]
pub trait Templates: Sync {
    /// Returns the templates, each in the shape of an entry in E2B's list.
    async fn list_templates(&self) -> Result<Vec<TemplateJson>>;
    async fn describe_template(&self, name: &str) -> Result<TemplateJson>;
    async fn delete_template(&self, name: &str) -> Result<()>;

    /// Returns the id of the template or snapshot that has this name.
    async fn resolve_alias(&self, _alias: &str) -> Result<String> {
        Err(error::route_not_served("GET /templates/aliases"))
    }
}

/// Returns the driver's [`Snapshots`], or the error that names the missing feature.
pub(super) fn snapshots(driver: &dyn Driver) -> Result<&dyn Snapshots> {
    driver
        .as_snapshots()
        .ok_or_else(|| missing(driver, Feature::SandboxSnapshot))
}

/// Returns the driver's [`Diagnostics`], or the error that names the missing feature.
pub(super) fn diagnostics(driver: &dyn Driver) -> Result<&dyn Diagnostics> {
    driver
        .as_diagnostics()
        .ok_or_else(|| missing(driver, Feature::SandboxObserve))
}

/// Returns the driver's [`Templates`], or the error that names the missing feature.
pub(super) fn templates(driver: &dyn Driver) -> Result<&dyn Templates> {
    driver
        .as_templates()
        .ok_or_else(|| missing(driver, Feature::TemplatesRead))
}

fn missing(driver: &dyn Driver, feature: Feature) -> Error {
    error::feature_missing(driver.provider_id(), feature.name())
}

/// The description of a template, as a JSON object.
pub type TemplateJson = serde_json::Map<String, serde_json::Value>;
