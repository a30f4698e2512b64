//! The files that `once` takes along and brings back.

use std::path::{Path, PathBuf};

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
    ui::signals::is_interruption,
};

pub struct OnceOptions {
    pub template: TemplateRef,
    pub upload: Vec<String>,
    pub download: Vec<String>,
    pub cwd: Option<String>,
    pub user: Option<String>,
    pub timeout: Option<i64>,
    pub tty: bool,
    pub keep: bool,
}

/// Checked and listed before a sandbox is made.
pub(crate) struct Transfers {
    uploads: Vec<Upload>,
    downloads: Vec<(RemotePath, LocalPath)>,
}

/// A `--download` that did not arrive, or not all of it.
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
    real: PathBuf,
    remote: Option<RemotePath>,
    tree: Option<Tree>,
}

impl Transfers {
    pub fn pack(ctx: &Context, options: &OnceOptions) -> Result<Self> {
        let mut uploads: Vec<_> = options
            .upload
            .iter()
            .map(|word| Upload::new(ctx, word))
            .collect::<Result<_>>()?;
        // The first directory is the project, and the rest is placed by it.
        if let Some(first) = uploads.iter().position(|upload| upload.tree.is_some()) {
            uploads[..=first].rotate_right(1);
        }
        let download = |word: &String| {
            let invalid = |problem| error::invalid_key_value("--download", problem);
            let (remote, local) = word
                .split_once(':')
                .map_or((&**word, None), |(remote, local)| (remote, Some(local)));
            let remote: RemotePath = remote.parse().map_err(invalid)?;
            match local.or(remote.file_name()).unwrap_or(".") {
                "" => Err(invalid(messages::not_empty())),
                local => Ok((remote.clone(), LocalPath(local.into()))),
            }
        };
        Ok(Self {
            uploads,
            downloads: options
                .download
                .iter()
                .map(download)
                .collect::<Result<_>>()?,
        })
    }

    /// Returns the directory to run in, unless that is the sandbox's usual one. An entry that cannot be
    /// sent is reported as a failure, and does not stop the others.
    pub async fn deliver(
        &self,
        ctx: &Context,
        sandbox: &Sandbox,
        cwd: Option<&str>,
    ) -> Result<Option<String>> {
        let mut project: Option<(&Path, RemotePath)> = None;
        for Upload {
            local,
            real,
            remote,
            tree,
        } in &self.uploads
        {
            let inside = project.as_ref().and_then(|(root, there)| {
                Some(there.join(real.strip_prefix(root).ok()?.to_str()?))
            });
            let name = real
                .file_name()
                .and_then(|name| name.to_str())
                .unwrap_or("upload");
            let remote = match (remote.clone().or(inside), tree, &project) {
                (Some(remote), ..) => remote,
                (None, Some(_), _) => at_home(name)?,
                (None, None, Some((_, there))) => there.join(name),
                (None, None, None) => working_directory(sandbox, cwd).await?.join(name),
            };
            match tree {
                Some(tree) => {
                    let problems =
                        transfer::send_tree(ctx, sandbox, tree, &remote, Times::Kept).await?;
                    if let Err(failure) = problems.report(&ctx.out) {
                        report_failure(ctx, &failure)?;
                    }
                    project.get_or_insert((real, remote));
                }
                None => _ = transfer::send_file(ctx, sandbox, local, &remote).await?,
            }
        }
        match (cwd, project) {
            (None, Some((_, there))) => Ok(Some(
                working_directory(sandbox, Some(&there)).await?.to_string(),
            )),
            _ => Ok(cwd.map(String::from)),
        }
    }

    /// Tries each download, and returns those that failed. Only a signal stops it.
    pub async fn collect(
        &self,
        ctx: &Context,
        sandbox: &Sandbox,
        cwd: Option<&str>,
    ) -> Result<Vec<FailedDownload>> {
        let mut failures = Vec::new();
        for (remote, local) in &self.downloads {
            let mut remote = remote.clone();
            let fetch = async {
                if !remote.starts_with(['/', '~']) {
                    remote = working_directory(sandbox, cwd).await?.join(&remote);
                }
                transfer::fetch(ctx, sandbox, &remote, local, true).await
            };
            let error = match fetch.await {
                Ok(_) => continue,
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

/// Makes the exit status a failure. With `--json`, stdout is for the command's result, so it goes to stderr.
pub(crate) fn report_failure(ctx: &Context, failure: &crate::base::Error) -> Result<()> {
    ctx.out.fail_part(failure);
    if ctx.out.is_json() {
        ctx.out
            .print_to_stderr(&crate::base::values::to_json(&failure.to_failure())?.to_string());
    }
    Ok(())
}

impl Upload {
    fn new(ctx: &Context, word: &str) -> Result<Self> {
        let split = word.rsplit_once(':').filter(|_| !Path::new(word).exists());
        let (local, remote) = split.map_or((word, None), |(local, remote)| (local, Some(remote)));
        let remote = remote
            .map(str::parse)
            .transpose()
            .map_err(|problem: String| error::invalid_key_value("--upload", problem))?;
        let local = LocalPath(local.into());
        let real = match (
            transfer::inspect(&local)?.is_dir(),
            local.parent(),
            local.file_name(),
        ) {
            // A link to a file keeps its own name.
            (false, Some(parent), Some(name)) => Path::new(".")
                .join(parent)
                .canonicalize()
                .map(|parent| parent.join(name)),
            _ => local.canonicalize(),
        };
        let real = real.map_err(crate::base::local_error(&local))?;
        if !local.is_dir() {
            return Ok(Self {
                local,
                real,
                remote,
                tree: None,
            });
        }
        let mut ignores = Ignores::around(&local)?;
        let (tree, left_out) = Tree::read_unless(ctx, &local, &mut ignores)?;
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
            real,
            remote,
            tree: Some(tree),
        })
    }
}

/// `.git` is not among them.
fn count_ignored(root: &Path, left_out: &[LeftOut]) -> usize {
    let by_rule = left_out.iter().filter(|entry| entry.is_by_rule());
    let walks = by_rule
        .flat_map(|entry| walkdir::WalkDir::new(root.join(&entry.name)).follow_root_links(false));
    walks
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .count()
}

fn at_home(name: &str) -> Result<RemotePath> {
    let dot = if name.starts_with('~') { "./" } else { "" };
    format!("{dot}{name}")
        .parse()
        .map_err(error::malformed_reply)
}

/// Where a command with this `cwd` runs, as an absolute path. An image may start elsewhere than at home.
async fn working_directory(sandbox: &Sandbox, cwd: Option<&str>) -> Result<RemotePath> {
    let given: RemotePath = cwd
        .unwrap_or(".")
        .parse()
        .map_err(|problem| error::invalid_key_value("--cwd", problem))?;
    if sandbox.is_text_only || given.starts_with('/') {
        return Ok(given);
    }
    let said = match cwd {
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
    String::from_utf8_lossy(&said)
        .parse()
        .map_err(error::malformed_reply)
}
