//! Runs one round of `abx sync`: lists the local and the remote directory, compares them, and
//! applies the resulting plan. The parent module calls it once, or repeatedly for `--watch`.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use futures::future::{OptionFuture, maybe_done};

use super::{
    SyncOptions,
    index::Index,
    listing::{self, Entry, Kind, Listing},
    plan::{Kept, Plan, with_parents},
    records,
    remote_dir::RemoteDir,
};
use crate::{
    base::{
        Result,
        error::{self, Code},
        is_absent, local_error, messages,
        results::Synced,
    },
    context::Context,
    ops::{
        files::transfer::{
            self, Times,
            ignores::{Ignores, is_ignore_file},
            problems::Problems,
            staging::Staging,
            tree::{LeftOut, Tree},
        },
        sandbox::lifecycle,
    },
};

/// Large directories that often exist only in the sandbox. If the rules ignore one, its contents
/// are not listed.
const COMMON_LARGE_DIRECTORIES: [&str; 4] = ["node_modules", ".venv", "venv", "target"];
/// The most directories that the remote listing is told to skip. Each adds arguments to `find`.
const MAX_UNLISTED: usize = 200;

/// The local directory's entries, those that the rules left out, and the rules that were read.
type LocalListing = (Tree, Vec<LeftOut>, Ignores);
/// The remote directory's entries, and the directories whose contents cannot be read.
type RemoteListing = (Vec<(PathBuf, Entry)>, Vec<PathBuf>);

/// The two directories, and what is remembered of them from one round to the next.
pub struct Syncer<'a> {
    pub ctx: &'a Context,
    pub options: &'a SyncOptions,
    pub remote: RemoteDir,
    index: Index,
    /// The warnings that have been given, so that `--watch` does not repeat them.
    warned: BTreeSet<String>,
    /// The ignore rules of the last round. They still apply while an ignore file is briefly
    /// missing, so that no secret is uploaded meanwhile.
    pub ignores: Ignores,
}

/// The result of comparing the two directories.
pub struct Round {
    /// The local directory's listing.
    pub tree: Tree,
    pub plan: Plan,
    /// What the rules left out of the source.
    pub ignored: Vec<LeftOut>,
}

/// The entries of both sides, with those that need no comparison set apart.
struct Sorted {
    local_entries: Listing,
    remote_entries: Listing,
    unchanged: Vec<(PathBuf, Entry)>,
}

impl<'a> Syncer<'a> {
    /// Opens the sandbox, and checks that the source is a directory and that the destination is one
    /// or does not exist.
    pub async fn open(ctx: &'a Context, options: &'a SyncOptions) -> Result<Self> {
        let local = &options.local;
        if (!options.pull || local.exists()) && !transfer::local_metadata(local)?.is_dir() {
            return Err(error::sync_needs_directory(local));
        }
        let sandbox = lifecycle::open_without_renewing(ctx, &options.sandbox).await?;
        match sandbox
            .stat(&options.remote)
            .await
            .map_err(crate::client::about_path(&options.remote))?
        {
            Some(entry) if !entry.is_dir() => {
                return Err(error::sync_needs_directory(&options.remote));
            }
            None if options.pull => return Err(error::remote_path_missing(&options.remote)),
            _ => {}
        }
        let absolute = std::path::absolute(&**local).map_err(local_error(local))?;
        let names = [
            sandbox.id.as_bytes(),
            options.remote.as_bytes(),
            absolute.as_os_str().as_encoded_bytes(),
        ];
        let directory = ctx.settings()?.directory();
        let index = directory.map(|directory| Index::open(directory, &names));
        let remote = RemoteDir::open(sandbox, &options.remote, !options.pull).await?;
        Ok(Self {
            ctx,
            options,
            remote,
            index: index.unwrap_or_default(),
            warned: BTreeSet::new(),
            ignores: Ignores::default(),
        })
    }

