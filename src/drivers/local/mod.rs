//! The `local` provider, which runs sandboxes on this machine in Linux namespaces. [`Local`]
//! implements [`Driver`], and the gateway (abx's own server for E2B's HTTP API) calls it for each
//! request. There is no daemon: all state is in files, and each sandbox has three processes.
//!
//! The *supervisor* is detached from the caller, stays outside the sandbox and controls its
//! lifetime. The *guest* is pid 1 in the new namespaces, and serves envd (E2B's API for commands
//! and files) on a Unix socket. The *egress proxy* is the sandbox's only route to the network.
//!
//! `docs/concepts/local.md` says what a sandbox can and cannot see.

mod builds;
mod diagnostics;
mod egress;
mod guest;
mod helper;
mod images;
mod ingress;
mod inner_tls;
mod jail;
mod layers;
mod lifecycle;
mod linux;
mod machine;
mod network;
mod paused;
mod protections;
mod secrets;
mod snapshots;
mod state;
mod templates;
mod volumes;
mod wire;

use std::{collections::HashMap, path::PathBuf, sync::Mutex};

use async_trait::async_trait;
use axum::{extract::Request, response::Response};

pub use self::helper::{HELPER_WORD, main as helper_main};
use self::{
    helper::supervisor::{ControlReply, ControlRequest},
    ingress::Ingress,
    lifecycle::Found,
    linux::{ids::Ids, limits::Limits},
    state::{
        root::Root,
        snapshots::Snapshots,
        store::{FORMAT, Record},
        templates::Templates,
    },
};
use crate::{
    base::{
        Result, Secret, Timestamp, error, network::Rules, results::SandboxState,
        secret::random_hex, values::SandboxRef,
    },
    client::{ENVD_PORT, LIFETIME, api::types},
    config::Settings,
    gateway::{self, DOMAIN, Driver, Field},
};

/// The built-in template. It has no image, and lies on top of the host's system directories.
const BASE_TEMPLATE: &str = "base";
/// The envd version reported to clients: the first one of which the guest has every client-facing
/// feature.
const ENVD_VERSION: &str = "0.6.4";

pub struct Local {
    /// The directory that holds one state directory for each sandbox.
    sandboxes: PathBuf,
    snapshots: Snapshots,
    templates: Templates,
    /// For pulling images, and for the driver that each build's thread makes for itself.
    settings: Settings,
    /// Kept as a `Result`, so that an invalid setting fails `create` but not `kill`.
    limits: Result<Limits>,
    /// Tasks that reap the supervisors which this process has started.
    children: Mutex<HashMap<String, tokio::task::JoinHandle<()>>>,
}

impl Local {
    pub fn new(settings: &Settings) -> Result<Self> {
        let state = settings.directory()?;
        let sandboxes = state.join("local/sandboxes");
        let snapshots = Snapshots(state.join("local/snapshots"));
        Ok(Self {
            sandboxes,
            snapshots,
            templates: Templates(state.join("local/templates")),
            settings: settings.clone(),
            limits: Limits::from_settings(settings),
            children: Mutex::default(),
        })
    }

    /// Gives a new record the files and variables of a template or a snapshot. Returns the archive
    /// of a snapshot that has one.
    fn start_from(&self, name: &str, record: &mut Record) -> Result<Option<std::fs::File>> {
        if self.start_from_build(name, record)? {
            return Ok(None);
        }
        let snapshot = self.snapshots.find(name).map_err(self.state_error())?;
        let snapshot = snapshot.ok_or_else(|| self.not_found(name))?;
        let archive = self
            .snapshots
            .open_archive(&snapshot)
            .map_err(self.state_error())?;
        record.env = snapshot.env;
        record.ids = snapshot.ids.unwrap_or(record.ids);
        record.image = snapshot.image;
        record.startup = snapshot.startup;
        record.root = snapshot.root;
        Ok(archive)
    }

    /// Finds a sandbox, and fails if it is paused.
    async fn find_running(&self, id: &SandboxRef) -> Result<Found> {
        let found = self.find(id).await?;
        if found.record.paused {
            Err(error::sandbox_paused(id))
        } else {
            Ok(found)
        }
    }

    /// Sends a request to a sandbox's supervisor, and fails if the sandbox is paused.
    async fn control_running(&self, id: &SandboxRef, request: ControlRequest) -> Result<()> {
        match self.control(id, request).await? {
            (_, ControlReply::IsPaused) => Err(error::sandbox_paused(id)),
            _ => Ok(()),
        }
    }

