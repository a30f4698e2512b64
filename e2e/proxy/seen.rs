//! Records a request for the proxy's log, which scenarios and the differential harness check. The
//! body is decoded, so that neither the codec nor the order of keys affects a comparison.

use std::fmt;

use abx::envd::process as wire;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Request;

/// Larger bodies are noted by their size alone.
const DECODED_UP_TO: usize = 512 << 10;

#[derive(Clone, PartialEq)]
pub struct Seen {
    pub method: String,
    pub path: String,
    /// The query parameters, sorted and percent-decoded once.
    pub query: Vec<(String, String)>,
    /// The names of the credentials that it carried, and the user.
    pub identity: Vec<String>,
    pub body: Value,
    /// The other headers that matter, such as the token and the condition of a download.
    pub remarks: String,
}

impl Seen {
    pub fn of(request: &Request) -> Self {
        let header = |name| {
            request
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let mut query: Vec<(String, String)> =
            serde_urlencoded::from_str(request.uri().query().unwrap_or_default())
                .unwrap_or_default();
        query.sort();
        let user = header("authorization")
            .and_then(|value| BASE64_STANDARD.decode(value.strip_prefix("Basic ")?).ok());
        let credentials = ["x-api-key", "x-access-token"]
            .into_iter()
            .filter(|name| header(*name).is_some())
            .map(Into::into);
        let identity = credentials
            .chain(user.map(|user| String::from_utf8_lossy(&user).into_owned()))
            .collect();
        let path = request.uri().path();
        let kind = header("content-type").unwrap_or_default();
        let mut body = match request.body().len() {
            0..=DECODED_UP_TO => decode(path, kind, request.body()),
            size => format!("{size} bytes").into(),
        };
        body.sort_all_objects();
        let remarks = [
            header("authorization").filter(|value| value.starts_with("Bearer")),
            header("if-none-match"),
        ];
        let named = request.headers().keys().map(|name| name.as_str());
        let named = named
            .filter(|name| name.starts_with("x-e2b-template-") || *name == "x-acs-security-token");
        let named = named.map(|name| format!("{name}: {}", header(name).unwrap_or_default()));
        let remarks = remarks
            .into_iter()
            .flatten()
            .map(String::from)
            .chain(named)
            .map(|remark| format!(" [{remark}]"))
            .collect();
        Self {
            method: request.method().to_string(),
            path: path.into(),
            query,
            identity,
            body,
            remarks,
        }
    }
}

fn decode(path: &str, kind: &str, bytes: &[u8]) -> Value {
    fn message<M: buffa::Message + Serialize + DeserializeOwned>(
        kind: &str,
        bytes: &[u8],
    ) -> Value {
        let bytes = if kind.contains("connect+") {
            bytes.get(5..).unwrap_or_default()
        } else {
            bytes
        };
        let message = if kind.contains("proto") {
            M::decode_from_slice(bytes).ok()
        } else {
            serde_json::from_slice(bytes).ok()
        };
        serde_json::json!(message)
    }
    match path.strip_prefix("/process.Process/") {
        Some("Start") => message::<wire::StartRequest>(kind, bytes),
        Some("Connect") => message::<wire::ConnectRequest>(kind, bytes),
        Some("SendInput") => message::<wire::SendInputRequest>(kind, bytes),
        Some("SendSignal") => message::<wire::SendSignalRequest>(kind, bytes),
        Some("CloseStdin") => message::<wire::CloseStdinRequest>(kind, bytes),
        Some("Update") => message::<wire::UpdateRequest>(kind, bytes),
        _ if path.starts_with("/storage/") => archived_names(bytes).unwrap_or_default().into(),
        _ => serde_json::from_slice(bytes).unwrap_or_default(),
    }
}

fn archived_names(bytes: &[u8]) -> std::io::Result<Vec<String>> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(bytes));
    let names = archive.entries()?.map(|entry| {
        Ok(entry?
            .path()?
            .display()
            .to_string()
            .trim_matches(['/', '.'])
            .to_owned())
    });
    names
        .filter(|name| !matches!(name, Ok(root) if root.is_empty()))
        .collect()
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        for (index, (name, value)) in self.query.iter().enumerate() {
            write!(f, "{}{name}={value}", if index == 0 { '?' } else { '&' })?;
        }
        f.write_str(&self.remarks)?;
        if self.body.is_null() {
            Ok(())
        } else {
            write!(f, " {}", self.body)
        }
    }
}
