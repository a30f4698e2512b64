//! Replaces a file in one step, by writing a draft beside it and renaming the draft. A reader sees
//! the old contents or the new, and a failed write leaves the old.

use std::{fs, io, path::Path};

/// Calls `write` with the path of a draft to create, and renames the draft to `path`. If `path` is
/// a symbolic link, the link itself is replaced. The draft's name is fixed, so that a later call
/// removes one that a killed process left. Two processes must not replace one file at once.
pub fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_added_extension("abx-draft");
    // A cloned project may have a symbolic link under this name, which the write would follow.
    _ = fs::remove_file(&draft);
    write(&draft)
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}
