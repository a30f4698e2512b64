//! Confines a local sandbox. The supervisor, which stays outside, forks and calls [`main`] in the
//! child. That process, the sandbox's pid 1, enters new namespaces, gets its own root file system
//! ([`rootfs`]), drops privileges and filters its system calls ([`seccomp`]). Then it becomes the
//! guest, the server of the sandbox's commands and files.

pub mod rootfs;
mod seccomp;

use std::{fs::File, io, path::PathBuf};

use rustix::{
    process::{DumpableBehavior, Signal},
    thread::{CapabilitySet, CapabilitySets, UnshareFlags},
};

use super::{
    egress::{self, Certificates},
    guest::{self, GuestConfig, Sockets},
    helper::{Plan, Report, isolation_step, send},
    linux::{cgroups, sys},
    state::store::FILES,
};

/// The capabilities that root keeps in the sandbox. `SYS_ADMIN` is left out, so that root cannot
/// remount the host's directories as writable.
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

/// Sets up the sandbox that `plan` describes, and runs its guest until the supervisor exits.
/// `archive` holds files to restore, if the plan says that there are any.
pub fn main(plan: Plan, mut sockets: Sockets, archive: File) -> ! {
    match prepare(plan, &sockets, archive) {
        Ok((config, runtime)) => {
            _ = runtime.block_on(guest::serve(config, sockets));
            std::process::exit(0)
        }
        Err(error) => {
            _ = send(&mut sockets.supervisor, &Report::from(error));
            std::process::exit(1)
        }
    }
}

/// Confines this process, and returns what the guest needs to run in it.
fn prepare(
    plan: Plan,
    sockets: &Sockets,
    archive: File,
) -> io::Result<(GuestConfig, tokio::runtime::Runtime)> {
    // These two steps use the host's files, which are out of reach after `confine`.
    let cgroups = cgroups::join(&plan.cgroups);
    let certificates = Certificates::read(&plan.authorities, plan.record.image.is_some());
    let mount_points = confine(&plan, Some(archive).filter(|_| plan.has_archive))?;
    let proxy_env = egress::open(&sockets.proxy)?;
    let network_env = proxy_env
        .into_iter()
        .chain(certificates.install())
        .collect();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    Ok((
        GuestConfig {
            record: plan.record,
            network_env,
            cgroups,
            mount_points,
        },
        runtime,
    ))
}

/// Enters new namespaces, builds the root file system and drops privileges. Returns the mount
/// points in the new root.
fn confine(plan: &Plan, archive: Option<File>) -> io::Result<Vec<PathBuf>> {
    _ = rustix::thread::set_name(c"abx-guest");
    std::env::set_current_dir(FILES)?;
    let namespaces = UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    isolation_step("namespaces", sys::unshare(namespaces))?;
    // Open the layers here. They can be mounted only from within the new mount namespace, and their
    // paths can be reached only with the caller's uid, which `become_root` gives up.
    let layers = plan
        .layers
        .iter()
        .map(|layer| File::open(layer.join(FILES).join("root")))
        .collect::<io::Result<_>>()?;
    plan.record.ids.become_root()?;
    // The kernel resets these two settings when the ids change, so they follow `become_root`.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

    isolation_step(
        "host name",
        rustix::system::sethostname(rootfs::HOSTNAME.as_bytes()),
    )?;
    isolation_step("loopback", sys::bring_up_loopback())?;
    let mount_points = rootfs::build(plan, layers, archive)?;
    // The network namespace is private, so it is safe to let any user listen on ports such as 80.
    _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");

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
    rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: ROOT_CAPABILITIES,
            permitted: ROOT_CAPABILITIES,
            inheritable: CapabilitySet::empty(),
        },
    )?;
    rustix::thread::set_no_new_privs(true)?;
    isolation_step("seccomp", seccomp::install())?;
    Ok(mount_points)
}
