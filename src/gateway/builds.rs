//! The gateway's handlers for template builds, and the trait of a driver that runs them.
//!
//! A client asks for a build, uploads the files of each `COPY` step, starts the build with its
//! steps, and polls its status and log. The handlers check names and cut the log into pages.

use async_trait::async_trait;
use axum::{
    Json,
    body::Body,
    extract::{Path, Request},
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, header::HOST};
use serde::Deserialize;
use serde_json::json;

use super::{
    Driver,
    listing::{self, ListQuery},
    platform::{DriverState, JsonBody, QueryParams, bad_request, check_range},
    tags::{self, DEFAULT_TAG},
};
use crate::{
    base::{Result, Secret, Timestamp, error, messages},
    client::{PAGE_SIZE, api::types},
    formats::template_manifest::check_name,
};

/// Where the files of a `COPY` step are put. Clients send no API key there, so each link has a token.
pub(super) const UPLOAD_PREFIX: &str = "/build-files/";
/// The levels of a log entry, the lowest first.
const LEVELS: [&str; 4] = ["debug", "info", "warn", "error"];

/// Builds templates from steps, and keeps their builds and tags. A `template` is a name in lower
/// case, which is also its id.
#[async_trait]
pub trait Builds: Sync {
    /// Makes the template if it is new, and a build that waits to be started. Returns its id.
    async fn request_build(&self, template: &str, request: types::BuildRequest) -> Result<String>;
    /// Returns whether the files with this hash are stored, and a token that allows their upload.
    async fn permit_upload(&self, template: &str, hash: &str) -> Result<(bool, Secret)>;
    async fn store_upload(&self, template: &str, hash: &str, token: &str, body: Body)
    -> Result<()>;
    /// Returns once the build has begun, and cancels the template's other running builds.
    async fn start_build(&self, template: &str, build: &str, recipe: types::Recipe) -> Result<()>;
    /// Returns the state of a build, with its whole log.
    async fn build_status(&self, template: &str, build: &str) -> Result<types::BuildStatus>;
    /// Returns the builds, oldest first.
    async fn list_builds(&self, template: &str) -> Result<Vec<types::ListedBuild>>;
    /// Returns each time that a tag was given to a build, newest first.
    async fn tag_history(&self, template: &str) -> Result<Vec<types::TemplateTag>>;
    /// Gives tags to the build that `target`, a tag or a build's id, names. Returns that build's id.
    async fn assign_tags(&self, template: &str, target: &str, tags: &[String]) -> Result<String>;
    async fn remove_tags(&self, template: &str, tags: &[String]) -> Result<()>;
}

pub(super) fn of(driver: &dyn Driver) -> Result<&dyn Builds> {
    driver.as_builds().ok_or_else(error::builds_not_served)
}

/// Splits `NAME[:TAG]`, after trimming it and turning it to lower case.
pub fn split_reference(reference: &str) -> (String, Option<String>) {
    let reference = reference.trim().to_lowercase();
    match reference.split_once(':') {
        Some((name, tag)) => (name.into(), Some(tag.into())),
        None => (reference, None),
    }
}

/// Returns the name of the template in a path, where a tag is of no account.
pub(super) fn name_in(reference: &str) -> String {
    split_reference(reference).0
}

pub(super) fn checked_name(part: &str, name: &str) -> Result<String> {
    check_name(name).map_err(|_| bad_request(part, messages::not_a_template_name(name)))
}

pub(super) async fn request(
    driver: DriverState,
    JsonBody(mut request): JsonBody<types::BuildRequest>,
) -> Result<Response> {
    let builds = of(&**driver)?;
    let reference = request.name.take().or(request.alias.take());
    let (name, tag) = split_reference(&reference.unwrap_or_default());
    let name = checked_name("name", &name)?;
    let mut tags: Vec<_> = request.tags.take().into_iter().flatten().collect();
    tags.extend(tag.or_else(|| tags.is_empty().then(|| DEFAULT_TAG.into())));
    let tags = tags::checked(&tags)?;
    for (part, size, least) in [
        ("cpuCount", request.cpu_count, 1),
        ("memoryMB", request.memory_mb, 128),
        ("minFreeDiskMb", request.min_free_disk_mb, 0),
    ] {
        check_range(part, size.unwrap_or(least), least, i32::MAX.into())?;
    }
    request.tags = Some(tags.clone());
    let build = builds.request_build(&name, request).await?;
    let reply = json!({
        "templateID": name, "buildID": build, "public": false, "names": [name], "aliases": [name], "tags": tags,
    });
    Ok((StatusCode::ACCEPTED, Json(reply)).into_response())
}

/// Returns whether this is the upload of a step's files, which its link's token authorizes.
pub(super) fn is_upload(request: &Request) -> bool {
    request.method() == Method::PUT && request.uri().path().starts_with(UPLOAD_PREFIX)
}

