//! Forwards an HTTP request to another server and streams the response back. The `remote` and `epp`
//! drivers use it for sandboxes that they reach over HTTP.

use axum::{body::Body, extract::Request, response::Response};
use http::{HeaderMap, header};

use crate::{base::Result, client::Transport};

/// Sends `request` to the same path and query under `base`. Each of `headers` replaces the
/// request's header of the same name.
pub async fn relay(
    transport: &Transport,
    base: &str,
    headers: HeaderMap,
    request: Request,
) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let url = format!(
        "{}{}",
        base.trim_end_matches('/'),
        head.uri.path_and_query().map_or("/", |path| path.as_str())
    );
    for hop_by_hop in [
        header::HOST,
        header::CONNECTION,
        header::TRANSFER_ENCODING,
        header::UPGRADE,
    ] {
        head.headers.remove(hop_by_hop);
    }
    let mut request = transport
        .request_builder()
        .request(head.method.clone(), url)
        .headers(head.headers)
        .headers(headers);
    // Attach a body only if there is one. Even an empty stream would be sent with chunked encoding,
    // which a simple server takes for a body that it cannot read.
    if !http_body::Body::is_end_stream(&body) {
        request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let request = request
        .build()
        .map_err(|cause| crate::base::error::malformed_reply(cause.without_url()))?;
    Ok(http::Response::from(transport.relay(request).await?).map(Body::new))
}
