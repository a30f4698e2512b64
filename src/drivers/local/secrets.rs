//! The local driver's stored secrets, at `~/.abx/local/secrets/<name>/`, and the values that it gives
//! each sandbox's egress process.
//!
//! A sandbox's header rules hold only references. Their values are in a file beside its record (see
//! `egress/values.rs`), which this module fills from the stored secrets, from the request, or from
//! the sandbox whose rules were copied.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{
    Local,
    egress::{
        control::{self, EgressRequest},
        values::{EgressValues, Values},
    },
    network::bad_rules,
    state::store::{self, FORMAT, Record},
};
use crate::{
    base::{
        Result, Secret, Timestamp, error,
        header_rules::{self, HeaderRules},
        messages,
        secret::random_hex,
        values::Pairs,
    },
    client::api::types,
    gateway::Secrets,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SecretRecord {
    format: u32,
    id: String,
    name: String,
    value: Secret,
    version: i64,
    metadata: Pairs,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl SecretRecord {
    fn without_value(self) -> types::StoredSecret {
        types::StoredSecret {
            secret_id: Some(self.id),
            name: self.name,
            current_version: Some(self.version),
            metadata: Some(self.metadata),
            created_at: Some(self.created_at),
            updated_at: Some(self.updated_at),
            randomized_placeholder: Some(false),
        }
    }
}

/// Held while a secret or a sandbox's values change, so that every sandbox ends with the latest value.
pub struct SecretsLock {
    directory: PathBuf,
    _file: File,
}

impl Drop for SecretsLock {
    fn drop(&mut self) {
        if fs::remove_dir(&self.directory).is_ok() {
            _ = self
                .directory
                .ancestors()
                .skip(1)
                .take(2)
                .try_for_each(fs::remove_dir);
        }
    }
}

impl Local {
    fn secrets_directory(&self) -> PathBuf {
        self.sandboxes.with_file_name("secrets")
    }

    pub(super) async fn lock_secrets(&self) -> Result<SecretsLock> {
        let directory = self.secrets_directory();
        // Wait on another thread, because under `abx serve` the holder may be a task of this one.
        let lock = tokio::task::spawn_blocking(|| {
            store::create_locked(&directory).map(|file| SecretsLock {
                directory,
                _file: file,
            })
        });
        lock.await
            .map_err(error::system_failure)?
            .map_err(self.state_error())
    }

    fn secret_named(&self, name: &str) -> Result<Option<SecretRecord>> {
        store::read_record(&self.secrets_directory().join(name)).map_err(self.state_error())
    }

    fn all_secrets(&self) -> Result<Vec<SecretRecord>> {
        let directories = store::entries(&self.secrets_directory()).map_err(self.state_error())?;
        Ok(directories
            .iter()
            .filter_map(|directory| store::read_record(directory).ok()?)
            .collect())
    }

    fn find_secret(&self, which: &str) -> Result<SecretRecord> {
        let found = match self.secret_named(which)? {
            None => self
                .all_secrets()?
                .into_iter()
                .find(|secret| secret.id == which),
            found => found,
        };
        found.ok_or_else(|| error::secret_not_found(which))
    }

    async fn save_secret(&self, secret: SecretRecord) -> Result<types::StoredSecret> {
        let directory = self.secrets_directory().join(&secret.name);
        crate::os::private_files::directory(&directory)
            .and_then(|()| store::write_record(&directory, &secret))
            .map_err(self.state_error())?;
        self.pass_to_sandboxes(&secret.name, Some(&secret.value))
            .await?;
        Ok(secret.without_value())
    }

    /// Gives the new value of a stored secret to each sandbox that refers to it. One failure does not
    /// keep the other sandboxes from getting it.
    async fn pass_to_sandboxes(&self, name: &str, value: Option<&Secret>) -> Result<()> {
        let is_this_secret =
            |reference: &str| header_rules::stored_name(reference).as_deref() == Some(name);
        let mut outcome = Ok(());
        for directory in store::entries(&self.sandboxes).map_err(self.state_error())? {
            let Ok(current) = EgressValues::read(&directory) else {
                continue;
            };
            if current
                .by_reference
                .keys()
                .any(|reference| is_this_secret(reference))
            {
                let edit = |values: &mut Values| {
                    values
                        .iter_mut()
                        .filter(|(reference, _)| is_this_secret(reference))
                        .for_each(|(_, old)| *old = value.cloned());
                };
                let edited = self.edit_values(&directory, edit).await;
                // The sandbox may have ended meanwhile.
                if directory.join(store::RECORD).exists() {
                    outcome = outcome.and(edited);
                }
            }
        }
        outcome
    }

    /// Returns the value of a reference in the rule for `host`.
    fn value_of(&self, host: &str, reference: &str) -> Result<Option<Secret>> {
        if let Some(name) = header_rules::stored_name(reference) {
            return Ok(self.secret_named(&name)?.map(|secret| secret.value));
        }
        if !header_rules::is_literal_for(reference, host) {
            return Ok(None);
        }
        let directories = store::entries(&self.sandboxes).map_err(self.state_error())?;
        Ok(directories.iter().find_map(|directory| {
            EgressValues::read(directory)
                .ok()?
                .by_reference
                .remove(reference)?
        }))
    }

    /// Fails if a reference in a request's rules has no value. A stored secret that some sandbox
    /// refers to may be missing, so that deleting it does not stop `network close` from working.
    pub(super) fn check_references(&self, headers: &HeaderRules) -> Result<()> {
        for (host, reference) in headers.references() {
            if self.value_of(host, reference)?.is_some() {
                continue;
            }
            let Some(name) = header_rules::stored_name(reference) else {
                return Err(bad_rules("network.rules", messages::unknown_reference()));
            };
            let directories = store::entries(&self.sandboxes).map_err(self.state_error())?;
            let refers_to_it = |directory: &PathBuf| {
                EgressValues::read(directory)
                    .is_ok_and(|values| values.by_reference.contains_key(reference))
            };
            if !directories.iter().any(refers_to_it) {
                return Err(error::secret_not_found(name).with_status(400));
            }
        }
        Ok(())
    }

    /// Writes the values that a sandbox's egress process reads at its start. Call it before each
    /// start of a supervisor.
    pub(super) async fn prepare_egress(&self, record: &Record) -> Result<()> {
        let Some(headers) = &record.network.headers else {
            return Ok(());
        };
        let _lock = self.lock_secrets().await?;
        self.add_values(&self.sandboxes.join(&record.id), headers)
            .await
    }

    /// Gives a sandbox the values for `headers`. The caller holds the [`SecretsLock`].
    pub(super) async fn add_values(&self, directory: &Path, headers: &HeaderRules) -> Result<()> {
        let mut added = Values::new();
        for (host, reference) in headers.references() {
            let value = match headers.literals.get(reference) {
                Some(value) => Some(value.clone()),
                None => self.value_of(host, reference)?,
            };
            added.insert(reference.into(), value);
        }
        self.edit_values(directory, |values| values.extend(added))
            .await
    }

    /// Takes from a sandbox the values that `headers` do not need. The caller holds the [`SecretsLock`].
    pub(super) async fn remove_unused_values(
        &self,
        directory: &Path,
        headers: &HeaderRules,
    ) -> Result<()> {
        let is_used = |reference: &String| headers.references().any(|(_, used)| used == reference);
        self.edit_values(directory, |values| {
            values.retain(|reference, _| is_used(reference))
        })
        .await
    }

    /// Changes a sandbox's values: in its file, and in its egress process if that runs.
    async fn edit_values(&self, directory: &Path, edit: impl FnOnce(&mut Values)) -> Result<()> {
        let mut stored = EgressValues::read(directory).map_err(self.state_error())?;
        edit(&mut stored.by_reference);
        stored.write(directory).map_err(self.state_error())?;
        match control::ask(
            directory,
            &EgressRequest::SetValues {
                values: stored.by_reference,
            },
        )
        .await
        {
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
                ) =>
            {
                Ok(())
            }
            outcome => outcome.map_err(self.state_error()),
        }
    }
}

#[async_trait]
impl Secrets for Local {
    async fn create_secret(&self, request: types::NewSecret) -> Result<types::StoredSecret> {
        if request.randomized_placeholder == Some(true) {
            return Err(error::feature_missing("local", "randomizedPlaceholder"));
        }
        let _lock = self.lock_secrets().await?;
        if self.secret_named(&request.name)?.is_some() {
            return Err(error::secret_exists(request.name).with_status(409));
        }
        let now = Timestamp::now();
        let secret = SecretRecord {
            format: FORMAT,
            id: format!("sec_{}", random_hex::<10>()?),
            name: request.name,
            value: request.value,
            version: 1,
            metadata: request.metadata.unwrap_or_default(),
            created_at: now,
            updated_at: now,
        };
        self.save_secret(secret).await
    }

    async fn update_secret(
        &self,
        which: &str,
        request: types::SecretUpdate,
    ) -> Result<types::StoredSecret> {
        let _lock = self.lock_secrets().await?;
        let mut secret = self.find_secret(which)?;
        secret.value = request.value;
        secret.version += 1;
        secret.metadata = request.metadata.unwrap_or(secret.metadata);
        secret.updated_at = Timestamp::now();
        self.save_secret(secret).await
    }

    async fn get_secret(&self, which: &str) -> Result<types::StoredSecret> {
        self.find_secret(which).map(SecretRecord::without_value)
    }

    async fn list_secrets(&self) -> Result<Vec<types::StoredSecret>> {
        Ok(self
            .all_secrets()?
            .into_iter()
            .map(SecretRecord::without_value)
            .collect())
    }

    async fn delete_secret(&self, which: &str) -> Result<()> {
        let _lock = self.lock_secrets().await?;
        let name = self.find_secret(which)?.name;
        // The sandboxes lose it first, so that after a failure the command can be run again.
        self.pass_to_sandboxes(&name, None).await?;
        fs::remove_dir_all(self.secrets_directory().join(name)).map_err(self.state_error())
    }
}
