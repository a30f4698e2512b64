//! Lists, hashes, downloads and deletes entries of the sandbox's directory, for `Syncer` in `abx
//! sync`. It normally runs shell scripts there. For a plugin provider it uses the file API instead,
//! because a plugin's commands may not see the same paths as its file calls.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use futures::StreamExt;

use super::{
    listing::{Entry, Kind, Listing},
    records,
};
use crate::{
    base::{
        Result, digest,
        error::{self, Code},
        messages,
        values::RemotePath,
    },
    client::{LARGEST_TEXT_ONLY_FILE, Sandbox},
    ops::files::transfer::{
        self, LIST,
        access::Access,
        ignores::{Ignores, is_ignore_file, is_never_sent},
        problems::Problems,
        staging::{Staging, path_of},
        tree_down::{self, RemoteFile},
    },
    ui::Progress,
};

/// How many bytes of file names one script gets. This is well below any system's limit on
/// arguments.
const MAX_BATCH_BYTES: usize = 100 << 10;
const MAX_IGNORE_FILES: usize = 10_000;
const MAX_IGNORE_FILE_SIZE: usize = 1 << 20;

const UNREADABLE: &str = include_str!("scripts/unreadable.sh");
const HASH: &str = include_str!("scripts/hash.sh");
const READ_LINKS: &str = include_str!("scripts/read_links.sh");
const REPLACE_FILE: &str = include_str!("scripts/replace_file.sh");
const REMOVE_FILES: &str = r#"rm -f "$@""#;
const REMOVE_DIRECTORIES: &str = r#"rmdir "$@""#;

pub struct RemoteDir {
    pub sandbox: Sandbox,
    pub root: RemotePath,
    /// Runs scripts in the directory. It is `None` if only the file API can be used.
    access: Option<Access>,
}

impl RemoteDir {
    pub async fn open(sandbox: Sandbox, root: &RemotePath, will_write: bool) -> Result<Self> {
        let access = match will_write {
            _ if !sandbox.capabilities.file_scripts => None,
            true => Some(Access::to_write(&sandbox, root).await?),
            false => Some(Access::to_read(&sandbox, root).await?),
        };
        Ok(Self {
            sandbox,
            root: root.clone(),
            access,
        })
    }

    fn path(&self, name: &Path) -> RemotePath {
        self.root.join(&to_slash_path(name))
    }

    /// Lists the directory recursively. The `unwanted` directories are listed without their
    /// contents. The names have not been checked.
    pub async fn list(&self, unwanted: &[PathBuf]) -> Result<Vec<(PathBuf, Entry)>> {
        let Some(access) = &self.access else {
            return Ok(self.list_by_api(unwanted).await?.into_iter().collect());
        };
        let (stdout, report) = access.run(LIST, &prune_tests(unwanted)).await?;
        // An entry may vanish during the listing. An unreadable one is an error, because it would
        // otherwise look deleted.
        if let Some(failure) = report.failures().next() {
            return Err(error::script_failed(failure));
        }
        if report.stderr_lines.is_empty() || report.status > 1 {
            report.check()?;
        }
        // If the script lacks a program, it prints only that program's name.
        if !records::is_complete(&stdout) {
            return Err(error::image_lacks(
                "sync",
                String::from_utf8_lossy(&stdout[..stdout.len().min(20)]),
            ));
        }
        let entries =
            records::parse(&stdout).map(|record| record.map(|(name, entry)| (name.into(), entry)));
        let entries: Option<_> = entries.collect();
        entries.ok_or_else(|| error::malformed_reply(messages::malformed_listing()))
    }

    /// Returns whether [`Self::replace_file`] can be used.
    pub fn can_replace_files(&self) -> bool {
        self.access
            .as_ref()
            .is_some_and(|access| access.owner().is_empty())
    }

    /// Puts one regular file in place, with two requests. Returns whether it differed, or `None` if
    /// something is in its way.
    pub async fn replace_file(
        &self,
        name: &Path,
        contents: Vec<u8>,
        mode: u32,
    ) -> Result<Option<bool>> {
        let Some(access) = &self.access else {
            return Ok(None);
        };
        let draft_name = transfer::temporary_name()?;
        let draft = self.root.join(&draft_name);
        let args = [
            draft_name,
            format!("{mode:o}"),
            format!("./{}", to_slash_path(name)),
            if mode & 0o100 == 0 { "" } else { "yes" }.into(),
        ];
        let work = async {
            self.sandbox.write_bytes(&draft, contents).await?;
            access.run_once(REPLACE_FILE, &args).await
        };
        let (stdout, _) =
            transfer::run_with_cleanup(&self.sandbox, &self.root, Some(&draft), work).await?;
        Ok((!stdout.is_empty()).then(|| stdout == b"copied\n"))
    }

