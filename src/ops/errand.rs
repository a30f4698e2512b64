//! The files that `once` takes along and brings back.

use std::path::{Path, PathBuf};

use super::{
    scripts::Script,
    transfer::{self, ignores::Ignores, tree::Tree},
};
use crate::{
    Result,
    cli::Context,
    client::Sandbox,
    error, say,
    values::{LocalPath, RemotePath, TemplateRef},
};

pub struct Errand {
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
pub(crate) struct Luggage {
    uploads: Vec<Upload>,
    downloads: Vec<(RemotePath, LocalPath)>,
}

struct Upload {
    local: LocalPath,
    real: PathBuf,
    remote: Option<RemotePath>,
    tree: Option<Tree>,
}

impl Luggage {
    pub fn pack(ctx: &Context, errand: &Errand) -> Result<Self> {
        let mut uploads: Vec<_> = errand.upload.iter().map(|word| Upload::new(ctx, word)).collect::<Result<_>>()?;
        // The first directory is the project, and the rest is placed by it.
        if let Some(first) = uploads.iter().position(|upload| upload.tree.is_some()) {
            uploads[..=first].rotate_right(1);
        }
        let download = |word: &String| {
            let invalid = |problem| error::invalid_key_value("--download", problem);
            let (remote, local) = word.split_once(':').map_or((&**word, None), |(remote, local)| (remote, Some(local)));
            let remote: RemotePath = remote.parse().map_err(invalid)?;
            match local.or(remote.file_name()).unwrap_or(".") {
                "" => Err(invalid(say::not_empty())),
                local => Ok((remote.clone(), LocalPath(local.into()))),
            }
        };
        Ok(Self { uploads, downloads: errand.download.iter().map(download).collect::<Result<_>>()? })
    }

    /// Returns the directory to run in, unless that is the sandbox's usual one.
    pub async fn deliver(&self, ctx: &Context, sandbox: &Sandbox, cwd: Option<&str>) -> Result<Option<String>> {
        let mut project: Option<(&Path, RemotePath)> = None;
        for Upload { local, real, remote, tree } in &self.uploads {
            let inside =
                project.as_ref().and_then(|(root, there)| Some(there.join(real.strip_prefix(root).ok()?.to_str()?)));
            let name = real.file_name().and_then(|name| name.to_str()).unwrap_or("upload");
            let remote = match (remote.clone().or(inside), tree, &project) {
                (Some(remote), ..) => remote,
                (None, Some(_), _) => at_home(name)?,
                (None, None, Some((_, there))) => there.join(name),
                (None, None, None) => working_directory(sandbox, cwd).await?.join(name),
            };
            match tree {
                Some(tree) => {
                    transfer::send_tree(ctx, sandbox, tree, &remote).await?;
                    project.get_or_insert((real, remote));
                }
                None => _ = transfer::send_file(ctx, sandbox, local, &remote).await?,
            }
        }
        match (cwd, project) {
            (None, Some((_, there))) => Ok(Some(working_directory(sandbox, Some(&there)).await?.to_string())),
            _ => Ok(cwd.map(String::from)),
        }
    }

    /// Tries each, and returns the failures.
    pub async fn collect(&self, ctx: &Context, sandbox: &Sandbox, cwd: Option<&str>) -> Vec<crate::Error> {
        let mut failures = Vec::new();
        for (remote, local) in &self.downloads {
            let fetch = async {
                let remote = match remote.starts_with(['/', '~']) {
                    true => remote.clone(),
                    false => working_directory(sandbox, cwd).await?.join(remote),
                };
                transfer::fetch(ctx, sandbox, &remote, local, true).await
            };
            failures.extend(fetch.await.err().map(|error| match error.code {
                error::Code::E4001 => crate::Error { suggestion: say::download_starts_at_cwd().into(), ..error },
                _ => error,
            }));
        }
        failures
    }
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
        let real = match (transfer::inspect(&local)?.is_dir(), local.parent(), local.file_name()) {
            // A link to a file keeps its own name.
            (false, Some(parent), Some(name)) => {
                Path::new(".").join(parent).canonicalize().map(|parent| parent.join(name))
            }
            _ => local.canonicalize(),
        };
        let real = real.map_err(super::local_error(&local))?;
        if !local.is_dir() {
            return Ok(Self { local, real, remote, tree: None });
        }
        let (tree, left_out) = Tree::read_unless(ctx, &local, &mut Ignores::around(&local)?)?;
        ctx.out.tell(&say::upload_summary(tree.files(), &local, count_ignored(&local, &left_out)));
        Ok(Self { local, real, remote, tree: Some(tree) })
    }
}

/// `.git` is not among them.
fn count_ignored(root: &Path, left_out: &[PathBuf]) -> usize {
    let by_rule = left_out.iter().filter(|path| !path.file_name().is_some_and(transfer::ignores::is_never_sent));
    let walks = by_rule.flat_map(|path| walkdir::WalkDir::new(root.join(path)).follow_root_links(false));
    walks.flatten().filter(|entry| !entry.file_type().is_dir()).count()
}

fn at_home(name: &str) -> Result<RemotePath> {
    let dot = if name.starts_with('~') { "./" } else { "" };
    format!("{dot}{name}").parse().map_err(error::malformed_reply)
}

/// Where a command with this `cwd` runs, as an absolute path. An image may start elsewhere than at home.
async fn working_directory(sandbox: &Sandbox, cwd: Option<&str>) -> Result<RemotePath> {
    let given: RemotePath = cwd.unwrap_or(".").parse().map_err(|problem| error::invalid_key_value("--cwd", problem))?;
    if sandbox.is_text_only || given.starts_with('/') {
        return Ok(given);
    }
    let said = match cwd {
        Some(_) => {
            Script::posix(r#"printf '%s/%s' "${PWD%/}" "${1#./}""#, &[&given.for_script()]).output(sandbox).await?
        }
        None => Script::posix(r#"printf %s "$OLDPWD""#, &[]).in_session(&Default::default()).output(sandbox).await?,
    };
    String::from_utf8_lossy(&said).parse().map_err(error::malformed_reply)
}
