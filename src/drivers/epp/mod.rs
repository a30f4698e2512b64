//! The driver for provider plugins. A plugin is a child process that speaks EPP/1, a JSON-RPC
//! protocol on its stdin and stdout. The gateway (abx's implementation of the E2B HTTP API) calls
//! [`PluginDriver`], which answers from the sandbox records that the plugin returns.
//!
//! Commands and files normally go to envd, the daemon inside an E2B sandbox. This driver emulates
//! envd with calls to the plugin, unless the sandbox's record gives the URL of a real envd. In that
//! case, called hybrid mode, it relays the requests there.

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

use async_trait::async_trait;
use axum::{extract::Request, response::Response};
use http::{HeaderMap, HeaderName};

use self::protocol::{self as epp, Record};
pub use self::{connection::stop_all, host::Host};
use super::{emulated_envd, relay::relay};
use crate::{
    base::{
        Error, Result, Secret, Timestamp,
        digest::sha256,
        error::{self, Code},
        locked, messages,
        values::SandboxRef,
    },
    client::{ENVD_PORT, LIFETIME, TEXT_ONLY_CLIENT, TOKEN_HEADER, Transport, api::types},
    gateway::{self, Driver},
    providers::Feature,
};

/// The version reported for the emulated envd. It is the first to which clients upload raw bytes,
/// and no client expects more of it than EPP/1 can do.
const EMULATED_ENVD_VERSION: &str = "0.5.7";
/// The version reported for a real envd, because a record does not give one. Clients treat this
/// version the most cautiously.
const HYBRID_ENVD_VERSION: &str = "0.5.2";
/// A time in the year 9999, reported when a sandbox's deadline is unknown. The API has no other way
/// to say so.
const NO_DEADLINE_MILLIS: i64 = 253_370_764_800_000;
const PAGE_SIZE: usize = 10_000;
const MAX_PAGES: usize = 1000;

pub struct PluginDriver {
    host: Arc<Host>,
    /// The routes of the emulated envd.
    envd: axum::Router,
    /// The HTTP client for requests to a real envd and to a sandbox's ports.
    transport: Transport,
    /// The secret from which each sandbox's access token is derived, since a plugin need not supply
    /// tokens.
    token_seed: Secret,
    cache: Mutex<HashMap<String, CachedSandbox>>,
    /// Whether the plugin has turned out not to have `sandbox.connect`. We then use `sandbox.get`.
    lacks_connect: Mutex<bool>,
}

/// What the driver remembers about a sandbox between calls.
#[derive(Clone, Default)]
struct CachedSandbox {
    /// The URL and the access token of the sandbox's real envd, in hybrid mode.
    envd: Option<(String, Option<Secret>)>,
    /// The last expiry time that the plugin reported or that we set.
    deadline: Option<Timestamp>,
}

impl PluginDriver {
    pub fn new(host: Host, transport: Transport) -> Result<Self> {
        let host = Arc::new(host);
        let token_seed = Secret::random("")?;
        Ok(Self {
            envd: envd::routes(host.clone()),
            host,
            transport,
            token_seed,
            cache: Mutex::default(),
            lacks_connect: false.into(),
        })
    }

    /// Returns a client timeout that is longer than any one request can take, so that the plugin's
    /// own timeouts always expire first.
    pub fn min_timeout(&self) -> Duration {
        self.host.startup_timeout + self.host.create_timeout + self.host.call_timeout * 4
    }

    fn token(&self, id: &str) -> Secret {
        Secret::new(sha256(
            format!("{}{id}", self.token_seed.expose()).as_bytes(),
        ))
    }

    /// Merges `record` into the cache, and returns the sandbox's updated entry.
    fn update_cache(&self, record: &Record) -> CachedSandbox {
        let mut cache = locked(&self.cache);
        let entry = cache.entry(record.sandbox_id.clone()).or_default();
        // Keep the earlier URL if this record has none. A plugin may give it only in reply to
        // `connect`.
        entry.envd = envd_url(record)
            .map(|url| (url, record.envd_access_token.clone()))
            .or(entry.envd.take());
        entry.deadline = epp::time(record.expires_at.as_ref()).or(entry.deadline);
        entry.clone()
    }

