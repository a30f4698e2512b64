//! The one place where the words that clap has sorted become checked values.

use std::ffi::{OsStr, OsString};

use clap::{ArgMatches, parser::ValueSource};

use super::{
    out::Format,
    scan::Scan,
    tree::{Arg, GLOBAL_OPTIONS, SURPLUS},
};
use crate::{
    Result, Secret, Timestamp,
    config::Key,
    error, say,
    values::{CommaList, JsonObject, LocalPath, MetadataFilter, RemotePath, SandboxRef, TemplateRef},
};

pub struct Given<'a> {
    scan: &'a Scan,
    matches: &'a ArgMatches,
}

impl<'a> Given<'a> {
    pub(super) fn new(scan: &'a Scan, matches: &'a ArgMatches) -> Self {
        Self { scan, matches }
    }

    pub fn has(&self, id: &str) -> bool {
        self.matches.value_source(id) == Some(ValueSource::CommandLine)
    }

    pub fn many<T: FromArg>(&self, id: &str) -> Result<Vec<T>> {
        let mut known = self.scan.command.args.iter().chain(GLOBAL_OPTIONS);
        let Some(arg) = known.find(|arg| arg.id == id) else { return Ok(Vec::new()) };
        let words: Vec<&OsStr> = match self.matches.get_many::<OsString>(id) {
            Some(words) => words.map(OsString::as_os_str).collect(),
            None => arg.default.map(OsStr::new).into_iter().collect(),
        };
        let invalid = |problem| error::invalid_value(arg.label(), problem, &self.scan.typed);
        words.into_iter().map(|word| T::from_word(word, arg).map_err(invalid)).collect()
    }

    pub fn optional<T: FromArg>(&self, id: &str) -> Result<Option<T>> {
        Ok(self.many(id)?.pop())
    }

    pub fn one<T: FromArg>(&self, id: &str) -> Result<T> {
        self.optional(id)?.ok_or_else(|| error::missing_argument(id, &self.scan.typed))
    }

    /// The settings that options override.
    pub(super) fn settings(&self) -> Result<Vec<(Key, String)>> {
        let mut settings = Vec::new();
        for arg in self.scan.command.args.iter().chain(GLOBAL_OPTIONS) {
            if let Some(key) = arg.setting {
                settings.extend(self.optional::<String>(arg.id)?.map(|value| (key, value)));
            }
        }
        let references = self.scan.command.args.iter().filter(|arg| arg.is_sandbox).map(|arg| self.many(arg.id));
        super::qualified::choose_provider(&references.collect::<Result<Vec<_>>>()?.concat(), &mut settings)?;
        Ok(settings)
    }

    /// The problem does not quote the word, which may be a secret.
    pub(super) fn provider_options(&self) -> Result<crate::values::Pairs> {
        let options = self.many::<(String, String)>("opt");
        Ok(options
            .map_err(|_| error::provider_setting_invalid("--opt", say::place_option(), say::not_a_pair()))?
            .into_iter()
            .collect())
    }

    pub(super) fn surplus(&self) -> usize {
        self.matches.try_get_many::<OsString>(SURPLUS).ok().flatten().map_or(0, Iterator::count)
    }

    pub(super) fn check_choices(&self, args: &[Arg]) -> Result<()> {
        args.iter().filter(|arg| !arg.choices.is_empty()).try_for_each(|arg| self.many::<String>(arg.id).map(drop))
    }
}

/// The error is the problem with the word.
pub trait FromArg: Sized {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String>;

    fn from_word(word: &OsStr, arg: &Arg) -> Result<Self, String> {
        Self::from_text(word.to_str().ok_or_else(say::not_text)?, arg)
    }
}

impl FromArg for String {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        match arg.choices.iter().find(|choice| choice.eq_ignore_ascii_case(text)) {
            Some(choice) => Ok((*choice).into()),
            None if arg.choices.is_empty() => Ok(text.into()),
            None => Err(say::not_one_of(text, arg.choices.join(", "))),
        }
    }
}

impl FromArg for i64 {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        let (number, floor) = if arg.rounds_up {
            let exact = text.trim().parse::<f64>().ok().filter(|exact| exact.is_finite());
            exact.map(|exact| (exact.ceil() as i64, exact.floor() as i64)).ok_or_else(|| say::not_a_number(text))?
        } else {
            text.trim().parse().map(|number| (number, number)).map_err(|_| say::not_an_integer(text))?
        };
        match (arg.min, arg.max) {
            (Some(min), _) if floor < min => Err(say::below_minimum(min)),
            (_, Some(max)) if number > max => Err(say::above_maximum(max)),
            _ => Ok(number),
        }
    }
}

/// An amount of something, so it is above zero.
impl FromArg for f64 {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        text.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number > 0.0)
            .ok_or_else(|| say::not_a_number(text))
    }
}

impl FromArg for Format {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        let name = String::from_text(text, arg).map_err(|_| say::unsupported_format(text))?;
        Ok(if name == "json" { Self::Json } else { Self::Pretty })
    }
}

impl FromArg for Secret {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        if text.trim().is_empty() { Err(say::not_empty()) } else { Ok(Self::new(text.trim())) }
    }
}

impl FromArg for LocalPath {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        Self::from_word(text.as_ref(), arg)
    }

    fn from_word(word: &OsStr, _: &Arg) -> Result<Self, String> {
        if word.is_empty() { Err(say::not_empty()) } else { Ok(Self(word.into())) }
    }
}

impl FromArg for CommaList {
    fn from_text(text: &str, arg: &Arg) -> Result<Self, String> {
        text.split(',').map(|item| String::from_text(item.trim(), arg)).collect::<Result<_, _>>().map(Self)
    }
}

/// The problem does not quote the word, which may be a secret.
impl FromArg for (String, String) {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
        pair.map(|(key, value)| (key.into(), value.into())).ok_or_else(say::not_a_pair)
    }
}

/// A `provider:` before it has been dealt with.
impl FromArg for SandboxRef {
    fn from_text(text: &str, _: &Arg) -> Result<Self, String> {
        super::qualified::split(text).1.parse()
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

parsed_by_from_str!(JsonObject, MetadataFilter, RemotePath, TemplateRef, Timestamp);
