//! Gives access to a server that runs in a sandbox, for the commands that print a port's URL and
//! that forward a port of this machine to it.
//!
//! The gateway is abx's own implementation of the sandbox API, for local sandboxes and plugins. It
//! runs inside this process, or for other clients under `abx serve`.

mod relay;

use std::{cell::RefCell, io};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::net::{TcpListener, TcpStream};

use self::relay::Relay;
use super::lifecycle;
use crate::{
    base::{
        Error, Result, error, messages,
        results::{Forwarding, PortUrl},
        values::SandboxRef,
    },
    client::Sandbox,
    context::Context,
    drivers::{self, DirectPorts},
    gateway,
    ops::{Feed, listen},
    os::socket_copy,
    ui::signals::Signals,
};

/// How many connections are forwarded at once. On a cloud each takes a process in the sandbox, and
/// this many fit in the usual limit of 1024 descriptors. Further clients wait to be accepted.
const MAX_CONNECTIONS: usize = 256;

/// Returns the URL of a port in the sandbox. It comes from the provider's plugin, the service's
/// public domain, a local sandbox's own listener, or an `abx serve` on this machine.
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
    if let Some(ports) = DirectPorts::of(ctx.provider()?, ctx.settings()?)? {
        let url = format!(
            "http://127.0.0.1:{}",
            ports.publish(&sandbox.id, port as u16).await?
        );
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

/// Listens on local ports and forwards each connection to a port in the sandbox, until a signal
/// arrives or the sandbox ends. Each of `ports` is `[LOCAL:]REMOTE`.
pub async fn forward(
    ctx: &Context,
    feed: &mut dyn Feed<Forwarding>,
    sandbox: &SandboxRef,
    ports: &[String],
) -> Result<()> {
    let mut listeners = Vec::new();
    for pair in ports {
        listeners.push(listen(ctx, pair).await?);
    }
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let route = Route::find(ctx, &sandbox).await?;
    let mut signals = Signals::listen()?;
    for (listener, remote) in &listeners {
        let address = listener.local_addr().map_err(error::system_failure)?;
        feed.push(Forwarding {
            address: address.to_string(),
            local_port: address.port().into(),
            remote_port: (*remote).into(),
        })?;
    }

    // Do not repeat a warning, because a browser may retry many times for the same reason.
    let last_warning = RefCell::new(String::new());
    let forward_connection = async |client, port| {
        let failure = route
            .forward_connection(&sandbox.id, client, port)
            .await
            .err();
        let warning = failure.map(|cause| cause.message).unwrap_or_default();
        if last_warning.replace(warning.clone()) != warning && !warning.is_empty() {
            // The sandbox may have been killed or restored since its last renewal.
            match lifecycle::describe(ctx, &sandbox.id).await {
                Err(error) if error.code == error::Code::SandboxNotFound => return Err(error),
                _ => ctx.out.warn(warning),
            }
        }
        Ok(())
    };
    let accept = |(listener, remote)| {
        Box::pin(futures::stream::unfold(
            listener,
            move |mut listener: TcpListener| async move {
                let (client, _) = axum::serve::Listener::accept(&mut listener).await;
                Some(((client, remote), listener))
            },
        ))
    };
    let mut clients = futures::stream::select_all(listeners.into_iter().map(accept));
    let mut connections = FuturesUnordered::new();
    let mut sandbox_gone = std::pin::pin!(lifecycle::keep_alive_until_gone(ctx, &sandbox.id));
    loop {
        tokio::select! {
            Some((client, port)) = clients.next(), if connections.len() < MAX_CONNECTIONS => connections.push(forward_connection(client, port)),
            Some(outcome) = connections.next() => outcome?,
            error = &mut sandbox_gone => return Err(error),
            _ = signals.next() => break,
        }
    }
    drop(connections);
    if let Route::Relay(relay) = &route {
        _ = signals.race(relay.end_all()).await;
    }
    Ok(())
}

/// Binds the local port of `[LOCAL:]REMOTE`, and returns the listener with the remote port.
async fn listen(ctx: &Context, pair: &str) -> Result<(TcpListener, u16)> {
    let (local, remote) = pair.split_once(':').unwrap_or((pair, pair));
    let local = local.trim().parse::<u16>();
    let remote = remote.trim().parse::<u16>();
    let (Ok(local), Ok(remote @ 1..)) = (local, remote) else {
        return Err(error::invalid_key_value(
            "[LOCAL:]REMOTE",
            messages::not_ports(),
        ));
    };
    match listen::listen(ctx, "127.0.0.1", local.into()).await {
        Ok((listener, _)) => Ok((listener, remote)),
        Err(error) => Err(Error {
            suggestion: messages::choose_local_port(remote).into(),
            ..error
        }),
    }
}

/// How connections reach the sandbox.
#[allow(clippy::large_enum_variant, reason = "there is one for each run")]
enum Route {
    Direct(DirectPorts),
    Relay(Relay),
}

impl Route {
    async fn find(ctx: &Context, sandbox: &Sandbox) -> Result<Self> {
        let provider = ctx.provider()?;
        if !sandbox.capabilities.stdin {
            return Err(error::feature_missing(provider.id, "forward"));
        }
        // Nothing listens on port 0, so a refusal shows that the direct way works.
        if let Some(ports) = DirectPorts::of(provider, ctx.settings()?)?
            && ports
                .connect(&sandbox.id, 0)
                .await
                .is_err_and(|cause| cause.kind() == io::ErrorKind::ConnectionRefused)
        {
            return Ok(Self::Direct(ports));
        }
        Relay::find(sandbox).await.map(Self::Relay)
    }

    /// Forwards one accepted connection until either side closes it. A failure closes it with a TCP
    /// reset, so that the client does not take a partial reply for a whole one.
    async fn forward_connection(
        &self,
        id: &SandboxRef,
        mut client: TcpStream,
        port: u16,
    ) -> Result<()> {
        _ = client.set_nodelay(true);
        let outcome = match self {
            Self::Relay(relay) => relay.copy_both_ways(&mut client, port).await,
            Self::Direct(ports) => match ports.connect(id, port).await {
                Ok(server) => {
                    // A reset by either peer is passed on, and is not a fault of the forwarding.
                    _ = socket_copy::both_ways(client, server).await;
                    return Ok(());
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => {
                    Err(error::nothing_listens(port, id))
                }
                Err(cause) => Err(error::sandbox_unreachable(cause)),
            },
        };
        outcome.inspect_err(|_| _ = client.set_zero_linger())
    }
}
