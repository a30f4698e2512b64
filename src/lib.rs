//! The code behind the `abx` binary. It is a library only so that tests can reach it; the
//! command line is the interface that stays stable.
//!
//! Each folder is a layer, and imports only the layers before it in this order: `base`, `os`,
//! `formats`, `config`, `ui`, `args`, `providers`, `client`, `gateway`, `drivers`, `context`, `ops`,
//! `handlers`, `cli`. `tests/layers.rs` holds that order, and `docs/architecture.md` is the map.

#![deny(unsafe_code)]
// Some shared code and messages serve only the local driver.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod args;
mod base;
pub mod cli;
mod client;
pub mod config;
mod context;
mod drivers;
mod formats;
mod gateway;
mod handlers;
mod ops;
mod os;
mod providers;
mod ui;

pub use base::{Error, Lang, Result, Secret, Text, Timestamp, error, results, shell, values};
pub use cli::main;
pub use client::envd;
pub use ops::files::transfer::staging::Staging;
