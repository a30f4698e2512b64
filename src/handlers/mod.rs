//! The hand-written commands: those that own the terminal or the standard streams.

pub mod exec;
pub mod mcp;
mod stdio;
pub mod terminal;
