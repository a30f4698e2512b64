//! Emulates the HTTP routes of envd, the daemon inside an E2B sandbox, for a sandbox that only its
//! plugin can reach. `PluginDriver` sends requests here, and the handlers in `files` and
//! `processes` turn them into calls to the plugin.

use std::sync::Arc;

use axum::{Router, extract::Request, response::Response, routing::get};
use connectrpc::{CompressionPolicy, ConnectRpcService, RequestContext};
use http::StatusCode;
use tower::ServiceExt;

use super::{Host, files, processes};
use crate::{
    base::values::SandboxRef,
    client::{
        ENVD_PORT, SANDBOX_ID_HEADER,
        envd::{filesystem::FilesystemExt, process::ProcessExt},
        routing_headers,
    },
};

pub fn routes(host: Arc<Host>) -> Router {
    let services = ProcessExt::register(
        Arc::new(processes::Service::new(host.clone())),
        connectrpc::Router::new(),
    );
    let services = FilesystemExt::register(Arc::new(files::Service(host.clone())), services);
    crate::gateway::envd_routes(
        ConnectRpcService::new(services).with_compression_policy(CompressionPolicy::disabled()),
    )
    .route("/health", get(StatusCode::NO_CONTENT))
    .route("/files", get(files::download).post(files::upload))
    .with_state(host)
}

/// Serves a request that is already authorized for sandbox `id`. All sandboxes share one router, so
/// the id is passed to the handlers in a header.
pub async fn serve(routes: &Router, id: &SandboxRef, mut request: Request) -> Response {
    request.headers_mut().extend(routing_headers(id, ENVD_PORT));
    crate::gateway::streams::drop_zero_timeout(&mut request);
    let Ok(response) = routes.clone().oneshot(request).await;
    response
}

/// Returns the sandbox id that `serve` put in the request's headers.
pub fn sandbox_of(context: &RequestContext) -> String {
    context
        .header(SANDBOX_ID_HEADER)
        .and_then(|id| id.to_str().ok())
        .unwrap_or_default()
        .into()
}