    /// Stores what is known to be equal, for the next run. A failure only makes that run slower.
    pub fn save_index(&mut self) {
        if let Err(cause) = self.index.save() {
            self.ctx.out.info(messages::sync_index_not_saved(cause));
        }
    }

    fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            self.ctx.out.warn(warning);
        }
    }

    /// Lists the local directory on another thread.
    pub async fn read_local(&self) -> Result<LocalListing> {
        let root = self.options.local.to_path_buf();
        let may_be_missing = self.options.pull;
        let out = self.ctx.out.clone();
        let mut earlier = Ignores::default();
        earlier.remember(&self.ignores);
        let read = move || {
            if may_be_missing && !root.exists() {
                let tree = Tree {
                    root,
                    ..Tree::default()
                };
                return Ok((tree, Vec::new(), Ignores::default()));
            }
            let mut ignores = Ignores::around(&root)?;
            ignores.remember(&earlier);
            let (tree, left_out) = Tree::read_unless(&out, &root, &mut ignores)?;
            Ok((tree, left_out, ignores))
        };
        let reading = tokio::task::spawn_blocking(read);
        reading.await.map_err(error::system_failure)?
    }

    /// Lists both directories. The local one decides which directories the remote listing skips. They
    /// are nearly always those of the last time, so the remote listing starts at once with those.
    async fn list_both(&mut self) -> Result<(LocalListing, RemoteListing)> {
        let expected = self.index.unlisted().map(<[_]>::to_vec);
        let early = expected.clone().map(|unlisted| self.list_remote(unlisted));
        let mut early = Box::pin(maybe_done(OptionFuture::from(early)));
        let (tree, left_out, mut ignores) = {
            let mut local = std::pin::pin!(self.read_local());
            tokio::select! {
                local = &mut local => local?,
                () = &mut early => local.await?,
            }
        };
        let usual = COMMON_LARGE_DIRECTORIES
            .map(PathBuf::from)
            .into_iter()
            .filter(|path| ignores.matches(path, true));
        let ignored_local = left_out
            .iter()
            .filter(|entry| entry.is_directory)
            .map(|entry| entry.name.clone());
        let unlisted: Vec<_> = usual.chain(ignored_local).take(MAX_UNLISTED).collect();
        let mut remote = None;
        if expected.as_ref() == Some(&unlisted) {
            (&mut early).await;
            remote = early.as_mut().take_output().flatten();
        }
        drop(early);
        let remote = match remote {
            Some(listing) => listing?,
            None => self.list_remote(unlisted.clone()).await?,
        };
        self.index.set_unlisted(unlisted);
        Ok(((tree, left_out, ignores), remote))
    }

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
        let mut local: HashMap<_, _> = by_name.collect();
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

    /// Lists the remote directory, without the contents of the `unlisted` directories. A destination
    /// that does not exist yet is listed as empty.
    async fn list_remote(&self, mut unlisted: Vec<PathBuf>) -> Result<RemoteListing> {
        let failure = match self.remote.list(&unlisted).await {
            Ok(listing) => return Ok((listing, Vec::new())),
            Err(error) if error.code == Code::FileNotFound && !self.options.pull => {
                return Ok(Default::default());
            }
            Err(error) if error.code == Code::CommandResultUnknown => error,
            Err(error) => return Err(error),
        };
        let unreadable = self
            .remote
            .unreadable_directories(&unlisted)
            .await
            .unwrap_or_default();
        if unreadable.is_empty() || unreadable.len() > MAX_UNLISTED {
            return Err(failure);
        }
        unlisted.extend(unreadable.iter().cloned());
        Ok((self.remote.list(&unlisted).await?, unreadable))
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

    /// Copies and deletes as the plan says. Returns the counts, and the entries that had problems.
    pub async fn apply(&mut self, round: &Round) -> Result<(Synced, Problems)> {
        let plan = &round.plan;
        let mut problems = plan.problems.clone();
        if plan.deletes_first {
            self.delete(plan, &mut problems).await?;
        }
        problems.extend([if self.options.pull {
            self.pull(plan).await?
        } else {
            self.push(round).await?
        }]);
        if !plan.deletes_first {
            self.delete(plan, &mut problems).await?;
        }
        let is_done = |(path, entry): &(&PathBuf, &Entry)| {
            entry.kind != Kind::Directory && !problems.missed.contains(*path)
        };
        let copied = || plan.copy.iter().filter(is_done).map(|(_, entry)| entry);
        let sizes = copied()
            .filter(|entry| entry.kind == Kind::File)
            .map(|entry| entry.size);
        let synced = Synced {
            copied: copied().count() as i64,
            deleted: plan.delete.iter().filter(is_done).count() as i64,
            unchanged: plan.unchanged as i64,
            bytes: sizes
                .fold(0, u64::saturating_add)
                .try_into()
                .unwrap_or(i64::MAX),
        };
        Ok((synced, problems))
    }

    /// Uploads the entries that the plan copies.
    async fn push(&mut self, Round { tree, plan, .. }: &Round) -> Result<Problems> {
        let RemoteDir { sandbox, root, .. } = &self.remote;
        if plan.copy.is_empty() {
            return sandbox.make_dir(root).await.map(|_| Problems::default());
        }
        let needed = plan.copy.keys().flat_map(|path| path.ancestors());
        let needed: HashSet<_> = needed.map(Path::as_os_str).collect();
        let entries: Vec<_> = tree
            .entries
            .iter()
            .filter(|(path, _)| needed.contains(path.as_os_str()))
            .cloned()
            .collect();
        let changed = Tree {
            root: tree.root.clone(),
            entries: entries.into(),
            ..Tree::default()
        };
        let sent = transfer::send_tree(self.ctx, sandbox, &changed, root, Times::OfArrival).await?;
        // A file that has changed since it was listed has another stamp now, so its note never matches.
        for (path, remote) in records::parse(&sent.listing).flatten() {
            if let Some(local) = plan.copy.get(path)
                && (local.kind, local.size, local.mode) == (Kind::File, remote.size, remote.mode)
            {
                self.index.add(path, local, &remote);
            }
        }
        Ok(sent.problems)
    }

    /// Downloads the entries that the plan copies.
    async fn pull(&self, plan: &Plan) -> Result<Problems> {
        let local = &self.options.local;
        if plan.copy.is_empty() {
            return fs::create_dir_all(&**local)
                .map(|()| Problems::default())
                .map_err(local_error(local));
        }
        let mut staging = Staging::new(local, 0o777)?;
        staging.times = Times::OfArrival;
        let _sweeper = staging.sweeper();
        let progress = self
            .ctx
            .out
            .progress(messages::downloading(&self.remote.root));
        let wanted: Vec<_> = plan
            .copy
            .iter()
            .map(|(path, entry)| (&**path, entry))
            .collect();
        let mut staging = self.remote.fetch(&wanted, staging, &progress).await?;
        for (path, entry) in wanted {
            if entry.kind != Kind::Directory && !staging.has_file_or_link(path) {
                staging.problems.missed.insert(path.into());
            }
        }
        Ok(staging.move_into_place()?.1)
    }

    /// Deletes the plan's entries from the destination, children before their parents.
    async fn delete(&self, plan: &Plan, problems: &mut Problems) -> Result<()> {
        let paths: Vec<_> = plan
            .delete
            .iter()
            .map(|(path, entry)| (&**path, entry.kind))
            .collect();
        if !self.options.pull {
            return self.remote.remove(&paths, problems).await;
        }
        for (name, kind) in paths.into_iter().rev() {
            let path = self.options.local.join(name);
            let removed = if kind == Kind::Directory {
                fs::remove_dir(&path)
            } else {
                fs::remove_file(&path)
            };
            if let Some(cause) = removed.err().filter(|cause| !is_absent(cause)) {
                problems.failed(name, cause);
            }
        }
        Ok(())
    }
}
