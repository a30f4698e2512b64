//! The operations behind abx's commands: typed functions that take a `Context` and plain input, and
//! return data. They do not use clap and do not print their results. A command in `spec/commands/`
//! names its operation and binds the parameters by name, so renaming either means changing the YAML
//! too.
//!
//! There is a module for each command group. `tests/layers.rs` lists which may import which.

pub mod config;
pub mod doctor;
pub mod files;
pub(crate) mod listen;
pub mod mcp;
pub mod provider;
pub mod sandbox;
pub mod serve;
pub mod template;
pub mod workspace;

use crate::base::Result;

/// Receives the results of an operation that produces them one at a time, such as log lines.
pub trait Feed<T> {
    /// Announces that there are results, even if the operation then filters all of them out.
    fn open(&mut self) -> Result<()>;
    /// Delivers one result.
    fn push(&mut self, item: T) -> Result<()>;
}
