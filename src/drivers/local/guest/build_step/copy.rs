//! Unpacks the archive of a build's `COPY` step at its destination, inside the step's sandbox.
//!
//! The archive's names are relative to the build's context, so each starts with the source's own
//! path. A source that is a directory is merged into the destination. A file goes to the destination,
//! or into it if that is a directory or ends with a slash.

use std::{
    fs::{self, Permissions},
    io::{self, BufRead, Read},
    os::unix::fs::{PermissionsExt, lchown},
    path::{Component, Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tar::EntryType;

use super::find_user;
use crate::{
    base::messages,
    drivers::local::{
        guest::{Guest, users::User},
        images::Image,
    },
};

const GZIP_MAGIC: u8 = 0x1f;

#[derive(Serialize, Deserialize)]
pub struct CopyFiles {
    /// How many leading parts of a name in the archive are the source's path.
    pub source_depth: usize,
    pub destination: String,
    /// `USER` or `USER:GROUP`, by name or by number.
    pub owner: String,
    pub mode: Option<u32>,
}

impl CopyFiles {
    pub fn unpack(&self, guest: &Guest, archive: &mut impl BufRead) -> io::Result<()> {
        let owner = self.find_owner(guest)?;
        let start = guest.working_directory(&find_user(guest, None)?);
        let destination = start.join(&self.destination);
        let archive: Box<dyn Read> = match archive.fill_buf()?.first() {
            Some(&GZIP_MAGIC) => Box::new(flate2::bufread::MultiGzDecoder::new(archive)),
            _ => Box::new(archive),
        };
        let mut is_empty = true;
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            let name = entry.path()?.into_owned();
            let placed = self.place(&mut entry, &destination, &owner);
            let in_entry = |cause| io::Error::other(format!("{}: {cause}", name.display()));
            is_empty &= !placed.map_err(in_entry)?;
        }
        match is_empty {
            true => Err(io::Error::other(messages::build_files_empty())),
            false => Ok(()),
        }
    }

    fn find_owner(&self, guest: &Guest) -> io::Result<User> {
        let owner = match self.owner.parse::<u32>() {
            Ok(id) => format!("{id}:{id}"),
            Err(_) => self.owner.clone(),
        };
        // The rules of an image allow numbers that no account has.
        let found = User::find(Some(&owner), Some(&Image::default()), guest.ids);
        found.map_err(|cause| io::Error::other(cause.message.unwrap_or_default()))
    }

    /// Returns where the entry `name` goes, or `None` for a directory above the source.
    fn target(
        &self,
        name: &Path,
        is_directory: bool,
        destination: &Path,
    ) -> io::Result<Option<PathBuf>> {
        let parts = name.components().filter(|part| *part != Component::CurDir);
        let parts: Vec<_> = parts.collect();
        if !parts
            .iter()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(io::Error::other(messages::build_entry_unusable()));
        }
        let is_container = self.destination.ends_with('/') || destination.is_dir();
        let below = match parts.get(self.source_depth..) {
            Some([]) if !is_directory && is_container => &parts[parts.len().saturating_sub(1)..],
            Some(below) => below,
            None => return Ok(None),
        };
        Ok(Some(
            destination
                .components()
                .chain(below.iter().copied())
                .collect(),
        ))
    }

    /// Writes one entry, and returns whether it belongs to the source.
    fn place(
        &self,
        entry: &mut tar::Entry<'_, impl Read>,
        destination: &Path,
        owner: &User,
    ) -> io::Result<bool> {
        let unusable = || io::Error::other(messages::build_entry_unusable());
        let kind = entry.header().entry_type();
        let Some(target) = self.target(&entry.path()?, kind.is_dir(), destination)? else {
            return Ok(false);
        };
        // A directory that exists, such as `/` or `/usr`, keeps its owner and its mode.
        if kind.is_dir() && target.is_dir() {
            return Ok(true);
        }
        owner.make_directories(target.parent().unwrap_or(&target))?;
        // Whatever keeps the old file from being removed also makes the next call fail.
        _ = fs::remove_file(&target);
        match kind {
            EntryType::Directory => fs::create_dir(&target)?,
            EntryType::Link => {
                let original = entry.link_name()?.ok_or_else(unusable)?;
                let original = self.target(&original, false, destination)?;
                fs::hard_link(original.ok_or_else(unusable)?, &target)?;
            }
            EntryType::Regular | EntryType::GNUSparse | EntryType::Symlink => {
                _ = entry.unpack(&target)?
            }
            _ => return Err(unusable()),
        }
        let (uid, gid) = owner.owner();
        lchown(&target, uid, gid)?;
        // The mode comes after the owner, because a change of owner clears the set-user-id bit.
        if !target.is_symlink() {
            let mode = self.mode.map_or(entry.header().mode(), Ok)?;
            fs::set_permissions(&target, Permissions::from_mode(mode & 0o7777))?;
        }
        Ok(true)
    }
}
