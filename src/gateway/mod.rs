//! The gateway: abx's own server for E2B's HTTP APIs, on top of a [`Driver`].
//!
//! It answers the platform API, which creates, lists and deletes sandboxes. It passes traffic for a
//! sandbox to the driver, including calls to envd, the daemon that runs commands and moves files.
//! abx's commands call the gateway in process, and E2B's own clients reach it through `abx serve`.

mod admission;
mod creation;
mod listing;
mod platform;
mod routing;
mod server;
pub mod signature;
pub mod streams;
mod templates;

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

use self::routing::{FromNetwork, Target};
pub use self::{
    admission::{caller_name, reject_unauthorized},
    routing::port_closed,
    server::serve,
};
use crate::{
    base::{
        Error, Result, Secret,
        error::{self, Code},
        values::SandboxRef,
    },
    client::api::types,
};

/// The domain of sandbox hosts. Names under it resolve to loopback, where `abx serve` routes by
/// host name.
pub const DOMAIN: &str = "localhost";

/// The sandbox operations that a provider implements for the gateway. The gateway answers an error
/// with its [`Error::status`] as the HTTP status. Each `seconds` is a lifetime from now.
pub trait Driver: Send + Sync + 'static {
    /// Whether dropping the future of a `create` or a `fork` leaves no sandbox behind. If not, the
    /// gateway finishes the request and kills the sandboxes itself.
    const UNDOES_DROPPED_REQUESTS: bool = false;

    fn create(&self, request: types::NewSandbox) -> impl Reply<types::Sandbox>;
    fn get(&self, id: &SandboxRef) -> impl Reply<types::SandboxDetail>;
    /// Returns every sandbox, in any order. The gateway filters, sorts and pages them.
    fn list(&self) -> impl Reply<Vec<types::ListedSandbox>>;
    fn kill(&self, id: &SandboxRef) -> impl Reply<()>;
    /// Returns the details needed to reach a sandbox, and whether it had to be resumed.
    fn connect(&self, id: &SandboxRef, seconds: i64) -> impl Reply<(types::Sandbox, bool)>;
    fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> impl Reply<()>;
    fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> impl Reply<()>;
    fn fork(&self, id: &SandboxRef, count: i64, seconds: i64)
    -> impl Reply<Vec<types::ForkResult>>;
    /// Returns a sandbox's log lines from `start`, which is in Unix milliseconds.
    fn logs(&self, id: &SandboxRef, start: Option<i64>) -> impl Reply<Vec<types::LogLine>>;
    fn metrics(&self, id: &SandboxRef) -> impl Reply<Vec<types::Metric>>;
    fn snapshot(&self, id: &SandboxRef, name: Option<String>) -> impl Reply<types::Snapshot>;
    fn snapshots(&self, of: Option<&str>, name: Option<&str>) -> impl Reply<Vec<types::Snapshot>>;
    /// Returns the templates, each in the shape of an entry in E2B's list.
    fn templates(&self) -> impl Reply<Vec<TemplateJson>>;
    fn describe_template(&self, name: &str) -> impl Reply<TemplateJson>;
    /// Returns the id of the template or snapshot that has this name.
    fn resolve_alias(&self, _alias: &str) -> impl Reply<String> {
        async { Err(error::route_not_served("GET /templates/aliases")) }
    }
    fn delete_template(&self, name: &str) -> impl Reply<()>;
    /// Passes a request to a port of the sandbox, which may be envd's port.
    fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> impl Reply<Response>;
}

/// The description of a template, as a JSON object.
pub type TemplateJson = serde_json::Map<String, serde_json::Value>;

/// Shorthand for the future that a [`Driver`] method returns.
pub trait Reply<T>: Future<Output = Result<T>> + Send {}

impl<T, F: Future<Output = Result<T>> + Send> Reply<T> for F {}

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
        allow_internet_access: None,
        domain: Some(DOMAIN.into()),
        abx_envd: None,
        network: None,
        envd_access_token: Some(token),
        lifecycle: None,
    }
}

/// Returns all of the gateway's routes. They ask for no API key until [`guarded`] wraps them.
pub fn router<D: Driver>(driver: D) -> Router {
    let driver = Arc::new(driver);
    platform::routes()
        .fallback(not_served)
        .method_not_allowed_fallback(not_served)
        .with_state(driver.clone())
        .layer(middleware::from_fn_with_state(
            driver,
            routing::route_to_sandbox::<D>,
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

/// Makes the platform API's routes require `key`. Traffic for a sandbox is exempt, because it has
/// its own tokens.
pub fn guarded(routes: Router, key: Secret) -> Router {
    async fn check(State(key): State<Secret>, mut request: Request, next: Next) -> Response {
        request.extensions_mut().insert(FromNetwork);
        if Target::of(&request).is_some()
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

/// Returns the error for a route that the gateway lacks. Template builds have their own message.
async fn not_served(method: Method, uri: Uri) -> Error {
    let path = uri.path();
    let has_segment = |wanted| path.split('/').any(|segment| segment == wanted);
    let is_build = has_segment("templates")
        && !has_segment("tags")
        && (method == Method::POST || has_segment("builds") || has_segment("files"));
    if is_build {
        error::builds_not_served()
    } else {
        error::route_not_served(format_args!("{method} {path}"))
    }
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
        Code::TemplateNotFound | Code::SandboxNotFound => 404,
        Code::SandboxPaused => 409,
        Code::Unsupported => 501,
        _ => 500,
    })
}

/// Answers with E2B's error body and an extra `abx` field, from which our own client recovers the
/// error code and the suggestion.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = status_of(&self);
        let body = json!({"code": status, "message": self.message, "abx": self.to_relayed()});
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
