//! The table of MCP tools, with one function for each.

use std::{cell::RefCell, collections::BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::{
    Known, args,
    binding::Scope,
    calls::callable,
    settings,
    shape::Shape,
    spec::{Arg, Bindings, CommandFile, Tool},
    spec_error::{Result, Within, ensure},
};

pub fn generate(files: &[CommandFile], known: &Known) -> Result<TokenStream> {
    let mut rows = Vec::new();
    for file in files {
        for tool in &file.tools {
            rows.push(
                row(tool, known)
                    .within(format!("tool `{}`", tool.tool))
                    .within(&file.name)?,
            );
        }
    }
    Ok(quote!(pub static TOOLS: &[Tool] = &[#(#rows,)*];))
}

/// The names alone, for `mcp status`, whose layer comes before that of the table.
pub fn names(files: &[CommandFile]) -> TokenStream {
    let names = files
        .iter()
        .flat_map(|file| &file.tools)
        .map(|tool| &tool.tool);
    quote!(const TOOL_NAMES: &[&str] = &[#(#names),*];)
}

fn row(
    Tool {
        tool: name,
        effect,
        needs,
        about,
        args,
        call,
        result,
    }: &Tool,
    known: &Known,
) -> Result<TokenStream> {
    args::check_each(args)?;
    let used = RefCell::new(BTreeSet::new());
    let scope = Scope {
        known,
        variables: args
            .iter()
            .map(|arg| (arg.variable(), arg.shape()))
            .collect(),
        used: &used,
    };
    callable(&scope, call, "ops.")?;
    let (call, result) = (
        scope.function_call(call, &Bindings::new())?,
        known.types.parse(result)?.rust(),
    );
    for arg in args {
        ensure(
            used.borrow().contains(&arg.variable()),
            format!("nothing uses argument `{}`", arg.name),
            "remove it",
        )?;
    }
    let kinds = args.iter().map(|arg| match arg.shape().present() {
        Shape::Integer => "integer",
        Shape::Map(_) => "object",
        _ => "string",
    });
    let (rows, readers, needs) = (
        args.iter().map(Arg::row),
        args.iter().map(Arg::reader),
        settings::feature(needs, &known.features)?,
    );
    Ok(quote!(Tool {
        name: #name, about: #about, effect: #effect,
        args: &[#((#rows, #kinds)),*],
        result: |generator| generator.into_root_schema_for::<#result>(),
        run: |ctx, caller, given| Box::pin(async move {
            #(#readers)*
            ctx.require(#needs)?;
            let result: #result = #call?;
            crate::base::values::to_json(&result)
        }),
    }))
}
