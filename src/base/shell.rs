//! Quotes text for a POSIX shell, so that the shell treats it as data and not as syntax. Code that
//! builds a command line or a script uses it.

use std::borrow::Cow;

/// Returns `word` as a single shell word, in single quotes if it needs them.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#)).into()
}

/// Single-quotes raw bytes. It is for script files, which can hold file names that are not UTF-8.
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

/// Joins a command's words into a shell line by the E2B CLI's rule: a single word is already a
/// shell line, and several words are quoted one by one.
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
