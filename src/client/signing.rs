//! Signs requests to Alibaba Cloud's APIs with an AccessKey, for the `alibaba` module.
//!
//! There are two schemes: ACS3-HMAC-SHA256, and the older HMAC-SHA1 that the personal edition of
//! Container Registry still uses.

use std::collections::BTreeMap;

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, Utc};
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use reqwest::Request;

use crate::base::{Result, Secret, digest::sha256, error, messages};

/// The bytes to percent-encode: all but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Clone, Debug)]
pub struct AccessKey {
    pub id: String,
    pub secret: Secret,
    /// The security token of a temporary key, issued by Alibaba's Security Token Service (STS).
    pub token: Option<Secret>,
}

/// The values that identify one API call in its signature.
pub struct Call<'a> {
    pub action: &'a str,
    pub version: &'a str,
    pub time: DateTime<Utc>,
    pub nonce: &'a str,
}

type Headers = BTreeMap<&'static str, String>;

impl AccessKey {
    /// Signs `request` with ACS3-HMAC-SHA256.
    pub fn sign(&self, mut request: Request, call: &Call<'_>) -> Result<Request> {
        let query = canonicalize_url(request.url_mut());
        let body = request
            .body()
            .and_then(reqwest::Body::as_bytes)
            .unwrap_or_default();
        let hash = sha256(body);
        let mut headers = self.common_headers(call);
        headers.extend([
            ("host", request.url().authority().into()),
            ("x-acs-action", call.action.into()),
            ("x-acs-content-sha256", hash.clone()),
            (
                "x-acs-date",
                call.time.format("%Y-%m-%dT%H:%M:%SZ").to_string(),
            ),
        ]);
        headers.extend(
            (!body.is_empty()).then(|| ("content-type", "application/json; charset=utf-8".into())),
        );
        let names = headers.keys().copied().collect::<Vec<_>>().join(";");
        let method = request.method();
        let path = request.url().path();
        let canonical = format!(
            "{method}\n{path}\n{query}\n{}\n{names}\n{hash}",
            canonical_headers(&headers)
        );
        let signature = self.mac(
            hmac::HMAC_SHA256,
            &format!("ACS3-HMAC-SHA256\n{}", sha256(canonical.as_bytes())),
        );
        let credential = format!(
            "Credential={},SignedHeaders={names},Signature={}",
            self.id,
            hex::encode(signature)
        );
        headers.insert("authorization", format!("ACS3-HMAC-SHA256 {credential}"));
        // `host` is signed but not set here. The HTTP client derives it from the URL, in the form
        // that its HTTP version requires.
        headers.remove("host");
        insert_headers(request, headers)
    }

    /// Signs `request` with HMAC-SHA1. The request must be a GET with no query.
    pub fn sign_with_sha1(&self, request: Request, call: &Call<'_>) -> Result<Request> {
        const JSON: &str = "application/json";
        let date = call.time.format("%a, %d %b %Y %H:%M:%S GMT").to_string();
        let mut headers = self.common_headers(call);
        headers.extend([
            ("x-acs-signature-method", "HMAC-SHA1".into()),
            ("x-acs-signature-version", "1.0".into()),
        ]);
        let text = format!(
            "GET\n{JSON}\n\n{JSON}\n{date}\n{}{}",
            canonical_headers(&headers),
            request.url().path()
        );
        let signature =
            BASE64_STANDARD.encode(self.mac(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &text));
        let authorization = format!("acs {}:{signature}", self.id);
        headers.extend([
            ("accept", JSON.into()),
            ("content-type", JSON.into()),
            ("date", date),
            ("authorization", authorization),
        ]);
        insert_headers(request, headers)
    }

    fn common_headers(&self, call: &Call<'_>) -> Headers {
        let mut headers = Headers::from([
            ("x-acs-signature-nonce", call.nonce.into()),
            ("x-acs-version", call.version.into()),
        ]);
        if let Some(token) = &self.token {
            headers.extend([
                ("x-acs-accesskey-id", self.id.clone()),
                (
                    "x-acs-security-token",
                    token.expose_and_redact_later().into(),
                ),
            ]);
        }
        headers
    }

    fn mac(&self, algorithm: hmac::Algorithm, text: &str) -> hmac::Tag {
        hmac::sign(
            &hmac::Key::new(algorithm, self.secret.expose_and_redact_later().as_bytes()),
            text.as_bytes(),
        )
    }
}

/// Rewrites the URL's path and query into the canonical form that is signed, and returns the query.
fn canonicalize_url(url: &mut reqwest::Url) -> String {
    let encode = |bytes: &[u8]| percent_encode(bytes, ESCAPED).to_string();
    let segments: Vec<_> = url
        .path()
        .split('/')
        .map(|part| encode(&percent_decode_str(part).collect::<Vec<_>>()))
        .collect();
    let pairs: BTreeMap<_, _> = url.query_pairs().collect();
    let pairs: Vec<_> = pairs
        .iter()
        .map(|(name, value)| format!("{name}={}", encode(value.as_bytes())))
        .collect();
    let query = pairs.join("&");
    url.set_path(&segments.join("/"));
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    query
}

fn canonical_headers(headers: &Headers) -> String {
    headers
        .iter()
        .map(|(name, value)| format!("{name}:{value}\n"))
        .collect()
}

fn insert_headers(mut request: Request, headers: Headers) -> Result<Request> {
    for (name, value) in headers {
        let unsendable = |_| error::invalid_key_value("access_key_id", messages::not_header_text());
        request.headers_mut().insert(
            HeaderName::from_static(name),
            HeaderValue::try_from(value).map_err(unsendable)?,
        );
    }
    Ok(request)
}

