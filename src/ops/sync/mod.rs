//! `sync`: makes one directory like another, on the other side. Files of the same size are compared
//! by their hashes, so that no clock matters and no state is kept between runs.

mod far;
mod listing;
mod watch;

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use self::{
    far::Far,
    listing::{Entry, Kind, Listing},
};
use super::{
    Feed, local_error, sandboxes,
    transfer::{
        self,
        ignores::{Ignores, is_ignore_file},
        staging::Staging,
        tree::Tree,
    },
};
use crate::{
    Result,
    cli::{Context, signals::Signals},
    error::{self, Code},
    results::{Change, Synced},
    say,
    values::{LocalPath, RemotePath, SandboxRef},
};

/// Large, and often made in the sandbox alone. They are not listed if the rules ignore them.
const USUAL_BULK: [&str; 4] = ["node_modules", ".venv", "venv", "target"];
const MOST_UNLISTED: usize = 200;

pub struct Mirror {
    pub sandbox: SandboxRef,
    pub local: LocalPath,
    pub remote: RemotePath,
    pub pull: bool,
    pub delete: bool,
}

pub async fn run(ctx: &Context, mirror: Mirror) -> Result<Synced> {
    let mut pair = Pair::open(ctx, &mirror).await?;
    let round = async {
        let plan = pair.plan().await?;
        pair.apply(&plan).await
    };
    Signals::listen()?.race(sandboxes::while_alive(ctx, &mirror.sandbox, round)).await
}

pub async fn preview(ctx: &Context, mirror: Mirror) -> Result<Vec<Change>> {
    let plan = Pair::open(ctx, &mirror).await?.plan().await?;
    let change = |action: &str, (path, entry): (&PathBuf, &Entry)| {
        let slash = if entry.kind == Kind::Directory { "/" } else { "" };
        Change { action: action.into(), path: format!("{}{slash}", path.display()) }
    };
    Ok(plan
        .delete
        .iter()
        .map(|one| change("delete", one))
        .chain(plan.copy.iter().map(|one| change("copy", one)))
        .collect())
}

pub async fn watch(ctx: &Context, feed: &mut dyn Feed<Synced>, mirror: Mirror) -> Result<()> {
    let (mut pair, mut signals) = (Pair::open(ctx, &mirror).await?, Signals::listen()?);
    let rounds = async {
        let (mut watcher, mut is_first, mut complaint) = (watch::Watcher::new(), true, String::new());
        loop {
            let round = async {
                let plan = pair.plan().await?;
                pair.apply(&plan).await.map(|done| (done, plan))
            };
            match round.await {
                Ok((done, plan)) => {
                    if std::mem::take(&mut is_first) || !(plan.copy.is_empty() && plan.delete.is_empty()) {
                        feed.push(done)?;
                    }
                    complaint.clear();
                    match mirror.pull {
                        true => tokio::time::sleep(watch::POLL).await,
                        false => pair.await_change(&mut watcher, plan.tree).await,
                    }
                }
                Err(error) if is_first || error.code == Code::E2009 => return Err(error),
                // Such as a file that changed while it was read, or a network that is away.
                Err(error) => {
                    if complaint != error.message {
                        ctx.out.warn(say::trying_again(&error.message));
                    }
                    tokio::time::sleep(if complaint.is_empty() { Duration::ZERO } else { 4 * watch::POLL }).await;
                    complaint = error.message;
                }
            }
        }
    };
    tokio::select! {
        biased;
        _ = signals.next() => Ok(()),
        outcome = rounds => outcome,
        error = sandboxes::hold(ctx, &mirror.sandbox) => Err(error),
    }
}

struct Pair<'a> {
    ctx: &'a Context,
    mirror: &'a Mirror,
    far: Far,
    /// The two stamps of each file that was found to be the same on both sides.
    alike: HashMap<PathBuf, [String; 2]>,
    warned: BTreeSet<PathBuf>,
    /// Those of the last round. An ignore file that is away for a moment must not let a secret out.
    ignores: Ignores,
}

struct Plan {
    tree: Tree,
    copy: Listing,
    delete: Listing,
    unchanged: usize,
    /// Something must go before its successor can come.
    deletes_first: bool,
}

