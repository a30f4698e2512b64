//! The gateway's routes for E2B's platform API, which creates, inspects and deletes sandboxes. Each
//! handler parses its request, checks the bounds of its values and calls the [`Driver`].

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Query, Request, State},
    middleware,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::{StatusCode, request::Parts};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Driver, creation,
    domain::ReplyDomain,
    driver,
    fields::{self, KnownFields},
    idempotency, listing, paused,
    routing::FromNetwork,
};
use crate::{
    base::{
        Error, Result, Timestamp, error, messages,
        results::SandboxState,
        values::{SandboxRef, to_json},
    },
    client::{LIFETIME, api::types},
};

/// How long the body of a request may take to arrive.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

const DEFAULT_REFRESH_SECONDS: i64 = 15;
const MAX_REFRESH_SECONDS: i64 = 3600;

pub(super) type DriverState = State<Arc<dyn Driver>>;

pub fn routes() -> Router<Arc<dyn Driver>> {
    let once_for_each_key =
        middleware::from_fn_with_state(idempotency::Replies::default(), idempotency::answer_once);
    let create = post(create).layer(once_for_each_key.clone());
    Router::new()
        .route("/sandboxes", create.clone().get(listing::running))
        .route("/v2/sandboxes", create.get(listing::sandboxes))
        .route("/sandboxes/{id}", get(describe).delete(kill))
        .route("/sandboxes/{id}/connect", post(connect))
        .route("/v2/sandboxes/{id}/connect", post(connect))
        .route("/sandboxes/{id}/resume", post(resume))
        .route("/sandboxes/{id}/timeout", post(set_timeout))
        .route("/sandboxes/{id}/pause", post(pause))
        .route("/sandboxes/{id}/fork", post(fork))
        .route("/sandboxes/{id}/refreshes", post(refresh))
        .route(
            "/sandboxes/{id}/snapshots",
            post(snapshot).layer(once_for_each_key),
        )
        .route("/snapshots", get(listing::snapshots))
        .layer(Extension(listing::Cursors::default()))
}

async fn create(
    driver: DriverState,
    from_network: Option<Extension<FromNetwork>>,
    domain: ReplyDomain,
    KnownFields(mut request): KnownFields<types::NewSandbox>,
) -> Result<Response> {
    // A mount would let a client of `serve` read any of the host's files.
    if from_network.is_some() && request.abx_machine.is_some() {
        return Err(error::machine_needs_command_line().with_status(400));
    }
    if from_network.is_some() {
        super::network::refuse_host_ports(&request)?;
    }
    super::volumes::check_mounts(&**driver, &request)?;
    request.timeout = Some(checked_lifetime(
        request.timeout.filter(|seconds| *seconds != 0),
    )?);
    fields::check_new_sandbox(&**driver, &request)?;
    let mut sandbox = creation::create(driver.0, request).await?;
    domain.write_to(&mut sandbox.domain);
    Ok((StatusCode::CREATED, Json(sandbox)).into_response())
}

async fn describe(
    driver: DriverState,
    from_network: Option<Extension<FromNetwork>>,
    domain: ReplyDomain,
    PathId(id): PathId,
) -> Result<Response> {
    let mut detail = driver.get(&id).await?;
    detail.abx_machine.take_if(|_| from_network.is_some());
    domain.write_to(&mut detail.domain);
    Ok(Json(sandbox_json(&detail)?).into_response())
}

async fn kill(driver: DriverState, PathId(id): PathId) -> Result<StatusCode> {
    driver.kill(&id).await.map(|()| StatusCode::NO_CONTENT)
}

