//! Sends the HTTP requests of the generated clients, and adds the API key, timeouts and retries.
//!
//! A request goes over the network, or to the gateway, which is abx's in-process server for
//! providers that have a driver. A failed request is retried only where that is safe: one that may
//! have created or run something is never sent twice.

use std::{
    fmt,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{CONTENT_LENGTH, RETRY_AFTER, UPGRADE},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Body, Client, Request, Response};
use tower::ServiceExt;

use super::{
    endpoint::origin,
    refusal::{self, ApiKind},
    reply_size, tls,
};
use crate::{
    base::{
        Error, Result, VERSION,
        error::{self, root_cause},
        messages,
    },
    config::{Key, Settings},
    ui::Out,
};

const MAX_REPLY_SIZE: usize = 64 << 20;
const MAX_ERROR_REPLY_SIZE: usize = 64 << 10;
/// The longest wait before a retry. If `Retry-After` asks for more, the error is returned at once.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

/// How one request is retried and timed out.
#[derive(Clone, Copy)]
pub struct Policy {
    /// Whether the request may be sent again when the server may already have acted on it.
    pub repeatable: bool,
    /// The timeout as a multiple of `http_timeout`. With `None`, any timeout is up to the caller.
    pub timeout_factor: Option<u32>,
}

impl Policy {
    pub const ONCE: Self = Self {
        repeatable: false,
        timeout_factor: Some(1),
    };
    pub const REPEATABLE: Self = Self {
        repeatable: true,
        timeout_factor: Some(1),
    };

    /// Returns the policy for a request that a driver in this process answers, with no network between.
    fn for_driver_in_process(self, method: &http::Method) -> Self {
        let timeout_factor = match *method {
            // The driver has its own deadlines. Giving up on a create or a fork halfway would leave
            // sandboxes whose ids nobody learns.
            _ if !self.repeatable => None,
            // Deleting many files can take minutes, and a retry meanwhile would be told "not found".
            http::Method::DELETE => Some(10),
            _ => self.timeout_factor,
        };
        Self {
            timeout_factor,
            ..self
        }
    }
}

/// The HTTP clients and settings that all clones share, and extra headers for the platform API.
#[derive(Clone)]
pub struct Transport(Arc<Shared>, HeaderMap);

struct Shared {
    pooled: Client,
    /// A client that opens a new connection for each request. Streams use it, because Alibaba may
    /// fail a stream on a connection that has carried other calls.
    unpooled: Client,
    /// A client that never offers HTTP/2, which has no `Upgrade`. It is made for the first WebSocket.
    upgrading: OnceLock<Result<Client>>,
    gateway: Option<axum::Router>,
    key: Option<(HeaderName, HeaderValue)>,
    timeout: Duration,
    retries: u32,
    out: Arc<Out>,
}

/// A gateway in this process.
pub struct InProcess {
    pub routes: axum::Router,
    /// A lower bound on `http_timeout`, for a driver that enforces deadlines of its own.
    pub min_timeout: Duration,
}

/// The failure of one attempt, with what is needed to decide on a retry.
pub struct FailedAttempt {
    error: Error,
    kind: FailureKind,
    retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
enum FailureKind {
    /// The request never arrived, or was rejected unprocessed, so a retry is always safe.
    NotDone,
    /// The server may have acted on the request, so only a repeatable one is retried.
    MaybeDone,
    /// A retry would fail in the same way.
    Final,
}

impl FailureKind {
    /// Classifies a reply that has an unsuccessful status.
    fn of_status(status: StatusCode, is_in_process: bool) -> Self {
        match status {
            StatusCode::TOO_MANY_REQUESTS => Self::NotDone,
            // The in-process gateway has no transient failures, so a retry cannot help.
            _ if is_in_process => Self::Final,
            StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => Self::MaybeDone,
            _ => Self::Final,
        }
    }
}

/// What to do after a failed attempt.
#[derive(Debug, PartialEq)]
enum Decision {
    RetryAfter(Duration),
    GiveUp,
    /// Give up, and tell the user that the request may have taken effect.
    UnsafeToRepeat,
}

impl From<Error> for FailedAttempt {
    fn from(error: Error) -> Self {
        Self {
            error,
            kind: FailureKind::Final,
            retry_after: None,
        }
    }
}

impl FailedAttempt {
    pub fn maybe_done(error: Error) -> Self {
        Self {
            kind: FailureKind::MaybeDone,
            ..error.into()
        }
    }

