//! A handle on one sandbox's envd: its address, its token, and the generated RPC clients.

use base64::{Engine, prelude::BASE64_STANDARD};
use connectrpc::{
    ConnectError, ErrorCode,
    client::{BoxFuture, ClientBody, ClientConfig, ClientTransport},
};
use http::{HeaderMap, HeaderValue, Uri, header};
use http_body_util::BodyExt;

use super::{
    Service, Transport,
    api::types,
    envd::{filesystem::FilesystemClient, process::ProcessClient},
    refusal::{self, Plane},
    transport::Policy,
};
use crate::{
    Error, Result, Secret,
    config::is_host,
    error::{self, Refusal},
    say,
    values::SandboxRef,
};

/// The `clientID` by which a gateway says that only EPP/1 reaches a sandbox.
pub const TEXT_ONLY_CLIENT: &str = "epp/1";
/// In base64, and with its request round it, this fits into a line of 8 MiB.
pub const LARGEST_TEXT_ONLY_FILE: usize = (6 << 20) - (16 << 10);
pub const ENVD_PORT: u16 = 49983;
pub const SANDBOX_ID_HEADER: &str = "e2b-sandbox-id";
pub const SANDBOX_PORT_HEADER: &str = "e2b-sandbox-port";

/// The version of envd that the platform reports, which decides what a client may ask of it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Version(u32, u32, u32);

impl Version {
    const DEFAULT_USER: Self = Self(0, 4, 0);
    /// Alibaba reports exactly this version, and lacks the call all the same.
    pub const CLOSE_STDIN: Self = Self(0, 5, 2);
    pub const RAW_UPLOAD: Self = Self(0, 5, 7);
    /// Only JSON is known to work on Alibaba's envd; from here on it is E2B's own, or ours.
    const BINARY_CODEC: Self = Self(0, 6, 0);

    /// A version that is missing or unreadable gets the most careful treatment that still works.
    fn parse(text: Option<&str>) -> Self {
        let mut numbers = text.unwrap_or_default().trim_start_matches('v').split(['.', '-', '+']).map(str::parse);
        match (numbers.next(), numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor)), patch) => Self(major, minor, patch.and_then(Result::ok).unwrap_or(0)),
            _ => Self::CLOSE_STDIN,
        }
    }
}

#[derive(Clone)]
pub struct Sandbox {
    pub id: SandboxRef,
    pub version: Version,
    /// Only EPP/1 reaches it, which carries no input, no modes or links, and no large files.
    pub is_text_only: bool,
    pub(super) transport: Transport,
    pub(super) url: Uri,
    pub(super) domain: Option<String>,
    pub(super) headers: HeaderMap,
    pub(super) user: Option<String>,
}

impl Service {
    /// From the reply to a create or a connect.
    pub fn sandbox(&self, access: &types::Sandbox) -> Result<Sandbox> {
        let id: SandboxRef = access.sandbox_id.parse().map_err(error::malformed_reply)?;
        let version = Version::parse(access.envd_version.as_deref());
        let url = self.port_url(&id, ENVD_PORT, access.domain.as_deref())?.parse().map_err(error::malformed_reply)?;
        let mut headers = routing_headers(&id, ENVD_PORT);
        for (name, token) in [
            (super::TOKEN_HEADER, &access.envd_access_token),
            ("e2b-traffic-access-token", &access.traffic_access_token),
        ] {
            let token = token.as_ref().filter(|token| !token.expose().is_empty());
            headers
                .extend(token.and_then(Secret::to_header).map(|token| (header::HeaderName::from_static(name), token)));
        }
        let user = (version < Version::DEFAULT_USER).then(|| "user".to_owned());
        Ok(Sandbox {
            id,
            version,
            is_text_only: access.client_id.as_deref() == Some(TEXT_ONLY_CLIENT),
            transport: self.transport().clone(),
            url,
            domain: access.domain.clone(),
            headers,
            user,
        })
    }

    /// `None` where a port has no host of its own.
    pub fn public_url(&self, sandbox: &Sandbox, port: u16) -> Result<Option<String>> {
        self.endpoint
            .sandbox_url
            .is_none()
            .then(|| self.port_url(&sandbox.id, port, sandbox.domain.as_deref()))
            .transpose()
    }

