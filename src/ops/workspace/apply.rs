//! Implements `abx apply`: brings a sandbox's changes into the working tree or onto a new branch,
//! and remembers what it has brought, so that the next `apply` brings only what is new.

use super::{
    Workspace, branch, changes,
    merge::{self, Merge},
    receive::{Received, Wanted},
    repository::Repository,
    store,
};
use crate::{
    base::{Result, error, messages, results::Applied, secret::random_hex, values::SandboxRef},
    context::Context,
    ui::signals::Signals,
};

pub async fn apply(
    ctx: &Context,
    sandbox: &SandboxRef,
    paths: &[String],
    branch: Option<String>,
) -> Result<Applied> {
    let workspace = Workspace::open(ctx, sandbox).await?;
    let store = &workspace.store;
    let paths = changes::relative_to_top(store, paths)?;
    let repository =
        Repository::find(&store.record.repository, ctx.settings()?.directory()?).await?;
    if repository.top != store.record.repository {
        let reason = messages::now_inside(repository.top.display());
        return Err(error::not_a_repository(
            store.record.repository.display(),
            reason,
        ));
    }
    let mut signals = Signals::listen()?;
    if let Some(name) = branch {
        branch::check_name(&repository, &name).await?;
        let received = signals
            .race(workspace.receive(ctx, Wanted::FilesAndCommits))
            .await?;
        return branch::create(ctx, store, &repository, &received, &name).await;
    }

    let received = signals.race(workspace.receive(ctx, Wanted::Files)).await?;
    let _lock =
        merge::lock_and_recover(&store::root(ctx)?, &repository, |note| ctx.out.warn(note))?;
    let merge = Merge {
        store,
        repository: &repository,
        base: &last_applied(&workspace, &received),
        theirs: &received.tree,
        paths: &paths,
        sandbox: &workspace.name,
    };
    let prepared = signals.race(merge.prepare()).await?;
    let merged = prepared.write(|| signals.check())?;
    remember(&workspace, &merged.next_base).await?;

    merged.notes.iter().for_each(|note| ctx.out.warn(note));
    changes::point_out(ctx, &merged.files);
    let reviewed = store.read(&workspace.reviewed_file());
    if !merged.files.is_empty() && reviewed.is_some_and(|tree| tree != received.tree) {
        ctx.out.warn(messages::changed_since_diff(&workspace.name));
    }
    store.write(&workspace.reviewed_file(), &received.tree)?;
    Ok(Applied {
        repository: repository.top.display().to_string(),
        files: merged.files,
        branch: None,
        commit: None,
    })
}

/// Returns whether the sandbox's workspace has files that `apply` has not brought back.
pub(crate) async fn has_more(ctx: &Context, sandbox: &SandboxRef) -> Result<bool> {
    let workspace = Workspace::open(ctx, sandbox).await?;
    let received = workspace.receive(ctx, Wanted::Files).await?;
    let applied = last_applied(&workspace, &received);
    let changes = changes::between(&workspace.store.git, &applied, &received.tree).await?;
    Ok(received.problem.is_some() || !changes.is_empty())
}

/// Returns the tree of the sandbox's files that the host already has.
///
/// A fork has a new id, and is recognized by the token that it has inherited. A token is random, so
/// a sandbox cannot claim the work of another, which `apply` would then undo.
fn last_applied(workspace: &Workspace, received: &Received) -> String {
    let store = &workspace.store;
    let inherited = || store.read(&format!("token-{}", received.applied_token.as_ref()?));
    store
        .read(&format!("applied-{}", workspace.sandbox.id))
        .or_else(inherited)
        .unwrap_or_else(|| store.record.baseline.clone())
}

async fn remember(workspace: &Workspace, tree: &str) -> Result<()> {
    let Workspace { store, sandbox, .. } = workspace;
    store.write(&format!("applied-{}", sandbox.id), tree)?;
    let token = random_hex::<16>()?;
    store.write(&format!("token-{token}"), tree)?;
    // Without the token, a later fork merges from an older base, which at worst gives a conflict.
    let path = format!("{}/applied", store.remote_git_dir());
    _ = sandbox.write_bytes(&path, token.into()).await;
    Ok(())
}
