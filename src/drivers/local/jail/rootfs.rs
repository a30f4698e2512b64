//! Builds a sandbox's root file system. The guest (pid 1 of the sandbox) calls [`build`] once at
//! startup. The root is private and writable. It either overlays an image's layers, or has the
//! host's system directories mounted read-only and a generated `/etc`.
//!
//! Every mount from the host is prepared detached, and attached only after the host's tree is
//! unmounted. A root that was used before may contain symbolic links, and in this order none of
//! them can lead to the host.

use std::{
    ffi::CString,
    fs::{self, File, Permissions},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::{PermissionsExt, chown, symlink},
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::CWD,
    mount::{
        FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags,
        MoveMountFlags, OpenTreeFlags, UnmountFlags, fsconfig_create, fsmount, fsopen, mount,
        mount_bind, mount_change, move_mount, open_tree, unmount,
    },
};

use crate::drivers::local::{
    helper::{Plan, isolation_step},
    linux::{
        ids::{Ids, USER_ID},
        sys,
    },
};

pub const HOSTNAME: &str = "sandbox";
/// The default `PATH` of commands in a sandbox.
pub const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The variable that holds a copy of an image's `PATH`. A login shell sets its own `PATH`, so
/// `/etc/profile.d/abx.sh` restores the image's from here.
pub const IMAGE_PATH_VARIABLE: &str = "ABX_PATH";

/// The host directories that a sandbox without an image sees, read-only.
const SYSTEM_DIRECTORIES: [&str; 7] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
];
/// The parts of the host's `/etc` that programs need and that hold no secret.
const SHARED_ETC: [&str; 19] = [
    "alternatives",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "os-release",
    "debian_version",
    "protocols",
    "services",
    "mime.types",
    "terminfo",
    "fonts",
    "ssl/certs",
    "ssl/cert.pem",
    "ssl/openssl.cnf",
    "ca-certificates",
    "pki/ca-trust",
    "pki/tls/certs",
    "pki/tls/cert.pem",
    "crypto-policies",
];
/// The files that are covered with `/dev/null`, because they would reveal the host's key names,
/// timers, scheduler state and boot parameters.
const MASKED_PROC_FILES: [&str; 4] = [
    "/proc/keys",
    "/proc/timer_list",
    "/proc/sched_debug",
    "/proc/cmdline",
];
/// The host's devices that are bind-mounted into the sandbox's `/dev`.
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

/// The names and contents of the generated files in `/etc`.
const ETC_FILES: [(&str, &str); 7] = [
    (
        "passwd",
        "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/home/user:/bin/bash\nnobody:x:65534:65534:nobody:/:/bin/false\n",
    ),
    ("group", "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n"),
    ("hostname", "sandbox\n"),
    ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    (
        "nsswitch.conf",
        "passwd: files\ngroup: files\nhosts: files\n",
    ),
    ("resolv.conf", ""),
    (
        "profile",
        "if [ \"${PS1-}\" ] && [ \"${BASH-}\" ]; then PS1='\\u@\\h:\\w\\$ '; fi\n",
    ),
];

/// How a shared host path appears in the sandbox: as the same symbolic link, or as a mount.
enum Source {
    Link(PathBuf),
    Mount { tree: OwnedFd, is_directory: bool },
}

