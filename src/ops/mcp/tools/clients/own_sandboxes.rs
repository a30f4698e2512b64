//! Creates the sandboxes that a client of the MCP server owns, within the server's policy, and
//! releases them when the client leaves.

use futures::StreamExt;

use super::{Client, Clients};
use crate::{
    base::{
        Error, Result, Timestamp,
        error::{self, Code},
        locked, messages,
        values::{Pairs, SandboxRef},
    },
    client::{Sandbox, api::types},
    context::Context,
    ops::{
        mcp::{policy::Origin, tools::copies::Checkpoint},
        sandbox::lifecycle::{self, Lifecycle},
        workspace,
    },
};

const MAX_SANDBOXES: usize = 1000;

impl Clients {
    /// Fails if the clients together have as many sandboxes as the policy allows. Hold the guard
    /// until the new one is tracked.
    async fn reserve_place(
        &self,
        ctx: &Context,
    ) -> Result<Option<tokio::sync::MutexGuard<'_, ()>>> {
        let Some(limit) = self.policy.options.max_sandboxes else {
            return Ok(None);
        };
        let guard = self.creating.lock().await;
        let mut count = 0;
        for client in self.present() {
            for id in client.own_ids() {
                match lifecycle::describe(ctx, &id).await {
                    Err(error) if error.code == Code::SandboxNotFound => {
                        _ = locked(&client.tracked).remove(&*id)
                    }
                    found => count += found.map(|_| 1)?,
                }
            }
        }
        if count >= limit {
            return Err(error::sandbox_limit_reached(limit));
        }
        Ok(Some(guard))
    }
}

impl Client {
    /// Cancels the client's calls, waits for them, and removes the sandboxes and checkpoints that it
    /// created. Sandboxes that it only used are left running.
    pub async fn leave(&self, ctx: &Context) {
        self.leaving.cancel();
        let _exclusive = self.calls.write().await;
        let release = async |id: SandboxRef| {
            if let Err(cause) = self.release(ctx, &id).await {
                ctx.out.warn(messages::removal_failed(&id, cause));
            }
        };
        futures::stream::iter(self.own_ids())
            .for_each_concurrent(16, release)
            .await;
        locked(&self.tracked).clear();
        self.drop_checkpoints(ctx, 0).await;
    }

    /// Kills a sandbox, or pauses it if its workspace may have changes that nobody has applied.
    async fn release(&self, ctx: &Context, id: &SandboxRef) -> Result<()> {
        // Under `--repo` a sandbox has a workspace even if the request for its directory has failed.
        let has_workspace =
            self.clients.policy.options.repo.is_some() || self.workspace(id).is_some();
        let is_kept = has_workspace
            && workspace::apply::has_more(ctx, id)
                .await
                .unwrap_or_else(|error| error.code != Code::SandboxNotFound);
        if !is_kept {
            return lifecycle::remove(ctx, id).await;
        }
        ctx.out.status(&messages::sandbox_kept_for_review(id));
        let request = types::PauseRequest::default();
        ctx.service()?.api.pause_sandbox(id, &request).await?;
        Ok(())
    }

    /// Deletes the oldest checkpoints, until `kept` are left.
    pub(crate) async fn drop_checkpoints(&self, ctx: &Context, kept: usize) {
        let dropped: Vec<_> = {
            let mut checkpoints = locked(&self.checkpoints);
            let excess = checkpoints.len().saturating_sub(kept);
            checkpoints.drain(..excess).collect()
        };
        for Checkpoint { id, .. } in dropped {
            let delete = async { Ok::<_, Error>(ctx.service()?.api.delete_template(&id).await?) };
            if let Err(cause) = delete.await {
                ctx.out.warn(messages::snapshot_left(&id, cause));
            }
        }
    }

    /// Creates a sandbox that this client owns, with a lifetime of `seconds`.
    pub async fn create(
        &self,
        ctx: &Context,
        template: Option<&str>,
        seconds: i64,
        env: &Pairs,
    ) -> Result<Sandbox> {
        let clients = &self.clients;
        let create = async |name| {
            self.create_from(ctx, Origin::Template(name), seconds, env)
                .await
        };
        match template {
            // Another template could be a snapshot of a sandbox that the agent may not see.
            Some(name) if clients.policy.is_set && name != clients.template => {
                return Err(error::template_outside_policy(name));
            }
            Some(name) => return create(name).await,
            None => {}
        }
        if clients.install_failure.get().is_none() {
            match create(&clients.template).await {
                // Without the interpreter every tool still works, and `run_code` runs files.
                Err(error)
                    if error.code == Code::InterpreterNotInstalled
                        && clients.policy.options.template.is_none() =>
                {
                    ctx.out.warn(error.summary());
                    _ = clients.install_failure.set(error.message);
                }
                created => return created,
            }
        }
        create("base").await
    }

    /// Creates a copy of a sandbox, which this client owns.
    pub(crate) async fn fork(&self, ctx: &Context, source: &SandboxRef) -> Result<Sandbox> {
        let origin = Origin::Fork(source, self.workspace(source).is_some());
        self.create_from(ctx, origin, self.lifetime_seconds(source), &Pairs::new())
            .await
    }

    async fn create_from(
        &self,
        ctx: &Context,
        origin: Origin<'_>,
        seconds: i64,
        env: &Pairs,
    ) -> Result<Sandbox> {
        // Forget sandboxes that must have expired. Allow a day beyond the lifetime, because a
        // command may run that long and keeps its sandbox alive meanwhile.
        locked(&self.tracked).retain(|_, tracked| {
            tracked.workspace.is_some()
                || tracked.last_used > Timestamp::in_seconds(-tracked.lifetime_seconds - 86_400)
        });
        if self.has_session && locked(&self.tracked).len() >= MAX_SANDBOXES {
            return Err(error::too_many_sandboxes(MAX_SANDBOXES));
        }
        let _place = self.clients.reserve_place(ctx).await?;
        let policy = &self.clients.policy;
        let workspace = match origin {
            Origin::Template(template) if !policy.is_set => {
                let lifecycle = Lifecycle {
                    timeout: Some(seconds),
                    ..Lifecycle::default()
                };
                let created = lifecycle::create(ctx, template, &lifecycle, env).await?;
                self.record_use(&created.sandbox_id, true, seconds);
                return ctx.service()?.sandbox(&created);
            }
            Origin::Template(_) => None,
            Origin::Fork(source, _) => self.workspace(source),
        };
        let id = policy.create(ctx, origin, seconds, env).await?;
        self.record_use(&id, true, seconds);
        self.set_workspace(&id, workspace);
        let sandbox = lifecycle::connect_for(ctx, &id, seconds).await?;
        if policy.options.repo.is_some() {
            self.set_workspace(&id, workspace::start_directory(ctx, &sandbox, None).await?);
        }
        Ok(sandbox)
    }
}
