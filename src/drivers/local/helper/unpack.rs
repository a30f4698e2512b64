//! Unpacks one layer of an OCI image. It runs in a helper process, which `images` starts with
//! `Job::Unpack`. The helper first calls `chroot` on the layer's own directory, so no path or link
//! in the archive can lead anywhere else.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::{PermissionsExt, lchown},
    path::{Component, Path, PathBuf},
};

use rustix::fs::{CWD, FileType, Mode, XattrFlags};
use serde::{Deserialize, Serialize};
use tar::EntryType;

use super::isolation_step;
use crate::{
    base::{
        digest::{Hasher, Hashing},
        messages,
    },
    drivers::local::{linux::ids::Ids, state::store::FILES},
    formats::tar_limit::TarHeaderLimit,
};

/// The limit on the decompressed size of a layer.
const LIMIT_GIB: u64 = 32;
/// The prefix of an entry that deletes a file of a lower layer.
const WHITEOUT: &str = ".wh.";
/// After [`WHITEOUT`], the name of an entry that hides all that lower layers have in its directory.
const OPAQUE: &str = ".wh..opq";

/// Describes the layer archive that a helper is to unpack.
#[derive(Serialize, Deserialize)]
pub struct Layer {
    /// The digest of the archive after decompression.
    pub digest: String,
    /// The length of the archive in bytes, before decompression.
    pub length: u64,
    pub ids: Ids,
}

impl Layer {
    /// Returns the name of the layer's directory, or `None` if the digest is malformed. The name
    /// depends on `ids`, because the same layer has other owners on disk under another id range.
    pub fn directory_name(digest: &str, ids: Ids) -> Option<String> {
        let hex = digest
            .strip_prefix("sha256:")
            .filter(|hex| hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit()))?;
        // The names of format 1 had no word before the number. Those layers lack set-user-id bits.
        Some(match ids {
            Ids::Single => hex.into(),
            Ids::Range { uid, .. } => format!("{hex}-range-{uid}"),
            Ids::RangeWithCaller { uid, .. } => format!("{hex}-caller-{uid}"),
        })
    }

    /// Unpacks `archive` into `fs/root` under the working directory. The process stays in the
    /// `chroot` afterwards.
    pub fn unpack(&self, archive: File) -> io::Result<()> {
        fs::create_dir(FILES)?;
        fs::set_permissions(FILES, Permissions::from_mode(0o777))?;
        std::env::set_current_dir(FILES)?;
        self.ids.become_root()?;
        fs::create_dir("root")?;
        isolation_step("chroot", rustix::process::chroot("root"))?;
        std::env::set_current_dir("/")?;
        self.extract(archive).map_err(|cause| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                crate::base::error::root_cause(&cause),
            )
        })
    }

    /// Decompresses and extracts the archive, and verifies its digest. Layers are shared by digest,
    /// so without that check one layer could pass for another.
    fn extract(&self, archive: File) -> io::Result<()> {
        let mut compressed = BufReader::with_capacity(256 << 10, archive.take(self.length));
        let decompressed: Box<dyn Read> = match compressed.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(compressed)),
            // A zstd stream opens with a data frame or a skippable one. `zstd:chunked` layers have many of both.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(compressed)?)
            }
            _ => Box::new(compressed),
        };
        let header_limit = TarHeaderLimit::new();
        let mut archive = tar::Archive::new(
            header_limit.limit(Hashing(decompressed.take(LIMIT_GIB << 30), Hasher::new())),
        );
        archive.set_preserve_permissions(true);
        let extracted = archive.entries()?.try_for_each(|entry| {
            self.extract_entry(entry.inspect(|entry| header_limit.allow(entry.size()))?)
        });
        // The digest covers the whole stream, so also read what follows the last entry.
        let mut rest = archive.into_inner().inner;
        let extracted = extracted.and_then(|()| io::copy(&mut rest, &mut io::sink()));
        if rest.0.limit() == 0 {
            return Err(io::Error::other(messages::larger_than(format_args!(
                "{LIMIT_GIB} GiB"
            ))));
        }
        extracted?;
        if self.digest == format!("sha256:{}", rest.1.finish()) {
            Ok(())
        } else {
            Err(io::Error::other(messages::digest_differs()))
        }
    }

    fn extract_entry(&self, mut entry: tar::Entry<'_, impl Read>) -> io::Result<()> {
        let path = absolute(&entry.path()?)?;
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(());
        };
        fs::create_dir_all(parent)?;
        // An OCI layer marks deletions with special file names. overlayfs expects an extended
        // attribute for an opaque directory, and a character device 0:0 for a deleted file.
        match name.to_str().and_then(|name| name.strip_prefix(WHITEOUT)) {
            Some(OPAQUE) => {
                return Ok(rustix::fs::setxattr(
                    parent,
                    "user.overlay.opaque",
                    b"y",
                    XattrFlags::empty(),
                )?);
            }
            Some(deleted_name) => {
                let created = rustix::fs::mknodat(
                    CWD,
                    parent.join(deleted_name),
                    FileType::CharacterDevice,
                    Mode::empty(),
                    0,
                );
                return created.or_else(|cause| {
                    if cause == rustix::io::Errno::EXIST {
                        Ok(())
                    } else {
                        Err(cause.into())
                    }
                });
            }
            None => {}
        }
        let header = entry.header().clone();
        match header.entry_type() {
            EntryType::Link => {
                _ = fs::remove_file(&path);
                return fs::hard_link(absolute(&entry.link_name()?.unwrap_or_default())?, path);
            }
            EntryType::Regular
            | EntryType::GNUSparse
            | EntryType::Directory
            | EntryType::Symlink => _ = entry.unpack(&path)?,
            _ => return Ok(()),
        }
        if let Ids::Range { count, .. } | Ids::RangeWithCaller { count, .. } = self.ids {
            let id = |id: io::Result<u64>| {
                id.ok()
                    .and_then(|id| u32::try_from(id).ok())
                    .filter(|id| *id < count)
            };
            lchown(&path, id(header.uid()), id(header.gid()))?;
            // The change of owner has cleared the set-user-id and set-group-id bits.
            if let Ok(mode @ 0o2000..) = header.mode().map(|mode| mode & 0o7777)
                && !header.entry_type().is_symlink()
            {
                fs::set_permissions(&path, Permissions::from_mode(mode))?;
            }
        }
        Ok(())
    }
}

/// Returns an entry's path as an absolute path in the `chroot`. A path with `..` is an error.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::other(messages::entry_escapes(path.display())));
    }
    Ok(Path::new("/").join(path).components().collect())
}