    /// Decides whether to try again. A retry waits for `backoff`, or for longer if the server asks.
    fn decide(&self, policy: Policy, retries_left: u32, backoff: Duration) -> Decision {
        let delay = self.retry_after.unwrap_or_default().max(backoff);
        match self.kind {
            FailureKind::Final => Decision::GiveUp,
            FailureKind::MaybeDone if !policy.repeatable => Decision::UnsafeToRepeat,
            _ if retries_left == 0 || delay > MAX_RETRY_DELAY => Decision::GiveUp,
            _ => Decision::RetryAfter(delay),
        }
    }
}

impl Transport {
    pub fn new(
        settings: &Settings,
        out: Arc<Out>,
        key: Option<(HeaderName, HeaderValue)>,
        gateway: Option<InProcess>,
    ) -> Result<Self> {
        let (gateway, min_timeout) = gateway
            .map(|gateway| (gateway.routes, gateway.min_timeout))
            .unzip();
        let timeout = Duration::from_secs_f64(settings.parsed(Key::HttpTimeout)?)
            .max(min_timeout.unwrap_or_default());
        let tls = tls::config(settings.parsed(Key::Http2)?).map_err(error::system_failure)?;
        let pooled = http_client(tls.clone(), timeout, usize::MAX)?;
        let unpooled = http_client(tls, timeout, 0)?;
        let retries = settings.parsed(Key::MaxRetries)?;
        Ok(Self(
            Arc::new(Shared {
                pooled,
                unpooled,
                upgrading: OnceLock::new(),
                gateway,
                key,
                timeout,
                retries,
                out,
            }),
            HeaderMap::new(),
        ))
    }

    /// Returns a transport that adds these headers to every call of the platform API.
    pub(super) fn with_headers(&self, headers: HeaderMap) -> Self {
        Self(self.0.clone(), headers)
    }

    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    pub fn out(&self) -> &Out {
        &self.0.out
    }

    /// Returns a client for building requests. Send them through this transport, or they get no key
    /// and no retries.
    pub fn request_builder(&self) -> &Client {
        &self.0.pooled
    }

    pub fn gateway(&self) -> Option<&axum::Router> {
        self.0.gateway.as_ref()
    }

    /// Sends a request and reads the whole reply. An unsuccessful status becomes an error.
    pub async fn fetch(
        &self,
        request: Request,
        api_kind: ApiKind,
        policy: Policy,
    ) -> Result<http::Response<Bytes>> {
        self.fetch_signed(request, api_kind, policy, Ok).await
    }

    /// Works like [`Self::fetch`], and calls `sign` on the request before each attempt.
    pub async fn fetch_signed(
        &self,
        request: Request,
        api_kind: ApiKind,
        policy: Policy,
        sign: impl Fn(Request) -> Result<Request>,
    ) -> Result<http::Response<Bytes>> {
        let attempt = || async {
            let response = self
                .attempt(sign(clone_request(&request)?)?, api_kind, &self.0.pooled)
                .await?;
            let (head, body) = http::Response::from(response).into_parts();
            let body = Limited::new(body, MAX_REPLY_SIZE)
                .collect()
                .await
                .map_err(|cause| match cause.is::<LengthLimitError>() {
                    true => error::malformed_reply(messages::larger_than("64 MiB")).into(),
                    false => FailedAttempt::maybe_done(error::connection_broke(
                        self.host(&request),
                        root_cause(&*cause),
                    )),
                })?;
            let body = body.to_bytes();
            if refusal::is_web_page(&head.headers, &body) {
                return Err(error::not_the_api(self.host(&request), head.status.as_u16()).into());
            }
            if !refusal::is_protobuf(&head.headers) {
                reply_size::check(&body)?;
            }
            Ok(http::Response::from_parts(head, body))
        };
        let policy = if api_kind == ApiKind::Platform && self.0.gateway.is_some() {
            policy.for_driver_in_process(request.method())
        } else {
            policy
        };
        self.retrying(&self.host(&request), policy, attempt).await
    }

