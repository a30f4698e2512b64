//! Parses TOML, such as `config.toml`, keeping its comments and layout so that callers can edit it
//! and write it back.

use toml_edit::DocumentMut;

use super::syntax_error;

/// Parses a TOML document. The error names the line but does not quote it, because it may hold a
/// secret.
pub fn parse_toml(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        syntax_error::explain_toml(text, error.span(), error.message())
    })
}
