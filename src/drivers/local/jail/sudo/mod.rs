//! Builds `/.abx`, a read-only directory in every local sandbox that holds abx's own `sudo`.
//!
//! The host's `sudo` is of no use in a sandbox, because its owner has no id there, and most images
//! have none. Ours is the script `sudo.sh`, which reads the options, and the small program
//! `run_as.rs`, which changes the user.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{
        fd::OwnedFd,
        unix::{
            fs::{PermissionsExt, fchown},
            net::UnixListener,
        },
    },
    path::Path,
};

use crate::drivers::local::linux::{
    mounts::{self, STAGING},
    sys,
};

pub const DIRECTORY: &str = "/.abx";
pub const SUDO: &str = "/.abx/bin/sudo";
pub const RUN_AS: &str = "/.abx/run-as";
/// The hook that apt runs before it installs packages.
pub const ADOPT_FILES: &str = "/.abx/adopt-files";
/// Where `run-as` waits for `root_access` to prepare the sandbox.
const PREPARE_SOCKET: &str = "/.abx/prepare.sock";
/// With a single id, the user namespace in which that id is 0 is mounted here.
pub const ROOT_NAMESPACE: &str = "/.abx/root-namespace";

const PROGRAMS: [(&str, &[u8]); 4] = [
    (SUDO, include_bytes!("sudo.sh")),
    (ADOPT_FILES, include_bytes!("adopt-files.sh")),
    (RUN_AS, include_bytes!(concat!(env!("OUT_DIR"), "/run-as"))),
    (ROOT_NAMESPACE, b""),
];

pub struct Sudo {
    /// The detached mount of [`DIRECTORY`].
    pub tree: OwnedFd,
    pub listener: UnixListener,
    /// `run-as`, opened outside the read-only mount.
    run_as: File,
}

impl Sudo {
    /// Writes the files to the staging tmpfs, which must be mounted.
    pub fn build() -> io::Result<Self> {
        let staged = |path: &str| Path::new(STAGING).join(&path[1..]);
        fs::create_dir_all(staged(DIRECTORY).join("bin"))?;
        for (path, contents) in PROGRAMS {
            fs::write(staged(path), contents)?;
            fs::set_permissions(staged(path), Permissions::from_mode(0o755))?;
        }
        let listener = UnixListener::bind(staged(PREPARE_SOCKET))?;
        fs::set_permissions(staged(PREPARE_SOCKET), Permissions::from_mode(0o666))?;
        let tree = mounts::clone(&staged(DIRECTORY))?;
        sys::set_mount_attributes(&tree, sys::READ_ONLY, None)?;
        Ok(Self {
            tree,
            listener,
            run_as: File::open(staged(RUN_AS))?,
        })
    }

    /// Lets the members of one group become root, and nobody else. Services that run as other users
    /// thus stay unprivileged.
    pub fn grant_to(&self, gid: u32) -> io::Result<()> {
        fchown(&self.run_as, Some(0), Some(gid))?;
        self.run_as.set_permissions(Permissions::from_mode(0o4750))
    }
}
