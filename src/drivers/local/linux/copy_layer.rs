//! Copies an overlay layer, with exact owners, modes, times, links and extended attributes. The
//! supervisor's children use it to freeze the files of a busy sandbox and to merge layers, and the
//! guest to fill a flat root.
//!
//! A layer records a deleted file as a *whiteout*, which is a character device 0:0. It records a
//! replaced directory by marking it *opaque*, which hides what lower layers have in it. A sandbox
//! wrote the source, so no symbolic link is ever followed.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read},
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel},
};

use rustix::{
    fs::{
        AtFlags, Dir, FileType, Gid, Mode, OFlags, SeekFrom, Stat, Timespec, Timestamps, Uid,
        XattrFlags, chownat, fchmod, fgetxattr, flistxattr, fsetxattr, fstat, linkat, mkdirat,
        mknodat, openat, readlinkat, seek, statat, symlinkat, unlinkat, utimensat,
    },
    io::Errno,
};

use super::{mounts::path_of, remove_tree::remove_tree};
use crate::base::messages;

pub const OPAQUE_ATTRIBUTE: &str = "user.overlay.opaque";
/// Tells overlayfs that a directory may hold whiteouts. Without it, those of a directory that no
/// other layer has would show in a listing.
const ORIGIN_ATTRIBUTE: &str = "user.overlay.origin";
/// Each level of directories takes two descriptors and a stack frame.
const MAX_DEPTH: usize = 1000;
/// How many files may wait for their contents, each with two descriptors.
const QUEUED_FILES: usize = 64;
/// The kernel's limit on an attribute's value, and on the list of a file's attribute names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// What tells whether an entry has changed. The kernel moves the change time at every write,
/// `chmod`, link and rename, and no program can set it back.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub inode: u64,
    /// The change time in nanoseconds. Zero makes the next copy take the entry again.
    pub changed_at: i64,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Directory,
    OpaqueDirectory,
    Other,
}

/// The entries that a copy has seen, by the inode number of their directory.
pub type Manifest = HashMap<u64, HashMap<OsString, Stamp>>;

/// One pass over a source layer. All paths are relative to the top of the layer.
#[derive(Default)]
pub struct LayerCopy {
    /// The manifest of an earlier copy. Only what differs from it is copied, so the result belongs
    /// on top of that copy.
    pub previous: Manifest,
    pub skipped: HashSet<PathBuf>,
    /// Files that may change without a new change time, because a process has mapped them.
    pub mapped: HashSet<PathBuf>,
    /// The manifest of this copy.
    pub seen: Manifest,
    first_path_by_inode: HashMap<u64, PathBuf>,
    /// The files with several names of which at least one was left to the earlier copy.
    unchanged_links: HashSet<u64>,
    buffer: Vec<u8>,
}

/// A directory of the source, and its counterpart in the destination.
struct Directories<'a> {
    source: &'a OwnedFd,
    destination: &'a OwnedFd,
    /// The top of the destination, from which hard links are made.
    top: &'a OwnedFd,
    path: &'a Path,
    files: &'a SyncSender<NewFile>,
}

/// A regular file that has been created, and is still empty.
struct NewFile {
    original: File,
    copy: File,
    stat: Stat,
}

impl LayerCopy {
    /// Lays the contents of `source` over those of `destination`, as overlayfs would. Returns
    /// whether it wrote anything. The umask must be zero. With a `previous` manifest it may fail where a
    /// whole copy would not.
    pub fn run(&mut self, source: &OwnedFd, destination: &OwnedFd) -> io::Result<bool> {
        self.buffer.resize(MAX_ATTRIBUTE_BYTES, 0);
        // A second thread writes the files' contents while this one walks the tree.
        let (files, queue) = sync_channel(QUEUED_FILES);
        let filler = std::thread::Builder::new().spawn(|| fill_files(queue))?;
        let directories = Directories {
            source,
            destination,
            top: destination,
            path: Path::new(""),
            files: &files,
        };
        let walked = self.copy_children(&directories, true);
        drop(files);
        // If that thread has failed, its error is the cause of ours.
        filler.join().map_err(|_| io::ErrorKind::Other)??;
        let has_written = walked?;
        // After a directory has moved, the names of one file could end up in different layers.
        match self
            .unchanged_links
            .iter()
            .any(|inode| self.first_path_by_inode.contains_key(inode))
        {
            true => Err(io::ErrorKind::CrossesDevices.into()),
            false => Ok(has_written),
        }
    }

