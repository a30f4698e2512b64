//! Gives access to a server that runs in a sandbox, for the commands that print a port's URL and
//! that forward a port of this machine to it.
//!
//! The gateway is abx's own implementation of the sandbox API, for local sandboxes and plugins. It
//! runs inside this process, or for other clients under `abx serve`.

mod relay;

use std::cell::RefCell;

use futures::{StreamExt, stream::FuturesUnordered};

use super::lifecycle;
use crate::{
    base::{
        Result, error, messages,
        results::{Forwarding, PortUrl},
        values::SandboxRef,
    },
    context::Context,
    drivers, gateway,
    ops::{Feed, serve},
    ui::signals::Signals,
};

/// How many connections are forwarded at once, since each takes a process in the sandbox. Further
/// clients wait to be accepted.
const MAX_CONNECTIONS: usize = 256;

/// Returns the URL of a port in the sandbox. It comes from the provider's plugin, the service's
/// public domain, or an `abx serve` on this machine.
pub async fn url(ctx: &Context, sandbox: &SandboxRef, port: i64) -> Result<PortUrl> {
    let service = ctx.service()?;
    let sandbox = lifecycle::open_without_renewing(ctx, sandbox).await?;
    if let Some(plugin) = ctx
        .provider()?
        .plugin()
        .filter(|_| service.gateway().is_some())
    {
        let (url, headers) = drivers::plugin_port_url(
            plugin,
            ctx.settings()?,
            ctx.out.clone(),
            &sandbox.id,
            port as u16,
        )
        .await?;
        if !headers.is_empty() {
            ctx.out
                .warn(messages::url_needs_headers(headers.join(", ")));
        }
        return Ok(PortUrl { url });
    }
    let is_served = service.gateway().is_none() && sandbox.domain() == Some(gateway::DOMAIN);
    let url_through_serve = || {
        let mut url: reqwest::Url = service
            .port_url(&sandbox.id, port as u16, None)
            .ok()?
            .parse()
            .ok()?;
        // A name under `localhost` always resolves to this machine, so the URL is of use only if
        // `abx serve` runs here.
        ["127.0.0.1", "localhost", "[::1]"]
            .contains(&url.host_str()?)
            .then_some(())?;
        url.set_host(Some(&format!("{port}-{}.{}", sandbox.id, gateway::DOMAIN)))
            .ok()?;
        is_served.then(|| url.as_str().trim_end_matches('/').to_owned())
    };
    let url = service
        .public_url(&sandbox, port as u16)?
        .or_else(url_through_serve);
    url.map(|url| PortUrl { url })
        .ok_or_else(|| error::no_url(&sandbox.id, port))
}

/// Listens on a local port and forwards each connection to a port in the sandbox, until a signal
/// arrives or the sandbox ends. `ports` is `[LOCAL:]REMOTE`.
pub async fn forward(
    ctx: &Context,
    feed: &mut dyn Feed<Forwarding>,
    sandbox: &SandboxRef,
    ports: &str,
) -> Result<()> {
    let (local, remote) = ports.split_once(':').unwrap_or((ports, ports));
    let local = local.trim().parse::<u16>();
    let remote = remote.trim().parse::<u16>();
    let (Ok(local), Ok(remote @ 1..)) = (local, remote) else {
        return Err(error::invalid_key_value(
            "[LOCAL:]REMOTE",
            messages::not_ports(),
        ));
    };
    let (mut listener, _) = serve::listen(ctx, "127.0.0.1", local.into())
        .await
        .map_err(|error| crate::base::Error {
            suggestion: messages::choose_local_port(remote).into(),
            ..error
        })?;
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    if !sandbox.capabilities.stdin {
        return Err(error::feature_missing(ctx.provider()?.id, "forward"));
    }
    let relay = relay::Relay::find(&sandbox, remote).await?;
    let mut signals = Signals::listen()?;
    let address = listener.local_addr().map_err(error::system_failure)?;
    feed.push(Forwarding {
        address: address.to_string(),
        local_port: address.port().into(),
        remote_port: remote.into(),
    })?;

    // Do not repeat a warning, because a browser may retry many times for the same reason.
    let last_warning = RefCell::new(String::new());
    let forward_connection = async |client| {
        let warning = relay
            .forward_connection(client)
            .await
            .err()
            .map(|cause| cause.message)
            .unwrap_or_default();
        if last_warning.replace(warning.clone()) != warning && !warning.is_empty() {
            ctx.out.warn(warning);
        }
    };
    let mut connections = FuturesUnordered::new();
    let mut sandbox_gone = std::pin::pin!(lifecycle::keep_alive_until_gone(ctx, &sandbox.id));
    loop {
        tokio::select! {
            (client, _) = axum::serve::Listener::accept(&mut listener), if connections.len() < MAX_CONNECTIONS => connections.push(forward_connection(client)),
            Some(()) = connections.next() => {}
            error = &mut sandbox_gone => return Err(error),
            _ = signals.next() => break,
        }
    }
    drop(connections);
    _ = signals.race(relay.end_all()).await;
    Ok(())
}
