//! The driver for plugins that speak EPP/1. It answers the platform API from their records. It
//! stands in for envd too, unless a record names a real one, which is hybrid mode.

mod connection;
mod envd;
mod faults;
mod files;
mod host;
mod inbox;
mod launch;
mod processes;
pub mod protocol;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{extract::Request, response::Response};
use http::{HeaderMap, HeaderName};

use self::protocol::{self as epp, Record};
pub use self::{connection::stop_all, host::Host};
use super::relay;
use crate::{
    base::{
        Error, Result, Secret, Timestamp,
        digest::sha256,
        error::{self, Code},
        locked, messages,
        values::SandboxRef,
    },
    client::{ENVD_PORT, LIFETIME, TEXT_ONLY_CLIENT, TOKEN_HEADER, Transport, api::types},
    gateway::{self, Described, Driver},
    providers::Feature,
};

/// The first whose clients upload plain bytes, and from which none expects more than EPP/1 has.
const OWN_ENVD: &str = "0.5.7";
/// A record does not say, and this one gets the most careful treatment.
const FOREIGN_ENVD: &str = "0.5.2";
/// The API has no way to say that a sandbox has no known deadline. This is in the year 9999.
const NEVER: i64 = 253_370_764_800_000;
const PAGE: usize = 10_000;
const MOST_PAGES: usize = 1000;

pub struct PluginDriver {
    host: Arc<Host>,
    envd: axum::Router,
    /// For a real envd, and for ports.
    transport: Transport,
    /// Each sandbox's token is made from it, since a plugin need not have any.
    seed: Secret,
    known: Mutex<HashMap<String, Known>>,
    lacks_connect: Mutex<bool>,
}

#[derive(Clone, Default)]
struct Known {
    /// Its URL and token.
    envd: Option<(String, Option<Secret>)>,
    /// The last that the plugin named or was given.
    deadline: Option<Timestamp>,
}

impl PluginDriver {
    pub fn new(host: Host, transport: Transport) -> Result<Self> {
        let (host, seed) = (Arc::new(host), Secret::random("")?);
        Ok(Self {
            envd: envd::routes(host.clone()),
            host,
            transport,
            seed,
            known: Mutex::default(),
            lacks_connect: false.into(),
        })
    }

    /// Longer than any one request can take, so that the plugin's own deadlines are the ones met.
    pub fn min_timeout(&self) -> Duration {
        self.host.startup_limit + self.host.create_limit + self.host.call_limit * 4
    }

    fn token(&self, id: &str) -> Secret {
        Secret::new(sha256(format!("{}{id}", self.seed.expose()).as_bytes()))
    }

    fn learn(&self, record: &Record) -> Known {
        let mut known = locked(&self.known);
        let entry = known.entry(record.sandbox_id.clone()).or_default();
        // A plugin may name the envd in its answer to `connect` alone.
        entry.envd = envd_url(record)
            .map(|url| (url, record.envd_access_token.clone()))
            .or(entry.envd.take());
        entry.deadline = epp::time(record.expires_at.as_ref()).or(entry.deadline);
        entry.clone()
    }

    async fn record(&self, id: &SandboxRef) -> Result<Record> {
        self.checked(
            id,
            self.host
                .call(epp::Get {
                    sandbox_id: id.to_string(),
                })
                .await,
        )
    }

    fn checked(&self, id: &SandboxRef, reply: Result<Record>) -> Result<Record> {
        match reply.map_err(about(id))? {
            record if record.sandbox_id != **id => Err(self.violation(messages::other_sandbox())),
            record if state(&record).is_none() => Err(error::sandbox_not_found(id)),
            record => Ok(record),
        }
    }

    fn violation(&self, problem: String) -> Error {
        error::plugin_broke_protocol(self.host.plugin.id(), problem)
    }

    fn access(&self, record: &Record) -> types::Sandbox {
        let (client, version) = match self.learn(record).envd {
            Some(_) => (self.host.plugin.id(), FOREIGN_ENVD),
            None => (TEXT_ONLY_CLIENT, OWN_ENVD),
        };
        types::Sandbox {
            sandbox_id: record.sandbox_id.clone(),
            template_id: Some(record.template.clone().unwrap_or_default()),
            alias: None,
            client_id: Some(client.into()),
            envd_version: Some(version.into()),
            envd_access_token: Some(self.token(&record.sandbox_id)),
            traffic_access_token: None,
            abx_envd: None,
            domain: Some(gateway::DOMAIN.into()),
        }
    }

    fn listed(&self, record: &Record) -> types::ListedSandbox {
        let types::Sandbox {
            sandbox_id,
            template_id,
            client_id,
            envd_version,
            ..
        } = self.access(record);
        let text = |value: &serde_json::Value| {
            value.as_str().map_or_else(|| value.to_string(), Into::into)
        };
        types::ListedSandbox {
            sandbox_id,
            template_id,
            client_id,
            envd_version,
            alias: None,
            started_at: Some(epp::time(record.created_at.as_ref()).unwrap_or_default()),
            end_at: Some(
                epp::time(record.expires_at.as_ref()).unwrap_or(Timestamp::from_millis(NEVER)),
            ),
            state: state(record).map(Into::into),
            cpu_count: Some(0.0),
            memory_mb: Some(0),
            disk_size_mb: Some(0),
            metadata: Some(
                record
                    .metadata
                    .iter()
                    .flatten()
                    .map(|(key, value)| (key.clone(), text(value)))
                    .collect(),
            ),
            volume_mounts: Some(Vec::new()),
        }
    }

