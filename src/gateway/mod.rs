//! Serves the platform API and envd on top of a [`Driver`]. Commands reach it in process, and
//! E2B's own clients through `abx serve`.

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
    admission::{caller_name, refuse_admission},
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

/// Names under it resolve to loopback, where `abx serve` routes by host name.
pub const DOMAIN: &str = "localhost";

/// What stands behind a provider. An error's [`Error::status`] is the HTTP status to answer.
pub trait Driver: Send + Sync + 'static {
    /// Whether a `create` or a `fork` whose future is dropped leaves no sandbox. Otherwise the gateway sees to that.
    const UNDOES_DROPPED_REQUESTS: bool = false;

    fn create(&self, request: types::NewSandbox) -> impl Reply<types::Sandbox>;
    fn get(&self, id: &SandboxRef) -> impl Reply<types::SandboxDetail>;
    /// Every sandbox, in any order; the gateway filters, sorts and pages.
    fn list(&self) -> impl Reply<Vec<types::ListedSandbox>>;
    fn kill(&self, id: &SandboxRef) -> impl Reply<()>;
    /// Also returns whether the sandbox had to be woken.
    fn connect(&self, id: &SandboxRef, seconds: i64) -> impl Reply<(types::Sandbox, bool)>;
    fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> impl Reply<()>;
    fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> impl Reply<()>;
    fn fork(&self, id: &SandboxRef, count: i64, seconds: i64)
    -> impl Reply<Vec<types::ForkResult>>;
    /// `start` is in Unix milliseconds.
    fn logs(&self, id: &SandboxRef, start: Option<i64>) -> impl Reply<Vec<types::LogLine>>;
    fn metrics(&self, id: &SandboxRef) -> impl Reply<Vec<types::Metric>>;
    fn snapshot(&self, id: &SandboxRef, name: Option<String>) -> impl Reply<types::Snapshot>;
    fn snapshots(&self, of: Option<&str>, name: Option<&str>) -> impl Reply<Vec<types::Snapshot>>;
    /// Each in the shape of E2B's list.
    fn templates(&self) -> impl Reply<Vec<Described>>;
    fn describe_template(&self, name: &str) -> impl Reply<Described>;
    /// The id of the template or snapshot that has this name.
    fn resolve_alias(&self, _alias: &str) -> impl Reply<String> {
        async { Err(error::route_not_served("GET /templates/aliases")) }
    }
    fn delete_template(&self, name: &str) -> impl Reply<()>;
    /// Passes a request to a port of the sandbox, envd's among them.
    fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> impl Reply<Response>;
}

pub type Described = serde_json::Map<String, serde_json::Value>;

pub trait Reply<T>: Future<Output = Result<T>> + Send {}

impl<T, F: Future<Output = Result<T>> + Send> Reply<T> for F {}

/// For a driver that has little to add to what it lists.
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

pub fn router<D: Driver>(driver: D) -> Router {
    let driver = Arc::new(driver);
    platform::routes()
        .fallback(not_served)
        .method_not_allowed_fallback(not_served)
        .with_state(driver.clone())
        .layer(middleware::from_fn_with_state(driver, routing::divert::<D>))
}

/// The start of an envd's routes: its two RPC services, and 501 for any route that is not added.
pub fn envd_routes<S: Clone + Send + Sync + 'static>(calls: ConnectRpcService) -> Router<S> {
    Router::new()
        .route_service("/process.Process/{method}", calls.clone())
        .route_service("/filesystem.Filesystem/{method}", calls)
        .fallback(not_served)
}

/// Makes the platform's routes ask for `key`. Traffic for a sandbox has its own tokens.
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

/// E2B's error body. Its clients go by the `code` in it, not by the status.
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

/// `abx` is an addition that lets our own client keep the code and the suggestion.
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

/// The same for envd's calls.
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
        let ours = ErrorDetail {
            type_url: "abx.Error".into(),
            value: Some(String::new()),
            debug: Some(error.to_relayed()),
        };
        Self::new(code, error.message).with_detail(ours)
    }
}
