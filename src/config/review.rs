//! Finds entries in `.env` or `config.toml` that do not do what their writer meant, such as a
//! misspelt name, a key in the wrong table, or a line in another shell's syntax. `Settings` runs
//! these checks as it loads each file. The valid keys come from `spec/config.yaml` and from the
//! manifests of the installed plugins.

use std::collections::HashSet;

use toml_edit::TableLike;

use super::{EnvFile, KEYS, KeyInfo, Layer, Settings, Store, TOML_PLACE, looks_like_a_key};
use crate::{
    base::{messages, spelling::nearest, variable::Variable},
    formats::dotenv,
};

/// In a file that other tools share, only a name with one of these prefixes is treated as a
/// misspelling of ours. `GITLAB_TOKEN` and `WEB_API_KEY` are two letters away from our variables,
/// but belong to other tools.
const OWN_PREFIXES: [&str; 6] = ["ABX_", "E2B_", "ACR_", "ACREE_", "ALICLOUD_", "ALIBABA_"];
/// The original abx wrote this table, for a feature that it has since dropped.
const RETIRED_TABLE: &str = "shortcuts";

/// An entry in a settings file that has no effect, or not the intended one.
#[derive(Clone)]
pub struct SettingsProblem {
    /// The location, the problem and the fix. It never quotes a value, which may be a secret.
    pub message: String,
    /// Whether every command warns of it. Other entries may be meant for another program, so only
    /// `config list` and `doctor` report those.
    pub warn_always: bool,
}

/// Whose settings the table `[providers.<id>]` of `config.toml` holds.
pub enum TableOwner {
    BuiltIn,
    /// An installed plugin, with the names of its keys.
    Plugin(Vec<String>),
    /// No provider with that id is built in or installed.
    Nobody,
}

/// Tells which settings the installed plugins add. It is a trait because its implementation is in
/// `providers`, a later layer that `config` may not import.
pub trait PluginKeys {
    fn table_owner(&self, settings: &Settings, id: &str) -> TableOwner;
    /// Returns the `ABX_<ID>_<KEY>` variables of every installed plugin.
    fn installed_variables(&self, settings: &Settings) -> Vec<String>;
}

pub(super) struct NoPlugins;

impl PluginKeys for NoPlugins {
    fn table_owner(&self, _: &Settings, _: &str) -> TableOwner {
        TableOwner::BuiltIn
    }

    fn installed_variables(&self, _: &Settings) -> Vec<String> {
        Vec::new()
    }
}

/// Returns the problems in a `.env` file, in line order. `text` is the file's contents.
pub(super) fn check_env_file(
    settings: &Settings,
    plugins: &dyn PluginKeys,
    file: &EnvFile,
    text: &str,
) -> Vec<SettingsProblem> {
    let mut found = Vec::new();
    let mut report = |line: usize, problem: String, warn_always: bool| {
        let message = messages::at_place(messages::place_line(file.path.display(), line), problem);
        found.push((
            line,
            SettingsProblem {
                message,
                warn_always,
            },
        ));
    };
    let known = known_variables(settings, plugins, text);
    for (line, source) in dotenv::skipped_lines(text, &file.entries) {
        // The name may follow a few words, as in `declare -x NAME=value` or `$Env:NAME = "value"`.
        let words = source
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        if let Some(name) = words
            .take(3)
            .find(|word| known.iter().any(|name| name == word))
        {
            report(line, messages::not_an_assignment(name), true);
        }
    }
    let names: HashSet<_> = file
        .entries
        .iter()
        .map(|entry| entry.name.as_str())
        .collect();
    // Another program may read `./.env`, but `~/.abx/.env` is ours alone.
    let is_ours_alone = file.layer == Layer::Stored;
    for entry in &file.entries {
        let name = entry.name.as_str();
        if known.iter().any(|known| known == name) {
            entry
                .doubt()
                .into_iter()
                .for_each(|doubt| report(entry.line, doubt, true));
        } else if Variable::ALL.iter().any(|variable| variable.name() == name) {
            report(entry.line, messages::environment_only(name), is_ours_alone);
        } else if let Some(meant) = meant_variable(name, &known, is_ours_alone) {
            // `E2B_API_KEY_2` next to `E2B_API_KEY` is a spare key, not a misspelling.
            if !names.contains(meant) {
                report(entry.line, messages::misspelt_setting(name, meant), true);
            }
        } else if name.starts_with("ABX_") {
            report(entry.line, messages::unknown_setting(name), false);
        }
    }
    found.sort_by_key(|(line, _)| *line);
    found.into_iter().map(|(_, problem)| problem).collect()
}

