//! Tracks which sandboxes belong to which client of the MCP server. A client is the peer on stdio,
//! or one HTTP session; HTTP requests without a session share one more client. The transports in
//! `handlers::mcp` create the clients, and the tools get their sandboxes through a [`Caller`].
//!
//! A client with a session has a default sandbox, which a tool uses when the call names none.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, OnceLock, Weak},
};

use futures::StreamExt;
use tokio::sync::RwLock;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{copies::Checkpoint, images::Images};
use crate::{
    base::{
        Error, Result, Timestamp,
        error::{self, Code},
        locked, messages,
        values::{Pairs, SandboxRef},
    },
    client::{LIFETIME, Sandbox, api::types},
    context::Context,
    ops::{
        mcp::policy::{Origin, Policy},
        sandbox::{
            lifecycle::{self, Lifecycle},
            names::ResolveName,
        },
        workspace,
    },
    ui::signals::interrupted,
};

const MAX_SANDBOXES: usize = 1000;

/// All the clients of one server.
pub struct Clients {
    /// The template for a sandbox that is created without naming one.
    pub template: String,
    pub(crate) policy: Policy,
    /// Why the code interpreter's template could not be installed, if `base` has taken its place.
    pub install_failure: OnceLock<String>,
    /// Held while a sandbox is created under `--max-sandboxes`, so that two calls cannot both take
    /// the last place.
    creating: tokio::sync::Mutex<()>,
    all: Mutex<Vec<Weak<Client>>>,
}

pub struct Client {
    pub(crate) clients: Arc<Clients>,
    /// False for the client that all sessionless requests share. Its callers cannot be told apart,
    /// so it has no default sandbox and lists none.
    pub has_session: bool,
    /// Cancelled when the session ends or the server stops.
    pub leaving: CancellationToken,
    /// Each tool call holds a read lock and [`Self::leave`] takes the write lock, so that it waits
    /// for a sandbox that is still being created.
    pub calls: RwLock<()>,
    /// The default sandbox. The lock is held while it is created, so that concurrent calls share
    /// one.
    default: tokio::sync::Mutex<Option<SandboxRef>>,
    /// The sandboxes that this client has created or used, by id.
    tracked: Mutex<HashMap<String, TrackedSandbox>>,
    /// Held by `edit_file` from reading a file until it has written it.
    pub(super) editing: tokio::sync::Mutex<()>,
    /// Held while a sandbox is restored. Two restores of one sandbox would each leave a replacement.
    pub(super) restoring: tokio::sync::Mutex<()>,
    /// The snapshots that this client has made, the oldest first.
    pub(super) checkpoints: Mutex<VecDeque<Checkpoint>>,
}

struct TrackedSandbox {
    /// Whether this client created the sandbox, and so kills it when it leaves.
    is_own: bool,
    lifetime_seconds: i64,
    last_used: Timestamp,
    /// The directory of its workspace, where commands, code and relative paths start.
    workspace: Option<String>,
    /// The local URL of each forwarded port, and the task that serves it.
    forwards: HashMap<u16, (String, AbortOnDropHandle<()>)>,
}

/// The client that made one tool call, and the token that cancels that call.
pub struct Caller {
    pub(crate) client: Arc<Client>,
    pub(crate) cancel: CancellationToken,
    /// The images that go back beside the result.
    pub(crate) images: Arc<Images>,
}

impl Clients {
    pub(crate) fn new(template: String, policy: Policy) -> Arc<Self> {
        Arc::new(Self {
            template,
            policy,
            install_failure: OnceLock::new(),
            creating: Default::default(),
            all: Mutex::default(),
        })
    }

