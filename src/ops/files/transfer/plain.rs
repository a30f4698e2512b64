//! Copies a directory file by file, using only the file API. The parent module uses it for plugin
//! providers, where `tar` cannot be used because a plugin may give its file calls and its commands
//! different views of the same path. Modes and links are not copied.

use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt};

use super::{
    PARALLEL_FILES, file,
    problems::Problems,
    staging::Staging,
    tree::{Stat, Tree},
    tree_down::{RemoteFile, fetch_files},
};
use crate::{
    base::{Result, error, messages, values::RemotePath},
    client::{LARGEST_TEXT_ONLY_FILE, Sandbox},
    context::Context,
    ui::Progress,
};

/// Uploads `tree` into `remote`. If a file is too large for a plugin, it fails before sending
/// anything.
pub async fn send(
    ctx: &Context,
    sandbox: &Sandbox,
    tree: &Tree,
    remote: &RemotePath,
    progress: Progress,
) -> Result<Problems> {
    let mut directories = vec![remote.clone()];
    let mut files = Vec::new();
    let mut links = Problems::default();
    for (name, stat) in tree.entries.iter() {
        let path = tree.root.join(name);
        let parts: Option<Vec<_>> = name.iter().map(|part| part.to_str()).collect();
        let target = remote.join(
            &parts
                .ok_or_else(|| error::local_file_failed(path.display(), messages::not_text()))?
                .join("/"),
        );
        match stat {
            _ if stat.kind.is_dir() => directories.push(target),
            _ if stat.kind.is_symlink() => {
                ctx.out.warn(messages::link_not_carried(path.display()));
                links.missed.insert(name.clone());
            }
            _ if stat.size > LARGEST_TEXT_ONLY_FILE as u64 => {
                return Err(error::too_large_for_plugin(
                    path.display(),
                    ctx.provider()?.id,
                ));
            }
            _ => files.push((name, stat, target)),
        }
    }
    warn_of_modes(sandbox, files.iter().map(|file| file.1));
    for directory in directories {
        sandbox.make_dir(&directory).await?;
    }
    let uploads = futures::stream::iter(&files).map(async |(name, _, target)| {
        file::put_entry(sandbox, tree, name, target, &progress).await
    });
    let mut problems: Problems = uploads
        .buffer_unordered(PARALLEL_FILES)
        .try_collect()
        .await?;
    problems.extend([links]);
    Ok(problems)
}

/// Warns if any of `files` is executable, because its copy will not be.
pub fn warn_of_modes<'a>(sandbox: &Sandbox, mut files: impl Iterator<Item = &'a Stat>) {
    if files.any(|stat| stat.kind.is_file() && stat.mode & 0o100 != 0) {
        sandbox
            .transport()
            .out()
            .warn(messages::modes_not_carried());
    }
}

/// Downloads the directory `remote` into `staging`.
pub async fn fetch(
    sandbox: &Sandbox,
    remote: &RemotePath,
    mut staging: Staging,
    progress: &Progress,
) -> Result<Staging> {
    let mut pending = vec![(remote.clone(), PathBuf::new())];
    while let Some((directory, relative)) = pending.pop() {
        let entries = match sandbox.list_dir(&directory).await {
            Err(error) if !relative.as_os_str().is_empty() => {
                staging.problems.add_remote(&relative, error)?;
                continue;
            }
            listed => listed?,
        };
        let mut files = Vec::new();
        for entry in entries {
            if ["", ".", ".."].contains(&&*entry.name) || entry.name.contains('/') {
                return Err(error::unsafe_entry(entry.name));
            }
            let source = directory.join(&entry.name);
            let name = relative.join(&entry.name);
            if entry.is_dir() {
                staging.add_directory(&name, 0o755)?;
                pending.push((source, name));
            } else {
                files.push(RemoteFile {
                    source,
                    name,
                    mode: 0o644,
                });
            }
        }
        fetch_files(sandbox, &files, &mut staging, progress).await?;
    }
    Ok(staging)
}
