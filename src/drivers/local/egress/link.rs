//! Messages on the link, a Unix datagram socket between a sandbox's guest (its pid 1) and its
//! egress proxy. The two are in different network namespaces, so they pass open sockets to each
//! other with `SCM_RIGHTS`.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, OwnedFd},
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

pub enum Message {
    /// A JSON entry from the proxy for the sandbox's log.
    Line(Vec<u8>),
    /// From the guest, the proxy's listener. From the proxy, a connection to relay to a port in the
    /// sandbox.
    Socket(OwnedFd),
}

/// Sends a copy of `socket` to the other end of `link`.
pub fn send_socket(link: impl AsFd, socket: impl AsFd) -> io::Result<()> {
    let sockets = [socket.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&sockets));
    Ok(sendmsg(
        link,
        &[IoSlice::new(&[0])],
        &mut ancillary,
        SendFlags::empty(),
    )
    .map(drop)?)
}

/// Receives one datagram, which is a socket if a descriptor is attached and a log line otherwise.
pub fn receive(link: impl AsFd) -> io::Result<Message> {
    let mut line = [0; 2048];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let length = recvmsg(
        link,
        &mut [IoSliceMut::new(&mut line)],
        &mut ancillary,
        RecvFlags::CMSG_CLOEXEC,
    )?
    .bytes;
    let socket = match ancillary.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut sockets)) => sockets.next(),
        _ => None,
    };
    Ok(socket.map_or_else(|| Message::Line(line[..length].into()), Message::Socket))
}
