//! Reads, writes and locks the local driver's state directories. A sandbox has one at
//! `~/.abx/local/sandboxes/<id>/`, with a JSON [`Record`], its sockets and its files. Snapshots,
//! templates and image layers use the same functions for their own directories.
//!
//! A sandbox is alive exactly as long as its supervisor process holds a lock on its directory. A
//! stored pid could not show that, because pids are reused.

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
        ingress::Ingress,
        linux::{cgroups::Controller, ids::Ids, limits::Limits},
        state::{
            root::{HostMount, Root},
            startup::Startup,
        },
    },
};

/// The version of the record format that this build writes, and the latest that it reads. Format 2
/// added [`Record::root`] and what follows it.
pub const FORMAT: u32 = 2;
pub const RECORD: &str = "record.json";
/// Holds disk space for a sandbox's next record, so that it can be paused and resumed on a full disk.
const SPARE_RECORD: &str = "record.spare";
/// How many bytes a record can grow by after it is first written. Only its times, its state and its
/// retention change.
const RECORD_GROWTH: usize = 64;
/// Holds the bytes that a frozen layer's files take, once somebody has asked.
pub const LAYER_SIZE: &str = "size";
/// The socket on which the supervisor takes requests.
pub const CONTROL_SOCKET: &str = "control.sock";
/// The socket on which the guest (pid 1 of the sandbox) serves envd, the API for commands and
/// files.
pub const ENVD_SOCKET: &str = "envd.sock";
/// The socket from which the guest relays connections to TCP ports in the sandbox.
pub const PORTS_SOCKET: &str = "ports.sock";
/// The directory that holds a layer's files, and a sandbox's writable layer. Its mode is 0777, so
/// that the sandbox's mapped ids can create entries in it. Other users cannot reach it, because the state
/// directory above it has mode 0700.
pub const FILES: &str = "fs";

/// The first letter of the id of a sandbox that runs a build's step.
pub const BUILD_ID_PREFIX: &str = "b";

/// The stored description of one sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    pub id: String,
    pub template: String,
    pub started_at: Timestamp,
    pub end_at: Timestamp,
    /// The lifetime in seconds that was asked for at creation. An automatic resume grants it again.
    pub timeout: i64,
    pub paused: bool,
    pub auto_pause: bool,
    pub auto_resume: bool,
    pub metadata: Pairs,
    pub env: Pairs,
    pub token: Secret,
    pub ids: Ids,
    /// `None` for a sandbox that uses the host's system directories.
    pub image: Option<Image>,
    /// Present for a sandbox of a built template. [`Self::startup`] also covers an imported one.
    pub startup: Option<Startup>,
    #[serde(default)]
    pub network: Rules,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub root: Root,
    #[serde(default)]
    pub mounts: Vec<HostMount>,
    /// Whether it may make namespaces of its own.
    #[serde(default)]
    pub is_nested: bool,
    /// The controllers whose cgroups it has joined at its last start.
    #[serde(default)]
    pub cgroups: Vec<Controller>,
    #[serde(default)]
    pub ingress: Ingress,
    /// Whether the pause at the deadline keeps only the files.
    #[serde(default)]
    pub auto_pause_drops_memory: bool,
    /// How many seconds it may stay paused before it is deleted.
    #[serde(default)]
    pub retention: Option<i64>,
    /// When the retention began to count: at the last pause, or at a later change of the retention.
    #[serde(default)]
    pub retained_since: Option<Timestamp>,
}

impl Record {
    pub fn startup(&self) -> Option<Startup> {
        let of_image = || self.image.as_ref().map(Startup::from);
        self.startup.clone().or_else(of_image)
    }

    /// Returns whether the sandbox runs a step of a template's build. Lists leave those out.
    pub fn is_for_build(&self) -> bool {
        self.id.starts_with(BUILD_ID_PREFIX)
    }

    /// Returns the names of the layers of the sandbox's image, the lowest first.
    pub fn image_layers(&self) -> &[String] {
        self.image.as_ref().map_or(&[], |image| &image.layers)
    }

    /// Returns the name and the path of each volume that the sandbox mounts.
    pub fn volumes(&self) -> impl Iterator<Item = (&str, &str)> {
        let mounts = self.mounts.iter();
        mounts.filter_map(|mount| Some((mount.volume.as_deref()?, mount.target.as_str())))
    }

    /// Returns the record in the current format. In format 1, only an image's layers made a root
    /// an overlay.
    pub fn upgraded(mut self) -> Self {
        self.format = FORMAT;
        self.root.is_layered |= !self.image_layers().is_empty();
        self
    }

    /// Returns whether the sandbox's files are kept when its processes end for any reason but
    /// `kill`.
    pub fn keeps_files(&self) -> bool {
        self.paused || self.auto_pause
    }

    /// Returns when a paused sandbox is deleted. One that a crash has stopped counts from its deadline.
    pub fn expires_at(&self) -> Option<Timestamp> {
        let seconds = self.retention.filter(|_| self.paused)?;
        let since = self.retained_since.unwrap_or(self.end_at);
        Some(Timestamp::from_millis(
            since.millis().saturating_add(seconds.saturating_mul(1000)),
        ))
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at()
            .is_some_and(|time| time.time_left().is_zero())
    }

    /// Marks the sandbox as paused or as running, which starts or stops its retention.
    pub fn mark_paused(&mut self, paused: bool) {
        self.paused = paused;
        self.retained_since = paused.then(Timestamp::now);
    }

