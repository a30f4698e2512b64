//! Files and directories that only their owner can read, and a lock on such a directory.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::Path,
    time::{Duration, Instant},
};

use crate::base::messages;

const LOCK_PATIENCE: Duration = Duration::from_secs(10);

pub fn file() -> OpenOptions {
    with_mode(0o600)
}

pub fn program() -> OpenOptions {
    with_mode(0o700)
}

pub fn with_mode(_mode: u32) -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, _mode);
    options.write(true).clone()
}

/// Makes the parents too.
pub fn directory(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// The system releases it when its holder dies, so it is never stale.
pub fn lock(folder: &Path) -> io::Result<File> {
    let began = Instant::now();
    while began.elapsed() < LOCK_PATIENCE {
        directory(folder)?;
        match file()
            .create(true)
            .open(folder.join(".config.lock"))
            .map(|file| (file.try_lock(), file))
        {
            Ok((Ok(()), file)) => return Ok(file),
            Ok((Err(TryLockError::Error(error)), _)) => return Err(error),
            // The last local sandbox may just have removed the empty directory.
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    Err(io::Error::other(messages::lock_held()))
}

/// In one step. A link, as dotfile managers make, stays a link.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let draft = target.with_added_extension("abx-draft");
    _ = fs::remove_file(&draft);
    let write = || {
        let mut file = file().create_new(true).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, &target)
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft))
}
