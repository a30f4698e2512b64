//! The proxy's protocol: `CONNECT` tunnels, and plain requests with a whole URL.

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
    OWN_HOSTS,
    dial::{Dialler, Failure, Route},
    link,
};
use crate::{
    base::{messages, network::normal},
    drivers::local::linux::idle,
};

type Request = http::Request<Incoming>;
/// Held for as long as its connection is in use.
type Seat = Arc<OwnedSemaphorePermit>;

/// Two descriptors each, within the usual limit of 1024.
const MOST_CONNECTIONS: usize = 400;
const DIAL_PATIENCE: Duration = Duration::from_secs(30);

struct Proxy {
    dialler: Dialler,
    guest: tokio::net::UnixDatagram,
}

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
    let (mut listener, seats) = (
        TcpListener::from_std(listener)?,
        Arc::new(Semaphore::new(MOST_CONNECTIONS)),
    );
    tokio::spawn(idle::shed_when_quiet());
    loop {
        let seat = Arc::new(
            seats
                .clone()
                .acquire_owned()
                .await
                .map_err(io::Error::other)?,
        );
        let ((visitor, _), proxy) = (
            axum::serve::Listener::accept(&mut listener).await,
            proxy.clone(),
        );
        idle::note_activity();
        _ = visitor.set_nodelay(true);
        let answer =
            hyper::service::service_fn(move |request| proxy.clone().answer(request, seat.clone()));
        let mut server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(
            server
                .preserve_header_case(true)
                .serve_connection(TokioIo::new(visitor), answer)
                .with_upgrades(),
        );
    }
}

impl Proxy {
    /// Some programs, such as BusyBox's wget, ignore `no_proxy`. The guest relays as for any visitor.
    async fn lead_back(&self, port: u16) -> io::Result<Route> {
        let (mut ours, theirs) = UnixStream::pair()?;
        self.guest
            .async_io(Interest::WRITABLE, || link::hand_over(&self.guest, &theirs))
            .await?;
        drop(theirs);
        ours.write_u16(port).await?;
        ours.read_u8().await.map(|_| Route {
            stream: Either::Right(ours),
            proxy: None,
        })
    }

    async fn answer(self: Arc<Self>, request: Request, seat: Seat) -> Result<Response, Infallible> {
        let (uri, is_tunnel) = (request.uri().clone(), request.method() == Method::CONNECT);
        let host = uri
            .host()
            .filter(|host| host.len() <= 255 && (is_tunnel || uri.scheme_str() == Some("http")));
        let Some(host) = host else {
            return Ok((StatusCode::BAD_REQUEST, messages::egress_misused()).into_response());
        };
        let (scheme, usual) = if is_tunnel {
            ("https", 443)
        } else {
            ("http", 80)
        };
        let port = uri.port_u16().unwrap_or(usual);
        let passed = async {
            let route =
                match tokio::time::timeout(DIAL_PATIENCE, self.dialler.dial(scheme, host, port))
                    .await?
                {
                    Err(refusal @ Failure::Refused(_))
                        if OWN_HOSTS.split(',').any(|own| own == normal(host)) =>
                    {
                        self.lead_back(port).await.map_err(|_| refusal)?
                    }
                    route => route?,
                };
            pass(request, route, seat).await
        };
        let (status, message, reason) = match passed.await {
            Ok(response) => return Ok(response),
            Err(Failure::Refused(reason)) => (StatusCode::FORBIDDEN, "Connection refused", reason),
            Err(Failure::Failed(reason)) => (StatusCode::BAD_GATEWAY, "Connection failed", reason),
        };
        let line = json!({"level": "warn", "message": message, "host": host, "port": port, "reason": reason});
        _ = self.guest.send(line.to_string().as_bytes()).await;
        Ok((status, format!("abx: {host}:{port}: {reason}\n")).into_response())
    }
}

async fn pass(mut request: Request, route: Route, seat: Seat) -> Result<Response, Failure> {
    let (is_tunnel, visitor) = (
        request.method() == Method::CONNECT,
        hyper::upgrade::on(&mut request),
    );
    if is_tunnel && route.proxy.is_none() {
        tokio::spawn(join(visitor, route.stream, seat));
        return Ok(Response::default());
    }
    let authority = request
        .uri()
        .authority()
        .and_then(|whole| whole.as_str().rsplit('@').next())
        .unwrap_or_default();
    // The host that was judged is the one that the server is asked for.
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
    let mut client = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = client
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
        tokio::spawn(join(
            visitor,
            TokioIo::new(hyper::upgrade::on(&mut response).await?),
            seat,
        ));
    }
    Ok(if is_tunnel {
        Response::default()
    } else {
        response.map(Body::new)
    })
}

async fn join(visitor: OnUpgrade, mut server: impl AsyncRead + AsyncWrite + Unpin, _seat: Seat) {
    if let Ok(visitor) = visitor.await {
        _ = tokio::io::copy_bidirectional_with_sizes(
            &mut TokioIo::new(visitor),
            &mut server,
            16 << 10,
            64 << 10,
        )
        .await;
    }
}
