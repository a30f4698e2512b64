//! The HTTP client through which commands reach a provider, starting from a [`Service`].
//!
//! It speaks E2B's two APIs, with clients that are generated at build time. The platform API
//! creates, lists and deletes sandboxes. envd, the daemon inside each sandbox, runs commands and
//! moves files. Both clients use one [`Transport`], which adds authentication, timeouts and
//! retries. It sends each request either to a remote service or to the gateway, which is abx's own
//! in-process server for the same APIs.

pub mod alibaba;
mod endpoint;
mod envd_support;
mod files;
pub mod interpreter;
mod network;
mod parts;
mod port;
pub mod process;
mod refusal;
mod reply_size;
mod sandbox;
mod signing;
pub mod tls;
mod transport;
pub mod web;

use std::collections::HashSet;

use progenitor_client::{ClientHooks, ClientInfo, OperationInfo, ResponseValue};

#[cfg(target_os = "linux")]
pub use self::transport::backoff;
pub use self::{
    endpoint::Endpoint,
    envd_support::StdinSupport,
    files::about_path,
    parts::PARTS_SUFFIX,
    port::PortRequest,
    sandbox::{
        ENVD_PORT, LARGEST_TEXT_ONLY_FILE, SANDBOX_ID_HEADER, SANDBOX_PORT_HEADER, Sandbox,
        TEXT_ONLY_CLIENT, routing_headers,
    },
    transport::{InProcess, Transport},
};
use self::{refusal::ApiKind, transport::Policy};
use crate::{
    base::{Error, Result, Secret, error, messages},
    config::{Key, Settings},
    providers::Provider,
};

#[allow(dead_code, clippy::all)]
pub mod api {
    include!(concat!(env!("OUT_DIR"), "/platform.rs"));
}

pub mod envd {
    include!(concat!(env!("OUT_DIR"), "/envd.rs"));
}

include!(concat!(env!("OUT_DIR"), "/api_policies.rs"));

/// The most entries that the API puts on one page.
pub const PAGE_SIZE: i64 = 100;
/// A sandbox's default lifetime in seconds. It is also the least time that a sandbox lives after it
/// was last reached.
pub const LIFETIME: i64 = 300;
/// The metadata key that stores a sandbox's name.
pub const NAME_KEY: &str = "abx_name";
/// The request header that carries a sandbox's envd access token.
pub const TOKEN_HEADER: &str = "x-access-token";
/// The request header that carries the token for a sandbox's other ports, if they ask for one.
pub const TRAFFIC_TOKEN_HEADER: &str = "e2b-traffic-access-token";
/// The response header that carries the token for a list's next page.
pub const NEXT_TOKEN_HEADER: &str = "x-next-token";

/// The selected provider, ready to be called.
#[derive(Clone)]
pub struct Service {
    pub api: api::Client,
    endpoint: Endpoint,
    /// The descriptor of the service that requests really reach.
    descriptor: &'static Provider,
    /// The largest request that the service takes, in bytes.
    request_limit: Option<u64>,
    lacks_fields: &'static [&'static str],
}

impl Service {
    pub fn new(
        settings: &Settings,
        provider: &'static Provider,
        endpoint: Endpoint,
        transport: Transport,
    ) -> Result<Self> {
        let api = api::Client::new_with_client(
            &endpoint.api_url,
            transport.request_builder().clone(),
            transport,
        );
        let (descriptor, _) = provider.actual_service(settings)?;
        Ok(Self {
            api,
            endpoint,
            descriptor,
            request_limit: request_limit(settings, descriptor)?,
            lacks_fields: provider
                .known_service(settings)?
                .map_or(&[], |service| service.lacks_fields),
        })
    }

    /// Reads a secret from the environment variable `name`. Fails if it is set and only `./.env`
    /// chose the host that would receive it, because a project's file must not redirect the user's
    /// secrets.
    pub fn exported_secret(&self, name: &str) -> Result<Option<Secret>> {
        match (
            std::env::var(name).ok().filter(|value| !value.is_empty()),
            &self.endpoint.untrusted_host,
        ) {
            (Some(_), Some(host)) => Err(error::untrusted_endpoint(
                host,
                name,
                messages::place_environment(),
            )),
            (value, _) => Ok(value.map(Secret::new)),
        }
    }

    /// Returns the host that only `./.env` has chosen, if there is one.
    pub fn untrusted_host(&self) -> Option<&str> {
        self.endpoint.untrusted_host.as_deref()
    }

    /// Returns a platform API client that adds these headers to each call.
    pub fn api_with(&self, headers: http::HeaderMap) -> api::Client {
        api::Client::new_with_client(
            self.api.baseurl(),
            self.api.client().clone(),
            self.transport().with_headers(headers),
        )
    }

