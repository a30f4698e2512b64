//! Gives a sandbox without an image the host's system directories, such as `/usr`. Each is the
//! lowest layer of an overlay, so the sandbox's changes never reach the host, and no socket or FIFO
//! in it leads to a host process.
//!
//! The host's files belong to ids that the sandbox does not have, and so nothing could be written
//! into their directories. A *skeleton* solves that: a layer in memory with the same directories,
//! empty and owned by the sandbox. A sandbox starts with the top few. `root_access` mounts the
//! overlays again with all of them.

use std::{
    fs::{self, DirBuilder, File, Metadata},
    io::{self, BufReader},
    os::{
        fd::OwnedFd,
        unix::fs::{DirBuilderExt, MetadataExt, chown, symlink},
    },
    path::{Path, PathBuf},
};

use procfs_core::{FromBufRead, process::MountInfos};
use rustix::fs::{Access, AtFlags, CWD, FileType, Mode};

use super::{
    host_mounts::absolute_targets,
    overlay::{Layers, directories_in},
    sudo::SUDO,
};
use crate::drivers::local::{
    helper::Plan,
    linux::{
        ids::{Ids, USER_ID},
        mounts::{self, STAGING},
    },
    state::root::host_tree,
};
use crate::os::paths::resolved;

/// The directories that are shared if the host has them. One that is a symbolic link on the host is
/// the same link in the sandbox.
pub const SYSTEM_DIRECTORIES: [&str; 7] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
];
/// The directories that are shared if the host has anything in them.
const OPTIONAL_DIRECTORIES: [&str; 2] = ["/opt", NIX_STORE];
/// It is immutable on the host too, and very large, so it gets no skeleton.
const NIX_STORE: &str = "/nix/store";
/// Everything under it belongs to `user`, who can thus install programs without `sudo`, as at E2B.
const USER_PREFIX: &str = "/usr/local";
/// The directories of a new sandbox's skeleton, besides those of each version of Python.
const USER_DIRECTORIES: [&str; 10] = [
    "",
    "bin",
    "etc",
    "include",
    "lib",
    "lib/node_modules",
    "sbin",
    "share",
    "share/man",
    "src",
];
/// Bounds the memory of a skeleton, at about 1 KB for each directory.
const MAX_SKELETON_DIRECTORIES: usize = 200_000;

/// Returns the directories that a new sandbox shares with this host.
pub fn available() -> Vec<PathBuf> {
    let is_real = |path: &&str| fs::symlink_metadata(path).is_ok_and(|found| found.is_dir());
    let has_files = |path: &&str| fs::read_dir(path).is_ok_and(|mut files| files.next().is_some());
    let system = SYSTEM_DIRECTORIES.into_iter().filter(is_real);
    let optional = OPTIONAL_DIRECTORIES.into_iter().filter(has_files);
    system.chain(optional).map(PathBuf::from).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Skeleton {
    TopOnly,
    Whole,
}

/// Builds the detached mounts of the host's directories.
pub struct HostDirectories<'a> {
    plan: &'a Plan,
    layers: &'a Layers,
    host_mount_points: Vec<PathBuf>,
    /// The mounts and their paths. Each comes before the one that holds its mount point.
    mounts: Vec<(PathBuf, OwnedFd)>,
}

impl<'a> HostDirectories<'a> {
    /// Returns the mounts of `directories`, in the order in which to attach them.
    pub fn prepare(
        plan: &'a Plan,
        layers: &'a Layers,
        directories: &[PathBuf],
        skeleton: Skeleton,
    ) -> io::Result<Vec<(PathBuf, OwnedFd)>> {
        let table = MountInfos::from_buf_read(BufReader::new(File::open("/proc/self/mountinfo")?));
        let mut this = Self {
            plan,
            layers,
            host_mount_points: table
                .into_iter()
                .flatten()
                .map(|mount| mount.mount_point)
                .collect(),
            mounts: Vec::new(),
        };
        for directory in directories.iter().filter(|directory| directory.is_dir()) {
            this.write_skeleton(directory, skeleton)?;
            this.share(directory, &host_tree(directory))?;
        }
        this.mounts.reverse();
        Ok(this.mounts)
    }

