//! The `local` provider: each sandbox is a detached supervisor and, inside new Linux namespaces,
//! a guest that serves envd on a Unix socket. There is no daemon; the records are files.
//! `docs/local.md` says what a sandbox can and cannot see.

mod egress;
mod guest;
mod helper;
mod images;
mod jail;
mod lifecycle;
mod linux;
mod protections;
mod state;
mod wire;

use std::{collections::HashMap, path::PathBuf, sync::Mutex};

use axum::{extract::Request, response::Response};
use serde_json::{Value, json};

pub use self::helper::{HELPER_WORD, main as helper_main};
use self::{
    helper::supervisor::{Answer, Order},
    lifecycle::{Found, Unconfirmed},
    linux::{ids::Ids, limits::Limits},
    state::{
        snapshots::{Snapshot, Snapshots, without_default_tag},
        store::{FORMAT, Record},
    },
};
use crate::{
    base::{
        Result, Secret, Timestamp, error, messages,
        network::{EVERYWHERE, Policy, Rules},
        results::SandboxState,
        secret::random_hex,
        values::SandboxRef,
    },
    client::{ENVD_PORT, LIFETIME, NAME_KEY, api::types},
    config::Settings,
    gateway::{self, DOMAIN, Described, Driver},
};

const BASE_TEMPLATE: &str = "base";
/// The first version whose every client-facing feature the guest has.
const ENVD_VERSION: &str = "0.6.4";

pub struct Local {
    sandboxes: PathBuf,
    snapshots: Snapshots,
    /// A bad setting stands in the way of `create`, but not of `kill`.
    limits: Result<Limits>,
    /// Tasks that reap the supervisors which this process has started.
    children: Mutex<HashMap<String, tokio::task::JoinHandle<()>>>,
}

impl Local {
    pub fn new(settings: &Settings) -> Result<Self> {
        let state = settings.directory()?;
        let (sandboxes, snapshots) = (
            state.join("local/sandboxes"),
            Snapshots(state.join("local/snapshots")),
        );
        Ok(Self {
            sandboxes,
            snapshots,
            limits: Limits::from_settings(settings),
            children: Mutex::default(),
        })
    }

    async fn running(&self, id: &SandboxRef) -> Result<Found> {
        let found = self.find(id).await?;
        if found.record.paused {
            Err(error::sandbox_paused(id))
        } else {
            Ok(found)
        }
    }

    async fn order_running(&self, id: &SandboxRef, order: Order) -> Result<()> {
        match self.order(id, order).await? {
            (_, Answer::IsPaused) => Err(error::sandbox_paused(id)),
            _ => Ok(()),
        }
    }

    /// The guest keeps these, so a sandbox that has only its files has none.
    async fn history<T: serde::de::DeserializeOwned>(
        &self,
        id: &SandboxRef,
        route: &str,
    ) -> Result<Vec<T>> {
        let found = self.find(id).await?;
        match wire::get_json(&found.directory, &found.record, route).await {
            Ok(entries) => Ok(entries),
            Err(cause) if self.find(id).await?.has_supervisor => Err(self.failed()(cause)),
            Err(_) => Ok(Vec::new()),
        }
    }
}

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
        network: Rules::default(),
        limits: Limits::default(),
    })
}

/// What cannot be enforced is refused.
fn rules(asked: types::Network, has_internet: Option<bool>) -> Result<Rules> {
    let beyond_us = [
        (
            asked.allow_public_traffic == Some(false),
            "network.allowPublicTraffic",
        ),
        (asked.egress_proxy.is_some(), "network.egressProxy"),
        (
            asked.rules.is_some_and(|rules| !rules.is_empty()),
            "network.rules",
        ),
    ];
    if let Some((_, name)) = beyond_us.iter().find(|(is_asked, _)| *is_asked) {
        return Err(error::feature_missing("local", name));
    }
    let mut rules = Rules {
        allow: asked.allow_out.unwrap_or_default(),
        deny: asked.deny_out.unwrap_or_default(),
    };
    if has_internet == Some(false) {
        rules.deny_everywhere();
    }
    Policy::new(&rules)
        .map(|_| rules)
        .map_err(|problem| error::invalid_request("network", problem).with_status(400))
}

