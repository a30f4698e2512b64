//! Changes `~/.abx/.env` and `config.toml`: under a lock, in one step, and keeping all else in them.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::Path,
    time::{Duration, Instant},
};

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::{Key, KeyInfo, Kind, Settings, Store, dotenv, parse_toml, text_file};
use crate::{Result, error, say};

const LOCK_PATIENCE: Duration = Duration::from_secs(10);

impl Settings {
    /// Stores a checked value, or with `None` removes it. Returns whether the file changed.
    pub fn store(&self, key: Key, value: Option<&str>) -> Result<bool> {
        let (directory, info) = (self.directory()?, key.info());
        let path = directory.join(if let Store::Variable(_) = info.store { ".env" } else { "config.toml" });
        if value.is_none() && !path.exists() {
            return Ok(false);
        }
        let change = || -> Result<bool, String> {
            let _lock = lock(directory).map_err(|cause| cause.to_string())?;
            let before = text_file::read(&path)?.unwrap_or_default();
            let after = match info.store {
                Store::Variable(name) => {
                    dotenv::edit(&before, name, value).map_err(|line| say::place_line(say::unclosed_quote(), line))?
                }
                Store::Table(table) => edit_toml(&before, info, table, value)?,
            };
            if after != before {
                replace(&path, &after).map_err(|cause| cause.to_string())?;
            }
            Ok(after != before)
        };
        change().map_err(|cause| error::unwritable_settings(path.display(), cause))
    }
}

fn private() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).clone()
}

/// The system releases it when its holder dies, so it is never stale.
fn lock(directory: &Path) -> io::Result<File> {
    let (began, mut builder) = (Instant::now(), fs::DirBuilder::new());
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    while began.elapsed() < LOCK_PATIENCE {
        builder.recursive(true).create(directory)?;
        match private().create(true).open(directory.join(".config.lock")).map(|file| (file.try_lock(), file)) {
            Ok((Ok(()), file)) => return Ok(file),
            Ok((Err(TryLockError::Error(error)), _)) => return Err(error),
            // The last local sandbox may just have removed the empty directory.
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    Err(io::Error::other(say::lock_held()))
}

/// A link, as dotfile managers make, stays a link. A file with nothing left in it is deleted.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    if text.trim().is_empty() && !path.is_symlink() {
        return fs::remove_file(path);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let draft = target.with_added_extension("abx-draft");
    _ = fs::remove_file(&draft);
    let write = || {
        let mut file = private().create_new(true).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, &target)
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Every other spelling of the key goes, since some of them would outrank the new value.
fn edit_toml(text: &str, info: &KeyInfo, home: &str, value: Option<&str>) -> Result<String, String> {
    let (mut document, mut orphans, mut changed) = (parse_toml(text)?, String::new(), value.is_some());
    for path in info.tables {
        let Some(table) = table_at(&mut document, path, false)? else { continue };
        for name in info.aliases.iter().chain([&info.name]) {
            let is_replaced = value.is_some() && *path == home && *name == info.name;
            if !is_replaced && table.get(name).is_some_and(Item::is_value) {
                orphans += &comments_of(table, name);
                changed |= table.remove(name).is_some();
            }
        }
    }
    if let Some((value, table)) = value.zip(table_at(&mut document, home, value.is_some())?) {
        let mut value = match info.kind {
            Kind::Seconds | Kind::Count | Kind::Switch => value.parse().unwrap_or_else(|_| Value::from(value)),
            _ => value.into(),
        };
        match table.get_mut(info.name).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => _ = table.insert(info.name, value.into()),
        }
    }
    if !changed {
        return Ok(text.into());
    }
    info.tables.iter().for_each(|path| hide_if_empty(document.as_table_mut(), path));
    let edited = format!("{document}{orphans}");
    Ok(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

fn table_at<'a>(
    document: &'a mut DocumentMut,
    path: &str,
    create: bool,
) -> Result<Option<&'a mut dyn TableLike>, String> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for step in path.split('.').filter(|step| !step.is_empty()) {
        if create && !table.contains_key(step) {
            table.insert(step, Table::new().into());
        }
        match table.get_mut(step).and_then(Item::as_table_like_mut) {
            Some(inner) => table = inner,
            None if create => return Err(say::not_a_table(step)),
            None => return Ok(None),
        }
    }
    Ok(Some(table))
}

/// The comments above an entry and beside it, which would otherwise go with it.
fn comments_of(table: &dyn TableLike, name: &str) -> String {
    let above = table.key(name).and_then(|key| key.leaf_decor().prefix());
    let beside = table.get(name).and_then(Item::as_value).and_then(|value| value.decor().suffix());
    let lines = [above, beside].into_iter().flatten().filter_map(|raw| raw.as_str()).flat_map(str::lines);
    lines.map(str::trim).filter(|line| line.starts_with('#')).map(|line| format!("{line}\n")).collect()
}

/// One of our own headings is not written when it has neither entries nor comments.
fn hide_if_empty(mut table: &mut Table, path: &str) {
    for step in path.split('.') {
        let Some(inner) = table.get_mut(step).and_then(Item::as_table_mut) else { return };
        let remarks = [inner.decor().prefix(), inner.decor().suffix()];
        if !remarks.into_iter().flatten().filter_map(|raw| raw.as_str()).any(|raw| raw.contains('#')) {
            inner.set_implicit(true);
        }
        table = inner;
    }
}
