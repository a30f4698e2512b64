//! Runs clap, and retells its errors in our own codes and languages.

use clap::{
    ArgMatches,
    error::{ContextKind, ContextValue, ErrorKind},
    parser::ValueSource,
};

use super::{scan::Scan, tree::COMMANDS};
use crate::{
    args::Arg,
    base::{Error, Result, error},
};

pub fn parse(scan: &Scan) -> Result<ArgMatches> {
    if let Some(word) = &scan.unknown {
        return Err(unknown_command(scan, word));
    }
    let matches = scan
        .command
        .to_clap(&scan.typed)
        .try_get_matches_from(&scan.arguments);
    let matches = matches.map_err(|error| retell(&error, &scan.typed))?;
    // clap would waive `requires` where the other argument conflicts with a third that is given.
    let is_given = |arg: &&Arg| matches.value_source(arg.id) == Some(ValueSource::CommandLine);
    for arg in scan.command.args.iter().filter(is_given) {
        if let Some(absent) = scan
            .command
            .args
            .iter()
            .find(|other| Some(other.id) == arg.requires && !is_given(other))
        {
            return Err(error::only_beside(arg.label(), absent.label(), &scan.typed));
        }
    }
    Ok(matches)
}

fn unknown_command(scan: &Scan, word: &str) -> Error {
    let distance = |name: &str| strsim::damerau_levenshtein(name, word);
    let elsewhere = COMMANDS
        .iter()
        .map(|command| command.path)
        .filter(|path| path.rsplit(' ').next() == Some(word));
    let elsewhere = elsewhere
        .min_by_key(|path| (*path != "template install", path.len()))
        .map(|path| format!("abx {path}"));
    let nearest = scan
        .command
        .children()
        .map(|(name, _)| name)
        .min_by_key(|name| distance(name));
    let nearest = nearest
        .filter(|name| distance(name) <= name.len() / 3)
        .map(str::to_owned);
    match elsewhere.or(nearest) {
        Some(nearest) => error::misspelt_command(word, nearest),
        None => error::unknown_command(word, &scan.typed),
    }
}

fn retell(parsed: &clap::Error, command: &str) -> Error {
    let context = |kind| match parsed.get(kind) {
        Some(ContextValue::String(text)) => Some(text.clone()),
        Some(ContextValue::Strings(texts)) => Some(texts.join(", ")),
        _ => None,
    };
    let name = context(ContextKind::InvalidArg).unwrap_or_default();
    match parsed.kind() {
        ErrorKind::UnknownArgument if !name.starts_with('-') => error::surplus_argument(command),
        ErrorKind::UnknownArgument => match context(ContextKind::SuggestedArg) {
            Some(nearest) => error::misspelt_option(name, nearest),
            None => error::unknown_option(name, command),
        },
        ErrorKind::MissingRequiredArgument => error::missing_argument(name, command),
        ErrorKind::InvalidValue => error::missing_value(name, command),
        ErrorKind::TooManyValues => error::unwanted_value(name, command),
        ErrorKind::ArgumentConflict => error::conflicting_arguments(
            name,
            context(ContextKind::PriorArg).unwrap_or_default(),
            command,
        ),
        _ => error::malformed_arguments(command),
    }
}
