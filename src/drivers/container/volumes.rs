//! Volumes, each of which is one of the engine's named volumes with our label. Their files can be
//! reached only through a sandbox.

use async_trait::async_trait;
use bollard::{
    models::VolumeCreateRequest,
    query_parameters::{ListVolumesOptions, RemoveVolumeOptions},
};

use super::{
    Sandboxes,
    engine::{label_filter, status_of},
    record::{Container, OWNER_LABEL},
};
use crate::{
    base::{Result, error, messages, values::VolumeRef},
    client::api::types,
    gateway::Volumes,
};

impl Sandboxes {
    fn engine_name(&self, name: &str) -> String {
        format!("abx-{}-{name}", self.owner)
    }

    /// Returns the engine's name of a volume. Mounting one that is missing would create it, without
    /// our label.
    pub async fn existing_volume(&self, name: &str) -> Result<String> {
        let volumes = self.list_volumes().await?;
        match volumes.iter().any(|volume| volume.name == name) {
            true => Ok(self.engine_name(name)),
            false => Err(error::volume_not_found(name)),
        }
    }
}

fn to_api(name: &str) -> types::Volume {
    types::Volume {
        volume_id: name.into(),
        name: name.into(),
        token: None,
    }
}

#[async_trait]
impl Volumes for Sandboxes {
    async fn create_volume(&self, name: &VolumeRef) -> Result<types::Volume> {
        let engine = self.engine()?;
        let request = VolumeCreateRequest {
            name: Some(self.engine_name(name)),
            labels: Some([(OWNER_LABEL.into(), self.owner.clone())].into()),
            ..Default::default()
        };
        // The engine takes a second request for the same name as a success.
        if self.existing_volume(name).await.is_ok() {
            return Err(error::volume_exists(name).with_status(400));
        }
        let created = engine.create_volume(request).await;
        created.map(|_| to_api(name)).map_err(engine.error())
    }

    async fn get_volume(&self, id: &VolumeRef) -> Result<types::Volume> {
        self.existing_volume(id).await.map(|_| to_api(id))
    }

    async fn list_volumes(&self) -> Result<Vec<types::Volume>> {
        let engine = self.engine()?;
        let options = ListVolumesOptions {
            filters: Some(label_filter(OWNER_LABEL, &self.owner)),
        };
        let listed = engine.list_volumes(Some(options)).await;
        let listed = listed.map_err(engine.error())?.volumes.unwrap_or_default();
        let prefix = self.engine_name("");
        let names = listed
            .iter()
            .filter_map(|volume| volume.name.strip_prefix(&prefix));
        let mut volumes: Vec<_> = names.map(to_api).collect();
        volumes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(volumes)
    }

    async fn delete_volume(&self, id: &VolumeRef) -> Result<()> {
        let engine = self.engine()?;
        let name = self.existing_volume(id).await?;
        let mounts_it = |container: &Container| {
            let mut mounts = container.record.volumes.iter();
            mounts.any(|mount| mount.name.as_deref() == Some(id))
        };
        let users = self.list(None).await?.into_iter().filter(mounts_it);
        let users: Vec<_> = users.map(|container| container.record.id).collect();
        if !users.is_empty() {
            return Err(error::volume_in_use(id, users.join(", ")).with_status(409));
        }
        let removed = engine
            .remove_volume(&name, None::<RemoveVolumeOptions>)
            .await;
        match status_of(&removed) {
            Some(409) => {
                Err(error::volume_in_use(id, messages::another_request()).with_status(409))
            }
            _ => removed.map_err(engine.error()),
        }
    }
}
