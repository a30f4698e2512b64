//! Describes a command's argument, and turns its text into a validated value. The [`Arg`] values
//! are generated from `spec/`. Commands and MCP tools (the tools that abx offers to AI agents)
//! share this module, so both accept and reject the same input.

mod from_arg;

pub use self::from_arg::FromArg;
use crate::{
    base::{Text, messages},
    config::Key,
};

/// The most harmful thing that a command or a tool can do.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Changes,
    Destroys,
}

/// What shell completion offers for an argument.
#[derive(Clone, Copy)]
pub enum Suggestions {
    Files,
    Providers,
    Sandboxes,
    Settings,
    Templates,
}

/// One option or positional argument. `docs/spec.md` explains the fields, under "Arguments".
pub struct Arg {
    pub id: &'static str,
    /// The argument's type, as the spec spells it.
    pub kind: &'static str,
    pub suggests: Option<Suggestions>,
    /// `None` for a positional argument.
    pub long: Option<&'static str>,
    pub short: Option<char>,
    /// `None` for a flag.
    pub value_name: Option<&'static str>,
    pub help: Text,
    pub default: Option<&'static str>,
    pub choices: &'static [&'static str],
    pub min: Option<i64>,
    pub max: Option<i64>,
    pub rounds_up: bool,
    pub required: bool,
    pub required_unless: Option<&'static str>,
    pub conflicts_with: &'static [&'static str],
    pub requires: Option<&'static str>,
    /// Another argument without which this one has no effect and gets a warning.
    pub only_with: Option<&'static str>,
    /// The setting that this argument overrides.
    pub setting: Option<Key>,
    pub is_sandbox: bool,
    pub many: bool,
    /// Whether it takes all remaining words, including options.
    pub rest: bool,
    pub value_optional: bool,
    pub hidden: bool,
    pub ignored: bool,
    pub extended_syntax: bool,
}

impl Arg {
    /// Returns the argument's name for an error message, such as `--timeout` or `<PATH>`.
    pub fn label(&self) -> String {
        self.long.map_or_else(
            || format!("<{}>", self.value_name.unwrap_or_default()),
            |long| format!("--{long}"),
        )
    }

    /// Returns the argument as help shows it, such as `-t, --timeout <SECONDS>` or `[PATH]...`.
    pub fn synopsis(&self) -> String {
        let value = self.value_name.unwrap_or_default();
        match self.long {
            None if self.required => format!("<{value}>{}", if self.many { "..." } else { "" }),
            None => format!("[{value}]{}", if self.many { "..." } else { "" }),
            Some(long) => {
                let short = self
                    .short
                    .map(|short| format!("-{short}, "))
                    .unwrap_or_default();
                let value = self
                    .value_name
                    .map(|value| format!(" <{value}>"))
                    .unwrap_or_default();
                format!("{short}--{long}{value}")
            }
        }
    }

    /// Returns the help text with the choices and default appended. clap would add them in English
    /// only.
    pub fn description(&self) -> String {
        let choices =
            (!self.choices.is_empty()).then(|| messages::help_choices(self.choices.join(", ")));
        let parts = [
            Some(self.help.get().to_owned()),
            choices,
            self.default.map(messages::help_default),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

/// Splits `provider:id` into its two parts. A bare id has no provider.
pub fn split_provider(word: &str) -> (Option<&str>, &str) {
    word.trim()
        .split_once(':')
        .map_or((None, word), |(provider, id)| (Some(provider), id))
}
