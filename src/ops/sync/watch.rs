//! Tells when a local tree may have changed.

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Duration};

use notify::{ErrorKind, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _, event::ModifyKind};
use tokio::sync::Notify;

use crate::{cli::Context, is_absent, locked, ops::transfer::tree::Tree, say};

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(40);
pub const POLL: Duration = Duration::from_millis(500);

/// Each directory is watched by itself, since those that are ignored may be very many.
pub struct Watcher {
    /// Without one it polls.
    system: Option<RecommendedWatcher>,
    watched: Arc<std::sync::Mutex<HashSet<PathBuf>>>,
    changed: Arc<Notify>,
}

impl Watcher {
    pub fn new() -> Self {
        let (watched, changed) = (Arc::<std::sync::Mutex<HashSet<PathBuf>>>::default(), Arc::new(Notify::new()));
        let (known, tell) = (watched.clone(), changed.clone());
        let hear = move |event: notify::Result<notify::Event>| {
            match event.as_ref().map(|event| (event.kind, &event.paths)) {
                // Events were lost, and among them may be the removal of any directory.
                _ if event.as_ref().is_ok_and(notify::Event::need_rescan) => locked(&known).clear(),
                Ok((EventKind::Access(_), _)) => return,
                // A directory that is made again needs a new watch.
                Ok((EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)), paths)) => {
                    let mut known = locked(&known);
                    if paths.iter().any(|path| known.contains(path)) {
                        known.retain(|directory| !paths.iter().any(|path| directory.starts_with(path)));
                    }
                }
                _ => {}
            }
            tell.notify_one();
        };
        Self { system: notify::recommended_watcher(hear).ok(), watched, changed }
    }

    /// `tree` is as it was last read.
    pub async fn changed(&mut self, ctx: &Context, tree: &Tree) {
        let root = tree.root.canonicalize().unwrap_or_else(|_| tree.root.clone());
        let inner = tree.entries.iter().filter(|(_, found)| found.kind.is_dir()).map(|(path, _)| root.join(path));
        if let Err(cause) = inner.chain([root.clone()]).try_for_each(|directory| self.add(directory)) {
            ctx.out.warn(say::watch_by_polling(cause));
            self.system = None;
        }
        if self.system.is_none() {
            return tokio::time::sleep(POLL).await;
        }
        self.changed.notified().await;
        tokio::time::sleep(SETTLE).await;
    }

    fn add(&mut self, directory: PathBuf) -> notify::Result<()> {
        let Some(system) = &mut self.system else { return Ok(()) };
        if !locked(&self.watched).insert(directory.clone()) {
            return Ok(());
        }
        // Something may have happened in it since it was read.
        self.changed.notify_one();
        system.watch(&directory, RecursiveMode::NonRecursive).or_else(|cause| {
            locked(&self.watched).remove(&directory);
            match &cause.kind {
                ErrorKind::PathNotFound => Ok(()),
                ErrorKind::Io(cause) if is_absent(cause) => Ok(()),
                _ => Err(cause),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_directory_that_comes_and_goes_is_no_failure() {
        let (root, mut watcher) = (tempfile::tempdir().unwrap(), Watcher::new());
        let directory = root.path().join("new");
        std::thread::scope(|scope| {
            let churn = scope.spawn(|| {
                (0..2000).for_each(|_| fs::create_dir(&directory).and_then(|()| fs::remove_dir(&directory)).unwrap())
            });
            while !churn.is_finished() {
                watcher.add(directory.clone()).unwrap();
            }
        });
    }

    #[test]
    fn a_directory_that_was_away_is_watched_once_it_is_back() {
        let (root, mut watcher) = (tempfile::tempdir().unwrap(), Watcher::new());
        let (parent, directory) = (root.path().join("new"), root.path().join("new/deep"));
        watcher.add(directory.clone()).unwrap();
        fs::write(&parent, "").unwrap();
        watcher.add(directory.clone()).unwrap();
        assert!(locked(&watcher.watched).is_empty());
        fs::remove_file(&parent).and_then(|()| fs::create_dir_all(&directory)).unwrap();
        watcher.add(directory.clone()).unwrap();
        assert_eq!(*locked(&watcher.watched), HashSet::from([directory]));
    }
}
