//! The lowest layer, which every other layer uses: errors, translated messages, result types,
//! secrets, time and validated values. Nothing here starts a process or opens a connection.

#[cfg(test)]
pub mod churn;
pub mod digest;
pub mod error;
#[cfg(test)]
pub mod fuzz;
pub mod header_rules;
pub mod lang;
pub mod network;
pub mod secret;
pub mod shell;
pub mod spelling;
pub mod system_errors;
pub mod timestamp;
pub mod values;
pub mod variable;

use std::{io, path::Path, sync};

pub use self::{
    error::{Error, Result},
    lang::{Lang, Text},
    secret::Secret,
    timestamp::Timestamp,
};

/// The types of commands' results, generated from `spec/commands`.
pub mod results {
    include!(concat!(env!("OUT_DIR"), "/results.rs"));
}

/// One function for each message in `spec/messages/`. Each returns its text in the current
/// language.
#[allow(clippy::useless_format)]
pub mod messages {
    include!(concat!(env!("OUT_DIR"), "/messages.rs"));
}

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Locks a mutex even if it is poisoned. No lock in abx guards anything that a panic could leave half done.
pub fn locked<T>(mutex: &sync::Mutex<T>) -> sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(sync::PoisonError::into_inner)
}

/// Whether an I/O error means that nothing exists at the path. Checking the path again would be a
/// race, because the file may be back by then.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

/// Returns a function for `map_err` that names the local file which an I/O error is about.
pub fn local_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| error::local_file_failed(path.display(), cause)
}
