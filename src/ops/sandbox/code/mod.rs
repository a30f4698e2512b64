//! Runs code in a sandbox's interpreter and manages its contexts, for `abx code`, `abx context` and
//! the MCP tool `run_code`. `client::interpreter` speaks the protocol. `template` installs the
//! interpreter for local sandboxes, and `server/` has the Python files of the server that it installs.

pub mod template;

use http::Method;
use serde_json::{Value, json};

use super::lifecycle;
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        values::{Pairs, SandboxRef},
    },
    client::{
        Sandbox,
        interpreter::{Execution, Interpreter, Target},
    },
    context::Context,
};

/// Calls a route of `spec/api/interpreter.openapi.yaml`, for generated commands. `context` fills
/// the placeholder in `path`.
pub(crate) async fn call(
    ctx: &Context,
    id: &SandboxRef,
    method: Method,
    path: &str,
    context: Option<String>,
    body: Option<Value>,
) -> Result<Value> {
    let mut path = path.to_owned();
    if let Some(context) = &context {
        // Anything else, such as `..`, could make the URL point to another route.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if context.is_empty() || !context.chars().all(is_plain) {
            return Err(error::context_not_found(context, id));
        }
        path = path.replace("{context}", context);
    }
    // Only `connect` returns the token that a sandbox without public traffic demands.
    let sandbox = lifecycle::connect(ctx, id).await?;
    let reply = interpreter(ctx, &sandbox)?.call(method, &path, body).await;
    reply.map_err(|failure| explain(failure, id, context.as_deref()))
}

fn interpreter<'a>(ctx: &'a Context, sandbox: &'a Sandbox) -> Result<Interpreter<'a>> {
    Ok(Interpreter {
        service: ctx.service()?,
        sandbox,
    })
}

/// Replaces an HTTP failure with what it means for the interpreter.
fn explain(failure: Error, sandbox: &SandboxRef, context: Option<&str>) -> Error {
    match (failure.status(), context) {
        _ if matches!(failure.code, Code::SandboxNotFound | Code::SandboxPaused) => failure,
        (Some(404), Some(context)) => error::context_not_found(context, sandbox),
        (Some(404 | 405 | 501 | 502), _) => error::no_interpreter(sandbox),
        (Some(status @ (400 | 500)), _) => {
            error::interpreter_refused(failure.reason()).with_status(status)
        }
        _ => failure,
    }
}

/// Starts to run `code`. With a `directory`, a language's context is one that works there.
///
/// After the error `NoInterpreter`, the code is sure not to have run.
pub(crate) async fn execute(
    ctx: &Context,
    sandbox: &Sandbox,
    code: &str,
    mut target: Target,
    directory: Option<&str>,
    env: &Pairs,
) -> Result<Execution> {
    let id = &sandbox.id;
    if !sandbox.capabilities.file_scripts {
        return Err(error::no_interpreter(id));
    }
    let interpreter = interpreter(ctx, sandbox)?;
    // The list also shows that it is an interpreter which listens on the port.
    let listed = interpreter.call(Method::GET, "/contexts", None).await;
    let Value::Array(contexts) = listed.map_err(|failure| explain(failure, id, None))? else {
        return Err(error::no_interpreter(id));
    };
    if let (Target::Language(language), Some(directory)) = (&target, directory) {
        let context = context_in(&interpreter, contexts, language, directory).await;
        target = Target::Context(context.map_err(|failure| explain(failure, id, None))?);
    }
    let context = match &target {
        Target::Context(context) => Some(context.as_str()),
        Target::Language(_) => None,
    };
    let started = interpreter.execute(code, &target, env).await;
    started.map_err(|failure| match failure.status() {
        // A proxy may say this after the code has started.
        Some(502) => failure,
        _ => explain(failure, id, context),
    })
}

/// Returns the id of the oldest of `contexts` that has this language and directory, or of a new one.
async fn context_in(
    interpreter: &Interpreter<'_>,
    contexts: Vec<Value>,
    language: &str,
    directory: &str,
) -> Result<String> {
    let language = match &*language.trim().to_lowercase() {
        "js" => "javascript".to_owned(),
        "ts" => "typescript".to_owned(),
        other => other.to_owned(),
    };
    let fits = |context: &Value| context["language"] == language && context["cwd"] == directory;
    let context = match contexts.into_iter().find(fits) {
        Some(context) => context,
        None => {
            let body = json!({"language": language, "cwd": directory});
            interpreter
                .call(Method::POST, "/contexts", Some(body))
                .await?
        }
    };
    serde_json::from_value(context["id"].clone()).map_err(error::malformed_reply)
}
