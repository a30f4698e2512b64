//! The egress proxy: an HTTP proxy that is a local sandbox's only route to the network, and that
//! enforces its allow and deny rules.
//!
//! The guest (pid 1 of the sandbox) calls [`open`] to bind the proxy's port in the sandbox's
//! network namespace. It passes the listening socket to a process that runs [`main`], which the
//! supervisor has forked and which stays in the host's network namespace.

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

/// The proxy's port in the sandbox. It is next to that of envd, the guest's own API, where no
/// program expects to listen.
const PORT: u16 = 49982;
/// The hosts that mean the sandbox itself, in the format of `no_proxy`.
const SANDBOX_HOSTS: &str = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";

/// Binds the proxy's port and sends the listener to the proxy over `link`. The guest calls it.
/// Returns the environment variables that point programs at the proxy.
pub fn open(link: &UnixDatagram) -> io::Result<Pairs> {
    link::send_socket(link, TcpListener::bind((Ipv4Addr::LOCALHOST, PORT))?)?;
    let url = format!("http://127.0.0.1:{PORT}");
    let variables = [
        ("http_proxy", &*url),
        ("https_proxy", &url),
        ("no_proxy", SANDBOX_HOSTS),
    ];
    let spellings = variables
        .map(|(name, value)| [name.into(), name.to_uppercase()].map(|name| (name, value.into())));
    Ok(spellings.into_iter().flatten().collect())
}

/// Runs the proxy process. It receives its listener on `link`, and reports refused and failed
/// connections there for the guest to log.
pub fn main(plan: &Plan, link: UnixDatagram) -> ! {
    let serve = || {
        _ = rustix::thread::set_name(c"abx-egress");
        // The proxy parses untrusted input from the sandbox, so it drops all privileges.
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
        // If the supervisor died before the death signal was set, no signal will come. The
        // supervisor leads our session, so exit unless the session leader is still our parent.
        if rustix::process::getppid().map(|parent| parent.as_raw_pid())
            != Some(rustix::process::getsid(None)?.as_raw_pid())
        {
            return Ok(());
        }
        let link::Message::Socket(listener) = link::receive(&link)? else {
            return Ok(());
        };
        let listener = listener.into();
        let policy = Policy::new(&plan.record.network).map_err(io::Error::other)?;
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
