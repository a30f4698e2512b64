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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::files::sync::listing::Entry;

    /// Reads paths parted by spaces. A directory's path ends in a slash.
    fn listing(paths: &str) -> Listing {
        let entry = |path: &str| {
            let kind = if path.ends_with('/') {
                Kind::Directory
            } else {
                Kind::File
            };
            let entry = Entry {
                kind,
                size: 0,
                mode: 0,
                stamp: None,
            };
            (path.trim_end_matches('/').into(), entry)
        };
        paths.split_whitespace().map(entry).collect()
    }

    /// Writes the plan as `+copied`, `-deleted`, `!refused` and `=unchanged`, in the order of its steps.
    fn planned(
        source: &str,
        destination: &str,
        same: &str,
        ignored: &str,
        may_delete: bool,
    ) -> String {
        let same = listing(same).into_keys().collect();
        let kept = listing(ignored)
            .into_iter()
            .map(|(path, entry)| (path, entry.kind == Kind::Directory))
            .collect();
        let plan = Plan::new(
            listing(source),
            listing(destination),
            &same,
            &kept,
            may_delete,
        );
        let marked = |mark: &str, path: &PathBuf| format!("{mark}{}", path.display());
        let mut steps = [
            plan.copy
                .keys()
                .map(|path| marked("+", path))
                .collect::<Vec<_>>(),
            plan.delete.keys().map(|path| marked("-", path)).collect(),
        ];
        if plan.deletes_first {
            steps.reverse();
        }
        let mut words = steps.concat();
        words.extend(plan.problems.missed.iter().map(|path| marked("!", path)));
        words.push(format!("={}", plan.unchanged));
        words.join(" ")
    }

    #[test]
    fn each_difference_has_its_plan() {
        // The source, the destination, the same on both, what is ignored there, `--delete`, and the plan.
        for (source, destination, same, ignored, may_delete, expected) in [
            ("a b", "a b", "a", "", false, "+b =1"),
            ("d/ d/a", "d/ d/a", "d/ d/a", "", true, "=1"),
            ("a", "b", "", "", false, "+a =0"),
            ("a", "b", "", "", true, "+a -b =0"),
            ("", "d/ d/a", "", "d/log", true, "-d/a =0"),
            ("x", "x/ x/a", "", "", false, "!x =0"),
            ("x", "x/ x/a", "", "", true, "-x -x/a +x =0"),
            ("x/ x/a b", "x", "", "", false, "+b !x =0"),
            ("x/ x/a", "x", "", "", true, "-x +x +x/a =0"),
            ("x", "x/ x/a", "", "x/log", true, "!x =0"),
            ("x", "", "", "x/", true, "!x =0"),
        ] {
            assert_eq!(
                planned(source, destination, same, ignored, may_delete),
                expected,
                "{source} -> {destination}"
            );
        }
    }
}
