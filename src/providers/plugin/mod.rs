//! Provider plugins as they are stored on disk. The `provider` commands install them through these
//! modules, and the drivers run them.
//!
//! A plugin is a directory of files, called its tree. Its manifest declares how it runs and which
//! settings it has. Its receipt, which abx writes at install, records its source, the tree's digest
//! and what the user consented to. A linked plugin is used in place from its source directory.

pub mod git;
pub mod manifest;
pub mod receipt;
pub mod settings;
pub mod store;
pub mod tree;
mod version;

use std::path::PathBuf;

use self::{manifest::Manifest, receipt::Receipt, store::Store, tree::Tree};
use crate::base::{Result, error};

pub struct Plugin {
    pub manifest: Manifest,
    pub receipt: Receipt,
    /// The directory that holds the plugin's files.
    pub root: PathBuf,
    /// The directory in which the plugin keeps its state.
    pub data: PathBuf,
}

impl Plugin {
    /// Loads an installed plugin. The digest is verified first, because nothing in a modified tree
    /// can be trusted, not even its manifest.
    pub fn open(store: &Store, receipt: Receipt) -> Result<Self> {
        let root = store.root_of(&receipt);
        receipt.verify(&root)?;
        if !root.is_dir() {
            return Err(error::plugin_link_broken(&receipt.id, root.display()));
        }
        let manifest = Manifest::read(&root)?;
        if manifest.provider.id != receipt.id {
            return Err(error::plugin_manifest_invalid(
                crate::base::messages::id_changed(&receipt.id, &manifest.provider.id),
            ));
        }
        Ok(Self {
            manifest,
            root,
            data: store.data(&receipt.id),
            receipt,
        })
    }

    pub fn id(&self) -> &str {
        &self.manifest.provider.id
    }
}

impl Receipt {
    /// Fails if the files under `root` no longer match the recorded digest. A linked plugin always
    /// passes, because its files are meant to be edited.
    pub fn verify(&self, root: &std::path::Path) -> Result<()> {
        if self.is_link() {
            return Ok(());
        }
        match Tree::installed(root).map(|tree| tree.digest()) {
            Ok(digest) if digest == self.tree_sha256 => Ok(()),
            Ok(digest) => Err(error::plugin_changed(
                &self.id,
                format_args!("sha256:{digest}"),
                self.source.as_arguments(),
            )),
            Err(cause) => Err(error::plugin_changed(
                &self.id,
                cause,
                self.source.as_arguments(),
            )),
        }
    }
}
