//! The gateway's routes for templates. This module lists, describes and deletes them, and leads to
//! [`builds`] and [`tags`] for the rest.
//!
//! A snapshot's name may contain a slash, so the routes under `/templates/` share one wildcard, and
//! [`dispatch`] keeps E2B's routes for tags, aliases and builds from being mistaken for names.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{FromRequest, FromRequestParts, Path, Request},
    response::{IntoResponse, Response},
    routing::{any, get, post, put},
};
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{
    Driver, TemplateJson, builds,
    driver::templates,
    listing::{self, ListQuery},
    not_served,
    platform::{DriverState, JsonBody, QueryParams},
    tags,
};
use crate::base::Result;

/// The path segments that E2B's API has under a template's own path.
const SUBRESOURCES: [&str; 3] = ["builds", "files", "tags"];

pub fn routes() -> Router<Arc<dyn Driver>> {
    Router::new()
        .route("/templates", get(list))
        .route("/default-templates", get(list_defaults))
        .route("/v2/templates", get(list_by_page).post(builds::request))
        .route("/v3/templates", post(builds::request))
        .route("/v2/templates/{name}", get(describe))
        .route("/v2/templates/{name}/builds/{build}", post(builds::start))
        .route(
            &format!("{}{{name}}/{{hash}}", builds::UPLOAD_PREFIX),
            put(builds::upload),
        )
        .route("/templates/{*rest}", any(dispatch))
}

async fn list(driver: DriverState) -> Result<Response> {
    Ok(Json(templates(&**driver)?.list_templates().await?).into_response())
}

async fn list_defaults(driver: DriverState) -> Result<Response> {
    // Only a driver with builds marks its default templates.
    builds::of(&**driver)?;
    let mut found = templates(&**driver)?.list_templates().await?;
    found.retain(|template| template.get("isDefault") == Some(&true.into()));
    Ok(Json(found).into_response())
}

async fn list_by_page(
    driver: DriverState,
    QueryParams(query): QueryParams<ListQuery>,
) -> Result<Response> {
    let id = |template: &TemplateJson| {
        let id = template.get("templateID").and_then(|id| id.as_str());
        id.unwrap_or_default().to_owned()
    };
    let found = templates(&**driver)?.list_templates().await?;
    listing::page(found, id, false, &query)
}

async fn describe(driver: DriverState, Path(name): Path<String>) -> Result<Response> {
    Ok(Json(templates(&**driver)?.describe_template(&name).await?).into_response())
}

/// Answers a request under `/templates/`, according to its method and its path.
async fn dispatch(state: DriverState, request: Request) -> Result<Response> {
    let driver = &**state;
    let method = request.method().clone();
    let uri = request.uri().clone();
    // The path is split before it is decoded, because an encoded slash is part of a name.
    let decoded: Vec<_> = (uri.path().split('/').skip(2))
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy())
        .collect();
    let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
    let is_subresource = segments
        .iter()
        .skip(1)
        .any(|segment| SUBRESOURCES.contains(segment));
    let is_read = method == Method::GET || method == Method::HEAD;
    match (&method, &segments[..]) {
        (_, ["aliases", alias]) if is_read => {
            let id = templates(driver)?.resolve_alias(alias).await?;
            Ok(Json(json!({"templateID": id, "public": false})).into_response())
        }
        (&Method::POST, ["tags"]) => tags::assign(driver, body(request).await?).await,
        (&Method::DELETE, ["tags"]) => tags::remove(driver, body(request).await?).await,
        (&Method::GET, [name, "tags"]) => tags::list(driver, name).await,
        (&Method::GET, [name, "tags", "count"]) => tags::count(driver, name).await,
        (&Method::GET, [name, "tags", "exists"]) => {
            tags::check(driver, name, query(&uri).await?).await
        }
        (&Method::GET, [name, "tags", tag, "assignments"]) => {
            tags::history(driver, name, tag, query(&uri).await?).await
        }
        (&Method::GET, [name, "files", hash]) => {
            builds::upload_link(driver, name, hash, &builds::origin(&request)).await
        }
        (&Method::GET, [name, "builds"]) => {
            builds::list(driver, name, query(&uri).await?, query(&uri).await?).await
        }
        (&Method::GET, [name, "builds", build, "status"]) => {
            builds::status(driver, name, build, query(&uri).await?).await
        }
        (&Method::GET, [name, "builds", build, "logs"]) => {
            builds::logs(driver, name, build, query(&uri).await?).await
        }
        (_, ["aliases", _, ..]) => Err(not_served(method, uri).await),
        (&Method::DELETE, _) if !is_subresource => templates(driver)?
            .delete_template(&segments.join("/"))
            .await
            .map(|()| StatusCode::NO_CONTENT.into_response()),
        _ if is_read && !is_subresource => describe(state, Path(segments.join("/"))).await,
        _ => Err(not_served(method, uri).await),
    }
}

async fn body<T: DeserializeOwned>(request: Request) -> Result<T> {
    Ok(JsonBody::from_request(request, &()).await?.0)
}

async fn query<T: DeserializeOwned>(uri: &http::Uri) -> Result<T> {
    let (mut parts, ()) = http::Request::new(()).into_parts();
    parts.uri = uri.clone();
    Ok(QueryParams::from_request_parts(&mut parts, &()).await?.0)
}
