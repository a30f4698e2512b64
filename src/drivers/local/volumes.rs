//! The local provider's volumes. Each is a directory `~/.abx/local/volumes/<name>/`, whose files a
//! sandbox gets as one more mount. A volume's id is its name.
//!
//! A volume appears and disappears by one rename, from or to a name that starts with a dot. Whoever
//! works on such a directory has it locked, so one that is not locked was left by a crash.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{PermissionsExt, lchown},
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use axum::{extract::Request, response::Response};
use http::header::AUTHORIZATION;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use super::{
    Local,
    helper::{self, Job},
    lifecycle::remove_directory,
    linux::ids::{Ids, USER_ID},
    machine::{check_mount_target, check_owners_match},
    state::{
        root::HostMount,
        store::{self, FILES, FORMAT, RECORD, Record},
    },
};
use crate::{
    base::{Result, Secret, error, is_absent, messages, secret::random_hex, values::VolumeRef},
    client::api::types,
    drivers::relay,
    gateway::Volumes,
    os::paths::resolved,
};

/// Where a volume's directory has the files that a sandbox sees.
pub const VOLUME_ROOT: &str = "fs/root";

#[derive(Serialize, Deserialize)]
struct VolumeRecord {
    format: u32,
    /// Admits a client of `abx serve` to the files.
    token: Secret,
}

impl Local {
    fn volumes(&self) -> PathBuf {
        self.sandboxes.with_file_name("volumes")
    }

    /// Returns the source of a volume's mount.
    pub(super) fn volume_root(&self, name: &str) -> PathBuf {
        resolved(&self.volumes().join(name).join(VOLUME_ROOT))
    }

    /// Adds volumes to the record of a new sandbox. Hold the locks that this returns until the record
    /// is written, so that no volume is deleted meanwhile.
    pub(super) fn mount_volumes(
        &self,
        record: &mut Record,
        mounts: Vec<types::VolumeMount>,
    ) -> Result<Vec<File>> {
        let mut locks = Vec::new();
        for mount in mounts {
            let name = mount.name.unwrap_or_default();
            let target = mount.path.unwrap_or_default();
            check_mount_target(record, &target)
                .and_then(|()| check_owners_match(record.ids))
                .map_err(|problem| error::mount_failed(&name, problem).with_status(400))?;
            let lock = self.lock_volume(&name);
            locks.push(lock.map_err(|failure| failure.with_status(400))?);
            record.mounts.push(HostMount {
                source: self.volume_root(&name),
                target,
                is_writable: true,
                volume: Some(name),
            });
        }
        Ok(locks)
    }

    /// Opens a volume's directory with a shared lock. A volume that is being deleted counts as gone.
    fn lock_volume(&self, name: &str) -> Result<File> {
        let directory = self.volumes().join(name);
        match store::try_lock_shared(&directory) {
            Ok(Some(lock)) if store::is_same_file(&lock, &directory) => Ok(lock),
            Err(cause) if !is_absent(&cause) => Err(self.state_error()(cause)),
            _ => Err(error::volume_not_found(name)),
        }
    }

    fn volume_token(&self, name: &str) -> Result<Secret> {
        let directory = self.volumes().join(name);
        match store::read_record::<VolumeRecord>(&directory).map_err(self.state_error())? {
            Some(record) => Ok(record.token),
            None if directory.exists() => Err(error::local_state_failed(messages::damaged_record(
                directory.join(RECORD).display(),
            ))),
            None => Err(error::volume_not_found(name)),
        }
    }

    fn hidden_directory(&self) -> Result<PathBuf> {
        Ok(self.volumes().join(format!(".{}", random_hex::<8>()?)))
    }

    /// Removes what a crash has left of volumes that were being created or deleted.
    async fn remove_abandoned_volumes(&self) {
        for directory in store::entries(&self.volumes()).unwrap_or_default() {
            if name_of(&directory).starts_with('.')
                && let Ok(Some(lock)) = store::try_lock_shared(&directory)
                && store::try_upgrade_lock(&lock, &directory)
            {
                _ = remove_directory(&directory, &lock, None).await;
            }
        }
    }
}

#[async_trait]
impl Volumes for Local {
    async fn create_volume(&self, name: &VolumeRef) -> Result<types::Volume> {
        let token = Secret::random("")?;
        let draft = self.hidden_directory()?;
        let lock = store::create_locked(&draft).map_err(self.state_error())?;
        let directory = self.volumes().join(&**name);
        let created = fill_new_volume(&draft, token.clone()).and_then(|()| {
            // Once the volume has its name, an exclusive lock would mean that it is being deleted.
            lock.lock_shared()?;
            Ok(renameat_with(
                CWD,
                &draft,
                CWD,
                &directory,
                RenameFlags::NOREPLACE,
            )?)
        });
        let Err(cause) = created else {
            return Ok(describe_volume(name, Some(token)));
        };
        _ = remove_directory(&draft, &lock, None).await;
        Err(match cause.kind() {
            io::ErrorKind::AlreadyExists => error::volume_exists(name).with_status(400),
            _ => self.state_error()(cause),
        })
    }

