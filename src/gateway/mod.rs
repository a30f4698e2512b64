//! The gateway: abx's own server for E2B's HTTP APIs, on top of a [`Driver`].
//!
//! It answers the platform API, which creates, lists and deletes sandboxes. It passes traffic for a
//! sandbox to the driver, including calls to envd, the daemon that runs commands and moves files.
//! abx's commands call the gateway in process, and E2B's own clients reach it through `abx serve`.

mod admission;
pub mod builds;
mod creation;
mod diagnostics;
mod domain;
mod driver;
mod fields;
mod idempotency;
mod listing;
mod network;
mod paused;
mod platform;
mod routing;
mod secrets;
mod server;
pub mod signature;
pub mod streams;
pub mod tags;
mod templates;
mod volumes;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use connectrpc::{ConnectError, ConnectRpcService, ErrorCode, ErrorDetail};
use http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::json;

#[cfg(target_os = "linux")]
pub use self::platform::check_range;
use self::routing::FromNetwork;
pub use self::routing::Target;
pub use self::{
    admission::{caller_name, reject_unauthorized},
    builds::Builds,
    domain::under_domain,
    driver::{Diagnostics, Driver, Snapshots, TemplateJson, Templates},
    fields::Field,
    network::Networks,
    paused::PausedSandboxes,
    routing::port_closed,
    secrets::Secrets,
    server::{serve, serve_tls},
    volumes::{Volumes, content_refusal},
};
use crate::{
    base::{
        Error, Secret,
        error::{self, Code},
    },
    client::api::types,
};

/// The domain of sandbox hosts. Names under it resolve to loopback, where `abx serve` routes by
/// host name.
pub const DOMAIN: &str = "localhost";

/// Builds a sandbox's details from its list entry, for a driver that has little to add to it.
pub fn detail(listed: types::ListedSandbox, token: Secret) -> types::SandboxDetail {
    types::SandboxDetail {
        sandbox_id: listed.sandbox_id,
        template_id: listed.template_id,
        alias: listed.alias,
        client_id: listed.client_id,
        started_at: listed.started_at,
        end_at: listed.end_at,
        state: listed.state,
        cpu_count: listed.cpu_count,
        memory_mb: listed.memory_mb,
        disk_size_mb: listed.disk_size_mb,
        envd_version: listed.envd_version,
        metadata: listed.metadata,
        volume_mounts: listed.volume_mounts,
        paused_retention_seconds: listed.paused_retention_seconds,
        expires_at: listed.expires_at,
        pause_mode: None,
        allow_internet_access: None,
        domain: Some(DOMAIN.into()),
        abx_envd: None,
        abx_machine: None,
        network: None,
        envd_access_token: Some(token),
        lifecycle: None,
    }
}

/// Returns all of the gateway's routes. They ask for no API key until [`guarded`] wraps them.
pub fn router(driver: Arc<dyn Driver>) -> Router {
    platform::routes()
        .merge(diagnostics::routes())
        .merge(paused::routes())
        .merge(templates::routes())
        .merge(network::routes())
        .merge(secrets::routes())
        .merge(volumes::routes())
        .fallback(not_served)
        .method_not_allowed_fallback(not_served)
        .with_state(driver.clone())
        .layer(middleware::from_fn_with_state(
            driver,
            routing::route_to_sandbox,
        ))
}

/// Returns the base routes of an envd: its two RPC services, and 501 for any route that the caller
/// does not add.
pub fn envd_routes<S: Clone + Send + Sync + 'static>(calls: ConnectRpcService) -> Router<S> {
    Router::new()
        .route_service("/process.Process/{method}", calls.clone())
        .route_service("/filesystem.Filesystem/{method}", calls)
        .fallback(not_served)
}

/// Makes the platform API's routes require `key`. Traffic for a sandbox or for a volume's files is
/// exempt, because it has its own tokens.
pub fn guarded(routes: Router, key: Secret) -> Router {
    async fn check(State(key): State<Secret>, mut request: Request, next: Next) -> Response {
        request.extensions_mut().insert(FromNetwork);
        if Target::of(&request).is_some()
            || request.uri().path().starts_with(volumes::CONTENT_PREFIX)
            || builds::is_upload(&request)
            || offered_key(request.headers()).is_some_and(|offered| key.matches(offered))
        {
            return next.run(request).await;
        }
        refusal(StatusCode::UNAUTHORIZED, "Invalid API key")
    }
    routes.layer(middleware::from_fn_with_state(key, check))
}

fn offered_key(headers: &HeaderMap) -> Option<&[u8]> {
    let header = |name| headers.get(name).map(|value| value.as_bytes());
    header("x-api-key").or_else(|| header("authorization")?.strip_prefix(b"Bearer "))
}

/// Returns the error for a route that the gateway lacks.
async fn not_served(method: Method, uri: Uri) -> Error {
    error::route_not_served(format_args!("{method} {}", uri.path()))
}

/// Returns a response with E2B's error body. E2B's clients read the `code` in the body, not the
/// HTTP status.
pub fn refusal(status: StatusCode, message: &str) -> Response {
    (
        status,
        Json(json!({"code": status.as_u16(), "message": message})),
    )
        .into_response()
}

fn status_of(error: &Error) -> u16 {
    error.status().unwrap_or(match error.code {
        Code::TemplateNotFound | Code::SandboxNotFound | Code::SecretNotFound => 404,
        Code::VolumeNotFound => 404,
        Code::SandboxPaused => 409,
        Code::Unsupported => 501,
        _ => 500,
    })
}

/// Returns E2B's error body with an extra `abx` field, from which our own client recovers the
/// error code and the suggestion.
fn error_body(error: &Error) -> serde_json::Value {
    json!({"code": status_of(error), "message": error.message, "abx": error.to_relayed()})
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = status_of(&self);
        let body = error_body(&self);
        (
            StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            Json(body),
        )
            .into_response()
    }
}

/// Converts an error for envd's RPC calls. The error code and the suggestion travel in a detail.
impl From<Error> for ConnectError {
    fn from(error: Error) -> Self {
        let code = match status_of(&error) {
            _ if matches!(error.code, Code::Timeout | Code::PluginTimedOut) => {
                ErrorCode::DeadlineExceeded
            }
            400 | 413 => ErrorCode::InvalidArgument,
            401 => ErrorCode::Unauthenticated,
            404 => ErrorCode::NotFound,
            501 => ErrorCode::Unimplemented,
            _ => ErrorCode::Internal,
        };
        let abx_details = ErrorDetail {
            type_url: "abx.Error".into(),
            value: Some(String::new()),
            debug: Some(error.to_relayed()),
        };
        Self::new(code, error.message).with_detail(abx_details)
    }
}
