//! Talks to the person or script that runs abx: results, warnings, progress, prompts and tables,
//! and the one listener for signals.

pub mod out;
pub mod progress;
pub mod prompt;
pub mod signals;
pub mod table;

pub use self::{
    out::{Out, write_error},
    progress::Progress,
};

/// Which conventions of output and exit status a command follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    /// As in the E2B CLI: its stdout, and exit status 1 for every failure.
    Standard,
    /// As in the original abx: the exit table, and JSON when run in CI.
    Extension,
    /// The exit table, and the same stdout everywhere.
    Native,
}
