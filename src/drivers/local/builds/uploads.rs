//! Receives the archives that a build's `COPY` steps unpack. Each is stored under the hash that the
//! client gave it, and only a sandbox ever opens it.
//!
//! E2B's clients send no API key with an upload. Its link has a token instead, which is good for one
//! hash of one template until it expires.

use std::{io::Write, path::PathBuf, time::Duration};

use aws_lc_rs::hmac;
use axum::body::Body;
use futures::TryStreamExt;

use super::bad_request;
use crate::{
    base::{Result, Secret, Timestamp, messages},
    drivers::local::{
        Local,
        state::templates::{Template, WAITING_HOURS},
    },
};

const MAX_BYTES: usize = 4_000_000_000;
/// How long an upload may send nothing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Returns where the upload with this hash is, or would be.
pub fn path(local: &Local, template: &str, hash: &str) -> Result<PathBuf> {
    let is_digit = |c| matches!(c, '0'..='9' | 'a'..='f');
    if hash.len() == 64 && hash.chars().all(is_digit) {
        Ok(local.templates.uploads(template).join(hash))
    } else {
        Err(bad_request("filesHash", messages::not_a_files_hash()))
    }
}

fn token(template: &Template, hash: &str, expiry: i64) -> Option<Secret> {
    let key = template.upload_key.as_ref()?.expose().as_bytes();
    let key = hmac::Key::new(hmac::HMAC_SHA256, key);
    let signature = hmac::sign(&key, format!("{hash} {expiry}").as_bytes());
    Some(Secret::new(format!("{expiry}.{}", hex::encode(signature))))
}

/// Returns whether the upload is stored already, and a token for it.
pub fn permit(local: &Local, template: &Template, hash: &str) -> Result<(bool, Secret)> {
    let is_present = path(local, &template.name, hash)?.exists();
    let expiry = Timestamp::in_seconds(WAITING_HOURS * 3600).seconds();
    let token = token(template, hash, expiry);
    let token = token.ok_or_else(|| bad_request("templateID", messages::no_build_requested()))?;
    Ok((is_present, token))
}

pub async fn store(local: &Local, name: &str, hash: &str, offered: &str, body: Body) -> Result<()> {
    let expected = || {
        let expiry = offered.split_once('.')?.0.parse().ok();
        let expiry = expiry.filter(|expiry| *expiry > Timestamp::now().seconds())?;
        token(&local.template(name).ok()??, hash, expiry)
    };
    if !expected().is_some_and(|token| token.matches(offered.as_bytes())) {
        return Err(bad_request("token", messages::upload_link_invalid()).with_status(403));
    }
    let path = path(local, name, hash)?;
    let directory = local.templates.uploads(name);
    // If this fails, because the template has just been deleted, so does the next call.
    _ = std::fs::create_dir(&directory);
    let mut draft = tempfile::NamedTempFile::new_in(directory).map_err(local.state_error())?;
    let mut chunks = body.into_data_stream();
    let mut length = 0;
    let too_slow = |_| bad_request("body", messages::body_too_slow(IDLE_TIMEOUT.as_secs()));
    while let Some(chunk) = tokio::time::timeout(IDLE_TIMEOUT, chunks.try_next())
        .await
        .map_err(too_slow)?
        .map_err(|cause| bad_request("body", cause.to_string()))?
    {
        length = chunk.len().saturating_add(length);
        if length > MAX_BYTES {
            return Err(bad_request("body", messages::larger_than("4 GB")).with_status(413));
        }
        draft.write_all(&chunk).map_err(local.state_error())?;
    }
    // A client never sends an upload again that is present, so a crash must not leave half of one.
    let synced = draft.as_file().sync_all();
    let stored = synced.and_then(|()| Ok(draft.persist(path).map(drop)?));
    stored.map_err(local.state_error())
}
