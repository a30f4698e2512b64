//! Puts the gateway on TCP.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use super::Feed;
use crate::{
    Result, Secret,
    cli::{Context, signals::Signals},
    drivers, error, gateway,
    results::Served,
    say,
};

pub async fn serve(
    ctx: &Context,
    feed: &mut dyn Feed<Served>,
    host: &str,
    port: i64,
    api_key: Option<Secret>,
) -> Result<()> {
    let service = ctx.service()?;
    let routes = service.gateway().unwrap_or_else(|| drivers::remote(service.clone()));
    // The environment only: a key from a cloned `./.env` would be known to its author.
    let exported = std::env::var("ABX_SERVE_API_KEY").ok().filter(|key| !key.trim().is_empty());
    let (key, may_print) = match (api_key, exported) {
        (Some(key), _) => (key, true),
        (None, Some(key)) => (Secret::new(key.trim()), false),
        // The form that every release of E2B's clients accepts.
        (None, None) => (Secret::random("e2b_")?, true),
    };

    let mut signals = Signals::listen()?;
    let cannot_listen = |cause| error::cannot_listen(format_args!("{host}:{port}"), cause);
    let listener = TcpListener::bind((host.trim_matches(['[', ']']), port as u16)).await.map_err(cannot_listen)?;
    let mut address = listener.local_addr().map_err(cannot_listen)?;
    if !address.ip().is_loopback() {
        ctx.out.warn(say::serving_in_clear());
    }
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    let url = format!("http://{address}");
    feed.push(Served { url: url.clone(), api_key: may_print.then(|| key.expose().to_owned()) })?;
    ctx.out.tell(&say::serving(ctx.provider()?.id, url));

    // Small frames, such as keystrokes, must not wait for Nagle's timer.
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    tokio::select! {
        ended = axum::serve(listener, gateway::guarded(routes, key)).into_future() => ended.map_err(cannot_listen),
        _ = signals.next() => Ok(()),
    }
}
