//! Sends one request: over the network or to the in-process gateway, within its time, and again
//! where that is safe. A request that may have created or run something is never sent twice.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{CONTENT_LENGTH, RETRY_AFTER},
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

const REPLY_LIMIT: usize = 64 << 20;
const ERROR_REPLY_LIMIT: usize = 64 << 10;
/// A longer `Retry-After` is reported instead of awaited.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Policy {
    pub repeatable: bool,
    /// How many times `http_timeout` to wait; `None` leaves the watching to the caller.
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
}

#[derive(Clone)]
pub struct Transport(Arc<Shared>, HeaderMap);

struct Shared {
    pooled: Client,
    /// Alibaba may fail a stream on a connection that has carried other calls.
    unpooled: Client,
    gateway: Option<axum::Router>,
    key: Option<(HeaderName, HeaderValue)>,
    timeout: Duration,
    retries: u32,
    out: Arc<Out>,
}

/// A gateway in this process.
pub struct InProcess {
    pub routes: axum::Router,
    /// In place of a shorter `http_timeout`, for a driver that keeps deadlines of its own.
    pub min_timeout: Duration,
}

/// One try that failed.
pub struct Failed {
    error: Error,
    kind: Kind,
    retry_after: Option<Duration>,
}

#[derive(PartialEq)]
enum Kind {
    /// It never arrived, or was turned away unread.
    NotDone,
    MaybeDone,
    /// Another try would fare the same.
    Final,
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self {
            error,
            kind: Kind::Final,
            retry_after: None,
        }
    }
}

