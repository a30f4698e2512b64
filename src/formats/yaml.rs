//! Parses YAML that users write, such as a template's `template.yaml`. Unlike plain `serde_yaml`,
//! it applies merge keys (`<<: *anchor`), and its errors name the line and the likely cause.

use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny};
use serde_yaml::Value;

use super::syntax_error::{Format, explain};
use crate::base::messages;

const MAX_DEPTH: usize = 256;

/// Parses `text` into a `T`. The error is a message for the user.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    check_depth(text)?;
    let written: Value = serde_yaml::from_str(text).map_err(|error| explain_error(&error, text))?;
    let first_merge_line = || {
        text.lines()
            .position(|line| line.contains("<<"))
            .unwrap_or_default()
            + 1
    };
    let merged = with_merges(written.clone())
        .map_err(|_| messages::on_line(first_merge_line(), messages::cause_bad_merge()))?;
    if merged == written {
        // Nothing was merged, so deserialize from the text. A `Value` has lost its line numbers,
        // and the difference between `1.10` and `1.1`.
        return serde_yaml::from_str(text).map_err(|error| explain_error(&error, text));
    }
    serde_yaml::from_value(merged).map_err(|error| match serde_yaml::from_str::<T>(text) {
        Err(located) if located.to_string().contains(&error.to_string()) => {
            explain_error(&located, text)
        }
        _ => explain(Format::Yaml, text, first_merge_line(), &error.to_string()),
    })
}

/// Rejects brackets that are nested too deeply. The YAML scanner's time grows with the square of
/// the depth, and `serde_yaml` checks the depth only after scanning.
fn check_depth(text: &str) -> Result<(), String> {
    let step = |depth: usize, byte| match byte {
        b'[' | b'{' => Some(depth + 1).filter(|depth| *depth <= MAX_DEPTH),
        b']' | b'}' => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    };
    text.bytes()
        .try_fold(0, step)
        .map(drop)
        .ok_or_else(|| messages::nested_too_deep(MAX_DEPTH))
}

/// Applies merge keys until nothing changes. One pass of `apply_merge` is not enough, because it
/// leaves the merge key of a mapping that was itself merged in.
fn with_merges(mut value: Value) -> Result<Value, serde_yaml::Error> {
    loop {
        let before = value.clone();
        value.apply_merge()?;
        if value == before {
            return Ok(value);
        }
    }
}

/// Returns the message to show for a parser's error, after correcting its line where the parser
/// points away from the mistake.
fn explain_error(error: &serde_yaml::Error, text: &str) -> String {
    let parser_message = error.to_string();
    let (line, column) = error
        .location()
        .map_or((1, 1), |location| (location.line(), location.column()));
    let line = if let Some((_, key)) = parser_message.split_once("duplicate entry with key \"") {
        repeated_key_line(
            text,
            key.split('"').next().unwrap_or_default(),
            line,
            column,
        )
        .unwrap_or(line)
    } else if parser_message.contains("more than one document") {
        second_document_line(text).unwrap_or(line)
    } else {
        opening_line(&parser_message).unwrap_or(line)
    };
    explain(Format::Yaml, text, line, &parser_message)
}

/// Returns the line where `key` occurs for the second time. The parser reports only the `line` and
/// `column` where the enclosing mapping starts.
fn repeated_key_line(text: &str, key: &str, line: usize, column: usize) -> Option<usize> {
    let has_key = |text: &str| {
        let entry = text.trim_start_matches([' ', '-']);
        let name = entry
            .split(':')
            .next()
            .unwrap_or_default()
            .trim_matches([' ', '"', '\'']);
        name == key && text.len() - entry.len() + 1 == column
    };
    text.lines()
        .zip(1..)
        .skip(line - 1)
        .filter(|(text, _)| has_key(text))
        .nth(1)
        .map(|(_, number)| number)
}

/// Returns the line of the `---` that starts a second document.
fn second_document_line(text: &str) -> Option<usize> {
    let content = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty() && !line.starts_with(['#', '%']));
    content
        .skip(1)
        .find(|(line, _)| line.starts_with("---"))
        .map(|(_, number)| number)
}

/// Returns the line where an unfinished key, quote or bracket began, taken from the parser's
/// message.
fn opening_line(parser_message: &str) -> Option<usize> {
    let openings = [
        "while scanning a simple key",
        "while scanning a quoted scalar",
        "while parsing a flow",
    ];
    let (_, context) = openings
        .iter()
        .find_map(|opening| parser_message.split_once(opening))?;
    let line = context
        .split_once("at line ")
        .and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    // The message leaves out a position that is the very start of the file.
    line.or(Some(1))
}

/// Returns the line of the value under these nested keys, or else of the deepest mapping on the way
/// to it.
pub fn line_of(text: &str, keys: &[&str]) -> usize {
    let stopped = StopAt(keys).deserialize(serde_yaml::Deserializer::from_str(text));
    stopped
        .err()
        .and_then(|error| error.location())
        .map_or(1, |location| location.line())
}

/// A visitor that follows the keys and then fails on purpose, because `serde_yaml` gives a position
/// only in an error.
struct StopAt<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for StopAt<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for StopAt<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<M: de::MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        if let Some((wanted, rest)) = self.0.split_first() {
            while let Some(key) = map.next_key::<Value>()? {
                if key == **wanted {
                    return map.next_value_seed(StopAt(rest));
                }
                map.next_value::<IgnoredAny>()?;
            }
        }
        Err(de::Error::custom("stopped"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_brackets_and_multiplied_aliases_are_refused() {
        let refusal = |text: &str| parse::<Value>(text).unwrap_err();
        assert!(refusal(&"[".repeat(900_000)).contains("256"));
        let levels = (1..12).map(|level| {
            format!(
                "k{level}: &a{level} [{}]\n",
                format!("*a{},", level - 1).repeat(9)
            )
        });
        assert!(
            refusal(&format!("k0: &a0 [x]\n{}", levels.collect::<String>()))
                .contains("repetition limit")
        );
    }

    #[test]
    fn merges_apply_through_other_merges_and_own_keys_win() {
        let value: Value =
            parse("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: *b, z: 3}\n").unwrap();
        assert_eq!(value["c"], parse::<Value>("{x: 1, y: 2, z: 3}").unwrap());
        assert!(
            parse::<Value>("a: 1\nb: {<<: 2}\n")
                .unwrap_err()
                .starts_with("line 2:")
        );
    }

    #[test]
    fn a_line_is_found_by_its_keys() {
        let text = "size: 1\nouter:\n  other: {size: 2}\n  size: 3\n";
        assert_eq!(line_of(text, &["outer", "size"]), 4);
        assert!(
            parse::<Value>(&format!("{text}  size: 4\n"))
                .unwrap_err()
                .starts_with("line 5:")
        );
    }
}