/// Returns the scheme and host by which the client has reached the gateway.
pub(super) fn origin(request: &Request) -> String {
    let header = |name: &str| request.headers().get(name)?.to_str().ok();
    let uri = request.uri();
    let scheme = header("x-forwarded-proto").or(uri.scheme_str());
    let host = header(HOST.as_str()).or(uri.authority().map(|host| host.as_str()));
    format!(
        "{}://{}",
        scheme.unwrap_or("http"),
        host.unwrap_or(super::DOMAIN)
    )
}

pub(super) async fn upload_link(
    driver: &dyn Driver,
    template: &str,
    hash: &str,
    origin: &str,
) -> Result<Response> {
    let template = name_in(template);
    let (is_present, token) = of(driver)?.permit_upload(&template, hash).await?;
    let token = token.expose();
    let url = format!("{origin}{UPLOAD_PREFIX}{template}/{hash}?token={token}");
    let reply = json!({"present": is_present, "url": url});
    Ok((StatusCode::CREATED, Json(reply)).into_response())
}

#[derive(Deserialize)]
pub(super) struct UploadQuery {
    #[serde(default)]
    token: String,
}

pub(super) async fn upload(
    driver: DriverState,
    Path((template, hash)): Path<(String, String)>,
    QueryParams(query): QueryParams<UploadQuery>,
    body: Body,
) -> Result<()> {
    of(&**driver)?
        .store_upload(&template, &hash, &query.token, body)
        .await
}

pub(super) async fn start(
    driver: DriverState,
    Path((template, build)): Path<(String, String)>,
    JsonBody(recipe): JsonBody<types::Recipe>,
) -> Result<StatusCode> {
    of(&**driver)?
        .start_build(&name_in(&template), &build, recipe)
        .await
        .map(|()| StatusCode::ACCEPTED)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LogQuery {
    #[serde(default)]
    logs_offset: usize,
    limit: Option<i64>,
    level: Option<String>,
    /// The time in Unix milliseconds from which to read, in `direction`.
    cursor: Option<i64>,
    direction: Option<String>,
}

impl LogQuery {
    /// Returns the entries that the query asks for, out of a whole log.
    fn select(&self, mut entries: Vec<types::BuildLogEntry>) -> Result<Vec<types::BuildLogEntry>> {
        let limit = check_range("limit", self.limit.unwrap_or(PAGE_SIZE), 0, PAGE_SIZE)?;
        let rank = |level: Option<&str>| LEVELS.iter().position(|known| Some(*known) == level);
        let lowest = rank(self.level.as_deref());
        if lowest.is_none() && self.level.is_some() {
            return Err(bad_request("level", LEVELS.join(" | ")));
        }
        let is_backward = match self.direction.as_deref() {
            None | Some("forward") => false,
            Some("backward") => true,
            Some(_) => return Err(bad_request("direction", "forward | backward")),
        };
        if is_backward {
            entries.reverse();
        }
        let is_past_cursor = |time: Timestamp| match self.cursor {
            Some(cursor) if is_backward => time.millis() <= cursor,
            Some(cursor) => time.millis() >= cursor,
            None => true,
        };
        entries.retain(|entry| {
            rank(entry.level.as_deref()) >= lowest && entry.timestamp.is_none_or(is_past_cursor)
        });
        let page = entries.into_iter().skip(self.logs_offset);
        Ok(page.take(limit as usize).collect())
    }
}

pub(super) async fn status(
    driver: &dyn Driver,
    template: &str,
    build: &str,
    query: LogQuery,
) -> Result<Response> {
    let mut status = of(driver)?.build_status(&name_in(template), build).await?;
    status.log_entries = Some(query.select(status.log_entries.unwrap_or_default())?);
    let mut reply = crate::base::values::to_json(&status)?;
    // E2B's clients require this older form of the log, and do not read it.
    reply["logs"] = json!([]);
    Ok(Json(reply).into_response())
}

pub(super) async fn logs(
    driver: &dyn Driver,
    template: &str,
    build: &str,
    query: LogQuery,
) -> Result<Response> {
    let status = of(driver)?.build_status(&name_in(template), build).await?;
    let logs = Some(query.select(status.log_entries.unwrap_or_default())?);
    Ok(Json(types::BuildLogs { logs }).into_response())
}

#[derive(Deserialize)]
pub(super) struct BuildFilter {
    statuses: Option<String>,
    tags: Option<String>,
}

pub(super) async fn list(
    driver: &dyn Driver,
    template: &str,
    filter: BuildFilter,
    page: ListQuery,
) -> Result<Response> {
    let matches = |wanted: &Option<String>, present: &[String]| {
        wanted.as_ref().is_none_or(|wanted| {
            let mut wanted = wanted.split(',');
            wanted.any(|word| present.contains(&word.trim().to_lowercase()))
        })
    };
    let mut found = of(driver)?.list_builds(&name_in(template)).await?;
    found.retain(|build| {
        matches(&filter.statuses, build.status.as_slice())
            && matches(&filter.tags, build.tags.as_deref().unwrap_or_default())
    });
    let age = |build: &types::ListedBuild| {
        let created_at = build.created_at.unwrap_or_default().millis();
        format!("{created_at:016}-{}", build.build_id)
    };
    listing::page(found, age, true, &page)
}
