//! Changes several files of a working tree, all or none, for `apply`.
//!
//! The new files are first written to a staging directory inside the tree. Then each old file is
//! renamed into that directory, and each new one out of it. A journal lists those steps before the
//! first is taken. After an error or a signal they are undone at once, and after `kill -9` by the
//! next `apply`. No old file is deleted until every step has succeeded.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::changes::Change;
use crate::{
    base::{Result, error, is_absent, local_error, messages, secret::random_hex},
    ops::files::transfer::staging::path_of,
    os::private_files,
};

/// A file's size and time, by which a later edit is noticed.
type Stamp = (u64, SystemTime);

/// One step. Its path is relative to the top of the tree.
#[derive(Deserialize, Serialize)]
enum Step {
    /// Moves a file to the staging directory. With no stamp, it moves a directory that has no files.
    TakeAway(Vec<u8>, Option<Stamp>),
    MakeDirectory(Vec<u8>),
    Place(Vec<u8>, Stamp),
}

#[derive(Deserialize, Serialize)]
struct Journal {
    top: PathBuf,
    staging: PathBuf,
    /// The steps that may have been taken. It is empty before the first and after the last.
    steps: Vec<Step>,
}

/// A change in progress. Dropping it removes the staging directory, unless that has old files.
pub struct Swap {
    journal_path: PathBuf,
    journal: Journal,
    planned: Vec<Step>,
}

impl Swap {
    pub fn begin(journal_path: PathBuf, top: &Path) -> Result<Self> {
        let staging = top.join(format!(".abx-apply-{}", random_hex::<8>()?));
        let swap = Self {
            journal_path,
            journal: Journal {
                top: top.into(),
                staging: staging.clone(),
                steps: Vec::new(),
            },
            planned: Vec::new(),
        };
        swap.save()?;
        let make = || {
            private_files::directory(&staging)?;
            fs::write(staging.join(".gitignore"), "*\n")?;
            fs::create_dir(swap.new_files())
        };
        make().map_err(local_error(&staging))?;
        Ok(swap)
    }

    /// Returns the directory in which the caller puts the new files, under their own paths.
    pub fn new_files(&self) -> PathBuf {
        self.journal.staging.join("new")
    }

    /// Writes one new file to the staging directory.
    pub fn add_file(&self, change: &Change, contents: &[u8]) -> Result<()> {
        let relative = change.relative_path();
        let write = || {
            let mut directory = self.new_files();
            for name in relative.parent().into_iter().flatten() {
                directory.push(name);
                // This fails at a link, which `create_dir_all` would follow.
                if !is_directory(&directory) {
                    fs::create_dir(&directory)?;
                }
            }
            let mode = if change.new.is_executable() {
                0o777
            } else {
                0o666
            };
            let mut options = private_files::with_mode(mode);
            let mut file = options
                .create_new(true)
                .open(self.new_files().join(relative))?;
            io::Write::write_all(&mut file, contents)
        };
        write().map_err(local_error(relative))
    }

    /// Lists the steps, once all new files are staged.
    pub fn plan(&mut self, changes: &[Change]) -> Result<()> {
        let top = &self.journal.top;
        let mut steps = Vec::new();
        for change in changes.iter().filter(|change| change.old.exists()) {
            // A file that has gone gets a stamp that nothing matches, which stops the swap.
            let stamp = stamp(&top.join(change.relative_path()));
            let stamp = stamp.unwrap_or((u64::MAX, SystemTime::UNIX_EPOCH));
            steps.push(Step::TakeAway(change.path.clone(), Some(stamp)));
        }
        let mut made = BTreeSet::new();
        for change in changes.iter().filter(|change| change.new.exists()) {
            let path = &change.path;
            let mut exists = true;
            for end in (0..path.len()).filter(|end| path[*end] == b'/') {
                let parent = &path[..end];
                exists = exists && is_directory(&top.join(path_of(parent)));
                if !exists && made.insert(parent) {
                    steps.push(Step::MakeDirectory(parent.into()));
                }
            }
            let target = top.join(change.relative_path());
            if exists && is_directory(&target) {
                steps.push(Step::TakeAway(path.clone(), None));
            }
            let staged = self.new_files().join(change.relative_path());
            if change.old.mode == change.new.mode && !change.new.is_link() {
                // Git knows only two modes, and a file that was private must stay so.
                _ = fs::metadata(&target)
                    .and_then(|old| fs::set_permissions(&staged, old.permissions()));
            }
            let stamp = stamp(&staged).map_err(local_error(change.relative_path()))?;
            steps.push(Step::Place(path.clone(), stamp));
        }
        self.planned = steps;
        Ok(())
    }

    /// Takes the steps, and undoes them if one fails or if `check` does.
    pub fn perform(mut self, mut check: impl FnMut() -> Result<()>) -> Result<()> {
        self.journal.steps = std::mem::take(&mut self.planned);
        let done = self.save().and_then(|()| {
            (0..self.journal.steps.len()).try_for_each(|number| {
                check()?;
                self.journal.take(number)
            })
        });
        let steps = std::mem::take(&mut self.journal.steps);
        // Saving the journal with no steps is what makes the change final.
        if let Err(failure) = done.and_then(|()| self.save()) {
            self.journal.steps = steps;
            self.undo()?;
            return Err(crate::base::Error {
                suggestion: messages::tree_is_as_it_was().into(),
                ..failure
            });
        }
        self.remove_emptied_directories(&steps);
        Ok(())
    }

