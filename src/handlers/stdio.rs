//! The standard streams as bytes, with back-pressure. Each direction has a thread of its own,
//! because a blocking read or write can be neither polled nor cancelled.

use std::{
    fs::File,
    io::{self, Read, Write},
    thread,
};

use tokio::sync::{mpsc, oneshot};

use crate::{
    base::{Result, error},
    client::process::Channel,
    os::standard_streams::unbuffered,
    ui::write_error,
};

const CHUNK: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 16;

pub struct Reader(mpsc::Receiver<io::Result<Vec<u8>>>);

impl Reader {
    pub fn start() -> Result<Self> {
        let mut stdin = unbuffered(io::stdin()).map_err(error::system_failure)?;
        let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
        let read = move || {
            let mut buffer = vec![0; CHUNK];
            loop {
                let chunk = match patiently(&mut stdin, false, |stdin| stdin.read(&mut buffer)) {
                    Ok(0) => return,
                    read => read.map(|length| buffer[..length].to_vec()),
                };
                if chunk.is_err() | sender.blocking_send(chunk).is_err() {
                    return;
                }
            }
        };
        thread::Builder::new()
            .spawn(read)
            .map_err(error::system_failure)?;
        Ok(Self(receiver))
    }

    /// What has arrived, up to about `most` bytes; `None` at EOF.
    pub async fn next(&mut self, most: usize) -> io::Result<Option<Vec<u8>>> {
        let Some(mut batch) = self.0.recv().await.transpose()? else {
            return Ok(None);
        };
        while batch.len() < most
            && let Ok(chunk) = self.0.try_recv()
        {
            batch.extend(chunk?);
        }
        Ok(Some(batch))
    }
}

/// One queue for both streams keeps their order where they lead to the same place.
pub struct Writer {
    queue: mpsc::Sender<(Channel, Vec<u8>)>,
    outcome: Option<oneshot::Receiver<io::Result<()>>>,
}

impl Writer {
    pub fn start() -> Result<Self> {
        let streams =
            unbuffered(io::stdout()).and_then(|stdout| Ok([stdout, unbuffered(io::stderr())?]));
        let mut streams = streams.map_err(error::system_failure)?;
        let ((queue, mut queued), (report, outcome)) = (
            mpsc::channel::<(Channel, Vec<u8>)>(CHUNKS_AHEAD),
            oneshot::channel(),
        );
        let mut drain = move || {
            while let Some((channel, bytes)) = queued.blocking_recv() {
                let (stream, mut rest) = (
                    &mut streams[usize::from(channel == Channel::Stderr)],
                    &bytes[..],
                );
                while !rest.is_empty() {
                    rest = &rest[patiently(stream, true, |stream| stream.write(rest))?..];
                }
            }
            Ok(())
        };
        thread::Builder::new()
            .spawn(move || report.send(drain()))
            .map_err(error::system_failure)?;
        Ok(Self {
            queue,
            outcome: Some(outcome),
        })
    }

    pub async fn write(&mut self, channel: Channel, bytes: Vec<u8>) -> Result<()> {
        match self.queue.send((channel, bytes)).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.failure().await),
        }
    }

    /// Waits for a write to fail.
    pub async fn failure(&mut self) -> crate::base::Error {
        let Some(outcome) = &mut self.outcome else {
            return std::future::pending().await;
        };
        let cause = outcome.await.ok().and_then(io::Result::err);
        self.outcome = None;
        write_error(cause.unwrap_or_else(|| io::ErrorKind::WriteZero.into()))
    }

    /// Returns once every byte has been written.
    pub async fn finish(self) -> Result<()> {
        drop(self.queue);
        let Some(outcome) = self.outcome else {
            return Ok(());
        };
        outcome
            .await
            .unwrap_or_else(|_| Err(io::ErrorKind::WriteZero.into()))
            .map_err(write_error)
    }
}

/// Whether stdin is anything but a terminal or the null device.
pub fn stdin_is_piped() -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let Ok(stdin) = unbuffered(io::stdin()).and_then(|stdin| stdin.metadata()) else {
            return false;
        };
        let is_null =
            || std::fs::metadata("/dev/null").map_or(true, |null| null.rdev() == stdin.rdev());
        if stdin.file_type().is_char_device() && is_null() {
            return false;
        }
    }
    !io::IsTerminal::is_terminal(&io::stdin())
}

/// Another program may have left the stream non-blocking; Node does.
#[cfg_attr(not(unix), allow(unused_variables))]
fn patiently<T>(
    file: &mut File,
    writing: bool,
    mut attempt: impl FnMut(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    loop {
        match attempt(file) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            #[cfg(unix)]
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                use rustix::event::{PollFd, PollFlags, poll};
                _ = poll(
                    &mut [PollFd::new(
                        file,
                        if writing {
                            PollFlags::OUT
                        } else {
                            PollFlags::IN
                        },
                    )],
                    None,
                );
            }
            outcome => return outcome,
        }
    }
}
