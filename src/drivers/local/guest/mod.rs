//! The guest: the process that runs as pid 1 inside a local sandbox. The supervisor, which stays
//! outside the sandbox, forks it and calls [`main`].
//!
//! The guest confines itself, then serves the HTTP API of envd, the daemon that runs commands and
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
    fs::File,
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
use rustix::{
    process::{DumpableBehavior, Signal},
    thread::{CapabilitySet, CapabilitySets, UnshareFlags},
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use self::freeze::Frozen;
pub use self::observe::{Capacity, capacity};
use super::{
    egress::{self, Certificates},
    helper::{Plan, Report, isolation_step, send},
    images::Image,
    jail::rootfs,
    linux::{
        cgroups::{self, Controller},
        idle,
        ids::Ids,
        limits::Rlimits,
        sys,
    },
    protections::ActiveProtections,
    state::store::FILES,
};
use crate::{
    base::{Secret, locked, values::Pairs},
    client::envd::{filesystem::FilesystemExt, process::ProcessExt},
    gateway::{self, streams},
};

/// The byte that the supervisor sends to stop the sandbox's processes. The guest echoes it when
/// they have stopped.
pub const FREEZE: u8 = b'F';
/// The byte that the supervisor sends to let the processes continue. The guest echoes it too.
pub const THAW: u8 = b'T';

// The local driver calls these routes. The real envd does not have them.
pub const ARCHIVE_ROUTE: &str = "/abx/archive";
pub const PROTECTIONS_ROUTE: &str = "/abx/protections";
pub const LOG_ROUTE: &str = "/abx/log";
pub const SAMPLES_ROUTE: &str = "/abx/samples";

/// The largest RPC request that the guest accepts, in bytes.
const MESSAGE_LIMIT: usize = 16 << 20;

/// The capabilities that root keeps in the sandbox. `SYS_ADMIN` is left out, so that root cannot
/// remount the host's directories as writable.
const ROOT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SYS_CHROOT)
    .union(CapabilitySet::SYS_PTRACE);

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
    /// Waits for any snapshot in progress, and returns a guard that keeps the next from starting.
    ///
    /// Never hold the guard while waiting for a client. A snapshot would wait for that client too, and
    /// every later change would queue behind the snapshot.
    async fn begin_change(&self) -> tokio::sync::OwnedRwLockReadGuard<()> {
        self.changes.clone().read_owned().await
    }
}

/// Sets up the sandbox that `plan` describes, and serves requests until the supervisor exits.
///
/// `sockets` are the listeners for envd requests and for port connections, in that order.
/// `supervisor` carries the startup report and then the freeze requests. `proxy` leads to the
/// egress proxy. `archive` holds files to restore, if the plan says that there are any.
pub fn main(
    plan: Plan,
    sockets: [UnixListener; 2],
    mut supervisor: UnixStream,
    proxy: UnixDatagram,
    archive: File,
) -> ! {
    let cgroups = cgroups::join(&plan.cgroups);
    let certificates = Certificates::read(&plan.authorities, plan.record.image.is_some());
    let started =
        confine(&plan, Some(archive).filter(|_| plan.has_archive)).and_then(|mount_points| {
            let network_env = egress::open(&proxy)?
                .into_iter()
                .chain(certificates.install())
                .collect();
            Ok((
                mount_points,
                network_env,
                tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()?,
            ))
        });
    match started {
        Ok((mount_points, network_env, runtime)) => {
            let record = plan.record;
            let e2b_env = [
                ("E2B_SANDBOX", "true".into()),
                ("E2B_SANDBOX_ID", record.id),
                ("E2B_TEMPLATE_ID", record.template),
            ];
            let e2b_env = e2b_env.map(|(name, value)| (name.to_owned(), value));
            let guest = Guest {
                token: record.token,
                env: e2b_env.into_iter().chain(record.env).collect(),
                network_env,
                ids: record.ids,
                rlimits: record.limits.for_commands(&cgroups),
                cgroups,
                image: record.image,
                mount_points,
                processes: Default::default(),
                watchers: Default::default(),
                observer: observe::Observer::new(&record.limits),
                freezer: Default::default(),
                changes: Default::default(),
                unfinished_uploads: Default::default(),
            };
            _ = runtime.block_on(serve(guest.into(), sockets, supervisor, proxy));
            std::process::exit(0)
        }
        Err(error) => _ = send(&mut supervisor, &Report::from(error)),
    }
    std::process::exit(1)
}

/// Enters new namespaces, builds the root file system and drops privileges. Returns the mount
/// points in the new root.
fn confine(plan: &Plan, archive: Option<File>) -> io::Result<Vec<PathBuf>> {
    _ = rustix::thread::set_name(c"abx-guest");
    std::env::set_current_dir(FILES)?;
    let namespaces = UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    isolation_step("namespaces", sys::unshare(namespaces))?;
    // Open the layers here. They can be mounted only from within the new mount namespace, and their
    // paths can be reached only with the caller's uid, which `become_root` gives up.
    let layers = plan
        .layers
        .iter()
        .map(|layer| File::open(layer.join(FILES).join("root")))
        .collect::<io::Result<_>>()?;
    plan.record.ids.become_root()?;
    // The kernel resets these two settings when the ids change, so they follow `become_root`.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

    isolation_step(
        "host name",
        rustix::system::sethostname(rootfs::HOSTNAME.as_bytes()),
    )?;
    isolation_step("loopback", sys::bring_up_loopback())?;
    let mount_points = rootfs::build(plan, layers, archive)?;
    // The network namespace is private, so it is safe to let any user listen on ports such as 80.
    _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");

    for capability in (0..64)
        .map(|bit| CapabilitySet::from_bits_retain(1 << bit))
        .filter(|capability| !ROOT_CAPABILITIES.contains(*capability))
    {
        match rustix::thread::remove_capability_from_bounding_set(capability) {
            // `EINVAL` means that we are past the last capability that this kernel knows.
            Err(rustix::io::Errno::INVAL) => break,
            outcome => outcome?,
        }
    }
    rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: ROOT_CAPABILITIES,
            permitted: ROOT_CAPABILITIES,
            inheritable: CapabilitySet::empty(),
        },
    )?;
    rustix::thread::set_no_new_privs(true)?;
    isolation_step("seccomp", super::jail::seccomp::install())?;
    Ok(mount_points)
}

/// Runs the image's start command, reports the outcome to the supervisor, and serves requests until
/// the supervisor exits.
async fn serve(
    guest: Arc<Guest>,
    sockets: [UnixListener; 2],
    mut supervisor: UnixStream,
    proxy: UnixDatagram,
) -> io::Result<()> {
    let [envd, ports] = sockets.map(|socket| {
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
        ended = serve_freeze_requests(&guest, supervisor) => ended,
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

/// Pauses and resumes the sandbox's processes as the supervisor asks, until its socket closes.
async fn serve_freeze_requests(
    guest: &Arc<Guest>,
    mut supervisor: tokio::net::UnixStream,
) -> io::Result<()> {
    let mut _frozen = None;
    loop {
        let request = supervisor.read_u8().await?;
        idle::note_activity();
        _frozen = (request == FREEZE).then(|| Frozen::new(guest));
        guest.observer.log(
            "sandbox",
            if request == FREEZE {
                "Sandbox paused"
            } else {
                "Sandbox resumed"
            },
            serde_json::json!({}),
        );
        supervisor.write_u8(request).await?;
    }
}
