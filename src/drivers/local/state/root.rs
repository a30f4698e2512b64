//! Describes what a sandbox's root file system is made of. A sandbox's record and a snapshot's both
//! hold a [`Root`], and `jail` mounts it.
//!
//! A root is a stack of overlay layers. From the bottom, they are the host's system directories or
//! an image's layers, the layers that snapshots and forks have frozen, and one writable layer.
//! Every layer has the same layout under its `fs/` directory: `root/` holds `/`, and `host/` has a
//! directory for each of [`Root::host_directories`], because each of those is an overlay of its own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The directory under `fs/` that holds the layer's part of `/`.
pub const ROOT_TREE: &str = "root";
/// The directory under `fs/` that holds the layer's changes to the host's directories.
pub const HOST_TREES: &str = "host";
/// The directory under `fs/` that overlayfs uses for its temporary files.
pub const WORK: &str = "work";
/// The directory of all frozen layers, as seen from a sandbox's state directory. A supervisor may
/// be unable to reach it by its absolute path.
pub const LAYERS: &str = "../../layers";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Root {
    /// False for a *flat* root, whose `fs/root` holds all of its files, and which sees the host's
    /// directories read-only. That is the root of format 1, and the fallback on a file system that
    /// cannot hold an overlay.
    pub is_layered: bool,
    /// The names of the frozen layers, the lowest first. A new flat root starts as a copy of them.
    pub layers: Vec<String>,
    /// The host's directories that lie under the layers. A sandbox of an image has none.
    pub host_directories: Vec<PathBuf>,
    /// Whether the sandbox has taken its own copy of the shared parts of `/etc`, as it does for
    /// its first root process. Until then they are read-only mounts.
    pub has_own_etc: bool,
}

impl Root {
    /// Returns the root of a new sandbox of an image.
    pub fn of_image() -> Self {
        Self {
            is_layered: true,
            ..Self::default()
        }
    }
}

/// Returns where a layer keeps its changes to `host_directory`, relative to its `fs/`.
pub fn host_tree(host_directory: &Path) -> PathBuf {
    let name = host_directory.to_string_lossy();
    Path::new(HOST_TREES).join(name.trim_start_matches('/').replace('/', "-"))
}

/// A file or directory of the host that `--mount` or `--volume` has put into a sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostMount {
    /// A path without symbolic links.
    pub source: PathBuf,
    /// An absolute path, or one that starts with `~/`.
    pub target: String,
    pub is_writable: bool,
    /// The name of the volume that the source belongs to.
    #[serde(default)]
    pub volume: Option<String>,
}
