//! The one wire: generated clients for the platform API and envd, over a transport that adds
//! authentication, timeouts and retries, and that reaches a service or an in-process gateway.

pub mod alibaba;
mod endpoint;
mod envd_support;
mod files;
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
    transport::{InProcess, Transport, backoff},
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
/// Seconds that a sandbox lives by default, and at least after it was last reached.
pub const LIFETIME: i64 = 300;
/// The key in a sandbox's metadata that has its name.
pub const NAME_KEY: &str = "abx_name";
pub const TOKEN_HEADER: &str = "x-access-token";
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
        })
    }

    /// A secret from the environment, unless `./.env` alone has chosen where it would go.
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

    /// The host that only `./.env` has chosen, if there is one.
    pub fn untrusted_host(&self) -> Option<&str> {
        self.endpoint.untrusted_host.as_deref()
    }

    /// A client that adds these headers to each call.
    pub fn api_with(&self, headers: http::HeaderMap) -> api::Client {
        api::Client::new_with_client(
            self.api.baseurl(),
            self.api.client().clone(),
            self.transport().with_headers(headers),
        )
    }

    pub fn transport(&self) -> &Transport {
        self.api.inner()
    }

    /// The gateway behind this provider, if it has a driver.
    pub fn gateway(&self) -> Option<axum::Router> {
        self.transport().gateway().cloned()
    }
}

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
        Ok(carry(
            self.inner()
                .fetch(request, ApiKind::Platform, policy_of(info.operation_id))
                .await,
        ))
    }
}

/// A generated client's hook can only fail with reqwest's error, so ours rides on a stand-in
/// response and is taken off again in the `From` below.
fn carry(outcome: Result<http::Response<bytes::Bytes>>) -> reqwest::Response {
    let response = outcome.unwrap_or_else(|error| {
        let mut carrier = http::Response::new(bytes::Bytes::new());
        *carrier.status_mut() = http::StatusCode::BAD_GATEWAY;
        carrier.extensions_mut().insert(error);
        carrier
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

/// Follows a paged list until `limit` entries are in hand, or all of them if that is 0. Also
/// returns whether more exist.
pub async fn pages<T, F>(
    limit: i64,
    fetch: impl Fn(i64, Option<String>) -> F,
) -> Result<(Vec<T>, bool)>
where
    F: Future<Output = Result<ResponseValue<Vec<T>>>>,
{
    const MOST_PAGES: usize = 100_000;
    let wanted = usize::try_from(limit)
        .ok()
        .filter(|limit| *limit > 0)
        .unwrap_or(usize::MAX);
    let size = if limit > 0 {
        limit.min(PAGE_SIZE)
    } else {
        PAGE_SIZE
    };
    let (mut entries, mut token, mut seen) = (Vec::new(), None, HashSet::new());
    loop {
        let page = fetch(size, token).await?;
        token = next_token(&page);
        entries.extend(page.into_inner());
        match &token {
            Some(next) if entries.len() < wanted => {
                if entries.len() > reply_size::MOST_OBJECTS {
                    return Err(error::malformed_reply(messages::too_many_entries(
                        reply_size::MOST_OBJECTS,
                    )));
                }
                if !seen.insert(next.clone()) || seen.len() > MOST_PAGES {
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
