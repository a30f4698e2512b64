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

pub(crate) async fn compare(
    ctx: &Context,
    sandbox: &SandboxRef,
    paths: &[String],
    patch: Patch,
) -> Result<Diff> {
    let workspace = Workspace::open(ctx, sandbox).await?;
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
    store.write(&workspace.reviewed_file(), &tree)?;
    Ok(Diff { files, patch })
}

/// Warns of the files that other programs run by themselves.
pub(crate) fn point_out(ctx: &Context, diff: &Diff) {
    changes::point_out(ctx, &diff.files);
}
