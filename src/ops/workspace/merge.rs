//! The three-way merge of `apply`. Git merges three trees in the store: what the host last got from
//! the sandbox, the host's working files now, and the sandbox's. This module then checks that the
//! result can be written safely, and leaves the writing to [`super::swap`].

use std::{
    collections::HashSet,
    fs::{self, File},
    path::{Component, Path, PathBuf},
};

use super::{
    changes::{self, Change, Entry},
    git::{self, Git},
    repository::{Repository, Scratch},
    some_of,
    store::Store,
    swap::{self, Swap},
};
use crate::{
    base::{Result, digest::sha256, error, local_error, messages, results::ChangedFile},
    os::private_files,
};

/// The exit status of a git that does not know an option.
const GIT_USAGE: i32 = 129;

pub struct Merge<'a> {
    pub store: &'a Store,
    pub repository: &'a Repository,
    pub base: &'a str,
    pub theirs: &'a str,
    /// The only paths to take from the sandbox, unless it is empty.
    pub paths: &'a [PathBuf],
    /// The sandbox's name, for errors.
    pub sandbox: &'a str,
}

/// A merge whose files are staged. Dropping it leaves the working tree as it was.
pub struct Prepared {
    swap: Option<Swap>,
    merged: Merged,
}

pub struct Merged {
    /// What changed in the working tree.
    pub files: Vec<ChangedFile>,
    /// The base of the next merge.
    pub next_base: String,
    pub notes: Vec<String>,
}

impl Prepared {
    /// Writes every file or none. `check` is called between files, and stops the work by failing.
    pub fn write(self, check: impl FnMut() -> Result<()>) -> Result<Merged> {
        if let Some(swap) = self.swap {
            swap.perform(check)?;
        }
        Ok(self.merged)
    }
}

/// Keeps other `apply` commands out until the file is dropped, and undoes one that was killed.
pub fn lock_and_recover(
    root: &Path,
    repository: &Repository,
    warn: impl Fn(String),
) -> Result<File> {
    let lock = private_files::lock(root).map_err(local_error(root))?;
    if swap::recover(&journal_path(root, repository))? {
        warn(messages::earlier_apply_undone());
    }
    Ok(lock)
}

/// Returns the path of the journal. It is outside the repository, where no merge can forge it.
fn journal_path(root: &Path, repository: &Repository) -> PathBuf {
    let digest = sha256(repository.top.as_os_str().as_encoded_bytes());
    root.join(format!("{}.journal", &digest[..16]))
}

