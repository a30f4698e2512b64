//! Implements `abx status`: the few facts about each sandbox that a person looks for.

use futures::{StreamExt, TryStreamExt};

use super::{lifecycle, names::id_of};
use crate::{
    base::{
        Result,
        error::Code,
        network::EVERYWHERE,
        results::{NetworkAccess, SandboxState, SandboxStatus},
    },
    client::{
        NAME_KEY,
        api::types::{ListedSandbox, SandboxDetail},
    },
    context::Context,
};

const PARALLEL_REQUESTS: usize = 16;

/// Returns the running and the paused sandboxes, the oldest first.
pub async fn list(ctx: &Context) -> Result<Vec<SandboxStatus>> {
    let mut listed = lifecycle::listed(ctx, "running,paused", None).await?;
    listed.sort_by_key(|sandbox| sandbox.started_at);
    let rows = futures::stream::iter(listed).map(|sandbox| status(ctx, sandbox));
    let rows: Vec<_> = rows.buffered(PARALLEL_REQUESTS).try_collect().await?;
    Ok(rows.into_iter().flatten().collect())
}

/// Asks about one sandbox, since a list has no network rules. Returns `None` if it has ended.
async fn status(ctx: &Context, listed: ListedSandbox) -> Result<Option<SandboxStatus>> {
    let detail = match lifecycle::describe(ctx, &id_of(&listed)?).await {
        Err(error) if error.code == Code::SandboxNotFound => return Ok(None),
        detail => detail?,
    };
    let network = network_access(&detail);
    let state = detail.state.unwrap_or(SandboxState::Running);
    let deadline = detail.end_at.filter(|_| state != SandboxState::Paused);
    Ok(Some(SandboxStatus {
        sandbox_id: listed.sandbox_id,
        name: listed
            .metadata
            .and_then(|mut labels| labels.remove(NAME_KEY)),
        state,
        template: listed.alias.or(listed.template_id).unwrap_or_default(),
        seconds_left: deadline.map(|deadline| deadline.time_left().as_secs() as i64),
        kept: detail
            .lifecycle
            .is_some_and(|lifecycle| lifecycle.on_timeout.as_deref() == Some("pause")),
        network,
    }))
}

fn network_access(detail: &SandboxDetail) -> NetworkAccess {
    let network = detail.network.clone().unwrap_or_default();
    let denied = network.deny_out.unwrap_or_default();
    let denies_all = detail.allow_internet_access == Some(false)
        || denied.iter().any(|range| range == EVERYWHERE);
    match (denies_all, network.allow_out.unwrap_or_default().is_empty()) {
        (true, true) => NetworkAccess::Closed,
        (true, false) => NetworkAccess::Listed,
        (false, _) if denied.is_empty() => NetworkAccess::Open,
        (false, _) => NetworkAccess::Filtered,
    }
}
