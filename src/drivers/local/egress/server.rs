//! The state of the egress process, and its accept loops. It serves the connections that the redirect
//! rule hands over, and those to a host port, and passes the proxy's to [`super::proxy`].

use std::{
    collections::HashMap,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    os::{fd::OwnedFd, unix::net::UnixDatagram},
    sync::{Arc, Mutex},
};

use rustix::{
    net::sockopt,
    process::{Resource, getrlimit},
};
use tokio::{
    io::{AsyncWriteExt, Interest},
    net::{TcpListener, TcpStream, UdpSocket, UnixStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tokio_util::sync::CancellationToken;

use super::{
    dial::{self, Dialler, Failure, Grant},
    dns, intercept,
    link::{self, Message},
    log::Log,
    proxy,
    values::Values,
};
use crate::{
    base::{
        header_rules::HeaderRules,
        locked, messages,
        network::{Policy, Rules},
    },
    drivers::local::{guest::ports, helper::Plan, linux::idle},
    os::socket_copy,
};

/// How many connections are served at once. Further ones wait to be accepted.
const MAX_CONNECTIONS: u64 = 1024;
/// The descriptors that are not a connection's: listeners, pipes and the resolver's sockets.
const SPARE_DESCRIPTORS: u64 = 224;
const MAX_PUBLISHED_PORTS: usize = 32;
/// The first byte of a TLS handshake.
const TLS_HANDSHAKE: u8 = 0x16;

/// One of the [`MAX_CONNECTIONS`] slots. It is held for as long as its connection is in use,
/// including as a tunnel.
pub type ConnectionPermit = Arc<OwnedSemaphorePermit>;

/// What all of the egress process's tasks share.
pub struct Egress {
    pub dialler: Dialler,
    pub log: Mutex<Log>,
    pub names: Mutex<dns::Names>,
    pub headers: Mutex<HeaderRules>,
    pub values: Mutex<Values>,
    /// `None` for a sandbox that was created without header rules.
    pub tls: Option<intercept::Tls>,
    /// Cancelling a host port's token closes its listeners and its connections.
    host_ports: HashMap<u16, CancellationToken>,
    /// For each port of the sandbox that has a URL, the port of the host's loopback that leads to it.
    published_ports: Mutex<HashMap<u16, u16>>,
    permits: Arc<Semaphore>,
    /// The link to the guest, which is pid 1 of the sandbox.
    guest: tokio::net::UnixDatagram,
}

impl Egress {
    pub fn new(
        plan: &Plan,
        values: Values,
        tls: Option<intercept::Tls>,
        link: UnixDatagram,
    ) -> io::Result<Arc<Self>> {
        let rules = &plan.record.network;
        // Each connection takes two descriptors.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let connections =
            (descriptors.saturating_sub(SPARE_DESCRIPTORS) / 2).clamp(16, MAX_CONNECTIONS);
        link.set_nonblocking(true)?;
        Ok(Arc::new(Self {
            dialler: Dialler::new(
                Policy::new(rules).map_err(io::Error::other)?,
                &plan.upstream,
            ),
            log: Mutex::default(),
            names: Mutex::default(),
            headers: rules.headers.clone().unwrap_or_default().into(),
            values: values.into(),
            tls,
            host_ports: rules
                .host_ports
                .iter()
                .map(|port| (*port, CancellationToken::new()))
                .collect(),
            published_ports: Mutex::default(),
            permits: Semaphore::new(connections as usize).into(),
            guest: tokio::net::UnixDatagram::from_std(link)?,
        }))
    }

    /// Starts a task for each socket that the supervisor has sent.
    pub fn start(self: &Arc<Self>, sockets: Vec<(Message, Option<OwnedFd>)>) -> io::Result<()> {
        tokio::spawn(idle::release_pages_when_idle());
        for (message, socket) in sockets {
            let Some(socket) = socket else {
                if let Message::Failed(cause) = message {
                    locked(&self.log).add_redirect_failure(&cause);
                }
                continue;
            };
            rustix::io::ioctl_fionbio(&socket, true)?;
            let egress = self.clone();
            if let Message::DnsSocket = message {
                tokio::spawn(dns::serve(egress, UdpSocket::from_std(socket.into())?));
                continue;
            }
            let listener = TcpListener::from_std(socket.into())?;
            match message {
                Message::ProxyListener => _ = tokio::spawn(egress.accept(listener, proxy::serve)),
                Message::HostPortListener(port) => {
                    let closed = self
                        .host_ports
                        .get(&port)
                        .ok_or(io::ErrorKind::InvalidInput)?
                        .clone();
                    let serve =
                        move |egress: Arc<Self>, client, _| egress.serve_host_port(client, port);
                    tokio::spawn(closed.run_until_cancelled_owned(egress.accept(listener, serve)));
                }
                _ => _ = tokio::spawn(egress.accept(listener, Self::serve_redirected)),
            }
        }
        Ok(())
    }

    /// Replaces the rules, and ends the connections that the new ones forbid.
    pub fn set_rules(&self, rules: Rules) -> Result<(), String> {
        self.dialler.set_policy(Policy::new(&rules)?);
        for (port, closed) in &self.host_ports {
            if !rules.host_ports.contains(port) {
                closed.cancel();
            }
        }
        *locked(&self.headers) = rules.headers.unwrap_or_default();
        Ok(())
    }

    /// Returns a port of the host's loopback that leads to `port` in the sandbox from now on.
    pub fn publish(self: &Arc<Self>, port: u16) -> Result<u16, String> {
        let mut published = locked(&self.published_ports);
        if let Some(host_port) = published.get(&port) {
            return Ok(*host_port);
        }
        if published.len() == MAX_PUBLISHED_PORTS {
            return Err(messages::too_many_urls(MAX_PUBLISHED_PORTS));
        }
        let listen = || {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            io::Result::Ok((
                listener.local_addr()?.port(),
                TcpListener::from_std(listener)?,
            ))
        };
        let (host_port, listener) = listen().map_err(|cause| cause.to_string())?;
        let serve = move |egress: Arc<Self>, client: TcpStream, _| async move {
            match egress.connect_into_sandbox(None, port).await {
                Ok(server) => _ = socket_copy::both_ways(client, server).await,
                Err(_) => _ = client.set_zero_linger(),
            }
        };
        tokio::spawn(self.clone().accept(listener, serve));
        published.insert(port, host_port);
        Ok(host_port)
    }

    /// Accepts connections for ever, and serves each in its own task.
    async fn accept<F>(
        self: Arc<Self>,
        mut listener: TcpListener,
        serve: impl Fn(Arc<Self>, TcpStream, ConnectionPermit) -> F,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        loop {
            let (client, _) = axum::serve::Listener::accept(&mut listener).await;
            let Ok(permit) = self.permits.clone().acquire_owned().await.map(Arc::new) else {
                return;
            };
            idle::note_activity();
            _ = client.set_nodelay(true);
            let served = serve(self.clone(), client, permit.clone());
            tokio::spawn(async move {
                served.await;
                drop(permit);
            });
        }
    }

    /// Adds the outcome of a connection attempt to the log, and returns it.
    pub fn logged<T>(
        &self,
        host: &str,
        port: u16,
        outcome: Result<T, Failure>,
    ) -> Result<T, Failure> {
        locked(&self.log).add(host, Some(port), outcome.as_ref().err());
        outcome
    }

    /// Serves a connection that a program made to some outside address. The handshake has succeeded
    /// already, so a refusal can only be a reset.
    async fn serve_redirected(self: Arc<Self>, client: TcpStream, permit: ConnectionPermit) {
        let dialled = async {
            // A connection to the listener's own address was not redirected.
            let destination = original_destination(&client)
                .ok()
                .filter(|address| !address.ip().is_loopback())?;
            let port = destination.port();
            let host = match destination.ip() {
                IpAddr::V4(address) if dns::is_made_up(address) => {
                    locked(&self.names).name_of(address)
                }
                address => Some(address.to_string()),
            };
            match host {
                Some(host) => self
                    .logged(&host, port, self.dialler.dial_stream(&host, port).await)
                    .ok(),
                None => self
                    .logged(
                        &destination.ip().to_string(),
                        port,
                        Err(Failure::Failed(messages::egress_address_unknown())),
                    )
                    .ok(),
            }
        };
        match dialled.await {
            Some((server, grant)) => self.relay(client, &[], server, grant, permit).await,
            None => _ = client.set_zero_linger(),
        }
    }

    async fn serve_host_port(self: Arc<Self>, client: TcpStream, port: u16) {
        let addresses = vec![
            (Ipv4Addr::LOCALHOST, port).into(),
            (Ipv6Addr::LOCALHOST, port).into(),
        ];
        match self.logged(
            "localhost",
            port,
            dial::connect(addresses).await.map_err(Failure::from),
        ) {
            Ok(server) => {
                _ = self.host_ports[&port]
                    .run_until_cancelled(socket_copy::both_ways(client, server))
                    .await
            }
            Err(_) => _ = client.set_zero_linger(),
        }
    }

    /// Joins a client to a server for as long as the rules allow. `early` is what has been read from
    /// the client already. TLS to a host that has header rules is opened; all else passes unread.
    pub async fn relay(
        self: Arc<Self>,
        client: TcpStream,
        early: &[u8],
        mut server: TcpStream,
        grant: Grant,
        permit: ConnectionPermit,
    ) {
        let has_headers = locked(&self.headers).for_host(&grant.host).is_some();
        let relayed = async {
            if has_headers && starts_tls(&client, early, &server).await {
                return intercept::serve(self, client, early, server, &grant, permit).await;
            }
            server.write_all(early).await?;
            socket_copy::both_ways(client, server).await
        };
        grant.run(relayed).await;
    }

    /// Connects to a port of the sandbox itself, through the guest. Without an address, the server
    /// may be on either loopback address.
    pub async fn connect_into_sandbox(
        &self,
        address: Option<IpAddr>,
        port: u16,
    ) -> io::Result<TcpStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let send = || link::send_socket(&self.guest, &Message::PortClient, &theirs);
        self.guest.async_io(Interest::WRITABLE, send).await?;
        drop(theirs);
        ports::request_socket(ours, address, port).await
    }
}

/// Returns where a redirected connection was going.
fn original_destination(client: &TcpStream) -> io::Result<SocketAddr> {
    Ok(if client.local_addr()?.is_ipv4() {
        sockopt::ip_original_dst(client)?.into()
    } else {
        sockopt::ipv6_original_dst(client)?.into()
    })
}

/// Waits until either side speaks, and returns whether the client has begun a TLS handshake.
async fn starts_tls(client: &TcpStream, early: &[u8], server: &TcpStream) -> bool {
    if let Some(first) = early.first() {
        return *first == TLS_HANDSHAKE;
    }
    let mut from_client = [0];
    let mut from_server = [0];
    tokio::select! {
        _ = client.peek(&mut from_client) => from_client == [TLS_HANDSHAKE],
        _ = server.peek(&mut from_server) => false,
    }
}
