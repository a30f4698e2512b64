//! Forwards an HTTP request to another server and streams the response back. The `remote` and `epp`
//! drivers use it for sandboxes that they reach over HTTP.

use std::io;

use axum::{body::Body, extract::Request, response::Response};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{base::Result, client::Transport};

/// Sends `request` to the same path and query under `base`. Each of `headers` replaces the
/// request's header of the same name. After an upgrade to WebSocket, a background task relays the
/// connection in both directions.
pub async fn relay(
    transport: &Transport,
    base: &str,
    headers: HeaderMap,
    mut request: Request,
) -> Result<Response> {
    let protocol = request.headers().get(header::UPGRADE);
    let is_websocket =
        protocol.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let client_upgrade = is_websocket.then(|| hyper::upgrade::on(&mut request));
    let (mut head, body) = request.into_parts();
    let url = format!(
        "{}{}",
        base.trim_end_matches('/'),
        head.uri.path_and_query().map_or("/", |path| path.as_str())
    );
    for hop_by_hop in [
        header::HOST,
        header::CONNECTION,
        header::TRANSFER_ENCODING,
        header::UPGRADE,
    ] {
        head.headers.remove(hop_by_hop);
    }
    if is_websocket {
        head.headers.extend([
            (header::CONNECTION, HeaderValue::from_static("Upgrade")),
            (header::UPGRADE, HeaderValue::from_static("websocket")),
        ]);
    }
    let mut request = transport
        .request_builder()
        .request(head.method.clone(), url)
        .headers(head.headers)
        .headers(headers);
    // Attach a body only if there is one. Even an empty stream would be sent with chunked encoding,
    // which a simple server takes for a body that it cannot read.
    if !http_body::Body::is_end_stream(&body) {
        request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let request = request
        .build()
        .map_err(|cause| crate::base::error::malformed_reply(cause.without_url()))?;
    let mut response = http::Response::from(transport.relay(request).await?).map(Body::new);
    if let Some(client_upgrade) = client_upgrade {
        join_if_upgraded(client_upgrade, &mut response);
    }
    Ok(response)
}

/// If `response` switches protocols, copies between the client's connection and the server's on a
/// task of its own.
pub fn join_if_upgraded(client: hyper::upgrade::OnUpgrade, response: &mut Response) {
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return;
    }
    let server = hyper::upgrade::on(response);
    tokio::spawn(async {
        if let Ok((client, server)) = tokio::try_join!(client, server) {
            _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server))
                .await;
        }
    });
}

/// Sends a request over a connection into the sandbox. If the response upgrades the connection, as
/// for a WebSocket, a background task relays it in both directions.
pub async fn over_socket(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    mut request: Request,
) -> io::Result<Response> {
    // E2B's proxy writes `Host` and not `host`, and simple servers depend on that.
    let (mut sender, connection) = hyper::client::conn::http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(socket))
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());

    let path = request
        .uri()
        .path_and_query()
        .map_or("/", |path| path.as_str())
        .parse()
        .map_err(io::Error::other)?;
    *request.uri_mut() = path;
    request
        .headers_mut()
        .entry(header::HOST)
        .or_insert(http::HeaderValue::from_static("localhost"));
    let client_upgrade = hyper::upgrade::on(&mut request);
    let mut response = sender
        .send_request(request)
        .await
        .map_err(io::Error::other)?
        .map(Body::new);
    join_if_upgraded(client_upgrade, &mut response);
    Ok(response)
}
