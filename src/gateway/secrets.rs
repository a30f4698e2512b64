//! The gateway's routes for E2B's stored secrets, and the trait of a driver that has them. A value
//! goes in and never comes out: no reply, and no error, contains one.

use std::sync::Arc;

use async_trait::async_trait;
use axum::{Json, Router, extract::Path, routing::get};
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Driver, listing,
    platform::{DriverState, JsonBody, bad_request, check_range},
};
use crate::{
    base::{Result, Secret, error, header_rules, messages, values::Pairs},
    client::api::types,
};

/// E2B's limits on a secret's metadata.
const MAX_METADATA_ENTRIES: i64 = 32;
const MAX_METADATA_BYTES: i64 = 8192;

/// Stores the values that header rules refer to. `which` is a name in lower case, or an id.
#[async_trait]
pub trait Secrets: Sync {
    async fn create_secret(&self, request: types::NewSecret) -> Result<types::StoredSecret>;
    async fn update_secret(
        &self,
        which: &str,
        request: types::SecretUpdate,
    ) -> Result<types::StoredSecret>;
    async fn get_secret(&self, which: &str) -> Result<types::StoredSecret>;
    async fn list_secrets(&self) -> Result<Vec<types::StoredSecret>>;
    async fn delete_secret(&self, which: &str) -> Result<()>;
}

type Reply = Json<types::StoredSecret>;

pub fn routes() -> Router<Arc<dyn Driver>> {
    Router::new()
        .route("/secrets", get(listing::secrets).post(create))
        .route(
            "/secrets/{which}",
            get(describe).post(update).delete(delete),
        )
}

/// Returns the driver's [`Secrets`], or the error that says that it has none.
pub fn of(driver: &dyn Driver) -> Result<&dyn Secrets> {
    driver.as_secrets().ok_or_else(error::secrets_not_served)
}

async fn create(
    driver: DriverState,
    JsonBody(body): JsonBody<Value>,
) -> Result<(StatusCode, Reply)> {
    let mut request: types::NewSecret = parse(body)?;
    request.name =
        header_rules::secret_name(&request.name).map_err(|problem| bad_request("name", problem))?;
    check(&request.value, request.metadata.as_ref())?;
    Ok((
        StatusCode::CREATED,
        Json(of(&**driver)?.create_secret(request).await?),
    ))
}

async fn update(
    driver: DriverState,
    Path(which): Path<String>,
    JsonBody(body): JsonBody<Value>,
) -> Result<Reply> {
    let request: types::SecretUpdate = parse(body)?;
    check(&request.value, request.metadata.as_ref())?;
    Ok(Json(
        of(&**driver)?
            .update_secret(&checked_name(&which)?, request)
            .await?,
    ))
}

async fn describe(driver: DriverState, Path(which): Path<String>) -> Result<Reply> {
    Ok(Json(
        of(&**driver)?.get_secret(&checked_name(&which)?).await?,
    ))
}

async fn delete(driver: DriverState, Path(which): Path<String>) -> Result<StatusCode> {
    of(&**driver)?.delete_secret(&checked_name(&which)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Reads a request's body. serde's own error is left out, because it may quote the value.
fn parse<T: DeserializeOwned>(body: Value) -> Result<T> {
    serde_json::from_value(body).map_err(|_| bad_request("body", messages::not_a_secret_body()))
}

/// Returns a name in lower case, or an id as it is. Anything else cannot be a secret, and must not
/// reach a path.
fn checked_name(which: &str) -> Result<String> {
    if !header_rules::is_secret_name_or_id(which) {
        return Err(error::secret_not_found(which));
    }
    Ok(header_rules::secret_name(which).unwrap_or_else(|_| which.into()))
}

fn check(value: &Secret, metadata: Option<&Pairs>) -> Result<()> {
    header_rules::check_value(value.expose()).map_err(|problem| bad_request("value", problem))?;
    let sizes = metadata
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.len() + value.len()) as i64);
    check_range(
        "metadata",
        sizes.clone().count() as i64,
        0,
        MAX_METADATA_ENTRIES,
    )?;
    check_range("metadata", sizes.sum(), 0, MAX_METADATA_BYTES).map(drop)
}
