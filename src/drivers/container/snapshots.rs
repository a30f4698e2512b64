//! Snapshots and forks. A snapshot is an image that the engine commits from a container, so it has
//! the files and the variables, and no processes. A fork starts from a snapshot that is then deleted.

use async_trait::async_trait;

use super::{
    BASE_TEMPLATE, Sandboxes, connection_details,
    images::{ImageRecord, Kind, without_default_tag},
    record::{Container, Record},
};
use crate::{
    base::{Result, Timestamp, error, messages, secret::random_hex, values::SandboxRef},
    client::{NAME_KEY, api::types},
    gateway::Snapshots,
};

impl Sandboxes {
    async fn snapshot(&self, container: &Container, name: Option<String>) -> Result<ImageRecord> {
        self.check_files_are_stored(container).await?;
        let image = ImageRecord {
            kind: Kind::Snapshot,
            id: format!("s{}", random_hex::<10>()?),
            name,
            source: container.record.id.clone(),
            created_at: Timestamp::now(),
            settings: container.record.image.clone(),
        };
        self.commit(container, &image).await?;
        Ok(image)
    }
}

fn to_api(image: ImageRecord) -> types::Snapshot {
    types::Snapshot {
        snapshot_id: image.id,
        names: Some(image.name.into_iter().collect()),
    }
}

#[async_trait]
impl Snapshots for Sandboxes {
    async fn fork(
        &self,
        id: &SandboxRef,
        count: i64,
        seconds: i64,
    ) -> Result<Vec<types::ForkResult>> {
        let parent = self.find_running(id).await?;
        let image = self.snapshot(&parent, None).await?;
        let mut record = Record {
            is_copy: true,
            timeout: seconds,
            auto_pause: false,
            auto_resume: false,
            ..parent.record
        };
        // A name identifies one sandbox, so a copy does not inherit it.
        record.metadata.remove(NAME_KEY);
        let reference = self.reference(&image);
        let mut copies = Vec::new();
        for _ in 0..count {
            let copy = self
                .launch(&reference, record.clone(), &Default::default())
                .await;
            copies.push(types::ForkResult {
                sandbox: copy
                    .as_ref()
                    .ok()
                    .map(|copy| connection_details(&copy.record)),
                error: copy.err().map(|error| types::Refusal {
                    code: Some(500),
                    message: Some(error.message),
                }),
            });
        }
        if let Err(cause) = self.remove_image(&image).await {
            self.out.warn(messages::snapshot_left(&image.id, cause));
        }
        Ok(copies)
    }

    async fn create_snapshot(
        &self,
        id: &SandboxRef,
        name: Option<String>,
    ) -> Result<types::Snapshot> {
        if let Some(name) = name.as_deref().map(without_default_tag)
            && (name == BASE_TEMPLATE || self.images().await?.iter().any(|image| image.id == name))
        {
            return Err(error::invalid_request("name", messages::name_reserved()).with_status(400));
        }
        let container = self.find_running(id).await?;
        self.snapshot(&container, name).await.map(to_api)
    }

    async fn list_snapshots(
        &self,
        of: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<types::Snapshot>> {
        let mut images = self.images().await?;
        images.retain(|image| {
            image.kind == Kind::Snapshot
                && of.is_none_or(|of| of == image.source)
                && name.is_none_or(|name| image.is_called(name))
        });
        Ok(images.into_iter().map(to_api).collect())
    }
}
