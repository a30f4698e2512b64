//! Provider plugins as they lie on disk: the manifest, the receipt, the tree and its digest, and
//! the settings that a manifest declares. `drivers::plugin` runs them.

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
    /// Has the plugin's files.
    pub root: PathBuf,
    /// Has its state.
    pub data: PathBuf,
}

impl Plugin {
    /// Nothing of a tree that has changed is believed, not even its manifest.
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
    /// A link is meant to change.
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
