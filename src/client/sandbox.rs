//! [`Sandbox`] is the handle through which commands use one sandbox. It holds the address and the
//! tokens of envd, the daemon inside the sandbox, and provides the generated RPC clients for it.
//!
//! A sandbox that a plugin provides may have no envd. abx's in-process gateway then translates the
//! calls into EPP/1, the line-based protocol of plugins.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use connectrpc::{
    ConnectError, ErrorCode,
    client::{BoxFuture, ClientBody, ClientConfig, ClientTransport},
};
use http::{HeaderMap, HeaderValue, Uri, header};
use http_body_util::BodyExt;
use tokio::sync::OnceCell;

use super::{
    Service, Transport,
    api::types,
    envd::{filesystem::FilesystemClient, process::ProcessClient},
    envd_support::EnvdSupport,
    refusal::{self, ApiKind},
    transport::Policy,
};
use crate::{
    base::{
        Error, Result, Secret,
        error::{self, Refusal},
        messages,
        values::SandboxRef,
    },
    config::is_host,
};

/// The `clientID` by which a gateway says that only EPP/1 reaches a sandbox.
pub const TEXT_ONLY_CLIENT: &str = "epp/1";
/// The largest file that EPP/1 can carry. Encoded in base64 and wrapped in its request, it fits
/// into a line of 8 MiB.
pub const LARGEST_TEXT_ONLY_FILE: usize = (6 << 20) - (16 << 10);
pub const ENVD_PORT: u16 = 49983;
pub const SANDBOX_ID_HEADER: &str = "e2b-sandbox-id";
pub const SANDBOX_PORT_HEADER: &str = "e2b-sandbox-port";

/// How many times `http_timeout` a new sandbox may take to answer its first request.
const STARTUP_TIMEOUT_FACTOR: u32 = 3;

/// What the connection to a sandbox can carry. A real envd has all of these. A "text-only" sandbox,
/// which abx reaches only through the plugin protocol EPP/1, has none.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// A command can be sent input.
    pub stdin: bool,
    /// A command can keep running after abx has exited.
    pub background: bool,
    /// Files keep their permission bits, and may be symbolic links.
    pub modes_and_links: bool,
    /// A file travels as a stream, which may be cut short, and not as one message.
    pub streamed_files: bool,
    /// Commands see files at the paths that the file API uses, so a script or `tar` can work on them.
    pub file_scripts: bool,
}

impl Capabilities {
    fn all(present: bool) -> Self {
        Self {
            stdin: present,
            background: present,
            modes_and_links: present,
            streamed_files: present,
            file_scripts: present,
        }
    }
}

#[derive(Clone)]
pub struct Sandbox {
    pub id: SandboxRef,
    pub envd: EnvdSupport,
    /// The largest request that the service takes, in bytes.
    pub request_limit: Option<u64>,
    pub capabilities: Capabilities,
    pub(super) transport: Transport,
    pub(super) url: Uri,
    pub(super) domain: Option<String>,
    pub(super) headers: HeaderMap,
    pub(super) user: Option<String>,
    /// A cell that is set once envd has answered. It is `None` for a sandbox that is known to be
    /// up.
    startup: Option<Arc<OnceCell<()>>>,
}

impl Service {
    /// Makes a handle from the reply to a create or a connect. The first request through it waits
    /// until the sandbox has started.
    pub fn sandbox(&self, access: &types::Sandbox) -> Result<Sandbox> {
        let id: SandboxRef = access.sandbox_id.parse().map_err(error::malformed_reply)?;
        let is_text_only = access.client_id.as_deref() == Some(TEXT_ONLY_CLIENT);
        let is_ours = is_text_only || access.abx_envd == Some(true);
        let envd = EnvdSupport::new(
            access.envd_version.as_deref(),
            self.descriptor.trusted_envd_version,
            is_ours,
        );
        let url = self
            .port_url(&id, ENVD_PORT, access.domain.as_deref())?
            .parse()
            .map_err(error::malformed_reply)?;
        let mut headers = routing_headers(&id, ENVD_PORT);
        for (name, token) in [
            (super::TOKEN_HEADER, &access.envd_access_token),
            (super::TRAFFIC_TOKEN_HEADER, &access.traffic_access_token),
        ] {
            let token = token.as_ref().filter(|token| !token.expose().is_empty());
            headers.extend(
                token
                    .and_then(Secret::to_header)
                    .map(|token| (header::HeaderName::from_static(name), token)),
            );
        }
        let user = envd.needs_user.then(|| "user".to_owned());
        Ok(Sandbox {
            id,
            envd,
            request_limit: self.request_limit,
            capabilities: Capabilities::all(!is_text_only),
            // A gateway of ours answers a create only when the sandbox is up.
            startup: (!is_ours && self.transport().gateway().is_none()).then(Arc::default),
            transport: self.transport().clone(),
            url,
            domain: access.domain.clone(),
            headers,
            user,
        })
    }

