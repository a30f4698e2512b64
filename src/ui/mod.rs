//! Everything that commands show to, or ask of, the person or script that runs abx: results,
//! warnings, progress, prompts and tables. It also has the process's one signal listener.

pub mod out;
pub mod progress;
pub mod prompt;
pub mod signals;
pub mod table;

pub use self::{
    out::{Out, write_error},
    progress::Progress,
};

/// The conventions of output and exit status that a command follows. The exit table gives each
/// error code its own exit status; see `Error::table_exit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    /// Matches the E2B CLI: the same stdout, and exit status 1 for every failure.
    Standard,
    /// Matches the original abx: it uses the exit table, and prints JSON when run in CI.
    Extension,
    /// Uses the exit table, and prints the same stdout in every environment.
    Native,
}
