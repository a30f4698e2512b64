//! Parses and edits `.env` files, which hold `NAME=value` lines. `config` reads and stores settings
//! with it, and `ops` reads files of variables to set in a sandbox.
//!
//! No crate is used, for two reasons. The crates expand `$NAME`, which would let a cloned project's
//! `./.env` copy a secret from the environment into a URL. Also, editing one entry in place needs
//! its position in the file.

use std::ops::Range;

use crate::base::messages;

const BLANKS: [char; 2] = [' ', '\t'];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// One `NAME=value` assignment.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    /// The unquoted value. It is `None` if its quote is left open, or if more than a comment
    /// follows the closing quote.
    pub value: Option<String>,
    pub line: usize,
    /// The quote that the value is written in.
    quote: Option<char>,
    /// The bytes from the start of the entry's first line to the end of its last, including the
    /// line break. The entries of `export A=1 B=2` have the same span.
    span: Range<usize>,
    /// The bytes of `NAME=value` alone, without `export` or a comment.
    written: Range<usize>,
}

impl Entry {
    /// Whether the value refers to another variable, which a shell would expand and abx does not.
    pub fn has_reference(&self) -> bool {
        let is_reference = |value: &str| {
            value.strip_prefix('$').is_some_and(is_variable_name) || value.contains("${")
        };
        matches!(self.quote, None | Some('"')) && self.value.as_deref().is_some_and(is_reference)
    }

    /// Returns a warning if the value is probably not what its writer meant. The warning does not
    /// quote the value, which may be a secret.
    pub fn doubt(&self) -> Option<String> {
        let value = self.value.as_deref()?;
        let is_assignment = |word: &str| {
            word.split_once('=')
                .is_some_and(|(name, _)| is_variable_name(name) && name == name.to_uppercase())
        };
        match self.quote {
            _ if self.has_reference() => Some(messages::value_not_expanded(&self.name)),
            Some(_) => None,
            None if value.starts_with(['“', '”', '‘', '’']) => {
                Some(messages::value_has_curly_quotes(&self.name))
            }
            None if value.ends_with(';') => Some(messages::value_has_semicolon(&self.name)),
            None if value.split(BLANKS).skip(1).any(is_assignment) => {
                Some(messages::value_has_assignment(&self.name))
            }
            None => None,
        }
    }
}

/// Returns the entries of `text` in order. Lines that are not assignments are skipped, because
/// another tool may share the file.
pub fn parse(text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut start = 0;
    let mut line = 1;
    while start < text.len() {
        let span = start..line_end(text, start);
        let found = parse_export_list(text, &span, line)
            .unwrap_or_else(|| Vec::from_iter(parse_assignment(text, &span, line)));
        let end = found.first().map_or(span.end, |entry| entry.span.end);
        entries.extend(found);
        line += lines(text, start..end).count();
        start = end;
    }
    entries
}

/// Returns the number and text of each line that [`parse`] skipped, except blank lines and
/// comments.
pub fn skipped_lines<'a>(text: &'a str, entries: &[Entry]) -> Vec<(usize, &'a str)> {
    let mut entries = entries.iter().peekable();
    let mut skipped = Vec::new();
    for (span, number) in lines(text, 0..text.len()).zip(1..) {
        while entries
            .next_if(|entry| entry.span.end <= span.start)
            .is_some()
        {}
        let is_in_entry = entries
            .peek()
            .is_some_and(|entry| entry.span.contains(&span.start));
        let line = text[span].trim();
        let is_comment = ["#", "//", ";", "::", "REM ", "rem "]
            .iter()
            .any(|sign| line.starts_with(sign));
        if !is_in_entry && !is_comment && !line.is_empty() {
            skipped.push((number, line));
        }
    }
    skipped
}

