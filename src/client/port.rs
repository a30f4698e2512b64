//! Sends a JSON request over HTTP to a server that listens on a port in a sandbox. Commands use it
//! to call a template's command server.

use http::{HeaderValue, Method};
use serde_json::Value;

use super::{Sandbox, Service, refusal::ApiKind, routing_headers, transport::Policy};
use crate::base::{Result, error};

/// A POST may take this many times `http_timeout`, because it waits for the work that it starts.
const POST_TIMEOUT_FACTOR: u32 = 10;

pub struct PortRequest<'a> {
    pub port: u16,
    pub path: &'a str,
    /// The JSON body. A request with a body is a POST and is never repeated; one without is a GET.
    pub body: Option<&'a Value>,
    /// An access token to send instead of the one for envd, the sandbox's daemon.
    pub token: Option<HeaderValue>,
}

impl Service {
    pub async fn call_port(&self, sandbox: &Sandbox, call: &PortRequest<'_>) -> Result<Value> {
        sandbox.wait_until_started().await?;
        let url = format!(
            "{}{}",
            self.port_url(&sandbox.id, call.port, sandbox.domain.as_deref())?,
            call.path
        );
        let mut headers = sandbox.headers.clone();
        headers.extend(routing_headers(&sandbox.id, call.port));
        if let Some(token) = &call.token {
            headers.insert(super::TOKEN_HEADER, token.clone());
        }
        let builder = self.transport().request_builder();
        let (request, policy) = match call.body {
            Some(body) => (
                builder.request(Method::POST, url).json(body),
                Policy {
                    timeout_factor: Some(POST_TIMEOUT_FACTOR),
                    ..Policy::ONCE
                },
            ),
            None => (builder.request(Method::GET, url), Policy::REPEATABLE),
        };
        let request = request
            .headers(headers)
            .build()
            .map_err(error::system_failure)?;
        serde_json::from_slice(
            self.transport()
                .fetch(request, ApiKind::Port, policy)
                .await?
                .body(),
        )
        .map_err(error::malformed_reply)
    }
}
