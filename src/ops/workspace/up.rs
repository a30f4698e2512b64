//! Adds `--repo` to `abx up`. A new sandbox gets the workspace, or else is removed again. A sandbox
//! that exists keeps the workspace that it has.

use std::path::Path;

use super::{find_repository, send::Packed, store::Store};
use crate::{
    base::{
        Result, error, messages,
        results::NamedSandbox,
        values::{LocalPath, SandboxRef},
    },
    context::Context,
    ops::sandbox::{
        self, lifecycle, machine::Machine, names, network::Egress, up::UpOptions,
        variables::Variables,
    },
    ui::signals::Signals,
};

pub async fn up(
    ctx: &Context,
    name: &str,
    repo: Option<LocalPath>,
    mut options: UpOptions,
    variables: Variables,
    machine: Machine,
    egress: Egress,
) -> Result<NamedSandbox> {
    let mounts = machine.request(ctx)?;
    let up = async |options| sandbox::up::up(ctx, name, options, machine, variables, egress).await;
    let Some(directory) = repo else {
        return up(options).await;
    };
    let repository = find_repository(ctx, &directory, mounts.as_ref()).await?;
    let top = repository.top.clone();
    if let Some(id) = names::existing(ctx, name).await? {
        check_existing(ctx, name, &id, &top).await?;
        let named = up(options).await?;
        if named.created {
            // The sandbox of that name ended just now, and the new one has no workspace.
            lifecycle::remove(ctx, &named.sandbox_id).await?;
            return Err(error::sandbox_not_found(name));
        }
        return Ok(named);
    }

    let mut packed = Signals::listen()?
        .race(Packed::new(ctx, repository))
        .await?;
    options.metadata.extend([packed.metadata()]);
    let named = up(options).await?;
    let id = named.sandbox_id.parse().map_err(error::malformed_reply)?;
    if !named.created {
        return check_existing(ctx, name, &id, &top).await.map(|()| named);
    }
    let mut signals = Signals::listen()?;
    let send = async {
        let sandbox = lifecycle::open_without_renewing(ctx, &id).await?;
        lifecycle::while_alive(ctx, &id, packed.send(ctx, &sandbox, None)).await
    };
    if let Err(failure) = signals.race(send).await {
        if let Err(cause) = signals.shield(lifecycle::remove(ctx, &id)).await {
            ctx.out.warn(messages::removal_failed(&id, cause));
        }
        return Err(failure);
    }
    packed.store.keep();
    Ok(named)
}

/// Fails unless the sandbox has a workspace of the repository at `top`.
async fn check_existing(ctx: &Context, name: &str, id: &SandboxRef, top: &Path) -> Result<()> {
    let metadata = lifecycle::describe(ctx, id).await?.metadata;
    let store = Store::of(ctx, name, metadata.as_ref()).await?;
    if store.record.repository != top {
        let other = store.record.repository.display();
        return Err(error::workspace_of_another(name, other));
    }
    ctx.out.status(&messages::workspace_reused(name));
    Ok(())
}
