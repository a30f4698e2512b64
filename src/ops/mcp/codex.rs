//! Edits Codex's `config.toml` for `mcp install`. Codex lists each MCP server as a table under
//! `mcp_servers`. Comments and the other settings are kept.

use toml_edit::{Array, Item, Table, TableLike, Value};

use super::{SERVER_NAME, ide::Entry};
use crate::{base::messages, formats::toml::parse_toml};

const SERVERS: &str = "mcp_servers";

/// Returns the arguments in abx's entry, if `text` has one.
pub fn server_args(text: &str) -> Option<Vec<String>> {
    let document = parse_toml(text).ok()?;
    let args = document.get(SERVERS)?.get(SERVER_NAME)?.get("args");
    let words = args.and_then(Item::as_array).into_iter().flatten();
    Some(words.filter_map(Value::as_str).map(Into::into).collect())
}

/// Returns `text` with abx's entry added or updated.
pub fn edited(text: &str, wanted: &Entry<'_>) -> Result<String, String> {
    let mut document = parse_toml(text)?;
    let entry = table(table(document.as_table_mut(), SERVERS)?, SERVER_NAME)?;
    if entry.contains_key("url") {
        return Err(messages::remote_entry());
    }
    set(entry, "command", wanted.program.into());
    if let Some(args) = &wanted.args {
        set(entry, "args", Array::from_iter(args).into());
    }
    let environment = table(entry, "env")?;
    for (name, value) in wanted.variables {
        set(environment, name, value.into());
    }
    // The editor ends every line with a line feed.
    Ok(match text.contains("\r\n") {
        true => document
            .to_string()
            .replace("\r\n", "\n")
            .replace('\n', "\r\n"),
        false => document.to_string(),
    })
}

/// Returns the table `name` of `parent`, after adding it if it is missing.
fn table<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(name) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(name, new.into());
    }
    let found = parent.get_mut(name).and_then(Item::as_table_like_mut);
    found.ok_or_else(|| messages::not_one_object(name))
}

/// Sets a value, and keeps the comments around one that it replaces.
fn set(table: &mut dyn TableLike, name: &str, mut value: Value) {
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(name, value.into()),
    }
}
