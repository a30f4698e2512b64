//! Tracks which sandboxes belong to which client of the MCP server. A client is the peer on stdio,
//! or one HTTP session; HTTP requests without a session share one more client. The transports in
//! `handlers::mcp` create the clients, and the tools get their sandboxes through a [`Caller`].
//!
//! A client with a session has a default sandbox, which a tool uses when the call names none.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use futures::StreamExt;
use tokio::sync::RwLock;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    base::{
        Result, Timestamp,
        error::{self, Code},
        locked, messages,
        values::{Pairs, SandboxRef},
    },
    client::{LIFETIME, Sandbox},
    context::Context,
    ops::sandbox::{
        lifecycle::{self, Lifecycle},
        names::ResolveName,
    },
    ui::signals::interrupted,
};

const MAX_SANDBOXES: usize = 1000;

/// All the clients of one server.
pub struct Clients {
    /// The template for a sandbox that is created without naming one.
    pub template: String,
    all: Mutex<Vec<Weak<Client>>>,
}

pub struct Client {
    clients: Arc<Clients>,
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
}

struct TrackedSandbox {
    /// Whether this client created the sandbox, and so kills it when it leaves.
    is_own: bool,
    lifetime_seconds: i64,
    last_used: Timestamp,
    /// The local URL of each forwarded port, and the task that serves it.
    forwards: HashMap<u16, (String, AbortOnDropHandle<()>)>,
}

/// The client that made one tool call, and the token that cancels that call.
pub struct Caller {
    pub(crate) client: Arc<Client>,
    pub(crate) cancel: CancellationToken,
}

impl Clients {
    pub fn new(template: String) -> Arc<Self> {
        Arc::new(Self {
            template,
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
}

impl Client {
    /// Cancels the client's calls, waits for them, and kills the sandboxes that it created.
    /// Sandboxes that it only used are left running.
    pub async fn leave(&self, ctx: &Context) {
        self.leaving.cancel();
        let _exclusive = self.calls.write().await;
        let own: Vec<_> = locked(&self.tracked)
            .drain()
            .filter(|(_, tracked)| tracked.is_own)
            .map(|(id, _)| id)
            .collect();
        let remove = async |id: String| {
            if let Err(cause) = lifecycle::remove(ctx, &id).await {
                ctx.out.warn(messages::removal_failed(&id, cause));
            }
        };
        futures::stream::iter(own)
            .for_each_concurrent(16, remove)
            .await;
    }

    /// Creates a sandbox that this client owns, with a lifetime of `seconds`.
    pub async fn create(
        &self,
        ctx: &Context,
        template: Option<&str>,
        seconds: i64,
        env: &Pairs,
    ) -> Result<Sandbox> {
        // Forget sandboxes that must have expired. Allow a day beyond the lifetime, because a
        // command may run that long and keeps its sandbox alive meanwhile.
        locked(&self.tracked).retain(|_, tracked| {
            tracked.last_used > Timestamp::in_seconds(-tracked.lifetime_seconds - 86_400)
        });
        if self.has_session && locked(&self.tracked).len() >= MAX_SANDBOXES {
            return Err(error::too_many_sandboxes(MAX_SANDBOXES));
        }
        let lifecycle = Lifecycle {
            timeout: Some(seconds),
            ..Lifecycle::default()
        };
        let created = lifecycle::create(
            ctx,
            template.unwrap_or(&self.clients.template),
            &lifecycle,
            env,
        )
        .await?;
        self.record_use(&created.sandbox_id, true, seconds);
        ctx.service()?.sandbox(&created)
    }

    /// Updates the sandbox's time of last use. The other arguments apply only if it is not yet
    /// tracked.
    fn record_use(&self, id: &str, is_own: bool, lifetime_seconds: i64) {
        let new = || TrackedSandbox {
            is_own,
            lifetime_seconds,
            last_used: Timestamp::now(),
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
    /// it nor learn that it exists.
    fn check_access(&self, id: &SandboxRef) -> Result<()> {
        let owns = |other: &Arc<Client>| {
            other.has_session
                && locked(&other.tracked)
                    .get(&**id)
                    .is_some_and(|tracked| tracked.is_own)
        };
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
        let is_own = locked(&self.tracked)
            .get(&**id)
            .is_some_and(|tracked| tracked.is_own);
        // Fail if someone else's sandbox is paused without auto-resume. Connecting would resume it
        // and start a timeout that its owner does not expect.
        if !is_own {
            lifecycle::open_without_renewing(ctx, id).await?;
        }
        let sandbox = lifecycle::connect_for(ctx, id, self.lifetime_seconds(id)).await?;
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
        let (url, task) = crate::ops::serve::serve_sandbox_port(ctx, id, port).await?;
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
            Some(id) => (client.connect(ctx, &id.resolved(ctx).await?).await?, None),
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
