//! Uploads a file to a service that limits the size of a request. [`Sandbox::write_file`] calls it.
//!
//! The parts go into a directory beside the destination, a few at a time, and each is retried
//! separately. `join_parts.sh` then runs in the sandbox to join them and rename the result, so the
//! destination is either complete or untouched.

use std::{io, pin::pin, time::Duration};

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::{
    Sandbox,
    process::{Channel, Event, Launch},
};
use crate::base::{Result, error, messages, secret::random_hex, values::RemotePath};

/// The suffix that turns a destination's path into the directory for its parts.
pub const PARTS_SUFFIX: &str = ".abx-parts";
/// The largest part, in bytes. An upload holds at most [`PARTS_IN_FLIGHT`] times this in memory.
const MAX_PART_SIZE: u64 = 4 << 20;
/// The first part of contents whose length is unknown. They may be slow to come, as a compressed
/// archive is, and nothing is sent until this part is full.
const FIRST_STREAMED_PART_SIZE: usize = 1 << 20;
const PARTS_IN_FLIGHT: usize = 4;
/// A part is written to the connection in pieces of this size, so that a slow link shows progress
/// and is not reported as stalled.
const PIECE_SIZE: usize = 64 << 10;
const JOIN_SCRIPT: &str = include_str!("join_parts.sh");
/// The exit status by which the join script asks to be run again as root. It then prints the
/// destination's absolute path on stderr.
const NEEDS_ROOT: u8 = 77;
const MAX_STDERR_SIZE: usize = 4096;
/// How long to try removing the parts of a failed upload. It is short because the network may be
/// what failed.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(3);

impl Sandbox {
    /// Returns the size of each part, or `None` if files are sent in one request. A part is at most
    /// half the request limit, which leaves room for any encoding.
    pub fn part_size(&self) -> Option<usize> {
        // A plugin's sandbox takes each file in one message, and its paths may mean nothing to a script.
        let limit = self
            .request_limit
            .filter(|_| self.capabilities.file_scripts)?;
        Some((limit / 2).min(MAX_PART_SIZE) as usize)
    }

