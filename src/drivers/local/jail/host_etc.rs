//! Chooses what a sandbox without an image gets of the host's `/etc` and package database. `/etc`
//! holds the host's secrets, so everything here is a list of what is let in.
//!
//! A new sandbox has read-only mounts of the few parts that programs need. Before its first root
//! process, it gets a copy of those, and of what a package manager needs.

use std::{
    collections::BTreeSet,
    fs, io,
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
};

use md5::{Digest, Md5};

use super::generated_files::{Entries, Entry};
use crate::drivers::local::linux::{ids::USER_ID, mounts};

/// The parts of `/etc` that programs in `/usr` read or link to, and that hold no secret. A `*` ends
/// the start of a name.
#[rustfmt::skip]
const SHARED_ETC: &[&str] = &[
    "alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "debian_version", "protocols",
    "services", "mime.types", "terminfo", "fonts", "locale.alias", "groff", "texmf", "ImageMagick-*", "R",
    "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs",
    "pki/tls/cert.pem", "crypto-policies", "chromium.d", "maven/m2.conf", "maven/logging", "python3*/sitecustomize.py",
    "java-*/security", "java-*/jvm-amd64.cfg", "java-*/jvm-aarch64.cfg", "java-*/logging.properties",
    "java-*/net.properties", "java-*/jfr",
];
/// Shared as they are until the first root process, and then as overlays.
pub const PACKAGE_DATABASES: [&str; 2] = ["/var/lib/dpkg", "/var/lib/apt/lists"];
/// What the package tools generate for themselves, and so is not among the packages' own files.
#[rustfmt::skip]
const GENERATED_BY_PACKAGES: &[&str] = &[
    "/etc/pam.d", "/etc/shells", "/etc/ca-certificates.conf", "/etc/apt/trusted.gpg", "/etc/apt/trusted.gpg.d",
    "/etc/apt/keyrings", "/var/lib/pam", "/var/lib/dpkg/status", "/var/lib/dpkg/diversions",
    "/var/lib/dpkg/statoverride", "/var/lib/dpkg/triggers", "/var/lib/apt/extended_states",
];
/// apt's settings, whose URLs may hold a password. `auth.conf` is left out on purpose.
#[rustfmt::skip]
const APT_SETTINGS: &[&str] = &[
    "/etc/apt/sources.list", "/etc/apt/sources.list.d", "/etc/apt/preferences", "/etc/apt/preferences.d",
    "/etc/apt/apt.conf", "/etc/apt/apt.conf.d", "/etc/dpkg/dpkg.cfg.d",
];
/// The host's are closed to the sandbox, so it gets empty ones.
#[rustfmt::skip]
const LOCK_FILES: &[&str] = &[
    "/var/lib/dpkg/lock", "/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/triggers/Lock", "/var/lib/apt/lists/lock",
];

/// Returns the paths of [`SHARED_ETC`] that the host has.
pub fn shared_paths() -> Vec<PathBuf> {
    let etc = Path::new("/etc");
    let listing = fs::read_dir(etc).into_iter().flatten().flatten();
    let names: Vec<_> = listing
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    let expand = |pattern: &&str| match pattern.split_once('*') {
        Some((start, rest)) => {
            let matching = names.iter().filter(|name| name.starts_with(start));
            matching
                .map(|name| etc.join(format!("{name}{rest}")))
                .collect()
        }
        None => vec![etc.join(pattern)],
    };
    let paths = SHARED_ETC.iter().flat_map(expand);
    paths
        .filter(|path| fs::symlink_metadata(path).is_ok())
        .collect()
}

/// Returns read-only mounts of the shared paths. Those that are symbolic links go into `links`.
pub fn shared_mounts(links: &mut Entries) -> io::Result<Vec<(PathBuf, OwnedFd)>> {
    let databases = PACKAGE_DATABASES.map(PathBuf::from);
    let mut shared = Vec::new();
    for path in shared_paths().into_iter().chain(databases) {
        if let Ok(target) = fs::read_link(&path) {
            links.push((path, Entry::Link(target)));
        } else if path.exists() {
            let tree = mounts::clone_read_only(&path)?;
            shared.push((path, tree));
        }
    }
    Ok(shared)
}

/// The host's files, as the sandbox is to have them.
pub struct Copies {
    /// Each has its mode.
    pub entries: Vec<(PathBuf, Entry, u32)>,
    passwd: String,
    group: String,
}

