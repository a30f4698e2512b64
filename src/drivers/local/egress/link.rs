//! What the guest and the proxy tell each other: a line for the log, or an open socket.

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
    Line(Vec<u8>),
    Socket(OwnedFd),
}

pub fn hand_over(link: impl AsFd, socket: impl AsFd) -> io::Result<()> {
    let (sockets, mut space) = (
        [socket.as_fd()],
        [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))],
    );
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&sockets));
    Ok(sendmsg(
        link,
        &[IoSlice::new(&[0])],
        &mut attached,
        SendFlags::empty(),
    )
    .map(drop)?)
}

pub fn receive(link: impl AsFd) -> io::Result<Message> {
    let (mut line, mut space) = (
        [0; 2048],
        [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))],
    );
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let length = recvmsg(
        link,
        &mut [IoSliceMut::new(&mut line)],
        &mut attached,
        RecvFlags::CMSG_CLOEXEC,
    )?
    .bytes;
    let socket = match attached.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut sockets)) => sockets.next(),
        _ => None,
    };
    Ok(socket.map_or_else(|| Message::Line(line[..length].into()), Message::Socket))
}
