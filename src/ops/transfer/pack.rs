//! Reads local files for an upload, on a thread of their own and no faster than they are sent.

use std::{
    fs::{self, File, Metadata},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use tar::{EntryType, Header, HeaderMode};
use tokio::sync::mpsc;

use super::{CHUNK, ignores::Ignores, local_error, mode_of};
use crate::{
    Result,
    cli::{Context, Progress},
    client::Sandbox,
    error, say,
};

pub type Pipe = BufWriter<Chunks>;

pub struct Chunks(mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Uploads what `write` writes. It runs again for each new try. If it fails, the request is
/// broken off, so that a part is never taken for the whole, and its error is the one reported.
pub async fn upload(
    sandbox: &Sandbox,
    remote: &str,
    length: Option<u64>,
    write: impl Fn(&mut Pipe) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let (write, local_failure) = (Arc::new(write), Arc::new(OnceLock::new()));
    let contents = || {
        if let Some(failure) = local_failure.get() {
            return Err(crate::Error::clone(failure));
        }
        let ((sender, mut receiver), write, local_failure) = (mpsc::channel(4), write.clone(), local_failure.clone());
        tokio::task::spawn_blocking(move || {
            let mut pipe = BufWriter::with_capacity(CHUNK, Chunks(sender.clone()));
            match write(&mut pipe) {
                Ok(()) => _ = pipe.flush(),
                Err(failure) if !sender.is_closed() => {
                    _ = local_failure.set(failure);
                    _ = sender.blocking_send(Err(io::ErrorKind::Other.into()));
                }
                Err(_) => {}
            }
        });
        Ok(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx)))
    };
    let outcome = sandbox.write_file(remote, length, contents).await;
    local_failure.get().cloned().map_or(outcome, Err)
}

/// Counts what is read, and yields exactly the length that was announced or an error.
pub struct Measured<'a> {
    file: io::Take<File>,
    exact: bool,
    progress: &'a Progress,
}

impl<'a> Measured<'a> {
    pub fn new(file: File, length: Option<u64>, progress: &'a Progress) -> Self {
        Self { file: file.take(length.unwrap_or(u64::MAX)), exact: length.is_some(), progress }
    }
}

impl Read for Measured<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if length == 0 && !buffer.is_empty() && self.exact && self.file.limit() > 0 {
            return Err(io::Error::other(say::file_shrank()));
        }
        self.progress.add(length);
        Ok(length)
    }
}

/// A local directory's files, directories and links, parents first. Links are not followed.
#[derive(Clone)]
pub struct Tree {
    pub root: PathBuf,
    pub entries: Arc<Vec<(PathBuf, Metadata)>>,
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
                    entries.push((name.to_owned(), entry.metadata().map_err(failed)?));
                }
                true => skip(entry.path()),
            }
        }
        Ok(Self { root: root.into(), entries: entries.into() })
    }

    pub fn files(&self) -> usize {
        self.entries.iter().filter(|(_, metadata)| !metadata.is_dir()).count()
    }

    pub fn write_archive(&self, pipe: &mut Pipe, progress: &Progress) -> Result<()> {
        let mut archive = tar::Builder::new(pipe);
        for (name, metadata) in self.entries.iter() {
            let (path, mut header) = (self.root.join(name), Header::new_gnu());
            progress.at(name);
            header.set_metadata_in_mode(metadata, HeaderMode::Complete);
            header.set_uid(0);
            header.set_gid(0);
            // The owner must be able to fill a directory, and later to move it.
            header.set_mode(mode_of(metadata) | if metadata.is_dir() { 0o700 } else { 0 });
            let appended = match header.entry_type() {
                EntryType::Symlink => {
                    fs::read_link(&path).and_then(|target| archive.append_link(&mut header, name, target))
                }
                EntryType::Directory => archive.append_data(&mut header, name, io::empty()),
                _ => File::open(&path).and_then(|file| {
                    archive.append_data(&mut header, name, Measured::new(file, Some(metadata.len()), progress))
                }),
            };
            appended.map_err(local_error(&path))?;
        }
        archive.finish().map_err(local_error(&self.root))
    }
}
