//! `errors.yaml` and `messages.yaml`: each sentence becomes a function that takes its
//! placeholders and answers in the current language.

use std::{collections::BTreeSet, path::Path};

use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_yaml::Value;

use super::{
    mistake::{Mistake, Result, Within, ensure},
    spec::{self, CommandFile, Text},
};

/// The parameters of each error case, in order.
pub type Cases = IndexMap<String, Vec<String>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Code {
    exit: u8,
    from: Vec<String>,
    about: Text,
    #[schemars(with = "IndexMap<String, Case>")]
    cases: IndexMap<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Case {
    message: Text,
    suggestion: Text,
}

pub fn errors(root: &Path, files: &[CommandFile]) -> Result<(TokenStream, Cases)> {
    const FILE: &str = "spec/errors.yaml";
    let codes: IndexMap<String, Code> = spec::entries("code", spec::read(root, FILE)?).within(FILE)?;
    let (mut functions, mut rows, mut cases) = (Vec::new(), Vec::new(), Cases::new());
    let groups = files.iter().flat_map(|file| &file.groups).map(|group| &*group.group);
    let commands = files.iter().flat_map(|file| &file.commands).map(|command| &*command.command);
    let sources: Vec<_> = ["all", "service", "sandbox-ref"].into_iter().chain(groups).chain(commands).collect();
    for (code, Code { exit, from, about, cases: raw }) in codes {
        let place = format!("{FILE}: code `{code}`");
        let well_formed = code.len() == 5 && code.strip_prefix('E').is_some_and(|n| n.parse::<u16>().is_ok());
        ensure(well_formed, "the code is malformed", "write E and four digits").within(&place)?;
        if let Some(stray) = from.iter().find(|source| !sources.contains(&source.as_str())) {
            return Err(Mistake::unknown("command", stray, sources)).within(&place);
        }
        let variant = format_ident!("{code}");
        for (name, case) in spec::entries::<Case>("case", raw).within(&place)? {
            let mut parameters = IndexSet::new();
            let mut compile = || {
                ensure(!cases.contains_key(&name), "another code has a case of this name", "rename one")?;
                let message = sentence(&case.message, &mut parameters)?;
                Result::Ok((ident(&name)?, message, sentence(&case.suggestion, &mut parameters)?))
            };
            let (function, message, suggestion) = compile().within(format!("case `{name}`")).within(&place)?;
            let idents = parameters.iter();
            functions.push(quote! {
                pub fn #function(#(#idents: impl std::fmt::Display),*) -> Error {
                    Error::new(Code::#variant, #message, #suggestion)
                }
            });
            cases.insert(name, parameters.iter().map(Ident::to_string).collect());
        }
        rows.push((
            variant.clone(),
            quote!(CodeInfo { code: Code::#variant, name: #code, exit: #exit, from: &[#(#from),*], about: #about }),
        ));
    }
    let (variants, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let source = quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { #(#variants,)* }
        pub static CODES: &[CodeInfo] = &[#(#rows,)*];
        #(#functions)*
    };
    Ok((source, cases))
}

pub fn messages(root: &Path) -> Result<TokenStream> {
    const FILE: &str = "spec/messages.yaml";
    let messages: IndexMap<String, Text> = spec::entries("message", spec::read(root, FILE)?).within(FILE)?;
    let compile = |name: &str, text| {
        let mut parameters = IndexSet::new();
        let (function, body) = (ident(name)?, sentence(text, &mut parameters)?);
        let idents = parameters.iter();
        Result::Ok(quote!(pub fn #function(#(#idents: impl std::fmt::Display),*) -> String { #body }))
    };
    messages.iter().map(|(name, text)| compile(name, text).within(format!("{FILE}: message `{name}`"))).collect()
}

/// Adds the placeholders to `parameters` in the order that the English text has them.
fn sentence(text: &Text, parameters: &mut IndexSet<Ident>) -> Result<TokenStream> {
    let ((en, en_names), (zh, zh_names)) = (format_string(&text.en)?, format_string(&text.zh)?);
    ensure(
        BTreeSet::from_iter(&en_names) == BTreeSet::from_iter(&zh_names),
        "`en` and `zh` have different placeholders",
        "use the same `{{ name }}` placeholders in both",
    )?;
    parameters.extend(en_names);
    Ok(quote!(match crate::Lang::current() {
        crate::Lang::En => format!(#en),
        crate::Lang::Zh => format!(#zh),
    }))
}

fn format_string(text: &str) -> Result<(String, Vec<Ident>)> {
    let literal = |part: &str| part.replace('{', "{{").replace('}', "}}");
    let mut parts = text.trim_end_matches('\n').split("{{");
    let (mut format, mut names) = (literal(parts.next().unwrap_or_default()), Vec::new());
    for part in parts {
        let (name, after) = part.split_once("}}").ok_or_else(|| Mistake::new("`{{` is not closed", "add `}}`"))?;
        let name = ident(name.trim())?;
        format += &format!("{{{name}}}{}", literal(after));
        names.push(name);
    }
    Ok((format, names))
}

pub fn ident(name: &str) -> Result<Ident> {
    syn::parse_str(name).map_err(|_| Mistake::new(format!("`{name}` is not a usable name"), "write it in snake_case"))
}
