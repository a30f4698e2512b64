//! Opens outgoing connections for a sandbox. It resolves the host, checks the addresses against the
//! sandbox's network rules, and connects either directly or through the upstream proxy, which is the
//! one that the host's environment names.
//!
//! Each connection comes with a [`Grant`], which ends it when a change of the rules forbids it.

use std::{
    env, io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use http::{HeaderValue, StatusCode, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, lookup_host},
    sync::watch,
};

use crate::base::{
    messages,
    network::{self, Policy, Verdict, host_and_port},
};

const DIAL_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest reply to a `CONNECT` that the upstream proxy may send.
const MAX_PROXY_REPLY_BYTES: usize = 16 << 10;
/// How long one connection attempt runs before the next address is tried in parallel, as RFC 8305
/// (Happy Eyeballs) advises.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);

/// The host's `all_proxy`, `http_proxy`, `https_proxy` and `no_proxy`, in that order. They may
/// contain a password, so they are never stored in a sandbox's record.
#[derive(Serialize, Deserialize)]
pub struct Upstream([String; 4]);

impl Upstream {
    pub fn from_environment() -> Self {
        let read = |name: &str| {
            env::var(name.to_uppercase())
                .or_else(|_| env::var(name))
                .unwrap_or_default()
        };
        Self(["all_proxy", "http_proxy", "https_proxy", "no_proxy"].map(read))
    }
}

/// Why there is no connection, or why a request was not sent.
pub enum Failure {
    /// The sandbox's rules forbid it, and an allow rule would change that.
    Denied,
    /// It is forbidden for this other reason.
    Refused(String),
    /// Something else went wrong, such as the lookup or the connection attempt.
    Failed(String),
}

impl Failure {
    /// Returns the message for the user.
    pub fn reason(&self) -> String {
        match self {
            Self::Denied => messages::egress_denied(),
            Self::Refused(reason) | Self::Failed(reason) => reason.clone(),
        }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// What the sandbox's rules have allowed, so that a later change can be judged against it.
#[derive(Clone)]
pub struct Grant {
    /// In the spelling of [`network::normal`].
    pub host: String,
    pub port: u16,
    /// Empty if only the upstream proxy can resolve the host.
    addresses: Vec<IpAddr>,
    policy: watch::Receiver<Policy>,
}

impl Grant {
    /// Runs `work`, and drops it as soon as the rules forbid the connection.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let port = Some(self.port);
        let forbids = |policy: &Policy| match &*self.addresses {
            [] => !policy.allows_unresolved(&self.host, port),
            addresses => addresses
                .iter()
                .any(|address| policy.check(&self.host, port, *address) != Verdict::Allowed),
        };
        let mut policy = self.policy.clone();
        tokio::select! {
            biased;
            () = async { _ = policy.wait_for(forbids).await } => None,
            outcome = work => Some(outcome),
        }
    }

    /// Like [`Self::run`], in a task of its own.
    pub fn spawn(&self, work: impl Future + Send + 'static) {
        let grant = self.clone();
        tokio::spawn(async move { _ = grant.run(work).await });
    }
}

/// An open connection to the destination or to the upstream proxy.
pub struct Route {
    pub stream: TcpStream,
    pub grant: Grant,
    /// Set if the stream leads to the upstream proxy.
    pub proxy: Option<Intercept>,
}

/// Opens the connections that one sandbox's rules allow.
pub struct Dialler {
    policy: watch::Sender<Policy>,
    proxies: Matcher,
}

impl Dialler {
    pub fn new(policy: Policy, Upstream([all, http, https, no]): &Upstream) -> Self {
        Self {
            policy: watch::Sender::new(policy),
            proxies: Matcher::builder()
                .all(all)
                .http(http)
                .https(https)
                .no(no)
                .build(),
        }
    }

    /// Replaces the rules, and ends the connections that the new ones forbid.
    pub fn set_policy(&self, policy: Policy) {
        self.policy.send_replace(policy);
    }

    /// Succeeds if `host` exists and the rules allow some port of it. This answers a DNS query.
    pub async fn check_name(&self, host: &str) -> Result<(), Failure> {
        let proxy = self
            .upstream_proxy("https", host, 443)?
            .or(self.upstream_proxy("http", host, 80)?);
        self.resolve(host, None, proxy.is_some()).await.map(drop)
    }

    /// Whether the rules let `host` be looked up at all.
    pub fn may_look_up(&self, host: &str) -> bool {
        self.policy.borrow().may_look_up(host, None)
    }

    /// Connects for plain HTTP, which the upstream proxy takes without a tunnel.
    pub async fn dial_http(&self, host: &str, port: u16) -> Result<Route, Failure> {
        tokio::time::timeout(DIAL_TIMEOUT, self.dial("http", host, port)).await?
    }

    /// Returns a stream that leads to the host itself, through a tunnel if there is an upstream proxy.
    pub async fn dial_stream(&self, host: &str, port: u16) -> Result<(TcpStream, Grant), Failure> {
        let dialled = async {
            let scheme = if port == 80 { "http" } else { "https" };
            let mut route = self.dial(scheme, host, port).await?;
            if let Some(proxy) = route.proxy {
                open_tunnel(
                    &mut route.stream,
                    &host_and_port(host, port),
                    proxy.basic_auth(),
                )
                .await?;
            }
            Ok((route.stream, route.grant))
        };
        tokio::time::timeout(DIAL_TIMEOUT, dialled).await?
    }

