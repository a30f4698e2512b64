//! The records under `~/.abx/local/sandboxes/<id>/`. A sandbox is alive exactly as long as its
//! supervisor holds a lock on that directory; a pid would prove nothing.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    base::{Secret, Timestamp, messages, network::Rules, values::Pairs},
    drivers::local::{
        images::Image,
        linux::{ids::Ids, limits::Limits},
    },
};

pub const FORMAT: u32 = 1;
pub const RECORD: &str = "record.json";
/// Holds disk space for a sandbox's next record, so that it can be paused and resumed on a full disk.
const SPARE_RECORD: &str = "record.spare";
/// How much longer than the first a later record can be. Only its times and its state change.
const RECORD_GROWTH: usize = 64;
pub const CONTROL_SOCKET: &str = "control.sock";
pub const ENVD_SOCKET: &str = "envd.sock";
pub const PORTS_SOCKET: &str = "ports.sock";
/// Holds `root`. It is open to all, inside a closed parent, so that a sandbox's own ids can make that.
pub const FILES: &str = "fs";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    pub id: String,
    pub template: String,
    pub started_at: Timestamp,
    pub end_at: Timestamp,
    /// Seconds, as asked for at creation; an automatic resume grants them again.
    pub timeout: i64,
    pub paused: bool,
    pub auto_pause: bool,
    pub auto_resume: bool,
    pub metadata: Pairs,
    pub env: Pairs,
    pub token: Secret,
    pub ids: Ids,
    /// Without one it has the host's system directories.
    pub image: Option<Image>,
    #[serde(default)]
    pub network: Rules,
    #[serde(default)]
    pub limits: Limits,
}

impl Record {
    /// Whether its files are wanted once its processes have ended, for any reason but `kill`.
    pub fn keeps_files(&self) -> bool {
        self.paused || self.auto_pause
    }
}

/// `None` where there is no whole record. One of a later format is an error, and is left alone.
/// So is a damaged one of a sandbox that keeps its files: no crash can tear that, and the files beside it are wanted.
pub fn read_record<T: DeserializeOwned>(directory: &Path) -> io::Result<Option<T>> {
    let path = directory.join(RECORD);
    let bytes = match fs::read(&path) {
        Err(error) if crate::base::is_absent(&error) => return Ok(None),
        other => other?,
    };
    let value: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    match value["format"].as_u64() {
        Some(format) if format > FORMAT.into() => Err(io::Error::other(messages::later_format(
            directory.display(),
        ))),
        _ => match serde_json::from_value(value) {
            Err(_) if says_to_keep_files(&bytes) => {
                Err(io::Error::other(messages::damaged_record(path.display())))
            }
            record => Ok(record.ok()),
        },
    }
}

fn says_to_keep_files(record: &[u8]) -> bool {
    let text = String::from_utf8_lossy(record).replace(char::is_whitespace, "");
    text.contains(r#""paused":true"#) || text.contains(r#""autoPause":true"#)
}

/// Replaces the record in one step.
pub fn write_record(directory: &Path, record: &impl Serialize) -> io::Result<()> {
    let draft = directory.join("record.draft");
    let mut file = File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&draft)?;
    let record = serde_json::to_value(record)?;
    file.write_all(record.to_string().as_bytes())?;
    // A sandbox that does not keep its files is lost with the power anyway, so it does not wait for the disk.
    if record["paused"] != false || record["autoPause"] == true {
        file.sync_all()?;
    }
    fs::rename(draft, directory.join(RECORD))
}

/// Sets aside the disk space that [`update_record`] falls back on. A spare that exists is kept.
pub fn reserve_record(directory: &Path, record: &Record) -> io::Result<()> {
    let length = serde_json::to_vec(record)?.len() + RECORD_GROWTH;
    open_spare(directory)?.write_all(&vec![b' '; length])
}

/// Like [`write_record`], but it also works on a full disk, unless the file system copies on write.
pub fn update_record(directory: &Path, record: &Record) -> io::Result<()> {
    write_record(directory, record)
        .or_else(|cause| swap_in_spare(directory, record).map_err(|_| cause))
}

