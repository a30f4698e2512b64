//! Looks after `~/.abx/local/layers/`, where templates, snapshots and sandboxes share the frozen
//! layers of their roots. A layer is removed once no record names it.
//!
//! Whoever makes a layer, or is about to name one in a new record, holds a shared lock on that
//! directory until the record is written. Removal takes the lock exclusively.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::PathBuf,
    time::Duration,
};

use serde::Deserialize;

use super::{
    Local,
    helper::{self, Job},
    images::Image,
    lifecycle::remove_directory,
    linux::ids::Ids,
    state::{
        root::Root,
        store,
        templates::{Build, Contents},
    },
};
use crate::base::Result;

/// The fields through which any kind of record names layers.
#[derive(Deserialize)]
struct LayerUser {
    image: Option<Image>,
    #[serde(default)]
    root: Root,
    #[serde(default)]
    builds: Vec<Build>,
}

impl LayerUser {
    fn layers(self) -> impl Iterator<Item = String> {
        let of_image = self.image.unwrap_or_default().layers;
        let of_builds = self.builds.iter().flat_map(Build::layers);
        let of_builds: Vec<_> = of_builds.cloned().collect();
        of_image
            .into_iter()
            .chain(self.root.layers)
            .chain(of_builds)
    }
}

#[derive(Deserialize)]
struct LayerRecord {
    ids: Ids,
}

/// Keeps every layer from being removed.
pub struct LayersLock {
    directory: PathBuf,
    file: File,
}

impl Drop for LayersLock {
    fn drop(&mut self) {
        // Taking the lock may have made the directory. Only the parents of this path are removed.
        if self.file.try_lock().is_ok() {
            store::remove_empty_parents(&self.directory.join("any"));
        }
    }
}

impl Local {
    pub(super) fn layers(&self) -> PathBuf {
        self.sandboxes.with_file_name("layers")
    }

    pub(super) async fn lock_layers(&self) -> Result<LayersLock> {
        let directory = self.layers();
        loop {
            // Never block: another task of this thread may be the one that is removing layers.
            match store::try_create_locked_shared(&directory) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                file => {
                    let file = file.map_err(self.state_error())?;
                    return Ok(LayersLock { directory, file });
                }
            }
        }
    }

    /// Returns the MiB of disk that these layers take. A helper measures each layer once, since only
    /// it can read every directory. A layer that cannot be measured counts as empty.
    pub(super) async fn size_in_mb(&self, contents: &Contents) -> i64 {
        let mut bytes = 0;
        for name in contents.layers() {
            let directory = self.layers().join(name);
            let read = || {
                fs::read_to_string(directory.join(store::LAYER_SIZE))
                    .ok()?
                    .parse::<u64>()
                    .ok()
            };
            if read().is_none()
                && let Ok(_lock) = self.lock_layers().await
                && let Ok(opened) = File::open(&directory)
                && let Ok(mut child) =
                    helper::start(Job::Measure, contents.ids, &opened, None).await
            {
                _ = child.wait().await;
            }
            bytes += read().unwrap_or(0);
        }
        bytes.div_ceil(1 << 20) as i64
    }

    /// Removes the layers that nothing uses. If the layers directory is locked, it does nothing and
    /// leaves them for a later call.
    pub(super) async fn remove_unused_layers(&self) {
        let Some(file) = File::open(self.layers())
            .ok()
            .filter(|lock| lock.try_lock().is_ok())
        else {
            return;
        };
        let _lock = LayersLock {
            directory: self.layers(),
            file,
        };
        for name in self.unused_layers().unwrap_or_default() {
            let directory = self.layers().join(name);
            if let Ok(lock) = File::open(&directory) {
                let record = store::read_record::<LayerRecord>(&directory).ok().flatten();
                _ = remove_directory(&directory, &lock, record.map(|record| record.ids)).await;
            }
        }
    }

    /// Returns the layers that no record names. A record of a later format is an error, because it
    /// could name any. The search stops when all are found in use, so that killing many sandboxes
    /// of one root does not read every record for each of them.
    fn unused_layers(&self) -> io::Result<HashSet<String>> {
        let names = fs::read_dir(self.layers())?
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut unused: HashSet<_> = names.collect();
        for kind in ["templates", "snapshots", "sandboxes"] {
            for directory in store::entries(&self.sandboxes.with_file_name(kind))? {
                if unused.is_empty() {
                    return Ok(unused);
                }
                let user = store::read_record::<LayerUser>(&directory)?;
                for name in user.into_iter().flat_map(LayerUser::layers) {
                    unused.remove(&name);
                }
            }
        }
        Ok(unused)
    }
}
