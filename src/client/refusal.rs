//! Turns an unsuccessful HTTP response into a typed [`Error`], for the transport and the RPC
//! clients.
//!
//! The response may come from E2B, Alibaba Cloud, abx's own gateway, envd (the daemon in a sandbox)
//! or a proxy in between. Each gives its error body a different shape.

use http::{HeaderMap, header::CONTENT_TYPE, response::Parts};
use serde_json::Value;

use crate::base::{
    Error, Secret,
    error::{self, Code, Refusal},
    messages,
};

const MAX_REASON_CHARS: usize = 500;
/// Phrases in Alibaba's errors for a feature that is behind an allowlist. The text is matched
/// because the status varies.
const ALLOWLIST_WORDINGS: [&str; 3] = [
    "is not enabled for this function",
    "does not support snapshot",
    "requires snapshot feature",
];
/// The phrase in Alibaba's error for an account that may not use generation 2 sandboxes.
pub const NO_GENERATION_2: &str = "MicroSandbox runtime is not enabled";
/// E2B's code for a paused sandbox that can only be woken without its memory.
const UNRESPONSIVE_AT_PAUSE: &str = "sandbox_snapshot_guest_agent_unresponsive";

/// The API that a request is for. It decides whether the API key is sent, and what a status means.
#[derive(Clone, Copy, PartialEq)]
pub enum ApiKind {
    /// The API that creates, lists and deletes sandboxes.
    Platform,
    /// The daemon in a sandbox, which runs commands and moves files.
    Envd,
    /// A server that runs in the sandbox.
    Port,
    /// Alibaba's own APIs, which take an AccessKey.
    Management,
    /// The object storage to which a build's files are uploaded.
    Storage,
}

/// Returns the error that an unsuccessful response from `host` stands for.
pub fn error_from_response(host: &str, api_kind: ApiKind, head: &Parts, body: &[u8]) -> Error {
    let status = head.status.as_u16();
    let is_page = is_web_page(&head.headers, body);
    // The check for an oversized request comes first. A proxy in front of the service may report it
    // in a web page, and Alibaba reports it with status 400.
    if status == 413 || (status == 400 && String::from_utf8_lossy(body).contains("EntityTooLarge"))
    {
        let is_from_gateway =
            serde_json::from_slice::<Value>(body).is_ok_and(|json| json.get("abx").is_some());
        if api_kind == ApiKind::Envd && !is_from_gateway {
            return error::request_too_large(host);
        }
    }
    // The error for a redirect or a web page carries no HTTP status, so that a wrong URL's 404 is
    // not mistaken for "no such sandbox".
    if head.status.is_redirection() || (is_page && status < 500 && status != 429) {
        return error::not_the_api(host, status);
    }
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = |pointer| json.pointer(pointer).and_then(Value::as_str);
    let message = ["/message", "/error/message", "/error", "/Message"]
        .into_iter()
        .find_map(text);
    let message = message.or_else(|| {
        str::from_utf8(body)
            .ok()
            .filter(|_| !is_page && json.is_null())
    });
    let reason = redact_and_truncate(
        message
            .filter(|message| !message.trim().is_empty())
            .or(head.status.canonical_reason()),
    );
    // The command server in a sandbox puts a `type` in each error. Nothing between it and us does,
    // so the field shows that the error is the server's.
    if let (ApiKind::Port, Some(kind)) = (api_kind, text("/type")) {
        let error = error::named_command_failed(redact_and_truncate(Some(kind)), &reason);
        return Error {
            refusal: Some(Refusal { status, reason }),
            ..error
        };
    }
    if api_kind == ApiKind::Management {
        let code = text("/code").or(text("/Code"));
        let request_id = text("/requestId").or(text("/RequestId"));
        let reason = [code, Some(&reason), request_id]
            .into_iter()
            .flatten()
            .map(|part| redact_and_truncate(Some(part)));
        let reason = reason.collect::<Vec<_>>().join("; ");
        let is_about_key = |code: &str| {
            ["Signature", "AccessKey", "SecurityToken"]
                .iter()
                .any(|word| code.contains(word))
        };
        let error = match status {
            _ if reason.contains(NO_GENERATION_2) => error::generation_2_not_enabled(&reason),
            _ if code.is_some_and(is_about_key) => error::access_key_rejected(host, &reason),
            401 | 403 => error::access_key_rejected(host, &reason),
            _ => error_from_status(host, ApiKind::Platform, status, &reason),
        };
        return Error {
            refusal: Some(Refusal { status, reason }),
            ..error
        };
    }
    if text("/error_code") == Some(UNRESPONSIVE_AT_PAUSE) {
        return error::resume_needs_reboot(reason);
    }
    // E2B answers 400 to a malformed id. Treat that as 404, or a name such as `my_box` would not be
    // reported as "not found".
    let status = if status == 400 && reason.to_lowercase().contains("invalid sandbox id") {
        404
    } else {
        status
    };
    let abx_details = json.get("abx").or(json.pointer("/details/0/debug"));
    let error = relayed_error(abx_details, &reason)
        .unwrap_or_else(|| error_from_status(host, api_kind, status, &reason));
    Error {
        refusal: Some(Refusal { status, reason }),
        ..error
    }
}

