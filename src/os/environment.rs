//! Chooses the environment variables that a child process inherits. abx's own environment may hold
//! API keys, so git, a plugin or a coding agent gets only the groups of names that it needs.

use std::{env, ffi::OsString};

/// What any program needs to find other programs and to make temporary files.
pub const SYSTEM: &[&str] = &["PATH", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "COMSPEC"];
pub const LOCALE: &[&str] = &["LANG", "LC_*"];
pub const HTTP_PROXY: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Returns the variables of this process that `groups` name. A name that ends in `*` is a prefix.
pub fn inherited(groups: &[&[&str]]) -> Vec<(OsString, OsString)> {
    let is_listed = |name: &str| {
        groups
            .iter()
            .copied()
            .flatten()
            .any(|listed| match listed.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                // Windows ignores the case of a name, and usually spells `PATH` as `Path`.
                None if cfg!(windows) => name.eq_ignore_ascii_case(listed),
                None => name == *listed,
            })
    };
    env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(is_listed))
        .collect()
}