    /// Uploads `contents` in parts. Contents that fit into one part are written directly to `path`.
    pub(super) async fn write_in_parts(
        &self,
        path: &str,
        length: Option<u64>,
        part_size: usize,
        contents: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<()> {
        let first_size = match length {
            Some(_) => part_size,
            None => part_size.min(FIRST_STREAMED_PART_SIZE),
        };
        let parts = split_into_parts(contents, first_size, part_size)
            .map_err(|cause| error::local_file_failed(path, cause));
        let mut parts = pin!(parts.fuse());
        let (first, has_more) = parts.try_next().await?.unwrap_or_default();
        if !has_more {
            return self.write_part(path, first).await;
        }
        let parts = stream::iter([Ok(first)]).chain(parts.map_ok(|(part, _)| part));
        let directory = format!("{path}{PARTS_SUFFIX}");
        let outcome = self.send_and_join(path, &directory, parts).await;
        if outcome.is_err() {
            _ = tokio::time::timeout(CLEANUP_TIMEOUT, self.remove(&directory)).await;
        }
        outcome
    }

    async fn send_and_join(
        &self,
        path: &str,
        directory: &str,
        parts: impl Stream<Item = Result<Bytes>>,
    ) -> Result<()> {
        // Two uploads to one path share the directory, and must not take each other's parts.
        let prefix = random_hex::<6>()?;
        self.make_dir(directory).await?;
        let send = async |(number, part): (usize, Result<Bytes>)| {
            let part = part?;
            let length = part.len() as u64;
            self.write_part(&format!("{directory}/{prefix}-{number}"), part)
                .await
                .map(|()| length)
        };
        let mut sent = pin!(
            parts
                .enumerate()
                .map(send)
                .buffer_unordered(PARTS_IN_FLIGHT)
        );
        let mut count = 0_u64;
        let mut size = 0;
        while let Some(length) = sent.try_next().await? {
            count += 1;
            size += length;
        }

        let destination = path
            .parse::<RemotePath>()
            .map_err(error::malformed_reply)?
            .for_script();
        let arguments = |destination| {
            [
                destination,
                PARTS_SUFFIX.into(),
                prefix.clone(),
                count.to_string(),
                size.to_string(),
            ]
        };
        let (mut status, mut output) = self.run_join(arguments(destination)).await?;
        // envd, the sandbox's daemon, writes files as root. An upload in parts must be able to
        // write to the same places.
        if status == NEEDS_ROOT {
            (status, output) = self
                .as_user(Some("root"))
                .run_join(arguments(output))
                .await?;
        }
        match output.lines().next() {
            _ if status == 0 => Ok(()),
            Some(message) => Err(error::parts_not_joined(path, message)),
            None => Err(error::parts_not_joined(path, messages::exit_status(status))),
        }
    }

    async fn write_part(&self, path: &str, part: Bytes) -> Result<()> {
        let pieces = || {
            let pieces: Vec<_> = part
                .chunks(PIECE_SIZE)
                .map(|piece| Ok(part.slice_ref(piece)))
                .collect();
            Ok(stream::iter(pieces))
        };
        self.write_in_one_request(path, Some(part.len() as u64), pieces)
            .await
    }

    /// Runs the join script in the sandbox, and returns its exit status and its stderr.
    async fn run_join(&self, arguments: [String; 5]) -> Result<(u8, String)> {
        let launch = Launch {
            program: "/bin/sh".into(),
            args: ["-c", JOIN_SCRIPT, "abx"]
                .map(String::from)
                .into_iter()
                .chain(arguments)
                .collect(),
            cwd: Some("/".into()),
            stdin: Some(false),
            ..Launch::default()
        };
        let mut running = self.start(launch).await?;
        let mut stderr = Vec::new();
        loop {
            match running.next_without_reattach().await? {
                Event::End(status) => {
                    return Ok((status, String::from_utf8_lossy(&stderr).into_owned()));
                }
                Event::Output(Channel::Stderr, bytes) if stderr.len() < MAX_STDERR_SIZE => {
                    stderr.extend(bytes)
                }
                Event::Output(..) => {}
            }
        }
    }
}

/// Regroups a stream into parts that double from `first_size` up to `size` bytes, and a shorter last
/// one. Each comes with whether another follows.
fn split_into_parts(
    contents: impl Stream<Item = io::Result<Bytes>>,
    first_size: usize,
    size: usize,
) -> impl Stream<Item = io::Result<(Bytes, bool)>> {
    stream::try_unfold(
        (Box::pin(contents.fuse()), Bytes::new(), first_size),
        move |(mut contents, mut chunk, wanted)| async move {
            let mut part = BytesMut::new();
            // A chunk that is left over shows that another part follows.
            while chunk.is_empty() || part.len() < wanted {
                if chunk.is_empty() {
                    let Some(next) = contents.try_next().await? else {
                        break;
                    };
                    chunk = next;
                }
                part.extend_from_slice(&chunk.split_to(chunk.len().min(wanted - part.len())));
            }
            let item = (part.freeze(), !chunk.is_empty());
            let next_size = size.min(2 * wanted);
            Ok((!item.0.is_empty()).then_some((item, (contents, chunk, next_size))))
        },
    )
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Returns the parts, each with a `+` if it says that another follows.
    fn parts_of(chunks: &[&'static str], first_size: usize, size: usize) -> String {
        let contents = stream::iter(chunks.iter().map(|chunk| Ok(Bytes::from(*chunk))));
        split_into_parts(contents, first_size, size)
            .map_ok(|(part, has_more)| {
                String::from_utf8_lossy(&part).into_owned() + if has_more { "+" } else { "." }
            })
            .try_collect()
            .now_or_never()
            .unwrap()
            .unwrap()
    }

    #[test]
    fn chunks_of_any_size_become_full_parts_and_a_rest() {
        assert_eq!(
            parts_of(&["a", "", "bcdefgh", "ij"], 3, 3),
            "abc+def+ghi+j."
        );
        assert_eq!(parts_of(&["abc", "", "def", ""], 3, 3), "abc+def.");
        assert_eq!(parts_of(&["abcdefgh"], 1, 3), "a+bc+def+gh.");
        assert_eq!(parts_of(&["abc"], 3, 3), "abc.");
        assert_eq!(parts_of(&[], 3, 3), "");
    }
}
