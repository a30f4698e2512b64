//! Lists how two git trees differ, and says which of those files deserve a closer look. `diff`
//! prints the list, and `apply` carries it out.

use std::path::{Component, Path, PathBuf};

use super::{
    git::{self, Git},
    repository::Repository,
    some_of,
    store::Store,
};
use crate::{
    base::{
        Result, error, messages,
        results::{ChangeKind, ChangedFile},
    },
    context::Context,
    ops::files::transfer::staging::path_of,
    os::paths::RealPath,
};

/// The most bytes that the new and changed files may have together.
const SIZE_LIMIT: u64 = 2 << 30;

/// Files and directories, at any depth and in any letter case, whose contents a shell, an editor,
/// git, a CI service or an agent runs without being asked.
const RUN_BY_THEMSELVES: &str = include_str!("run_by_themselves.txt");

const ABSENT: &str = "000000";
const EXECUTABLE: &str = "100755";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// What a tree has at one path.
#[derive(Clone)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

/// One path at which two trees differ.
#[derive(Clone)]
pub struct Change {
    pub path: Vec<u8>,
    /// The path in the old tree, after a rename.
    pub old_path: Option<Vec<u8>>,
    pub old: Entry,
    pub new: Entry,
}

impl Entry {
    pub fn exists(&self) -> bool {
        self.mode != ABSENT
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_executable(&self) -> bool {
        self.mode == EXECUTABLE
    }

    /// Returns the line that `git update-index -z --index-info` takes for this entry at `path`.
    pub fn index_line(&self, path: &[u8]) -> Vec<u8> {
        [
            format!("{} {}\t", self.mode, self.id).as_bytes(),
            path,
            &[0],
        ]
        .concat()
    }
}

impl Change {
    pub fn relative_path(&self) -> &Path {
        path_of(&self.path)
    }

    pub fn is_submodule(&self) -> bool {
        self.old.mode == SUBMODULE || self.new.mode == SUBMODULE
    }

    /// Whether the path is one of `paths` or inside one. With no paths, every change is.
    pub fn is_among(&self, paths: &[PathBuf]) -> bool {
        let is_inside = |path| self.relative_path().starts_with(path);
        paths.is_empty() || paths.iter().any(is_inside)
    }

    fn kind(&self) -> ChangeKind {
        match (self.old.exists(), self.new.exists()) {
            (false, _) => ChangeKind::Added,
            (_, false) => ChangeKind::Deleted,
            _ if self.old_path.is_some() => ChangeKind::Renamed,
            _ => ChangeKind::Modified,
        }
    }
}

/// Returns the changes from one tree to another. A rename is a deletion and an addition.
pub async fn between(git: &Git, old: &str, new: &str) -> Result<Vec<Change>> {
    let output = git.run(&["diff-tree", "-r", "-z", old, new]).await?;
    Ok(parse_raw(&mut git::fields(&output).peekable()))
}

/// Takes the records of git's `--raw` format from the start of `fields`.
fn parse_raw<'a>(fields: &mut std::iter::Peekable<impl Iterator<Item = &'a [u8]>>) -> Vec<Change> {
    let mut changes = Vec::new();
    while let Some(header) = fields.next_if(|field| field.starts_with(b":")) {
        let header = String::from_utf8_lossy(&header[1..]);
        let mut words = header.split(' ').map(String::from);
        let [old_mode, new_mode, old_id, new_id, status] =
            std::array::from_fn(|_| words.next().unwrap_or_default());
        let mut next_path = || fields.next().unwrap_or_default().to_vec();
        changes.push(Change {
            old_path: status.starts_with('R').then(&mut next_path),
            path: next_path(),
            old: Entry {
                mode: old_mode,
                id: old_id,
            },
            new: Entry {
                mode: new_mode,
                id: new_id,
            },
        });
    }
    changes
}

/// Fails if the new files are too large to read. A pack is compressed, so its own size says little.
pub async fn check_size(git: &Git, changes: &[Change]) -> Result<()> {
    let ids: String = changes
        .iter()
        .filter(|change| change.new.exists() && !change.is_submodule())
        .map(|change| format!("{}\n", change.new.id))
        .collect();
    let ask = ["cat-file", "--batch-check=%(objectsize)", "--buffer"];
    let sizes = git::line(&git.feed(&ask, ids.as_bytes()).await?);
    let sizes = sizes.lines().filter_map(|size| size.parse::<u64>().ok());
    if sizes.fold(0, u64::saturating_add) > SIZE_LIMIT {
        return Err(error::changes_too_large("2 GiB"));
    }
    Ok(())
}

