//! Generates the body of one variant of a command, for `commands`. The body asks for confirmation,
//! makes the call, handles the HTTP statuses listed under `on`, and prints the result through
//! `cli::view`.
//!
//! A variant (an `Action` in the spec) takes one of four forms: a hand-written handler, a call
//! repeated for `each` id, a call with a `feed` of items that are printed as they arrive, or a
//! single call or script.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{
    binding::{Scope, local, owned},
    calls::{check_callable, invoke, polled, script},
    shape::{Shape, field_ident, option_tokens},
    show::{Templates, field_of},
    spec::{Action, Bindings, Call, Each, Profile, Reaction, Sort, Template},
    spec_error::{Result, SpecError, Within, ensure, find},
};

/// The generated code of one variant.
pub struct Glue {
    /// An expression of type `Result<()>`.
    pub body: TokenStream,
    /// The shapes that `--json` may print on success.
    pub json: Vec<Shape>,
}

pub fn generate(action: &Action, scope: &Scope<'_>, profile: Profile) -> Result<Glue> {
    let types = &scope.known.types;
    let declared = action
        .result
        .as_deref()
        .map(|text| types.parse(text))
        .transpose()
        .within("`result`")?;
    let result = declared.clone().unwrap_or(Shape::Nothing);
    let mut templates = Templates {
        scope: scope.clone(),
        profile,
        mentioned: BTreeSet::new(),
    };
    let confirm = confirmation(action, &mut templates)?;
    let each = action.call.as_ref().and_then(|call| call.each.as_deref());
    let is_polled = action.call.as_ref().is_some_and(|call| call.poll.is_some());
    ensure(
        !is_polled || action.feed.is_some(),
        "`poll` has nowhere to put its items",
        "add `feed`",
    )?;
    let can_exit = action.handler.is_none() && result != Shape::Nothing;
    ensure(
        can_exit || action.exit.is_none(),
        "`exit` has no result to go by",
        "remove `exit`",
    )?;
    let mut json_line = None;
    let (run, show, json) = match (
        &action.call,
        &action.script,
        &action.handler,
        each,
        &action.feed,
    ) {
        (None, None, Some(handler), ..) => {
            let name = format!("handlers.{}", handler.function);
            check_callable(scope, &name, "handlers.")?;
            ensure(
                confirm.is_none(),
                "a handler asks its own questions",
                "remove `confirm`",
            )?;
            return Ok(Glue {
                body: scope.function_call(&name, &handler.with)?,
                json: Vec::from_iter(declared),
            });
        }
        (Some(call), None, None, Some(each), None) => {
            templates.scope = scope
                .with(&each.item, Shape::String)
                .with("succeeded", Shape::Integer);
            let show = templates.show(&action.show, &Shape::Nothing, None)?;
            (
                call_for_each(action, call, each, &templates.scope)?,
                show,
                types.parse("list<Outcome>")?,
            )
        }
        (Some(call), None, None, None, Some(feed)) => {
            let item = types.parse(&feed.of).within("`feed`")?;
            let follow = scope.value(&feed.follow, &Shape::Boolean)?;
            let call = match &call.poll {
                Some(poll) => polled(call, poll, scope, &item, &follow).within("`poll`")?,
                None => invoke(call, scope, &result)?,
            };
            let filter = feed
                .filter
                .as_deref()
                .map(|filter| templates.expression(filter, &[("item", &item)]));
            let filter = option_tokens(filter.transpose().within("`where`")?);
            let exit = exit_status(action, &result, &mut templates)?;
            let item_rust = item.rust();
            let result_rust = result.rust();
            let run = quote! {
                let mut feed = view.feed::<#item_rust>(#follow, #filter)?;
                let result: #result_rust = #call?;
                #exit
                feed.finish(&result)
            };
            json_line = (feed.follow != false).then(|| item.clone());
            let json = action
                .show
                .json
                .as_deref()
                .map(|field| field_of(&result, field))
                .transpose()
                .within("`json`")?;
            (
                run,
                templates.show(&action.show, &result, Some(&item))?,
                json.cloned().unwrap_or_else(|| item.list()),
            )
        }
        (Some(call), None, None, None, None) => single_call(
            action,
            invoke(call, scope, &result)?,
            &result,
            &mut templates,
        )?,
        (None, Some(snippet), None, None, None) => single_call(
            action,
            script(snippet, scope, &result).within("`script`")?,
            &result,
            &mut templates,
        )?,
        _ => {
            return Err(SpecError::new(
                "it must do exactly one thing",
                "give one of `call`, `script` and `handler`",
            ));
        }
    };
    let arguments = templates.arguments(each.map(|each| each.item.as_str()))?;
    let body = quote!({
        let view = View::new(ctx, #show, #arguments);
        #confirm
        #run
    });
    // A feed that follows prints one JSON line for each item. If it always follows, the single JSON
    // document is never printed, so its shape is left out.
    let always_follows = action.feed.as_ref().is_some_and(|feed| feed.follow == true);
    Ok(Glue {
        body,
        json: (!always_follows)
            .then_some(json)
            .into_iter()
            .chain(json_line)
            .collect(),
    })
}

/// Generates the statement that asks the `confirm` question unless `--yes` is given.
fn confirmation(action: &Action, templates: &mut Templates<'_>) -> Result<Option<TokenStream>> {
    let Some(question) = &action.confirm else {
        return Ok(None);
    };
    let question = templates
        .template(&Template::Translated(question.clone()), &[])
        .within("`confirm`")?;
    let (yes, _) = templates
        .scope
        .variable("yes")
        .within("`confirm` needs a `--yes` flag")?;
    Ok(Some(quote!(if !#yes { view.confirm(#question).await?; })))
}

/// Generates the statement that sets the exit status from `result`, if the action has an `exit`.
fn exit_status(
    action: &Action,
    result: &Shape,
    templates: &mut Templates<'_>,
) -> Result<Option<TokenStream>> {
    let Some(exit) = &action.exit else {
        return Ok(None);
    };
    let exit = templates
        .expression(exit, &[("result", result)])
        .within("`exit`")?;
    Ok(Some(quote!(view.set_exit(#exit, &result)?;)))
}

/// Compiles a variant that makes one call or runs one script. Returns the code to run, the `Show`
/// that it prints with, and the shape of its JSON output.
fn single_call(
    action: &Action,
    invocation: TokenStream,
    result: &Shape,
    templates: &mut Templates<'_>,
) -> Result<(TokenStream, TokenStream, Shape)> {
    let scope = templates.scope.clone();
    let part = |field: &Option<String>| {
        field
            .as_deref()
            .map_or(Ok(result), |name| field_of(result, name))
    };
    let item = match part(&action.show.rows).within("`rows`")? {
        Shape::List(item) => Some((**item).clone()),
        Shape::Map(value) => Some(Shape::entry(value)),
        _ => None,
    };
    let show = templates
        .show(&action.show, result, item.as_ref())
        .within("`show`")?;
    let json = match result {
        _ if action.show.message.is_none() && *result != Shape::Nothing => {
            part(&action.show.json).within("`json`")?.clone()
        }
        _ => scope.known.types.parse("Success")?,
    };
    let prints_something = *result != Shape::Nothing || action.show.text.is_some();
    ensure(
        prints_something,
        "the command would print nothing",
        "add `show`, `result` or both",
    )?;
    let mut arms = Vec::new();
    for (status, reaction) in &action.on {
        let reaction = match reaction {
            Reaction {
                show: Some(text),
                error: None,
                skip: None,
            } if *result == Shape::Nothing => templates
                .template(text, &[])
                .map(|text| quote!(view.success(Some(#text), &()))),
            Reaction {
                show: None,
                error: Some(case),
                skip: None,
            } => error_case(case, &scope).map(|error| quote!(Err(#error))),
            _ => Err(SpecError::new(
                "the reaction does not fit",
                "give `error`, or `show` in a command with no `result`",
            )),
        };
        let reaction = reaction.within(format!("`on: {status}`"))?;
        arms.push(quote!(Err(error) if error.has_status(#status) => #reaction));
    }
    let rust = result.rust();
    let call = action.call.as_ref();
    let sort = call
        .and_then(|call| call.sort.as_ref())
        .map(|sort| sort_statements(sort, result, &scope))
        .transpose()
        .within("`sort`")?;
    let exit = exit_status(action, result, templates)?;
    let success = match (call.and_then(|call| call.pages.as_ref()), result) {
        (Some(_), _) => {
            quote!(Ok((mut result, more)) => { let _: &#rust = &result; #sort #exit view.page(&result, more) })
        }
        (None, Shape::Nothing) => quote!(Ok(()) => view.success(None, &())),
        (None, _) if action.show.message.is_some() => {
            quote!(Ok(result) => { #exit view.success::<#rust>(None, &result) })
        }
        (None, _) => {
            quote!(Ok(mut result) => { let _: &#rust = &result; #sort #exit view.result(&result) })
        }
    };
    Ok((
        quote!(match #invocation { #success, #(#arms,)* Err(error) => Err(error) }),
        show,
        json,
    ))
}

/// Generates the code that makes `call` once for each id, and reports each as done, skipped or
/// failed.
fn call_for_each(
    action: &Action,
    call: &Call,
    each: &Each,
    scope: &Scope<'_>,
) -> Result<TokenStream> {
    ensure(
        action.result.is_none() && call.pages.is_none(),
        "`each` has its own result",
        "remove `result` and `pages`",
    )?;
    let items = match (&each.list, &each.from) {
        (Some(list), None) => {
            let (local, shape) = scope.variable(list)?;
            owned(quote!(#local), shape, &Shape::String.list())?
        }
        (None, Some(operation)) => {
            check_callable(scope, operation, "ops.")?;
            let call = scope.function_call(operation, &Bindings::new())?;
            quote!(#call?)
        }
        _ => {
            return Err(SpecError::new(
                "`each` needs one source",
                "give `in: $argument` or `from: ops.module.function`",
            ));
        }
    };
    let mut arms = Vec::new();
    for (status, reaction) in &action.on {
        let (variant, case) = match reaction {
            Reaction {
                show: None,
                error: Some(case),
                skip: None,
            } => (format_ident!("Failed"), case),
            Reaction {
                show: None,
                error: None,
                skip: Some(case),
            } => (format_ident!("Skipped"), case),
            _ => {
                return Err(SpecError::new(
                    format!("`on: {status}` does not fit `each`"),
                    "give `error` or `skip`",
                ));
            }
        };
        let error = error_case(case, scope).within(format!("`on: {status}`"))?;
        arms.push(quote!(Err(error) if error.has_status(#status) => Step::#variant(#error)));
    }
    let name = &each.item;
    let item = local(&each.item);
    let invocation = invoke(call, scope, &Shape::Nothing)?;
    Ok(quote! {
        view.each(#name, #items, async |#item: String| {
            Ok(match #invocation { Ok(_) => Step::Done, #(#arms,)* Err(error) => Step::Failed(error) })
        }).await
    })
}

/// Generates a call of the error function `name`. Each placeholder takes the argument of the same
/// name.
fn error_case(name: &str, scope: &Scope<'_>) -> Result<TokenStream> {
    let mut values = Vec::new();
    for parameter in find("error case", name, &scope.known.errors)? {
        let (local, shape) = scope
            .variable(parameter)
            .within(format!("placeholder of `{name}`"))?;
        values.push(owned(quote!(#local), shape, shape.without_optional())?);
    }
    let function = format_ident!("{name}");
    Ok(quote!(crate::base::error::#function(#(#values),*)))
}

/// Generates the statements that sort `result`. `order: desc` reverses only the first key, so ties
/// are in the same order either way.
fn sort_statements(sort: &Sort, result: &Shape, scope: &Scope<'_>) -> Result<TokenStream> {
    let row = if let Shape::List(row) = result {
        &**row
    } else {
        result
    };
    let (Shape::List(_), Shape::Record(record), Some((first, tie_breakers))) =
        (result, row, sort.by.split_first())
    else {
        return Err(SpecError::new(
            "there is nothing to sort by",
            "sort a list of records by at least one field",
        ));
    };
    for name in &sort.by {
        find(&format!("field of {}", record.name), name, &record.fields)?;
    }
    let order = match &sort.order {
        Some(order) => scope.value(order, &Shape::String.optional())?,
        None => quote!(None::<String>),
    };
    let first = field_ident(first);
    let tie_breakers = tie_breakers.iter().map(|name| field_ident(name));
    Ok(quote! {
        let descending = #order.as_deref() == Some("desc");
        result.sort_by(|a, b| {
            let first = a.#first.cmp(&b.#first);
            (if descending { first.reverse() } else { first }) #(.then_with(|| a.#tie_breakers.cmp(&b.#tie_breakers)))*
        });
    })
}
