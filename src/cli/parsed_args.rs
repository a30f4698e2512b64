//! Converts the raw words that clap has matched to arguments into typed, validated values. This is
//! the only place where that happens. Each generated command reads its arguments from `ParsedArgs`,
//! by the ids in the command table.

use std::ffi::{OsStr, OsString};

use clap::{ArgMatches, parser::ValueSource};

use super::{
    scan::Scan,
    tree::{GLOBAL_OPTIONS, SURPLUS},
};
use crate::{
    args::{Arg, FromArg},
    base::{Result, error, messages},
    config::Key,
};

pub struct ParsedArgs<'a> {
    scan: &'a Scan,
    matches: &'a ArgMatches,
}

impl<'a> ParsedArgs<'a> {
    pub(super) fn new(scan: &'a Scan, matches: &'a ArgMatches) -> Self {
        Self { scan, matches }
    }

    /// Returns whether the user gave this argument on the command line.
    pub fn has(&self, id: &str) -> bool {
        self.matches.value_source(id) == Some(ValueSource::CommandLine)
    }

    /// Parses every value of an argument, or its default if the user gave none.
    pub fn many<T: FromArg>(&self, id: &str) -> Result<Vec<T>> {
        let mut known = self.scan.command.args.iter().chain(GLOBAL_OPTIONS);
        let Some(arg) = known.find(|arg| arg.id == id) else {
            return Ok(Vec::new());
        };
        let words: Vec<&OsStr> = match self.matches.get_many::<OsString>(id) {
            Some(words) => words.map(OsString::as_os_str).collect(),
            None => arg.default.map(OsStr::new).into_iter().collect(),
        };
        let invalid = |problem| error::invalid_value(arg.label(), problem, &self.scan.typed);
        words
            .into_iter()
            .map(|word| T::from_word(word, arg).map_err(invalid))
            .collect()
    }

    /// Parses an argument that may be absent.
    pub fn optional<T: FromArg>(&self, id: &str) -> Result<Option<T>> {
        Ok(self.many(id)?.pop())
    }

    /// Parses an argument that must have a value.
    pub fn one<T: FromArg>(&self, id: &str) -> Result<T> {
        self.optional(id)?
            .ok_or_else(|| error::missing_argument(id, &self.scan.typed))
    }

    /// Returns the settings that the command line overrides, including a provider that a
    /// `provider:id` reference selects.
    pub(super) fn settings(&self) -> Result<Vec<(Key, String)>> {
        let mut settings = Vec::new();
        for arg in self.scan.command.args.iter().chain(GLOBAL_OPTIONS) {
            if let Some(key) = arg.setting {
                settings.extend(self.optional::<String>(arg.id)?.map(|value| (key, value)));
            }
        }
        let references = self
            .scan
            .command
            .args
            .iter()
            .filter(|arg| arg.is_sandbox)
            .map(|arg| self.many(arg.id));
        super::qualified::choose_provider(
            &references.collect::<Result<Vec<_>>>()?.concat(),
            &mut settings,
        )?;
        Ok(settings)
    }

    /// Returns the `--opt KEY=VALUE` pairs. The error does not quote a malformed word, because it
    /// may be a secret.
    pub(super) fn provider_options(&self) -> Result<crate::base::values::Pairs> {
        let options = self.many::<(String, String)>("opt");
        Ok(options
            .map_err(|_| {
                error::provider_setting_invalid(
                    "--opt",
                    messages::place_option(),
                    messages::not_a_pair(),
                )
            })?
            .into_iter()
            .collect())
    }

    /// Returns the number of positional words beyond those that the command takes.
    pub(super) fn surplus(&self) -> usize {
        self.matches
            .try_get_many::<OsString>(SURPLUS)
            .ok()
            .flatten()
            .map_or(0, Iterator::count)
    }

    /// Validates those of `args` that have a fixed set of values.
    pub(super) fn check_choices(&self, args: &[Arg]) -> Result<()> {
        args.iter()
            .filter(|arg| !arg.choices.is_empty())
            .try_for_each(|arg| self.many::<String>(arg.id).map(drop))
    }
}
