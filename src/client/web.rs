//! Downloads files over plain HTTP GET from GitHub or a mirror of it. The template catalog uses it
//! to fetch its index and templates.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Client, Url};

use super::{endpoint::origin, tls};
use crate::{
    base::{
        Result, Secret, VERSION,
        error::{self, root_cause},
        messages,
    },
    config::{Key, Settings},
};

const GITHUB_ORIGINS: [&str; 3] = [
    "https://api.github.com",
    "https://raw.githubusercontent.com",
    "https://github.com",
];

pub struct Web {
    client: Client,
    timeout: Duration,
    /// The token from the user's settings. It is sent only to GitHub.
    pub stored_token: Option<Secret>,
    /// The token given for this command. It is sent to whichever host the command downloads from.
    pub given_token: Option<Secret>,
}

/// A complete HTTP response.
pub struct Page {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Web {
    pub fn new(settings: &Settings, given_token: Option<Secret>) -> Result<Self> {
        let timeout = Duration::from_secs_f64(settings.parsed(Key::HttpTimeout)?);
        let tls = tls::config(settings.parsed(Key::Http2)?).map_err(error::system_failure)?;
        // reqwest drops the Authorization header when a redirect leaves the host.
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .connect_timeout(timeout)
            .read_timeout(timeout);
        let client = builder
            .user_agent(format!("abx/{VERSION}"))
            .build()
            .map_err(error::system_failure)?;
        Ok(Self {
            client,
            timeout,
            stored_token: settings.secret(Key::GithubToken)?,
            given_token,
        })
    }

    pub fn is_github(url: &Url) -> bool {
        GITHUB_ORIGINS.contains(&origin(url).as_str())
    }

    /// Downloads `url`, and fails if the body exceeds `limit` MiB. A response of any status is
    /// returned as a page; [`Page::require`] checks the status.
    pub async fn get(&self, url: &Url, etag: Option<&str>, limit: usize) -> Result<Page> {
        let mut request = self.client.get(url.clone());
        let host = origin(url);
        let token = self
            .given_token
            .as_ref()
            .or(self.stored_token.as_ref().filter(|_| Self::is_github(url)));
        if let Some(token) = token.filter(|token| token.to_header().is_some()) {
            request = request.bearer_auth(token.expose());
        }
        if let Some(etag) = etag {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        let response = request
            .send()
            .await
            .map_err(|cause| match cause.is_timeout() {
                true => error::request_timed_out(&host, self.timeout.as_secs_f64()),
                false => error::download_failed(&host, root_cause(&cause)),
            })?;
        let (head, body) = http::Response::from(response).into_parts();
        let body = Limited::new(body, limit << 20)
            .collect()
            .await
            .map_err(|cause| match cause.is::<LengthLimitError>() {
                true => error::download_failed(
                    &host,
                    messages::larger_than(format_args!("{limit} MiB")),
                ),
                false => error::download_failed(&host, root_cause(&*cause)),
            })?;
        Ok(Page {
            status: head.status,
            headers: head.headers,
            body: body.to_bytes(),
        })
    }
}

impl Page {
    /// Returns the page if its status is 200, and otherwise an error. `what` names the requested
    /// thing in that error.
    pub fn require(self, url: &Url, what: &str) -> Result<Self> {
        let is_rate_limited = self
            .headers
            .get("x-ratelimit-remaining")
            .is_some_and(|left| left == "0")
            || String::from_utf8_lossy(&self.body)
                .to_lowercase()
                .contains("rate limit");
        match self.status.as_u16() {
            200 => Ok(self),
            status @ (403 | 429) if is_rate_limited || status == 429 => {
                Err(error::download_rate_limited(what).with_status(429))
            }
            401 => Err(error::token_rejected(origin(url))),
            403 | 404 => Err(error::source_not_found(what)),
            _ => Err(error::download_failed(origin(url), self.status)),
        }
    }
}
