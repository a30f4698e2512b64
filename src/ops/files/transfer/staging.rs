//! Puts a tree that an untrusted sandbox describes on the local disk. Entries are made in a fresh
//! directory, and links only after all else, so that no path can lead through one. The finished
//! tree then moves into the destination, whose own links are not followed either.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, Read},
    path::{Component, Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use tar::EntryType;

use super::{Times, local_error, mode_of, problems::Problems, temporary_name};
use crate::{
    base::{Result, error, locked, messages},
    formats::tar_limit::TarHeaderLimit,
};

/// Bounds the recursion of the move, and the memory that names take.
const DEEPEST: usize = 256;
const MOST_ENTRIES: usize = 5_000_000;

pub struct Staging {
    destination: PathBuf,
    root: PathBuf,
    /// The target of each link that is still to be made.
    links: HashMap<PathBuf, PathBuf>,
    files: usize,
    entries: usize,
    made_destination: bool,
    only: Option<HashSet<PathBuf>>,
    /// Held while an archive is being unpacked.
    unpacking: Arc<Mutex<()>>,
    pub spares_repositories: bool,
    pub(crate) times: Times,
    pub(crate) problems: Problems,
}

/// Removes the staging directory when dropped. It first waits for any thread that is unpacking there,
/// so that thread's input must have been closed.
pub struct Sweeper {
    root: PathBuf,
    empty_destination: Option<PathBuf>,
    unpacking: Arc<Mutex<()>>,
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _idle = locked(&self.unpacking);
        // Only a failed transfer leaves the root there.
        if fs::remove_dir_all(&self.root).is_ok() {
            _ = self.empty_destination.as_ref().map(fs::remove_dir);
        }
    }
}

impl Staging {
    /// `mode` is for a destination that has to be made.
    pub fn new(destination: &Path, mode: u32) -> Result<Self> {
        let (root, made_destination) = (destination.join(temporary_name()?), !destination.exists());
        if made_destination {
            let parents = destination.parent().map_or(Ok(()), fs::create_dir_all);
            parents
                .and_then(|()| create_directory(destination, mode | 0o700))
                .map_err(local_error(destination))?;
        } else if !destination.is_dir() {
            return Err(error::local_file_failed(
                destination.display(),
                messages::kinds_differ(),
            ));
        }
        create_directory(&root, 0o700).map_err(local_error(destination))?;
        Ok(Self {
            destination: destination.into(),
            root,
            links: HashMap::new(),
            files: 0,
            entries: 0,
            made_destination,
            only: None,
            unpacking: Arc::default(),
            spares_repositories: false,
            times: Times::Kept,
            problems: Problems::default(),
        })
    }

    pub fn sweeper(&self) -> Sweeper {
        Sweeper {
            root: self.root.clone(),
            empty_destination: self.made_destination.then(|| self.destination.clone()),
            unpacking: self.unpacking.clone(),
        }
    }

    /// Where `name` goes, with its parents made.
    fn place(&mut self, name: &Path) -> Result<PathBuf> {
        if !stays_inside(name) {
            return Err(error::unsafe_entry(name.display()));
        }
        self.entries += 1;
        if self.entries > MOST_ENTRIES || name.components().count() > DEEPEST {
            return Err(error::remote_file_failed(
                name.display(),
                messages::tree_too_large(MOST_ENTRIES, DEEPEST),
            ));
        }
        // One level at a time, so that a root that has been swept away is not made again.
        let (mut path, mut parts) = (
            self.root.clone(),
            name.components()
                .filter(|part| *part != Component::CurDir)
                .peekable(),
        );
        while let Some(part) = parts.next() {
            path.push(part);
            if parts.peek().is_some() && !path.is_dir() {
                create_directory(&path, 0o777).map_err(self.failed(name))?;
            }
        }
        Ok(path)
    }

    fn failed(&self, name: &Path) -> impl Fn(io::Error) -> crate::base::Error + use<> {
        let shown = self.destination.join(name);
        move |cause| local_error(&shown)(cause)
    }

    pub fn add_directory(&mut self, name: &Path, mode: u32) -> Result<()> {
        let path = self.place(name)?;
        if path.is_dir() {
            Ok(())
        } else {
            create_directory(&path, mode | 0o700).map_err(self.failed(name))
        }
    }

    pub fn add_file(&mut self, name: &Path, mode: u32) -> Result<File> {
        self.files += 1;
        create_file(&self.place(name)?, mode).map_err(self.failed(name))
    }

