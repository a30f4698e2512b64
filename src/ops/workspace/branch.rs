//! Implements `--branch`: puts a sandbox's commits on a new branch of the user's repository. Work
//! that was not committed becomes one more commit. The working tree and the index stay as they are.

use super::{
    changes, git,
    receive::Received,
    repository::{Repository, Scratch},
    some_of,
    store::Store,
};
use crate::{
    base::{Result, error, messages, results::Applied},
    context::Context,
};

const LAST_COMMIT_MESSAGE: &str = "Uncommitted work from a sandbox";

/// Fails unless a branch of this name can be made.
pub async fn check_name(repository: &Repository, name: &str) -> Result<()> {
    let git = &repository.git;
    let full_name = format!("refs/heads/{name}");
    let is_valid = git.ask(&["check-ref-format", &full_name]).await?.is_some();
    if !is_valid || name.starts_with('-') || ["HEAD", "@"].contains(&name) {
        return Err(error::bad_branch_name(name));
    }
    // The current branch has no ref before its first commit. Git also cannot have both `a` and `a/b`.
    let current = git.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?;
    let existing = git
        .text(&["for-each-ref", "--format=%(refname)", "refs/heads"])
        .await?;
    let is_within =
        |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let mut taken = existing.lines().chain(current.as_deref());
    match taken.find(|other| is_within(other, &full_name) || is_within(&full_name, other)) {
        Some(other) => Err(error::branch_exists(
            other.trim_start_matches("refs/heads/"),
        )),
        None => Ok(()),
    }
}

pub async fn create(
    ctx: &Context,
    store: &Store,
    repository: &Repository,
    received: &Received,
    name: &str,
) -> Result<Applied> {
    let baseline = &store.record.baseline;
    let all = changes::between(&store.git, baseline, &received.tree).await?;
    changes::check_size(&store.git, &all).await?;
    let hooks = changes::hook_directory(repository).await?;
    let files = changes::describe(
        &store.git,
        [baseline, &received.tree],
        &[],
        hooks.as_deref(),
    )
    .await?;
    let tip = commit_the_rest(store, repository, received).await?;
    copy_objects(store, repository, &tip).await?;
    // The empty old value makes git refuse a branch that has appeared meanwhile.
    let full_name = format!("refs/heads/{name}");
    let update = ["update-ref", "-m", "abx apply", &full_name, &tip, ""];
    repository.git.run(&update).await?;
    changes::point_out(ctx, &files);
    let submodules = all
        .iter()
        .filter(|change| change.is_submodule() && change.new.exists());
    let submodules: Vec<_> = submodules.map(|change| &change.path).collect();
    if !submodules.is_empty() {
        ctx.out
            .warn(messages::submodules_stay_behind(some_of(&submodules)));
    }
    Ok(Applied {
        repository: repository.top.display().to_string(),
        files,
        branch: Some(name.into()),
        commit: Some(tip),
    })
}

/// Returns a commit that has the sandbox's files, which is its HEAD if all was committed.
async fn commit_the_rest(
    store: &Store,
    repository: &Repository,
    received: &Received,
) -> Result<String> {
    let parent = received.head.as_ref().or(store.record.head.as_ref());
    if let Some(parent) = parent {
        let tree = format!("{parent}^{{tree}}");
        if store.git.text(&["rev-parse", &tree]).await? == received.tree {
            return Ok(parent.clone());
        }
    }
    let name = repository.setting("user.name").await?;
    let email = repository.setting("user.email").await?;
    let git = match name.zip(email) {
        Some((name, email)) => store.git.with_author(&name, &email),
        None => store.git.clone(),
    };
    git.commit(
        &received.tree,
        parent.map(String::as_str),
        LAST_COMMIT_MESSAGE,
    )
    .await
}

/// Copies what `tip` needs from the store into the repository.
async fn copy_objects(store: &Store, repository: &Repository, tip: &str) -> Result<()> {
    let mut revisions = format!("{tip}\n");
    if let Some(head) = &store.record.head
        && repository
            .git
            .ask(&["cat-file", "-e", head])
            .await?
            .is_some()
    {
        revisions += &format!("^{head}\n");
    }
    let scratch = Scratch::new(&store.directory, &[])?;
    let prefix = scratch.path("branch");
    let prefix = prefix.to_string_lossy();
    let pack_objects = ["pack-objects", "-q", "--revs", &prefix];
    let id = git::line(&store.git.feed(&pack_objects, revisions.as_bytes()).await?);
    let pack = scratch.path(&format!("branch-{id}.pack"));
    let index_pack = ["index-pack", "--strict", "--stdin"];
    repository.git.feed_file(&index_pack, &pack).await.map(drop)
}
