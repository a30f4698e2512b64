//! The routes under `/templates`. A name may have a slash in it, so they share one wildcard, and
//! this module keeps E2B's routes for tags, aliases and builds from being taken for names.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, Uri};
use serde_json::json;

use super::{Driver, not_served, platform::Shared};
use crate::base::Result;

const ALIASES: &str = "aliases/";
/// What E2B has under a template's own path.
const SUBRESOURCES: [&str; 3] = ["builds", "files", "tags"];

pub async fn list<D: Driver>(driver: Shared<D>) -> Result<Response> {
    Ok(Json(driver.templates().await?).into_response())
}

pub async fn by_name<D: Driver>(
    driver: Shared<D>,
    method: Method,
    uri: Uri,
    Path(name): Path<String>,
) -> Result<Response> {
    // The path is split before it is decoded, because an encoded slash is part of a name.
    let segments: Vec<_> = uri.path().split('/').skip(2).collect();
    let is_subresource = segments
        .iter()
        .skip(1)
        .any(|segment| SUBRESOURCES.contains(segment));
    match (&method, &segments[..]) {
        (&Method::GET | &Method::HEAD, ["aliases", _]) => {
            let id = driver
                .resolve_alias(name.strip_prefix(ALIASES).unwrap_or(&name))
                .await?;
            Ok(Json(json!({"templateID": id, "public": false})).into_response())
        }
        (_, ["aliases", _, ..]) | (&Method::DELETE, ["tags"]) => Err(not_served(method, uri).await),
        _ if is_subresource => Err(not_served(method, uri).await),
        (&Method::DELETE, _) => driver
            .delete_template(&name)
            .await
            .map(|()| StatusCode::NO_CONTENT.into_response()),
        _ => Ok(Json(driver.describe_template(&name).await?).into_response()),
    }
}
