//! Describes files as envd does, and keeps their metadata in extended attributes.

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
pub const METADATA_LIMIT: usize = 4096;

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

    pub fn entry(&self, path: &Path) -> io::Result<EntryInfo> {
        let own = fs::symlink_metadata(path)?;
        let target = if own.is_symlink() {
            fs::metadata(path).ok()
        } else {
            Some(own.clone())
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
            size: own.len() as i64,
            mode: target.map_or(0, |target| target.mode() & 0o777),
            permissions: permissions(&own),
            owner: self.users.name_of(own.uid()),
            group: self.groups.name_of(own.gid()),
            modified_time: Timestamp {
                seconds: own.mtime(),
                nanos: own.mtime_nsec() as i32,
                ..Default::default()
            }
            .into(),
            symlink_target: own
                .is_symlink()
                .then(|| text(&fs::canonicalize(path).unwrap_or_else(|_| path.into()))),
            is_symlink: own.is_symlink(),
            metadata: read_metadata(path).into_iter().collect(),
            ..Default::default()
        })
    }
}

/// In Go's notation.
fn permissions(metadata: &fs::Metadata) -> String {
    let (kind, mode) = (metadata.file_type(), metadata.mode());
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
        .filter(|(holds, _)| *holds)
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

fn keys(path: &Path) -> Vec<String> {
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
    keys(path).into_iter().filter_map(read).collect()
}

/// `file` is `path`, opened for writing.
pub fn replace_metadata(file: &File, path: &Path, metadata: &Pairs) -> io::Result<()> {
    for key in keys(path) {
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
