//! One round of `sync`: lists the local and the remote directory, compares them, and applies the plan.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

use super::{
    Mirror,
    listing::{self, Entry, Kind, Listing},
    plan::{Kept, Plan, with_parents},
    remote_dir::RemoteDir,
    watch,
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

/// Large, and often made in the sandbox alone. They are not listed if the rules ignore them.
const USUAL_BULK: [&str; 4] = ["node_modules", ".venv", "venv", "target"];
const MOST_UNLISTED: usize = 200;

/// The two directories, and what is remembered of them from one round to the next.
pub struct Pair<'a> {
    ctx: &'a Context,
    mirror: &'a Mirror,
    remote: RemoteDir,
    /// The two stamps of each file that was found to be the same on both sides.
    alike: HashMap<PathBuf, [String; 2]>,
    /// The warnings that have been given, so that `--watch` does not repeat them.
    warned: BTreeSet<String>,
    /// Those of the last round. An ignore file that is away for a moment must not let a secret out.
    ignores: Ignores,
}

pub struct Round {
    pub tree: Tree,
    pub plan: Plan,
    /// What the rules left out of the source.
    pub ignored: Vec<LeftOut>,
}

impl<'a> Pair<'a> {
    pub async fn open(ctx: &'a Context, mirror: &'a Mirror) -> Result<Self> {
        let local = &mirror.local;
        if (!mirror.pull || local.exists()) && !transfer::inspect(local)?.is_dir() {
            return Err(error::sync_needs_directory(local));
        }
        let sandbox = lifecycle::open_without_renewing(ctx, &mirror.sandbox).await?;
        match sandbox
            .stat(&mirror.remote)
            .await
            .map_err(crate::client::about_path(&mirror.remote))?
        {
            Some(entry) if !entry.is_dir() => {
                return Err(error::sync_needs_directory(&mirror.remote));
            }
            None if mirror.pull => return Err(error::remote_path_missing(&mirror.remote)),
            _ => {}
        }
        let remote = RemoteDir::open(sandbox, &mirror.remote, !mirror.pull).await?;
        Ok(Self {
            ctx,
            mirror,
            remote,
            alike: HashMap::new(),
            warned: BTreeSet::new(),
            ignores: Ignores::default(),
        })
    }

    fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            self.ctx.out.warn(warning);
        }
    }

    fn read_local(&self) -> Result<(Tree, Vec<LeftOut>, Ignores)> {
        let local = &self.mirror.local;
        if self.mirror.pull && !local.exists() {
            return Ok((
                Tree {
                    root: local.to_path_buf(),
                    ..Tree::default()
                },
                Vec::new(),
                Ignores::default(),
            ));
        }
        let mut ignores = Ignores::around(local)?;
        ignores.remember(&self.ignores);
        let (tree, left_out) = Tree::read_unless(self.ctx, local, &mut ignores)?;
        Ok((tree, left_out, ignores))
    }

    /// A change to an ignored file costs no request.
    pub async fn await_change(&self, watcher: &mut watch::Watcher, tree: Tree) {
        let stamps = |tree: &Tree| {
            let stamp = |(path, entry): (PathBuf, Entry)| {
                (path, (entry.kind != Kind::Directory).then_some(entry.stamp))
            };
            (
                listing::of_tree(tree)
                    .into_iter()
                    .map(stamp)
                    .collect::<Vec<_>>(),
                tree.problems.missed.clone(),
            )
        };
        let before = stamps(&tree);
        loop {
            watcher.changed(self.ctx, &tree).await;
            if !self
                .read_local()
                .is_ok_and(|(now, ..)| stamps(&now) == before)
            {
                return;
            }
        }
    }

    /// Lists both sides, and decides what to do.
    pub async fn compare(&mut self) -> Result<Round> {
        let is_pull = self.mirror.pull;
        let (tree, left_out, mut ignores) = self.read_local()?;
        let mut ours = listing::of_tree(&tree);
        let mut theirs = self.list_remote(&left_out, &mut ignores).await?;
        let mut ignored_there = listing::remove_ignored(&mut theirs, &mut ignores);
        let mut remote_ignores = ignores.for_other_side();
        if let Some(warning) = ignores
            .git_failure
            .take()
            .filter(|_| left_out.iter().any(LeftOut::is_by_rule))
        {
            self.warn_once(warning);
        }
        self.ignores = ignores;
        if is_pull || self.mirror.delete {
            self.remote
                .read_ignore_files(&theirs, &mut remote_ignores)
                .await?;
        }

        let kinds = |listing: Listing| {
            listing
                .into_iter()
                .map(|(path, entry)| (path, entry.kind == Kind::Directory))
        };
        let mut kept = Kept::new();
        let ignored = if is_pull {
            ignored_there.extend(listing::remove_ignored(&mut theirs, &mut remote_ignores));
            kept.extend(kinds(listing::remove_ignored(
                &mut ours,
                &mut remote_ignores,
            )));
            kept.extend(
                left_out
                    .into_iter()
                    .map(|entry| (entry.name, entry.is_directory)),
            );
            listing::topmost(&ignored_there)
        } else {
            kept.extend(kinds(ignored_there));
            if self.mirror.delete {
                let by_their_rules =
                    listing::remove_ignored(&mut theirs.clone(), &mut remote_ignores);
                kept.extend(kinds(by_their_rules).filter(|(path, _)| !ours.contains_key(path)));
            }
            left_out
        };
        // A local directory that cannot be read must not look empty, or its copy would be deleted.
        listing::remove_trees(&mut theirs, &tree.problems.missed);
        kept.extend(tree.problems.missed.iter().map(|path| (path.clone(), true)));
        self.drop_what_cannot_travel(&mut ours, &mut kept);
        self.drop_what_cannot_travel(&mut theirs, &mut kept);

        let mut same = self.same(&ours, &theirs).await?;
        // Keep an ignore file in the destination while it hides files there. If it were deleted or
        // replaced, the next `sync --delete` would delete those files too.
        let guarded = with_parents(kept.keys());
        let guards = |path: &&PathBuf| {
            is_ignore_file(path) && path.parent().is_some_and(|above| guarded.contains(above))
        };
        let destination = if is_pull { &ours } else { &theirs };
        for path in destination.keys().filter(guards).collect::<Vec<_>>() {
            kept.insert(path.clone(), destination[path].kind == Kind::Directory);
            if is_pull && theirs.contains_key(path) && same.insert(path.clone()) {
                self.warn_once(messages::ignore_file_kept(path.display()));
            }
        }
        if self.remote.sandbox.is_text_only {
            theirs.iter_mut().for_each(|(path, entry)| {
                entry.mode = ours.get(path).map_or(entry.mode, |own| own.mode)
            });
        }
        let (source, destination) = if is_pull {
            (theirs, ours)
        } else {
            (ours, theirs)
        };
        let mut plan = Plan::new(source, destination, &same, &kept, self.mirror.delete);
        plan.problems.extend([tree.problems.clone()]);
        Ok(Round {
            tree,
            plan,
            ignored,
        })
    }

    /// Directories that are known to be ignored are listed without their contents.
    async fn list_remote(&self, left_out: &[LeftOut], ignores: &mut Ignores) -> Result<Listing> {
        let usual = USUAL_BULK
            .map(PathBuf::from)
            .into_iter()
            .filter(|path| ignores.matches(path, true));
        let ignored_here = left_out
            .iter()
            .filter(|entry| entry.is_directory)
            .map(|entry| entry.name.clone());
        let unlisted: Vec<_> = usual.chain(ignored_here).take(MOST_UNLISTED).collect();
        match self.remote.list(&unlisted).await {
            Err(error) if error.code == Code::FileNotFound && !self.mirror.pull => {
                Ok(Listing::new())
            }
            listed => listed,
        }
    }

    /// A script's arguments must be text, and a plugin's file API carries no link.
    fn drop_what_cannot_travel(&mut self, listing: &mut Listing, kept: &mut Kept) {
        let has_links = !self.remote.sandbox.is_text_only;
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

    async fn same(&mut self, ours: &Listing, theirs: &Listing) -> Result<BTreeSet<PathBuf>> {
        let (mut same, mut doubtful) = (BTreeSet::new(), Vec::new());
        let stamps = |path: &Path| [ours, theirs].map(|side| side[path].stamp.clone());
        for (path, here, there) in ours
            .iter()
            .filter_map(|(path, here)| Some((path, here, theirs.get(path)?)))
        {
            let runs_alike =
                (here.mode ^ there.mode) & 0o100 == 0 || self.remote.sandbox.is_text_only;
            match here.kind {
                kind if kind != there.kind => {}
                Kind::Directory => _ = same.insert(path.clone()),
                Kind::File if here.size != there.size || !runs_alike => {}
                _ if !there.stamp.is_empty() && self.alike.get(path) == Some(&stamps(path)) => {
                    _ = same.insert(path.clone())
                }
                kind => doubtful.push((&**path, kind)),
            }
        }
        let work: Vec<_> = doubtful
            .iter()
            .map(|(path, kind)| (self.mirror.local.join(path), *kind))
            .collect();
        let here = tokio::task::spawn_blocking(move || {
            work.iter()
                .map(|(path, kind)| listing::fingerprint(path, *kind).ok())
                .collect::<Vec<_>>()
        });
        let there = self.remote.fingerprints(&doubtful).await?;
        for ((path, _), here) in doubtful
            .into_iter()
            .zip(here.await.map_err(error::system_failure)?)
        {
            if here.is_some() && here.as_ref() == there.get(path) {
                self.alike.insert(path.into(), stamps(path));
                same.insert(path.into());
            }
        }
        Ok(same)
    }

    pub async fn apply(&self, round: &Round) -> Result<(Synced, Problems)> {
        let plan = &round.plan;
        let mut problems = plan.problems.clone();
        if plan.deletes_first {
            self.delete(plan, &mut problems).await?;
        }
        problems.extend([if self.mirror.pull {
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

    async fn push(&self, Round { tree, plan, .. }: &Round) -> Result<Problems> {
        let RemoteDir { sandbox, root, .. } = &self.remote;
        if plan.copy.is_empty() {
            return sandbox.make_dir(root).await.map(|_| Problems::default());
        }
        let needed = with_parents(plan.copy.keys());
        let entries: Vec<_> = tree
            .entries
            .iter()
            .filter(|(path, _)| needed.contains(&**path))
            .cloned()
            .collect();
        let changed = Tree {
            root: tree.root.clone(),
            entries: entries.into(),
            ..Tree::default()
        };
        transfer::send_tree(self.ctx, sandbox, &changed, root, Times::OfArrival).await
    }

    async fn pull(&self, plan: &Plan) -> Result<Problems> {
        let local = &self.mirror.local;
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

    async fn delete(&self, plan: &Plan, problems: &mut Problems) -> Result<()> {
        let paths: Vec<_> = plan
            .delete
            .iter()
            .map(|(path, entry)| (&**path, entry.kind))
            .collect();
        if !self.mirror.pull {
            return self.remote.remove(&paths, problems).await;
        }
        for (name, kind) in paths.into_iter().rev() {
            let path = self.mirror.local.join(name);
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
