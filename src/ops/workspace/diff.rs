//! The work behind `abx diff`: compares a sandbox's workspace with its baseline. The comparison is
//! made on the host, in the store, so a sandbox cannot show one thing and deliver another.

use super::{Workspace, changes, receive::Wanted, repository::Repository};
use crate::{
    base::{Result, results::ChangedFile, values::SandboxRef},
    context::Context,
};

/// Which patch is wanted beside the list of files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patch {
    None,
    /// Binary files are only named.
    ToRead,
    /// `git apply` can make every file from it.
    ToApply,
}

pub(crate) struct Diff {
    pub files: Vec<ChangedFile>,
    pub patch: Vec<u8>,
}

/// Compares for a person, and notes what they have seen, so that `apply` can warn of later changes.
pub(crate) async fn compare(
    ctx: &Context,
    sandbox: &SandboxRef,
    paths: &[String],
    patch: Patch,
) -> Result<Diff> {
    let workspace = Workspace::open(ctx, sandbox).await?;
    let (diff, tree) = compare_in(ctx, &workspace, paths, patch).await?;
    workspace.store.write(&workspace.reviewed_file(), &tree)?;
    Ok(diff)
}

/// Compares for an agent, whose look is no review.
pub(crate) async fn preview(ctx: &Context, sandbox: &SandboxRef, patch: Patch) -> Result<Diff> {
    let workspace = Workspace::open(ctx, sandbox).await?;
    Ok(compare_in(ctx, &workspace, &[], patch).await?.0)
}

/// Also returns the tree of the sandbox's files.
async fn compare_in(
    ctx: &Context,
    workspace: &Workspace,
    paths: &[String],
    patch: Patch,
) -> Result<(Diff, String)> {
    let store = &workspace.store;
    let paths = changes::relative_to_top(store, paths)?;
    // The repository may have been moved or deleted, and a diff does not need it.
    let hooks = async {
        let repository = Repository::find(&store.record.repository, &store.directory).await;
        changes::hook_directory(&repository.ok()?).await.ok()?
    };
    let (received, hooks) = tokio::join!(workspace.receive(ctx, Wanted::Files), hooks);
    let tree = received?.tree;
    let baseline = &store.record.baseline;
    let all = changes::between(&store.git, baseline, &tree).await?;
    changes::check_size(&store.git, &all).await?;
    let make_patch = async {
        let options: &[&str] = match patch {
            Patch::None => return Ok(Vec::new()),
            Patch::ToRead => &["--patch", baseline, &tree],
            Patch::ToApply => &["--patch", "--binary", baseline, &tree],
        };
        changes::diff(&store.git, options, &paths).await
    };
    let describe = changes::describe(&store.git, [baseline, &tree], &paths, hooks.as_deref());
    let (files, patch) = tokio::try_join!(describe, make_patch)?;
    Ok((Diff { files, patch }, tree))
}

/// Warns of the files that other programs run by themselves.
pub(crate) fn point_out(ctx: &Context, diff: &Diff) {
    changes::point_out(ctx, &diff.files);
}
