//! The table of all commands, generated from `spec/`, and its conversion to clap. Parsing, help,
//! completion, `abx schema` and the reference pages all read this table.
//!
//! The table is flat, and each command's `path` gives its place in the tree. A group, such as
//! `sandbox`, is a command that only holds others. A clap parser is built only for the one command
//! that the user asked for.

use clap::{ArgAction, builder::OsStringValueParser};
use futures::future::LocalBoxFuture;
use schemars::{Schema, SchemaGenerator, generate::SchemaSettings};

pub use self::generated::{COMMANDS, GLOBAL_OPTIONS, SECTIONS};
use super::{parsed_args::ParsedArgs, sections};
pub use crate::{
    args::{Arg, Effect, Suggestions},
    handlers::mcp::tools::TOOLS,
    ui::Profile,
};
use crate::{
    base::{
        Result, Text,
        error::{CODES, CodeInfo},
        messages,
        results::Failure,
    },
    context::Context,
    providers::Feature,
};

#[allow(
    clippy::all,
    unused_mut,
    unused_variables,
    unused_parens,
    unused_braces
)]
mod generated {
    use super::*;
    use crate::cli::{
        expression,
        poll::{Poll, TimeUnit},
        view::{Cell, Show, Step, View},
    };

    include!(concat!(env!("OUT_DIR"), "/commands.rs"));
}

/// The id of the hidden argument that collects positional words beyond those that a command takes.
pub(super) const SURPLUS: &str = "(surplus)";

type Run = for<'a> fn(&'a Context, &'a ParsedArgs<'a>) -> LocalBoxFuture<'a, Result<()>>;

/// A command or a group.
pub struct Command {
    /// The words after `abx`, such as `sandbox list`. It is empty for the root.
    pub path: &'static str,
    pub aliases: &'static [&'static str],
    /// Old names that still work, with a warning.
    pub former_names: &'static [&'static str],
    /// A second path that runs the same command.
    pub shortcut: Option<&'static str>,
    pub profile: Profile,
    pub effect: Effect,
    /// Whether a cloud or a language model may charge for running the command.
    pub costs: bool,
    /// Whether abx exits with the status of the program that the command ran.
    pub passes_status: bool,
    pub about: Text,
    pub details: Option<Text>,
    /// The feature that the provider must support.
    pub(crate) needs: Option<Feature>,
    pub args: &'static [Arg],
    pub examples: &'static [&'static str],
    /// The schemas of what `--json` may print on success.
    pub results: &'static [fn(&mut SchemaGenerator) -> Schema],
    /// The generated function that runs the command, or `None` for a group.
    pub(super) run: Option<Run>,
}

/// A heading of `abx --help`, and the names of the top-level commands under it.
pub struct Section {
    pub title: Text,
    pub commands: &'static [&'static str],
}

/// The defaults from which the generated table builds the root and each group.
const GROUP: Command = Command {
    path: "",
    aliases: &[],
    former_names: &[],
    shortcut: None,
    profile: Profile::Extension,
    effect: Effect::Reads,
    costs: false,
    passes_status: false,
    about: Text { en: "", zh: "" },
    details: None,
    needs: None,
    args: &[],
    examples: &[],
    results: &[],
    run: None,
};

impl Command {
    /// Returns the commands directly under this group, each with its name there. Shortcuts count.
    pub fn children(
        &self,
    ) -> impl Iterator<Item = (&'static str, &'static Command)> + Clone + use<> {
        let group = self.path;
        let paths = COMMANDS[1..]
            .iter()
            .flat_map(|command| command.paths().map(move |path| (path, command)));
        let own = paths.filter_map(move |(path, command)| {
            let (parent, name) = path.rsplit_once(' ').unwrap_or(("", path));
            (parent == group).then_some((name, command))
        });
        // Sort by name, so that the order does not depend on which spec file a command is in.
        let mut children: Vec<_> = own.collect();
        children.sort_by_key(|(name, _)| *name);
        children.into_iter()
    }

    /// Returns the command's path, then its shortcut if it has one.
    pub fn paths(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        std::iter::once(self.path).chain(self.shortcut)
    }

    /// Finds a child by its name, an alias or a former name.
    pub fn child(&self, word: &str) -> Option<(&'static str, &'static Command)> {
        self.children().find(|(name, child)| {
            *name == word || [child.aliases, child.former_names].concat().contains(&word)
        })
    }

    /// Returns the full name, such as `abx sandbox list`.
    pub fn title(&self) -> String {
        format!("abx {}", self.path).trim_end().into()
    }

