//! Handles the existing project to which `template scaffold --adopt` adds a template's files. It
//! checks that the project may be adopted and which files may be replaced, and then writes either
//! all of the generated files or none.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    draft::{COMMANDS, DOCKERFILE, Draft, MANIFEST, SERVER_MODULE},
    selection::Selection,
};
use crate::{
    base::{Error, Result, error, local_error, messages, values::LocalPath},
    context::Context,
    formats::dockerignore::Ignored,
    os::paths::RealPath,
};

pub const IGNORE_FILE: &str = ".dockerignore";

/// A project that is being adopted.
pub struct Adoption {
    pub root: PathBuf,
    /// The rules of the project's Docker ignore file, if it has one.
    pub ignored: Option<Ignored>,
    pub selection: Selection,
    /// The initial content of each file that may be written, or `None` if it did not exist.
    originals: Vec<(&'static str, Option<Vec<u8>>)>,
}

impl Adoption {
    /// Reads the project and selects the files to send. It refuses a directory that is inside abx's
    /// own directory, or that contains that directory's parent (normally the home directory).
    pub fn open(ctx: &Context, directory: Option<&LocalPath>) -> Result<Self> {
        let given = directory.map_or(Path::new("."), |directory| directory);
        let root = given
            .real_path()
            .ok()
            .filter(|root| root.is_dir())
            .ok_or_else(|| error::local_path_missing(given.display()))?;
        let state_directory = ctx.settings()?.directory()?;
        let canonical = |path: &Path| path.real_path().unwrap_or_else(|_| path.into());
        if canonical(state_directory.parent().unwrap_or(state_directory)).starts_with(&root)
            || root.starts_with(canonical(state_directory))
        {
            return Err(error::adoption_refused(
                root.display(),
                messages::too_broad(),
            ));
        }
        let originals = [DOCKERFILE, COMMANDS, MANIFEST, IGNORE_FILE]
            .map(|name| Ok((name, read_existing(&root, name)?)));
        let originals = originals.into_iter().collect::<Result<_>>()?;
        let ignored = Ignored::read(&root, &root.join(DOCKERFILE))?;
        let selection = Selection::of(&root, ignored.as_ref().unwrap_or(&Ignored::default()))?;
        Ok(Self {
            root,
            ignored,
            selection,
            originals,
        })
    }

    /// Fails if the project's ignore file lets a secret file through, or if replacing a file needs
    /// `force`. A user who sees a preview may replace a Dockerfile without `force`, and also a
    /// `commands.py` that already uses abx's command server.
    pub fn check(&self, force: bool, has_preview: bool) -> Result<()> {
        let refused = |problem| Err(error::adoption_refused(self.root.display(), problem));
        if let Some(secret) = self
            .selection
            .secret_files()
            .next()
            .filter(|_| self.ignored.is_some())
        {
            return refused(messages::secret_not_ignored(secret));
        }
        let needs_overwrite_consent =
            |(name, bytes): &&(&str, Option<Vec<u8>>)| match (*name, bytes) {
                (IGNORE_FILE, _) | (_, None) => false,
                (DOCKERFILE, _) => !has_preview,
                (COMMANDS, Some(bytes)) => {
                    !has_preview || !String::from_utf8_lossy(bytes).contains(SERVER_MODULE)
                }
                _ => true,
            };
        self.originals
            .iter()
            .find(needs_overwrite_consent)
            .filter(|_| !force)
            .map_or(Ok(()), |(name, _)| refused(messages::needs_force(name)))
    }

    /// Copies the selected files into the model's working directory.
    pub fn copy_to(&self, directory: &Path) -> Result<()> {
        self.selection.sent.iter().try_for_each(|(name, bytes)| {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().unwrap_or(directory))
                .and_then(|()| fs::write(&path, bytes))
                .map_err(local_error(&path))
        })
    }

    pub fn is_unchanged(&self, name: &str, text: &str) -> bool {
        self.originals.iter().any(|(original_name, bytes)| {
            *original_name == name && bytes.as_deref() == Some(text.as_bytes())
        })
    }

    /// Writes the draft into the project and backs up the files that it replaces. It refuses if one
    /// of the files has changed since `open`, and rolls back if a write fails.
    pub fn write(&self, ctx: &Context, draft: &Draft) -> Result<()> {
        for (name, bytes) in &self.originals {
            if read_existing(&self.root, name)? != *bytes {
                return Err(error::local_file_failed(
                    self.root.join(name).display(),
                    messages::changed_meanwhile(),
                ));
            }
        }
        let mut written: Vec<(PathBuf, Option<PathBuf>)> = Vec::new();
        let outcome = draft.iter().try_for_each(|(name, text)| {
            let path = self.root.join(name);
            let backup = path.exists().then(|| backup_name(&path)).flatten();
            backup
                .as_ref()
                .map_or(Ok(()), |backup| fs::rename(&path, backup))
                .map_err(local_error(&path))?;
            written.push((path.clone(), backup));
            fs::write(&path, text).map_err(local_error(&path))
        });
        for (path, backup) in written {
            match (&outcome, backup) {
                (Ok(()), Some(backup)) => ctx
                    .out
                    .status(&messages::backed_up(path.display(), backup.display())),
                (Ok(()), None) => {}
                (Err::<_, Error>(_), Some(backup)) => _ = fs::rename(backup, path),
                (Err(_), None) => _ = fs::remove_file(path),
            }
        }
        outcome
    }
}

/// Returns the content of a file in the project, or `None` if it is missing. Anything other than a
/// regular file, such as a symlink, is an error.
fn read_existing(root: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    let path = root.join(name);
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(metadata) if !metadata.is_file() => Err(error::adoption_refused(
            root.display(),
            messages::is_a_link(name),
        )),
        _ => fs::read(&path).map(Some).map_err(local_error(&path)),
    }
}

/// Returns the first unused backup name: `.abx-bak`, then `.abx-bak.1` and so on.
fn backup_name(path: &Path) -> Option<PathBuf> {
    let first = path.with_added_extension("abx-bak");
    let later = (1..u32::MAX).map(|number| first.with_added_extension(number.to_string()));
    std::iter::once(first.clone())
        .chain(later)
        .find(|name| name.symlink_metadata().is_err())
}
