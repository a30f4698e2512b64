//! What envd's server streams have in common: keepalives, and the caller's deadline.

use std::time::Duration;

use connectrpc::{ConnectError, RequestContext, ServiceStream};
use tokio::{sync::mpsc, time::Instant};

const DEFAULT_KEEPALIVE: u64 = 90;

/// To envd a timeout of 0 is none, but to Connect it has already passed.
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

pub async fn reached(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// `wrap` makes a reply of an event, or of `None` a keepalive.
pub fn serve<E: Send + 'static, R: Send + 'static>(
    context: &RequestContext,
    events: mpsc::Receiver<E>,
    wrap: fn(Option<E>) -> R,
) -> ServiceStream<R> {
    let asked = context
        .header("keepalive-ping-interval")
        .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let interval = Duration::from_secs(
        asked
            .filter(|seconds| *seconds > 0)
            .unwrap_or(DEFAULT_KEEPALIVE),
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