impl Driver for Local {
    const UNDOES_DROPPED_REQUESTS: bool = true;

    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox> {
        if request
            .volume_mounts
            .is_some_and(|mounts| !mounts.is_empty())
        {
            return Err(error::feature_missing("local", "volumeMounts"));
        }
        let network = rules(
            request.network.unwrap_or_default(),
            request.allow_internet_access,
        )?;
        let (name, mut archive, mut _layers) = (request.template_id.clone(), None, None);
        let mut record = Record {
            auto_pause: request.auto_pause.unwrap_or(false),
            auto_resume: request.auto_resume.is_some_and(|resume| resume.enabled),
            metadata: request.metadata.unwrap_or_default(),
            network,
            limits: self.limits.clone()?,
            ..new_record(request.template_id, request.timeout.unwrap_or(LIFETIME))?
        };
        if self.template(&name)?.is_some() {
            _layers = Some(self.hold_layers()?);
            let template = self
                .template(&name)?
                .ok_or_else(|| error::template_not_found(&name))?;
            (record.env, record.ids, record.image) =
                (template.env, template.ids, Some(template.image));
        } else if name != BASE_TEMPLATE {
            let snapshot = self
                .snapshots
                .find(&name)
                .map_err(self.failed())?
                .ok_or_else(|| error::template_not_found(&name))?;
            archive = Some(self.snapshots.open(&snapshot).map_err(self.failed())?);
            (record.env, record.image) = (snapshot.env, snapshot.image);
        }
        // Hosts that the request allows stay open, since what is allowed wins over what is denied.
        if record.image.as_ref().is_some_and(|image| image.no_internet) {
            record.network.deny_everywhere();
        }
        record.env.extend(request.env_vars.unwrap_or_default());
        // Clears away what a crash or a reboot has left.
        self.all().await?;
        Ok(access(
            self.launch(record, archive.as_ref()).await?.confirm(),
        ))
    }

    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail> {
        let record = self.find(id).await?.record;
        let on_timeout = Some(if record.auto_pause { "pause" } else { "kill" }.into());
        let lifecycle = Some(types::Lifecycle {
            on_timeout,
            auto_resume: Some(record.auto_resume),
        });
        let (token, Rules { allow, deny }) = (record.token.clone(), record.network.clone());
        let allow_internet_access =
            Some(!allow.is_empty() || !deny.iter().any(|range| range == EVERYWHERE));
        let [allow_out, deny_out] = [allow, deny].map(|list| (!list.is_empty()).then_some(list));
        let has_rules = allow_out.is_some() || deny_out.is_some();
        let network = has_rules.then(|| types::Network {
            allow_out,
            deny_out,
            ..Default::default()
        });
        let detail = gateway::detail(listed(record, guest::capacity()), token);
        Ok(types::SandboxDetail {
            allow_internet_access,
            network,
            lifecycle,
            abx_envd: Some(true),
            ..detail
        })
    }

    async fn list(&self) -> Result<Vec<types::ListedSandbox>> {
        let capacity = guest::capacity();
        Ok(self
            .all()
            .await?
            .into_iter()
            .map(|found| listed(found.record, capacity))
            .collect())
    }

    async fn kill(&self, id: &SandboxRef) -> Result<()> {
        let (record, _) = self.order(id, Order::Kill).await?;
        self.reap(id).await;
        if record
            .image
            .is_some_and(|image| !self.any_sandbox_has(&image.layers))
        {
            self.collect_layers().await;
        }
        Ok(())
    }

    async fn connect(&self, id: &SandboxRef, seconds: i64) -> Result<(types::Sandbox, bool)> {
        let (record, answer) = self.order(id, Order::Connect { seconds }).await?;
        Ok((access(record), answer == Answer::Woken))
    }

    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()> {
        self.order_running(id, Order::SetTimeout { seconds }).await
    }

    async fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> Result<()> {
        self.order_running(
            id,
            Order::Pause {
                memory: request.memory.unwrap_or(true),
            },
        )
        .await
    }

    async fn fork(
        &self,
        id: &SandboxRef,
        count: i64,
        seconds: i64,
    ) -> Result<Vec<types::ForkResult>> {
        let Found {
            record: original,
            directory,
            ..
        } = self.running(id).await?;
        let archive = tempfile::tempfile_in(&directory).map_err(self.failed())?;
        let archive = wire::save(&directory, &original, guest::ARCHIVE_ROUTE, archive)
            .await
            .map_err(self.failed())?;
        let mut copies = Vec::new();
        for _ in 0..count {
            let (mut metadata, env, network) = (
                original.metadata.clone(),
                original.env.clone(),
                original.network.clone(),
            );
            // A name belongs to one sandbox.
            metadata.remove(NAME_KEY);
            let image = original.image.as_ref().map(images::Image::flattened);
            let record = Record {
                metadata,
                env,
                image,
                network,
                limits: original.limits,
                ..new_record(original.template.clone(), seconds)?
            };
            copies.push(self.launch(record, Some(&archive)).await);
        }
        // No copy is confirmed until all are made, so a fork that is interrupted leaves none behind.
        let confirm = |copy: Result<Unconfirmed>| match copy.map(Unconfirmed::confirm) {
            Ok(record) => types::ForkResult {
                sandbox: Some(access(record)),
                error: None,
            },
            Err(error) => types::ForkResult {
                sandbox: None,
                error: Some(types::Refusal {
                    code: Some(500),
                    message: Some(error.message),
                }),
            },
        };
        Ok(copies.into_iter().map(confirm).collect())
    }

    async fn logs(&self, id: &SandboxRef, start: Option<i64>) -> Result<Vec<types::LogLine>> {
        let mut lines: Vec<types::LogLine> = self.history(id, guest::LOG_ROUTE).await?;
        lines.retain(|line| line.timestamp >= start.map(Timestamp::from_millis));
        Ok(lines)
    }

    async fn metrics(&self, id: &SandboxRef) -> Result<Vec<types::Metric>> {
        self.history(id, guest::SAMPLES_ROUTE).await
    }

