//! The routes that list: filtering, ordering and paging.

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
    platform::{Options, Shared, bad_request, described, within},
};
use crate::{
    base::{
        Result, Timestamp, error, locked, messages, results::SandboxState, values::MetadataFilter,
    },
    client::{NEXT_TOKEN_HEADER, PAGE_SIZE, api::types},
};

/// How old a later page may be. Asking the driver for each page would take quadratic time.
const CURSOR_AGE: Duration = Duration::from_secs(2);
const MOST_CURSORS: usize = 8;

#[derive(Clone, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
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

/// The entries that have yet to be sent, in order, each with its key.
type Rest<T> = VecDeque<(String, T)>;

/// What is left of a list, for the request that is expected next.
pub struct Cursor {
    next: Listing,
    listed_at: Instant,
    rest: Rest<types::ListedSandbox>,
}

pub type Cursors = Arc<Mutex<VecDeque<Cursor>>>;

pub async fn sandboxes<D: Driver>(
    driver: Shared<D>,
    Extension(cursors): Extension<Cursors>,
    Options(query): Options<Listing>,
) -> Result<Response> {
    let kept = {
        let mut cursors = locked(&cursors);
        cursors.retain(|cursor| cursor.listed_at.elapsed() < CURSOR_AGE);
        cursors
            .iter()
            .position(|cursor| cursor.next == query)
            .and_then(|index| cursors.remove(index))
    };
    let (mut rest, listed_at) = match kept {
        Some(cursor) => (cursor.rest, cursor.listed_at),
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
                after_token(matching(&**driver, &query).await?, key, descending, &query),
                Instant::now(),
            )
        }
    };
    let (headers, found) = page(&mut rest, &query)?;
    if let Some(token) = headers.get(NEXT_TOKEN_HEADER) {
        let (next, mut cursors) = (
            Listing {
                next_token: token.to_str().ok().map(Into::into),
                ..query
            },
            locked(&cursors),
        );
        cursors.push_front(Cursor {
            next,
            listed_at,
            rest,
        });
        cursors.truncate(MOST_CURSORS);
    }
    Ok((
        headers,
        Json(found.iter().map(described).collect::<Result<Vec<_>>>()?),
    )
        .into_response())
}

/// The older form, which has no pages and no paused sandboxes.
pub async fn running<D: Driver>(
    driver: Shared<D>,
    Options(query): Options<Listing>,
) -> Result<Response> {
    let found = matching(
        &**driver,
        &Listing {
            state: Some("running".into()),
            ..query
        },
    )
    .await?;
    Ok(Json(found.iter().map(described).collect::<Result<Vec<_>>>()?).into_response())
}

async fn matching(driver: &impl Driver, query: &Listing) -> Result<Vec<types::ListedSandbox>> {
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
            && query
                .state
                .as_ref()
                .is_none_or(|states| states.split(',').any(|state| state == filed_under(listed)))
            && query.started_after <= listed.started_at
            && (query.template.is_none()
                || [&listed.template_id, &listed.alias].contains(&&query.template))
    });
    Ok(found)
}

/// A plugin has two states that no client can ask for, and such a sandbox must not go unseen.
fn filed_under(listed: &types::ListedSandbox) -> &str {
    listed
        .state
        .as_ref()
        .map(SandboxState::as_str)
        .filter(|state| !["creating", "error"].contains(state))
        .unwrap_or("running")
}

pub async fn snapshots<D: Driver>(
    driver: Shared<D>,
    Options(query): Options<Listing>,
) -> Result<Response> {
    let found = driver
        .snapshots(query.sandbox_id.as_deref(), query.name.as_deref())
        .await?;
    let mut rest = after_token(
        found,
        |snapshot| snapshot.snapshot_id.clone(),
        false,
        &query,
    );
    let (headers, found) = page(&mut rest, &query)?;
    Ok((headers, Json(found)).into_response())
}

/// The token is the last key that was sent, so entries that go between two pages shift nothing.
fn after_token<T>(
    entries: Vec<T>,
    key: impl Fn(&T) -> String,
    descending: bool,
    query: &Listing,
) -> Rest<T> {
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

fn page<T>(rest: &mut Rest<T>, query: &Listing) -> Result<(HeaderMap, Vec<T>)> {
    let size = within("limit", query.limit.unwrap_or(PAGE_SIZE), 1, PAGE_SIZE)? as usize;
    let mut headers = HeaderMap::new();
    if rest.len() > size {
        headers.insert(
            NEXT_TOKEN_HEADER,
            (&rest[size - 1].0)
                .try_into()
                .map_err(error::system_failure)?,
        );
    }
    Ok((
        headers,
        rest.drain(..size.min(rest.len()))
            .map(|(_, entry)| entry)
            .collect(),
    ))
}
