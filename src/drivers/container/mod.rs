//! The `docker` provider, whose sandboxes are containers of Docker, Podman or another server of the
//! Engine API. It works on any system, because it puts no program of ours into a container: shell
//! scripts do the work of envd, E2B's daemon for commands and files.
//!
//! There is no daemon of ours either. `record` has what is stored in the engine, `lifecycle` the
//! deadline, and `exec` how a command runs. `docs/concepts/docker.md` is the user's guide.

mod creation;
mod engine;
mod entries;
mod exec;
mod files;
mod images;
mod lifecycle;
mod machine;
mod ports;
mod processes;
mod record;
mod reports;
mod snapshots;
mod templates;
mod volumes;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use axum::{Router, extract::Request, response::Response, routing::get};
use connectrpc::RequestContext;

pub use self::engine::Engine;
use self::record::{Container, Record};
use super::{emulated_envd, relay};
use crate::{
    base::{
        Result, Timestamp, digest::sha256, error, locked, messages, network::Rules,
        results::SandboxState, values::SandboxRef,
    },
    client::{
        ENVD_PORT, LIFETIME,
        api::types,
        envd::{filesystem::FilesystemExt, process::ProcessExt},
    },
    config::{Key, Settings},
    gateway::{self, DOMAIN, Driver},
    os::paths::resolved,
    ui::Out,
};

const PROVIDER: &str = "docker";
const BASE_TEMPLATE: &str = "base";
/// The first version of envd to which clients upload raw bytes. Later ones promise more than the
/// scripts do, such as metadata on files.
const ENVD_VERSION: &str = "0.5.7";
/// A timeout for the client under which a `create`, which may take four times as long, can build `base`.
pub const MIN_CLIENT_TIMEOUT: Duration = Duration::from_secs(engine::IMAGE_TIMEOUT.as_secs() / 4);
/// The calls that reach a running command. There are many of them, so they skip the lookup of the sandbox.
const INPUT_CALLS: [&str; 3] = [
    "/process.Process/SendInput",
    "/process.Process/CloseStdin",
    "/process.Process/Update",
];

/// The sandboxes of one user in one engine.
pub struct Sandboxes {
    engine: OnceLock<Engine>,
    state_directory: PathBuf,
    /// The value of the label that marks what is ours.
    owner: String,
    out: Arc<Out>,
    /// Each container as it was last found, by the sandbox's id.
    known: Mutex<HashMap<String, Container>>,
}

impl Sandboxes {
    pub fn new(settings: &Settings, out: Arc<Out>) -> Result<Self> {
        let state_directory = resolved(settings.directory()?);
        Ok(Self {
            engine: OnceLock::new(),
            owner: sha256(state_directory.as_os_str().as_encoded_bytes())[..12].into(),
            state_directory,
            out,
            known: Mutex::default(),
        })
    }

    /// Looks for the engine until it is found, since a server may start before the engine does.
    fn engine(&self) -> Result<&Engine> {
        match self.engine.get() {
            Some(engine) => Ok(engine),
            None => Engine::find().map(|engine| self.engine.get_or_init(|| engine)),
        }
    }

    fn remembered(&self, id: &str) -> Result<Container> {
        let known = locked(&self.known).get(id).cloned();
        known.ok_or_else(|| error::sandbox_not_found(id))
    }

    /// Returns the container of a request that [`ContainerDriver::forward`] has admitted.
    fn of_request(&self, context: &RequestContext) -> Result<Container> {
        self.remembered(&emulated_envd::sandbox_of(context))
    }
}

pub struct ContainerDriver {
    sandboxes: Arc<Sandboxes>,
    envd: Router,
    /// The runtime that the user has chosen for new sandboxes.
    runtime: Option<String>,
    /// Whether the user has been told that a sandbox has another runtime.
    has_warned: AtomicBool,
}

impl ContainerDriver {
    pub fn new(settings: &Settings, out: Arc<Out>) -> Result<Self> {
        let sandboxes = Arc::new(Sandboxes::new(settings, out)?);
        let processes = Arc::new(processes::Service::new(sandboxes.clone()));
        let services = ProcessExt::register(processes, connectrpc::Router::new());
        let files = Arc::new(files::Service(sandboxes.clone()));
        let envd = emulated_envd::routes(FilesystemExt::register(files, services))
            .route("/files", get(files::download).post(files::upload))
            .with_state(sandboxes.clone());
        Ok(Self {
            sandboxes,
            envd,
            // A cloned project's `./.env` must not replace gVisor with a weaker runtime.
            runtime: settings.without_project().text(Key::DockerRuntime)?,
            has_warned: AtomicBool::new(false),
        })
    }
}

#[async_trait]
impl Driver for ContainerDriver {
    fn provider_id(&self) -> &str {
        PROVIDER
    }

    fn as_snapshots(&self) -> Option<&dyn gateway::Snapshots> {
        Some(&*self.sandboxes)
    }

    fn as_templates(&self) -> Option<&dyn gateway::Templates> {
        Some(&*self.sandboxes)
    }

