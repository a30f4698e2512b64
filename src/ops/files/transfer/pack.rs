//! Reads local files for an upload, on a thread of their own and no faster than they are sent.

use std::{
    io::{self, BufWriter, Read, Write},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use tokio::sync::mpsc;

use super::CHUNK;
use crate::{
    base::{Result, messages},
    client::Sandbox,
    ui::Progress,
};

pub type Pipe = BufWriter<Chunks>;

pub struct Chunks(mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Uploads what `write` writes. It runs again for each new try. If it fails, the request is
/// broken off, so that a part is never taken for the whole, and its error is the one reported.
pub async fn upload(
    sandbox: &Sandbox,
    remote: &str,
    length: Option<u64>,
    write: impl Fn(&mut Pipe) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let (write, local_failure) = (Arc::new(write), Arc::new(OnceLock::new()));
    let contents = || {
        if let Some(failure) = local_failure.get() {
            return Err(crate::base::Error::clone(failure));
        }
        let ((sender, mut receiver), write, local_failure) =
            (mpsc::channel(4), write.clone(), local_failure.clone());
        tokio::task::spawn_blocking(move || {
            let mut pipe = BufWriter::with_capacity(CHUNK, Chunks(sender.clone()));
            match write(&mut pipe) {
                Ok(()) => _ = pipe.flush(),
                Err(failure) if !sender.is_closed() => {
                    _ = local_failure.set(failure);
                    _ = sender.blocking_send(Err(io::ErrorKind::Other.into()));
                }
                Err(_) => {}
            }
        });
        Ok(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx)))
    };
    let outcome = sandbox.write_file(remote, length, contents).await;
    local_failure.get().cloned().map_or(outcome, Err)
}

/// Counts what is read, and yields exactly the length that was announced or an error.
pub struct Measured<'a, R> {
    file: io::Take<R>,
    exact: bool,
    progress: &'a Progress,
}

impl<'a, R: Read> Measured<'a, R> {
    pub fn new(file: R, length: Option<u64>, progress: &'a Progress) -> Self {
        Self {
            file: file.take(length.unwrap_or(u64::MAX)),
            exact: length.is_some(),
            progress,
        }
    }
}

impl<R: Read> Read for Measured<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if length == 0 && !buffer.is_empty() && self.exact && self.file.limit() > 0 {
            return Err(io::Error::other(messages::file_shrank()));
        }
        self.progress.add(length);
        Ok(length)
    }
}
