//! Serves envd's API on `localhost:49983` inside the sandbox, where programs written for E2B look
//! for it. It asks for the same token as from outside.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::Arc,
};

use axum::{Router, serve::Listener};
use tokio::{net::TcpListener, sync::Semaphore};

use super::{Guest, connections};
use crate::{base::messages, client::ENVD_PORT};

/// For each address. Further clients wait, so that the sandbox's own processes cannot use up the
/// descriptors that the guest needs for clients outside.
const MAX_CONNECTIONS: usize = 128;

/// Starts the tasks that accept connections.
pub fn listen(guest: &Guest, routes: &Router) {
    let listen_on = |address: IpAddr| {
        let listener = std::net::TcpListener::bind((address, ENVD_PORT))?;
        listener.set_nonblocking(true)?;
        tokio::spawn(accept(TcpListener::from_std(listener)?, routes.clone()));
        std::io::Result::Ok(())
    };
    if let Err(cause) = listen_on(Ipv4Addr::LOCALHOST.into()) {
        guest.observer.warn(&messages::envd_port_failed(cause));
    }
    // The kernel may have no IPv6.
    _ = listen_on(Ipv6Addr::LOCALHOST.into());
}

async fn accept(mut listener: TcpListener, routes: Router) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let (client, _) = Listener::accept(&mut listener).await;
        _ = client.set_nodelay(true);
        let served = connections::serve_http(routes.clone(), client);
        tokio::spawn(async move {
            _ = served.await;
            drop(slot);
        });
    }
}
