//! The HTTP proxy that `http_proxy` and `https_proxy` name in a local sandbox. Unlike a redirected
//! connection, a request to it can be refused with a reason, and it works on a kernel without
//! nftables. It accepts `CONNECT` tunnels and plain requests with an absolute URL.

use std::{convert::Infallible, net::IpAddr, sync::Arc};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::{client::proxy::matcher::Intercept, rt::TokioIo};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use super::{
    dial::{Failure, Grant},
    redirect::{OWN_IPV4, OWN_IPV6},
    server::{ConnectionPermit, Egress},
};
use crate::{
    base::{
        messages,
        network::{host_and_port, normal},
    },
    os::socket_copy,
};

pub type Request = http::Request<Incoming>;

/// Where a request is sent. A server in the sandbox itself needs no grant.
struct Server {
    stream: TcpStream,
    grant: Option<Grant>,
    /// Set if the stream leads to the upstream proxy and is not a tunnel.
    proxy: Option<Intercept>,
}

/// Serves the requests of one client.
pub async fn serve(egress: Arc<Egress>, client: TcpStream, permit: ConnectionPermit) {
    let service = hyper::service::service_fn(move |request| {
        handle_request(egress.clone(), request, permit.clone())
    });
    let connection = hyper::server::conn::http1::Builder::new()
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(client), service);
    _ = connection.with_upgrades().await;
}

async fn handle_request(
    egress: Arc<Egress>,
    request: Request,
    permit: ConnectionPermit,
) -> Result<Response, Infallible> {
    let uri = request.uri();
    let is_tunnel = request.method() == Method::CONNECT;
    let host = uri
        .host()
        .filter(|host| host.len() <= 255 && (is_tunnel || uri.scheme_str() == Some("http")));
    let Some(host) = host.map(normal) else {
        return Ok((StatusCode::BAD_REQUEST, messages::egress_misused()).into_response());
    };
    let port = uri.port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
    let outcome = match connect(&egress, &host, port, is_tunnel).await {
        Ok(server) if is_tunnel => {
            tokio::spawn(tunnel(egress, hyper::upgrade::on(request), server, permit));
            Ok(Response::default())
        }
        Ok(server) => forward(request, server, permit).await,
        Err(failure) => Err(failure),
    };
    Ok(outcome.unwrap_or_else(|failure| failure_response(&host, port, &failure)))
}

/// Answers a refusal with 403 and any other failure with 502.
pub fn failure_response(host: &str, port: u16, failure: &Failure) -> Response {
    let status = match failure {
        Failure::Failed(_) => StatusCode::BAD_GATEWAY,
        _ => StatusCode::FORBIDDEN,
    };
    (
        status,
        format!("abx: {}: {}\n", host_and_port(host, port), failure.reason()),
    )
        .into_response()
}

/// Connects to an outside server, or to one in the sandbox. Programs ask the proxy for the latter
/// too, because `no_proxy` cannot list every loopback address and BusyBox's wget ignores it.
async fn connect(
    egress: &Egress,
    host: &str,
    port: u16,
    is_tunnel: bool,
) -> Result<Server, Failure> {
    let address = host
        .parse::<IpAddr>()
        .ok()
        .map(|address| address.to_canonical());
    let in_sandbox = async || {
        let stream = egress
            .connect_into_sandbox(address.filter(|address| !address.is_unspecified()), port)
            .await?;
        Ok::<_, Failure>(Server {
            stream,
            grant: None,
            proxy: None,
        })
    };
    if host == "sandbox"
        || host.ends_with(".localhost")
        || address.is_some_and(|address| address == OWN_IPV4 || address == OWN_IPV6)
    {
        return in_sandbox().await;
    }
    let outcome = if is_tunnel {
        let dialled = egress.dialler.dial_stream(host, port).await;
        dialled.map(|(stream, grant)| Server {
            stream,
            grant: Some(grant),
            proxy: None,
        })
    } else {
        let dialled = egress.dialler.dial_http(host, port).await;
        dialled.map(|route| Server {
            stream: route.stream,
            grant: Some(route.grant),
            proxy: route.proxy,
        })
    };
    // A loopback address means the sandbox, unless an allow rule names the host's.
    let is_loopback = host == "localhost"
        || address.is_some_and(|address| address.is_loopback() || address.is_unspecified());
    if is_loopback
        && matches!(outcome, Err(Failure::Denied | Failure::Refused(_)))
        && let Ok(server) = in_sandbox().await
    {
        return Ok(server);
    }
    // Do not suggest the rule that would open the host's loopback.
    let outcome = outcome.map_err(|failure| match failure {
        Failure::Denied if is_loopback => Failure::Refused(messages::egress_guarded()),
        other => other,
    });
    egress.logged(host, port, outcome)
}

/// Joins the client's connection to the server, once the reply to its `CONNECT` has been sent.
async fn tunnel(
    egress: Arc<Egress>,
    client: OnUpgrade,
    mut server: Server,
    permit: ConnectionPermit,
) -> Option<()> {
    let parts = client.await.ok()?.downcast::<TokioIo<TcpStream>>().ok()?;
    let client = parts.io.into_inner();
    let early: Bytes = parts.read_buf;
    match server.grant {
        Some(grant) => {
            egress
                .relay(client, &early, server.stream, grant, permit)
                .await
        }
        None => {
            server.stream.write_all(&early).await.ok()?;
            _ = socket_copy::both_ways(client, server.stream).await;
        }
    }
    Some(())
}

/// Sends a plain HTTP request to the server, and returns its response.
async fn forward(
    mut request: Request,
    server: Server,
    permit: ConnectionPermit,
) -> Result<Response, Failure> {
    let client_upgrade = hyper::upgrade::on(&mut request);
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
    match server.proxy {
        Some(proxy) => headers.extend(
            proxy
                .basic_auth()
                .map(|value| (header::PROXY_AUTHORIZATION, value.clone())),
        ),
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
        .handshake(TokioIo::new(server.stream))
        .await?;
    spawn_under(server.grant.as_ref(), connection.with_upgrades());
    let mut response = sender.send_request(request).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        spawn_under(
            server.grant.as_ref(),
            join_upgraded(client_upgrade, hyper::upgrade::on(&mut response), permit),
        );
    }
    Ok(response.map(Body::new))
}

fn spawn_under(grant: Option<&Grant>, work: impl Future + Send + 'static) {
    match grant {
        Some(grant) => grant.spawn(work),
        None => _ = tokio::spawn(async { _ = work.await }),
    }
}

/// Copies bytes in both directions after a server has switched protocols, as for a WebSocket.
pub async fn join_upgraded(client: OnUpgrade, server: OnUpgrade, _permit: ConnectionPermit) {
    if let Ok((client, server)) = tokio::try_join!(client, server) {
        _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server))
            .await;
    }
}