    /// Returns the URL of a sandbox's port, or `None` if all ports share one URL.
    pub fn public_url(&self, sandbox: &Sandbox, port: u16) -> Result<Option<String>> {
        self.endpoint
            .sandbox_url
            .is_none()
            .then(|| self.port_url(&sandbox.id, port, sandbox.domain.as_deref()))
            .transpose()
    }

    /// Returns the URL to which requests for a sandbox's port are sent. `domain` is the one that
    /// the platform named for this sandbox, if any.
    pub fn port_url(&self, id: &SandboxRef, port: u16, domain: Option<&str>) -> Result<String> {
        let domain = domain
            .filter(|domain| !domain.is_empty())
            .unwrap_or(&self.endpoint.domain);
        match &self.endpoint.sandbox_url {
            Some(shared) => Ok(shared.clone()),
            None if is_host(domain) => Ok(format!("https://{port}-{id}.{domain}")),
            None => Err(error::malformed_reply(messages::not_a_host(domain))),
        }
    }
}

/// Returns the headers that tell a proxy which sandbox and port a request is for.
pub fn routing_headers(id: &SandboxRef, port: u16) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.extend(
        HeaderValue::from_str(id)
            .ok()
            .map(|id| (header::HeaderName::from_static(SANDBOX_ID_HEADER), id)),
    );
    headers.insert(SANDBOX_PORT_HEADER, port.into());
    headers
}

impl Sandbox {
    /// Returns a handle that acts as `user`. With `None`, the handle keeps its current user.
    pub fn as_user(&self, user: Option<&str>) -> Self {
        Self {
            user: user.map(str::to_owned).or_else(|| self.user.clone()),
            ..self.clone()
        }
    }

    /// Marks a sandbox that was running before this command, so that no request waits for its
    /// start.
    pub fn already_started(self) -> Self {
        Self {
            startup: None,
            ..self
        }
    }

    /// Waits until envd answers. A service may reply to a create while its proxy still answers 502
    /// for the new sandbox, and a `Start` that has failed must not be sent again.
    pub async fn wait_until_started(&self) -> Result<()> {
        let Some(startup) = &self.startup else {
            return Ok(());
        };
        startup
            .get_or_try_init(|| self.poll_health())
            .await
            .copied()
    }

    async fn poll_health(&self) -> Result<()> {
        let limit = self.transport.timeout() * STARTUP_TIMEOUT_FACTOR;
        let deadline = tokio::time::Instant::now() + limit;
        let mut delay = Duration::from_millis(50);
        let mut has_failed = false;
        loop {
            let request = self
                .envd_request(http::Method::GET, "/health")
                .build()
                .map_err(error::system_failure)?;
            let reply =
                tokio::time::timeout(self.transport.timeout(), self.transport.relay(request)).await;
            let is_starting = match reply {
                Ok(Ok(reply)) => matches!(reply.status().as_u16(), 429 | 502..=504),
                // One broken connection says nothing about envd, but a second suggests a fault that will last.
                Ok(Err(_)) => !std::mem::replace(&mut has_failed, true),
                Err(_) => false,
            };
            // Any other answer or failure is left for the real request to report.
            if !is_starting {
                return Ok(());
            }
            if tokio::time::Instant::now() + delay > deadline {
                return Err(error::sandbox_not_started(&self.id, limit.as_secs_f64()));
            }
            tokio::time::sleep(delay).await;
            delay = (delay * 2).min(Duration::from_secs(1));
        }
    }

    pub(super) fn envd_request(
        &self,
        method: http::Method,
        route: &str,
    ) -> reqwest::RequestBuilder {
        let url = format!("{}{route}", self.url.to_string().trim_end_matches('/'));
        self.transport
            .request_builder()
            .request(method, url)
            .headers(self.headers.clone())
    }

