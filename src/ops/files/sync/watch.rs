//! Tells when a local tree may have changed.

use std::{
    collections::BTreeSet,
    io,
    ops::Bound,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use notify::{
    ErrorKind, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _, event::ModifyKind,
};
use tokio::sync::Notify;

use crate::{
    base::{is_absent, locked, messages},
    context::Context,
    ops::files::transfer::tree::Tree,
};

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(40);
pub const POLL: Duration = Duration::from_millis(500);

/// Each directory is watched by itself, since those that are ignored may be very many.
pub struct Watcher {
    /// Without one it polls.
    system: Option<RecommendedWatcher>,
    watched: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// Where the root was when the watches were made.
    root: Option<Identity>,
    changed: Arc<Notify>,
}

impl Watcher {
    pub fn new() -> Self {
        let watched = Arc::<Mutex<BTreeSet<PathBuf>>>::default();
        let changed = Arc::new(Notify::new());
        let known = watched.clone();
        let tell = changed.clone();
        let hear = move |event: notify::Result<notify::Event>| {
            match event.as_ref().map(|event| (event.kind, &event.paths)) {
                // Events were lost, and among them may be the removal of any directory.
                _ if event.as_ref().is_ok_and(notify::Event::need_rescan) => locked(&known).clear(),
                Ok((EventKind::Access(_), _)) => return,
                // A directory that is made again needs a new watch.
                Ok((EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)), paths)) => {
                    paths
                        .iter()
                        .for_each(|path| forget_tree(&mut locked(&known), path));
                }
                _ => {}
            }
            tell.notify_one();
        };
        Self {
            system: notify::recommended_watcher(hear).ok(),
            watched,
            root: None,
            changed,
        }
    }

    /// `tree` is as it was last read.
    pub async fn changed(&mut self, ctx: &Context, tree: &Tree) {
        let identity = Identity::of(&tree.root);
        if self.root.is_some() && self.root != identity && self.system.is_some() {
            // The old watches follow the old directories, wherever those have been moved.
            *self = Self::new();
        }
        self.root.clone_from(&identity);
        let root = identity
            .as_ref()
            .map_or(&tree.root, |identity| &identity.real_path);
        let inner = tree
            .entries
            .iter()
            .filter(|(_, found)| found.kind.is_dir())
            .map(|(path, _)| root.join(path));
        if let Err(cause) = inner
            .chain([root.clone()])
            .try_for_each(|directory| self.add(directory))
        {
            ctx.out.warn(messages::watch_by_polling(cause));
            self.system = None;
        }
        if self.system.is_none() {
            return tokio::time::sleep(POLL).await;
        }
        // No watch hears that a directory above the root was replaced, or that a link on the way was changed.
        while tokio::time::timeout(POLL, self.changed.notified())
            .await
            .is_err()
        {
            if Identity::of(&tree.root) != identity {
                break;
            }
        }
        tokio::time::sleep(SETTLE).await;
    }

    fn add(&mut self, directory: PathBuf) -> notify::Result<()> {
        let Some(system) = &mut self.system else {
            return Ok(());
        };
        if !locked(&self.watched).insert(directory.clone()) {
            return Ok(());
        }
        // Something may have happened in it since it was read.
        self.changed.notify_one();
        system
            .watch(&directory, RecursiveMode::NonRecursive)
            .or_else(|cause| {
                locked(&self.watched).remove(&directory);
                match &cause.kind {
                    ErrorKind::PathNotFound => Ok(()),
                    ErrorKind::Io(cause) if is_absent(cause) => Ok(()),
                    // The next round names a directory that cannot be read.
                    ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                        Ok(())
                    }
                    _ => Err(cause),
                }
            })
    }
}

/// A directory's descendants sort right after it, so this does not look at the other directories.
fn forget_tree(watched: &mut BTreeSet<PathBuf>, root: &Path) {
    let from_root = watched.range::<Path, _>((Bound::Included(root), Bound::Unbounded));
    let below: Vec<_> = from_root
        .take_while(|directory| directory.starts_with(root))
        .cloned()
        .collect();
    below
        .iter()
        .for_each(|directory| _ = watched.remove(directory));
}

/// Tells a directory from another that has taken its path.
#[derive(Clone, PartialEq)]
struct Identity {
    real_path: PathBuf,
    #[cfg(unix)]
    inode: (u64, u64),
    created: Option<std::time::SystemTime>,
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata().ok()?;
        Some(Self {
            real_path: path.canonicalize().ok()?,
            #[cfg(unix)]
            inode: (metadata.dev(), metadata.ino()),
            created: metadata.created().ok(),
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
                (0..2000).for_each(|_| {
                    fs::create_dir(&directory)
                        .and_then(|()| fs::remove_dir(&directory))
                        .unwrap()
                })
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
        fs::remove_file(&parent)
            .and_then(|()| fs::create_dir_all(&directory))
            .unwrap();
        watcher.add(directory.clone()).unwrap();
        assert_eq!(*locked(&watcher.watched), BTreeSet::from([directory]));
    }
}
