//! Implements `abx upload` and `abx download`. `sync` and `once` copy their files through this
//! module too. Data is first written under a temporary name, and takes its final place only when it
//! is complete.
//!
//! A text-only sandbox is one that abx reaches only through a plugin, which transfers no modes,
//! links or large files. Directories then go through [`plain`], and otherwise through [`tree_up`]
//! and [`tree_down`].

pub mod access;
mod archive;
pub mod file;
mod git;
pub mod ignores;
pub mod pack;
mod plain;
pub mod problems;
pub mod staging;
pub mod tree;
pub mod tree_down;
mod tree_up;

use std::{io, path::Path, time::Duration};

use self::{
    problems::Problems,
    tree::{Stat, Tree},
};
use crate::{
    base::{
        Result, error, local_error, messages,
        results::Transfer,
        secret::random_hex,
        values::{LocalPath, RemotePath, SandboxRef},
    },
    client::{PARTS_SUFFIX, Sandbox, about_path},
    context::Context,
    ops::{files, sandbox::lifecycle},
    ui::signals::Signals,
};

/// How many files are copied at once when a directory cannot be sent as an archive.
const PARALLEL_FILES: usize = 8;
/// The start of every temporary name, so that a user can recognize what `kill -9` leaves behind.
const PARTIAL_PREFIX: &str = ".abx-partial-";
const STDIN: &str = "/dev/stdin";
const STDOUT: &str = "/dev/stdout";
const CHUNK_SIZE: usize = 256 << 10;
/// The time limit for clean-up in the sandbox. It is short, since the network may be what failed.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(3);
/// The script that lists a directory of the sandbox, for `sync`.
pub(crate) const LIST: &str = include_str!("scripts/list.sh");

/// The outcome of an upload of a directory.
pub(crate) struct Sent {
    /// What could not be sent, including what could not be listed.
    pub problems: Problems,
    /// What [`LIST`] printed of the files as they arrived. It may be empty or cut short.
    pub listing: Vec<u8>,
}

impl From<Problems> for Sent {
    fn from(problems: Problems) -> Self {
        let listing = Vec::new();
        Self { problems, listing }
    }
}

/// The modification time that a copied file gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Times {
    /// The file keeps the time of its source.
    Kept,
    /// The file gets the current time, so that build tools see it as newer than anything built
    /// before.
    OfArrival,
}

/// Copies a local file or directory into the sandbox. A `local` of `-` means stdin.
pub async fn upload(
    ctx: &Context,
    sandbox: &SandboxRef,
    local: &LocalPath,
    remote: &RemotePath,
) -> Result<Transfer> {
    let local = &standard_stream(local, STDIN);
    let is_directory = local_metadata(local)?.is_dir();
    // A directory is listed while the first request is under way.
    let listing = is_directory.then(|| Tree::start_reading(ctx, local));
    let sandbox = lifecycle::open_without_renewing(ctx, sandbox).await?;
    let work = async {
        let Some(listing) = listing else {
            return send_file(ctx, &sandbox, local, remote).await;
        };
        let tree = listing.await?;
        let Sent { problems, .. } = send_tree(ctx, &sandbox, &tree, remote, Times::Kept).await?;
        problems.report(&ctx.out)?;
        Ok(Transfer {
            destination: remote.to_string(),
            directory: true,
            files: tree.files(&problems) as i64,
        })
    };
    lifecycle::while_alive(ctx, &sandbox.id, work).await
}

/// Returns the metadata of a local path, following links, or of stdin.
pub(crate) fn local_metadata(local: &LocalPath) -> Result<std::fs::Metadata> {
    // Windows has no path that leads to stdin.
    let metadata = match local.as_os_str() == STDIN {
        // It has no metadata for a pipe or a console either, so an empty file stands in for them.
        true if cfg!(windows) => tempfile::tempfile().and_then(|empty| empty.metadata()),
        true => {
            crate::os::standard_streams::unbuffered(io::stdin()).and_then(|stdin| stdin.metadata())
        }
        false => local.metadata(),
    };
    metadata.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => error::local_path_missing(local),
        _ => local_error(local)(cause),
    })
}

