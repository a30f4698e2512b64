//! Messages on the link, a Unix datagram socket between a sandbox's network namespace and its egress
//! process. The two sides pass open sockets to each other with `SCM_RIGHTS`.
//!
//! The supervisor uses the inner end first, to send the listeners. After that the guest (the
//! sandbox's pid 1) reads it, for connections into the sandbox.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
};

use serde::{Deserialize, Serialize};

use crate::drivers::local::linux::pass_socket;

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The egress process has started, or the supervisor has sent all of the listeners.
    Ready,
    /// Why the egress process cannot start, or why the supervisor has no redirect rule.
    Failed(String),
    ProxyListener,
    RedirectListener,
    DnsSocket,
    HostPortListener(u16),
    /// Comes with a client for the guest's `ports` module.
    PortClient,
}

pub fn send(link: impl AsFd, message: &Message) -> io::Result<()> {
    pass_socket::send(link, &serde_json::to_vec(message)?, &[] as &[OwnedFd])
}

/// Sends a message with a copy of `socket`.
pub fn send_socket(link: impl AsFd, message: &Message, socket: impl AsFd) -> io::Result<()> {
    pass_socket::send(link, &serde_json::to_vec(message)?, &[socket])
}

/// Receives one message, and the socket that came with it, if any.
pub fn receive(link: impl AsFd) -> io::Result<(Message, Option<OwnedFd>)> {
    let mut text = [0; 2048];
    let (length, mut sockets) = pass_socket::receive(link, &mut text)?;
    Ok((serde_json::from_slice(&text[..length])?, sockets.pop()))
}
