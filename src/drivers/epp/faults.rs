//! Converts a plugin's JSON-RPC errors (faults) and stderr into abx errors, for `Connection`. Text
//! from a plugin is untrusted and may quote a secret, so it is sanitized and shortened here.

use serde_json::Value;

use super::protocol::Fault;
use crate::base::{
    Error, Secret,
    error::{self, Code},
};

const MAX_CHARACTERS: usize = 500;
/// The abx error codes that a plugin may choose by setting `sdk_code` in a fault's data.
const SDK_CODES: [&str; 12] = [
    "E1001", "E1002", "E1003", "E2001", "E2002", "E2003", "E2009", "E3001", "E4001", "E4002",
    "E5000", "E5001",
];
/// The HTTP status that marks an error as "the plugin does not have this method".
pub const UNKNOWN_METHOD: u16 = 405;

/// Converts the fault with which a plugin answered `method` into an error with an HTTP status.
pub fn to_error(plugin: &str, method: &str, fault: Fault) -> Error {
    let text = |pointer| {
        fault
            .data
            .as_ref()?
            .pointer(pointer)
            .and_then(Value::as_str)
    };
    let message = sanitize(fault.message.as_deref().unwrap_or_default())
        .chars()
        .take(MAX_CHARACTERS)
        .collect::<String>();
    let (mut error, status) = match fault.code {
        -32000 => (error::plugin_failed(plugin, message), 500),
        -32001 => (error::plugin_denied(plugin, message), 401),
        -32002 => (error::plugin_found_nothing(plugin, message), 404),
        -32003 => {
            let feature = text("/details/feature")
                .or(text("/feature"))
                .unwrap_or(method);
            (
                error::feature_missing(plugin, sanitize(feature)).quoting([message]),
                501,
            )
        }
        // The status is 403 because a client would retry after a 429.
        -32004 => (error::plugin_over_quota(plugin, message), 403),
        -32005 => (error::plugin_gave_up(plugin, message), 500),
        -32006 => (error::plugin_refused(plugin, message), 400),
        -32601 => (
            error::plugin_broke_protocol(plugin, format_args!("{method}: {message}")),
            UNKNOWN_METHOD,
        ),
        code => (
            error::plugin_broke_protocol(plugin, format_args!("{method}: {message} ({code})")),
            500,
        ),
    };
    let sdk_code = text("/sdk_code")
        .filter(|code| (-32002..=-32000).contains(&fault.code) && SDK_CODES.contains(code));
    error.code = sdk_code.and_then(Code::named).unwrap_or(error.code);
    if let Some(suggestion) = text("/suggestion") {
        error.suggestion = sanitize(suggestion)
            .chars()
            .take(MAX_CHARACTERS)
            .collect::<String>()
            .into();
    }
    let is_absent = matches!(
        error.code,
        Code::TemplateNotFound | Code::SandboxNotFound | Code::FileNotFound
    );
    error.with_status(if is_absent { 404 } else { status })
}

/// Returns the last non-empty lines of a plugin's stderr, sanitized.
pub fn stderr_tail(stderr: &[u8]) -> Vec<String> {
    let text = sanitize(&String::from_utf8_lossy(stderr));
    let start = text
        .char_indices()
        .rev()
        .nth(MAX_CHARACTERS)
        .map_or(0, |(at, _)| at);
    text[start..]
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(Into::into)
        .collect()
}

/// Removes terminal escape sequences and control characters, then redacts secrets. In the other
/// order, an escape sequence in the middle of a secret would hide it from redaction.
pub fn sanitize(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        match character {
            '\x1b' if rest.next() == Some('[') => _ = rest.find(|c| ('\x40'..='\x7e').contains(c)),
            '\t' => plain.push(' '),
            _ if character.is_control() && character != '\n' => {}
            _ => plain.push(character),
        }
    }
    Secret::redact(plain.trim())
}
