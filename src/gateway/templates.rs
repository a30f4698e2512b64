//! The gateway's handlers for the routes under `/templates`.
//!
//! A template's name may contain a slash, so the routes share one wildcard. This module keeps E2B's
//! routes for tags, aliases and builds from being mistaken for names.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, Uri};
use serde_json::json;

use super::{Driver, driver::templates, not_served, platform::DriverState};
use crate::base::Result;

const ALIASES: &str = "aliases/";
/// The path segments that E2B's API has under a template's own path.
const SUBRESOURCES: [&str; 3] = ["builds", "files", "tags"];

pub async fn list<D: Driver>(driver: DriverState<D>) -> Result<Response> {
    Ok(Json(templates(&**driver)?.list_templates().await?).into_response())
}

/// Resolves an alias, or describes or deletes a template, according to the path and the method.
pub async fn by_name<D: Driver>(
    driver: DriverState<D>,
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
            let id = templates(&**driver)?
                .resolve_alias(name.strip_prefix(ALIASES).unwrap_or(&name))
                .await?;
            Ok(Json(json!({"templateID": id, "public": false})).into_response())
        }
        (_, ["aliases", _, ..]) | (&Method::DELETE, ["tags"]) => Err(not_served(method, uri).await),
        _ if is_subresource => Err(not_served(method, uri).await),
        (&Method::DELETE, _) => templates(&**driver)?
            .delete_template(&name)
            .await
            .map(|()| StatusCode::NO_CONTENT.into_response()),
        _ => Ok(Json(templates(&**driver)?.describe_template(&name).await?).into_response()),
    }
}
