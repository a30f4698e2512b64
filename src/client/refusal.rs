//! Turns a reply that is no success into a typed error, whatever shape its body has.

use http::{HeaderMap, header::CONTENT_TYPE, response::Parts};
use serde_json::Value;

use crate::base::{
    Error, Secret,
    error::{self, Code, Refusal},
    messages,
};

const REASON_LIMIT: usize = 500;
/// How Alibaba words a feature that is behind an allowlist. The status varies.
const ALLOWLIST_WORDINGS: [&str; 3] = [
    "is not enabled for this function",
    "does not support snapshot",
    "requires snapshot feature",
];
/// How Alibaba words an account that may not use generation 2.
pub const NO_GENERATION_2: &str = "MicroSandbox runtime is not enabled";
/// E2B's code for a paused sandbox that can only be woken without its memory.
const UNRESPONSIVE_AT_PAUSE: &str = "sandbox_snapshot_guest_agent_unresponsive";

#[derive(Clone, Copy, PartialEq)]
pub enum ApiKind {
    Platform,
    Envd,
    /// A server that runs in the sandbox.
    Port,
    /// Alibaba's own APIs, which take an AccessKey.
    Management,
    /// Where a build's files are uploaded.
    Storage,
}

pub fn explain(host: &str, plane: ApiKind, head: &Parts, body: &[u8]) -> Error {
    let status = head.status.as_u16();
    let is_page = is_web_page(&head.headers, body);
    // A proxy before the service may say this in a web page, and Alibaba says it with status 400.
    if status == 413 || (status == 400 && String::from_utf8_lossy(body).contains("EntityTooLarge"))
    {
        let is_ours =
            serde_json::from_slice::<Value>(body).is_ok_and(|json| json.get("abx").is_some());
        if plane == ApiKind::Envd && !is_ours {
            return error::request_too_large(host);
        }
    }
    // A page keeps no status, so that a wrong URL's 404 is not taken for "no such sandbox".
    if head.status.is_redirection() || (is_page && status < 500 && status != 429) {
        return error::not_the_api(host, status);
    }
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = |pointer| json.pointer(pointer).and_then(Value::as_str);
    let said = ["/message", "/error/message", "/error", "/Message"]
        .into_iter()
        .find_map(text);
    let said = said.or_else(|| {
        str::from_utf8(body)
            .ok()
            .filter(|_| !is_page && json.is_null())
    });
    let reason = shorten(
        said.filter(|said| !said.trim().is_empty())
            .or(head.status.canonical_reason()),
    );
    // A sandbox's command server names the kind of each error, which nothing else on the way does.
    if let (ApiKind::Port, Some(kind)) = (plane, text("/type")) {
        let error = error::named_command_failed(shorten(Some(kind)), &reason);
        return Error {
            refusal: Some(Refusal { status, reason }),
            ..error
        };
    }
    if plane == ApiKind::Management {
        let (code, request) = (
            text("/code").or(text("/Code")),
            text("/requestId").or(text("/RequestId")),
        );
        let reason = [code, Some(&reason), request]
            .into_iter()
            .flatten()
            .map(|part| shorten(Some(part)));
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
            _ => by_status(host, ApiKind::Platform, status, &reason),
        };
        return Error {
            refusal: Some(Refusal { status, reason }),
            ..error
        };
    }
    if text("/error_code") == Some(UNRESPONSIVE_AT_PAUSE) {
        return error::resume_needs_reboot(reason);
    }
    // E2B checks the form of an id first, so a name such as `my_box` would not be "not found".
    let status = if status == 400 && reason.to_lowercase().contains("invalid sandbox id") {
        404
    } else {
        status
    };
    let ours = json.get("abx").or(json.pointer("/details/0/debug"));
    let error = relayed(ours, &reason).unwrap_or_else(|| by_status(host, plane, status, &reason));
    Error {
        refusal: Some(Refusal { status, reason }),
        ..error
    }
}

/// Undoes [`Error::to_relayed`].
pub fn relayed(ours: Option<&Value>, reason: &str) -> Option<Error> {
    let error = Error::new(
        Code::named(ours?["code"].as_str()?)?,
        reason.into(),
        shorten(ours?["suggestion"].as_str()),
    );
    let quoted = ours?["quoted"]
        .as_array()
        .into_iter()
        .flatten()
        .take(50)
        .map(|line| shorten(line.as_str()));
    Some(Error {
        is_relayed: true,
        ..error.quoting(quoted)
    })
}

pub fn by_status(host: &str, plane: ApiKind, status: u16, reason: &str) -> Error {
    match (plane, status) {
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

/// Secrets go first, so that the cut cannot leave half of one.
pub fn shorten(text: Option<&str>) -> String {
    text.map_or_else(messages::no_reason, |text| {
        Secret::redact(text.trim())
            .chars()
            .take(REASON_LIMIT)
            .collect()
    })
}
