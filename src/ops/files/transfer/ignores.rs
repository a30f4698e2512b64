//! Decides what `sync` and `once --upload` leave out of a directory.
//!
//! The answer is git's: an entry is left out if a rule matches it and git does not track it. A rule in
//! `.abxignore` also applies to tracked files. An ignore file that cannot be read or compiled is an
//! error, because it may be all that keeps a secret on this machine.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::{Match, gitignore::Gitignore};

use super::git::Repository;
use crate::{
    base::{Result, error, messages},
    formats::{gitignore, text_file},
    os::paths::RealPath,
};

const GITIGNORE: &str = ".gitignore";
const ABXIGNORE: &str = ".abxignore";

/// The rules of one directory. If several files match a path, the earliest field wins.
#[derive(Clone, Default)]
struct Rules {
    abxignore: Option<Arc<Gitignore>>,
    gitignore: Option<Arc<Gitignore>>,
    /// A repository's `info/exclude`, or the user's global excludes.
    excludes: Option<Arc<Gitignore>>,
}

/// The ignore rules for one directory tree. All paths are relative to the root of that tree.
#[derive(Default)]
pub struct Ignores {
    /// The rules of each directory in the tree that has any.
    in_tree: HashMap<PathBuf, Rules>,
    /// The rules from the repository that encloses the tree, the nearest first. Each comes with the
    /// path from its directory to the tree's root.
    above_tree: Vec<(PathBuf, Rules)>,
    ignores_case: bool,
    /// The files that git tracks, each as from [`git_path`]. Bytes compare much faster than paths.
    tracked: Arc<BTreeSet<Vec<u8>>>,
    /// Ignored directories that are entered only for the tracked files in them.
    only_tracked: HashSet<PathBuf>,
    /// The warning to give if git could not say what it tracks.
    pub git_failure: Option<String>,
}

impl Ignores {
    /// Reads the rules and tracked files of the repository that encloses `root`, if any. The ignore
    /// files within the tree are added later, by [`Ignores::read_directory`].
    pub fn around(root: &Path) -> Result<Self> {
        Self::read_around(root, true)
    }

    /// Like [`Ignores::around`], but quicker, since it takes no file for tracked. It may leave out
    /// more than that would, and never less.
    pub fn rules_around(root: &Path) -> Result<Self> {
        Self::read_around(root, false)
    }

    fn read_around(root: &Path, reads_tracked: bool) -> Result<Self> {
        let root = root.real_path().map_err(super::local_error(root))?;
        let mut ignores = Self::default();
        let path_to_root =
            |directory: &Path| root.strip_prefix(directory).unwrap_or(&root).to_owned();
        for top in root.ancestors() {
            let Some(repository) = Repository::at(top)? else {
                continue;
            };
            ignores.ignores_case = repository.ignores_case();
            for directory in root
                .ancestors()
                .skip(1)
                .take_while(|directory| directory.starts_with(top))
            {
                let rules = ignores.read_rules(directory)?;
                ignores.above_tree.push((path_to_root(directory), rules));
            }
            for file in [repository.own_excludes()?]
                .into_iter()
                .chain(repository.global_excludes())
            {
                let rules = Rules {
                    excludes: ignores.read_file(&file)?,
                    ..Rules::default()
                };
                ignores.above_tree.push((path_to_root(top), rules));
            }
            if reads_tracked {
                ignores.add_tracked(&repository, &path_to_root(top), Path::new(""));
            }
            break;
        }
        Ok(ignores)
    }

    /// Returns an empty set of rules with the same tracked files, to hold the sandbox's ignore
    /// files.
    pub fn for_other_side(&self) -> Self {
        Self {
            tracked: self.tracked.clone(),
            ..Self::default()
        }
    }

    /// Adds the ignore files of `directory`. If it is a nested repository, this also adds its
    /// excludes and tracked files.
    pub fn read_directory(&mut self, root: &Path, directory: &Path) -> Result<()> {
        let path = root.join(directory);
        let mut rules = self.read_rules(&path)?;
        if directory.parent().is_some()
            && let Some(nested) = Repository::at(&path)?
        {
            rules.excludes = self.read_file(&nested.own_excludes()?)?;
            self.add_tracked(&nested, Path::new(""), directory);
        }
        self.add(directory, rules);
        Ok(())
    }

    /// Adds the text of an ignore file that is not on this machine.
    pub fn add_file(&mut self, name: &Path, bytes: &[u8]) -> Result<()> {
        let compiled = self.compile(name, bytes)?;
        let rules = match name.ends_with(ABXIGNORE) {
            true => Rules {
                abxignore: compiled,
                ..Rules::default()
            },
            false => Rules {
                gitignore: compiled,
                ..Rules::default()
            },
        };
        self.add(name.parent().unwrap_or(name), rules);
        Ok(())
    }

    /// Copies the rules of `earlier`, so that they stay in force for any ignore file that turns out
    /// to be missing or empty.
    pub fn remember(&mut self, earlier: &Self) {
        self.in_tree.clone_from(&earlier.in_tree);
    }

    /// Whether `path` is left out. Call it for a directory before its entries, and do not call it
    /// for the entries of a directory that is left out.
    pub fn matches(&mut self, path: &Path, is_directory: bool) -> bool {
        if path.file_name().is_some_and(is_never_sent) {
            return true;
        }
        let is_ignored = path
            .parent()
            .is_some_and(|parent| self.only_tracked.contains(parent))
            || self.is_ignored_by(path, is_directory, |rules| {
                [&rules.abxignore, &rules.gitignore, &rules.excludes]
            });
        if !is_ignored {
            return false;
        }
        if !self.is_tracked(path, is_directory)
            || self.is_ignored_by(path, is_directory, |rules| [&rules.abxignore])
        {
            return true;
        }
        if is_directory {
            self.only_tracked.insert(path.into());
        }
        false
    }

