//! The project that `--adopt` adds to: whether it may, and the writing, which is all or nothing.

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
};

pub const IGNORE_FILE: &str = ".dockerignore";

pub struct Adoption {
    pub root: PathBuf,
    pub ignored: Option<Ignored>,
    pub selection: Selection,
    /// Each file that may be written, as it was at the start.
    before: Vec<(&'static str, Option<Vec<u8>>)>,
}

impl Adoption {
    pub fn open(ctx: &Context, directory: Option<&LocalPath>) -> Result<Self> {
        let given = directory.map_or(Path::new("."), |directory| directory);
        let root = given
            .canonicalize()
            .ok()
            .filter(|root| root.is_dir())
            .ok_or_else(|| error::local_path_missing(given.display()))?;
        let (state, real) = (ctx.settings()?.directory()?, |path: &Path| {
            path.canonicalize().unwrap_or_else(|_| path.into())
        });
        if real(state.parent().unwrap_or(state)).starts_with(&root) || root.starts_with(real(state))
        {
            return Err(error::adoption_refused(
                root.display(),
                messages::too_broad(),
            ));
        }
        let before = [DOCKERFILE, COMMANDS, MANIFEST, IGNORE_FILE]
            .map(|name| Ok((name, current(&root, name)?)));
        let (before, ignored) = (
            before.into_iter().collect::<Result<_>>()?,
            Ignored::read(&root, &root.join(DOCKERFILE))?,
        );
        let selection = Selection::of(&root, ignored.as_ref().unwrap_or(&Ignored::default()))?;
        Ok(Self {
            root,
            ignored,
            selection,
            before,
        })
    }

    /// A person who is shown the new files may replace a Dockerfile, or commands that are ours in kind.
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
        let is_in_the_way = |(name, bytes): &&(&str, Option<Vec<u8>>)| match (*name, bytes) {
            (IGNORE_FILE, _) | (_, None) => false,
            (DOCKERFILE, _) => !has_preview,
            (COMMANDS, Some(bytes)) => {
                !has_preview || !String::from_utf8_lossy(bytes).contains(SERVER_MODULE)
            }
            _ => true,
        };
        self.before
            .iter()
            .find(is_in_the_way)
            .filter(|_| !force)
            .map_or(Ok(()), |(name, _)| refused(messages::needs_force(name)))
    }

    pub fn copy_to(&self, directory: &Path) -> Result<()> {
        self.selection.sent.iter().try_for_each(|(name, bytes)| {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().unwrap_or(directory))
                .and_then(|()| fs::write(&path, bytes))
                .map_err(local_error(&path))
        })
    }

    pub fn is_unchanged(&self, name: &str, text: &str) -> bool {
        self.before
            .iter()
            .any(|(own, bytes)| *own == name && bytes.as_deref() == Some(text.as_bytes()))
    }

    pub fn write(&self, ctx: &Context, draft: &Draft) -> Result<()> {
        for (name, bytes) in &self.before {
            if current(&self.root, name)? != *bytes {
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

fn current(root: &Path, name: &str) -> Result<Option<Vec<u8>>> {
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

/// `.abx-bak`, then `.abx-bak.1` and on.
fn backup_name(path: &Path) -> Option<PathBuf> {
    let first = path.with_added_extension("abx-bak");
    let later = (1..u32::MAX).map(|number| first.with_added_extension(number.to_string()));
    std::iter::once(first.clone())
        .chain(later)
        .find(|name| name.symlink_metadata().is_err())
}