    /// Prepares the mounts of the host's directory `path`, whose changes are in each layer's `tree`.
    fn share(&mut self, path: &Path, tree: &Path) -> io::Result<()> {
        let has_mounts_below = |point: &PathBuf| point.starts_with(path) && point != path;
        let is_split = self.host_mount_points.iter().any(has_mounts_below);
        let skeleton = skeleton_path(path);
        self.make_directory(path, 0o755)?;
        let mut lower = directories_in(&self.layers.frozen, tree);
        lower.push(File::open(&skeleton)?.into());
        let is_layered = self.plan.record.root.is_layered;
        let mounted = if is_split {
            // Without privileges, the kernel refuses a layer that has mounts below it. So each
            // entry gets a mount of its own, and this directory holds only their mount points.
            for entry in fs::read_dir(path)? {
                self.share_entry(&entry?.path(), tree)?;
            }
            match is_layered {
                true => self.layers.mount(&lower, Some(tree))?,
                false => skeleton,
            }
        } else {
            lower.push(File::open(path)?.into());
            match self.layers.mount(&lower, is_layered.then_some(tree)) {
                Ok(overlay) => overlay,
                Err(cause) if cause.kind() == io::ErrorKind::StorageFull => return Err(cause),
                // Some file systems, such as FAT, cannot be a layer.
                Err(_) => {
                    self.mounts
                        .push((path.into(), mounts::clone_read_only(path)?));
                    return Ok(());
                }
            }
        };
        let mount = match is_layered {
            true => mounts::clone(&mounted)?,
            false => mounts::clone_read_only(&mounted)?,
        };
        self.mounts.push((path.into(), mount));
        Ok(())
    }

    fn share_entry(&mut self, path: &Path, parent_tree: &Path) -> io::Result<()> {
        let in_skeleton = skeleton_path(path);
        // The skeleton may hide the entry, or have a file of abx's own in its place.
        if fs::symlink_metadata(&in_skeleton).is_ok_and(|found| !found.is_dir()) {
            return Ok(());
        }
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_symlink() {
            symlink(fs::read_link(path)?, in_skeleton)?;
        } else if metadata.is_file() {
            File::create(in_skeleton)?;
            self.mounts
                .push((path.into(), mounts::clone_read_only(path)?));
        } else if metadata.is_dir() && is_readable(path) {
            self.share(
                path,
                &parent_tree.join(path.file_name().unwrap_or_default()),
            )?;
        }
        Ok(())
    }

    fn write_skeleton(&self, directory: &Path, skeleton: Skeleton) -> io::Result<()> {
        fs::create_dir_all(skeleton_path(directory))?;
        let hidden = self.plan.hidden.iter();
        for path in hidden.filter(|path| path.starts_with(directory) && *path != directory) {
            hide(path)?;
        }
        if skeleton == Skeleton::Whole && directory != Path::new(NIX_STORE) {
            self.copy_directories(directory)?;
        }
        if directory == Path::new("/usr") {
            self.write_usr();
        }
        // A mount point can be created only in a directory of the skeleton.
        for target in absolute_targets(self.plan).flatten().map(resolved) {
            let is_shared = |path: &&Path| path.starts_with(directory) && path.is_dir();
            let parents: Vec<_> = target.ancestors().skip(1).filter(is_shared).collect();
            parents
                .iter()
                .rev()
                .for_each(|parent| _ = self.make_directory(parent, 0o755));
        }
        Ok(())
    }

