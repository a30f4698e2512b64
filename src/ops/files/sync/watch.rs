//! Waits until a local directory tree may have changed, for `abx sync --watch`. It uses the
//! system's file notifications (inotify on Linux), and falls back to polling.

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
    os::paths::RealPath,
};

/// How long to wait after an event, because an editor saves a file in several steps.
pub const DEBOUNCE: Duration = Duration::from_millis(40);
pub const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// With more changed paths than this, listing the tree is the quicker way to deal with them.
const MAX_PATHS: usize = 8;

/// What has happened since it was last taken.
#[derive(Default)]
struct Changes {
    paths: BTreeSet<PathBuf>,
    /// More may have changed than `paths` says.
    is_incomplete: bool,
}

/// Watches each directory of a tree separately. A recursive watch would include the ignored
/// directories, which may be very many.
pub struct Watcher {
    /// The system's watcher, or `None` when polling.
    native: Option<RecommendedWatcher>,
    watched: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// Which directory the root was when the watches were added.
    root: Option<Identity>,
    changes: Arc<Mutex<Changes>>,
    changed: Arc<Notify>,
}

impl Watcher {
    pub fn new() -> Self {
        let watched = Arc::<Mutex<BTreeSet<PathBuf>>>::default();
        let changed = Arc::new(Notify::new());
        let changes = Arc::<Mutex<Changes>>::default();
        let handler_changes = changes.clone();
        let handler_watched = watched.clone();
        let handler_changed = changed.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            match event.as_ref().map(|event| (event.kind, &event.paths)) {
                // Events were lost, and among them may be the removal of any directory.
                _ if event.as_ref().is_ok_and(notify::Event::need_rescan) => {
                    locked(&handler_watched).clear()
                }
                Ok((EventKind::Access(_), _)) => return,
                // A directory that is made again needs a new watch.
                Ok((EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)), paths)) => {
                    paths
                        .iter()
                        .for_each(|path| forget_tree(&mut locked(&handler_watched), path));
                }
                _ => {}
            }
            let paths = event.ok().filter(|event| !event.need_rescan());
            let paths = paths.map(|event| event.paths).unwrap_or_default();
            let mut changes = locked(&handler_changes);
            changes.is_incomplete |= paths.is_empty() || changes.paths.len() > MAX_PATHS;
            if !changes.is_incomplete {
                changes.paths.extend(paths);
            }
            handler_changed.notify_one();
        };
        Self {
            native: notify::recommended_watcher(on_event).ok(),
            watched,
            root: None,
            changes,
            changed,
        }
    }

    /// Returns once something may have changed. `tree` is the latest listing, and any of its
    /// directories that has no watch gets one.
    pub async fn changed(&mut self, ctx: &Context, tree: &Tree) {
        let identity = Identity::of(&tree.root);
        if self.root.is_some() && self.root != identity && self.native.is_some() {
            // The old watches follow the old directories, wherever those have been moved.
            *self = Self::new();
        }
        self.root.clone_from(&identity);
        let root = identity
            .as_ref()
            .map_or(&tree.root, |identity| &identity.real_path);
        let subdirectories = tree
            .entries
            .iter()
            .filter(|(_, found)| found.kind.is_dir())
            .map(|(path, _)| root.join(path));
        if let Err(cause) = subdirectories
            .chain([root.clone()])
            .try_for_each(|directory| self.add(directory))
        {
            ctx.out.warn(messages::watch_by_polling(cause));
            self.native = None;
        }
        while !self.has_changes() {
            let is_quiet = tokio::time::timeout(POLL_INTERVAL, self.changed.notified())
                .await
                .is_err();
            // Also poll the root's identity. No watch fires when a directory above the root is
            // replaced, or when a symlink in its path changes.
            if is_quiet && (self.native.is_none() || Identity::of(&tree.root) != identity) {
                locked(&self.changes).is_incomplete = true;
            }
        }
    }

    fn has_changes(&self) -> bool {
        let changes = locked(&self.changes);
        changes.is_incomplete || !changes.paths.is_empty()
    }

    /// Forgets the changes so far. Returns their paths from the root, or `None` if only a listing
    /// can tell what they were.
    pub fn take_paths(&self) -> Option<Vec<PathBuf>> {
        let changes = std::mem::take(&mut *locked(&self.changes));
        let root = &self
            .root
            .as_ref()
            .filter(|_| !changes.is_incomplete)?
            .real_path;
        let relative = |path: &PathBuf| Some(path.strip_prefix(root).ok()?.to_owned());
        changes.paths.iter().map(relative).collect()
    }

    /// Watches `directory` unless it is watched already. One that has vanished is not an error.
    fn add(&mut self, directory: PathBuf) -> notify::Result<()> {
        let Some(native) = &mut self.native else {
            return Ok(());
        };
        if !locked(&self.watched).insert(directory.clone()) {
            return Ok(());
        }
        // Report a change, because the directory may have changed between its listing and now.
        locked(&self.changes).is_incomplete = true;
        native
            .watch(&directory, RecursiveMode::NonRecursive)
            .or_else(|cause| {
                locked(&self.watched).remove(&directory);
                match &cause.kind {
                    ErrorKind::PathNotFound => Ok(()),
                    ErrorKind::Io(cause) if is_absent(cause) => Ok(()),
                    // The next round reports an unreadable directory to the user.
                    ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                        Ok(())
                    }
                    _ => Err(cause),
                }
            })
    }
}

/// Removes `root` and its descendants from `watched`. They sort right after it, so the other
/// directories are not visited.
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

/// Distinguishes a directory from another that has taken its path.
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
            real_path: path.real_path().ok()?,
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
    use crate::base::churn::while_directory_churns;

    #[test]
    fn a_directory_that_comes_and_goes_is_no_failure() {
        let root = tempfile::tempdir().unwrap();
        let mut watcher = Watcher::new();
        let directory = root.path().join("new");
        while_directory_churns(&directory, || watcher.add(directory.clone()).unwrap());
    }

    #[test]
    fn a_directory_that_was_away_is_watched_once_it_is_back() {
        let root = tempfile::tempdir().unwrap();
        let mut watcher = Watcher::new();
        let parent = root.path().join("new");
        let directory = root.path().join("new/deep");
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
