//! Turns blocking writes into the body of an upload request, for single files and for archives. The
//! local files are read on a separate thread, and a bounded channel keeps that thread from reading
//! faster than the data is sent.

use std::{
    io::{self, BufWriter, Read, Write},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use tokio::sync::mpsc;

use super::CHUNK_SIZE;
use crate::{
    base::{Result, messages},
    client::Sandbox,
    ui::Progress,
};

/// The writer whose bytes become the request's body.
pub type Pipe = BufWriter<ChannelWriter>;

/// Sends each write to the request. A write fails with `BrokenPipe` once the request has ended.
pub struct ChannelWriter(mpsc::Sender<io::Result<Bytes>>);

impl Write for ChannelWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Uploads what `write` writes to the file `remote`. `write` runs again for each retry. If it
/// fails, its error is returned and the request is aborted, so that a partial file is never taken
/// for a whole one.
pub async fn upload(
    sandbox: &Sandbox,
    remote: &str,
    length: Option<u64>,
    write: impl Fn(&mut Pipe) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let write = Arc::new(write);
    let local_failure = Arc::new(OnceLock::new());
    let contents = || {
        if let Some(failure) = local_failure.get() {
            return Err(crate::base::Error::clone(failure));
        }
        let (sender, mut receiver) = mpsc::channel(4);
        let write = write.clone();
        let local_failure = local_failure.clone();
        tokio::task::spawn_blocking(move || {
            let mut pipe = BufWriter::with_capacity(CHUNK_SIZE, ChannelWriter(sender.clone()));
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

/// A reader that adds what it reads to a progress bar. If it is given a length, it yields exactly
/// that many bytes or an error.
pub struct ProgressReader<'a, R> {
    file: io::Take<R>,
    exact: bool,
    progress: &'a Progress,
}

impl<'a, R: Read> ProgressReader<'a, R> {
    pub fn new(file: R, length: Option<u64>, progress: &'a Progress) -> Self {
        Self {
            file: file.take(length.unwrap_or(u64::MAX)),
            exact: length.is_some(),
            progress,
        }
    }
}

impl<R: Read> Read for ProgressReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if length == 0 && !buffer.is_empty() && self.exact && self.file.limit() > 0 {
            return Err(io::Error::other(messages::file_shrank()));
        }
        self.progress.add(length);
        Ok(length)
    }
}
