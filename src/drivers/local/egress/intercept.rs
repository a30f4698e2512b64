//! Adds headers, and with them secrets, to a sandbox's HTTPS requests. The egress process answers the
//! client's TLS with a certificate of the sandbox's own authority, and makes a second, verified TLS
//! connection to the real server. Both use the HTTP version that the server chooses.
//!
//! The host is the one that was dialled. Nothing that the client says, in its TLS greeting or in a
//! request, can send a secret anywhere else.

use std::{
    convert::Infallible,
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{body::Body, response::Response};
use futures::future::{BoxFuture, FutureExt};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header, uri};
use hyper::{client::conn as client, server::conn as server, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs::default_provider},
    pki_types::ServerName,
    server::Acceptor,
};
use tokio::{io::AsyncReadExt, net::TcpStream, sync::Mutex, time::timeout};
use tokio_rustls::{LazyConfigAcceptor, TlsConnector};

use super::{
    authority::Authority,
    certificates,
    dial::{Failure, Grant},
    proxy::{Request, failure_response, join_upgraded},
    server::{ConnectionPermit, Egress},
};
use crate::base::{Secret, header_rules, locked, messages, network::normal};

const HTTP1: &[u8] = b"http/1.1";
const HTTP2: &[u8] = b"h2";
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HTTP2_STREAMS: u32 = 100;
/// How many bytes of one HTTP/2 connection may wait in this process, in each direction.
const HTTP2_WINDOW_BYTES: u32 = 1 << 20;

/// The keys and the trusted authorities for both sides of a connection.
pub struct Tls {
    authority: Authority,
    provider: Arc<CryptoProvider>,
    trusted: Arc<RootCertStore>,
}

impl Tls {
    /// `trusted` has the host's authorities in PEM. The sandbox's own is not among them.
    pub fn new(authority_key: &Secret, trusted: &str) -> io::Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates::decode(trusted));
        Ok(Self {
            authority: Authority::new(authority_key).map_err(io::Error::other)?,
            provider: default_provider().into(),
            trusted: store.into(),
        })
    }

    /// Returns the settings with which we stand in for `host`.
    fn server_config(&self, host: &str, protocol: &[u8]) -> Result<ServerConfig, Failure> {
        let (certificate, key) = self.authority.issue(host)?;
        let mut config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?;
        config.alpn_protocols = vec![protocol.into()];
        // The settings last for one connection, so no session could be resumed.
        config.send_tls13_tickets = 0;
        Ok(config)
    }

    /// Verifies that `stream` leads to `host`, and starts HTTP on it. The returned future drives the
    /// connection, and ends with it.
    async fn connect(
        &self,
        host: &str,
        stream: TcpStream,
        protocols: Vec<Vec<u8>>,
    ) -> Result<(Sender, BoxFuture<'static, ()>), Failure> {
        let mut config = ClientConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.trusted.clone())
            .with_no_client_auth();
        config.alpn_protocols = protocols;
        let handshake = TlsConnector::from(Arc::new(config))
            .connect(ServerName::try_from(host.to_owned())?, stream);
        let stream = timeout(HANDSHAKE_TIMEOUT, handshake).await??;
        if stream.get_ref().1.alpn_protocol() == Some(HTTP2) {
            let (sender, connection) = client::http2::Builder::new(TokioExecutor::new())
                .initial_connection_window_size(HTTP2_WINDOW_BYTES)
                .handshake(TokioIo::new(stream))
                .await?;
            return Ok((Sender::Http2(sender), connection.map(drop).boxed()));
        }
        let (sender, connection) = client::http1::Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .handshake(TokioIo::new(stream))
            .await?;
        Ok((
            Sender::Http1(sender.into()),
            connection.with_upgrades().map(drop).boxed(),
        ))
    }
}

/// Sends requests to the real server.
enum Sender {
    Http1(Mutex<client::http1::SendRequest<hyper::body::Incoming>>),
    Http2(client::http2::SendRequest<hyper::body::Incoming>),
}