    /// `was_copied` says whether the earlier copy had this very directory at this path.
    fn copy_children(&mut self, at: &Directories, was_copied: bool) -> io::Result<bool> {
        if at.path.components().count() > MAX_DEPTH {
            return Err(io::Error::other(messages::tree_too_deep(MAX_DEPTH)));
        }
        let inode = fstat(at.source)?.st_ino;
        let mut previous = match was_copied {
            true => self.previous.remove(&inode).unwrap_or_default(),
            false => HashMap::new(),
        };
        let mut seen = HashMap::new();
        let mut has_written = false;
        for name in names_in(at.source)? {
            if self.skipped.contains(&at.path.join(&name)) {
                continue;
            }
            let stat = match statat(at.source, &name, AtFlags::SYMLINK_NOFOLLOW) {
                // An interrupted upload removes its file without waiting for the copy.
                Err(Errno::NOENT) => continue,
                stat => stat?,
            };
            let before = previous.remove(&name);
            let (stamp, is_written) = match FileType::from_raw_mode(stat.st_mode) {
                FileType::Directory => self.copy_directory(at, &name, &stat, before)?,
                _ => self.copy_other(at, &name, &stat, before)?,
            };
            has_written |= is_written;
            seen.insert(name, stamp);
        }
        for deleted in previous.keys() {
            make_whiteout(at.destination, deleted)?;
            has_written = true;
        }
        self.seen.insert(inode, seen);
        Ok(has_written)
    }

    fn copy_directory(
        &mut self,
        at: &Directories,
        name: &OsStr,
        stat: &Stat,
        before: Option<Stamp>,
    ) -> io::Result<(Stamp, bool)> {
        let source = open_directory(at.source, name)?;
        let is_opaque = fgetxattr(&source, OPAQUE_ATTRIBUTE, &mut [0; 1]).is_ok();
        let kind = if is_opaque {
            Kind::OpaqueDirectory
        } else {
            Kind::Directory
        };
        let stamp = stamp_of(stat, kind);
        let was_copied =
            before.is_some_and(|before| before.inode == stamp.inode && before.kind == kind);
        let mut hides_lower = !was_copied && (is_opaque || before.is_some());
        match mkdirat(at.destination, name, Mode::RWXU) {
            Err(Errno::EXIST) if !hides_lower && open_directory(at.destination, name).is_ok() => {}
            Err(Errno::EXIST) => {
                remove(at.destination, name)?;
                mkdirat(at.destination, name, Mode::RWXU)?;
                hides_lower = true;
            }
            made => made?,
        }
        let destination = open_directory(at.destination, name)?;
        let inner = Directories {
            source: &source,
            destination: &destination,
            top: at.top,
            files: at.files,
            path: &at.path.join(name),
        };
        if !self.copy_children(&inner, was_copied)? && before == Some(stamp) {
            unlinkat(at.destination, name, AtFlags::REMOVEDIR)?;
            return Ok((stamp, false));
        }
        if hides_lower {
            fsetxattr(&destination, OPAQUE_ATTRIBUTE, b"y", XattrFlags::empty())?;
        }
        set_owner_and_times(at.destination, name, stat)?;
        copy_mode_and_attributes(&mut self.buffer, &source, &destination, stat)?;
        Ok((stamp, true))
    }

    fn copy_other(
        &mut self,
        at: &Directories,
        name: &OsStr,
        stat: &Stat,
        before: Option<Stamp>,
    ) -> io::Result<(Stamp, bool)> {
        let path = at.path.join(name);
        let mut stamp = stamp_of(stat, Kind::Other);
        if before == Some(stamp) && !self.mapped.contains(&path) {
            self.unchanged_links
                .extend((stat.st_nlink > 1).then_some(stat.st_ino));
            return Ok((stamp, false));
        }
        if self.mapped.contains(&path) {
            stamp.changed_at = 0;
        }
        match self.create(at, name, stat) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                remove(at.destination, name)?;
                self.create(at, name, stat)?;
            }
            created => created?,
        }
        if stat.st_nlink > 1 {
            self.first_path_by_inode.entry(stat.st_ino).or_insert(path);
        }
        Ok((stamp, true))
    }

    /// Creates the copy of an entry that is not a directory.
    fn create(&mut self, at: &Directories, name: &OsStr, stat: &Stat) -> io::Result<()> {
        let file_type = FileType::from_raw_mode(stat.st_mode);
        if file_type == FileType::CharacterDevice {
            return make_whiteout(at.destination, name);
        }
        if let Some(first) = self.first_path_by_inode.get(&stat.st_ino) {
            match linkat(at.top, first, at.destination, name, AtFlags::empty()) {
                Err(Errno::NAMETOOLONG) => {}
                linked => return Ok(linked?),
            }
        }
        match file_type {
            FileType::RegularFile => {
                let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let new_file = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                let copy = File::from(openat(at.destination, name, new_file, Mode::RUSR)?);
                let original = File::from(openat(at.source, name, flags, Mode::empty())?);
                let file = NewFile {
                    original,
                    copy,
                    stat: *stat,
                };
                return match at.files.try_send(file) {
                    Ok(()) => Ok(()),
                    // Writing the contents is most of the work, so help instead of waiting.
                    Err(TrySendError::Full(file)) => file.fill(&mut self.buffer),
                    Err(TrySendError::Disconnected(_)) => Err(io::ErrorKind::BrokenPipe.into()),
                };
            }
            FileType::Symlink => {
                let target = readlinkat(at.source, name, Vec::new())?;
                symlinkat(target, at.destination, name)?;
            }
            _ => {
                let mode = Mode::from_raw_mode(stat.st_mode);
                mknodat(at.destination, name, file_type, mode, 0)?;
            }
        }
        set_owner_and_times(at.destination, name, stat)
    }
}

