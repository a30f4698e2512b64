//! A first pass over the command line. It finds the command, so that only its parser is built,
//! and the global options, so that even a usage error has the right language and format.

use std::ffi::OsString;

use super::tree::{COMMANDS, Command, GLOBAL_OPTIONS};
use crate::args::Arg;

pub struct Scan {
    pub command: &'static Command,
    /// `abx` and the command's words, with aliases spelt out.
    pub typed: String,
    /// Everything else, for clap, with `--` put where the words of a remote command begin.
    pub arguments: Vec<OsString>,
    /// A word that should have been a command.
    pub unknown: Option<String>,
    pub former_name: Option<&'static str>,
    /// The argument that one more word would be a value of.
    pub expected: Option<&'static Arg>,
    /// Whether one more word could be an option.
    pub takes_options: bool,
    options: Vec<(&'static str, Option<String>)>,
}

impl Scan {
    pub fn new(words: Vec<OsString>) -> Self {
        let (command, typed) = (&COMMANDS[0], "abx".to_owned());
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
        let (mut positionals, mut may_descend) = (0, true);
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let rest_at = scan
                .command
                .args
                .iter()
                .filter(|arg| arg.long.is_none())
                .position(|arg| arg.rest);
            let is_option = text.starts_with('-') && text.len() > 1;
            // After a sandbox id, options too belong to the remote command.
            if text == "--" || (rest_at == Some(positionals) && (positionals > 0 || !is_option)) {
                scan.takes_options = false;
                scan.arguments.push("--".into());
                scan.arguments.extend((text != "--").then_some(word));
                break;
            } else if is_option {
                scan.arguments.push(word);
                match scan.option(&text) {
                    Some((arg, None)) if arg.value_name.is_some() => {
                        let is_value = |next: &OsString| {
                            !arg.value_optional || !next.to_string_lossy().starts_with('-')
                        };
                        if words.peek().is_none() {
                            (scan.expected, scan.takes_options) = (Some(arg), arg.value_optional);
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
            let mut places = scan
                .command
                .args
                .iter()
                .filter(|arg| arg.long.is_none())
                .enumerate();
            scan.expected = places
                .find(|(place, arg)| *place == positionals || arg.many)
                .map(|(_, arg)| arg);
            scan.takes_options = positionals == 0 || scan.expected.is_none_or(|arg| !arg.rest);
        }
        scan
    }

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

    /// The last option in this word, and a value that is attached to it. Flags clustered before
    /// it are recorded on the way.
    fn option(&mut self, word: &str) -> Option<(&'static Arg, Option<String>)> {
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

    pub fn has(&self, id: &str) -> bool {
        self.options.iter().any(|option| option.0 == id)
    }

    pub fn value(&self, id: &str) -> Option<&str> {
        self.options
            .iter()
            .rfind(|option| option.0 == id)?
            .1
            .as_deref()
    }

    pub fn help(&self, color: bool) -> String {
        let help = self.command.to_clap(&self.typed).render_help();
        if color {
            help.ansi().to_string()
        } else {
            help.to_string()
        }
    }
}
