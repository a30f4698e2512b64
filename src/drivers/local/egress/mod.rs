//! A sandbox's only way out: an HTTP proxy. The guest binds its port, inside the sandbox's network,
//! and hands the socket to a process that has stayed in the host's.

mod certificates;
mod dial;
mod proxy;

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::{Ipv4Addr, TcpListener},
    os::{fd::AsFd, unix::net::UnixDatagram},
};

use rustix::{
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
    process::{DumpableBehavior, Signal},
    thread::{CapabilitySet, CapabilitySets},
};

pub use self::{certificates::Certificates, dial::Upstream};
use super::helper::Plan;
use crate::{network::Policy, values::Pairs};

/// Beside envd's, where no program expects to listen.
const PORT: u16 = 49982;

/// In the guest. Returns the variables that point programs at the proxy.
pub fn open(link: &UnixDatagram) -> io::Result<Pairs> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, PORT))?;
    let (sockets, mut space) = ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&sockets));
    sendmsg(link, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;

    let (url, own) = (format!("http://127.0.0.1:{PORT}"), "localhost,127.0.0.1,::1,0.0.0.0,sandbox");
    let variables = [("http_proxy", &*url), ("https_proxy", &url), ("no_proxy", own)];
    let spellings = variables.map(|(name, value)| [name.into(), name.to_uppercase()].map(|name| (name, value.into())));
    Ok(spellings.into_iter().flatten().collect())
}

/// The proxy's process. It tells the guest of each refusal on `link`.
pub fn main(plan: &Plan, link: UnixDatagram) -> ! {
    let serve = || {
        _ = rustix::thread::set_name(c"abx-egress");
        // It parses what the sandbox sends, so it keeps no privilege.
        std::env::set_current_dir("/")?;
        plan.record.ids.become_root()?;
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // A supervisor that died before that line will send no signal.
        if rustix::process::getppid().map(|parent| parent.as_raw_pid())
            != Some(rustix::process::getsid(None)?.as_raw_pid())
        {
            return Ok(());
        }
        let (listener, policy) = (receive(&link)?, Policy::new(&plan.record.network).map_err(io::Error::other)?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(16).build()?;
        runtime.block_on(proxy::serve(listener, dial::Dialler::new(policy, &plan.upstream), link))
    };
    std::process::exit(serve().is_err().into())
}

fn receive(link: &UnixDatagram) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    recvmsg(link, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC)?;
    match attached.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut sockets)) => sockets.next().map(TcpListener::from),
        _ => None,
    }
    .ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
