//! Asks git about a local repository: its settings for ignoring files, and which files it tracks.
//! [`super::ignores`] needs these to leave out the same files as git would.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{
    base::{Result, error},
    formats::text_file,
};

/// A directory that holds a `.git`.
pub struct Repository {
    top: PathBuf,
    git_dir: PathBuf,
}

impl Repository {
    /// Returns the repository whose top directory is `top`, if there is one.
    pub fn at(top: &Path) -> Result<Option<Self>> {
        let dot_git = top.join(".git");
        if !dot_git.exists() {
            return Ok(None);
        }
        // In a worktree or a submodule, `.git` is a file that names the directory.
        let git_dir = read_pointer(&dot_git)?.map_or(dot_git, |path| top.join(path));
        Ok(Some(Self {
            top: top.into(),
            git_dir,
        }))
    }

    /// Returns the path of `info/exclude`, which all the worktrees of a repository share.
    pub fn own_excludes(&self) -> Result<PathBuf> {
        let common = read_pointer(&self.git_dir.join("commondir"))?.unwrap_or_default();
        Ok(self.git_dir.join(common).join("info/exclude"))
    }

    /// Returns the file that `core.excludesFile` names, or git's default for it, if that file
    /// exists.
    pub fn global_excludes(&self) -> Option<PathBuf> {
        let named = self
            .setting("--path", "core.excludesFile")
            .map(|path| self.top.join(path));
        named
            .or_else(ignore::gitignore::gitconfig_excludes_path)
            .filter(|path| path.is_file())
    }

    pub fn ignores_case(&self) -> bool {
        self.setting("--bool", "core.ignoreCase")
            .is_some_and(|value| value == "true")
    }

    /// Returns the tracked files under the directory `below`, relative to it.
    pub fn tracked_files(&self, below: &Path) -> io::Result<Vec<PathBuf>> {
        if !self.git_dir.join("index").exists() {
            return Ok(Vec::new());
        }
        let output = self
            .git()
            .args(["ls-files", "-z", "--"])
            .arg(Path::new(".").join(below))
            .output()?;
        if !output.status.success() {
            return Err(io::Error::other(
                String::from_utf8_lossy(&output.stderr)
                    .lines()
                    .next()
                    .unwrap_or("git"),
            ));
        }
        let names = output
            .stdout
            .split(|byte| *byte == 0)
            .map(super::staging::path_of);
        Ok(names
            .filter_map(|name| Some(name.strip_prefix(below).ok()?.to_owned()))
            .collect())
    }

    /// Returns a value from `git config`. `kind` is the option for its type, such as `--bool`.
    fn setting(&self, kind: &str, key: &str) -> Option<String> {
        let output = self.git().args(["config", kind, key]).output().ok()?;
        Some(String::from_utf8(output.stdout).ok()?.trim_end().to_owned())
            .filter(|value| !value.is_empty())
    }

    /// Returns a `git` command for this repository, guarded against settings that run programs.
    fn git(&self) -> Command {
        let mut git = Command::new("git");
        // Reading the index would otherwise run the program that the repository's `core.fsmonitor` names.
        git.args(["-c", "core.fsmonitor=", "--literal-pathspecs"])
            .current_dir(&self.top)
            .stdin(Stdio::null());
        // Forbid fetching missing objects, which would run the repository's `core.sshCommand`.
        git.env("GIT_ALLOW_PROTOCOL", "none");
        // In a git hook these variables describe the hook's repository, which may be another one.
        for variable in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_COMMON_DIR",
        ] {
            git.env_remove(variable);
        }
        git
    }
}

/// Returns the path that a `.git` or `commondir` file holds, if there is such a file.
fn read_pointer(file: &Path) -> Result<Option<String>> {
    let text = text_file::read(file)
        .map_err(|cause| error::ignore_rules_unusable(file.display(), cause))?;
    Ok(text.map(|text| text.trim().trim_start_matches("gitdir: ").to_owned()))
}