    /// Fetches log lines or metric samples from `route`. The guest keeps them in memory, so the
    /// list is empty for a sandbox that has only its files left.
    async fn guest_history<T: serde::de::DeserializeOwned>(
        &self,
        id: &SandboxRef,
        route: &str,
    ) -> Result<Vec<T>> {
        let found = self.find(id).await?;
        match wire::get_json(&found.directory, &found.record, route).await {
            Ok(entries) => Ok(entries),
            Err(cause) if self.find(id).await?.has_supervisor => Err(self.state_error()(cause)),
            Err(_) => Ok(Vec::new()),
        }
    }
}

/// Returns the record of a new sandbox that lives for `seconds`, with a fresh id and token.
fn new_record(template: String, seconds: i64) -> Result<Record> {
    Ok(Record {
        format: FORMAT,
        id: format!("l{}", random_hex::<10>()?),
        template,
        started_at: Timestamp::now(),
        end_at: Timestamp::in_seconds(seconds),
        timeout: seconds,
        paused: false,
        auto_pause: false,
        auto_resume: false,
        metadata: Default::default(),
        env: Default::default(),
        token: Secret::random("")?,
        ids: Ids::available(),
        image: None,
        startup: None,
        network: Rules::default(),
        limits: Limits::default(),
        root: Root {
            is_layered: true,
            host_directories: jail::host_directories::available(),
            ..Root::default()
        },
        mounts: Vec::new(),
        is_nested: false,
        cgroups: Vec::new(),
        ingress: Ingress::default(),
        auto_pause_drops_memory: false,
        retention: None,
        retained_since: None,
    })
}

#[async_trait]
impl Driver for Local {
    fn undoes_dropped_requests(&self) -> bool {
        true
    }

    fn provider_id(&self) -> &str {
        "local"
    }

    fn honours(&self, field: Field) -> bool {
        !matches!(field, Field::Iam | Field::Mcp)
    }

    fn as_paused_sandboxes(&self) -> Option<&dyn gateway::PausedSandboxes> {
        Some(self)
    }

    fn as_snapshots(&self) -> Option<&dyn gateway::Snapshots> {
        Some(self)
    }

    fn as_diagnostics(&self) -> Option<&dyn gateway::Diagnostics> {
        Some(self)
    }

    fn as_templates(&self) -> Option<&dyn gateway::Templates> {
        Some(self)
    }

    fn as_builds(&self) -> Option<&dyn gateway::Builds> {
        Some(self)
    }

    fn as_networks(&self) -> Option<&dyn gateway::Networks> {
        Some(self)
    }

    fn as_secrets(&self) -> Option<&dyn gateway::Secrets> {
        Some(self)
    }

    fn as_volumes(&self) -> Option<&dyn gateway::Volumes> {
        Some(self)
    }

    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox> {
        let ingress = request
            .network
            .as_ref()
            .map(Ingress::requested)
            .transpose()?;
        let network = self.network_rules(
            request.network.unwrap_or_default(),
            request.allow_internet_access,
        )?;
        let name = request.template_id.clone();
        let mut archive = None;
        let mut _layers_lock = None;
        let mut record = Record {
            auto_pause: request.auto_pause.unwrap_or(false),
            auto_resume: request.auto_resume.is_some_and(|resume| resume.enabled),
            auto_pause_drops_memory: request.auto_pause_memory == Some(false),
            retention: request.paused_retention_seconds,
            ingress: ingress.unwrap_or_default(),
            metadata: request.metadata.unwrap_or_default(),
            network,
            limits: self.limits.clone()?,
            ..new_record(request.template_id, request.timeout.unwrap_or(LIFETIME))?
        };
        if name != BASE_TEMPLATE {
            // Keep the layers from being removed until the sandbox's record names them.
            _layers_lock = Some(self.lock_layers().await?);
            archive = self.start_from(&name, &mut record)?;
            self.note_spawn(&name);
        }
        record.limits = self.resized(record.limits, request.cpu_count, request.memory_mb)?;
        self.apply_machine(&mut record, request.abx_machine.unwrap_or_default())?;
        let _volume_locks =
            self.mount_volumes(&mut record, request.volume_mounts.unwrap_or_default())?;
        // Hosts that the request allows stay reachable, because allow rules win over deny rules.
        if record.startup().is_some_and(|startup| startup.no_internet) {
            record.network.deny_everywhere();
        }
        record.env.extend(request.env_vars.unwrap_or_default());
        // Listing the sandboxes also removes those that a crash or a reboot has left behind.
        self.all().await?;
        Ok(connection_details(
            self.launch(record, archive.as_ref()).await?.confirm(),
        ))
    }

    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail> {
        let Found {
            record,
            has_supervisor,
            ..
        } = self.find(id).await?;
        let kept = if has_supervisor { "full" } else { "filesystem" };
        let pause_mode = record.paused.then(|| kept.into());
        let on_timeout = Some(if record.auto_pause { "pause" } else { "kill" }.into());
        let lifecycle = Some(types::Lifecycle {
            on_timeout,
            auto_resume: Some(record.auto_resume),
        });
        let token = record.token.clone();
        let abx_machine = Some(machine::describe(&record));
        let (allow_internet_access, network) = network::describe(&record.network);
        let network = record.ingress.add_to(network);
        let detail = gateway::detail(listed_sandbox(record, guest::capacity()), token);
        Ok(types::SandboxDetail {
            allow_internet_access,
            network,
            lifecycle,
            pause_mode,
            abx_machine,
            abx_envd: Some(true),
            ..detail
        })
    }