    /// Creates and registers a client.
    pub fn admit(self: &Arc<Self>, has_session: bool) -> Arc<Client> {
        let client = Arc::new(Client {
            clients: self.clone(),
            has_session,
            leaving: CancellationToken::new(),
            calls: RwLock::default(),
            default: Default::default(),
            tracked: Mutex::default(),
            editing: Default::default(),
            restoring: Default::default(),
            checkpoints: Mutex::default(),
        });
        let mut all = locked(&self.all);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&client));
        client
    }

    /// Returns the clients that have not been dropped.
    pub fn present(&self) -> Vec<Arc<Client>> {
        locked(&self.all).iter().filter_map(Weak::upgrade).collect()
    }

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
    pub(super) async fn drop_checkpoints(&self, ctx: &Context, kept: usize) {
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
    pub(super) async fn fork(&self, ctx: &Context, source: &SandboxRef) -> Result<Sandbox> {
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

    /// Returns the directory of the sandbox's workspace, if it has one.
    pub(super) fn workspace(&self, id: &SandboxRef) -> Option<String> {
        locked(&self.tracked).get(&**id)?.workspace.clone()
    }

    fn set_workspace(&self, id: &SandboxRef, directory: Option<String>) {
        if let Some(tracked) = locked(&self.tracked).get_mut(&**id) {
            tracked.workspace = directory;
        }
    }

    /// Returns `path`, taken from the sandbox's workspace if it is relative and there is one.
    pub(super) fn path_in(&self, id: &SandboxRef, path: &str) -> String {
        match self.workspace(id) {
            Some(directory) if !path.starts_with(['/', '~']) => format!("{directory}/{path}"),
            _ => path.into(),
        }
    }

    /// Lets a restored sandbox take the place of the one that it has replaced.
    pub(super) async fn replace(&self, old: &SandboxRef, new: &SandboxRef) {
        {
            let mut tracked = locked(&self.tracked);
            if let Some(mut sandbox) = tracked.remove(&**old) {
                sandbox.forwards.clear();
                tracked.insert(new.to_string(), sandbox);
            }
        }
        if let Some(default) = self
            .default
            .lock()
            .await
            .as_mut()
            .filter(|default| *default == old)
        {
            *default = new.clone();
        }
    }

    fn is_own(&self, id: &SandboxRef) -> bool {
        locked(&self.tracked)
            .get(&**id)
            .is_some_and(|tracked| tracked.is_own)
    }

    fn own_ids(&self) -> Vec<SandboxRef> {
        let tracked = locked(&self.tracked);
        let own = tracked.iter().filter(|(_, tracked)| tracked.is_own);
        own.filter_map(|(id, _)| id.parse().ok()).collect()
    }

    /// Updates the sandbox's time of last use. The other arguments apply only if it is not yet
    /// tracked.
    fn record_use(&self, id: &str, is_own: bool, lifetime_seconds: i64) {
        let new = || TrackedSandbox {
            is_own,
            lifetime_seconds,
            last_used: Timestamp::now(),
            workspace: None,
            forwards: HashMap::new(),
        };
        locked(&self.tracked)
            .entry(id.into())
            .or_insert_with(new)
            .last_used = Timestamp::now();
    }

    pub async fn make_default(&self, id: &SandboxRef) {
        *self.default.lock().await = self.has_session.then(|| id.clone());
    }

    pub async fn default_id(&self) -> Option<SandboxRef> {
        self.default.lock().await.clone()
    }

    pub fn ids(&self) -> Vec<SandboxRef> {
        locked(&self.tracked)
            .keys()
            .filter(|_| self.has_session)
            .filter_map(|id| id.parse().ok())
            .collect()
    }

    /// Returns the id of the sandbox that a call names. Under a policy, a name is looked up only to
    /// find one of the client's own, so that the error does not give away the id of another.
    pub async fn resolve(&self, ctx: &Context, named: SandboxRef) -> Result<SandboxRef> {
        let resolved = named.clone().resolved(ctx).await;
        match resolved {
            Ok(id) if self.is_own(&id) => Ok(id),
            _ if self.clients.policy.is_set => Err(error::sandbox_outside_policy(named)),
            other => other,
        }
    }

    pub async fn kill(&self, ctx: &Context, id: &SandboxRef) -> Result<()> {
        self.check_access(id)?;
        let killed = ctx
            .service()?
            .api
            .kill_sandbox(id)
            .await
            .map(drop)
            .map_err(|failure| lifecycle::about_sandbox(failure, id));
        if killed
            .as_ref()
            .err()
            .is_none_or(|error| error.code == Code::SandboxNotFound)
        {
            locked(&self.tracked).remove(&**id);
            self.default.lock().await.take_if(|default| default == id);
        }
        killed
    }

    /// Fails with "not found" if another session owns the sandbox, so that a client can neither use
    /// it nor learn that it exists. Under a policy, every sandbox but its own is refused.
    fn check_access(&self, id: &SandboxRef) -> Result<()> {
        if self.clients.policy.is_set && !self.is_own(id) {
            return Err(error::sandbox_outside_policy(id));
        }
        let owns = |other: &Arc<Client>| other.has_session && other.is_own(id);
        let is_foreign = self
            .clients
            .present()
            .iter()
            .any(|other| !std::ptr::eq(&**other, self) && owns(other));
        if is_foreign {
            Err(error::sandbox_not_found(id))
        } else {
            Ok(())
        }
    }

    fn lifetime_seconds(&self, id: &SandboxRef) -> i64 {
        locked(&self.tracked)
            .get(&**id)
            .map_or(LIFETIME, |tracked| tracked.lifetime_seconds)
    }

    /// Connects to a sandbox, and renews it for its whole lifetime.
    async fn connect(&self, ctx: &Context, id: &SandboxRef) -> Result<Sandbox> {
        self.check_access(id)?;
        // Fail if someone else's sandbox is paused without auto-resume. Connecting would resume it
        // and start a timeout that its owner does not expect.
        if !self.is_own(id) {
            lifecycle::open_without_renewing(ctx, id).await?;
        }
        let sandbox = lifecycle::connect_for(ctx, id, self.lifetime_seconds(id)).await?;
        if !locked(&self.tracked).contains_key(&**id) {
            let directory = workspace::start_directory(ctx, &sandbox, None).await?;
            self.record_use(id, false, LIFETIME);
            self.set_workspace(id, directory);
        }
        self.record_use(id, false, LIFETIME);
        Ok(sandbox)
    }

    /// Connects to the default sandbox, creating it if needed. Also returns a notice if the
    /// previous default has gone and was replaced.
    async fn connect_default(&self, ctx: &Context) -> Result<(Sandbox, Option<String>)> {
        let mut default = self.default.lock().await;
        let mut notice = None;
        if let Some(id) = default.as_ref() {
            match self.connect(ctx, id).await {
                Err(error) if error.code == Code::SandboxNotFound => {
                    notice = Some(messages::default_replaced(id))
                }
                reached => return Ok((reached?, None)),
            }
            locked(&self.tracked).remove(&**id);
        }
        let sandbox = self.create(ctx, None, LIFETIME, &Pairs::new()).await?;
        *default = Some(sandbox.id.clone());
        Ok((sandbox, notice))
    }

    /// Forwards a local port to `port` in the sandbox, and returns its URL. Later calls for the
    /// same port return the same URL.
    pub async fn forward(&self, ctx: &Context, id: &SandboxRef, port: u16) -> Result<String> {
        let (url, task) = crate::ops::listen::serve_sandbox_port(ctx, id, port).await?;
        let mut tracked = locked(&self.tracked);
        let forwards = &mut tracked
            .get_mut(&**id)
            .ok_or_else(|| error::sandbox_not_found(id))?
            .forwards;
        Ok(forwards.entry(port).or_insert((url, task)).0.clone())
    }
}

impl Caller {
    /// Waits until the call is cancelled or its client leaves, and returns the error to report.
    pub(super) async fn cancelled(&self) -> crate::base::Error {
        tokio::select! {
            () = self.cancel.cancelled() => {}
            () = self.client.leaving.cancelled() => {}
        }
        interrupted(crate::ui::signals::SIGINT)
    }

    /// Runs `work` in sandbox `id` or the default one, and drops it if the call is cancelled. Use
    /// it for work that leaves nothing behind when dropped. Also returns any notice for the tool's
    /// result.
    pub(super) async fn with_sandbox<T>(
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
    pub(super) async fn with_sandbox_uncancelled<T>(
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
    pub(super) async fn with_sandbox_or_temporary<T>(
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