    /// Sends a request to envd, and returns a successful reply without reading its body.
    pub async fn open(&self, request: Request, policy: Policy) -> Result<Response> {
        self.retrying(&self.host(&request), policy, || async {
            self.attempt_stream(clone_request(&request)?).await
        })
        .await
    }

    /// Uploads a file to a URL that the platform has signed. The timeout allows a rate as low as 16
    /// KiB a second.
    pub async fn put(&self, url: &str, headers: HeaderMap, file: &std::path::Path) -> Result<()> {
        let unreadable = |cause| error::local_file_failed(file.display(), cause);
        let length = file.metadata().map_err(unreadable)?.len();
        let request = self
            .0
            .pooled
            .put(url)
            .headers(headers)
            .header(CONTENT_LENGTH, length);
        let request = request
            .build()
            .map_err(|cause| error::malformed_reply(cause.without_url()))?;
        let attempt = || async {
            let mut request = clone_request(&request)?;
            let file = tokio::fs::File::open(file).await.map_err(unreadable)?;
            *request.body_mut() = Some(Body::wrap_stream(tokio_util::io::ReaderStream::new(file)));
            self.attempt(request, ApiKind::Storage, &self.0.pooled)
                .await
                .map(drop)
        };
        let timeout_factor = 1 + (length >> 14) / self.0.timeout.as_secs().max(1);
        self.retrying(
            &self.host(&request),
            Policy {
                repeatable: true,
                timeout_factor: timeout_factor.try_into().ok(),
            },
            attempt,
        )
        .await
    }

    /// Makes one attempt at a streaming request to envd, on a new connection.
    pub async fn attempt_stream(&self, request: Request) -> Result<Response, FailedAttempt> {
        self.attempt(request, ApiKind::Envd, &self.0.unpooled).await
    }

    /// Calls `attempt` until it succeeds, or until the kind of failure, `policy` or `max_retries`
    /// rules out another try. `host` is used only in the error for a timeout.
    pub async fn retrying<T, F>(
        &self,
        host: &str,
        policy: Policy,
        attempt: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, FailedAttempt>>,
    {
        let limit = policy
            .timeout_factor
            .map_or(Duration::MAX, |timeout_factor| {
                self.0.timeout * timeout_factor
            });
        let mut tries = 0;
        loop {
            let timed_out = |_| {
                Err(FailedAttempt::maybe_done(error::request_timed_out(
                    host,
                    limit.as_secs_f64(),
                )))
            };
            let outcome = tokio::time::timeout(limit, attempt()).await;
            let failed = match outcome.unwrap_or_else(timed_out) {
                Ok(value) => return Ok(value),
                Err(failed) => failed,
            };
            let delay = match failed.decide(policy, self.0.retries - tries, backoff(tries)) {
                Decision::RetryAfter(delay) => delay,
                Decision::GiveUp => return Err(failed.error),
                Decision::UnsafeToRepeat => {
                    return Err(failed.error.noting(messages::not_sent_again()));
                }
            };
            self.0.out.info(messages::retrying(
                &failed.error,
                format_args!("{:.1}", delay.as_secs_f64()),
            ));
            tokio::time::sleep(delay).await;
            tries += 1;
        }
    }

    /// Sends a request once, and classifies any failure. Only the platform API receives the key.
    async fn attempt(
        &self,
        mut request: Request,
        api_kind: ApiKind,
        client: &Client,
    ) -> Result<Response, FailedAttempt> {
        if let (ApiKind::Platform, Some((name, key))) = (api_kind, &self.0.key) {
            request.headers_mut().insert(name, key.clone());
            request.headers_mut().extend(self.1.clone());
        }
        let host = self.host(&request);
        let line = format!("{} {}", request.method(), request.url().path());
        let response = self
            .send(request, client)
            .await
            .inspect_err(|failed| self.0.out.debug(format_args!("{line}: {}", failed.error)))?;
        let status = response.status();
        self.0.out.debug(format_args!("{line} at {host}: {status}"));
        if status.is_success() {
            return Ok(response);
        }
        let (head, body) = http::Response::from(response).into_parts();
        let body = Limited::new(body, MAX_ERROR_REPLY_SIZE)
            .collect()
            .await
            .map(|body| body.to_bytes())
            .unwrap_or_default();
        let kind = FailureKind::of_status(status, self.0.gateway.is_some());
        let retry_after = head
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| parse_retry_after(value.to_str().ok()?));
        Err(FailedAttempt {
            error: refusal::error_from_response(&host, api_kind, &head, &body),
            kind,
            retry_after,
        })
    }

