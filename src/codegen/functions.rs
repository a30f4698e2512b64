//! Reads the signatures of hand-written Rust functions from their source, so that the spec can call
//! them and bind their parameters by name. `binding` generates those calls.
//!
//! There are three kinds. An operation (`src/ops`, `src/cli/introspect.rs`) returns a result for
//! generated code to print. A handler (`src/handlers`) runs a whole command and prints its own
//! output. A filter (`src/cli/filters.rs`) is called from a template.

use std::{fs, path::Path};

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Fields, FnArg, Item, Type, Visibility};

use super::spec_error::{Result, SpecError, Within};

/// Something that the spec can bind a value to: a parameter, or a field of an input struct.
pub struct Slot {
    pub name: String,
    pub by_reference: bool,
    /// The last path segment of the type, without generics, such as `Option`.
    pub type_name: String,
}

pub struct Function {
    pub path: TokenStream,
    pub is_async: bool,
    pub parameters: Vec<Slot>,
}

/// An input struct: a public struct whose fields are all public. The spec fills it field by field.
pub struct Input {
    pub path: TokenStream,
    pub fields: Vec<Slot>,
    pub has_default: bool,
}

/// Every function, input struct and filter that the scan found.
#[derive(Default)]
pub struct Functions {
    /// Operations and handlers by dotted path, such as `handlers.exec.run`.
    pub functions: IndexMap<String, Function>,
    inputs: IndexMap<String, Input>,
    pub filters: Vec<String>,
}

impl Functions {
    pub fn scan(root: &Path) -> Result<Self> {
        let mut found = Self::default();
        found.add_module(&root.join("src"), &["ops"])?;
        found.add_module(&root.join("src"), &["handlers"])?;
        found.add_module(&root.join("src"), &["cli", "introspect"])?;
        for item in items(&root.join("src/cli/filters.rs"))? {
            if let Item::Fn(function) = item
                && is_public(&function.vis)
            {
                found.filters.push(function.sig.ident.to_string());
            }
        }
        Ok(found)
    }

    /// Adds the public items of a module and, recursively, of its public submodules.
    fn add_module(&mut self, src: &Path, module: &[&str]) -> Result<()> {
        let path = src.join(module.join("/"));
        let file = if path.join("mod.rs").is_file() {
            path.join("mod.rs")
        } else {
            path.with_extension("rs")
        };
        for item in items(&file)? {
            match &item {
                Item::Mod(inner) if is_public(&inner.vis) && inner.content.is_none() => {
                    self.add_module(src, &[module, &[inner.ident.to_string().as_str()]].concat())?;
                }
                _ => self.add_item(module, &item),
            }
        }
        Ok(())
    }

    /// Returns the input struct named `type_name`, if there is one. Imports are not resolved, so if
    /// several modules define that name, the one nearest to `function` in the module tree wins.
    pub fn input(&self, function: &str, type_name: &str) -> Option<&Input> {
        let shared_depth = |path: &str| {
            path.split('.')
                .zip(function.split('.'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let candidates = self
            .inputs
            .iter()
            .filter(|(path, _)| path.rsplit('.').next() == Some(type_name));
        candidates
            .max_by_key(|(path, _)| shared_depth(path))
            .map(|(_, input)| input)
    }

    fn add_item(&mut self, module: &[&str], item: &Item) {
        let segments: Vec<_> = module
            .iter()
            .map(|segment| format_ident!("{segment}"))
            .collect();
        let path = |name: &syn::Ident| quote!(crate::#(#segments::)*#name);
        let dotted = |name: &syn::Ident| format!("{}.{name}", module.join("."));
        match item {
            Item::Fn(function) if is_public(&function.vis) => {
                let signature = &function.sig;
                let parameters = signature.inputs.iter().filter_map(|input| match input {
                    FnArg::Typed(typed) => Some(slot(&typed.pat, &typed.ty)),
                    FnArg::Receiver(_) => None,
                });
                let function = Function {
                    path: path(&signature.ident),
                    is_async: signature.asyncness.is_some(),
                    parameters: parameters.collect(),
                };
                self.functions.insert(dotted(&signature.ident), function);
            }
            Item::Struct(input) if is_input(input) => {
                let mut derives = input
                    .attrs
                    .iter()
                    .filter(|attribute| attribute.path().is_ident("derive"));
                let input_struct = Input {
                    path: path(&input.ident),
                    fields: input
                        .fields
                        .iter()
                        .map(|field| slot(&field.ident, &field.ty))
                        .collect(),
                    has_default: derives
                        .any(|derive| derive.to_token_stream().to_string().contains("Default")),
                };
                self.inputs.insert(dotted(&input.ident), input_struct);
            }
            _ => {}
        }
    }

    /// Generates `add_filters`, which registers every filter with minijinja.
    pub fn filter_registration(&self) -> TokenStream {
        let names = &self.filters;
        let idents = names.iter().map(|name| format_ident!("{name}"));
        quote! {
            fn add_filters(environment: &mut minijinja::Environment<'_>) {
                #(environment.add_filter(#names, crate::cli::filters::#idents);)*
            }
        }
    }
}

/// Parses a Rust file and returns its top-level items.
fn items(file: &Path) -> Result<Vec<Item>> {
    let parsed = fs::read_to_string(file)
        .map_err(|error| error.to_string())
        .and_then(|source| syn::parse_file(&source).map_err(|error| error.to_string()));
    parsed
        .map(|file| file.items)
        .map_err(|problem| {
            SpecError::new(
                problem,
                "correct the Rust syntax; `cargo fmt` shows the line",
            )
        })
        .within(file.display())
}

fn is_input(input: &syn::ItemStruct) -> bool {
    matches!(input.fields, Fields::Named(_))
        && is_public(&input.vis)
        && input.fields.iter().all(|field| is_public(&field.vis))
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn slot(name: &impl ToTokens, kind: &Type) -> Slot {
    let (by_reference, kind) = match kind {
        Type::Reference(reference) => (true, &*reference.elem),
        other => (false, other),
    };
    let type_name = match kind {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .map(|segment| segment.ident.to_string()),
        _ => None,
    };
    let name = name.to_token_stream().to_string();
    Slot {
        name: name.trim_start_matches("mut ").into(),
        by_reference,
        type_name: type_name.unwrap_or_default(),
    }
}
