//! Putting text into a shell line so that it stays text.

use std::borrow::Cow;

pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#)).into()
}

/// For a script file, which can hold names that are not UTF-8.
pub fn quote_bytes(word: &[u8]) -> Vec<u8> {
    [
        b"'",
        &word
            .split(|byte| *byte == b'\'')
            .collect::<Vec<_>>()
            .join(&br"'\''"[..])[..],
        b"'",
    ]
    .concat()
}

/// The E2B rule: one word is already a shell line, and several are quoted one by one.
pub fn command_line(words: &[String]) -> String {
    match words {
        [line] => line.clone(),
        words => words
            .iter()
            .map(|word| quote(word))
            .collect::<Vec<_>>()
            .join(" "),
    }
}
