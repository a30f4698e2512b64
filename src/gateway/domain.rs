//! The domain under which `abx serve --domain` is reached. The API is then at `api.<domain>` and
//! each port of a sandbox at `<port>-<id>.<domain>`, and replies name this domain in place of the
//! driver's, because E2B's SDKs build a sandbox's hosts from it.

use std::convert::Infallible;

use axum::{
    Router,
    extract::{FromRequestParts, Request},
};
use http::{HeaderValue, request::Parts};
use tower::util::MapRequestLayer;

/// Marks a request that came over TLS. It holds the domain, with its port unless that is 443.
#[derive(Clone)]
pub struct PublicDomain(pub String);

impl PublicDomain {
    /// Whether `host` is this domain, with any port or none.
    pub fn is(&self, host: &str) -> bool {
        without_port(host).eq_ignore_ascii_case(without_port(&self.0))
    }
}

fn without_port(host: &str) -> &str {
    host.split_once(':').map_or(host, |(name, _)| name)
}

/// Tells every handler of `routes` the domain. A header tells them, and the servers in sandboxes,
/// that a link back to this server must start with `https`.
pub fn under_domain(routes: Router, domain: String) -> Router {
    routes.layer(MapRequestLayer::new(move |mut request: Request| {
        let scheme = HeaderValue::from_static("https");
        request.headers_mut().insert("x-forwarded-proto", scheme);
        request
            .extensions_mut()
            .insert(PublicDomain(domain.clone()));
        request
    }))
}

/// Extracts the domain that a reply must name, if the server has one.
pub(super) struct ReplyDomain(Option<PublicDomain>);

impl ReplyDomain {
    pub fn write_to(&self, field: &mut Option<String>) {
        if let Some(PublicDomain(domain)) = &self.0 {
            *field = Some(domain.clone());
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for ReplyDomain {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(parts.extensions.get().cloned()))
    }
}