/// Returns the variables of abx's settings, plus those of the installed plugins if `text` may
/// contain any.
fn known_variables(settings: &Settings, plugins: &dyn PluginKeys, text: &str) -> Vec<String> {
    let mut known: Vec<String> = KEYS
        .iter()
        .flat_map(|info| info.variables)
        .map(|name| (*name).into())
        .collect();
    if text.contains("ABX_") {
        known.extend(plugins.installed_variables(settings));
    }
    known
}

/// Returns the known variable that `name` was probably meant to be. `is_ours_alone` says that no
/// other tool reads the file, so a name with any prefix may be a mistake.
fn meant_variable<'a>(name: &str, known: &'a [String], is_ours_alone: bool) -> Option<&'a str> {
    let upper = name.to_uppercase().replace(['-', '.'], "_");
    let prefix = OWN_PREFIXES
        .iter()
        .find(|prefix| upper.starts_with(**prefix));
    if prefix.is_none() && !is_ours_alone {
        return None;
    }
    // People often use a key from `config list` as the variable's name, with or without `ABX_` in
    // front.
    let as_key = upper.strip_prefix("ABX_").unwrap_or(&upper).to_lowercase();
    if let Some(info) = KEYS
        .iter()
        .find(|info| info.answers_to(&as_key) || info.removed_names.contains(&&*as_key))
    {
        return info.variables.first().copied();
    }
    let candidates = known
        .iter()
        .map(String::as_str)
        .filter(|known| prefix.is_none_or(|own| known.starts_with(own)));
    nearest(&upper, candidates)
}

/// Returns the problems in `config.toml`.
pub(super) fn check_toml(settings: &Settings, plugins: &dyn PluginKeys) -> Vec<SettingsProblem> {
    let mut found = Vec::new();
    check_table(settings, plugins, settings.toml.as_table(), "", &mut found);
    found
}

/// Adds the problems in `table` and its subtables to `found`. `path` is the table's dotted name,
/// which is empty at the top level.
fn check_table(
    settings: &Settings,
    plugins: &dyn PluginKeys,
    table: &dyn TableLike,
    path: &str,
    found: &mut Vec<SettingsProblem>,
) {
    let owner = path
        .strip_prefix("providers.")
        .map(|id| (id, plugins.table_owner(settings, id)));
    for (name, item) in table.iter() {
        if KEYS
            .iter()
            .any(|info| info.tables.contains(&path) && info.answers_to(name))
            && item.is_value()
        {
            continue;
        }
        let full_name = if path.is_empty() {
            name.to_owned()
        } else {
            format!("{path}.{name}")
        };
        if let Some(inner) = item.as_table_like() {
            check_table(settings, plugins, inner, &full_name, found);
            continue;
        }
        // A secret may have been pasted where the key belongs, so mask a name that does not look
        // like a key.
        let shown = if looks_like_a_key(name) {
            full_name.as_str()
        } else {
            "***"
        };
        let (problem, warn_always) = match &owner {
            Some((_, TableOwner::Plugin(keys))) if keys.iter().any(|key| key == name) => continue,
            Some((_, TableOwner::Plugin(keys))) => {
                match nearest(name, keys.iter().map(String::as_str)) {
                    Some(meant) => (messages::misspelt_setting(shown, meant), true),
                    None => (problem_with_key(shown, path, name), true),
                }
            }
            // `provider uninstall` keeps a plugin's settings for when it is installed again.
            Some((id, TableOwner::Nobody)) => {
                (messages::setting_of_absent_provider(shown, id), false)
            }
            Some((_, TableOwner::BuiltIn)) | None => {
                (problem_with_key(shown, path, name), path != RETIRED_TABLE)
            }
        };
        found.push(SettingsProblem {
            message: messages::at_place(TOML_PLACE, problem),
            warn_always,
        });
    }
}

