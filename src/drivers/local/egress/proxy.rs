//! The HTTP server of the egress proxy, through which programs in a local sandbox reach the
//! network. `egress::main` runs it. It accepts `CONNECT` tunnels and plain requests with an
//! absolute URL, and leaves it to [`Dialler`] to check the sandbox's rules and open each
//! connection.

use std::{convert::Infallible, io, os::unix::net::UnixDatagram, sync::Arc, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, Method, StatusCode, header};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, Interest},
    net::{TcpListener, UnixStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tokio_util::either::Either;

use super::{
    SANDBOX_HOSTS,
    dial::{Dialler, Failure, Route},
    link,
};
use crate::{
    base::{messages, network::normal},
    drivers::local::linux::idle,
};

type Request = http::Request<Incoming>;
/// One of the [`MAX_CONNECTIONS`] slots. It is held for as long as its connection is in use,
/// including as a tunnel.
type ConnectionPermit = Arc<OwnedSemaphorePermit>;

/// Each connection takes two descriptors, so this many stay within the usual limit of 1024.
const MAX_CONNECTIONS: usize = 400;
const DIAL_TIMEOUT: Duration = Duration::from_secs(30);

struct Proxy {
    dialler: Dialler,
    /// The link to the guest, which is pid 1 of the sandbox.
    guest: tokio::net::UnixDatagram,
}

/// Accepts connections from the sandbox for ever, and serves each in its own task.
pub async fn serve(
    listener: std::net::TcpListener,
    dialler: Dialler,
    link: UnixDatagram,
) -> io::Result<()> {
    listener
        .set_nonblocking(true)
        .and(link.set_nonblocking(true))?;
    let proxy = Arc::new(Proxy {
        dialler,
        guest: tokio::net::UnixDatagram::from_std(link)?,
    });
    let mut listener = TcpListener::from_std(listener)?;
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    tokio::spawn(idle::release_pages_when_idle());
    loop {
        let permit = Arc::new(
            permits
                .clone()
                .acquire_owned()
                .await
                .map_err(io::Error::other)?,
        );
        let (client, _) = axum::serve::Listener::accept(&mut listener).await;
        let proxy = proxy.clone();
        idle::note_activity();
        _ = client.set_nodelay(true);
        let service = hyper::service::service_fn(move |request| {
            proxy.clone().handle_request(request, permit.clone())
        });
        let mut server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(
            server
                .preserve_header_case(true)
                .serve_connection(TokioIo::new(client), service)
                .with_upgrades(),
        );
    }
}

impl Proxy {
    /// Connects to a port of the sandbox itself, which the guest relays as it does connections from
    /// outside. Some programs, such as BusyBox's wget, ignore `no_proxy` and send requests for
    /// `localhost` to the proxy.
    async fn connect_into_sandbox(&self, port: u16) -> io::Result<Route> {
        let (mut ours, theirs) = UnixStream::pair()?;
        self.guest
            .async_io(Interest::WRITABLE, || {
                link::send_socket(&self.guest, &theirs)
            })
            .await?;
        drop(theirs);
        ours.write_u16(port).await?;
        ours.read_u8().await.map(|_| Route {
            stream: Either::Right(ours),
            proxy: None,
        })
    }

    /// Serves one proxy request. A refused connection gets 403 and a failed one 502, and both are
    /// sent to the guest for the sandbox's log.
    async fn handle_request(
        self: Arc<Self>,
        request: Request,
        permit: ConnectionPermit,
    ) -> Result<Response, Infallible> {
        let uri = request.uri().clone();
        let is_tunnel = request.method() == Method::CONNECT;
        let host = uri
            .host()
            .filter(|host| host.len() <= 255 && (is_tunnel || uri.scheme_str() == Some("http")));
        let Some(host) = host else {
            return Ok((StatusCode::BAD_REQUEST, messages::egress_misused()).into_response());
        };
        let (scheme, default_port) = if is_tunnel {
            ("https", 443)
        } else {
            ("http", 80)
        };
        let port = uri.port_u16().unwrap_or(default_port);
        let forwarded = async {
            let route =
                match tokio::time::timeout(DIAL_TIMEOUT, self.dialler.dial(scheme, host, port))
                    .await?
                {
                    Err(refusal @ Failure::Refused(_))
                        if SANDBOX_HOSTS.split(',').any(|own| own == normal(host)) =>
                    {
                        self.connect_into_sandbox(port).await.map_err(|_| refusal)?
                    }
                    route => route?,
                };
            forward(request, route, permit).await
        };
        let (status, message, reason) = match forwarded.await {
            Ok(response) => return Ok(response),
            Err(Failure::Refused(reason)) => (StatusCode::FORBIDDEN, "Connection refused", reason),
            Err(Failure::Failed(reason)) => (StatusCode::BAD_GATEWAY, "Connection failed", reason),
        };
        let line = json!({"level": "warn", "message": message, "host": host, "port": port, "reason": reason});
        _ = self.guest.send(line.to_string().as_bytes()).await;
        Ok((status, format!("abx: {host}:{port}: {reason}\n")).into_response())
    }
}

/// Sends `request` along `route`, or starts a tunnel for it, and returns the response for the
/// client.
async fn forward(
    mut request: Request,
    route: Route,
    permit: ConnectionPermit,
) -> Result<Response, Failure> {
    let is_tunnel = request.method() == Method::CONNECT;
    let client = hyper::upgrade::on(&mut request);
    if is_tunnel && route.proxy.is_none() {
        tokio::spawn(relay(client, route.stream, permit));
        return Ok(Response::default());
    }
    let authority = request
        .uri()
        .authority()
        .and_then(|whole| whole.as_str().rsplit('@').next())
        .unwrap_or_default();
    // Overwrite `Host` with the URL's host, so that the server is asked for the host that the rules
    // were checked against.
    let host = HeaderValue::from_str(authority)?;
    let headers = request.headers_mut();
    headers.insert(header::HOST, host);
    headers.remove(header::PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    match route.proxy {
        Some(credentials) => {
            headers.extend(credentials.map(|value| (header::PROXY_AUTHORIZATION, value)))
        }
        None => {
            *request.uri_mut() = request
                .uri()
                .path_and_query()
                .map_or("/", |path| path.as_str())
                .parse()?
        }
    }
    let mut builder = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = builder
        .preserve_header_case(true)
        .handshake(TokioIo::new(route.stream))
        .await?;
    tokio::spawn(connection.with_upgrades());
    let mut response = sender.send_request(request).await?;
    if is_tunnel && !response.status().is_success() {
        return Err(Failure::Failed(messages::egress_proxy_said(
            response.status(),
        )));
    }
    if is_tunnel || response.status() == StatusCode::SWITCHING_PROTOCOLS {
        tokio::spawn(relay(
            client,
            TokioIo::new(hyper::upgrade::on(&mut response).await?),
            permit,
        ));
    }
    Ok(if is_tunnel {
        Response::default()
    } else {
        response.map(Body::new)
    })
}

/// Copies bytes in both directions between an upgraded client connection and `server`.
async fn relay(
    client: OnUpgrade,
    mut server: impl AsyncRead + AsyncWrite + Unpin,
    _permit: ConnectionPermit,
) {
    if let Ok(client) = client.await {
        _ = tokio::io::copy_bidirectional_with_sizes(
            &mut TokioIo::new(client),
            &mut server,
            16 << 10,
            64 << 10,
        )
        .await;
    }
}
