//! Confines a local sandbox. The supervisor, which stays outside, forks and calls [`main`] in the
//! child. That process, the sandbox's pid 1, enters new namespaces, gets its own root file system
//! ([`rootfs`]), drops privileges and filters its system calls ([`seccomp`]). Then it becomes the
//! guest, the server of the sandbox's commands and files.

pub mod generated_files;
pub mod host_directories;
mod host_etc;
pub mod host_mounts;
mod kernel_files;
mod overlay;
pub mod root_access;
pub mod rootfs;
pub mod search_path;
mod seccomp;
pub mod sudo;

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::net::UnixListener},
};

use rustix::{
    process::{DumpableBehavior, Signal},
    thread::{CapabilitySet, CapabilitySets, UnshareFlags},
};

use self::overlay::Layers;
use super::{
    egress::SandboxNetwork,
    guest::{
        self, GuestConfig, Sockets,
        channel::{self, FromGuest},
    },
    helper::{Plan, Report, isolation_step},
    linux::{cgroups, ids::Ids, limits, mounts, sys},
};
use crate::client::api::types::LogLine;

/// The capabilities that root keeps in the sandbox, and the most that `sudo` can gain. `SYS_ADMIN`
/// is left out, so that root cannot change the sandbox's mounts.
const ROOT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SYS_CHROOT)
    .union(CapabilitySet::SYS_PTRACE);

/// What one start of a guest needs besides the plan.
#[derive(Default)]
pub struct Start {
    pub network: SandboxNetwork,
    /// The files of a snapshot in format 1.
    pub archive: Option<File>,
    /// The log of the guest that this one replaces, if it does.
    pub earlier_log: Option<VecDeque<LogLine>>,
}

/// Sets up the sandbox that `plan` describes, and runs its guest until the supervisor exits.
pub fn main(plan: &Plan, mut sockets: Sockets, start: Start) -> ! {
    let entered = enter_namespaces();
    // The supervisor waits for this first, whether or not there is a namespace to send.
    _ = super::linux::pass_socket::send(
        &sockets.supervisor,
        &[0],
        entered.as_ref().map_or(&[], std::slice::from_ref),
    );
    let prepared = entered.map(drop).and_then(|()| prepare(plan, start));
    // The supervisor sends one byte when the sandbox's network is ready.
    match sockets.supervisor.read_exact(&mut [0]).and(prepared) {
        Ok((config, runtime)) => {
            _ = runtime.block_on(guest::serve(config, sockets));
            std::process::exit(0)
        }
        Err(error) => {
            let message = channel::encode(&FromGuest::FailedToStart(Report::from(error)));
            _ = message.and_then(|bytes| sockets.supervisor.write_all(&bytes));
            std::process::exit(1)
        }
    }
}

/// Enters the namespaces that the supervisor has not made, and returns the mount namespace.
fn enter_namespaces() -> io::Result<OwnedFd> {
    _ = rustix::thread::set_name(c"abx-guest");
    let namespaces = UnshareFlags::NEWIPC | UnshareFlags::NEWUTS | UnshareFlags::NEWCGROUP;
    isolation_step("namespaces", sys::unshare(namespaces))?;
    isolation_step("mount namespace", mounts::enter_private_namespace())?;
    File::open("/proc/self/ns/mnt").map(Into::into)
}

/// Confines this process, and returns what the guest needs to run in it.
fn prepare(plan: &Plan, start: Start) -> io::Result<(GuestConfig, tokio::runtime::Runtime)> {
    let record = &plan.record;
    // These steps use the host's files, which are out of reach after `confine`.
    let cgroups = cgroups::join(&plan.cgroups);
    limits::restrict_cpus(&record.limits, &cgroups);
    let (sudo, warnings) = confine(plan, &start.network, start.archive)?;
    let default_env = [("PATH", &*plan.search_path), ("LANG", "C.UTF-8")]
        .map(|(name, value)| (name.into(), value.into()))
        .into_iter()
        .chain(start.network.env)
        .collect();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let config = GuestConfig {
        record: record.clone(),
        default_env,
        cgroups,
        sudo,
        warnings,
        needs_root_preparation: root_access::is_needed(record),
        earlier_log: start.earlier_log,
    };
    Ok((config, runtime))
}

/// Builds the root file system and drops privileges. Returns what [`rootfs::build`] does.
fn confine(
    plan: &Plan,
    network: &SandboxNetwork,
    archive: Option<File>,
) -> io::Result<(UnixListener, Vec<String>)> {
    let record = &plan.record;
    let layers = Layers::open(record)?;
    let user_mounts = host_mounts::clone_pinned(plan)?;
    record.ids.become_root()?;
    // The kernel resets these two settings when the ids change, so they follow `become_root`.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

    let hostname = generated_files::HOSTNAME.as_bytes();
    isolation_step("host name", rustix::system::sethostname(hostname))?;
    let built = rootfs::build(plan, network, layers, user_mounts, archive)?;
    // The network namespace is private, so it is safe to let any user listen on ports such as 80.
    _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");

    // With an id range, `sudo` needs set-user-id programs to work, so `no_new_privs` stays off. The
    // kernel then takes a filter only from a process that still has `SYS_ADMIN`.
    if record.ids == Ids::Single {
        rustix::thread::set_no_new_privs(true)?;
    }
    isolation_step("seccomp", seccomp::install(plan))?;
    drop_capabilities()?;
    Ok(built)
}

fn drop_capabilities() -> io::Result<()> {
    for capability in (0..64)
        .map(|bit| CapabilitySet::from_bits_retain(1 << bit))
        .filter(|capability| !ROOT_CAPABILITIES.contains(*capability))
    {
        match rustix::thread::remove_capability_from_bounding_set(capability) {
            // `EINVAL` means that we are past the last capability that this kernel knows.
            Err(rustix::io::Errno::INVAL) => break,
            outcome => outcome?,
        }
    }
    let kept = CapabilitySets {
        effective: ROOT_CAPABILITIES,
        permitted: ROOT_CAPABILITIES,
        inheritable: CapabilitySet::empty(),
    };
    Ok(rustix::thread::set_capabilities(None, kept)?)
}
