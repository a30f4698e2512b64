//! Remembers which files `abx sync` has found equal on both sides, so that it need not read them
//! again while neither changes.
//!
//! The index is a set of hashes. Each covers a path and what both sides' `stat` said of it. A hash
//! that is damaged, outdated or from another directory matches nothing, so the index can only save
//! work. It is stored under `~/.abx/sync/`, and may be deleted at any time. The file has one line of
//! JSON with the directories that the remote listing skipped, and then eight bytes for each hash.

use std::{
    collections::HashSet,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use foldhash::fast::RandomState;

use super::listing::Entry;
use crate::{base::digest, os::private_files};

/// File times move in steps of up to 10 ms. A file that changed less than this many nanoseconds
/// before a listing could change again within the same step.
const RECENT: i64 = 20_000_000;
/// An index that has not been written for this long is removed, since its sandbox has probably ended.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// What differs whenever a file's content may. The kernel moves the change time at every write, and
/// unlike the modification time no program can set it back.
#[derive(Clone, Copy, Hash)]
pub struct Stamp {
    inode: u64,
    changed_at: i64,
}

impl Stamp {
    /// Returns `None` if a later write could leave the same stamp. Both times are Unix nanoseconds on
    /// the file's own machine.
    pub fn new(inode: u64, changed_at: i64, listed_at: i64) -> Option<Self> {
        // A file system with such round times, as FAT has, keeps no true change time.
        let is_exact = changed_at % 10_000_000 != 0;
        let is_old = changed_at < listed_at.saturating_sub(RECENT);
        (is_exact && is_old).then_some(Self { inode, changed_at })
    }
}

#[derive(Default)]
pub struct Index {
    file: Option<PathBuf>,
    /// The hashes of the last round, or of the last run.
    earlier: HashSet<u64, RandomState>,
    /// The hashes that this round has confirmed or added.
    current: Vec<u64>,
    unlisted: Option<Vec<PathBuf>>,
    is_saved: bool,
}

impl Index {
    /// Opens the index of one pair of directories, which `names` identify.
    pub fn open(state_directory: &Path, names: &[&[u8]]) -> Self {
        // Windows has only the modification time, which a program can keep while it edits a file.
        if cfg!(windows) {
            return Self::default();
        }
        let name = digest::sha256(&names.join(&0));
        let file = state_directory.join("sync").join(&name[..32]);
        let bytes = fs::read(&file).unwrap_or_default();
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let unlisted = serde_json::from_slice(parts.next().unwrap_or_default()).ok();
        let hashes = parts
            .next()
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .copied();
        Self {
            file: Some(file),
            current: hashes.map(u64::from_le_bytes).collect(),
            earlier: HashSet::default(),
            unlisted,
            is_saved: true,
        }
    }

    /// Returns the directories that the last remote listing skipped, if there was one.
    pub fn unlisted(&self) -> Option<&[PathBuf]> {
        self.unlisted.as_deref()
    }

    pub fn set_unlisted(&mut self, unlisted: Vec<PathBuf>) {
        self.is_saved &= self.unlisted.as_ref() == Some(&unlisted);
        self.unlisted = Some(unlisted);
    }

    pub fn begin_round(&mut self) {
        // After a round that failed before it compared anything, what was known still holds.
        if !self.current.is_empty() {
            self.earlier = self.current.drain(..).collect();
        }
    }

    /// Returns whether the two entries were found equal before. If so, they stay in the index.
    pub fn confirms(&mut self, path: &Path, local: &Entry, remote: &Entry) -> bool {
        let known = hash(path, local, remote).filter(|hash| self.earlier.contains(hash));
        self.current.extend(known);
        known.is_some()
    }

    /// Notes that the two entries are equal.
    pub fn add(&mut self, path: &Path, local: &Entry, remote: &Entry) {
        if let Some(hash) = hash(path, local, remote) {
            self.current.push(hash);
            self.is_saved = false;
        }
    }

    /// Stores the index, if it has anything new. A reader may see a part of it, which is harmless.
    pub fn save(&mut self) -> io::Result<()> {
        let Some(file) = self.file.as_ref().filter(|_| !self.is_saved) else {
            return Ok(());
        };
        self.is_saved = true;
        let directory = file.parent().unwrap_or(file);
        private_files::directory(directory)?;
        for other in fs::read_dir(directory)?.flatten() {
            let written = other.metadata().and_then(|other| other.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                _ = fs::remove_file(other.path());
            }
        }
        // A name that is not UTF-8 leaves the line empty, and the next listing then starts later.
        let mut bytes = serde_json::to_vec(&self.unlisted).unwrap_or_default();
        bytes.push(b'\n');
        bytes.extend(self.current.iter().flat_map(|hash| hash.to_le_bytes()));
        let mut options = private_files::file();
        options
            .create(true)
            .truncate(true)
            .open(file)?
            .write_all(&bytes)
    }
}

/// Another build of abx may hash differently, which only makes it compare each file once more.
fn hash(path: &Path, local: &Entry, remote: &Entry) -> Option<u64> {
    local.stamp.and(remote.stamp)?;
    let mut hasher = DefaultHasher::new();
    (path.as_os_str(), local, remote).hash(&mut hasher);
    Some(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_trusted_only_if_a_later_write_must_change_it() {
        let changed_at = 1_700_000_000_123_456_789;
        assert!(Stamp::new(1, changed_at, changed_at + 2 * RECENT).is_some());
        assert!(Stamp::new(1, changed_at, changed_at + RECENT / 2).is_none());
        assert!(Stamp::new(1, changed_at, changed_at - 2 * RECENT).is_none());
        assert!(
            Stamp::new(1, changed_at, 0).is_none(),
            "the sandbox has no `date`"
        );
        assert!(Stamp::new(1, 1_700_000_000_120_000_000, i64::MAX).is_none());
    }
}
