//! Works out what one round of `abx sync` copies and deletes. `Syncer::compare` calls it once both
//! directories have been listed and compared. It does no I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use super::listing::{Kind, Listing, remove_trees};
use crate::{base::messages, ops::files::transfer::problems::Problems};

/// The entries that `sync` must leave alone, such as ignored ones. The value is true for a directory.
pub type Kept = BTreeMap<PathBuf, bool>;

pub struct Plan {
    pub copy: Listing,
    pub delete: Listing,
    /// How many files and links are already the same on both sides.
    pub unchanged: usize,
    /// Whether to delete before copying, because a directory takes a file's name or the reverse.
    pub deletes_first: bool,
    /// The entries that differ and cannot be copied.
    pub problems: Problems,
}

impl Plan {
    /// Makes the plan. `same` has the paths that need no copy. Nothing in `kept`, and no directory
    /// above it, is deleted.
    pub fn new(
        source: Listing,
        destination: Listing,
        same: &BTreeSet<PathBuf>,
        kept: &Kept,
        may_delete: bool,
    ) -> Self {
        let protected = with_parents(kept.keys());
        let mut problems = Problems::default();
        let mut deletes_first = false;
        // Find the paths that are a directory on one side only. Replacing one needs a deletion.
        for (path, new) in &source {
            let old = destination.get(path).map(|old| old.kind == Kind::Directory);
            if old
                .or(kept.get(path).copied())
                .is_none_or(|was_directory| was_directory == (new.kind == Kind::Directory))
            {
                continue;
            }
            if protected.contains(&**path) {
                problems.failed(path, messages::replacing_would_lose_ignored());
            } else if may_delete {
                deletes_first = true;
            } else {
                problems.failed(path, messages::replacing_needs_delete());
            }
        }

        let mut copy = source;
        let mut delete = if may_delete {
            destination
        } else {
            Listing::new()
        };
        remove_trees(&mut copy, &problems.missed);
        remove_trees(&mut delete, &problems.missed);
        delete.retain(|path, old| {
            let stays = copy
                .get(path)
                .is_some_and(|new| (new.kind == Kind::Directory) == (old.kind == Kind::Directory));
            !stays && !protected.contains(&**path)
        });
        let unchanged = copy
            .iter()
            .filter(|(path, entry)| entry.kind != Kind::Directory && same.contains(*path))
            .count();
        copy.retain(|path, _| !same.contains(path));
        Self {
            copy,
            delete,
            unchanged,
            deletes_first,
            problems,
        }
    }
}

/// Returns the paths together with every directory above them.
pub fn with_parents<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<&'a Path> {
    paths.flat_map(|path| path.ancestors()).collect()
}
