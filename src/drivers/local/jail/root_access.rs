//! Prepares a running sandbox for its first root process, so that root can install packages. A
//! sandbox that never uses root does not pay for this.
//!
//! The guest has given up the right to mount, so the supervisor runs [`prepare`] in a child
//! process. That child builds what it needs among the host's files, and then enters the sandbox's
//! mount namespace to attach it.

use std::{
    fs::{self, Permissions},
    io::{self, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            fs::{PermissionsExt, symlink},
            net::UnixStream,
        },
    },
    path::{Path, PathBuf},
};

use rustix::{
    mount::{UnmountFlags, unmount},
    process::{DumpableBehavior, WaitOptions},
    thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space},
};

use super::{
    generated_files::Entry,
    host_directories::{HostDirectories, Skeleton},
    host_etc::{self, Copies, PACKAGE_DATABASES},
    host_mounts,
    overlay::Layers,
    sudo::ROOT_NAMESPACE,
};
use crate::drivers::local::{
    helper::Plan,
    linux::{
        ids::{Ids, USER_ID},
        mounts, sys,
    },
    state::{root::Root, store::Record},
};

/// Returns whether [`prepare`] has anything to do for this sandbox.
pub fn is_needed(record: &Record) -> bool {
    record.ids == Ids::Single || has_writable_host_directories(record)
}

fn has_writable_host_directories(record: &Record) -> bool {
    record.image.is_none() && record.root.is_layered
}

/// Returns the description of the sandbox's root once [`prepare`] has succeeded.
pub fn prepared_root(record: &Record) -> Root {
    let mut root = record.root.clone();
    if has_writable_host_directories(record) && !root.has_own_etc {
        root.has_own_etc = true;
        let is_mounted = |path: &Path| {
            record
                .mounts
                .iter()
                .any(|mount| path.starts_with(&mount.target))
        };
        let databases = PACKAGE_DATABASES.into_iter().map(PathBuf::from);
        root.host_directories
            .extend(databases.filter(|path| path.is_dir() && !is_mounted(path)));
    }
    root
}

/// Prepares the sandbox that has the mount namespace `sandbox`. The calling process is of no use
/// afterwards.
pub fn prepare(plan: &Plan, sandbox: &OwnedFd) -> io::Result<()> {
    let record = &plan.record;
    mounts::enter_private_namespace()?;
    let layers = Layers::open(record)?;
    let user_mounts = host_mounts::clone_pinned(plan)?;
    record.ids.become_root()?;
    mounts::mount_staging()?;

    let mut attachments = Vec::new();
    let mut copies = None;
    if has_writable_host_directories(record) {
        let directories = prepared_root(record).host_directories;
        attachments = HostDirectories::prepare(plan, &layers, &directories, Skeleton::Whole)?;
        copies = (!record.root.has_own_etc).then(|| (Copies::read(), host_etc::shared_paths()));
    }
    if record.ids == Ids::Single {
        attachments.insert(0, (ROOT_NAMESPACE.into(), new_root_namespace()?));
    }

    enter(sandbox)?;
    let changed = attachments
        .iter()
        .try_for_each(|(path, tree)| mounts::attach(tree, path))
        .and_then(|()| {
            copies.map_or(Ok(()), |(copies, shared_paths)| {
                take_over_etc(plan, sandbox, &copies, &shared_paths)
            })
        });
    enter(sandbox)?;
    changed.and(host_mounts::restore_covered(plan, &user_mounts))
}

fn enter(sandbox: &OwnedFd) -> io::Result<()> {
    Ok(move_into_link_name_space(
        sandbox.as_fd(),
        Some(LinkNameSpaceType::Mount),
    )?)
}

/// Replaces the read-only mounts at `shared_paths` with the sandbox's own copies.
fn take_over_etc(
    plan: &Plan,
    sandbox: &OwnedFd,
    copies: &Copies,
    shared_paths: &[PathBuf],
) -> io::Result<()> {
    let unmount_all =
        |path: &Path| while unmount(path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW).is_ok() {};
    // Write the copies in a namespace of our own. Running programs keep the mounted files until the
    // copies are whole, and without `/proc` and the user's mounts nothing here leads to the host.
    mounts::enter_private_namespace()?;
    unmount("/proc", UnmountFlags::DETACH)?;
    host_mounts::absolute_targets(plan)
        .flatten()
        .for_each(unmount_all);
    shared_paths.iter().for_each(|path| unmount_all(path));
    write_copies(copies)?;
    enter(sandbox)?;
    shared_paths.iter().for_each(|path| unmount_all(path));
    Ok(())
}

fn write_copies(copies: &Copies) -> io::Result<()> {
    for (path, entry, mode) in &copies.entries {
        let existing = fs::symlink_metadata(path);
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        // An empty file was a mount point. Anything else outside the databases is the sandbox's own.
        let is_replaced = existing
            .as_ref()
            .is_ok_and(|found| found.is_file() && found.len() == 0)
            || PACKAGE_DATABASES
                .iter()
                .any(|database| path.starts_with(database));
        match entry {
            Entry::File(contents) if existing.is_err() || is_replaced => {
                replace_file(path, contents, *mode)?
            }
            Entry::Link(target) if existing.is_err() => symlink(target, path)?,
            Entry::Directory(_) if existing.is_err() => {
                fs::create_dir(path)?;
                fs::set_permissions(path, Permissions::from_mode(*mode))?;
            }
            _ => {}
        }
    }
    copies.add_accounts()
}

/// Puts a new file at `path` in one step. That also works where the old file is the host's.
pub fn replace_file(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(contents)?;
    draft
        .as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    Ok(draft.persist(path).map(drop)?)
}

/// Returns a detached mount of a new user namespace, in which the sandbox's single id is 0. A child
/// process makes it, because a process that enters it can no longer mount.
fn new_root_namespace() -> io::Result<OwnedFd> {
    let (mut ours, mut theirs) = UnixStream::pair()?;
    let Some(child) = sys::fork()? else {
        drop(ours);
        let mut create = || {
            // A process that is not dumpable cannot write its own id maps.
            rustix::process::set_dumpable_behavior(DumpableBehavior::Dumpable)?;
            sys::unshare(UnshareFlags::NEWUSER)?;
            for map in ["/proc/self/uid_map", "/proc/self/gid_map"] {
                fs::write(map, format!("0 {USER_ID} 1"))?;
            }
            theirs.write_all(&[0])?;
            theirs.read(&mut [0])
        };
        std::process::exit(create().is_err().into())
    };
    drop(theirs);
    let namespace = ours
        .read_exact(&mut [0])
        .and_then(|()| mounts::clone(format!("/proc/{child}/ns/user").as_ref()));
    drop(ours);
    rustix::process::waitpid(Some(child), WaitOptions::empty())?;
    namespace
}