    async fn get_record(&self, id: &SandboxRef) -> Result<Record> {
        self.check_record(
            id,
            self.host
                .call(epp::Get {
                    sandbox_id: id.to_string(),
                })
                .await,
        )
    }

    /// Returns the record in `reply`, provided that it is for sandbox `id` and the sandbox has not
    /// ended.
    fn check_record(&self, id: &SandboxRef, reply: Result<Record>) -> Result<Record> {
        match reply.map_err(not_found_for(id))? {
            record if record.sandbox_id != **id => {
                Err(self.protocol_error(messages::other_sandbox()))
            }
            record if state(&record).is_none() => Err(error::sandbox_not_found(id)),
            record => Ok(record),
        }
    }

    fn protocol_error(&self, problem: String) -> Error {
        error::plugin_broke_protocol(self.host.plugin.id(), problem)
    }

    /// Converts a record into the API's reply to `create` and `connect`, and caches it.
    fn to_sandbox(&self, record: &Record) -> types::Sandbox {
        let (client, version) = match self.update_cache(record).envd {
            Some(_) => (self.host.plugin.id(), HYBRID_ENVD_VERSION),
            None => (TEXT_ONLY_CLIENT, EMULATED_ENVD_VERSION),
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

    /// Converts a record into an entry of the API's sandbox list, and caches it.
    fn to_listed(&self, record: &Record) -> types::ListedSandbox {
        let types::Sandbox {
            sandbox_id,
            template_id,
            client_id,
            envd_version,
            ..
        } = self.to_sandbox(record);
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
                epp::time(record.expires_at.as_ref())
                    .unwrap_or(Timestamp::from_millis(NO_DEADLINE_MILLIS)),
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
            paused_retention_seconds: None,
            expires_at: None,
        }
    }

    /// Relays a request to the URL that the plugin gives for `port`. Our own access token is
    /// removed from the request first.
    async fn forward_to_port(
        &self,
        id: &SandboxRef,
        port: u16,
        mut request: Request,
    ) -> Result<Response> {
        let address = self
            .host
            .call(epp::PortUrl {
                sandbox_id: id.to_string(),
                port,
            })
            .await
            .map_err(not_found_for(id))?;
        let header = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, value.try_into().ok()?))
        };
        let headers: Option<HeaderMap> =
            address.headers.into_iter().flatten().map(header).collect();
        let headers = headers.ok_or_else(|| self.protocol_error(messages::not_header_text()))?;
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

