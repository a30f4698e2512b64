//! Operations on a sandbox's files, for the file commands and the MCP tools. The submodules copy
//! files in and out.
//!
//! This file has the operations for which the answer of envd, the daemon that serves a sandbox's
//! files, would mislead. On Alibaba envd lists a missing directory as empty.

pub mod once;
pub mod sync;
pub mod transfer;

use super::sandbox::{lifecycle::open_without_renewing, scripts};
use crate::{
    base::{
        Result, error, messages,
        results::{Descendants, DirectoryEntry, EntryKind},
        values::{RemotePath, SandboxRef},
    },
    client::{Sandbox, about_path, envd::filesystem::EntryInfo},
    context::Context,
};

pub async fn list(
    ctx: &Context,
    sandbox: &SandboxRef,
    path: &RemotePath,
) -> Result<Vec<DirectoryEntry>> {
    let entries = entries(&open_without_renewing(ctx, sandbox).await?, path)
        .await?
        .into_iter();
    Ok(entries
        .map(|entry| DirectoryEntry {
            type_: kind(&entry),
            size: entry.size,
            name: entry.name,
        })
        .collect())
}

/// Returns the paths of `path` and of everything up to five levels below it, sorted.
pub async fn list_recursively(
    ctx: &Context,
    sandbox: &SandboxRef,
    path: &RemotePath,
) -> Result<Descendants> {
    let sandbox = open_without_renewing(ctx, sandbox).await?;
    // The default, `~`, is listed under its absolute path, which depends on the image.
    let start = if &**path == "~" {
        String::new()
    } else {
        path.for_script()
    };
    let lines = scripts::lines(
        &sandbox,
        include_str!("list_recursively.sh"),
        std::slice::from_ref(&start),
    )
    .await?;
    let entries: Vec<String> = lines
        .into_iter()
        .map(|mut line| line.rest())
        .collect::<Result<_>>()?;
    let home = entries.first().filter(|_| start.is_empty());
    Ok(Descendants {
        path: home.cloned().unwrap_or_else(|| path.to_string()),
        entries,
    })
}

/// Returns a directory's entries, sorted by name. It fails if `path` is missing or not a directory.
pub(crate) async fn entries(sandbox: &Sandbox, path: &str) -> Result<Vec<EntryInfo>> {
    let mut entries = sandbox.list_dir(path).await.map_err(about_path(path))?;
    if entries.is_empty() && !existing(sandbox, path).await?.is_dir() {
        return Err(error::remote_file_failed(path, messages::not_a_directory()));
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// Returns the metadata of `path`, or an error if it does not exist.
pub(crate) async fn existing(sandbox: &Sandbox, path: &str) -> Result<EntryInfo> {
    sandbox
        .stat(path)
        .await
        .map_err(about_path(path))?
        .ok_or_else(|| error::remote_path_missing(path))
}

pub(crate) fn kind(entry: &EntryInfo) -> EntryKind {
    if entry.is_dir() {
        EntryKind::Directory
    } else {
        EntryKind::File
    }
}
