//! Starting, finding, ordering about and clearing away local sandboxes, from outside.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::io::{AsyncWriteExt, BufReader};

use super::{
    Local,
    egress::{Certificates, Upstream},
    helper::{
        self, Job, Plan,
        supervisor::{Answer, CONFIRM, Order},
    },
    linux::{cgroups, ids::Ids, remove_tree::remove_tree},
    state::store::{self, CONTROL_SOCKET, RECORD, Record},
};
use crate::base::{Result, Timestamp, error, locked, values::SandboxRef};

pub struct Found {
    pub record: Record,
    pub directory: PathBuf,
    /// Only a paused sandbox is kept without one, as after a reboot.
    pub has_supervisor: bool,
}

/// A new sandbox whose id nobody has been told yet. It removes itself if this is dropped, or if this
/// process dies, before [`Self::confirm`].
#[must_use]
pub struct Unconfirmed {
    record: Record,
    supervisor: UnixStream,
}

impl Unconfirmed {
    pub fn confirm(mut self) -> Record {
        // This fails only if the sandbox has ended already, as it also could a moment later.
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

    /// Those that cannot be read are left out, so that one cannot hide the others.
    pub(super) async fn all(&self) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for directory in store::entries(&self.sandboxes).map_err(self.failed())? {
            found.extend(self.inspect(directory).await.ok().flatten());
        }
        Ok(found)
    }

    /// If the supervisor has died, a sandbox that keeps its files counts as paused, and any other is cleared away.
    async fn inspect(&self, directory: PathBuf) -> Result<Option<Found>> {
        let abandoned = match store::abandoned(&directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(self.failed())?,
        };
        let record: Option<Record> =
            store::read_record(&directory).map_err(error::local_state_failed)?;
        match (record, abandoned) {
            (record, Some(lock)) if record.as_ref().is_none_or(|record| !record.keeps_files()) => {
                if store::seize(&lock, &directory) {
                    _ = clear(&directory, &lock, record.map(|record| record.ids)).await;
                }
                Ok(None)
            }
            (record, abandoned) => {
                let Some(mut record) = record else {
                    return Ok(None);
                };
                let has_supervisor = abandoned.is_none();
                record.paused |= !has_supervisor;
                Ok(Some(Found {
                    record,
                    directory,
                    has_supervisor,
                }))
            }
        }
    }

    pub(super) async fn launch(
        &self,
        mut record: Record,
        mut archive: Option<&File>,
    ) -> Result<Unconfirmed> {
        let directory = self.sandboxes.join(&record.id);
        let lock = store::claim(&directory).map_err(self.failed())?;
        archive
            .as_mut()
            .map(Seek::rewind)
            .transpose()
            .map_err(self.failed())?;
        let mut started = self.supervise(&record, &lock, archive, true).await;
        // A range may be granted where `newuidmap` is missing or cannot work.
        if started.is_err()
            && record.ids != Ids::Single
            && record
                .image
                .as_ref()
                .is_none_or(|image| image.layers.is_empty())
            && !rustix::process::geteuid().is_root()
            && !directory.join(store::FILES).exists()
        {
            record.ids = Ids::Single;
            started = self.supervise(&record, &lock, archive, true).await;
        }
        if started.is_err() {
            _ = clear(&directory, &lock, Some(record.ids)).await;
        }
        started.map(|supervisor| Unconfirmed { record, supervisor })
    }

    /// Starts the supervisor, and returns the socket to it.
    async fn supervise(
        &self,
        record: &Record,
        lock: &File,
        archive: Option<&File>,
        is_new: bool,
    ) -> Result<UnixStream> {
        let job = || {
            let hidden = self
                .sandboxes
                .ancestors()
                .skip(2)
                .take(2)
                .filter_map(|path| path.canonicalize().ok())
                .collect();
            let directory = self.sandboxes.join(&record.id);
            let layers = record
                .image
                .iter()
                .flat_map(|image| &image.layers)
                .map(|name| self.layers().join(name))
                .collect();
            let (upstream, authorities) = (Upstream::from_environment(), Certificates::files());
            let cgroups = cgroups::create(&directory, &record.limits);
            Job::Supervise(Box::new(Plan {
                record: record.clone(),
                directory,
                layers,
                hidden,
                cgroups,
                upstream,
                authorities,
                has_archive: archive.is_some(),
                is_new,
            }))
        };
        let (mut child, channel) = helper::start_connected(job, record.ids, lock, archive).await?;
        let mut children = locked(&self.children);
        children.retain(|_, reaping| !reaping.is_finished());
        children.insert(
            record.id.clone(),
            tokio::spawn(async move { _ = child.wait().await }),
        );
        Ok(channel)
    }

