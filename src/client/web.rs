//! Plain downloads, from GitHub or a mirror of it.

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

const GITHUB: [&str; 3] = [
    "https://api.github.com",
    "https://raw.githubusercontent.com",
    "https://github.com",
];

pub struct Web {
    client: Client,
    timeout: Duration,
    /// For GitHub alone.
    pub stored_token: Option<Secret>,
    /// For whatever host this command line asks.
    pub given_token: Option<Secret>,
}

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
        GITHUB.contains(&origin(url).as_str())
    }

    /// Any status is a page; `limit` is in MiB.
    pub async fn get(&self, url: &Url, etag: Option<&str>, limit: usize) -> Result<Page> {
        let (mut request, host) = (self.client.get(url.clone()), origin(url));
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
    /// The page if it is a success. `what` is how an error names the thing that was wanted.
    pub fn require(self, url: &Url, what: &str) -> Result<Self> {
        let is_limited = self
            .headers
            .get("x-ratelimit-remaining")
            .is_some_and(|left| left == "0")
            || String::from_utf8_lossy(&self.body)
                .to_lowercase()
                .contains("rate limit");
        match self.status.as_u16() {
            200 => Ok(self),
            status @ (403 | 429) if is_limited || status == 429 => {
                Err(error::download_rate_limited(what).with_status(429))
            }
            401 => Err(error::token_rejected(origin(url))),
            403 | 404 => Err(error::source_not_found(what)),
            _ => Err(error::download_failed(origin(url), self.status)),
        }
    }
}
