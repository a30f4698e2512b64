//! The system calls that a sandbox may not make: those that lead past its namespaces, and those
//! that open much of the kernel to a program which seldom needs it.

use std::{collections::BTreeMap, io};

use libc::c_long;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen::Dword, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    // Keyrings belong to no namespace.
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
    libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_fanotify_init, libc::SYS_syslog,
    libc::SYS_migrate_pages, libc::SYS_move_pages, libc::SYS_quotactl,
    // No capability is left for these, so here is a second lock.
    libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_setns, libc::SYS_open_by_handle_at,
    libc::SYS_open_tree, libc::SYS_move_mount, libc::SYS_fsopen, libc::SYS_fspick, libc::SYS_mount_setattr,
    libc::SYS_init_module, libc::SYS_finit_module, libc::SYS_delete_module, libc::SYS_kexec_load,
    libc::SYS_reboot, libc::SYS_swapon, libc::SYS_swapoff, libc::SYS_acct,
];
/// A filter cannot see their arguments. Told that they are missing, libraries use the older calls.
const MISSING: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
];
/// Some others, such as vsock, belong to no network namespace.
const SOCKET_FAMILIES: [i32; 4] = [
    libc::AF_UNIX,
    libc::AF_INET,
    libc::AF_INET6,
    libc::AF_NETLINK,
];
/// x32 is a second numbering of the calls under the same architecture. Its `ioctl` has a number of its own.
const X32: c_long = 0x4000_0000;
const X32_IOCTL: c_long = X32 | 514;

/// For this thread, which must be the only one, and all that it starts.
pub fn install() -> io::Result<()> {
    let when = |tests: Vec<(u8, SeccompCmpOp, u64)>| {
        let tests = tests
            .into_iter()
            .map(|(argument, test, value)| SeccompCondition::new(argument, Dword, test, value));
        tests
            .collect::<Result<_, _>>()
            .and_then(SeccompRule::new)
            .map_err(io::Error::other)
    };
    let new_user = libc::CLONE_NEWUSER as u64;
    let makes_namespace = when(vec![(0, SeccompCmpOp::MaskedEq(new_user), new_user)])?;
    let types = [libc::TIOCSTI, libc::TIOCLINUX]
        .map(|request| when(vec![(1, SeccompCmpOp::Eq, request as _)]));
    let by_argument = [
        (libc::SYS_clone, vec![makes_namespace.clone()]),
        (libc::SYS_unshare, vec![makes_namespace]),
        (
            libc::SYS_ioctl,
            types.into_iter().collect::<Result<_, _>>()?,
        ),
        (
            libc::SYS_socket,
            vec![when(
                SOCKET_FAMILIES
                    .map(|family| (0, SeccompCmpOp::Ne, family as u64))
                    .into(),
            )?],
        ),
    ];
    let always = |calls: &[c_long]| {
        calls
            .iter()
            .map(|call| (*call, Vec::new()))
            .collect::<BTreeMap<_, _>>()
    };
    let (mut refused, mut missing) = (always(REFUSED), always(MISSING));
    refused.extend(by_argument);
    if cfg!(target_arch = "x86_64") {
        let twins: Vec<_> = refused
            .keys()
            .chain(MISSING)
            .map(|call| call | X32)
            .chain([X32_IOCTL])
            .collect();
        missing.extend(always(&twins));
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
