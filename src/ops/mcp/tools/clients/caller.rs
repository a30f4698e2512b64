//! Gives one MCP tool call its sandbox: the one that it names, its client's default, or a temporary
//! one. The sandbox is kept alive while the call runs.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Client;
use crate::{
    base::{
        Result, error, messages,
        values::{Pairs, SandboxRef},
    },
    client::{LIFETIME, Sandbox},
    context::Context,
    ops::{mcp::tools::images::Images, sandbox::lifecycle},
    ui::signals::interrupted,
};

/// The client that made one tool call, and the token that cancels that call.
pub struct Caller {
    pub(crate) client: Arc<Client>,
    pub(crate) cancel: CancellationToken,
    /// The images that go back beside the result.
    pub(crate) images: Arc<Images>,
}

impl Caller {
    /// Waits until the call is cancelled or its client leaves, and returns the error to report.
    pub(crate) async fn cancelled(&self) -> crate::base::Error {
        tokio::select! {
            () = self.cancel.cancelled() => {}
            () = self.client.leaving.cancelled() => {}
        }
        interrupted(crate::ui::signals::SIGINT)
    }

    /// Runs `work` in sandbox `id` or the default one, and drops it if the call is cancelled. Use
    /// it for work that leaves nothing behind when dropped. Also returns any notice for the tool's
    /// result.
    pub(crate) async fn with_sandbox<T>(
        &self,
        ctx: &Context,
        id: Option<SandboxRef>,
        work: impl AsyncFnOnce(&Sandbox) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        let work = async |sandbox: &Sandbox| {
            tokio::select! {
                outcome = work(sandbox) => outcome,
                error = self.cancelled() => Err(error),
            }
        };
        self.with_sandbox_uncancelled(ctx, id, work).await
    }

    /// Like [`Self::with_sandbox`], but `work` finishes even if the call is cancelled. Use it for
    /// short work that must not stop halfway.
    pub(crate) async fn with_sandbox_uncancelled<T>(
        &self,
        ctx: &Context,
        id: Option<SandboxRef>,
        work: impl AsyncFnOnce(&Sandbox) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        if id.is_none() && !self.client.has_session {
            return Err(error::no_default_sandbox());
        }
        self.with_sandbox_or_temporary(ctx, id, work).await
    }

    /// Runs `work` while keeping its sandbox alive. A sessionless call without `id` gets a
    /// temporary sandbox, which is killed afterwards, so `work` must be useful even there. `work`
    /// must also watch [`Self::cancelled`] itself.
    pub(crate) async fn with_sandbox_or_temporary<T>(
        &self,
        ctx: &Context,
        id: Option<SandboxRef>,
        work: impl AsyncFnOnce(&Sandbox) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        let client = &self.client;
        let is_temporary = id.is_none() && !self.client.has_session;
        let (sandbox, notice) = match id {
            Some(id) => (
                client.connect(ctx, &client.resolve(ctx, id).await?).await?,
                None,
            ),
            None if is_temporary => (
                client.create(ctx, None, LIFETIME, &Pairs::new()).await?,
                Some(messages::sandbox_was_throwaway()),
            ),
            None => client.connect_default(ctx).await?,
        };
        let lifetime_seconds = client.lifetime_seconds(&sandbox.id);
        let outcome = tokio::select! {
            outcome = work(&sandbox) => outcome,
            never = lifecycle::keep_alive(ctx, &sandbox.id, lifetime_seconds) => match never {},
        };
        if is_temporary && let Err(cause) = client.kill(ctx, &sandbox.id).await {
            ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
        }
        match (outcome, notice) {
            (Err(error), Some(notice)) => Err(error.noting(notice)),
            (outcome, notice) => Ok((outcome?, notice)),
        }
    }
}
