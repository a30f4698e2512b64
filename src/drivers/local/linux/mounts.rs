//! Prepares mounts while they are detached, and attaches them later. A sandbox's mounts are all
//! made this way, since the host's files and the sandbox's root are never in view at the same time.

use std::{
    fs::{self, File},
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::Path,
};

use rustix::{
    fs::{CWD, FileType, Mode, OFlags, ResolveFlags, openat2},
    mount::{
        FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags,
        MoveMountFlags, OpenTreeFlags, fsconfig_create, fsmount, fsopen, mount, mount_change,
        move_mount, open_tree,
    },
    thread::UnshareFlags,
};

use super::sys;

/// Where [`mount_staging`] puts its tmpfs. Every Linux system has this directory, and a sandbox
/// needs nothing from it. It must not be under the state directory: deleting a sandbox would then
/// delete the contents of a `--mount` too.
pub const STAGING: &str = "/dev/pts";

/// Enters a new mount namespace, whose changes reach no other one.
pub fn enter_private_namespace() -> io::Result<()> {
    sys::unshare(UnshareFlags::NEWNS)?;
    let everywhere = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    Ok(mount_change("/", everywhere)?)
}

/// Mounts an empty tmpfs at [`STAGING`], for files and mount points that no disk should hold.
pub fn mount_staging() -> io::Result<()> {
    Ok(mount(
        "abx",
        STAGING,
        "tmpfs",
        MountFlags::empty(),
        c"mode=755",
    )?)
}

/// Returns a detached, recursive bind mount of `path`, for [`attach`].
pub fn clone(path: &Path) -> io::Result<OwnedFd> {
    Ok(open_tree(CWD, path, clone_flags())?)
}

/// Like [`clone`], but fails if any part of `path` is a symbolic link.
pub fn clone_without_links(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
    Ok(open_tree(
        opened,
        "",
        clone_flags() | OpenTreeFlags::AT_EMPTY_PATH,
    )?)
}

/// Like [`clone`], and makes the copy read-only.
pub fn clone_read_only(path: &Path) -> io::Result<OwnedFd> {
    let tree = clone(path)?;
    sys::set_mount_attributes(&tree, sys::READ_ONLY | sys::NO_PRIVILEGES, None)?;
    Ok(tree)
}

fn clone_flags() -> OpenTreeFlags {
    OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE
}

/// Returns a new, detached instance of one of the kernel's file systems, such as `proc`.
pub fn kernel_file_system(kind: &str, extra_flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_create(&context)?;
    let flags = MountAttrFlags::MOUNT_ATTR_NOSUID
        | MountAttrFlags::MOUNT_ATTR_NODEV
        | MountAttrFlags::MOUNT_ATTR_NOEXEC;
    Ok(fsmount(
        &context,
        FsMountFlags::FSMOUNT_CLOEXEC,
        flags | extra_flags,
    )?)
}

/// Attaches a detached mount at `path`, creating the mount point if it is missing.
pub fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    create_mount_point(tree, path)?;
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
    Ok(move_mount(tree, "", CWD, path, flags)?)
}

/// Creates a directory or an empty file at `path`, whichever `tree` can be attached to.
pub fn create_mount_point(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if path.exists() {
        Ok(())
    } else if is_directory(tree)? {
        fs::create_dir_all(path)
    } else {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::create_new(path).map(drop)
    }
}

pub fn is_directory(file: impl AsFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(file)?.st_mode).is_dir())
}

/// Opens the directory at `path` under `parent`. It follows no symbolic link, because a sandbox may
/// have written the tree.
pub fn open_beneath(parent: impl AsFd, path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    Ok(openat2(parent, path, flags, Mode::empty(), resolve)?)
}

/// Returns a short path to an open file. It needs no permission on the file's parents.
pub fn path_of(file: impl AsFd) -> String {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd())
}
