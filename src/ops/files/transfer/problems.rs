//! Collects the entries of a directory that `upload`, `download` or `sync` could not copy as they
//! were listed.
//!
//! A directory may be in use while it is copied. One bad entry therefore never stops the transfer:
//! it is recorded here, and reported at the end. An entry that vanished or grew is a warning. Any
//! other makes the command fail, after everything else has been copied.

use std::{
    collections::HashSet,
    fmt::Display,
    io,
    path::{Path, PathBuf},
};

use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        is_absent, messages,
    },
    ui::Out,
};

/// More lines than this would push the start of the report off the screen.
const MAX_SHOWN: usize = 20;

#[derive(Clone, Default)]
pub struct Problems {
    pub warnings: Vec<String>,
    pub failures: Vec<String>,
    /// The entries that were not copied, relative to the root of the tree, where their names are known.
    pub missed: HashSet<PathBuf>,
}

impl Problems {
    pub fn vanished(&mut self, name: &Path) {
        self.warnings.push(messages::entry_vanished(name.display()));
        self.missed.insert(name.into());
    }

    pub fn failed(&mut self, name: &Path, reason: impl Display) {
        self.failures.push(format!("{}: {reason}", name.display()));
        self.missed.insert(name.into());
    }

    /// Records a local I/O error: as a warning if the entry no longer exists, and otherwise as a
    /// failure.
    pub fn add_local(&mut self, name: &Path, cause: &io::Error) {
        if is_absent(cause) {
            self.vanished(name)
        } else {
            self.failed(name, cause)
        }
    }

    /// Records the sandbox's refusal of one entry. An error that would hit every entry, such as a
    /// broken connection, is returned instead.
    pub fn add_remote(&mut self, name: &Path, error: Error) -> Result<()> {
        match (error.code, error.status()) {
            (_, Some(502..=504)) => return Err(error),
            (Code::FileNotFound, _) | (Code::SandboxRequestFailed, Some(404)) => {
                self.vanished(name)
            }
            (Code::SandboxRequestFailed | Code::FileFailed | Code::FileAccessDenied, Some(_))
            | (Code::SandboxAccessDenied, Some(403)) => self.failed(name, error.reason()),
            _ => return Err(error),
        }
        Ok(())
    }

    /// Prints the warnings, and returns the failures as one error.
    pub fn report(&self, out: &Out) -> Result<()> {
        shortened(&self.warnings).for_each(|warning| out.warn(warning));
        self.check()
    }

    /// Returns the failures, if any, as one error.
    pub fn check(&self) -> Result<()> {
        match self.failures.len() {
            0 => Ok(()),
            count => Err(error::not_all_copied(count).quoting(shortened(&self.failures))),
        }
    }
}

impl Extend<Self> for Problems {
    fn extend<I: IntoIterator<Item = Self>>(&mut self, others: I) {
        for other in others {
            self.warnings.extend(other.warnings);
            self.failures.extend(other.failures);
            self.missed.extend(other.missed);
        }
    }
}

/// Returns the first [`MAX_SHOWN`] lines, and then a line that counts the rest.
fn shortened(lines: &[String]) -> impl Iterator<Item = String> {
    let more = (lines.len() > MAX_SHOWN).then(|| messages::more_entries(lines.len() - MAX_SHOWN));
    lines.iter().take(MAX_SHOWN).cloned().chain(more)
}
