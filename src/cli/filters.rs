//! The minijinja filters that the spec's templates and expressions may use, as in `{{
//! item.startedAt | local_time }}`. The spec compiler registers every `pub` function of this file
//! under its own name, so helpers must stay private.
//!
//! `cli::view` replaces control characters in what a template prints, except in a "safe string". A
//! filter that prints several lines therefore returns a safe string, and must deal with control
//! characters itself.

use minijinja::{
    Value,
    value::{Rest, Serde},
};
use unicode_width::UnicodeWidthStr;

use crate::base::{Timestamp, values::printable};

/// Formats a time as `1/2/2026, 3:04:05 AM` in the local zone. Other text is returned unchanged.
pub fn local_time(time: &str) -> String {
    time.parse::<Timestamp>().map_or(time.into(), |time| {
        time.local().format("%-m/%-d/%Y, %-I:%M:%S %p").to_string()
    })
}

/// Formats a time as `1/2/2026` in the local zone.
pub fn local_date(time: Option<&str>) -> String {
    local_time(time.unwrap_or_default())
        .split(',')
        .next()
        .unwrap_or_default()
        .into()
}

/// Puts each entry on its own line.
pub fn lines(entries: Vec<String>) -> Value {
    Value::from_safe_string(
        entries
            .iter()
            .map(|entry| printable(entry))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// Formats a value as JSON on one line. An undefined value gives an empty string.
pub fn json(value: Value) -> String {
    if value.is_undefined() {
        String::new()
    } else {
        to_json_value(&value).to_string()
    }
}

/// Formats a value as indented JSON. An undefined value gives an empty string.
pub fn json_block(value: Value) -> Value {
    let text = if value.is_undefined() {
        String::new()
    } else {
        format!("{:#}", to_json_value(&value))
    };
    Value::from_safe_string(text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

/// Pads a value to `width` columns: right-aligned if that is positive, left-aligned if negative.
pub fn pad(value: Value, width: i64) -> String {
    let text = value.to_string();
    let blanks = " ".repeat((width.unsigned_abs() as usize).saturating_sub(text.width()));
    if width < 0 {
        text + &blanks
    } else {
        blanks + &text
    }
}

/// Formats seconds in their two largest units, such as `1h 5m`.
pub fn duration(seconds: Option<i64>) -> String {
    match seconds.unwrap_or_default() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

pub fn mebibytes(bytes: f64) -> i64 {
    (bytes / 1_048_576.0).round() as i64
}

/// Draws a horizontal line of `width` columns with the title in it.
pub fn rule(title: &str, width: usize) -> String {
    format!(
        "── {title} {}",
        "─".repeat(width.saturating_sub(title.width() + 4))
    )
}

/// Formats the output of a command in the sandbox. A string is passed through untouched, as `exec`
/// would print it, and anything else becomes JSON.
pub fn verbatim(value: Value) -> Value {
    Value::from_safe_string(
        value
            .as_str()
            .map_or_else(|| format!("{:#}", to_json_value(&value)), str::to_owned),
    )
}

/// Formats the parameters of a sandbox's named command, as in `target:string, count?:integer`.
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
    to_json_value(&parameters)
        .as_array()
        .into_iter()
        .flatten()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Quotes a word for a POSIX shell.
pub fn shell(word: &str) -> String {
    crate::base::shell::quote(word).into()
}

/// Formats a value as a JavaScript literal with sorted keys, which is how the E2B CLI prints a log
/// entry. Top-level keys in `leave_out` are omitted.
pub fn inspect(value: Value, leave_out: Rest<String>) -> String {
    let mut value = to_json_value(&value);
    if let Some(members) = value.as_object_mut() {
        members.retain(|key, _| !leave_out.contains(key));
    }
    js_literal(&value)
}

/// Converts seconds since 1970 to a timestamp. An absent value stays absent.
pub fn from_unix(seconds: Option<i64>) -> Option<String> {
    seconds.map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1000)).to_string())
}

/// Masks the value of each key that has "password" in it, at any depth.
pub fn without_passwords(value: Value) -> Value {
    let mut value = to_json_value(&value);
    crate::base::values::mask_passwords(&mut value);
    Serde(value).into()
}

/// Turns a map of records into a list of them, each with its key in this field.
pub fn keyed_as(records: Value, field: &str) -> Value {
    let records = to_json_value(&records);
    let with_key = |(key, record): (&String, &serde_json::Value)| {
        let mut record = record.as_object().cloned().unwrap_or_default();
        record.insert(field.into(), key.clone().into());
        record
    };
    let listed: Vec<_> = records
        .as_object()
        .into_iter()
        .flatten()
        .map(with_key)
        .collect();
    Serde(listed).into()
}

/// Sorts the list of strings that each record has in this field.
pub fn sort_each(records: Value, field: &str) -> Value {
    let mut records = to_json_value(&records);
    let lists = records
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter_map(|record| record.get_mut(field)?.as_array_mut());
    lists.for_each(|list| list.sort_by(|a, b| a.as_str().cmp(&b.as_str())));
    Serde(records).into()
}

/// Returns whether the text starts with one of the comma-separated prefixes.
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
    /// Fields that are dropped, because only the platform's operators have a use for them.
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

fn to_json_value(value: &Value) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}

fn js_literal(value: &serde_json::Value) -> String {
    let enclose = |open, items: Vec<String>, close| match items.is_empty() {
        true => format!("{open}{close}"),
        false => format!("{open} {} {close}", items.join(", ")),
    };
    match value {
        serde_json::Value::String(text) => js_string_literal(text),
        serde_json::Value::Array(items) => {
            enclose('[', items.iter().map(js_literal).collect(), ']')
        }
        serde_json::Value::Object(members) => {
            let is_identifier = |key: &str| {
                key.starts_with(|c: char| !c.is_ascii_digit())
                    && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            };
            let key = |key: &String| {
                if is_identifier(key) {
                    key.clone()
                } else {
                    js_string_literal(key)
                }
            };
            let mut members: Vec<_> = members
                .iter()
                .map(|(name, value)| format!("{}: {}", key(name), js_literal(value)))
                .collect();
            members.sort();
            enclose('{', members, '}')
        }
        other => other.to_string(),
    }
}

/// Quotes text for JavaScript, with the first kind of quotation mark that it does not contain.
fn js_string_literal(text: &str) -> String {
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
