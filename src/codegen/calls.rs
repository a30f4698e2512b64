//! Generates the expression that does a command's work, for `glue` to wrap. Each expression
//! evaluates to a `Result` of the command's declared result.
//!
//! The work is a shell script run in the sandbox, or a call. The prefix of the call's `operation`
//! selects what is called: `platform` is the REST API that manages sandboxes, `envd` is the daemon
//! in a sandbox that serves its files and processes, `commands` is the server in a sandbox that
//! runs named commands, `interpreter` is the one that runs code, and `ops` and `cli` are
//! hand-written functions.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_yaml::Value;

use super::{
    binding::Scope,
    replies,
    rpc::Rpc,
    shape::{Record, Shape, field_ident},
    spec::{Call, Poll, Script},
    spec_error::{Result, SpecError, Within, ensure, find},
    types::convert,
};

/// Generates a call, with its `otherwise` fallback if it has one. The call evaluates to a `Result`
/// of `result`. With `pages`, that value is paired with whether more entries exist.
pub fn invoke(call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let invocation = invoke_without_fallback(call, scope, result)?;
    let Some(otherwise) = &call.otherwise else {
        return Ok(invocation);
    };
    let status = otherwise.on;
    let fallback = invoke(&otherwise.call, scope, result).within("`otherwise`")?;
    let drop_more_flag = otherwise
        .call
        .pages
        .as_ref()
        .map(|_| quote!(.map(|(entries, _)| entries)));
    // If the fallback fails too, report the first error, because that one explains the failure.
    Ok(quote!(match #invocation {
        Err(error) if error.has_status(#status) => #fallback #drop_more_flag .or(Err(error)),
        outcome => outcome,
    }))
}

