//! What a plugin's errors become. Its words are untrusted, and may quote a secret.

use serde_json::Value;

use super::protocol::Fault;
use crate::base::{
    Error, Secret,
    error::{self, Code},
};

const KEPT_CHARACTERS: usize = 500;
/// The codes that a plugin may choose.
const SDK_CODES: [&str; 12] = [
    "E1001", "E1002", "E1003", "E2001", "E2002", "E2003", "E2009", "E3001", "E4001", "E4002",
    "E5000", "E5001",
];
/// Marks a method that the plugin does not have.
pub const UNKNOWN_METHOD: u16 = 405;

pub fn explain(plugin: &str, method: &str, fault: Fault) -> Error {
    let text = |pointer| {
        fault
            .data
            .as_ref()?
            .pointer(pointer)
            .and_then(Value::as_str)
    };
    let said = clean(fault.message.as_deref().unwrap_or_default())
        .chars()
        .take(KEPT_CHARACTERS)
        .collect::<String>();
    let (mut error, status) = match fault.code {
        -32000 => (error::plugin_failed(plugin, said), 500),
        -32001 => (error::plugin_denied(plugin, said), 401),
        -32002 => (error::plugin_found_nothing(plugin, said), 404),
        -32003 => {
            let feature = text("/details/feature")
                .or(text("/feature"))
                .unwrap_or(method);
            (
                error::feature_missing(plugin, clean(feature)).quoting([said]),
                501,
            )
        }
        // Not 429, which a client would answer by trying again.
        -32004 => (error::plugin_over_quota(plugin, said), 403),
        -32005 => (error::plugin_gave_up(plugin, said), 500),
        -32006 => (error::plugin_refused(plugin, said), 400),
        -32601 => (
            error::plugin_broke_protocol(plugin, format_args!("{method}: {said}")),
            UNKNOWN_METHOD,
        ),
        code => (
            error::plugin_broke_protocol(plugin, format_args!("{method}: {said} ({code})")),
            500,
        ),
    };
    let chosen = text("/sdk_code")
        .filter(|code| (-32002..=-32000).contains(&fault.code) && SDK_CODES.contains(code));
    error.code = chosen.and_then(Code::named).unwrap_or(error.code);
    if let Some(suggestion) = text("/suggestion") {
        error.suggestion = clean(suggestion)
            .chars()
            .take(KEPT_CHARACTERS)
            .collect::<String>()
            .into();
    }
    let is_absent = matches!(
        error.code,
        Code::TemplateNotFound | Code::SandboxNotFound | Code::FileNotFound
    );
    error.with_status(if is_absent { 404 } else { status })
}

/// The last lines of a plugin's stderr.
pub fn last_words(stderr: &[u8]) -> Vec<String> {
    let text = clean(&String::from_utf8_lossy(stderr));
    let start = text
        .char_indices()
        .rev()
        .nth(KEPT_CHARACTERS)
        .map_or(0, |(at, _)| at);
    text[start..]
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(Into::into)
        .collect()
}

/// Escapes go before secrets do, so that none can hide one.
pub fn clean(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text.chars());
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
