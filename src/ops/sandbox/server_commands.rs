//! Sends the requests of `spec/api/commands.openapi.yaml` to the command server in a sandbox, and
//! tells a server's own errors from the absence of a server.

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
    /// With `{name}` for each of `segments`.
    pub path: &'static str,
    pub segments: Vec<(&'static str, String)>,
    /// With a body the request is a POST.
    pub body: Option<Value>,
    /// A reply without these fields is from some other server.
    pub reply_fields: &'static [&'static str],
}

pub(crate) async fn call(ctx: &Context, id: &SandboxRef, request: Request) -> Result<Value> {
    let mut path = request.path.to_owned();
    for (name, value) in &request.segments {
        // A segment of dots alone would lead out of the route.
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
    // The proxy turns away traffic to a restricted sandbox, and only `connect` gives its token.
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
