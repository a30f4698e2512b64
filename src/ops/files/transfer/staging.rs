//! Writes a directory tree from an untrusted source, such as a sandbox, to the local disk.
//! Downloads, `sync --pull` and the template catalog use it.
//!
//! Entries are first made in a new staging directory inside the destination. Symlinks are made
//! last, so that no entry's path can lead through one. The finished tree then moves into the
//! destination, whose own symlinks are not followed either.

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

/// Limits the recursion of [`merge`], and with [`MAX_ENTRIES`] the memory that names take.
const MAX_DEPTH: usize = 256;
const MAX_ENTRIES: usize = 5_000_000;

/// A tree that is being received. Add its entries, and then call [`Staging::commit`].
pub struct Staging {
    destination: PathBuf,
    /// The staging directory.
    root: PathBuf,
    /// The target of each link that is still to be made.
    links: HashMap<PathBuf, PathBuf>,
    /// How many files and links have been staged.
    files: usize,
    /// How many paths have been counted towards [`MAX_ENTRIES`].
    entries: usize,
    made_destination: bool,
    /// The names that an archive may hold, if [`Staging::take_only`] has restricted them.
    allowed_names: Option<HashSet<PathBuf>>,
    /// Held while an archive is being unpacked.
    unpacking: Arc<Mutex<()>>,
    /// Whether to drop every `.git`, and abx's own `.abx-*` files, before the tree moves into
    /// place.
    pub spares_repositories: bool,
    pub(crate) times: Times,
    pub(crate) problems: Problems,
}

/// A guard that removes the staging directory when dropped. It first waits for any thread that is
/// unpacking there, so that thread's input must have been closed.
pub struct Sweeper {
    root: PathBuf,
    empty_destination: Option<PathBuf>,
    unpacking: Arc<Mutex<()>>,
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _idle = locked(&self.unpacking);
        // The staging directory still exists only after a failure. In that case also remove the
        // destination, if this transfer made it and it is empty.
        if fs::remove_dir_all(&self.root).is_ok() {
            _ = self.empty_destination.as_ref().map(fs::remove_dir);
        }
    }
}

