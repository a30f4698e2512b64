//! What the host keeps of one workspace, in `~/.abx/workspaces/ID`: a bare git repository with the
//! baseline (the files as they were sent) and all that sandboxes have sent back, and a record.
//!
//! A sandbox's metadata holds the ID, so a fork compares itself with the same baseline. No sandbox
//! can write to a store, and git's garbage collection never runs in one, so it needs no refs.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::{
    base::{Result, digest::sha256, error, local_error, secret::random_hex, values::Pairs},
    config::Key,
    context::Context,
    ops::sandbox::lifecycle,
    os::private_files,
};

/// The metadata key whose value is the ID of a sandbox's store.
pub const METADATA_KEY: &str = "abx_workspace";
const RECORD: &str = "record.json";
/// The file that is locked while the repository is being sent.
const SENDING: &str = "sending.lock";

/// How old a store must be before it is removed for having no sandbox. A service's list may lag.
const UNUSED_AGE: Duration = Duration::from_secs(3600);
/// The same under a plugin, whose own settings may have chosen another account's list.
const UNUSED_AGE_UNDER_PLUGIN: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Default, Deserialize, Serialize)]
pub struct Record {
    /// The top of the repository on the host.
    pub repository: PathBuf,
    /// Where commands start, relative to the top.
    pub subdirectory: String,
    /// A commit of the working files as they were sent. It has no parent.
    pub baseline: String,
    /// The commit that was checked out, unless the repository had none.
    pub head: Option<String>,
    /// The absolute path of the copy in the sandbox. It is set once the copy is whole.
    pub remote: Option<String>,
    /// The user who owns the copy, unless it is the sandbox's default user.
    pub user: Option<String>,
    /// A digest that tells which provider and account the sandbox belongs to.
    pub account: String,
}

pub struct Store {
    pub id: String,
    pub directory: PathBuf,
    pub record: Record,
    pub git: Git,
    /// Held by a new store, which is removed when it is dropped unless [`Self::keep`] was called.
    sending: Option<File>,
}

/// Returns the directory that holds all stores.
pub fn root(ctx: &Context) -> Result<PathBuf> {
    Ok(ctx.settings()?.directory()?.join("workspaces"))
}

impl Store {
    pub async fn create(root: &Path, object_format: &str) -> Result<Self> {
        let mut store = Self::at(root, &random_hex::<8>()?);
        let lock = private_files::directory(&store.directory).and_then(|()| {
            let lock = File::create(store.directory.join(SENDING))?;
            lock.lock().map(|()| lock)
        });
        store.sending = Some(lock.map_err(local_error(&store.directory))?);
        let format = format!("--object-format={object_format}");
        let init = ["init", "--quiet", "--bare", "--template=", &format];
        store.git.run(&init).await?;
        Ok(store)
    }

    fn at(root: &Path, id: &str) -> Self {
        let directory = std::path::absolute(root).unwrap_or(root.into()).join(id);
        Self {
            id: id.into(),
            git: Git::in_store(&directory),
            directory,
            record: Record::default(),
            sending: None,
        }
    }

    /// Opens the store that a sandbox's metadata names. If another command is still sending the
    /// repository, this waits for it.
    pub async fn of(ctx: &Context, sandbox: &str, metadata: Option<&Pairs>) -> Result<Self> {
        let id = metadata
            .and_then(|metadata| metadata.get(METADATA_KEY))
            .filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or_else(|| error::no_workspace(sandbox))?;
        let mut store = Self::at(&root(ctx)?, id);
        while store.is_being_sent() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        store.record = store
            .read_record()
            .ok_or_else(|| error::baseline_missing(sandbox, store.directory.display()))?;
        match store.record.remote {
            Some(_) => Ok(store),
            None => Err(error::workspace_incomplete(sandbox)),
        }
    }

    fn is_being_sent(&self) -> bool {
        File::open(self.directory.join(SENDING))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn read_record(&self) -> Option<Record> {
        serde_json::from_slice(&fs::read(self.directory.join(RECORD)).ok()?).ok()
    }

    pub fn save(&self) -> Result<()> {
        let text = serde_json::to_string(&self.record).map_err(error::system_failure)?;
        self.write(RECORD, &text)
    }

    /// Lets a new store outlive this command.
    pub fn keep(&mut self) {
        self.sending = None;
    }

    /// Reads one of the small files beside the record.
    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.directory.join(name)).ok()
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.directory.join(name);
        // Each writer has a draft of its own, since two `diff` commands may run at once.
        let replace = || {
            let mut draft = tempfile::NamedTempFile::new_in(&self.directory)?;
            std::io::Write::write_all(&mut draft, text.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map_err(|failed| failed.error)
        };
        replace().map(drop).map_err(local_error(&path))
    }

    /// Returns the directory in the sandbox where commands start.
    pub fn start_directory(&self) -> String {
        let top = self.record.remote.as_deref().unwrap_or_default();
        let directory = format!("{top}/{}", self.record.subdirectory);
        directory.trim_end_matches('/').into()
    }

    /// Returns abx's own git directory in the sandbox, relative to the user's home.
    pub fn remote_git_dir(&self) -> String {
        format!(".abx-workspaces/{}", self.id)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.sending.is_some() {
            _ = fs::remove_dir_all(&self.directory);
        }
    }
}

/// Returns a digest of the provider, its address and its key.
pub fn account(ctx: &Context) -> Result<String> {
    let provider = ctx.provider()?;
    let mut parts = vec![provider.id.to_owned()];
    for key in [Key::ApiUrl, Key::Domain, Key::Region, Key::SandboxApiKey] {
        parts.push(ctx.settings()?.text(key)?.unwrap_or_default());
    }
    Ok(sha256(parts.join("\n").as_bytes())[..16].into())
}

/// Removes the old stores of this account that no sandbox names any more. `kill` cannot do it,
/// because most sandboxes end by themselves.
pub async fn remove_unused(ctx: &Context) -> Result<()> {
    let root = root(ctx)?;
    let account = account(ctx)?;
    let age = match ctx.provider()?.plugin() {
        Some(_) => UNUSED_AGE_UNDER_PLUGIN,
        None => UNUSED_AGE,
    };
    let is_old = |time: SystemTime| time.elapsed().is_ok_and(|elapsed| elapsed > age);
    let old: Vec<_> = fs::read_dir(&root)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| {
            let metadata = entry.metadata();
            metadata.is_ok_and(|found| found.is_dir() && found.modified().is_ok_and(is_old))
        })
        .map(|entry| Store::at(&root, &entry.file_name().to_string_lossy()))
        .filter(|store| {
            let record = store.read_record();
            record.is_some_and(|record| record.account == account) && !store.is_being_sent()
        })
        .collect();
    if old.is_empty() {
        return Ok(());
    }
    let sandboxes = lifecycle::listed(ctx, "running,paused", None).await?;
    let used: Vec<_> = sandboxes
        .iter()
        .filter_map(|sandbox| sandbox.metadata.as_ref()?.get(METADATA_KEY))
        .collect();
    for store in old.iter().filter(|store| !used.contains(&&store.id)) {
        fs::remove_dir_all(&store.directory).map_err(local_error(&store.directory))?;
    }
    Ok(())
}
