//! Snapshots under `~/.abx/local/snapshots/<id>/`: a record, and the sandbox's files as one tar
//! archive. Only a guest ever packs or unpacks that, so its contents cannot touch the host.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{images::Image, store};
use crate::{client::api::types, values::Pairs};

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
    /// E2B's clients add the tag `default` to a name that has none.
    pub fn answers_to(&self, name: &str) -> bool {
        let bare = |name: &'_ str| name.strip_suffix(":default").unwrap_or(name).to_owned();
        self.id == bare(name) || self.name.as_deref().map(bare) == Some(bare(name))
    }

    pub fn to_api(&self) -> types::Snapshot {
        types::Snapshot { snapshot_id: self.id.clone(), names: Some(self.name.iter().cloned().collect()) }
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
                    Ok(None) if !directory.join(store::RECORD).exists() && store::seize(&lock, &directory) => {
                        _ = remove(&directory);
                    }
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    pub fn find(&self, name: &str) -> io::Result<Option<Snapshot>> {
        Ok(self.all()?.into_iter().find(|snapshot| snapshot.answers_to(name)))
    }

    pub fn open(&self, snapshot: &Snapshot) -> io::Result<File> {
        File::open(self.0.join(&snapshot.id).join(ARCHIVE))
    }

    /// Once the new one is whole, an older snapshot of the same name keeps only its id.
    pub async fn add<F>(&self, snapshot: &Snapshot, fill: impl FnOnce(File) -> F) -> io::Result<()>
    where
        F: Future<Output = io::Result<File>>,
    {
        let older = snapshot.name.as_deref().map(|name| self.find(name)).transpose()?.flatten();
        let directory = self.0.join(&snapshot.id);
        let _lock = store::claim(&directory)?;
        let write = async {
            fill(File::create(directory.join(ARCHIVE))?).await?.sync_all()?;
            store::write_record(&directory, snapshot)
        };
        write.await.inspect_err(|_| _ = remove(&directory))?;
        older.map_or(Ok(()), |older| store::write_record(&self.0.join(&older.id), &Snapshot { name: None, ..older }))
    }

    pub fn delete(&self, snapshot: &Snapshot) -> io::Result<()> {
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
