//! One file, in either direction.

use std::{
    fs::{self, File, Metadata},
    io::{self, Write},
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{local_error, mode_of, pack, staging};
use crate::{Result, cli::Progress, client::Sandbox, error, ops::scripts::Script, say, values::RemotePath};

/// What envd gives a new file.
const DEFAULT_MODE: u32 = 0o644;

pub async fn send(
    sandbox: &Sandbox,
    local: &Path,
    metadata: &Metadata,
    destination: &RemotePath,
    scratch: &RemotePath,
    progress: Progress,
) -> Result<()> {
    progress.at(local);
    put(sandbox, local, metadata, scratch, &progress).await?;
    if metadata.is_file() && mode_of(metadata) != DEFAULT_MODE {
        let (mode, path) = (format!("{:o}", mode_of(metadata)), scratch.for_script());
        Script::posix(r#"chmod "$1" "$2""#, &[&mode, &path]).output(sandbox).await?;
    }
    sandbox.rename(scratch, destination).await
}

/// Writes the contents in place.
pub async fn put(
    sandbox: &Sandbox,
    local: &Path,
    metadata: &Metadata,
    remote: &str,
    progress: &Progress,
) -> Result<()> {
    // Files under /proc say that they are empty, and are not.
    let length = Some(metadata.len()).filter(|length| metadata.is_file() && *length > 0);
    let (path, progress, opened) = (local.to_owned(), progress.clone(), AtomicBool::new(false));
    let can_reread = metadata.is_file();
    let write = move |pipe: &mut pack::Pipe| {
        if opened.swap(true, Ordering::Relaxed) && !can_reread {
            return Err(error::local_file_failed(path.display(), say::cannot_reread()));
        }
        let file = File::open(&path).map_err(local_error(&path))?;
        io::copy(&mut pack::Measured::new(file, length, &progress), pipe).map(drop).map_err(local_error(&path))
    };
    pack::upload(sandbox, remote, length, write).await
}

pub async fn fetch(sandbox: &Sandbox, remote: &str, mode: u32, destination: &Path, progress: Progress) -> Result<()> {
    let failed = local_error(destination);
    let existing = fs::symlink_metadata(destination).ok();
    // A device or a pipe, such as /dev/stdout, is written to and not replaced.
    let is_stream = |found: &Metadata| match found.is_symlink() {
        true => destination.starts_with("/dev") || destination.starts_with("/proc"),
        false => !found.is_file(),
    };
    if existing.as_ref().is_some_and(is_stream) {
        let mut stream = File::options().append(true).open(destination).map_err(&failed)?;
        return copy_down(sandbox, remote, &mut stream, destination, &progress).await;
    }
    let parent = destination.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map_err(&failed)?;
    let mode = if mode == 0 { DEFAULT_MODE } else { mode };
    // A file that was private stays so.
    let mode = existing
        .filter(Metadata::is_file)
        .map_or(mode, |old| mode & (mode_of(&old) | (mode_of(&old) & 0o444) >> 2 | 0o700));
    let create = |path: &Path| staging::create_file(path, mode);
    let mut partial = tempfile::Builder::new().prefix(".abx-").make_in(parent, create).map_err(&failed)?;
    copy_down(sandbox, remote, partial.as_file_mut(), destination, &progress).await?;
    partial.persist(destination).map(drop).map_err(|failure| failed(failure.error))
}

pub async fn copy_down(
    sandbox: &Sandbox,
    remote: &str,
    file: &mut File,
    shown: &Path,
    progress: &Progress,
) -> Result<()> {
    progress.at(shown);
    let mut download = sandbox.read_file(remote).await?;
    while let Some(chunk) = download.chunk().await? {
        file.write_all(&chunk).map_err(local_error(shown))?;
        progress.add(chunk.len());
    }
    Ok(())
}
