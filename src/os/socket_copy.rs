//! Copies bytes between two TCP connections, for port forwarding and for a sandbox's outgoing
//! connections. An idle connection holds no buffer. On Linux a busy one is spliced, so that its bytes
//! stay in the kernel.

use std::io::{self, ErrorKind::WouldBlock};

use tokio::{
    io::AsyncWriteExt,
    net::{
        TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
};

const BUFFER_BYTES: usize = 32 << 10;

/// Copies in both directions until both have ended, and passes on the end of each. After an error,
/// or if the future is dropped, both connections are reset, so that neither peer takes a part of the
/// data for the whole.
pub async fn both_ways(one: TcpStream, other: TcpStream) -> io::Result<()> {
    let mut pair = Pair {
        streams: [one, other],
        has_ended: false,
    };
    let [(from_one, to_one), (from_other, to_other)] =
        pair.streams.each_mut().map(TcpStream::split);
    futures::future::try_join(one_way(from_one, to_other), one_way(from_other, to_one)).await?;
    pair.has_ended = true;
    Ok(())
}

struct Pair {
    streams: [TcpStream; 2],
    has_ended: bool,
}

impl Drop for Pair {
    fn drop(&mut self) {
        if !self.has_ended {
            self.streams
                .iter()
                .for_each(|stream| _ = stream.set_zero_linger());
        }
    }
}

async fn one_way(source: ReadHalf<'_>, mut sink: WriteHalf<'_>) -> io::Result<()> {
    loop {
        // `readable` never yields while data is waiting, which would starve the other tasks.
        tokio::task::coop::consume_budget().await;
        source.readable().await?;
        let mut buffer = Vec::with_capacity(BUFFER_BYTES);
        match source.try_read_buf(&mut buffer) {
            Ok(0) => break,
            Ok(_) => sink.write_all(&buffer).await?,
            Err(error) if error.kind() == WouldBlock => {}
            Err(error) => return Err(error),
        }
        #[cfg(target_os = "linux")]
        if buffer.len() >= BUFFER_BYTES {
            splice::while_busy(source.as_ref(), sink.as_ref()).await?;
        }
    }
    // This fails if the peer has closed its side, and it may still have sent a whole reply.
    _ = sink.shutdown().await;
    Ok(())
}

#[cfg(target_os = "linux")]
mod splice {
    use std::{io, os::fd::OwnedFd, time::Duration};

    use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
    use tokio::{io::Interest, net::TcpStream, sync::Semaphore};

    const PIPE_BYTES: usize = 1 << 20;
    /// How long a connection keeps its pipe without data.
    const IDLE_AFTER: Duration = Duration::from_millis(100);
    /// The kernel shrinks all of a user's new pipes once they hold 64 MiB, so use only a few.
    static PIPES: Semaphore = Semaphore::const_new(4);

    /// Moves bytes through a pipe until `source` pauses or ends. It does nothing if no pipe is free.
    pub async fn while_busy(source: &TcpStream, sink: &TcpStream) -> io::Result<()> {
        let Ok(_permit) = PIPES.try_acquire() else {
            return Ok(());
        };
        let Ok((reader, writer)) = new_pipe() else {
            return Ok(());
        };
        let flags = SpliceFlags::MOVE | SpliceFlags::NONBLOCK;
        loop {
            let fill = source.async_io(Interest::READABLE, || {
                Ok(splice(source, None, &writer, None, PIPE_BYTES, flags)?)
            });
            let mut left = tokio::time::timeout(IDLE_AFTER, fill)
                .await
                .unwrap_or(Ok(0))?;
            if left == 0 {
                return Ok(());
            }
            while left > 0 {
                left -= sink
                    .async_io(Interest::WRITABLE, || {
                        Ok(splice(&reader, None, sink, None, left, flags)?)
                    })
                    .await?;
            }
        }
    }

    fn new_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        // A smaller pipe is only slower.
        _ = fcntl_setpipe_size(&writer, PIPE_BYTES);
        Ok((reader, writer))
    }
}

#[cfg(test)]
mod tests {
    use tokio::{io::AsyncReadExt, net::TcpListener};

    use super::*;

    async fn connected() -> io::Result<(TcpStream, TcpStream)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let client = TcpStream::connect(listener.local_addr()?).await?;
        Ok((client, listener.accept().await?.0))
    }

    #[tokio::test]
    async fn bytes_and_the_end_of_each_direction_arrive() -> io::Result<()> {
        let (mut client, near) = connected().await?;
        let (far, mut server) = connected().await?;
        tokio::spawn(both_ways(near, far));
        tokio::spawn(async move {
            let mut request = Vec::new();
            server.read_to_end(&mut request).await?;
            server.write_all(&request).await
        });
        let sent: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat(40_000);
        client.write_all(&sent).await?;
        client.shutdown().await?;
        let mut echoed = Vec::new();
        client.read_to_end(&mut echoed).await?;
        assert!(echoed == sent);
        Ok(())
    }

    #[tokio::test]
    async fn a_copy_that_is_cut_resets_its_peers() -> io::Result<()> {
        let (mut client, near) = connected().await?;
        let (far, mut server) = connected().await?;
        let copy = tokio::spawn(both_ways(near, far));
        server.write_u8(1).await?;
        client.read_u8().await?;
        copy.abort();
        assert_eq!(
            client.read_u8().await.unwrap_err().kind(),
            io::ErrorKind::ConnectionReset
        );
        Ok(())
    }
}
