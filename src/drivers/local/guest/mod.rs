//! The guest: the server that runs as pid 1 inside a local sandbox. `jail` confines the process and
//! then calls [`serve`]; nothing here sets up a namespace.
//!
//! The guest serves the HTTP API of envd, the daemon that runs commands and
//! handles files in an E2B sandbox. It enforces the real envd's limits, so that a client that works
//! here also works in the cloud.

pub mod boot;
pub mod build_step;
pub mod channel;
mod connections;
mod entries;
mod files;
mod filesystem;
mod freeze;
mod interpreter;
mod localhost;
mod observe;
mod oom;
mod plumbing;
pub mod ports;
mod process;
mod processes;
mod supervisor_link;
mod upload;
pub mod users;
mod watch;

use std::{
    collections::VecDeque,
    io,
    os::{
        fd::{AsRawFd, RawFd},
        unix::net::{UnixDatagram, UnixListener, UnixStream},
    },
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
use connectrpc::{CompressionPolicy, ConnectRpcService, Limits};
use http::StatusCode;
use tokio::net::unix::OwnedWriteHalf;

pub use self::observe::{Capacity, capacity};
use self::{channel::FromGuest, connections::Connections, supervisor_link::SupervisorLink};
use super::{
    images::Image,
    linux::{cgroups::Controller, idle, ids::Ids, limits::Rlimits},
    protections::ActiveProtections,
    state::{startup::Startup, store::Record},
};
use crate::{
    base::{Secret, locked, values::Pairs},
    client::{
        api::types::LogLine,
        envd::{filesystem::FilesystemExt, process::ProcessExt},
    },
    gateway::{self, streams},
};

// The local driver calls these routes. The real envd does not have them.
pub const PROTECTIONS_ROUTE: &str = "/abx/protections";
pub const LOG_ROUTE: &str = "/abx/log";
pub const SAMPLES_ROUTE: &str = "/abx/samples";

/// The largest RPC request that the guest accepts, in bytes.
const MESSAGE_LIMIT: usize = 16 << 20;

/// What the guest is told about the sandbox that it runs in.
pub struct GuestConfig {
    pub record: Record,
    /// `PATH`, the locale, and what points commands at the egress proxy and the CA certificates.
    pub default_env: Pairs,
    /// The cgroup controllers that this process has joined.
    pub cgroups: Vec<Controller>,
    /// Accepts connections from the sandbox's `sudo`.
    pub sudo: UnixListener,
    /// What the log is to say about the start.
    pub warnings: Vec<String>,
    pub needs_root_preparation: bool,
    /// The log of the guest that this one replaces, if it does.
    pub earlier_log: Option<VecDeque<LogLine>>,
}

/// The guest's only connections to the outside.
pub struct Sockets {
    /// Accepts requests to envd's API.
    pub envd: UnixListener,
    /// Accepts connections that are relayed to a TCP port of the sandbox.
    pub ports: UnixListener,
    /// Carries the messages of [`channel`].
    pub supervisor: UnixStream,
    /// Leads to the egress proxy.
    pub proxy: UnixDatagram,
}

impl Sockets {
    pub fn descriptors(&self) -> Vec<RawFd> {
        vec![
            self.envd.as_raw_fd(),
            self.ports.as_raw_fd(),
            self.supervisor.as_raw_fd(),
            self.proxy.as_raw_fd(),
        ]
    }
}

/// The state that all of the guest's request handlers share.
pub struct Guest {
    /// The access token that clients must present.
    token: Secret,
    /// The environment variables that every command in the sandbox gets.
    env: Pairs,
    /// The variables that `env` overrides. They depend on the host, so a snapshot does not save them.
    default_env: Pairs,
    ids: Ids,
    cgroups: Vec<Controller>,
    /// The resource limits that each command starts with.
    rlimits: Rlimits,
    image: Option<Image>,
    startup: Option<Startup>,
    /// Whether the sandbox is there to run a step of a template's build.
    is_for_build: bool,
    /// Whether the root is flat, so that not even root can write to the host's directories.
    has_read_only_system: bool,
    supervisor: SupervisorLink,
    /// Why the sandbox may not take more of the disk, while that is so.
    disk_warning: std::sync::Mutex<Option<String>>,
    connections: Connections,
    processes: processes::ProcessTable,
    watchers: watch::PolledWatchers,
    observer: observe::Observer,
    /// Keeps changes and snapshots apart. A request that changes a file or starts a process takes
    /// the read lock, and a snapshot takes the write lock.
    changes: Arc<tokio::sync::RwLock<()>>,
    unfinished_uploads: upload::Unfinished,
}

impl Guest {
    fn new(config: &GuestConfig, supervisor: OwnedWriteHalf) -> Self {
        let record = config.record.clone();
        let e2b_env = [
            ("E2B_SANDBOX", "true".into()),
            ("E2B_SANDBOX_ID", record.id),
            ("E2B_TEMPLATE_ID", record.template),
        ];
        let e2b_env = e2b_env.map(|(name, value)| (name.to_owned(), value));
        Self {
            token: record.token,
            env: e2b_env.into_iter().chain(record.env).collect(),
            default_env: config.default_env.clone(),
            ids: record.ids,
            rlimits: record.limits.for_commands(&config.cgroups),
            cgroups: config.cgroups.clone(),
            has_read_only_system: record.image.is_none() && !record.root.is_layered,
            image: record.image,
            startup: config.record.startup(),
            is_for_build: config.record.is_for_build(),
            supervisor: SupervisorLink::new(supervisor, config.needs_root_preparation),
            disk_warning: Default::default(),
            connections: Connections::new(),
            processes: Default::default(),
            watchers: Default::default(),
            observer: observe::Observer::new(
                &record.limits,
                config.earlier_log.clone().unwrap_or_default(),
            ),
            changes: Default::default(),
            unfinished_uploads: Default::default(),
        }
    }

    /// Waits for any snapshot in progress, and returns a guard that keeps the next from starting.
    ///
    /// Never hold the guard while waiting for a client. A snapshot would wait for that client too, and
    /// every later change would queue behind the snapshot.
    async fn begin_change(&self) -> tokio::sync::OwnedRwLockReadGuard<()> {
        self.changes.clone().read_owned().await
    }
}

/// Runs the image's start command, reports the outcome to the supervisor, and serves requests until
/// the supervisor exits or lets the guest go.
pub async fn serve(config: GuestConfig, sockets: Sockets) -> io::Result<()> {
    sockets.supervisor.set_nonblocking(true)?;
    let (requests, replies) = tokio::net::UnixStream::from_std(sockets.supervisor)?.into_split();
    let guest = Arc::new(Guest::new(&config, replies));
    let [envd, ports, sudo] = [sockets.envd, sockets.ports, config.sudo].map(|socket| {
        socket
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixListener::from_std(socket))
    });
    config
        .warnings
        .iter()
        .for_each(|warning| guest.observer.warn(warning));
    tokio::spawn(guest.processes.reaper()?);
    tokio::spawn(idle::release_pages_when_idle());
    tokio::spawn(ports::receive_from_proxy(guest.clone(), sockets.proxy));
    tokio::spawn(supervisor_link::serve_sudo(guest.clone(), sudo?));
    let routes = routes(guest.clone());
    localhost::listen(&guest, &routes);
    let serve_clients = async {
        // A guest that replaces another carries on with the same sandbox.
        if config.earlier_log.is_none() {
            if let Some(startup) = &guest.startup
                && let Err(cause) = boot::run(&guest, startup).await
            {
                return guest
                    .supervisor
                    .send(&FromGuest::FailedToStart(cause.into()))
                    .await;
            }
            guest
                .observer
                .log("sandbox", "Sandbox started", serde_json::json!({}));
        }
        guest
            .supervisor
            .send(&FromGuest::Started(config.cgroups))
            .await?;
        tokio::join!(
            connections::accept(&guest, envd?, |client| connections::serve_http(
                routes.clone(),
                client
            )),
            connections::accept(&guest, ports?, |client| ports::connect_to_port(
                guest.clone(),
                client
            )),
        );
        Ok(())
    };
    tokio::select! {
        ended = serve_clients => ended,
        ended = supervisor_link::serve(&guest, requests) => ended,
    }
}