    /// The id of the provider that requests really reach.
    pub fn provider_id(&self) -> &'static str {
        self.descriptor.id
    }

    /// Returns whether that provider declares a feature.
    pub fn has(&self, feature: crate::providers::Feature) -> bool {
        self.descriptor.has(feature)
    }

    pub fn api_url(&self) -> &str {
        self.api.baseurl()
    }

    /// Whether the service is known to ignore this field of a request.
    pub fn lacks_field(&self, name: &str) -> bool {
        self.lacks_fields.contains(&name)
    }

    pub fn transport(&self) -> &Transport {
        self.api.inner()
    }

    /// Returns the routes of the in-process gateway, if a driver serves this provider.
    pub fn gateway(&self) -> Option<axum::Router> {
        self.transport().gateway().cloned()
    }
}

/// Returns the largest request size in bytes, from the user's setting or else from the provider.
fn request_limit(settings: &Settings, descriptor: &Provider) -> Result<Option<u64>> {
    let megabytes = match settings.get(Key::RequestLimitMb)? {
        Some(setting) => match setting.value.parse::<u64>() {
            Ok(megabytes @ 1..) => Some(megabytes),
            _ => {
                return Err(error::invalid_setting(
                    setting.name,
                    setting.place,
                    messages::below_minimum(1),
                ));
            }
        },
        None => descriptor.request_limit_mb,
    };
    Ok(megabytes.map(|megabytes| megabytes.saturating_mul(1 << 20)))
}

impl ClientHooks<Transport> for api::Client {
    async fn exec(
        &self,
        mut request: reqwest::Request,
        info: &OperationInfo,
    ) -> reqwest::Result<reqwest::Response> {
        request.headers_mut().remove("api-version");
        Ok(error_as_response(
            self.inner()
                .fetch(request, ApiKind::Platform, policy_of(info.operation_id))
                .await,
        ))
    }
}

/// Converts an outcome into a response, with any error stored in the extensions of a placeholder
/// 502 response. A generated client's hook can fail only with reqwest's error type, so it cannot
/// return ours directly. The `From` implementation below extracts the error again.
fn error_as_response(outcome: Result<http::Response<bytes::Bytes>>) -> reqwest::Response {
    let response = outcome.unwrap_or_else(|error| {
        let mut placeholder = http::Response::new(bytes::Bytes::new());
        *placeholder.status_mut() = http::StatusCode::BAD_GATEWAY;
        placeholder.extensions_mut().insert(error);
        placeholder
    });
    response.into()
}

impl From<api::Error<()>> for Error {
    fn from(failure: api::Error<()>) -> Self {
        match failure {
            api::Error::UnexpectedResponse(response) => match response.extensions().get::<Self>() {
                Some(error) => error.clone(),
                None => error::malformed_reply(format_args!("HTTP {}", response.status())),
            },
            // serde's own text may quote the body, and with it a token.
            api::Error::InvalidResponsePayload(_, cause) => match cause.to_string() {
                text if text.starts_with("missing field") => error::malformed_reply(text),
                _ => {
                    error::malformed_reply(messages::unexpected_json(cause.line(), cause.column()))
                }
            },
            other => error::malformed_reply(error::root_cause(&other)),
        }
    }
}

/// Fetches the pages of a list until it has `limit` entries, or all of them if `limit` is 0. Also
/// returns whether more entries exist. `fetch` receives the page size and the page token.
pub async fn pages<T, F>(
    limit: i64,
    fetch: impl Fn(i64, Option<String>) -> F,
) -> Result<(Vec<T>, bool)>
where
    F: Future<Output = Result<ResponseValue<Vec<T>>>>,
{
    const MAX_PAGES: usize = 100_000;
    let wanted = usize::try_from(limit)
        .ok()
        .filter(|limit| *limit > 0)
        .unwrap_or(usize::MAX);
    let size = if limit > 0 {
        limit.min(PAGE_SIZE)
    } else {
        PAGE_SIZE
    };
    let mut entries = Vec::new();
    let mut token = None;
    let mut seen = HashSet::new();
    loop {
        let page = fetch(size, token).await?;
        token = next_token(&page);
        entries.extend(page.into_inner());
        match &token {
            Some(next) if entries.len() < wanted => {
                if entries.len() > reply_size::MAX_OBJECTS {
                    return Err(error::malformed_reply(messages::too_many_entries(
                        reply_size::MAX_OBJECTS,
                    )));
                }
                if !seen.insert(next.clone()) || seen.len() > MAX_PAGES {
                    return Err(error::malformed_reply(messages::pages_repeat()));
                }
            }
            _ => {
                let more = token.is_some() || entries.len() > wanted;
                entries.truncate(wanted);
                return Ok((entries, more));
            }
        }
    }
}

fn next_token<T>(page: &ResponseValue<T>) -> Option<String> {
    let token = page.headers().get(NEXT_TOKEN_HEADER)?.to_str().ok()?;
    (!token.is_empty()).then(|| token.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_api_types_hide_their_tokens() {
        let reply = r#"{"sandboxID": "s", "envdAccessToken": "envd-token", "trafficAccessToken": "traffic-token"}"#;
        let sandbox: api::types::Sandbox = serde_json::from_str(reply).unwrap();
        assert_eq!(
            sandbox.envd_access_token.as_ref().unwrap().expose(),
            "envd-token"
        );
        assert!(!format!("{sandbox:?}").contains("-token"));
    }
}