/// One client's connection, and the server's that belongs to it.
struct Session {
    egress: Arc<Egress>,
    grant: Grant,
    /// The error is why the server could not be verified. The client learns that from a response.
    sender: Result<Sender, String>,
    permit: ConnectionPermit,
}

/// Serves a client that has begun a TLS handshake. `early` is what has been read from it already.
pub async fn serve(
    egress: Arc<Egress>,
    client: TcpStream,
    early: &[u8],
    server: TcpStream,
    grant: &Grant,
    permit: ConnectionPermit,
) -> io::Result<()> {
    let tls = egress.tls.as_ref().ok_or(io::ErrorKind::Unsupported)?;
    let (reader, writer) = client.into_split();
    let client = tokio::io::join(io::Cursor::new(early.to_vec()).chain(reader), writer);
    let greeting = timeout(
        HANDSHAKE_TIMEOUT,
        LazyConfigAcceptor::new(Acceptor::default(), client),
    )
    .await??;
    let offered = greeting
        .client_hello()
        .alpn()
        .into_iter()
        .flatten()
        .filter(|name| [HTTP1, HTTP2].contains(name))
        .map(Vec::from)
        .collect();

    let (sender, server_connection) = match tls.connect(&grant.host, server, offered).await {
        Ok((sender, connection)) => (Ok(sender), connection),
        Err(failure) => (Err(failure.reason()), std::future::pending().boxed()),
    };
    let is_http2 = matches!(sender, Ok(Sender::Http2(_)));
    let config = tls
        .server_config(&grant.host, if is_http2 { HTTP2 } else { HTTP1 })
        .map_err(|failure| io::Error::other(failure.reason()))?;
    let client = match timeout(HANDSHAKE_TIMEOUT, greeting.into_stream(config.into())).await? {
        Ok(client) => TokioIo::new(client),
        Err(cause) => {
            // The usual cause is a program that has its own list of authorities.
            let failure = Failure::Failed(messages::egress_client_tls_failed(&cause));
            locked(&egress.log).add(&grant.host, Some(grant.port), Some(&failure));
            return Err(cause);
        }
    };
    let session = Arc::new(Session {
        egress,
        grant: grant.clone(),
        sender,
        permit,
    });
    let wants_upgrade = AtomicBool::new(false);
    let service = service_fn(|request: Request| {
        wants_upgrade.store(
            request.headers().contains_key(header::UPGRADE),
            Ordering::Relaxed,
        );
        session.clone().handle_request(request)
    });

    // When the server closes its connection, close the client's after the responses in progress. The
    // client then reconnects, as it would have to without us.
    let served = if is_http2 {
        let mut builder = server::http2::Builder::new(TokioExecutor::new());
        builder
            .max_concurrent_streams(MAX_HTTP2_STREAMS)
            .initial_connection_window_size(HTTP2_WINDOW_BYTES)
            .auto_date_header(false);
        let mut connection = pin!(builder.serve_connection(client, service));
        tokio::select! {
            served = &mut connection => served,
            () = server_connection => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    } else {
        let mut builder = server::http1::Builder::new();
        builder.preserve_header_case(true).auto_date_header(false);
        let mut connection = pin!(builder.serve_connection(client, service).with_upgrades());
        tokio::select! {
            served = &mut connection => served,
            () = server_connection => {
                // The server's connection also ends as HTTP when it switches protocols. A graceful
                // shutdown would then put `Connection: close` in the response that says so.
                if !wants_upgrade.load(Ordering::Relaxed) {
                    connection.as_mut().graceful_shutdown();
                }
                connection.await
            }
        }
    };
    served.map_err(io::Error::other)
}

impl Session {
    async fn handle_request(self: Arc<Self>, request: Request) -> Result<Response, Infallible> {
        let Grant { host, port, .. } = &self.grant;
        Ok(self.forward(request).await.unwrap_or_else(|failure| {
            locked(&self.egress.log).add(host, Some(*port), Some(&failure));
            failure_response(host, *port, &failure)
        }))
    }

    async fn forward(&self, mut request: Request) -> Result<Response, Failure> {
        let sender = self
            .sender
            .as_ref()
            .map_err(|reason| Failure::Failed(reason.clone()))?;
        if !may_get_secret(&request, &self.grant.host, self.grant.port) {
            return Err(Failure::Refused(messages::egress_other_host()));
        }
        // `extend` replaces all of the client's values of each name.
        request.headers_mut().extend(self.headers()?);
        let client_upgrade = hyper::upgrade::on(&mut request);
        let mut response = match sender {
            Sender::Http2(sender) => sender.clone().send_request(request).await?,
            Sender::Http1(sender) => {
                let mut sender = sender.lock().await;
                sender.ready().await?;
                sender.send_request(request).await?
            }
        };
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            self.grant.spawn(join_upgraded(
                client_upgrade,
                hyper::upgrade::on(&mut response),
                self.permit.clone(),
            ));
        }
        Ok(response.map(Body::new))
    }

    /// Returns the headers for this host. They are looked up for each request, so that a new value
    /// or rule applies to open connections too.
    fn headers(&self) -> Result<HeaderMap, Failure> {
        let rules = locked(&self.egress.headers);
        let values = locked(&self.egress.values);
        let mut headers = HeaderMap::new();
        for (name, template) in rules.for_host(&self.grant.host).into_iter().flatten() {
            let text = header_rules::fill(template, |reference| values.get(reference)?.as_ref());
            let mut value = HeaderValue::try_from(
                text.ok_or_else(|| Failure::Refused(messages::egress_secret_gone()))?,
            )?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name)?, value);
        }
        Ok(headers)
    }
}