    /// Returns the directories that the sandbox's user may not list, outside the `unwanted` ones.
    pub async fn unreadable_directories(&self, unwanted: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let Some(access) = &self.access else {
            return Ok(Vec::new());
        };
        let (stdout, _) = access.run(UNREADABLE, &prune_tests(unwanted)).await?;
        let text = String::from_utf8_lossy(&stdout);
        let paths = text
            .split_terminator("//\n")
            .filter_map(|path| path.strip_prefix("./"));
        Ok(paths.map(PathBuf::from).collect())
    }

    async fn list_by_api(&self, unwanted: &[PathBuf]) -> Result<Listing> {
        crate::ops::files::existing(&self.sandbox, &self.root).await?;
        let mut listing = Listing::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(directory) = pending.pop() {
            let entries = match self.sandbox.list_dir(&self.path(&directory)).await {
                Err(error) if is_missing(&error) && listing.remove(&directory).is_some() => {
                    continue;
                }
                listed => listed?,
            };
            for found in entries {
                let path = directory.join(&found.name);
                records::check_name(&path)?;
                let kind = if found.is_dir() {
                    Kind::Directory
                } else {
                    Kind::File
                };
                if found.is_dir()
                    && path != directory
                    && !unwanted.contains(&path)
                    && !is_never_sent(found.name.as_ref())
                {
                    pending.push(path.clone());
                }
                let size = found.size.try_into().unwrap_or(0);
                listing.insert(
                    path,
                    Entry {
                        kind,
                        size,
                        mode: 0o644,
                        stamp: None,
                    },
                );
            }
        }
        Ok(listing)
    }

    /// Adds the rules of the ignore files that are in the sandbox.
    pub async fn read_ignore_files(&self, listing: &Listing, ignores: &mut Ignores) -> Result<()> {
        let files = listing
            .iter()
            .filter(|(path, entry)| is_ignore_file(path) && entry.kind == Kind::File);
        let files: Vec<_> = files.map(|(path, _)| path).collect();
        if files.len() > MAX_IGNORE_FILES {
            return Err(error::ignore_rules_unusable(
                &self.root,
                messages::too_many_ignore_files(MAX_IGNORE_FILES),
            ));
        }
        let read = async |path| {
            (
                path,
                self.sandbox
                    .read_bytes(&self.path(path), MAX_IGNORE_FILE_SIZE)
                    .await,
            )
        };
        let mut replies = futures::stream::iter(files.into_iter().map(PathBuf::as_path))
            .map(read)
            .buffered(8);
        while let Some((path, reply)) = replies.next().await {
            let unusable = |cause| {
                error::ignore_rules_unusable(messages::in_the_sandbox(self.path(path)), cause)
            };
            let bytes = match reply {
                Err(error) if is_missing(&error) => {
                    return Err(unusable(error.reason().to_owned()));
                }
                reply => reply?,
            };
            if bytes.len() > MAX_IGNORE_FILE_SIZE {
                return Err(unusable(messages::larger_than("1 MiB")));
            }
            ignores.add_file(path, &bytes)?;
        }
        Ok(())
    }

    /// Returns the remote counterpart of [`super::listing::fingerprint`] for each path. A path
    /// whose fingerprint cannot be read is left out.
    pub async fn fingerprints(&self, paths: &[(&Path, Kind)]) -> Result<HashMap<PathBuf, Vec<u8>>> {
        let mut found = HashMap::new();
        let of_kind = |wanted| {
            paths
                .iter()
                .filter(move |path| path.1 == wanted)
                .map(|path| path.0)
        };
        let Some(access) = &self.access else {
            for path in of_kind(Kind::File) {
                match self
                    .sandbox
                    .read_bytes(&self.path(path), LARGEST_TEXT_ONLY_FILE)
                    .await
                {
                    Err(error) if is_missing(&error) => {}
                    bytes => _ = found.insert(path.into(), digest::sha256(&bytes?).into()),
                }
            }
            return Ok(found);
        };
        for batch in batches(of_kind(Kind::File)) {
            let stdout = String::from_utf8_lossy(&access.run(HASH, &batch).await?.0).into_owned();
            for (hash, name) in stdout
                .split('\n')
                .filter_map(|line| line.split_once("  ./"))
            {
                // GNU sha256sum starts the line with a backslash if it has escaped the name.
                let unescaped = || {
                    name.split("\\\\")
                        .map(|part| part.replace("\\n", "\n").replace("\\r", "\r"))
                        .collect::<Vec<_>>()
                        .join("\\")
                };
                let (hash, name) = hash
                    .strip_prefix('\\')
                    .map_or((hash, name.into()), |hash| (hash, unescaped()));
                found.insert(name.into(), hash.into());
            }
        }
        for batch in batches(of_kind(Kind::Link)) {
            let (stdout, _) = access.run(READ_LINKS, &batch).await?;
            let targets = batch
                .iter()
                .zip(stdout.split(|byte| *byte == 0))
                .filter(|(_, target)| !target.is_empty());
            found.extend(targets.map(|(name, target)| (name[2..].into(), target.into())));
        }
        Ok(found)
    }

