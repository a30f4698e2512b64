//! The seccomp filter of a local sandbox. The guest (pid 1 of the sandbox) installs it at startup,
//! and every command inherits it. It blocks system calls that reach past the sandbox's namespaces,
//! and calls that expose much of the kernel but that programs seldom need. All others are allowed.

use std::io;

use libc::c_long;
use seccompiler::{
    SeccompCmpArgLen::{Dword, Qword},
    SeccompCmpOp, SeccompCondition, SeccompRule,
};

use crate::drivers::local::{
    helper::Plan,
    linux::{
        ids::Ids,
        sys,
        syscall_filter::{self, Rules, always},
    },
};

/// The calls that always fail with `EPERM`.
#[rustfmt::skip]
const REFUSED_CALLS: &[c_long] = &[
    libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_fanotify_init, libc::SYS_syslog,
    libc::SYS_migrate_pages, libc::SYS_move_pages, libc::SYS_quotactl,
    // The sandbox has no capability for these anyway. The filter is a second line of defence.
    libc::SYS_open_by_handle_at,
    libc::SYS_init_module, libc::SYS_finit_module, libc::SYS_delete_module, libc::SYS_kexec_load,
    libc::SYS_reboot, libc::SYS_swapon, libc::SYS_swapoff, libc::SYS_acct,
];
/// Keyrings belong to no namespace. These fail with `EPERM`, or under `--nested` with `ENOSYS`, which
/// is the only refusal that container runtimes put up with.
const KEYRING_CALLS: &[c_long] = &[libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key];
/// The calls that fail with `EPERM` too, unless the sandbox is `--nested`.
#[rustfmt::skip]
const MOUNT_CALLS: &[c_long] = &[
    libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_open_tree, libc::SYS_move_mount,
    libc::SYS_fsopen, libc::SYS_fspick, libc::SYS_mount_setattr,
];
#[rustfmt::skip]
const NAMESPACE_FLAGS: [i32; 7] = [
    libc::CLONE_NEWUSER, libc::CLONE_NEWNS, libc::CLONE_NEWNET, libc::CLONE_NEWPID, libc::CLONE_NEWIPC,
    libc::CLONE_NEWUTS, libc::CLONE_NEWCGROUP,
];
/// The calls that can give a file a mode, each with the position of that argument.
#[rustfmt::skip]
const MODE_ARGUMENTS: &[(c_long, u8)] = &[
    (libc::SYS_fchmod, 1), (libc::SYS_fchmodat, 2), (FCHMODAT2, 2), (libc::SYS_openat, 3), (libc::SYS_mknodat, 2),
    #[cfg(target_arch = "x86_64")] (libc::SYS_chmod, 1),
    #[cfg(target_arch = "x86_64")] (libc::SYS_open, 2),
    #[cfg(target_arch = "x86_64")] (libc::SYS_creat, 1),
    #[cfg(target_arch = "x86_64")] (libc::SYS_mknod, 1),
];
const FCHMODAT2: c_long = 452;
/// A larger `fallocate` fails as on a file system that lacks it, and programs then write instead.
/// It could otherwise fill the host's disk before the supervisor has looked.
const LARGEST_ALLOCATION: u64 = 256 << 20;
/// The calls that fail with `ENOSYS`, which makes libraries fall back to older calls. Their
/// arguments are in memory, where a filter cannot inspect them.
const MISSING_CALLS: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
];
/// The socket families that are allowed. Some others, such as vsock, are not confined by a network
/// namespace.
const SOCKET_FAMILIES: [i32; 4] = [
    libc::AF_UNIX,
    libc::AF_INET,
    libc::AF_INET6,
    libc::AF_NETLINK,
];

/// Installs the filter for this thread and everything that it starts. Call it while the process has
/// only one thread.
pub fn install(plan: &Plan) -> io::Result<()> {
    let mut refused = refused_calls(plan).map_err(io::Error::other)?;
    let mut missing = always(MISSING_CALLS);
    match plan.record.is_nested {
        true => missing.extend(always(KEYRING_CALLS)),
        false => refused.extend(always(KEYRING_CALLS)),
    }
    if plan.forbids_setuid_files {
        for (call, argument) in MODE_ARGUMENTS {
            let rule = has_flag(*argument, libc::S_ISUID as i32).map_err(io::Error::other)?;
            refused.insert(*call, vec![rule]);
        }
        missing.insert(libc::SYS_openat2, Vec::new());
    }
    let unsupported = large_allocations().map_err(io::Error::other)?;
    for (rules, errno) in [
        (refused, libc::EPERM),
        (missing, libc::ENOSYS),
        (unsupported, libc::EOPNOTSUPP),
    ] {
        sys::install_filter(&syscall_filter::refusing(rules, errno).map_err(io::Error::other)?)?;
    }
    Ok(())
}

fn refused_calls(plan: &Plan) -> Result<Rules, seccompiler::BackendError> {
    let mut refused = always(REFUSED_CALLS);
    // These `ioctl` requests can insert input into a terminal.
    let injects_input = [libc::TIOCSTI, libc::TIOCLINUX]
        .map(|request| all_of([(1, SeccompCmpOp::Eq, request as _)]));
    refused.insert(
        libc::SYS_ioctl,
        injects_input.into_iter().collect::<Result<_, _>>()?,
    );
    let other_family = SOCKET_FAMILIES.map(|family| (0, SeccompCmpOp::Ne, family as u64));
    refused.insert(libc::SYS_socket, vec![all_of(other_family)?]);
    if !plan.record.is_nested {
        refused.extend(always(MOUNT_CALLS));
        let makes_namespace = NAMESPACE_FLAGS.into_iter().map(|flag| has_flag(0, flag));
        let makes_namespace: Vec<_> = makes_namespace.collect::<Result<_, _>>()?;
        refused.insert(libc::SYS_clone, makes_namespace.clone());
        refused.insert(libc::SYS_unshare, makes_namespace);
        // With a single id, `sudo` enters the one other user namespace that the sandbox has.
        let setns = match plan.record.ids {
            Ids::Single => vec![all_of([(1, SeccompCmpOp::Ne, libc::CLONE_NEWUSER as u64)])?],
            _ => Vec::new(),
        };
        refused.insert(libc::SYS_setns, setns);
    }
    Ok(refused)
}

fn large_allocations() -> Result<Rules, seccompiler::BackendError> {
    let frees_space = SeccompCmpOp::MaskedEq(libc::FALLOC_FL_PUNCH_HOLE as u64);
    let rule = SeccompRule::new(vec![
        SeccompCondition::new(1, Dword, frees_space, 0)?,
        SeccompCondition::new(3, Qword, SeccompCmpOp::Gt, LARGEST_ALLOCATION)?,
    ])?;
    Ok([(libc::SYS_fallocate, vec![rule])].into())
}

fn has_flag(argument: u8, flag: i32) -> Result<SeccompRule, seccompiler::BackendError> {
    all_of([(argument, SeccompCmpOp::MaskedEq(flag as u64), flag as u64)])
}

/// Returns a rule that matches if each argument compares so with its value, in its low 32 bits.
fn all_of(
    conditions: impl IntoIterator<Item = (u8, SeccompCmpOp, u64)>,
) -> Result<SeccompRule, seccompiler::BackendError> {
    let condition =
        |(argument, operator, value)| SeccompCondition::new(argument, Dword, operator, value);
    SeccompRule::new(
        conditions
            .into_iter()
            .map(condition)
            .collect::<Result<_, _>>()?,
    )
}
