//! Freezes a sandbox's files into layers that never change again, for a snapshot or a fork. It runs
//! in the supervisor, whose working directory is the sandbox's state directory.
//!
//! The writable layer of an idle sandbox is only renamed, and the sandbox starts again on top of
//! it. That of a busy one has to be copied, because its processes hold files in it open. A manifest
//! of each copy lets the next one take only what has changed since.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::PermissionsExt},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::fs::{CWD, Mode, RenameFlags, renameat_with};

use super::in_child;
use crate::{
    base::secret::random_hex,
    drivers::local::{
        guest::channel::OpenFiles,
        linux::{
            copy_layer::{Kind, LayerCopy, Manifest, Stamp},
            ids::Ids,
            remove_tree::remove_tree,
        },
        state::{
            root::{HOST_TREES, LAYERS, ROOT_TREE, WORK, host_tree},
            store::{self, FILES, RECORD, Record},
        },
    },
};

/// The most frozen layers in a root. Each one slows the lookup of a file a little.
const MAX_LAYERS: usize = 24;
/// The layers of the last copy as one line of JSON, followed by its manifest.
const LAST_COPY: &str = "last-copy";
/// File times move in steps of up to 10 ms. If the sandbox stays frozen for longer than that, any
/// later write gets a later time.
const TIME_STEP: Duration = Duration::from_millis(11);

/// A layer that is being written. It is removed unless it is kept.
pub struct NewLayer {
    pub name: String,
    is_kept: bool,
}

impl NewLayer {
    pub fn create(ids: Ids) -> io::Result<Self> {
        let name = random_hex::<10>().map_err(|cause| io::Error::other(cause.to_string()))?;
        let layer = Self {
            name: format!("c{name}"),
            is_kept: false,
        };
        let directory = Path::new(LAYERS).join(&layer.name);
        crate::os::private_files::directory(&directory)?;
        // The record comes first, since its ids are needed to remove the files after a crash.
        store::write_layer_record(&directory, ids)?;
        fs::create_dir(layer.files())?;
        fs::set_permissions(layer.files(), Permissions::from_mode(0o777))?;
        Ok(layer)
    }

    fn files(&self) -> PathBuf {
        files_of(&self.name)
    }

    fn keep(mut self) -> String {
        self.is_kept = true;
        self.name.clone()
    }

    /// Turns the sandbox's writable layer into this one, and leaves an empty one in its place. Call
    /// it when no guest runs and the record lists this layer. A crash at any point then loses
    /// nothing, because the files are in one of the two.
    pub fn take_writable_layer(self) -> io::Result<()> {
        let files = files_of(&self.keep());
        remove_tree(&Path::new(FILES).join(WORK))?;
        _ = fs::remove_file(LAST_COPY);
        Ok(renameat_with(
            CWD,
            FILES,
            CWD,
            files,
            RenameFlags::EXCHANGE,
        )?)
    }
}

impl Drop for NewLayer {
    fn drop(&mut self) {
        if !self.is_kept {
            _ = remove_tree(&Path::new(LAYERS).join(&self.name));
        }
    }
}

fn files_of(layer: &str) -> PathBuf {
    Path::new(LAYERS).join(layer).join(FILES)
}

/// Returns whether the sandbox has written nothing since its layers were frozen.
pub fn is_untouched(record: &Record) -> bool {
    let is_empty = |tree: PathBuf| fs::read_dir(tree).is_ok_and(|mut files| files.next().is_none());
    let files = Path::new(FILES);
    let host_trees = store::entries(&files.join(HOST_TREES));
    record.root.is_layered
        && is_empty(files.join(ROOT_TREE))
        && host_trees.is_ok_and(|trees| trees.into_iter().all(is_empty))
}

/// Returns the sandbox's frozen layers, after merging them into one if there is no room for another.
pub fn layers_with_room(record: &Record) -> io::Result<Vec<String>> {
    let layers = &record.root.layers;
    if layers.len() < MAX_LAYERS {
        return Ok(layers.clone());
    }
    let merged = NewLayer::create(record.ids)?;
    in_child(|| {
        let sources: Vec<_> = layers
            .iter()
            .map(|name| open(files_of(name)))
            .collect::<Result<_, _>>()?;
        let destination = open(merged.files())?;
        become_copier(record.ids)?;
        sources
            .iter()
            .try_for_each(|source| LayerCopy::default().run(source, &destination).map(drop))
    })?;
    // The layers that this replaces will be deleted, so it must be on the disk first.
    rustix::fs::syncfs(open(merged.files())?)?;
    Ok(vec![merged.keep()])
}

