//! Implements the commands with which abx describes itself to programs: `abx schema` gives its
//! commands as data, `abx skill` gives a guide for a coding agent, and `abx completion` gives a
//! shell's completion script.
//! `spec/commands/introspect.yaml` binds the public functions and their parameters by name.

use super::{
    completion::SCRIPTS,
    sections,
    tree::{COMMANDS, Command, GLOBAL_OPTIONS},
};
use crate::{
    args::{Arg, Effect},
    base::{
        Result, VERSION,
        error::{self, CODES, CodeInfo},
        messages,
        results::{ArgumentSchema, CommandSchema, ErrorSchema},
        values::to_json,
    },
};

/// Returns the completion script for a shell.
pub fn completion(shell: &str) -> Result<String> {
    let script = SCRIPTS
        .iter()
        .find(|(name, ..)| *name == shell)
        .map(|(_, script, _)| (*script).into());
    script.ok_or_else(|| {
        error::invalid_key_value(
            "SHELL",
            messages::not_one_of(shell, SCRIPTS.map(|row| row.0).join(", ")),
        )
    })
}

/// Returns a guide for a coding agent, as a `SKILL.md`. The prose is in `spec/messages/skill.yaml`,
/// and the list of commands comes from the table, so it has every command that exists.
pub fn skill() -> Result<String> {
    let line = |(name, command): (&str, &Command)| {
        let about = command.about.get();
        if command.is_group() {
            let children: Vec<_> = command.children().map(|(name, _)| name).collect();
            format!("\n- `abx {name} {}`: {about}", children.join("|"))
        } else {
            let usage = command.usage(&format!("abx {name}"));
            format!("\n- `{}`: {about}", usage.replace(" [OPTIONS]", ""))
        }
    };
    let paragraph = |(title, commands): sections::Listing| {
        let lines: String = commands.into_iter().map(line).collect();
        format!("### {title}\n{lines}")
    };
    let listings = sections::of(&COMMANDS[0]);
    let paragraphs: Vec<_> = listings.into_iter().map(paragraph).collect();
    Ok(messages::skill(VERSION, paragraphs.join("\n\n")))
}

/// Describes the command or group that `words` name, or all of abx if there are none. `brief`
/// leaves out details, examples, arguments, results and errors.
pub fn schema(words: Vec<String>, brief: bool) -> Result<CommandSchema> {
    let mut command = &COMMANDS[0];
    for word in words.iter().flat_map(|words| words.split_whitespace()) {
        command = command
            .child(word)
            .ok_or_else(|| error::unknown_command(word, command.title()))?
            .1;
    }
    let codes = if command.is_group() {
        CODES.iter().collect()
    } else {
        command.errors().collect::<Vec<_>>()
    };
    let describe_code = |code: &CodeInfo| {
        (
            code.name.into(),
            ErrorSchema {
                exit: code.exit.into(),
                about: code.about.get().into(),
            },
        )
    };
    Ok(CommandSchema {
        version: Some(VERSION.into()),
        global_options: (!brief).then(|| arguments(GLOBAL_OPTIONS)),
        error_codes: (!brief).then(|| codes.into_iter().map(describe_code).collect()),
        ..describe(command, brief)?
    })
}

/// Describes a command, or a group and everything under it.
fn describe(command: &Command, brief: bool) -> Result<CommandSchema> {
    let common = CommandSchema {
        command: command.title(),
        aliases: strings(command.aliases),
        about: command.about.get().into(),
        details: command
            .details
            .filter(|_| !brief)
            .map(|details| details.get().into()),
        usage: command.usage(&command.title()),
        examples: (!brief).then(|| strings(command.examples)),
        ..CommandSchema::default()
    };
    if command.is_group() {
        // Skip shortcuts. Each is listed in the `shortcut` field of the command that it runs.
        let own = command
            .children()
            .filter(|(name, child)| child.title() == format!("{} {name}", command.title()));
        let commands = own
            .map(|(_, child)| to_json(&describe(child, brief)?))
            .collect::<Result<_>>()?;
        return Ok(CommandSchema {
            commands: Some(commands),
            ..common
        });
    }
    Ok(CommandSchema {
        shortcut: command.shortcut.map(|path| format!("abx {path}")),
        arguments: (!brief).then(|| arguments(command.args)),
        needs: command.needs.map(|feature| feature.name().into()),
        changes: Some(command.effect != Effect::Reads),
        destroys: Some(command.effect == Effect::Destroys),
        costs: Some(command.costs),
        passes_status: command.passes_status.then_some(true),
        result: (!brief).then(|| command.result_schema()),
        errors: (!brief).then(|| command.errors().map(|code| code.name.into()).collect()),
        ..common
    })
}

/// Describes the arguments that are not hidden.
fn arguments(args: &[Arg]) -> Vec<ArgumentSchema> {
    let shown = || args.iter().filter(|arg| !arg.hidden);
    let label = |id: &str| shown().find(|arg| arg.id == id).map(Arg::label);
    let describe = |arg: &Arg| ArgumentSchema {
        name: arg.label(),
        short: arg.short.map(|short| format!("-{short}")),
        type_: arg.kind.into(),
        help: arg.help.get().into(),
        required: arg.required,
        repeatable: arg.many,
        default: arg.default.map(Into::into),
        choices: (!arg.choices.is_empty()).then(|| strings(arg.choices)),
        min: arg.min,
        max: arg.max,
        requires: arg.requires.and_then(label),
        required_unless: arg.required_unless.and_then(label),
        conflicts_with: Some(
            arg.conflicts_with
                .iter()
                .copied()
                .filter_map(label)
                .collect::<Vec<_>>(),
        )
        .filter(|labels| !labels.is_empty()),
    };
    shown().map(describe).collect()
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).into()).collect()
}