/// Uploads the entries of `tree` into the directory `remote`.
pub(crate) async fn send_tree(
    ctx: &Context,
    sandbox: &Sandbox,
    tree: &Tree,
    remote: &RemotePath,
    times: Times,
) -> Result<Sent> {
    let scratch = remote.join(&temporary_name()?);
    let progress = ctx.out.progress(messages::uploading());
    let mut sent = if !sandbox.capabilities.file_scripts {
        run_with_cleanup(
            sandbox,
            remote,
            None,
            plain::send(ctx, sandbox, tree, remote, progress),
        )
        .await?
        .into()
    } else {
        let work = tree_up::send(sandbox, tree, remote, &scratch, times, progress);
        run_with_cleanup(sandbox, remote, Some(&scratch), work).await?
    };
    sent.problems.extend([tree.problems.clone()]);
    Ok(sent)
}

/// Uploads one file or stream. If `remote` is a directory or ends in `/`, the file goes inside it.
pub(crate) async fn send_file(
    ctx: &Context,
    sandbox: &Sandbox,
    local: &LocalPath,
    remote: &RemotePath,
) -> Result<Transfer> {
    let stat = Stat::from(&local_metadata(local)?);
    let name = temporary_name()?;
    let existing = if remote.ends_with('/') {
        None
    } else {
        sandbox.stat(remote).await.map_err(about_path(remote))?
    };
    let into_directory =
        remote.ends_with('/') || existing.as_ref().is_some_and(|entry| entry.is_dir());
    // A pipe has no mode to copy, so it takes the mode of the file that it replaces. A private file
    // then stays private.
    let replaced = existing
        .filter(|entry| !into_directory && entry.symlink_target.is_none() && entry.mode != 0);
    let mode = if stat.kind.is_file() {
        Some(stat.mode)
    } else {
        replaced.map(|entry| entry.mode & 0o777)
    };
    let destination = match local.file_name() {
        Some(file_name) if into_directory => remote.join(
            file_name
                .to_str()
                .ok_or_else(|| error::local_file_failed(local, messages::name_not_text()))?,
        ),
        _ => remote.clone(),
    };
    let scratch = destination.sibling(&name);
    let work = file::send(
        sandbox,
        local,
        &stat,
        &destination,
        &scratch,
        mode,
        ctx.out.progress(messages::uploading()),
    );
    run_with_cleanup(sandbox, &destination, Some(&scratch), work).await?;
    Ok(Transfer {
        destination: destination.to_string(),
        directory: false,
        files: 1,
    })
}

/// Copies a file or directory out of the sandbox. A `local` of `-` means stdout.
pub async fn download(
    ctx: &Context,
    sandbox: &SandboxRef,
    remote: &RemotePath,
    local: &LocalPath,
) -> Result<Transfer> {
    let sandbox = lifecycle::open_without_renewing(ctx, sandbox).await?;
    lifecycle::while_alive(ctx, &sandbox.id, fetch(ctx, &sandbox, remote, local, false)).await
}