    /// Gives an order to the supervisor, or does its work for a paused sandbox that has none.
    pub(super) async fn order(&self, id: &SandboxRef, order: Order) -> Result<(Record, Answer)> {
        // A supervisor that is starting or ending holds the lock but does not answer.
        for _ in 0..500 {
            let found = self.find(id).await?;
            let answer = if found.has_supervisor {
                ask(&found.directory, &order).await.ok()
            } else {
                self.stand_in(&found, &order).await?
            };
            match answer {
                Some(Answer::Failed(cause)) => return Err(error::local_state_failed(cause)),
                Some(answer) => return Ok((found.record, answer)),
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
        Err(error::local_state_failed(io::Error::from(
            io::ErrorKind::TimedOut,
        )))
    }

    /// `None` if another process has the directory just now.
    async fn stand_in(&self, found: &Found, order: &Order) -> Result<Option<Answer>> {
        let Found {
            record, directory, ..
        } = found;
        let Some(lock) = File::open(directory)
            .ok()
            .filter(|lock| lock.try_lock().is_ok())
        else {
            return Ok(None);
        };
        Ok(Some(match *order {
            Order::Connect { seconds } => {
                let woken = Record {
                    paused: false,
                    end_at: Timestamp::in_seconds(seconds),
                    ..record.clone()
                };
                self.supervise(&woken, &lock, None, false)
                    .await
                    .map(|_| Answer::Woken)?
            }
            Order::Kill => clear(directory, &lock, Some(record.ids))
                .await
                .map(|()| Answer::Done)?,
            Order::SetTimeout { .. } | Order::Pause { .. } => Answer::IsPaused,
        }))
    }

    /// Waits for a supervisor that this process started, so that not even a zombie is left.
    pub(super) async fn reap(&self, id: &str) {
        let reaping = locked(&self.children).remove(id);
        if let Some(reaping) = reaping {
            _ = reaping.await;
        }
    }

    /// Whether a sandbox has exactly these layers. It stops at the first, so that killing many
    /// sandboxes of one image does not read every record for each of them.
    pub(super) fn any_sandbox_has(&self, layers: &[String]) -> bool {
        let directories = fs::read_dir(&self.sandboxes)
            .into_iter()
            .flatten()
            .flatten();
        let mut records =
            directories.filter_map(|entry| store::read_record::<Record>(&entry.path()).ok()?);
        records.any(|record| record.image.is_some_and(|image| image.layers == layers))
    }

    pub(super) fn failed(&self) -> impl Fn(io::Error) -> crate::base::Error {
        let place = self.sandboxes.parent().unwrap_or(&self.sandboxes).display();
        move |cause| error::local_state_failed(format_args!("{place}: {cause}"))
    }
}

async fn ask(directory: &Path, order: &Order) -> io::Result<Answer> {
    let mut control = BufReader::new(store::connect(directory, CONTROL_SOCKET).await?);
    control.write_all(&helper::line(order)?).await?;
    helper::receive(&mut control).await
}

/// Files of a sandbox's own ids, or with no permissions, need the helper.
pub async fn clear(directory: &Path, lock: &File, ids: Option<Ids>) -> Result<()> {
    _ = fs::remove_file(directory.join(RECORD));
    cgroups::remove_left(directory).map_err(error::local_state_failed)?;
    if remove_tree(directory).is_err() && directory.exists() {
        let ids = ids.unwrap_or_else(Ids::available);
        let mut child = match helper::start(|| Job::DeleteFiles, ids, lock, None).await {
            Err(_) if ids != Ids::Single => {
                helper::start(|| Job::DeleteFiles, Ids::Single, lock, None).await?
            }
            started => started?,
        };
        _ = child.wait().await;
        remove_tree(directory).map_err(error::local_state_failed)?;
    }
    store::prune(directory);
    Ok(())
}
