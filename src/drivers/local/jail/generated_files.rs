//! The files and directories that abx itself puts into a sandbox's root, such as `/etc/hosts`.
//!
//! They are written at each start into two layers in memory, so that a new sandbox has nothing on
//! disk and a snapshot does not hold them. A sandbox's own changes lie above both.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{PermissionsExt, chown, symlink},
    path::{Path, PathBuf},
};

use super::{
    host_directories::SYSTEM_DIRECTORIES,
    sudo::{self, ADOPT_FILES, SUDO},
};
use crate::drivers::local::{
    egress::SandboxNetwork,
    linux::ids::{Ids, USER_ID},
    state::store::Record,
};

pub const HOSTNAME: &str = "sandbox";
/// The variable that holds a copy of an image's `PATH`. A login shell sets its own `PATH`, so
/// `/etc/profile.d/abx.sh` restores the image's from here.
pub const IMAGE_PATH_VARIABLE: &str = "ABX_PATH";

/// The directories of a sandbox without an image, besides those that hold the files below.
const BASE_DIRECTORIES: [&str; 11] = [
    "/etc/profile.d",
    "/media",
    "/mnt",
    "/opt",
    "/srv",
    "/var/cache",
    "/var/lib",
    "/var/local",
    "/var/log",
    "/var/opt",
    "/var/spool",
];
const BASE_FILES: [(&str, &str); 5] = [
    (
        "/etc/passwd",
        "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/home/user:/bin/bash\nnobody:x:65534:65534:nobody:/:/bin/false\n",
    ),
    ("/etc/group", "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n"),
    (
        "/etc/nsswitch.conf",
        "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n",
    ),
    ("/etc/profile", include_str!("profile.sh")),
    // The host's Python is marked as the package manager's, but here it is the sandbox's own.
    (
        "/etc/pip.conf",
        "[global]\nbreak-system-packages = true\nroot-user-action = ignore\n",
    ),
];
/// Makes an image's own `sudo` pass on the variables that lead to the network.
const SUDOERS: &str = "Defaults env_keep += \"*_proxy *_PROXY SSL_CERT_FILE *_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT GIT_SSL_CAINFO JAVA_TOOL_OPTIONS\"\n";

pub enum Entry {
    Directory(u32),
    /// A directory that belongs to `user`.
    UserDirectory,
    File(Vec<u8>),
    Link(PathBuf),
}

pub type Entries = Vec<(PathBuf, Entry)>;

/// Returns the entries of the lowest layer, which an image's own files override. Call it while the
/// host's files are in view.
pub fn defaults(record: &Record) -> Entries {
    let file = |text: &str| Entry::File(text.into());
    let mut entries = vec![("/tmp", Entry::Directory(0o1777))];
    let mount_points = ["/dev", "/proc", "/sys", sudo::DIRECTORY];
    entries.extend(mount_points.map(|path| (path, Entry::Directory(0o755))));
    let mut apt = String::new();
    if record.image.is_some() {
        entries.push(("/usr/bin/sudo", Entry::Link(SUDO.into())));
        entries.push(("/etc/sudoers.d/abx", file(SUDOERS)));
        if record.ids == Ids::Single {
            // An image's own `sudo` cannot work with a single id.
            entries.push(("/usr/local/bin/sudo", Entry::Link(SUDO.into())));
        }
    } else {
        entries.extend(BASE_DIRECTORIES.map(|path| (path, Entry::Directory(0o755))));
        entries.extend(BASE_FILES.map(|(path, text)| (path, file(text))));
        entries.extend([
            ("/root", Entry::Directory(0o700)),
            ("/run/lock", Entry::Directory(0o1777)),
            ("/var/tmp", Entry::Directory(0o1777)),
            ("/home/user", Entry::UserDirectory),
            ("/code", Entry::UserDirectory),
            ("/etc/mtab", Entry::Link("/proc/mounts".into())),
            ("/var/run", Entry::Link("/run".into())),
            ("/var/lock", Entry::Link("/run/lock".into())),
        ]);
        let host_link = |path| Some((path, Entry::Link(fs::read_link(path).ok()?)));
        entries.extend(SYSTEM_DIRECTORIES.into_iter().filter_map(host_link));
        apt += &format!("DPkg::Pre-Install-Pkgs {{ \"{ADOPT_FILES}\"; }};\n");
    }
    if record.ids == Ids::Single {
        // apt would check that it has really become another user.
        apt += "APT::Sandbox::User \"root\";\n";
    }
    if !apt.is_empty() {
        entries.push(("/etc/apt/apt.conf.d/99abx", file(&apt)));
    }
    entries
        .into_iter()
        .map(|(path, entry)| (path.into(), entry))
        .collect()
}

/// Returns the entries that override an image's own files, as a container engine's do.
pub fn settings(record: &Record, network: &SandboxNetwork) -> Entries {
    let mut files = vec![
        ("/etc/hostname", format!("{HOSTNAME}\n")),
        (
            "/etc/hosts",
            format!("127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n"),
        ),
    ];
    if record.image.is_some() {
        files.push((
            "/etc/profile.d/abx.sh",
            format!("PATH=${{{IMAGE_PATH_VARIABLE}:-$PATH}}\n"),
        ));
    }
    let files = files
        .into_iter()
        .map(|(path, text)| (path.into(), text.into()));
    files
        .chain(network.files.clone())
        .map(|(path, bytes)| (path, Entry::File(bytes)))
        .collect()
}

/// Writes the entries under `top`, except those whose paths are taken.
pub fn write(entries: &Entries, top: &Path, ids: Ids) -> io::Result<()> {
    for (path, entry) in entries {
        let path = top.join(path.strip_prefix("/").unwrap_or(path));
        if fs::symlink_metadata(&path).is_ok() {
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(top))?;
        match entry {
            Entry::Directory(mode) => {
                fs::create_dir(&path)?;
                fs::set_permissions(&path, Permissions::from_mode(*mode))?;
            }
            Entry::UserDirectory => {
                fs::create_dir(&path)?;
                if ids != Ids::Single {
                    chown(&path, Some(USER_ID), Some(USER_ID))?;
                }
            }
            Entry::File(contents) => fs::write(path, contents)?,
            Entry::Link(target) => symlink(target, path)?,
        }
    }
    Ok(())
}
