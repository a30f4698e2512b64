//! Builds what a sandbox sees: a private writable root, over an image's layers or else with the
//! host's system directories read-only and a made-up `/etc`.
//!
//! Every mount is prepared detached, and attached only after the host's tree is gone. A root
//! that has been lived in may hold links, and this way none of them can lead to the host.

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
pub const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// A login shell sets its own `PATH`, so an image's is put back from this variable.
pub const KEPT_PATH: &str = "ABX_PATH";

const SYSTEM: [&str; 7] = [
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
/// What `/proc` would tell of the host: its keys' names, its timers, and how it was booted.
const HOSTS_OWN: [&str; 4] = [
    "/proc/keys",
    "/proc/timer_list",
    "/proc/sched_debug",
    "/proc/cmdline",
];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

const ETC: [(&str, &str); 7] = [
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

enum Source {
    Link(PathBuf),
    Mount { tree: OwnedFd, is_directory: bool },
}

/// Call it in new mount and pid namespaces, in the directory that holds `root`. Returns the
/// mount points, which a snapshot leaves out.
pub fn build(plan: &Plan, layers: Vec<File>, archive: Option<File>) -> io::Result<Vec<PathBuf>> {
    let (ids, hidden, has_image) = (plan.record.ids, &plan.hidden, plan.record.image.is_some());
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
            .map(|path| Ok((detach(&path)?, path)))
            .collect::<io::Result<Vec<_>>>(),
    )?;
    let proc = isolation_step("mount /proc", new_proc())?;

    let is_fresh = !Path::new("root").exists();
    fs::create_dir_all("root")?;
    if layers.is_empty() {
        isolation_step("bind the root", mount_bind("root", "root"))?
    } else {
        overlay(layers)?
    }
    std::env::set_current_dir("root")?;
    isolation_step(
        "pivot_root",
        rustix::process::pivot_root(".", ".").and_then(|()| unmount(".", UnmountFlags::DETACH)),
    )?;
    std::env::set_current_dir("/")?;

    match archive {
        Some(archive) => restore(archive, ids)?,
        None if is_fresh && has_image => furnish_image(),
        None if is_fresh => furnish(ids)?,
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
    for path in hidden {
        if mount_points[2..]
            .iter()
            .any(|point| path.starts_with(point) && path != point)
            && path.is_dir()
        {
            mount("none", path, "tmpfs", MountFlags::RDONLY, c"mode=755")?;
        }
    }
    furnish_dev(devices, plan.record.limits.memory())?;
    for path in HOSTS_OWN
        .into_iter()
        .filter(|path| Path::new(path).exists())
    {
        isolation_step(path, mount_bind("/dev/null", path))?;
    }
    Ok(mount_points)
}

/// `root` takes the changes, and is itself covered by the result.
fn overlay(layers: Vec<File>) -> io::Result<()> {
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

fn shared_paths() -> io::Result<Vec<(PathBuf, Source)>> {
    let etc = Path::new("/etc");
    // Debian's Java keeps its security policy here, under a name with its version.
    let java = fs::read_dir(etc)?
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"java-"));
    let java = java.flat_map(|entry| {
        ["security", "jvm-amd64.cfg", "jvm-aarch64.cfg"].map(|part| entry.path().join(part))
    });
    let mut shared = Vec::new();
    for path in SYSTEM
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
            let tree = detach(&path)?;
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

fn detach(path: &Path) -> io::Result<OwnedFd> {
    Ok(open_tree(
        CWD,
        path,
        OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE,
    )?)
}

/// The kernel allows this only while the host's own `/proc` is still in view.
fn new_proc() -> io::Result<OwnedFd> {
    let context = fsopen("proc", FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_create(&context)?;
    let flags = MountAttrFlags::MOUNT_ATTR_NOSUID
        | MountAttrFlags::MOUNT_ATTR_NODEV
        | MountAttrFlags::MOUNT_ATTR_NOEXEC;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?)
}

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

fn furnish(ids: Ids) -> io::Result<()> {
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
    ETC.iter()
        .try_for_each(|(name, text)| fs::write(Path::new("/etc").join(name), text))
}

/// What an engine would add. An odd image may have something else in the way, and runs all the same.
fn furnish_image() {
    if fs::create_dir("/tmp").is_ok() {
        _ = fs::set_permissions("/tmp", Permissions::from_mode(0o1777));
    }
    _ = fs::create_dir_all("/etc/profile.d");
    let restore_path = format!("PATH=${{{KEPT_PATH}:-$PATH}}\n");
    let names = ETC.into_iter().filter(|(name, _)| name.starts_with("host"));
    for (name, text) in names.chain([("profile.d/abx.sh", restore_path.as_str())]) {
        let path = Path::new("/etc").join(name);
        _ = fs::remove_file(&path);
        _ = fs::write(path, text);
    }
}

fn restore(archive: File, ids: Ids) -> io::Result<()> {
    let mut archive = tar::Archive::new(io::BufReader::new(archive));
    archive.set_preserve_permissions(true);
    archive.set_preserve_ownerships(ids != Ids::Single);
    archive.unpack("/").map_err(io::Error::other)
}

fn furnish_dev(devices: Vec<(OwnedFd, PathBuf)>, memory: u64) -> io::Result<()> {
    let new = |path, kind, flags, options: &std::ffi::CStr| {
        fs::create_dir_all(path)?;
        isolation_step(
            path,
            mount(kind, path, kind, MountFlags::NOSUID | flags, options),
        )
    };
    new("/dev", "tmpfs", MountFlags::NOEXEC, c"mode=755,size=64k")?;
    new(
        "/dev/shm",
        "tmpfs",
        MountFlags::NODEV,
        &CString::new(format!("mode=1777,size={}", memory / 2))?,
    )?;
    new(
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