/// Copies the writable layer of a sandbox whose processes are stopped. Returns all the frozen layers
/// of a root with the same files.
pub fn copy_writable_layer(record: &Record, open_files: &OpenFiles) -> io::Result<Vec<String>> {
    let began = std::time::Instant::now();
    let exists = |name: &String| Path::new(LAYERS).join(name).join(RECORD).exists();
    let is_usable = |layers: &Vec<String>| layers.len() < MAX_LAYERS && layers.iter().all(exists);
    let earlier = last_copy_layers().filter(|layers| record.root.is_layered && is_usable(layers));
    let is_incremental = earlier.is_some();
    let mut layers = earlier.map_or_else(|| layers_with_room(record), Ok)?;

    let layer = NewLayer::create(record.ids)?;
    let draft = Path::new(LAST_COPY).with_extension("draft");
    let copied = in_child(|| {
        let source = open(FILES)?;
        let destination = open(layer.files())?;
        let mut manifest = BufWriter::new(File::create(&draft)?);
        let mut copy = LayerCopy::default();
        if is_incremental {
            copy.previous = parse_manifest(&fs::read(LAST_COPY)?);
        }
        copy.mapped = paths_in_layer(&open_files.mapped, record);
        copy.skipped = paths_in_layer(&open_files.unfinished, record);
        copy.skipped.insert(WORK.into());
        become_copier(record.ids)?;
        let has_changes = copy.run(&source, &destination)?;
        let all_layers: Vec<_> = layers
            .iter()
            .chain(has_changes.then_some(&layer.name))
            .collect();
        manifest.write_all(&super::json_line(&all_layers)?)?;
        write_manifest(&copy.seen, &mut manifest)?;
        manifest.flush()
    });
    if copied.is_err() && is_incremental && fs::remove_file(LAST_COPY).is_ok() {
        drop(layer);
        return copy_writable_layer(record, open_files);
    }
    copied
        .and_then(|()| fs::rename(&draft, LAST_COPY))
        .inspect_err(|_| _ = fs::remove_file(&draft))?;
    if fs::read_dir(layer.files())?.next().is_some() {
        layers.push(layer.keep());
    }
    std::thread::sleep(TIME_STEP.saturating_sub(began.elapsed()));
    Ok(layers)
}

/// Forgets the last copy. Call it when a sandbox starts, since a crash may have damaged that copy.
pub fn forget_last_copy() {
    _ = fs::remove_file(LAST_COPY);
}

fn open(directory: impl AsRef<Path>) -> io::Result<OwnedFd> {
    File::open(directory).map(Into::into)
}

/// Only the namespace's root may give files to the sandbox's users.
fn become_copier(ids: Ids) -> io::Result<()> {
    rustix::process::umask(Mode::empty());
    ids.become_root()
}

/// Translates paths in the sandbox to paths under a layer's `fs/`.
fn paths_in_layer(paths: &[PathBuf], record: &Record) -> HashSet<PathBuf> {
    let translate = |path: &PathBuf| {
        let mut directories = record.root.host_directories.iter();
        let in_host_tree =
            directories.find_map(|top| Some(host_tree(top).join(path.strip_prefix(top).ok()?)));
        in_host_tree.or_else(|| Some(Path::new(ROOT_TREE).join(path.strip_prefix("/").ok()?)))
    };
    paths.iter().filter_map(translate).collect()
}

fn last_copy_layers() -> Option<Vec<String>> {
    super::read_line(File::open(LAST_COPY).ok()?).ok()
}

/// Writes `DIRECTORY INODE TIME KIND NAME` and a NUL for each entry.
fn write_manifest(manifest: &Manifest, file: &mut impl Write) -> io::Result<()> {
    for (directory, entries) in manifest {
        for (name, stamp) in entries {
            write!(
                file,
                "{directory} {} {} {} ",
                stamp.inode, stamp.changed_at, stamp.kind as u8
            )?;
            file.write_all(name.as_bytes())?;
            file.write_all(&[0])?;
        }
    }
    Ok(())
}

fn parse_manifest(file: &[u8]) -> Manifest {
    let entries = file
        .splitn(2, |byte| *byte == b'\n')
        .nth(1)
        .unwrap_or_default();
    let parse = |entry: &[u8]| {
        let mut fields = entry.splitn(5, |byte| *byte == b' ');
        let mut next = || str::from_utf8(fields.next()?).ok();
        let directory: u64 = next()?.parse().ok()?;
        let kinds = [Kind::Directory, Kind::OpaqueDirectory, Kind::Other];
        let stamp = Stamp {
            inode: next()?.parse().ok()?,
            changed_at: next()?.parse().ok()?,
            kind: *kinds.get(next()?.parse::<usize>().ok()?)?,
        };
        Some((
            directory,
            OsStr::from_bytes(fields.next()?).to_owned(),
            stamp,
        ))
    };
    let mut manifest = Manifest::new();
    for (directory, name, stamp) in entries.split(|byte| *byte == 0).filter_map(parse) {
        manifest.entry(directory).or_default().insert(name, stamp);
    }
    manifest
}
