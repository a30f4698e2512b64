//! Generates the code that fills a command's declared result from a reply that is handled as JSON.
//! `calls` uses it for every reply of envd (the daemon in a sandbox) and of a sandbox's command
//! server, and for a platform API reply that `take` or a `from` expression reshapes.
//!
//! The minijinja expressions are checked here, and `cli::expression` evaluates them at run time.

use proc_macro2::TokenStream;
use quote::quote;

use super::{
    binding::Scope,
    shape::{Shape, field_ident},
    show::{check_expression, field_of},
    spec_error::{Result, SpecError, Within},
};

/// Returns whether filling this result needs more than copying fields.
pub fn has_expressions(result: &Shape) -> bool {
    match result {
        Shape::List(item) => has_expressions(item),
        Shape::Record(record) => record.sources.values().any(|source| !is_name(source)),
        _ => false,
    }
}

/// Returns whether an expression is just a name.
fn is_name(expression: &str) -> bool {
    expression
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Generates an expression that evaluates to a `Result` of `result`. It reads a serializable
/// variable `reply` of the shape `from`. `take` selects the part of the reply to use.
pub fn fill(
    scope: &Scope<'_>,
    from: &Shape,
    take: Option<&str>,
    result: &Shape,
) -> Result<TokenStream> {
    let take = take.unwrap_or("reply");
    let taken = check(scope, take, from).within("`take`")?;
    let rust = result.rust();
    let filled = match (result, taken.without_optional()) {
        (Shape::List(row), rows @ (Shape::List(_) | Shape::Json))
            if matches!(**row, Shape::Record(_)) =>
        {
            let source = match rows {
                Shape::List(source) => source,
                unknown => unknown,
            };
            let row = record(scope, source, row)?;
            quote! {{
                let rows: Vec<serde_json::Value> = expression::evaluate(#take, &reply)?;
                rows.into_iter().map(|source| Ok(#row)).collect::<crate::base::Result<#rust>>()?
            }}
        }
        (Shape::Record(_), source) => {
            let record = record(scope, source, result)?;
            quote!({ let source: serde_json::Value = expression::evaluate(#take, &reply)?; #record })
        }
        _ => quote!(expression::evaluate::<#rust>(#take, &reply)?),
    };
    Ok(quote!(crate::base::values::to_json(&reply).and_then(|reply| Ok(#filled))))
}

/// Generates the code that builds one record from the JSON variable `source`.
fn record(scope: &Scope<'_>, source: &Shape, wanted: &Shape) -> Result<TokenStream> {
    let Shape::Record(record) = wanted else {
        return Err(SpecError::new("the result is no record", "declare a type"));
    };
    let mut members = Vec::new();
    for name in record.fields.keys() {
        let expression = record.sources.get(name).unwrap_or(name);
        check(scope, expression, source)
            .within(format!("result field `{}.{name}`", record.name))?;
        let ident = field_ident(name);
        members.push(quote!(#ident: expression::evaluate(#expression, &source)?));
    }
    let rust = wanted.rust();
    Ok(quote!(#rust { #(#members,)* }))
}

/// Checks an expression over the fields of `source`, which as a whole is called `reply`. Returns
/// the shape of its value, as far as that is known.
fn check<'a>(scope: &Scope<'_>, expression: &str, source: &'a Shape) -> Result<&'a Shape> {
    let lookup = |name: &str| {
        if name == "reply" {
            Ok(source)
        } else {
            field_of(source, name)
        }
    };
    check_expression(scope.known, expression, &lookup)?;
    // A list keeps its shape when it is reversed.
    let expression = expression.trim_end_matches(" | reverse");
    if is_name(expression) {
        lookup(expression)
    } else {
        Ok(&Shape::Json)
    }
}
