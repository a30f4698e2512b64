//! Listens on TCP ports of this machine, for `abx serve`, the MCP server and port forwarding.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    base::{Result, error, messages, values::SandboxRef},
    client::{Service, routing_headers},
    context::Context,
    drivers, gateway,
};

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
pub(super) async fn bind(host: &str, port: i64) -> Result<(TcpListener, SocketAddr)> {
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
pub(super) fn routes(service: &Service) -> axum::Router {
    service
        .gateway()
        .unwrap_or_else(|| drivers::remote(service.clone()))
}