/// Returns the message for the unread key `name` in the table `path`. The message calls the key
/// `shown`.
fn problem_with_key(shown: &str, path: &str, name: &str) -> String {
    let Some(info) = meant_key(path, name) else {
        return messages::unknown_setting(shown);
    };
    match info.store {
        Store::Variable(variable) => messages::setting_belongs_in_env(shown, variable, info.name),
        Store::Table(_) if info.tables.contains(&path) => {
            messages::misspelt_setting(shown, info.name)
        }
        Store::Table(table) => messages::setting_belongs_in_table(shown, info.name, table),
    }
}

/// Returns the setting that the key `name` in the table `path` was probably meant to be.
fn meant_key(path: &str, name: &str) -> Option<&'static KeyInfo> {
    let lower = name.to_lowercase().replace('-', "_");
    // Under `[local]`, people write `memory_mb` for `local_memory_mb`.
    let with_table = format!("{}_{lower}", path.rsplit('.').next().unwrap_or_default());
    let is_named = |info: &&KeyInfo| {
        info.answers_to(&lower)
            || info.name == with_table
            || info.removed_names.contains(&lower.as_str())
            || info
                .variables
                .iter()
                .any(|variable| variable.eq_ignore_ascii_case(&lower))
    };
    KEYS.iter().find(is_named).or_else(|| {
        let meant = nearest(
            &lower,
            KEYS.iter()
                .flat_map(|info| info.aliases.iter().copied().chain([info.name])),
        )?;
        KEYS.iter().find(|info| info.answers_to(meant))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn toml_messages(text: &str) -> Vec<String> {
        let settings = Settings {
            toml: text.parse().unwrap(),
            ..Settings::default()
        };
        check_toml(&settings, &NoPlugins)
            .into_iter()
            .map(|problem| problem.message)
            .collect()
    }

    #[test]
    fn a_key_is_reported_exactly_where_it_is_not_read() {
        let tables: HashSet<_> = KEYS
            .iter()
            .flat_map(|info| info.tables)
            .chain(&["other", "providers.local"])
            .collect();
        for info in KEYS.iter() {
            for (table, name) in tables.iter().flat_map(|table| {
                info.aliases
                    .iter()
                    .chain([&info.name])
                    .map(move |name| (table, name))
            }) {
                let text = if table.is_empty() {
                    format!("{name} = 1")
                } else {
                    format!("[{table}]\n{name} = 1")
                };
                let settings = Settings {
                    toml: text.parse().unwrap(),
                    ..Settings::default()
                };
                assert_eq!(
                    settings.in_toml(info).is_some(),
                    toml_messages(&text).is_empty(),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn a_stray_key_is_pointed_to_its_place() {
        for (text, advice) in [
            ("provider = 'local'", "provider under [core]"),
            ("[Transport]\nregion = 'a'", "region under [transport]"),
            (
                "[transport]\nhttp-timeout = 1",
                "Did you mean http_timeout?",
            ),
            ("transport = {regoin = 'a'}", "Did you mean region?"),
            ("[local]\nmemory_mb = 1", "Did you mean local_memory_mb?"),
            ("E2B_API_KEY = 'a'", "abx config set sandbox_api_key"),
            ("colour = 1", "colour is not a setting"),
            ("e2b_0123456789 = 1", "*** is not a setting"),
        ] {
            assert!(
                toml_messages(text).concat().contains(advice),
                "{text}: {:?}",
                toml_messages(text)
            );
        }
    }

    #[test]
    fn other_tools_variables_are_no_misspellings() {
        let known = known_variables(&Settings::default(), &NoPlugins, "");
        for name in [
            "GITLAB_TOKEN",
            "WEB_API_KEY",
            "EXA_API_KEY",
            "REGION",
            "API_KEY",
            "E2B_ACCESS_TOKEN",
            "E2B_DEBUG",
        ] {
            assert_eq!(meant_variable(name, &known, false), None, "{name}");
        }
        for (name, meant) in [
            ("E2B_APIKEY", "E2B_API_KEY"),
            ("e2b_api_key", "E2B_API_KEY"),
            ("ABX_PROVDER", "ABX_PROVIDER"),
            ("ABX_REGION", "ALIBABA_CLOUD_REGION_ID"),
        ] {
            assert_eq!(meant_variable(name, &known, false), Some(meant));
        }
    }
}
