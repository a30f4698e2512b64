//! Builds a sandbox's root file system. The guest (pid 1 of the sandbox) calls [`build`] once at
//! startup. `state::root` describes what a root is made of.
//!
//! Every mount from the host is prepared detached, and attached only after the host's tree is
//! unmounted. A root that was used before may contain symbolic links, and in this order none of
//! them can lead to the host.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{fd::OwnedFd, unix::net::UnixListener},
    path::{Path, PathBuf},
};

use rustix::{
    fs::Mode,
    mount::{MountFlags, UnmountFlags, mount, mount_bind, unmount},
    process::umask,
};

use super::{
    generated_files::{self, Entries},
    host_directories::{self, HostDirectories, Skeleton},
    host_etc, host_mounts,
    kernel_files::KernelFiles,
    overlay::{Layers, directories_in},
    sudo::{self, Sudo},
};
use crate::{
    base::messages,
    drivers::local::{
        egress::SandboxNetwork,
        guest::users::{Database, User},
        helper::{Plan, isolation_step},
        linux::{
            copy_layer::LayerCopy,
            ids::{Ids, USER_ID},
            mounts::{self, STAGING},
        },
        state::{root::ROOT_TREE, store::Record},
    },
};

/// Builds the root file system and makes it this process's root. Returns the socket on which the
/// sandbox's `sudo` calls, and warnings for the sandbox's log.
///
/// Call it in new mount and pid namespaces. `user_mounts` are those of `--mount`, and `archive` has
/// the files of a snapshot in format 1.
pub fn build(
    plan: &Plan,
    network: &SandboxNetwork,
    layers: Layers,
    user_mounts: Vec<OwnedFd>,
    archive: Option<File>,
) -> io::Result<(UnixListener, Vec<String>)> {
    let record = &plan.record;
    let is_layered = record.root.is_layered;
    rustix::process::fchdir(&layers.writable)?;
    isolation_step("mount tmpfs", mounts::mount_staging())?;
    let kernel_files = KernelFiles::prepare(record, &plan.boot_id)?;
    let sudo = Sudo::build()?;
    let mut defaults = generated_files::defaults(record);
    let settings = generated_files::settings(record, network);
    let mut shared = Vec::new();
    if record.image.is_none() {
        let directories = match is_layered {
            true => record.root.host_directories.clone(),
            false => host_directories::available(),
        };
        shared = HostDirectories::prepare(plan, &layers, &directories, Skeleton::TopOnly)?;
        if !record.root.has_own_etc {
            shared.extend(isolation_step(
                "share /etc",
                host_etc::shared_mounts(&mut defaults),
            )?);
        }
    }

    // `pivot_root` requires the new root to be a mount point. Either branch makes it one.
    let new_root = match is_layered {
        true => mount_layers(record, &layers, &defaults, &settings, &shared)?,
        false => mount_flat_root(&layers)?,
    };
    drop(layers);
    std::env::set_current_dir(new_root)?;
    // `pivot_root(".", ".")` stacks the old root on the new one, so unmounting "." removes it.
    let pivoted =
        rustix::process::pivot_root(".", ".").and_then(|()| unmount(".", UnmountFlags::DETACH));
    isolation_step("pivot_root", pivoted)?;
    std::env::set_current_dir("/")?;

    if let Some(archive) = archive {
        restore_archive(archive, record.ids)?;
    }
    if !is_layered {
        // The sandbox may have put something else at these paths, and must still start.
        _ = generated_files::write(&settings, Path::new("/"), record.ids);
        _ = generated_files::write(&defaults, Path::new("/"), record.ids);
    }
    for (path, tree) in &shared {
        mounts::attach(tree, path)?;
    }
    cover_hidden_directories(plan, &shared)?;
    mounts::attach(&sudo.tree, sudo::DIRECTORY.as_ref())?;
    let user = User::find(None, record.image.as_ref(), record.ids).ok();
    match user.as_ref().and_then(|user| user.owner().1) {
        Some(gid) => _ = sudo.grant_to(gid),
        None => name_the_single_id(record),
    }
    let default_user = record.startup.as_ref().map(|startup| startup.user.as_str());
    let user = User::find(default_user, record.image.as_ref(), record.ids).ok();
    let warnings = host_mounts::attach_all(plan, &user_mounts, user.as_ref())?;
    kernel_files.attach(record)?;
    Ok((sudo.listener, warnings))
}

