//! Confines the egress process, which parses what a sandbox sends and holds its secrets. Afterwards
//! the process has no capability, cannot start a program or reach into another process, and can open
//! only the files that resolving a name needs.

use std::{io, path::Path};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use libc::c_long;
use rustix::{
    process::{DumpableBehavior, Signal},
    thread::{CapabilitySet, CapabilitySets},
};

use crate::drivers::local::linux::{ids::Ids, sys, syscall_filter};

/// Where the C library finds its resolver's configuration and its modules.
const READABLE_DIRECTORIES: [&str; 6] =
    ["/etc", "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store"];
/// Calls that would let the process act outside itself in ways that Landlock does not cover, or
/// that matter on a kernel without Landlock.
#[rustfmt::skip]
const REFUSED_CALLS: &[c_long] = &[
    libc::SYS_execve, libc::SYS_execveat, libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev,
    libc::SYS_pidfd_open, libc::SYS_pidfd_getfd, libc::SYS_kill, libc::SYS_unshare, libc::SYS_setns, libc::SYS_mount,
    libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_io_uring_setup,
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
];

/// Call it while the process has one thread, since each step applies to the calling thread and to
/// those that it starts later.
pub fn apply(ids: Ids) -> io::Result<()> {
    std::env::set_current_dir("/")?;
    ids.become_root()?;
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?;
    // The kernel resets these two settings when the ids change, so they follow `become_root`.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // If the supervisor died before the death signal was set, no signal will come. The supervisor
    // leads our session, so stop unless the session leader is still our parent.
    if rustix::process::getppid() != Some(rustix::process::getsid(None)?) {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    rustix::thread::set_no_new_privs(true)?;
    restrict_files().map_err(io::Error::other)?;
    let filter = syscall_filter::refusing(syscall_filter::always(REFUSED_CALLS), libc::EPERM);
    sys::install_filter(&filter.map_err(io::Error::other)?)
}

/// Does as much as the kernel's Landlock can, which is nothing before Linux 5.13.
fn restrict_files() -> Result<(), RulesetError> {
    // `resolv.conf` is often a link into `/run`, and is replaced there when the network changes.
    let resolv_conf = Path::new("/etc/resolv.conf")
        .canonicalize()
        .unwrap_or_default();
    let resolver_directory = resolv_conf
        .parent()
        .filter(|directory| directory.parent().is_some());
    let readable = READABLE_DIRECTORIES
        .map(Path::new)
        .into_iter()
        .chain(resolver_directory);
    Ruleset::default()
        .handle_access(AccessFs::from_all(ABI::V6))?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(
            readable,
            AccessFs::ReadFile | AccessFs::ReadDir,
        ))?
        .restrict_self()
        .map(drop)
}
