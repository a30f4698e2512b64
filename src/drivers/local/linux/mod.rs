//! Thin wrappers over the Linux features that a local sandbox is made of: system calls, id maps,
//! cgroups and resource limits. Every process of the local driver uses them.

pub mod cgroups;
pub mod copy_layer;
pub mod idle;
pub mod ids;
pub mod limits;
pub mod mounts;
pub mod pass_socket;
pub mod remove_tree;
pub mod sys;
pub mod syscall_filter;
mod systemd;
