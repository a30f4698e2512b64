//! Uploads or downloads a single file, for the parent module and for the modules that copy a
//! directory file by file. The data goes through envd, the daemon that serves a sandbox's files.

use std::{
    fs::{self, File, Metadata},
    io::{self, Seek},
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::io::AsyncWriteExt;

use super::{
    PARTIAL_PREFIX, STDIN,
    access::Access,
    is_stdout, local_error, pack,
    problems::Problems,
    staging,
    tree::{Contents, Stat, Tree},
};
use crate::{
    base::{Result, error, messages, values::RemotePath},
    client::{Sandbox, envd::filesystem::EntryInfo},
    ops::{files, sandbox::scripts::Script},
    os::standard_streams::unbuffered,
    ui::{Progress, write_error},
};

/// The mode that envd gives a new file.
const DEFAULT_MODE: u32 = 0o644;

/// Uploads `local` to `scratch`, sets its `mode`, and renames it to `destination`.
pub async fn send(
    sandbox: &Sandbox,
    local: &Path,
    stat: &Stat,
    destination: &RemotePath,
    scratch: &RemotePath,
    mode: Option<u32>,
    progress: Progress,
) -> Result<()> {
    progress.at(local);
    // A plugin receives a file whole or not at all, so it needs no temporary name.
    if !sandbox.capabilities.streamed_files {
        super::plain::warn_of_modes(sandbox, [stat].into_iter());
        return write_in_place(sandbox, local, stat, destination, &progress).await;
    }
    write_in_place(sandbox, local, stat, scratch, &progress).await?;
    if let Some(mode) = mode.filter(|mode| *mode != DEFAULT_MODE) {
        let mode = format!("{mode:o}");
        let chmod = r#"chmod "$1" "$2""#;
        if Script::posix(chmod, &[&mode, &scratch.for_script()])
            .output(sandbox)
            .await
            .is_err()
        {
            let access = Access::to_read(sandbox, &scratch.sibling(".")).await?;
            let name = scratch.file_name().unwrap_or_default();
            access.run(chmod, &[mode, name.into()]).await?.1.check()?;
        }
    }
    sandbox.rename(scratch, destination).await
}

/// Uploads the contents of `local` directly to `remote`.
async fn write_in_place(
    sandbox: &Sandbox,
    local: &Path,
    stat: &Stat,
    remote: &str,
    progress: &Progress,
) -> Result<()> {
    let is_stdin = local == Path::new(STDIN);
    let can_reread = stat.kind.is_file() && !is_stdin;
    // Do not announce a length of 0, because files under /proc report that size and have content.
    let length = Some(stat.size).filter(|length| can_reread && *length > 0);
    let path = local.to_owned();
    let progress = progress.clone();
    let opened = AtomicBool::new(false);
    let write = move |pipe: &mut pack::Pipe| {
        if opened.swap(true, Ordering::Relaxed) && !can_reread {
            return Err(error::local_file_failed(
                path.display(),
                messages::cannot_reread(),
            ));
        }
        let file = if is_stdin {
            unbuffered(io::stdin())
        } else {
            File::open(&path)
        }
        .map_err(local_error(&path))?;
        let mut source = pack::ProgressReader::new(file, length, &progress);
        // Bypass the buffer for a pipe. Slow input would wait in it, and the upload would look
        // stalled.
        let copied = if can_reread {
            io::copy(&mut source, pipe)
        } else {
            io::copy(&mut source, pipe.get_mut())
        };
        copied.map(drop).map_err(local_error(&path))
    };
    pack::upload(sandbox, remote, length, write).await
}

/// Uploads one file of a tree directly to `remote`. A failure to read the local file is returned in
/// the problems, so that the other files can go on.
pub async fn put_entry(
    sandbox: &Sandbox,
    tree: &Tree,
    name: &Path,
    remote: &str,
    progress: &Progress,
) -> Result<Problems> {
    progress.at(name);
    let mut problems = Problems::default();
    match tree.open(name) {
        Err(cause) => problems.add_local(name, &cause),
        Ok((Contents::Small(bytes), _)) => {
            progress.add(bytes.len());
            sandbox.write_bytes(remote, bytes).await?;
        }
        Ok((Contents::Large(file), metadata)) => {
            let length = metadata.len();
            let file = std::sync::Mutex::new(file);
            let read_failure = Arc::new(OnceLock::new());
            let write = {
                let read_failure = read_failure.clone();
                let name = name.to_owned();
                let progress = progress.clone();
                move |pipe: &mut pack::Pipe| {
                    // The lock keeps the reader of an earlier try from moving the position in the file.
                    let mut file = crate::base::locked(&file);
                    file.rewind().map_err(local_error(&name))?;
                    let mut source = pack::ProgressReader::new(&*file, Some(length), &progress);
                    let copied = io::copy(&mut source, pipe).map(drop).inspect_err(|cause| {
                        // A broken pipe means that the request has ended, which is no fault of the file.
                        if cause.kind() != io::ErrorKind::BrokenPipe {
                            _ = read_failure.set(cause.to_string());
                        }
                    });
                    copied.map_err(local_error(&name))
                }
            };
            match (
                pack::upload(sandbox, remote, Some(length), write).await,
                read_failure.get(),
            ) {
                (Err(_), Some(cause)) => problems.failed(name, cause),
                (outcome, _) => outcome?,
            }
        }
    }
    Ok(problems)
}

/// Downloads the file `remote`, whose metadata is `entry`. It is written under a temporary name,
/// and replaces `destination` only when complete.
pub async fn fetch(
    sandbox: &Sandbox,
    remote: &str,
    entry: &EntryInfo,
    destination: &Path,
    progress: Progress,
) -> Result<()> {
    let failed = local_error(destination);
    let existing = fs::symlink_metadata(destination).ok();
    // A device or a pipe, such as /dev/stdout, is written to and not replaced.
    let is_stream = |found: &Metadata| match found.is_symlink() {
        true => destination.starts_with("/dev") || destination.starts_with("/proc"),
        false => !found.is_file(),
    };
    let before = size_of(sandbox, entry).await?;
    if is_stdout(destination) || existing.as_ref().is_some_and(is_stream) {
        let stream = match is_stdout(destination) {
            true => unbuffered(io::stdout()).map(Into::into),
            false => {
                tokio::fs::File::options()
                    .append(true)
                    .open(destination)
                    .await
            }
        };
        let stream = stream.map_err(&failed)?;
        let received = copy_down(sandbox, remote, stream, destination, &progress).await?;
        return check_length(sandbox, remote, before, received).await;
    }
    let parent = destination
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map_err(&failed)?;
    let mode = if entry.mode == 0 {
        DEFAULT_MODE
    } else {
        entry.mode
    };
    let mode = existing.map_or(mode, |old| staging::restrict_mode(mode, &old));
    let create = |path: &Path| staging::create_file(path, mode);
    let (file, partial) = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .make_in(parent, create)
        .map_err(&failed)?
        .into_parts();
    let received = copy_down(sandbox, remote, file.into(), destination, &progress).await?;
    check_length(sandbox, remote, before, received).await?;
    partial
        .persist(destination)
        .map_err(|failure| failed(failure.error))
}

/// Returns the size of a file, or of a link's target. For a link, envd gives the size of the link
/// itself.
async fn size_of(sandbox: &Sandbox, entry: &EntryInfo) -> Result<u64> {
    let target = match &entry.symlink_target {
        Some(target) => sandbox.stat(target).await?,
        None => None,
    };
    Ok(target
        .as_ref()
        .unwrap_or(entry)
        .size
        .try_into()
        .unwrap_or(0))
}

/// Fails unless `received` lies between the file's sizes before and after the download, since it
/// may have grown or shrunk meanwhile. A reply without a length may have been cut short, or be a
/// proxy's error page. A size of 0 is not checked, because files under /proc always report that.
async fn check_length(sandbox: &Sandbox, remote: &str, before: u64, received: u64) -> Result<()> {
    if before == received || before == 0 || !sandbox.capabilities.streamed_files {
        return Ok(());
    }
    let after = size_of(sandbox, &files::existing(sandbox, remote).await?).await?;
    let is_explained = (before.min(after)..=before.max(after)).contains(&received);
    if is_explained {
        Ok(())
    } else {
        Err(error::transfer_incomplete(received, remote, after))
    }
}

/// Downloads `remote` into `file`, and returns the number of bytes. `shown` is the path for the
/// progress bar and for errors.
pub async fn copy_down(
    sandbox: &Sandbox,
    remote: &str,
    mut file: tokio::fs::File,
    shown: &Path,
    progress: &Progress,
) -> Result<u64> {
    progress.at(shown);
    let failed = |cause| {
        if is_stdout(shown) {
            write_error(cause)
        } else {
            local_error(shown)(cause)
        }
    };
    let mut download = sandbox.read_file(remote).await?;
    let mut received = 0;
    let ended = loop {
        match download.chunk().await {
            Ok(Some(chunk)) => {
                file.write_all(&chunk).await.map_err(failed)?;
                progress.add(chunk.len());
                received += chunk.len() as u64;
            }
            ended => break ended,
        }
    };
    // Flush even after a broken reply, because tokio writes in the background and the caller may
    // use the file again.
    file.flush().await.map_err(failed)?;
    ended.map(|_| received)
}