/// The expected signatures were made with Alibaba's Python SDK (`alibabacloud-tea-openapi` 0.4.7).
#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = r#"{"name":"demo","runtimeConfig":{"cpu":2,"internetAccess":true,"memorySize":2048,"sandboxConfig":{"generation":1,"image":"registry.cn-hangzhou.aliyuncs.com/ns/demo:latest","registryType":"acr","startCommand":"echo \"你好\"","steps":[]}},"teamID":"team-0001"}"#;

    fn key(is_temporary: bool) -> AccessKey {
        let token = is_temporary.then(|| Secret::new("fake/STS+token=="));
        AccessKey {
            id: "FAKE-ACCESS-KEY-ID".into(),
            secret: Secret::new("fake-access-key-secret"),
            token,
        }
    }

    fn call<'a>(action: &'a str, version: &'a str) -> Call<'a> {
        Call {
            action,
            version,
            time: "2026-10-15T08:30:00Z".parse().unwrap(),
            nonce: "0123456789abcdef0123456789abcdef",
        }
    }

    #[test]
    fn acs3_signatures_equal_those_of_alibabas_sdk() {
        for (line, url, body, is_temporary, signature) in [
            (
                "GET ListTeams 2026-05-09",
                "https://fcsandbox.cn-hangzhou.aliyuncs.com/pop/2026-05-09/teams",
                "",
                false,
                "b6bede52c5f358e43b56e6f75a1f8e4e4f605a7326415773f7dab0facb0e3798",
            ),
            (
                "GET GetTemplate 2026-05-09",
                "https://fcsandbox.cn-hangzhou.aliyuncs.com/pop/2026-05-09/templates/tpl-abc123?teamID=team-0001",
                "",
                false,
                "f399a7fdd0ca9fb62384e0fb49d139da9631a7ef164e3d7fca43b60782337754",
            ),
            (
                "GET ListTeams 2026-05-09",
                "https://fcsandbox.cn-hangzhou.aliyuncs.com/pop/2026-05-09/teams?pageNumber=1&pageSize=50&plan=&teamName=my+team+%E5%9B%A2%E9%98%9F+%C3%A9%2A~%2B%2F%3D%26%21%27%28%29",
                "",
                false,
                "ce62ebdf0b9455a5e289ce933e02b812e9cc87bf153d14084f0bbdb5554a8659",
            ),
            (
                "POST CreateTemplate 2026-05-09",
                "https://fcsandbox.cn-hangzhou.aliyuncs.com/pop/2026-05-09/templates",
                BODY,
                false,
                "2ca2ed7ab8e386128f20f942d26a28bff44583f6d495f19a527df3fba84986a9",
            ),
            (
                "DELETE DeleteTemplate 2026-05-09",
                "https://fcsandbox.cn-shanghai.aliyuncs.com/pop/2026-05-09/templates/tpl-abc123?teamID=team-0001",
                "",
                true,
                "6bce23db721fbe39d51a816ec937298135e33d306da5d88dd127e1e8a5ff46d6",
            ),
            (
                "GET GetTemplate 2026-05-09",
                "https://fcsandbox.cn-hangzhou.aliyuncs.com/pop/2026-05-09/templates/a%20b*~:%C3%A9?teamID=team-0001",
                "",
                false,
                "c9a9711d42ec887c4ff2d51f4160fb61dbe3a0286555ebe5440d35fcb0e00ba4",
            ),
            (
                "POST GetAuthorizationToken 2018-12-01",
                "https://cr.cn-hangzhou.aliyuncs.com/?InstanceId=cri-fake0001",
                "",
                false,
                "d35515ea088fae68e76c41eab7710493be3b048b59b30499730ce8722387384e",
            ),
            (
                "POST GetAuthorizationToken 2018-12-01",
                "https://cr.cn-hangzhou.aliyuncs.com/?ExpiresInHours=2&InstanceId=cri-fake0001",
                "",
                true,
                "2e1e9e8bf0b0238767dd3bd0f031778d4146e2053cd9ba64ab02ff9f30295503",
            ),
            (
                "GET GetAuthorizationToken 2016-06-07",
                "https://cr.cn-hangzhou.aliyuncs.com/tokens",
                "",
                false,
                "4bf7da1608a47abe784c49fb605c0e1ee008472e6303562074ac6e80bbc08fae",
            ),
        ] {
            let words: Vec<_> = line.split(' ').collect();
            let mut request = Request::new(words[0].parse().unwrap(), url.parse().unwrap());
            *request.body_mut() = Some(body.into());
            let signed = key(is_temporary)
                .sign(request, &call(words[1], words[2]))
                .unwrap();
            let (credential, found) = signed.headers()["authorization"]
                .to_str()
                .unwrap()
                .split_once(",Signature=")
                .unwrap();
            assert!(
                credential
                    .starts_with("ACS3-HMAC-SHA256 Credential=FAKE-ACCESS-KEY-ID,SignedHeaders=")
            );
            assert_eq!(found, signature, "{line} {url}");
        }
    }

    #[test]
    fn the_sha1_signature_equals_that_of_alibabas_sdk() {
        let request = Request::new(
            http::Method::GET,
            "https://cr.cn-hangzhou.aliyuncs.com/tokens"
                .parse()
                .unwrap(),
        );
        let signed = key(false)
            .sign_with_sha1(request, &call("", "2016-06-07"))
            .unwrap();
        assert_eq!(
            signed.headers()["authorization"],
            "acs FAKE-ACCESS-KEY-ID:LcDNajelMD/BSvL6x9q5r6HMrmA="
        );
    }
}