/// Generates a call without its `otherwise` fallback.
fn invoke_without_fallback(call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let name = &call.operation;
    check_callable(scope, name, "")?;
    let (api, id) = name.split_once('.').unwrap_or_default();
    ensure(
        call.pages.is_none() || api == "platform",
        "only the platform API has pages",
        "remove `pages`",
    )?;
    ensure(
        call.take.is_none() || !["ops", "cli"].contains(&api),
        "an operation returns the result itself",
        "remove `take`",
    )?;
    ensure(
        call.first.is_none() || api == "envd",
        "only a call to envd can follow another",
        "remove `first`, or write an operation",
    )?;
    match api {
        "platform" => platform_call(id, call, scope, result),
        "envd" => {
            let sandbox = open_sandbox(scope)?;
            let calls = envd_calls(call, scope, result)?;
            Ok(quote!({ let sandbox = #sandbox; #calls }))
        }
        "commands" => command_server_call(id, call, scope, result).within(name),
        "interpreter" => interpreter_call(id, call, scope, result).within(name),
        _ => scope.function_call(name, &call.with).within(name),
    }
}

/// Generates a call of the platform API. With `pages`, it fetches pages up to the limit.
fn platform_call(id: &str, call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let reply = &scope.known.api.operations[id].reply;
    let fill = if call.take.is_some() || replies::has_expressions(result) {
        replies::fill(scope, reply, call.take.as_deref(), result)?
    } else {
        let converted = convert(quote!(reply), reply, result)?;
        quote!(Ok(#converted))
    };
    let Some(pages) = &call.pages else {
        let request = scope.api_call(id, &call.with).within(&call.operation)?;
        return Ok(quote!(#request.and_then(|reply| { let reply = reply.into_inner(); #fill })));
    };
    let mut with = call.with.clone();
    with.extend(
        [("limit", "$page_size"), ("nextToken", "$page_token")]
            .map(|(k, v)| (k.into(), Value::from(v))),
    );
    let paged = scope
        .with("page_size", Shape::Integer)
        .with("page_token", Shape::String.optional());
    let request = paged.api_call(id, &with).within(&call.operation)?;
    let limit = scope.value(&pages.limit, &Shape::Integer)?;
    Ok(quote! {
        crate::client::pages(#limit, async |arg_page_size, arg_page_token| #request)
            .await
            .and_then(|(reply, more)| #fill.map(|entries| (entries, more)))
    })
}

/// Generates a call of `spec/api/commands.openapi.yaml`, sent to port `$server_port` of `$sandbox`.
fn command_server_call(
    id: &str,
    call: &Call,
    scope: &Scope<'_>,
    result: &Shape,
) -> Result<TokenStream> {
    let operation = &scope.known.command_server.operations[id];
    let mut segments = Vec::new();
    let mut body = quote!(None);
    for (name, value) in
        operation
            .inputs
            .keys()
            .zip(scope.members("parameter", &call.with, &operation.inputs)?)
    {
        match name.as_str() {
            "body" => body = quote!(Some(#value.into())),
            _ => segments.push(quote!((#name, #value))),
        }
    }
    let fields = if let Shape::Record(reply) = &operation.reply {
        Some(&reply.fields)
    } else {
        None
    };
    let required = fields
        .into_iter()
        .flatten()
        .filter(|(_, shape)| !matches!(shape, Shape::Optional(_)));
    let required = required.map(|(name, _)| name);
    let (sandbox, _) = scope.variable("sandbox")?;
    let (port, _) = scope.variable("server_port")?;
    let path = &operation.path;
    let fill = replies::fill(scope, &operation.reply, call.take.as_deref(), result)?;
    Ok(quote! {
        crate::ops::sandbox::server_commands::call(ctx, &#sandbox, crate::ops::sandbox::server_commands::Request {
            port: #port, path: #path, segments: vec![#(#segments),*], body: #body, reply_fields: &[#(#required),*],
        }).await.and_then(|reply| #fill)
    })
}

/// Generates a call of `spec/api/interpreter.openapi.yaml`, sent to the interpreter of `$sandbox`.
fn interpreter_call(
    id: &str,
    call: &Call,
    scope: &Scope<'_>,
    result: &Shape,
) -> Result<TokenStream> {
    let operation = &scope.known.interpreter.operations[id];
    let mut parameters = operation.inputs.clone();
    let mut with = call.with.clone();
    let mut body = quote!(None);
    if let Some(Shape::Record(record)) = parameters.shift_remove("body") {
        let fields = serde_yaml::from_value(with.shift_remove("body").unwrap_or_default())?;
        let values = scope.members("field", &fields, &record.fields)?;
        let names = record.fields.keys();
        body = quote!(Some(serde_json::json!({#(#names: (#values)),*})));
    }
    let context = match scope.members("parameter", &with, &parameters)?.first() {
        Some(value) => quote!(Some(#value)),
        None => quote!(None),
    };
    let method = format_ident!("{}", operation.method);
    let path = &operation.path;
    let (sandbox, _) = scope.variable("sandbox")?;
    let fill = match result {
        Shape::Nothing => quote!({
            drop(reply);
            Ok(())
        }),
        _ => replies::fill(scope, &operation.reply, call.take.as_deref(), result)?,
    };
    Ok(quote! {
        crate::ops::sandbox::code::call(ctx, &#sandbox, http::Method::#method, #path, #context, #body)
            .await
            .and_then(|reply| #fill)
    })
}

/// Generates a call that `cli::poll` repeats. It evaluates to a `Result` of how the polling ended.
pub fn polled(
    call: &Call,
    poll: &Poll,
    scope: &Scope<'_>,
    item: &Shape,
    follow: &TokenStream,
) -> Result<TokenStream> {
    let has_time = matches!(item, Shape::Record(record) if record.fields.get("timestamp") == Some(&Shape::Time));
    ensure(
        has_time,
        "`poll` goes by each item's `timestamp`",
        "give the feed's type such a field, of type `time`",
    )?;
    let mut call = call.clone();
    call.with.insert(poll.since.clone(), "$since".into());
    let read = invoke(
        &call,
        &scope.with("since", Shape::Integer.optional()),
        &item.clone().list(),
    )?;
    let (sandbox, _) = scope.variable("sandbox")?;
    let Poll {
        unit,
        always_checks_sandbox,
        ..
    } = poll;
    Ok(quote! {
        Poll { sandbox: &#sandbox, follow: #follow, unit: #unit, always_checks_sandbox: #always_checks_sandbox }
            .run(ctx, &mut feed, |item| item.timestamp, async |arg_since: Option<i64>| #read)
            .await
    })
}

/// Checks that `name` starts with `prefix` and is something that the spec can call. Handlers count
/// only when the prefix is `handlers.`.
pub fn check_callable(scope: &Scope<'_>, name: &str, prefix: &str) -> Result<()> {
    let api = scope
        .known
        .api
        .operations
        .keys()
        .map(|id| format!("platform.{id}"));
    let api = api.chain(scope.known.rpcs.keys().map(|name| format!("envd.{name}")));
    let api = api.chain(
        scope
            .known
            .command_server
            .operations
            .keys()
            .map(|id| format!("commands.{id}")),
    );
    let of_interpreter = scope.known.interpreter.operations.keys();
    let api = api.chain(of_interpreter.map(|id| format!("interpreter.{id}")));
    let wants_handler = prefix == "handlers.";
    let names: Vec<_> = (api.chain(scope.known.functions.functions.keys().cloned()))
        .filter(|name| name.starts_with(prefix) && name.starts_with("handlers.") == wants_handler)
        .collect();
    match names.iter().any(|known| known == name) {
        true => Ok(()),
        false => Err(SpecError::unknown(
            if wants_handler {
                "handler"
            } else {
                "operation"
            },
            name,
            names,
        )),
    }
}

/// Generates the connection to the sandbox that the argument `sandbox` names. envd calls and
/// scripts run there.
fn open_sandbox(scope: &Scope<'_>) -> Result<TokenStream> {
    let (sandbox, _) = scope.variable("sandbox")?;
    Ok(quote!(crate::ops::sandbox::lifecycle::open_without_renewing(ctx, &#sandbox).await?))
}

/// Generates a call to envd in the variable `sandbox`, after the call that `first` names.
fn envd_calls(call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let name = &call.operation;
    check_callable(scope, name, "envd.")?;
    let rpc = &scope.known.rpcs[name.trim_start_matches("envd.")];
    let own = envd_call(rpc, call, scope, result).within(name)?;
    let Some(first) = &call.first else {
        return Ok(own);
    };
    let first = envd_calls(first, scope, &Shape::Nothing).within("`first`")?;
    Ok(quote!(match #first { Ok(()) => #own, Err(error) => Err(error) }))
}

fn envd_call(rpc: &Rpc, call: &Call, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let fill = match result {
        Shape::Nothing => quote!(Ok(())),
        _ => replies::fill(scope, &rpc.reply, call.take.as_deref(), result)?,
    };
    let values = scope.members("field", &call.with, &rpc.fields)?;
    let [package, request] = [&rpc.package, &rpc.request].map(|name| format_ident!("{name}"));
    let method = syn::Ident::new_raw(&rpc.method, package.span());
    let fields = rpc.fields.keys().map(|name| field_ident(name));
    // The first field of a filesystem request is a path. Pass it on so that an error can name it.
    let name_path_in_error = values.first().filter(|_| rpc.package == "filesystem");
    let name_path_in_error =
        name_path_in_error.map(|path| quote!(.map_err(crate::client::about_path(&#path))));
    Ok(quote! {
        sandbox.#package().#method(crate::client::envd::#package::#request { #(#fields: #values,)* ..Default::default() })
            .await
            .map_err(crate::base::Error::from)
            #name_path_in_error
            .and_then(|reply| { let reply = reply.into_owned(); #fill })
    })
}

/// Generates the code that runs a script of `spec/scripts/` in the sandbox and parses its output
/// into `result`.
pub fn script(script: &Script, scope: &Scope<'_>, result: &Shape) -> Result<TokenStream> {
    let mut words = Vec::new();
    for name in &script.with {
        let (local, shape) = scope.variable(name)?;
        let is_word = matches!(shape.without_optional(), Shape::String | Shape::Integer);
        ensure(
            is_word,
            format!("`{name}` is {shape}, not one word"),
            "pass a string or a number",
        )?;
        words.push(quote!(crate::ops::sandbox::scripts::Word::word(&#local)));
    }
    let filled = match (&script.into, result) {
        (None, _) => from_lines(result)?,
        (Some(into), Shape::Record(record)) => {
            let what = format!("field of {}", record.name);
            let lines = from_lines(find(&what, into, &record.fields)?)?;
            let mut members = Vec::new();
            for (name, shape) in record.fields.iter().filter(|(name, _)| *name != into) {
                let ident = field_ident(name);
                let value = scope.value(&Value::from(format!("${name}")), shape)?;
                members.push(quote!(#ident: #value));
            }
            let rust = result.rust();
            let into = field_ident(into);
            quote!(#rust { #into: #lines, #(#members,)* })
        }
        (Some(_), _) => {
            return Err(SpecError::new(
                "`into` names a field, but the result has none",
                "remove `into`",
            ));
        }
    };
    let text = find("script", &script.file, &scope.known.scripts)?;
    let sandbox = open_sandbox(scope)?;
    Ok(quote! {
        crate::ops::sandbox::scripts::lines(&#sandbox, #text, &[#(#words),*]).await.and_then(|mut lines| Ok(#filled))
    })
}

/// Generates the code that parses a script's output, held in `lines`. A list takes every line. So
/// does a map, with each line's first field as the key. Anything else takes the first line.
fn from_lines(shape: &Shape) -> Result<TokenStream> {
    Ok(match shape {
        Shape::Nothing => quote!(()),
        Shape::Map(value) => {
            let value = from_line(value)?;
            let rust = shape.rust();
            quote!(lines.into_iter().map(|mut line| Ok((line.field()?, #value))).collect::<crate::base::Result<#rust>>()?)
        }
        Shape::List(row) => {
            let row = from_line(row)?;
            quote!(lines.into_iter().map(|mut line| Ok(#row)).collect::<crate::base::Result<Vec<_>>>()?)
        }
        _ => {
            let row = from_line(shape)?;
            quote!({ let mut line = lines.into_iter().next().unwrap_or_default(); #row })
        }
    })
}

/// Generates the code that parses one `line` into a scalar or a record of scalars. The last field
/// takes the rest of the line.
fn from_line(shape: &Shape) -> Result<TokenStream> {
    let is_scalar = |shape: &Shape| {
        matches!(
            shape,
            Shape::String | Shape::Integer | Shape::Number | Shape::Boolean
        )
    };
    match shape {
        _ if is_scalar(shape) => Ok(quote!(line.rest()?)),
        Shape::Record(Record { fields, .. }) if fields.values().all(is_scalar) => {
            let rust = shape.rust();
            let idents = fields.keys().map(|name| field_ident(name));
            let reads = (1..=fields.len()).map(|n| {
                if n == fields.len() {
                    quote!(rest)
                } else {
                    quote!(field)
                }
            });
            Ok(quote!(#rust { #(#idents: line.#reads()?,)* }))
        }
        _ => Err(SpecError::new(
            format!("{shape} does not fit on a line"),
            "use fields that are strings, numbers or booleans",
        )),
    }
}
