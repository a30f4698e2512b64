//! Compares the two listings of a round of `abx sync`, under the ignore rules of both sides, and makes
//! the plan of what to copy and delete.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use foldhash::fast::RandomState;

use super::{Round, Syncer};
use crate::{
    base::{Result, error, messages},
    ops::files::{
        sync::{
            listing::{self, Entry, Kind, Listing},
            plan::{Kept, Plan, with_parents},
            records,
        },
        transfer::{
            ignores::is_ignore_file,
            tree::{LeftOut, Tree},
        },
    },
};

/// The entries of both sides, with those that need no comparison set apart.
struct Sorted {
    local_entries: Listing,
    remote_entries: Listing,
    unchanged: Vec<(PathBuf, Entry)>,
}

impl Syncer<'_> {
    /// Lists both sides, and decides what to do.
    pub async fn compare(&mut self) -> Result<Round> {
        let is_pull = self.options.pull;
        let listed_at = chrono::Utc::now().timestamp_nanos_opt().unwrap_or(0);
        let ((tree, left_out, mut ignores), (listed, unreadable)) = self.list_both().await?;
        let Sorted {
            mut local_entries,
            mut remote_entries,
            mut unchanged,
        } = self.set_aside_unchanged(&tree, listed_at, listed)?;
        let mut ignored_remote = listing::remove_ignored(&mut remote_entries, &mut ignores);
        let mut remote_ignores = ignores.for_other_side();
        if let Some(warning) = ignores
            .git_failure
            .take()
            .filter(|_| left_out.iter().any(LeftOut::is_by_rule))
        {
            self.warn_once(warning);
        }
        self.ignores = ignores;
        if is_pull || self.options.delete {
            self.remote
                .read_ignore_files(&remote_entries, &mut remote_ignores)
                .await?;
        }

        let kinds = |listing: Listing| {
            listing
                .into_iter()
                .map(|(path, entry)| (path, entry.kind == Kind::Directory))
        };
        let mut kept = Kept::new();
        let ignored = if is_pull {
            ignored_remote.extend(listing::remove_ignored(
                &mut remote_entries,
                &mut remote_ignores,
            ));
            kept.extend(kinds(listing::remove_ignored(
                &mut local_entries,
                &mut remote_ignores,
            )));
            unchanged.retain(|(path, entry)| {
                let is_ignored = path
                    .parent()
                    .is_some_and(|parent| ignored_remote.contains_key(parent))
                    || remote_ignores.matches(path, false);
                if is_ignored {
                    ignored_remote.insert(path.clone(), entry.clone());
                    kept.insert(path.clone(), false);
                }
                !is_ignored
            });
            kept.extend(
                left_out
                    .into_iter()
                    .map(|entry| (entry.name, entry.is_directory)),
            );
            listing::topmost(&ignored_remote)
        } else {
            kept.extend(kinds(ignored_remote));
            if self.options.delete {
                let by_remote_rules =
                    listing::remove_ignored(&mut remote_entries.clone(), &mut remote_ignores);
                kept.extend(
                    kinds(by_remote_rules).filter(|(path, _)| !local_entries.contains_key(path)),
                );
            }
            left_out
        };
        let mut problems = tree.problems.clone();
        for path in unreadable
            .iter()
            .filter(|path| remote_entries.contains_key(*path))
        {
            if is_pull || self.options.delete || local_entries.contains_key(path) {
                problems.failed(path, messages::remote_directory_unreadable());
            }
        }
        // A directory that cannot be read must not look empty, or its copy would be deleted.
        listing::remove_trees(&mut remote_entries, &problems.missed);
        listing::remove_trees(&mut local_entries, &unreadable.into_iter().collect());
        kept.extend(problems.missed.iter().map(|path| (path.clone(), true)));
        self.remove_unsupported(&mut local_entries, &mut kept);
        self.remove_unsupported(&mut remote_entries, &mut kept);

        let mut same = self.find_equal(&local_entries, &remote_entries).await?;
        // Keep an ignore file in the destination while it hides files there. If it were deleted or
        // replaced, the next `sync --delete` would delete those files too.
        let holding_kept = with_parents(kept.keys());
        let protects_kept = |path: &&PathBuf| {
            is_ignore_file(path)
                && path
                    .parent()
                    .is_some_and(|above| holding_kept.contains(above))
        };
        let destination = if is_pull {
            &local_entries
        } else {
            &remote_entries
        };
        for path in destination.keys().filter(protects_kept).collect::<Vec<_>>() {
            kept.insert(path.clone(), destination[path].kind == Kind::Directory);
            if is_pull && remote_entries.contains_key(path) && same.insert(path.clone()) {
                self.warn_once(messages::ignore_file_kept(path.display()));
            }
        }
        if !self.remote.sandbox.capabilities.modes_and_links {
            remote_entries.iter_mut().for_each(|(path, entry)| {
                entry.mode = local_entries.get(path).map_or(entry.mode, |own| own.mode)
            });
        }
        let (source, destination) = if is_pull {
            (remote_entries, local_entries)
        } else {
            (local_entries, remote_entries)
        };
        let mut plan = Plan::new(source, destination, &same, &kept, self.options.delete);
        plan.problems.extend([problems]);
        plan.unchanged += unchanged.len();
        Ok(Round {
            tree,
            plan,
            ignored,
        })
    }

    /// Takes the files that the index knows out of both listings. They are nearly all, and the steps
    /// that follow are slow for a large listing. Ignore files stay, since those steps need them.
    fn set_aside_unchanged(
        &mut self,
        tree: &Tree,
        listed_at: i64,
        mut listed: Vec<(PathBuf, Entry)>,
    ) -> Result<Sorted> {
        self.index.begin_round();
        let by_name = tree
            .entries
            .iter()
            .map(|(path, found)| (path.as_os_str(), found));
        let mut local: HashMap<_, _, RandomState> = by_name.collect();
        let unchanged = listed.extract_if(.., |(path, remote)| {
            let is_known = |found| {
                self.index
                    .confirms(path, &Entry::of(found, listed_at), remote)
            };
            remote.kind == Kind::File
                && !is_ignore_file(path)
                && local.get(path.as_os_str()).copied().is_some_and(is_known)
                && local.remove(path.as_os_str()).is_some()
        });
        let unchanged = unchanged.collect();
        let local = local.into_iter();
        Ok(Sorted {
            local_entries: local
                .map(|(path, found)| (path.into(), Entry::of(found, listed_at)))
                .collect(),
            remote_entries: records::checked_listing(listed.into_iter())?,
            unchanged,
        })
    }

    /// Moves the entries that cannot be synced from `listing` to `kept`, with a warning. These are
    /// special files, names that are not UTF-8 (a script's arguments must be text), and links if
    /// only a plugin's file API is available.
    fn remove_unsupported(&mut self, listing: &mut Listing, kept: &mut Kept) {
        let has_links = self.remote.sandbox.capabilities.modes_and_links;
        listing.retain(|path, entry| {
            let warning = match path.to_str() {
                _ if entry.kind == Kind::Special => messages::special_file_skipped(path.display()),
                None => messages::name_not_synced(path.display()),
                Some(name) if entry.kind == Kind::Link && !has_links => {
                    messages::link_not_carried(name)
                }
                Some(_) => return true,
            };
            self.warn_once(warning);
            kept.insert(path.clone(), entry.kind == Kind::Directory);
            false
        });
    }

    /// Returns the paths that are the same on both sides. It hashes only the entries for which the
    /// kind, size, execute bit and index do not decide.
    async fn find_equal(
        &mut self,
        local_entries: &Listing,
        remote_entries: &Listing,
    ) -> Result<BTreeSet<PathBuf>> {
        let mut same = BTreeSet::new();
        let mut to_hash = Vec::new();
        for (path, local, remote) in local_entries
            .iter()
            .filter_map(|(path, local)| Some((path, local, remote_entries.get(path)?)))
        {
            let same_execute_bit = (local.mode ^ remote.mode) & 0o100 == 0
                || !self.remote.sandbox.capabilities.modes_and_links;
            match local.kind {
                kind if kind != remote.kind => {}
                Kind::Directory => _ = same.insert(path.clone()),
                Kind::File if local.size != remote.size || !same_execute_bit => {}
                _ if self.index.confirms(path, local, remote) => _ = same.insert(path.clone()),
                kind => to_hash.push((&**path, kind)),
            }
        }
        let work: Vec<_> = to_hash
            .iter()
            .map(|(path, kind)| (self.options.local.join(path), *kind))
            .collect();
        let local = tokio::task::spawn_blocking(move || {
            work.iter()
                .map(|(path, kind)| listing::fingerprint(path, *kind).ok())
                .collect::<Vec<_>>()
        });
        let remote = self.remote.fingerprints(&to_hash).await?;
        for ((path, _), local) in to_hash
            .into_iter()
            .zip(local.await.map_err(error::system_failure)?)
        {
            if local.is_some() && local.as_ref() == remote.get(path) {
                self.index
                    .add(path, &local_entries[path], &remote_entries[path]);
                same.insert(path.into());
            }
        }
        Ok(same)
    }
}
