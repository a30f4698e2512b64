//! The egress process: a local sandbox's only route to the network. It enforces the sandbox's rules,
//! logs each connection, and adds secrets to HTTPS requests.
//!
//! The supervisor forks a process that runs [`main`] and stays in the host's network namespace. It
//! then enters the sandbox's namespace and calls [`open`], which binds listening sockets there and
//! passes them out. A connection arrives in one of two ways, and [`dial`] judges both:
//!
//! - [`dns`] gives each name a made-up address, and the rule of [`redirect`] hands every TCP
//!   connection to [`server`], which turns the address back into the name.
//! - A program that reads `https_proxy` asks [`proxy`], which can explain a refusal.

mod authority;
mod certificates;
mod confine;
pub mod control;
mod dial;
mod dns;
mod intercept;
pub mod link;
mod log;
mod netlink;
mod proxy;
mod redirect;
mod server;
pub mod values;

use std::{
    fs::{self, File},
    io,
    net::{Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket},
    ops::RangeInclusive,
    os::unix::net::{UnixDatagram, UnixListener},
    path::{Path, PathBuf},
    time::Duration,
};

pub use self::{
    certificates::host_files as host_authorities,
    dial::Upstream,
    redirect::{OWN_IPV4, OWN_IPV6},
};
use self::{link::Message, values::EgressValues};
use super::helper::Plan;
use crate::{base::values::Pairs, client::ENVD_PORT};

/// The ports that abx uses in a sandbox. They are next to that of envd, the guest's own API, where
/// no program expects to listen.
pub const RESERVED_PORTS: RangeInclusive<u16> = REDIRECT_PORT..=ENVD_PORT;
const REDIRECT_PORT: u16 = 49981;
const PROXY_PORT: u16 = 49982;
const DNS_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);
/// The hosts that programs should reach without the proxy, in the format of `no_proxy`.
const NO_PROXY: &str = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";
/// How long the supervisor waits for the egress process to start or to answer.
const REPLY_TIMEOUT: Duration = Duration::from_secs(20);

/// What a sandbox needs in order to use its network.
#[derive(Clone, Default)]
pub struct SandboxNetwork {
    /// Variables for every command.
    pub env: Pairs,
    /// Files to place in the sandbox at each start, by absolute path. None holds a secret.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

/// Sets up the sandbox's network namespace, and sends its listeners to the egress process over
/// `link`. The supervisor calls it once, inside that namespace, after it has brought up loopback.
pub fn open(link: &UnixDatagram, plan: &Plan) -> io::Result<()> {
    let redirected = redirect::install(REDIRECT_PORT);
    link.set_read_timeout(Some(REPLY_TIMEOUT))?;
    if let (Message::Failed(cause), _) = link::receive(link)? {
        return Err(io::Error::other(cause));
    }
    let listen = |message: Message, port: u16| {
        link::send_socket(
            link,
            &message,
            TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
        )?;
        // The kernel may have no IPv6.
        TcpListener::bind((Ipv6Addr::LOCALHOST, port)).map_or(Ok(()), |listener| {
            link::send_socket(link, &message, listener)
        })
    };
    listen(Message::ProxyListener, PROXY_PORT)?;
    for port in &plan.record.network.host_ports {
        listen(Message::HostPortListener(*port), *port)?;
    }
    match redirected {
        Ok(()) => {
            listen(Message::RedirectListener, REDIRECT_PORT)?;
            link::send_socket(
                link,
                &Message::DnsSocket,
                UdpSocket::bind((DNS_ADDRESS, 53))?,
            )?;
        }
        Err(cause) => link::send(link, &Message::Failed(cause.to_string()))?,
    }
    link::send(link, &Message::Ready)
}

pub fn sandbox_network(plan: &Plan) -> SandboxNetwork {
    let has_image = plan.record.image.is_some();
    let own_authority = fs::read_to_string(plan.directory.join(values::AUTHORITY_FILE)).ok();
    let mut network = certificates::for_sandbox(&plan.authorities, own_authority, has_image);
    let url = format!("http://127.0.0.1:{PROXY_PORT}");
    for (name, value) in [
        ("http_proxy", &*url),
        ("https_proxy", &url),
        ("no_proxy", NO_PROXY),
    ] {
        network
            .env
            .extend([name.into(), name.to_uppercase()].map(|name| (name, value.into())));
    }
    network.files.push((
        "/etc/resolv.conf".into(),
        format!("nameserver {DNS_ADDRESS}\n").into(),
    ));
    network
}

/// Runs the egress process, from the sandbox's state directory.
pub fn main(plan: &Plan, link: UnixDatagram) -> ! {
    _ = rustix::thread::set_name(c"abx-egress");
    if let Err(cause) = run(plan, &link) {
        _ = link::send(&link, &Message::Failed(cause.to_string()));
    }
    std::process::exit(1)
}

fn run(plan: &Plan, link: &UnixDatagram) -> io::Result<()> {
    // Bind before opening the values. A secret that changes in between is then either in the file
    // or sent to the socket.
    _ = fs::remove_file(control::SOCKET);
    let control = UnixListener::bind(control::SOCKET)?;
    let has_headers = plan.record.network.headers.is_some();
    let values_file = has_headers
        .then(|| File::open(Path::new(values::VALUES_FILE)))
        .transpose()?;
    let trusted = has_headers.then(|| certificates::read(&plan.authorities));

    confine::apply(plan.record.ids)?;
    let values: EgressValues = match values_file {
        Some(file) => serde_json::from_reader(io::BufReader::new(file))?,
        None => EgressValues::default(),
    };
    let tls = values
        .authority_key
        .as_ref()
        .zip(trusted)
        .map(|(key, trusted)| intercept::Tls::new(key, &trusted))
        .transpose()?;
    link::send(link, &Message::Ready)?;
    let mut sockets = Vec::new();
    loop {
        match link::receive(link)? {
            (Message::Ready, _) => break,
            other => sockets.push(other),
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(16)
        .build()?;
    runtime.block_on(async {
        let egress = server::Egress::new(plan, values.by_reference, tls, link.try_clone()?)?;
        egress.start(sockets)?;
        control::serve(egress, control).await
    })
}
