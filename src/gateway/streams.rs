//! Adds keepalives and the caller's deadline to the streaming RPCs of envd, the daemon in a
//! sandbox. The drivers that implement envd use it.

use std::time::Duration;

use connectrpc::{ConnectError, RequestContext, ServiceStream};
use tokio::{sync::mpsc, time::Instant};

use crate::client::envd::process::{self as wire, process_event::Event};

const DEFAULT_KEEPALIVE_SECONDS: u64 = 90;

/// Removes a timeout header of 0. To envd that means no timeout, but the Connect RPC library would
/// treat it as a deadline that has already passed.
pub fn drop_zero_timeout(request: &mut axum::extract::Request) {
    if request
        .headers()
        .get("connect-timeout-ms")
        .is_some_and(|timeout| timeout == "0")
    {
        request.headers_mut().remove("connect-timeout-ms");
    }
}

pub fn deadline(context: &RequestContext) -> Option<Instant> {
    context.deadline().map(Instant::from_std)
}

/// Waits until `deadline`, or forever if there is none.
pub async fn reached(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// Turns a channel of events into a response stream, which ends when the channel closes and fails
/// at the caller's deadline. `wrap` converts an event into a reply, and `None` into a keepalive.
pub fn serve<E: Send + 'static, R: Send + 'static>(
    context: &RequestContext,
    events: mpsc::Receiver<E>,
    wrap: fn(Option<E>) -> R,
) -> ServiceStream<R> {
    let requested_seconds = context
        .header("keepalive-ping-interval")
        .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let interval = Duration::from_secs(
        requested_seconds
            .filter(|seconds| *seconds > 0)
            .unwrap_or(DEFAULT_KEEPALIVE_SECONDS),
    );
    let deadline = deadline(context);
    Box::pin(futures::stream::try_unfold(
        events,
        move |mut events| async move {
            let event = tokio::select! {
                biased;
                () = reached(deadline) => return Err(ConnectError::deadline_exceeded("the deadline has passed")),
                event = tokio::time::timeout(interval, events.recv()) => event,
            };
            Ok(match event {
                Ok(None) => None,
                event => Some((wrap(event.ok().flatten()), events)),
            })
        },
    ))
}

/// Serves a process's events as the reply to `Start`.
pub fn serve_start(
    context: &RequestContext,
    events: mpsc::Receiver<Event>,
) -> ServiceStream<wire::StartResponse> {
    serve(context, events, start_response)
}

/// Serves a process's events as the reply to `Connect`.
pub fn serve_connect(
    context: &RequestContext,
    events: mpsc::Receiver<Event>,
) -> ServiceStream<wire::ConnectResponse> {
    serve(context, events, |event| wire::ConnectResponse {
        event: event_or_keepalive(event).into(),
        ..Default::default()
    })
}

pub fn start_response(event: Option<Event>) -> wire::StartResponse {
    wire::StartResponse {
        event: event_or_keepalive(event).into(),
        ..Default::default()
    }
}

fn event_or_keepalive(event: Option<Event>) -> wire::ProcessEvent {
    wire::ProcessEvent {
        event: Some(event.unwrap_or_else(|| wire::KeepAlive::default().into())),
        ..Default::default()
    }
}
