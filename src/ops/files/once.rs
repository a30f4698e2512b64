//! Implements `--upload` and `--download` for `abx once`, which runs one command in a temporary
//! sandbox. `handlers::exec::once` calls it before and after that command.
//!
//! The first uploaded directory is the project. The command runs in it by default, and other
//! uploads are placed relative to it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::transfer::{
    self, Times,
    ignores::Ignores,
    tree::{LeftOut, Tree},
};
use crate::{
    base::{
        Result, error, messages,
        values::{LocalPath, RemotePath, TemplateRef},
    },
    client::Sandbox,
    context::Context,
    ops::sandbox::scripts::Script,
    os::paths::RealPath,
    ui::signals::is_interruption,
};

/// The options of `abx once`.
pub struct OnceOptions {
    pub template: TemplateRef,
    /// Each is `LOCAL[:REMOTE]`.
    pub upload: Vec<String>,
    /// Each is `REMOTE[:LOCAL]`.
    pub download: Vec<String>,
    pub cwd: Option<String>,
    pub user: Option<String>,
    pub timeout: Option<i64>,
    pub tty: bool,
    pub keep: bool,
}

/// The uploads and downloads of one run.
pub(crate) struct Transfers {
    uploads: Vec<Upload>,
    downloads: Vec<(RemotePath, LocalPath)>,
}

/// A `--download` that failed, wholly or in part.
pub(crate) struct FailedDownload {
    pub remote: RemotePath,
    pub local: LocalPath,
    pub error: crate::base::Error,
}

impl FailedDownload {
    /// Whether the sandbox has nothing at that path, so that removing the sandbox loses nothing.
    pub fn is_absent(&self) -> bool {
        self.error.code == error::Code::FileNotFound
    }
}

struct Upload {
    local: LocalPath,
    /// The canonical form of `local`, which shows whether it is inside the project.
    absolute: PathBuf,
    /// The destination, if the user gave one.
    remote: Option<RemotePath>,
    /// The listing of a directory, or `None` for a file.
    tree: Option<Tree>,
}

impl Transfers {
    /// Parses the options and lists the directories to upload. Call it before creating the sandbox,
    /// so that a wrong argument costs no sandbox.
    pub fn plan(ctx: &Context, options: &OnceOptions) -> Result<Self> {
        let mut uploads: Vec<_> = options
            .upload
            .iter()
            .map(|word| Upload::new(ctx, word))
            .collect::<Result<_>>()?;
        // Move the project to the front, because the destinations of the other uploads depend on
        // its own.
        if let Some(first) = uploads.iter().position(|upload| upload.tree.is_some()) {
            uploads[..=first].rotate_right(1);
        }
        check_upload_names(&uploads)?;
        Ok(Self {
            uploads,
            downloads: parse_downloads(&options.download)?,
        })
    }

    /// Uploads everything, and returns the directory to run the command in, or `None` for the
    /// sandbox's default. An entry of a directory that cannot be sent is reported as a failure, and
    /// does not stop the others.
    pub async fn upload(
        &self,
        ctx: &Context,
        sandbox: &Sandbox,
        cwd: Option<&str>,
    ) -> Result<Option<String>> {
        let mut project: Option<(&Path, RemotePath)> = None;
        for Upload {
            local,
            absolute,
            remote,
            tree,
        } in &self.uploads
        {
            let inside = project.as_ref().and_then(|(root, project_remote)| {
                Some(project_remote.join(absolute.strip_prefix(root).ok()?.to_str()?))
            });
            let name = absolute
                .file_name()
                .and_then(|name| name.to_str())
                .unwrap_or("upload");
            let remote = match (remote.clone().or(inside), tree, &project) {
                (Some(remote), ..) => remote,
                (None, Some(_), _) => path_in_home(name)?,
                (None, None, Some((_, project_remote))) => project_remote.join(name),
                (None, None, None) => working_directory(sandbox, cwd).await?.join(name),
            };
            match tree {
                Some(tree) => {
                    let problems = transfer::send_tree(ctx, sandbox, tree, &remote, Times::Kept)
                        .await?
                        .problems;
                    if let Err(failure) = problems.report(&ctx.out) {
                        report_failure(ctx, &failure)?;
                    }
                    project.get_or_insert((absolute, remote));
                }
                None => _ = transfer::send_file(ctx, sandbox, local, &remote).await?,
            }
        }
        match (cwd, project) {
            (None, Some((_, project_remote))) => Ok(Some(
                working_directory(sandbox, Some(&project_remote))
                    .await?
                    .to_string(),
            )),
            _ => Ok(cwd.map(String::from)),
        }
    }

