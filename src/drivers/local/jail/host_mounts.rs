//! Carries each `--mount` and volume from the host into a sandbox, with its files belonging to `user`.
//!
//! For a plain caller that needs no work, since `user` has the caller's own id. For root, the
//! calling process makes an *idmapped* mount, which shows the owner's files as `user`'s. Either way
//! the supervisor pins the mounts in a namespace of its own, and each guest clones them from there.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::lchown,
    },
    path::{Path, PathBuf},
};

use crate::{
    base::{Result, error, messages},
    drivers::local::{
        guest::users::User,
        helper::{self, Plan},
        linux::{
            ids::Ids,
            mounts::{self, STAGING},
            sys,
        },
        state::root::HostMount,
    },
};

/// Returns an idmapped clone of each mount if the caller is root, and otherwise nothing.
pub async fn clone_for_root(
    mounts: &[HostMount],
    ids: Ids,
    directory: &File,
) -> Result<Vec<OwnedFd>> {
    let mut trees = Vec::new();
    let is_needed = matches!(ids, Ids::Range { .. }) && rustix::process::geteuid().is_root();
    for mount in mounts.iter().filter(|_| is_needed) {
        let failed = |cause: io::Error| error::mount_failed(mount.source.display(), cause);
        let tree = mounts::clone_without_links(&mount.source).map_err(failed)?;
        // A volume's files have the sandbox's own ids on the host already.
        if mount.volume.is_some() {
            trees.push(tree);
            continue;
        }
        let owner = rustix::fs::fstat(&tree).map_err(|cause| failed(cause.into()))?;
        let maps = ids.mount_maps(owner.st_uid, owner.st_gid);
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
pub fn pin(plan: &Plan, idmapped: Vec<OwnedFd>) -> io::Result<()> {
    if plan.mounts.is_empty() {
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
    let trees = plan
        .mounts
        .iter()
        .map(clone)
        .collect::<io::Result<Vec<_>>>()?;
    // Only an id of the namespace may own a file in its tmpfs, and the supervisor's may be none.
    helper::in_child(|| {
        plan.record.ids.become_root()?;
        mounts::mount_staging()?;
        let mut numbered = trees.iter().enumerate();
        numbered.try_for_each(|(index, tree)| mounts::attach(tree, &pinned_path(index)))
    })
}

/// Returns a detached clone of each pinned mount. Call it before mounting another staging tmpfs.
pub fn clone_pinned(plan: &Plan) -> io::Result<Vec<OwnedFd>> {
    (0..plan.mounts.len())
        .map(|index| mounts::clone(&pinned_path(index)))
        .collect()
}

/// Attaches the clones of the pinned mounts in the sandbox's root. A new sandbox fails if one cannot
/// be attached. Any other starts without it, and this returns a warning for each that is missing.
pub fn attach_all(plan: &Plan, trees: &[OwnedFd], user: Option<&User>) -> io::Result<Vec<String>> {
    let home = user.map_or(Path::new("/"), |user| &user.home);
    let path_of =
        |mount: &HostMount| home.join(mount.target.strip_prefix("~/").unwrap_or(&mount.target));
    let mut in_order: Vec<_> = plan.mounts.iter().map(path_of).zip(trees).collect();
    // A mount inside another is attached after it.
    in_order.sort_by(|a, b| a.0.cmp(&b.0));
    let mut warnings = Vec::new();
    for (path, tree) in in_order {
        if let Err(cause) = attach_as(user, tree, &path) {
            let problem = format!("{}: {cause}", path.display());
            if plan.is_new {
                return Err(io::Error::new(io::ErrorKind::InvalidFilename, problem));
            }
            warnings.push(messages::mount_skipped(problem));
        }
    }
    let is_gone = |mount: &&HostMount| plan.mounts.iter().all(|kept| kept.target != mount.target);
    let gone = plan.record.mounts.iter().filter(is_gone);
    warnings.extend(gone.map(|mount| messages::mount_skipped(mount.source.display())));
    Ok(warnings)
}

/// Attaches one mount. A mount point that has to be made is `user`'s, since it may lie in their home
/// or in a writable mount.
fn attach_as(user: Option<&User>, tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if let (Some(user), Some(parent), false) = (user, path.parent(), path.exists()) {
        user.make_directories(parent)?;
        mounts::create_mount_point(tree, path)?;
        let (uid, gid) = user.owner();
        lchown(path, uid, gid)?;
    }
    mounts::attach(tree, path)
}

/// Attaches again those mounts that newer ones have covered.
pub fn restore_covered(plan: &Plan, trees: &[OwnedFd]) -> io::Result<()> {
    let identity = |found: rustix::fs::Stat| (found.st_dev, found.st_ino);
    let mut in_order: Vec<_> = absolute_targets(plan).zip(trees).collect();
    in_order.sort_by_key(|(target, _)| *target);
    for (target, tree) in in_order {
        if let Some(target) = target
            && rustix::fs::stat(target).map(identity) != rustix::fs::fstat(tree).map(identity)
        {
            mounts::attach(tree, target)?;
        }
    }
    Ok(())
}

/// Returns the path of each mount, or `None` for one in the home directory.
pub fn absolute_targets(plan: &Plan) -> impl Iterator<Item = Option<&Path>> {
    let targets = plan.mounts.iter().map(|mount| Path::new(&mount.target));
    targets.map(|target| target.is_absolute().then_some(target))
}

fn pinned_path(index: usize) -> PathBuf {
    Path::new(STAGING).join(index.to_string())
}
