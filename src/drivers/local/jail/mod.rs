//! What confines the guest before it serves anything: its own root file system, and a seccomp filter.

pub mod rootfs;
pub mod seccomp;