    /// Removes the directories that have lost their last file, as git does.
    fn remove_emptied_directories(&self, steps: &[Step]) {
        let here = std::env::current_dir().unwrap_or_default();
        for step in steps {
            let Step::TakeAway(path, _) = step else {
                continue;
            };
            for parent in path_of(path).ancestors().skip(1) {
                let directory = self.journal.top.join(parent);
                if !self.journal.has_real_parents(parent)
                    || directory == here
                    || directory == self.journal.top
                    || fs::remove_dir(directory).is_err()
                {
                    break;
                }
            }
        }
    }

    /// Undoes as many steps as it can. If an old file cannot go back, the staging directory stays.
    fn undo(&mut self) -> Result<()> {
        let mut failure = None;
        for number in (0..self.journal.steps.len()).rev() {
            failure = self.journal.undo(number).err().or(failure);
        }
        if let Some(cause) = failure {
            _ = fs::remove_file(&self.journal_path);
            return Err(error::undo_failed(cause, self.journal.staging.display()));
        }
        self.journal.steps.clear();
        Ok(())
    }

    fn save(&self) -> Result<()> {
        let text = serde_json::to_string(&self.journal).map_err(error::system_failure)?;
        private_files::replace(&self.journal_path, &text).map_err(local_error(&self.journal_path))
    }
}

impl Drop for Swap {
    fn drop(&mut self) {
        if self.journal.steps.is_empty() {
            _ = fs::remove_file(&self.journal_path);
            _ = fs::remove_dir_all(&self.journal.staging);
        }
    }
}

/// Undoes the swap of a command that was killed. Returns whether it had begun to change files.
pub fn recover(journal_path: &Path) -> Result<bool> {
    let text = match fs::read(journal_path) {
        Err(cause) if is_absent(&cause) => return Ok(false),
        read => read.map_err(local_error(journal_path))?,
    };
    let journal = serde_json::from_slice(&text).map_err(io::Error::from);
    let mut swap = Swap {
        journal_path: journal_path.into(),
        journal: journal.map_err(local_error(journal_path))?,
        planned: Vec::new(),
    };
    // Without the staging directory the old files are gone, and the new ones are all that is left.
    if !swap.journal.staging.exists() {
        swap.journal.steps.clear();
    }
    let had_begun = !swap.journal.steps.is_empty();
    swap.undo().map(|()| had_begun)
}

impl Step {
    fn path(&self) -> &Path {
        let (Self::TakeAway(path, _) | Self::MakeDirectory(path) | Self::Place(path, _)) = self;
        path_of(path)
    }
}

impl Journal {
    fn take(&self, number: usize) -> Result<()> {
        let step = &self.steps[number];
        let target = self.top.join(step.path());
        let changed = || Err(io::Error::other(messages::changed_during_apply()));
        let take = || match step {
            // Where letter case is ignored, an earlier step may have put a link under another name.
            _ if !self.has_real_parents(step.path()) => changed(),
            Step::TakeAway(_, expected) => {
                let backup = self.backup(number);
                fs::rename(&target, &backup)?;
                let is_as_planned = match expected {
                    Some(expected) => stamp(&backup)? == *expected,
                    None => has_no_files(&backup),
                };
                if is_as_planned { Ok(()) } else { changed() }
            }
            Step::MakeDirectory(_) => fs::create_dir(&target),
            Step::Place(..) if fs::symlink_metadata(&target).is_ok() => changed(),
            Step::Place(..) => fs::rename(self.staging.join("new").join(step.path()), &target),
        };
        take().map_err(local_error(step.path()))
    }

    /// Undoes a step if it was taken. A file that the user has written since then is left alone.
    fn undo(&self, number: usize) -> io::Result<()> {
        let step = &self.steps[number];
        let target = self.top.join(step.path());
        let is_reachable = self.has_real_parents(step.path());
        let exists = |path: &Path| fs::symlink_metadata(path).is_ok();
        match step {
            Step::Place(_, placed) => {
                let staged = self.staging.join("new").join(step.path());
                let is_ours = stamp(&target).is_ok_and(|found| found == *placed);
                if is_reachable && is_ours && !exists(&staged) {
                    fs::rename(&target, staged)?;
                }
            }
            Step::MakeDirectory(_) if is_reachable => _ = fs::remove_dir(&target),
            Step::TakeAway(..) if exists(&self.backup(number)) => {
                if !is_reachable || exists(&target) {
                    let problem = messages::changed_during_apply();
                    let backup = self.backup(number);
                    let paths = format!("{} ({})", step.path().display(), backup.display());
                    return Err(io::Error::other(format!("{paths}: {problem}")));
                }
                fs::rename(self.backup(number), &target)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn backup(&self, number: usize) -> PathBuf {
        let name = self.steps[number].path().extension().unwrap_or_default();
        self.staging
            .join(format!("old-{number}"))
            .with_extension(name)
    }

    /// Whether every directory above `path` is a directory itself, and not a link to one.
    fn has_real_parents(&self, path: &Path) -> bool {
        let mut parents = path.ancestors().skip(1);
        parents.all(|parent| is_directory(&self.top.join(parent)))
    }
}

fn is_directory(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

fn has_no_files(directory: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(directory)
        .follow_root_links(false)
        .into_iter();
    entries.all(|entry| entry.is_ok_and(|entry| entry.file_type().is_dir()))
}

fn stamp(path: &Path) -> io::Result<Stamp> {
    let found = fs::symlink_metadata(path)?;
    Ok((found.len(), found.modified()?))
}
