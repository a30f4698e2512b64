//! The gateway's routes for logs and metrics. A driver returns all of one sandbox's lines or
//! samples, and this module filters them and gives them the form of each route.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, Router, routing::get};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Driver,
    driver::diagnostics,
    platform::{DriverState, PathId, QueryParams, bad_request, check_range},
};
use crate::{
    base::{Result, Timestamp, error::Code, messages, results::SandboxState, values::Pairs},
    client::api::types,
};

const MAX_LOG_ENTRIES: i64 = 1000;
const MAX_SANDBOX_IDS: i64 = 100;

pub fn routes() -> Router<Arc<dyn Driver>> {
    Router::new()
        .route("/sandboxes/{id}/logs", get(log_lines))
        .route("/v2/sandboxes/{id}/logs", get(log_entries))
        .route("/sandboxes/{id}/metrics", get(metrics))
        .route("/sandboxes/metrics", get(latest_metrics))
}

#[derive(Deserialize)]
struct LineQuery {
    /// In Unix milliseconds.
    start: Option<i64>,
    limit: Option<usize>,
}

async fn log_lines(
    driver: DriverState,
    PathId(id): PathId,
    QueryParams(query): QueryParams<LineQuery>,
) -> Result<Json<Value>> {
    let mut lines = diagnostics(&**driver)?.logs(&id, query.start).await?;
    lines.truncate(query.limit.unwrap_or(usize::MAX));
    Ok(Json(json!({"logs": lines, "logEntries": []})))
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, PartialOrd, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Debug,
    #[default]
    Info,
    #[serde(alias = "warning")]
    Warn,
    Error,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Forward,
    Backward,
}

#[derive(Deserialize)]
struct EntryQuery {
    /// The time to start from, in Unix milliseconds and in the query's direction.
    cursor: Option<i64>,
    direction: Option<Direction>,
    level: Option<Level>,
    limit: Option<i64>,
    search: Option<String>,
}

#[derive(serde::Serialize)]
struct Entry {
    timestamp: Timestamp,
    level: Level,
    message: String,
    fields: Pairs,
}

impl From<types::LogLine> for Entry {
    /// A line that is not a JSON object becomes the message.
    fn from(log: types::LogLine) -> Self {
        let line = log.line.unwrap_or_default();
        let mut fields: Map<String, Value> = serde_json::from_str(&line).unwrap_or_default();
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let level = fields
            .remove("level")
            .and_then(|level| Level::deserialize(level).ok());
        Self {
            timestamp: log.timestamp.unwrap_or_default(),
            level: level.unwrap_or_default(),
            message: fields.remove("message").map_or(line, text),
            fields: fields
                .into_iter()
                .map(|(name, value)| (name, text(value)))
                .collect(),
        }
    }
}

async fn log_entries(
    driver: DriverState,
    PathId(id): PathId,
    QueryParams(query): QueryParams<EntryQuery>,
) -> Result<Json<Value>> {
    let limit = check_range(
        "limit",
        query.limit.unwrap_or(MAX_LOG_ENTRIES),
        0,
        MAX_LOG_ENTRIES,
    )?;
    let is_backward = query.direction == Some(Direction::Backward);
    let start = query.cursor.filter(|_| !is_backward);
    let end = query.cursor.filter(|_| is_backward).unwrap_or(i64::MAX);
    let lines = diagnostics(&**driver)?.logs(&id, start).await?;
    let mut entries: Vec<_> = lines.into_iter().map(Entry::from).collect();
    entries.retain(|entry| {
        entry.timestamp.millis() <= end
            && Some(entry.level) >= query.level
            && entry
                .message
                .contains(query.search.as_deref().unwrap_or_default())
    });
    if is_backward {
        entries.reverse();
    }
    entries.truncate(limit as usize);
    Ok(Json(json!({"logs": entries})))
}

/// In Unix seconds.
#[derive(Deserialize)]
struct Period {
    start: Option<i64>,
    end: Option<i64>,
}

async fn metrics(
    driver: DriverState,
    PathId(id): PathId,
    QueryParams(period): QueryParams<Period>,
) -> Result<Json<Vec<types::Metric>>> {
    let mut samples = diagnostics(&**driver)?.metrics(&id).await?;
    let wanted = period.start.unwrap_or(i64::MIN)..=period.end.unwrap_or(i64::MAX);
    samples.retain(|sample| {
        sample
            .timestamp_unix
            .is_none_or(|seconds| wanted.contains(&seconds))
    });
    Ok(Json(samples))
}

#[derive(Deserialize)]
struct SandboxIds {
    sandbox_ids: String,
}

/// Answers with the latest sample of each sandbox. One that does not run is left out.
async fn latest_metrics(
    driver: DriverState,
    QueryParams(query): QueryParams<SandboxIds>,
) -> Result<Json<Value>> {
    let diagnostics = diagnostics(&**driver)?;
    let ids: Vec<_> = query.sandbox_ids.split(',').collect();
    if ids.len() as i64 > MAX_SANDBOX_IDS {
        return Err(bad_request(
            "sandbox_ids",
            messages::too_many_entries(MAX_SANDBOX_IDS),
        ));
    }
    let mut latest = BTreeMap::new();
    for text in ids {
        let id = text
            .parse()
            .map_err(|problem| bad_request("sandbox_ids", problem))?;
        let samples = async {
            match driver.get(&id).await?.state {
                Some(SandboxState::Paused) => Ok(Vec::new()),
                _ => diagnostics.metrics(&id).await,
            }
        };
        match samples.await {
            Err(error) if error.code == Code::SandboxNotFound || error.has_status(404) => {}
            samples => latest.extend(samples?.pop().map(|sample| (text, sample))),
        }
    }
    Ok(Json(json!({"sandboxes": latest})))
}
