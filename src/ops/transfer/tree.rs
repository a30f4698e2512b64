//! Lists a local directory, and writes it out as an archive.

use std::{
    fs::{self, File, FileType, Metadata},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::UNIX_EPOCH,
};

use tar::{EntryType, Header};

use super::{
    ignores::Ignores,
    local_error, mode_of,
    pack::{Measured, Pipe},
};
use crate::{
    Result,
    cli::{Context, Progress},
    error, say,
};

/// What a transfer needs of `Metadata`, in a fifth of the room: a tree keeps one for each file.
#[derive(Clone, Copy)]
pub struct Stat {
    pub kind: FileType,
    pub mode: u32,
    pub size: u64,
    /// Seconds since 1970.
    pub modified: u64,
    /// Differs whenever the content may.
    pub changed: i64,
}

impl From<&Metadata> for Stat {
    fn from(found: &Metadata) -> Self {
        let modified = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            found.ctime().wrapping_mul(1_000_000_000).wrapping_add(found.ctime_nsec())
        };
        #[cfg(not(unix))]
        let changed = modified.as_nanos() as i64;
        Self { kind: found.file_type(), mode: mode_of(found), size: found.len(), modified: modified.as_secs(), changed }
    }
}

/// A local directory's files, directories and links, parents first. Links are not followed.
#[derive(Clone)]
pub struct Tree {
    pub root: PathBuf,
    pub entries: Arc<Vec<(PathBuf, Stat)>>,
}

impl Tree {
    pub fn read(ctx: &Context, root: &Path) -> Result<Self> {
        Self::walk(root, |_, _| Ok(true), |path| ctx.out.warn(say::special_file_skipped(path.display())))
    }

    /// Also returns what it has left out, and adds the ignore files that it meets to `ignores`.
    pub fn read_unless(ctx: &Context, root: &Path, ignores: &mut Ignores) -> Result<(Self, Vec<PathBuf>)> {
        let mut left_out = Vec::new();
        ignores.read_directory(root, Path::new(""))?;
        let is_wanted = |name: &Path, is_directory| {
            if ignores.matches(name, is_directory) {
                left_out.push(name.to_owned());
                return Ok(false);
            }
            if is_directory { ignores.read_directory(root, name).map(|()| true) } else { Ok(true) }
        };
        let tree = Self::walk(root, is_wanted, |path| ctx.out.info(say::special_file_skipped(path.display())))?;
        Ok((tree, left_out))
    }

    fn walk(root: &Path, mut is_wanted: impl FnMut(&Path, bool) -> Result<bool>, skip: impl Fn(&Path)) -> Result<Self> {
        let failed = |cause: walkdir::Error| {
            error::local_file_failed(cause.path().unwrap_or(root).display(), error::root_cause(&cause))
        };
        let (mut entries, mut walk) = (Vec::new(), walkdir::WalkDir::new(root).min_depth(1).into_iter());
        while let Some(entry) = walk.next().transpose().map_err(failed)? {
            let (name, kind) = (entry.path().strip_prefix(root).unwrap_or(entry.path()), entry.file_type());
            match is_wanted(name, kind.is_dir())? {
                false if kind.is_dir() => walk.skip_current_dir(),
                false => {}
                true if kind.is_file() || kind.is_dir() || kind.is_symlink() => {
                    entries.push((name.to_owned(), Stat::from(&entry.metadata().map_err(failed)?)));
                }
                true => skip(entry.path()),
            }
        }
        Ok(Self { root: root.into(), entries: entries.into() })
    }

    pub fn files(&self) -> usize {
        self.entries.iter().filter(|(_, stat)| !stat.kind.is_dir()).count()
    }

    pub fn write_archive(&self, pipe: &mut Pipe, progress: &Progress) -> Result<()> {
        let mut archive = tar::Builder::new(pipe);
        for (name, stat) in self.entries.iter() {
            let (path, mut header) = (self.root.join(name), Header::new_gnu());
            progress.at(name);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(stat.modified);
            header.set_size(if stat.kind.is_file() { stat.size } else { 0 });
            // The owner must be able to fill a directory, and later to move it.
            header.set_mode(stat.mode | if stat.kind.is_dir() { 0o700 } else { 0 });
            let appended = if stat.kind.is_symlink() {
                header.set_entry_type(EntryType::Symlink);
                fs::read_link(&path).and_then(|target| archive.append_link(&mut header, name, target))
            } else if stat.kind.is_dir() {
                header.set_entry_type(EntryType::Directory);
                archive.append_data(&mut header, name, io::empty())
            } else {
                header.set_entry_type(EntryType::Regular);
                let contents = File::open(&path).map(|file| Measured::new(file, Some(stat.size), progress));
                contents.and_then(|contents| archive.append_data(&mut header, name, contents))
            };
            appended.map_err(local_error(&path))?;
        }
        archive.finish().map_err(local_error(&self.root))
    }
}