    /// Forwards a request unchanged, and returns the reply whatever its status.
    pub async fn relay(&self, request: Request) -> Result<Response> {
        let without_http2 = || {
            let tls = tls::config(false).map_err(error::system_failure)?;
            http_client(tls, self.0.timeout, 0)
        };
        let client = match request.headers().contains_key(UPGRADE) {
            true => self.0.upgrading.get_or_init(without_http2).clone()?,
            false => self.0.unpooled.clone(),
        };
        self.send(request, &client)
            .await
            .map_err(|failed| failed.error)
    }

    async fn send(&self, request: Request, client: &Client) -> Result<Response, FailedAttempt> {
        let host = self.host(&request);
        if let Some(gateway) = &self.0.gateway {
            let request =
                http::Request::<Body>::try_from(request).map_err(error::system_failure)?;
            let Ok(response) = gateway.clone().oneshot(request).await;
            return Ok(response
                .map(|body| Body::wrap_stream(body.into_data_stream()))
                .into());
        }
        client
            .execute(request)
            .await
            .map_err(|cause| match root_cause(&cause) {
                text if !cause.is_connect() => {
                    FailedAttempt::maybe_done(error::connection_broke(host, text))
                }
                text if text.contains("certificate") => {
                    error::untrusted_certificate(host, text).into()
                }
                text => FailedAttempt {
                    kind: FailureKind::NotDone,
                    ..error::cannot_connect(host, text).into()
                },
            })
    }

    /// Returns the name of a request's destination, for use in messages.
    pub fn host(&self, request: &Request) -> String {
        if self.0.gateway.is_some() {
            "abx".into()
        } else {
            origin(request.url())
        }
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

/// Builds a client that keeps up to `idle_connections` open to each host.
fn http_client(
    tls: rustls::ClientConfig,
    timeout: Duration,
    idle_connections: usize,
) -> Result<Client> {
    Client::builder()
        .tls_backend_preconfigured(tls)
        // A redirect would carry the key to a host that nobody chose.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        // This is shorter than the request's timeout, so that a failure to connect is
        // recognized as one and can be retried.
        .connect_timeout(timeout.mul_f64(0.8))
        // TCP keepalives detect a dead connection while a command is silent, where envd
        // (the sandbox's daemon) sends no keepalives of its own.
        .tcp_keepalive(Duration::from_secs(15))
        .tcp_keepalive_interval(Duration::from_secs(15))
        .pool_max_idle_per_host(idle_connections)
        .pool_idle_timeout(Duration::from_secs(15))
        .user_agent(format!("abx/{VERSION}"))
        .build()
        .map_err(|cause| error::system_failure(root_cause(&cause)))
}

/// Returns the delay before the next attempt. It doubles each time up to a cap, with jitter so that
/// many clients do not retry at once.
pub fn backoff(tries: u32) -> Duration {
    Duration::from_millis(200 << tries.min(5)).mul_f64(0.5 + fastrand::f64() / 2.0)
}

fn clone_request(request: &Request) -> Result<Request> {
    request
        .try_clone()
        .ok_or_else(|| error::system_failure("a streamed body cannot be copied"))
}

/// Parses a `Retry-After` value, which is a number of seconds or an HTTP date.
fn parse_retry_after(text: &str) -> Option<Duration> {
    let until = || {
        Some(crate::base::Timestamp::from_millis(
            chrono::DateTime::parse_from_rfc2822(text)
                .ok()?
                .timestamp_millis(),
        ))
    };
    let seconds = text
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| Some(until()?.time_left()))
}

#[cfg(test)]
mod tests {
    use super::{Decision::*, FailureKind::*, *};

