//! Parses a command's arguments with clap, for `cli::main`. clap's errors are English text with no
//! code, so this module converts each to an abx error, which has a code and a translation.

use clap::{
    ArgMatches,
    error::{ContextKind, ContextValue, ErrorKind},
    parser::ValueSource,
};

use super::{pointers, scan::Scan, tree::COMMANDS};
use crate::{
    args::Arg,
    base::{Error, Result, error},
};

/// Parses the arguments of the command that `scan` found.
pub fn parse(scan: &Scan) -> Result<ArgMatches> {
    if let Some(word) = &scan.unknown {
        return Err(unknown_command(scan, word));
    }
    let matches = scan
        .command
        .to_clap(&scan.typed)
        .try_get_matches_from(&scan.arguments);
    let matches = matches.map_err(|error| convert_error(&error, scan))?;
    // Check `requires` here. clap would skip the check when the required argument conflicts with a
    // third one that is given.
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

/// Returns the error for a word that is not a command. It suggests a command of that name in
/// another group, or else a similar name in this group.
fn unknown_command(scan: &Scan, word: &str) -> Error {
    if let Some(meant) = pointers::command_for_word(word).filter(|_| scan.typed == "abx") {
        return error::misspelt_command(word, meant);
    }
    let distance = |name: &str| strsim::damerau_levenshtein(name, word);
    let in_other_group = COMMANDS
        .iter()
        .map(|command| command.path)
        .filter(|path| path.rsplit(' ').next() == Some(word));
    let in_other_group = in_other_group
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
    match in_other_group.or(nearest) {
        Some(nearest) => error::misspelt_command(word, nearest),
        None => error::unknown_command(word, &scan.typed),
    }
}

/// Converts a clap error to an abx error.
fn convert_error(clap_error: &clap::Error, scan: &Scan) -> Error {
    let command = &scan.typed;
    let context = |kind| match clap_error.get(kind) {
        Some(ContextValue::String(text)) => Some(text.clone()),
        Some(ContextValue::Strings(texts)) => Some(texts.join(", ")),
        _ => None,
    };
    let name = context(ContextKind::InvalidArg).unwrap_or_default();
    match clap_error.kind() {
        ErrorKind::UnknownArgument if !name.starts_with('-') => error::surplus_argument(command),
        ErrorKind::UnknownArgument
            if let Some(other) = pointers::command_with_option(scan.command, &name) =>
        {
            error::option_of_another_command(name, other, command)
        }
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