    pub fn domain(&self) -> Option<&str> {
        self.domain.as_deref()
    }

    pub fn transport(&self) -> &Transport {
        &self.transport
    }

    /// Returns the client for envd's process service. It sends no user header, because the user
    /// matters only when a process starts, and [`Self::start`] adds the header to that call.
    pub fn process(&self) -> ProcessClient<Rpc> {
        ProcessClient::new(Rpc(self.clone()), self.rpc_config(HeaderMap::new()))
    }

    pub fn filesystem(&self) -> FilesystemClient<Rpc> {
        FilesystemClient::new(Rpc(self.clone()), self.rpc_config(self.user_header()))
    }

    /// Returns the header that names the user to envd: Basic authentication with an empty password.
    pub(super) fn user_header(&self) -> HeaderMap {
        let basic = |user| {
            HeaderValue::try_from(format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{user}:"))
            ))
            .ok()
        };
        self.user
            .as_ref()
            .and_then(basic)
            .map(|value| (header::AUTHORIZATION, value))
            .into_iter()
            .collect()
    }

    fn rpc_config(&self, mut headers: HeaderMap) -> ClientConfig {
        headers.extend(self.headers.clone());
        let config = ClientConfig::new(self.url.clone())
            .with_default_headers(headers)
            .with_default_max_message_size(64 << 20)
            .with_compression(connectrpc::CompressionRegistry::new());
        if self.envd.is_ours {
            config.proto()
        } else {
            config.json()
        }
    }
}

/// Adapts [`Transport`] to the generated Connect RPC clients.
#[derive(Clone)]
pub struct Rpc(Sandbox);

impl ClientTransport for Rpc {
    type ResponseBody = reqwest::Body;
    type Error = ConnectError;

    fn send(
        &self,
        request: http::Request<ClientBody>,
    ) -> BoxFuture<'static, Result<http::Response<reqwest::Body>, ConnectError>> {
        let sandbox = self.0.clone();
        Box::pin(async move {
            let wrap =
                |error: Error| ConnectError::unknown(error.message.clone()).with_source(error);
            sandbox.wait_until_started().await.map_err(wrap)?;
            let transport = &sandbox.transport;
            let (head, body) = request.into_parts();
            let request = http::Request::from_parts(head, body.collect().await?.to_bytes());
            let request = reqwest::Request::try_from(request)
                .map_err(|cause| ConnectError::internal(cause.to_string()))?;
            let method = request
                .url()
                .path()
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned();
            let reply = match method.as_str() {
                "Start" => transport.open(request, Policy::ONCE).await.map(Into::into),
                "Connect" | "WatchDir" => transport
                    .open(request, Policy::REPEATABLE)
                    .await
                    .map(Into::into),
                method => transport
                    .fetch(request, ApiKind::Envd, unary_policy(method))
                    .await
                    .map(|reply| reply.map(Into::into)),
            };
            reply.map_err(wrap)
        })
    }
}

/// Returns the retry and timeout policy of an envd method that does not stream.
fn unary_policy(method: &str) -> Policy {
    match method {
        "List" | "Update" | "SendSignal" | "CloseStdin" | "Stat" | "ListDir" | "MakeDir"
        | "Remove" => Policy::REPEATABLE,
        // `SendInput` has no timeout, because it blocks for as long as the command leaves its input
        // unread.
        "SendInput" => Policy {
            timeout_factor: None,
            ..Policy::ONCE
        },
        _ => Policy::ONCE,
    }
}

impl From<ConnectError> for Error {
    fn from(failure: ConnectError) -> Self {
        if let Some(abx_error) = failure
            .source_arc()
            .and_then(|source| source.downcast_ref::<Self>().cloned())
        {
            return abx_error;
        }
        let reason = match failure.source_arc() {
            Some(source) => error::root_cause(&*source),
            None => refusal::redact_and_truncate(failure.message.as_deref()),
        };
        let status = if failure.code == ErrorCode::Unknown {
            500
        } else {
            failure.code.http_status().as_u16()
        };
        let abx_error = refusal::relayed_error(
            failure
                .details
                .first()
                .and_then(|detail| detail.debug.as_ref()),
            &reason,
        );
        let error = abx_error
            .unwrap_or_else(|| refusal::error_from_status("envd", ApiKind::Envd, status, &reason));
        Self {
            refusal: Some(Refusal { status, reason }),
            ..error
        }
    }
}
