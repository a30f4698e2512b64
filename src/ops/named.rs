//! Commands that a server in the sandbox has registered, at `GET /commands` and `POST /commands/<name>`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::sandboxes::{attach, connect, while_alive};
use crate::{
    Result,
    cli::Context,
    client::PortRequest,
    error::{self, Code},
    results::{NamedCommand, Returned},
    values::{Pairs, SandboxRef},
};

pub async fn list(ctx: &Context, sandbox: &SandboxRef, server_port: i64) -> Result<Vec<NamedCommand>> {
    let reply = call(ctx, sandbox, server_port, "/commands", None).await?;
    let command = |entry: &Value| {
        let text = |field: &str| entry[field].as_str().unwrap_or_default().to_owned();
        NamedCommand {
            name: text("name"),
            description: text("description"),
            args: entry["args"].as_array().cloned().unwrap_or_default(),
        }
    };
    let listed = reply["commands"].as_array().ok_or_else(|| error::no_command_server(server_port, sandbox))?;
    Ok(listed.iter().map(command).collect())
}

pub async fn run(
    ctx: &Context,
    sandbox: &SandboxRef,
    name: &str,
    arg: Pairs,
    json_args: Option<String>,
    server_port: i64,
) -> Result<Returned> {
    let typed =
        serde_json::from_str::<Value>(json_args.as_deref().unwrap_or("{}")).map_err(error::json_args_invalid)?;
    let mut arguments: Map<_, _> =
        typed.as_object().cloned().ok_or_else(|| error::json_args_invalid(crate::say::not_in_braces()))?;
    for (key, value) in arg {
        if arguments.insert(key.clone(), value.into()).is_some() {
            return Err(error::argument_given_twice(key));
        }
    }
    // Dots alone would leave `/commands`.
    if name.chars().all(|c| c == '.') {
        return Err(error::named_command_not_found(format_args!("'{name}'")));
    }
    let segment = utf8_percent_encode(name, const { &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.') });
    let reply = call(ctx, sandbox, server_port, &format!("/commands/{segment}"), Some(&arguments.into())).await;
    let reply = reply.map_err(|error| match (error.code, error.status()) {
        (Code::E3002, Some(404)) => error::named_command_not_found(error.reason()),
        _ => error,
    })?;
    Ok(Returned { result: reply.get("result").cloned().ok_or_else(|| error::no_command_server(server_port, sandbox))? })
}

async fn call(ctx: &Context, id: &SandboxRef, port: i64, path: &str, body: Option<&Value>) -> Result<Value> {
    let token = ctx.service()?.exported_secret("ABX_SERVER_TOKEN")?.and_then(|token| token.to_header());
    let (service, request) = (ctx.service()?, PortRequest { port: port as u16, path, body, token });
    let mut reply = while_alive(ctx, id, service.call_port(&attach(ctx, id).await?, &request)).await;
    // The proxy turns away traffic to a restricted sandbox, and only `connect` gives its token.
    if reply.as_ref().is_err_and(|error| error.has_status(403) && error.code != Code::E3002) {
        reply = while_alive(ctx, id, service.call_port(&connect(ctx, id).await?, &request)).await;
    }
    reply.map_err(|error| match (error.code, error.status()) {
        (Code::E3002, Some(401)) => error::server_token_needed(),
        // Nothing listens there, or something else does.
        (Code::E5000 | Code::E3006, _) | (Code::E5001, Some(502)) => error::no_command_server(port, id),
        _ => error,
    })
}