    async fn snapshot(&self, id: &SandboxRef, name: Option<String>) -> Result<types::Snapshot> {
        if let Some(name) = name.as_deref().map(without_default_tag)
            && (name == BASE_TEMPLATE
                || self.template(name)?.is_some()
                || self.snapshots.has_id(name))
        {
            return Err(error::invalid_request("name", messages::name_reserved()).with_status(400));
        }
        let Found {
            record, directory, ..
        } = self.running(id).await?;
        let (id, sandbox, env) = (
            format!("s{}", random_hex::<10>()?),
            record.id.clone(),
            record.env.clone(),
        );
        let image = record.image.as_ref().map(images::Image::flattened);
        let snapshot = Snapshot {
            format: FORMAT,
            id,
            name,
            sandbox,
            env,
            image,
        };
        let fill = |file| wire::save(&directory, &record, guest::ARCHIVE_ROUTE, file);
        self.snapshots
            .add(&snapshot, fill)
            .await
            .map_err(self.failed())?;
        Ok(snapshot.to_api())
    }

    async fn snapshots(
        &self,
        of: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<types::Snapshot>> {
        let mut found = self.snapshots.all().map_err(self.failed())?;
        found.retain(|snapshot| {
            of.is_none_or(|of| of == snapshot.sandbox)
                && name.is_none_or(|name| snapshot.answers_to(name))
        });
        Ok(found.iter().map(Snapshot::to_api).collect())
    }

    async fn templates(&self) -> Result<Vec<Described>> {
        let images = self
            .all_templates()?
            .into_iter()
            .map(|template| described(&template.name, template.details()));
        Ok(std::iter::once(described(BASE_TEMPLATE, Value::Null))
            .chain(images)
            .collect())
    }

    async fn describe_template(&self, name: &str) -> Result<Described> {
        let found = self
            .templates()
            .await?
            .into_iter()
            .find(|template| template["templateID"] == name);
        found.ok_or_else(|| error::template_not_found(name))
    }

    async fn resolve_alias(&self, alias: &str) -> Result<String> {
        let name = without_default_tag(alias);
        if name == BASE_TEMPLATE || self.template(name)?.is_some() {
            return Ok(name.into());
        }
        let snapshot = self.snapshots.find(name).map_err(self.failed())?;
        snapshot
            .map(|snapshot| snapshot.id)
            .ok_or_else(|| error::template_not_found(alias))
    }

    async fn delete_template(&self, name: &str) -> Result<()> {
        if name == BASE_TEMPLATE {
            return Err(error::base_is_built_in());
        }
        if let Some(template) = self.template(name)? {
            return self.remove_template(&template).await;
        }
        if let Some(snapshot) = self.snapshots.find(name).map_err(self.failed())? {
            return self.snapshots.delete(&snapshot).map_err(self.failed());
        }
        // `DELETE /templates/tags` is another route, so a template of that name is deleted as `tags:default`.
        let template = self
            .template(without_default_tag(name))?
            .ok_or_else(|| error::template_not_found(name))?;
        self.remove_template(&template).await
    }

    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response> {
        let Found {
            record, directory, ..
        } = self.find(id).await?;
        match (record.paused, record.auto_resume) {
            (true, true) => _ = self.connect(id, record.timeout.max(LIFETIME)).await?,
            (true, false) => return Err(error::sandbox_paused(id)),
            (false, _) => {}
        }
        let cause = match wire::forward(&directory, port, request).await {
            Ok(response) => return Ok(response),
            Err(cause) => cause,
        };
        // A sandbox that has ended meanwhile is reported as that, and not as a closed port.
        self.running(id).await?;
        Err(match port {
            ENVD_PORT => error::sandbox_unreachable(error::root_cause(&cause)),
            _ => gateway::port_closed(port, id),
        })
    }
}

fn described(name: &str, details: Value) -> Described {
    let capacity = guest::capacity();
    let common = json!({
        "templateID": name, "aliases": [name], "names": [name], "public": false, "buildStatus": "ready",
        "cpuCount": capacity.cpus, "memoryMB": capacity.memory >> 20, "diskSizeMB": 0, "envdVersion": ENVD_VERSION,
    });
    [common, details]
        .iter()
        .filter_map(Value::as_object)
        .flat_map(Clone::clone)
        .collect()
}

fn access(record: Record) -> types::Sandbox {
    types::Sandbox {
        sandbox_id: record.id,
        template_id: Some(record.template),
        alias: None,
        client_id: Some("local".into()),
        envd_version: Some(ENVD_VERSION.into()),
        envd_access_token: Some(record.token),
        traffic_access_token: None,
        abx_envd: Some(true),
        domain: Some(DOMAIN.into()),
    }
}

fn listed(record: Record, capacity: guest::Capacity) -> types::ListedSandbox {
    types::ListedSandbox {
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
        disk_size_mb: Some(0),
        envd_version: Some(ENVD_VERSION.into()),
        metadata: Some(record.metadata),
        volume_mounts: Some(Vec::new()),
    }
}
