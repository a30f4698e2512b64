//! For the drivers whose sandboxes are reached over HTTP.

use axum::{body::Body, extract::Request, response::Response};
use http::{HeaderMap, header};

use crate::{base::Result, client::Transport};

/// Passes a request on to the same path under `base`, with these headers in place of its own.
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
    for own_hop in [
        header::HOST,
        header::CONNECTION,
        header::TRANSFER_ENCODING,
        header::UPGRADE,
    ] {
        head.headers.remove(own_hop);
    }
    let mut request = transport
        .request_builder()
        .request(head.method.clone(), url)
        .headers(head.headers)
        .headers(headers);
    // A stream would go in chunks, which a simple server takes for a body that it cannot read.
    if !http_body::Body::is_end_stream(&body) {
        request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let request = request
        .build()
        .map_err(|cause| crate::base::error::malformed_reply(cause.without_url()))?;
    Ok(http::Response::from(transport.relay(request).await?).map(Body::new))
}
