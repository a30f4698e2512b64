//! Tracks which sandboxes belong to which client of the MCP server. A client is the peer on stdio,
//! or one HTTP session; HTTP requests without a session share one more client. The transports in
//! `handlers::mcp` create the clients, and the tools get their sandboxes through a [`Caller`].
//!
//! A client with a session has a default sandbox, which a tool uses when the call names none.

mod caller;
mod own_sandboxes;

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, OnceLock, Weak},
};

use tokio::sync::RwLock;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub use self::caller::Caller;
use super::copies::Checkpoint;
use crate::{
    base::{
        Result, Timestamp,
        error::{self, Code},
        locked, messages,
        values::{Pairs, SandboxRef},
    },
    client::{LIFETIME, Sandbox},
    context::Context,
    ops::{
        mcp::policy::Policy,
        sandbox::{lifecycle, names::ResolveName},
        workspace,
    },
};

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
}

impl Client {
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
