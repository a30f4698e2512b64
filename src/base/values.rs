//! Validated types for the values that users type, such as sandbox ids, paths and filters, and
//! helpers that prepare values for output. `args` parses arguments into these types. Each `FromStr`
//! error is a description of the problem, ready to be included in a message.

use std::{collections::BTreeMap, fmt, ops::Deref, path::PathBuf, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::messages;

pub type Pairs = BTreeMap<String, String>;

/// Implements `Deref<Target = str>` and `Display` for a newtype around a `String`.
macro_rules! impl_deref_and_display {
    ($name:ident) => {
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

/// Defines a `String` newtype whose `FromStr` trims the text and checks it with `$is_valid`.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $problem:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(String);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                // Trim, because an id read from a file with CRLF line endings still has its CR.
                let text = text.trim();
                if $is_valid(text) { Ok(Self(text.to_owned())) } else { Err($problem(text)) }
            }
        }

        impl_deref_and_display!($name);
    };
}

checked_text!(
    /// A sandbox's id or name. It is safe in a URL's path, in a host name and as a file name.
    SandboxRef,
    is_plain_name,
    messages::not_a_sandbox_id
);

checked_text!(
    /// A volume's id or name. It is safe in a URL's path and as a file name.
    VolumeRef,
    is_plain_name,
    messages::not_a_volume_name
);

fn is_plain_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    (1..=128).contains(&name.len()) && name.chars().all(is_allowed)
}

checked_text!(
    /// A template's id or name. It must stay one segment of a URL's path, so a name of dots alone,
    /// such as `..`, is rejected.
    TemplateRef,
    |name: &str| name.len() <= 256 && name.contains(|c| c != '.') && !name.contains(char::is_control),
    messages::not_a_template
);

/// A non-empty path in a sandbox. envd, the daemon in the sandbox that serves file requests, reads
/// an empty path as the home directory. An unset shell variable could otherwise remove all of it.
#[derive(Clone, Debug)]
pub struct RemotePath(String);

impl_deref_and_display!(RemotePath);

impl FromStr for RemotePath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            Err(messages::not_empty())
        } else {
            Ok(Self(text.into()))
        }
    }
}

impl RemotePath {
    /// Returns the path for a script that starts in the home directory. It starts with `/` or `.`,
    /// so it cannot be mistaken for an option.
    pub fn for_script(&self) -> String {
        match self.0.strip_prefix('~') {
            _ if self.0.starts_with('/') || self.0 == "." || self.0.starts_with("./") => {
                self.0.clone()
            }
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => format!("./{}", self.0),
        }
    }

    /// Returns the last component, or `None` for `/`, `~` and a path that ends in `.` or `..`.
    pub fn file_name(&self) -> Option<&str> {
        let path = self.0.trim_end_matches('/');
        path.rsplit('/')
            .next()
            .filter(|name| !["", ".", ".."].contains(name) && path != "~")
    }

    pub fn join(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0.trim_end_matches('/')))
    }

    /// Returns the path with its last component replaced by `name`.
    pub fn sibling(&self, name: &str) -> Self {
        Self(
            self.0
                .rsplit_once('/')
                .map_or(name.into(), |(parent, _)| format!("{parent}/{name}")),
        )
    }
}

/// A JSON object that was typed as an option's value.
#[derive(Clone, Debug, serde::Serialize)]
pub struct JsonObject(serde_json::Map<String, Value>);

impl FromStr for JsonObject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match serde_json::from_str(text).map_err(messages::not_a_json_object)? {
            Value::Object(members) => Ok(Self(members)),
            _ => Err(messages::not_a_json_object(messages::not_in_braces())),
        }
    }
}

/// Joins the members of several objects, and skips `null`. A key that comes twice is an error.
pub(crate) fn merge_objects(
    objects: impl IntoIterator<Item = Value>,
) -> crate::base::Result<serde_json::Map<String, Value>> {
    let mut merged = serde_json::Map::new();
    for (key, value) in objects
        .into_iter()
        .filter_map(|object| object.as_object().cloned())
        .flatten()
    {
        if merged.insert(key.clone(), value).is_some() {
            return Err(crate::base::error::argument_given_twice(key));
        }
    }
    Ok(merged)
}

/// Masks the value of each key that has "password" in it. A template may carry its registry's login.
pub(crate) fn mask_passwords(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask_passwords),
        Value::Object(members) => {
            for (key, value) in members {
                if key.to_lowercase().contains("password") {
                    *value = "***".into()
                } else {
                    mask_passwords(value)
                }
            }
        }
        _ => {}
    }
}

/// Masks every string in an object, at any depth. A service may report a key as a header's value.
pub(crate) fn masked(mut object: serde_json::Map<String, Value>) -> serde_json::Map<String, Value> {
    fn mask(value: &mut Value) {
        match value {
            Value::String(text) => *text = "***".into(),
            Value::Array(items) => items.iter_mut().for_each(mask),
            Value::Object(members) => members.values_mut().for_each(mask),
            _ => {}
        }
    }
    object.values_mut().for_each(mask);
    object
}