    async fn port(&self, id: &SandboxRef, port: u16, mut request: Request) -> Result<Response> {
        let address = self
            .host
            .call(epp::PortUrl {
                sandbox_id: id.to_string(),
                port,
            })
            .await
            .map_err(about(id))?;
        let header = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, value.try_into().ok()?))
        };
        let headers: Option<HeaderMap> =
            address.headers.into_iter().flatten().map(header).collect();
        let headers = headers.ok_or_else(|| self.violation(messages::not_header_text()))?;
        if request
            .headers()
            .get(TOKEN_HEADER)
            .is_some_and(|offered| self.token(id).matches(offered.as_bytes()))
        {
            request.headers_mut().remove(TOKEN_HEADER);
        }
        let response = relay(&self.transport, &address.url, headers, request).await;
        response.map_err(|cause| {
            if cause.code == Code::CannotConnect {
                gateway::port_closed(port, id)
            } else {
                cause
            }
        })
    }
}

impl Driver for PluginDriver {
    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox> {
        let has_rules = |network: &types::Network| {
            serde_json::json!(network)
                .as_object()
                .is_some_and(|rules| !rules.is_empty())
        };
        let asked = [
            (request.auto_pause == Some(true), "autoPause"),
            (
                request
                    .volume_mounts
                    .is_some_and(|mounts| !mounts.is_empty()),
                "volumeMounts",
            ),
            (
                request.allow_internet_access == Some(false)
                    || request.network.as_ref().is_some_and(has_rules),
                "network",
            ),
        ];
        if let Some((_, option)) = asked.iter().find(|(is_asked, _)| *is_asked) {
            return Err(self.host.lacks(option));
        }
        let (seconds, limit) = (request.timeout.unwrap_or(LIFETIME), self.host.create_limit);
        let create = epp::Create {
            template: request.template_id,
            timeout: seconds,
            metadata: request.metadata.unwrap_or_default(),
            envs: request.env_vars.unwrap_or_default(),
            cpu: None,
            memory: None,
            disk: None,
            gpu: None,
            request_timeout: limit.as_secs(),
            options: self.host.settings.options.clone(),
        };
        let record = self.host.call_within(create, limit).await?;
        if let Err(problem) = record.sandbox_id.parse::<SandboxRef>() {
            _ = self
                .host
                .call(epp::Kill {
                    sandbox_id: record.sandbox_id,
                })
                .await;
            return Err(self.violation(problem));
        }
        locked(&self.known)
            .entry(record.sandbox_id.clone())
            .or_default()
            .deadline = Some(Timestamp::in_seconds(seconds));
        Ok(self.access(&record))
    }

    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail> {
        Ok(gateway::detail(
            self.listed(&self.record(id).await?),
            self.token(id),
        ))
    }

    async fn list(&self) -> Result<Vec<types::ListedSandbox>> {
        let (mut listed, mut cursor, mut seen) = (Vec::new(), None, HashSet::new());
        loop {
            let page = self
                .host
                .call(epp::List {
                    limit: PAGE,
                    cursor,
                })
                .await?;
            listed.extend(
                page.sandboxes
                    .iter()
                    .filter(|record| state(record).is_some())
                    .map(|record| self.listed(record)),
            );
            cursor = page.next.filter(|next| next != "");
            match &cursor {
                None => return Ok(listed),
                Some(next) if !seen.insert(next.to_string()) || seen.len() > MOST_PAGES => {
                    return Err(self.violation(messages::pages_repeat()));
                }
                Some(_) => {}
            }
        }
    }

    async fn kill(&self, id: &SandboxRef) -> Result<()> {
        locked(&self.known).remove(&**id);
        self.host
            .call(epp::Kill {
                sandbox_id: id.to_string(),
            })
            .await
            .map(drop)
            .map_err(about(id))
    }

