//! Operations: typed functions that take a context and plain input, and return data. They know
//! nothing of clap and print no result. The spec binds their parameters by name.

pub mod capabilities;
pub mod catalog;
pub mod commands;
pub mod config;
pub mod files;
mod manifest;
pub mod named;
pub mod observe;
pub mod processes;
pub mod sandboxes;
pub mod scaffold;
pub mod scripts;
pub mod sdk_project;
pub mod serve;
pub mod system;
pub mod transfer;

use crate::Result;

/// Where an operation puts results that come one by one.
pub trait Feed<T> {
    /// Says that there are results, even if all of them are then filtered out.
    fn open(&mut self) -> Result<()>;
    fn push(&mut self, item: T) -> Result<()>;
}
