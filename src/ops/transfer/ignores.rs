//! What `sync` and `once --upload` leave out of a directory.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Result, config::text_file, error};

/// In one directory, the second wins.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".abxignore"];

/// Paths are relative to the root of the tree.
#[derive(Default)]
pub struct Ignores {
    inner: HashMap<PathBuf, Gitignore>,
    /// The rules of the repository round the tree, the nearest first, each with the way from it to the root.
    outer: Vec<(PathBuf, Gitignore)>,
}

impl Ignores {
    pub fn around(root: &Path) -> Result<Self> {
        let (root, mut outer) = (root.canonicalize().unwrap_or_default(), Vec::new());
        if let Some(top) = root.ancestors().find(|directory| directory.join(".git").exists()) {
            let way = |directory: &Path| root.strip_prefix(directory).unwrap_or(&root).to_owned();
            for directory in root.ancestors().skip(1).take_while(|directory| directory.starts_with(top)) {
                outer.push((way(directory), parse(&read(IGNORE_FILES.map(|name| directory.join(name)))?)));
            }
            outer.push((way(top), parse(&read(excludes_file(top).into_iter().chain([own_excludes(top)]))?)));
        }
        Ok(Self { inner: HashMap::new(), outer })
    }

    pub fn read_directory(&mut self, root: &Path, directory: &Path) -> Result<()> {
        let nested = directory.parent().map(|_| own_excludes(&root.join(directory)));
        let files = nested.into_iter().chain(IGNORE_FILES.map(|name| root.join(directory).join(name)));
        read(files).map(|text| self.add(directory, &text))
    }

    /// Rules that stay in force for any directory that turns out to have none.
    pub fn remember(&mut self, earlier: &Self) {
        self.inner.clone_from(&earlier.inner);
    }

    pub fn add(&mut self, directory: &Path, text: &str) {
        if !text.trim().is_empty() {
            self.inner.insert(directory.into(), parse(text));
        }
    }

    /// For an entry whose parent is known not to be ignored.
    pub fn matches(&self, path: &Path, is_directory: bool) -> bool {
        let inner = path.ancestors().skip(1).filter_map(|directory| {
            Some(self.inner.get(directory)?.matched(path.strip_prefix(directory).ok()?, is_directory))
        });
        let outer = self.outer.iter().map(|(way, rules)| rules.matched(way.join(path), is_directory));
        path.file_name().is_some_and(is_never_sent)
            || inner.chain(outer).find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

pub fn is_ignore_file(path: &Path) -> bool {
    IGNORE_FILES.iter().any(|name| path.ends_with(name))
}

/// A repository's own files hold credentials and hooks, and ours mean nothing elsewhere.
pub fn is_never_sent(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git") || name.as_encoded_bytes().starts_with(b".abx-")
}

/// `info/exclude`. In a worktree or a submodule, `.git` is a file that leads to the directory.
fn own_excludes(top: &Path) -> PathBuf {
    let pointer = |file: PathBuf| Some(text_file::read(&file).ok()??.trim().trim_start_matches("gitdir: ").to_owned());
    let own = top.join(pointer(top.join(".git")).unwrap_or(".git".into()));
    own.join(pointer(own.join("commondir")).unwrap_or_default()).join("info/exclude")
}

/// Only git knows all the places where its settings may be.
fn excludes_file(top: &Path) -> Option<PathBuf> {
    let mut git = std::process::Command::new("git");
    let said = git.args(["config", "--path", "core.excludesFile"]).current_dir(top).output().ok();
    let named = said.and_then(|said| String::from_utf8(said.stdout).ok()).filter(|path| !path.trim().is_empty());
    named
        .map(|path| top.join(path.trim_end()))
        .or_else(ignore::gitignore::gitconfig_excludes_path)
        .filter(|path| path.is_file())
}

/// One that cannot be read is an error: it may be all that keeps a secret at home.
fn read(paths: impl IntoIterator<Item = PathBuf>) -> Result<String> {
    let text = |path: PathBuf| {
        text_file::read_leniently(&path).map_err(|cause| error::local_file_failed(path.display(), cause))
    };
    paths.into_iter().map(|path| Ok(text(path)?.map(with_line_feeds).unwrap_or_default())).collect()
}

fn with_line_feeds(text: String) -> String {
    (if text.contains('\n') { text } else { text.replace('\r', "\n") }) + "\n"
}

/// As in git, a line that is no pattern matches nothing.
fn parse(text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.lines() {
        // To git a brace is a plain character, and so is a carriage return within a line.
        let plain = ['{', '}'].iter().fold(line.replace('\r', "[\r]"), |line, brace| {
            line.replace(&format!("\\{brace}"), &brace.to_string()).replace(*brace, &format!("\\{brace}"))
        });
        _ = builder.add_line(None, &plain);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
