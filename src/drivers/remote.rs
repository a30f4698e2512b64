//! The driver that forwards every call to a remote E2B-compatible service. `abx serve` uses it to
//! put abx's gateway in front of that service.
//!
//! The service's API key stays in this process, so clients never see it. Newer E2B SDKs create and
//! connect through routes that Alibaba's service lacks, and the gateway lets them use it anyway.

use async_trait::async_trait;
use axum::{extract::Request, response::Response};
use http::StatusCode;

use crate::{
    base::{
        Result, error,
        values::{SandboxRef, TemplateRef, VolumeRef},
    },
    client::{self, Service, api::types},
    gateway::{
        Diagnostics, Driver, Field, Networks, PausedSandboxes, Secrets, Snapshots, TemplateJson,
        Templates, Volumes,
    },
    providers::Feature,
};

pub struct Remote(pub Service);

impl Remote {
    /// Fails for a rule on outgoing traffic that the service would accept and ignore.
    fn check_rules(&self, network: &types::Network) -> Result<()> {
        let requested = [
            ("network.dnsServers", network.dns_servers.is_some()),
            ("network.egressProxy", network.egress_proxy.is_some()),
            (
                "network.rules",
                network.rules.iter().flatten().next().is_some(),
            ),
        ];
        match requested
            .iter()
            .find(|(name, is_set)| *is_set && self.0.lacks_field(name))
        {
            Some((name, _)) => Err(error::feature_missing(self.provider_id(), name)),
            None => Ok(()),
        }
    }
}

#[async_trait]
impl Driver for Remote {
    fn provider_id(&self) -> &str {
        self.0.provider_id()
    }

    fn as_snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }

    fn as_diagnostics(&self) -> Option<&dyn Diagnostics> {
        Some(self)
    }

    fn as_templates(&self) -> Option<&dyn Templates> {
        Some(self)
    }

    fn as_networks(&self) -> Option<&dyn Networks> {
        Some(self)
    }

    fn as_secrets(&self) -> Option<&dyn Secrets> {
        Some(self)
    }

    fn as_volumes(&self) -> Option<&dyn Volumes> {
        self.0.has(Feature::StorageMount).then_some(self)
    }

    fn as_paused_sandboxes(&self) -> Option<&dyn PausedSandboxes> {
        Some(self)
    }

    fn honours(&self, field: Field) -> bool {
        !self.0.lacks_field(field.name())
    }

    async fn create(&self, request: types::NewSandbox) -> Result<types::Sandbox> {
        request
            .network
            .iter()
            .try_for_each(|network| self.check_rules(network))?;
        // The older route, which every service has, does not know this field.
        if request.paused_retention_seconds.is_some() {
            let request = types::NewSandbox {
                secure: None,
                ..request
            };
            return Ok(self.0.api.create_sandbox_v2(&request).await?.into_inner());
        }
        // Always ask for an access token. Without one, anyone who reaches the gateway and learns
        // the id could use the sandbox.
        Ok(self
            .0
            .api
            .create_sandbox(&types::NewSandbox {
                secure: Some(true),
                ..request
            })
            .await?
            .into_inner())
    }

    async fn get(&self, id: &SandboxRef) -> Result<types::SandboxDetail> {
        Ok(self.0.api.get_sandbox(id).await?.into_inner())
    }

    async fn list(&self) -> Result<Vec<types::ListedSandbox>> {
        let page = move |size, token: Option<String>| async move {
            Ok(self
                .0
                .api
                .list_sandboxes(Some(size), None, token.as_deref(), None, None, None, None)
                .await?)
        };
        Ok(client::pages(0, page).await?.0)
    }

    async fn kill(&self, id: &SandboxRef) -> Result<()> {
        Ok(self.0.api.kill_sandbox(id).await.map(drop)?)
    }

    async fn connect(&self, id: &SandboxRef, seconds: i64) -> Result<(types::Sandbox, bool)> {
        let reply = self
            .0
            .api
            .connect_sandbox(
                id,
                &types::Lifetime {
                    timeout: Some(seconds),
                },
            )
            .await?;
        let was_paused = reply.status() == StatusCode::CREATED;
        Ok((reply.into_inner(), was_paused))
    }

    async fn set_timeout(&self, id: &SandboxRef, seconds: i64) -> Result<()> {
        Ok(self
            .0
            .api
            .set_sandbox_timeout(
                id,
                &types::Lifetime {
                    timeout: Some(seconds),
                },
            )
            .await
            .map(drop)?)
    }

    async fn pause(&self, id: &SandboxRef, request: types::PauseRequest) -> Result<()> {
        Ok(self.0.api.pause_sandbox(id, &request).await.map(drop)?)
    }

    async fn forward(&self, id: &SandboxRef, port: u16, request: Request) -> Result<Response> {
        super::relay::relay(
            self.0.transport(),
            &self.0.port_url(id, port, None)?,
            client::routing_headers(id, port),
            request,
        )
        .await
    }
}

#[async_trait]
impl Snapshots for Remote {
    async fn fork(
        &self,
        id: &SandboxRef,
        count: i64,
        seconds: i64,
    ) -> Result<Vec<types::ForkResult>> {
        Ok(self
            .0
            .api
            .fork_sandbox(
                id,
                &types::ForkRequest {
                    count: Some(count),
                    timeout: Some(seconds),
                },
            )
            .await?
            .into_inner())
    }

