//! Operations on one sandbox: creating and finding it, and its processes, jobs and ports. The
//! commands that are generated from `spec/` call the `pub` functions here by name. The handlers and
//! the MCP server build on the `pub(crate)` ones.

pub mod capabilities;
pub mod code;
pub mod copies;
pub(crate) mod installation;
pub mod jobs;
pub mod lifecycle;
pub mod machine;
pub mod names;
pub mod network;
pub mod ports;
pub mod process_tree;
pub mod processes;
pub mod scripts;
pub mod secrets;
pub mod server_commands;
pub mod status;
pub mod up;
pub mod variables;
pub(crate) mod volumes;
