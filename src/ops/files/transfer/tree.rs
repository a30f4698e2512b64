//! Lists a local directory recursively, for uploads and `sync`. It also opens the listed entries
//! when they are sent, by which time they may have changed or vanished.

use std::{
    fs::{self, File, FileType, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    CHUNK_SIZE,
    ignores::{Ignores, is_never_sent},
    local_error, mode_of,
    problems::Problems,
};
use crate::{
    base::{Result, error, is_absent, messages},
    context::Context,
    ui::Out,
};

/// The parts of `Metadata` that a transfer needs. It is a quarter of the size, which matters because
/// a tree keeps one for each file.
#[derive(Clone, Copy)]
pub struct Stat {
    pub kind: FileType,
    pub mode: u32,
    pub size: u64,
    /// Zero on Windows.
    pub inode: u64,
    /// The ctime in nanoseconds (on Windows, the mtime), which differs whenever the content may.
    pub changed: i64,
}

impl From<&Metadata> for Stat {
    fn from(found: &Metadata) -> Self {
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = found.ctime().wrapping_mul(1_000_000_000);
            (found.ino(), seconds.wrapping_add(found.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified_since_epoch(found).as_nanos() as i64);
        Self {
            kind: found.file_type(),
            mode: mode_of(found),
            size: found.len(),
            inode,
            changed,
        }
    }
}

pub fn modified_since_epoch(found: &Metadata) -> std::time::Duration {
    found
        .modified()
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok())
        .unwrap_or_default()
}

/// A local directory's files, directories and links, parents first. Links are not followed.
#[derive(Clone, Default)]
pub struct Tree {
    pub root: PathBuf,
    pub entries: Arc<Vec<(PathBuf, Stat)>>,
    /// The entries that could not be listed.
    pub problems: Problems,
}

/// An entry that the ignore rules left out. The contents of such a directory are not listed.
pub struct LeftOut {
    pub name: PathBuf,
    pub is_directory: bool,
}

impl LeftOut {
    /// Whether an ignore rule caused this. It is false for `.git` and abx's own files, which are
    /// always left out.
    pub fn is_by_rule(&self) -> bool {
        !self.name.file_name().is_some_and(is_never_sent)
    }
}

impl Tree {
    /// Starts at once to list everything under `root` on another thread, without ignore rules. Special
    /// files are skipped with a warning.
    pub fn start_reading(ctx: &Context, root: &Path) -> impl Future<Output = Result<Self>> + use<> {
        let out = ctx.out.clone();
        let root = root.to_owned();
        let warn = move |path: &Path| out.warn(messages::special_file_skipped(path.display()));
        let walking = tokio::task::spawn_blocking(move || Self::walk(&root, None, warn));
        async { Ok(walking.await.map_err(error::system_failure)??.0) }
    }

    /// Lists what `ignores` does not match under `root`, and also returns what it left out. It adds
    /// the ignore files that it finds to `ignores`.
    pub fn read_unless(
        out: &Out,
        root: &Path,
        ignores: &mut Ignores,
    ) -> Result<(Self, Vec<LeftOut>)> {
        ignores.read_directory(root, Path::new(""))?;
        Self::walk(root, Some(ignores), |path| {
            out.info(messages::special_file_skipped(path.display()))
        })
    }

    fn walk(
        root: &Path,
        mut ignores: Option<&mut Ignores>,
        skip_special: impl Fn(&Path),
    ) -> Result<(Self, Vec<LeftOut>)> {
        let mut entries = Vec::new();
        let mut left_out = Vec::new();
        let mut problems = Problems::default();
        let mut pending = vec![(PathBuf::new(), None)];
        while let Some((directory, stat)) = pending.pop() {
            let children = match (list(&root.join(&directory)), stat) {
                (Ok(children), _) => children,
                (Err(cause), None) => return Err(local_error(root)(cause)),
                (Err(cause), Some(_)) => {
                    if !is_absent(&cause) {
                        problems.failed(&directory, cause);
                    }
                    continue;
                }
            };
            if let Some(stat) = stat {
                ignores
                    .as_mut()
                    .map_or(Ok(()), |ignores| ignores.read_directory(root, &directory))?;
                entries.push((directory.clone(), stat));
            }
            for (name, stat) in children {
                let name = directory.join(name);
                let is_directory = stat.kind.is_dir();
                if ignores
                    .as_mut()
                    .is_some_and(|ignores| ignores.matches(&name, is_directory))
                {
                    left_out.push(LeftOut { name, is_directory });
                } else if is_directory {
                    pending.push((name, Some(stat)));
                } else if stat.kind.is_file() || stat.kind.is_symlink() {
                    entries.push((name, stat));
                } else {
                    skip_special(&root.join(name));
                }
            }
        }
        Ok((
            Self {
                root: root.into(),
                entries: entries.into(),
                problems,
            },
            left_out,
        ))
    }

    /// Counts the files and links, other than those that `problems` says were not copied.
    pub fn files(&self, problems: &Problems) -> usize {
        self.entries
            .iter()
            .filter(|(name, stat)| !stat.kind.is_dir() && !problems.missed.contains(name))
            .count()
    }

    /// Opens an entry that was a file when it was listed.
    pub fn open(&self, name: &Path) -> io::Result<(Contents, Metadata)> {
        let file = open_regular(&self.root.join(name))?;
        let metadata = file.metadata()?;
        if metadata.len() > CHUNK_SIZE as u64 {
            return Ok((Contents::Large(file), metadata));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        // Files under /proc report a size of 0 and still have content.
        file.take(if metadata.len() == 0 {
            CHUNK_SIZE as u64
        } else {
            metadata.len()
        })
        .read_to_end(&mut bytes)?;
        Ok((Contents::Small(bytes), metadata))
    }

    /// Returns the target of an entry that was a link when it was listed.
    pub fn read_link(&self, name: &Path) -> io::Result<Vec<u8>> {
        match fs::read_link(self.root.join(name)) {
            Ok(target) => Ok(target.into_os_string().into_encoded_bytes()),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => {
                Err(io::Error::other(messages::kind_changed()))
            }
            Err(cause) => Err(cause),
        }
    }
}

pub enum Contents {
    /// A small file is read before its length is announced, so that it cannot shrink afterwards.
    Small(Vec<u8>),
    Large(File),
}

/// Lists one directory. An entry that vanishes meanwhile is left out.
fn list(directory: &Path) -> io::Result<Vec<(std::ffi::OsString, Stat)>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        match entry.metadata() {
            Ok(metadata) => children.push((entry.file_name(), Stat::from(&metadata))),
            Err(cause) if is_absent(&cause) => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(children)
}

/// Opens `path` only if it is a regular file. Since the listing, it may have become a link that
/// leads out of the tree, or a pipe that would block.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits() as i32);
    }
    match options.read(true).open(path) {
        Ok(file) if file.metadata()?.is_file() => Ok(file),
        Err(cause) if !path.is_symlink() => Err(cause),
        _ => Err(io::Error::other(messages::kind_changed())),
    }
}
