//! The state that a Unix process inherits from its caller, where that would break abx or the
//! programs that it starts: the signal mask, ignored signals, the umask and open descriptors.
//!
//! Closed standard streams need nothing here, because Rust opens `/dev/null` in their place. A local
//! sandbox inherits less still; see `drivers/local/helper/mod.rs`.
#![allow(unsafe_code)]

use std::{mem::MaybeUninit, os::unix::process::CommandExt, process::Command};

use rustix::{fs::Mode, process::umask};

/// Call it before any thread starts, since each thread copies the signal mask of its parent.
pub fn reset() {
    // While SIGCHLD is ignored, the kernel discards each child's exit status. Other ignored signals
    // stay ignored, because that is how `nohup` and a shell's `&` protect a program.
    restore_default_action(libc::SIGCHLD);

    // A blocked SIGCHLD would make every wait for a child hang, and a blocked SIGTERM would never arrive.
    let mut no_signals = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before `pthread_sigmask` reads it.
    unsafe {
        libc::sigemptyset(no_signals.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, no_signals.as_ptr(), std::ptr::null_mut());
    }

    // Under a umask such as 177, abx could not enter the directories that it makes. What the umask
    // withholds from the group and from others is kept.
    let inherited = umask(Mode::empty());
    umask(inherited - Mode::RWXU);
}

/// Lets SIGINT and SIGTERM end the command, even if our caller has made us ignore them. abx stops its
/// child programs with these two.
pub fn make_stoppable(command: &mut Command) {
    let restore = || {
        restore_default_action(libc::SIGINT);
        restore_default_action(libc::SIGTERM);
        Ok(())
    };
    // SAFETY: `signal` is async-signal-safe, so it may be called between `fork` and `exec`.
    unsafe { command.pre_exec(restore) };
}

/// Keeps the caller's open descriptors from the programs that we start from now on. A detached
/// program would otherwise hold the caller's locks and pipes for as long as it runs.
pub fn withhold_descriptors() {
    for entry in std::fs::read_dir("/dev/fd").into_iter().flatten().flatten() {
        if let Ok(descriptor @ 3..) = entry.file_name().to_string_lossy().parse() {
            // SAFETY: this sets a flag and closes nothing. For a descriptor that is not open, it only fails.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

fn restore_default_action(signal: libc::c_int) {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}