async fn connect(
    driver: DriverState,
    domain: ReplyDomain,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::ConnectRequest>,
) -> Result<Response> {
    let (mut access, was_resumed) = paused::connect(&**driver, &id, request).await?;
    domain.write_to(&mut access.domain);
    Ok((
        if was_resumed {
            StatusCode::CREATED
        } else {
            StatusCode::OK
        },
        Json(access),
    )
        .into_response())
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct ResumeRequest {
    #[serde(flatten)]
    connect: types::ConnectRequest,
    auto_pause: Option<bool>,
}

/// Answers the older form of `connect`. It can also ask for a pause at the deadline, which no
/// driver can turn on after creation. That request fails unless the sandbox already pauses, because
/// ignoring it would delete a sandbox that its owner expects to be kept.
async fn resume(
    driver: DriverState,
    domain: ReplyDomain,
    PathId(id): PathId,
    KnownFields(request): KnownFields<ResumeRequest>,
) -> Result<Response> {
    if request.auto_pause == Some(true) {
        let on_timeout = driver
            .get(&id)
            .await?
            .lifecycle
            .and_then(|lifecycle| lifecycle.on_timeout);
        if on_timeout.as_deref() != Some("pause") {
            return Err(bad_request("autoPause", messages::only_at_creation()));
        }
    }
    connect(driver, domain, PathId(id), KnownFields(request.connect)).await
}

async fn set_timeout(
    driver: DriverState,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::Lifetime>,
) -> Result<StatusCode> {
    driver
        .set_timeout(&id, checked_lifetime(request.timeout)?)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Moves a running sandbox's deadline later. Unlike `connect`, it does not wake a paused one.
async fn refresh(
    driver: DriverState,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::RefreshRequest>,
) -> Result<StatusCode> {
    let seconds = request.duration.unwrap_or(DEFAULT_REFRESH_SECONDS);
    check_range("duration", seconds, 0, MAX_REFRESH_SECONDS)?;
    let sandbox = driver.get(&id).await?;
    if sandbox.state == Some(SandboxState::Paused) {
        return Err(error::sandbox_paused(id));
    }
    if sandbox.end_at < Some(Timestamp::in_seconds(seconds)) {
        driver.set_timeout(&id, seconds).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn pause(
    driver: DriverState,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::PauseRequest>,
) -> Result<StatusCode> {
    fields::check_pause(&**driver, &request)?;
    driver
        .pause(&id, request)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

async fn fork(
    driver: DriverState,
    domain: ReplyDomain,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::ForkRequest>,
) -> Result<Response> {
    let count = check_range("count", request.count.unwrap_or(1), 1, 100)?;
    let mut copies =
        creation::fork(driver.0, id, count, checked_lifetime(request.timeout)?).await?;
    for sandbox in copies.iter_mut().filter_map(|copy| copy.sandbox.as_mut()) {
        domain.write_to(&mut sandbox.domain);
    }
    Ok((StatusCode::CREATED, Json(copies)).into_response())
}

async fn snapshot(
    driver: DriverState,
    PathId(id): PathId,
    KnownFields(request): KnownFields<types::SnapshotRequest>,
) -> Result<Response> {
    let snapshots = driver::snapshots(&**driver)?;
    let snapshot = snapshots.create_snapshot_as_asked(&id, request).await?;
    Ok((StatusCode::CREATED, Json(snapshot)).into_response())
}

/// Serializes a sandbox, and adds two keys that E2B's Python client requires. Null in them means
/// that a paused sandbox is kept indefinitely.
pub(super) fn sandbox_json(sandbox: &impl Serialize) -> Result<Value> {
    let mut document = to_json(sandbox)?;
    for key in ["pausedRetentionSeconds", "expiresAt"] {
        if document.get(key).is_none() {
            document[key] = Value::Null;
        }
    }
    Ok(document)
}

/// Returns the requested lifetime in seconds, or the default. Fails if it is out of range.
pub(super) fn checked_lifetime(seconds: Option<i64>) -> Result<i64> {
    check_range("timeout", seconds.unwrap_or(LIFETIME), 0, i32::MAX.into())
}

/// Returns `number`, or the 400 for the field `name`.
pub fn check_range(name: &str, number: i64, min: i64, max: i64) -> Result<i64> {
    match number {
        _ if number < min => Err(bad_request(name, messages::below_minimum(min))),
        _ if number > max => Err(bad_request(name, messages::above_maximum(max))),
        _ => Ok(number),
    }
}

pub(super) fn bad_request(part: &str, problem: impl std::fmt::Display) -> Error {
    error::invalid_request(part, problem).with_status(400)
}

/// Extracts the sandbox id from the path. A malformed id is reported as "not found".
pub(super) struct PathId(pub SandboxRef);

impl<S: Send + Sync> FromRequestParts<S> for PathId {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Path(id) = Path::<String>::from_request_parts(parts, state)
            .await
            .map_err(|cause| bad_request("id", cause))?;
        id.parse()
            .map(Self)
            .map_err(|_| error::sandbox_not_found(id))
    }
}

/// Extracts the query string.
pub(super) struct QueryParams<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for QueryParams<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        // Some clients repeat `state=` where others join the states with commas.
        let mut pairs = Query::<Vec<(String, String)>>::try_from_uri(&parts.uri)
            .map_err(|cause| bad_request("query", cause))?
            .0;
        let states: Vec<_> = pairs
            .extract_if(.., |(name, _)| name == "state")
            .map(|(_, state)| state)
            .collect();
        pairs.extend((!states.is_empty()).then(|| ("state".into(), states.join(","))));
        let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
        serde_urlencoded::from_str(&query)
            .map(Self)
            .map_err(|cause| bad_request("query", cause))
    }
}

/// Extracts a JSON body of at most 2 MB, whatever the content type says. An empty body counts as
/// `{}`.
pub(super) struct JsonBody<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let bytes = tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, state)).await;
        let bytes = bytes.map_err(|_| {
            bad_request("body", messages::body_too_slow(BODY_TIMEOUT.as_secs())).with_status(408)
        })?;
        let bytes = bytes
            .map_err(|cause| bad_request("body", &cause).with_status(cause.status().as_u16()))?;
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
            .map(Self)
            .map_err(|cause| bad_request("body", cause))
    }
}