    async fn connect(&self, id: &SandboxRef, seconds: i64) -> Result<(types::Sandbox, bool)> {
        let lacks_connect = *locked(&self.lacks_connect);
        let reply = if lacks_connect {
            None
        } else {
            Some(
                self.host
                    .call(epp::Connect {
                        sandbox_id: id.to_string(),
                    })
                    .await,
            )
        };
        let mut record = match reply.filter(|reply| {
            !reply
                .as_ref()
                .is_err_and(|error| error.has_status(faults::UNKNOWN_METHOD))
        }) {
            Some(reply) => self.checked(id, reply)?,
            None => {
                *locked(&self.lacks_connect) = true;
                self.record(id).await?
            }
        };
        let is_woken = state(&record) == Some("paused");
        if is_woken {
            self.host
                .call(epp::Resume {
                    sandbox_id: id.to_string(),
                })
                .await
                .map_err(about(id))?;
            record = self.record(id).await?;
        }
        // A deadline that is not known might be shortened, and one that is nearly right is not worth a call.
        let is_near = self
            .learn(&record)
            .deadline
            .is_some_and(|deadline| deadline < Timestamp::in_seconds(seconds - 5));
        let access = self.access(&record);
        if is_near && self.host.has(Feature::SandboxTimeout).await? {
            self.set_timeout(id, seconds).await?;
        }
        Ok((access, is_woken))
    }

    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()> {
        self.host
            .call(epp::SetTimeout {
                sandbox_id: id.to_string(),
                timeout: seconds,
            })
            .await
            .map_err(about(id))?;
        locked(&self.known)
            .entry(id.to_string())
            .and_modify(|known| known.deadline = Some(Timestamp::in_seconds(seconds)));
        Ok(())
    }

    async fn pause(&self, id: &SandboxRef, _: types::PauseRequest) -> Result<()> {
        if state(&self.record(id).await?) == Some("paused") {
            return Err(error::sandbox_paused(id));
        }
        self.host
            .call(epp::Pause {
                sandbox_id: id.to_string(),
            })
            .await
            .map(drop)
            .map_err(about(id))
    }

    async fn fork(&self, _: &SandboxRef, _: i64, _: i64) -> Result<Vec<types::ForkResult>> {
        Err(self.host.lacks(Feature::SandboxSnapshot.name()))
    }

    async fn logs(&self, _: &SandboxRef, _: Option<i64>) -> Result<Vec<types::LogLine>> {
        Err(self.host.lacks(Feature::SandboxObserve.name()))
    }

    async fn metrics(&self, _: &SandboxRef) -> Result<Vec<types::Metric>> {
        Err(self.host.lacks(Feature::SandboxObserve.name()))
    }

    async fn snapshot(&self, _: &SandboxRef, _: Option<String>) -> Result<types::Snapshot> {
        Err(self.host.lacks(Feature::SandboxSnapshot.name()))
    }

    async fn snapshots(&self, _: Option<&str>, _: Option<&str>) -> Result<Vec<types::Snapshot>> {
        Err(self.host.lacks(Feature::SandboxSnapshot.name()))
    }

    async fn templates(&self) -> Result<Vec<Described>> {
        Err(self.host.lacks(Feature::TemplatesRead.name()))
    }

    async fn describe_template(&self, _: &str) -> Result<Described> {
        Err(self.host.lacks(Feature::TemplatesRead.name()))
    }

    async fn delete_template(&self, _: &str) -> Result<()> {
        Err(self.host.lacks(Feature::TemplatesBuild.name()))
    }

    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response> {
        if port != ENVD_PORT {
            return self.port(id, port, request).await;
        }
        if let Some(refusal) = gateway::refuse_admission(&request, &self.token(id)) {
            return Ok(refusal);
        }
        let known = locked(&self.known).get(&**id).cloned();
        match known.ok_or_else(|| error::sandbox_not_found(id))?.envd {
            None => Ok(envd::serve(&self.envd, id, request).await),
            Some((url, token)) => {
                let (mut request, name) = (request, HeaderName::from_static(TOKEN_HEADER));
                request.headers_mut().remove(&name);
                let headers = token
                    .as_ref()
                    .and_then(Secret::to_header)
                    .map(|token| (name, token));
                relay(
                    &self.transport,
                    &url,
                    headers.into_iter().collect(),
                    request,
                )
                .await
            }
        }
    }
}

/// `None` for a sandbox that has ended, which the API knows as not found.
fn state(record: &Record) -> Option<&str> {
    match record.status.as_deref() {
        Some("stopping" | "stopped") => None,
        Some(state @ ("creating" | "paused" | "error")) => Some(state),
        _ => Some("running"),
    }
}

fn envd_url(record: &Record) -> Option<String> {
    let is_http = |url: &&String| url.starts_with("http://") || url.starts_with("https://");
    [&record.envd_url, &record.url]
        .into_iter()
        .flatten()
        .find(is_http)
        .cloned()
}

/// The URL that the plugin gives a port, and the names of the headers that it wants there.
pub async fn port_url(host: &Host, id: &SandboxRef, port: u16) -> Result<(String, Vec<String>)> {
    let address = host
        .call(epp::PortUrl {
            sandbox_id: id.to_string(),
            port,
        })
        .await
        .map_err(about(id))?;
    if !reqwest::Url::parse(&address.url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
    {
        return Err(error::malformed_reply(messages::not_a_web_url()));
    }
    Ok((
        address.url,
        address
            .headers
            .into_iter()
            .flatten()
            .map(|(name, _)| name)
            .collect(),
    ))
}

fn about(id: &SandboxRef) -> impl Fn(Error) -> Error {
    move |error| error.on_status(404, || error::sandbox_not_found(id))
}