/// Call it after the change of owner, which clears set-user-id bits and file capabilities.
fn copy_mode_and_attributes(
    buffer: &mut [u8],
    source: &OwnedFd,
    destination: &OwnedFd,
    stat: &Stat,
) -> io::Result<()> {
    fchmod(destination, Mode::from_raw_mode(stat.st_mode))?;
    let length = flistxattr(source, &mut *buffer).unwrap_or(0);
    let names = buffer[..length].to_vec();
    // overlayfs's own attributes describe the mount that wrote the source.
    let is_copied = |name: &&[u8]| !name.is_empty() && !name.starts_with(b"user.overlay.");
    for name in names.split(|byte| *byte == 0).filter(is_copied) {
        let length = fgetxattr(source, name, &mut *buffer)?;
        match fsetxattr(destination, name, &buffer[..length], XattrFlags::empty()) {
            // The host's security module labels the copy itself.
            Err(_) if name.starts_with(b"security.") => {}
            set => set?,
        }
    }
    Ok(())
}

impl NewFile {
    /// Gives the copy the original's contents and metadata. `buffer` is room for one attribute.
    fn fill(self, buffer: &mut [u8]) -> io::Result<()> {
        let stat = &self.stat;
        copy_contents(&self.original, &self.copy, stat)?;
        std::os::unix::fs::fchown(&self.copy, Some(stat.st_uid), Some(stat.st_gid))?;
        rustix::fs::futimens(&self.copy, &times_of(stat))?;
        copy_mode_and_attributes(buffer, &self.original.into(), &self.copy.into(), stat)
    }
}

fn fill_files(files: Receiver<NewFile>) -> io::Result<()> {
    let mut buffer = vec![0; MAX_ATTRIBUTE_BYTES];
    files.iter().try_for_each(|file| file.fill(&mut buffer))
}

fn stamp_of(stat: &Stat, kind: Kind) -> Stamp {
    // A file system that keeps whole seconds cannot tell two writes within one second apart.
    let changed_at = match stat.st_ctime_nsec {
        0 => 0,
        nanoseconds => stat.st_ctime * 1_000_000_000 + nanoseconds as i64,
    };
    Stamp {
        inode: stat.st_ino,
        changed_at: if changed_at == 0 {
            fastrand::i64(..0)
        } else {
            changed_at
        },
        kind,
    }
}

/// Copies a file's bytes, and keeps its holes. `io::copy` shares blocks where the file system can.
fn copy_contents(original: &File, mut copy: &File, stat: &Stat) -> io::Result<()> {
    let length = stat.st_size.unsigned_abs();
    if stat.st_blocks.unsigned_abs() * 512 >= length {
        return io::copy(&mut original.take(length), &mut copy).map(drop);
    }
    let mut offset = 0;
    loop {
        let start = match seek(original, SeekFrom::Data(offset)) {
            Err(Errno::NXIO) => return copy.set_len(length),
            start => start?,
        };
        offset = seek(original, SeekFrom::Hole(start))?;
        seek(original, SeekFrom::Start(start))?;
        seek(copy, SeekFrom::Start(start))?;
        io::copy(&mut original.take(offset - start), &mut copy)?;
    }
}

fn set_owner_and_times(directory: &OwnedFd, name: &OsStr, stat: &Stat) -> io::Result<()> {
    let uid = Some(Uid::from_raw(stat.st_uid));
    let gid = Some(Gid::from_raw(stat.st_gid));
    chownat(directory, name, uid, gid, AtFlags::SYMLINK_NOFOLLOW)?;
    Ok(utimensat(
        directory,
        name,
        &times_of(stat),
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

fn times_of(stat: &Stat) -> Timestamps {
    Timestamps {
        last_access: Timespec {
            tv_sec: stat.st_atime,
            tv_nsec: stat.st_atime_nsec as _,
        },
        last_modification: Timespec {
            tv_sec: stat.st_mtime,
            tv_nsec: stat.st_mtime_nsec as _,
        },
    }
}

fn make_whiteout(directory: &OwnedFd, name: &OsStr) -> io::Result<()> {
    mknodat(directory, name, FileType::CharacterDevice, Mode::empty(), 0)?;
    Ok(fsetxattr(
        directory,
        ORIGIN_ATTRIBUTE,
        b"",
        XattrFlags::empty(),
    )?)
}

fn remove(directory: &OwnedFd, name: &OsStr) -> io::Result<()> {
    remove_tree(&Path::new(&path_of(directory)).join(name))
}

fn names_in(directory: &OwnedFd) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(directory)? {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).to_owned()),
        }
    }
    Ok(names)
}

fn open_directory(parent: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(parent, name, flags, Mode::empty())?)
}
