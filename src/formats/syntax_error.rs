//! Rewrites an error from a JSON, TOML or YAML parser for the person who wrote the file. Code that
//! parses such a file calls [`explain`], which gives the line number and the likely cause in the
//! user's language.
//!
//! The parsers' messages are in English only, and describe the parser's state ("found character
//! that cannot start any token") where a person needs "this line is indented with a tab". The line
//! itself is never quoted, because it may hold a secret.

use std::sync::LazyLock;

use regex::Regex;

use self::Format::{Json, Toml, Yaml};
use crate::base::{Lang, messages};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
}

/// A common mistake. It is reported as the cause if both of its regular expressions match. An empty
/// one matches anything.
struct Cause {
    formats: &'static [Format],
    /// A pattern for the line of the file.
    line: &'static str,
    /// A pattern for the parser's message, in lower case.
    parser_message: &'static str,
    explanation: fn() -> String,
}

const ALL: &[Format] = &[Json, Toml, Yaml];

const fn in_line(
    formats: &'static [Format],
    line: &'static str,
    explanation: fn() -> String,
) -> Cause {
    Cause {
        formats,
        line,
        parser_message: "",
        explanation,
    }
}

const fn in_parser_message(
    formats: &'static [Format],
    parser_message: &'static str,
    explanation: fn() -> String,
) -> Cause {
    Cause {
        formats,
        line: "",
        parser_message,
        explanation,
    }
}

/// The known mistakes. The first that matches is reported, so their order matters.
const CAUSES: &[Cause] = &[
    in_parser_message(ALL, "duplicate", messages::cause_duplicate_key),
    in_line(ALL, "^```", messages::cause_markdown_fence),
    in_line(&[Toml], r"\r.", messages::cause_carriage_returns),
    in_line(&[Toml], r"\x{fffd}", messages::not_saved_as_text),
    in_line(
        ALL,
        r#"^[ \t-]*([\w."-]+ *[:=]? *)?[\x{a0}\x{200b}\x{3000}\x{feff}]"#,
        messages::cause_unusual_space,
    ),
    in_line(
        ALL,
        r#"^[ \t-]*([\w."-]+ *[:=] *\[?)?[“”‘’]"#,
        messages::cause_curly_quotes,
    ),
    in_line(
        ALL,
        r#"^[ \t-]*([\w."-]+ *[：＝]|[［【｛])|["\]}]，|\[[\w ]+，"#,
        messages::cause_full_width,
    ),
    in_line(&[Yaml], r"^ *\t", messages::cause_tab),
    in_line(
        &[Yaml],
        r"^ *[\w.-]+(:[^\s/]| *=)",
        messages::cause_not_yaml_entry,
    ),
    in_line(
        &[Toml],
        r"^\s*[\w.-]+\s*:|^\s*(export|set) ",
        messages::cause_not_toml_entry,
    ),
    in_line(&[Toml], r"^\s*(;|//)", messages::cause_comment_sign),
    in_parser_message(ALL, "escape|hexdecimal|unicode", messages::cause_backslash),
    in_line(
        &[Toml],
        r#"^[^=#]*=\s*("[^"]*|'[^']*)$"#,
        messages::unclosed_quote,
    ),
    in_parser_message(
        ALL,
        "quoted scalar|unterminated string",
        messages::unclosed_quote,
    ),
    in_parser_message(
        &[Json],
        "single-quoted|property",
        messages::cause_json_quotes,
    ),
    in_parser_message(&[Json], "expected comma", messages::cause_missing_comma),
    in_parser_message(
        ALL,
        "unclosed|unterminated|while parsing a flow",
        messages::cause_unclosed_bracket,
    ),
    in_parser_message(
        &[Yaml],
        "more than one document",
        messages::cause_second_document,
    ),
    Cause {
        formats: &[Yaml],
        line: r#"^[ -]*[\w.-]+: +([@`%*]|[^"'\[{|>#][^#]*:( |$))"#,
        parser_message: "mapping values|cannot start any token|anchor|alias",
        explanation: messages::cause_needs_quotes,
    },
    Cause {
        formats: &[Toml],
        line: r#"^[^=#]*=\s*[^\s"'\[{]"#,
        parser_message: "quoted|invalid (float|integer|boolean|date|time)|leading zero|expected a string|unexpected key",
        explanation: messages::cause_needs_quotes,
    },
];

/// Returns the message to show for a parser's error at `line` of `text`. Lines count from 1.
pub fn explain(format: Format, text: &str, line: usize, parser_message: &str) -> String {
    let lines: Vec<_> = text.lines().take(line).collect();
    if let Some(cause) = usual_cause(
        format,
        lines.get(line.saturating_sub(1)).unwrap_or(&""),
        parser_message,
    ) {
        return messages::on_line(line, cause);
    }
    if let Some(cause) = explain_serde_error(parser_message) {
        return messages::on_line(line, cause);
    }
    // YAML lets a value go on over several lines, so its parser often stops one line after the mistake.
    let has_content = |text: &&str| !text.trim().is_empty() && !text.trim().starts_with('#');
    if format == Yaml
        && let Some(index) = lines[..lines.len().saturating_sub(1)]
            .iter()
            .rposition(has_content)
        && let Some(cause) = usual_cause(format, lines[index], "")
    {
        return messages::on_line(index + 1, cause);
    }
    let advice = match format {
        Json => messages::not_json(),
        Toml => messages::not_toml(),
        Yaml => messages::not_yaml(),
    };
    messages::on_line(line, with_detail(advice, parser_message))
}