/// Rebuilds an error that abx's gateway serialized with [`Error::to_relayed`]. Returns `None` if
/// the details are missing or have no known code.
pub fn relayed_error(abx_details: Option<&Value>, reason: &str) -> Option<Error> {
    let error = Error::new(
        Code::named(abx_details?["code"].as_str()?)?,
        reason.into(),
        redact_and_truncate(abx_details?["suggestion"].as_str()),
    );
    let quoted = abx_details?["quoted"]
        .as_array()
        .into_iter()
        .flatten()
        .take(50)
        .map(|line| redact_and_truncate(line.as_str()));
    Some(Error {
        is_relayed: true,
        ..error.quoting(quoted)
    })
}

/// Chooses an error from the API and the status, for a response that has no more specific code.
pub fn error_from_status(host: &str, api_kind: ApiKind, status: u16, reason: &str) -> Error {
    match (api_kind, status) {
        (_, 429) => error::rate_limited(host, reason),
        (ApiKind::Platform, _)
            if ALLOWLIST_WORDINGS
                .iter()
                .any(|wording| reason.contains(wording)) =>
        {
            error::feature_not_enabled(reason)
        }
        (ApiKind::Platform, 401) => error::key_rejected(host, reason),
        (ApiKind::Platform, 403) => error::forbidden(host, reason),
        (ApiKind::Platform, ..500) => error::request_refused(host, status, reason),
        (ApiKind::Platform | ApiKind::Storage, _) => error::service_failed(host, status, reason),
        (_, 401 | 403) => error::sandbox_denied(reason),
        (_, 502..=504) => error::sandbox_unreachable(reason),
        _ => error::envd_failed(reason),
    }
}

/// Returns whether a body is markup, such as a proxy's error page, rather than an API's reply.
pub fn is_web_page(headers: &HeaderMap, body: &[u8]) -> bool {
    let start = body.trim_ascii_start().first();
    let is_html = content_type(headers).contains("html");
    !is_protobuf(headers)
        && (start == Some(&b'<') || (is_html && !matches!(start, None | Some(b'{' | b'['))))
}

pub fn is_protobuf(headers: &HeaderMap) -> bool {
    content_type(headers).contains("proto")
}

fn content_type(headers: &HeaderMap) -> &str {
    headers
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .unwrap_or_default()
}

/// Prepares a server's text for an error message. Secrets are redacted before the text is
/// truncated, so that truncation cannot leave half of one visible.
pub fn redact_and_truncate(text: Option<&str>) -> String {
    text.map_or_else(messages::no_reason, |text| {
        Secret::redact(text.trim())
            .chars()
            .take(MAX_REASON_CHARS)
            .collect()
    })
}
