//! Collects the files of one Dockerfile `COPY` step for E2B's hosted template builder.
//! `ops::template::hosted_build` selects them, computes the hash under which E2B caches them, and
//! packs them into an archive to upload.

use std::{
    fs::{self, File, Metadata},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    dockerignore::{Ignored, Pattern, relative},
    slash_path::clean,
};
use crate::base::{Result, digest::Hasher, error, local_error};

/// The files, directories and symbolic links that one `COPY` source selects.
pub struct Files {
    root: PathBuf,
    /// Each path relative to `root`, sorted. The root itself has the empty path.
    entries: Vec<(String, Metadata)>,
}

impl Files {
    /// Finds what the pattern `source` matches under `root`, except for ignored paths. Symbolic
    /// links are not followed.
    pub fn matching(root: &Path, source: &str, ignored: &Ignored) -> Result<Self> {
        let pattern =
            Pattern::new(source).map_err(|problem| error::local_file_failed(source, problem))?;
        let cleaned = clean(source);
        // Only the part of the pattern before its first wildcard or escape has to be walked.
        let literal_prefix: PathBuf = cleaned
            .split('/')
            .take_while(|part| !part.contains(['*', '?', '[', '\\']))
            .collect();
        let start = root.join(&literal_prefix);
        let mut entries = Vec::new();
        let is_behind_a_link = literal_prefix
            .ancestors()
            .skip(1)
            .any(|above| above != Path::new("") && root.join(above).is_symlink());
        if start.symlink_metadata().is_ok() && !is_behind_a_link {
            let walk = walkdir::WalkDir::new(start)
                .follow_root_links(literal_prefix == Path::new(""))
                .into_iter();
            for entry in walk.filter_entry(|entry| {
                entry.path() == root || !ignored.has_all_under(&relative(root, entry.path()))
            }) {
                let found =
                    entry.and_then(|entry| Ok((relative(root, entry.path()), entry.metadata()?)));
                let (name, metadata) =
                    found.map_err(|cause| error::local_file_failed(root.display(), cause))?;
                let is_ordinary = metadata.is_file() || metadata.is_dir() || metadata.is_symlink();
                let is_wanted = if name.is_empty() {
                    cleaned.is_empty()
                } else {
                    pattern.covers(&name) && !ignored.has(&name)
                };
                entries.extend((is_ordinary && is_wanted).then_some((name, metadata)));
            }
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self {
            root: root.into(),
            entries,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns the step's cache key. It is computed as E2B's own clients compute it, so that layers
    /// which they cached are reused. Those clients also follow a link to a directory. In that case
    /// our hash differs, which costs one upload.
    pub fn hash(&self, source: &str, destination: &str) -> Result<String> {
        let mut hasher = Hasher::new();
        _ = write!(hasher, "COPY {source} {destination}");
        for (name, metadata) in &self.entries {
            let path = self.root.join(name);
            _ = write!(hasher, "{name}{}{}", mode(metadata), metadata.len());
            let content = match metadata {
                _ if metadata.is_symlink() => fs::read_link(&path)
                    .and_then(|to| hasher.write_all(to.as_os_str().as_encoded_bytes())),
                _ if metadata.is_file() => File::open(&path)
                    .and_then(|mut file| io::copy(&mut file, &mut hasher))
                    .map(drop),
                _ => Ok(()),
            };
            content.map_err(local_error(&path))?;
        }
        Ok(hasher.finish())
    }

    /// Packs the files into a temporary `.tar.gz` file.
    pub fn archive(&self) -> Result<tempfile::NamedTempFile> {
        let file = tempfile::NamedTempFile::new().map_err(local_error(&std::env::temp_dir()))?;
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
            file.as_file(),
            flate2::Compression::default(),
        ));
        archive.follow_symlinks(false);
        archive.sparse(false);
        for (name, _) in &self.entries {
            let path = self.root.join(name);
            archive
                .append_path_with_name(&path, if name.is_empty() { "." } else { name })
                .map_err(local_error(&path))?;
        }
        archive
            .into_inner()
            .and_then(flate2::write::GzEncoder::finish)
            .map_err(local_error(file.path()))?;
        Ok(file)
    }
}

/// Returns `st_mode`, including the bits of the file's type.
fn mode(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata);
    #[cfg(not(unix))]
    return if metadata.is_dir() { 0o40666 } else { 0o100666 };
}
