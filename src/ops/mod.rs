//! Operations: typed functions that take a context and plain input, and return data. They know
//! nothing of clap and print no result. The spec binds their parameters by name.

pub mod capabilities;
pub mod catalog;
pub mod commands;
pub mod config;
pub mod contract;
mod dockerfile;
pub(crate) mod dockerignore;
pub mod doctor;
pub mod egress;
pub mod errand;
pub mod files;
pub mod generate;
pub mod hosted_build;
pub mod itself;
pub mod jobs;
pub(crate) mod manifest;
pub mod mcp;
pub mod named;
pub mod names;
pub mod ports;
pub mod processes;
pub mod providers;
pub mod publish;
pub mod sandboxes;
pub mod scaffold;
pub mod scripts;
pub mod sdk_project;
pub mod serve;
pub(crate) mod suggestions;
pub mod sync;
pub mod templates;
pub mod tools;
pub mod transfer;
pub mod up;
pub mod variables;
pub mod wizard;

use std::{io, path::Path};

use crate::{Error, Result, error};

/// Where an operation puts results that come one by one.
pub trait Feed<T> {
    /// Says that there are results, even if all of them are then filtered out.
    fn open(&mut self) -> Result<()>;
    fn push(&mut self, item: T) -> Result<()>;
}

pub(crate) fn local_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| error::local_file_failed(path.display(), cause)
}
