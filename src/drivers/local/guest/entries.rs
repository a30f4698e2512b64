//! Builds the `EntryInfo` with which envd (E2B's in-sandbox daemon) describes a file, and stores
//! the key-value metadata of an upload in the file's extended attributes. The guest's file routes
//! and directory watchers call it.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::Path,
};

use buffa_types::google::protobuf::Timestamp;
use rustix::fs::XattrFlags;

use super::users::Database;
use crate::{
    base::values::Pairs,
    client::envd::filesystem::{EntryInfo, FileType},
};

const ATTRIBUTE_PREFIX: &str = "user.e2b.";
/// The most bytes that a file's metadata keys and values may take together.
pub const METADATA_LIMIT: usize = 4096;

/// Describes files. It reads the user and group names once, so that a listing can reuse them.
pub struct Describer {
    users: Database,
    groups: Database,
}

impl Describer {
    pub fn new() -> Self {
        Self {
            users: Database::read("/etc/passwd"),
            groups: Database::read("/etc/group"),
        }
    }

    /// Describes `path`. For a symlink, the type and the mode are those of its target.
    pub fn entry(&self, path: &Path) -> io::Result<EntryInfo> {
        let metadata = fs::symlink_metadata(path)?;
        let target = if metadata.is_symlink() {
            fs::metadata(path).ok()
        } else {
            Some(metadata.clone())
        };
        let kind = match &target {
            Some(target) if target.is_dir() => FileType::FILE_TYPE_DIRECTORY,
            Some(target) if target.is_file() => FileType::FILE_TYPE_FILE,
            _ => FileType::FILE_TYPE_UNSPECIFIED,
        };
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Ok(EntryInfo {
            name: text(path.file_name().map_or(path, Path::new)),
            r#type: kind.into(),
            path: text(path),
            size: metadata.len() as i64,
            mode: target.map_or(0, |target| target.mode() & 0o777),
            permissions: permissions(&metadata),
            owner: self.users.name_of(metadata.uid()),
            group: self.groups.name_of(metadata.gid()),
            modified_time: Timestamp {
                seconds: metadata.mtime(),
                nanos: metadata.mtime_nsec() as i32,
                ..Default::default()
            }
            .into(),
            symlink_target: metadata
                .is_symlink()
                .then(|| text(&fs::canonicalize(path).unwrap_or_else(|_| path.into()))),
            is_symlink: metadata.is_symlink(),
            metadata: read_metadata(path).into_iter().collect(),
            ..Default::default()
        })
    }
}

/// Formats the file's type and mode as Go's `FileMode` does, for example `drwxr-xr-x`.
fn permissions(metadata: &fs::Metadata) -> String {
    let kind = metadata.file_type();
    let mode = metadata.mode();
    let marks = [
        (kind.is_dir(), 'd'),
        (kind.is_symlink(), 'L'),
        (kind.is_block_device() || kind.is_char_device(), 'D'),
        (kind.is_fifo(), 'p'),
        (kind.is_socket(), 'S'),
        (mode & 0o4000 != 0, 'u'),
        (mode & 0o2000 != 0, 'g'),
        (kind.is_char_device(), 'c'),
        (mode & 0o1000 != 0, 't'),
    ];
    let marks: String = marks
        .iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, mark)| mark)
        .collect();
    let bits = "rwxrwxrwx".chars().enumerate().map(|(index, bit)| {
        if mode & (0o400 >> index) == 0 {
            '-'
        } else {
            bit
        }
    });
    if marks.is_empty() { "-" } else { &marks }
        .chars()
        .chain(bits)
        .collect()
}

/// Returns the keys of the file's metadata, without `ATTRIBUTE_PREFIX`.
fn metadata_keys(path: &Path) -> Vec<String> {
    let mut names = [0; 4 * METADATA_LIMIT];
    let length = rustix::fs::listxattr(path, &mut names[..]).unwrap_or(0);
    let names = names[..length]
        .split(|byte| *byte == 0)
        .filter_map(|name| str::from_utf8(name).ok());
    names
        .filter_map(|name| Some(name.strip_prefix(ATTRIBUTE_PREFIX)?.to_owned()))
        .collect()
}

fn read_metadata(path: &Path) -> Pairs {
    let read = |key: String| {
        let mut value = [0; METADATA_LIMIT];
        let length =
            rustix::fs::getxattr(path, format!("{ATTRIBUTE_PREFIX}{key}"), &mut value[..]).ok()?;
        Some((key, String::from_utf8_lossy(&value[..length]).into_owned()))
    };
    metadata_keys(path).into_iter().filter_map(read).collect()
}

/// Replaces all of a file's metadata. `file` must be `path`, opened for writing.
pub fn replace_metadata(file: &File, path: &Path, metadata: &Pairs) -> io::Result<()> {
    for key in metadata_keys(path) {
        rustix::fs::fremovexattr(file, format!("{ATTRIBUTE_PREFIX}{key}"))?;
    }
    for (key, value) in metadata {
        rustix::fs::fsetxattr(
            file,
            format!("{ATTRIBUTE_PREFIX}{key}"),
            value.as_bytes(),
            XattrFlags::empty(),
        )?;
    }
    Ok(())
}
