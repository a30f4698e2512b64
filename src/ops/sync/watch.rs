//! Tells when a local tree may have changed.

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Duration};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _, event::ModifyKind};
use tokio::sync::Notify;

use crate::{cli::Context, locked, ops::transfer::tree::Tree, say};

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
        for directory in inner.chain([root.clone()]) {
            let Some(system) = &mut self.system else { break };
            if !locked(&self.watched).insert(directory.clone()) {
                continue;
            }
            // Something may have happened in it since it was read.
            self.changed.notify_one();
            match system.watch(&directory, RecursiveMode::NonRecursive) {
                Ok(()) => {}
                Err(_) if !directory.is_dir() => _ = locked(&self.watched).remove(&directory),
                Err(cause) => {
                    ctx.out.warn(say::watch_by_polling(cause));
                    self.system = None;
                }
            }
        }
        if self.system.is_none() {
            return tokio::time::sleep(POLL).await;
        }
        self.changed.notified().await;
        tokio::time::sleep(SETTLE).await;
    }
}