#[async_trait]
impl Driver for PluginDriver {
    fn provider_id(&self) -> &str {
        self.host.plugin.id()
    }

    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox> {
        let has_rules = |network: &types::Network| {
            serde_json::json!(network)
                .as_object()
                .is_some_and(|rules| !rules.is_empty())
        };
        let unsupported_options = [
            (request.auto_pause == Some(true), "autoPause"),
            (request.abx_machine.is_some(), "abxMachine"),
            (
                request.allow_internet_access == Some(false)
                    || request.network.as_ref().is_some_and(has_rules),
                "network",
            ),
        ];
        if let Some((_, option)) = unsupported_options
            .iter()
            .find(|(is_requested, _)| *is_requested)
        {
            return Err(self.host.unsupported(option));
        }
        let seconds = request.timeout.unwrap_or(LIFETIME);
        let limit = self.host.create_timeout;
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
            return Err(self.protocol_error(problem));
        }
        locked(&self.cache)
            .entry(record.sandbox_id.clone())
            .or_default()
            .deadline = Some(Timestamp::in_seconds(seconds));
        Ok(self.to_sandbox(&record))
    }

    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail> {
        Ok(gateway::detail(
            self.to_listed(&self.get_record(id).await?),
            self.token(id),
        ))
    }

    async fn list(&self) -> Result<Vec<types::ListedSandbox>> {
        let mut listed = Vec::new();
        let mut cursor = None;
        let mut seen = HashSet::new();
        loop {
            let page = self
                .host
                .call(epp::List {
                    limit: PAGE_SIZE,
                    cursor,
                })
                .await?;
            listed.extend(
                page.sandboxes
                    .iter()
                    .filter(|record| state(record).is_some())
                    .map(|record| self.to_listed(record)),
            );
            cursor = page.next.filter(|next| next != "");
            match &cursor {
                None => return Ok(listed),
                Some(next) if !seen.insert(next.to_string()) || seen.len() > MAX_PAGES => {
                    return Err(self.protocol_error(messages::pages_repeat()));
                }
                Some(_) => {}
            }
        }
    }

    async fn kill(&self, id: &SandboxRef) -> Result<()> {
        locked(&self.cache).remove(&**id);
        self.host
            .call(epp::Kill {
                sandbox_id: id.to_string(),
            })
            .await
            .map(drop)
            .map_err(not_found_for(id))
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
            Some(reply) => self.check_record(id, reply)?,
            None => {
                *locked(&self.lacks_connect) = true;
                self.get_record(id).await?
            }
        };
        let was_paused = state(&record) == Some("paused");
        if was_paused {
            self.host
                .call(epp::Resume {
                    sandbox_id: id.to_string(),
                })
                .await
                .map_err(not_found_for(id))?;
            record = self.get_record(id).await?;
        }
        // Extend the deadline only if it is known and more than 5 seconds too early. Setting an
        // unknown deadline might shorten it, and a smaller difference is not worth a call.
        let expires_sooner = self
            .update_cache(&record)
            .deadline
            .is_some_and(|deadline| deadline < Timestamp::in_seconds(seconds - 5));
        let sandbox = self.to_sandbox(&record);
        if expires_sooner && self.host.has(Feature::SandboxTimeout).await? {
            self.set_timeout(id, seconds).await?;
        }
        Ok((sandbox, was_paused))
    }

    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()> {
        self.host
            .call(epp::SetTimeout {
                sandbox_id: id.to_string(),
                timeout: seconds,
            })
            .await
            .map_err(not_found_for(id))?;
        locked(&self.cache)
            .entry(id.to_string())
            .and_modify(|cached| cached.deadline = Some(Timestamp::in_seconds(seconds)));
        Ok(())
    }

    async fn pause(&self, id: &SandboxRef, _: types::PauseRequest) -> Result<()> {
        if state(&self.get_record(id).await?) == Some("paused") {
            return Err(error::sandbox_paused(id));
        }
        self.host
            .call(epp::Pause {
                sandbox_id: id.to_string(),
            })
            .await
            .map(drop)
            .map_err(not_found_for(id))
    }

    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response> {
        if port != ENVD_PORT {
            return self.forward_to_port(id, port, request).await;
        }
        if let Some(refusal) = gateway::reject_unauthorized(&request, &self.token(id)) {
            return Ok(refusal);
        }
        let cached = locked(&self.cache).get(&**id).cloned();
        match cached.ok_or_else(|| error::sandbox_not_found(id))?.envd {
            None => Ok(emulated_envd::serve(&self.envd, id, request).await),
            Some((url, token)) => {
                let mut request = request;
                let name = HeaderName::from_static(TOKEN_HEADER);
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

/// Returns the API's name for the sandbox's state. Returns `None` if the sandbox has ended, which
/// the API reports as not found.
fn state(record: &Record) -> Option<&str> {
    match record.status.as_deref() {
        Some("stopping" | "stopped") => None,
        Some(state @ ("creating" | "paused" | "error")) => Some(state),
        _ => Some("running"),
    }
}

/// Returns the URL of the sandbox's real envd, if the record has one.
fn envd_url(record: &Record) -> Option<String> {
    let is_http = |url: &&String| url.starts_with("http://") || url.starts_with("https://");
    [&record.envd_url, &record.url]
        .into_iter()
        .flatten()
        .find(is_http)
        .cloned()
}

/// Asks the plugin for a port's URL. Also returns the names of the headers that a request needs.
pub async fn port_url(host: &Host, id: &SandboxRef, port: u16) -> Result<(String, Vec<String>)> {
    let address = host
        .call(epp::PortUrl {
            sandbox_id: id.to_string(),
            port,
        })
        .await
        .map_err(not_found_for(id))?;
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

/// Returns a function that turns a 404 error into "sandbox not found" for `id`.
fn not_found_for(id: &SandboxRef) -> impl Fn(Error) -> Error {
    move |error| error.on_status(404, || error::sandbox_not_found(id))
}
