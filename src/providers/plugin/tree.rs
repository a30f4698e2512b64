//! Reads, checks and hashes a plugin's files, at install and whenever an installed plugin is
//! verified.
//!
//! The files are held in memory, so that the bytes that were checked and consented to are the bytes
//! that get installed.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use super::{receipt::RECEIPT, store::DATA};
use crate::{
    base::{digest::sha256, messages},
    os::private_files,
};

const MAX_FILES: usize = 2000;
const MAX_FILE_SIZE: u64 = 10 << 20;
const MAX_TREE_SIZE: u64 = 50 << 20;

#[derive(Default)]
pub struct Tree {
    /// Maps each path to whether the file is executable, and its content.
    files: BTreeMap<String, (bool, Vec<u8>)>,
    /// Each path and each of its parents, by its lower-case spelling. This detects names that would
    /// collide on a case-insensitive file system.
    spellings: HashMap<String, String>,
    count: usize,
    size: u64,
}

impl Tree {
    /// Reads a directory that is about to be installed. Symbolic links and hard links are rejected.
    pub fn of_source(root: &Path) -> Result<Self, String> {
        Self::read(root, &[".git", RECEIPT], false)
    }

    /// Reads an installed plugin, without its `data` directory. Hard links are allowed, because a
    /// backup tool may have made them.
    pub fn installed(root: &Path) -> Result<Self, String> {
        Self::read(root, &[".git", RECEIPT, DATA], true)
    }

    fn read(root: &Path, skipped: &[&str], allow_hard_links: bool) -> Result<Self, String> {
        let is_skipped = |entry: &walkdir::DirEntry| {
            entry.depth() == 1 && skipped.iter().any(|name| entry.file_name() == *name)
        };
        let mut tree = Self::default();
        for entry in walkdir::WalkDir::new(root)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| !is_skipped(entry))
        {
            let entry = entry.map_err(|cause| cause.to_string())?;
            let metadata = entry.metadata().map_err(|cause| cause.to_string())?;
            let parts = entry
                .path()
                .strip_prefix(root)
                .unwrap_or(entry.path())
                .iter()
                .map(|part| part.to_string_lossy());
            let path = parts.collect::<Vec<_>>().join("/");
            let (is_executable, links) = executable_and_link_count(&metadata);
            if metadata.is_dir() {
                continue;
            }
            if !metadata.is_file() || (links > 1 && !allow_hard_links) {
                return Err(messages::is_a_link(path));
            }
            tree.admit(&path, metadata.len())?;
            let mut content = Vec::new();
            let read = File::open(entry.path())
                .and_then(|file| file.take(MAX_FILE_SIZE).read_to_end(&mut content));
            read.map_err(|cause| format!("{path}: {cause}"))?;
            tree.insert(path, is_executable, content);
        }
        Ok(tree)
    }

    /// Counts a file against the limits and checks its path. Call it before reading the content.
    pub fn admit(&mut self, path: &str, size: u64) -> Result<(), String> {
        self.count += 1;
        self.size = self.size.saturating_add(size);
        if self.count > MAX_FILES || size > MAX_FILE_SIZE || self.size > MAX_TREE_SIZE {
            return Err(messages::plugin_too_large(
                MAX_FILES,
                MAX_FILE_SIZE >> 20,
                MAX_TREE_SIZE >> 20,
                path,
            ));
        }
        let top = path.split('/').next().unwrap_or_default().to_lowercase();
        let mut ends = path
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([path.len()]);
        let has_one_spelling = ends.all(|end| {
            self.spellings
                .entry(path[..end].to_lowercase())
                .or_insert_with(|| path[..end].into())
                == &path[..end]
        });
        let is_allowed = has_one_spelling
            && path.split('/').all(is_portable)
            && ![DATA, ".git", RECEIPT].contains(&&*top);
        if is_allowed {
            Ok(())
        } else {
            Err(messages::path_refused(path))
        }
    }

    pub fn insert(&mut self, path: String, is_executable: bool, content: Vec<u8>) {
        self.files.insert(path, (is_executable, content));
    }

    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(|(_, content)| &content[..])
    }

    /// Returns a SHA-256 over each file's path, executable bit and content hash, in path order.
    pub fn digest(&self) -> String {
        let record = |(path, (is_executable, content)): (&String, &(bool, Vec<u8>))| {
            format!(
                "{path}\0{}\0{}\n",
                if *is_executable { 'x' } else { '-' },
                sha256(content)
            )
        };
        sha256(self.files.iter().map(record).collect::<String>().as_bytes())
    }

    pub fn write(&self, root: &Path) -> io::Result<()> {
        self.files
            .iter()
            .try_for_each(|(name, (is_executable, content))| {
                let path = root.join(name);
                private_files::directory(path.parent().unwrap_or(root))?;
                let mut options = if *is_executable {
                    private_files::program()
                } else {
                    private_files::file()
                };
                options.create_new(true).open(path)?.write_all(content)
            })
    }
}

/// Returns whether a path component names the same regular file on every system, including Windows.
fn is_portable(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or_default().to_lowercase();
    let numbered = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_device = ["con", "prn", "aux", "nul"].contains(&&*stem)
        || numbered.is_some_and(|number| matches!(number.as_bytes(), [b'1'..=b'9']));
    let has_odd_character = part.contains(['\\', '\0', char::REPLACEMENT_CHARACTER])
        || (cfg!(windows) && part.contains(':'));
    !part.is_empty() && !part.ends_with(['.', ' ']) && !is_device && !has_odd_character
}

/// Returns whether the file's owner may execute it, and its number of hard links.
#[cfg_attr(not(unix), allow(unused_variables))]
fn executable_and_link_count(metadata: &fs::Metadata) -> (bool, u64) {
    #[cfg(unix)]
    return {
        use std::os::unix::fs::MetadataExt;
        (metadata.mode() & 0o100 != 0, metadata.nlink())
    };
    #[cfg(not(unix))]
    return (false, 1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_that_of_the_original() {
        let mut tree = Tree::default();
        tree.insert("bin/run".into(), true, Vec::new());
        tree.insert("a.txt".into(), false, b"hi\n".into());
        assert_eq!(
            tree.digest(),
            "fbc83e10ebc20e7b23004a3d6e737957ba7cc8b6c853ff6f7a100b5a7084ecf7"
        );
    }

    #[test]
    fn paths_and_sizes_are_limited() {
        let after_one = |path, size| {
            let mut tree = Tree::default();
            tree.admit("lib/a", 1)
                .and_then(|()| tree.admit(path, size))
                .is_ok()
        };
        assert!(after_one("lib/data/com10.txt", MAX_FILE_SIZE));
        assert!(!after_one("big", MAX_FILE_SIZE + 1));
        for path in [
            "/a", "../a", "a/./b", "a\\b", "NUL.txt", "com1", "a./b", "a ", "LIB/b", "lib/A",
            "Data/x", RECEIPT,
        ] {
            assert!(!after_one(path, 1), "{path}");
        }
        for (count, size) in [(MAX_FILES, 0), (5, MAX_FILE_SIZE)] {
            let mut tree = Tree::default();
            assert_eq!(
                (0..)
                    .take_while(|number| tree.admit(&number.to_string(), size).is_ok())
                    .count(),
                count
            );
        }
    }
}
