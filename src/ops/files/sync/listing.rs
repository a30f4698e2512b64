//! The form in which `abx sync` holds the contents of a directory, whether local or in the sandbox,
//! so that the two can be compared. `Syncer` builds and filters these listings.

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
    /// The entry's change time, which differs whenever its content may. It is empty if no reliable
    /// time is known.
    pub stamp: String,
}

/// The entries by their paths from the root. Parents therefore come before their children.
pub type Listing = BTreeMap<PathBuf, Entry>;

/// Converts a local tree to a listing.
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

/// Removes the ignored entries from `listing`, and returns them.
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

/// Returns the entries of `ignored` whose parents are not in it.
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

/// Removes each of `roots`, and everything below it, from `listing`.
pub fn remove_trees(listing: &mut Listing, roots: &HashSet<PathBuf>) {
    if !roots.is_empty() {
        listing.retain(|path, _| !path.ancestors().any(|ancestor| roots.contains(ancestor)));
    }
}

/// Returns what a local entry is compared by: a file's SHA-256 in hex, or a link's target.
pub fn fingerprint(path: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    if kind == Kind::Link {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    let mut hasher = Hasher::new();
    io::copy(&mut open_regular(path)?, &mut hasher)?;
    Ok(hasher.finish().into_bytes())
}