    /// Connects to `host` if the rules allow it. A direct connection goes to the very addresses that
    /// were checked, so a different second answer from DNS cannot get around the rules.
    async fn dial(&self, scheme: &str, host: &str, port: u16) -> Result<Route, Failure> {
        let proxy = self.upstream_proxy(scheme, host, port)?;
        let mut addresses = self.resolve(host, Some(port), proxy.is_some()).await?;
        // A loopback address bypasses the upstream proxy, where it would mean that proxy's machine
        // and not this one.
        let proxy = proxy.filter(|_| !addresses.iter().any(IpAddr::is_loopback));
        let stream = match &proxy {
            Some(proxy) => connect_to_proxy(proxy.uri()).await?,
            None => {
                let stream = connect(
                    addresses
                        .iter()
                        .map(|address| (*address, port).into())
                        .collect(),
                )
                .await?;
                addresses = vec![stream.peer_addr()?.ip()];
                stream
            }
        };
        let grant = Grant {
            host: host.into(),
            port,
            addresses,
            policy: self.policy.subscribe(),
        };
        Ok(Route {
            stream,
            grant,
            proxy,
        })
    }

    fn upstream_proxy(
        &self,
        scheme: &str,
        host: &str,
        port: u16,
    ) -> Result<Option<Intercept>, Failure> {
        let url: Uri = format!("{scheme}://{}", host_and_port(host, port)).parse()?;
        Ok(self.proxies.intercept(&url))
    }

    /// Returns the addresses of `host` that the rules allow. The list is empty for an allowed name
    /// that only the upstream proxy can resolve.
    async fn resolve(
        &self,
        host: &str,
        port: Option<u16>,
        has_proxy: bool,
    ) -> Result<Vec<IpAddr>, Failure> {
        // An address needs no query, and must be told apart if it is guarded.
        if host.parse::<IpAddr>().is_err() && !self.policy.borrow().may_look_up(host, port) {
            return Err(Failure::Denied);
        }
        let found = lookup_host((host, 0)).await;
        let policy = self.policy.borrow();
        let found = match found {
            Ok(found) => found.map(|address| address.ip().to_canonical()),
            Err(_) if has_proxy && policy.allows_unresolved(host, port) => return Ok(Vec::new()),
            Err(_) if has_proxy && network::is_host_name(host) => return Err(Failure::Denied),
            Err(cause) => return Err(cause.into()),
        };
        let check = |address: &IpAddr| policy.check(host, port, *address);
        let (allowed, refused): (Vec<_>, Vec<_>) =
            found.partition(|address| check(address) == Verdict::Allowed);
        // The upstream proxy picks an address itself, so with one, every address must be allowed.
        match refused
            .first()
            .filter(|_| allowed.is_empty() || has_proxy)
            .map(check)
        {
            Some(Verdict::Guarded) => Err(Failure::Refused(messages::egress_guarded())),
            Some(_) => Err(Failure::Denied),
            None if allowed.is_empty() => Err(io::Error::from(io::ErrorKind::NotFound).into()),
            None => Ok(allowed),
        }
    }
}

async fn connect_to_proxy(url: &Uri) -> Result<TcpStream, Failure> {
    if url.scheme_str() != Some("http") {
        return Err(Failure::Failed(messages::egress_proxy_unusable()));
    }
    let host = network::normal(url.host().unwrap_or_default());
    let addresses = lookup_host((&*host, url.port_u16().unwrap_or(80))).await?;
    Ok(connect(addresses.collect()).await?)
}

/// Asks the upstream proxy for a tunnel to `target`.
async fn open_tunnel(
    proxy: &mut TcpStream,
    target: &str,
    credentials: Option<&HeaderValue>,
) -> Result<(), Failure> {
    let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
    if let Some(credentials) = credentials {
        request += &format!("Proxy-Authorization: {}\r\n", credentials.to_str()?);
    }
    proxy.write_all(format!("{request}\r\n").as_bytes()).await?;
    // Read byte by byte, because a server that speaks first, as SSH does, follows the reply at once.
    let mut reply = Vec::new();
    while !reply.ends_with(b"\r\n\r\n") && !reply.ends_with(b"\n\n") {
        if reply.len() == MAX_PROXY_REPLY_BYTES {
            return Err(io::Error::from(io::ErrorKind::InvalidData).into());
        }
        reply.push(proxy.read_u8().await?);
    }
    let status = reply
        .split(u8::is_ascii_whitespace)
        .nth(1)
        .unwrap_or_default();
    match StatusCode::from_bytes(status)? {
        status if status.is_success() => Ok(()),
        status => Err(Failure::Failed(messages::egress_proxy_said(status))),
    }
}

/// Returns the first connection that succeeds. It starts on the next address after a failure, or
/// after [`ATTEMPT_DELAY`].
pub async fn connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut failure = io::ErrorKind::NotFound.into();
    loop {
        attempts.extend(untried.next().map(TcpStream::connect));
        match tokio::time::timeout(ATTEMPT_DELAY, attempts.next()).await {
            Ok(Some(Ok(stream))) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Some(Err(cause))) => failure = cause,
            Ok(None) => return Err(failure),
            Err(_) => {}
        }
    }
}
