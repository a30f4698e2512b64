//! Which of a project's files the model may see.

use std::{fs, path::Path};

use regex::bytes::Regex;

use super::draft::{COMMANDS, DOCKERFILE, MANIFEST};
use crate::{
    base::{Result, error, messages, results::LeftOut},
    formats::dockerignore::{Ignored, relative},
};

const SKIPPED: &str = include_str!("../../../../spec/scaffolds/generate/skipped.dockerignore");
const SECRETS: &str = include_str!("../../../../spec/scaffolds/generate/secrets.dockerignore");
const SECRET_NAME: &str = "secret-name";
const LARGEST_FILE: u64 = 1 << 20;
const MOST_FILES: usize = 2000;
const MOST_MIB: usize = 20;
const SECRET_CONTENT: &str = r#"(?x-u)
    -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY | \bLTAI[0-9A-Za-z]{8} | \bAKIA[0-9A-Z]{16} | \b(sk-|ghp_|github_pat_|e2b_)[\w-]{20}
    | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8} | (?i:password|secret|token|api_?key)\w*["']?\s*[:=]\s*["'][^"'\s]{8,}["']
    | (?m:(?i:password|secret|token|api_?key)\w*\ *[:=]\ *[\w/+=-]{8,}[0-9][\w/+=-]*\s*$)
    | ://[^\s/:@]+:[^\s/:@$\{]{8,}@"#;

pub struct Selection {
    /// Read once, so that what was checked is what is sent.
    pub sent: Vec<(String, Vec<u8>)>,
    pub left_out: Vec<LeftOut>,
}

impl Selection {
    pub fn of(project: &Path, ignored: &Ignored) -> Result<Self> {
        let skipped = Ignored::parse(SKIPPED).map_err(error::system_failure)?;
        let secrets = Ignored::parse(SECRETS).map_err(error::system_failure)?;
        let secret_content = Regex::new(SECRET_CONTENT).map_err(error::system_failure)?;
        let (mut selection, mut size) = (
            Self {
                sent: Vec::new(),
                left_out: Vec::new(),
            },
            0,
        );
        let mut walk = walkdir::WalkDir::new(project)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = walk.next() {
            let file = entry.as_ref().map_or_else(
                |cause| cause.path().unwrap_or(project),
                walkdir::DirEntry::path,
            );
            let (path, metadata) = (
                relative(project, file),
                file.symlink_metadata().ok().filter(|_| entry.is_ok()),
            );
            let is_directory = metadata.as_ref().is_some_and(fs::Metadata::is_dir);
            let is_ignored = if is_directory {
                ignored.has_all_under(&path)
            } else {
                ignored.has(&path)
            };
            let content = match metadata {
                _ if skipped.has(&path.to_lowercase()) => Err("directory"),
                Some(metadata) if metadata.is_symlink() => Err("symlink"),
                _ if is_ignored && ![DOCKERFILE, COMMANDS, MANIFEST].contains(&path.as_str()) => {
                    Err("ignored")
                }
                _ if secrets.has(&path.to_lowercase()) => Err(SECRET_NAME),
                _ if is_directory => continue,
                Some(metadata) if metadata.len() > LARGEST_FILE => Err("too-large"),
                Some(metadata) if metadata.is_file() => fs::read(file).map_err(|_| "unreadable"),
                _ => Err("unreadable"),
            };
            let content = content.and_then(|bytes| match () {
                () if bytes.contains(&0) => Err("binary"),
                () if secret_content.is_match(&bytes) => Err("secret-content"),
                () => Ok(bytes),
            });
            match content {
                Ok(bytes) => {
                    size += bytes.len();
                    selection.sent.push((path, bytes));
                }
                Err(reason) => selection.left_out.push(LeftOut {
                    path,
                    reason: reason.into(),
                }),
            }
            if is_directory {
                walk.skip_current_dir();
            }
            if selection.sent.len() > MOST_FILES || size > MOST_MIB << 20 {
                return Err(error::adoption_refused(
                    project.display(),
                    messages::too_much_to_send(MOST_FILES, MOST_MIB),
                ));
            }
        }
        Ok(selection)
    }

    /// Those that the ignore file lets through.
    pub fn secret_files(&self) -> impl Iterator<Item = &str> {
        self.left_out
            .iter()
            .filter(|left| left.reason == SECRET_NAME)
            .map(|left| left.path.as_str())
    }

    /// Docker's patterns heed case, so a secret with a capital in its name is added by its path.
    pub fn new_ignore_file(&self) -> String {
        let odd = self
            .secret_files()
            .filter(|path| path.contains(char::is_uppercase));
        let odd: String = odd
            .map(|path| format!("/{}\n", path.replace(['*', '[', '\\', '\n'], "?")))
            .collect();
        format!("{SKIPPED}\n{SECRETS}{odd}")
    }
}
