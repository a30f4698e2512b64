//! The filters that the spec's templates and expressions may use. Each public function here is one.

use minijinja::{
    Value,
    value::{Rest, Serde},
};
use unicode_width::UnicodeWidthStr;

use crate::base::{Timestamp, values::printable};

/// `1/2/2026, 3:04:05 AM` in the local zone.
pub fn local_time(time: &str) -> String {
    time.parse::<Timestamp>().map_or(time.into(), |time| {
        time.local().format("%-m/%-d/%Y, %-I:%M:%S %p").to_string()
    })
}

/// `1/2/2026` in the local zone.
pub fn local_date(time: Option<&str>) -> String {
    local_time(time.unwrap_or_default())
        .split(',')
        .next()
        .unwrap_or_default()
        .into()
}

/// One entry to a line.
pub fn lines(entries: Vec<String>) -> Value {
    Value::from_safe_string(
        entries
            .iter()
            .map(|entry| printable(entry))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// On one line; nothing for an absent value.
pub fn json(value: Value) -> String {
    if value.is_undefined() {
        String::new()
    } else {
        plain(&value).to_string()
    }
}

/// Indented over several lines; nothing for an absent value.
pub fn json_block(value: Value) -> Value {
    let text = if value.is_undefined() {
        String::new()
    } else {
        format!("{:#}", plain(&value))
    };
    Value::from_safe_string(text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

/// Right-aligned to a positive width, left-aligned to a negative one.
pub fn pad(value: Value, width: i64) -> String {
    let text = value.to_string();
    let blanks = " ".repeat((width.unsigned_abs() as usize).saturating_sub(text.width()));
    if width < 0 {
        text + &blanks
    } else {
        blanks + &text
    }
}

pub fn mebibytes(bytes: f64) -> i64 {
    (bytes / 1_048_576.0).round() as i64
}

/// A heading drawn as a rule of this width.
pub fn rule(title: &str, width: usize) -> String {
    format!(
        "── {title} {}",
        "─".repeat(width.saturating_sub(title.width() + 4))
    )
}

/// A command's own output: a string untouched, as `exec` would pass it, and anything else as JSON.
pub fn verbatim(value: Value) -> Value {
    Value::from_safe_string(
        value
            .as_str()
            .map_or_else(|| format!("{:#}", plain(&value)), str::to_owned),
    )
}

/// A named command's parameters, as in `target:string, count?:integer`.
pub fn signature(parameters: Value) -> String {
    let describe = |parameter: &serde_json::Value| {
        let text = |field: &str| parameter[field].as_str().unwrap_or_default();
        format!(
            "{}{}:{}",
            text("name"),
            if parameter["required"] == true {
                ""
            } else {
                "?"
            },
            text("type")
        )
    };
    plain(&parameters)
        .as_array()
        .into_iter()
        .flatten()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn shell(word: &str) -> String {
    crate::base::shell::quote(word).into()
}

/// As a JavaScript literal with sorted keys, which is how the E2B CLI prints a log entry.
pub fn inspect(value: Value, leave_out: Rest<String>) -> String {
    let mut value = plain(&value);
    if let Some(members) = value.as_object_mut() {
        members.retain(|key, _| !leave_out.contains(key));
    }
    literal(&value)
}

/// The time of a count of seconds since 1970; nothing for an absent value.
pub fn from_unix(seconds: Option<i64>) -> Option<String> {
    seconds.map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1000)).to_string())
}

/// Masks the value of each key that has "password" in it, at any depth.
pub fn without_passwords(value: Value) -> Value {
    let mut value = plain(&value);
    crate::base::values::mask_passwords(&mut value);
    Serde(value).into()
}

/// Sorts the list of strings that each record has in this field.
pub fn sort_each(records: Value, field: &str) -> Value {
    let mut records = plain(&records);
    let lists = records
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter_map(|record| record.get_mut(field)?.as_array_mut());
    lists.for_each(|list| list.sort_by(|a, b| a.as_str().cmp(&b.as_str())));
    Serde(records).into()
}

/// Whether the text starts with one of the prefixes, which are joined by commas.
pub fn starts_with_any(text: &str, prefixes: &str) -> bool {
    prefixes.split(',').any(|prefix| text.starts_with(prefix))
}

/// Ranks a log level, from 0 for `DEBUG`. A level of another name, such as `fatal`, is above `ERROR`.
pub fn severity(level: &str) -> usize {
    const LEVELS: [&str; 4] = ["DEBUG", "INFO", "WARN", "ERROR"];
    let level = level.to_uppercase();
    LEVELS
        .iter()
        .position(|known| level.starts_with(known))
        .unwrap_or(if level == "TRACE" { 0 } else { LEVELS.len() })
}

/// Parses a line of a sandbox's log into its `level`, its `timestamp` and its other `fields`. A line
/// that is not a JSON object becomes the field `message`.
pub fn log_entry(line: Option<&str>) -> Value {
    /// Only the platform's operators have a use for these.
    const INTERNAL_FIELDS: [&str; 8] = [
        "traceID",
        "instanceID",
        "source_type",
        "teamID",
        "source",
        "service",
        "envID",
        "sandboxID",
    ];
    let line = line.unwrap_or_default();
    let as_message = |_| serde_json::Map::from_iter([("message".into(), line.into())]);
    let mut fields = serde_json::from_str(line).unwrap_or_else(as_message);
    let mut take = |name| {
        fields
            .shift_remove(name)
            .and_then(|value| value.as_str().map(str::to_owned))
    };
    let level = take("level").unwrap_or_else(|| "info".into());
    let timestamp = take("timestamp").and_then(|own| own.parse::<Timestamp>().ok());
    let logger = fields
        .get("logger")
        .and_then(|logger| logger.as_str())
        .unwrap_or_default()
        .replace("Svc", "");
    fields.insert("logger".into(), logger.into());
    fields.retain(|name, _| !INTERNAL_FIELDS.contains(&name.as_str()));
    Serde(serde_json::json!({"level": level, "timestamp": timestamp, "fields": fields})).into()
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
            let key = |key: &String| {
                if is_bare(key) {
                    key.clone()
                } else {
                    string_literal(key)
                }
            };
            let mut members: Vec<_> = members
                .iter()
                .map(|(name, value)| format!("{}: {}", key(name), literal(value)))
                .collect();
            members.sort();
            enclose('{', members, '}')
        }
        other => other.to_string(),
    }
}

/// In the first kind of quote that the text does not contain.
fn string_literal(text: &str) -> String {
    let quote = ['\'', '"', '`']
        .into_iter()
        .find(|quote| !text.contains(*quote))
        .unwrap_or('\'');
    format!(
        "{quote}{}{quote}",
        text.replace('\\', r"\\")
            .replace(quote, &format!("\\{quote}"))
    )
}
