//! Serves the platform API and envd on top of a [`Driver`]. Commands reach it in process, and
//! E2B's own clients through `abx serve`.

mod platform;
mod routing;
pub mod signature;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode};
use serde_json::json;

use self::routing::Target;
use crate::{
    Error, Result, Secret,
    client::api::types,
    error::{self, Code},
    values::SandboxRef,
};

/// What stands behind a provider. An error's [`Error::status`] is the HTTP status to answer.
pub trait Driver: Send + Sync + 'static {
    fn create(&self, request: types::NewSandbox) -> impl Reply<types::Sandbox>;
    fn get(&self, id: &SandboxRef) -> impl Reply<types::SandboxDetail>;
    /// Every sandbox, in any order; the gateway filters, sorts and pages.
    fn list(&self) -> impl Reply<Vec<types::ListedSandbox>>;
    fn kill(&self, id: &SandboxRef) -> impl Reply<()>;
    /// Also returns whether the sandbox had to be woken.
    fn connect(&self, id: &SandboxRef, seconds: i64) -> impl Reply<(types::Sandbox, bool)>;
    fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> impl Reply<()>;
    fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> impl Reply<()>;
    fn fork(&self, id: &SandboxRef, count: i64, seconds: i64) -> impl Reply<Vec<types::ForkResult>>;
    /// `start` is in Unix milliseconds.
    fn logs(&self, id: &SandboxRef, start: Option<i64>) -> impl Reply<Vec<types::LogLine>>;
    fn metrics(&self, id: &SandboxRef) -> impl Reply<Vec<types::Metric>>;
    fn snapshot(&self, id: &SandboxRef, name: Option<String>) -> impl Reply<types::Snapshot>;
    fn snapshots(&self, of: Option<&str>, name: Option<&str>) -> impl Reply<Vec<types::Snapshot>>;
    /// Each in the shape of E2B's list.
    fn templates(&self) -> impl Reply<Vec<Described>>;
    fn describe_template(&self, name: &str) -> impl Reply<Described>;
    fn delete_template(&self, name: &str) -> impl Reply<()>;
    /// Passes a request to a port of the sandbox, envd's among them.
    fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> impl Reply<Response>;
}

pub type Described = serde_json::Map<String, serde_json::Value>;

pub trait Reply<T>: Future<Output = Result<T>> + Send {}

impl<T, F: Future<Output = Result<T>> + Send> Reply<T> for F {}

pub fn router<D: Driver>(driver: D) -> Router {
    let driver = Arc::new(driver);
    platform::routes()
        .fallback(not_served)
        .method_not_allowed_fallback(not_served)
        .with_state(driver.clone())
        .layer(middleware::from_fn_with_state(driver, routing::divert::<D>))
}

/// Makes the platform's routes ask for `key`. Traffic for a sandbox has its own tokens.
pub fn guarded(routes: Router, key: Secret) -> Router {
    async fn check(State(key): State<Secret>, request: Request, next: Next) -> Response {
        if Target::of(&request).is_some() || offered_key(request.headers()).is_some_and(|offered| key.matches(offered))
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

async fn not_served(request: Request) -> Error {
    match request.uri().path() {
        path if path.contains("/templates") && request.method() != http::Method::PATCH => error::builds_not_served(),
        path => error::route_not_served(format_args!("{} {path}", request.method())),
    }
}

/// E2B's error body. Its clients go by the `code` in it, not by the status.
pub fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"code": status.as_u16(), "message": message}))).into_response()
}

/// `abx` is an addition that lets our own client keep the code and the suggestion.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.status().unwrap_or(match self.code {
            Code::E2001 | Code::E2009 => 404,
            Code::E2010 => 409,
            Code::E8004 => 501,
            _ => 500,
        });
        let ours = json!({"code": self.code.info().name, "suggestion": self.suggestion});
        let body = json!({"code": status, "message": self.message, "abx": ours});
        (StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(body)).into_response()
    }
}
