//! Authenticates requests to envd, the daemon that runs commands and moves files in a sandbox, and
//! reads which user they act as. The drivers that implement envd call it.

use axum::{
    extract::{Query, Request},
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use connectrpc::{ConnectError, RequestContext};
use http::StatusCode;

use super::{refusal, signature::FileQuery};
use crate::{base::Secret, client::TOKEN_HEADER};

/// Returns a 401 response for a request that has neither the sandbox's token nor a valid signature,
/// and `None` for one that may proceed. `/health` needs neither.
pub fn reject_unauthorized(request: &Request, token: &Secret) -> Option<Response> {
    let is_admitted = match (request.uri().path(), request.headers().get(TOKEN_HEADER)) {
        ("/health", _) => true,
        (_, Some(offered)) => token.matches(offered.as_bytes()),
        ("/files", None) => match Query::<FileQuery>::try_from_uri(request.uri()) {
            Ok(query) if query.is_signed_by(token, request.method()) => {
                return refuse_expired(&query);
            }
            _ => false,
        },
        _ => false,
    };
    (!is_admitted).then(|| {
        refusal(
            StatusCode::UNAUTHORIZED,
            "The access token or the signature is missing or wrong",
        )
    })
}

/// Returns a 401 response if the signed URL has expired. E2B's clients compare this message, so it
/// is never reworded or translated.
pub fn refuse_expired(query: &FileQuery) -> Option<Response> {
    query
        .has_expired()
        .then(|| refusal(StatusCode::UNAUTHORIZED, "signature is already expired"))
}

/// Returns the user named by `Authorization: Basic`, if any.
pub fn caller_name(context: &RequestContext) -> Result<Option<String>, ConnectError> {
    let encoded = context
        .header("authorization")
        .and_then(|header| header.as_bytes().strip_prefix(b"Basic "));
    let decoded = encoded
        .map(|encoded| BASE64_STANDARD.decode(encoded))
        .transpose();
    let decoded =
        decoded.map_err(|_| ConnectError::unauthenticated("invalid Authorization header"))?;
    Ok(decoded.and_then(|pair| {
        String::from_utf8_lossy(&pair)
            .split(':')
            .next()
            .map(Into::into)
    }))
}