    /// Deletes `paths`, which must have parents before their children, and records failures in
    /// `problems`.
    pub async fn remove(&self, paths: &[(&Path, Kind)], problems: &mut Problems) -> Result<()> {
        let Some(access) = &self.access else {
            for (path, _) in paths.iter().rev() {
                self.sandbox
                    .remove(&self.path(path))
                    .await
                    .or_else(|error| problems.add_remote(path, error))?;
            }
            return Ok(());
        };
        for (script, directories) in [(REMOVE_FILES, false), (REMOVE_DIRECTORIES, true)] {
            let chosen = paths
                .iter()
                .rev()
                .filter(|path| (path.1 == Kind::Directory) == directories);
            for batch in batches(chosen.map(|path| path.0)) {
                let (_, report) = access.run(script, &batch).await?;
                if report.stderr_lines.is_empty() {
                    report.check()?;
                }
                problems.failures.extend(report.failures());
            }
        }
        Ok(())
    }

    /// Downloads the `wanted` entries into `staging`. No other entry is accepted, whatever the
    /// sandbox sends.
    pub async fn fetch(
        &self,
        wanted: &[(&Path, &Entry)],
        mut staging: Staging,
        progress: &Progress,
    ) -> Result<Staging> {
        let of_kind = |kind| wanted.iter().filter(move |(_, entry)| entry.kind == kind);
        of_kind(Kind::Directory)
            .try_for_each(|(path, entry)| staging.add_directory(path, entry.mode))?;
        let links: Vec<_> = of_kind(Kind::Link)
            .map(|(path, _)| (*path, Kind::Link))
            .collect();
        let targets = self.fingerprints(&links).await?;
        for (path, _) in links {
            match targets.get(path) {
                Some(target) => staging.add_link(path, path_of(target))?,
                None => staging.problems.vanished(path),
            }
        }
        let Some(access) = self.access.as_ref().filter(|access| access.has_tar) else {
            let files = of_kind(Kind::File).map(|(path, entry)| RemoteFile {
                source: self.path(path),
                name: path.into(),
                mode: entry.mode,
            });
            tree_down::fetch_files(
                &self.sandbox,
                &files.collect::<Vec<_>>(),
                &mut staging,
                progress,
            )
            .await?;
            return Ok(staging);
        };
        staging.take_only(
            of_kind(Kind::File)
                .map(|(path, _)| Path::new(".").join(path))
                .collect(),
        );
        tree_down::fetch_archives(
            access,
            &batches(of_kind(Kind::File).map(|(path, _)| *path)),
            staging,
            progress,
        )
        .await
    }
}

/// Returns the arguments of `find` that match these directories. A path that `find` would take for a
/// pattern is left out.
fn prune_tests(directories: &[PathBuf]) -> Vec<String> {
    directories
        .iter()
        .map(|path| format!("./{}", to_slash_path(path)))
        .filter(|path| !path.contains(['*', '?', '[', '\\']))
        .flat_map(|path| ["-o".into(), "-path".into(), path])
        .collect()
}

fn is_missing(error: &crate::base::Error) -> bool {
    error.code == Code::FileNotFound
        || (error.code == Code::SandboxRequestFailed && error.has_status(404))
}

fn to_slash_path(path: &Path) -> String {
    path.iter()
        .map(|part| part.to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}

/// Splits paths into argument lists of about [`MAX_BATCH_BYTES`]. Each path starts with `./`, so
/// that none is read as an option.
fn batches<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<Vec<String>> {
    let mut batches = Vec::<Vec<_>>::new();
    let mut size = MAX_BATCH_BYTES;
    for word in paths.map(|path| format!("./{}", to_slash_path(path))) {
        if size + word.len() > MAX_BATCH_BYTES {
            batches.push(Vec::new());
            size = 0;
        }
        size += word.len() + size_of::<usize>();
        batches
            .last_mut()
            .into_iter()
            .for_each(|batch| batch.push(word.clone()));
    }
    batches
}