/// Adds the parser's own words to an explanation, if that is in English as they are.
fn with_detail(explanation: String, parser_message: &str) -> String {
    match Lang::current() {
        Lang::En => format!("{explanation} ({parser_message})"),
        Lang::Zh => explanation,
    }
}

/// Calls [`explain`] for an error from `toml_edit`, which gives a range of bytes instead of a line.
pub fn explain_toml(
    text: &str,
    span: Option<std::ops::Range<usize>>,
    parser_message: &str,
) -> String {
    let before = span
        .and_then(|span| text.get(..span.start))
        .unwrap_or_default();
    explain(Toml, text, before.matches('\n').count() + 1, parser_message)
}

/// Returns the explanation of the first entry of [`CAUSES`] that matches.
fn usual_cause(format: Format, line: &str, parser_message: &str) -> Option<String> {
    // Compiling the patterns takes far longer than matching them, so do it once.
    static PATTERNS: LazyLock<Vec<[Option<Regex>; 2]>> = LazyLock::new(|| {
        let compile = |cause: &Cause| {
            [cause.parser_message, cause.line].map(|pattern| Regex::new(pattern).ok())
        };
        CAUSES.iter().map(compile).collect()
    });
    let parser_message = parser_message.to_lowercase();
    let matches = |pattern: &Option<Regex>, text: &str| {
        pattern
            .as_ref()
            .is_some_and(|pattern| pattern.is_match(text))
    };
    let (found, _) = CAUSES
        .iter()
        .zip(&*PATTERNS)
        .find(|(cause, [of_message, of_line])| {
            cause.formats.contains(&format)
                && matches(of_message, &parser_message)
                && matches(of_line, line)
        })?;
    Some((found.explanation)())
}

/// Explains an error from serde, which means that the syntax is valid but a key or value is wrong.
fn explain_serde_error(parser_message: &str) -> Option<String> {
    let quoted: Vec<_> = parser_message.split('`').skip(1).step_by(2).collect();
    match quoted.split_first() {
        Some((key, _)) if parser_message.contains("missing field") => {
            Some(messages::cause_missing_key(key))
        }
        Some((word, choices)) if parser_message.contains("unknown variant") => {
            Some(messages::not_one_of(word, choices.join(", ")))
        }
        _ if parser_message.contains("expected a sequence") => Some(messages::cause_needs_list()),
        _ if ["invalid type", "invalid value", "invalid length"]
            .iter()
            .any(|words| parser_message.contains(words)) =>
        {
            Some(with_detail(messages::cause_wrong_type(), parser_message))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        for pattern in CAUSES
            .iter()
            .flat_map(|cause| [cause.line, cause.parser_message])
        {
            assert!(Regex::new(pattern).is_ok(), "{pattern}");
        }
    }

    #[test]
    fn mistakes_in_toml_are_named() {
        for (line, cause) in [
            ("region = cn-beijing", messages::cause_needs_quotes()),
            ("api_url = http://a.test:1", messages::cause_needs_quotes()),
            ("tag = 1.2.3", messages::cause_needs_quotes()),
            ("region = “cn-beijing”", messages::cause_curly_quotes()),
            ("region＝\"a\"", messages::cause_full_width()),
            ("region\u{a0}= \"a\"", messages::cause_unusual_space()),
            ("region: a", messages::cause_not_toml_entry()),
            ("```toml", messages::cause_markdown_fence()),
            ("; note", messages::cause_comment_sign()),
            (r#"dir = "C:\Users\me""#, messages::cause_backslash()),
            (r#"dir = "C:\projects""#, messages::cause_backslash()),
            ("region = \"a", messages::unclosed_quote()),
            ("[core", messages::cause_unclosed_bracket()),
            ("first = 2", messages::cause_duplicate_key()),
            ("a = 1\rb = 2", messages::cause_carriage_returns()),
        ] {
            let problem =
                crate::formats::toml::parse_toml(&format!("first = 1\n{line}\nlast = 1\n"))
                    .unwrap_err();
            assert_eq!(problem, messages::on_line(2, cause), "{line}");
        }
    }

    #[test]
    fn mistakes_in_yaml_are_named() {
        for (lines, cause) in [
            ("\tcpu: 4", messages::cause_tab()),
            ("name:a", messages::cause_not_yaml_entry()),
            ("name = a", messages::cause_not_yaml_entry()),
            ("name：a", messages::cause_full_width()),
            ("about: note: this", messages::cause_needs_quotes()),
            ("about: @me", messages::cause_needs_quotes()),
            (r#"dir: "C:\projects""#, messages::cause_backslash()),
            ("about: \"open", messages::unclosed_quote()),
            ("ports: [1, 2", messages::cause_unclosed_bracket()),
            ("first: 2", messages::cause_duplicate_key()),
            ("---", messages::cause_second_document()),
        ] {
            let problem = crate::formats::yaml::parse::<serde_yaml::Value>(&format!(
                "first: []\n{lines}\nlast: 1\n"
            ));
            assert_eq!(problem.unwrap_err(), messages::on_line(2, cause), "{lines}");
        }
    }
}
