//! The expression that does a command's work: a call of the platform API, of envd or of an
//! operation, or a script. Each gives a `Result` of the declared result.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_yaml::Value;

use super::{
    binding::Scope,
    mistake::{Mistake, Result, Within, ensure, find},
    rpc::Rpc,
    shape::{Record, Shape, field_ident},
    spec::{Call, Script},
    types::convert,
};

/// An expression giving a `Result` of `result`, or with `pages` of it and whether more exist.
pub fn invoke(call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let name = &call.operation;
    callable(scope, name, "")?;
    let Some(id) = name.strip_prefix("platform.") else {
        ensure(call.pages.is_none(), "only an API operation has pages", "remove `pages`")?;
        return match name.strip_prefix("envd.") {
            Some(rpc) => envd_call(&scope.known.rpcs[rpc], call, scope, result),
            None => scope.function_call(name, &call.with),
        }
        .within(name);
    };
    let fill = convert(quote!(reply), &scope.known.api.operations[id].reply, result)?;
    let Some(pages) = &call.pages else {
        let request = scope.api_call(id, &call.with).within(name)?;
        return Ok(quote!(#request.map(|reply| { let reply = reply.into_inner(); #fill })));
    };
    let mut with = call.with.clone();
    with.extend([("limit", "$page_size"), ("nextToken", "$page_token")].map(|(k, v)| (k.into(), Value::from(v))));
    let paged = scope.with("page_size", Shape::Integer).with("page_token", Shape::String.optional());
    let (request, limit) = (paged.api_call(id, &with).within(name)?, scope.value(&pages.limit, &Shape::Integer)?);
    Ok(quote! {
        crate::client::pages(#limit, async |arg_page_size, arg_page_token| #request)
            .await
            .map(|(reply, more)| (#fill, more))
    })
}

pub fn callable(scope: &Scope<'_>, name: &str, prefix: &str) -> Result<()> {
    let api = scope.known.api.operations.keys().map(|id| format!("platform.{id}"));
    let api = api.chain(scope.known.rpcs.keys().map(|name| format!("envd.{name}")));
    let wants_handler = prefix == "handlers.";
    let names: Vec<_> = (api.chain(scope.known.functions.functions.keys().cloned()))
        .filter(|name| name.starts_with(prefix) && name.starts_with("handlers.") == wants_handler)
        .collect();
    match names.iter().any(|known| known == name) {
        true => Ok(()),
        false => Err(Mistake::unknown(if wants_handler { "handler" } else { "operation" }, name, names)),
    }
}

/// envd and scripts are reached in the sandbox that the argument `sandbox` names.
fn attached(scope: &Scope<'_>) -> Result<TokenStream> {
    let (sandbox, _) = scope.variable("sandbox")?;
    Ok(quote!(crate::ops::sandboxes::attach(ctx, &#sandbox).await?))
}

fn envd_call(rpc: &Rpc, call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    ensure(*result == Shape::Nothing, "envd's replies cannot be a `result`", "write an operation that returns one")?;
    let (values, sandbox) = (scope.members("field", &call.with, &rpc.fields)?, attached(scope)?);
    let [package, request] = [&rpc.package, &rpc.request].map(|name| format_ident!("{name}"));
    let (method, fields) =
        (syn::Ident::new_raw(&rpc.method, package.span()), rpc.fields.keys().map(|name| field_ident(name)));
    // The first field of a file call is the path that a refusal is about.
    let about = values.first().filter(|_| rpc.package == "filesystem");
    let about = about.map(|path| quote!(.map_err(crate::client::about_path(&#path))));
    Ok(quote! {
        #sandbox.#package().#method(crate::client::envd::#package::#request { #(#fields: #values,)* ..Default::default() })
            .await
            .map(drop)
            .map_err(crate::Error::from)
            #about
    })
}

pub fn script(script: &Script, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let mut words = Vec::new();
    for name in &script.with {
        let (local, shape) = scope.variable(name)?;
        let is_word = matches!(shape, Shape::String | Shape::Integer);
        ensure(
            is_word,
            format!("`{name}` is {shape}, not one word"),
            "pass a string or a number that is always given",
        )?;
        words.push(quote!(crate::ops::scripts::Word::word(&#local)));
    }
    let filled = match (&script.into, result) {
        (None, _) => from_lines(result)?,
        (Some(into), Shape::Record(record)) => {
            let what = format!("field of {}", record.name);
            let (lines, mut members) = (from_lines(find(&what, into, &record.fields)?)?, Vec::new());
            for (name, shape) in record.fields.iter().filter(|(name, _)| *name != into) {
                let (ident, value) = (field_ident(name), scope.value(&Value::from(format!("${name}")), shape)?);
                members.push(quote!(#ident: #value));
            }
            let (rust, into) = (result.rust(), field_ident(into));
            quote!(#rust { #into: #lines, #(#members,)* })
        }
        (Some(_), _) => return Err(Mistake::new("`into` names a field, but the result has none", "remove `into`")),
    };
    let (text, sandbox) = (&script.run, attached(scope)?);
    Ok(quote! {
        crate::ops::scripts::lines(&#sandbox, #text, &[#(#words),*]).await.and_then(|mut lines| Ok(#filled))
    })
}

/// A list takes every line; anything else takes the first.
fn from_lines(shape: &Shape) -> Result<TokenStream> {
    Ok(match shape {
        Shape::Nothing => quote!(()),
        Shape::List(row) => {
            let row = from_line(row)?;
            quote!(lines.into_iter().map(|mut line| Ok(#row)).collect::<crate::Result<Vec<_>>>()?)
        }
        _ => {
            let row = from_line(shape)?;
            quote!({ let mut line = lines.into_iter().next().unwrap_or_default(); #row })
        }
    })
}

fn from_line(shape: &Shape) -> Result<TokenStream> {
    let is_plain = |shape: &Shape| matches!(shape, Shape::String | Shape::Integer | Shape::Number | Shape::Boolean);
    match shape {
        _ if is_plain(shape) => Ok(quote!(line.rest()?)),
        Shape::Record(Record { fields, .. }) if fields.values().all(is_plain) => {
            let (rust, idents) = (shape.rust(), fields.keys().map(|name| field_ident(name)));
            let reads = (1..=fields.len()).map(|n| if n == fields.len() { quote!(rest) } else { quote!(field) });
            Ok(quote!(#rust { #(#idents: line.#reads()?,)* }))
        }
        _ => Err(Mistake::new(
            format!("{shape} does not fit on a line"),
            "use fields that are strings, numbers or booleans",
        )),
    }
}
