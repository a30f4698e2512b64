//! Snapshots under `~/.abx/local/snapshots/<id>/`: a record, and the sandbox's files as one tar
//! archive. Only a guest ever packs or unpacks that, so its contents cannot touch the host.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::store;
use crate::{base::values::Pairs, client::api::types, drivers::local::images::Image};

const ARCHIVE: &str = "files.tar";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub format: u32,
    pub id: String,
    pub name: Option<String>,
    pub sandbox: String,
    pub env: Pairs,
    pub image: Option<Image>,
}

impl Snapshot {
    pub fn answers_to(&self, name: &str) -> bool {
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

/// E2B's clients add the tag `default` to a name that has none.
pub fn without_default_tag(name: &str) -> &str {
    name.strip_suffix(":default").unwrap_or(name)
}

/// The directory of a snapshot that is being written. It is removed unless the snapshot is completed.
struct Draft {
    directory: PathBuf,
    is_complete: bool,
    _lock: File,
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_complete {
            _ = remove(&self.directory);
        }
    }
}

pub struct Snapshots(pub PathBuf);

impl Snapshots {
    /// Also removes what an interrupted [`Self::add`] has left.
    pub fn all(&self) -> io::Result<Vec<Snapshot>> {
        let mut found = Vec::new();
        for directory in store::entries(&self.0)? {
            if let Ok(Some(lock)) = store::abandoned(&directory) {
                match store::read_record(&directory) {
                    Ok(Some(snapshot)) => found.push(snapshot),
                    Ok(None)
                        if !directory.join(store::RECORD).exists()
                            && store::seize(&lock, &directory) =>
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
            .find(|snapshot| snapshot.answers_to(name)))
    }

    pub fn has_id(&self, id: &str) -> bool {
        store::entries(&self.0)
            .unwrap_or_default()
            .iter()
            .any(|directory| directory.file_name() == Some(id.as_ref()))
    }

    pub fn open(&self, snapshot: &Snapshot) -> io::Result<File> {
        File::open(self.0.join(&snapshot.id).join(ARCHIVE))
    }

    /// Once the new one is whole, an older snapshot of the same name keeps only its id.
    pub async fn add<F>(&self, snapshot: &Snapshot, fill: impl FnOnce(File) -> F) -> io::Result<()>
    where
        F: Future<Output = io::Result<File>>,
    {
        let directory = self.0.join(&snapshot.id);
        let mut draft = Draft {
            _lock: store::claim(&directory)?,
            directory,
            is_complete: false,
        };
        fill(File::create(draft.directory.join(ARCHIVE))?)
            .await?
            .sync_all()?;

        let _names = self.lock_names()?;
        store::write_record(&draft.directory, snapshot)?;
        let taken = self.take_name_from_others(snapshot);
        draft.is_complete = taken.is_ok();
        // The next holder of the lock on names must find this snapshot either listed or gone.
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

    /// Lets one process at a time move a name or delete a snapshot. Do not hold it across an `await`:
    /// another task of this thread would block on it for ever.
    fn lock_names(&self) -> io::Result<File> {
        let folder = File::open(&self.0)?;
        folder.lock()?;
        Ok(folder)
    }

    pub fn delete(&self, snapshot: &Snapshot) -> io::Result<()> {
        let _names = self.lock_names()?;
        let directory = self.0.join(&snapshot.id);
        fs::remove_file(directory.join(store::RECORD))?;
        remove(&directory)
    }
}

fn remove(directory: &Path) -> io::Result<()> {
    let removed = fs::remove_dir_all(directory);
    store::prune(directory);
    if directory.exists() { removed } else { Ok(()) }
}
