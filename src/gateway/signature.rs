//! Verifies signed file URLs, for the gateway and for envd, the daemon in a sandbox. Such a URL
//! lets a browser read or write one path without having the sandbox's access token.

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use http::Method;
use serde::Deserialize;

use crate::base::{Secret, Timestamp};

/// The query string of envd's `/files` route.
#[derive(Default, Deserialize)]
pub struct FileQuery {
    pub path: Option<String>,
    pub username: Option<String>,
    pub signature: Option<String>,
    /// When the signature expires, in Unix seconds.
    signature_expiration: Option<i64>,
}

impl FileQuery {
    /// Returns whether the signature was made with `token`. It does not check for expiry.
    pub fn is_signed_by(&self, token: &Secret, method: &Method) -> bool {
        let Some(offered) = &self.signature else {
            return false;
        };
        let path = self.path.as_deref().unwrap_or_default();
        let user = self.username.as_deref().unwrap_or_default();
        let access = if method == Method::POST {
            "write"
        } else {
            "read"
        };
        let expiry = self
            .signature_expiration
            .map(|seconds| format!(":{seconds}"))
            .unwrap_or_default();
        let hash = digest(
            &SHA256,
            format!("{path}:{access}:{user}:{}{expiry}", token.expose()).as_bytes(),
        );
        Secret::new(format!("v1_{}", BASE64_STANDARD_NO_PAD.encode(hash)))
            .matches(offered.as_bytes())
    }

    pub fn has_expired(&self) -> bool {
        self.signature_expiration
            .is_some_and(|seconds| seconds < Timestamp::now().seconds())
    }
}