fn routes(guest: Arc<Guest>) -> Router {
    let services = ProcessExt::register(
        Arc::new(process::Service(guest.clone())),
        connectrpc::Router::new(),
    );
    let services = FilesystemExt::register(Arc::new(filesystem::Service(guest.clone())), services);
    let limits = Limits::default()
        .with_max_request_body_size(MESSAGE_LIMIT)
        .with_max_message_size(MESSAGE_LIMIT);
    let calls = ConnectRpcService::new(services)
        .with_limits(limits)
        .with_compression_policy(CompressionPolicy::disabled());
    gateway::envd_routes(calls)
        .route("/health", get(StatusCode::NO_CONTENT))
        .route(
            "/envs",
            get(async |guest: State<Arc<Guest>>| Json(guest.env.clone())),
        )
        .route(
            "/metrics",
            get(async |guest: State<Arc<Guest>>| Json(guest.observer.envd_metrics())),
        )
        .route("/files", get(files::download).post(files::upload))
        .route("/files/compose", post(files::compose))
        .route(build_step::ROUTE, post(build_step::serve))
        .route(PROTECTIONS_ROUTE, get(protections))
        .route(
            LOG_ROUTE,
            get(async |guest: State<Arc<Guest>>| Json(guest.observer.lines())),
        )
        .route(
            SAMPLES_ROUTE,
            get(async |guest: State<Arc<Guest>>| Json(guest.observer.samples())),
        )
        .layer(middleware::from_fn_with_state(guest.clone(), require_token))
        .layer(tower_http::cors::CorsLayer::permissive())
        .with_state(guest)
}

/// Reports which cgroup controllers, resource limits and seccomp filter are in force.
async fn protections(guest: State<Arc<Guest>>) -> Json<ActiveProtections> {
    let has_seccomp =
        rustix::thread::secure_computing_mode() == Ok(rustix::thread::SecureComputingMode::Filter);
    Json(ActiveProtections {
        cgroups: guest.cgroups.clone(),
        restraint: guest.rlimits,
        has_seccomp,
    })
}

/// Middleware that refuses a request unless the sandbox's access token authorizes it.
async fn require_token(
    State(guest): State<Arc<Guest>>,
    mut request: Request,
    next: Next,
) -> Response {
    idle::note_activity();
    if let Some(refusal) = gateway::reject_unauthorized(&request, &guest.token) {
        return refusal;
    }
    streams::drop_zero_timeout(&mut request);
    next.run(request).await
}
