//! The `.env` format. It is read here rather than by a crate because those expand `$NAME`, which
//! would let a cloned `./.env` copy a secret from the environment into a URL, and because editing
//! one entry in place needs its position.

use std::ops::Range;

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    /// `None` where a quote is left open.
    pub value: Option<String>,
    pub line: usize,
    /// From the start of its first line to the end of its last, line break included.
    span: Range<usize>,
    /// Only blanks and a comment follow.
    value_end: usize,
}

/// Lines that are no assignment are passed over: the file may be another tool's too.
pub fn parse(text: &str) -> Vec<Entry> {
    let (mut entries, mut start, mut line) = (Vec::new(), 0, 1);
    while start < text.len() {
        let mut end = line_end(text, start);
        if let Some((name, raw)) = assignment(&text[start..end]) {
            let (value, value_end) = match raw.trim_start_matches([' ', '\t']) {
                quoted if quoted.starts_with(['"', '\'', '`']) => unquote(text, end - quoted.len()).unzip(),
                _ => (Some(without_comment(raw).trim().to_owned()), Some(end - raw.len() + without_comment(raw).len())),
            };
            let value_end = value_end.unwrap_or(end);
            if value_end > end {
                end = line_end(text, value_end);
            }
            entries.push(Entry { name: name.into(), value, line, span: start..end, value_end });
        }
        line += text[start..end].matches('\n').count();
        start = end;
    }
    entries
}

/// Lines outside any entry that look meant as one, as `NAME: value` or `set NAME=value` does:
/// their numbers, and the names.
pub fn near_misses<'a>(text: &'a str, entries: &[Entry]) -> Vec<(usize, &'a str)> {
    let (mut start, mut found) = (0, Vec::new());
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        if !entries.iter().any(|entry| entry.span.contains(&start)) {
            let words = line.trim_start().trim_start_matches("set ").trim_start_matches("$env:");
            found.extend(words.split([':', '=', ' ']).next().filter(|name| *name != words).map(|name| (number, name)));
        }
        start += line.len();
    }
    found
}

fn line_end(text: &str, from: usize) -> usize {
    match text[from..].find(['\n', '\r']).map(|offset| from + offset) {
        Some(at) if text[at..].starts_with("\r\n") => at + 2,
        Some(at) => at + 1,
        None => text.len(),
    }
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (left, raw) = line.split_once('=')?;
    let left = left.trim_start_matches('\u{feff}').trim();
    let name = left.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(left).trim_start();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    is_name.then_some((name, raw))
}

/// A `#` starts a comment only after a blank, so that a key may contain one.
fn without_comment(raw: &str) -> &str {
    let comment = raw.match_indices('#').find(|(at, _)| raw[..*at].ends_with([' ', '\t']));
    comment.map_or(raw, |(at, _)| &raw[..at])
}

/// The value whose opening quote is at `open`, and the position after its closing one.
fn unquote(text: &str, open: usize) -> Option<(String, usize)> {
    let mut characters = text[open..].char_indices();
    let (_, quote) = characters.next()?;
    let close = loop {
        match characters.next()? {
            (_, '\\') if quote == '"' => _ = characters.next(),
            (offset, c) if c == quote => break open + offset,
            _ => {}
        }
    };
    let end = line_end(text, close);
    let after = text[close + 1..end].trim();
    if !(after.is_empty() || after.starts_with('#')) {
        return None;
    }
    let inner = text[open + 1..close].replace("\r\n", "\n");
    Some((if quote == '"' { unescape(&inner) } else { inner }, close + 1))
}

/// JSON's escapes, which we write, and the shell's. Any other backslash is kept.
fn unescape(inner: &str) -> String {
    if let Ok(value) = serde_json::from_str(&format!("\"{inner}\"")) {
        return value;
    }
    let (mut value, mut characters) = (String::new(), inner.chars());
    while let Some(c) = characters.next() {
        match (c, if c == '\\' { characters.next() } else { None }) {
            (_, Some('n')) => value.push('\n'),
            (_, Some(escaped @ ('"' | '\\' | '$' | '`'))) => value.push(escaped),
            (c, other) => value.extend([Some(c), other].into_iter().flatten()),
        }
    }
    value
}

/// The text with `name` set to `value`, or with `None` removed. Every other line stays as it is.
/// The error is the number of a line whose quote is open, after which nothing is certain.
pub fn edit(text: &str, name: &str, value: Option<&str>) -> Result<String, usize> {
    let entries = parse(text);
    if let Some(open) = entries.iter().find(|entry| entry.value.is_none()) {
        return Err(open.line);
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut edited, mut value) = (text.to_owned(), value.map(quote));
    // From the end, so that the spans stay true and the entry in force is the one that is kept.
    for entry in entries.iter().rev().filter(|entry| entry.name == name) {
        let head = text[entry.span.clone()].split_once('=').map_or(name, |(head, _)| head.trim_end());
        let comment = text[entry.value_end..entry.span.end].trim();
        let line = match (value.take(), comment) {
            (Some(value), "") => format!("{head}={value}{newline}"),
            (Some(value), comment) => format!("{head}={value} {comment}{newline}"),
            (None, "") => String::new(),
            (None, comment) => format!("{comment}{newline}"),
        };
        edited.replace_range(entry.span.clone(), &line);
    }
    if let Some(value) = value {
        let lacks_newline = !edited.is_empty() && !edited.ends_with(['\n', '\r']);
        edited += &format!("{}{name}={value}{newline}", if lacks_newline { newline } else { "" });
    }
    Ok(edited)
}

/// Single quotes where they will do, since a shell and every reader of the format agree on those.
fn quote(value: &str) -> String {
    if value.contains(|c: char| c == '\'' || c.is_control()) {
        return serde_json::Value::from(value).to_string();
    }
    crate::shell::quote(value).into()
}