    /// Whether the `chosen` kinds of ignore file ignore `path`. The nearest directory with a
    /// matching rule decides.
    fn is_ignored_by<const N: usize>(
        &self,
        path: &Path,
        is_directory: bool,
        chosen: fn(&Rules) -> [&Option<Arc<Gitignore>>; N],
    ) -> bool {
        let verdict = |rules: &Rules, path: &Path| {
            chosen(rules).into_iter().flatten().find_map(|file| {
                match file.matched(path, is_directory) {
                    Match::None => None,
                    found => Some(found.is_ignore()),
                }
            })
        };
        let in_tree = |directory: &Path| {
            verdict(
                self.in_tree.get(directory)?,
                path.strip_prefix(directory).ok()?,
            )
        };
        let above_tree = || {
            self.above_tree
                .iter()
                .find_map(|(path_to_root, rules)| verdict(rules, &path_to_root.join(path)))
        };
        path.ancestors()
            .skip(1)
            .find_map(in_tree)
            .or_else(above_tree)
            .unwrap_or(false)
    }

    /// Whether git tracks `path`. A directory counts if it is a submodule or has a tracked file
    /// below it.
    fn is_tracked(&self, path: &Path, is_directory: bool) -> bool {
        let mut name = git_path(path);
        if self.tracked.contains(&name) {
            return true;
        }
        name.push(b'/');
        let next = self.tracked.range::<Vec<u8>, _>(&name..).next();
        is_directory && next.is_some_and(|next| next.starts_with(&name))
    }

    /// Adds the files that `repository` tracks under `below`, which is at `place` in the tree.
    fn add_tracked(&mut self, repository: &Repository, below: &Path, place: &Path) {
        match repository.tracked_files(below) {
            Ok(names) => {
                let paths = names.iter().map(|name| git_path(&place.join(name)));
                let tracked = Arc::make_mut(&mut self.tracked);
                match tracked.is_empty() {
                    // Building the set in one go is several times quicker.
                    true => *tracked = paths.collect(),
                    false => tracked.extend(paths),
                }
            }
            Err(cause) => self.git_failure = Some(messages::tracked_files_unknown(cause)),
        }
    }

    fn add(&mut self, directory: &Path, new: Rules) {
        if new.abxignore.is_none() && new.gitignore.is_none() && new.excludes.is_none() {
            return;
        }
        let rules = self.in_tree.entry(directory.into()).or_default();
        rules.abxignore = new.abxignore.or(rules.abxignore.take());
        rules.gitignore = new.gitignore.or(rules.gitignore.take());
        rules.excludes = new.excludes.or(rules.excludes.take());
    }

    fn read_rules(&self, directory: &Path) -> Result<Rules> {
        // The lost rules may have kept a secret back. A `.gitignore` that is a broken link is left
        // alone, because git finds no rules in it either.
        let abxignore = directory.join(ABXIGNORE);
        if text_file::is_broken_link(&abxignore) {
            return Err(error::ignore_rules_unusable(
                abxignore.display(),
                messages::broken_link(),
            ));
        }
        Ok(Rules {
            abxignore: self.read_file(&abxignore)?,
            gitignore: self.read_file(&directory.join(GITIGNORE))?,
            excludes: None,
        })
    }

    fn read_file(&self, path: &Path) -> Result<Option<Arc<Gitignore>>> {
        let bytes = text_file::read_bytes(path)
            .map_err(|cause| error::ignore_rules_unusable(path.display(), cause))?;
        self.compile(path, &bytes.unwrap_or_default())
    }

    /// Compiles an ignore file, or returns `None` if it is blank. `path` is only for messages.
    fn compile(&self, path: &Path, bytes: &[u8]) -> Result<Option<Arc<Gitignore>>> {
        let unreadable = |cause| error::ignore_rules_unusable(path.display(), cause);
        let decoded = text_file::Decoded::from_bytes(bytes).map_err(unreadable)?;
        text_file::check_line_ends(bytes).map_err(unreadable)?;
        let text = &decoded.text;
        // A comment in another encoding does no harm, but a damaged pattern would let its files through.
        if let Some(index) = text
            .lines()
            .position(|line| !line.starts_with('#') && decoded.is_damaged(line))
        {
            return Err(unreadable(messages::on_line(
                index + 1,
                messages::not_saved_as_text(),
            )));
        }
        if text.trim().is_empty() {
            return Ok(None);
        }
        let unusable = |cause| {
            error::ignore_rules_unusable(path.display(), messages::patterns_too_large(cause))
        };
        Ok(Some(
            gitignore::compile(text, self.ignores_case)
                .map_err(unusable)?
                .into(),
        ))
    }
}

/// Returns a relative path as git writes it, with `/` between its parts.
fn git_path(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let with_slash = |byte: &u8| match std::path::is_separator(char::from(*byte)) {
        true => b'/',
        false => *byte,
    };
    bytes.map(with_slash).collect()
}

pub fn is_ignore_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name == GITIGNORE || name == ABXIGNORE)
}

/// Whether an entry is left out regardless of the rules. `.git` holds credentials and hooks, and
/// abx's own `.abx-*` files mean nothing on another machine.
pub fn is_never_sent(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git") || name.as_encoded_bytes().starts_with(b".abx-")
}
