//! The system calls that have no safe wrapper. All of the local driver's `unsafe` is in this file.
#![allow(unsafe_code)]

use std::{
    io,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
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

fn check(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Drops what the caller's shell passed down: open descriptors and ignored signals. Call it
/// before anything is opened.
pub fn forget_inheritance() -> io::Result<()> {
    for signal in (1..=libc::SIGRTMAX())
        .filter(|signal| ![libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS].contains(signal))
    {
        // SAFETY: the default action involves no code of ours. The three left out are Rust's.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // SAFETY: nothing in this process owns a descriptor above 2 yet.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` is unsound, by parting this thread from its descriptors, and it is removed.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// The child's pid in the parent, and `None` in the child. Call it only after entering a new user
/// namespace and before starting any thread.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the kernel lets only a single-threaded process enter a user namespace, so no other
    // thread can hold a lock that the child would inherit.
    let pid = unsafe { libc::fork() };
    check(pid).map(|()| Pid::from_raw(pid))
}

/// Unmaps the pages of this program's read-only segments. They come back when they are touched.
pub fn release_code() {
    extern "C" fn release(
        program: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the C library passes a description, and headers, that are valid during the call.
        let (base, headers) = unsafe {
            let program = &*program;
            (
                program.dlpi_addr as usize,
                std::slice::from_raw_parts(program.dlpi_phdr, program.dlpi_phnum.into()),
            )
        };
        let page = rustix::param::page_size();
        for segment in headers
            .iter()
            .filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0)
        {
            let start = base + segment.p_vaddr as usize;
            let (start, end) = (
                start.next_multiple_of(page),
                (start + segment.p_filesz as usize) / page * page,
            );
            // SAFETY: these whole pages were never writable, so they are read again from the file as they were.
            unsafe { libc::madvise(start as _, end.saturating_sub(start), libc::MADV_DONTNEED) };
        }
        // The program comes first, and its libraries are shared with the whole machine anyway.
        1
    }
    // SAFETY: the callback has the type that is asked for, and uses no data.
    unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
}

/// Applies to the whole of a detached tree of mounts.
pub fn make_read_only(tree: impl AsFd) -> io::Result<()> {
    let flags = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
    let change = libc::mount_attr {
        attr_set: flags,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (fd, scope) = (
        tree.as_fd().as_raw_fd(),
        libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
    );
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

pub fn bring_up_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut name = [0; libc::IFNAMSIZ];
    (name[0], name[1]) = (b'l' as _, b'o' as _);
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

/// Lets the runtime wait on a descriptor.
pub fn register(descriptor: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: it is owned, so it stays open and the same for as long as the `AsyncFd` has it.
    Ok(unsafe { AsyncFd::register(descriptor) }?)
}

#[derive(Clone)]
pub struct Credentials {
    pub uid: Uid,
    pub gid: Gid,
    pub groups: Vec<Gid>,
}

impl Credentials {
    /// For this thread, which must be the process's only one.
    pub fn assume(&self) -> io::Result<()> {
        set_thread_groups(&self.groups)?;
        set_thread_res_gid(self.gid, self.gid, self.gid)?;
        Ok(set_thread_res_uid(self.uid, self.uid, self.uid)?)
    }
}

/// The command will lead a session, with its stdin as the controlling terminal if `has_terminal`.
pub fn start_in_own_session(
    command: &mut Command,
    credentials: Option<Credentials>,
    restraint: Rlimits,
    has_terminal: bool,
) {
    let prepare = move || {
        rustix::process::setsid()?;
        if has_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        // The limits come last: a change of user that exceeds one makes `execve` fail.
        credentials
            .as_ref()
            .map_or(Ok(()), Credentials::assume)
            .map(|()| restraint.apply())
    };
    // SAFETY: the closure makes bare system calls only; it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}
