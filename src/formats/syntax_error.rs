//! Retells a parser's error for the person who wrote the file: the line, and the usual cause in
//! their language. The parsers speak only English, and describe their own state ("found character
//! that cannot start any token") where a person needs to hear "this line is indented with a tab".
//! The line itself is never quoted, since it may hold a secret.

use regex::Regex;

use self::Format::{Json, Toml, Yaml};
use crate::base::messages;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
}

/// A usual mistake. It is the cause if both patterns match.
struct Cause {
    formats: &'static [Format],
    /// A pattern for the line of the file.
    line: &'static str,
    /// A pattern for the parser's message.
    complaint: &'static str,
    sentence: fn() -> String,
}

const ALL: &[Format] = &[Json, Toml, Yaml];

const fn in_line(
    formats: &'static [Format],
    line: &'static str,
    sentence: fn() -> String,
) -> Cause {
    Cause {
        formats,
        line,
        complaint: "",
        sentence,
    }
}

const fn in_complaint(
    formats: &'static [Format],
    complaint: &'static str,
    sentence: fn() -> String,
) -> Cause {
    Cause {
        formats,
        line: "",
        complaint,
        sentence,
    }
}

/// The first that matches is told.
const CAUSES: &[Cause] = &[
    in_complaint(ALL, "duplicate", messages::cause_duplicate_key),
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
    in_complaint(ALL, "escape|hexdecimal|unicode", messages::cause_backslash),
    in_line(
        &[Toml],
        r#"^[^=#]*=\s*("[^"]*|'[^']*)$"#,
        messages::unclosed_quote,
    ),
    in_complaint(
        ALL,
        "quoted scalar|unterminated string",
        messages::unclosed_quote,
    ),
    in_complaint(
        &[Json],
        "single-quoted|property",
        messages::cause_json_quotes,
    ),
    in_complaint(&[Json], "expected comma", messages::cause_missing_comma),
    in_complaint(
        ALL,
        "unclosed|unterminated|while parsing a flow",
        messages::cause_unclosed_bracket,
    ),
    in_complaint(
        &[Yaml],
        "more than one document",
        messages::cause_second_document,
    ),
    Cause {
        formats: &[Yaml],
        line: r#"^[ -]*[\w.-]+: +([@`%*]|[^"'\[{|>#][^#]*:( |$))"#,
        complaint: "mapping values|cannot start any token|anchor|alias",
        sentence: messages::cause_needs_quotes,
    },
    Cause {
        formats: &[Toml],
        line: r#"^[^=#]*=\s*[^\s"'\[{]"#,
        complaint: "quoted|invalid (float|integer|boolean|date|time)|leading zero|expected a string|unexpected key",
        sentence: messages::cause_needs_quotes,
    },
];

/// `line` counts from 1, and `complaint` is the parser's message.
pub fn explain(format: Format, text: &str, line: usize, complaint: &str) -> String {
    let lines: Vec<_> = text.lines().take(line).collect();
    if let Some(cause) = usual_cause(
        format,
        lines.get(line.saturating_sub(1)).unwrap_or(&""),
        complaint,
    ) {
        return messages::on_line(line, cause);
    }
    if let Some(cause) = wrong_content(complaint) {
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
        Json => messages::not_json(complaint),
        Toml => messages::not_toml(complaint),
        Yaml => messages::not_yaml(complaint),
    };
    messages::on_line(line, advice)
}

/// For an error of `toml_edit`, which gives a range of bytes.
pub fn explain_toml(text: &str, span: Option<std::ops::Range<usize>>, complaint: &str) -> String {
    let before = span
        .and_then(|span| text.get(..span.start))
        .unwrap_or_default();
    explain(Toml, text, before.matches('\n').count() + 1, complaint)
}

fn usual_cause(format: Format, line: &str, complaint: &str) -> Option<String> {
    let complaint = complaint.to_lowercase();
    let matches =
        |pattern: &str, text: &str| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text));
    let mut causes = CAUSES
        .iter()
        .filter(|cause| cause.formats.contains(&format));
    let found =
        causes.find(|cause| matches(cause.complaint, &complaint) && matches(cause.line, line))?;
    Some((found.sentence)())
}

/// Serde's errors, which are about a file whose syntax is sound.
fn wrong_content(complaint: &str) -> Option<String> {
    let quoted: Vec<_> = complaint.split('`').skip(1).step_by(2).collect();
    match quoted.split_first() {
        Some((key, _)) if complaint.contains("missing field") => {
            Some(messages::cause_missing_key(key))
        }
        Some((word, choices)) if complaint.contains("unknown variant") => {
            Some(messages::not_one_of(word, choices.join(", ")))
        }
        _ if complaint.contains("expected a sequence") => Some(messages::cause_needs_list()),
        _ if ["invalid type", "invalid value", "invalid length"]
            .iter()
            .any(|words| complaint.contains(words)) =>
        {
            Some(messages::cause_wrong_type(complaint))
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
            .flat_map(|cause| [cause.line, cause.complaint])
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