    fn as_volumes(&self) -> Option<&dyn gateway::Volumes> {
        Some(&*self.sandboxes)
    }

    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox> {
        let network = request.network.unwrap_or_default();
        let is_closed = machine::is_network_closed(network, request.allow_internet_access)?;
        let image = self.sandboxes.find_image(&request.template_id).await?;
        let reference = self.sandboxes.reference(&image);
        let env = request.env_vars.unwrap_or_default();
        let mut settings = image.settings;
        settings.runtime = self.runtime.clone().or(settings.runtime);
        for name in ["HOME", "USER", "LOGNAME"] {
            let variable = env.get(name).map(|value| (name.into(), value.clone()));
            settings.account_variables.extend(variable);
        }
        let record = Record {
            template: request.template_id,
            timeout: request.timeout.unwrap_or(LIFETIME),
            auto_pause: request.auto_pause.unwrap_or(false),
            auto_resume: request.auto_resume.is_some_and(|resume| resume.enabled),
            metadata: request.metadata.unwrap_or_default(),
            no_network: is_closed || settings.no_internet,
            machine: request.abx_machine.unwrap_or_default(),
            volumes: request.volume_mounts.unwrap_or_default(),
            image: settings,
            ..Record::default()
        };
        // Listing the sandboxes also removes what a crash has left behind.
        let (launched, _) = tokio::join!(
            self.sandboxes.launch(&reference, record, &env),
            self.sandboxes.list(None)
        );
        Ok(connection_details(&launched?.record))
    }

    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail> {
        let container = self.sandboxes.find(id).await?;
        let record = container.record.clone();
        let mut rules = Rules::default();
        if record.no_network {
            rules.deny_everywhere();
        }
        let detail = gateway::detail(listed_sandbox(container), record.token());
        Ok(types::SandboxDetail {
            allow_internet_access: Some(!record.no_network),
            network: record.no_network.then(|| types::Network::for_reply(&rules)),
            lifecycle: Some(types::Lifecycle {
                on_timeout: Some(if record.auto_pause { "pause" } else { "kill" }.into()),
                auto_resume: Some(record.auto_resume),
            }),
            abx_machine: Some(record.machine),
            abx_envd: Some(true),
            ..detail
        })
    }

    async fn list(&self) -> Result<Vec<types::ListedSandbox>> {
        let found = self.sandboxes.list(None).await?;
        // A fork that has reached its deadline leaves its image behind.
        self.sandboxes.remove_unused_images().await;
        Ok(found.into_iter().map(listed_sandbox).collect())
    }

    async fn kill(&self, id: &SandboxRef) -> Result<()> {
        self.sandboxes.remove(&self.sandboxes.find(id).await?).await
    }

    async fn connect(&self, id: &SandboxRef, seconds: i64) -> Result<(types::Sandbox, bool)> {
        let (container, was_paused) = self.sandboxes.connect(id, seconds).await?;
        if let Some(runtime) = &self.runtime
            && container.record.image.runtime.as_ref() != Some(runtime)
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            let warning = messages::container_has_other_runtime(id, runtime);
            self.sandboxes.out.warn(warning);
        }
        Ok((connection_details(&container.record), was_paused))
    }

    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()> {
        self.sandboxes.set_timeout(id, seconds).await
    }

    async fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> Result<()> {
        let keeps_memory = request.memory.unwrap_or(true);
        self.sandboxes.pause(id, keeps_memory).await
    }

    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response> {
        let is_input = port == ENVD_PORT && INPUT_CALLS.contains(&request.uri().path());
        let container = match self.sandboxes.remembered(id) {
            Ok(container) if is_input && !container.is_paused() => container,
            _ => self.sandboxes.find(id).await?,
        };
        let record = &container.record;
        if port == ENVD_PORT
            && let Some(refusal) = gateway::reject_unauthorized(&request, &record.token())
        {
            return Ok(refusal);
        }
        match (container.is_paused(), record.auto_resume) {
            (true, true) => _ = self.connect(id, record.timeout.max(LIFETIME)).await?,
            (true, false) => return Err(error::sandbox_paused(id)),
            (false, _) => {}
        }
        if port == ENVD_PORT {
            return Ok(emulated_envd::serve(&self.envd, id, request).await);
        }
        let socket = ports::connect(self.sandboxes.engine()?, &container, port).await?;
        let socket = socket.ok_or_else(|| gateway::port_closed(port, id))?;
        let response = relay::over_socket(socket, request).await;
        response.map_err(|_| gateway::port_closed(port, id))
    }
}

/// Returns what a client needs to talk to the sandbox, including its envd token.
fn connection_details(record: &Record) -> types::Sandbox {
    types::Sandbox {
        sandbox_id: record.id.clone(),
        template_id: Some(record.template.clone()),
        alias: None,
        client_id: Some(PROVIDER.into()),
        envd_version: Some(ENVD_VERSION.into()),
        envd_access_token: Some(record.token()),
        traffic_access_token: None,
        abx_envd: Some(true),
        domain: Some(DOMAIN.into()),
    }
}

fn listed_sandbox(container: Container) -> types::ListedSandbox {
    let state = match container.is_paused() {
        true => SandboxState::Paused,
        false => SandboxState::Running,
    };
    let record = container.record;
    types::ListedSandbox {
        sandbox_id: record.id,
        template_id: Some(record.template),
        alias: None,
        client_id: Some(PROVIDER.into()),
        started_at: Some(record.started_at),
        end_at: Some(container.deadline.unwrap_or_else(Timestamp::now)),
        state: Some(state),
        // 0 means that it has no limit of its own.
        cpu_count: Some(record.machine.cpus.unwrap_or(0.0)),
        memory_mb: Some(record.machine.memory_mb.unwrap_or(0)),
        disk_size_mb: Some(0),
        envd_version: Some(ENVD_VERSION.into()),
        metadata: Some(record.metadata),
        volume_mounts: Some(record.volumes),
        paused_retention_seconds: None,
        expires_at: None,
    }
}
