//! The driver's HTTP client for a guest, the process inside a sandbox that serves envd (the API for
//! commands and files). A sandbox has its own network namespace, so requests travel over two Unix
//! sockets in its state directory: one for envd, and one that the guest relays to any other port.

use std::{fs::File, io, io::Write, path::Path};

use axum::{body::Body, extract::Request, response::Response};
use futures::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

use super::state::store::{self, ENVD_SOCKET, PORTS_SOCKET, Record};
use crate::{
    client::{ENVD_PORT, TOKEN_HEADER},
    drivers::relay::over_socket,
};

/// Connects to a port of the sandbox's loopback, which may be envd's.
pub async fn connect(directory: &Path, port: u16) -> io::Result<UnixStream> {
    if port == ENVD_PORT {
        return store::connect(directory, ENVD_SOCKET).await;
    }
    // The relay reads the port number, and replies with one byte if something listens there.
    let mut socket = store::connect(directory, PORTS_SOCKET).await?;
    socket.write_u16(port).await?;
    match socket.read_u8().await {
        Ok(_) => Ok(socket),
        Err(_) => Err(io::ErrorKind::ConnectionRefused.into()),
    }
}

/// Forwards a request to a port of the sandbox.
pub async fn forward(directory: &Path, port: u16, request: Request) -> io::Result<Response> {
    over_socket(connect(directory, port).await?, request).await
}

/// Sends an authenticated GET to the guest, and returns the body of a successful response.
pub async fn get(directory: &Path, record: &Record, path: &str) -> io::Result<Body> {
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
