//! Creates the pipes or the pseudo-terminal that connect the guest (the sandbox's pid 1) to the
//! standard streams of one child process. `Guest::spawn` uses it for every command.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    pipe::{PipeFlags, pipe_with},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{Winsize, tcsetwinsize},
};
use tokio::io::{Interest, unix::AsyncFd};

use crate::{client::envd::process::pty::Size, drivers::local::linux::sys};

/// Both ends of a child's standard streams. The guest's ends are either `stdin` and `outputs`, or
/// `terminal`.
pub struct ChildStdio {
    /// The child's stdin, stdout and stderr. `None` stands for `/dev/null`.
    pub child_ends: [Option<OwnedFd>; 3],
    pub stdin: Option<AsyncPipe>,
    /// The read ends of the child's stdout and stderr.
    pub outputs: Option<[AsyncPipe; 2]>,
    /// The master side of the pseudo-terminal.
    pub terminal: Option<AsyncPipe>,
}

impl ChildStdio {
    pub fn pipes(with_stdin: bool) -> io::Result<Self> {
        let pipe = || pipe_with(PipeFlags::CLOEXEC);
        let (child_stdin, stdin) = with_stdin.then(pipe).transpose()?.unzip();
        let (stdout, child_stdout) = pipe()?;
        let (stderr, child_stderr) = pipe()?;
        Ok(Self {
            child_ends: [child_stdin, Some(child_stdout), Some(child_stderr)],
            stdin: stdin.map(AsyncPipe::new).transpose()?,
            outputs: Some([AsyncPipe::new(stdout)?, AsyncPipe::new(stderr)?]),
            terminal: None,
        })
    }

    pub fn terminal(size: &Size) -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = AsyncPipe::new(openpt(flags)?)?;
        unlockpt(&terminal)?;
        terminal.resize(size)?;
        let peer = ioctl_tiocgptpeer(&terminal, flags)?;
        let child_ends = [Some(peer.try_clone()?), Some(peer.try_clone()?), Some(peer)];
        Ok(Self {
            child_ends,
            stdin: None,
            outputs: None,
            terminal: Some(terminal),
        })
    }
}

/// The guest's non-blocking end of a pipe or a pseudo-terminal.
pub struct AsyncPipe(AsyncFd<OwnedFd>);

impl AsyncPipe {
    fn new(end: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&end, true)?;
        sys::register(end).map(Self)
    }

    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .async_io(Interest::READABLE, |end| {
                Ok(rustix::io::read(end, &mut *buffer)?)
            })
            .await
    }

    pub async fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self
                .0
                .async_io(Interest::WRITABLE | Interest::ERROR, |end| {
                    Ok(rustix::io::write(end, bytes)?)
                })
                .await?..];
        }
        Ok(())
    }

    /// Sets the window size of a pseudo-terminal.
    pub fn resize(&self, size: &Size) -> io::Result<()> {
        let [ws_col, ws_row] =
            [size.cols, size.rows].map(|length| length.try_into().unwrap_or(u16::MAX));
        Ok(tcsetwinsize(
            self,
            Winsize {
                ws_row,
                ws_col,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
        )?)
    }
}

impl AsFd for AsyncPipe {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
