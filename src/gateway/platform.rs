//! The gateway's routes for E2B's platform API, which creates, inspects and deletes sandboxes. Each
//! handler parses its request, checks the bounds of its values and calls the [`Driver`].

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Query, Request, State},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use http::{StatusCode, request::Parts};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Driver, creation, driver, listing, not_served, routing::FromNetwork, templates};
use crate::{
    base::{
        Error, Result, error, messages,
        results::SandboxState,
        values::{SandboxRef, to_json},
    },
    client::{LIFETIME, api::types},
};

/// How long the body of a request may take to arrive.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type DriverState<D> = State<Arc<D>>;

pub fn routes<D: Driver>() -> Router<Arc<D>> {
    Router::new()
        .route("/sandboxes", post(create::<D>).get(listing::running::<D>))
        .route(
            "/v2/sandboxes",
            post(create::<D>).get(listing::sandboxes::<D>),
        )
        // E2B's route for the metrics of many sandboxes must not be taken for a sandbox's id.
        .route("/sandboxes/metrics", any(not_served))
        .route("/sandboxes/{id}", get(describe::<D>).delete(kill::<D>))
        .route("/sandboxes/{id}/connect", post(connect::<D>))
        .route("/v2/sandboxes/{id}/connect", post(connect::<D>))
        .route("/sandboxes/{id}/resume", post(resume::<D>))
        .route("/sandboxes/{id}/timeout", post(set_timeout::<D>))
        .route("/sandboxes/{id}/pause", post(pause::<D>))
        .route("/sandboxes/{id}/fork", post(fork::<D>))
        .route("/sandboxes/{id}/logs", get(logs::<D>))
        .route("/sandboxes/{id}/metrics", get(metrics::<D>))
        .route("/sandboxes/{id}/snapshots", post(snapshot::<D>))
        .route("/snapshots", get(listing::snapshots::<D>))
        .route("/templates", get(templates::list::<D>))
        .route(
            "/templates/{*name}",
            get(templates::by_name::<D>).delete(templates::by_name::<D>),
        )
        .layer(Extension(listing::Cursors::default()))
}

async fn create<D: Driver>(
    driver: DriverState<D>,
    from_network: Option<Extension<FromNetwork>>,
    JsonBody(mut request): JsonBody<types::NewSandbox>,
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
    Ok((
        StatusCode::CREATED,
        Json(creation::create(driver.0, request).await?),
    )
        .into_response())
}

async fn describe<D: Driver>(
    driver: DriverState<D>,
    from_network: Option<Extension<FromNetwork>>,
    PathId(id): PathId,
) -> Result<Response> {
    let mut detail = driver.get(&id).await?;
    detail.abx_machine.take_if(|_| from_network.is_some());
    Ok(Json(sandbox_json(&detail)?).into_response())
}

async fn kill<D: Driver>(driver: DriverState<D>, PathId(id): PathId) -> Result<StatusCode> {
    driver.kill(&id).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct ConnectRequest {
    timeout: Option<i64>,
    /// `false` asks that a paused sandbox start again from its disk alone.
    memory: Option<bool>,
}

async fn connect<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    JsonBody(request): JsonBody<ConnectRequest>,
) -> Result<Response> {
    if request.memory == Some(false) && driver.get(&id).await?.state == Some(SandboxState::Paused) {
        return Err(error::route_not_served("`memory: false`"));
    }
    let (access, was_resumed) = driver
        .connect(&id, checked_lifetime(request.timeout)?)
        .await?;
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResumeRequest {
    #[serde(flatten)]
    connect: ConnectRequest,
    auto_pause: Option<bool>,
}

/// Answers the older form of `connect`. It can also ask for a pause at the deadline, which no
/// driver can turn on after creation. That request fails unless the sandbox already pauses, because
/// ignoring it would delete a sandbox that its owner expects to be kept.
async fn resume<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    JsonBody(request): JsonBody<ResumeRequest>,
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
    connect(driver, PathId(id), JsonBody(request.connect)).await
}

async fn set_timeout<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    JsonBody(request): JsonBody<types::Lifetime>,
) -> Result<StatusCode> {
    driver
        .set_timeout(&id, checked_lifetime(request.timeout)?)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

async fn pause<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    JsonBody(request): JsonBody<types::PauseRequest>,
) -> Result<StatusCode> {
    driver
        .pause(&id, request)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

async fn fork<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    JsonBody(request): JsonBody<types::ForkRequest>,
) -> Result<Response> {
    let count = check_range("count", request.count.unwrap_or(1), 1, 100)?;
    let copies = creation::fork(driver.0, id, count, checked_lifetime(request.timeout)?).await?;
    Ok((StatusCode::CREATED, Json(copies)).into_response())
}

#[derive(Deserialize)]
struct Period {
    start: Option<i64>,
    end: Option<i64>,
}

async fn logs<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    QueryParams(period): QueryParams<Period>,
) -> Result<Response> {
    let lines = driver::diagnostics(&**driver)?
        .logs(&id, period.start)
        .await?;
    Ok(Json(serde_json::json!({"logs": lines, "logEntries": []})).into_response())
}

async fn metrics<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    QueryParams(period): QueryParams<Period>,
) -> Result<Response> {
    let mut samples = driver::diagnostics(&**driver)?.metrics(&id).await?;
    let wanted = period.start.unwrap_or(i64::MIN)..=period.end.unwrap_or(i64::MAX);
    samples.retain(|sample| {
        sample
            .timestamp_unix
            .is_none_or(|seconds| wanted.contains(&seconds))
    });
    Ok(Json(to_json(&samples)?).into_response())
}

async fn snapshot<D: Driver>(
    driver: DriverState<D>,
    PathId(id): PathId,
    JsonBody(request): JsonBody<types::SnapshotRequest>,
) -> Result<Response> {
    Ok((
        StatusCode::CREATED,
        Json(
            driver::snapshots(&**driver)?
                .create_snapshot(&id, request.name)
                .await?,
        ),
    )
        .into_response())
}

/// Serializes a sandbox, and adds two keys that E2B's Python client requires. Null in them means
/// that a paused sandbox is kept indefinitely.
pub(super) fn sandbox_json(sandbox: &impl Serialize) -> Result<Value> {
    let mut document = to_json(sandbox)?;
    for key in ["pausedRetentionSeconds", "expiresAt"] {
        document[key] = Value::Null;
    }
    Ok(document)
}

/// Returns the requested lifetime in seconds, or the default. Fails if it is out of range.
fn checked_lifetime(seconds: Option<i64>) -> Result<i64> {
    check_range("timeout", seconds.unwrap_or(LIFETIME), 0, i32::MAX.into())
}

pub(super) fn check_range(name: &str, number: i64, min: i64, max: i64) -> Result<i64> {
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