/// Whether a shell would take this as the name of a variable.
pub fn is_variable_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Returns the span of each line within `range`. A line ends with LF, CRLF or CR.
fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let line_from = move |start: usize| (start < range.end).then(|| start..line_end(text, start));
    std::iter::successors(line_from(range.start), move |line| line_from(line.end))
}

/// Returns the offset just past the next line break, or the end of `text`.
fn line_end(text: &str, from: usize) -> usize {
    match text[from..].find(['\n', '\r']).map(|offset| from + offset) {
        Some(at) if text[at..].starts_with("\r\n") => at + 2,
        Some(at) => at + 1,
        None => text.len(),
    }
}

/// Strips a line's indentation, and any byte order mark. Joining two files with `cat` leaves the
/// second file's mark at the start of a line.
fn unindented(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_start()
}

/// Returns what follows the keyword `export`, if the line starts with it.
fn after_export(line: &str) -> Option<&str> {
    let rest = unindented(line).strip_prefix("export")?;
    rest.starts_with(BLANKS)
        .then(|| rest.trim_start())
        .filter(|rest| !rest.starts_with('='))
}

/// Parses the entry that starts on the line at `span`. A quoted value may continue on later lines.
fn parse_assignment(text: &str, span: &Range<usize>, line: usize) -> Option<Entry> {
    let source = &text[span.clone()];
    let source = after_export(source).unwrap_or(unindented(source));
    let (name, raw) = source.split_once('=')?;
    let name = name.trim_end();
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        return None;
    }
    let written = span.end - source.len()..span.end;
    let trimmed = raw.trim_start_matches(BLANKS);
    let quote = trimmed
        .chars()
        .next()
        .filter(|first| QUOTES.contains(first));
    let mut entry = Entry {
        name: name.into(),
        value: None,
        line,
        quote,
        span: span.clone(),
        written,
    };
    if quote.is_none() {
        let value = without_comment(raw);
        entry.value = Some(value.trim().into());
        entry.written.end = span.end - raw.len() + value.len();
    } else if let Some((value, length)) = unquote(&text[span.end - trimmed.len()..]) {
        let value_end = span.end - trimmed.len() + length;
        let end = line_end(text, value_end);
        if is_blank_or_comment(&text[value_end..end]) {
            entry.value = Some(value);
            entry.written.end = value_end;
            entry.span.end = end;
        }
    }
    Some(entry)
}

/// Parses a line such as `export A=1 B='x y'`, which is what `abx serve` prints. Returns `None`
/// unless several words follow `export` and each is an assignment.
fn parse_export_list(text: &str, span: &Range<usize>, line: usize) -> Option<Vec<Entry>> {
    let mut rest = after_export(&text[span.clone()])?;
    let mut entries = Vec::new();
    while !is_blank_or_comment(rest) {
        let (name, raw) = rest
            .split_once('=')
            .filter(|(name, _)| is_variable_name(name))?;
        let quote = raw.chars().next().filter(|first| QUOTES.contains(first));
        let (value, length) = match quote {
            Some(_) => unquote(raw)?,
            None => raw
                .split(char::is_whitespace)
                .next()
                .map(|word| (word.to_owned(), word.len()))?,
        };
        let after = &raw[length..];
        if after.starts_with(|c: char| !c.is_whitespace()) {
            return None;
        }
        let written = span.end - rest.len()..span.end - after.len();
        entries.push(Entry {
            name: name.into(),
            value: Some(value),
            line,
            quote,
            span: span.clone(),
            written,
        });
        rest = after.trim_start();
    }
    (entries.len() > 1).then_some(entries)
}

fn is_blank_or_comment(text: &str) -> bool {
    text.trim_start()
        .chars()
        .next()
        .is_none_or(|first| first == '#')
}

/// Strips the comment from an unquoted value. A `#` starts a comment only after a space or tab, so
/// that an API key may contain one.
fn without_comment(raw: &str) -> &str {
    let comment = raw
        .match_indices('#')
        .find(|(at, _)| raw[..*at].ends_with(BLANKS));
    comment.map_or(raw, |(at, _)| &raw[..at])
}

