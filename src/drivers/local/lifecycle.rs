//! Starts, finds, controls and removes local sandboxes on behalf of the `Local` driver. This code
//! runs in the calling abx process. Each sandbox has a supervisor, a detached process that locks
//! the sandbox's state directory and takes requests on a control socket there.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    os::unix::{fs::MetadataExt, net::UnixStream},
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::io::{AsyncWriteExt, BufReader};

use super::{
    Local,
    egress::{self, Upstream},
    helper::{
        self, Job, Plan,
        supervisor::{CONFIRM, ControlReply, ControlRequest},
    },
    jail::{host_mounts, search_path},
    linux::{cgroups, ids::Ids, remove_tree::remove_tree},
    state::store::{self, CONTROL_SOCKET, RECORD, Record},
};
use crate::base::{Result, Timestamp, error, locked, secret::random_hex, values::SandboxRef};
use crate::os::paths::resolved;

/// An existing sandbox, as read from its state directory.
pub struct Found {
    pub record: Record,
    pub directory: PathBuf,
    /// False only for a paused sandbox that has nothing but its files, as after a reboot.
    pub has_supervisor: bool,
}

/// A new sandbox whose id nobody has been told yet. The sandbox removes itself if this value is
/// dropped, or this process dies, before [`Self::confirm`].
#[must_use]
pub struct Unconfirmed {
    record: Record,
    supervisor: UnixStream,
}

impl Unconfirmed {
    /// Tells the supervisor to keep the sandbox, and returns its record.
    pub fn confirm(mut self) -> Record {
        // The write fails only if the sandbox has already ended. We ignore that, since it could as
        // well end a moment later.
        _ = self.supervisor.write_all(&[CONFIRM]);
        self.record
    }
}

impl Local {
    pub(super) async fn find(&self, id: &SandboxRef) -> Result<Found> {
        self.inspect(self.sandboxes.join(&**id))
            .await?
            .ok_or_else(|| error::sandbox_not_found(id))
    }

