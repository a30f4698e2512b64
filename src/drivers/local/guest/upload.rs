//! Writes one uploaded file, so that an upload which fails or is cut off changes no file.
//!
//! A file is never renamed into place. As under envd, an existing file keeps its inode, its other
//! names and its mode, and a watcher sees a write to the file's own name.

use std::{
    collections::HashSet,
    fs::{self, File, Metadata},
    io::{self, Seek, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt, fchown},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use rustix::{
    fs::{FallocateFlags, fallocate},
    io::Errno,
};

use super::{Guest, entries::replace_metadata, locked, users::User};
use crate::base::values::Pairs;

/// A file's device and inode number.
type Inode = (u64, u64);

fn inode(metadata: &Metadata) -> Inode {
    (metadata.dev(), metadata.ino())
}

/// The new files whose contents are still arriving.
#[derive(Default)]
pub struct Unfinished(Mutex<HashSet<Inode>>);

impl Unfinished {
    pub fn inodes(&self) -> HashSet<Inode> {
        locked(&self.0).clone()
    }
}

pub struct Upload {
    guest: Arc<Guest>,
    user: User,
    path: PathBuf,
    /// Where the contents are written as they arrive.
    file: File,
    target: Target,
}

enum Target {
    /// `file` is the new file itself, which is removed unless the upload finishes. This is its state
    /// after our last write.
    New(Metadata),
    /// `file` has no name, and is copied over the existing file once it is whole.
    Existing,
    /// There is nothing to undo: `file` is a pipe or a device, or the upload has finished.
    Final,
}

impl Upload {
    pub async fn begin(guest: &Arc<Guest>, user: &User, path: &Path) -> io::Result<Self> {
        let _change = guest.begin_change().await;
        let (file, target) = if path.is_file() {
            (tempfile::tempfile_in("/")?, Target::Existing)
        } else {
            let file = open(user, path)?;
            let metadata = file.metadata()?;
            (
                file,
                if metadata.is_file() {
                    Target::New(metadata)
                } else {
                    Target::Final
                },
            )
        };
        if let Target::New(metadata) = &target {
            locked(&guest.unfinished_uploads.0).insert(inode(metadata));
        }
        Ok(Self {
            guest: guest.clone(),
            user: user.clone(),
            path: path.into(),
            file,
            target,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let written = self.file.write_all(bytes);
        if let Target::New(metadata) = &mut self.target {
            *metadata = self.file.metadata()?;
        }
        written
    }

    pub async fn finish(mut self, metadata: Pairs) -> io::Result<()> {
        let change = self.guest.begin_change().await;
        if let Target::Existing = self.target {
            // On a thread of its own, the copy runs to its end even if the client leaves.
            let replace = move || {
                let _change = change;
                let mut existing = open(&self.user, &self.path)?;
                overwrite(&mut existing, &mut self.file)?;
                replace_metadata(&existing, &self.path, &metadata)
            };
            return tokio::task::spawn_blocking(replace).await?;
        }
        replace_metadata(&self.file, &self.path, &metadata)?;
        if let Target::New(whole) = std::mem::replace(&mut self.target, Target::Final) {
            locked(&self.guest.unfinished_uploads.0).remove(&inode(&whole));
        }
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let Target::New(ours) = &self.target else {
            return;
        };
        // The path may be a link to the new file. And someone else, such as the client's next try,
        // may have written the file since we did; then it is theirs.
        let state =
            |metadata: &Metadata| (inode(metadata), metadata.len(), metadata.modified().ok());
        if let Ok(path) = self.path.canonicalize()
            && fs::metadata(&path).is_ok_and(|now| state(&now) == state(ours))
        {
            _ = fs::remove_file(path);
        }
        locked(&self.guest.unfinished_uploads.0).remove(&inode(ours));
    }
}

/// Opens the file for writing, as this user's, and makes it and its parents if need be. It keeps its contents.
pub fn open(user: &User, path: &Path) -> io::Result<File> {
    user.make_directories(path.parent().unwrap_or(path))?;
    // A pipe in the file's place must not hold up the guest.
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .custom_flags(flags)
        .open(path)?;
    if file.metadata()?.is_file() {
        let (uid, gid) = user.owner();
        fchown(&file, uid, gid)?;
    }
    Ok(file)
}

fn overwrite(existing: &mut File, contents: &mut File) -> io::Result<()> {
    let length = contents.metadata()?.len();
    // Taking the space first makes a full disk fail before any of the old contents are gone. A file
    // system that cannot do this is written to all the same.
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
        fallocate(&*existing, FallocateFlags::KEEP_SIZE, 0, length)
    {
        return Err(full.into());
    }
    contents.rewind()?;
    io::copy(contents, existing)?;
    existing.set_len(length)
}
