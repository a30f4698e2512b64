//! Manages the process of one provider plugin. [`Host`] starts the process at the first call,
//! performs the `initialize` handshake, and starts it again if it has died. The rest of the plugin
//! driver makes all its calls through `Host`, which refuses those that need a feature the plugin
//! lacks.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, mpsc};

use super::{
    connection::Connection,
    inbox::QueuedNotification,
    protocol::{Id, Initialize, Method, PROTOCOL, Started},
};
use crate::{
    base::{
        Lang, Result, VERSION,
        error::{self, Code},
        messages,
    },
    config::{Key, Settings},
    providers::{
        Feature,
        plugin::{Plugin, manifest::Kind, settings::Resolved},
    },
    ui::Out,
};

/// A plugin and its settings, with its process if that has been started.
pub struct Host {
    pub plugin: &'static Plugin,
    pub settings: Resolved,
    pub call_timeout: Duration,
    pub create_timeout: Duration,
    pub startup_timeout: Duration,
    /// The abx settings that the plugin receives in `initialize`.
    core: Map<String, Value>,
    out: Arc<Out>,
    running: Mutex<Option<Running>>,
}

#[derive(Clone)]
struct Running {
    connection: Arc<Connection>,
    /// The features that the handshake returned.
    features: Vec<String>,
}

impl Host {
    pub fn new(plugin: &'static Plugin, settings: &Settings, out: Arc<Out>) -> Result<Self> {
        let resolved = plugin.resolve(settings)?;
        let runtime = &plugin.manifest.runtime;
        let http_timeout: f64 = settings.parsed(Key::HttpTimeout)?;
        let retries: i64 = settings.parsed(Key::MaxRetries)?;
        let mut core = resolved.inherited.clone();
        core.extend([
            (
                "http_timeout".into(),
                crate::base::values::to_json(&http_timeout)?,
            ),
            ("max_retries".into(), retries.into()),
        ]);
        Ok(Self {
            plugin,
            settings: resolved,
            call_timeout: Duration::from_millis(runtime.call_timeout_ms.unwrap_or(60_000).into()),
            create_timeout: Duration::from_secs_f64(http_timeout.max(120.0)),
            startup_timeout: Duration::from_millis(
                runtime.startup_timeout_ms.unwrap_or(10_000).into(),
            ),
            core,
            out,
            running: Mutex::default(),
        })
    }

    /// Returns the features that the plugin lists in its handshake, or those in its manifest if it
    /// lists none. Starts the plugin if necessary.
    pub async fn features(&self) -> Result<Vec<String>> {
        Ok(self.running().await?.features)
    }

    /// Returns whether both the manifest and the handshake list `feature`.
    pub async fn has(&self, feature: Feature) -> Result<bool> {
        let lists = |names: &[String]| names.iter().any(|name| name == feature.name());
        Ok(lists(&self.plugin.manifest.features.supported) && lists(&self.features().await?))
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        self.call_within(params, self.call_timeout).await
    }

    pub async fn call_within<M: Method>(&self, params: M, limit: Duration) -> Result<M::Reply> {
        self.connection_for(M::FEATURE)
            .await?
            .call(params, limit)
            .await
    }

    /// Starts a process in a sandbox, and returns its id, its notifications and the connection. If
    /// the notifications stop before the exit notification, `Connection::exit_error` says why.
    pub async fn start_process<M: Method<Reply = Started>>(
        &self,
        params: M,
    ) -> Result<(
        Id,
        mpsc::UnboundedReceiver<QueuedNotification>,
        Arc<Connection>,
    )> {
        let connection = self.connection_for(M::FEATURE).await?;
        let (id, notifications) = connection.start_process(params, self.call_timeout).await?;
        Ok((id, notifications, connection))
    }

    pub async fn stop(&self) {
        if let Some(running) = self.running.lock().await.take() {
            running.connection.stop().await;
        }
    }

    /// Returns the error that says that this plugin does not support `what`.
    pub fn unsupported(&self, what: impl std::fmt::Display) -> crate::base::Error {
        error::feature_missing(self.plugin.id(), what)
    }

    async fn connection_for(&self, feature: Option<Feature>) -> Result<Arc<Connection>> {
        match feature {
            Some(feature) if !self.has(feature).await? => Err(self.unsupported(feature.name())),
            _ => Ok(self.running().await?.connection),
        }
    }

    /// Returns the running plugin, after starting it if it has not started or has died.
    async fn running(&self) -> Result<Running> {
        let mut slot = self.running.lock().await;
        if let Some(running) = slot
            .as_ref()
            .filter(|running| running.connection.is_alive())
        {
            return Ok(running.clone());
        }
        let connection = Connection::start(self.plugin, self.out.clone())?;
        match self.handshake(&connection).await {
            Ok(features) => Ok(slot
                .insert(Running {
                    connection,
                    features,
                })
                .clone()),
            Err(error) => {
                connection.stop().await;
                Err(error)
            }
        }
    }

    /// Sends `initialize`, checks the protocol version, and returns the plugin's features.
    async fn handshake(&self, connection: &Connection) -> Result<Vec<String>> {
        let id = self.plugin.id();
        let manifest = &self.plugin.manifest;
        let request = Initialize {
            protocol: PROTOCOL,
            host: json!({"name": "abx", "version": VERSION}),
            provider_id: id.into(),
            config: self.settings.config.clone(),
            core: self.core.clone(),
            locale: if Lang::current() == Lang::Zh {
                "zh"
            } else {
                "en"
            },
            data_dir: self.plugin.data.to_string_lossy().into(),
        };
        let greeting = connection
            .call(request, self.startup_timeout)
            .await
            .map_err(|cause| match cause.code {
                Code::PluginBrokeProtocol | Code::PluginDied | Code::PluginTimedOut
                    if manifest.runtime.kind == Kind::Node =>
                {
                    error::plugin_needs_javascript(id, &manifest.runtime.entry, &cause)
                        .quoting(cause.quoted)
                }
                _ => cause,
            })?;
        if greeting.protocol != PROTOCOL {
            return Err(error::plugin_incompatible(
                id,
                messages::other_protocol(greeting.protocol),
            ));
        }
        Ok(greeting
            .features
            .filter(|names| !names.is_empty())
            .unwrap_or_else(|| manifest.features.supported.clone()))
    }
}