/// Builds the root file system and makes it this process's root. Returns the mount points, which a
/// snapshot leaves out.
///
/// Call it in new mount and pid namespaces, from the directory that holds `root`. `layers` are an
/// image's layer directories, the lowest first, and `archive` has the files of a snapshot or a
/// fork.
pub fn build(plan: &Plan, layers: Vec<File>, archive: Option<File>) -> io::Result<Vec<PathBuf>> {
    let ids = plan.record.ids;
    let hidden = &plan.hidden;
    let has_image = plan.record.image.is_some();
    // `pivot_root` refuses mounts with shared propagation.
    isolation_step(
        "private mounts",
        mount_change(
            "/",
            MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
        ),
    )?;
    let shared = if has_image {
        Vec::new()
    } else {
        isolation_step("share system directories", shared_paths())?
    };
    let devices = DEVICES.map(|name| Path::new("/dev").join(name));
    let devices = isolation_step(
        "share devices",
        devices
            .into_iter()
            .map(|path| Ok((clone_mount(&path)?, path)))
            .collect::<io::Result<Vec<_>>>(),
    )?;
    let proc = isolation_step("mount /proc", new_proc())?;

    let is_fresh = !Path::new("root").exists();
    fs::create_dir_all("root")?;
    // `pivot_root` requires the new root to be a mount point. Either branch makes it one.
    if layers.is_empty() {
        isolation_step("bind the root", mount_bind("root", "root"))?
    } else {
        mount_overlay(layers)?
    }
    std::env::set_current_dir("root")?;
    // `pivot_root(".", ".")` stacks the old root on the new one, so unmounting "." removes it.
    isolation_step(
        "pivot_root",
        rustix::process::pivot_root(".", ".").and_then(|()| unmount(".", UnmountFlags::DETACH)),
    )?;
    std::env::set_current_dir("/")?;

    match archive {
        Some(archive) => restore_archive(archive, ids)?,
        None if is_fresh && has_image => populate_image_root(),
        None if is_fresh => populate_base_root(ids)?,
        None => {}
    }
    let mut mount_points = vec![PathBuf::from("/proc"), PathBuf::from("/dev")];
    attach(proc, true, Path::new("/proc"))?;
    for (path, source) in shared {
        match source {
            Source::Link(target) => {
                _ = path
                    .parent()
                    .map(fs::create_dir_all)
                    .map(|_| symlink(target, &path))
            }
            Source::Mount { tree, is_directory } => {
                attach(tree, is_directory, &path)?;
                mount_points.push(path);
            }
        }
    }
    // Cover each hidden directory that a shared mount exposes with an empty tmpfs. The first two
    // mount points are `/proc` and `/dev`, and the rest are the shared ones.
    for path in hidden {
        if mount_points[2..]
            .iter()
            .any(|point| path.starts_with(point) && path != point)
            && path.is_dir()
        {
            mount("none", path, "tmpfs", MountFlags::RDONLY, c"mode=755")?;
        }
    }
    populate_dev(devices, plan.record.limits.memory())?;
    for path in MASKED_PROC_FILES
        .into_iter()
        .filter(|path| Path::new(path).exists())
    {
        isolation_step(path, mount_bind("/dev/null", path))?;
    }
    Ok(mount_points)
}

/// Mounts an overlay of `layers` on `root`. The directory `root` underneath is also the upper
/// layer, so it receives the sandbox's changes.
fn mount_overlay(layers: Vec<File>) -> io::Result<()> {
    fs::create_dir_all("work")?;
    let lower: Vec<_> = layers
        .iter()
        .rev()
        .map(|layer| format!("/proc/self/fd/{}", layer.as_raw_fd()))
        .collect();
    let options = CString::new(format!(
        "lowerdir={},upperdir=root,workdir=work,userxattr",
        lower.join(":")
    ))?;
    let mounted = mount("overlay", "root", "overlay", MountFlags::empty(), &*options);
    mounted.map_err(|cause| io::Error::other(crate::base::messages::no_overlay(cause)))
}

/// Prepares the host's system directories and the shared parts of `/etc`, as links or as detached
/// read-only mounts. Paths that the host lacks are skipped.
fn shared_paths() -> io::Result<Vec<(PathBuf, Source)>> {
    let etc = Path::new("/etc");
    // Debian's Java keeps its security policy in `/etc/java-<version>`.
    let java = fs::read_dir(etc)?
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"java-"));
    let java = java.flat_map(|entry| {
        ["security", "jvm-amd64.cfg", "jvm-aarch64.cfg"].map(|part| entry.path().join(part))
    });
    let mut shared = Vec::new();
    for path in SYSTEM_DIRECTORIES
        .map(PathBuf::from)
        .into_iter()
        .chain(SHARED_ETC.map(|name| etc.join(name)))
        .chain(java)
    {
        let Ok(metadata) = fs::symlink_metadata(&path) else {
            continue;
        };
        let source = if metadata.is_symlink() {
            Source::Link(fs::read_link(&path)?)
        } else {
            let tree = clone_mount(&path)?;
            sys::make_read_only(&tree)?;
            Source::Mount {
                tree,
                is_directory: metadata.is_dir(),
            }
        };
        shared.push((path, source));
    }
    Ok(shared)
}

