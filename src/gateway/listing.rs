//! The gateway's handlers that list sandboxes and snapshots. A driver returns a whole list, and
//! this module filters it, sorts it and splits it into pages.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Extension, Json,
    response::{IntoResponse, Response},
};
use http::HeaderMap;
use serde::Deserialize;

use super::{
    Driver,
    platform::{DriverState, QueryParams, bad_request, check_range, sandbox_json},
};
use crate::{
    base::{
        Result, Timestamp, error, locked, messages, results::SandboxState, values::MetadataFilter,
    },
    client::{NEXT_TOKEN_HEADER, PAGE_SIZE, api::types},
};

/// How long a cached list may supply later pages. Asking the driver for the whole list for each
/// page would take quadratic time.
const MAX_CURSOR_AGE: Duration = Duration::from_secs(2);
const MAX_CURSORS: usize = 8;

#[derive(Clone, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ListQuery {
    metadata: Option<String>,
    state: Option<String>,
    started_after: Option<Timestamp>,
    template: Option<String>,
    order: Option<String>,
    #[serde(rename = "sandboxID")]
    sandbox_id: Option<String>,
    name: Option<String>,
    limit: Option<i64>,
    next_token: Option<String>,
}

/// The entries that have yet to be sent, in order, each with its sort key.
type Remaining<T> = VecDeque<(String, T)>;

/// The cached remainder of a list, and the query that is expected to ask for its next page.
pub struct Cursor {
    next: ListQuery,
    listed_at: Instant,
    remaining: Remaining<types::ListedSandbox>,
}

pub type Cursors = Arc<Mutex<VecDeque<Cursor>>>;

/// Answers `GET /v2/sandboxes` with one page, newest first unless the query asks otherwise.
pub async fn sandboxes(
    driver: DriverState,
    Extension(cursors): Extension<Cursors>,
    QueryParams(query): QueryParams<ListQuery>,
) -> Result<Response> {
    let cached = {
        let mut cursors = locked(&cursors);
        cursors.retain(|cursor| cursor.listed_at.elapsed() < MAX_CURSOR_AGE);
        cursors
            .iter()
            .position(|cursor| cursor.next == query)
            .and_then(|index| cursors.remove(index))
    };
    let (mut remaining, listed_at) = match cached {
        Some(cursor) => (cursor.remaining, cursor.listed_at),
        None => {
            let key = |listed: &types::ListedSandbox| {
                format!(
                    "{:015}-{}",
                    listed.started_at.unwrap_or_default().millis(),
                    listed.sandbox_id
                )
            };
            let descending = query.order.as_deref() != Some("asc");
            (
                sorted_after_token(
                    matching_sandboxes(&**driver, &query).await?,
                    key,
                    descending,
                    &query,
                ),
                Instant::now(),
            )
        }
    };
    let (headers, found) = take_page(&mut remaining, &query)?;
    if let Some(token) = headers.get(NEXT_TOKEN_HEADER) {
        let next = ListQuery {
            next_token: token.to_str().ok().map(Into::into),
            ..query
        };
        let mut cursors = locked(&cursors);
        cursors.push_front(Cursor {
            next,
            listed_at,
            remaining,
        });
        cursors.truncate(MAX_CURSORS);
    }
    Ok((
        headers,
        Json(found.iter().map(sandbox_json).collect::<Result<Vec<_>>>()?),
    )
        .into_response())
}

/// Answers the older `GET /sandboxes`, which has no pages and omits paused sandboxes.
pub async fn running(
    driver: DriverState,
    QueryParams(query): QueryParams<ListQuery>,
) -> Result<Response> {
    let found = matching_sandboxes(
        &**driver,
        &ListQuery {
            state: Some("running".into()),
            ..query
        },
    )
    .await?;
    Ok(Json(found.iter().map(sandbox_json).collect::<Result<Vec<_>>>()?).into_response())
}

