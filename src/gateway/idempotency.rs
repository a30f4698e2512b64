//! Honours the header `Idempotency-Key`, with which a client may repeat a request whose reply it
//! has lost. The first request with a key runs to its end even if its client leaves. Each later one
//! waits for it, and gets the same reply.
//!
//! The replies hold access tokens, so they stay in the server's memory and end with it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Json,
    body::{Body, Bytes},
    extract::{FromRequest, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use http::StatusCode;
use serde_json::{Value, json};

use super::platform::{JsonBody, bad_request};
use crate::base::{Result, digest::sha256, locked, messages};

const KEY_HEADER: &str = "idempotency-key";
const KEY_LIFETIME: Duration = Duration::from_secs(3600);
/// Beyond this many keys the oldest is forgotten.
const MAX_KEYS: usize = 10_000;

/// The first request of each key.
pub type Replies = Arc<Mutex<HashMap<String, FirstRequest>>>;

#[derive(Clone)]
pub struct FirstRequest {
    received_at: Instant,
    /// A hash of the path and the body.
    fingerprint: String,
    /// It gives `None` if the handler ended without a whole reply.
    reply: Shared<BoxFuture<'static, Option<http::Response<Bytes>>>>,
}

/// The middleware. It passes a request without a key straight on.
pub async fn answer_once(
    State(replies): State<Replies>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let Some(key) = request.headers().get(KEY_HEADER) else {
        return Ok(next.run(request).await);
    };
    let key = key
        .to_str()
        .ok()
        .filter(|key| is_key(key))
        .map(String::from);
    let key =
        key.ok_or_else(|| bad_request("Idempotency-Key", messages::not_an_idempotency_key()))?;
    let (head, body) = request.into_parts();
    let JsonBody(mut body) = JsonBody::<Value>::from_request(Request::new(body), &()).await?;
    body.sort_all_objects();
    let fingerprint = sha256(format!("{} {body}", head.uri.path()).as_bytes());

    let start = || {
        let request = Request::from_parts(head, body.to_string().into());
        let task = tokio::spawn(async {
            let (head, body) = next.run(request).await.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.ok()?;
            Some(http::Response::from_parts(head, body))
        });
        FirstRequest {
            received_at: Instant::now(),
            fingerprint: fingerprint.clone(),
            reply: task.map(|ended| ended.ok().flatten()).boxed().shared(),
        }
    };
    let first = {
        let mut replies = locked(&replies);
        forget_old_keys(&mut replies);
        replies.entry(key.clone()).or_insert_with(start).clone()
    };
    if first.fingerprint != fingerprint {
        let message = messages::idempotency_key_reused();
        return Ok(refusal(
            StatusCode::CONFLICT,
            "idempotency_request_mismatch",
            message,
        ));
    }
    Ok(match first.reply.await {
        Some(reply) => {
            // Nothing was made, and `serve` asks again once it has installed a missing template.
            if reply.status() == StatusCode::NOT_FOUND {
                locked(&replies).remove(&key);
            }
            reply.map(Body::from)
        }
        None => {
            let message = messages::idempotent_outcome_unknown();
            refusal(
                StatusCode::UNPROCESSABLE_ENTITY,
                "idempotency_outcome_unknown",
                message,
            )
        }
    })
}

fn is_key(text: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    (1..=255).contains(&text.len()) && text.bytes().all(is_allowed)
}

fn forget_old_keys(replies: &mut HashMap<String, FirstRequest>) {
    let is_full = replies.len() > MAX_KEYS;
    let oldest = replies.values().map(|first| first.received_at).min();
    let displaced = oldest.filter(|_| is_full);
    replies.retain(|_, first| {
        first.received_at.elapsed() < KEY_LIFETIME && Some(first.received_at) != displaced
    });
}

fn refusal(status: StatusCode, error_code: &str, message: String) -> Response {
    let body = json!({"code": status.as_u16(), "error_code": error_code, "message": message});
    (status, Json(body)).into_response()
}
