//! Makes a local sandbox's envd (the daemon that runs commands and serves files) behave like
//! Alibaba Cloud's, where that is known to differ from E2B's. `alibaba` passes it the requests for
//! a sandbox.

use std::{
    net::SocketAddr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::body::Body;
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::{Request, Response, alibaba::Profile, edit_json, forward, frames, reply};
use crate::Result;

/// Added to each pid, because Alibaba's process ids match no pid of the system.
const HANDLE_OFFSET: u64 = 90_000;
/// The start of a keepalive event. Alibaba's envd is not known to send these, so the profile drops
/// them.
const KEEPALIVE: &[u8] = br#"{"event":{"keepalive""#;

pub async fn answer(
    profile: &Profile,
    upstream: SocketAddr,
    carried_unary: &AtomicBool,
    (id, port): (&str, &str),
    mut request: Request,
) -> Result<Response> {
    request.headers_mut().insert("e2b-sandbox-id", id.parse()?);
    request
        .headers_mut()
        .insert("e2b-sandbox-port", port.parse()?);
    let kind = request
        .headers()
        .get("content-type")
        .map_or(Ok(""), |kind| kind.to_str())?
        .to_owned();
    let path = request.uri().path().to_owned();
    let is_stream = kind.starts_with("application/connect");
    let fail = |status, message: &str| error(profile, status, message);
    if port != "49983" {
        return forward(upstream, request).await;
    }
    if is_stream && request.version() == http::Version::HTTP_2 && carried_unary.load(Relaxed) {
        return fail(500, "internal error");
    }
    carried_unary.fetch_or(!is_stream, Relaxed);
    match path.as_str() {
        "/files" if kind.contains("octet-stream") => fail(400, "multipart form expected"),
        "/files" => {
            let is_upload = request.method() == "POST";
            let mut response = forward(upstream, request).await?;
            if is_upload && response.status() == 200 {
                *response.status_mut() = http::StatusCode::CREATED;
            }
            Ok(response)
        }
        "/process.Process/CloseStdin" => Ok(http::Response::builder()
            .status(404)
            .body("404 page not found".into())?),
        _ if kind.contains("proto") => fail(415, "only JSON is served"),
        _ if kind.contains("json") => call(profile, upstream, request, is_stream).await,
        _ => forward(upstream, request).await,
    }
}

async fn call(
    profile: &Profile,
    upstream: SocketAddr,
    request: Request,
    is_stream: bool,
) -> Result<Response> {
    let (head, bytes) = request.into_parts();
    // A stream's request may come in an envelope or bare.
    let mut message: Value = serde_json::from_slice(if bytes.first() == Some(&0) {
        &bytes[5..]
    } else {
        &bytes
    })?;
    let method = head
        .uri
        .path()
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_owned();
    if let Some(pid) = message.pointer_mut("/process/pid") {
        *pid = pid
            .as_u64()
            .unwrap_or_default()
            .saturating_sub(HANDLE_OFFSET)
            .into();
    } else if message.get("pid").is_some() {
        return error(profile, 404, "process not found");
    }
    if method == "Start"
        && (message["process"].get("user").is_some()
            || !exists(upstream, &head, &message["process"]["cmd"]).await?)
    {
        return error(profile, 500, "failed to start process");
    }
    let payload = message.to_string();
    let body = if is_stream {
        frames::envelope(0, payload.as_bytes())
    } else {
        payload.into()
    };
    let response = forward(upstream, Request::from_parts(head, body)).await?;
    match (response.status().as_u16(), method.as_str()) {
        (200, _) if is_stream => {
            let is_kept = |(_, payload): &(u8, bytes::Bytes)| {
                std::future::ready(!payload.starts_with(KEEPALIVE))
            };
            Ok(response.map(|body| {
                Body::from_stream(
                    frames::split(body)
                        .try_filter(is_kept)
                        .map_ok(rewrite_event),
                )
            }))
        }
        (200, _) => edit_json(response, rewrite).await,
        (404, "SendSignal" | "ListDir") => reply(200, &json!({})),
        (status, _) => {
            let refusal: Value = serde_json::from_slice(
                &axum::body::to_bytes(response.into_body(), usize::MAX).await?,
            )?;
            error(
                profile,
                status,
                refusal["message"].as_str().unwrap_or_default(),
            )
        }
    }
}

/// Returns whether the program exists. Alibaba's envd starts it directly, so no shell reports a
/// missing one.
async fn exists(
    upstream: SocketAddr,
    start: &http::request::Parts,
    program: &Value,
) -> Result<bool> {
    let mut head = start.clone();
    head.uri = "/filesystem.Filesystem/Stat".parse()?;
    head.headers
        .insert("content-type", "application/json".parse()?);
    let path = std::path::Path::new("/usr/bin").join(program.as_str().unwrap_or_default());
    Ok(forward(
        upstream,
        Request::from_parts(head, json!({"path": path}).to_string().into()),
    )
    .await?
    .status()
        != 404)
}

fn rewrite_event((flag, payload): (u8, bytes::Bytes)) -> bytes::Bytes {
    if payload.starts_with(br#"{"event":{"data""#) {
        return frames::envelope(flag, &payload);
    }
    let mut message: Value = serde_json::from_slice(&payload).unwrap_or_default();
    rewrite(&mut message);
    if let Some(end) = message
        .pointer_mut("/event/end")
        .filter(|end| end["exited"] == true)
        .and_then(Value::as_object_mut)
    {
        end.insert("status".into(), "exited".into());
        end.remove("error");
    }
    frames::envelope(flag, message.to_string().as_bytes())
}

fn rewrite(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(rewrite),
        Value::Object(members) => {
            for (key, value) in members {
                match (key.as_str(), value.as_str()) {
                    ("pid", _) => {
                        *value = (value.as_u64().unwrap_or_default() + HANDLE_OFFSET).into()
                    }
                    ("type", Some("FILE_TYPE_FILE")) => *value = 1.into(),
                    ("type", Some("FILE_TYPE_DIRECTORY")) => *value = 2.into(),
                    // Sizes come both as numbers and as strings.
                    ("size", Some(size)) if size.len() % 2 == 1 => {
                        *value = size.parse().unwrap_or_default()
                    }
                    _ => rewrite(value),
                }
            }
        }
        _ => {}
    }
}

fn error(profile: &Profile, status: u16, message: &str) -> Result<Response> {
    let flat = json!({"code": status, "message": message});
    let shapes = [json!({"error": flat}), json!({"error": message}), flat];
    reply(
        status,
        &shapes[profile.turn.fetch_add(1, Relaxed) % shapes.len()],
    )
}
