//! Manages `~/.abx/providers/`, which has one directory for each installed plugin. That directory
//! holds the plugin's files, its receipt (the record of the install) and its state under `data/`.
//!
//! A new version is written and tried under `.staging/`, and then replaces the old one in three
//! renames. If that swap is interrupted, the next process to take the lock rolls it back.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    manifest::is_id,
    receipt::{FORMAT, RECEIPT, Receipt, Source},
    tree::Tree,
};
use crate::{
    base::{Result, error, messages},
    config::Settings,
    formats::text_file,
    os::private_files,
};

/// The subdirectory for a plugin's state, which survives updates.
pub const DATA: &str = "data";
const STAGING: &str = ".staging";
/// The directory that holds a plugin's old version during a swap.
const TRASH: &str = ".trash";

pub struct Store(PathBuf);

/// Holds the store's lock, which is needed to change it. Dropping it removes whatever was staged
/// but not committed.
pub struct Locked<'a> {
    store: &'a Store,
    _lock: File,
}

impl Store {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self(settings.directory()?.join("providers")))
    }

    /// Returns the ids of the plugins that have a receipt, even an unreadable one.
    pub fn ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = [entry_names(&self.0), entry_names(&self.0.join(TRASH))].concat();
        ids.sort();
        ids.dedup();
        ids.retain(|id| !matches!(self.receipt(id), Ok(None)));
        ids
    }

    /// Returns a plugin's receipt, or `None` if it is not installed.
    pub fn receipt(&self, id: &str) -> Result<Option<Receipt>> {
        if !is_id(id) {
            return Ok(None);
        }
        if !self.0.join(id).exists() && self.0.join(TRASH).join(id).exists() {
            // A swap is under way or was interrupted. Taking the lock waits for it or rolls it back.
            drop(self.lock()?);
        }
        let path = self.0.join(id).join(RECEIPT);
        let unreadable = |cause: String| error::receipt_unreadable(path.display(), cause, id);
        let Some(text) = text_file::read(&path).map_err(unreadable)? else {
            return Ok(None);
        };
        match serde_json::from_str::<Receipt>(&text)
            .map_err(|cause| unreadable(cause.to_string()))?
        {
            receipt if receipt.receipt_version > FORMAT => {
                Err(unreadable(messages::later_format(RECEIPT)))
            }
            receipt if receipt.id != id => Err(unreadable(messages::id_changed(id, receipt.id))),
            receipt => Ok(Some(receipt)),
        }
    }

    pub fn is_installed(&self, id: &str) -> bool {
        !matches!(self.receipt(id), Ok(None))
    }

    /// Returns the directory of a plugin's files, which for a linked plugin is outside the store.
    pub fn root_of(&self, receipt: &Receipt) -> PathBuf {
        if let Source::Link { path } = &receipt.source {
            path.clone()
        } else {
            self.0.join(&receipt.id)
        }
    }

    pub fn data(&self, id: &str) -> PathBuf {
        self.0.join(id).join(DATA)
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        let lock = private_files::lock(&self.0).and_then(|lock| self.recover().map(|()| lock));
        Ok(Locked {
            store: self,
            _lock: lock.map_err(self.io_error())?,
        })
    }

    /// Rolls back any interrupted swap, and then deletes the staging and trash directories.
    fn recover(&self) -> io::Result<()> {
        let staging = self.0.join(STAGING);
        let trash = self.0.join(TRASH);
        for id in entry_names(&trash)
            .into_iter()
            .filter(|id| !self.0.join(id).exists())
        {
            rename_if_exists(&staging.join(&id).join(DATA), &trash.join(&id).join(DATA))?;
            fs::rename(trash.join(&id), self.0.join(&id))?;
        }
        [staging, trash]
            .iter()
            .filter(|folder| folder.exists())
            .try_for_each(fs::remove_dir_all)
    }

    fn io_error(&self) -> impl Fn(io::Error) -> crate::base::Error {
        |cause| error::plugin_store_failed(self.0.display(), cause)
    }
}

impl Locked<'_> {
    /// Writes a plugin and its receipt under `.staging/`, and returns the directory of its files.
    pub fn stage(&self, receipt: &Receipt, tree: &Tree) -> Result<PathBuf> {
        let staged = self.store.0.join(STAGING).join(&receipt.id);
        let write = || {
            private_files::directory(&staged)?;
            if !receipt.is_link() {
                tree.write(&staged)?;
            }
            writeln!(
                private_files::file()
                    .create_new(true)
                    .open(staged.join(RECEIPT))?,
                "{:#}",
                receipt.to_json()
            )
        };
        write().map_err(self.store.io_error())?;
        Ok(if receipt.is_link() {
            self.store.root_of(receipt)
        } else {
            staged
        })
    }

    /// Replaces the installed plugin with the staged one, and keeps its `data` directory.
    pub fn commit(self, id: &str) -> Result<()> {
        let [live, staged, old] =
            ["", STAGING, TRASH].map(|folder| self.store.0.join(folder).join(id));
        let swap = || {
            private_files::directory(&live.join(DATA))?;
            private_files::directory(&self.store.0.join(TRASH))?;
            fs::rename(&live, &old)?;
            fs::rename(old.join(DATA), staged.join(DATA))?;
            fs::rename(&staged, &live)
        };
        swap().map_err(self.store.io_error())
    }

    /// Uninstalls a plugin. The receipt is deleted first, so that a partly deleted plugin never
    /// counts as installed.
    pub fn remove(&self, id: &str, with_data: bool) -> Result<()> {
        let directory = self.store.0.join(id);
        let remove = || {
            for name in [RECEIPT.into()]
                .into_iter()
                .chain(entry_names(&directory))
                .filter(|name| with_data || name != DATA)
            {
                match directory.join(name) {
                    path if path.is_dir() => fs::remove_dir_all(path)?,
                    path if path.symlink_metadata().is_ok() => fs::remove_file(path)?,
                    _ => {}
                }
            }
            Ok(())
        };
        remove().map_err(self.store.io_error())?;
        self.prune(id);
        Ok(())
    }

    /// Removes the directories of a plugin that is not installed, if they are empty.
    pub fn prune(&self, id: &str) {
        if !self.store.0.join(id).join(RECEIPT).exists() {
            _ = fs::remove_dir(self.store.data(id));
            _ = fs::remove_dir(self.store.0.join(id));
        }
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        _ = self.store.recover();
    }
}

fn entry_names(directory: &Path) -> Vec<String> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect()
}

fn rename_if_exists(from: &Path, to: &Path) -> io::Result<()> {
    if from.exists() {
        fs::rename(from, to)
    } else {
        Ok(())
    }
}
