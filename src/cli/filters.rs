//! The filters that `show:` templates may use. Each public function here is one.

use minijinja::{Value, value::Rest};
use unicode_width::UnicodeWidthStr;

use crate::{Timestamp, values::printable};

/// `1/2/2026, 3:04:05 AM` in the local zone.
pub fn local_time(time: &str) -> String {
    time.parse::<Timestamp>().map_or(time.into(), |time| time.local().format("%-m/%-d/%Y, %-I:%M:%S %p").to_string())
}

/// `1/2/2026` in the local zone.
pub fn local_date(time: Option<&str>) -> String {
    local_time(time.unwrap_or_default()).split(',').next().unwrap_or_default().into()
}

/// One entry to a line.
pub fn lines(entries: Vec<String>) -> Value {
    Value::from_safe_string(entries.iter().map(|entry| printable(entry)).collect::<Vec<_>>().join("\n"))
}

/// On one line; nothing for an absent value.
pub fn json(value: Value) -> String {
    if value.is_undefined() { String::new() } else { plain(&value).to_string() }
}

/// Indented over several lines; nothing for an absent value.
pub fn json_block(value: Value) -> Value {
    let text = if value.is_undefined() { String::new() } else { format!("{:#}", plain(&value)) };
    Value::from_safe_string(text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

/// Right-aligned to a positive width, left-aligned to a negative one.
pub fn pad(value: Value, width: i64) -> String {
    let text = value.to_string();
    let blanks = " ".repeat((width.unsigned_abs() as usize).saturating_sub(text.width()));
    if width < 0 { text + &blanks } else { blanks + &text }
}

pub fn mebibytes(bytes: f64) -> i64 {
    (bytes / 1_048_576.0).round() as i64
}

/// A heading drawn as a rule of this width.
pub fn rule(title: &str, width: usize) -> String {
    format!("── {title} {}", "─".repeat(width.saturating_sub(title.width() + 4)))
}

/// A command's own output: a string untouched, as `exec` would pass it, and anything else as JSON.
pub fn verbatim(value: Value) -> Value {
    Value::from_safe_string(value.as_str().map_or_else(|| format!("{:#}", plain(&value)), str::to_owned))
}

/// A named command's parameters, as in `target:string, count?:integer`.
pub fn signature(parameters: Value) -> String {
    let describe = |parameter: &serde_json::Value| {
        let text = |field: &str| parameter[field].as_str().unwrap_or_default();
        format!("{}{}:{}", text("name"), if parameter["required"] == true { "" } else { "?" }, text("type"))
    };
    plain(&parameters).as_array().into_iter().flatten().map(describe).collect::<Vec<_>>().join(", ")
}

pub fn shell(word: &str) -> String {
    crate::shell::quote(word).into()
}

/// As a JavaScript literal with sorted keys, which is how the E2B CLI prints a log entry.
pub fn inspect(value: Value, leave_out: Rest<String>) -> String {
    let mut value = plain(&value);
    if let Some(members) = value.as_object_mut() {
        members.retain(|key, _| !leave_out.contains(key));
    }
    literal(&value)
}

fn plain(value: &Value) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}

fn literal(value: &serde_json::Value) -> String {
    let enclose = |open, items: Vec<String>, close| match items.is_empty() {
        true => format!("{open}{close}"),
        false => format!("{open} {} {close}", items.join(", ")),
    };
    match value {
        serde_json::Value::String(text) => string_literal(text),
        serde_json::Value::Array(items) => enclose('[', items.iter().map(literal).collect(), ']'),
        serde_json::Value::Object(members) => {
            let is_bare = |key: &str| {
                key.starts_with(|c: char| !c.is_ascii_digit())
                    && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            };
            let key = |key: &String| if is_bare(key) { key.clone() } else { string_literal(key) };
            let mut members: Vec<_> =
                members.iter().map(|(name, value)| format!("{}: {}", key(name), literal(value))).collect();
            members.sort();
            enclose('{', members, '}')
        }
        other => other.to_string(),
    }
}

/// In the first kind of quote that the text does not contain.
fn string_literal(text: &str) -> String {
    let quote = ['\'', '"', '`'].into_iter().find(|quote| !text.contains(*quote)).unwrap_or('\'');
    format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")))
}
