//! Workspaces: a copy of a git repository in a sandbox, whose changes come back only through
//! review. This is the work behind `--repo`, `diff`, `apply` and `agent`.
//!
//! `send` packs the repository into a `store` on the host, and unpacks it in the sandbox. `receive`
//! brings the sandbox's files into that store, where `diff` compares them and `merge` merges them.
//! Only `swap` writes to the working tree, and only `branch` to the user's `.git`.

pub mod agent;
pub mod apply;
mod branch;
mod changes;
pub(crate) mod diff;
mod git;
mod history;
mod merge;
pub mod once;
mod receive;
mod repository;
mod send;
mod store;
mod swap;
#[cfg(all(test, unix))]
mod tests;
pub mod up;

use std::path::Path;

use self::{
    receive::{Received, Wanted},
    repository::Repository,
    store::Store,
};
use crate::{
    base::{Result, error, messages, values::SandboxRef},
    client::{NAME_KEY, Sandbox, api::types},
    context::Context,
    ops::sandbox::{lifecycle, scripts::Script},
};

/// How many paths a message names.
const NAMED_PATHS: usize = 20;
/// Goes before each script, and answers `no-git` in a sandbox that has none.
const NEEDS_GIT: &str = "command -v git >/dev/null || { echo no-git; exit; }\n";

/// A running sandbox and the store of its workspace.
struct Workspace {
    sandbox: Sandbox,
    /// The sandbox's name, or else its id.
    name: String,
    store: Store,
}

impl Workspace {
    /// Opens the workspace of a sandbox, and wakes the sandbox if it is paused.
    async fn open(ctx: &Context, id: &SandboxRef) -> Result<Self> {
        let detail = lifecycle::describe(ctx, id).await?;
        let metadata = detail.metadata;
        let name = metadata.as_ref().and_then(|labels| labels.get(NAME_KEY));
        let name = name.cloned().unwrap_or_else(|| id.to_string());
        let store = Store::of(ctx, &name, metadata.as_ref()).await?;
        check_mounts(&store.record.repository, detail.abx_machine.as_ref())?;
        let sandbox = lifecycle::connect(ctx, id).await?;
        Ok(Self {
            sandbox: sandbox.as_user(store.record.user.as_deref()),
            name,
            store,
        })
    }

    async fn receive(&self, ctx: &Context, wanted: Wanted) -> Result<Received> {
        let receive = receive::receive(&self.sandbox, &self.store, wanted);
        let received = lifecycle::while_alive(ctx, &self.sandbox.id, receive).await?;
        if let Some(problem) = &received.problem {
            ctx.out.warn(messages::file_not_received(problem));
        }
        Ok(received)
    }

    /// Returns the name of the store's file that holds the tree which `diff` showed last.
    fn reviewed_file(&self) -> String {
        format!("reviewed-{}", self.sandbox.id)
    }
}

/// Returns the repository of `--repo`, for a sandbox that is to have `machine`.
async fn find_repository(
    ctx: &Context,
    directory: &Path,
    machine: Option<&types::Machine>,
) -> Result<Repository> {
    let repository = Repository::find(directory, ctx.settings()?.directory()?).await?;
    check_mounts(&repository.top, machine)?;
    check_mounts(&repository.common_dir, machine)?;
    Ok(repository)
}

/// Fails if `--repo` could not send `directory` to a sandbox that is to have `machine`.
pub(crate) async fn check_repository(
    ctx: &Context,
    directory: &Path,
    machine: Option<&types::Machine>,
) -> Result<()> {
    find_repository(ctx, directory, machine).await.map(drop)
}

/// Fails if the sandbox can write in `directory` through a mount. It could then leave settings there
/// that make the host's git run a program.
fn check_mounts(directory: &Path, machine: Option<&types::Machine>) -> Result<()> {
    let mounts = machine
        .iter()
        .flat_map(|machine| machine.mounts.iter().flatten());
    let mut writable = mounts.filter(|mount| mount.writable == Some(true));
    let overlaps =
        |source: &str| directory.starts_with(source) || Path::new(source).starts_with(directory);
    match writable.find(|mount| overlaps(&mount.source)) {
        Some(mount) => Err(error::repository_is_mounted(
            &mount.source,
            directory.display(),
        )),
        None => Ok(()),
    }
}

/// Returns the id of the store that has the sandbox's baseline. Its forks have the same one.
pub(crate) async fn baseline_id(ctx: &Context, id: &SandboxRef) -> Result<Option<String>> {
    let metadata = lifecycle::describe(ctx, id).await?.metadata;
    Ok(metadata.and_then(|mut labels| labels.remove(store::METADATA_KEY)))
}

/// Returns the directory in which `shell` starts a command: the workspace, or `cwd` taken from
/// there. Without a workspace that this machine knows, it returns `cwd`.
pub(crate) async fn start_directory(
    ctx: &Context,
    sandbox: &Sandbox,
    cwd: Option<String>,
) -> Result<Option<String>> {
    let metadata = lifecycle::describe(ctx, &sandbox.id).await?.metadata;
    Ok(match Store::of(ctx, &sandbox.id, metadata.as_ref()).await {
        Ok(store) => Some(working_directory(&store, sandbox, cwd.as_deref())),
        Err(_) => cwd,
    })
}

fn working_directory(store: &Store, sandbox: &Sandbox, cwd: Option<&str>) -> String {
    let start = if sandbox.capabilities.file_scripts {
        store.start_directory()
    } else {
        // A plugin may map paths, so the absolute path that a script saw means nothing to it.
        let top = store.record.repository.file_name().unwrap_or_default();
        format!("{}/{}", top.display(), store.record.subdirectory)
    };
    match cwd {
        Some(cwd) if cwd.starts_with(['/', '~']) => cwd.into(),
        Some(cwd) => format!("{start}/{cwd}"),
        None => start,
    }
}

/// Runs a script that needs git, and returns its stdout without the last line break.
async fn run_script(sandbox: &Sandbox, script: &str, args: &[&str]) -> Result<String> {
    let script = [NEEDS_GIT, script].concat();
    match git::line(&Script::posix(&script, args).output(sandbox).await?) {
        answer if answer == "no-git" => Err(error::no_git_in_sandbox()),
        answer => Ok(answer),
    }
}

/// Joins the first paths for a message, and counts the rest.
fn some_of(paths: &[impl AsRef<[u8]>]) -> String {
    let named = paths.iter().take(NAMED_PATHS);
    let named: Vec<_> = named
        .map(|path| String::from_utf8_lossy(path.as_ref()))
        .collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        more => messages::and_more_paths(named.join(", "), more),
    }
}
