//! Groups a group's commands under headings, for its help, its reference page and `abx skill`. The
//! top-level commands are grouped by job, as `sections` in `spec/root.yaml` says. clap cannot do
//! this, because it has one heading for all subcommands.

use super::tree::{Command, SECTIONS, Section};
use crate::base::messages;

/// A heading, and each command under it with its name in the group.
pub type Listing = (String, Vec<(&'static str, &'static Command)>);

/// Returns every command of `group` under its heading.
pub fn of(group: &Command) -> Vec<Listing> {
    if !group.path.is_empty() {
        return vec![(messages::heading_commands(), group.children().collect())];
    }
    arrange(group, SECTIONS)
}

/// Puts the commands of `group` in `sections`, and those that no section names in a last one.
fn arrange(group: &Command, sections: &[Section]) -> Vec<Listing> {
    let mut unlisted: Vec<_> = group.children().collect();
    let mut listings = Vec::new();
    for section in sections {
        let take = |wanted: &&str| {
            let index = unlisted.iter().position(|(name, _)| name == wanted)?;
            Some(unlisted.remove(index))
        };
        let commands = section.commands.iter().filter_map(take).collect();
        listings.push((section.title.get().into(), commands));
    }
    if !unlisted.is_empty() {
        listings.push((messages::heading_other_commands(), unlisted));
    }
    listings
}

/// Returns the part of a group's help that lists its commands, in clap's styles.
pub fn help(group: &Command) -> String {
    let styles = clap::builder::Styles::default();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let listings = of(group);
    let all = listings.iter().flat_map(|(_, commands)| commands);
    let width = all.map(|(name, _)| name.len()).max().unwrap_or_default();
    let line = |(name, command): &(&str, &Command)| {
        let about = command.about.get();
        let aliases = match command.aliases {
            [] => String::new(),
            aliases => format!(" {}", messages::help_aliases(aliases.join(", "))),
        };
        format!("\n  {literal}{name:width$}{literal:#}  {about}{aliases}")
    };
    let paragraph = |(title, commands): &Listing| {
        let lines: String = commands.iter().map(line).collect();
        format!("{header}{title}:{header:#}{lines}")
    };
    let paragraphs: Vec<_> = listings.iter().map(paragraph).collect();
    paragraphs.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::tree::COMMANDS;

    #[test]
    fn a_command_in_no_section_is_listed_last() {
        let root = &COMMANDS[0];
        let listings = arrange(root, &SECTIONS[..1]);
        let (title, others) = &listings[1];
        assert_eq!(*title, messages::heading_other_commands());
        assert_eq!(listings[0].1.len() + others.len(), root.children().count());
    }
}
