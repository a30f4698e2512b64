//! The user's git repository on the host: finds it, and records its working files as a git tree.
//! Neither changes the repository. New objects and the index go to a [`Scratch`] directory.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::git::{self, Git};
use crate::{
    base::{Result, error, is_absent, local_error},
    os::paths::RealPath,
};

pub struct Repository {
    pub top: PathBuf,
    /// The directory that the user named, relative to the top. It is empty or ends with a slash.
    pub subdirectory: String,
    /// `sha1` or `sha256`.
    pub object_format: String,
    /// The `.git` directory. A linked worktree has its own, and shares `common_dir` with the others.
    git_dir: PathBuf,
    pub common_dir: PathBuf,
    /// abx's own state directory. It holds keys, and is inside a repository of the whole home.
    state_dir: PathBuf,
    pub git: Git,
}

/// A temporary directory for git's new objects and indexes, from which other objects can be read.
pub struct Scratch(TempDir);

/// The working files as a tree.
pub struct WorkingTree {
    pub tree: String,
    /// What git said about a file that it could not read.
    pub problem: Option<String>,
}

impl Repository {
    /// Returns the repository that `directory` is in.
    pub async fn find(directory: &Path, state_dir: &Path) -> Result<Self> {
        let refused = |reason: &str| error::not_a_repository(directory.display(), reason);
        fs::read_dir(directory).map_err(|cause| refused(&cause.to_string()))?;
        let question = [
            "rev-parse",
            "--show-toplevel",
            "--show-prefix",
            "--show-object-format",
            "--absolute-git-dir",
            "--git-common-dir",
        ];
        let output = Git::in_repository(directory)
            .attempt(&question, &[])
            .await?;
        if !output.status.success() {
            return Err(refused(&git::complaint(&output)));
        }
        let answer = git::line(&output.stdout);
        let [top, subdirectory, object_format, git_dir, common_dir] =
            answer.split('\n').collect::<Vec<_>>()[..]
        else {
            return Err(refused(&answer));
        };
        let canonical = |path: &str| {
            let path = directory.join(path);
            path.real_path().map_err(local_error(&path))
        };
        let top = canonical(top)?;
        Ok(Self {
            git: Git::in_repository(&top),
            top,
            subdirectory: subdirectory.into(),
            object_format: object_format.into(),
            git_dir: canonical(git_dir)?,
            common_dir: canonical(common_dir)?,
            state_dir: state_dir.real_path().unwrap_or(state_dir.into()),
        })
    }

    /// Returns the name of the top directory, which the copy in a sandbox gets too.
    pub fn name(&self) -> String {
        let name = self.top.file_name().unwrap_or("repository".as_ref());
        name.to_string_lossy().into()
    }

    /// Returns the directories in the working tree that hold git's or abx's own data, relative to
    /// the top. They are neither sent nor written to.
    pub fn private_directories(&self) -> impl Iterator<Item = &Path> {
        [&self.git_dir, &self.common_dir, &self.state_dir]
            .into_iter()
            .filter_map(|directory| directory.strip_prefix(&self.top).ok())
            .filter(|directory| !directory.as_os_str().is_empty())
    }

    /// Returns a git for this repository that works on a copy of its index, in `scratch`.
    pub fn with_copied_index(&self, scratch: &Scratch) -> Result<Git> {
        let index = self.git_dir.join("index");
        let copy = scratch.path("index");
        // Git compares a file's time with that of the index to notice an edit within one tick of
        // the clock, so the copy must not look newer.
        let copied = fs::metadata(&index).and_then(|original| {
            fs::copy(&index, &copy)?;
            let file = File::options().write(true).open(&copy)?;
            file.set_modified(original.modified()?)
        });
        match copied {
            Err(cause) if !is_absent(&cause) => Err(local_error(&index)(cause)),
            _ => Ok(scratch.redirect(&self.git).with("GIT_INDEX_FILE", copy)),
        }
    }

    /// Adds every file that is tracked or not ignored to the index of `git`, which comes from
    /// [`Self::with_copied_index`].
    pub async fn working_tree(&self, git: &Git) -> Result<WorkingTree> {
        let mut exclusions = Vec::new();
        for directory in self.private_directories() {
            let directory = directory.to_string_lossy();
            // Git refuses a pathspec for an ignored directory, even one that excludes it.
            let question = ["check-ignore", "--quiet", "--", &directory];
            if !Path::new(&*directory).starts_with(".git") && git.ask(&question).await?.is_none() {
                exclusions.push(format!(":(exclude,literal){directory}"));
            }
        }
        let mut add = vec!["add", "--all", "--ignore-errors", "--"];
        add.extend(exclusions.iter().map(String::as_str));
        let added = git.attempt(&add, &[]).await?;
        let problem = match added.status.code() {
            Some(0) => None,
            Some(1) => Some(git::complaint(&added)),
            _ => return Err(git::failure("add", &added)),
        };
        Ok(WorkingTree {
            tree: git.text(&["write-tree"]).await?,
            problem,
        })
    }

    pub async fn setting(&self, key: &str) -> Result<Option<String>> {
        self.git.ask(&["config", "--get", key]).await
    }

    pub async fn path_setting(&self, key: &str) -> Result<Option<PathBuf>> {
        let value = self.git.ask(&["config", "--path", "--get", key]).await?;
        Ok(value.map(|path| self.top.join(path)))
    }
}

impl Scratch {
    /// Makes the directory inside `parent`. Git can read the objects of each of `git_dirs` from it.
    pub fn new(parent: &Path, git_dirs: &[&Path]) -> Result<Self> {
        let make = || {
            let directory = tempfile::tempdir_in(parent)?;
            let info = directory.path().join("objects/info");
            fs::create_dir_all(&info)?;
            fs::create_dir(directory.path().join("objects/pack"))?;
            let alternates: String = git_dirs
                .iter()
                .map(|git_dir| format!("{}\n", git_dir.join("objects").display()))
                .collect();
            fs::write(info.join("alternates"), alternates)?;
            Ok(Self(directory))
        };
        make().map_err(local_error(parent))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Returns a git like `git` that writes its objects here.
    pub fn redirect(&self, git: &Git) -> Git {
        git.with("GIT_OBJECT_DIRECTORY", self.path("objects"))
    }
}
