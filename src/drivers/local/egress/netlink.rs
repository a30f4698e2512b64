//! Builds and sends netlink requests, which is how `ip` and `nft` configure the kernel. A sandbox
//! needs a handful of fixed ones, so abx sends them itself and depends on neither program.

use std::{io, os::fd::OwnedFd};

use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

const HEADER_BYTES: usize = 16;
/// The flags of a request that makes something and wants a reply.
pub const CREATE: i32 = libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE;

/// Encodes one attribute: its length, its type, and its value, padded to four bytes.
pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = 4 + value.len() as u16;
    let mut bytes = [&length.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// Encodes an attribute whose value is other attributes.
pub fn nested(kind: u16, attributes: &[Vec<u8>]) -> Vec<u8> {
    attribute(kind | libc::NLA_F_NESTED as u16, &attributes.concat())
}

pub fn text(kind: u16, value: &str) -> Vec<u8> {
    attribute(kind, &[value.as_bytes(), &[0]].concat())
}

/// Encodes a message: a `struct nlmsghdr`, the fixed part that its type has, and attributes.
pub fn message(kind: u16, flags: i32, fixed: &[u8], attributes: &[Vec<u8>]) -> Vec<u8> {
    let attributes = attributes.concat();
    let length = (HEADER_BYTES + fixed.len() + attributes.len()) as u32;
    let sequence_and_sender = [0; 8];
    [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &(flags as u16).to_ne_bytes(),
        &sequence_and_sender,
        fixed,
        &attributes,
    ]
    .concat()
}

/// Opens a socket to the kernel. `None` is the routing protocol.
pub fn open(protocol: Option<Protocol>) -> io::Result<OwnedFd> {
    Ok(rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::RAW,
        SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
        protocol,
    )?)
}

/// Sends messages, and fails if the kernel has refused any. The kernel handles them before `send`
/// returns, so every reply is waiting by then.
pub fn request(socket: &OwnedFd, messages: &[Vec<u8>]) -> io::Result<()> {
    rustix::net::send(socket, &messages.concat(), SendFlags::empty())?;
    let mut outcome = None;
    let mut reply = [0; HEADER_BYTES + 4];
    while rustix::net::recv(socket, &mut reply, RecvFlags::empty()).is_ok() {
        // A reply is a `struct nlmsgerr`, which starts with 0 or a negative errno.
        let [.., a, b, c, d] = reply;
        outcome = outcome
            .filter(|errno| *errno != 0)
            .or(Some(-i32::from_ne_bytes([a, b, c, d])));
    }
    match outcome {
        Some(0) => Ok(()),
        Some(errno) => Err(io::Error::from_raw_os_error(errno)),
        None => Err(io::ErrorKind::Unsupported.into()),
    }
}
