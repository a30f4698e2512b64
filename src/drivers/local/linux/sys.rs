//! Wraps the system calls for which no crate that we use has a safe function. The processes that
//! set up and run a local sandbox call these, and all of the local driver's `unsafe` is in this
//! file.
#![allow(unsafe_code)]

use std::{
    io,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd},
        unix::process::CommandExt,
    },
    process::Command,
};

use rustix::{
    net::{AddressFamily, SocketType},
    process::{Gid, Pid, Uid},
    thread::{UnshareFlags, set_thread_groups, set_thread_res_gid, set_thread_res_uid},
};
use tokio::io::unix::AsyncFd;

use super::limits::Rlimits;

/// Turns a negative return value into the error in `errno`.
fn check(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Resets ignored signals and closes the descriptors above 2, both of which may be inherited from
/// the caller's shell. Call it before anything is opened.
pub fn reset_inherited_state() -> io::Result<()> {
    for signal in (1..=libc::SIGRTMAX())
        .filter(|signal| ![libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS].contains(signal))
    {
        // SAFETY: the default action runs no code of ours. The three signals that are skipped are
        // set up by Rust's runtime.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // SAFETY: nothing in this process owns a descriptor above 2 yet.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })
}

/// Enters new namespaces, as `unshare(2)` does.
pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` is unsound, because it separates this thread's descriptor table from the
    // others', and that flag is removed.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// Forks, and returns the child's pid in the parent and `None` in the child. Call it only after
/// entering a new user namespace and before starting any thread.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the kernel lets only a single-threaded process enter a user namespace, so no other
    // thread can hold a lock that the child would inherit.
    let pid = unsafe { libc::fork() };
    check(pid).map(|()| Pid::from_raw(pid))
}

/// Like [`fork`], and the child is pid 1 of a new pid namespace. `unshare` and `fork` could do that
/// only once in a process's life.
pub fn fork_into_pid_namespace() -> io::Result<Option<Pid>> {
    // SAFETY: with no new stack and no shared memory this is a `fork`, which is safe for the same
    // reason. The C library runs none of its fork handlers, which matter only with other threads.
    let pid = unsafe {
        libc::syscall(
            libc::SYS_clone,
            libc::CLONE_NEWPID | libc::SIGCHLD,
            0,
            0,
            0,
            0,
        )
    };
    check(pid).map(|()| Pid::from_raw(pid as i32))
}

/// Closes every descriptor above 2 but those in `kept`, runs `rest`, and exits. `rest` must use no
/// descriptor that was open before and is not in `kept`.
pub fn continue_with_only(mut kept: Vec<RawFd>, rest: impl FnOnce()) -> ! {
    kept.sort_unstable();
    let mut first = 3;
    for next_kept in kept.into_iter().chain([RawFd::MAX]) {
        if first < next_kept {
            // SAFETY: the values that own these descriptors are in our callers' frames. This
            // function never returns, so they are neither used nor dropped.
            unsafe { libc::syscall(libc::SYS_close_range, first, next_kept - 1, 0) };
        }
        first = next_kept.saturating_add(1);
    }
    rest();
    std::process::exit(0)
}

/// Installs a seccomp filter for this thread and all that it starts. Unlike seccompiler's own
/// function, it does not set `no_new_privs`, and so needs that or `CAP_SYS_ADMIN`.
pub fn install_filter(filter: &seccompiler::BpfProgram) -> io::Result<()> {
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut().cast(),
    };
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
    check(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            0,
            &raw const program,
        )
    })
}

/// Drops the read-only pages of this program and of its libraries from the process's resident
/// memory. The kernel maps them in again when they are touched.
pub fn release_code() {
    extern "C" fn release(
        program: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the C library passes a description that is valid during this call.
        let program = unsafe { &*program };
        let base = program.dlpi_addr as usize;
        // SAFETY: the description points to `dlpi_phnum` headers, which are valid for as long.
        let headers =
            unsafe { std::slice::from_raw_parts(program.dlpi_phdr, program.dlpi_phnum.into()) };
        let page = rustix::param::page_size();
        for segment in headers
            .iter()
            .filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_W == 0)
        {
            let segment_start = base + segment.p_vaddr as usize;
            let start = segment_start.next_multiple_of(page);
            let end = (segment_start + segment.p_filesz as usize) / page * page;
            // SAFETY: these whole pages were never writable, so they are read again from the file as they were.
            unsafe { libc::madvise(start as _, end.saturating_sub(start), libc::MADV_DONTNEED) };
        }
        // Zero asks for the next library.
        0
    }
    // SAFETY: the callback has the type that is asked for, and uses no data.
    unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
}

pub const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
/// Set-user-id bits and device files have no effect.
pub const NO_PRIVILEGES: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;

/// Sets `flags` on every mount in a detached tree. With `id_map`, a user namespace, the tree also
/// shows its files' owners as that namespace maps them.
pub fn set_mount_attributes(
    tree: impl AsFd,
    flags: u64,
    id_map: Option<BorrowedFd>,
) -> io::Result<()> {
    let change = libc::mount_attr {
        attr_set: flags | id_map.map_or(0, |_| libc::MOUNT_ATTR_IDMAP),
        attr_clr: 0,
        // Mounts that the host makes later must not appear in the sandbox.
        propagation: libc::MS_PRIVATE,
        userns_fd: id_map.map_or(0, |namespace| namespace.as_raw_fd() as u64),
    };
    let fd = tree.as_fd().as_raw_fd();
    let scope = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the path and the struct outlive the call, and the size is the struct's own.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            fd,
            c"".as_ptr(),
            scope,
            &raw const change,
            size_of_val(&change),
        )
    })
}

/// Brings up the interface `lo`, which is down in a new network namespace.
pub fn bring_up_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut name = [0; libc::IFNAMSIZ];
    name[0] = b'l' as _;
    name[1] = b'o' as _;
    let flags = libc::__c_anonymous_ifr_ifru {
        ifru_flags: (libc::IFF_UP | libc::IFF_RUNNING) as _,
    };
    let request = libc::ifreq {
        ifr_name: name,
        ifr_ifru: flags,
    };
    // SAFETY: this request takes a pointer to an `ifreq`, and reads its name and flags.
    check(unsafe {
        libc::ioctl(
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS as _,
            &raw const request,
        )
    })
}

/// Registers a descriptor with tokio, so that tasks can wait until it is ready.
pub fn register(descriptor: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: the descriptor is owned, so it stays open and unchanged for as long as the `AsyncFd`
    // has it.
    Ok(unsafe { AsyncFd::register(descriptor) }?)
}

/// The user, group and supplementary groups that a process runs as.
#[derive(Clone)]
pub struct Credentials {
    pub uid: Uid,
    pub gid: Gid,
    pub groups: Vec<Gid>,
}

impl Credentials {
    /// Switches to these ids. Only the calling thread changes, so it must be the process's only
    /// one.
    pub fn assume(&self) -> io::Result<()> {
        set_thread_groups(&self.groups)?;
        set_thread_res_gid(self.gid, self.gid, self.gid)?;
        Ok(set_thread_res_uid(self.uid, self.uid, self.uid)?)
    }
}

/// Makes `command` start as a session leader, with `credentials` and `rlimits`. If `has_terminal`
/// is set, its stdin becomes its controlling terminal.
pub fn start_in_own_session(
    command: &mut Command,
    credentials: Option<Credentials>,
    rlimits: Rlimits,
    has_terminal: bool,
) {
    let prepare = move || {
        rustix::process::setsid()?;
        if has_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        // Set the limits last. If the new user were already over the process limit at the change
        // of uid, `execve` would fail.
        credentials
            .as_ref()
            .map_or(Ok(()), Credentials::assume)
            .map(|()| rlimits.apply())
    };
    // SAFETY: the closure makes bare system calls only; it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::drivers::local::linux::syscall_filter::{always, refusing};

    /// Most kernels have no x32 calls, and answer ENOSYS by themselves. So an earlier filter gives the
    /// call another errno, which ours must replace.
    #[test]
    fn a_filter_refuses_x32_calls() {
        const X32_GETPID: libc::c_long = 0x4000_0000 | libc::SYS_getpid;
        // SAFETY: `getpid` takes no arguments, and changes nothing.
        let errno = || check(unsafe { libc::syscall(X32_GETPID) }).map_err(|it| it.raw_os_error());
        let on_own_thread = move || {
            let earlier = seccompiler::SeccompFilter::new(
                always(&[X32_GETPID]),
                seccompiler::SeccompAction::Allow,
                seccompiler::SeccompAction::Errno(libc::EDOM as u32),
                seccompiler::TargetArch::x86_64,
            );
            let earlier = seccompiler::BpfProgram::try_from(earlier.unwrap()).unwrap();
            seccompiler::apply_filter(&earlier).unwrap();
            assert_eq!(errno(), Err(Some(libc::EDOM)));
            install_filter(&refusing(always(&[libc::SYS_bpf]), libc::EPERM).unwrap()).unwrap();
            assert_eq!(errno(), Err(Some(libc::ENOSYS)));
        };
        std::thread::spawn(on_own_thread).join().unwrap();
    }
}
