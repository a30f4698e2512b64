//! Implements `abx serve`, which exposes the current provider on a TCP port through the gateway, an
//! HTTP server that speaks E2B's API. The MCP server and port forwarding use this module's
//! listeners too.

mod certificates;
mod domain;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use self::{certificates::Tls, domain::Domain};
use super::Feed;
use crate::{
    base::{
        Result, Secret, error, messages,
        results::Served,
        values::{LocalPath, SandboxRef},
        variable::Variable,
    },
    client::{Service, routing_headers},
    context::Context,
    drivers, gateway,
    ui::signals::Signals,
};

/// The options that make `serve` speak TLS.
pub struct TlsOptions {
    pub domain: Option<String>,
    pub tls_cert: Option<LocalPath>,
    pub tls_key: Option<LocalPath>,
}

/// Serves the gateway until a signal arrives. It first sends the URL to `feed`, along with the API
/// key unless that came from the environment.
pub async fn serve(
    ctx: &Context,
    feed: &mut dyn Feed<Served>,
    host: &str,
    port: i64,
    api_key: Option<Secret>,
    options: TlsOptions,
) -> Result<()> {
    let domain = options.domain.as_deref().map(Domain::parse).transpose()?;
    if domain.is_none() && options.tls_cert.is_some() {
        return Err(error::invalid_key_value(
            "--tls-cert",
            messages::certificate_needs_domain(),
        ));
    }
    let routes = routes(ctx.service()?);
    // Read the key from the environment only. The author of a cloned project would know a key in
    // its `./.env`.
    let key_from_env = Variable::ServeApiKey
        .value()
        .filter(|key| !key.trim().is_empty());
    let (key, may_print) = match (api_key, key_from_env) {
        (Some(key), _) => (key, true),
        (None, Some(key)) => (Secret::new(key.trim()), false),
        // Every release of E2B's clients accepts a key of this form.
        (None, None) => (Secret::random("e2b_")?, true),
    };

    let api_key = may_print.then(|| key.expose().to_owned());
    let routes = gateway::guarded(routes, key);
    let mut signals = Signals::listen()?;
    let mut announce = |served: Served| {
        let status = messages::serving(ctx.provider()?.id, &served.url);
        feed.push(served).map(|()| ctx.out.status(&status))
    };

    let server = async {
        let Some(domain) = domain else {
            let (listener, url) = listen(ctx, host, port).await?;
            announce(Served {
                url,
                api_key,
                ..Served::default()
            })?;
            match gateway::serve(listener, routes).await {}
        };
        let tls = match options.tls_cert.as_ref().zip(options.tls_key.as_ref()) {
            Some((certificate, key)) => Tls::from_files(&domain, certificate, key)?,
            None => Tls::from_own_authority(&domain, ctx.settings()?.directory()?)?,
        };
        let (listener, address) = bind(host, port).await?;
        domain.warn_unless_it_resolves(&ctx.out, address.ip()).await;
        let domain = domain.for_clients(address.port());
        announce(Served {
            url: format!("https://api.{domain}"),
            api_key,
            domain: Some(domain.clone()),
            authority: tls.authority,
            ca_bundle: tls.bundle,
        })?;
        let routes = gateway::under_domain(routes, domain);
        match gateway::serve_tls(listener, routes, tls.acceptor).await {}
    };
    tokio::select! {
        failed = server => failed,
        _ = signals.next() => Ok(()),
    }
}

/// Binds a listener and returns it with the URL at which this machine reaches it. Warns if the
/// address is not loopback, because the traffic is not encrypted.
pub(crate) async fn listen(ctx: &Context, host: &str, port: i64) -> Result<(TcpListener, String)> {
    let (listener, address) = bind(host, port).await?;
    if !listener
        .local_addr()
        .is_ok_and(|bound| bound.ip().is_loopback())
    {
        ctx.out.warn(messages::serving_in_clear());
    }
    Ok((listener, format!("http://{address}")))
}

/// Binds a listener, and returns it with the address at which this machine reaches it.
async fn bind(host: &str, port: i64) -> Result<(TcpListener, SocketAddr)> {
    let cannot_listen = |cause| error::cannot_listen(format_args!("{host}:{port}"), cause);
    let listener = TcpListener::bind((host.trim_matches(['[', ']']), port as u16))
        .await
        .map_err(cannot_listen)?;
    let mut address = listener.local_addr().map_err(cannot_listen)?;
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    Ok((listener, address))
}

/// Serves one port of one sandbox on loopback, and returns the URL and the server's task. Dropping
/// the task's handle stops the server.
pub(crate) async fn serve_sandbox_port(
    ctx: &Context,
    id: &SandboxRef,
    port: u16,
) -> Result<(String, AbortOnDropHandle<()>)> {
    let (listener, url) = listen(ctx, "127.0.0.1", 0).await?;
    let headers = routing_headers(id, port);
    let add_headers = move |mut request: axum::extract::Request| {
        request.headers_mut().extend(headers.clone());
        request
    };
    let routes = routes(ctx.service()?).layer(tower::util::MapRequestLayer::new(add_headers));
    Ok((
        url,
        AbortOnDropHandle::new(tokio::spawn(async {
            match gateway::serve(listener, routes).await {}
        })),
    ))
}

/// Returns the provider's in-process gateway if it has a driver, or else a gateway that calls the
/// remote service.
fn routes(service: &Service) -> axum::Router {
    service
        .gateway()
        .unwrap_or_else(|| drivers::remote(service.clone()))
}
