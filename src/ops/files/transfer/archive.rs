//! Writes a local directory tree as a tar archive, which [`super::tree_up`] uploads. An entry that
//! cannot be read is recorded as a problem and left out.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use tar::{Builder, EntryType, Header};

use super::{
    Times, mode_of,
    pack::ProgressReader,
    problems::Problems,
    tree::{Contents, Stat, Tree, modified_since_epoch},
};
use crate::ui::Progress;

/// What went wrong with individual entries while the archive was written.
#[derive(Default)]
pub struct ArchiveReport {
    pub problems: Problems,
    /// Files that failed after their length was written. The archive has them padded with zeros, so
    /// they must be removed after unpacking.
    pub padded: Vec<PathBuf>,
}

/// Writes `tree` to `output`. It fails only if `output` does.
pub fn write(
    tree: &Tree,
    times: Times,
    output: impl Write,
    progress: &Progress,
) -> io::Result<ArchiveReport> {
    let mut writer = Writer {
        tree,
        times,
        progress,
        archive: Builder::new(output),
        written: ArchiveReport::default(),
    };
    for (name, stat) in tree.entries.iter() {
        progress.at(name);
        if stat.kind.is_file() {
            writer.add_file(name)
        } else {
            writer.add_directory_or_link(name, stat)
        }?;
    }
    writer.archive.finish()?;
    Ok(writer.written)
}

struct Writer<'a, W: Write> {
    tree: &'a Tree,
    times: Times,
    progress: &'a Progress,
    archive: Builder<W>,
    written: ArchiveReport,
}

impl<W: Write> Writer<'_, W> {
    fn add_file(&mut self, name: &Path) -> io::Result<()> {
        let (contents, metadata) = match self.tree.open(name) {
            Ok(opened) => opened,
            Err(cause) => return self.leave_out(name, &cause),
        };
        let mut header = self.header(
            EntryType::Regular,
            mode_of(&metadata),
            modified_since_epoch(&metadata),
        )?;
        match contents {
            Contents::Small(bytes) => {
                self.progress.add(bytes.len());
                header.set_size(bytes.len() as u64);
                self.archive.append_data(&mut header, name, &bytes[..])
            }
            Contents::Large(file) => {
                let length = metadata.len();
                header.set_size(length);
                let mut source = UntilError {
                    inner: ProgressReader::new(file, Some(length), self.progress),
                    error: None,
                };
                self.archive.append_data(
                    &mut header,
                    name,
                    (&mut source).chain(io::repeat(0)).take(length),
                )?;
                if let Some(cause) = source.error {
                    self.written.problems.failed(name, cause);
                    self.written.padded.push(name.into());
                }
                Ok(())
            }
        }
    }

    fn add_directory_or_link(&mut self, name: &Path, stat: &Stat) -> io::Result<()> {
        let metadata = self.tree.root.join(name).symlink_metadata();
        let modified = metadata
            .map(|metadata| modified_since_epoch(&metadata))
            .unwrap_or_default();
        if stat.kind.is_dir() {
            // The owner must be able to fill a directory, and later to move it.
            let mut header = self.header(EntryType::Directory, stat.mode | 0o700, modified)?;
            return self.archive.append_data(&mut header, name, io::empty());
        }
        let target = match self.tree.read_link(name) {
            Ok(target) => target,
            Err(cause) => return self.leave_out(name, &cause),
        };
        // The tar crate's `append_link` would rewrite a target such as `a//b` or `a/.`.
        let mut header = self.header(EntryType::Symlink, stat.mode, modified)?;
        let capacity = header.as_old().linkname.len();
        header.set_link_name_literal(&target[..target.len().min(capacity)])?;
        if target.len() > capacity {
            let mut long_target = blank_header(EntryType::GNULongLink, 0o644);
            long_target.set_size(target.len() as u64 + 1);
            self.archive
                .append_data(&mut long_target, "@LongLink", target.chain(&[0][..]))?;
        }
        self.archive.append_data(&mut header, name, io::empty())
    }

    fn leave_out(&mut self, name: &Path, cause: &io::Error) -> io::Result<()> {
        self.written.problems.add_local(name, cause);
        Ok(())
    }

    /// Returns the header for an entry. A header holds only whole seconds, so this may first write
    /// a PAX extended header with the exact time.
    fn header(&mut self, kind: EntryType, mode: u32, modified: Duration) -> io::Result<Header> {
        if self.times == Times::Kept && modified.subsec_nanos() != 0 {
            // A record starts with its own length, which here always has two digits.
            let field = format!(
                " mtime={}.{:09}\n",
                modified.as_secs(),
                modified.subsec_nanos()
            );
            let record = format!("{}{field}", field.len() + 2);
            // The tar crate's `append_pax_extensions` writes no name, which BusyBox takes for the archive's end.
            let mut extended = blank_header(EntryType::XHeader, 0o644);
            extended.set_size(record.len() as u64);
            self.archive
                .append_data(&mut extended, "@PaxHeader", record.as_bytes())?;
        }
        let mut header = blank_header(kind, mode);
        header.set_mtime(modified.as_secs());
        Ok(header)
    }
}

fn blank_header(kind: EntryType, mode: u32) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header.set_mtime(0);
    header
}

/// A reader that turns an error into EOF, and keeps the error for the caller.
struct UntilError<R> {
    inner: R,
    error: Option<io::Error>,
}

impl<R: Read> Read for UntilError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).or_else(|cause| {
            self.error = Some(cause);
            Ok(0)
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;
    use crate::ops::files::transfer::CHUNK_SIZE;

    /// Truncates a file once the archive has begun to hold its contents.
    struct Truncating {
        file: fs::File,
        archive: Vec<u8>,
    }

    impl Write for Truncating {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if self.archive.len() > CHUNK_SIZE {
                self.file.set_len(0)?;
            }
            self.archive.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn entries_that_change_after_the_listing_do_not_spoil_the_rest() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        let list = |name: &str| {
            fs::write(path(name), "old").unwrap();
            (name.into(), Stat::from(&path(name).metadata().unwrap()))
        };
        let entries = [
            "shrinks",
            "vanishes",
            "becomes-link",
            "becomes-directory",
            "grows",
        ]
        .map(list)
        .to_vec();
        let tree = Tree {
            root: root.path().into(),
            entries: entries.into(),
            ..Tree::default()
        };
        for name in ["vanishes", "becomes-link", "becomes-directory"] {
            fs::remove_file(path(name)).unwrap();
        }
        std::os::unix::fs::symlink("grows", path("becomes-link")).unwrap();
        fs::create_dir(path("becomes-directory")).unwrap();
        fs::write(path("grows"), "old and new").unwrap();
        let file = fs::File::create(path("shrinks")).unwrap();
        file.set_len(4 * CHUNK_SIZE as u64).unwrap();

        let mut output = Truncating {
            file,
            archive: Vec::new(),
        };
        let written = write(
            &tree,
            Times::Kept,
            &mut output,
            &crate::ui::Progress::hidden(),
        )
        .unwrap();

        assert_eq!(written.padded, [Path::new("shrinks")]);
        assert_eq!(written.problems.warnings.len(), 1);
        assert_eq!(written.problems.failures.len(), 3);
        let mut archive = tar::Archive::new(&output.archive[..]);
        let last = archive.entries().unwrap().nth(1).unwrap().unwrap();
        assert_eq!(io::read_to_string(last).unwrap(), "old and new");
    }
}
