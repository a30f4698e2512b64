//! Implements `abx serve`, which exposes the current provider on a TCP port through the gateway, an
//! HTTP server that speaks E2B's API. The MCP server and port forwarding use this module's
//! listeners too.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Feed;
use crate::{
    base::{
        Result, Secret, error, messages, results::Served, values::SandboxRef, variable::Variable,
    },
    client::{Service, routing_headers},
    context::Context,
    drivers, gateway,
    ui::signals::Signals,
};

/// Serves the gateway until a signal arrives. It first sends the URL to `feed`, along with the API
/// key unless that came from the environment.
pub async fn serve(
    ctx: &Context,
    feed: &mut dyn Feed<Served>,
    host: &str,
    port: i64,
    api_key: Option<Secret>,
) -> Result<()> {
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

    let mut signals = Signals::listen()?;
    let (listener, url) = listen(ctx, host, port).await?;
    feed.push(Served {
        url: url.clone(),
        api_key: may_print.then(|| key.expose().to_owned()),
    })?;
    ctx.out.status(&messages::serving(ctx.provider()?.id, url));

    tokio::select! {
        never = gateway::serve(listener, gateway::guarded(routes, key)) => match never {},
        _ = signals.next() => Ok(()),
    }
}

/// Binds a listener and returns it with the URL at which this machine reaches it. Warns if the
/// address is not loopback, because the traffic is not encrypted.
pub(crate) async fn listen(ctx: &Context, host: &str, port: i64) -> Result<(TcpListener, String)> {
    let cannot_listen = |cause| error::cannot_listen(format_args!("{host}:{port}"), cause);
    let listener = TcpListener::bind((host.trim_matches(['[', ']']), port as u16))
        .await
        .map_err(cannot_listen)?;
    let mut address = listener.local_addr().map_err(cannot_listen)?;
    if !address.ip().is_loopback() {
        ctx.out.warn(messages::serving_in_clear());
    }
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    Ok((listener, format!("http://{address}")))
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
