//! Parsers for the file formats that users write, such as `.env`, Dockerfiles and `template.yaml`.
//! They take text or a path and return data to the later layers, and know nothing of settings,
//! output or sandboxes.

pub mod build_context;
pub mod dockerfile;
pub mod dockerignore;
pub mod dotenv;
pub mod github;
pub mod gitignore;
pub mod slash_path;
pub mod syntax_error;
pub mod tar_limit;
pub mod template_manifest;
pub mod text_file;
pub mod toml;
pub mod yaml;
