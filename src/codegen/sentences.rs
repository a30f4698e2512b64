//! Compiles `spec/errors.yaml` and `spec/messages/` into the functions of `base::error` and
//! `base::messages`. Each error and message becomes a function with one parameter for each `{{
//! placeholder }}`, and returns its text in the current language, English or Chinese.
//!
//! A code, such as `E1001`, is a class of errors with an exit status. A case is one error within a
//! code, with its own message and suggestion.

use std::{collections::BTreeSet, path::Path};

use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_yaml::Value;

use super::{
    spec::{self, CommandFile, Text},
    spec_error::{Result, SpecError, Within, ensure},
};

/// Maps the name of each error case to its function's parameters, in order.
pub type Cases = IndexMap<String, Vec<String>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Code {
    /// How messages and Rust refer to the code, in CamelCase.
    name: String,
    exit: u8,
    from: Vec<String>,
    about: Text,
}

/// What abx says about one area.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageFile {
    /// Each becomes a function in `abx::error`.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Case>")]
    errors: IndexMap<String, Value>,
    /// Each becomes a function that returns the sentence.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Text>")]
    messages: IndexMap<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Case {
    /// The name of a code in `errors.yaml`.
    code: String,
    message: Text,
    suggestion: Text,
}

/// The generated source of errors and messages.
#[derive(Default)]
pub struct Sentences {
    pub errors: TokenStream,
    pub messages: TokenStream,
    pub cases: Cases,
    message_names: BTreeSet<String>,
}

impl Sentences {
    pub fn compile(root: &Path, command_files: &[CommandFile]) -> Result<Self> {
        const CODES: &str = "spec/errors.yaml";
        let codes: IndexMap<String, Code> =
            spec::entries("code", spec::read(root, CODES)?).within(CODES)?;
        let mut sentences = Self {
            errors: code_table(&codes, command_files).within(CODES)?,
            ..Self::default()
        };
        for path in spec::yaml_files(root, "spec/messages")? {
            let file: MessageFile = spec::read(root, &path)?;
            for (name, case) in spec::entries::<Case>("error", file.errors).within(&path)? {
                sentences
                    .add_error(&name, &case, &codes)
                    .within(format!("{path}: error `{name}`"))?;
            }
            for (name, text) in spec::entries::<Text>("message", file.messages).within(&path)? {
                sentences
                    .add_message(&name, &text)
                    .within(format!("{path}: message `{name}`"))?;
            }
        }
        Ok(sentences)
    }

    fn add_error(&mut self, name: &str, case: &Case, codes: &IndexMap<String, Code>) -> Result<()> {
        ensure(
            !self.cases.contains_key(name),
            "another file has an error of this name",
            "rename one",
        )?;
        if !codes.values().any(|code| code.name == case.code) {
            return Err(SpecError::unknown(
                "code",
                &case.code,
                codes.values().map(|code| &code.name),
            ));
        }
        let mut parameters = IndexSet::new();
        let message = sentence(&case.message, &mut parameters)?;
        let suggestion = sentence(&case.suggestion, &mut parameters)?;
        let function = ident(name)?;
        let code = format_ident!("{}", case.code);
        let idents = parameters.iter();
        self.errors.extend(quote! {
            pub fn #function(#(#idents: impl std::fmt::Display),*) -> Error {
                Error::new(Code::#code, #message, #suggestion)
            }
        });
        self.cases.insert(
            name.into(),
            parameters.iter().map(Ident::to_string).collect(),
        );
        Ok(())
    }

