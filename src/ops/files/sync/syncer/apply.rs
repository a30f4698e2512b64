//! Carries out the plan of a round of `abx sync`: copies in either direction, and deletes.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use foldhash::fast::RandomState;

use super::{Round, Syncer};
use crate::{
    base::{Result, is_absent, local_error, messages, results::Synced},
    ops::files::{
        sync::{
            listing::{Entry, Kind},
            plan::Plan,
            records,
            remote_dir::RemoteDir,
        },
        transfer::{self, Times, problems::Problems, staging::Staging, tree::Tree},
    },
};

impl Syncer<'_> {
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
        let needed: HashSet<_, RandomState> = needed.map(Path::as_os_str).collect();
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
