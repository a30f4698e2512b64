//! The file in a sandbox's state directory that has the values for its header rules, and the key of
//! its certificate authority. The driver writes it, and the egress process reads it at its start.
//!
//! It is apart from the record, because the guest is forked from a process that holds the record. So
//! no process in the sandbox has ever had a value in its memory.

use std::{collections::BTreeMap, fs, io, path::Path};

use serde::{Deserialize, Serialize};

use super::authority;
use crate::{base::Secret, os::private_files};

pub const VALUES_FILE: &str = "egress-values.json";
/// The certificate of the sandbox's authority. It holds no secret.
pub const AUTHORITY_FILE: &str = "authority.pem";

/// The value of each reference in the header rules. A stored secret that was deleted has `None`.
pub type Values = BTreeMap<String, Option<Secret>>;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EgressValues {
    pub authority_key: Option<Secret>,
    pub by_reference: Values,
}

impl EgressValues {
    /// Reads the file in a sandbox's directory. A sandbox without header rules has none.
    pub fn read(directory: &Path) -> io::Result<Self> {
        match fs::read(directory.join(VALUES_FILE)) {
            Err(cause) if crate::base::is_absent(&cause) => Ok(Self::default()),
            // serde's own error is left out, because it may quote a value.
            bytes => serde_json::from_slice(&bytes?).map_err(|_| io::ErrorKind::InvalidData.into()),
        }
    }

    /// Writes the file, after making the sandbox's authority if it has none yet.
    pub fn write(&mut self, directory: &Path) -> io::Result<()> {
        if self.authority_key.is_none() {
            let key = authority::new_key().map_err(io::Error::other)?;
            private_files::replace(
                &directory.join(AUTHORITY_FILE),
                &authority::certificate(&key).map_err(io::Error::other)?,
            )?;
            self.authority_key = Some(key);
        }
        private_files::replace(&directory.join(VALUES_FILE), &serde_json::to_string(self)?)
    }
}
