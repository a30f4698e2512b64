//! What each side of a `sync` holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use crate::{
    digest::Hasher,
    ops::transfer::{
        ignores::Ignores,
        tree::{Stat, Tree},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Directory,
    File,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub size: u64,
    pub mode: u32,
    /// Changes whenever the content may have. Empty where that cannot be told.
    pub stamp: String,
}

/// By path from the root, so parents come first.
pub type Listing = BTreeMap<PathBuf, Entry>;

pub fn of_tree(tree: &Tree) -> Listing {
    let entry = |found: &Stat| {
        let kind = match found.kind {
            kind if kind.is_dir() => Kind::Directory,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::File,
        };
        Entry { kind, size: found.size, mode: found.mode, stamp: found.changed.to_string() }
    };
    tree.entries.iter().map(|(path, found)| (path.clone(), entry(found))).collect()
}

/// Takes out what is ignored, and returns those paths.
pub fn sift(listing: &mut Listing, ignores: &Ignores) -> BTreeSet<PathBuf> {
    let mut ignored = BTreeSet::new();
    listing.retain(|path, entry| {
        let goes = path.parent().is_some_and(|parent| ignored.contains(parent))
            || ignores.matches(path, entry.kind == Kind::Directory);
        !(goes && ignored.insert(path.clone()))
    });
    ignored
}

/// A file's SHA-256, or a link's target.
pub fn fingerprint(path: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    if kind == Kind::Link {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    let mut hasher = Hasher::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(hasher.finish().into_bytes())
}