impl Failed {
    pub fn in_doubt(error: Error) -> Self {
        Self {
            kind: Kind::MaybeDone,
            ..error.into()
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
        let client = |idle_connections| {
            Client::builder()
                .tls_backend_preconfigured(tls.clone())
                // A redirect would carry the key to a host that nobody chose.
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                // Shorter than the whole, so that "never connected" is known as such.
                .connect_timeout(timeout.mul_f64(0.8))
                // These find a dead connection under a command that is silent, where envd sends no keepalives.
                .tcp_keepalive(Duration::from_secs(15))
                .tcp_keepalive_interval(Duration::from_secs(15))
                .pool_max_idle_per_host(idle_connections)
                .pool_idle_timeout(Duration::from_secs(15))
                .user_agent(format!("abx/{VERSION}"))
                .build()
                .map_err(|cause| error::system_failure(root_cause(&cause)))
        };
        let (pooled, unpooled, retries) = (
            client(usize::MAX)?,
            client(0)?,
            settings.parsed(Key::MaxRetries)?,
        );
        Ok(Self(
            Arc::new(Shared {
                pooled,
                unpooled,
                gateway,
                key,
                timeout,
                retries,
                out,
            }),
            HeaderMap::new(),
        ))
    }

    /// A transport that adds these to every call of the platform API.
    pub(super) fn with_headers(&self, headers: HeaderMap) -> Self {
        Self(self.0.clone(), headers)
    }

    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    pub fn out(&self) -> &Out {
        &self.0.out
    }

    pub fn request_builder(&self) -> &Client {
        &self.0.pooled
    }

    pub(super) fn gateway(&self) -> Option<&axum::Router> {
        self.0.gateway.as_ref()
    }

    /// A successful reply, read whole.
    pub async fn fetch(
        &self,
        request: Request,
        plane: ApiKind,
        policy: Policy,
    ) -> Result<http::Response<Bytes>> {
        self.fetch_signed(request, plane, policy, Ok).await
    }

    /// The same, with each try signed afresh.
    pub async fn fetch_signed(
        &self,
        request: Request,
        plane: ApiKind,
        policy: Policy,
        sign: impl Fn(Request) -> Result<Request>,
    ) -> Result<http::Response<Bytes>> {
        let attempt = || async {
            let response = self
                .attempt(sign(copy(&request)?)?, plane, &self.0.pooled)
                .await?;
            let (head, body) = http::Response::from(response).into_parts();
            let body = Limited::new(body, REPLY_LIMIT)
                .collect()
                .await
                .map_err(|cause| match cause.is::<LengthLimitError>() {
                    true => error::malformed_reply(messages::larger_than("64 MiB")).into(),
                    false => Failed::in_doubt(error::connection_broke(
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
        // A driver in this process has its own deadlines. Giving up on a create or a fork halfway
        // would leave sandboxes whose ids nobody learns.
        let is_in_process = plane == ApiKind::Platform && self.0.gateway.is_some();
        let policy = if is_in_process && !policy.repeatable {
            Policy {
                timeout_factor: None,
                ..policy
            }
        } else {
            policy
        };
        self.retrying(&self.host(&request), policy, attempt).await
    }

    /// A successful reply from envd whose body is still to come.
    pub async fn open(&self, request: Request, policy: Policy) -> Result<Response> {
        self.retrying(&self.host(&request), policy, || async {
            self.attempt_stream(copy(&request)?).await
        })
        .await
    }

    /// Sends a file to a URL that the platform has signed. It may go as slowly as 16 KiB a second.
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
            let (mut request, opened) = (
                copy(&request)?,
                tokio::fs::File::open(file).await.map_err(unreadable)?,
            );
            *request.body_mut() =
                Some(Body::wrap_stream(tokio_util::io::ReaderStream::new(opened)));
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

    pub async fn attempt_stream(&self, request: Request) -> Result<Response, Failed> {
        self.attempt(request, ApiKind::Envd, &self.0.unpooled).await
    }

    pub async fn retrying<T, F>(
        &self,
        host: &str,
        policy: Policy,
        attempt: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, Failed>>,
    {
        let limit = policy
            .timeout_factor
            .map_or(Duration::MAX, |timeout_factor| {
                self.0.timeout * timeout_factor
            });
        let mut tries = 0;
        loop {
            let timed_out = |_| {
                Err(Failed::in_doubt(error::request_timed_out(
                    host,
                    limit.as_secs_f64(),
                )))
            };
            let Failed {
                error,
                kind,
                retry_after,
            } = match tokio::time::timeout(limit, attempt())
                .await
                .unwrap_or_else(timed_out)
            {
                Ok(value) => return Ok(value),
                Err(failed) => failed,
            };
            let backoff = backoff(tries);
            let pause = retry_after.map_or(backoff, |asked| asked.max(backoff));
            if kind == Kind::MaybeDone && !policy.repeatable {
                return Err(error.noting(messages::not_sent_again()));
            }
            if kind == Kind::Final || tries >= self.0.retries || pause > LONGEST_PAUSE {
                return Err(error);
            }
            self.0.out.info(messages::retrying(
                &error,
                format_args!("{:.1}", pause.as_secs_f64()),
            ));
            tokio::time::sleep(pause).await;
            tries += 1;
        }
    }

    async fn attempt(
        &self,
        mut request: Request,
        plane: ApiKind,
        client: &Client,
    ) -> Result<Response, Failed> {
        if let (ApiKind::Platform, Some((name, key))) = (plane, &self.0.key) {
            request.headers_mut().insert(name, key.clone());
            request.headers_mut().extend(self.1.clone());
        }
        let (host, line) = (
            self.host(&request),
            format!("{} {}", request.method(), request.url().path()),
        );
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
        let body = Limited::new(body, ERROR_REPLY_LIMIT)
            .collect()
            .await
            .map(|body| body.to_bytes())
            .unwrap_or_default();
        let kind = match status {
            StatusCode::TOO_MANY_REQUESTS => Kind::NotDone,
            // The in-process gateway has no passing faults.
            _ if self.0.gateway.is_some() => Kind::Final,
            StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => Kind::MaybeDone,
            _ => Kind::Final,
        };
        let retry_after = head
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| retry_after(value.to_str().ok()?));
        Err(Failed {
            error: refusal::explain(&host, plane, &head, &body),
            kind,
            retry_after,
        })
    }

    /// Passes a request on as it is, whatever the reply.
    pub async fn relay(&self, request: Request) -> Result<Response> {
        self.send(request, &self.0.unpooled)
            .await
            .map_err(|failed| failed.error)
    }

    async fn send(&self, request: Request, client: &Client) -> Result<Response, Failed> {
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
                    Failed::in_doubt(error::connection_broke(host, text))
                }
                text if text.contains("certificate") => {
                    error::untrusted_certificate(host, text).into()
                }
                text => Failed {
                    kind: Kind::NotDone,
                    ..error::cannot_connect(host, text).into()
                },
            })
    }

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

/// The pause before the next try. It doubles each time, with jitter so that many clients do not return at once.
pub fn backoff(tries: u32) -> Duration {
    Duration::from_millis(200 << tries.min(5)).mul_f64(0.5 + fastrand::f64() / 2.0)
}

fn copy(request: &Request) -> Result<Request> {
    request
        .try_clone()
        .ok_or_else(|| error::system_failure("a streamed body cannot be copied"))
}

/// Seconds, or an HTTP date.
fn retry_after(text: &str) -> Option<Duration> {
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
