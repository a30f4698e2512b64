//! What each side of a `sync` holds.

use std::{
    collections::{BTreeMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    base::digest::Hasher,
    ops::files::transfer::{
        ignores::Ignores,
        tree::{LeftOut, Stat, Tree, open_regular},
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
        Entry {
            kind,
            size: found.size,
            mode: found.mode,
            stamp: found.changed.to_string(),
        }
    };
    tree.entries
        .iter()
        .map(|(path, found)| (path.clone(), entry(found)))
        .collect()
}

/// Takes out what is ignored, and returns it.
pub fn remove_ignored(listing: &mut Listing, ignores: &mut Ignores) -> Listing {
    let mut ignored = Listing::new();
    listing.retain(|path, entry| {
        let is_ignored = path
            .parent()
            .is_some_and(|parent| ignored.contains_key(parent))
            || ignores.matches(path, entry.kind == Kind::Directory);
        if is_ignored {
            ignored.insert(path.clone(), entry.clone());
        }
        !is_ignored
    });
    ignored
}

/// The entries whose parents are not in the listing.
pub fn topmost(ignored: &Listing) -> Vec<LeftOut> {
    let topmost = ignored.iter().filter(|(path, _)| {
        !path
            .parent()
            .is_some_and(|parent| ignored.contains_key(parent))
    });
    topmost
        .map(|(path, entry)| LeftOut {
            name: path.clone(),
            is_directory: entry.kind == Kind::Directory,
        })
        .collect()
}

/// Takes out each of `roots`, and all that is below it.
pub fn remove_trees(listing: &mut Listing, roots: &HashSet<PathBuf>) {
    if !roots.is_empty() {
        listing.retain(|path, _| !path.ancestors().any(|ancestor| roots.contains(ancestor)));
    }
}

/// A file's SHA-256, or a link's target.
pub fn fingerprint(path: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    if kind == Kind::Link {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    let mut hasher = Hasher::new();
    io::copy(&mut open_regular(path)?, &mut hasher)?;
    Ok(hasher.finish().into_bytes())
}