async fn matching_sandboxes(
    driver: &dyn Driver,
    query: &ListQuery,
) -> Result<Vec<types::ListedSandbox>> {
    let filter = query
        .metadata
        .as_deref()
        .map(|text| MetadataFilter::from_query(text).ok_or_else(messages::not_a_filter));
    let filter = filter
        .transpose()
        .map_err(|problem| bad_request("metadata", problem))?;
    let mut found = driver.list().await?;
    found.retain(|listed| {
        filter
            .as_ref()
            .is_none_or(|filter| filter.matches(listed.metadata.as_ref()))
            && query.state.as_ref().is_none_or(|states| {
                states
                    .split(',')
                    .any(|state| state == state_for_filter(listed))
            })
            && query.started_after <= listed.started_at
            && (query.template.is_none()
                || [&listed.template_id, &listed.alias].contains(&&query.template))
    });
    Ok(found)
}

/// Returns the state that a filter compares. A plugin's `creating` and `error` count as `running`,
/// because no client can ask for them and such a sandbox would otherwise be hidden.
fn state_for_filter(listed: &types::ListedSandbox) -> &str {
    listed
        .state
        .as_ref()
        .map(SandboxState::as_str)
        .filter(|state| !["creating", "error"].contains(state))
        .unwrap_or("running")
}

pub async fn snapshots(
    driver: DriverState,
    QueryParams(query): QueryParams<ListQuery>,
) -> Result<Response> {
    let found = super::driver::snapshots(&**driver)?
        .list_snapshots(query.sandbox_id.as_deref(), query.name.as_deref())
        .await?;
    let mut remaining = sorted_after_token(
        found,
        |snapshot| snapshot.snapshot_id.clone(),
        false,
        &query,
    );
    let (headers, found) = take_page(&mut remaining, &query)?;
    Ok((headers, Json(found)).into_response())
}

pub async fn secrets(
    driver: DriverState,
    QueryParams(query): QueryParams<ListQuery>,
) -> Result<Response> {
    let found = super::secrets::of(&**driver)?.list_secrets().await?;
    let mut remaining = sorted_after_token(found, |secret| secret.name.clone(), false, &query);
    let (headers, found) = take_page(&mut remaining, &query)?;
    Ok((headers, Json(found)).into_response())
}

/// Answers with the page of `entries` that the query asks for, in the order of `key`.
pub fn page<T: serde::Serialize>(
    entries: Vec<T>,
    key: impl Fn(&T) -> String,
    descending: bool,
    query: &ListQuery,
) -> Result<Response> {
    let mut remaining = sorted_after_token(entries, key, descending, query);
    let (headers, found) = take_page(&mut remaining, query)?;
    Ok((headers, Json(found)).into_response())
}

/// Sorts the entries by key, and keeps those after the query's page token. The token is the last
/// key that was sent, so deleting an entry between two requests does not shift the next page.
fn sorted_after_token<T>(
    entries: Vec<T>,
    key: impl Fn(&T) -> String,
    descending: bool,
    query: &ListQuery,
) -> Remaining<T> {
    let order = |a: &String, b: &String| if descending { b.cmp(a) } else { a.cmp(b) };
    let mut keyed: Vec<_> = entries
        .into_iter()
        .map(|entry| (key(&entry), entry))
        .collect();
    keyed.retain(|(key, _)| {
        query
            .next_token
            .as_ref()
            .is_none_or(|last| order(key, last).is_gt())
    });
    keyed.sort_by(|a, b| order(&a.0, &b.0));
    keyed.into()
}

/// Removes one page from `remaining`. The returned headers have the next token if entries are left.
fn take_page<T>(remaining: &mut Remaining<T>, query: &ListQuery) -> Result<(HeaderMap, Vec<T>)> {
    let size = check_range("limit", query.limit.unwrap_or(PAGE_SIZE), 1, PAGE_SIZE)? as usize;
    let mut headers = HeaderMap::new();
    if remaining.len() > size {
        headers.insert(
            NEXT_TOKEN_HEADER,
            (&remaining[size - 1].0)
                .try_into()
                .map_err(error::system_failure)?,
        );
    }
    Ok((
        headers,
        remaining
            .drain(..size.min(remaining.len()))
            .map(|(_, entry)| entry)
            .collect(),
    ))
}
