//! Starts a sandbox in the likeness of another, for `up --from` and `restore`. Both go through a
//! snapshot, because the API's `fork` can give a copy neither a name nor other files.

use super::{
    lifecycle::{self, Lifecycle},
    network,
};
use crate::{
    base::{
        Result, error, messages,
        results::RestoredSandbox,
        values::{Pairs, SandboxRef, TemplateRef},
    },
    client::{LIFETIME, NAME_KEY, api::types},
    context::Context,
    providers::Feature,
    ui::signals::Signals,
};

/// Returns a request for a sandbox of `template` with the metadata, network rules, mounts and limits
/// of `model`.
pub(super) fn request_like(
    model: &types::SandboxDetail,
    template: &str,
    lifecycle: &Lifecycle,
    env: &Pairs,
) -> Result<types::NewSandbox> {
    Ok(types::NewSandbox {
        metadata: model.metadata.clone(),
        network: model.network.clone(),
        allow_internet_access: model.allow_internet_access.or(Some(true)),
        volume_mounts: model
            .volume_mounts
            .clone()
            .filter(|mounts| !mounts.is_empty()),
        abx_machine: model.abx_machine.clone(),
        ..lifecycle::request(template, lifecycle, env)?
    })
}

/// Takes a snapshot of `source`, runs `create` with its id and the source's description, and deletes
/// the snapshot again.
pub(super) async fn with_snapshot_of<T>(
    ctx: &Context,
    source: &SandboxRef,
    create: impl AsyncFnOnce(&str, &types::SandboxDetail) -> Result<T>,
) -> Result<T> {
    ctx.require(Feature::SandboxSnapshot)?;
    let api = &ctx.service()?.api;
    // Only a running sandbox can be saved, so a paused one is woken.
    lifecycle::connect(ctx, source).await?;
    let model = lifecycle::describe(ctx, source).await?;
    let work = async {
        let saved = api
            .create_snapshot(source, &types::SnapshotRequest::default())
            .await;
        let snapshot = saved
            .map_err(|failure| lifecycle::about_sandbox(failure, source))?
            .into_inner();
        let created = create(&snapshot.snapshot_id, &model).await;
        if let Err(cause) = api.delete_template(&snapshot.snapshot_id).await {
            ctx.out.warn(messages::snapshot_left(
                &snapshot.snapshot_id,
                crate::base::Error::from(cause),
            ));
        }
        created
    };
    Signals::listen()?.shield(work).await
}

/// Replaces a sandbox with a new one from `snapshot`. The old one is removed only once the new one
/// answers, so a failure leaves it as it was.
pub async fn restore(
    ctx: &Context,
    sandbox: &SandboxRef,
    snapshot: &TemplateRef,
) -> Result<RestoredSandbox> {
    let old = lifecycle::describe(ctx, sandbox).await?;
    // Any template would do for a create, but a mistaken name must not cost the sandbox its files.
    let service = ctx.service()?;
    let named = service
        .api
        .list_snapshots(Some(1), Some(snapshot), None, None)
        .await?;
    if named.is_empty() {
        return Err(error::snapshot_not_found(snapshot));
    }
    let time_left = old.end_at.unwrap_or_default().time_left().as_secs() as i64;
    let old_lifecycle = old.lifecycle.clone().unwrap_or_default();
    let lifecycle = Lifecycle {
        timeout: Some(time_left.max(LIFETIME)),
        on_timeout: old_lifecycle.on_timeout.filter(|action| action == "pause"),
        auto_resume: old_lifecycle.auto_resume == Some(true),
    };
    let request = request_like(&old, snapshot, &lifecycle, &Pairs::new())?;
    let replace = async {
        let created = network::create_checked(ctx, &request).await?;
        if let Err(failure) = service.sandbox(&created)?.wait_until_started().await {
            lifecycle::remove(ctx, &created.sandbox_id).await?;
            return Err(failure);
        }
        let both_exist =
            || messages::sandboxes_exist(format_args!("{sandbox} {}", created.sandbox_id));
        lifecycle::remove(ctx, sandbox)
            .await
            .map_err(|failure| failure.noting(both_exist()))?;
        Ok(created)
    };
    let created = Signals::listen()?.shield(replace).await?;
    let name = old
        .metadata
        .and_then(|mut metadata| metadata.remove(NAME_KEY));
    if let Some(name) = &name {
        super::up::wait_until_listed(ctx, name, &created).await?;
    }
    Ok(RestoredSandbox {
        sandbox_id: created.sandbox_id,
        previous_sandbox_id: sandbox.to_string(),
        name,
    })
}
