//! Connects clients outside a local sandbox to the TCP ports on its loopback interface. The sandbox
//! has its own network namespace, so clients reach the guest (its pid 1) over a Unix socket, and
//! the guest makes the TCP connection for them.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{TcpStream, UnixDatagram, UnixStream},
};

use super::Guest;
use crate::drivers::local::egress::link::{self, Message};

/// Handles messages from the egress proxy, which filters the sandbox's outgoing connections. A
/// message is either a log line about a refused connection, or the socket of a client that wants a
/// port in the sandbox.
pub async fn receive_from_proxy(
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
            Message::Socket(client) => {
                _ = tokio::spawn(connect_to_port(UnixStream::from_std(client.into())?))
            }
        }
    }
}

/// Serves one client. The client sends a port number as two big-endian bytes. If something listens
/// on that port, the client gets one byte back, and data is then copied in both directions.
pub async fn connect_to_port(mut client: UnixStream) -> io::Result<()> {
    let port = client.read_u16().await?;
    let addresses: [SocketAddr; 2] = [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ];
    let mut server = TcpStream::connect(&addresses[..]).await?;
    server.set_nodelay(true)?;
    client.write_u8(1).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server)
        .await
        .map(drop)
}
