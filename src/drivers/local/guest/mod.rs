//! The guest: the server that runs as pid 1 inside a local sandbox. `jail` confines the process and
//! then calls [`serve`]; nothing here sets up a namespace.
//!
//! The guest serves the HTTP API of envd, the daemon that runs commands and
//! handles files in an E2B sandbox. It enforces the real envd's limits, so that a client that works
//! here also works in the cloud.

mod archive;
mod boot;
mod entries;
mod files;
mod filesystem;
mod freeze;
mod observe;
mod oom;
mod plumbing;
mod ports;
mod process;
mod processes;
mod upload;
mod users;
mod watch;

use std::{
    io,
    os::unix::net::{UnixDatagram, UnixListener, UnixStream},
    path::PathBuf,
    sync::{Arc, Mutex},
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
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use self::freeze::Frozen;
pub use self::observe::{Capacity, capacity};
use super::{
    helper::{Report, json_line, send},
    images::Image,
    linux::{cgroups::Controller, idle, ids::Ids, limits::Rlimits},
    protections::ActiveProtections,
    state::store::Record,
};
use crate::{
    base::{Secret, locked, values::Pairs},
    client::envd::{filesystem::FilesystemExt, process::ProcessExt},
    gateway::{self, streams},
};

// The local driver calls these routes. The real envd does not have them.
pub const ARCHIVE_ROUTE: &str = "/abx/archive";
pub const PROTECTIONS_ROUTE: &str = "/abx/protections";
pub const LOG_ROUTE: &str = "/abx/log";
pub const SAMPLES_ROUTE: &str = "/abx/samples";

/// The largest RPC request that the guest accepts, in bytes.
const MESSAGE_LIMIT: usize = 16 << 20;

/// What the guest is told about the sandbox that it runs in.
pub struct GuestConfig {
    pub record: Record,
    /// The variables that point commands at the egress proxy and the host's CA certificates.
    pub network_env: Pairs,
    /// The cgroup controllers that this process has joined.
    pub cgroups: Vec<Controller>,
    pub mount_points: Vec<PathBuf>,
}

/// The guest's only connections to the outside.
pub struct Sockets {
    /// Accepts requests to envd's API.
    pub envd: UnixListener,
    /// Accepts connections that are relayed to a TCP port of the sandbox.
    pub ports: UnixListener,
    /// Carries JSON lines: a [`Report`] of the start, and then one for each [`GuestRequest`].
    pub supervisor: UnixStream,
    /// Leads to the egress proxy.
    pub proxy: UnixDatagram,
}

/// What the supervisor may ask of the guest.
#[derive(Serialize, Deserialize)]
pub enum GuestRequest {
    /// Stop the sandbox's processes.
    Freeze,
    /// Let them continue.
    Thaw,
}

/// The state that all of the guest's request handlers share.
pub struct Guest {
    /// The access token that clients must present.
    token: Secret,
    /// The environment variables that every command in the sandbox gets.
    env: Pairs,
    /// The variables that point commands at the egress proxy and the host's CA certificates. Unlike
    /// `env`, they are not saved in a snapshot.
    network_env: Pairs,
    ids: Ids,
    cgroups: Vec<Controller>,
    /// The resource limits that each command starts with.
    rlimits: Rlimits,
    image: Option<Image>,
    /// The paths where other file systems are mounted. A snapshot leaves them out.
    mount_points: Vec<PathBuf>,
    processes: processes::ProcessTable,
    watchers: watch::PolledWatchers,
    observer: observe::Observer,
    freezer: Mutex<freeze::Freezer>,
    /// Keeps changes and snapshots apart. A request that changes a file or starts a process takes
    /// the read lock, and a snapshot takes the write lock.
    changes: Arc<tokio::sync::RwLock<()>>,
    unfinished_uploads: upload::Unfinished,
}

impl Guest {
    fn new(config: GuestConfig) -> Self {
        let record = config.record;
        let e2b_env = [
            ("E2B_SANDBOX", "true".into()),
            ("E2B_SANDBOX_ID", record.id),
            ("E2B_TEMPLATE_ID", record.template),
        ];
        let e2b_env = e2b_env.map(|(name, value)| (name.to_owned(), value));
        Self {
            token: record.token,
            env: e2b_env.into_iter().chain(record.env).collect(),
            network_env: config.network_env,
            ids: record.ids,
            rlimits: record.limits.for_commands(&config.cgroups),
            cgroups: config.cgroups,
            image: record.image,
            mount_points: config.mount_points,
            processes: Default::default(),
            watchers: Default::default(),
            observer: observe::Observer::new(&record.limits),
            freezer: Default::default(),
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
/// the supervisor exits.
pub async fn serve(config: GuestConfig, sockets: Sockets) -> io::Result<()> {
    let guest = Arc::new(Guest::new(config));
    let Sockets {
        envd,
        ports,
        mut supervisor,
        proxy,
    } = sockets;
    let [envd, ports] = [envd, ports].map(|socket| {
        socket
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixListener::from_std(socket))
    });
    tokio::spawn(guest.processes.reaper()?);
    tokio::spawn(idle::release_pages_when_idle());
    tokio::spawn(ports::receive_from_proxy(guest.clone(), proxy));
    if let Some(image) = &guest.image
        && let Err(cause) = boot::run(&guest, image).await
    {
        return send(&mut supervisor, &Report::from(cause));
    }
    send(&mut supervisor, &Report::Done)?;
    supervisor.set_nonblocking(true)?;
    let supervisor = tokio::net::UnixStream::from_std(supervisor)?;
    guest
        .observer
        .log("sandbox", "Sandbox started", serde_json::json!({}));
    tokio::select! {
        ended = axum::serve(envd?, routes(guest.clone())).into_future() => ended,
        ended = serve_supervisor(&guest, supervisor) => ended,
        () = ports::relay(ports?) => Ok(()),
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
        .route(ARCHIVE_ROUTE, get(archive::stream))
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

/// Carries out each [`GuestRequest`] of the supervisor, until its socket closes.
async fn serve_supervisor(
    guest: &Arc<Guest>,
    mut supervisor: tokio::net::UnixStream,
) -> io::Result<()> {
    let (requests, mut replies) = supervisor.split();
    let mut requests = BufReader::new(requests).lines();
    let mut _frozen = None;
    while let Some(line) = requests.next_line().await? {
        idle::note_activity();
        let event = match serde_json::from_str(&line)? {
            GuestRequest::Freeze => {
                _frozen = Some(Frozen::new(guest));
                "Sandbox paused"
            }
            GuestRequest::Thaw => {
                _frozen = None;
                "Sandbox resumed"
            }
        };
        guest.observer.log("sandbox", event, serde_json::json!({}));
        replies.write_all(&json_line(&Report::Done)?).await?;
    }
    Ok(())
}
