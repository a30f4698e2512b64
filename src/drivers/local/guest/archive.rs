//! Streams the sandbox's own files as a tar archive. The local driver requests it from the guest
//! (the sandbox's pid 1) to make a snapshot or a fork.
//!
//! While the archive is written, the sandbox's processes are stopped and requests for changes wait,
//! so no file changes as it is read. A new file that is still being uploaded is left out.

use std::{collections::HashMap, io, os::unix::fs::MetadataExt, sync::Arc};

use axum::{body::Body, extract::State};
use futures::{StreamExt, TryFutureExt};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::{Frozen, Guest};

const CHUNK_SIZE: usize = 256 << 10;

/// Freezes the sandbox and returns the archive as a response body.
pub async fn stream(State(guest): State<Arc<Guest>>) -> Body {
    let exclusive = guest.changes.clone().write_owned().await;
    let (writer, reader) = tokio::io::duplex(CHUNK_SIZE);
    let frozen = Frozen::new(&guest);
    let writer = io::BufWriter::with_capacity(CHUNK_SIZE, SyncIoBridge::new(writer));
    let packing = tokio::task::spawn_blocking(move || {
        let _exclusive = exclusive;
        pack(&frozen, writer)
    });
    // A failure aborts the body, so that the driver never keeps a partial archive as a snapshot.
    let outcome = packing
        .map_err(io::Error::other)
        .and_then(async |packed| packed.map(|()| bytes::Bytes::new()));
    Body::from_stream(
        ReaderStream::with_capacity(reader, CHUNK_SIZE).chain(futures::stream::once(outcome)),
    )
}

/// Writes the files, directories and links under `/` to `writer`, skipping the mount points.
fn pack(Frozen(guest): &Frozen, writer: impl io::Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(writer);
    archive.follow_symlinks(false);
    let mut first_path_by_inode = HashMap::new();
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
            // An interrupted upload removes its file without waiting for the snapshot.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            metadata => metadata?,
        };
        let name = path.strip_prefix("/").unwrap_or(path);
        let is_hard_linked = metadata.is_file() && metadata.nlink() > 1;
        match is_hard_linked.then(|| {
            first_path_by_inode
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
