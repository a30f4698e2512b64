//! Watches a directory in a local sandbox with inotify, and reports changes as the events of envd
//! (E2B's in-sandbox daemon). The guest's `Filesystem` service either streams the events to a
//! client or keeps them for the client to poll.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use futures::StreamExt;
use inotify::{EventMask, Inotify, WatchDescriptor, WatchMask, Watches};
use tokio::sync::mpsc;

use super::{entries::Describer, locked};
use crate::{
    base::is_absent,
    client::envd::filesystem::{EventType, FilesystemEvent},
};

/// How many events a watcher buffers. Beyond this the kernel queues them, up to its own limit.
const QUEUED_EVENTS: usize = 16_384;

const EVENT_TYPES: [(EventMask, EventType); 6] = [
    (EventMask::CREATE, EventType::EVENT_TYPE_CREATE),
    (EventMask::MOVED_TO, EventType::EVENT_TYPE_CREATE),
    (EventMask::MODIFY, EventType::EVENT_TYPE_WRITE),
    (EventMask::ATTRIB, EventType::EVENT_TYPE_CHMOD),
    (EventMask::DELETE, EventType::EVENT_TYPE_REMOVE),
    (EventMask::MOVED_FROM, EventType::EVENT_TYPE_RENAME),
];

/// The inotify watches of one watcher. inotify is not recursive, so each directory needs its own.
struct WatchTree {
    watches: Watches,
    directories: HashMap<WatchDescriptor, PathBuf>,
    /// The inverse of `directories`, sorted so that those under a path can be found without a scan.
    by_path: BTreeMap<PathBuf, WatchDescriptor>,
}

impl WatchTree {
    fn new(watches: Watches) -> Self {
        Self {
            watches,
            directories: HashMap::new(),
            by_path: BTreeMap::new(),
        }
    }

    fn remember(&mut self, watch: WatchDescriptor, path: &Path) {
        self.forget(&watch);
        self.directories.insert(watch.clone(), path.into());
        self.by_path.insert(path.into(), watch);
    }

    fn forget(&mut self, watch: &WatchDescriptor) {
        if let Some(path) = self.directories.remove(watch)
            && self.by_path.get(&path) == Some(watch)
        {
            self.by_path.remove(&path);
        }
    }

    /// Stops watching a directory that was moved away, and those under it. The kernel's watches follow
    /// a directory, so they would pile up and report changes under names that no longer exist.
    fn remove(&mut self, root: &Path) {
        let moved = self
            .by_path
            .range(root.to_owned()..)
            .take_while(|(path, _)| path.starts_with(root));
        for watch in moved.map(|(_, watch)| watch.clone()).collect::<Vec<_>>() {
            self.forget(&watch);
            _ = self.watches.remove(watch);
        }
    }

    /// Watches `root` and, if `recursive`, the directories under it. Returns the paths found under
    /// `root`, because inotify reports nothing that a new directory held before it was watched.
    fn add(&mut self, root: &Path, recursive: bool) -> io::Result<Vec<PathBuf>> {
        let mask = EVENT_TYPES
            .iter()
            .fold(WatchMask::empty(), |mask, (kind, _)| {
                mask | WatchMask::from_bits_retain(kind.bits())
            });
        let mut present = Vec::new();
        for entry in walkdir::WalkDir::new(root)
            .max_depth(if recursive { usize::MAX } else { 0 })
            .into_iter()
            .flatten()
        {
            if entry.depth() == 0 || entry.file_type().is_dir() {
                match self.watches.add(entry.path(), mask) {
                    // This directory was deleted after it was listed. Its siblings still need
                    // watches.
                    Err(error) if entry.depth() > 0 && is_absent(&error) => continue,
                    watch => self.remember(watch?, entry.path()),
                }
            }
            present.extend((entry.depth() > 0).then(|| entry.into_path()));
        }
        Ok(present)
    }
}

