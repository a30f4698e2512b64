//! The MCP tools that save, restore and fork a sandbox's files. A checkpoint is a snapshot that
//! belongs to one client, and is deleted when that client leaves.

use super::Caller;
use crate::{
    base::{
        Result, error, locked,
        results::{ToolCheckpoint, ToolCopy},
        values::{SandboxRef, TemplateRef},
    },
    client::{Sandbox, api::types},
    context::Context,
    ops::{sandbox::copies, workspace},
};

/// How many checkpoints a client has at most. A further one replaces the oldest.
const MAX_CHECKPOINTS: usize = 20;

pub(super) struct Checkpoint {
    /// The snapshot's id.
    pub id: String,
    /// The baseline that its workspace started from, if it has one.
    baseline: Option<String>,
}

pub async fn checkpoint(
    ctx: &Context,
    caller: &Caller,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolCheckpoint> {
    let save = async |sandbox: &Sandbox| {
        let baseline = workspace::baseline_id(ctx, &sandbox.id).await?;
        let request = types::SnapshotRequest::default();
        let saved = ctx
            .service()?
            .api
            .create_snapshot(&sandbox.id, &request)
            .await?;
        let id = saved.into_inner().snapshot_id;
        Ok(Checkpoint { id, baseline })
    };
    let (checkpoint, notice) = caller
        .with_sandbox_uncancelled(ctx, sandbox_id, save)
        .await?;
    let checkpoint_id = checkpoint.id.clone();
    locked(&caller.client.checkpoints).push_back(checkpoint);
    caller.client.drop_checkpoints(ctx, MAX_CHECKPOINTS).await;
    Ok(ToolCheckpoint {
        checkpoint_id,
        notice,
    })
}

pub async fn restore(
    ctx: &Context,
    caller: &Caller,
    checkpoint_id: &TemplateRef,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolCopy> {
    let baseline = locked(&caller.client.checkpoints)
        .iter()
        .find(|own| own.id == **checkpoint_id)
        .map(|own| own.baseline.clone())
        .ok_or_else(|| error::checkpoint_not_found(checkpoint_id, MAX_CHECKPOINTS))?;
    let _one_at_a_time = caller.client.restoring.lock().await;
    let restore = async |sandbox: &Sandbox| {
        // The sandbox keeps its baseline, and `apply` could not take back files that came from another.
        if workspace::baseline_id(ctx, &sandbox.id).await? != baseline {
            return Err(error::checkpoint_of_another_workspace(checkpoint_id));
        }
        let id = copies::restore(ctx, &sandbox.id, checkpoint_id)
            .await?
            .sandbox_id;
        let new = id.parse().map_err(error::malformed_reply)?;
        caller.client.replace(&sandbox.id, &new).await;
        Ok(id)
    };
    let (sandbox_id, _) = caller
        .with_sandbox_uncancelled(ctx, sandbox_id, restore)
        .await?;
    Ok(ToolCopy {
        sandbox_id,
        notice: None,
    })
}

pub async fn fork(
    ctx: &Context,
    caller: &Caller,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolCopy> {
    let fork = async |sandbox: &Sandbox| caller.client.fork(ctx, &sandbox.id).await;
    let (copy, notice) = caller
        .with_sandbox_uncancelled(ctx, sandbox_id, fork)
        .await?;
    Ok(ToolCopy {
        sandbox_id: copy.id.to_string(),
        notice,
    })
}
