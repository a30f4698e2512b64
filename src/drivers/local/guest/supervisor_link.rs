//! The guest's end of the channel to its supervisor. It carries out the supervisor's requests, and
//! asks the supervisor for the one thing that the guest has no privilege to do: to prepare the
//! sandbox for root processes.

use std::{
    fs, io,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        UnixListener, UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{OnceCell, oneshot},
};

use super::{
    Guest,
    channel::{self, FromGuest, OpenFiles, Reply, Request, ToGuest},
    freeze::{Frozen, other_pids},
    locked,
    users::User,
};
use crate::{base::messages, drivers::local::linux::idle};

/// How long the preparation for root may take before `sudo` says on a terminal what it waits for.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

pub struct SupervisorLink {
    writer: tokio::sync::Mutex<OwnedWriteHalf>,
    /// Set once the sandbox has been prepared for root.
    prepared: OnceCell<()>,
    /// Takes the answer to the request for that which is under way.
    preparation: Mutex<Option<oneshot::Sender<Result<(), String>>>>,
}

impl SupervisorLink {
    pub fn new(writer: OwnedWriteHalf, needs_preparation: bool) -> Self {
        Self {
            writer: writer.into(),
            prepared: OnceCell::new_with((!needs_preparation).then_some(())),
            preparation: Mutex::default(),
        }
    }

    pub async fn send(&self, message: &FromGuest) -> io::Result<()> {
        let bytes = channel::encode(message)?;
        self.writer.lock().await.write_all(&bytes).await
    }

    /// Has the supervisor prepare the sandbox for root, unless it has done so already.
    async fn prepare_for_root(&self) -> Result<(), String> {
        let ask = || async {
            let (sender, answer) = oneshot::channel();
            *locked(&self.preparation) = Some(sender);
            let sent = self.send(&FromGuest::PrepareForRoot).await;
            sent.map_err(|cause| cause.to_string())?;
            answer.await.map_err(|cause| cause.to_string())?
        };
        self.prepared.get_or_try_init(ask).await.copied()
    }
}

impl Guest {
    /// Call it before acting as `user`, and before `begin_change`. A failure is only logged, because
    /// root can do most things without the preparation, such as freeing space on a full disk.
    pub async fn prepare_for(&self, user: &User) {
        if user.is_root
            && let Err(cause) = self.supervisor.prepare_for_root().await
        {
            self.observer
                .warn(&messages::root_preparation_failed(cause));
        }
    }

    /// Returns whether the guest could exit and be started again without anyone noticing.
    fn is_idle(&self) -> bool {
        let shared_memory = fs::read_dir("/dev/shm");
        other_pids().next().is_none()
            && self.processes.live().is_empty()
            && self.connections.is_empty()
            && self.watchers.is_empty()
            && self.changes.try_write().is_ok()
            && shared_memory.is_ok_and(|mut files| files.next().is_none())
    }
}

/// Carries out the supervisor's requests. Returns when the guest is to exit.
pub async fn serve(guest: &Arc<Guest>, mut reader: OwnedReadHalf) -> io::Result<()> {
    let mut _paused = None;
    let mut _copying = None;
    let mut frozen_for_disk = Vec::new();
    let log = |event: &str| guest.observer.log("sandbox", event, serde_json::json!({}));
    loop {
        let (number, request) = match channel::read_async(&mut reader).await? {
            ToGuest::Request(number, request) => (number, request),
            ToGuest::Prepared(outcome) => {
                let waiter = locked(&guest.supervisor.preparation).take();
                _ = waiter.map(|waiter| waiter.send(outcome));
                continue;
            }
        };
        idle::note_activity();
        let mut reply = Reply::Done;
        match request {
            Request::Pause => {
                _paused.get_or_insert_with(Frozen::new);
                log("Sandbox paused");
            }
            Request::Resume => {
                _paused = None;
                log("Sandbox resumed");
            }
            Request::ExitIfIdle if guest.is_idle() => {
                // From here on no connection is accepted. They wait in the listeners' queues, which
                // the next guest inherits.
                guest.connections.close();
                reply = Reply::Exiting(guest.observer.lines());
            }
            Request::ExitIfIdle => {}
            Request::BeginCopy => {
                _copying = None;
                let exclusive = guest.changes.clone().write_owned().await;
                _copying = Some((Frozen::new(), exclusive));
                reply = Reply::ReadyForCopy(OpenFiles {
                    unfinished: guest.unfinished_uploads.paths(),
                    mapped: other_pids().flat_map(shared_maps).collect(),
                });
            }
            Request::EndCopy => _copying = None,
            Request::FreezeForDisk(message) => {
                frozen_for_disk.push(Frozen::new());
                guest.observer.warn(&message);
                guest.processes.announce(&message);
                *locked(&guest.disk_warning) = Some(message);
            }
            Request::ThawForDisk => {
                frozen_for_disk.clear();
                *locked(&guest.disk_warning) = None;
                log("Sandbox thawed");
            }
        }
        let is_exiting = matches!(reply, Reply::Exiting(_));
        guest
            .supervisor
            .send(&FromGuest::Reply(number, reply))
            .await?;
        if is_exiting {
            return Ok(());
        }
    }
}

/// Returns the files that the process has mapped as shared and writable.
fn shared_maps(pid: i32) -> Vec<PathBuf> {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    // A line is `ADDRESSES PERMISSIONS OFFSET DEVICE INODE PATH`, with permissions such as `rw-s`.
    let path_if_shared = |line: &str| {
        let permissions = line.split(' ').nth(1)?;
        let path = &line[line.find('/')?..];
        (permissions.contains('w') && permissions.ends_with('s')).then(|| path.into())
    };
    let maps = String::from_utf8_lossy(&maps);
    maps.lines().filter_map(path_if_shared).collect()
}

/// Serves the sandbox's `sudo` for ever. It connects before it runs its command, and waits until
/// the connection is closed.
pub async fn serve_sudo(guest: Arc<Guest>, mut listener: UnixListener) {
    loop {
        let (client, _) = axum::serve::Listener::accept(&mut listener).await;
        tokio::spawn(answer_sudo(guest.clone(), client));
    }
}

/// The client sends one byte, which is 1 if its stderr is a terminal. It prints what we send back.
async fn answer_sudo(guest: Arc<Guest>, mut client: UnixStream) -> io::Result<()> {
    let has_terminal = client.read_u8().await? == 1;
    let mut preparation = std::pin::pin!(guest.supervisor.prepare_for_root());
    let outcome = match tokio::time::timeout(PROGRESS_DELAY, &mut preparation).await {
        Ok(outcome) => outcome,
        Err(_) => {
            if has_terminal {
                let line = format!("abx: {}\n", messages::preparing_for_root());
                _ = client.write_all(line.as_bytes()).await;
            }
            preparation.await
        }
    };
    let warning = match outcome {
        Err(cause) => messages::root_preparation_failed(cause),
        Ok(()) if guest.has_read_only_system => messages::system_is_read_only(),
        Ok(()) => return Ok(()),
    };
    client
        .write_all(format!("abx: {warning}\n").as_bytes())
        .await
}
