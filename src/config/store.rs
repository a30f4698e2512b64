//! Writes settings to `~/.abx/.env` and `~/.abx/config.toml`, for commands such as
//! `abx config set`. Each change is made under a lock, replaces the file atomically, and keeps the
//! file's other entries and comments.

use std::fs;

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::{KeyInfo, Settings, Store, parse_toml};
use crate::{
    base::{Result, error, messages},
    formats::{dotenv, text_file},
    os::private_files,
};

impl Settings {
    /// Stores a checked value, or with `None` removes it. Returns whether the file changed.
    pub fn store(&self, info: &KeyInfo, value: Option<&str>) -> Result<bool> {
        match info.store {
            Store::Variable(name) => self.edit(".env", value.is_some(), |text| {
                dotenv::edit(text, name, value).map_err(bad_quoting_message)
            }),
            Store::Table(table) => self.edit("config.toml", value.is_some(), |text| {
                edit_toml(text, info, table, value)
            }),
        }
    }

    /// Removes the table `[providers.<provider>]`, and the stored variables for which `is_its`
    /// returns true.
    pub fn forget(&self, provider: &str, is_its: impl Fn(&str) -> bool) -> Result<()> {
        self.edit(".env", false, |text| {
            dotenv::remove(text, &is_its).map_err(bad_quoting_message)
        })?;
        let without_table = |text: &str| {
            let mut document = parse_toml(text)?;
            let removed = table_at(&mut document, "providers", false)?
                .and_then(|providers| providers.remove(provider));
            Ok(if removed.is_some() {
                document.to_string()
            } else {
                text.into()
            })
        };
        self.edit("config.toml", false, without_table).map(drop)
    }

    /// Applies `edit` to the text of the file `name` in `~/.abx`, and returns whether it changed. A
    /// file with nothing left in it is deleted, unless it is a symbolic link.
    fn edit(
        &self,
        name: &str,
        may_create: bool,
        edit: impl Fn(&str) -> Result<String, String>,
    ) -> Result<bool> {
        let directory = self.directory()?;
        let path = directory.join(name);
        if !may_create && !path.exists() {
            return Ok(false);
        }
        let change = || -> Result<bool, String> {
            let _lock = private_files::lock(directory).map_err(|cause| cause.to_string())?;
            let before = text_file::read(&path)?.unwrap_or_default();
            let written = match edit(&before)? {
                after if after == before => return Ok(false),
                after if after.trim().is_empty() && !path.is_symlink() => fs::remove_file(&path),
                after => private_files::replace(&path, &after),
            };
            written.map(|()| true).map_err(|cause| cause.to_string())
        };
        change().map_err(|cause| error::unwritable_settings(path.display(), cause))
    }
}

fn bad_quoting_message(line: usize) -> String {
    messages::on_line(line, messages::bad_quoting())
}

/// Returns `text` with the setting stored in `home_table`, or removed if `value` is `None`. The
/// setting is also removed under its aliases and from other tables, because some of those would
/// take precedence over the new value. The comments of removed entries move to the end of the file.
fn edit_toml(
    text: &str,
    info: &KeyInfo,
    home_table: &str,
    value: Option<&str>,
) -> Result<String, String> {
    let mut document = parse_toml(text)?;
    let mut kept_comments = String::new();
    let mut changed = value.is_some();
    for path in info.tables {
        let Some(table) = table_at(&mut document, path, false)? else {
            continue;
        };
        for name in info.aliases.iter().chain([&info.name]) {
            let is_replaced = value.is_some() && *path == home_table && *name == info.name;
            if !is_replaced && table.get(name).is_some_and(Item::is_value) {
                kept_comments += &comments_of(table, name);
                changed |= table.remove(name).is_some();
            }
        }
    }
    if let Some((value, table)) = value.zip(table_at(&mut document, home_table, value.is_some())?) {
        let mut value = value
            .parse()
            .ok()
            .filter(|_| info.kind.is_literal())
            .unwrap_or_else(|| Value::from(value));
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
    info.tables
        .iter()
        .for_each(|path| hide_if_empty(document.as_table_mut(), path));
    let edited = format!("{document}{kept_comments}");
    Ok(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}

/// Returns the table at the dotted `path`. With `create`, missing tables are added.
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
            None if create => return Err(messages::not_a_table(step)),
            None => return Ok(None),
        }
    }
    Ok(Some(table))
}

/// Returns the comments above and beside an entry, which would otherwise be removed with it.
fn comments_of(table: &dyn TableLike, name: &str) -> String {
    let above = table.key(name).and_then(|key| key.leaf_decor().prefix());
    let beside = table
        .get(name)
        .and_then(Item::as_value)
        .and_then(|value| value.decor().suffix());
    let lines = [above, beside]
        .into_iter()
        .flatten()
        .filter_map(|raw| raw.as_str())
        .flat_map(str::lines);
    lines
        .map(str::trim)
        .filter(|line| line.starts_with('#'))
        .map(|line| format!("{line}\n"))
        .collect()
}

/// Marks the tables along `path` so that a heading with neither entries nor comments is not
/// written.
fn hide_if_empty(mut table: &mut Table, path: &str) {
    for step in path.split('.') {
        let Some(inner) = table.get_mut(step).and_then(Item::as_table_mut) else {
            return;
        };
        let around_heading = [inner.decor().prefix(), inner.decor().suffix()];
        if !around_heading
            .into_iter()
            .flatten()
            .filter_map(|raw| raw.as_str())
            .any(|raw| raw.contains('#'))
        {
            inner.set_implicit(true);
        }
        table = inner;
    }
}
