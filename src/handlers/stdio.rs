//! Async access to abx's standard streams as raw bytes, for the `exec`, terminal and MCP handlers.
//! Reading and writing each have their own thread, because a blocking call can be neither polled
//! nor cancelled. Bounded queues give back-pressure, so a slow consumer slows the producer.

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

const CHUNK_BYTES: usize = 64 << 10;
const QUEUED_CHUNKS: usize = 16;

/// Reads stdin on a background thread.
pub struct Reader(mpsc::Receiver<io::Result<Vec<u8>>>);

impl Reader {
    pub fn start() -> Result<Self> {
        let mut stdin = unbuffered(io::stdin()).map_err(error::system_failure)?;
        let (sender, receiver) = mpsc::channel(QUEUED_CHUNKS);
        let read = move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            loop {
                let chunk =
                    match retry_io(&mut stdin, false, |stdin| read_input(stdin, &mut buffer)) {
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

    /// Waits for input and returns what has arrived, up to about `most` bytes. Returns `None` at
    /// EOF.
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

/// Reads from stdin. A Windows console would give bytes in its own code page, so it is read through
/// Rust's `Stdin`, which gives UTF-8.
fn read_input(stdin: &mut File, buffer: &mut [u8]) -> io::Result<usize> {
    const CTRL_Z: u8 = 0x1a;
    if !(cfg!(windows) && io::IsTerminal::is_terminal(stdin)) {
        return stdin.read(buffer);
    }
    match io::stdin().read(buffer)? {
        // `Stdin` takes Ctrl-Z for the end of the input, but in raw mode it is a key like any other.
        0 if crossterm::terminal::is_raw_mode_enabled()? => {
            buffer[0] = CTRL_Z;
            Ok(1)
        }
        length => Ok(length),
    }
}

/// Writes stdout and stderr on a background thread. They share one queue, so that their order is
/// kept when both go to the same terminal or file.
pub struct Writer {
    queue: mpsc::Sender<(Channel, Vec<u8>)>,
    /// The thread's result. It is `None` once [`Self::failure`] has reported it.
    outcome: Option<oneshot::Receiver<io::Result<()>>>,
}

impl Writer {
    pub fn start() -> Result<Self> {
        let streams =
            unbuffered(io::stdout()).and_then(|stdout| Ok([stdout, unbuffered(io::stderr())?]));
        let mut streams = streams.map_err(error::system_failure)?;
        let (queue, mut receiver) = mpsc::channel::<(Channel, Vec<u8>)>(QUEUED_CHUNKS);
        let (outcome_sender, outcome) = oneshot::channel();
        let mut drain = move || {
            while let Some((channel, bytes)) = receiver.blocking_recv() {
                let stream = &mut streams[usize::from(channel == Channel::Stderr)];
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    rest = &rest[retry_io(stream, true, |stream| stream.write(rest))?..];
                }
            }
            Ok(())
        };
        thread::Builder::new()
            .spawn(move || outcome_sender.send(drain()))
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

/// Returns whether stdin is anything but a terminal or the null device.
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

/// Runs `attempt` until it is neither interrupted nor would block, polling `file` in the latter
/// case. Another program may have left the stream non-blocking, as Node does.
#[cfg_attr(not(unix), allow(unused_variables))]
fn retry_io<T>(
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
