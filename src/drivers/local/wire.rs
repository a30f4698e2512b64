//! The driver's HTTP client for a guest, the process inside a sandbox that serves envd (the API for
//! commands and files). A sandbox has its own network namespace, so requests travel over two Unix
//! sockets in its state directory: one for envd, and one that the guest relays to any other port.

use std::{fs::File, io, io::Write, path::Path};

use axum::{body::Body, extract::Request, response::Response};
use futures::TryStreamExt;
use http::{StatusCode, header::HOST};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::state::store::{self, ENVD_SOCKET, PORTS_SOCKET, Record};
use crate::client::{ENVD_PORT, TOKEN_HEADER};

/// Forwards a request to a port of the sandbox. If the response upgrades the connection, as for a
/// WebSocket, a background task relays it in both directions.
pub async fn forward(directory: &Path, port: u16, request: Request) -> io::Result<Response> {
    let mut socket = store::connect(
        directory,
        if port == ENVD_PORT {
            ENVD_SOCKET
        } else {
            PORTS_SOCKET
        },
    )
    .await?;
    // The relay reads the port number, and replies with one byte if something listens there.
    if port != ENVD_PORT {
        socket.write_u16(port).await?;
        socket
            .read_u8()
            .await
            .map_err(|_| io::Error::from(io::ErrorKind::ConnectionRefused))?;
    }
    exchange(socket, request).await
}

/// Sends one request over a connected socket, and returns the response.
pub async fn exchange(
    socket: tokio::net::UnixStream,
    mut request: Request,
) -> io::Result<Response> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket))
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
        .entry(HOST)
        .or_insert(http::HeaderValue::from_static("localhost"));
    let client_upgrade = hyper::upgrade::on(&mut request);
    let mut response = sender
        .send_request(request)
        .await
        .map_err(io::Error::other)?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let guest_upgrade = hyper::upgrade::on(&mut response);
        tokio::spawn(async {
            if let Ok((client_upgrade, guest_upgrade)) =
                tokio::try_join!(client_upgrade, guest_upgrade)
            {
                _ = tokio::io::copy_bidirectional(
                    &mut TokioIo::new(client_upgrade),
                    &mut TokioIo::new(guest_upgrade),
                )
                .await;
            }
        });
    }
    Ok(response.map(Body::new))
}

/// Sends an authenticated GET to the guest, and returns the body of a successful response.
async fn get(directory: &Path, record: &Record, path: &str) -> io::Result<Body> {
    let request = http::Request::get(path)
        .header(TOKEN_HEADER, record.token.expose())
        .body(Body::empty());
    let response = forward(directory, ENVD_PORT, request.map_err(io::Error::other)?).await?;
    if response.status().is_success() {
        Ok(response.into_body())
    } else {
        Err(io::Error::other(response.status().to_string()))
    }
}

pub async fn get_json<T: DeserializeOwned>(
    directory: &Path,
    record: &Record,
    path: &str,
) -> io::Result<T> {
    let body = axum::body::to_bytes(get(directory, record, path).await?, 16 << 20)
        .await
        .map_err(io::Error::other)?;
    Ok(serde_json::from_slice(&body)?)
}

/// Downloads the guest's `path` into `file`, and returns the file.
pub async fn save(
    directory: &Path,
    record: &Record,
    path: &str,
    mut file: File,
) -> io::Result<File> {
    let mut chunks = get(directory, record, path).await?.into_data_stream();
    while let Some(chunk) = chunks.try_next().await.map_err(io::Error::other)? {
        file.write_all(&chunk)?;
    }
    Ok(file)
}
