//! Serves HTTP routes over TCP or TLS, for `abx serve` and the MCP server.
//!
//! Unlike `axum::serve`, it closes connections that send no request. Each connection holds a file
//! descriptor, so a client without a key could otherwise use them all up.

use std::{convert::Infallible, time::Duration};

use axum::{Router, serve::Listener};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

/// How long a connection may take to send a request's headers, from its start or from the last reply.
/// A request that is being answered, such as a command's silent stream, has no limit.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(listener: TcpListener, routes: Router) -> Infallible {
    serve_with_timeout(listener, routes, None, IDLE_TIMEOUT).await
}

pub async fn serve_tls(listener: TcpListener, routes: Router, tls: TlsAcceptor) -> Infallible {
    serve_with_timeout(listener, routes, Some(tls), IDLE_TIMEOUT).await
}

async fn serve_with_timeout(
    mut listener: TcpListener,
    routes: Router,
    tls: Option<TlsAcceptor>,
    idle_timeout: Duration,
) -> Infallible {
    loop {
        // axum's `accept` waits and tries again when the process is out of descriptors.
        let (connection, _) = Listener::accept(&mut listener).await;
        // Small frames, such as keystrokes, must not wait for Nagle's timer.
        _ = connection.set_nodelay(true);
        let routes = routes.clone();
        let Some(tls) = &tls else {
            tokio::spawn(serve_connection(connection, routes, idle_timeout));
            continue;
        };
        let handshake = tokio::time::timeout(idle_timeout, tls.accept(connection));
        tokio::spawn(async move {
            if let Ok(Ok(connection)) = handshake.await {
                serve_connection(connection, routes, idle_timeout).await;
            }
        });
    }
}

async fn serve_connection(
    connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    idle_timeout: Duration,
) {
    let service = service_fn(move |request| routes.clone().oneshot(request));
    _ = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(idle_timeout)
        .serve_connection(TokioIo::new(connection), service)
        .with_upgrades()
        .await;
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::*;

    #[tokio::test]
    async fn idle_connections_are_closed_and_a_slow_answer_is_not() -> std::io::Result<()> {
        let idle_timeout = Duration::from_millis(200);
        let answer_slowly = move || async move {
            tokio::time::sleep(idle_timeout * 2).await;
            "answered"
        };
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        tokio::spawn(serve_with_timeout(
            listener,
            Router::new().fallback(answer_slowly),
            None,
            idle_timeout,
        ));

        for (sent, is_answered) in [
            ("", false),
            ("GET / HTTP/1.1\r\nHo", false),
            ("GET / HTTP/1.1\r\n\r\n", true),
        ] {
            let mut connection = TcpStream::connect(address).await?;
            connection.write_all(sent.as_bytes()).await?;
            let mut reply = String::new();
            tokio::time::timeout(
                Duration::from_secs(20),
                connection.read_to_string(&mut reply),
            )
            .await??;
            assert_eq!(reply.ends_with("answered"), is_answered, "{sent:?}");
        }
        Ok(())
    }
}
