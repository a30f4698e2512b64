//! Operations: typed functions that take a context and plain input, and return data. They know
//! nothing of clap and print no result. The spec binds their parameters by name.

pub mod commands;
pub mod observe;
pub mod sandboxes;
pub mod scripts;
pub mod serve;
pub mod transfer;

use crate::Result;

/// Where an operation puts results that come one by one.
pub trait Feed<T> {
    fn push(&mut self, item: T) -> Result<()>;
}
