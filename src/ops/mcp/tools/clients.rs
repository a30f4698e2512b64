//! Which sandboxes belong to which client of the MCP server.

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

const MOST_SANDBOXES: usize = 1000;

/// All the clients of one server.
pub struct Clients {
    pub template: String,
    all: Mutex<Vec<Weak<Client>>>,
}

pub struct Client {
    clients: Arc<Clients>,
    /// Without one, its callers cannot be told apart: it has no default, and lists nothing.
    pub has_session: bool,
    pub leaving: CancellationToken,
    /// Each call holds it, so that leaving waits for a sandbox that is still being created.
    pub calls: RwLock<()>,
    /// Held while the default is created, so that callers at the same time share it.
    default: tokio::sync::Mutex<Option<SandboxRef>>,
    known: Mutex<HashMap<String, Known>>,
}

struct Known {
    is_own: bool,
    seconds: i64,
    last_used: Timestamp,
    /// By port: a URL, and the task that serves it.
    forwards: HashMap<u16, (String, AbortOnDropHandle<()>)>,
}

/// One call of a tool.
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

    pub fn admit(self: &Arc<Self>, has_session: bool) -> Arc<Client> {
        let client = Arc::new(Client {
            clients: self.clone(),
            has_session,
            leaving: CancellationToken::new(),
            calls: RwLock::default(),
            default: Default::default(),
            known: Mutex::default(),
        });
        let mut all = locked(&self.all);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&client));
        client
    }

    pub fn present(&self) -> Vec<Arc<Client>> {
        locked(&self.all).iter().filter_map(Weak::upgrade).collect()
    }
}

impl Client {
    /// Kills the sandboxes that it created, and no others.
    pub async fn leave(&self, ctx: &Context) {
        self.leaving.cancel();
        let _alone = self.calls.write().await;
        let own: Vec<_> = locked(&self.known)
            .drain()
            .filter(|(_, known)| known.is_own)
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

    pub async fn create(
        &self,
        ctx: &Context,
        template: Option<&str>,
        seconds: i64,
        env: &Pairs,
    ) -> Result<Sandbox> {
        // A command may run for a day, and all that while its sandbox is kept alive.
        locked(&self.known)
            .retain(|_, known| known.last_used > Timestamp::in_seconds(-known.seconds - 86_400));
        if self.has_session && locked(&self.known).len() >= MOST_SANDBOXES {
            return Err(error::too_many_sandboxes(MOST_SANDBOXES));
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
        self.note(&created.sandbox_id, true, seconds);
        ctx.service()?.sandbox(&created)
    }

    fn note(&self, id: &str, is_own: bool, seconds: i64) {
        let new = || Known {
            is_own,
            seconds,
            last_used: Timestamp::now(),
            forwards: HashMap::new(),
        };
        locked(&self.known)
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
        locked(&self.known)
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
            locked(&self.known).remove(&**id);
            self.default.lock().await.take_if(|default| default == id);
        }
        killed
    }

    /// To a client, the sandbox of another session does not exist.
    fn check_access(&self, id: &SandboxRef) -> Result<()> {
        let owns = |other: &Arc<Client>| {
            other.has_session
                && locked(&other.known)
                    .get(&**id)
                    .is_some_and(|known| known.is_own)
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

    fn seconds(&self, id: &SandboxRef) -> i64 {
        locked(&self.known)
            .get(&**id)
            .map_or(LIFETIME, |known| known.seconds)
    }

    /// Each use gives a sandbox its whole lifetime again.
    async fn reach(&self, ctx: &Context, id: &SandboxRef) -> Result<Sandbox> {
        self.check_access(id)?;
        let is_own = locked(&self.known)
            .get(&**id)
            .is_some_and(|known| known.is_own);
        // Waking would put a sandbox that its owner has put aside on a timer.
        if !is_own {
            lifecycle::open_without_renewing(ctx, id).await?;
        }
        let sandbox = lifecycle::connect_for(ctx, id, self.seconds(id)).await?;
        self.note(id, false, LIFETIME);
        Ok(sandbox)
    }

    /// With a notice if the last one is gone.
    async fn reach_default(&self, ctx: &Context) -> Result<(Sandbox, Option<String>)> {
        let (mut default, mut notice) = (self.default.lock().await, None);
        if let Some(id) = default.as_ref() {
            match self.reach(ctx, id).await {
                Err(error) if error.code == Code::SandboxNotFound => {
                    notice = Some(messages::default_replaced(id))
                }
                reached => return Ok((reached?, None)),
            }
            locked(&self.known).remove(&**id);
        }
        let sandbox = self.create(ctx, None, LIFETIME, &Pairs::new()).await?;
        *default = Some(sandbox.id.clone());
        Ok((sandbox, notice))
    }

    pub async fn forward(&self, ctx: &Context, id: &SandboxRef, port: u16) -> Result<String> {
        let (url, task) = crate::ops::serve::one_port(ctx, id, port).await?;
        let mut known = locked(&self.known);
        let forwards = &mut known
            .get_mut(&**id)
            .ok_or_else(|| error::sandbox_not_found(id))?
            .forwards;
        Ok(forwards.entry(port).or_insert((url, task)).0.clone())
    }
}

impl Caller {
    pub(super) async fn cancelled(&self) -> crate::base::Error {
        tokio::select! {
            () = self.cancel.cancelled() => {}
            () = self.client.leaving.cancelled() => {}
        }
        interrupted(crate::ui::signals::SIGINT)
    }

    /// For work that leaves nothing behind when it is dropped. Also returns a notice for the result.
    pub(super) async fn using<T>(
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
        self.finishing(ctx, id, work).await
    }

    /// For short work that must not stop halfway, even if the call is cancelled.
    pub(super) async fn finishing<T>(
        &self,
        ctx: &Context,
        id: Option<SandboxRef>,
        work: impl AsyncFnOnce(&Sandbox) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        if id.is_none() && !self.client.has_session {
            return Err(error::no_default_sandbox());
        }
        self.running(ctx, id, work).await
    }

    /// For work that heeds [`Self::cancelled`] itself, and that is of use even in a sandbox of its own.
    pub(super) async fn running<T>(
        &self,
        ctx: &Context,
        id: Option<SandboxRef>,
        work: impl AsyncFnOnce(&Sandbox) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        let (client, is_throwaway) = (&self.client, id.is_none() && !self.client.has_session);
        let (sandbox, notice) = match id {
            Some(id) => (client.reach(ctx, &id.resolved(ctx).await?).await?, None),
            None if is_throwaway => (
                client.create(ctx, None, LIFETIME, &Pairs::new()).await?,
                Some(messages::sandbox_was_throwaway()),
            ),
            None => client.reach_default(ctx).await?,
        };
        let seconds = client.seconds(&sandbox.id);
        let outcome = tokio::select! {
            outcome = work(&sandbox) => outcome,
            never = lifecycle::keep_alive(ctx, &sandbox.id, seconds) => match never {},
        };
        if is_throwaway && let Err(cause) = client.kill(ctx, &sandbox.id).await {
            ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
        }
        match (outcome, notice) {
            (Err(error), Some(notice)) => Err(error.noting(notice)),
            (outcome, notice) => Ok((outcome?, notice)),
        }
    }
}