/// Describes the changes for a person or a script, with renames and counts of lines.
/// `hook_directory` is where the repository keeps its hooks, if that is among its files.
pub async fn describe(
    git: &Git,
    [old, new]: [&str; 2],
    paths: &[PathBuf],
    hook_directory: Option<&Path>,
) -> Result<Vec<ChangedFile>> {
    let output = diff(git, &["-z", "--raw", "--numstat", old, new], paths).await?;
    let mut fields = git::fields(&output).peekable();
    let mut files = Vec::new();
    for change in parse_raw(&mut fields) {
        let counts = String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned();
        if change.old_path.is_some() {
            // The counts of a rename are followed by its two paths.
            fields.nth(1);
        }
        let mut counts = counts.split('\t').map(|count| count.parse::<i64>().ok());
        let additions = counts.next().flatten();
        let deletions = counts.next().flatten();
        let text = |path: &[u8]| String::from_utf8_lossy(path).into_owned();
        let mode = |entry: &Entry| entry.exists().then(|| entry.mode.clone());
        files.push(ChangedFile {
            path: text(&change.path),
            old_path: change.old_path.as_deref().map(text),
            change: change.kind(),
            old_mode: mode(&change.old),
            mode: mode(&change.new),
            binary: additions.is_none(),
            additions: additions.unwrap_or_default(),
            deletions: deletions.unwrap_or_default(),
            runs_by_itself: runs_by_itself(&text(&change.path), hook_directory),
        });
    }
    Ok(files)
}

/// Runs `git diff-tree` with `args` on `paths`, and has it look for renames.
pub async fn diff(git: &Git, args: &[&str], paths: &[PathBuf]) -> Result<Vec<u8>> {
    let paths: Vec<_> = paths
        .iter()
        .map(|path| format!(":(top,literal){}", path.display()))
        .collect();
    let mut all = vec!["diff-tree", "-r", "--find-renames"];
    all.extend(args);
    all.push("--");
    all.extend(paths.iter().map(String::as_str));
    git.run(&all).await
}

fn runs_by_itself(path: &str, hook_directory: Option<&Path>) -> bool {
    let wrapped = format!("/{}/", path.to_lowercase());
    let is_listed = RUN_BY_THEMSELVES
        .lines()
        .filter(|line| line.starts_with('/'))
        .any(|name| wrapped.contains(name));
    // A directory with a file named HEAD may be a bare repository, whose settings git obeys there.
    is_listed
        || Path::new(path).ends_with("HEAD")
        || hook_directory.is_some_and(|hooks| Path::new(path).starts_with(hooks))
}

/// Returns the directory that `core.hooksPath` names, relative to the top, if it is below it.
pub async fn hook_directory(repository: &Repository) -> Result<Option<PathBuf>> {
    // The last value is the one that abx gives to turn hooks off.
    let ask = ["config", "--path", "--get-all", "core.hooksPath"];
    let values = repository.git.text(&ask).await?;
    let directory = values.lines().rev().nth(1);
    Ok(directory.and_then(|directory| inside(&repository.top, &repository.top.join(directory))))
}

pub fn point_out(ctx: &Context, files: &[ChangedFile]) {
    let paths: Vec<_> = files
        .iter()
        .filter(|file| file.runs_by_itself)
        .map(|file| file.path.as_bytes())
        .collect();
    if !paths.is_empty() {
        ctx.out.warn(messages::run_by_themselves(some_of(&paths)));
    }
}

/// Makes the user's PATH arguments relative to the top of the repository. As with git, each starts
/// at the current directory. Outside the repository it starts at the top.
pub fn relative_to_top(store: &Store, typed: &[String]) -> Result<Vec<PathBuf>> {
    let top = &store.record.repository;
    let here = std::env::current_dir().and_then(|here| here.real_path());
    let here = here.ok().filter(|here| here.starts_with(top));
    let start = here.as_ref().unwrap_or(top);
    let relative = |path: &String| {
        inside(top, &start.join(path))
            .filter(|_| !path.is_empty())
            .ok_or_else(|| error::path_outside_repository(path, top.display()))
    };
    typed.iter().map(relative).collect()
}

/// Returns `path` relative to `top`, unless it leads outside. Links are not followed.
pub fn inside(top: &Path, path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal.strip_prefix(top).ok().map(Path::to_owned)
}
