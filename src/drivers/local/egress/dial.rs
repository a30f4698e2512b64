//! Opens outgoing connections for a sandbox's egress proxy. It resolves the host, checks the
//! addresses against the sandbox's network rules, and connects either directly or through the
//! upstream proxy, which is the one that the host's environment names.

use std::{env, io, net::SocketAddr, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use http::{HeaderValue, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio_util::either::Either;

use crate::base::{
    messages,
    network::{self, Policy, Verdict},
};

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

/// Why there is no connection, with a message for the user.
pub enum Failure {
    /// The sandbox's rules forbid it.
    Refused(String),
    /// Something else went wrong, such as the lookup or the connection attempt.
    Failed(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// An open connection to the destination or to the upstream proxy.
pub struct Route {
    pub stream: Either<TcpStream, UnixStream>,
    /// `Some` if the stream leads to the upstream proxy. The inner value is that proxy's
    /// credentials, if it needs any.
    pub proxy: Option<Option<HeaderValue>>,
}

/// Opens the connections that one sandbox's rules allow.
pub struct Dialler {
    policy: Policy,
    proxies: Matcher,
}

impl Dialler {
    pub fn new(policy: Policy, Upstream([all, http, https, no]): &Upstream) -> Self {
        Self {
            policy,
            proxies: Matcher::builder()
                .all(all)
                .http(http)
                .https(https)
                .no(no)
                .build(),
        }
    }

    /// Connects to `url_host` if the rules allow it. A direct connection goes to the very addresses
    /// that were checked, so a different second answer from DNS cannot get around the rules.
    pub async fn dial(&self, scheme: &str, url_host: &str, port: u16) -> Result<Route, Failure> {
        let host = network::normal(url_host);
        if !self.policy.may_look_up(&host) {
            return Err(Failure::Refused(messages::egress_denied()));
        }
        let proxy = self
            .proxies
            .intercept(&format!("{scheme}://{url_host}:{port}").parse::<Uri>()?);
        let found: Vec<_> = match lookup_host((&*host, port)).await {
            Ok(found) => found.collect(),
            Err(_) if proxy.is_some() && self.policy.allows_unresolved(&host) => Vec::new(),
            Err(cause) => return Err(cause.into()),
        };
        let check = |address: &SocketAddr| self.policy.check(&host, address.ip());
        let (allowed, refused): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|address| check(address) == Verdict::Allowed);
        // The upstream proxy picks an address itself, so with one, every address must be allowed.
        if let Some(address) = refused
            .first()
            .filter(|_| allowed.is_empty() || proxy.is_some())
        {
            let is_guarded = check(address) == Verdict::Guarded;
            return Err(Failure::Refused(if is_guarded {
                messages::egress_guarded()
            } else {
                messages::egress_denied()
            }));
        }
        // A loopback address bypasses the upstream proxy, where it would mean that proxy's machine
        // and not this one.
        let Some(proxy) =
            proxy.filter(|_| !allowed.iter().any(|address| address.ip().is_loopback()))
        else {
            return Ok(Route {
                stream: Either::Left(connect(allowed).await?),
                proxy: None,
            });
        };
        if proxy.uri().scheme_str() != Some("http") {
            return Err(Failure::Failed(messages::egress_proxy_unusable()));
        }
        let host = network::normal(proxy.uri().host().unwrap_or_default());
        let port = proxy.uri().port_u16();
        let stream = connect(lookup_host((&*host, port.unwrap_or(80))).await?.collect()).await?;
        Ok(Route {
            stream: Either::Left(stream),
            proxy: Some(proxy.basic_auth().cloned()),
        })
    }
}

/// Returns the first connection that succeeds. It starts on the next address after a failure, or
/// after [`ATTEMPT_DELAY`].
async fn connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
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
