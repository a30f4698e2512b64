//! Makes sure that no field of a request about a sandbox is ignored. A field that abx does not know
//! gets 400, and one that the driver does not act on gets 501, before the driver is called.

use axum::extract::{FromRequest, Request};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Driver,
    platform::{JsonBody, bad_request, check_range},
};
use crate::{
    base::{Error, Result, error, messages, values::to_json},
    client::api::types,
};

/// E2B's bounds: an hour, and a hundred years.
const MIN_RETENTION_SECONDS: i64 = 3600;
const MAX_RETENTION_SECONDS: i64 = 100 * 36_525 * 864;
/// How a header's value in `network.rules` refers to an identity token.
const IDENTITY_PLACEHOLDER: &str = "${e2b.identity.";
const MCP_TEMPLATE: &str = "mcp-gateway";

/// A field that only some drivers act on. It counts as requested when it is not at its default.
#[derive(Clone, Copy)]
pub enum Field {
    AllowPublicTraffic,
    AutoPauseMemory,
    CpuCount,
    ExposeLocalhostPorts,
    HttpsPorts,
    Iam,
    MaskRequestHost,
    Mcp,
    /// `memory: false`, in a request to pause or to resume.
    Memory,
    MemoryMb,
    PausedRetentionSeconds,
    RequireHealthyGuest,
}

impl Field {
    /// The field's name on the wire, and in `lacks_fields` of `spec/providers.yaml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::AllowPublicTraffic => "network.allowPublicTraffic",
            Self::AutoPauseMemory => "autoPauseMemory",
            Self::CpuCount => "cpuCount",
            Self::ExposeLocalhostPorts => "network.exposeLocalhostPorts",
            Self::HttpsPorts => "network.httpsPorts",
            Self::Iam => "iam",
            Self::MaskRequestHost => "network.maskRequestHost",
            Self::Mcp => "mcp",
            Self::Memory => "memory",
            Self::MemoryMb => "memoryMB",
            Self::PausedRetentionSeconds => "pausedRetentionSeconds",
            Self::RequireHealthyGuest => "requireHealthyGuest",
        }
    }
}

/// Fails for the first of `fields` that is requested and that the driver does not honour.
pub fn require(driver: &dyn Driver, fields: &[(Field, bool)]) -> Result<()> {
    let is_refused =
        |(field, is_requested): &&(Field, bool)| *is_requested && !driver.honours(*field);
    match fields.iter().find(is_refused) {
        Some((field, _)) => Err(error::field_not_honoured(
            driver.provider_id(),
            field.name(),
        )),
        None => Ok(()),
    }
}

pub fn check_new_sandbox(driver: &dyn Driver, request: &types::NewSandbox) -> Result<()> {
    let drops_memory = request.auto_pause_memory == Some(false);
    let resumes = request
        .auto_resume
        .as_ref()
        .is_some_and(|resume| resume.enabled);
    if drops_memory && (request.auto_pause != Some(true) || resumes) {
        return Err(bad_request(
            Field::AutoPauseMemory.name(),
            messages::needs_plain_auto_pause(),
        ));
    }
    check_retention(request.paused_retention_seconds)?;
    let has_identity = request
        .iam
        .iter()
        .flatten()
        .any(|(_, value)| !is_empty(value));
    require(
        driver,
        &[
            (Field::AutoPauseMemory, drops_memory),
            (Field::CpuCount, request.cpu_count.is_some()),
            (Field::Iam, has_identity),
            (
                Field::Mcp,
                request.mcp.is_some() || request.template_id == MCP_TEMPLATE,
            ),
            (Field::MemoryMb, request.memory_mb.is_some()),
            (
                Field::PausedRetentionSeconds,
                request.paused_retention_seconds.is_some(),
            ),
        ],
    )?;
    request
        .network
        .iter()
        .try_for_each(|network| check_network(driver, network))
}

pub fn check_network(driver: &dyn Driver, network: &types::Network) -> Result<()> {
    let rules = to_json(&network.rules)?.to_string();
    require(
        driver,
        &[
            (
                Field::AllowPublicTraffic,
                network.allow_public_traffic == Some(false),
            ),
            (
                Field::ExposeLocalhostPorts,
                network.expose_localhost_ports == Some(false),
            ),
            (
                Field::HttpsPorts,
                network.https_ports.iter().flatten().next().is_some(),
            ),
            (Field::Iam, rules.contains(IDENTITY_PLACEHOLDER)),
            (Field::MaskRequestHost, network.mask_request_host.is_some()),
        ],
    )
}

pub fn check_pause(driver: &dyn Driver, request: &types::PauseRequest) -> Result<()> {
    require(
        driver,
        &[
            (Field::Memory, request.memory == Some(false)),
            (
                Field::RequireHealthyGuest,
                request.require_healthy_guest == Some(true),
            ),
        ],
    )
}

pub fn check_retention(seconds: Option<i64>) -> Result<()> {
    let name = Field::PausedRetentionSeconds.name();
    let check = |seconds| check_range(name, seconds, MIN_RETENTION_SECONDS, MAX_RETENTION_SECONDS);
    seconds.map(check).transpose().map(drop)
}

/// Extracts a JSON body like [`JsonBody`], and refuses one with a field that `T` would drop.
pub(super) struct KnownFields<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Serialize> FromRequest<S> for KnownFields<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let JsonBody(sent) = JsonBody::<Value>::from_request(request, state).await?;
        let parsed = T::deserialize(&sent).map_err(|cause| bad_request("body", cause))?;
        match dropped_field(&sent, &to_json(&parsed)?) {
            Some(name) => Err(bad_request(&name, messages::field_unknown())),
            None => Ok(Self(parsed)),
        }
    }
}

/// Returns the path of a field that has a value in `sent` and is missing from `kept`.
fn dropped_field(sent: &Value, kept: &Value) -> Option<String> {
    match sent {
        Value::Array(items) => items
            .iter()
            .zip(kept.as_array()?)
            .find_map(|(sent, kept)| dropped_field(sent, kept)),
        Value::Object(fields) => fields.iter().find_map(|(name, sent)| match kept.get(name) {
            Some(kept) => dropped_field(sent, kept).map(|inner| format!("{name}.{inner}")),
            None => (!is_empty(sent)).then(|| name.clone()),
        }),
        _ => None,
    }
}

/// Whether a value asks for nothing. `false` does not count, since it may turn something off.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
