//! Access checks for the MCP server's HTTP transport, which runs them before it reads a request's
//! body. The `Origin` and `Host` checks keep web pages from reaching a local server, for example by
//! DNS rebinding. A bearer token is required if the server has one.

use std::net::IpAddr;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, header};
use serde_json::json;

use crate::base::{Secret, messages, variable::Variable};

/// The largest JSON-RPC message that either transport accepts.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;

pub struct Guard {
    token: Option<Secret>,
    /// The origins that are allowed besides loopback ones.
    origins: Vec<String>,
    /// The host names that are allowed besides loopback ones. `None` allows any: a server that
    /// listens beyond loopback does not know its own names, and relies on the token.
    hosts: Option<Vec<String>>,
}

impl Guard {
    pub fn new(token: Option<Secret>, is_loopback: bool) -> Self {
        let list = |name| {
            let text = std::env::var(name).unwrap_or_default();
            text.split(',')
                .map(|item| item.trim().to_lowercase())
                .filter(|item| !item.is_empty())
                .collect::<Vec<_>>()
        };
        let hosts = Some(list(Variable::McpAllowedHosts.name()))
            .filter(|hosts| is_loopback || !hosts.is_empty());
        Self {
            token,
            origins: list(Variable::McpAllowedOrigins.name()),
            hosts,
        }
    }

    /// Returns the error response for a request that fails a check, or `None` if it may proceed.
    pub fn refusal(&self, headers: &HeaderMap) -> Option<Response> {
        let header = |name| {
            headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let is_loopback_url = |url: &str| {
            reqwest::Url::parse(url).is_ok_and(|url| url.host_str().is_some_and(is_loopback))
        };
        if header(header::ORIGIN).is_some_and(|origin| {
            !is_loopback_url(origin) && !self.origins.contains(&origin.to_lowercase())
        }) {
            return Some(plain(
                StatusCode::FORBIDDEN,
                messages::header_not_allowed("Origin", Variable::McpAllowedOrigins.name()),
            ));
        }
        let host = header(header::HOST).unwrap_or_default().to_lowercase();
        let is_listed = |name: &String| {
            host.strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
        };
        if self.hosts.as_ref().is_some_and(|hosts| {
            !is_loopback_url(&format!("http://{host}")) && !hosts.iter().any(is_listed)
        }) {
            return Some(plain(
                StatusCode::FORBIDDEN,
                messages::header_not_allowed("Host", Variable::McpAllowedHosts.name()),
            ));
        }
        let offered = header(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let offered = offered
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim());
        let is_wrong = self
            .token
            .as_ref()
            .is_some_and(|token| !token.matches(offered.unwrap_or_default().as_bytes()));
        is_wrong.then(|| {
            (
                [(header::WWW_AUTHENTICATE, "Bearer")],
                rpc(StatusCode::UNAUTHORIZED, -32001, messages::token_wrong()),
            )
                .into_response()
        })
    }
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Builds an error response whose body is `{"error": problem}`.
pub fn plain(status: StatusCode, problem: String) -> Response {
    (status, Json(json!({"error": problem}))).into_response()
}

/// Builds an error response whose body is a JSON-RPC error.
pub fn rpc(status: StatusCode, code: i32, message: String) -> Response {
    (
        status,
        Json(json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message}})),
    )
        .into_response()
}
