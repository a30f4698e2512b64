//! The sandbox's own files as a tar stream, for a snapshot or a fork. Its processes stand still
//! meanwhile, so the files agree with each other.

use std::{io, sync::Arc};

use axum::{body::Body, extract::State};
use futures::{StreamExt, TryFutureExt};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::{Frozen, Guest};

const CHUNK: usize = 256 << 10;

pub async fn stream(State(guest): State<Arc<Guest>>) -> Body {
    let (writer, reader) = tokio::io::duplex(CHUNK);
    let (frozen, writer) = (Frozen::new(&guest), io::BufWriter::with_capacity(CHUNK, SyncIoBridge::new(writer)));
    let packing = tokio::task::spawn_blocking(move || pack(&frozen, writer));
    // A failure breaks the body off, so that a part is never kept as a snapshot.
    let verdict = packing.map_err(io::Error::other).and_then(async |packed| packed.map(|()| bytes::Bytes::new()));
    Body::from_stream(ReaderStream::with_capacity(reader, CHUNK).chain(futures::stream::once(verdict)))
}

fn pack(Frozen(guest): &Frozen, writer: impl io::Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(writer);
    archive.follow_symlinks(false);
    let is_own = |entry: &walkdir::DirEntry| !guest.mount_points.iter().any(|point| point == entry.path());
    for entry in walkdir::WalkDir::new("/").min_depth(1).into_iter().filter_entry(is_own) {
        let entry = entry?;
        let (kind, path) = (entry.file_type(), entry.path());
        if kind.is_file() || kind.is_dir() || kind.is_symlink() {
            archive.append_path_with_name(path, path.strip_prefix("/").unwrap_or(path))?;
        }
    }
    archive.into_inner()?.flush()
}
