//! Writes one uploaded file in a local sandbox, so that a failed or interrupted upload changes no
//! file. The guest's `/files` routes call it.
//!
//! A file is never renamed into place. As with envd (E2B's in-sandbox daemon), an existing file
//! keeps its inode, its hard links and its mode, and a watcher sees a write to the file's own name.

use std::{
    collections::HashMap,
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

/// The new files whose contents are still arriving. A snapshot leaves them out.
#[derive(Default)]
pub struct Unfinished(Mutex<HashMap<Inode, PathBuf>>);

impl Unfinished {
    pub fn paths(&self) -> Vec<PathBuf> {
        locked(&self.0)
            .values()
            .flat_map(fs::canonicalize)
            .collect()
    }
}

/// An upload in progress. Dropping it before `finish` discards what was written.
pub struct Upload {
    guest: Arc<Guest>,
    user: User,
    path: PathBuf,
    /// The file that receives the contents as they arrive.
    file: File,
    target: Target,
}

/// What `Upload::file` is, which decides how the upload is finished or undone.
enum Target {
    /// `file` is the new file itself, which is removed unless the upload finishes. The metadata is
    /// the file's state after our last write.
    New(Metadata),
    /// `file` is an unnamed temporary file, which is copied over the existing file when complete.
    Existing,
    /// There is nothing to undo: `file` is a pipe or a device, or the upload has finished.
    Final,
}

impl Upload {
    pub async fn begin(guest: &Arc<Guest>, user: &User, path: &Path) -> io::Result<Self> {
        guest.prepare_for(user).await;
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
            locked(&guest.unfinished_uploads.0).insert(inode(metadata), path.into());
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
        if let Some(warning) = locked(&self.guest.disk_warning).clone() {
            return Err(io::Error::new(io::ErrorKind::StorageFull, warning));
        }
        let written = self.file.write_all(bytes);
        if let Target::New(metadata) = &mut self.target {
            *metadata = self.file.metadata()?;
        }
        written
    }

    /// Puts the contents in place, and replaces the file's key-value metadata.
    pub async fn finish(mut self, metadata: Pairs) -> io::Result<()> {
        let change = self.guest.begin_change().await;
        if let Target::Existing = self.target {
            // The copy gets its own thread, so it runs to the end even if the client disconnects.
            let replace = move || {
                let _change = change;
                let mut existing = open(&self.user, &self.path)?;
                overwrite(&mut existing, &mut self.file)?;
                replace_metadata(&existing, &self.path, &metadata)
            };
            return tokio::task::spawn_blocking(replace).await?;
        }
        replace_metadata(&self.file, &self.path, &metadata)?;
        if let Target::New(finished) = std::mem::replace(&mut self.target, Target::Final) {
            locked(&self.guest.unfinished_uploads.0).remove(&inode(&finished));
        }
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let Target::New(last_written) = &self.target else {
            return;
        };
        // Resolve the path, because it may be a symlink to the new file. Keep the file if it has
        // changed since our last write: someone else, such as the client's retry, now owns it.
        let state =
            |metadata: &Metadata| (inode(metadata), metadata.len(), metadata.modified().ok());
        if let Ok(path) = self.path.canonicalize()
            && fs::metadata(&path).is_ok_and(|now| state(&now) == state(last_written))
        {
            _ = fs::remove_file(path);
        }
        locked(&self.guest.unfinished_uploads.0).remove(&inode(last_written));
    }
}

/// Opens a file for writing without truncating it, and makes `user` its owner. Creates the file and
/// its parent directories if they are missing.
pub fn open(user: &User, path: &Path) -> io::Result<File> {
    user.make_directories(path.parent().unwrap_or(path))?;
    // Without `O_NONBLOCK`, opening a FIFO at this path would block the guest.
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

/// Replaces the contents of `existing` in place.
fn overwrite(existing: &mut File, contents: &mut File) -> io::Result<()> {
    let length = contents.metadata()?.len();
    // Reserve the space first, so that a full disk fails before any of the old contents are lost.
    // If the file system does not support `fallocate`, write anyway.
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
        fallocate(&*existing, FallocateFlags::KEEP_SIZE, 0, length)
    {
        return Err(full.into());
    }
    contents.rewind()?;
    io::copy(contents, existing)?;
    existing.set_len(length)
}