    /// Tries each download, and returns those that failed. Only a signal stops it early.
    pub async fn download(
        &self,
        ctx: &Context,
        sandbox: &Sandbox,
        cwd: Option<&str>,
    ) -> Result<Vec<FailedDownload>> {
        let mut failures = Vec::new();
        // The source of each local file that has been written.
        let mut sources = HashMap::new();
        for (remote, local) in &self.downloads {
            let mut remote = remote.clone();
            let download = async {
                if !remote.starts_with(['/', '~']) {
                    remote = working_directory(sandbox, cwd).await?.join(&remote);
                }
                transfer::fetch(ctx, sandbox, &remote, local, true).await
            };
            let error = match download.await {
                Ok(done) if done.directory || transfer::is_stdout(Path::new(&done.destination)) => {
                    continue;
                }
                Ok(done) => {
                    // Whether two destinations are one file is known only now. The earlier file
                    // counts as failed, so that the sandbox, which has its only copy, stays.
                    let file = Path::new(&done.destination);
                    let file = file.real_path().unwrap_or_else(|_| file.into());
                    match sources.insert(file, remote.clone()) {
                        Some(earlier) if *earlier != *remote => {
                            let error =
                                error::same_destination(&earlier, &remote, &done.destination);
                            remote = earlier;
                            error
                        }
                        _ => continue,
                    }
                }
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) if error.code == error::Code::FileNotFound => crate::base::Error {
                    suggestion: messages::download_starts_at_cwd().into(),
                    ..error
                },
                Err(error) => error,
            };
            failures.push(FailedDownload {
                remote,
                local: local.clone(),
                error,
            });
        }
        Ok(failures)
    }
}

/// Parses each `--download`. Two sources of one name are refused unless one has a destination of its
/// own, since the second would replace the first.
fn parse_downloads(words: &[String]) -> Result<Vec<(RemotePath, LocalPath)>> {
    let invalid = |problem| error::invalid_key_value("--download", problem);
    let mut sources_by_name = HashMap::new();
    let mut downloads = Vec::new();
    for word in words {
        let (remote, local) = word
            .split_once(':')
            .map_or((&**word, None), |(remote, local)| (remote, Some(local)));
        let remote: RemotePath = remote.parse().map_err(invalid)?;
        if local.is_none()
            && let Some(name) = remote.file_name()
            && let Some(other) = sources_by_name.insert(name.to_owned(), word)
            && other != word
        {
            return Err(error::same_destination(other, word, name));
        }
        let local = match local.or(remote.file_name()).unwrap_or(".") {
            "" => return Err(invalid(messages::not_empty())),
            local => LocalPath(local.into()),
        };
        downloads.push((remote, local));
    }
    Ok(downloads)
}

/// Refuses two uploads that would get one place in the sandbox from having the same name.
fn check_upload_names(uploads: &[Upload]) -> Result<()> {
    let project = uploads.first().filter(|upload| upload.tree.is_some());
    let is_inside_project = |upload: &Upload| {
        project.is_some_and(|project| {
            upload.absolute != project.absolute && upload.absolute.starts_with(&project.absolute)
        })
    };
    let mut by_name = HashMap::new();
    for upload in uploads
        .iter()
        .filter(|upload| upload.remote.is_none() && !is_inside_project(upload))
    {
        let name = upload.absolute.file_name().unwrap_or_default();
        if let Some(other) = by_name.insert((name, upload.tree.is_some()), upload)
            && other.absolute != upload.absolute
        {
            return Err(error::same_destination(
                &other.local,
                &upload.local,
                name.display(),
            ));
        }
    }
    Ok(())
}