impl Staging {
    /// Makes the staging directory. If `destination` does not exist, it is made first, with `mode`.
    pub fn new(destination: &Path, mode: u32) -> Result<Self> {
        let root = destination.join(temporary_name()?);
        let made_destination = !destination.exists();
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
            allowed_names: None,
            unpacking: Arc::default(),
            spares_repositories: false,
            times: Times::Kept,
            problems: Problems::default(),
        })
    }

    /// Returns the guard that cleans up if the transfer fails or is cancelled.
    pub fn sweeper(&self) -> Sweeper {
        Sweeper {
            root: self.root.clone(),
            empty_destination: self.made_destination.then(|| self.destination.clone()),
            unpacking: self.unpacking.clone(),
        }
    }

    /// Checks `name`, makes its parent directories, and returns its path in the staging directory.
    fn prepare_path(&mut self, name: &Path) -> Result<PathBuf> {
        if !stays_inside(name) {
            return Err(error::unsafe_entry(name.display()));
        }
        self.entries += 1;
        if self.entries > MAX_ENTRIES || name.components().count() > MAX_DEPTH {
            return Err(error::remote_file_failed(
                name.display(),
                messages::tree_too_large(MAX_ENTRIES, MAX_DEPTH),
            ));
        }
        // Make one level at a time, so that a root that the [`Sweeper`] has removed is not made
        // again.
        let mut path = self.root.clone();
        let mut parts = name
            .components()
            .filter(|part| *part != Component::CurDir)
            .peekable();
        while let Some(part) = parts.next() {
            path.push(part);
            if parts.peek().is_some() && !path.is_dir() {
                create_directory(&path, 0o777).map_err(self.error_for(name))?;
            }
        }
        Ok(path)
    }

    /// Returns a converter for I/O errors that names the entry's final path instead of its staged
    /// one.
    fn error_for(&self, name: &Path) -> impl Fn(io::Error) -> crate::base::Error + use<> {
        let shown = self.destination.join(name);
        move |cause| local_error(&shown)(cause)
    }

    pub fn add_directory(&mut self, name: &Path, mode: u32) -> Result<()> {
        let path = self.prepare_path(name)?;
        if path.is_dir() {
            Ok(())
        } else {
            create_directory(&path, mode | 0o700).map_err(self.error_for(name))
        }
    }

    pub fn add_file(&mut self, name: &Path, mode: u32) -> Result<File> {
        self.files += 1;
        create_file(&self.prepare_path(name)?, mode).map_err(self.error_for(name))
    }

    /// Records a symlink, which is made only when the tree moves into place.
    pub fn add_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.files += 1;
        let path = self.prepare_path(name)?;
        self.links.insert(path, target.into());
        Ok(())
    }

    pub(crate) fn has_file(&self, name: &Path) -> bool {
        stays_inside(name) && self.root.join(name).is_file()
    }

    pub(crate) fn has_file_or_link(&self, name: &Path) -> bool {
        self.has_file(name) || self.links.contains_key(&self.root.join(name))
    }

    /// Removes a staged file that did not arrive whole. It fails if a hard link would keep the
    /// contents.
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

    /// Removes every staged file, so that the archives can be added again.
    pub(crate) fn remove_files(&mut self) -> Result<()> {
        let staged = walkdir::WalkDir::new(&self.root).into_iter().flatten();
        for entry in staged.filter(|entry| entry.file_type().is_file()) {
            fs::remove_file(entry.path()).map_err(local_error(&self.destination))?;
        }
        // With `take_only`, the links were added before any archive.
        if self.allowed_names.is_none() {
            self.links.clear();
        }
        self.files = self.links.len();
        self.entries = 0;
        Ok(())
    }

    /// Restricts archives to these names. Any name that is not one of them, or below one, is an
    /// error.
    pub fn take_only(&mut self, names: HashSet<PathBuf>) {
        self.allowed_names = Some(names);
    }

    /// Unpacks a tar archive, and calls `at` with the name of each entry. Devices and pipes are
    /// left out.
    pub fn add_archive(&mut self, archive: impl Read, at: impl Fn(&Path)) -> Result<()> {
        let unpacking = self.unpacking.clone();
        let _busy = locked(&unpacking);
        let header_limit = TarHeaderLimit::new();
        let mut archive = tar::Archive::new(header_limit.limit(archive));
        for entry in archive.entries().map_err(error::malformed_reply)? {
            let mut entry = entry.map_err(error::malformed_reply)?;
            header_limit.allow(entry.size());
            let modified = modification_time(&mut entry);
            let name = entry.path_bytes().into_owned();
            let name = path_of(&name);
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            let target = path_of(&target);
            let header = entry.header();
            let mode = header.mode().unwrap_or(0o644);
            if let Some(allowed) = &self.allowed_names {
                // A file that was asked for may have become a directory, which tar then sends whole.
                let asked = name
                    .ancestors()
                    .find(|path| allowed.contains(*path))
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
                EntryType::Link => self.add_hard_link(name, target)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let mut file = self.add_file(name, mode)?;
                    if io::copy(&mut entry, &mut file).map_err(self.error_for(name))?
                        != entry.size()
                    {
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

    /// Adds a hard link to the earlier entry `first`, or a copy if the link cannot be made.
    fn add_hard_link(&mut self, name: &Path, first: &Path) -> Result<()> {
        let first = self.prepare_path(first)?;
        if let Some(target) = self.links.get(&first) {
            return self.add_link(name, &target.clone());
        }
        self.files += 1;
        let path = self.prepare_path(name)?;
        fs::hard_link(&first, &path)
            .or_else(|_| fs::copy(&first, &path).map(drop))
            .map_err(self.error_for(name))
    }

    /// Moves the tree into the destination. Returns the number of files and links, or an error if
    /// any of them could not be delivered.
    pub fn commit(self) -> Result<usize> {
        let (files, problems) = self.move_into_place()?;
        problems.check().map(|()| files)
    }

    /// Moves the tree into the destination, and returns the number of files and links with the
    /// problems. A clash between a file and a directory fails before anything moves. After that, an
    /// entry that cannot be replaced does not stop the others.
    pub(crate) fn move_into_place(mut self) -> Result<(usize, Problems)> {
        for (path, target) in &self.links {
            let name = path.strip_prefix(&self.root).unwrap_or(path);
            match create_link(target, path) {
                // Most Windows users may not make links, and should still get their files.
                Err(cause) if cfg!(windows) => {
                    self.files -= 1;
                    self.problems
                        .failed(name, messages::link_needs_privilege(cause));
                }
                created => created.map_err(self.error_for(name))?,
            }
        }
        if self.spares_repositories {
            remove_repositories(&self.root).map_err(local_error(&self.root))?;
        }
        // The first pass only looks for clashes.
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

/// Whether `name` is relative and has no `..`. Windows drops a dot or a space at the end of a name, and
/// reads a colon as the start of a stream's name, so there such a name would reach another file.
fn stays_inside(name: &Path) -> bool {
    let is_alias = |part: &str| part.contains(':') || part.ends_with(['.', ' ']);
    name.components().all(|part| match part {
        Component::Normal(part) => !(cfg!(windows) && is_alias(&part.to_string_lossy())),
        part => part == Component::CurDir,
    })
}

/// Returns an entry's time: to the nanosecond from its PAX extended header, or else to the second.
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

/// Removes every `.git` and `.abx-*` entry below `directory`.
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

/// Returns `mode` without the group and other permissions that the file `old` lacks, so that
/// replacing a private file keeps it private. Those who could read the old file may still get
/// execute permission.
pub(super) fn restrict_mode(mode: u32, old: &fs::Metadata) -> u32 {
    let readers_may_run = (mode_of(old) & 0o444) >> 2;
    if old.is_file() {
        mode & (mode_of(old) | readers_may_run | 0o700)
    } else {
        mode
    }
}

/// Renames `from` to `to`. A file that replaces another first gets its mode from [`restrict_mode`].
fn replace(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Ok(old) = fs::symlink_metadata(to)
        && let Some(new) = fs::symlink_metadata(from)
            .ok()
            .filter(fs::Metadata::is_file)
    {
        fs::set_permissions(
            from,
            std::os::unix::fs::PermissionsExt::from_mode(restrict_mode(mode_of(&new), &old)),
        )?;
    }
    fs::rename(from, to)
}

/// Calls `put` for each entry of `source` that has to move to `destination`, descending into the
/// directories that both have. It fails where only one of two entries of a name is a directory.
fn merge(source: &Path, destination: &Path, put: &mut dyn FnMut(&Path, &Path)) -> Result<()> {
    let entries = fs::read_dir(source)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(local_error(source))?;
    for entry in entries {
        let from = entry.path();
        let to = destination.join(entry.file_name());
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

/// Creates a file that must not exist yet. The umask applies, and the set-id and sticky bits are
/// never set.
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

/// Windows has one kind of link for directories and another for files, and follows neither if its
/// target has a `/`.
#[cfg(windows)]
fn create_link(target: &Path, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let target: PathBuf = target.components().collect();
    // An absolute target could name a server, to which Windows would send the user's login.
    if matches!(target.components().next(), Some(Component::Prefix(_))) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    match path.with_file_name(&target).is_dir() {
        true => symlink_dir(target, path),
        false => symlink_file(target, path),
    }?;
    // Wine reports success without making a link.
    path.symlink_metadata().map(drop)
}

/// Converts the bytes of a Unix file name to a path.
pub fn path_of(bytes: &[u8]) -> &Path {
    #[cfg(unix)]
    return Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
    // A name that is not UTF-8 becomes a path with `..`, which the callers refuse.
    #[cfg(not(unix))]
    return Path::new(str::from_utf8(bytes).unwrap_or("../?"));
}
