//! Selects the files of a project that `template scaffold --adopt` may send to the language model.
//! It leaves out ignored files, symlinks, binary and large files, and anything that looks like a
//! secret by its name or content, and records the reason for each.

use std::{fs, path::Path};

use regex::bytes::Regex;

use super::draft::{COMMANDS, DOCKERFILE, MANIFEST};
use crate::{
    base::{Result, error, messages, results::LeftOut},
    formats::dockerignore::{Ignored, relative},
};

const SKIPPED: &str = include_str!("../../../../spec/scaffolds/generate/skipped.dockerignore");
const SECRETS: &str = include_str!("../../../../spec/scaffolds/generate/secrets.dockerignore");
/// The reason recorded for a file whose name suggests that it holds a secret.
const SECRET_NAME: &str = "secret-name";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 2000;
const MAX_TOTAL_MIB: usize = 20;
/// Matches private keys, well-known token formats, assigned passwords and URLs with a password.
const SECRET_CONTENT: &str = r#"(?x-u)
    -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY | \bLTAI[0-9A-Za-z]{8} | \bAKIA[0-9A-Z]{16} | \b(sk-|ghp_|github_pat_|e2b_)[\w-]{20}
    | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8} | (?i:password|secret|token|api_?key)\w*["']?\s*[:=]\s*["'][^"'\s]{8,}["']
    | (?m:(?i:password|secret|token|api_?key)\w*\ *[:=]\ *[\w/+=-]{8,}[0-9][\w/+=-]*\s*$)
    | ://[^\s/:@]+:[^\s/:@$\{]{8,}@"#;

pub struct Selection {
    /// The path and content of each file to send. A file is read only once, so the bytes that were
    /// checked are the bytes that are sent.
    pub sent: Vec<(String, Vec<u8>)>,
    pub left_out: Vec<LeftOut>,
}

impl Selection {
    /// Walks the project and classifies its files. Fails if there is too much to send.
    pub fn of(project: &Path, ignored: &Ignored) -> Result<Self> {
        let skipped = Ignored::parse(SKIPPED).map_err(error::system_failure)?;
        let secrets = Ignored::parse(SECRETS).map_err(error::system_failure)?;
        let secret_content = Regex::new(SECRET_CONTENT).map_err(error::system_failure)?;
        let mut selection = Self {
            sent: Vec::new(),
            left_out: Vec::new(),
        };
        let mut size = 0;
        let mut walk = walkdir::WalkDir::new(project)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = walk.next() {
            let file = entry.as_ref().map_or_else(
                |cause| cause.path().unwrap_or(project),
                walkdir::DirEntry::path,
            );
            let path = relative(project, file);
            let metadata = file.symlink_metadata().ok().filter(|_| entry.is_ok());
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
                Some(metadata) if metadata.len() > MAX_FILE_BYTES => Err("too-large"),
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
            if selection.sent.len() > MAX_FILES || size > MAX_TOTAL_MIB << 20 {
                return Err(error::adoption_refused(
                    project.display(),
                    messages::too_much_to_send(MAX_FILES, MAX_TOTAL_MIB),
                ));
            }
        }
        Ok(selection)
    }

    /// Returns the paths that have a secret's name and that the project's ignore file does not
    /// exclude.
    pub fn secret_files(&self) -> impl Iterator<Item = &str> {
        self.left_out
            .iter()
            .filter(|entry| entry.reason == SECRET_NAME)
            .map(|entry| entry.path.as_str())
    }

    /// Returns a `.dockerignore` for a project that has none. Docker's patterns are case-sensitive,
    /// so a secret file with an upper-case letter in its path is listed explicitly.
    pub fn new_ignore_file(&self) -> String {
        let mixed_case = self
            .secret_files()
            .filter(|path| path.contains(char::is_uppercase));
        let mixed_case: String = mixed_case
            .map(|path| format!("/{}\n", path.replace(['*', '[', '\\', '\n'], "?")))
            .collect();
        format!("{SKIPPED}\n{SECRETS}{mixed_case}")
    }
}