    async fn create_snapshot(
        &self,
        id: &SandboxRef,
        name: Option<String>,
    ) -> Result<types::Snapshot> {
        let request = types::SnapshotRequest { name, memory: None };
        self.create_snapshot_as_asked(id, request).await
    }

    async fn create_snapshot_as_asked(
        &self,
        id: &SandboxRef,
        request: types::SnapshotRequest,
    ) -> Result<types::Snapshot> {
        if request.memory == Some(false) && !self.honours(Field::Memory) {
            return Err(error::feature_missing(
                self.provider_id(),
                Field::Memory.name(),
            ));
        }
        Ok(self.0.api.create_snapshot(id, &request).await?.into_inner())
    }

    async fn list_snapshots(
        &self,
        of: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<types::Snapshot>> {
        let page = move |size, token: Option<String>| async move {
            Ok(self
                .0
                .api
                .list_snapshots(Some(size), name, token.as_deref(), of)
                .await?)
        };
        Ok(client::pages(0, page).await?.0)
    }
}

#[async_trait]
impl PausedSandboxes for Remote {
    async fn resume(
        &self,
        id: &SandboxRef,
        request: types::ConnectRequest,
    ) -> Result<(types::Sandbox, bool)> {
        let reply = self.0.api.reboot_sandbox(id, &request).await?;
        let was_paused = reply.status() == StatusCode::CREATED;
        Ok((reply.into_inner(), was_paused))
    }

    async fn set_retention(&self, id: &SandboxRef, seconds: Option<i64>) -> Result<()> {
        let request = types::Retention {
            paused_retention_seconds: seconds,
        };
        Ok(self
            .0
            .api
            .set_paused_retention(id, &request)
            .await
            .map(drop)?)
    }
}

#[async_trait]
impl Diagnostics for Remote {
    async fn logs(&self, id: &SandboxRef, start: Option<i64>) -> Result<Vec<types::LogLine>> {
        Ok(self
            .0
            .api
            .get_sandbox_logs(id, start)
            .await?
            .into_inner()
            .logs
            .unwrap_or_default())
    }

    async fn metrics(&self, id: &SandboxRef) -> Result<Vec<types::Metric>> {
        Ok(self.0.api.get_sandbox_metrics(id, None).await?.into_inner())
    }
}

#[async_trait]
impl Templates for Remote {
    async fn list_templates(&self) -> Result<Vec<TemplateJson>> {
        Ok(self.0.api.list_templates(None).await?.into_inner())
    }

    async fn describe_template(&self, name: &str) -> Result<TemplateJson> {
        let name: TemplateRef = name.parse().map_err(|_| error::template_not_found(name))?;
        Ok(self.0.api.get_template(&name).await?.into_inner())
    }

    async fn delete_template(&self, name: &str) -> Result<()> {
        let name: TemplateRef = name.parse().map_err(|_| error::template_not_found(name))?;
        Ok(self.0.api.delete_template(&name).await.map(drop)?)
    }
}

#[async_trait]
impl Networks for Remote {
    async fn update_network(&self, id: &SandboxRef, network: types::Network) -> Result<()> {
        self.check_rules(&network)?;
        Ok(self
            .0
            .api
            .update_network(id, &network.into())
            .await
            .map(drop)?)
    }

    async fn network_log(
        &self,
        id: &SandboxRef,
        start: Option<i64>,
    ) -> Result<Vec<types::NetworkEvent>> {
        Ok(self.0.api.get_network_log(id, start).await?.into_inner())
    }
}

#[async_trait]
impl Secrets for Remote {
    async fn create_secret(&self, request: types::NewSecret) -> Result<types::StoredSecret> {
        Ok(self.0.api.create_secret(&request).await?.into_inner())
    }

    async fn update_secret(
        &self,
        which: &str,
        request: types::SecretUpdate,
    ) -> Result<types::StoredSecret> {
        Ok(self
            .0
            .api
            .update_secret(which, &request)
            .await?
            .into_inner())
    }

    async fn get_secret(&self, which: &str) -> Result<types::StoredSecret> {
        Ok(self.0.api.get_secret(which).await?.into_inner())
    }

    async fn list_secrets(&self) -> Result<Vec<types::StoredSecret>> {
        let page = move |size, token: Option<String>| async move {
            Ok(self
                .0
                .api
                .list_secrets(Some(size), token.as_deref())
                .await?)
        };
        Ok(client::pages(0, page).await?.0)
    }

    async fn delete_secret(&self, which: &str) -> Result<()> {
        Ok(self.0.api.delete_secret(which).await.map(drop)?)
    }
}

#[async_trait]
impl Volumes for Remote {
    async fn create_volume(&self, name: &VolumeRef) -> Result<types::Volume> {
        let name = name.to_string();
        let created = self.0.api.create_volume(&types::NewVolume { name }).await;
        Ok(created?.into_inner())
    }

    async fn get_volume(&self, id: &VolumeRef) -> Result<types::Volume> {
        Ok(self.0.api.get_volume(id).await?.into_inner())
    }

    async fn list_volumes(&self) -> Result<Vec<types::Volume>> {
        Ok(self.0.api.list_volumes().await?.into_inner())
    }

    async fn delete_volume(&self, id: &VolumeRef) -> Result<()> {
        Ok(self.0.api.delete_volume(id).await.map(drop)?)
    }

    /// The service checks the client's token. Our API key is not added.
    async fn volume_content(&self, _id: &VolumeRef, request: Request) -> Result<Response> {
        let headers = http::HeaderMap::new();
        super::relay::relay(self.0.transport(), self.0.api_url(), headers, request).await
    }
}
