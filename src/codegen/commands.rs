//! Generates `commands.rs`, which `cli::tree` includes: the table of commands that parsing, help
//! and the reference pages read, and one `run_*` function for each command. It also checks that no
//! two commands share a name and that every argument is used.
//!
//! A command has one or more variants, and the arguments that the user gives select one. `glue`
//! generates the body of each variant.

use std::{cell::RefCell, collections::BTreeSet, path::Path};

use heck::ToSnakeCase;
use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Known, args,
    binding::{Scope, local},
    glue, settings,
    shape::option_tokens,
    show::RESERVED,
    spec::{self, Arg, ArgType, Command, CommandFile, Group, Text},
    spec_error::{Result, SpecError, Within, ensure},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Root {
    about: Text,
    details: Text,
    examples: Vec<String>,
    sections: Vec<Section>,
    args: Vec<Arg>,
}

/// A heading of `abx --help`, and the top-level commands under it in their order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Section {
    title: Text,
    commands: Vec<String>,
}

/// Generates the global options, the command table and the commands' functions.
pub fn generate(root: &Path, files: &[CommandFile], known: &Known) -> Result<TokenStream> {
    const FILE: &str = "spec/root.yaml";
    let Root {
        about,
        details,
        examples,
        sections,
        args: globals,
    } = spec::read(root, FILE)?;
    args::check(&globals, &[]).within(FILE)?;
    let mut names = Names::new(files);
    let mut rows = vec![
        quote!(Command { about: #about, details: Some(#details), examples: &[#(#examples),*], ..GROUP }),
    ];
    let mut functions = Vec::new();
    for file in files {
        for group in &file.groups {
            let Group {
                group: path,
                aliases,
                profile,
                about,
            } = group;
            names
                .register(&file.name, path, aliases)
                .within(format!("group `{path}`"))
                .within(&file.name)?;
            rows.push(
                quote!(Command { path: #path, aliases: &[#(#aliases),*], profile: #profile, about: #about, ..GROUP }),
            );
        }
        for command in &file.commands {
            let mut compile = || {
                let other_names = [&command.aliases[..], &command.former_names].concat();
                for path in command.shortcut.iter().chain([&command.command]) {
                    names.register(&file.name, path, &other_names)?;
                }
                args::check(&command.args, &globals)?;
                compile_command(command, known)
            };
            let (row, function) = compile()
                .within(format!("command `{}`", command.command))
                .within(&file.name)?;
            rows.push(row);
            functions.push(function);
        }
    }
    let sections = section_rows(&sections, files).within(FILE)?;
    let globals = globals.iter().map(Arg::row);
    Ok(quote! {
        pub static SECTIONS: &[Section] = &[#(#sections,)*];
        pub static GLOBAL_OPTIONS: &[Arg] = &[#(#globals,)*];
        /// The root first, then every group and command.
        pub static COMMANDS: &[Command] = &[#(#rows,)*];
        #(#functions)*
    })
}

/// Returns the rows of the table of sections. Fails if a name is not a top-level command, or is
/// listed twice.
fn section_rows(sections: &[Section], files: &[CommandFile]) -> Result<Vec<TokenStream>> {
    let groups = files.iter().flat_map(|file| &file.groups);
    let commands = files.iter().flat_map(|file| &file.commands);
    let top_level: Vec<_> = commands
        .flat_map(|command| command.shortcut.iter().chain([&command.command]))
        .chain(groups.map(|group| &group.group))
        .filter(|path| !path.contains(' '))
        .collect();
    let mut listed = BTreeSet::new();
    for name in sections.iter().flat_map(|section| &section.commands) {
        if !top_level.contains(&name) {
            return Err(SpecError::unknown("command", name, top_level));
        }
        ensure(
            listed.insert(name),
            format!("`{name}` is listed twice under `sections`"),
            "keep one",
        )?;
    }
    let row = |Section { title, commands }: &Section| quote!(Section { title: #title, commands: &[#(#commands),*] });
    Ok(sections.iter().map(row).collect())
}

/// The command names registered so far, for detecting clashes.
struct Names<'a> {
    groups: Vec<&'a str>,
    /// Maps each full path, aliases included, to a description of its owner for error messages.
    taken: IndexMap<String, String>,
}

impl<'a> Names<'a> {
    fn new(files: &'a [CommandFile]) -> Self {
        let groups = files
            .iter()
            .flat_map(|file| &file.groups)
            .map(|group| group.group.as_str());
        Self {
            groups: groups.collect(),
            taken: [("help".to_owned(), "the built-in `help`".to_owned())].into(),
        }
    }

    /// Registers a path and its aliases. Fails if the parent group does not exist, or if a name is
    /// malformed or already taken.
    fn register(&mut self, file: &str, path: &str, aliases: &[String]) -> Result<()> {
        let (parent, name) = path.rsplit_once(' ').unwrap_or(("", path));
        if !parent.is_empty() && !self.groups.contains(&parent) {
            return Err(SpecError::unknown("group", parent, &self.groups));
        }
        for word in aliases.iter().map(String::as_str).chain([name]) {
            let well_formed = word.starts_with(|c: char| c.is_ascii_lowercase())
                && word
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
            ensure(
                well_formed,
                format!("`{word}` is malformed"),
                "use lower-case letters, digits and hyphens",
            )?;
            if let Some(owner) = self.taken.insert(
                format!("{parent} {word}").trim().into(),
                format!("`{path}` in {file}"),
            ) {
                return Err(SpecError::new(
                    format!("`{word}` clashes with {owner}"),
                    "rename one of them",
                ));
            }
        }
        Ok(())
    }
}

/// Returns a command's row in the table, and the function that runs it.
fn compile_command(command: &Command, known: &Known) -> Result<(TokenStream, TokenStream)> {
    let used = RefCell::new(BTreeSet::new());
    let variables: IndexMap<_, _> = command
        .args
        .iter()
        .map(|arg| (arg.variable(), arg.shape()))
        .collect();
    for name in RESERVED {
        ensure(
            !variables.contains_key(name),
            format!("templates reserve the name `{name}`"),
            "set `var` on that argument",
        )?;
    }
    let scope = Scope {
        known,
        variables,
        used: &used,
    };
    ensure(
        !command.variants.is_empty(),
        "it does nothing",
        "add `call` or `handler`",
    )?;

    let mut branches = Vec::new();
    let mut results = Vec::new();
    for (index, action) in command.variants.iter().enumerate() {
        let is_last = index + 1 == command.variants.len();
        ensure(
            is_last == action.when.is_empty(),
            "`when` is misplaced",
            "give it to every variant but the last",
        )?;
        let glue::Glue { body, json } = glue::generate(action, &scope, command.profile)?;
        let when = &action.when;
        when.iter()
            .try_for_each(|name| scope.variable(name).map(drop))
            .within("`when`")?;
        branches.push(if is_last {
            quote!({ #body })
        } else {
            quote!(if #(given.has(#when))||* { #body } else)
        });
        for shape in json {
            if !results.contains(&shape) {
                results.push(shape);
            }
        }
    }

    let mut readers = Vec::new();
    for arg in &command.args {
        let name = arg.variable();
        let is_format = arg.kind == ArgType::OutputFormat;
        if let Some(key) = arg.setting.as_ref().filter(|key| !known.keys.contains(key)) {
            return Err(SpecError::unknown("setting", key, &known.keys));
        }
        // These arguments serve their purpose without being passed to a call.
        let needs_no_binding =
            is_format || arg.ignored || arg.implied || arg.extended_syntax || arg.setting.is_some();
        let is_used = used.borrow().contains(&name) || needs_no_binding;
        ensure(
            is_used,
            format!("nothing uses argument `{}`", arg.name),
            "bind it under `with`, or remove it",
        )?;
        let local = local(&name);
        readers.push(arg.reader());
        readers.extend(is_format.then(|| quote!(ctx.out.choose_format(#local);)));
    }

    let needs = command
        .needs
        .as_deref()
        .map(|name| settings::feature(name, &known.features))
        .transpose()?;
    let path = &command.command;
    let require = needs
        .as_ref()
        .map(|feature| quote!(ctx.require(#feature)?; ctx.require_offered(#path)?; ctx.provider()?.check_command(#path)?;));
    let function = format_ident!("run_{}", command.command.to_snake_case());
    let sandboxes = command
        .args
        .iter()
        .filter(|arg| arg.kind == ArgType::SandboxRef)
        .map(|arg| local(&arg.variable()));
    let resolve_names =
        sandboxes.map(|local| quote!(let #local = crate::ops::sandbox::names::ResolveName::resolved(#local, ctx).await?;));
    let source = quote! {
        async fn #function(ctx: &Context, given: &ParsedArgs<'_>) -> Result<()> {
            #(#readers)*
            #require
            #(#resolve_names)*
            #(#branches)*
        }
    };

    let Command {
        command: path,
        aliases,
        former_names,
        effect,
        costs,
        passes_status,
        about,
        examples,
        ..
    } = command;
    let shortcut = option_tokens(command.shortcut.as_ref());
    let details = option_tokens(command.details.as_ref());
    let needs = option_tokens(needs);
    let profile = command.profile;
    let args = command.args.iter().map(Arg::row);
    let results = results.iter().map(|shape| shape.rust());
    let row = quote!(Command {
        path: #path, aliases: &[#(#aliases),*], former_names: &[#(#former_names),*], shortcut: #shortcut,
        profile: #profile, about: #about, details: #details, needs: #needs, effect: #effect, costs: #costs, passes_status: #passes_status,
        args: &[#(#args),*], examples: &[#(#examples),*],
        results: &[#(|generator| generator.subschema_for::<#results>()),*],
        run: Some(|ctx, given| Box::pin(#function(ctx, given))),
    });
    Ok((row, source))
}
