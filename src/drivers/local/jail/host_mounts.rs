//! Carries each `--mount` from the host into a sandbox, with its files belonging to `user`.
//!
//! For a plain caller that needs no work, since `user` has the caller's own id. For root, the
//! calling process makes an *idmapped* mount, which shows the owner's files as `user`'s. Either way
//! the supervisor pins the mounts in a namespace of its own, and each guest clones them from there.

use std::{
    fs::File,
    io,
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
};

use crate::{
    base::{Result, error, messages},
    drivers::local::{
        helper,
        linux::{
            ids::Ids,
            mounts::{self, STAGING},
            sys,
        },
        state::{root::HostMount, store::Record},
    },
};

/// Returns an idmapped clone of each mount if the caller is root, and otherwise nothing.
pub async fn clone_for_root(record: &Record, directory: &File) -> Result<Vec<OwnedFd>> {
    let mut trees = Vec::new();
    let is_needed = matches!(record.ids, Ids::Range { .. }) && rustix::process::geteuid().is_root();
    for mount in record.mounts.iter().filter(|_| is_needed) {
        let failed = |cause: io::Error| error::mount_failed(mount.source.display(), cause);
        let tree = mounts::clone_without_links(&mount.source).map_err(failed)?;
        let owner = rustix::fs::fstat(&tree).map_err(|cause| failed(cause.into()))?;
        let maps = record.ids.mount_maps(owner.st_uid, owner.st_gid);
        let namespace = helper::user_namespace(maps, directory)
            .await
            .map_err(failed)?;
        match sys::set_mount_attributes(&tree, 0, Some(namespace.as_fd())) {
            Err(_) if mount.is_writable => {
                return Err(error::mount_failed(
                    mount.source.display(),
                    messages::no_idmapped_mounts(),
                ));
            }
            // A read-only mount is still of use with its owners unmapped.
            _ => trees.push(tree),
        }
    }
    Ok(trees)
}

/// Moves the supervisor into a mount namespace that has the sandbox's mounts under [`STAGING`].
/// `idmapped` is the result of [`clone_for_root`].
pub fn pin(record: &Record, idmapped: Vec<OwnedFd>) -> io::Result<()> {
    if record.mounts.is_empty() {
        return Ok(());
    }
    mounts::enter_private_namespace()?;
    let mut idmapped = idmapped.into_iter();
    let clone = |mount: &HostMount| {
        let tree = idmapped
            .next()
            .map_or_else(|| mounts::clone_without_links(&mount.source), Ok);
        let tree =
            tree.map_err(|cause| io::Error::other(format!("{}: {cause}", mount.source.display())))?;
        let read_only = if mount.is_writable { 0 } else { sys::READ_ONLY };
        sys::set_mount_attributes(&tree, read_only | sys::NO_PRIVILEGES, None)?;
        Ok(tree)
    };
    let trees = record
        .mounts
        .iter()
        .map(clone)
        .collect::<io::Result<Vec<_>>>()?;
    // Only an id of the namespace may own a file in its tmpfs, and the supervisor's may be none.
    helper::in_child(|| {
        record.ids.become_root()?;
        mounts::mount_staging()?;
        let mut numbered = trees.iter().enumerate();
        numbered.try_for_each(|(index, tree)| mounts::attach(tree, &pinned_path(index)))
    })
}

/// Returns a detached clone of each pinned mount. Call it before mounting another staging tmpfs.
pub fn clone_pinned(record: &Record) -> io::Result<Vec<OwnedFd>> {
    (0..record.mounts.len())
        .map(|index| mounts::clone(&pinned_path(index)))
        .collect()
}

fn pinned_path(index: usize) -> PathBuf {
    Path::new(STAGING).join(index.to_string())
}
