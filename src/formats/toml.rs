//! Parses TOML, keeping its comments and layout so that it can be edited.

use toml_edit::DocumentMut;

use super::syntax_error;

/// The error names the line but does not quote it, since it may hold a secret.
pub fn parse_toml(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        syntax_error::explain_toml(text, error.span(), error.message())
    })
}
