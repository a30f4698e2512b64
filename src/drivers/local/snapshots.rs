//! Forks and snapshots of local sandboxes. For both, the sandbox's supervisor freezes its files into
//! layers (`helper/commit.rs`). A snapshot is a record that names those layers, and a fork is a new
//! sandbox on top of them.

use std::fs::File;

use async_trait::async_trait;
use futures::StreamExt;

use super::{
    BASE_TEMPLATE, Local, connection_details,
    helper::supervisor::{ControlReply, ControlRequest},
    images::Image,
    lifecycle::{Found, Unconfirmed},
    new_record,
    state::{
        root::Root,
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

/// Where a guest of format 1 serves all of its files as a tar archive.
const ARCHIVE_ROUTE: &str = "/abx/archive";
/// How many forks start at a time. A start often waits for the kernel, so several are quicker than one.
const PARALLEL_STARTS: usize = 4;

/// A sandbox's files at one moment.
struct FrozenFiles {
    record: Record,
    root: Root,
    image: Option<Image>,
    /// Holds the files instead of `root`, for a sandbox that has run since before an upgrade.
    archive: Option<File>,
}

impl Local {
    /// Call it with the layers locked, until a record names those that it returns.
    async fn freeze_files(&self, id: &SandboxRef) -> Result<FrozenFiles> {
        let Found {
            record, directory, ..
        } = self.find_running(id).await?;
        if record.format == 1 {
            let archive = tempfile::tempfile_in(&directory).map_err(self.state_error())?;
            let archive = wire::save(&directory, &record, ARCHIVE_ROUTE, archive).await;
            return Ok(FrozenFiles {
                root: Root::default(),
                image: record.image.as_ref().map(Image::flattened),
                archive: Some(archive.map_err(self.state_error())?),
                record,
            });
        }
        match self.control(id, ControlRequest::Commit).await? {
            (record, ControlReply::Committed(root)) => Ok(FrozenFiles {
                root,
                image: record.image.clone(),
                archive: None,
                record,
            }),
            _ => Err(error::sandbox_paused(id)),
        }
    }

    async fn start_copies(
        &self,
        id: &SandboxRef,
        count: i64,
        seconds: i64,
    ) -> Result<Vec<types::ForkResult>> {
        let _layers_lock = self.lock_layers().await?;
        let frozen = self.freeze_files(id).await?;
        let frozen = &frozen;
        let start = |_| async move {
            let fresh = new_record(frozen.record.template.clone(), seconds)?;
            let mut record = Record {
                format: FORMAT,
                id: fresh.id,
                token: fresh.token,
                started_at: fresh.started_at,
                end_at: fresh.end_at,
                timeout: seconds,
                auto_pause: false,
                auto_resume: false,
                auto_pause_drops_memory: false,
                retention: None,
                ingress: frozen.record.ingress.for_copy()?,
                root: frozen.root.clone(),
                image: frozen.image.clone(),
                ..frozen.record.clone()
            };
            // A name identifies one sandbox, so a copy does not inherit it.
            record.metadata.remove(NAME_KEY);
            self.launch(record, frozen.archive.as_ref()).await
        };
        // The copies share one position in an archive, so they must read it one after another.
        let at_a_time = match frozen.archive {
            Some(_) => 1,
            None => PARALLEL_STARTS,
        };
        let copies: Vec<_> = futures::stream::iter(0..count)
            .map(start)
            .buffered(at_a_time)
            .collect()
            .await;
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

    async fn store_snapshot(
        &self,
        id: &SandboxRef,
        name: Option<String>,
    ) -> Result<types::Snapshot> {
        let _layers_lock = self.lock_layers().await?;
        let frozen = self.freeze_files(id).await?;
        let snapshot = Snapshot {
            format: FORMAT,
            id: format!("s{}", random_hex::<10>()?),
            name,
            sandbox: frozen.record.id,
            env: frozen.record.env,
            image: frozen.image,
            startup: frozen.record.startup,
            ids: frozen.archive.is_none().then_some(frozen.record.ids),
            root: frozen.root,
        };
        let added = self.snapshots.add(&snapshot, frozen.archive);
        added.map_err(self.state_error())?;
        Ok(snapshot.to_api())
    }
}

#[async_trait]
impl Snapshots for Local {
    async fn fork(
        &self,
        id: &SandboxRef,
        count: i64,
        seconds: i64,
    ) -> Result<Vec<types::ForkResult>> {
        let copies = self.start_copies(id, count, seconds).await;
        self.remove_unused_layers().await;
        copies
    }

    async fn create_snapshot(
        &self,
        id: &SandboxRef,
        name: Option<String>,
    ) -> Result<types::Snapshot> {
        if let Some(name) = name.as_deref().map(without_default_tag)
            && (name == BASE_TEMPLATE || self.is_template(name)? || self.snapshots.has_id(name))
        {
            return Err(error::invalid_request("name", messages::name_reserved()).with_status(400));
        }
        let snapshot = self.store_snapshot(id, name).await;
        self.remove_unused_layers().await;
        snapshot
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
