//! Passes an open socket to another process over a Unix socket. A socket keeps the network namespace
//! in which it was made, so this is how connections cross into and out of a sandbox.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// Sends `bytes`, which must not be empty, and with them a copy of `socket`.
pub fn send(channel: impl AsFd, bytes: &[u8], socket: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if socket.is_some() {
        ancillary.push(SendAncillaryMessage::ScmRights(socket.as_slice()));
    }
    sendmsg(
        channel,
        &[IoSlice::new(bytes)],
        &mut ancillary,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// Receives into `buffer`. Returns the number of bytes, and the socket that came with them.
pub fn receive(channel: impl AsFd, buffer: &mut [u8]) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let received = recvmsg(
        channel,
        &mut [IoSliceMut::new(buffer)],
        &mut ancillary,
        RecvFlags::CMSG_CLOEXEC,
    )?;
    let socket = match ancillary.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut sockets)) => sockets.next(),
        _ => None,
    };
    Ok((received.bytes, socket))
}