    /// Lists the sandboxes, and removes those that have died. One that cannot be read is left out,
    /// so that it does not make the whole listing fail.
    pub(super) async fn all(&self) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for directory in store::entries(&self.sandboxes).map_err(self.state_error())? {
            found.extend(self.inspect(directory).await.ok().flatten());
        }
        Ok(found)
    }

    /// Reads the sandbox in `directory`, if there is one. If its supervisor has died, a sandbox
    /// that keeps its files counts as paused until its retention ends, and any other is removed.
    async fn inspect(&self, directory: PathBuf) -> Result<Option<Found>> {
        let unowned_lock = match store::try_lock_shared(&directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(self.state_error())?,
        };
        let mut record: Option<Record> =
            store::read_record(&directory).map_err(error::local_state_failed)?;
        if let Some(record) = record.as_mut().filter(|_| unowned_lock.is_some()) {
            record.paused = record.keeps_files();
        }
        let is_kept = |record: &Record| record.paused && !record.has_expired();
        match (record, unowned_lock) {
            (record, Some(lock)) if !record.as_ref().is_some_and(is_kept) => {
                if store::try_upgrade_lock(&lock, &directory) {
                    _ = remove_directory(&directory, &lock, record.map(|record| record.ids)).await;
                }
                Ok(None)
            }
            (record, unowned_lock) => Ok(record.map(|record| Found {
                record,
                directory,
                has_supervisor: unowned_lock.is_none(),
            })),
        }
    }

    /// Creates the state directory and starts a new sandbox, with its files from `archive` if one
    /// is given. The directory is removed if the start fails.
    pub(super) async fn launch(
        &self,
        mut record: Record,
        mut archive: Option<&File>,
    ) -> Result<Unconfirmed> {
        let directory = self.sandboxes.join(&record.id);
        let lock = store::create_locked(&directory).map_err(self.state_error())?;
        archive
            .as_mut()
            .map(Seek::rewind)
            .transpose()
            .map_err(self.state_error())?;
        let mut started = self.start_supervisor(&record, &lock, archive, true).await;
        // A user may have a subordinate id range although `newuidmap` is missing or cannot work.
        // Retry with a single id, unless layers or files already belong to the range.
        if started.is_err()
            && record.ids != Ids::Single
            && record.image_layers().is_empty()
            && record.root.layers.is_empty()
            && !rustix::process::geteuid().is_root()
            && !directory.join(store::FILES).exists()
        {
            record.ids = Ids::Single;
            started = self.start_supervisor(&record, &lock, archive, true).await;
        }
        if started.is_err() {
            _ = remove_directory(&directory, &lock, Some(record.ids)).await;
        }
        started.map(|supervisor| Unconfirmed { record, supervisor })
    }

    /// Starts a supervisor for `record`, and returns the socket to it once the sandbox is ready.
    async fn start_supervisor(
        &self,
        record: &Record,
        lock: &File,
        archive: Option<&File>,
        is_new: bool,
    ) -> Result<UnixStream> {
        self.prepare_egress(record).await?;
        let mut mounts = record.mounts.clone();
        // The state directory may have moved since the record was written.
        for mount in &mut mounts {
            if let Some(volume) = &mount.volume {
                mount.source = self.volume_root(volume);
            }
        }
        // A source that has gone, or has become a link, must not keep a sandbox from resuming.
        mounts.retain(|mount| {
            is_new
                || mount
                    .source
                    .canonicalize()
                    .is_ok_and(|path| path == mount.source)
        });
        let idmapped = host_mounts::clone_for_root(&mounts, record.ids, lock).await?;
        let boot_id = new_boot_id()?;
        let job = |pid| {
            let hidden = self.hidden_directories();
            let directory = self.sandboxes.join(&record.id);
            let is_roots = |path: &Path| path.metadata().is_ok_and(|found| found.uid() == 0);
            let mut writable_mounts = record.mounts.iter().filter(|mount| mount.is_writable);
            Job::Supervise(Box::new(Plan {
                record: record.clone().upgraded(),
                search_path: search_path::choose(record, &hidden),
                cgroups: cgroups::create(&directory, &record.limits, pid),
                directory,
                hidden,
                mounts,
                upstream: Upstream::from_environment(),
                authorities: egress::host_authorities(),
                forbids_setuid_files: writable_mounts.any(|mount| is_roots(&mount.source)),
                has_archive: archive.is_some(),
                is_new,
                boot_id,
            }))
        };
        let (mut child, channel) =
            helper::start_connected(job, record.ids, lock, archive, &idmapped).await?;
        let mut children = locked(&self.children);
        children.retain(|_, reaper| !reaper.is_finished());
        children.insert(
            record.id.clone(),
            tokio::spawn(async move { _ = child.wait().await }),
        );
        Ok(channel)
    }

    /// Sends `request` to the sandbox's supervisor, or carries it out here for a paused sandbox
    /// that has none. Returns the record as it was before the request, and the reply.
    pub(super) async fn control(
        &self,
        id: &SandboxRef,
        request: ControlRequest,
    ) -> Result<(Record, ControlReply)> {
        // A supervisor that is starting or ending holds the lock but does not reply, so retry for
        // about five seconds.
        for _ in 0..500 {
            let found = self.find(id).await?;
            let reply = if found.has_supervisor {
                ask_supervisor(&found.directory, &request).await.ok()
            } else {
                self.apply_without_supervisor(&found, &request).await?
            };
            match reply {
                Some(ControlReply::Failed(cause)) => return Err(error::local_state_failed(cause)),
                Some(reply) => return Ok((found.record, reply)),
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
        Err(error::local_state_failed(io::Error::from(
            io::ErrorKind::TimedOut,
        )))
    }

    /// Carries out `request` for a paused sandbox that has no supervisor. Returns `None` if another
    /// process holds the directory's lock, in which case the caller tries again.
    async fn apply_without_supervisor(
        &self,
        found: &Found,
        request: &ControlRequest,
    ) -> Result<Option<ControlReply>> {
        let directory = &found.directory;
        let Some(lock) = File::open(directory)
            .ok()
            .filter(|lock| lock.try_lock().is_ok())
        else {
            return Ok(None);
        };
        // Another process may have changed the record before we had the lock.
        let Some(mut record) =
            store::read_record::<Record>(directory).map_err(self.state_error())?
        else {
            return Ok(None);
        };
        record.paused = true;
        let save = |record: &Record| {
            let saved = store::save_grown_record(directory, record);
            saved
                .map(|()| ControlReply::Done)
                .map_err(self.state_error())
        };
        Ok(Some(match *request {
            ControlRequest::Connect { seconds } => {
                record.mark_paused(false);
                record.end_at = Timestamp::in_seconds(seconds);
                self.start_supervisor(&record, &lock, None, false)
                    .await
                    .map(|_| ControlReply::Woken)?
            }
            ControlRequest::DropMemory { limits } => save(&Record { limits, ..record })?,
            ControlRequest::SetRetention { seconds } => {
                record.set_retention(seconds);
                save(&record)?
            }
            ControlRequest::Kill => remove_directory(directory, &lock, Some(record.ids))
                .await
                .map(|()| ControlReply::Done)?,
            _ => ControlReply::IsPaused,
        }))
    }

    /// Waits for a supervisor that this process started, so that not even a zombie is left.
    pub(super) async fn reap(&self, id: &str) {
        let reaper = locked(&self.children).remove(id);
        if let Some(reaper) = reaper {
            _ = reaper.await;
        }
    }

    /// Returns the directories that no sandbox may see.
    pub(super) fn hidden_directories(&self) -> Vec<PathBuf> {
        let state_directory = self.state_directory().to_owned();
        [Some(state_directory), std::env::home_dir()]
            .iter()
            .flatten()
            .map(|path| resolved(path))
            .collect()
    }

    /// Returns `~/.abx`, or the directory that `ABX_HOME` names.
    pub(super) fn state_directory(&self) -> &Path {
        self.sandboxes.ancestors().nth(2).unwrap_or(&self.sandboxes)
    }

    /// Returns a function for `map_err` that reports an I/O error with the path of the driver's
    /// state directory.
    pub(super) fn state_error(&self) -> impl Fn(io::Error) -> crate::base::Error {
        let state_directory = self.sandboxes.parent().unwrap_or(&self.sandboxes).display();
        move |cause| error::local_state_failed(format_args!("{state_directory}: {cause}"))
    }
}

/// Returns a random UUID, in the form of the kernel's `boot_id`.
fn new_boot_id() -> Result<String> {
    let digits = random_hex::<16>()?;
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]);
    Ok(groups.join("-"))
}