impl Copies {
    /// Reads the files. Call it while the host's files are in view.
    pub fn read() -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let mut copies = Self {
            entries: Vec::new(),
            passwd: read("/etc/passwd"),
            group: read("/etc/group"),
        };
        for directory in package_directories() {
            copies.add(&directory, Some);
        }
        let generated = GENERATED_BY_PACKAGES.iter().map(PathBuf::from);
        for path in shared_paths().into_iter().chain(generated) {
            copies.add_tree(&path, Some);
        }
        for path in APT_SETTINGS {
            copies.add_tree(path.as_ref(), |text| Some(without_credentials(&text)));
        }
        // A configuration file that is still as its package shipped it cannot hold a secret.
        for (path, digest) in shipped_configuration(&read("/var/lib/dpkg/status")) {
            let is_unchanged = |bytes: &Vec<u8>| hex::encode(Md5::digest(bytes)) == digest;
            copies.add(path, |bytes| Some(bytes).filter(is_unchanged));
        }
        for path in LOCK_FILES.iter().map(Path::new) {
            if path.parent().is_some_and(Path::exists) {
                copies
                    .entries
                    .push((path.into(), Entry::File(Vec::new()), 0o640));
            }
        }
        copies
    }

    fn add_tree(&mut self, top: &Path, filter: fn(Vec<u8>) -> Option<Vec<u8>>) {
        for entry in walkdir::WalkDir::new(top)
            .follow_root_links(false)
            .into_iter()
            .flatten()
        {
            self.add(entry.path(), filter);
        }
    }

    /// Adds one path, if everyone on the host may read it. `filter` may change or drop a file.
    fn add(&mut self, path: &Path, filter: impl Fn(Vec<u8>) -> Option<Vec<u8>>) {
        let Ok(metadata) = fs::symlink_metadata(path) else {
            return;
        };
        let mode = metadata.mode() & 0o1777;
        let entry = if metadata.is_symlink() {
            fs::read_link(path).ok().map(Entry::Link)
        } else if metadata.is_dir() {
            Some(Entry::Directory(mode))
        } else if metadata.is_file() && mode & 0o004 != 0 {
            fs::read(path).ok().and_then(filter).map(Entry::File)
        } else {
            None
        };
        self.entries
            .extend(entry.map(|entry| (path.into(), entry, mode)));
    }

    /// Adds the host's system accounts to the sandbox's, since installed packages expect theirs.
    /// People's accounts and all passwords stay out. Call it in the sandbox's root.
    pub fn add_accounts(&self) -> io::Result<()> {
        let passwd = merge_accounts(&fs::read_to_string("/etc/passwd")?, &self.passwd);
        let group = merge_accounts(&fs::read_to_string("/etc/group")?, &self.group);
        let shadow_line = |line: &str| {
            format!(
                "{}:*::0:99999:7:::\n",
                line.split(':').next().unwrap_or_default()
            )
        };
        let shadow: String = passwd.lines().map(shadow_line).collect();
        for (path, text, mode) in [
            ("/etc/shadow", shadow, 0o640),
            ("/etc/group", group, 0o644),
            ("/etc/passwd", passwd, 0o644),
        ] {
            super::root_access::replace_file(path.as_ref(), text.as_bytes(), mode)?;
        }
        Ok(())
    }
}

/// Appends to `own` the host's lines for system ids whose names it lacks. Both texts are a `passwd`
/// or both a `group` file.
fn merge_accounts(own: &str, host: &str) -> String {
    let mut merged = own.to_owned();
    for line in host.lines() {
        let mut fields: Vec<_> = line.split(':').collect();
        let [name, _, id, _, ..] = fields[..] else {
            continue;
        };
        let is_known = own.lines().any(|line| line.split(':').next() == Some(name));
        if !is_known && id.parse().is_ok_and(|id: u32| (1..USER_ID).contains(&id)) {
            fields[1] = "x";
            // This is the comment of an account, or the list of a group's members.
            let private_field = if fields.len() == 4 { 3 } else { 4 };
            fields[private_field] = "";
            merged += &(fields.join(":") + "\n");
        }
    }
    merged
}

/// Returns the path and MD5 digest of each configuration file that dpkg's `status` lists.
fn shipped_configuration(status: &str) -> impl Iterator<Item = (&Path, &str)> {
    let lines = status.lines().filter(|line| line.starts_with(" /etc/"));
    lines.filter_map(|line| {
        let (path, digest) = line[1..].rsplit_once(' ')?;
        Some((Path::new(path), digest))
    })
}

/// Returns the directories under `/etc` and `/var` that the host's packages own.
fn package_directories() -> BTreeSet<PathBuf> {
    let info = fs::read_dir("/var/lib/dpkg/info")
        .into_iter()
        .flatten()
        .flatten();
    let lists = info
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("list".as_ref()));
    let mut paths = BTreeSet::new();
    for list in lists.flat_map(fs::read_to_string) {
        for start in ["\n/etc/", "\n/var/"] {
            let lines = list
                .match_indices(start)
                .filter_map(|(at, _)| list[at + 1..].lines().next());
            paths.extend(lines.map(PathBuf::from));
        }
    }
    paths.retain(|path| fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()));
    paths
}

/// Removes `user:password@` from each URL in `text`.
fn without_credentials(text: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(text);
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let url = part.split(char::is_whitespace).next().unwrap_or_default();
        clean += "://";
        clean += &part[url.rfind('@').map_or(0, |at| at + 1)..];
    }
    clean.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_credentials_and_nothing_else() {
        for (text, clean) in [
            (
                "deb https://me:p@ss/w@a.test/apt x main\n# a@b",
                "deb https://a.test/apt x main\n# a@b",
            ),
            (
                "Acquire::http::Proxy \"http://token@b.test:3128\";",
                "Acquire::http::Proxy \"http://b.test:3128\";",
            ),
            (
                "URIs: http://a.test http://u:p@b.test",
                "URIs: http://a.test http://b.test",
            ),
        ] {
            assert_eq!(without_credentials(text.as_bytes()), clean.as_bytes());
        }
    }

    #[test]
    fn only_system_accounts_are_taken_from_the_host() {
        let host = "root:hash:0:0::/root:/bin/zsh\n_apt:hash:42:1:A comment:/x:/bin/false\nperson:x:1000:1000::/h:/bin/sh\nbad";
        assert_eq!(
            merge_accounts("root:x:0:0\n", host),
            "root:x:0:0\n_apt:x:42:1::/x:/bin/false\n"
        );
        assert_eq!(
            merge_accounts("", "adm:x:4:person\nperson:x:1001:\n"),
            "adm:x:4:\n"
        );
    }
}