    pub fn add_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.files += 1;
        let path = self.place(name)?;
        self.links.insert(path, target.into());
        Ok(())
    }

    pub(crate) fn has_file(&self, name: &Path) -> bool {
        stays_inside(name) && self.root.join(name).is_file()
    }

    pub(crate) fn has_file_or_link(&self, name: &Path) -> bool {
        self.has_file(name) || self.links.contains_key(&self.root.join(name))
    }

    /// Takes back a file that did not arrive whole. It fails if a hard link would keep the contents.
    pub(crate) fn remove_file(&mut self, name: &Path) -> io::Result<()> {
        if !self.has_file(name) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let path = self.root.join(name);
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&path.metadata()?) > 1 {
            return Err(io::ErrorKind::TooManyLinks.into());
        }
        self.files -= 1;
        fs::remove_file(path)
    }

    /// Takes back every file, so that the archives can be added again.
    pub(crate) fn remove_files(&mut self) -> Result<()> {
        let staged = walkdir::WalkDir::new(&self.root).into_iter().flatten();
        for entry in staged.filter(|entry| entry.file_type().is_file()) {
            fs::remove_file(entry.path()).map_err(local_error(&self.destination))?;
        }
        // With `take_only`, the links were added before any archive.
        if self.only.is_none() {
            self.links.clear();
        }
        self.files = self.links.len();
        self.entries = 0;
        Ok(())
    }

    /// An archive may then hold no other name.
    pub fn take_only(&mut self, names: HashSet<PathBuf>) {
        self.only = Some(names);
    }

    /// Devices and pipes are left out.
    pub fn add_archive(&mut self, archive: impl Read, at: impl Fn(&Path)) -> Result<()> {
        let unpacking = self.unpacking.clone();
        let _busy = locked(&unpacking);
        let ration = TarHeaderLimit::new();
        let mut archive = tar::Archive::new(ration.limit(archive));
        for entry in archive.entries().map_err(error::malformed_reply)? {
            let mut entry = entry.map_err(error::malformed_reply)?;
            ration.allow(entry.size());
            let modified = modification_time(&mut entry);
            let name = entry.path_bytes().into_owned();
            let name = path_of(&name);
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            let target = path_of(&target);
            let header = entry.header();
            let mode = header.mode().unwrap_or(0o644);
            if let Some(only) = &self.only {
                // A file that was asked for may have become a directory, which tar then sends whole.
                let asked = name
                    .ancestors()
                    .find(|path| only.contains(*path))
                    .filter(|_| stays_inside(name));
                if asked.ok_or_else(|| error::unsafe_entry(name.display()))? != name {
                    continue;
                }
                if header.entry_type().is_dir() {
                    self.problems.failed(name, messages::kind_changed());
                    continue;
                }
            }
            at(name);
            match header.entry_type() {
                EntryType::Directory => self.add_directory(name, mode)?,
                EntryType::Symlink => self.add_link(name, target)?,
                EntryType::Link => self.add_second_name(name, target)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let mut file = self.add_file(name, mode)?;
                    if io::copy(&mut entry, &mut file).map_err(self.failed(name))? != entry.size() {
                        return Err(error::stream_ended_early());
                    }
                    _ = modified
                        .filter(|_| self.times == Times::Kept)
                        .map(|time| file.set_modified(time));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A hard link, whose target is an earlier entry.
    fn add_second_name(&mut self, name: &Path, first: &Path) -> Result<()> {
        let first = self.place(first)?;
        if let Some(target) = self.links.get(&first) {
            return self.add_link(name, &target.clone());
        }
        self.files += 1;
        let path = self.place(name)?;
        fs::hard_link(&first, &path)
            .or_else(|_| fs::copy(&first, &path).map(drop))
            .map_err(self.failed(name))
    }

    /// Returns the number of files and links, or an error if any of them could not be delivered.
    pub fn commit(self) -> Result<usize> {
        let (files, problems) = self.move_into_place()?;
        problems.check().map(|()| files)
    }

    /// A clash between a file and a directory is found before anything moves. After that, an entry
    /// that cannot be replaced does not stop the others.
    pub(crate) fn move_into_place(mut self) -> Result<(usize, Problems)> {
        for (path, target) in &self.links {
            create_link(target, path)
                .map_err(self.failed(path.strip_prefix(&self.root).unwrap_or(path)))?;
        }
        if self.spares_repositories {
            remove_repositories(&self.root).map_err(local_error(&self.root))?;
        }
        merge(&self.root, &self.destination, &mut |_, _| {})?;
        merge(&self.root, &self.destination, &mut |from, to| {
            if self.times == Times::OfArrival {
                touch_files(from);
            }
            if let Err(cause) = replace(from, to) {
                self.problems
                    .failed(to.strip_prefix(&self.destination).unwrap_or(to), cause);
            }
        })?;
        fs::remove_dir_all(&self.root).map_err(local_error(&self.root))?;
        Ok((self.files, self.problems))
    }
}

fn stays_inside(name: &Path) -> bool {
    name.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// An extended header has the time to the nanosecond, and the plain header to the second.
fn modification_time(entry: &mut tar::Entry<'_, impl Read>) -> Option<SystemTime> {
    let whole_seconds = Duration::from_secs(entry.header().mtime().unwrap_or_default());
    let mut exact = || {
        // For a global header, the tar crate would read the entry's own contents into memory.
        let is_file = entry.header().entry_type().is_file();
        let mut records = is_file.then(|| entry.pax_extensions())?.ok()??.flatten();
        let text = records
            .find(|record| record.key() == Ok("mtime"))?
            .value()
            .ok()?;
        let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
        Some(Duration::new(
            seconds.parse().ok()?,
            format!("{fraction:0<9.9}").parse().ok()?,
        ))
    };
    SystemTime::UNIX_EPOCH.checked_add(exact().unwrap_or(whole_seconds))
}

/// Gives the present time to a file, or to each file below a directory.
fn touch_files(path: &Path) {
    let entries = walkdir::WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .flatten();
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        // Windows wants write access for this, and Unix only ownership. If it fails, the file keeps the
        // time at which it was staged.
        let file = File::options()
            .read(true)
            .write(cfg!(windows))
            .open(entry.path());
        _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    }
}

fn remove_repositories(directory: &Path) -> io::Result<()> {
    fs::read_dir(directory)?.try_for_each(|entry| {
        let entry = entry?;
        match (
            super::ignores::is_never_sent(&entry.file_name()),
            entry.file_type()?.is_dir(),
        ) {
            (true, true) => fs::remove_dir_all(entry.path()),
            (true, false) => fs::remove_file(entry.path()),
            (false, true) => remove_repositories(&entry.path()),
            (false, false) => Ok(()),
        }
    })
}

/// A file that was private stays so.
pub(super) fn no_more_open(mode: u32, old: &fs::Metadata) -> u32 {
    let readers_may_run = (mode_of(old) & 0o444) >> 2;
    if old.is_file() {
        mode & (mode_of(old) | readers_may_run | 0o700)
    } else {
        mode
    }
}

fn replace(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Ok(old) = fs::symlink_metadata(to)
        && let Some(new) = fs::symlink_metadata(from)
            .ok()
            .filter(fs::Metadata::is_file)
    {
        fs::set_permissions(
            from,
            std::os::unix::fs::PermissionsExt::from_mode(no_more_open(mode_of(&new), &old)),
        )?;
    }
    fs::rename(from, to)
}

fn merge(source: &Path, destination: &Path, put: &mut dyn FnMut(&Path, &Path)) -> Result<()> {
    let entries = fs::read_dir(source)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(local_error(source))?;
    for entry in entries {
        let (from, to) = (entry.path(), destination.join(entry.file_name()));
        let is_directory = entry.file_type().map_err(local_error(&from))?.is_dir();
        match fs::symlink_metadata(&to).map(|old| old.is_dir()) {
            Ok(true) if is_directory => merge(&from, &to, put)?,
            Ok(was_directory) if was_directory != is_directory => {
                return Err(error::local_file_failed(
                    to.display(),
                    messages::kinds_differ(),
                ));
            }
            _ => put(&from, &to),
        }
    }
    Ok(())
}

/// The umask applies, and the set-id and sticky bits never do.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(super) fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode & 0o777);
    options.write(true).create_new(true).open(path)
}

#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
fn create_directory(path: &Path, mode: u32) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode & 0o777);
    builder.create(path)
}

#[cfg(unix)]
use std::os::unix::fs::symlink as create_link;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as create_link;

pub fn path_of(bytes: &[u8]) -> &Path {
    #[cfg(unix)]
    return Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
    // A name that Windows cannot spell becomes one that is refused.
    #[cfg(not(unix))]
    return Path::new(str::from_utf8(bytes).unwrap_or("../?"));
}
