//! Wrappers around this machine's operating system, for the layers above: child processes, files
//! that only their owner may read, inherited process state, and the raw standard streams.

pub mod atomic_file;
pub mod child;
pub mod environment;
#[cfg(target_os = "linux")]
mod orphans;
pub mod paths;
pub mod private_files;
#[cfg(unix)]
pub mod process_state;
pub mod socket_copy;
pub mod standard_streams;
#[cfg(windows)]
pub mod windows;
