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
    ops::sandbox::copies,
};

/// How many checkpoints a client has at most. A further one replaces the oldest.
const MAX_CHECKPOINTS: usize = 20;

pub async fn checkpoint(
    ctx: &Context,
    caller: &Caller,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolCheckpoint> {
    let save = async |sandbox: &Sandbox| {
        let request = types::SnapshotRequest::default();
        let saved = ctx
            .service()?
            .api
            .create_snapshot(&sandbox.id, &request)
            .await?;
        Ok(saved.into_inner().snapshot_id)
    };
    let (checkpoint_id, notice) = caller
        .with_sandbox_uncancelled(ctx, sandbox_id, save)
        .await?;
    locked(&caller.client.checkpoints).push_back(checkpoint_id.clone());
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
    if !locked(&caller.client.checkpoints)
        .iter()
        .any(|own| *own == **checkpoint_id)
    {
        return Err(error::checkpoint_not_found(checkpoint_id, MAX_CHECKPOINTS));
    }
    let restore = async |sandbox: &Sandbox| {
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
