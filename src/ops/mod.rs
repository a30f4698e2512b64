//! Operations: typed functions that take a context and plain input, and return data. They know
//! nothing of clap and print no result. The spec binds their parameters by name.
//!
//! There is a module for each command group. `tests/layers.rs` lists which may import which.

pub mod config;
pub mod doctor;
pub mod files;
pub mod mcp;
pub mod provider;
pub mod sandbox;
pub mod serve;
pub mod template;

use crate::base::Result;

/// Where an operation puts results that come one by one.
pub trait Feed<T> {
    /// Says that there are results, even if all of them are then filtered out.
    fn open(&mut self) -> Result<()>;
    fn push(&mut self, item: T) -> Result<()>;
}
