//! The receipt, `.abx-install.json`, which abx writes when it installs a plugin and reads whenever
//! it loads one. It records where the plugin came from, the digest of its files, and what the user
//! consented to. The TypeScript abx reads and writes the same format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    manifest::{FILE_NAME, Kind, Manifest, Security},
    tree::Tree,
};
use crate::base::{VERSION, digest::sha256};

pub const RECEIPT: &str = ".abx-install.json";
/// The `receipt_version` that abx writes, and the latest that it reads.
pub const FORMAT: u32 = 1;

#[derive(Clone, Deserialize, Serialize)]
pub struct Receipt {
    pub receipt_version: u32,
    pub id: String,
    pub version: String,
    pub source: Source,
    /// `pinned` if the user named a commit or a digest. Otherwise `unpinned` for git, or `local`. A
    /// linked plugin always has `link`.
    pub trust: String,
    /// The digest of the plugin's files. It is empty for a linked plugin.
    pub tree_sha256: String,
    #[serde(default)]
    manifest_sha256: String,
    #[serde(default)]
    pub consented: Consent,
    #[serde(default)]
    pub installed_at: String,
    #[serde(default)]
    installed_by: Value,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Source {
    /// A directory that was copied into the store.
    Local {
        path: PathBuf,
    },
    /// A directory that is used in place.
    Link {
        path: PathBuf,
    },
    Git(Git),
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Git {
    pub url: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub commit: String,
    pub subdir: String,
}

/// The parts of the manifest that the user agreed to at install.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Consent {
    pub runtime: Vec<String>,
    pub security: Security,
    pub features: Vec<String>,
    pub inherit: Vec<String>,
    pub fields: Vec<String>,
}

impl Receipt {
    pub const PINNED: &str = "pinned";
    pub const UNPINNED: &str = "unpinned";

    pub fn new(manifest: &Manifest, tree: &Tree, source: Source, digest_was_given: bool) -> Self {
        let trust = match &source {
            Source::Link { .. } => "link",
            Source::Git(git) if git.reference.eq_ignore_ascii_case(&git.commit) => Self::PINNED,
            _ if digest_was_given => Self::PINNED,
            Source::Git(_) => Self::UNPINNED,
            Source::Local { .. } => "local",
        };
        Self {
            receipt_version: FORMAT,
            id: manifest.provider.id.clone(),
            version: manifest.provider.version.clone(),
            tree_sha256: if let Source::Link { .. } = source {
                String::new()
            } else {
                tree.digest()
            },
            source,
            trust: trust.into(),
            manifest_sha256: sha256(tree.file(FILE_NAME).unwrap_or_default()),
            consented: Consent::from_manifest(manifest),
            installed_at: chrono::Utc::now().format("%FT%TZ").to_string(),
            installed_by: json!({"name": "abx", "version": VERSION}),
        }
    }

    pub fn is_link(&self) -> bool {
        matches!(self.source, Source::Link { .. })
    }

    pub fn commit(&self) -> Option<String> {
        if let Source::Git(git) = &self.source {
            Some(git.commit.clone())
        } else {
            None
        }
    }

    pub fn to_json(&self) -> Value {
        let mut document = serde_json::to_value(self).unwrap_or_default();
        document.sort_all_objects();
        document
    }
}

impl Source {
    /// Returns the shell-quoted arguments with which `provider install` installs this source again.
    pub fn as_arguments(&self) -> String {
        let words = match self {
            Self::Git(Git {
                url,
                commit,
                subdir,
                ..
            }) => {
                vec![
                    url.clone(),
                    format!("--ref={commit}"),
                    format!("--subdir={subdir}"),
                ]
            }
            _ => vec![self.to_string()],
        };
        words
            .iter()
            .map(|word| crate::base::shell::quote(word))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Local { path } | Self::Link { path } => path.display().fmt(f),
            Self::Git(Git {
                url,
                reference,
                subdir,
                ..
            }) if subdir.is_empty() => write!(f, "{url}@{reference}"),
            Self::Git(Git {
                url,
                reference,
                subdir,
                ..
            }) => write!(f, "{url}//{subdir}@{reference}"),
        }
    }
}

impl Consent {
    fn from_manifest(manifest: &Manifest) -> Self {
        let sorted = |names: &[String]| {
            names
                .iter()
                .cloned()
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect()
        };
        let base_url = manifest
            .endpoint
            .as_ref()
            .and_then(|endpoint| endpoint.base_url.clone());
        Self {
            runtime: match manifest.runtime.kind {
                Kind::Exec => manifest.runtime.command.clone(),
                Kind::Rest => vec!["rest".into(), base_url.unwrap_or_default()],
                Kind::Node => vec!["node".into(), manifest.runtime.entry.clone()],
            },
            security: manifest.security.clone(),
            features: sorted(&manifest.features.supported),
            inherit: sorted(&manifest.core.inherit),
            fields: manifest.config.fields.keys().cloned().collect(),
        }
    }

    /// Returns the names of the parts that changed since `old`, and so need new consent. Inheriting
    /// fewer settings does not count as a change.
    pub fn changes_since(&self, old: &Self) -> Vec<String> {
        let changes = [
            ("runtime", self.runtime != old.runtime),
            ("security", self.security != old.security),
            ("features", self.features != old.features),
            (
                "inherit",
                self.inherit.iter().any(|key| !old.inherit.contains(key)),
            ),
            ("fields", self.fields != old.fields),
        ];
        changes
            .into_iter()
            .filter(|change| change.1)
            .map(|change| change.0.into())
            .collect()
    }
}