    const BACKOFF: Duration = Duration::from_secs(2);
    const RETRY: Decision = RetryAfter(BACKOFF);

    fn failure(kind: FailureKind, retry_after: Option<&str>) -> FailedAttempt {
        FailedAttempt {
            error: error::aborted(),
            kind,
            retry_after: retry_after.and_then(parse_retry_after),
        }
    }

    #[test]
    fn a_request_that_may_have_run_is_retried_only_if_it_is_repeatable() {
        // The status, whether the gateway is in this process, and the decisions for a repeatable
        // request and for any other.
        let table = [
            (429, false, RETRY, RETRY),
            (502, false, RETRY, UnsafeToRepeat),
            (503, false, RETRY, UnsafeToRepeat),
            (504, false, RETRY, UnsafeToRepeat),
            (302, false, GiveUp, GiveUp),
            (401, false, GiveUp, GiveUp),
            (404, false, GiveUp, GiveUp),
            (500, false, GiveUp, GiveUp),
            (429, true, RETRY, RETRY),
            (503, true, GiveUp, GiveUp),
        ];
        for (status, is_in_process, if_repeatable, if_not) in table {
            let status = StatusCode::from_u16(status).unwrap();
            let failed = failure(FailureKind::of_status(status, is_in_process), None);
            let decided =
                [Policy::REPEATABLE, Policy::ONCE].map(|policy| failed.decide(policy, 1, BACKOFF));
            assert_eq!(
                decided,
                [if_repeatable, if_not],
                "{status}, in process: {is_in_process}"
            );
        }
    }

    #[test]
    fn retries_stop_at_their_limit_and_honour_retry_after() {
        // The kind of failure, `Retry-After`, the retries left, and the decision.
        let table = [
            (NotDone, None, 0, GiveUp),
            (NotDone, Some("5"), 0, GiveUp),
            (MaybeDone, None, 0, UnsafeToRepeat),
            (MaybeDone, Some("5"), 1, UnsafeToRepeat),
            (Final, Some("5"), 1, GiveUp),
            (NotDone, Some("0"), 1, RETRY),
            (NotDone, Some("5"), 1, RetryAfter(Duration::from_secs(5))),
            (NotDone, Some("60"), 1, RetryAfter(MAX_RETRY_DELAY)),
            (NotDone, Some("61"), 1, GiveUp),
            (NotDone, Some("-1"), 1, RETRY),
            (NotDone, Some("soon"), 1, RETRY),
            (NotDone, Some("Sun, 06 Nov 1994 08:49:37 GMT"), 1, RETRY),
            (NotDone, Some("Fri, 01 Jan 2100 00:00:00 GMT"), 1, GiveUp),
        ];
        for (kind, retry_after, left, expected) in table {
            let decided = failure(kind, retry_after).decide(Policy::ONCE, left, BACKOFF);
            assert_eq!(decided, expected, "{kind:?}, {retry_after:?}, {left} left");
        }
    }

    #[test]
    fn the_backoff_doubles_up_to_a_cap() {
        for (tries, longest) in [(0, 200), (1, 400), (5, 6400), (u32::MAX, 6400)] {
            let delay = backoff(tries).as_millis();
            assert!(
                (longest / 2..=longest).contains(&delay),
                "{delay} ms after {tries} tries"
            );
        }
    }
}
