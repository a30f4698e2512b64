//! Stores snapshots for the local driver. A snapshot is a saved state of a sandbox's files, from
//! which new sandboxes can start. Each has a directory `~/.abx/local/snapshots/<id>/` with a record
//! that names its layers.
//!
//! A snapshot of format 1 has a tar archive there instead. Only a guest (the pid 1 inside a
//! sandbox) unpacks it, so its contents cannot affect the host.

use std::{
    fs::{self, File},
    io::{self, Seek},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{root::Root, startup::Startup, store};
use crate::{
    base::values::Pairs,
    client::api::types,
    drivers::local::{images::Image, linux::ids::Ids},
};

const ARCHIVE: &str = "files.tar";

/// The stored description of one snapshot.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub format: u32,
    pub id: String,
    pub name: Option<String>,
    /// The id of the sandbox that the snapshot was taken from.
    pub sandbox: String,
    pub env: Pairs,
    pub image: Option<Image>,
    pub startup: Option<Startup>,
    /// The ids that own the files of the layers. It is `None` if the files are in an archive.
    pub ids: Option<Ids>,
    #[serde(default)]
    pub root: Root,
}

impl Snapshot {
    pub fn matches_id_or_name(&self, name: &str) -> bool {
        self.id == without_default_tag(name) || self.is_named(name)
    }

    fn is_named(&self, name: &str) -> bool {
        self.name.as_deref().map(without_default_tag) == Some(without_default_tag(name))
    }

    pub fn to_api(&self) -> types::Snapshot {
        types::Snapshot {
            snapshot_id: self.id.clone(),
            names: Some(self.name.iter().cloned().collect()),
        }
    }
}

/// Strips the tag `:default`, which E2B's clients add to a name that has no tag.
pub fn without_default_tag(name: &str) -> &str {
    name.strip_suffix(":default").unwrap_or(name)
}

/// The directory of a snapshot that is being written. It is removed unless the snapshot is completed.
struct Draft {
    directory: PathBuf,
    is_complete: bool,
    lock: File,
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_complete {
            _ = remove(&self.directory);
        }
    }
}

/// The directory that holds all snapshots.
pub struct Snapshots(pub PathBuf);

impl Snapshots {
    /// Lists the complete snapshots, and removes what an interrupted [`Self::add`] has left behind.
    pub fn all(&self) -> io::Result<Vec<Snapshot>> {
        let mut found = Vec::new();
        for directory in store::entries(&self.0)? {
            if let Ok(Some(lock)) = store::try_lock_shared(&directory) {
                match store::read_record(&directory) {
                    Ok(Some(snapshot)) => found.push(snapshot),
                    Ok(None)
                        if !directory.join(store::RECORD).exists()
                            && store::try_upgrade_lock(&lock, &directory) =>
                    {
                        _ = remove(&directory);
                    }
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    pub fn find(&self, name: &str) -> io::Result<Option<Snapshot>> {
        Ok(self
            .all()?
            .into_iter()
            .find(|snapshot| snapshot.matches_id_or_name(name)))
    }

    pub fn has_id(&self, id: &str) -> bool {
        store::entries(&self.0)
            .unwrap_or_default()
            .iter()
            .any(|directory| directory.file_name() == Some(id.as_ref()))
    }

    /// Opens the snapshot's tar archive, if it has one in place of layers.
    pub fn open_archive(&self, snapshot: &Snapshot) -> io::Result<Option<File>> {
        let path = self.0.join(&snapshot.id).join(ARCHIVE);
        snapshot.ids.is_none().then(|| File::open(path)).transpose()
    }

    /// Stores a snapshot. Once it is complete, an older snapshot of the same name loses the name and
    /// keeps only its id.
    pub fn add(&self, snapshot: &Snapshot, archive: Option<File>) -> io::Result<()> {
        let directory = self.0.join(&snapshot.id);
        let mut draft = Draft {
            lock: store::create_locked(&directory)?,
            directory,
            is_complete: false,
        };
        if let Some(mut archive) = archive {
            archive.rewind()?;
            io::copy(
                &mut archive,
                &mut File::create(draft.directory.join(ARCHIVE))?,
            )?;
        }
        // The files must be on the disk before a record says that they are.
        rustix::fs::syncfs(&draft.lock)?;

        let _names_lock = self.lock_names()?;
        store::write_record(&draft.directory, snapshot)?;
        let taken = self.take_name_from_others(snapshot);
        draft.is_complete = taken.is_ok();
        // Drop the draft before the names lock, so that the next holder of that lock finds this
        // snapshot either listed or gone.
        drop(draft);
        taken
    }

    fn take_name_from_others(&self, snapshot: &Snapshot) -> io::Result<()> {
        let Some(name) = &snapshot.name else {
            return Ok(());
        };
        for older in self
            .all()?
            .into_iter()
            .filter(|other| other.id != snapshot.id && other.is_named(name))
        {
            store::write_record(
                &self.0.join(&older.id),
                &Snapshot {
                    name: None,
                    ..older
                },
            )?;
        }
        Ok(())
    }

    /// Takes the lock that lets one process at a time move a name or delete a snapshot. Do not hold
    /// it across an `await`: another task on this thread would block on it for ever.
    fn lock_names(&self) -> io::Result<File> {
        let directory = File::open(&self.0)?;
        directory.lock()?;
        Ok(directory)
    }

    pub fn delete(&self, snapshot: &Snapshot) -> io::Result<()> {
        let _names_lock = self.lock_names()?;
        let directory = self.0.join(&snapshot.id);
        fs::remove_file(directory.join(store::RECORD))?;
        remove(&directory)
    }
}

fn remove(directory: &Path) -> io::Result<()> {
    let removed = fs::remove_dir_all(directory);
    store::remove_empty_parents(directory);
    if directory.exists() { removed } else { Ok(()) }
}
