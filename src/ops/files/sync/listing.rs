//! The form in which `abx sync` holds the contents of a directory, whether local or in the sandbox,
//! so that the two can be compared. `Syncer` builds and filters these listings.

use std::{
    collections::{BTreeMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use super::index::Stamp;
use crate::{
    base::digest::Hasher,
    ops::files::transfer::{
        ignores::Ignores,
        tree::{LeftOut, Stat, open_regular},
    },
};

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Kind {
    Directory,
    File,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

#[derive(Clone, Hash)]
pub struct Entry {
    pub kind: Kind,
    pub size: u64,
    pub mode: u32,
    /// `None` if the entry could change and keep its stamp.
    pub stamp: Option<Stamp>,
}

/// The entries by their paths from the root. Parents therefore come before their children.
pub type Listing = BTreeMap<PathBuf, Entry>;

impl Entry {
    /// Describes a local entry, whose listing began at `listed_at` Unix nanoseconds.
    pub fn of(found: &Stat, listed_at: i64) -> Self {
        let kind = match found.kind {
            kind if kind.is_dir() => Kind::Directory,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::File,
        };
        Self {
            kind,
            size: found.size,
            mode: found.mode,
            stamp: Stamp::new(found.inode, found.changed, listed_at),
        }
    }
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
