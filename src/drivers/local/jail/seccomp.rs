//! The seccomp filter of a local sandbox. The guest (pid 1 of the sandbox) installs it at startup,
//! and every command inherits it. It blocks system calls that reach past the sandbox's namespaces,
//! and calls that expose much of the kernel but that programs seldom need. All others are allowed.

use std::{collections::BTreeMap, io};

use libc::c_long;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen::Dword, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// The calls that always fail with `EPERM`.
#[rustfmt::skip]
const REFUSED_CALLS: &[c_long] = &[
    // Keyrings belong to no namespace.
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
    libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_fanotify_init, libc::SYS_syslog,
    libc::SYS_migrate_pages, libc::SYS_move_pages, libc::SYS_quotactl,
    // The sandbox has no capability for these anyway. The filter is a second line of defence.
    libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_setns, libc::SYS_open_by_handle_at,
    libc::SYS_open_tree, libc::SYS_move_mount, libc::SYS_fsopen, libc::SYS_fspick, libc::SYS_mount_setattr,
    libc::SYS_init_module, libc::SYS_finit_module, libc::SYS_delete_module, libc::SYS_kexec_load,
    libc::SYS_reboot, libc::SYS_swapon, libc::SYS_swapoff, libc::SYS_acct,
];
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
/// The bit that marks a call of the x32 ABI. x32 numbers the calls a second time under the same
/// architecture, so those numbers must be blocked too.
const X32: c_long = 0x4000_0000;
/// x32's `ioctl`, whose number is not derived from the usual one.
const X32_IOCTL: c_long = X32 | 514;

/// Installs the filter for this thread and everything that it starts. Call it while the process has
/// only one thread.
pub fn install() -> io::Result<()> {
    let rule_matching = |conditions: Vec<(u8, SeccompCmpOp, u64)>| {
        let conditions = conditions.into_iter().map(|(argument, operator, value)| {
            SeccompCondition::new(argument, Dword, operator, value)
        });
        conditions
            .collect::<Result<_, _>>()
            .and_then(SeccompRule::new)
            .map_err(io::Error::other)
    };
    let new_user = libc::CLONE_NEWUSER as u64;
    let makes_namespace = rule_matching(vec![(0, SeccompCmpOp::MaskedEq(new_user), new_user)])?;
    // These `ioctl` requests can insert input into a terminal.
    let injects_input = [libc::TIOCSTI, libc::TIOCLINUX]
        .map(|request| rule_matching(vec![(1, SeccompCmpOp::Eq, request as _)]));
    let by_argument = [
        (libc::SYS_clone, vec![makes_namespace.clone()]),
        (libc::SYS_unshare, vec![makes_namespace]),
        (
            libc::SYS_ioctl,
            injects_input.into_iter().collect::<Result<_, _>>()?,
        ),
        (
            libc::SYS_socket,
            vec![rule_matching(
                SOCKET_FAMILIES
                    .map(|family| (0, SeccompCmpOp::Ne, family as u64))
                    .into(),
            )?],
        ),
    ];
    // To seccompiler, an empty list of rules matches the call whatever its arguments.
    let always = |calls: &[c_long]| {
        calls
            .iter()
            .map(|call| (*call, Vec::new()))
            .collect::<BTreeMap<_, _>>()
    };
    let mut refused = always(REFUSED_CALLS);
    let mut missing = always(MISSING_CALLS);
    refused.extend(by_argument);
    if cfg!(target_arch = "x86_64") {
        let x32_calls: Vec<_> = refused
            .keys()
            .chain(MISSING_CALLS)
            .map(|call| call | X32)
            .chain([X32_IOCTL])
            .collect();
        missing.extend(always(&x32_calls));
    }
    [(refused, libc::EPERM), (missing, libc::ENOSYS)]
        .into_iter()
        .try_for_each(|(rules, errno)| {
            let architecture = std::env::consts::ARCH
                .try_into()
                .map_err(io::Error::other)?;
            let filter = SeccompFilter::new(
                rules,
                SeccompAction::Allow,
                SeccompAction::Errno(errno as u32),
                architecture,
            );
            let program = filter
                .and_then(BpfProgram::try_from)
                .map_err(io::Error::other)?;
            seccompiler::apply_filter(&program).map_err(io::Error::other)
        })
}
