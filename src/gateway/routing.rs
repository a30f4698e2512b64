//! The gateway's middleware that separates traffic for a sandbox's port from calls of the platform
//! API, and passes the former to the driver. Calls to envd, the daemon in a sandbox, count as
//! traffic for its port.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Query, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::HOST};

use super::{
    Driver, admission::refuse_expired, domain::PublicDomain, refusal, signature::FileQuery,
};
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        values::SandboxRef,
    },
    client::{ENVD_PORT, SANDBOX_ID_HEADER, SANDBOX_PORT_HEADER},
};

/// Marks a request that came through `abx serve`, and so perhaps from one of E2B's SDKs.
#[derive(Clone)]
pub struct FromNetwork;

/// Where a request for a sandbox should go.
pub enum Target {
    Port(SandboxRef, u16),
    /// A signed file URL. It has no routing headers, and a shared host names no sandbox either, so
    /// the signature has to identify the sandbox.
    SignedFile,
    /// The routing headers have an invalid id or port.
    Malformed,
}

impl Target {
    /// Finds the target from the routing headers, else from a host of the form
    /// `<port>-<id>.<domain>`, else from the path `/files`. Returns `None` for a call of the
    /// platform API.
    pub fn of(request: &Request) -> Option<Self> {
        let header = |name: &str| {
            request
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let port = |id: &str, port: &str| Some(Self::Port(id.parse().ok()?, port.parse().ok()?));
        if let Some(id) = header(SANDBOX_ID_HEADER) {
            return Some(
                port(
                    id,
                    header(SANDBOX_PORT_HEADER).unwrap_or(&ENVD_PORT.to_string()),
                )
                .unwrap_or(Self::Malformed),
            );
        }
        let host = header(HOST.as_str()).and_then(|host| host.split_once('.'));
        let public_domain = request.extensions().get::<PublicDomain>();
        let by_host = host.and_then(|(label, domain)| {
            let (number, id) = label.split_once('-')?;
            // Outside our own domain, require a long id, so that a machine named like
            // `10-0-0-5.example` is not mistaken for a sandbox.
            let is_ours = public_domain.is_some_and(|ours| ours.is(domain));
            port(id, number).filter(|_| is_ours || id.len() >= 16)
        });
        by_host.or_else(|| (request.uri().path() == "/files").then_some(Self::SignedFile))
    }
}

/// Forwards a request for a sandbox to the driver, and passes any other request to `next`.
pub async fn route_to_sandbox(
    State(driver): State<Arc<dyn Driver>>,
    request: Request,
    next: Next,
) -> Response {
    let (id, port) = match Target::of(&request) {
        None => return next.run(request).await,
        Some(Target::Port(id, port)) => (id, port),
        Some(Target::Malformed) => {
            return refusal(StatusCode::BAD_REQUEST, "Invalid sandbox id or port");
        }
        Some(Target::SignedFile) => {
            let query = Query::<FileQuery>::try_from_uri(request.uri())
                .map(|query| query.0)
                .unwrap_or_default();
            match find_signing_sandbox(&*driver, &query, &request.method().clone()).await {
                Ok(Some(id)) => match refuse_expired(&query) {
                    Some(response) => return response,
                    None => (id, ENVD_PORT),
                },
                _ => return refusal(StatusCode::UNAUTHORIZED, "Invalid signature"),
            }
        }
    };
    let is_from_network = request.extensions().get::<FromNetwork>().is_some();
    driver
        .forward(&id, port, request)
        .await
        .unwrap_or_else(|error| {
            let error = if is_from_network {
                with_sdk_message(error, &id, port)
            } else {
                error
            };
            let mut body = super::error_body(&error.with_status(502));
            body["sandboxId"] = id.to_string().into();
            (StatusCode::BAD_GATEWAY, Json(body)).into_response()
        })
}

/// Returns the error for a driver's `forward` when the sandbox runs but nothing listens on the
/// port. Its status distinguishes it from a failure to reach the provider, which has the same code.
pub fn port_closed(port: u16, id: &SandboxRef) -> Error {
    error::port_closed(port, id).with_status(502)
}

/// Replaces an error's message with one that E2B's SDKs recognize. They learn what a 502 means from
/// the words "was not found" and "port is not open". These messages are therefore part of the
/// protocol, and are never translated.
fn with_sdk_message(error: Error, id: &SandboxRef, port: u16) -> Error {
    let message = match error.code {
        Code::SandboxNotFound => "The sandbox was not found".into(),
        Code::SandboxPaused => {
            format!("Sandbox {id} is paused, so it was not found among those that run")
        }
        Code::CannotConnect if error.has_status(502) => {
            format!("Sandbox {id} is running, but the port is not open: {port}")
        }
        _ => return error,
    };
    Error { message, ..error }
}

/// Returns the sandbox whose access token signed this file URL, by trying each sandbox's token.
async fn find_signing_sandbox(
    driver: &dyn Driver,
    query: &FileQuery,
    method: &http::Method,
) -> Result<Option<SandboxRef>> {
    if query.signature.is_none() {
        return Ok(None);
    }
    for id in driver
        .list()
        .await?
        .iter()
        .filter_map(|listed| listed.sandbox_id.parse().ok())
        .collect::<Vec<_>>()
    {
        let token = driver
            .get(&id)
            .await
            .ok()
            .and_then(|detail| detail.envd_access_token);
        if token.is_some_and(|token| query.is_signed_by(&token, method)) {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
