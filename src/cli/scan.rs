//! A first pass over the command line, made before clap runs. It finds the command, so that only
//! that command's parser is built. It also finds the global options, so that even a usage error has
//! the right language and format. Shell completion uses the same pass to learn what may come next.

use std::ffi::OsString;

use super::tree::{COMMANDS, Command, GLOBAL_OPTIONS};
use crate::args::Arg;

/// What the first pass found.
pub struct Scan {
    /// The deepest command or group that the words name.
    pub command: &'static Command,
    /// `abx` and the command's words, with aliases replaced by the real names.
    pub typed: String,
    /// The remaining words, for clap. `--` is inserted where a command to run in the sandbox
    /// begins.
    pub arguments: Vec<OsString>,
    /// A word that stands where a command should, but names none.
    pub unknown: Option<String>,
    /// The old name that the user typed for the command, if any.
    pub former_name: Option<&'static str>,
    /// For completion: the argument that the next word would be a value of.
    pub expected: Option<&'static Arg>,
    /// For completion: whether the next word could be an option.
    pub takes_options: bool,
    /// The id and the value of each option found, in order.
    options: Vec<(&'static str, Option<String>)>,
}

impl Scan {
    pub fn new(words: Vec<OsString>) -> Self {
        let command = &COMMANDS[0];
        let typed = "abx".to_owned();
        let mut scan = Self {
            command,
            typed,
            arguments: Vec::new(),
            unknown: None,
            former_name: None,
            expected: None,
            takes_options: true,
            options: Vec::new(),
        };
        let mut words = words.into_iter().peekable();
        let mut positionals = 0;
        let mut may_descend = true;
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let rest_position = scan
                .command
                .args
                .iter()
                .filter(|arg| arg.long.is_none())
                .position(|arg| arg.rest);
            // Where the command is optional, as in `shell dev --timeout 5`, options may follow the id.
            let options_end_at_id = scan.command.args.iter().any(|arg| arg.rest && arg.required);
            let is_option = text.starts_with('-') && text.len() > 1;
            // Stop where the command to run in the sandbox begins. After a sandbox id, even words
            // that look like options belong to that command.
            if text == "--"
                || (rest_position == Some(positionals)
                    && ((positionals > 0 && options_end_at_id) || !is_option))
            {
                scan.takes_options = false;
                scan.arguments.push("--".into());
                scan.arguments.extend((text != "--").then_some(word));
                break;
            } else if is_option {
                scan.arguments.push(word);
                match scan.parse_option(&text) {
                    Some((arg, None)) if arg.value_name.is_some() => {
                        let is_value = |next: &OsString| {
                            !arg.value_optional || !next.to_string_lossy().starts_with('-')
                        };
                        if words.peek().is_none() {
                            scan.expected = Some(arg);
                            scan.takes_options = arg.value_optional;
                        }
                        let value = words.next_if(is_value);
                        scan.options.push((
                            arg.id,
                            value.as_ref().map(|value| value.to_string_lossy().into()),
                        ));
                        scan.arguments.extend(value);
                    }
                    Some((arg, value)) => scan.options.push((arg.id, value)),
                    None => may_descend = false,
                }
            } else if scan.command.is_group() && may_descend {
                may_descend = scan.descend(text);
            } else {
                scan.arguments.push(word);
                positionals += 1;
            }
        }
        scan.arguments.extend(words);
        if scan.takes_options && scan.expected.is_none() {
            let mut positional_args = scan
                .command
                .args
                .iter()
                .filter(|arg| arg.long.is_none())
                .enumerate();
            scan.expected = positional_args
                .find(|(position, arg)| *position == positionals || arg.many)
                .map(|(_, arg)| arg);
            scan.takes_options = positionals == 0 || scan.expected.is_none_or(|arg| !arg.rest);
        }
        scan
    }

    /// Moves to the subcommand that `word` names. Returns false if the word is unknown.
    fn descend(&mut self, word: String) -> bool {
        match self.command.child(&word) {
            Some((name, child)) => {
                self.former_name = child
                    .former_names
                    .iter()
                    .copied()
                    .find(|former| *former == word);
                self.typed = format!("{} {name}", self.typed);
                self.command = child;
            }
            None if word == "help" => self.options.push(("help", None)),
            None => self.unknown = Some(word),
        }
        self.unknown.is_none()
    }

    /// Returns the last option in this word, and a value attached to it. Earlier flags of a cluster
    /// such as `-abc` are recorded in `options`. Returns `None` for an unknown option.
    fn parse_option(&mut self, word: &str) -> Option<(&'static Arg, Option<String>)> {
        let known = self.command.args.iter().chain(GLOBAL_OPTIONS);
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long
                .split_once('=')
                .map_or((long, None), |(name, value)| (name, Some(value.into())));
            return known
                .clone()
                .find(|arg| arg.long == Some(name))
                .map(|arg| (arg, value));
        }
        let mut letters = word[1..].chars();
        loop {
            let letter = letters.next()?;
            let arg = known.clone().find(|arg| arg.short == Some(letter))?;
            match letters.as_str() {
                "" => return Some((arg, None)),
                value if arg.value_name.is_some() => return Some((arg, Some(value.into()))),
                _ => self.options.push((arg.id, None)),
            }
        }
    }

    /// Returns whether the option was given.
    pub fn has(&self, id: &str) -> bool {
        self.options.iter().any(|option| option.0 == id)
    }

    /// Returns the option's value, the last one if it was repeated.
    pub fn value(&self, id: &str) -> Option<&str> {
        self.options
            .iter()
            .rfind(|option| option.0 == id)?
            .1
            .as_deref()
    }

    /// Renders the command's help.
    pub fn help(&self, color: bool) -> String {
        let help = self.command.help(&self.typed);
        if color {
            help.ansi().to_string()
        } else {
            help.to_string()
        }
    }
}
