//! Connects clients outside a local sandbox to the TCP ports on its loopback interface. The sandbox
//! has its own network namespace, so clients reach the guest (its pid 1) over a Unix socket, and
//! the guest makes the TCP connection for them.
//!
//! A client sends a port as two big-endian bytes. If something listens there, it gets one byte back,
//! and the guest then copies data in both directions. After the port [`HAND_OVER`] the client instead
//! sends an address and the real port, and gets the connected socket itself, which saves that copy.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{TcpStream, UnixDatagram, UnixStream},
};

use super::{Guest, interpreter};
use crate::drivers::local::{egress::link, linux::pass_socket};

/// No server has this port, so the guest of an older abx closes the connection.
const HAND_OVER: u16 = 0;

/// Serves the clients that the egress process sends over its link.
pub async fn receive_from_proxy(
    guest: Arc<Guest>,
    proxy: std::os::unix::net::UnixDatagram,
) -> io::Result<()> {
    proxy.set_nonblocking(true)?;
    let proxy = UnixDatagram::from_std(proxy)?;
    loop {
        if let (_, Some(client)) = proxy
            .async_io(Interest::READABLE, || link::receive(&proxy))
            .await?
        {
            tokio::spawn(connect_to_port(
                guest.clone(),
                UnixStream::from_std(client.into())?,
            ));
        }
    }
}

/// Serves one client.
pub async fn connect_to_port(guest: Arc<Guest>, mut client: UnixStream) -> io::Result<()> {
    let port = client.read_u16().await?;
    if port == HAND_OVER {
        let address = Ipv6Addr::from_bits(client.read_u128().await?).to_canonical();
        let server = connect(
            &guest,
            Some(address).filter(|address| !address.is_unspecified()),
            client.read_u16().await?,
        )
        .await
        .ok();
        let send = || pass_socket::send(&client, &[1], server.as_slice());
        return client.async_io(Interest::WRITABLE, send).await;
    }
    let mut server = connect(&guest, None, port).await?;
    client.write_u8(1).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server)
        .await
        .map(drop)
}

async fn connect(guest: &Arc<Guest>, address: Option<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let addresses: Vec<SocketAddr> = match address {
        Some(address) => vec![(address, port).into()],
        None => vec![
            (Ipv4Addr::LOCALHOST, port).into(),
            (Ipv6Addr::LOCALHOST, port).into(),
        ],
    };
    let server = match TcpStream::connect(&*addresses).await {
        Err(_) if interpreter::start_for(guest, port).await => {
            TcpStream::connect(&*addresses).await?
        }
        connected => connected?,
    };
    server.set_nodelay(true).map(|()| server)
}

/// Asks a guest for a connection to `port`, on `address` or else on either loopback address. This
/// runs outside the sandbox. The error is `ConnectionRefused` if nothing listens there, and
/// `Unsupported` if the guest has closed the connection, as an older one does.
pub async fn request_socket(
    mut guest: UnixStream,
    address: Option<IpAddr>,
    port: u16,
) -> io::Result<TcpStream> {
    let address = match address {
        Some(IpAddr::V4(address)) => address.to_ipv6_mapped(),
        Some(IpAddr::V6(address)) => address,
        None => Ipv6Addr::UNSPECIFIED,
    };
    guest
        .write_all(
            &[
                &HAND_OVER.to_be_bytes()[..],
                &address.octets(),
                &port.to_be_bytes(),
            ]
            .concat(),
        )
        .await?;
    match guest
        .async_io(Interest::READABLE, || {
            pass_socket::receive(&guest, &mut [0])
                .map(|(length, mut sockets)| (length, sockets.pop()))
        })
        .await
    {
        Ok((_, Some(socket))) => TcpStream::from_std(socket.into()),
        Ok((1, None)) => Err(io::ErrorKind::ConnectionRefused.into()),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
