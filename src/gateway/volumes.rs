//! The gateway's routes for E2B's volumes, and the trait of a driver that has them. A volume is a
//! directory that outlives the sandboxes which mount it.
//!
//! The routes under [`CONTENT_PREFIX`] read and write a volume's files. They take the volume's own
//! token, and no API key.

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;
use axum::{
    Json, Router,
    extract::{Path, Request},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use http::StatusCode;
use serde_json::json;

use super::{
    Driver,
    platform::{DriverState, JsonBody, bad_request},
};
use crate::{
    base::{
        Result,
        error::{self, Code},
        messages,
        values::VolumeRef,
    },
    client::api::types,
    providers::Feature,
};

pub const CONTENT_PREFIX: &str = "/volumecontent/";

/// Stores volumes. A driver that has this trait also honours `volumeMounts` in `create`, where the
/// gateway has checked each name and path. A path may start with `~/`.
#[async_trait]
pub trait Volumes: Sync {
    /// Fails with status 400 if the name is taken.
    async fn create_volume(&self, name: &VolumeRef) -> Result<types::Volume>;
    async fn get_volume(&self, id: &VolumeRef) -> Result<types::Volume>;
    /// Returns the volumes without their tokens.
    async fn list_volumes(&self) -> Result<Vec<types::Volume>>;
    async fn delete_volume(&self, id: &VolumeRef) -> Result<()>;

    /// Answers a request for the volume's files. Nothing has authenticated the request, so this must
    /// check its token.
    async fn volume_content(&self, _id: &VolumeRef, _request: Request) -> Result<Response> {
        Err(error::route_not_served(CONTENT_PREFIX))
    }
}

pub fn routes() -> Router<Arc<dyn Driver>> {
    let mut routes = Router::new()
        .route("/volumes", get(list).post(create))
        .route("/volumes/{id}", get(describe).delete(delete));
    for kind in ["path", "dir", "file"] {
        routes = routes.route(&format!("{CONTENT_PREFIX}{{id}}/{kind}"), any(content));
    }
    routes
}

/// Returns a response with the error body of the content API, whose `code` is a word.
pub fn content_refusal(status: StatusCode, message: &str) -> Response {
    let code = status.canonical_reason().unwrap_or_default();
    let code = code.to_lowercase().replace(' ', "_");
    (status, Json(json!({"code": code, "message": message}))).into_response()
}

/// Checks the `volumeMounts` of a request to create a sandbox.
pub(super) fn check_mounts(driver: &dyn Driver, request: &types::NewSandbox) -> Result<()> {
    let mut paths = HashSet::new();
    for mount in request.volume_mounts.iter().flatten() {
        of(driver)?;
        let invalid = |problem| bad_request("volumeMounts", problem);
        let name = mount.name.as_deref().unwrap_or_default();
        if name.parse::<VolumeRef>().ok().as_deref() != Some(name) {
            return Err(invalid(messages::not_a_volume_name(name)));
        }
        let path = mount.path.as_deref().unwrap_or_default();
        if !is_mount_path(path) {
            return Err(invalid(messages::not_a_mount_path(path)));
        }
        if !paths.insert(path) {
            return Err(invalid(messages::mount_target_repeated(path)));
        }
    }
    Ok(())
}

fn is_mount_path(path: &str) -> bool {
    let is_name = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('\0');
    let relative = path.strip_prefix("~/").or(path.strip_prefix('/'));
    relative.is_some_and(|relative| relative.split('/').all(is_name))
}

fn of(driver: &dyn Driver) -> Result<&dyn Volumes> {
    let missing = || error::feature_missing(driver.provider_id(), Feature::StorageMount.name());
    driver.as_volumes().ok_or_else(missing)
}

/// Reads an id from a URL. One that is malformed cannot exist, and must not reach a file's path.
fn checked_id(id: &str) -> Result<VolumeRef> {
    id.parse().map_err(|_| error::volume_not_found(id))
}

async fn create(
    driver: DriverState,
    JsonBody(request): JsonBody<types::NewVolume>,
) -> Result<(StatusCode, Json<types::Volume>)> {
    let name = request.name.parse();
    let name = name.map_err(|problem| bad_request("name", problem))?;
    let volume = of(&**driver)?.create_volume(&name).await?;
    Ok((StatusCode::CREATED, Json(volume)))
}

async fn list(driver: DriverState) -> Result<Json<Vec<types::Volume>>> {
    of(&**driver)?.list_volumes().await.map(Json)
}

async fn describe(driver: DriverState, Path(id): Path<String>) -> Result<Json<types::Volume>> {
    of(&**driver)?.get_volume(&checked_id(&id)?).await.map(Json)
}

async fn delete(driver: DriverState, Path(id): Path<String>) -> Result<StatusCode> {
    of(&**driver)?.delete_volume(&checked_id(&id)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn content(driver: DriverState, Path(id): Path<String>, request: Request) -> Response {
    let answer = async {
        of(&**driver)?
            .volume_content(&checked_id(&id)?, request)
            .await
    };
    answer.await.unwrap_or_else(|error| {
        // The SDKs take 404 for a missing path. A stranger must not learn which volumes exist, either.
        if error.code == Code::VolumeNotFound {
            return content_refusal(StatusCode::UNAUTHORIZED, "Invalid volume token");
        }
        let status = StatusCode::from_u16(super::status_of(&error));
        content_refusal(status.unwrap_or(StatusCode::BAD_GATEWAY), &error.message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_path_is_absolute_and_normal() {
        for path in ["/a", "/a/b c", "~/.cache", "/a/..b"] {
            assert!(is_mount_path(path), "{path}");
        }
        for path in [
            "", "/", "~", "~/", "a", "/a/", "//a", "/a/../b", "/a/.", "~a/b", "/a\0",
        ] {
            assert!(!is_mount_path(path), "{path}");
        }
    }
}