/// A path on this machine, which need not be UTF-8.
#[derive(Clone, Debug)]
pub struct LocalPath(pub PathBuf);

impl LocalPath {
    /// Makes a path from text that no shell has processed, expanding a leading `~` to the home
    /// directory.
    pub fn typed(text: &str) -> Self {
        let below_home = text.strip_prefix("~/").or((text == "~").then_some(""));
        Self(
            below_home
                .zip(std::env::home_dir())
                .map_or_else(|| text.into(), |(rest, home)| home.join(rest)),
        )
    }
}

impl Deref for LocalPath {
    type Target = PathBuf;

    fn deref(&self) -> &PathBuf {
        &self.0
    }
}

impl fmt::Display for LocalPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

#[derive(Clone, Debug)]
pub struct CommaList(pub Vec<String>);

impl fmt::Display for CommaList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(","))
    }
}

/// A filter on sandboxes' metadata, written `key=value,key=value`. A malformed part is an error and
/// is never dropped, because a looser filter would make `kill --all` kill more sandboxes.
#[derive(Clone, Debug, PartialEq)]
pub struct MetadataFilter(Vec<(String, String)>);

impl FromStr for MetadataFilter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for part in text.split(',') {
            match part
                .split_once('=')
                .map(|(key, value)| (key.trim(), value.trim()))
            {
                Some((key, value))
                    if !key.is_empty()
                        && !value.is_empty()
                        && pairs.iter().all(|pair| pair.0 != key) =>
                {
                    pairs.push((key.into(), value.into()));
                }
                _ => return Err(messages::not_a_filter()),
            }
        }
        Ok(Self(pairs))
    }
}

impl MetadataFilter {
    /// Decodes what [`fmt::Display`] writes. The gateway, abx's own server for the E2B API, uses it
    /// to read the `metadata` parameter.
    pub fn from_query(query: &str) -> Option<Self> {
        let decode = |text: &str| {
            Some(
                percent_encoding::percent_decode_str(text)
                    .decode_utf8()
                    .ok()?
                    .into_owned(),
            )
        };
        let decode_twice = |text: &str| decode(&decode(&text.replace('+', " "))?);
        let pair = |part: &str| {
            part.split_once('=')
                .and_then(|(key, value)| Some((decode_twice(key)?, decode_twice(value)?)))
        };
        query.split('&').map(pair).collect::<Option<_>>().map(Self)
    }

    /// Whether `metadata` has every pair of the filter.
    pub fn matches(&self, metadata: Option<&Pairs>) -> bool {
        self.0
            .iter()
            .all(|(key, value)| metadata.and_then(|metadata| metadata.get(key)) == Some(value))
    }
}

/// Writes the value of the API's `metadata` parameter. Each key and value is encoded as a URI
/// component and then as a form field, because E2B's server decodes both.
impl fmt::Display for MetadataFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FORM: &AsciiSet = &NON_ALPHANUMERIC
            .remove(b'-')
            .remove(b'_')
            .remove(b'.')
            .remove(b'*');
        const COMPONENT: &AsciiSet = &FORM
            .remove(b'!')
            .remove(b'~')
            .remove(b'\'')
            .remove(b'(')
            .remove(b')');
        let encode_twice = |text: &str| {
            utf8_percent_encode(&utf8_percent_encode(text, COMPONENT).to_string(), FORM).to_string()
        };
        let parts: Vec<_> = self
            .0
            .iter()
            .map(|(key, value)| format!("{}={}", encode_twice(key), encode_twice(value)))
            .collect();
        f.write_str(&parts.join("&"))
    }
}

/// Escapes control characters and bidirectional overrides, so that text from a sandbox or a server
/// cannot control the user's terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let is_bidi_control = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            '\n' | '\r' | '\t' => safe.extend(c.escape_default()),
            _ if c.is_control() || is_bidi_control => {
                safe.push_str(&format!("\\u{:04x}", u32::from(c)))
            }
            _ => safe.push(c),
        }
    }
    safe
}

/// Converts `value` to JSON. Whole numbers lose their `.0`, as they do in E2B's JSON.
pub fn to_json(value: &impl serde::Serialize) -> crate::base::Result<Value> {
    fn convert_whole_floats(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(convert_whole_floats),
            Value::Object(members) => members.values_mut().for_each(convert_whole_floats),
            Value::Number(number) if number.is_f64() => {
                if let Some(whole) = number
                    .as_f64()
                    .filter(|float| float.fract() == 0.0 && float.abs() < 1e15)
                {
                    *value = (whole as i64).into();
                }
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value).map_err(crate::base::error::display_failed)?;
    convert_whole_floats(&mut value);
    Ok(value)
}