async fn ask_supervisor(directory: &Path, request: &ControlRequest) -> io::Result<ControlReply> {
    let mut control = BufReader::new(store::connect(directory, CONTROL_SOCKET).await?);
    control.write_all(&helper::json_line(request)?).await?;
    helper::receive(&mut control).await
}

/// Removes the directory of a sandbox or an image layer, and any cgroups listed in it. Files that
/// belong to the sandbox's own ids, or have no permissions, cannot be deleted from here, so a
/// helper deletes them from inside a user namespace.
pub async fn remove_directory(directory: &Path, lock: &File, ids: Option<Ids>) -> Result<()> {
    _ = fs::remove_file(directory.join(RECORD));
    cgroups::remove_leftover(directory).map_err(error::local_state_failed)?;
    if remove_tree(directory).is_err() && directory.exists() {
        let ids = ids.unwrap_or_else(Ids::available);
        let mut child = match helper::start(Job::DeleteFiles, ids, lock, None).await {
            Err(_) if ids != Ids::Single => {
                helper::start(Job::DeleteFiles, Ids::Single, lock, None).await?
            }
            started => started?,
        };
        _ = child.wait().await;
        remove_tree(directory).map_err(error::local_state_failed)?;
    }
    store::remove_empty_parents(directory);
    Ok(())
}
