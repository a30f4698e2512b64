//! Installs the code interpreter's template when a client of `abx serve` first asks for a sandbox of it.

use std::sync::{Arc, Mutex};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt};
use http::{Method, StatusCode};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::{
    base::{Result, locked},
    context::Context,
    gateway,
    ops::sandbox::code::template,
};

/// Asks [`install_when_asked`] for a template, by its name. The answer is whether it has been installed.
pub type InstallRequest = (String, oneshot::Sender<Result<bool>>);

/// Middleware for a client that starts a sandbox or a build from a template which does not exist. If abx can
/// install that template, the client waits for it, and its request is then made again.
pub async fn install_missing_template(
    State(installer): State<mpsc::UnboundedSender<InstallRequest>>,
    request: Request,
    next: Next,
) -> Response {
    let path = request.uri().path();
    let names_a_template = ["/sandboxes", "/v2/sandboxes"].contains(&path)
        || (path.starts_with("/v2/templates/") && path.contains("/builds/"));
    if request.method() != Method::POST
        || !names_a_template
        || gateway::Target::of(&request).is_some()
    {
        return next.run(request).await;
    }
    // The body is copied as the gateway reads it, so the gateway's limits on it still apply.
    let (head, body) = request.into_parts();
    let copy = Arc::new(Mutex::new(Vec::new()));
    let writer = copy.clone();
    let body = body
        .into_data_stream()
        .inspect_ok(move |chunk| locked(&writer).extend_from_slice(chunk));
    let first = Request::from_parts(head.clone(), Body::from_stream(body));
    let response = next.clone().run(first).await;
    if response.status() != StatusCode::NOT_FOUND {
        return response;
    }
    let body = std::mem::take(&mut *locked(&copy));
    let fields: Value = serde_json::from_slice(&body).unwrap_or_default();
    let template = fields["templateID"].as_str();
    let template = template
        .or(fields["fromTemplate"].as_str())
        .unwrap_or_default();
    let (reply, installed) = oneshot::channel();
    _ = installer.send((template.into(), reply));
    match installed.await {
        Ok(Ok(true)) => next.run(Request::from_parts(head, body.into())).await,
        Ok(Err(failure)) => failure.with_status(500).into_response(),
        _ => response,
    }
}

/// Installs templates outside the requests' own tasks, so that a client which gives up waiting does
/// not undo the work.
pub async fn install_when_asked(
    ctx: &Context,
    mut requests: mpsc::UnboundedReceiver<InstallRequest>,
) {
    let install = async |(name, reply): InstallRequest| {
        let mut outcome = Ok(false);
        if template::is_installable(ctx, &name) {
            outcome = template::install_if_missing(ctx).await.map(|()| true);
        }
        _ = reply.send(outcome.inspect_err(|failure| ctx.out.warn(failure.summary())));
    };
    futures::stream::poll_fn(|waker| requests.poll_recv(waker))
        .for_each_concurrent(None, install)
        .await;
}
