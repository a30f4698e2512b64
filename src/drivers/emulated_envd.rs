//! What the plugin driver and the container driver share to present a simpler back end as envd, the
//! daemon inside an E2B sandbox. Each has one router for all of its sandboxes, so a header tells the
//! handlers which sandbox a request is for.

use axum::{Router, extract::Request, response::Response, routing::get};
use connectrpc::{CompressionPolicy, ConnectRpcService, RequestContext};
use http::{HeaderMap, StatusCode};
use tower::ServiceExt;

use crate::{
    base::{Error, error, values::SandboxRef},
    client::{
        ENVD_PORT, SANDBOX_ID_HEADER,
        envd::process::{self as wire, data_event::Output, process_event::Event},
        process::SIGNAL_NAMES,
        routing_headers,
    },
    gateway,
};

/// Returns the routes of envd's RPC `services`, and `/health`. The caller adds `/files`.
pub fn routes<S: Clone + Send + Sync + 'static>(services: connectrpc::Router) -> Router<S> {
    let calls =
        ConnectRpcService::new(services).with_compression_policy(CompressionPolicy::disabled());
    gateway::envd_routes(calls).route("/health", get(StatusCode::NO_CONTENT))
}

/// Serves a request that is already authorized for sandbox `id`.
pub async fn serve(routes: &Router, id: &SandboxRef, mut request: Request) -> Response {
    request.headers_mut().extend(routing_headers(id, ENVD_PORT));
    gateway::streams::drop_zero_timeout(&mut request);
    let Ok(response) = routes.clone().oneshot(request).await;
    response
}

/// Returns the sandbox id that [`serve`] has put in a request's headers.
pub fn sandbox_in(headers: &HeaderMap) -> &str {
    let id = headers.get(SANDBOX_ID_HEADER);
    id.and_then(|id| id.to_str().ok()).unwrap_or_default()
}

pub fn sandbox_of(context: &RequestContext) -> String {
    sandbox_in(context.headers()).into()
}

pub fn bad_body(cause: impl std::fmt::Display) -> Error {
    error::invalid_request("body", cause).with_status(400)
}

pub fn data_event(output: Output) -> Event {
    wire::DataEvent {
        output: Some(output),
        ..Default::default()
    }
    .into()
}

/// Builds the end event for an exit code. A negative code means death by that signal.
pub fn end_event(code: i32) -> Event {
    let (exit_code, status) = match SIGNAL_NAMES
        .get((code.unsigned_abs() as usize).wrapping_sub(1))
        .filter(|_| code < 0)
    {
        Some(name) => (-1, format!("signal: {name}")),
        None => (code, format!("exit status {code}")),
    };
    wire::EndEvent {
        exit_code,
        exited: code >= 0,
        error: (code != 0).then(|| status.clone()),
        status,
        ..Default::default()
    }
    .into()
}