impl Merge<'_> {
    pub async fn prepare(&self) -> Result<Prepared> {
        let Self {
            store, repository, ..
        } = self;
        let scratch = Scratch::new(
            &store.directory,
            &[&store.directory, &repository.common_dir],
        )?;
        let mut notes = Vec::new();
        let theirs = self.chosen_tree(&scratch, &mut notes).await?;
        let ours = repository.with_copied_index(&scratch)?;
        let ours = repository.working_tree(&ours).await?.tree;
        let git = scratch.redirect(&store.git);
        let result = self.merge_trees(&git, &ours, &theirs).await?;

        let changes = changes::between(&git, &ours, &result).await?;
        let hooks = changes::hook_directory(repository).await?;
        let files = changes::describe(&git, [&ours, &result], &[], hooks.as_deref()).await?;
        let swap = match changes.is_empty() {
            true => None,
            false => Some(self.stage(&scratch, &changes, &mut notes).await?),
        };
        let merged = Merged {
            files,
            next_base: theirs,
            notes,
        };
        Ok(Prepared { swap, merged })
    }

    /// Returns the base with those of the sandbox's changes that are to be applied.
    async fn chosen_tree(&self, scratch: &Scratch, notes: &mut Vec<String>) -> Result<String> {
        let git = &self.store.git;
        let all = changes::between(git, self.base, self.theirs).await?;
        for path in self.paths.chunks(1) {
            if !all.iter().any(|change| change.is_among(path)) {
                notes.push(messages::nothing_new_at(path[0].display()));
            }
        }
        let (submodules, chosen): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|change| change.is_among(self.paths))
            .cloned()
            .partition(Change::is_submodule);
        if !submodules.is_empty() {
            let paths: Vec<_> = submodules.iter().map(|change| &change.path).collect();
            notes.push(messages::submodules_not_applied(some_of(&paths)));
        }
        changes::check_size(git, &chosen).await?;
        if chosen.len() == all.len() {
            return Ok(self.theirs.into());
        }
        let git = git.with("GIT_INDEX_FILE", scratch.path("chosen"));
        git.run(&["read-tree", self.base]).await?;
        set_entries(&git, chosen.iter().map(|change| (change, &change.new))).await?;
        git.text(&["write-tree"]).await
    }

    /// Returns the merged tree, or an error that names the conflicts.
    async fn merge_trees(&self, git: &Git, ours: &str, theirs: &str) -> Result<String> {
        let base_tree = format!("{}^{{tree}}", self.base);
        let base_tree = git.text(&["rev-parse", &base_tree]).await?;
        if base_tree == ours {
            return Ok(theirs.into());
        }
        let base = git.commit(&base_tree, None, "Base").await?;
        let ours = git.commit(ours, Some(&base), "Host").await?;
        let theirs = git.commit(theirs, Some(&base), "Sandbox").await?;
        let options = ["merge-tree", "--write-tree", "-z", "--name-only"];
        let output = git
            .attempt(&[&options[..], &[&ours, &theirs]].concat(), &[])
            .await?;
        let mut fields = git::fields(&output.stdout);
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(git::line(tree)),
            (Some(1), Some(_)) => {
                // Git moves a file that is in the way of a directory to `PATH~COMMIT`.
                let paths = fields.by_ref().take_while(|path| !path.is_empty());
                let paths: Vec<_> = paths
                    .map(|path| String::from_utf8_lossy(path))
                    .map(|path| path.replace(&format!("~{ours}"), ""))
                    .map(|path| path.replace(&format!("~{theirs}"), ""))
                    .collect();
                // A conflict between renamed directories has no file, and only a message.
                let named = match paths.is_empty() {
                    true => git::line(fields.nth(1).unwrap_or_default()),
                    false => some_of(&paths),
                };
                Err(error::merge_conflict(named, self.sandbox))
            }
            (Some(GIT_USAGE), _) => Err(error::git_too_old(self.sandbox)),
            _ => Err(git::failure("merge-tree", &output)),
        }
    }

    /// Checks each path, and writes the new files to a staging directory.
    async fn stage(
        &self,
        scratch: &Scratch,
        changes: &[Change],
        notes: &mut Vec<String>,
    ) -> Result<Swap> {
        let repository = self.repository;
        let removed: HashSet<_> = changes
            .iter()
            .filter(|change| change.old.exists())
            .map(Change::relative_path)
            .collect();
        let blocked: Vec<_> = changes
            .iter()
            .filter(|change| !is_writable(repository, change, &removed))
            .map(|change| &change.path)
            .collect();
        if !blocked.is_empty() {
            return Err(error::paths_in_the_way(some_of(&blocked), self.sandbox));
        }

        let root = self
            .store
            .directory
            .parent()
            .unwrap_or(&self.store.directory);
        let mut swap = Swap::begin(journal_path(root, repository), &repository.top)?;
        let git = scratch.redirect(&repository.git);
        write_new_files(
            &git.with("GIT_INDEX_FILE", scratch.path("new")),
            changes,
            &swap,
        )
        .await?;
        notes.extend(links_that_leave(repository, changes, &swap));
        notes.extend(ignored_here(repository, changes).await?);
        swap.plan(changes)?;
        // The plan has noted each file's size and time, so an edit after this check is seen too.
        let edited =
            edited_files(&git.with("GIT_INDEX_FILE", scratch.path("old")), changes).await?;
        match edited {
            Some(paths) => Err(error::merge_conflict(paths, self.sandbox)),
            None => Ok(swap),
        }
    }
}

async fn set_entries<'a>(
    git: &Git,
    entries: impl Iterator<Item = (&'a Change, &'a Entry)>,
) -> Result<()> {
    let lines: Vec<_> = entries
        .flat_map(|(change, entry)| entry.index_line(&change.path))
        .collect();
    let update = ["update-index", "-z", "--index-info"];
    git.feed(&update, &lines).await.map(drop)
}

