//! Confines a local sandbox. The guest, which is pid 1 of the sandbox, calls these modules before
//! it serves any request: [`rootfs`] gives it its own root file system, and [`seccomp`] filters its
//! system calls.

pub mod rootfs;
pub mod seccomp;
