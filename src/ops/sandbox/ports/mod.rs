//! Reaching a server that runs in a sandbox: by its URL, or through a port of this machine.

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

/// Each is a process in the sandbox. More wait for their turn.
const MOST_CONNECTIONS: usize = 256;

pub async fn url(ctx: &Context, sandbox: &SandboxRef, port: i64) -> Result<PortUrl> {
    let (service, sandbox) = (
        ctx.service()?,
        lifecycle::open_without_renewing(ctx, sandbox).await?,
    );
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
    let under_serve = || {
        let mut url: reqwest::Url = service
            .port_url(&sandbox.id, port as u16, None)
            .ok()?
            .parse()
            .ok()?;
        // A name under `localhost` leads to this machine, and to no other.
        ["127.0.0.1", "localhost", "[::1]"]
            .contains(&url.host_str()?)
            .then_some(())?;
        url.set_host(Some(&format!("{port}-{}.{}", sandbox.id, gateway::DOMAIN)))
            .ok()?;
        is_served.then(|| url.as_str().trim_end_matches('/').to_owned())
    };
    let url = service
        .public_url(&sandbox, port as u16)?
        .or_else(under_serve);
    url.map(|url| PortUrl { url })
        .ok_or_else(|| error::no_url(&sandbox.id, port))
}

pub async fn forward(
    ctx: &Context,
    feed: &mut dyn Feed<Forwarding>,
    sandbox: &SandboxRef,
    ports: &str,
) -> Result<()> {
    let (local, remote) = ports.split_once(':').unwrap_or((ports, ports));
    let (Ok(local), Ok(remote @ 1..)) = (local.trim().parse::<u16>(), remote.trim().parse::<u16>())
    else {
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
    if sandbox.is_text_only {
        return Err(error::feature_missing(ctx.provider()?.id, "forward"));
    }
    let (relay, mut signals) = (
        relay::Relay::find(&sandbox, remote).await?,
        Signals::listen()?,
    );
    let address = listener.local_addr().map_err(error::system_failure)?;
    feed.push(Forwarding {
        address: address.to_string(),
        local_port: address.port().into(),
        remote_port: remote.into(),
    })?;

    // A browser that tries fifty times has one problem.
    let last_warning = RefCell::new(String::new());
    let carry = async |visitor| {
        let warning = relay
            .carry(visitor)
            .await
            .err()
            .map(|cause| cause.message)
            .unwrap_or_default();
        if last_warning.replace(warning.clone()) != warning && !warning.is_empty() {
            ctx.out.warn(warning);
        }
    };
    let (mut open, mut gone) = (
        FuturesUnordered::new(),
        std::pin::pin!(lifecycle::keep_alive_until_gone(ctx, &sandbox.id)),
    );
    loop {
        tokio::select! {
            (visitor, _) = axum::serve::Listener::accept(&mut listener), if open.len() < MOST_CONNECTIONS => open.push(carry(visitor)),
            Some(()) = open.next() => {}
            error = &mut gone => return Err(error),
            _ = signals.next() => break,
        }
    }
    drop(open);
    _ = signals.race(relay.end_all()).await;
    Ok(())
}