impl<'a> Pair<'a> {
    async fn open(ctx: &'a Context, mirror: &'a Mirror) -> Result<Self> {
        let local = &mirror.local;
        if (!mirror.pull || local.exists()) && !transfer::inspect(local)?.is_dir() {
            return Err(error::sync_needs_directory(local));
        }
        let sandbox = sandboxes::attach(ctx, &mirror.sandbox).await?;
        match sandbox.stat(&mirror.remote).await.map_err(crate::client::about_path(&mirror.remote))? {
            Some(entry) if !entry.is_dir() => return Err(error::sync_needs_directory(&mirror.remote)),
            None if mirror.pull => return Err(error::remote_path_missing(&mirror.remote)),
            _ => {}
        }
        let far = Far::open(sandbox, &mirror.remote, !mirror.pull).await?;
        Ok(Self { ctx, mirror, far, alike: HashMap::new(), warned: BTreeSet::new(), ignores: Ignores::default() })
    }

    fn read_local(&self) -> Result<(Tree, Vec<PathBuf>, Ignores)> {
        let local = &self.mirror.local;
        if self.mirror.pull && !local.exists() {
            return Ok((
                Tree { root: local.to_path_buf(), entries: Default::default() },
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
    async fn await_change(&self, watcher: &mut watch::Watcher, tree: Tree) {
        let stamps = |tree: &Tree| {
            let stamp =
                |(path, entry): (PathBuf, Entry)| (path, (entry.kind != Kind::Directory).then_some(entry.stamp));
            listing::of_tree(tree).into_iter().map(stamp).collect::<Vec<_>>()
        };
        let before = stamps(&tree);
        loop {
            watcher.changed(self.ctx, &tree).await;
            if !self.read_local().is_ok_and(|(now, ..)| stamps(&now) == before) {
                return;
            }
        }
    }

    async fn plan(&mut self) -> Result<Plan> {
        let ((tree, left_out, ignores), is_pull) = (self.read_local()?, self.mirror.pull);
        let usual = USUAL_BULK.map(PathBuf::from).into_iter().filter(|path| ignores.matches(path, true));
        let bulk = left_out.iter().filter(|path| tree.root.join(path).is_dir()).cloned();
        let mut theirs = match self.far.list(&usual.chain(bulk).take(MOST_UNLISTED).collect::<Vec<_>>()).await {
            Err(error) if error.code == Code::E4001 && !is_pull => Listing::new(),
            listed => listed?,
        };
        let (mut ours, mut kept) = (listing::of_tree(&tree), listing::sift(&mut theirs, &ignores));
        self.ignores = ignores;
        if is_pull || self.mirror.delete {
            let ignores = self.far.ignores(&theirs).await?;
            if is_pull {
                listing::sift(&mut theirs, &ignores);
                kept = listing::sift(&mut ours, &ignores).into_iter().chain(left_out).collect();
            } else {
                kept.extend(
                    listing::sift(&mut theirs.clone(), &ignores).into_iter().filter(|path| !ours.contains_key(path)),
                );
            }
        }
        self.drop_what_cannot_travel(&mut ours, &mut theirs, &mut kept);

        let mut same = self.same(&ours, &theirs).await?;
        // Without its rules, the next round would delete what they protect.
        let guarded: BTreeSet<_> = kept.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        let destination = if is_pull { &ours } else { &theirs };
        let guards =
            |path: &&PathBuf| is_ignore_file(path) && path.parent().is_some_and(|parent| guarded.contains(parent));
        for path in destination.keys().filter(guards) {
            kept.insert(path.clone());
            if is_pull && theirs.contains_key(path) && same.insert(path.clone()) && self.warned.insert(path.clone()) {
                self.ctx.out.warn(say::ignore_file_kept(path.display()));
            }
        }
        if self.far.sandbox.is_text_only {
            theirs.iter_mut().for_each(|(path, entry)| entry.mode = ours.get(path).map_or(entry.mode, |own| own.mode));
        }
        let (mut copy, mut delete) = if is_pull { (theirs, ours) } else { (ours, theirs) };
        let clashes = |path: &PathBuf, old: &Entry| {
            copy.get(path).map(|new| (new.kind == Kind::Directory) != (old.kind == Kind::Directory))
        };
        let clash = delete.iter().find(|(path, old)| clashes(path, old) == Some(true)).map(|(path, _)| path.clone());
        if let Some(path) = clash.as_ref().filter(|_| !self.mirror.delete) {
            return Err(error::sync_kinds_differ(path.display()));
        }
        // A directory stays for the sake of what is ignored in it.
        let holders: BTreeSet<_> = kept.iter().flat_map(|path| path.ancestors()).collect();
        delete
            .retain(|path, old| self.mirror.delete && clashes(path, old) != Some(false) && !holders.contains(&**path));
        let unchanged = same.iter().filter(|path| copy[*path].kind != Kind::Directory).count();
        copy.retain(|path, _| !same.contains(path));
        Ok(Plan { tree, copy, delete, unchanged, deletes_first: clash.is_some() })
    }

    /// A script's arguments must be text, and a plugin's file API carries no link.
    fn drop_what_cannot_travel(&mut self, ours: &mut Listing, theirs: &mut Listing, kept: &mut BTreeSet<PathBuf>) {
        let has_links = !self.far.sandbox.is_text_only;
        let mut travels = |path: &PathBuf, entry: &mut Entry| {
            let warning = match path.to_str() {
                _ if entry.kind == Kind::Special => say::special_file_skipped(path.display()),
                None => say::name_not_synced(path.display()),
                Some(name) if entry.kind == Kind::Link && !has_links => say::link_not_carried(name),
                Some(_) => return true,
            };
            if self.warned.insert(path.clone()) {
                self.ctx.out.warn(warning);
            }
            kept.insert(path.clone());
            false
        };
        ours.retain(&mut travels);
        theirs.retain(&mut travels);
    }

    async fn same(&mut self, ours: &Listing, theirs: &Listing) -> Result<BTreeSet<PathBuf>> {
        let (mut same, mut doubtful) = (BTreeSet::new(), Vec::new());
        let stamps = |path: &Path| [ours, theirs].map(|side| side[path].stamp.clone());
        for (path, here, there) in ours.iter().filter_map(|(path, here)| Some((path, here, theirs.get(path)?))) {
            let runs_alike = (here.mode ^ there.mode) & 0o100 == 0 || self.far.sandbox.is_text_only;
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
        let work: Vec<_> = doubtful.iter().map(|(path, kind)| (self.mirror.local.join(path), *kind)).collect();
        let here = tokio::task::spawn_blocking(move || {
            work.iter().map(|(path, kind)| listing::fingerprint(path, *kind).ok()).collect::<Vec<_>>()
        });
        let there = self.far.fingerprints(&doubtful).await?;
        for ((path, _), here) in doubtful.into_iter().zip(here.await.map_err(error::system_failure)?) {
            if here.is_some() && here.as_ref() == there.get(path) {
                self.alike.insert(path.into(), stamps(path));
                same.insert(path.into());
            }
        }
        Ok(same)
    }

    async fn apply(&self, plan: &Plan) -> Result<Synced> {
        if plan.deletes_first {
            self.delete(plan).await?;
            self.copy(plan).await?;
        } else {
            self.copy(plan).await?;
            self.delete(plan).await?;
        }
        let files = |listing: &Listing| listing.values().filter(|entry| entry.kind != Kind::Directory).count() as i64;
        let bytes = plan
            .copy
            .values()
            .filter(|entry| entry.kind == Kind::File)
            .fold(0, |sum, entry| entry.size.saturating_add(sum));
        let (copied, deleted) = (files(&plan.copy), files(&plan.delete));
        Ok(Synced { copied, deleted, unchanged: plan.unchanged as i64, bytes: bytes.try_into().unwrap_or(i64::MAX) })
    }

    async fn copy(&self, Plan { tree, copy, .. }: &Plan) -> Result<()> {
        let Far { sandbox, root, .. } = &self.far;
        match (self.mirror.pull, copy.is_empty()) {
            (true, true) => fs::create_dir_all(&tree.root).map_err(local_error(&tree.root)),
            (false, true) => sandbox.make_dir(root).await.map(drop),
            (true, false) => {
                let (staging, progress) =
                    (Staging::new(&tree.root, 0o777)?, self.ctx.out.progress(say::downloading(root)));
                let (_sweeper, wanted): (_, Vec<_>) =
                    (staging.sweeper(), copy.iter().map(|(path, entry)| (&**path, entry)).collect());
                self.far.fetch(&wanted, staging, &progress).await?.commit().map(drop)
            }
            (false, false) => {
                let needed: BTreeSet<_> = copy.keys().flat_map(|path| path.ancestors()).collect();
                let entries = tree
                    .entries
                    .iter()
                    .filter(|(path, _)| needed.contains(&**path))
                    .cloned()
                    .collect::<Vec<_>>()
                    .into();
                transfer::send_tree(self.ctx, sandbox, &Tree { root: tree.root.clone(), entries }, root).await.map(drop)
            }
        }
    }

    async fn delete(&self, Plan { tree, delete, .. }: &Plan) -> Result<()> {
        let paths: Vec<_> = delete.iter().map(|(path, entry)| (&**path, entry.kind)).collect();
        if !self.mirror.pull {
            return self.far.remove(&paths).await;
        }
        paths.into_iter().rev().try_for_each(|(path, kind)| {
            let path = tree.root.join(path);
            if kind == Kind::Directory { fs::remove_dir(&path) } else { fs::remove_file(&path) }
                .map_err(local_error(&path))
        })
    }
}