/// Returns a detached, recursive bind mount of `path`, for [`attach`].
fn clone_mount(path: &Path) -> io::Result<OwnedFd> {
    Ok(open_tree(
        CWD,
        path,
        OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE,
    )?)
}

/// Returns a detached procfs for the new pid namespace. The kernel allows this in a user namespace
/// only while the host's `/proc` is still visible, so call it before `pivot_root`.
fn new_proc() -> io::Result<OwnedFd> {
    let context = fsopen("proc", FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_create(&context)?;
    let flags = MountAttrFlags::MOUNT_ATTR_NOSUID
        | MountAttrFlags::MOUNT_ATTR_NODEV
        | MountAttrFlags::MOUNT_ATTR_NOEXEC;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?)
}

/// Attaches a detached mount at `path`, creating the mount point if it is missing.
fn attach(tree: OwnedFd, is_directory: bool, path: &Path) -> io::Result<()> {
    fs::create_dir_all(if is_directory {
        path
    } else {
        path.parent().unwrap_or(path)
    })?;
    if !path.exists() {
        File::create(path)?;
    }
    Ok(move_mount(
        &tree,
        "",
        CWD,
        path,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
    )?)
}

/// Creates the standard directories and `/etc` in a new root that has no image.
fn populate_base_root(ids: Ids) -> io::Result<()> {
    for (path, mode) in [
        ("/etc", 0o755),
        ("/home/user", 0o755),
        ("/root", 0o700),
        ("/run", 0o755),
        ("/tmp", 0o1777),
        ("/var/tmp", 0o1777),
    ] {
        fs::create_dir_all(path)?;
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    if ids != Ids::Single {
        chown("/home/user", Some(USER_ID), Some(USER_ID))?;
    }
    symlink("/proc/mounts", "/etc/mtab")?;
    ETC_FILES
        .iter()
        .try_for_each(|(name, text)| fs::write(Path::new("/etc").join(name), text))
}

/// Adds what a container engine would add to an image: `/tmp`, `/etc/hostname` and `/etc/hosts`. It
/// also adds the script that restores `PATH`. Errors are ignored, so that an unusual image with
/// something else at these paths still runs.
fn populate_image_root() {
    if fs::create_dir("/tmp").is_ok() {
        _ = fs::set_permissions("/tmp", Permissions::from_mode(0o1777));
    }
    _ = fs::create_dir_all("/etc/profile.d");
    let restore_path = format!("PATH=${{{IMAGE_PATH_VARIABLE}:-$PATH}}\n");
    let host_files = ETC_FILES
        .into_iter()
        .filter(|(name, _)| name.starts_with("host"));
    for (name, text) in host_files.chain([("profile.d/abx.sh", restore_path.as_str())]) {
        let path = Path::new("/etc").join(name);
        _ = fs::remove_file(&path);
        _ = fs::write(path, text);
    }
}

fn restore_archive(archive: File, ids: Ids) -> io::Result<()> {
    let mut archive = tar::Archive::new(io::BufReader::new(archive));
    archive.set_preserve_permissions(true);
    archive.set_preserve_ownerships(ids != Ids::Single);
    archive.unpack("/").map_err(io::Error::other)
}

/// Mounts and fills `/dev`. `memory` is the sandbox's limit in bytes, of which `/dev/shm` may use
/// half.
fn populate_dev(devices: Vec<(OwnedFd, PathBuf)>, memory: u64) -> io::Result<()> {
    let mount_new = |path, kind, flags, options: &std::ffi::CStr| {
        fs::create_dir_all(path)?;
        isolation_step(
            path,
            mount(kind, path, kind, MountFlags::NOSUID | flags, options),
        )
    };
    mount_new("/dev", "tmpfs", MountFlags::NOEXEC, c"mode=755,size=64k")?;
    mount_new(
        "/dev/shm",
        "tmpfs",
        MountFlags::NODEV,
        &CString::new(format!("mode=1777,size={}", memory / 2))?,
    )?;
    mount_new(
        "/dev/pts",
        "devpts",
        MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666,mode=0620,max=256",
    )?;
    devices
        .into_iter()
        .try_for_each(|(tree, path)| attach(tree, false, &path))?;
    let links = [
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
        ("ptmx", "pts/ptmx"),
    ];
    links
        .iter()
        .try_for_each(|(name, target)| symlink(target, Path::new("/dev").join(name)))
}