    /// Returns the error codes that this command may give, going by each code's `from` in
    /// `spec/errors.yaml`.
    pub fn errors(&self) -> impl Iterator<Item = &'static CodeInfo> {
        let is_source = |source: &&str| match *source {
            "all" => true,
            "service" => self.needs.is_some() || self.costs,
            "sandbox-ref" => self.args.iter().any(|arg| arg.is_sandbox),
            path => self
                .path
                .strip_prefix(path)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')),
        };
        CODES
            .iter()
            .filter(move |code| code.from.iter().any(is_source))
    }

    /// Returns the JSON Schema of what this command prints under `--json`, failures included.
    pub fn result_schema(&self) -> serde_json::Value {
        let mut generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        let mut shapes: Vec<_> = self
            .results
            .iter()
            .map(|result| result(&mut generator))
            .collect();
        shapes.push(generator.subschema_for::<Failure>());
        // `View` adds `provider` to these records at run time, so no result type declares it.
        let records = generator
            .definitions_mut()
            .values_mut()
            .filter_map(|shape| shape.get_mut("properties"));
        for fields in records.filter(|fields| fields.get("sandboxId").is_some()) {
            let about = "Present when a plugin is in use or is the default.";
            fields["provider"] = serde_json::json!({"type": "string", "description": about});
        }
        serde_json::json!({
            "$schema": generator.settings().meta_schema,
            "title": self.title(),
            "anyOf": shapes,
            "$defs": generator.definitions(),
        })
    }

    pub fn is_group(&self) -> bool {
        self.run.is_none()
    }

    /// Builds this command's parser and help. `typed` is the name to show, as in `Scan::typed`.
    pub fn to_clap(&self, typed: &str) -> clap::Command {
        let styles = clap::builder::Styles::default();
        let heading = |text: String| format!("{0}{text}:{0:#}", styles.get_header());
        let about = [Some(self.about), self.details]
            .into_iter()
            .flatten()
            .map(Text::get)
            .collect::<Vec<_>>();
        let mut command = clap::Command::new("abx")
            .bin_name(typed.to_owned())
            .no_binary_name(true)
            .about(about.join("\n\n"))
            .help_template(format!(
                "{{about}}\n\n{} {{usage}}\n\n{{before-help}}{{all-args}}{{after-help}}",
                heading(messages::heading_usage())
            ))
            .override_usage(self.usage(typed))
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .args_override_self(true)
            .max_term_width(120)
            .args(
                self.args
                    .iter()
                    .enumerate()
                    .map(|(order, arg)| arg.to_clap().display_order(order)),
            )
            .args(GLOBAL_OPTIONS.iter().map(|arg| {
                arg.to_clap()
                    .help_heading(messages::heading_global_options())
            }));
        if !self.examples.is_empty() {
            command = command.after_help(format!(
                "{}\n  {}",
                heading(messages::heading_examples()),
                self.examples.join("\n  ")
            ));
        }
        if !self.is_group() && !self.args.iter().any(|arg| arg.long.is_none() && arg.many) {
            let surplus = clap::Arg::new(SURPLUS)
                .value_parser(OsStringValueParser::new())
                .action(ArgAction::Append);
            command = command.arg(surplus.hide(true));
        }
        command
    }

    /// Renders this command's help, with the commands under it if it is a group.
    pub fn help(&self, typed: &str) -> clap::builder::StyledStr {
        let mut command = self.to_clap(typed);
        if self.is_group() {
            command = command.before_help(sections::help(self));
        }
        command.render_help()
    }

    /// Returns the usage line, which starts with `typed`.
    pub fn usage(&self, typed: &str) -> String {
        let positionals = self
            .args
            .iter()
            .filter(|arg| arg.long.is_none())
            .map(Arg::synopsis);
        let required = self
            .args
            .iter()
            .filter(|arg| arg.long.is_some() && arg.required);
        let words = [typed.to_owned(), "[OPTIONS]".into()]
            .into_iter()
            .chain(positionals);
        let words = words.chain(required.map(|arg| {
            format!(
                "{}{}",
                arg.label(),
                arg.value_name
                    .map(|value| format!(" <{value}>"))
                    .unwrap_or_default()
            )
        }));
        words
            .chain(self.is_group().then(|| "<COMMAND>".into()))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Arg {
    fn to_clap(&self) -> clap::Arg {
        let heading = if self.long.is_some() {
            messages::heading_options()
        } else {
            messages::heading_arguments()
        };
        let mut arg = clap::Arg::new(self.id)
            .help(self.description())
            .help_heading(heading)
            .hide(self.hidden)
            .required(self.required)
            .conflicts_with_all(self.conflicts_with)
            .required_unless_present_any(self.required_unless);
        if let Some(long) = self.long {
            arg = arg.long(long).short(self.short);
        }
        let Some(value_name) = self.value_name else {
            return arg.action(ArgAction::SetTrue);
        };
        arg = arg
            .value_name(value_name)
            .value_parser(OsStringValueParser::new());
        arg = arg.action(if self.many {
            ArgAction::Append
        } else {
            ArgAction::Set
        });
        match self.long {
            Some(_) if self.value_optional => arg.num_args(0..=1),
            Some(_) => arg.allow_hyphen_values(true),
            None => arg.allow_negative_numbers(true),
        }
    }
}
