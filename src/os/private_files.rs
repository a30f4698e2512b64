//! Creates files and directories that only their owner can read, such as those in `~/.abx`, which
//! may hold API keys. It also locks such a directory, and replaces a file atomically. The
//! permissions apply only on Unix.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::Path,
    time::{Duration, Instant},
};

use super::atomic_file;
use crate::base::messages;

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns options for writing a file that only its owner can read and write.
pub fn file() -> OpenOptions {
    with_mode(0o600)
}

/// Returns options for writing a file that only its owner can read, write and run.
pub fn program() -> OpenOptions {
    with_mode(0o700)
}

pub fn with_mode(_mode: u32) -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, _mode);
    options.write(true).clone()
}

/// Creates a directory and any missing parents, each open only to its owner.
pub fn directory(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Locks `folder` until the returned file is dropped, waiting up to [`LOCK_TIMEOUT`] for another
/// holder. The system releases the lock when its holder dies, so it is never stale.
pub fn lock(folder: &Path) -> io::Result<File> {
    let began = Instant::now();
    while began.elapsed() < LOCK_TIMEOUT {
        directory(folder)?;
        match file()
            .create(true)
            .open(folder.join(".config.lock"))
            .map(|file| (file.try_lock(), file))
        {
            Ok((Ok(()), file)) => return Ok(file),
            Ok((Err(TryLockError::Error(error)), _)) => return Err(error),
            // `NotFound` is retried, because the last local sandbox may just have removed the empty
            // directory.
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    Err(io::Error::other(messages::lock_held()))
}

/// Replaces a file's contents atomically, by renaming a temporary file over it. If `path` is a
/// symbolic link, as dotfile managers make, its target is replaced and the link stays.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    atomic_file::replace(&target, |draft| {
        let mut file = file().create_new(true).open(draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    })
}
