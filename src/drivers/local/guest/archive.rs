//! The sandbox's own files as a tar stream, for a snapshot or a fork. Meanwhile its processes
//! stand still and its clients wait, so no file changes under the packer. A file that is still
//! being uploaded is left out.

use std::{collections::HashMap, io, os::unix::fs::MetadataExt, sync::Arc};

use axum::{body::Body, extract::State};
use futures::{StreamExt, TryFutureExt};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::{Frozen, Guest};

const CHUNK: usize = 256 << 10;

pub async fn stream(State(guest): State<Arc<Guest>>) -> Body {
    let turn = guest.changes.clone().write_owned().await;
    let (writer, reader) = tokio::io::duplex(CHUNK);
    let (frozen, writer) = (
        Frozen::new(&guest),
        io::BufWriter::with_capacity(CHUNK, SyncIoBridge::new(writer)),
    );
    let packing = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        pack(&frozen, writer)
    });
    // A failure breaks the body off, so that a part is never kept as a snapshot.
    let verdict = packing
        .map_err(io::Error::other)
        .and_then(async |packed| packed.map(|()| bytes::Bytes::new()));
    Body::from_stream(
        ReaderStream::with_capacity(reader, CHUNK).chain(futures::stream::once(verdict)),
    )
}

fn pack(Frozen(guest): &Frozen, writer: impl io::Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(writer);
    archive.follow_symlinks(false);
    let mut first_names = HashMap::new();
    let is_own =
        |entry: &walkdir::DirEntry| !guest.mount_points.iter().any(|point| point == entry.path());
    let unfinished = guest.unfinished_uploads.inodes();
    for entry in walkdir::WalkDir::new("/")
        .min_depth(1)
        .into_iter()
        .filter_entry(is_own)
    {
        let entry = entry?;
        let path = entry.path();
        let metadata = match path.symlink_metadata() {
            Ok(metadata) if unfinished.contains(&(metadata.dev(), metadata.ino())) => continue,
            // An upload that is cut off removes its file without waiting for the snapshot.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            metadata => metadata?,
        };
        let name = path.strip_prefix("/").unwrap_or(path);
        let has_other_names = metadata.is_file() && metadata.nlink() > 1;
        match has_other_names.then(|| {
            first_names
                .entry(metadata.ino())
                .or_insert_with(|| name.to_owned())
        }) {
            Some(first) if first != name => {
                let mut header = tar::Header::new_gnu();
                header.set_metadata(&metadata);
                header.set_entry_type(tar::EntryType::Link);
                header.set_size(0);
                archive.append_link(&mut header, name, first)?;
            }
            _ if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() => {
                archive.append_path_with_name(path, name)?
            }
            _ => {}
        }
    }
    archive.into_inner()?.flush()
}
