//! Fetches a plugin's files from a git repository, for installing or updating it.
//!
//! It reads one directory of one commit into memory. Nothing is checked out, and git gets no
//! configuration but ours, so no hook, filter, submodule or credential helper can run.

use std::{env, path::Path, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use super::{
    receipt::{Git, RECEIPT},
    tree::Tree,
};
use crate::{
    base::{Result, error, local_error, messages},
    os::{child::Group, environment},
};

const GIT_TIMEOUT: Duration = Duration::from_secs(120);
/// The most bytes to read from git's stdout. It is more than the largest tree that is accepted.
const MAX_OUTPUT_SIZE: u64 = 64 << 20;
/// The variables with which git reaches a server and logs in over SSH.
const GIT_VARIABLES: &[&str] = &[
    "HOME",
    "SSH_AUTH_SOCK",
    "ALL_PROXY",
    "all_proxy",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];

/// A temporary bare repository.
struct Repository<'a> {
    directory: &'a Path,
    protocol: &'a str,
}

/// Returns the files at `origin` and the id of their commit. `protocol` is the only transport that
/// git may use.
pub async fn fetch(origin: &Git, protocol: &str) -> Result<(Tree, String)> {
    let Git {
        url,
        reference,
        subdir,
        ..
    } = origin;
    let is_ref_character = |c: char| c.is_alphanumeric() || "._/@+-".contains(c);
    if !reference.starts_with(char::is_alphanumeric)
        || !reference.chars().all(is_ref_character)
        || subdir.split('/').any(|part| [".", ".."].contains(&part))
    {
        return Err(error::plugin_install_failed(messages::bad_ref_or_subdir()));
    }
    let scratch = tempfile::tempdir().map_err(local_error(&env::temp_dir()))?;
    let git = Repository {
        directory: scratch.path(),
        protocol,
    };
    git.run(&["init", "--quiet", "--bare", "--template="], "")
        .await?;
    let is_commit = reference.len() == 40 && reference.chars().all(|c| c.is_ascii_hexdigit());
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
    if git
        .run(
            &[&fetch[..], &["--depth=1", "--", url, reference]].concat(),
            "",
        )
        .await
        .is_err()
    {
        // A server may refuse a shallow fetch, or one of a commit by its id.
        let refspec = if is_commit {
            "refs/*:refs/all/*"
        } else {
            reference
        };
        git.run(&[&fetch[..], &["--", url, refspec]].concat(), "")
            .await?;
    }
    let name = format!(
        "{}^{{commit}}",
        if is_commit { reference } else { "FETCH_HEAD" }
    );
    let commit = String::from_utf8_lossy(&git.run(&["rev-parse", "--verify", &name], "").await?)
        .trim()
        .to_owned();
    if is_commit && !commit.eq_ignore_ascii_case(reference) {
        return Err(error::plugin_install_failed(messages::bad_ref_or_subdir()));
    }
    Ok((git.read_tree(&format!("{commit}:{subdir}")).await?, commit))
}

impl Repository<'_> {
    /// Reads the git tree `name` into memory. Symbolic links and submodules are rejected.
    async fn read_tree(&self, name: &str) -> Result<Tree> {
        let listing = self
            .run(&["ls-tree", "-r", "-z", "--long", name], "")
            .await?;
        let listing = String::from_utf8_lossy(&listing);
        let mut tree = Tree::default();
        let mut files = Vec::new();
        for (details, path) in listing
            .split('\0')
            .filter_map(|entry| entry.split_once('\t'))
            .filter(|entry| entry.1 != RECEIPT)
        {
            let [mode @ ("100644" | "100755"), _, object, size] =
                details.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return Err(error::plugin_install_failed(messages::is_a_link(path)));
            };
            let size = size.parse().unwrap_or(u64::MAX);
            tree.admit(path, size)
                .map_err(error::plugin_install_failed)?;
            files.push((path, mode == "100755", format!("{object}\n"), size as usize));
        }
        // With an empty `--batch` format, git prints a line break before and after each object.
        let contents = self
            .run(
                &["cat-file", "--batch="],
                &files.iter().map(|file| &*file.2).collect::<String>(),
            )
            .await?;
        let mut start = 1;
        for (path, is_executable, _, size) in files {
            let content = contents
                .get(start..start + size)
                .ok_or_else(|| error::plugin_install_failed(messages::malformed_listing()))?;
            tree.insert(path.into(), is_executable, content.into());
            start += size + 2;
        }
        Ok(tree)
    }

    /// Runs git with `input` on its stdin, and returns its stdout.
    async fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let failed = |cause: &dyn std::fmt::Display| {
            error::plugin_fetch_failed(format_args!("git {}: {cause}", arguments[0]))
        };
        let (mut child, _group) =
            Group::spawn(self.command().args(arguments)).map_err(|cause| failed(&cause))?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let mut output = Vec::new();
        let mut error_output = Vec::new();
        let work = async {
            tokio::join!(
                async { stdin?.write_all(input.as_bytes()).await.ok() },
                async {
                    stdout?
                        .take(MAX_OUTPUT_SIZE)
                        .read_to_end(&mut output)
                        .await
                        .ok()
                },
                async {
                    stderr?
                        .take(64 << 10)
                        .read_to_end(&mut error_output)
                        .await
                        .ok()
                },
            );
            child.wait().await
        };
        match tokio::time::timeout(GIT_TIMEOUT, work)
            .await
            .map_err(|_| failed(&messages::no_answer_in(GIT_TIMEOUT.as_secs())))?
        {
            Ok(status) if status.success() => Ok(output),
            Ok(status) => Err(failed(&status).quoting(
                String::from_utf8_lossy(&error_output)
                    .lines()
                    .take(5)
                    .map(Into::into),
            )),
            Err(cause) => Err(failed(&cause)),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        let inherited =
            environment::inherited(&[environment::SYSTEM, environment::HTTP_PROXY, GIT_VARIABLES]);
        command
            .env_clear()
            .envs(env::var_os("SSL_CERT_FILE").map(|file| ("GIT_SSL_CAINFO", file)))
            .envs(inherited);
        command
            .env("GIT_DIR", self.directory)
            .env("GIT_CONFIG_GLOBAL", self.directory.join("none"))
            .envs([
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_NO_REPLACE_OBJECTS", "1"),
                ("GIT_SSH_COMMAND", "ssh -o BatchMode=yes"),
                ("GIT_ALLOW_PROTOCOL", self.protocol),
            ]);
        command
            .args([
                "-c",
                "http.followRedirects=false",
                "-c",
                "gc.auto=0",
                "-c",
                "maintenance.auto=false",
            ])
            .current_dir(self.directory);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }
}
