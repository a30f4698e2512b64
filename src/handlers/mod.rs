//! The hand-written commands: those that own the terminal or the standard streams.

pub mod exec;
mod stdio;
pub mod terminal;
