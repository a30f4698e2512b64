//! The guest: pid 1 of a sandbox. It confines itself, then serves envd's protocol with the real
//! envd's limits, so that a client which works here is not spoilt for the cloud.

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
    protections::InForce,
    state::store::FILES,
};
use crate::{
    base::{Secret, locked, values::Pairs},
    client::envd::{filesystem::FilesystemExt, process::ProcessExt},
    gateway::{self, streams},
};

/// What the supervisor sends on the link. Each is echoed once it is done.
pub const FREEZE: u8 = b'F';
pub const THAW: u8 = b'T';

// Routes for the driver, which real envd does not have.
pub const ARCHIVE_ROUTE: &str = "/abx/archive";
pub const PROTECTIONS_ROUTE: &str = "/abx/protections";
pub const LOG_ROUTE: &str = "/abx/log";
pub const SAMPLES_ROUTE: &str = "/abx/samples";

const MESSAGE_LIMIT: usize = 16 << 20;

/// What root keeps. Without `SYS_ADMIN` it cannot make the host's directories writable.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SYS_CHROOT)
    .union(CapabilitySet::SYS_PTRACE);

pub struct Guest {
    token: Secret,
    env: Pairs,
    /// For the proxy and the host's certificates. Unlike `env`, they are no part of a snapshot.
    network_env: Pairs,
    ids: Ids,
    cgroups: Vec<Controller>,
    restraint: Rlimits,
    image: Option<Image>,
    mount_points: Vec<PathBuf>,
    processes: processes::Table,
    watchers: watch::Polled,
    observer: observe::Observer,
    freezer: Mutex<freeze::Freezer>,
    /// Shared by whatever changes a file or starts a process, and held alone by a snapshot.
    changes: Arc<tokio::sync::RwLock<()>>,
    unfinished_uploads: upload::Unfinished,
}

impl Guest {
    /// Waits for a snapshot that is being taken, and keeps the next from starting.
    ///
    /// Never hold the guard while waiting for a client. A snapshot would wait for that client too, and
    /// every later change would queue behind the snapshot.
    async fn begin_change(&self) -> tokio::sync::OwnedRwLockReadGuard<()> {
        self.changes.clone().read_owned().await
    }
}

pub fn main(
    plan: Plan,
    sockets: [UnixListener; 2],
    mut link: UnixStream,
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
            let own = [
                ("E2B_SANDBOX", "true".into()),
                ("E2B_SANDBOX_ID", record.id),
                ("E2B_TEMPLATE_ID", record.template),
            ];
            let own = own.map(|(name, value)| (name.to_owned(), value));
            let guest = Guest {
                token: record.token,
                env: own.into_iter().chain(record.env).collect(),
                network_env,
                ids: record.ids,
                restraint: record.limits.for_commands(&cgroups),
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
            _ = runtime.block_on(serve(guest.into(), sockets, link, proxy));
            std::process::exit(0)
        }
        Err(error) => _ = send(&mut link, &Report::from(error)),
    }
    std::process::exit(1)
}

fn confine(plan: &Plan, archive: Option<File>) -> io::Result<Vec<PathBuf>> {
    _ = rustix::thread::set_name(c"abx-guest");
    std::env::set_current_dir(FILES)?;
    let namespaces = UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    isolation_step("namespaces", sys::unshare(namespaces))?;
    // These can be mounted only from the new namespace, and reached only with the caller's id.
    let layers = plan
        .layers
        .iter()
        .map(|layer| File::open(layer.join(FILES).join("root")))
        .collect::<io::Result<_>>()?;
    plan.record.ids.become_root()?;
    // A change of ids resets both of these.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

    isolation_step(
        "host name",
        rustix::system::sethostname(rootfs::HOSTNAME.as_bytes()),
    )?;
    isolation_step("loopback", sys::bring_up_loopback())?;
    let mount_points = rootfs::build(plan, layers, archive)?;
    // The network is the sandbox's own, so `user` may as well listen on port 80.
    _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");

    for capability in (0..64)
        .map(|bit| CapabilitySet::from_bits_retain(1 << bit))
        .filter(|one| !KEPT.contains(*one))
    {
        match rustix::thread::remove_capability_from_bounding_set(capability) {
            // This kernel has no more.
            Err(rustix::io::Errno::INVAL) => break,
            outcome => outcome?,
        }
    }
    rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: KEPT,
            permitted: KEPT,
            inheritable: CapabilitySet::empty(),
        },
    )?;
    rustix::thread::set_no_new_privs(true)?;
    isolation_step("seccomp", super::jail::seccomp::install())?;
    Ok(mount_points)
}

/// Returns when the supervisor has gone.
async fn serve(
    guest: Arc<Guest>,
    sockets: [UnixListener; 2],
    mut link: UnixStream,
    proxy: UnixDatagram,
) -> io::Result<()> {
    let [envd, ports] = sockets.map(|socket| {
        socket
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixListener::from_std(socket))
    });
    tokio::spawn(guest.processes.reaper()?);
    tokio::spawn(idle::shed_when_quiet());
    tokio::spawn(ports::heed_proxy(guest.clone(), proxy));
    if let Some(image) = &guest.image
        && let Err(cause) = boot::run(&guest, image).await
    {
        return send(&mut link, &Report::from(cause));
    }
    send(&mut link, &Report::Done)?;
    link.set_nonblocking(true)?;
    let link = tokio::net::UnixStream::from_std(link)?;
    guest
        .observer
        .log("sandbox", "Sandbox started", serde_json::json!({}));
    tokio::select! {
        ended = axum::serve(envd?, routes(guest.clone())).into_future() => ended,
        ended = obey(&guest, link) => ended,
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
        .layer(middleware::from_fn_with_state(guest.clone(), admit))
        .layer(tower_http::cors::CorsLayer::permissive())
        .with_state(guest)
}

async fn protections(guest: State<Arc<Guest>>) -> Json<InForce> {
    let has_seccomp =
        rustix::thread::secure_computing_mode() == Ok(rustix::thread::SecureComputingMode::Filter);
    Json(InForce {
        cgroups: guest.cgroups.clone(),
        restraint: guest.restraint,
        has_seccomp,
    })
}

async fn admit(State(guest): State<Arc<Guest>>, mut request: Request, next: Next) -> Response {
    idle::note_activity();
    if let Some(refusal) = gateway::refuse_admission(&request, &guest.token) {
        return refusal;
    }
    streams::drop_zero_timeout(&mut request);
    next.run(request).await
}

async fn obey(guest: &Arc<Guest>, mut link: tokio::net::UnixStream) -> io::Result<()> {
    let mut _pause = None;
    loop {
        let order = link.read_u8().await?;
        idle::note_activity();
        _pause = (order == FREEZE).then(|| Frozen::new(guest));
        guest.observer.log(
            "sandbox",
            if order == FREEZE {
                "Sandbox paused"
            } else {
                "Sandbox resumed"
            },
            serde_json::json!({}),
        );
        link.write_u8(order).await?;
    }
}
