//! Unpacks one layer, in the helper. That is confined to the layer's own directory first, so no
//! name or link in the archive can lead anywhere else.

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

const LIMIT_GIB: u64 = 32;
const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..opq";

#[derive(Serialize, Deserialize)]
pub struct Layer {
    /// Of the archive once it is decompressed.
    pub digest: String,
    /// Of the archive as it comes.
    pub length: u64,
    pub ids: Ids,
}

impl Layer {
    /// `None` if the digest is malformed. The same files are another layer under other ids.
    pub fn directory_name(digest: &str, ids: Ids) -> Option<String> {
        let hex = digest
            .strip_prefix("sha256:")
            .filter(|hex| hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit()))?;
        Some(match ids {
            Ids::Single => hex.into(),
            Ids::Range { uid, .. } => format!("{hex}-{uid}"),
        })
    }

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

    /// Layers are shared by digest, so one that lied about its own could pass for another.
    fn extract(&self, archive: File) -> io::Result<()> {
        let mut packed = BufReader::with_capacity(256 << 10, archive.take(self.length));
        let plain: Box<dyn Read> = match packed.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            // A zstd stream opens with a data frame or a skippable one. `zstd:chunked` layers have many of both.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(packed)?)
            }
            _ => Box::new(packed),
        };
        let ration = TarHeaderLimit::new();
        let mut archive =
            tar::Archive::new(ration.limit(Hashing(plain.take(LIMIT_GIB << 30), Hasher::new())));
        archive.set_preserve_permissions(true);
        let added = archive
            .entries()?
            .try_for_each(|entry| self.add(entry.inspect(|entry| ration.allow(entry.size()))?));
        let mut rest = archive.into_inner().inner;
        let added = added.and_then(|()| io::copy(&mut rest, &mut io::sink()));
        if rest.0.limit() == 0 {
            return Err(io::Error::other(messages::larger_than(format_args!(
                "{LIMIT_GIB} GiB"
            ))));
        }
        added?;
        if self.digest == format!("sha256:{}", rest.1.finish()) {
            Ok(())
        } else {
            Err(io::Error::other(messages::digest_differs()))
        }
    }

    fn add(&self, mut entry: tar::Entry<'_, impl Read>) -> io::Result<()> {
        let path = absolute(&entry.path()?)?;
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(());
        };
        fs::create_dir_all(parent)?;
        // What an image says with a name, an overlay says with an attribute or a device.
        match name.to_str().and_then(|name| name.strip_prefix(WHITEOUT)) {
            Some(OPAQUE) => {
                return Ok(rustix::fs::setxattr(
                    parent,
                    "user.overlay.opaque",
                    b"y",
                    XattrFlags::empty(),
                )?);
            }
            Some(gone) => {
                let made = rustix::fs::mknodat(
                    CWD,
                    parent.join(gone),
                    FileType::CharacterDevice,
                    Mode::empty(),
                    0,
                );
                return made.or_else(|cause| {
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
        if let Ids::Range { count, .. } = self.ids {
            let id = |id: io::Result<u64>| {
                id.ok()
                    .and_then(|id| u32::try_from(id).ok())
                    .filter(|id| *id < count)
            };
            lchown(&path, id(header.uid()), id(header.gid()))?;
        }
        Ok(())
    }
}

fn absolute(path: &Path) -> io::Result<PathBuf> {
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::other(messages::entry_escapes(path.display())));
    }
    Ok(Path::new("/").join(path).components().collect())
}
