//! A sandbox's only way out: an HTTP proxy. The guest binds its port, inside the sandbox's network,
//! and hands the socket to a process that has stayed in the host's.

mod certificates;
mod dial;
pub mod link;
mod proxy;

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    os::unix::net::UnixDatagram,
};

use rustix::{
    process::{DumpableBehavior, Signal},
    thread::{CapabilitySet, CapabilitySets},
};

pub use self::{certificates::Certificates, dial::Upstream};
use super::helper::Plan;
use crate::base::{network::Policy, values::Pairs};

/// Beside envd's, where no program expects to listen.
const PORT: u16 = 49982;
const OWN_HOSTS: &str = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";

/// In the guest. Returns the variables that point programs at the proxy.
pub fn open(link: &UnixDatagram) -> io::Result<Pairs> {
    link::hand_over(link, TcpListener::bind((Ipv4Addr::LOCALHOST, PORT))?)?;
    let url = format!("http://127.0.0.1:{PORT}");
    let variables = [
        ("http_proxy", &*url),
        ("https_proxy", &url),
        ("no_proxy", OWN_HOSTS),
    ];
    let spellings = variables
        .map(|(name, value)| [name.into(), name.to_uppercase()].map(|name| (name, value.into())));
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
        rustix::thread::set_capabilities(
            None,
            CapabilitySets {
                effective: none,
                permitted: none,
                inheritable: none,
            },
        )?;
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // A supervisor that died before that line will send no signal.
        if rustix::process::getppid().map(|parent| parent.as_raw_pid())
            != Some(rustix::process::getsid(None)?.as_raw_pid())
        {
            return Ok(());
        }
        let link::Message::Socket(listener) = link::receive(&link)? else {
            return Ok(());
        };
        let (listener, policy) = (
            listener.into(),
            Policy::new(&plan.record.network).map_err(io::Error::other)?,
        );
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(16)
            .build()?;
        runtime.block_on(proxy::serve(
            listener,
            dial::Dialler::new(policy, &plan.upstream),
            link,
        ))
    };
    std::process::exit(serve().is_err().into())
}
