//! Puts a tree that an untrusted sandbox describes on the local disk. Entries are made in a fresh
//! directory, and links only after all else, so that no path can lead through one. The finished
//! tree then moves into the destination, whose own links are not followed either.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use tar::EntryType;

use super::{local_error, mode_of, temporary_name};
use crate::{Result, error, ration::Ration, say};

/// Bounds the recursion of the move, and the memory that names take.
const DEEPEST: usize = 256;
const MOST_ENTRIES: usize = 5_000_000;

pub struct Staging {
    destination: PathBuf,
    root: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
    files: usize,
    entries: usize,
    made_destination: bool,
    only: Option<HashSet<PathBuf>>,
    pub spares_repositories: bool,
}

/// Removes the staging directory when dropped.
pub struct Sweeper {
    root: PathBuf,
    empty_destination: Option<PathBuf>,
}

impl Drop for Sweeper {
    fn drop(&mut self) {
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
            parents.and_then(|()| create_directory(destination, mode | 0o700)).map_err(local_error(destination))?;
        } else if !destination.is_dir() {
            return Err(error::local_file_failed(destination.display(), say::kinds_differ()));
        }
        create_directory(&root, 0o700).map_err(local_error(destination))?;
        Ok(Self {
            destination: destination.into(),
            root,
            links: Vec::new(),
            files: 0,
            entries: 0,
            made_destination,
            only: None,
            spares_repositories: false,
        })
    }

    pub fn sweeper(&self) -> Sweeper {
        Sweeper { root: self.root.clone(), empty_destination: self.made_destination.then(|| self.destination.clone()) }
    }

    /// Where `name` goes, with its parents made.
    fn place(&mut self, name: &Path) -> Result<PathBuf> {
        let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !name.components().all(is_inside) {
            return Err(error::unsafe_entry(name.display()));
        }
        self.entries += 1;
        if self.entries > MOST_ENTRIES || name.components().count() > DEEPEST {
            return Err(error::remote_file_failed(name.display(), say::tree_too_large(MOST_ENTRIES, DEEPEST)));
        }
        // One level at a time, so that a root that has been swept away is not made again.
        let (mut path, mut parts) =
            (self.root.clone(), name.components().filter(|part| *part != Component::CurDir).peekable());
        while let Some(part) = parts.next() {
            path.push(part);
            if parts.peek().is_some() && !path.is_dir() {
                create_directory(&path, 0o777).map_err(self.failed(name))?;
            }
        }
        Ok(path)
    }

    fn failed(&self, name: &Path) -> impl Fn(io::Error) -> crate::Error + use<> {
        let shown = self.destination.join(name);
        move |cause| local_error(&shown)(cause)
    }

    pub fn add_directory(&mut self, name: &Path, mode: u32) -> Result<()> {
        let path = self.place(name)?;
        if path.is_dir() { Ok(()) } else { create_directory(&path, mode | 0o700).map_err(self.failed(name)) }
    }

    pub fn add_file(&mut self, name: &Path, mode: u32) -> Result<File> {
        self.files += 1;
        create_file(&self.place(name)?, mode).map_err(self.failed(name))
    }

    pub fn add_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.files += 1;
        let path = self.place(name)?;
        self.links.push((path, target.into()));
        Ok(())
    }

    /// An archive may then hold no other name.
    pub fn take_only(&mut self, names: HashSet<PathBuf>) {
        self.only = Some(names);
    }

    /// Devices and pipes are left out.
    pub fn add_archive(&mut self, archive: impl Read, at: impl Fn(&Path)) -> Result<()> {
        let ration = Ration::new();
        let mut archive = tar::Archive::new(ration.limit(archive));
        for entry in archive.entries().map_err(error::malformed_reply)? {
            let mut entry = entry.map_err(error::malformed_reply)?;
            ration.allow(entry.size());
            let (name, target) =
                (entry.path_bytes().into_owned(), entry.link_name_bytes().unwrap_or_default().into_owned());
            let (name, target, header) = (path_of(&name), path_of(&target), entry.header());
            let (mode, modified) = (header.mode().unwrap_or(0o644), header.mtime().unwrap_or_default());
            if self.only.as_ref().is_some_and(|only| !only.contains(name)) {
                return Err(error::unsafe_entry(name.display()));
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
                    _ = SystemTime::UNIX_EPOCH
                        .checked_add(Duration::from_secs(modified))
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
        if let Some((_, target)) = self.links.iter().find(|(path, _)| *path == first) {
            return self.add_link(name, &target.clone());
        }
        self.files += 1;
        let path = self.place(name)?;
        fs::hard_link(&first, &path).or_else(|_| fs::copy(&first, &path).map(drop)).map_err(self.failed(name))
    }

    /// Returns the number of files and links. A clash is found before anything moves.
    pub fn commit(self) -> Result<usize> {
        for (path, target) in &self.links {
            create_link(target, path).map_err(self.failed(path.strip_prefix(&self.root).unwrap_or(path)))?;
        }
        if self.spares_repositories {
            remove_repositories(&self.root).map_err(local_error(&self.root))?;
        }
        merge(&self.root, &self.destination, &|_, _| Ok(()))?;
        merge(&self.root, &self.destination, &replace)?;
        fs::remove_dir_all(&self.root).map_err(local_error(&self.root))?;
        Ok(self.files)
    }
}

fn remove_repositories(directory: &Path) -> io::Result<()> {
    fs::read_dir(directory)?.try_for_each(|entry| {
        let entry = entry?;
        match (super::ignores::is_never_sent(&entry.file_name()), entry.file_type()?.is_dir()) {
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
    if old.is_file() { mode & (mode_of(old) | readers_may_run | 0o700) } else { mode }
}

fn replace(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Ok(old) = fs::symlink_metadata(to)
        && let Some(new) = fs::symlink_metadata(from).ok().filter(fs::Metadata::is_file)
    {
        fs::set_permissions(from, std::os::unix::fs::PermissionsExt::from_mode(no_more_open(mode_of(&new), &old)))?;
    }
    fs::rename(from, to)
}

fn merge(source: &Path, destination: &Path, put: &dyn Fn(&Path, &Path) -> io::Result<()>) -> Result<()> {
    let entries =
        fs::read_dir(source).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(local_error(source))?;
    for entry in entries {
        let (from, to) = (entry.path(), destination.join(entry.file_name()));
        let is_directory = entry.file_type().map_err(local_error(&from))?.is_dir();
        match fs::symlink_metadata(&to).map(|old| old.is_dir()) {
            Ok(true) if is_directory => merge(&from, &to, put)?,
            Ok(was_directory) if was_directory != is_directory => {
                return Err(error::local_file_failed(to.display(), say::kinds_differ()));
            }
            _ => put(&from, &to).map_err(local_error(&to))?,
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