    async fn list(&self) -> Result<Vec<types::ListedSandbox>> {
        let capacity = guest::capacity();
        let mut found = self.all().await?;
        found.retain(|found| !found.record.is_for_build());
        // A sandbox that has reached its deadline leaves its frozen layers behind.
        self.remove_unused_layers().await;
        let listed = |found: Found| listed_sandbox(found.record, capacity);
        Ok(found.into_iter().map(listed).collect())
    }

    async fn kill(&self, id: &SandboxRef) -> Result<()> {
        self.control(id, ControlRequest::Kill).await?;
        self.reap(id).await;
        self.remove_unused_layers().await;
        Ok(())
    }

    async fn connect(&self, id: &SandboxRef, seconds: i64) -> Result<(types::Sandbox, bool)> {
        let (record, reply) = self
            .control(id, ControlRequest::Connect { seconds })
            .await?;
        Ok((
            connection_details(record),
            matches!(reply, ControlReply::Woken),
        ))
    }

    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()> {
        self.control_running(id, ControlRequest::SetTimeout { seconds })
            .await
    }

    async fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> Result<()> {
        if request.require_healthy_guest == Some(true) {
            self.require_healthy_guest(id).await?;
        }
        self.control_running(
            id,
            ControlRequest::Pause {
                memory: request.memory.unwrap_or(true),
            },
        )
        .await
    }

    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response> {
        let Found {
            record, directory, ..
        } = self.find(id).await?;
        // A request that will be refused must not wake the sandbox.
        let refusal = match port {
            ENVD_PORT if record.paused && record.auto_resume => {
                gateway::reject_unauthorized(&request, &record.token)
            }
            ENVD_PORT => None,
            _ => record.ingress.reject_without_token(&request),
        };
        if let Some(refusal) = refusal {
            return Ok(refusal);
        }
        match (record.paused, record.auto_resume) {
            (true, true) => _ = self.connect(id, record.timeout.max(LIFETIME)).await?,
            (true, false) => return Err(error::sandbox_paused(id)),
            (false, _) => {}
        }
        let cause = match record.ingress.forward(&directory, port, request).await {
            Ok(response) => return Ok(response),
            Err(cause) => cause,
        };
        // If the sandbox has ended or paused meanwhile, report that instead of a closed port.
        self.find_running(id).await?;
        Err(match port {
            ENVD_PORT => error::sandbox_unreachable(error::root_cause(&cause)),
            _ => gateway::port_closed(port, id),
        })
    }
}

/// Returns what a client needs to talk to the sandbox, including its envd token.
fn connection_details(record: Record) -> types::Sandbox {
    types::Sandbox {
        sandbox_id: record.id,
        template_id: Some(record.template),
        alias: None,
        client_id: Some("local".into()),
        envd_version: Some(ENVD_VERSION.into()),
        envd_access_token: Some(record.token),
        traffic_access_token: record.ingress.token,
        abx_envd: Some(true),
        domain: Some(DOMAIN.into()),
    }
}

fn listed_sandbox(record: Record, capacity: guest::Capacity) -> types::ListedSandbox {
    types::ListedSandbox {
        volume_mounts: Some(volumes::describe_mounts(&record)),
        paused_retention_seconds: record.retention,
        expires_at: record.expires_at(),
        sandbox_id: record.id,
        template_id: Some(record.template),
        alias: None,
        client_id: Some("local".into()),
        started_at: Some(record.started_at),
        end_at: Some(record.end_at),
        state: Some(if record.paused {
            SandboxState::Paused
        } else {
            SandboxState::Running
        }),
        cpu_count: Some(capacity.within(&record.limits).cpus.into()),
        memory_mb: Some(record.limits.memory_mb as i64),
        disk_size_mb: Some(record.limits.disk_mb.unwrap_or(0) as i64),
        envd_version: Some(ENVD_VERSION.into()),
        metadata: Some(record.metadata),
    }
}
