//! A directory, file by file, where commands cannot be used to move it: a plugin may give files and
//! commands different views of the same path. Modes and links do not travel.

use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt};

use super::{
    PARALLEL, file,
    staging::Staging,
    tree::{Stat, Tree},
};
use crate::{
    Result,
    cli::{Context, Progress},
    client::{LARGEST_TEXT_ONLY_FILE, Sandbox},
    error, say,
    values::RemotePath,
};

/// Returns the number of files. Whatever cannot be sent is found before anything is.
pub async fn send(
    ctx: &Context,
    sandbox: &Sandbox,
    tree: &Tree,
    remote: &RemotePath,
    progress: Progress,
) -> Result<usize> {
    let (mut directories, mut files) = (vec![remote.clone()], Vec::new());
    for (name, stat) in tree.entries.iter() {
        let path = tree.root.join(name);
        let parts: Option<Vec<_>> = name.iter().map(|part| part.to_str()).collect();
        let target =
            remote.join(&parts.ok_or_else(|| error::local_file_failed(path.display(), say::not_text()))?.join("/"));
        match stat {
            _ if stat.kind.is_dir() => directories.push(target),
            _ if stat.kind.is_symlink() => ctx.out.warn(say::link_not_carried(path.display())),
            _ if stat.size > LARGEST_TEXT_ONLY_FILE as u64 => {
                return Err(error::too_large_for_plugin(path.display(), ctx.provider()?.id));
            }
            _ => files.push((path, stat, target)),
        }
    }
    warn_of_modes(sandbox, files.iter().map(|file| file.1));
    for directory in directories {
        sandbox.make_dir(&directory).await?;
    }
    let uploads = futures::stream::iter(&files).map(async |(path, stat, target)| {
        progress.at(path);
        file::put(sandbox, path, stat, target, &progress).await
    });
    uploads.buffer_unordered(PARALLEL).try_collect().await.map(|()| files.len())
}

pub fn warn_of_modes<'a>(sandbox: &Sandbox, mut files: impl Iterator<Item = &'a Stat>) {
    if files.any(|stat| stat.kind.is_file() && stat.mode & 0o100 != 0) {
        sandbox.transport().out().warn(say::modes_not_carried());
    }
}

pub async fn fetch(sandbox: &Sandbox, remote: &RemotePath, mut staging: Staging, progress: Progress) -> Result<usize> {
    let mut pending = vec![(remote.clone(), PathBuf::new())];
    while let Some((directory, relative)) = pending.pop() {
        let mut files = Vec::new();
        for entry in sandbox.list_dir(&directory).await? {
            if ["", ".", ".."].contains(&&*entry.name) || entry.name.contains('/') {
                return Err(error::unsafe_entry(entry.name));
            }
            let found = (directory.join(&entry.name), relative.join(&entry.name));
            if entry.is_dir() {
                staging.add_directory(&found.1, 0o755)?;
                pending.push(found);
            } else {
                files.push(found);
            }
        }
        let opened = files.iter().map(|(source, name)| (staging.add_file(name, 0o644), source, name));
        let downloads = futures::stream::iter(opened).map(async |(opened, source, name)| {
            file::copy_down(sandbox, source, opened?.into(), name, &progress).await.map(drop)
        });
        downloads.buffer_unordered(PARALLEL).try_collect::<()>().await?;
    }
    staging.commit()
}