    pub fn set_retention(&mut self, seconds: Option<i64>) {
        self.retention = seconds;
        self.retained_since = self.paused.then(Timestamp::now);
    }
}

/// Reads the record in `directory`. Returns `None` if it is missing or incomplete, which lets the
/// caller remove the directory.
///
/// Two cases are errors, so that the directory is left alone. One is a record of a later format.
/// The other is a damaged record of a sandbox that keeps its files: such a record is synced, so a
/// crash cannot have torn it, and the files beside it are still wanted.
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

/// Like [`Record::keeps_files`], for the text of a record that does not parse.
fn says_to_keep_files(record: &[u8]) -> bool {
    let text = String::from_utf8_lossy(record).replace(char::is_whitespace, "");
    text.contains(r#""paused":true"#) || text.contains(r#""autoPause":true"#)
}

/// Replaces the record atomically, by writing a draft and renaming it.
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
    // Skip the sync for a sandbox that does not keep its files, since a power failure loses it
    // anyway. Other kinds of record have no `paused` field, and are always synced.
    if record["paused"] != false || record["autoPause"] == true {
        file.sync_all()?;
    }
    fs::rename(draft, directory.join(RECORD))
}

/// Writes the record of a layer, which names the ids that own its files.
pub fn write_layer_record(directory: &Path, ids: Ids) -> io::Result<()> {
    let record = serde_json::json!({"format": FORMAT, "ids": ids});
    fs::write(directory.join(RECORD), record.to_string())
}

/// Writes a record that is new or has grown, and sets aside the disk space that [`update_record`]
/// falls back on.
pub fn save_grown_record(directory: &Path, record: &Record) -> io::Result<()> {
    let padding = vec![b' '; serde_json::to_vec(record)?.len() + RECORD_GROWTH];
    // Without the spare, the sandbox only loses the ability to change its record on a full disk.
    _ = open_spare(directory).and_then(|mut spare| spare.write_all(&padding));
    update_record(directory, record)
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
    // Pad with spaces, which JSON allows. Truncating the file would free its reserved blocks.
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

/// Creates the directory if necessary, and returns it with an exclusive lock. This blocks while
/// another process holds a lock on it.
pub fn create_locked(directory: &Path) -> io::Result<File> {
    create_and_lock(directory, File::lock)
}

/// Like [`create_locked`], but takes a shared lock.
pub fn create_locked_shared(directory: &Path) -> io::Result<File> {
    create_and_lock(directory, File::lock_shared)
}

/// Like [`create_locked_shared`], but fails with `WouldBlock` instead of waiting.
pub fn try_create_locked_shared(directory: &Path) -> io::Result<File> {
    create_and_lock(directory, |lock| Ok(lock.try_lock_shared()?))
}

/// Creates and locks the directory. Between those steps another process may remove it as abandoned,
/// or remove its parents as empty, so this retries until the directory that it has locked still
/// exists.
fn create_and_lock(directory: &Path, take_lock: fn(&File) -> io::Result<()>) -> io::Result<File> {
    for _ in 0..100 {
        match DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)
            .and_then(|()| File::open(directory))
        {
            Ok(lock) => {
                take_lock(&lock)?;
                if is_same_file(&lock, directory) {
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

/// Takes a shared lock on the directory, or returns `None` if another process has it exclusively.
/// Success means that the directory has no owner, and the lock keeps it from getting one.
pub fn try_lock_shared(directory: &Path) -> io::Result<Option<File>> {
    let lock = File::open(directory)?;
    match lock.try_lock_shared() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Tries to make the lock from [`try_lock_shared`] exclusive, and returns whether the caller may
/// now remove the directory. Without this step, another process could remove it first, and
/// [`create_locked`] could put a live directory in its place.
pub fn try_upgrade_lock(lock: &File, directory: &Path) -> bool {
    lock.try_lock().is_ok() && is_same_file(lock, directory)
}

/// Returns whether `path` still names the file that is `open`.
pub fn is_same_file(open: &File, path: &Path) -> bool {
    let identity =
        |found: io::Result<fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    identity(open.metadata()).is_some_and(|open| identity(fs::metadata(path)) == Some(open))
}

/// Removes the parents of `directory` that are now empty, up to and including `~/.abx`. A directory
/// that `ABX_HOME` names is the user's own, and stays.
pub fn remove_empty_parents(directory: &Path) {
    let state_directory = directory
        .ancestors()
        .nth(3)
        .filter(|path| path.file_name() == Some(".abx".as_ref()));
    let mut parents = directory.ancestors().skip(1).take(2).chain(state_directory);
    _ = parents.try_for_each(fs::remove_dir);
}

/// Lists the paths in a directory. A missing directory counts as empty.
pub fn entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => Ok(listing?
            .filter_map(|entry| Some(entry.ok()?.path()))
            .collect()),
    }
}

/// Connects to a Unix socket in `directory`. It goes through `/proc/self/fd`, because a socket's
/// path is limited to 107 bytes and the real path may be longer.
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
        let slow = try_lock_shared(&directory)?.unwrap();
        let quick = try_lock_shared(&directory)?.unwrap();
        assert!(
            !try_upgrade_lock(&slow, &directory),
            "another sweeper has it too"
        );
        assert!(try_upgrade_lock(&quick, &directory));
        fs::remove_dir(&directory)?;
        drop(quick);
        let _live = create_locked(&directory)?;
        assert!(
            !try_upgrade_lock(&slow, &directory),
            "a live directory has taken its place"
        );
        Ok(())
    }
}