    async fn get_volume(&self, id: &VolumeRef) -> Result<types::Volume> {
        Ok(describe_volume(id, Some(self.volume_token(id)?)))
    }

    async fn list_volumes(&self) -> Result<Vec<types::Volume>> {
        self.remove_abandoned_volumes().await;
        let directories = store::entries(&self.volumes()).map_err(self.state_error())?;
        let names = directories.iter().map(|directory| name_of(directory));
        let names = names.filter(|name| name.parse::<VolumeRef>().is_ok());
        Ok(names.map(|name| describe_volume(name, None)).collect())
    }

    async fn delete_volume(&self, id: &VolumeRef) -> Result<()> {
        let directory = self.volumes().join(&**id);
        let lock = self.lock_volume(id)?;
        let in_use = |users| error::volume_in_use(id, users).with_status(409);
        let refuse_if_mounted = async || {
            // This removes the sandboxes that have died.
            self.all().await?;
            let mut users = Vec::new();
            for sandbox in store::entries(&self.sandboxes).map_err(self.state_error())? {
                // A record that cannot be read is an error, because it may name the volume.
                let record = store::read_record::<Record>(&sandbox).map_err(self.state_error())?;
                let mounts_it = |record: &Record| record.volumes().any(|(name, _)| name == &**id);
                users.extend(record.filter(mounts_it).map(|record| record.id));
            }
            match users.is_empty() {
                true => Ok(()),
                false => Err(in_use(users.join(", "))),
            }
        };
        // The first check keeps a refused delete from turning away a sandbox that is starting. The
        // second sees one that has started in between.
        refuse_if_mounted().await?;
        if !store::try_upgrade_lock(&lock, &directory) {
            return Err(in_use(messages::another_request()));
        }
        refuse_if_mounted().await?;
        // A later abx may know of other uses, so its record is an error here.
        store::read_record::<VolumeRecord>(&directory).map_err(self.state_error())?;
        let hidden = self.hidden_directory()?;
        fs::rename(&directory, &hidden).map_err(self.state_error())?;
        remove_directory(&hidden, &lock, None).await
    }

    /// A helper answers the request, because the files belong to a sandbox's user ids.
    async fn volume_content(&self, id: &VolumeRef, request: Request) -> Result<Response> {
        let token = self.volume_token(id)?;
        let offered = request.headers().get(AUTHORIZATION);
        let offered = offered.and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        if !offered.is_some_and(|offered| token.matches(offered)) {
            return Err(error::volume_not_found(id));
        }
        let lock = self.lock_volume(id)?;
        let start = async |ids| {
            helper::start_connected(|_| Job::ServeVolume(ids), ids, &lock, None, &[]).await
        };
        let (mut child, socket) = match start(Ids::available()).await {
            // A user may have a subordinate id range although `newuidmap` is missing or cannot work.
            Err(_) if !rustix::process::geteuid().is_root() => start(Ids::Single).await?,
            started => started?,
        };
        tokio::spawn(async move { child.wait().await });
        let socket = tokio::net::UnixStream::from_std(socket).map_err(self.state_error())?;
        let response = relay::over_socket(socket, request).await;
        response.map_err(self.state_error())
    }
}

/// Gives a new volume its record, and an empty root that belongs to a sandbox's `user`.
fn fill_new_volume(directory: &Path, token: Secret) -> io::Result<()> {
    let root = directory.join(VOLUME_ROOT);
    fs::create_dir_all(&root)?;
    fs::set_permissions(directory.join(FILES), fs::Permissions::from_mode(0o777))?;
    fs::set_permissions(&root, fs::Permissions::from_mode(0o755))?;
    // For any caller but root, `user` has the caller's own id.
    if let Ids::Range { uid, gid, .. } = Ids::available() {
        lchown(&root, Some(uid + USER_ID), Some(gid + USER_ID))?;
    }
    let format = FORMAT;
    store::write_record(directory, &VolumeRecord { format, token })
}

fn name_of(directory: &Path) -> &str {
    let name = directory.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

fn describe_volume(name: &str, token: Option<Secret>) -> types::Volume {
    types::Volume {
        volume_id: name.into(),
        name: name.into(),
        token,
    }
}

/// Returns a sandbox's volumes, as the API lists them.
pub fn describe_mounts(record: &Record) -> Vec<types::VolumeMount> {
    let describe = |(name, path): (&str, &str)| types::VolumeMount {
        name: Some(name.into()),
        path: Some(path.into()),
    };
    record.volumes().map(describe).collect()
}