    /// `domain` is the one that the platform named for this sandbox, if any.
    pub fn port_url(&self, id: &SandboxRef, port: u16, domain: Option<&str>) -> Result<String> {
        let domain = domain.filter(|domain| !domain.is_empty()).unwrap_or(&self.endpoint.domain);
        match &self.endpoint.sandbox_url {
            Some(shared) => Ok(shared.clone()),
            None if is_host(domain) => Ok(format!("https://{port}-{id}.{domain}")),
            None => Err(error::malformed_reply(say::not_a_host(domain))),
        }
    }
}

pub fn routing_headers(id: &SandboxRef, port: u16) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.extend(HeaderValue::from_str(id).ok().map(|id| (header::HeaderName::from_static(SANDBOX_ID_HEADER), id)));
    headers.insert(SANDBOX_PORT_HEADER, port.into());
    headers
}

impl Sandbox {
    /// `None` keeps the sandbox's default user.
    pub fn as_user(&self, user: Option<&str>) -> Self {
        Self { user: user.map(str::to_owned).or_else(|| self.user.clone()), ..self.clone() }
    }

    pub fn domain(&self) -> Option<&str> {
        self.domain.as_deref()
    }

    pub fn transport(&self) -> &Transport {
        &self.transport
    }

    /// The user matters only when a process starts, so only that call names one.
    pub fn process(&self) -> ProcessClient<Rpc> {
        ProcessClient::new(Rpc(self.transport.clone()), self.rpc_config(HeaderMap::new()))
    }

    pub fn filesystem(&self) -> FilesystemClient<Rpc> {
        FilesystemClient::new(Rpc(self.transport.clone()), self.rpc_config(self.user_header()))
    }

    pub(super) fn user_header(&self) -> HeaderMap {
        let basic = |user| HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:")))).ok();
        self.user.as_ref().and_then(basic).map(|value| (header::AUTHORIZATION, value)).into_iter().collect()
    }

    fn rpc_config(&self, mut headers: HeaderMap) -> ClientConfig {
        headers.extend(self.headers.clone());
        let config = ClientConfig::new(self.url.clone())
            .with_default_headers(headers)
            .with_default_max_message_size(64 << 20)
            .with_compression(connectrpc::CompressionRegistry::new());
        if self.version < Version::BINARY_CODEC { config.json() } else { config.proto() }
    }
}

/// Carries the generated clients' calls.
#[derive(Clone)]
pub struct Rpc(Transport);

impl ClientTransport for Rpc {
    type ResponseBody = reqwest::Body;
    type Error = ConnectError;

    fn send(
        &self,
        request: http::Request<ClientBody>,
    ) -> BoxFuture<'static, Result<http::Response<reqwest::Body>, ConnectError>> {
        let transport = self.0.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let request = http::Request::from_parts(head, body.collect().await?.to_bytes());
            let request =
                reqwest::Request::try_from(request).map_err(|cause| ConnectError::internal(cause.to_string()))?;
            let method = request.url().path().rsplit('/').next().unwrap_or_default().to_owned();
            let reply = match method.as_str() {
                "Start" => transport.open(request, Policy::ONCE).await.map(Into::into),
                "Connect" | "WatchDir" => transport.open(request, Policy::REPEATABLE).await.map(Into::into),
                method => {
                    transport.fetch(request, Plane::Envd, unary_policy(method)).await.map(|reply| reply.map(Into::into))
                }
            };
            reply.map_err(|error| ConnectError::unknown(error.message.clone()).with_source(error))
        })
    }
}

fn unary_policy(method: &str) -> Policy {
    match method {
        "List" | "Update" | "SendSignal" | "CloseStdin" | "Stat" | "ListDir" | "MakeDir" | "Remove" => {
            Policy::REPEATABLE
        }
        // It waits for as long as the command leaves its input unread.
        "SendInput" => Policy { patience: None, ..Policy::ONCE },
        _ => Policy::ONCE,
    }
}

impl From<ConnectError> for Error {
    fn from(failure: ConnectError) -> Self {
        if let Some(ours) = failure.source_arc().and_then(|source| source.downcast_ref::<Self>().cloned()) {
            return ours;
        }
        let reason = match failure.source_arc() {
            Some(source) => error::root_cause(&*source),
            None => refusal::shorten(failure.message.as_deref()),
        };
        let status = if failure.code == ErrorCode::Unknown { 500 } else { failure.code.http_status().as_u16() };
        let ours = refusal::relayed(failure.details.first().and_then(|detail| detail.debug.as_ref()), &reason);
        let error = ours.unwrap_or_else(|| refusal::by_status("envd", Plane::Envd, status, &reason));
        Self { refusal: Some(Refusal { status, reason }), ..error }
    }
}
