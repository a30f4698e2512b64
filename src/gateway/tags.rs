//! The gateway's handlers for a template's tags. A tag such as `v1` points at one build, and a
//! sandbox of `NAME:v1` starts from that build. The driver keeps each assignment of a tag, and the
//! newest one counts.

use std::collections::HashSet;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::{
    Driver,
    builds::{checked_name, name_in, of, split_reference},
    platform::{bad_request, check_range},
};
use crate::{
    base::{Result, digest::sha256, messages},
    client::{PAGE_SIZE, api::types},
};

/// The tag that a name without one stands for.
pub const DEFAULT_TAG: &str = "default";
const MAX_TAGS_AT_ONCE: usize = 100;

/// Returns a UUID that depends on `seed` alone. E2B's clients parse a build's id as a UUID.
pub fn uuid_of(seed: &str) -> String {
    let mut id = sha256(seed.as_bytes());
    id.truncate(32);
    for position in [20, 16, 12, 8] {
        id.insert(position, '-');
    }
    id
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// Returns the tag trimmed and in lower case, if it is valid.
fn checked_tag(tag: &str) -> Result<String> {
    let tag = tag.trim().to_lowercase();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if (1..=128).contains(&tag.len()) && tag.chars().all(is_plain) && !is_uuid(&tag) {
        Ok(tag)
    } else {
        Err(bad_request("tags", messages::not_a_tag(tag)))
    }
}

/// Checks each tag, and leaves out repetitions.
pub(super) fn checked(tags: &[String]) -> Result<Vec<String>> {
    if !(1..=MAX_TAGS_AT_ONCE).contains(&tags.len()) {
        let problem = messages::tag_count_out_of_range(MAX_TAGS_AT_ONCE);
        return Err(bad_request("tags", problem));
    }
    let mut tags: Vec<_> = tags
        .iter()
        .map(|tag| checked_tag(tag))
        .collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    tags.retain(|tag| seen.insert(tag.clone()));
    Ok(tags)
}

pub(super) async fn assign(driver: &dyn Driver, request: types::NewTags) -> Result<Response> {
    let builds = of(driver)?;
    let (name, target) = split_reference(&request.target);
    let name = checked_name("target", &name)?;
    let tags = checked(&request.tags)?;
    let target = target.as_deref().unwrap_or(DEFAULT_TAG);
    let reply = types::AssignedTags {
        build_id: Some(builds.assign_tags(&name, target, &tags).await?),
        tags: Some(tags),
    };
    Ok((StatusCode::CREATED, Json(reply)).into_response())
}

pub(super) async fn remove(driver: &dyn Driver, request: types::RemovedTags) -> Result<Response> {
    let builds = of(driver)?;
    let name = checked_name("name", &request.name)?;
    let tags = checked(&request.tags)?;
    if tags.iter().any(|tag| tag == DEFAULT_TAG) {
        return Err(bad_request("tags", messages::default_tag_stays()));
    }
    builds.remove_tags(&name, &tags).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Returns the newest assignment of each tag.
async fn current(driver: &dyn Driver, template: &str) -> Result<Vec<types::TemplateTag>> {
    let mut assignments = of(driver)?.tag_history(&name_in(template)).await?;
    let mut seen = HashSet::new();
    assignments.retain(|assignment| seen.insert(assignment.tag.clone()));
    Ok(assignments)
}

pub(super) async fn list(driver: &dyn Driver, template: &str) -> Result<Response> {
    Ok(Json(current(driver, template).await?).into_response())
}

pub(super) async fn count(driver: &dyn Driver, template: &str) -> Result<Response> {
    let total = current(driver, template).await?.len() as i64;
    Ok(Json(types::TagCount { total }).into_response())
}

#[derive(Deserialize)]
pub(super) struct TagQuery {
    tag: String,
}

pub(super) async fn check(
    driver: &dyn Driver,
    template: &str,
    query: TagQuery,
) -> Result<Response> {
    let tag = checked_tag(&query.tag)?;
    let present = current(driver, template).await?;
    let reply = types::TagCheck {
        exists: present.iter().any(|assignment| assignment.tag == tag),
        normalized_tag: Some(tag),
    };
    Ok(Json(reply).into_response())
}

#[derive(Deserialize)]
pub(super) struct HistoryQuery {
    /// How many assignments earlier pages have had.
    #[serde(default)]
    cursor: usize,
    limit: Option<i64>,
}

pub(super) async fn history(
    driver: &dyn Driver,
    template: &str,
    tag: &str,
    query: HistoryQuery,
) -> Result<Response> {
    let template = name_in(template);
    let tag = checked_tag(tag)?;
    let limit = check_range("limit", query.limit.unwrap_or(PAGE_SIZE), 1, PAGE_SIZE)? as usize;
    let builds = of(driver)?.list_builds(&template).await?;
    let mut assignments = of(driver)?.tag_history(&template).await?;
    assignments.retain(|assignment| assignment.tag == tag);
    let describe = |assignment: &types::TemplateTag| {
        let id = &assignment.build_id;
        let build = builds.iter().find(|build| build.build_id == *id)?;
        Some(json!({
            "assignmentId": uuid_of(&format!("{id} {tag}")), "buildId": id, "assignedAt": assignment.created_at,
            "buildCreatedAt": build.created_at, "buildFinishedAt": build.finished_at,
        }))
    };
    let page = assignments.iter().skip(query.cursor).take(limit);
    let data: Vec<_> = page.filter_map(describe).collect();
    let end = query.cursor.saturating_add(limit);
    let next = (end < assignments.len()).then(|| end.to_string());
    Ok(Json(json!({"data": data, "nextCursor": next})).into_response())
}
