//! Joins visitors from outside to the ports of the sandbox's loopback.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{TcpStream, UnixDatagram, UnixListener, UnixStream},
};

use super::Guest;
use crate::drivers::local::egress::link::{self, Message};

pub async fn relay(mut listener: UnixListener) {
    loop {
        tokio::spawn(join(axum::serve::Listener::accept(&mut listener).await.0));
    }
}

/// The proxy sends its refusals, and visitors of its own.
pub async fn heed_proxy(
    guest: Arc<Guest>,
    proxy: std::os::unix::net::UnixDatagram,
) -> io::Result<()> {
    proxy.set_nonblocking(true)?;
    let proxy = UnixDatagram::from_std(proxy)?;
    loop {
        match proxy
            .async_io(Interest::READABLE, || link::receive(&proxy))
            .await?
        {
            Message::Line(line) => guest.observer.log(
                "network",
                "",
                serde_json::from_slice(&line).unwrap_or_default(),
            ),
            Message::Socket(visitor) => {
                _ = tokio::spawn(join(UnixStream::from_std(visitor.into())?))
            }
        }
    }
}

/// A visitor names a port in two bytes, gets one back if something listens there, and is then
/// joined to it.
async fn join(mut visitor: UnixStream) -> io::Result<()> {
    let port = visitor.read_u16().await?;
    let addresses: [SocketAddr; 2] = [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ];
    let mut server = TcpStream::connect(&addresses[..]).await?;
    server.set_nodelay(true)?;
    visitor.write_u8(1).await?;
    tokio::io::copy_bidirectional(&mut visitor, &mut server)
        .await
        .map(drop)
}
