//! Calls the command server, an HTTP server that some templates run in the sandbox to offer named
//! commands. Generated commands build the requests from `spec/api/commands.openapi.yaml`. This
//! module sends them, and distinguishes the server's own errors from there being no server.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::lifecycle::{connect, open_without_renewing, while_alive};
use crate::{
    base::{
        Result,
        error::{self, Code},
        values::SandboxRef,
        variable::Variable,
    },
    client::PortRequest,
    context::Context,
};

const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

pub(crate) struct Request {
    pub port: i64,
    /// The route, with a `{name}` placeholder for each of `segments`.
    pub path: &'static str,
    pub segments: Vec<(&'static str, String)>,
    /// The JSON body. A request that has one is a POST.
    pub body: Option<Value>,
    /// The fields that the reply must have. A reply without them is from some other server.
    pub reply_fields: &'static [&'static str],
}

/// Sends the request and returns the JSON reply, keeping the sandbox alive meanwhile.
pub(crate) async fn call(ctx: &Context, id: &SandboxRef, request: Request) -> Result<Value> {
    let mut path = request.path.to_owned();
    for (name, value) in &request.segments {
        // A segment such as `..` would make the URL point to another route.
        if value.chars().all(|c| c == '.') {
            return Err(error::named_command_not_found(format_args!("'{value}'")));
        }
        path = path.replace(
            &format!("{{{name}}}"),
            &utf8_percent_encode(value, ESCAPED_IN_SEGMENT).to_string(),
        );
    }
    let service = ctx.service()?;
    let token = service
        .exported_secret(Variable::ServerToken.name())?
        .and_then(|token| token.to_header());
    let call = PortRequest {
        port: request.port as u16,
        path: &path,
        body: request.body.as_ref(),
        token,
    };
    let mut reply = while_alive(
        ctx,
        id,
        service.call_port(&open_without_renewing(ctx, id).await?, &call),
    )
    .await;
    // The provider's proxy refuses traffic to a restricted sandbox unless it has a token. Only
    // `connect` returns that token, so connect and try again.
    if reply
        .as_ref()
        .is_err_and(|error| error.has_status(403) && error.code != Code::NamedCommandFailed)
    {
        reply = while_alive(ctx, id, service.call_port(&connect(ctx, id).await?, &call)).await;
    }
    let no_server = || error::no_command_server(request.port, id);
    let reply = reply.map_err(|error| match (error.code, error.status()) {
        (Code::NamedCommandFailed, Some(401)) => error::server_token_needed(),
        (Code::NamedCommandFailed, Some(404)) if !request.segments.is_empty() => {
            error::named_command_not_found(error.reason())
        }
        // Nothing listens on that port, or something else does.
        (Code::ServiceFailed | Code::SandboxRequestFailed, _)
        | (Code::CannotConnect, Some(502)) => no_server(),
        _ => error,
    })?;
    if request
        .reply_fields
        .iter()
        .all(|field| reply.get(field).is_some())
    {
        Ok(reply)
    } else {
        Err(no_server())
    }
}
