//! Counts the connections that clients have open to the guest (a sandbox's pid 1), so that the
//! guest knows when it can exit without cutting one.

use std::{io, sync::Arc};

use axum::Router;
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{UnixListener, UnixStream},
};
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::Guest;

/// The tasks that serve the connections. No more are accepted once it is closed.
pub type Connections = TaskTracker;

/// Accepts connections, and runs `serve` for each in a task of its own. It never returns.
pub async fn accept<F>(
    guest: &Arc<Guest>,
    mut listener: UnixListener,
    serve: impl Fn(UnixStream) -> F,
) where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    loop {
        tokio::select! {
            biased;
            () = guest.connections.wait() => return std::future::pending().await,
            (client, _) = axum::serve::Listener::accept(&mut listener) => {
                guest.connections.spawn(serve(client));
            }
        }
    }
}

/// Serves HTTP/1.1 on one connection.
pub async fn serve_http(
    routes: Router,
    client: impl AsyncRead + AsyncWrite + Unpin,
) -> io::Result<()> {
    let service = hyper::service::service_fn(move |request| routes.clone().oneshot(request));
    hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(client), service)
        .await
        .map_err(io::Error::other)
}
