//! Tells traffic for a sandbox from calls of the platform API, and passes it to the driver.

use std::sync::Arc;

use axum::{
    extract::{Query, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::HOST};

use super::{Driver, refusal, signature::FileQuery};
use crate::{
    Result,
    client::{ENVD_PORT, SANDBOX_ID_HEADER, SANDBOX_PORT_HEADER},
    values::SandboxRef,
};

pub enum Target {
    Port(SandboxRef, u16),
    /// A signed file URL has no headers, and under a shared host names no sandbox either.
    SignedFile,
    Malformed,
}

impl Target {
    /// By the routing headers, else by a host of the form `<port>-<id>.<domain>`.
    pub fn of(request: &Request) -> Option<Self> {
        let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let port = |id: &str, port: &str| Some(Self::Port(id.parse().ok()?, port.parse().ok()?));
        if let Some(id) = header(SANDBOX_ID_HEADER) {
            return Some(
                port(id, header(SANDBOX_PORT_HEADER).unwrap_or(&ENVD_PORT.to_string())).unwrap_or(Self::Malformed),
            );
        }
        let label = header(HOST.as_str()).and_then(|host| host.split_once('.')?.0.split_once('-'));
        // A machine may well be named `10-0-0-5.example`; ids are longer than that.
        let by_host = label.filter(|(_, id)| id.len() >= 16).and_then(|(number, id)| port(id, number));
        by_host.or_else(|| (request.uri().path() == "/files").then_some(Self::SignedFile))
    }
}

pub async fn divert<D: Driver>(State(driver): State<Arc<D>>, request: Request, next: Next) -> Response {
    let (id, port) = match Target::of(&request) {
        None => return next.run(request).await,
        Some(Target::Port(id, port)) => (id, port),
        Some(Target::Malformed) => return refusal(StatusCode::BAD_REQUEST, "Invalid sandbox id or port"),
        Some(Target::SignedFile) => {
            let query = Query::<FileQuery>::try_from_uri(request.uri()).map(|query| query.0).unwrap_or_default();
            match signer(&*driver, &query, &request.method().clone()).await {
                Ok(Some(id)) => (id, ENVD_PORT),
                _ => return refusal(StatusCode::UNAUTHORIZED, "Invalid signature"),
            }
        }
    };
    // E2B's clients take 502 to mean that the sandbox is gone.
    driver.forward(&id, port, request).await.unwrap_or_else(|error| error.with_status(502).into_response())
}

async fn signer(driver: &impl Driver, query: &FileQuery, method: &http::Method) -> Result<Option<SandboxRef>> {
    if query.signature.is_none() {
        return Ok(None);
    }
    for id in driver.list().await?.iter().filter_map(|listed| listed.sandbox_id.parse().ok()).collect::<Vec<_>>() {
        let token = driver.get(&id).await.ok().and_then(|detail| detail.envd_access_token);
        if token.is_some_and(|token| query.is_signed_by(&token, method)) {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