/// Mounts the overlay for `/`, and returns where. The error is `Unsupported` if the state
/// directory's file system cannot hold an overlay.
fn mount_layers(
    record: &Record,
    layers: &Layers,
    defaults: &Entries,
    settings: &Entries,
    shared: &[(PathBuf, OwnedFd)],
) -> io::Result<PathBuf> {
    let [defaults_layer, settings_layer] =
        ["defaults", "settings"].map(|name| Path::new(STAGING).join(name));
    generated_files::write(defaults, &defaults_layer, record.ids)?;
    generated_files::write(settings, &settings_layer, record.ids)?;
    for (path, tree) in shared {
        mounts::create_mount_point(
            tree,
            &defaults_layer.join(path.strip_prefix("/").unwrap_or(path)),
        )?;
    }
    let tree = Path::new(ROOT_TREE);
    let mut lower = directories_in(&layers.frozen, tree);
    lower.push(File::open(settings_layer)?.into());
    lower.extend(directories_in(&layers.image, tree));
    lower.push(File::open(defaults_layer)?.into());
    let no_overlay =
        |cause| io::Error::new(io::ErrorKind::Unsupported, messages::no_overlay(cause));
    let root = layers
        .mount(&lower, Some(tree))
        .map_err(|cause| match cause.kind() {
            io::ErrorKind::StorageFull => cause,
            _ => no_overlay(cause),
        })?;
    // When it cannot make its work directory, overlayfs mounts read-only instead of failing.
    match rustix::fs::statvfs(&root)?
        .f_flag
        .contains(rustix::fs::StatVfsMountFlags::RDONLY)
    {
        true => Err(io::ErrorKind::StorageFull.into()),
        false => Ok(root),
    }
}

/// Makes the directory of a flat root a mount point, after filling it from the frozen layers.
fn mount_flat_root(layers: &Layers) -> io::Result<PathBuf> {
    let usual_mask = umask(Mode::empty());
    for layer in layers.frozen.iter().rev() {
        LayerCopy::default().run(layer, &layers.writable)?;
    }
    umask(usual_mask);
    fs::create_dir_all(ROOT_TREE)?;
    isolation_step("bind the root", mount_bind(ROOT_TREE, ROOT_TREE))?;
    Ok(ROOT_TREE.into())
}

fn restore_archive(archive: File, ids: Ids) -> io::Result<()> {
    let mut archive = tar::Archive::new(io::BufReader::new(archive));
    archive.set_preserve_permissions(true);
    archive.set_preserve_ownerships(ids != Ids::Single);
    archive.unpack("/").map_err(io::Error::other)
}

/// Covers each hidden directory that a shared mount still exposes with an empty tmpfs. An overlay
/// hides them by itself, but a plain bind mount cannot.
fn cover_hidden_directories(plan: &Plan, shared: &[(PathBuf, OwnedFd)]) -> io::Result<()> {
    for path in &plan.hidden {
        let is_exposed = |(point, _): &(PathBuf, _)| path.starts_with(point) && path != point;
        if shared.iter().any(is_exposed) && path.is_dir() {
            mount("none", path, "tmpfs", MountFlags::RDONLY, c"mode=755")?;
        }
    }
    Ok(())
}

/// Gives the one id of a sandbox a name, if its image has none for it. Many programs fail without.
fn name_the_single_id(record: &Record) {
    let accounts = [
        ("/etc/passwd", placeholder_account()),
        ("/etc/group", format!("user:x:{USER_ID}:\n")),
    ];
    for (path, line) in accounts.iter().filter(|_| record.image.is_some()) {
        let is_unnamed = Database::read(path).name_of(USER_ID) == USER_ID.to_string();
        if is_unnamed && Path::new(path).is_file() {
            let file = File::options().append(true).open(path);
            _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
        }
    }
}

/// Returns the line that [`name_the_single_id`] adds to `/etc/passwd`.
pub fn placeholder_account() -> String {
    format!("user:x:{USER_ID}:{USER_ID}::/tmp:/bin/sh\n")
}
