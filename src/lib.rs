//! The code behind the `abx` binary. It is a library only so that tests can reach it; the
//! command line is the interface that stays stable. `docs/architecture.md` is the map.

#![deny(unsafe_code)]
// Some shared code and messages serve only the local driver.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

pub mod cli;
mod client;
pub mod config;
mod digest;
mod drivers;
pub mod error;
#[cfg(test)]
mod fuzz;
mod gateway;
mod handlers;
mod lang;
mod network;
mod ops;
mod plugin;
#[cfg(unix)]
mod process_state;
mod programs;
mod provider;
mod ration;
mod secret;
pub mod shell;
mod slash_path;
mod standard_streams;
mod timestamp;
pub mod values;
mod variable;
mod yaml;

pub use client::envd;
pub use error::{Error, Result};
pub use lang::{Lang, Text};
pub use ops::transfer::staging::Staging;
pub use secret::Secret;
pub use timestamp::Timestamp;

/// The result types of `spec/commands`.
pub mod results {
    include!(concat!(env!("OUT_DIR"), "/results.rs"));
}

/// The sentences of `spec/messages/`.
#[allow(clippy::useless_format)]
mod say {
    include!(concat!(env!("OUT_DIR"), "/messages.rs"));
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The whole program. It must be the first thing that the process does.
pub fn main() -> std::process::ExitCode {
    #[cfg(unix)]
    process_state::reset();
    cli::main()
}

/// No lock here guards anything that a panic could leave half done.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Whether a failure says that nothing is at the path. Looking again would not tell: it may be back by then.
fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory)
}
