//! The pipes or the terminal between the guest and one process.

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

pub struct Plumbing {
    /// The process's stdin, stdout and stderr; `None` is the null device.
    pub theirs: [Option<OwnedFd>; 3],
    pub stdin: Option<Port>,
    pub outputs: Option<[Port; 2]>,
    pub terminal: Option<Port>,
}

impl Plumbing {
    pub fn pipes(with_stdin: bool) -> io::Result<Self> {
        let pipe = || pipe_with(PipeFlags::CLOEXEC);
        let ((their_input, input), (output, their_output), (errors, their_errors)) =
            (with_stdin.then(pipe).transpose()?.unzip(), pipe()?, pipe()?);
        Ok(Self {
            theirs: [their_input, Some(their_output), Some(their_errors)],
            stdin: input.map(Port::new).transpose()?,
            outputs: Some([Port::new(output)?, Port::new(errors)?]),
            terminal: None,
        })
    }

    pub fn terminal(size: &Size) -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = Port::new(openpt(flags)?)?;
        unlockpt(&terminal)?;
        terminal.resize(size)?;
        let peer = ioctl_tiocgptpeer(&terminal, flags)?;
        let theirs = [Some(peer.try_clone()?), Some(peer.try_clone()?), Some(peer)];
        Ok(Self {
            theirs,
            stdin: None,
            outputs: None,
            terminal: Some(terminal),
        })
    }
}

/// The guest's end, which does not block.
pub struct Port(AsyncFd<OwnedFd>);

impl Port {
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

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