/// Parses the quoted value at the start of `text`. Returns the value and its length as written,
/// including both quotes, or `None` if the quote is never closed.
fn unquote(text: &str) -> Option<(String, usize)> {
    let mut characters = text.char_indices();
    let (_, quote) = characters.next()?;
    let close = loop {
        match characters.next()? {
            (_, '\\') if quote == '"' => _ = characters.next(),
            (offset, c) if c == quote => break offset,
            _ => {}
        }
    };
    let inner = text[1..close].replace("\r\n", "\n");
    Some((
        if quote == '"' {
            unescape(&inner)
        } else {
            inner
        },
        close + 1,
    ))
}

/// Decodes the escapes of a double-quoted value: JSON's, which abx writes, or else the shell's. Any
/// other backslash is kept.
fn unescape(inner: &str) -> String {
    if let Ok(value) = serde_json::from_str(&format!("\"{inner}\"")) {
        return value;
    }
    let mut value = String::new();
    let mut characters = inner.chars();
    while let Some(c) = characters.next() {
        match (c, if c == '\\' { characters.next() } else { None }) {
            (_, Some('n')) => value.push('\n'),
            (_, Some(escaped @ ('"' | '\\' | '$' | '`'))) => value.push(escaped),
            (c, other) => value.extend([Some(c), other].into_iter().flatten()),
        }
    }
    value
}

/// Returns `text` with `name` set to `value`, or removed if `value` is `None`. Every other line
/// stays as it is. The error is the number of a line with an unclosed quote, after which the file
/// cannot be parsed reliably.
pub fn edit(text: &str, name: &str, value: Option<&str>) -> Result<String, usize> {
    let entries = parse(text);
    let assignment = value.map(|value| format!("{name}={}", quote(value)));
    // The last entry with a name is the one that takes effect. It gets the new value, and the
    // earlier ones are removed.
    let in_force = entries
        .iter()
        .rfind(|entry| entry.name == name)
        .map(|entry| entry.written.start);
    let mut edited = rewrite(text, &entries, |entry| match &assignment {
        _ if entry.name != name => Change::Keep,
        Some(assignment) if Some(entry.written.start) == in_force => Change::Replace(assignment),
        _ => Change::Remove,
    })?;
    if let Some(assignment) = assignment.filter(|_| in_force.is_none()) {
        if !edited.is_empty() && !edited.ends_with(['\n', '\r']) {
            edited += newline_of(text);
        }
        edited = edited + &assignment + newline_of(text);
    }
    Ok(edited)
}

/// Returns `text` without the entries whose names are unwanted. It fails as [`edit`] does.
pub fn remove(text: &str, is_unwanted: impl Fn(&str) -> bool) -> Result<String, usize> {
    let entries = parse(text);
    if !entries.iter().any(|entry| is_unwanted(&entry.name)) {
        return Ok(text.into());
    }
    rewrite(text, &entries, |entry| {
        if is_unwanted(&entry.name) {
            Change::Remove
        } else {
            Change::Keep
        }
    })
}

/// What [`rewrite`] does with one entry.
enum Change<'a> {
    Keep,
    Replace(&'a str),
    Remove,
}