    /// Adds abx's own files to `/usr`. Errors are ignored, since the caller's home may be one of
    /// these directories, which is then hidden.
    fn write_usr(&self) {
        let prefix = Path::new(USER_PREFIX);
        let libraries = fs::read_dir(prefix.join("lib"))
            .into_iter()
            .flatten()
            .flatten();
        let pythons = libraries
            .map(|entry| entry.path())
            .filter(|path| path.to_string_lossy().contains("/python"))
            .flat_map(|path| ["", "dist-packages", "site-packages"].map(|name| path.join(name)))
            .filter(|path| path.is_dir());
        let directories = USER_DIRECTORIES.map(|name| prefix.join(name));
        for path in directories
            .into_iter()
            .chain(pythons)
            .chain(["/usr/bin".into()])
        {
            if !path.is_symlink() {
                _ = self.make_directory(&path, 0o755);
            }
        }
        for path in ["/usr/bin/sudo", "/usr/local/bin/sudo"] {
            _ = symlink(SUDO, skeleton_path(path.as_ref()));
        }
        let find = |name| {
            let paths =
                ["/usr/local/bin", "/usr/bin"].map(|directory| Path::new(directory).join(name));
            paths.into_iter().find(|path| path.exists())
        };
        if let (None, Some(python3)) = (find("python"), find("python3")) {
            _ = symlink(python3, skeleton_path(&prefix.join("bin/python")));
        }
    }

    /// Adds every directory under `top` to the skeleton, the higher ones first.
    fn copy_directories(&self, top: &Path) -> io::Result<()> {
        let mut queue = std::collections::VecDeque::from([top.to_owned()]);
        let mut count = 0;
        while let Some(parent) = queue.pop_front() {
            for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    continue;
                }
                let path = entry.path();
                let Ok(metadata) = entry.metadata() else {
                    continue;
                };
                if self.plan.hidden.contains(&path) {
                    continue;
                }
                if !is_public(&metadata) && !is_readable(&path) {
                    hide(&path)?;
                    continue;
                }
                self.make_directory(&path, metadata.mode())?;
                count += 1;
                if count == MAX_SKELETON_DIRECTORIES {
                    return Ok(());
                }
                // A directory with two links has no subdirectory, and most files are in those.
                if metadata.nlink() != 2 {
                    queue.push_back(path);
                }
            }
        }
        Ok(())
    }

    /// Creates the skeleton's counterpart of the host's directory `path`, unless it is there.
    fn make_directory(&self, path: &Path, mode: u32) -> io::Result<()> {
        let directory = skeleton_path(path);
        match DirBuilder::new().mode(mode).create(&directory) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            created => created?,
        }
        if path.starts_with(USER_PREFIX) && self.plan.record.ids != Ids::Single {
            chown(directory, Some(USER_ID), Some(USER_ID))?;
        }
        Ok(())
    }
}

fn skeleton_path(host_path: &Path) -> PathBuf {
    let relative = host_path.strip_prefix("/").unwrap_or(host_path);
    Path::new(STAGING).join("skeleton").join(relative)
}

/// Puts a whiteout in the skeleton, so that the sandbox does not see the host's `path`.
fn hide(path: &Path) -> io::Result<()> {
    let whiteout = skeleton_path(path);
    let is_hidden = |path: &Path| fs::symlink_metadata(path).is_ok_and(|found| !found.is_dir());
    if whiteout.ancestors().any(is_hidden) {
        return Ok(());
    }
    fs::create_dir_all(whiteout.parent().unwrap_or(&whiteout))?;
    // Something below it may have been hidden first.
    _ = fs::remove_dir_all(&whiteout);
    Ok(rustix::fs::mknodat(
        CWD,
        whiteout,
        FileType::CharacterDevice,
        Mode::empty(),
        0,
    )?)
}

fn is_public(directory: &Metadata) -> bool {
    directory.mode() & 0o005 == 0o005
}

fn is_readable(directory: &Path) -> bool {
    let access = Access::READ_OK | Access::EXEC_OK;
    rustix::fs::accessat(CWD, directory, access, AtFlags::EACCESS).is_ok()
}
