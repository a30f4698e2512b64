//! Forks and snapshots of local sandboxes. Both start from an archive of the sandbox's files, which
//! the guest (its pid 1) writes. `state/snapshots.rs` stores a snapshot's archive and record.

use async_trait::async_trait;

use super::{
    BASE_TEMPLATE, Local, connection_details, guest, images,
    lifecycle::{Found, Unconfirmed},
    new_record,
    state::{
        snapshots::{Snapshot, without_default_tag},
        store::{FORMAT, Record},
    },
    wire,
};
use crate::{
    base::{Result, error, messages, secret::random_hex, values::SandboxRef},
    client::{NAME_KEY, api::types},
    gateway::Snapshots,
};

#[async_trait]
impl Snapshots for Local {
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
        } = self.find_running(id).await?;
        let archive = tempfile::tempfile_in(&directory).map_err(self.state_error())?;
        let archive = wire::save(&directory, &original, guest::ARCHIVE_ROUTE, archive)
            .await
            .map_err(self.state_error())?;
        let mut copies = Vec::new();
        for _ in 0..count {
            let mut metadata = original.metadata.clone();
            let env = original.env.clone();
            let network = original.network.clone();
            // A name identifies one sandbox, so a copy does not inherit it.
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
                sandbox: Some(connection_details(record)),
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

    async fn create_snapshot(
        &self,
        id: &SandboxRef,
        name: Option<String>,
    ) -> Result<types::Snapshot> {
        if let Some(name) = name.as_deref().map(without_default_tag)
            && (name == BASE_TEMPLATE
                || self.template(name)?.is_some()
                || self.snapshots.has_id(name))
        {
            return Err(error::invalid_request("name", messages::name_reserved()).with_status(400));
        }
        let Found {
            record, directory, ..
        } = self.find_running(id).await?;
        let id = format!("s{}", random_hex::<10>()?);
        let sandbox = record.id.clone();
        let env = record.env.clone();
        let image = record.image.as_ref().map(images::Image::flattened);
        let snapshot = Snapshot {
            format: FORMAT,
            id,
            name,
            sandbox,
            env,
            image,
        };
        let write_archive = |file| wire::save(&directory, &record, guest::ARCHIVE_ROUTE, file);
        self.snapshots
            .add(&snapshot, write_archive)
            .await
            .map_err(self.state_error())?;
        Ok(snapshot.to_api())
    }

    async fn list_snapshots(
        &self,
        of: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<types::Snapshot>> {
        let mut found = self.snapshots.all().map_err(self.state_error())?;
        found.retain(|snapshot| {
            of.is_none_or(|of| of == snapshot.sandbox)
                && name.is_none_or(|name| snapshot.matches_id_or_name(name))
        });
        Ok(found.iter().map(Snapshot::to_api).collect())
    }
}