/// Starts watching `root`, and returns the events. The watch ends when the receiver is dropped.
pub fn start(
    root: &Path,
    recursive: bool,
    include_entry: bool,
) -> io::Result<mpsc::Receiver<FilesystemEvent>> {
    let mut changes = Inotify::init()?.into_event_stream(vec![0; 16 << 10])?;
    let mut tree = WatchTree::new(changes.watches());
    tree.add(root, recursive)?;
    let (sender, receiver) = mpsc::channel(QUEUED_EVENTS);
    let root = root.to_owned();
    tokio::spawn(async move {
        loop {
            let change = tokio::select! {
                Some(Ok(change)) = changes.next() => change,
                () = sender.closed() => return,
            };
            if change.mask.contains(EventMask::IGNORED) {
                tree.forget(&change.wd);
            }
            let kind = EVENT_TYPES
                .iter()
                .find(|(mask, _)| change.mask.contains(*mask))
                .map(|(_, kind)| *kind);
            let (Some(kind), Some(directory), Some(name)) =
                (kind, tree.directories.get(&change.wd), change.name)
            else {
                continue;
            };
            let mut paths = vec![directory.join(name)];
            if recursive
                && kind == EventType::EVENT_TYPE_CREATE
                && change.mask.contains(EventMask::ISDIR)
            {
                paths.extend(tree.add(&paths[0], true).unwrap_or_default());
            }
            if change
                .mask
                .contains(EventMask::MOVED_FROM | EventMask::ISDIR)
            {
                tree.remove(&paths[0]);
            }
            let still_there = !matches!(
                kind,
                EventType::EVENT_TYPE_REMOVE | EventType::EVENT_TYPE_RENAME
            );
            for path in paths {
                let name = path
                    .strip_prefix(&root)
                    .unwrap_or(&path)
                    .to_string_lossy()
                    .into_owned();
                let entry = (include_entry && still_there)
                    .then(|| Describer::new().entry(&path).ok())
                    .flatten();
                _ = sender
                    .send(FilesystemEvent {
                        name,
                        r#type: kind.into(),
                        entry: entry.into(),
                        ..Default::default()
                    })
                    .await;
            }
        }
    });
    Ok(receiver)
}

/// The watchers whose clients poll for events, by watcher id.
#[derive(Default)]
pub struct PolledWatchers(Mutex<HashMap<String, mpsc::Receiver<FilesystemEvent>>>);

impl PolledWatchers {
    pub fn add(&self, events: mpsc::Receiver<FilesystemEvent>) -> String {
        let id = format!("w{:016x}", fastrand::u64(..));
        locked(&self.0).insert(id.clone(), events);
        id
    }

    pub fn is_empty(&self) -> bool {
        locked(&self.0).is_empty()
    }

    /// Takes the events that have arrived since the last call. Returns `None` for an unknown id.
    pub fn drain(&self, id: &str) -> Option<Vec<FilesystemEvent>> {
        locked(&self.0)
            .get_mut(id)
            .map(|events| std::iter::from_fn(|| events.try_recv().ok()).collect())
    }

    pub fn remove(&self, id: &str) -> Option<()> {
        locked(&self.0).remove(id).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::base::churn::while_directory_churns;

    #[tokio::test]
    async fn a_directory_that_is_moved_out_is_no_longer_watched() -> io::Result<()> {
        let parent = tempfile::tempdir()?;
        let at = |path| parent.path().join(path);
        fs::create_dir_all(at("watched/leaving/inner"))?;
        fs::create_dir(at("watched/leaving-not"))?;
        let mut events = start(&at("watched"), true, false)?;
        fs::rename(at("watched/leaving"), at("outside"))?;
        fs::create_dir(at("outside/inner/unseen"))?;
        fs::create_dir(at("watched/leaving-not/seen"))?;
        for expected in ["leaving", "leaving-not/seen"] {
            assert_eq!(events.recv().await.unwrap().name, expected);
        }
        Ok(())
    }

    #[test]
    fn a_directory_that_vanishes_costs_its_siblings_nothing() {
        let root = tempfile::tempdir().unwrap();
        let inotify = Inotify::init().unwrap();
        let fleeting = root.path().join("fleeting");
        let lasting = root.path().join("lasting");
        fs::create_dir(&lasting).unwrap();
        while_directory_churns(&fleeting, || {
            let mut tree = WatchTree::new(inotify.watches());
            tree.add(root.path(), true).unwrap();
            assert!(
                tree.directories
                    .values()
                    .any(|directory| *directory == lasting)
            );
        });
    }
}