/// Overwrites the spare and exchanges it with the record, which becomes the next spare. Neither step
/// needs a new block.
fn swap_in_spare(directory: &Path, record: &Record) -> io::Result<()> {
    let mut spare = open_spare(directory)?;
    let mut text = serde_json::to_vec(record)?;
    // JSON may end in spaces, and shortening the file would give its space away.
    text.resize(text.len().max(spare.metadata()?.len() as usize), b' ');
    spare.write_all(&text)?;
    spare.sync_all()?;
    Ok(renameat_with(
        CWD,
        directory.join(SPARE_RECORD),
        CWD,
        directory.join(RECORD),
        RenameFlags::EXCHANGE,
    )?)
}

fn open_spare(directory: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(directory.join(SPARE_RECORD))
}

/// Makes the directory and returns it locked. Others may meanwhile remove it as abandoned, or
/// its parents as empty, so it tries until it holds the lock on one that still exists.
pub fn claim(directory: &Path) -> io::Result<File> {
    make_locked(directory, File::lock)
}

/// The same, with a lock that others may hold too.
pub fn share(directory: &Path) -> io::Result<File> {
    make_locked(directory, File::lock_shared)
}

fn make_locked(directory: &Path, take: fn(&File) -> io::Result<()>) -> io::Result<File> {
    for _ in 0..100 {
        match DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)
            .and_then(|()| File::open(directory))
        {
            Ok(lock) => {
                take(&lock)?;
                if is_at(&lock, directory) {
                    return Ok(lock);
                }
            }
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists
                ) => {}
            Err(error) => return Err(error),
        }
    }
    Err(io::ErrorKind::NotFound.into())
}

/// If nobody holds the directory: a shared lock, which keeps it that way.
pub fn abandoned(directory: &Path) -> io::Result<Option<File>> {
    let lock = File::open(directory)?;
    match lock.try_lock_shared() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Turns the shared lock of [`abandoned`] into the sole right to remove the directory. Without
/// that, another could remove it first, and [`claim`] could put a live one in its place.
pub fn seize(lock: &File, directory: &Path) -> bool {
    lock.try_lock().is_ok() && is_at(lock, directory)
}

fn is_at(open: &File, path: &Path) -> bool {
    let identity =
        |found: io::Result<fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    identity(open.metadata()).is_some_and(|open| identity(fs::metadata(path)) == Some(open))
}

/// Removes the parents of `directory` that are now empty, up to and with `~/.abx`.
pub fn prune(directory: &Path) {
    _ = directory
        .ancestors()
        .skip(1)
        .take(3)
        .try_for_each(fs::remove_dir);
}

/// The entries of a directory that may not exist.
pub fn entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => Ok(listing?
            .filter_map(|entry| Some(entry.ok()?.path()))
            .collect()),
    }
}

/// Goes through the directory's descriptor, since a socket's path may have only 107 bytes.
pub async fn connect(directory: &Path, socket: &str) -> io::Result<tokio::net::UnixStream> {
    let directory = File::open(directory)?;
    tokio::net::UnixStream::connect(format!("/proc/self/fd/{}/{socket}", directory.as_raw_fd()))
        .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_directory_that_was_found_abandoned_may_be_removed() -> io::Result<()> {
        let parent = tempfile::tempdir()?;
        let directory = parent.path().join("sandbox");
        fs::create_dir(&directory)?;
        let (slow, quick) = (
            abandoned(&directory)?.unwrap(),
            abandoned(&directory)?.unwrap(),
        );
        assert!(!seize(&slow, &directory), "another sweeper has it too");
        assert!(seize(&quick, &directory));
        fs::remove_dir(&directory)?;
        drop(quick);
        let _live = claim(&directory)?;
        assert!(
            !seize(&slow, &directory),
            "a live directory has taken its place"
        );
        Ok(())
    }
}
