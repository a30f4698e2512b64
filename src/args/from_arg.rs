//! Parses the text of an argument into a validated value, for commands and MCP tools. [`FromArg`]
//! has one implementation for each type that the YAML in `spec/` can give an argument.

use std::ffi::OsStr;

use super::Arg;
use crate::{
    base::{
        Result, Secret, Timestamp, messages,
        values::{
            CommaList, JsonObject, LocalPath, MetadataFilter, RemotePath, SandboxRef, TemplateRef,
            VolumeRef,
        },
    },
    ui::out::Format,
};

/// A type that an argument can be parsed into. The error describes what is wrong with the text.
pub trait FromArg: Sized {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String>;

    /// Parses a raw command-line word. Unless a type overrides this, the word must be UTF-8.
    fn from_word(word: &OsStr, arg: &Arg) -> Result<Self, String> {
        Self::from_text(word.to_str().ok_or_else(messages::not_text)?, arg)
    }
}

impl FromArg for String {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        match arg
            .choices
            .iter()
            .find(|choice| choice.eq_ignore_ascii_case(text))
        {
            Some(choice) => Ok((*choice).into()),
            None if arg.choices.is_empty() => Ok(text.into()),
            None => Err(messages::not_one_of(text, arg.choices.join(", "))),
        }
    }
}

impl FromArg for i64 {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        let (number, floor) = if arg.rounds_up {
            let exact = text
                .trim()
                .parse::<f64>()
                .ok()
                .filter(|exact| exact.is_finite());
            exact
                .map(|exact| (exact.ceil() as i64, exact.floor() as i64))
                .ok_or_else(|| messages::not_a_number(text))?
        } else {
            text.trim()
                .parse()
                .map(|number| (number, number))
                .map_err(|_| messages::not_an_integer(text))?
        };
        match (arg.min, arg.max) {
            (Some(min), _) if floor < min => Err(messages::below_minimum(min)),
            (_, Some(max)) if number > max => Err(messages::above_maximum(max)),
            _ => Ok(number),
        }
    }
}

/// A `number` argument is an amount of something, so it must be above zero.
impl FromArg for f64 {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        text.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number > 0.0)
            .ok_or_else(|| messages::not_a_number(text))
    }
}

impl FromArg for Format {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        let name = String::from_text(text, arg).map_err(|_| messages::unsupported_format(text))?;
        Ok(if name == "json" {
            Self::Json
        } else {
            Self::Pretty
        })
    }
}

impl FromArg for Secret {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        if text.trim().is_empty() {
            Err(messages::not_empty())
        } else {
            Ok(Self::new(text.trim()))
        }
    }
}

impl FromArg for LocalPath {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        Self::from_word(text.as_ref(), arg)
    }

    fn from_word(word: &OsStr, _: &Arg) -> Result<Self, String> {
        if word.is_empty() {
            Err(messages::not_empty())
        } else {
            Ok(Self(word.into()))
        }
    }
}

impl FromArg for CommaList {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        text.split(',')
            .map(|item| String::from_text(item.trim(), arg))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// Parses `KEY=VALUE`. The error does not quote the text, which may hold a secret.
impl FromArg for (String, String) {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
        pair.map(|(key, value)| (key.into(), value.into()))
            .ok_or_else(messages::not_a_pair)
    }
}

/// Drops any `provider:` prefix, which has already been used to choose the provider.
impl FromArg for SandboxRef {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        super::split_provider(text).1.parse()
    }
}

macro_rules! parsed_by_from_str {
    ($($kind:ty),*) => {$(
        impl FromArg for $kind {
            fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
                text.parse()
            }
        }
    )*};
}

parsed_by_from_str!(
    JsonObject,
    MetadataFilter,
    RemotePath,
    TemplateRef,
    Timestamp,
    VolumeRef
);
