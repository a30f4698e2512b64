//! The source of a template on this machine: a directory that contains a manifest such as
//! `template.yaml`. `template install` and `template scaffold --from` list and copy its files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    base::{Result, error, local_error, messages},
    formats::template_manifest::Manifest,
    os::paths::RealPath,
};

pub const UNPACKED_LIMIT_MIB: u64 = 500;

pub(crate) struct Source {
    pub directory: PathBuf,
    pub manifest: Manifest,
    /// The manifest's file name.
    pub manifest_file: PathBuf,
}

impl Source {
    /// Reads the manifest in `directory`. Errors refer to the directory as `shown`.
    pub fn open(directory: &Path, shown: &str) -> Result<Self> {
        if !directory.is_dir() {
            return Err(error::source_not_found(shown));
        }
        let path = Manifest::locate(directory).ok_or_else(|| error::manifest_missing(shown))?;
        let manifest_file = PathBuf::from(path.file_name().unwrap_or_default());
        let manifest = Manifest::read(&path, Path::new(shown).join(&manifest_file).display())?;
        Ok(Self {
            directory: directory.into(),
            manifest,
            manifest_file,
        })
    }

    /// Returns the name in the manifest, or else the directory's name.
    pub fn name(&self) -> String {
        let folder = || {
            Some(
                self.directory
                    .real_path()
                    .ok()?
                    .file_name()?
                    .to_string_lossy()
                    .into_owned(),
            )
        };
        self.manifest
            .name
            .clone()
            .or_else(folder)
            .unwrap_or_default()
    }

    /// Returns the relative paths of the regular files, leaving out `.git`. Fails if their total
    /// size is over the limit.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let failed = |cause: String| error::local_file_failed(self.directory.display(), cause);
        let mut files = Vec::new();
        let mut size = 0;
        for entry in walkdir::WalkDir::new(&self.directory)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let (metadata, entry) = entry
                .and_then(|entry| Ok((entry.metadata()?, entry)))
                .map_err(|cause| failed(cause.to_string()))?;
            if metadata.is_file() {
                size += metadata.len();
                files.extend(
                    entry
                        .path()
                        .strip_prefix(&self.directory)
                        .map(Path::to_owned),
                );
            }
        }
        if size > UNPACKED_LIMIT_MIB << 20 {
            Err(failed(messages::larger_than(format_args!(
                "{UNPACKED_LIMIT_MIB} MiB"
            ))))
        } else {
            Ok(files)
        }
    }

    /// Copies the files to `destination`, replacing whatever is there.
    pub fn copy_to(&self, destination: &Path) -> Result<()> {
        let files = self.files()?;
        let copy = |name: &PathBuf, root: &Path| {
            let target = root.join(name);
            let copied = fs::create_dir_all(target.parent().unwrap_or(root))
                .and_then(|()| fs::copy(self.directory.join(name), target));
            copied
                .map(drop)
                .map_err(local_error(&self.directory.join(name)))
        };
        // Fill an empty directory in place, because it may be a shell's working directory.
        if super::is_empty_directory(destination) {
            return files.iter().try_for_each(|name| copy(name, destination));
        }
        replace_directory(destination, |root| {
            files.iter().try_for_each(|name| copy(name, root))
        })
    }
}

/// Replaces `destination` with a new directory that `fill` populates. The old directory is removed
/// only after `fill` has succeeded.
pub fn replace_directory(destination: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let failed = &local_error(destination);
    let parent = destination
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let workspace = fs::create_dir_all(parent)
        .and_then(|()| tempfile::Builder::new().prefix(".abx-").tempdir_in(parent))
        .map_err(failed)?;
    let new = workspace.path().join("new");
    let old = workspace.path().join("old");
    fs::create_dir(&new).map_err(failed)?;
    fill(&new)?;
    _ = fs::rename(destination, &old);
    // The workspace is deleted on return, so after a failure the old directory must leave it.
    fs::rename(new, destination)
        .inspect_err(|_| _ = fs::rename(&old, destination))
        .map_err(failed)
}