/// Downloads from a sandbox that is already open. With `spares_repositories`, every `.git` inside a
/// downloaded directory is left out.
pub(crate) async fn fetch(
    ctx: &Context,
    sandbox: &Sandbox,
    remote: &RemotePath,
    local: &LocalPath,
    spares_repositories: bool,
) -> Result<Transfer> {
    let entry = files::existing(sandbox, remote).await?;
    let local = &standard_stream(local, STDOUT);
    if is_stdout(local) {
        ctx.out.leave_stdout_to_data();
    }
    let progress = ctx.out.progress(messages::downloading(remote));
    if entry.is_dir() {
        if is_stdout(local) {
            return Err(error::local_file_failed(local, messages::kinds_differ()));
        }
        let scratch = format!("/tmp/{}", temporary_name()?)
            .parse()
            .map_err(error::malformed_reply)?;
        let work = async {
            let mut staging =
                staging::Staging::new(local, if entry.mode == 0 { 0o777 } else { entry.mode })?;
            staging.spares_repositories = spares_repositories;
            let _sweeper = staging.sweeper();
            let staging = match sandbox.capabilities.file_scripts {
                true => tree_down::fetch(sandbox, remote, &scratch, staging, &progress).await?,
                false => plain::fetch(sandbox, remote, staging, &progress).await?,
            };
            staging.move_into_place()
        };
        let (files, problems) = run_with_cleanup(
            sandbox,
            remote,
            sandbox.capabilities.file_scripts.then_some(&scratch),
            work,
        )
        .await?;
        drop(progress);
        problems.report(&ctx.out)?;
        return Ok(Transfer {
            destination: local.to_string(),
            directory: true,
            files: files as i64,
        });
    }
    // Take the file's name from the path that the user typed, because a name from the sandbox
    // cannot be trusted.
    let destination = match remote.file_name() {
        Some(name) if local.is_dir() || local.to_string().ends_with(std::path::is_separator) => {
            local.join(name)
        }
        _ => local.to_path_buf(),
    };
    run_with_cleanup(
        sandbox,
        remote,
        None,
        file::fetch(sandbox, remote, &entry, &destination, progress),
    )
    .await?;
    Ok(Transfer {
        destination: destination.display().to_string(),
        directory: false,
        files: 1,
    })
}

pub(crate) fn is_stdout(path: &Path) -> bool {
    [STDOUT, "/dev/fd/1", "/proc/self/fd/1"]
        .iter()
        .any(|name| path == Path::new(name))
}

/// Replaces the path `-` with `stream`.
fn standard_stream(path: &LocalPath, stream: &str) -> LocalPath {
    if path.as_os_str() == "-" {
        LocalPath(stream.into())
    } else {
        path.clone()
    }
}

/// Runs `work`, and removes `scratch` from the sandbox after a failure or a signal.
pub(crate) async fn run_with_cleanup<T>(
    sandbox: &Sandbox,
    remote: &RemotePath,
    scratch: Option<&RemotePath>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    // Keep listening through the clean-up, so that no caller sees the signal and cancels it.
    let mut signals = Signals::listen()?;
    let outcome = signals.race(work).await;
    if let (Err(_), Some(scratch)) = (&outcome, scratch) {
        remove_scratch(sandbox, scratch).await;
    }
    outcome.map_err(about_path(remote)).map_err(|mut error| {
        // Take the temporary name out of the message, because it means nothing to the user.
        if let Some(name) = scratch.and_then(RemotePath::file_name) {
            let message = error
                .message
                .replace(&format!("{name}{PARTS_SUFFIX}"), name);
            error.message = message
                .replace(&format!("/{name}"), "")
                .replace(name, remote);
        }
        error
    })
}

/// Tries to remove a temporary path from the sandbox, and the parts of an upload to it.
async fn remove_scratch(sandbox: &Sandbox, scratch: &str) {
    let remove = async |path: &str| {
        // A request that was cancelled a moment ago may still be adding files there.
        for _ in 0..3 {
            _ = sandbox.remove(path).await;
            if !matches!(sandbox.stat(path).await, Ok(Some(_))) {
                break;
            }
        }
    };
    let parts = format!("{scratch}{PARTS_SUFFIX}");
    _ = tokio::time::timeout(
        CLEAN_UP_TIMEOUT,
        futures::future::join(remove(scratch), remove(&parts)),
    )
    .await;
}

pub(crate) fn temporary_name() -> Result<String> {
    Ok(format!("{PARTIAL_PREFIX}{}", random_hex::<8>()?))
}

/// Returns the nine permission bits, or the usual defaults on a system that has none.
pub(crate) fn mode_of(metadata: &std::fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o777;
    #[cfg(not(unix))]
    return if metadata.is_dir() { 0o755 } else { 0o644 };
}
