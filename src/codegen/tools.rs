//! Generates the table of tools that abx's MCP (Model Context Protocol) server offers to AI agents.
//! A tool is declared under `tools:` in a command file, and calls one function of `src/ops`.
//! `handlers::mcp::tools` includes the table.

use std::{cell::RefCell, collections::BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::{
    Known, args,
    binding::Scope,
    calls::check_callable,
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

/// Generates a list of the tools' names for `mcp status`. That code is in a lower layer than the
/// table, so it may not import it.
pub fn names(files: &[CommandFile]) -> TokenStream {
    let names = files
        .iter()
        .flat_map(|file| &file.tools)
        .map(|tool| &tool.tool);
    quote!(const TOOL_NAMES: &[&str] = &[#(#names),*];)
}

/// Generates one tool's row, with the closure that runs it.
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
    check_callable(&scope, call, "ops.")?;
    let call = scope.function_call(call, &Bindings::new())?;
    let result = known.types.parse(result)?.rust();
    for arg in args {
        ensure(
            used.borrow().contains(&arg.variable()),
            format!("nothing uses argument `{}`", arg.name),
            "remove it",
        )?;
    }
    let json_types = args.iter().map(|arg| match arg.shape().without_optional() {
        Shape::Integer => "integer",
        Shape::Boolean => "boolean",
        Shape::Map(_) => "object",
        _ => "string",
    });
    let rows = args.iter().map(Arg::row);
    let readers = args.iter().map(Arg::reader);
    let needs = settings::feature(needs, &known.features)?;
    Ok(quote!(Tool {
        name: #name, about: #about, effect: #effect,
        args: &[#((#rows, #json_types)),*],
        result: |generator| generator.into_root_schema_for::<#result>(),
        run: |ctx, caller, given| Box::pin(async move {
            #(#readers)*
            ctx.require(#needs)?;
            let result: #result = #call?;
            crate::base::values::to_json(&result)
        }),
    }))
}