    fn add_message(&mut self, name: &str, text: &Text) -> Result<()> {
        ensure(
            self.message_names.insert(name.into()),
            "another file has a message of this name",
            "rename one",
        )?;
        let mut parameters = IndexSet::new();
        let body = sentence(text, &mut parameters)?;
        let function = ident(name)?;
        let idents = parameters.iter();
        self.messages.extend(
            quote!(pub fn #function(#(#idents: impl std::fmt::Display),*) -> String { #body }),
        );
        Ok(())
    }
}

/// Generates the `Code` enum, and the table that gives each code's exit status and commands.
fn code_table(codes: &IndexMap<String, Code>, files: &[CommandFile]) -> Result<TokenStream> {
    let groups = files
        .iter()
        .flat_map(|file| &file.groups)
        .map(|group| &*group.group);
    let commands = files
        .iter()
        .flat_map(|file| &file.commands)
        .map(|command| &*command.command);
    // A code's `from` names groups, commands, or one of three classes of commands that
    // `cli::tree::Command::errors` defines.
    let sources: Vec<_> = ["all", "service", "sandbox-ref"]
        .into_iter()
        .chain(groups)
        .chain(commands)
        .collect();
    let mut variants = Vec::new();
    let mut rows = Vec::new();
    for (
        code,
        Code {
            name,
            exit,
            from,
            about,
        },
    ) in codes
    {
        let place = format!("code `{code}`");
        let well_formed = code.len() == 5
            && code
                .strip_prefix('E')
                .is_some_and(|n| n.parse::<u16>().is_ok());
        ensure(
            well_formed,
            "the code is malformed",
            "write E and four digits",
        )
        .within(&place)?;
        if let Some(unknown) = from
            .iter()
            .find(|source| !sources.contains(&source.as_str()))
        {
            return Err(SpecError::unknown("command", unknown, sources)).within(&place);
        }
        let variant = ident(name).within(&place)?;
        rows.push(
            quote!(CodeInfo { code: Code::#variant, name: #code, exit: #exit, from: &[#(#from),*], about: #about }),
        );
        variants.push(variant);
    }
    let numbers = codes.keys().map(|code| format_ident!("{code}"));
    Ok(quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { #(#variants,)* }
        /// Each code by its number, as the released library spells it.
        impl Code { #(pub const #numbers: Self = Self::#variants;)* }
        pub static CODES: &[CodeInfo] = &[#(#rows,)*];
    })
}

/// Generates the expression that formats `text` in the current language. Adds the placeholders to
/// `parameters` in the order that the English text has them.
fn sentence(text: &Text, parameters: &mut IndexSet<Ident>) -> Result<TokenStream> {
    let (en, en_names) = format_string(&text.en)?;
    let (zh, zh_names) = format_string(&text.zh)?;
    ensure(
        BTreeSet::from_iter(&en_names) == BTreeSet::from_iter(&zh_names),
        "`en` and `zh` have different placeholders",
        "use the same `{{ name }}` placeholders in both",
    )?;
    parameters.extend(en_names);
    Ok(quote!(match crate::base::Lang::current() {
        crate::base::Lang::En => format!(#en),
        crate::base::Lang::Zh => format!(#zh),
    }))
}

/// Converts a text with `{{ name }}` placeholders into a `format!` string, and returns that with
/// the placeholders' names.
fn format_string(text: &str) -> Result<(String, Vec<Ident>)> {
    let literal = |part: &str| part.replace('{', "{{").replace('}', "}}");
    let mut parts = text.trim_end_matches('\n').split("{{");
    let mut format = literal(parts.next().unwrap_or_default());
    let mut names = Vec::new();
    for part in parts {
        let (name, after) = part
            .split_once("}}")
            .ok_or_else(|| SpecError::new("`{{` is not closed", "add `}}`"))?;
        let name = ident(name.trim())?;
        format += &format!("{{{name}}}{}", literal(after));
        names.push(name);
    }
    Ok((format, names))
}

/// Parses a name from the spec as a Rust identifier.
pub fn ident(name: &str) -> Result<Ident> {
    syn::parse_str(name).map_err(|_| {
        SpecError::new(
            format!("`{name}` is not a usable name"),
            "write it in snake_case",
        )
    })
}
