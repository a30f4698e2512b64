//! This machine's operating system: child processes, files that only their owner may read, and
//! the raw standard streams.

pub mod child;
#[cfg(target_os = "linux")]
mod orphans;
pub mod private_files;
#[cfg(unix)]
pub mod process_state;
pub mod standard_streams;
