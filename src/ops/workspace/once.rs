//! Implements `--repo` and `--branch` for `abx once`. `handlers::exec::once` calls it before and
//! after the command.

use super::{
    branch, find_repository,
    receive::{Wanted, receive},
    send::Packed,
    working_directory,
};
use crate::{
    base::{Result, error, messages, values::LocalPath},
    client::Sandbox,
    context::Context,
    ops::sandbox::machine::Machine,
    ui::signals::Signals,
};

/// The values of `--repo` and `--branch`.
pub struct RepoOptions {
    pub repo: Option<LocalPath>,
    pub branch: Option<String>,
}

/// The workspace of one run. Its baseline is removed when it is dropped, unless it is kept.
pub(crate) struct OnceWorkspace {
    packed: Packed,
    branch: Option<String>,
}

impl OnceWorkspace {
    /// Checks the options and packs the repository, if there is one.
    pub async fn prepare(
        ctx: &Context,
        options: RepoOptions,
        machine: &Machine,
    ) -> Result<Option<Self>> {
        let Some(directory) = options.repo else {
            return Ok(None);
        };
        let repository = find_repository(ctx, &directory, machine.request(ctx)?.as_ref()).await?;
        if let Some(name) = &options.branch {
            branch::check_name(&repository, name).await?;
        }
        Ok(Some(Self {
            packed: Signals::listen()?
                .race(Packed::new(ctx, repository))
                .await?,
            branch: options.branch,
        }))
    }

    pub fn metadata(&self) -> (String, String) {
        self.packed.metadata()
    }

    /// Makes the workspace, and returns the directory to run the command in.
    pub async fn send(
        &mut self,
        ctx: &Context,
        sandbox: &Sandbox,
        user: Option<&str>,
        cwd: Option<&str>,
    ) -> Result<String> {
        self.packed.send(ctx, sandbox, user).await?;
        Ok(working_directory(&self.packed.store, sandbox, cwd))
    }

    /// Makes the branch, if one was asked for. After a failure the sandbox may have the only copy
    /// of the work.
    pub async fn bring_back(&self, ctx: &Context, sandbox: &Sandbox) -> Result<()> {
        let Some(name) = &self.branch else {
            return Ok(());
        };
        let Packed {
            store, repository, ..
        } = &self.packed;
        let received = receive(sandbox, store, Wanted::FilesAndCommits).await?;
        if let Some(problem) = &received.problem {
            return Err(error::changes_incomplete(problem));
        }
        let applied = branch::create(ctx, store, repository, &received, name).await?;
        ctx.out
            .status(&messages::branch_made(name, applied.files.len()));
        Ok(())
    }

    /// Returns the arguments of the `apply` command that tries [`Self::bring_back`] again.
    pub fn branch_option(&self) -> String {
        let name = self.branch.as_deref().unwrap_or_default();
        format!("--branch {}", crate::base::shell::quote(name))
    }

    /// Keeps the baseline, for a sandbox that outlives the command.
    pub fn keep(&mut self) {
        self.packed.store.keep();
    }
}
