//! Opens a connection on a sandbox's behalf, if its rules allow, directly or through the host's proxy.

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

/// How long one address has before the next is tried beside it, as RFC 8305 advises.
const HEAD_START: Duration = Duration::from_millis(250);

/// The host's proxy settings. They may hold a password, so they are never in a record.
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

pub enum Failure {
    Refused(String),
    Failed(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::Failed(cause.to_string())
    }
}

pub struct Route {
    pub stream: Either<TcpStream, UnixStream>,
    /// Present if the stream leads to the host's proxy: its credentials, if it needs any.
    pub proxy: Option<Option<HeaderValue>>,
}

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

    /// It connects to the very addresses that it has judged, so a second answer from DNS changes nothing.
    pub async fn dial(&self, scheme: &str, written: &str, port: u16) -> Result<Route, Failure> {
        let host = network::normal(written);
        if !self.policy.may_look_up(&host) {
            return Err(Failure::Refused(messages::egress_denied()));
        }
        let proxy = self
            .proxies
            .intercept(&format!("{scheme}://{written}:{port}").parse::<Uri>()?);
        let found: Vec<_> = match lookup_host((&*host, port)).await {
            Ok(found) => found.collect(),
            Err(_) if proxy.is_some() && self.policy.allows_unresolved(&host) => Vec::new(),
            Err(cause) => return Err(cause.into()),
        };
        let judge = |address: &SocketAddr| self.policy.judge(&host, address.ip());
        let (allowed, refused): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|one| judge(one) == Verdict::Allowed);
        // The host's proxy chooses among the addresses for itself.
        if let Some(address) = refused
            .first()
            .filter(|_| allowed.is_empty() || proxy.is_some())
        {
            let is_guarded = judge(address) == Verdict::Guarded;
            return Err(Failure::Refused(if is_guarded {
                messages::egress_guarded()
            } else {
                messages::egress_denied()
            }));
        }
        // Its loopback is not ours.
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
        let (host, port) = (
            network::normal(proxy.uri().host().unwrap_or_default()),
            proxy.uri().port_u16(),
        );
        let stream = connect(lookup_host((&*host, port.unwrap_or(80))).await?.collect()).await?;
        Ok(Route {
            stream: Either::Left(stream),
            proxy: Some(proxy.basic_auth().cloned()),
        })
    }
}

async fn connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let (mut waiting, mut tries) = (addresses.into_iter(), FuturesUnordered::new());
    let mut failure = io::ErrorKind::NotFound.into();
    loop {
        tries.extend(waiting.next().map(TcpStream::connect));
        match tokio::time::timeout(HEAD_START, tries.next()).await {
            Ok(Some(Ok(stream))) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Some(Err(cause))) => failure = cause,
            Ok(None) => return Err(failure),
            Err(_) => {}
        }
    }
}