/// Reports a failed transfer and makes the exit status a failure. With `--json` the error's JSON
/// goes to stderr, because stdout is for the command's result.
pub(crate) fn report_failure(ctx: &Context, failure: &crate::base::Error) -> Result<()> {
    ctx.out.fail_part(failure);
    if ctx.out.is_json() {
        ctx.out
            .print_to_stderr(&crate::base::values::to_json(&failure.to_failure())?.to_string());
    }
    Ok(())
}

impl Upload {
    /// Parses one `--upload`. A word that names an existing path is not split at its colon.
    fn new(ctx: &Context, word: &str) -> Result<Self> {
        let split = word.rsplit_once(':').filter(|_| !Path::new(word).exists());
        let (local, remote) = split.map_or((word, None), |(local, remote)| (local, Some(remote)));
        let remote = remote
            .map(str::parse)
            .transpose()
            .map_err(|problem: String| error::invalid_key_value("--upload", problem))?;
        let local = LocalPath(local.into());
        let absolute = match (
            transfer::local_metadata(&local)?.is_dir(),
            local.parent(),
            local.file_name(),
        ) {
            // A link to a file keeps its own name.
            (false, Some(parent), Some(name)) => Path::new(".")
                .join(parent)
                .real_path()
                .map(|parent| parent.join(name)),
            _ => local.real_path(),
        };
        let absolute = absolute.map_err(crate::base::local_error(&local))?;
        if !local.is_dir() {
            return Ok(Self {
                local,
                absolute,
                remote,
                tree: None,
            });
        }
        let mut ignores = Ignores::around(&local)?;
        let (tree, left_out) = Tree::read_unless(&ctx.out, &local, &mut ignores)?;
        let ignored = count_ignored(&local, &left_out);
        if let Some(warning) = ignores.git_failure.filter(|_| ignored > 0) {
            ctx.out.warn(warning);
        }
        ctx.out.status(&messages::upload_summary(
            tree.files(&tree.problems),
            &local,
            ignored,
        ));
        Ok(Self {
            local,
            absolute,
            remote,
            tree: Some(tree),
        })
    }
}

/// Counts the files that ignore rules left out, including those in ignored directories. `.git` does
/// not count.
fn count_ignored(root: &Path, left_out: &[LeftOut]) -> usize {
    let by_rule = left_out.iter().filter(|entry| entry.is_by_rule());
    let walks = by_rule
        .flat_map(|entry| walkdir::WalkDir::new(root.join(&entry.name)).follow_root_links(false));
    walks
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .count()
}

/// Returns the path of `name` in the home directory. A leading `~` stays a part of the name.
fn path_in_home(name: &str) -> Result<RemotePath> {
    let dot = if name.starts_with('~') { "./" } else { "" };
    format!("{dot}{name}")
        .parse()
        .map_err(error::malformed_reply)
}

/// Returns the directory in which a command with this `cwd` runs. It asks the sandbox for the
/// absolute path where it can, because an image's default directory need not be the home directory.
async fn working_directory(sandbox: &Sandbox, cwd: Option<&str>) -> Result<RemotePath> {
    let given: RemotePath = cwd
        .unwrap_or(".")
        .parse()
        .map_err(|problem| error::invalid_key_value("--cwd", problem))?;
    if !sandbox.capabilities.file_scripts || given.starts_with('/') {
        return Ok(given);
    }
    let stdout = match cwd {
        Some(_) => {
            Script::posix(
                r#"printf '%s/%s' "${PWD%/}" "${1#./}""#,
                &[&given.for_script()],
            )
            .output(sandbox)
            .await?
        }
        None => {
            Script::posix(r#"printf %s "$OLDPWD""#, &[])
                .in_session(&Default::default())
                .output(sandbox)
                .await?
        }
    };
    String::from_utf8_lossy(&stdout)
        .parse()
        .map_err(error::malformed_reply)
}
