//! A plugin as its callers see it: started at the first call, and again after it has died.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, mpsc};

use super::{
    connection::Connection,
    inbox::Parcel,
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

pub struct Host {
    pub plugin: &'static Plugin,
    pub settings: Resolved,
    pub call_limit: Duration,
    pub create_limit: Duration,
    pub startup_limit: Duration,
    core: Map<String, Value>,
    out: Arc<Out>,
    running: Mutex<Option<Running>>,
}

#[derive(Clone)]
struct Running {
    connection: Arc<Connection>,
    /// As its handshake listed them.
    features: Vec<String>,
}

impl Host {
    pub fn new(plugin: &'static Plugin, settings: &Settings, out: Arc<Out>) -> Result<Self> {
        let (resolved, runtime) = (plugin.resolve(settings)?, &plugin.manifest.runtime);
        let (http_timeout, retries): (f64, i64) = (
            settings.parsed(Key::HttpTimeout)?,
            settings.parsed(Key::MaxRetries)?,
        );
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
            call_limit: Duration::from_millis(runtime.call_timeout_ms.unwrap_or(60_000).into()),
            create_limit: Duration::from_secs_f64(http_timeout.max(120.0)),
            startup_limit: Duration::from_millis(
                runtime.startup_timeout_ms.unwrap_or(10_000).into(),
            ),
            core,
            out,
            running: Mutex::default(),
        })
    }

    /// The features that its handshake names, or failing that its manifest.
    pub async fn offered(&self) -> Result<Vec<String>> {
        Ok(self.running().await?.features)
    }

    pub async fn has(&self, feature: Feature) -> Result<bool> {
        let lists = |names: &[String]| names.iter().any(|name| name == feature.name());
        Ok(lists(&self.plugin.manifest.features.supported) && lists(&self.offered().await?))
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        self.call_within(params, self.call_limit).await
    }

    pub async fn call_within<M: Method>(&self, params: M, limit: Duration) -> Result<M::Reply> {
        self.connection_for(M::FEATURE)
            .await?
            .call(params, limit)
            .await
    }

    /// If the notifications stop before the last, the connection knows why.
    pub async fn follow<M: Method<Reply = Started>>(
        &self,
        params: M,
    ) -> Result<(Id, mpsc::UnboundedReceiver<Parcel>, Arc<Connection>)> {
        let connection = self.connection_for(M::FEATURE).await?;
        let (id, parcels) = connection.follow(params, self.call_limit).await?;
        Ok((id, parcels, connection))
    }

    pub async fn stop(&self) {
        if let Some(running) = self.running.lock().await.take() {
            running.connection.stop().await;
        }
    }

    pub fn lacks(&self, what: impl std::fmt::Display) -> crate::base::Error {
        error::feature_missing(self.plugin.id(), what)
    }

    async fn connection_for(&self, feature: Option<Feature>) -> Result<Arc<Connection>> {
        match feature {
            Some(feature) if !self.has(feature).await? => Err(self.lacks(feature.name())),
            _ => Ok(self.running().await?.connection),
        }
    }

    async fn running(&self) -> Result<Running> {
        let mut slot = self.running.lock().await;
        if let Some(running) = slot
            .as_ref()
            .filter(|running| running.connection.is_alive())
        {
            return Ok(running.clone());
        }
        let connection = Connection::start(self.plugin, self.out.clone())?;
        match self.greet(&connection).await {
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

    async fn greet(&self, connection: &Connection) -> Result<Vec<String>> {
        let (id, manifest) = (self.plugin.id(), &self.plugin.manifest);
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
            .call(request, self.startup_limit)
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