/// Whether a request names this host and no other. A server that many sites share routes by the
/// request's host, and would pass the secret to whichever site that names. `TRACE` would send the
/// secret back, and `CONNECT` would ask the server to be a proxy.
fn may_get_secret<B>(request: &http::Request<B>, host: &str, port: u16) -> bool {
    let is_this_host = |named: &[u8]| {
        uri::Authority::try_from(named).is_ok_and(|named| {
            let rest = named.as_str().strip_prefix(named.host());
            normal(named.host()) == host
                && rest.is_some_and(|rest| rest.is_empty() || rest == format!(":{port}"))
        })
    };
    let in_headers = request
        .headers()
        .get_all(header::HOST)
        .iter()
        .map(HeaderValue::as_bytes);
    let in_url = request
        .uri()
        .authority()
        .map(|authority| authority.as_str().as_bytes());
    let mut named = in_headers.chain(in_url).peekable();
    let is_forbidden_method = [Method::TRACE, Method::CONNECT].iter().any(|method| {
        method
            .as_str()
            .eq_ignore_ascii_case(request.method().as_str())
    });
    !is_forbidden_method && named.peek().is_some() && named.all(is_this_host)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const AUTHORITY: &str = r"(|||a\.test@|b\.test@)(a\.test|A\.TEST\.|a\.test|b\.test|a\.test\.b\.test)(||:8443|:443|:8443@b\.test|, b\.test)";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 3000, ..ProptestConfig::default() })]

        #[test]
        fn only_a_request_for_the_dialled_host_gets_its_secret(
            method in "GET|GET|POST|TRACE|trace|CONNECT",
            in_url in proptest::option::weighted(0.3, AUTHORITY),
            in_headers in vec(AUTHORITY, 0..3),
        ) {
            let url = in_url.as_ref().map_or("/".into(), |authority| format!("https://{authority}/"));
            let builder = http::Request::builder().method(&*method).uri(url);
            let Ok(request) = in_headers.iter().fold(builder, |builder, host| builder.header("host", host)).body(()) else {
                return Ok(());
            };
            let named: Vec<_> = in_headers.iter().chain(&in_url).collect();
            let is_right = |named: &&String| ["a.test", "a.test:8443", "A.TEST.", "A.TEST.:8443"].contains(&named.as_str());
            let expected = ["GET", "POST"].contains(&&*method) && !named.is_empty() && named.iter().all(is_right);
            prop_assert_eq!(may_get_secret(&request, "a.test", 8443), expected);
        }
    }
}
