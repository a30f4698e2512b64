//! Runs the host's `git` for the other workspace modules, either in the user's repository or in a
//! store of abx's own.
//!
//! In the user's repository git reads the user's settings, because they say what is ignored and how
//! line ends are stored. In a store it reads none, so a merge driver or a diff program never sees
//! what a sandbox sent. Hooks run in neither.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    path::{Path, PathBuf},
    process::{Output, Stdio},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::base::{Error, Result, error, local_error, messages};

/// The most that one git command may print. A patch is the largest output.
const OUTPUT_LIMIT: u64 = 512 << 20;
const STDERR_LIMIT: u64 = 64 << 10;

/// Settings that stop git from starting other programs, or from writing files beside those that
/// abx names.
const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.protectHFS=true",
    "core.protectNTFS=true",
    "pack.packSizeLimit=0",
    "advice.addEmbeddedRepo=false",
    "commit.gpgSign=false",
];

/// The variables that git keeps in the user's repository. The others may describe another
/// repository, as they do when abx runs in a hook.
const USER_VARIABLE_PREFIXES: [&str; 5] = [
    "GIT_CONFIG_",
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CEILING_",
    "GIT_EXEC_PATH",
];

/// Where git runs, and with which variables.
#[derive(Clone)]
pub struct Git {
    directory: PathBuf,
    reads_user_settings: bool,
    variables: Vec<(&'static str, OsString)>,
}

impl Git {
    pub fn in_repository(directory: &Path) -> Self {
        Self {
            directory: directory.into(),
            reads_user_settings: true,
            variables: Vec::new(),
        }
    }

    pub fn in_store(directory: &Path) -> Self {
        let git = Self {
            reads_user_settings: false,
            ..Self::in_repository(directory)
        };
        git.with("GIT_DIR", directory)
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_ATTR_NOSYSTEM", "1")
            .with("XDG_CONFIG_HOME", directory)
            // A few bytes of a pack can describe an object of any size.
            .with("GIT_ALLOC_LIMIT", "2g")
            .with_author("abx", "abx@localhost")
    }

    pub fn with(&self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.variables.push((name, value.as_ref().into()));
        git
    }

    pub fn with_author(&self, name: &str, email: &str) -> Self {
        self.with("GIT_AUTHOR_NAME", name)
            .with("GIT_AUTHOR_EMAIL", email)
            .with("GIT_COMMITTER_NAME", name)
            .with("GIT_COMMITTER_EMAIL", email)
    }

    /// Returns git's stdout, and fails unless git succeeds.
    pub async fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, &[]).await
    }

    /// Does the same as [`Self::run`], with `input` on git's stdin.
    pub async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        checked(args, self.attempt(args, input).await?)
    }

    /// Does the same as [`Self::run`], with a file on git's stdin.
    pub async fn feed_file(&self, args: &[&str], path: &Path) -> Result<Vec<u8>> {
        let file = File::open(path).map_err(local_error(path))?;
        checked(args, self.spawn(args, file.into(), &[]).await?)
    }

    /// Returns git's stdout without its last line break.
    pub async fn text(&self, args: &[&str]) -> Result<String> {
        Ok(line(&self.run(args).await?))
    }

    /// Does the same as [`Self::text`] for a question, to which git says no by failing.
    pub async fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, &[]).await?;
        Ok(output.status.success().then(|| line(&output.stdout)))
    }

    /// Makes a commit of `tree`, and returns its id.
    pub async fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
        let mut args = vec!["commit-tree", "-m", message, tree];
        args.extend(parent.iter().flat_map(|parent| ["-p", parent]));
        self.text(&args).await
    }

    /// Runs git, and leaves its exit status for the caller to judge.
    pub async fn attempt(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        self.spawn(args, Stdio::piped(), input).await
    }

    async fn spawn(&self, args: &[&str], stdin: Stdio, input: &[u8]) -> Result<Output> {
        let mut command = self.command(args);
        let mut child = command.stdin(stdin).spawn().map_err(error::git_missing)?;
        let stdin = child.stdin.take();
        let write = async {
            if let Some(mut stdin) = stdin {
                // If git does not read its input, its exit status says why.
                _ = stdin.write_all(input).await;
            }
            Ok(())
        };
        let stdout = read_up_to(child.stdout.take(), OUTPUT_LIMIT);
        let stderr = read_start(child.stderr.take());
        let failed = |cause| error::git_failed(args[0], cause);
        let ((), stdout, stderr) = tokio::try_join!(write, stdout, stderr).map_err(failed)?;
        Ok(Output {
            status: child.wait().await.map_err(failed)?,
            stdout,
            stderr,
        })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let is_kept = self.reads_user_settings
                && USER_VARIABLE_PREFIXES
                    .iter()
                    .any(|prefix| text.starts_with(prefix));
            if text.starts_with("GIT_") && !is_kept {
                command.env_remove(name);
            }
        }
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(args)
            .current_dir(&self.directory)
            // A partial clone would otherwise fetch the objects that it lacks.
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .envs(self.variables.iter().cloned())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }
}

async fn read_up_to(pipe: Option<impl AsyncReadExt + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(limit + 1).read_to_end(&mut bytes).await? as u64 > limit
    {
        return Err(io::Error::other(messages::larger_than("512 MiB")));
    }
    Ok(bytes)
}

/// Returns the first [`STDERR_LIMIT`] bytes, and discards the rest so that git is not blocked.
async fn read_start(pipe: Option<impl AsyncReadExt + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        (&mut pipe)
            .take(STDERR_LIMIT)
            .read_to_end(&mut bytes)
            .await?;
        tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    }
    Ok(bytes)
}

fn checked(args: &[&str], output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failure(args[0], &output))
    }
}

pub fn failure(verb: &str, output: &Output) -> Error {
    error::git_failed(verb, complaint(output))
}

/// Returns the first line of git's stderr, or else its exit status.
pub fn complaint(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let first = stderr.lines().next();
    first.map_or_else(|| output.status.to_string(), str::to_owned)
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output)
        .trim_end_matches('\n')
        .into()
}

/// Splits the output of an option `-z` into its fields.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split_inclusive(|byte| *byte == 0)
        .map(|field| field.strip_suffix(&[0]).unwrap_or(field))
}

/// Whether `word` is a whole SHA-1 or SHA-256 id, and so cannot be an option or an expression.
pub fn is_object_id(word: &str) -> bool {
    matches!(word.len(), 40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
