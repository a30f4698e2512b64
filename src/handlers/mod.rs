//! The hand-written commands. Most commands return a value that generated code prints; these
//! instead take over the terminal or the standard streams while they run. The YAML under
//! `spec/commands` names their functions, and the generated command line calls them.

pub mod diff;
pub mod exec;
pub mod mcp;
mod stdio;
pub mod terminal;
