//! Removes a directory tree of any depth. The local driver uses it for files that a sandbox has
//! made. `std::fs::remove_dir_all` needs a descriptor and a stack frame for each level, and a
//! sandbox can nest directories until either runs out.

use std::{
    ffi::{CStr, CString},
    io,
    os::fd::{AsFd, OwnedFd},
    path::Path,
};

use rustix::{
    fs::{AtFlags, CWD, Dir, Mode, OFlags, openat, unlinkat},
    io::Errno,
};

/// A directory on the way from the root down to the one that is being emptied.
struct Level {
    /// The subdirectories that are still to be emptied.
    subdirectories: Vec<CString>,
    /// The subdirectory that is the next level.
    entered: Option<CString>,
}

/// Removes a file, a link or a whole directory. It follows no link, and a missing path is no error.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let root = CString::new(path.as_os_str().as_encoded_bytes())?;
    match open_directory(CWD, &root) {
        Err(Errno::NOENT) => Ok(()),
        Err(Errno::NOTDIR | Errno::LOOP) => ignore_missing(unlinkat(CWD, &root, AtFlags::empty())),
        opened => {
            empty_directory(opened?)?;
            ignore_missing(unlinkat(CWD, &root, AtFlags::REMOVEDIR))
        }
    }
}

/// Removes everything under `root`, depth first.
///
/// Only some levels stay open, and the others are opened again by name from the nearest open
/// ancestor. Going up through `..` would be simpler, but it leaves the tree if a directory is moved
/// meanwhile, and under a bind mount each step takes time in proportion to the depth.
fn empty_directory(root: OwnedFd) -> io::Result<()> {
    let mut levels = vec![remove_files(&root)?];
    let mut open = vec![(0, root)];
    while let Some((depth, directory)) = open.last() {
        let depth = *depth;
        let is_deepest = depth + 1 == levels.len();
        let level = &mut levels[depth];
        if is_deepest {
            if let Some(emptied) = level.entered.take() {
                ignore_missing(unlinkat(directory, &emptied, AtFlags::REMOVEDIR))?;
            }
            level.entered = level.subdirectories.pop();
        }
        let Some(name) = &level.entered else {
            levels.pop();
            open.pop();
            continue;
        };
        match open_directory(directory, name) {
            Err(Errno::NOENT) => levels.truncate(depth + 1),
            opened => {
                let child = opened?;
                if is_deepest {
                    levels.push(remove_files(&child)?);
                }
                open.push((depth + 1, child));
                open.retain(|(ancestor, _)| stays_open(*ancestor, depth + 1));
            }
        }
    }
    Ok(())
}

/// Returns whether the level at `ancestor` stays open while we work at `depth`. That holds for the
/// root and about one ancestor for each power of two, further apart the higher they are. A depth of
/// n then takes log n descriptors, and n log n calls.
fn stays_open(ancestor: usize, depth: usize) -> bool {
    ancestor == 0 || depth - ancestor < 2 << ancestor.trailing_zeros()
}

/// Removes everything in the directory but its subdirectories, which it returns as a new level.
fn remove_files(directory: &OwnedFd) -> io::Result<Level> {
    let mut subdirectories = Vec::new();
    for entry in Dir::read_from(directory)? {
        let entry = entry?;
        let child = entry.file_name();
        if child == c"." || child == c".." {
            continue;
        }
        match unlinkat(directory, child, AtFlags::empty()) {
            Err(Errno::ISDIR) => subdirectories.push(child.to_owned()),
            outcome => ignore_missing(outcome)?,
        }
    }
    Ok(Level {
        subdirectories,
        entered: None,
    })
}

fn open_directory(parent: impl AsFd, name: &CStr) -> rustix::io::Result<OwnedFd> {
    openat(
        parent,
        name,
        OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}

fn ignore_missing(outcome: rustix::io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(Errno::NOENT) => Ok(()),
        other => Ok(other?),
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn a_whole_tree_goes_and_no_link_is_followed() -> io::Result<()> {
        let parent = tempfile::tempdir()?;
        let at = |path| parent.path().join(path);
        for directory in ["kept", "tree/a/b", "tree/c"] {
            fs::create_dir_all(at(directory))?;
            fs::write(at(directory).join("file"), "text")?;
        }
        // A branch at every level, so that each ancestor which was closed is needed again.
        for depth in 0..40 {
            fs::create_dir_all(at("tree").join("deep/".repeat(depth)).join("branch/leaf"))?;
        }
        symlink(at("kept"), at("tree/a/link"))?;
        symlink(at("kept"), at("link"))?;
        for path in ["tree", "link", "missing"] {
            remove_tree(&at(path))?;
        }
        assert_eq!(fs::read_dir(&parent)?.count(), 1);
        assert!(at("kept/file").exists());
        Ok(())
    }
}
