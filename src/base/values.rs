//! Checked forms of what people type. Each `FromStr` error is the problem, ready to be quoted.

use std::{collections::BTreeMap, fmt, ops::Deref, path::PathBuf, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::messages;

pub type Pairs = BTreeMap<String, String>;

macro_rules! reads_as_text {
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

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $problem:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(String);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                // An id read from a CRLF file still has its CR.
                let text = text.trim();
                if $is_valid(text) { Ok(Self(text.to_owned())) } else { Err($problem(text)) }
            }
        }

        reads_as_text!($name);
    };
}

checked_text!(
    /// Safe in a URL's path, in a host name and as a file name.
    SandboxRef,
    |id: &str| (1..=128).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
    messages::not_a_sandbox_id
);

checked_text!(
    /// Any name that stays one segment of a URL's path; dots alone would climb out of it.
    TemplateRef,
    |name: &str| name.len() <= 256 && name.contains(|c| c != '.') && !name.contains(char::is_control),
    messages::not_a_template
);

/// A path in a sandbox. envd reads an empty one as the home directory, so an unset shell variable
/// could otherwise remove all of it.
#[derive(Clone, Debug)]
pub struct RemotePath(String);

reads_as_text!(RemotePath);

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
    /// For a script that starts in the home directory. It cannot be taken for an option.
    pub fn for_script(&self) -> String {
        match self.0.strip_prefix('~') {
            _ if self.0.starts_with('/') || self.0 == "." || self.0.starts_with("./") => {
                self.0.clone()
            }
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => format!("./{}", self.0),
        }
    }

    /// The last part, unless that is no name.
    pub fn file_name(&self) -> Option<&str> {
        let path = self.0.trim_end_matches('/');
        path.rsplit('/')
            .next()
            .filter(|name| !["", ".", ".."].contains(name) && path != "~")
    }

    pub fn join(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0.trim_end_matches('/')))
    }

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

/// A path on this machine, which need not be UTF-8.
#[derive(Clone, Debug)]
pub struct LocalPath(pub PathBuf);

impl LocalPath {
    /// For text that no shell has seen, in which `~` is still to be expanded.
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

/// `key=value,key=value`. No part is ever dropped, because a looser filter widens `kill --all`.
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
    /// Undoes [`fmt::Display`], for the gateway.
    pub fn from_query(query: &str) -> Option<Self> {
        let decode = |text: &str| {
            Some(
                percent_encoding::percent_decode_str(text)
                    .decode_utf8()
                    .ok()?
                    .into_owned(),
            )
        };
        let twice = |text: &str| decode(&decode(&text.replace('+', " "))?);
        let pair = |part: &str| {
            part.split_once('=')
                .and_then(|(key, value)| Some((twice(key)?, twice(value)?)))
        };
        query.split('&').map(pair).collect::<Option<_>>().map(Self)
    }

    pub fn matches(&self, metadata: Option<&Pairs>) -> bool {
        self.0
            .iter()
            .all(|(key, value)| metadata.and_then(|metadata| metadata.get(key)) == Some(value))
    }
}

/// The value of the API's `metadata` parameter. Each side is encoded as a URI component and again
/// as a form field; E2B's server undoes both.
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
        let twice = |text: &str| {
            utf8_percent_encode(&utf8_percent_encode(text, COMPONENT).to_string(), FORM).to_string()
        };
        let parts: Vec<_> = self
            .0
            .iter()
            .map(|(key, value)| format!("{}={}", twice(key), twice(value)))
            .collect();
        f.write_str(&parts.join("&"))
    }
}

/// Text from a sandbox or a server, with every character that could drive a terminal spelt out.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            '\n' | '\r' | '\t' => safe.extend(c.escape_default()),
            _ if c.is_control() || reorders => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => safe.push(c),
        }
    }
    safe
}

/// Whole numbers lose their `.0`, as they do in E2B's JSON.
pub fn to_json(value: &impl serde::Serialize) -> crate::base::Result<Value> {
    fn tidy(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(tidy),
            Value::Object(members) => members.values_mut().for_each(tidy),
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
    tidy(&mut value);
    Ok(value)
}
