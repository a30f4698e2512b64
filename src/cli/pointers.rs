//! Finds the command that a user probably wants, for the usage errors in `usage`. The standard
//! commands keep the E2B CLI's options, so newer abilities are on other commands.

use super::tree::{COMMANDS, Command};

/// For a standard command, the commands that do its job with more options.
const COUNTERPARTS: [(&str, &[&str]); 3] = [
    ("sandbox exec", &["shell", "once"]),
    ("sandbox connect", &["shell"]),
    ("sandbox create", &["up", "once"]),
];

/// The words that other tools have taught people, and what abx calls the same thing.
const FAMILIAR_WORDS: [(&[&str], &str); 6] = [
    (&["ps", "ls"], "abx status"),
    (&["rm", "down", "destroy"], "abx kill"),
    (&["cp", "scp", "copy"], "abx upload|download|sync"),
    (&["ssh", "sh", "bash", "attach", "enter"], "abx shell"),
    (&["new"], "abx up"),
    (&["merge"], "abx apply"),
];

/// Returns the counterpart of `command` that has the long option `name`.
pub fn command_with_option(command: &Command, name: &str) -> Option<&'static str> {
    let long = name.strip_prefix("--")?;
    let (_, others) = COUNTERPARTS
        .iter()
        .find(|(path, _)| *path == command.path)?;
    let has_option = |path: &&str| {
        let mut commands = COMMANDS.iter().filter(|other| other.path == *path);
        commands.any(|other| other.args.iter().any(|arg| arg.long == Some(long)))
    };
    others.iter().copied().find(has_option)
}

pub fn command_for_word(word: &str) -> Option<&'static str> {
    let found = FAMILIAR_WORDS
        .iter()
        .find(|(words, _)| words.contains(&word));
    found.map(|(_, command)| *command)
}