/// Whether a change stays among the repository's own files, and destroys nothing that git does not
/// know of. `removed` has the files that the merge takes away or replaces.
fn is_writable(repository: &Repository, change: &Change, removed: &HashSet<&Path>) -> bool {
    let path = change.relative_path();
    let is_plain =
        |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    let lower_case = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    let is_private = |directory| lower_case(path).starts_with(lower_case(directory));
    if change.is_submodule()
        || !path.components().all(is_plain)
        || repository.private_directories().any(is_private)
    {
        return false;
    }
    let mut parents: Vec<_> = path.ancestors().skip(1).collect();
    parents.pop();
    for parent in parents.into_iter().rev() {
        let absolute = repository.top.join(parent);
        match fs::symlink_metadata(&absolute) {
            // A directory with a `.git` is another repository, whose hooks may be among its files.
            Ok(found) if found.is_dir() => {
                if !change.old.exists() && absolute.join(".git").exists() {
                    return false;
                }
            }
            Ok(_) => return removed.contains(parent),
            Err(_) => return true,
        }
    }
    // What is at the path, or in the directory at the path, must all be going.
    let absolute = repository.top.join(path);
    let is_going = |entry: walkdir::DirEntry| {
        let relative = entry.path().strip_prefix(&repository.top);
        entry.file_type().is_dir() || relative.is_ok_and(|relative| removed.contains(relative))
    };
    let mut entries = walkdir::WalkDir::new(&absolute)
        .follow_root_links(false)
        .into_iter();
    fs::symlink_metadata(&absolute).is_err() || entries.all(|entry| entry.is_ok_and(is_going))
}

/// Has git write the new files as a checkout would, by the attributes that the host has now.
///
/// Git also reads attributes from its index, so the sandbox's `.gitattributes` files stay out of
/// that. They could otherwise send a file through any filter that the user has set up.
async fn write_new_files(git: &Git, changes: &[Change], swap: &Swap) -> Result<()> {
    let (attributes, others): (Vec<_>, Vec<_>) = changes
        .iter()
        .filter(|change| change.new.exists())
        .partition(|change| {
            let name = change.relative_path().file_name().unwrap_or_default();
            name.eq_ignore_ascii_case(".gitattributes") && !change.new.is_link()
        });
    set_entries(git, others.into_iter().map(|change| (change, &change.new))).await?;
    let prefix = format!("--prefix={}/", swap.new_files().display());
    git.run(&["checkout-index", "--all", &prefix]).await?;
    for change in attributes {
        let contents = git.run(&["cat-file", "blob", &change.new.id]).await?;
        swap.add_file(change, &contents)?;
    }
    Ok(())
}

/// Names the files to replace that do not hold what the merge took them to hold. Git overlooks an
/// edit to a file that is marked `assume-unchanged` or `skip-worktree`.
async fn edited_files(git: &Git, changes: &[Change]) -> Result<Option<String>> {
    let old = changes.iter().filter(|change| change.old.exists());
    set_entries(git, old.map(|change| (change, &change.old))).await?;
    git.attempt(&["update-index", "-q", "--really-refresh"], &[])
        .await?;
    let edited = git.run(&["diff-files", "-z", "--name-only"]).await?;
    let edited: Vec<_> = git::fields(&edited).collect();
    Ok((!edited.is_empty()).then(|| some_of(&edited)))
}

/// Returns a warning if a new link leads out of the repository or into its `.git`.
fn links_that_leave(repository: &Repository, changes: &[Change], swap: &Swap) -> Option<String> {
    let leaves = |change: &&Change| {
        let path = change.relative_path();
        fs::read_link(swap.new_files().join(path)).is_ok_and(|target| {
            let target = repository.top.join(path).with_file_name(target);
            changes::inside(&repository.top, &target)
                .is_none_or(|target| target.starts_with(".git"))
        })
    };
    let links = changes.iter().filter(|change| change.new.is_link());
    let paths: Vec<_> = links.filter(leaves).map(|change| &change.path).collect();
    (!paths.is_empty()).then(|| messages::links_leave(some_of(&paths)))
}

/// Returns a warning if the host ignores a new file, which `git status` would therefore not show.
async fn ignored_here(repository: &Repository, changes: &[Change]) -> Result<Option<String>> {
    let added: Vec<_> = changes
        .iter()
        .filter(|change| !change.old.exists())
        .flat_map(|change| [b"./", &change.path[..], &[0]].concat())
        .collect();
    let ask = ["check-ignore", "-z", "--stdin", "--no-index"];
    let ignored = repository.git.attempt(&ask, &added).await?.stdout;
    let ignored: Vec<_> = git::fields(&ignored)
        .map(|path| path.strip_prefix(b"./").unwrap_or(path))
        .collect();
    Ok((!ignored.is_empty()).then(|| messages::ignored_here(some_of(&ignored))))
}