/// Applies `change` to every entry. A line with a changed entry keeps its comment, and its `export`
/// if any entry remains. Other lines are copied as they are.
fn rewrite<'a>(
    text: &str,
    entries: &[Entry],
    change: impl Fn(&Entry) -> Change<'a>,
) -> Result<String, usize> {
    if let Some(open) = entries.iter().find(|entry| entry.value.is_none()) {
        return Err(open.line);
    }
    let newline = newline_of(text);
    let mut edited = String::new();
    let mut copied_up_to = 0;
    for line in entries.chunk_by(|one, next| one.span == next.span) {
        if line
            .iter()
            .all(|entry| matches!(change(entry), Change::Keep))
        {
            continue;
        }
        let span = &line[0].span;
        let lead = &text[span.start..line[0].written.start];
        let comment = text[line[line.len() - 1].written.end..span.end].trim();
        let new_word = |entry: &Entry| match change(entry) {
            Change::Keep => Some(&text[entry.written.clone()]),
            Change::Replace(assignment) => Some(assignment),
            Change::Remove => None,
        };
        let mut words: Vec<_> = line.iter().filter_map(new_word).collect();
        let lead = if words.is_empty() { "" } else { lead };
        words.extend(Some(comment).filter(|comment| !comment.is_empty()));
        edited += &text[copied_up_to..span.start];
        if !words.is_empty() {
            edited += &format!("{lead}{}{newline}", words.join(" "));
        }
        copied_up_to = span.end;
    }
    Ok(edited + &text[copied_up_to..])
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Quotes a value for writing, if it needs quotes. Single quotes are preferred, because shells and
/// all readers of the format agree on them. A value with a single quote or a control character is
/// written as a JSON string.
fn quote(value: &str) -> String {
    if value.contains(|c: char| c == '\'' || c.is_control()) {
        return serde_json::Value::from(value).to_string();
    }
    crate::base::shell::quote(value).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<String> {
        parse(text)
            .iter()
            .map(|entry| format!("{}={}", entry.name, entry.value.as_deref().unwrap_or("?")))
            .collect()
    }

    #[test]
    fn one_export_may_set_several_variables() {
        assert_eq!(
            pairs("export A=1 B='x y' C=\"z\" D= # note\r\nE=5"),
            ["A=1", "B=x y", "C=z", "D=", "E=5"]
        );
        assert_eq!(
            pairs("export A='1 B=2'\nexport C=two words\nD=1 E=2"),
            ["A=1 B=2", "C=two words", "D=1 E=2"]
        );
    }

    #[test]
    fn editing_one_of_several_exports_keeps_the_others() {
        let text = "export A=1 B='x y' C=3 # note\nD=4\n";
        assert_eq!(
            edit(text, "A", Some("new one")).unwrap(),
            "export A='new one' B='x y' C=3 # note\nD=4\n"
        );
        assert_eq!(
            edit(text, "B", None).unwrap(),
            "export A=1 C=3 # note\nD=4\n"
        );
        assert_eq!(remove(text, |name| name != "D").unwrap(), "# note\nD=4\n");
    }

    #[test]
    fn skipped_lines_are_numbered_whatever_ends_them() {
        let text = "A='1\rinside'\r\n# note\n\rset B=2\nC=3\rD: 4";
        assert_eq!(
            skipped_lines(text, &parse(text)),
            [(5, "set B=2"), (7, "D: 4")]
        );
        assert_eq!(parse(text)[1].line, 6);
    }

    #[test]
    fn only_values_that_look_like_mistakes_are_doubted() {
        let is_doubted = |value: &str| parse(&format!("A={value}"))[0].doubt().is_some();
        for value in ["x;", "“x”", "$KEY", "\"${KEY}/x\"", "1 B=2"] {
            assert!(is_doubted(value), "{value}");
        }
        for value in [
            "'x;'",
            "'$KEY'",
            "a#b$c=d",
            "\"1 B=2\"",
            "two words",
            "-Xmx1g -Dx=y",
        ] {
            assert!(!is_doubted(value), "{value}");
        }
    }

    #[test]
    fn dotenv_survives_fuzzing() {
        crate::base::fuzz::run(
            &["export A='x\ny' # note\r\nB=\"q\\\"\"\nset C=1\nD: 2\nexport E=1 A='2' B=\"3\"\n"],
            |text| {
                _ = (
                    skipped_lines(text, &parse(text)),
                    edit(text, "A", Some("v")),
                    edit(text, "B", None),
                );
            },
        );
    }
}
