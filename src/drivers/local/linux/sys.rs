//! Wraps the system calls for which no crate that we use has a safe function. The processes that
//! set up and run a local sandbox call these, and all of the local driver's `unsafe` is in this
//! file.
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

/// Drops the pages of this program's read-only segments from the process's resident memory. The
/// kernel maps them in again when they are touched.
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
        // A nonzero result stops after the first object, which is the program itself. Its
        // libraries are shared with the whole machine, so releasing them would gain nothing.
        1
    }
    // SAFETY: the callback has the type that is asked for, and uses no data.
    unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
}

/// Makes every mount in a detached tree read-only, `nosuid` and `nodev`.
pub fn make_read_only(tree: impl AsFd) -> io::Result<()> {
    let flags = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
    let change = libc::mount_attr {
        attr_set: flags,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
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
