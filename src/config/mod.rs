//! Loads abx's settings and looks up their values. The keys come from `spec/config.yaml`, and
//! commands reach the loaded [`Settings`] through `Context::settings`.
//!
//! A value comes from the first of these layers that has one: a command-line option, the
//! environment, `./.env`, `~/.abx/.env`, `~/.abx/config.toml`, and the key's default.

mod kind;
pub(crate) mod review;
mod store;

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Value};

pub use self::kind::{Kind, is_host, is_region};
use self::review::{NoPlugins, PluginKeys, SettingsProblem};
pub use crate::formats::dotenv;
use crate::{
    base::{Result, Secret, Text, error, messages},
    formats::{text_file, toml::parse_toml},
};

include!(concat!(env!("OUT_DIR"), "/keys.rs"));

/// How messages name `config.toml`.
const TOML_PLACE: &str = "~/.abx/config.toml";
/// A command warns of at most this many problems in the settings files. `abx doctor` lists them
/// all.
const MAX_WARNINGS: usize = 10;

/// The definition of one setting, from `spec/config.yaml` or from a plugin's manifest.
pub struct KeyInfo {
    /// `None` for a setting of a plugin.
    pub key: Option<Key>,
    pub name: &'static str,
    pub kind: Kind,
    pub help: Text,
    pub default: Option<&'static str>,
    /// The variables that set it, in the environment or a `.env` file. An earlier one wins.
    pub variables: &'static [&'static str],
    /// Other names for it, accepted in commands and in `config.toml`.
    pub aliases: &'static [&'static str],
    /// The tables of `config.toml` in which it is looked up, in order. The empty name is the top
    /// level.
    pub tables: &'static [&'static str],
    pub store: Store,
    pub group: Option<Text>,
    /// The names of removed settings that this one replaces. Errors suggest this one instead.
    pub removed_names: &'static [&'static str],
}

impl KeyInfo {
    fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }
}

/// A conditional default: `key` defaults to `value` when the setting `other` got its value from
/// `variable`.
struct DefaultBy {
    key: Key,
    other: Key,
    variable: &'static str,
    value: &'static str,
}

/// Where `abx config set` writes a setting.
pub enum Store {
    /// As this variable in `~/.abx/.env`.
    Variable(&'static str),
    /// In this table of `~/.abx/config.toml`.
    Table(&'static str),
}

impl Key {
    /// Returns the key with this name or alias. The error suggests another key where it can.
    pub fn named(name: &str) -> Result<Self> {
        if let Some(key) = KEYS
            .iter()
            .find(|info| info.answers_to(name))
            .and_then(|info| info.key)
        {
            return Ok(key);
        }
        let mut known: Vec<_> = KEYS.iter().map(|info| info.name).collect();
        known.sort_unstable();
        Err(
            match KEYS.iter().find(|info| info.removed_names.contains(&name)) {
                Some(successor) => error::removed_key(name, successor.name),
                None if let Some(nearest) = known
                    .iter()
                    .find(|known| strsim::damerau_levenshtein(known, name) <= 2) =>
                {
                    error::misspelt_key(name, nearest)
                }
                // The user may have typed a value without its key, or `key=value`. That could be a
                // secret, so it is masked unless it looks like a key.
                None => error::unknown_key(
                    Some(name)
                        .filter(|name| looks_like_a_key(name))
                        .unwrap_or("***"),
                    known.join(", "),
                ),
            },
        )
    }

    pub fn info(self) -> &'static KeyInfo {
        &KEYS[self as usize]
    }
}

/// Where a value came from, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layer {
    Option,
    Environment,
    /// `./.env`. It comes with whatever repository was cloned, so it is not trusted.
    Project,
    /// `~/.abx/.env` or `~/.abx/config.toml`.
    Stored,
    Default,
}

/// A value, and where it was found. It has no `Debug`, since the value may be a secret.
pub struct Setting {
    pub value: String,
    pub layer: Layer,
    /// The name of the variable or key, as it was spelt where the value was found.
    pub name: &'static str,
    /// Where the value was found, worded for a message.
    pub place: String,
}

/// The command's options and the contents of the settings files. The environment is read at each
/// lookup.
#[derive(Clone, Default)]
pub struct Settings {
    options: Vec<(&'static KeyInfo, String)>,
    /// `./.env`, then `~/.abx/.env`.
    env_files: Vec<EnvFile>,
    toml: DocumentMut,
    /// Whether `config.toml` has bytes that could not be decoded. They do no harm in a comment.
    toml_had_errors: bool,
    /// Problems in the files that do not stop a command.
    problems: Vec<SettingsProblem>,
    directory: Option<PathBuf>,
    /// The error to raise before choosing where sandboxes run. It is set when `config.toml` cannot
    /// be read and may have named a provider, URL or domain.
    pub unknown_destination: Option<crate::base::Error>,
}

#[derive(Clone)]
struct EnvFile {
    layer: Layer,
    path: PathBuf,
    entries: Vec<dotenv::Entry>,
    /// Whether the file has bytes that could not be decoded. They do no harm in a comment or in
    /// another tool's value.
    had_errors: bool,
}

impl Settings {
    /// Reads the settings files without asking installed plugins which keys they add.
    pub fn load(options: Vec<(Key, String)>, warn: impl Fn(String)) -> Result<Self> {
        Self::load_with_plugins(options, &NoPlugins, warn)
    }

    /// Reads the settings files, and passes each problem that every command should report to
    /// `warn`.
    pub(crate) fn load_with_plugins(
        options: Vec<(Key, String)>,
        plugins: &dyn PluginKeys,
        warn: impl Fn(String),
    ) -> Result<Self> {
        let home = std::env::home_dir().filter(|home| !home.as_os_str().is_empty());
        let chosen = crate::base::variable::Variable::Home
            .value_os()
            .map(PathBuf::from);
        let directory = chosen.or_else(|| Some(home?.join(".abx")));
        let directory = directory.and_then(|directory| std::path::absolute(directory).ok());
        let options = options
            .into_iter()
            .map(|(key, value)| (key.info(), value))
            .collect();
        let mut settings = Self {
            options,
            directory: directory.clone(),
            ..Self::default()
        };
        // Another tool's `./.env` that cannot be read must not stop every command in its directory.
        if let Err(cause) = settings.add_env_file(Layer::Project, "./.env".into(), plugins) {
            settings.add_unreadable_file(Path::new("./.env"), &cause);
        }
        if let Some(directory) = directory {
            let env = directory.join(".env");
            let added = settings.add_env_file(Layer::Stored, env.clone(), plugins);
            added.map_err(|cause| error::unreadable_settings(env.display(), cause))?;
            settings.add_toml(&directory.join("config.toml"), plugins);
        }
        let warnings: Vec<_> = settings
            .problems
            .iter()
            .filter(|problem| problem.warn_always)
            .collect();
        warnings
            .iter()
            .take(MAX_WARNINGS)
            .for_each(|problem| warn(problem.message.clone()));
        if warnings.len() > MAX_WARNINGS {
            warn(messages::more_oversights(warnings.len() - MAX_WARNINGS));
        }
        Ok(settings)
    }

    fn add_env_file(
        &mut self,
        layer: Layer,
        path: PathBuf,
        plugins: &dyn PluginKeys,
    ) -> Result<(), String> {
        let Some(decoded) = text_file::read_decoded(&path)? else {
            self.report_broken_link(&path);
            return Ok(());
        };
        let file = EnvFile {
            layer,
            path,
            entries: dotenv::parse(&decoded.text),
            had_errors: decoded.had_errors,
        };
        self.problems
            .extend(review::check_env_file(self, plugins, &file, &decoded.text));
        self.env_files.push(file);
        Ok(())
    }

    /// Loads `config.toml`. If it cannot be read or parsed, this records the problem instead of
    /// failing.
    fn add_toml(&mut self, path: &Path, plugins: &dyn PluginKeys) {
        self.report_broken_link(path);
        let (cause, may_name_destination) =
            match text_file::read_decoded(path).map(Option::unwrap_or_default) {
                Err(cause) => (cause, true),
                Ok(decoded) => match parse_toml(&decoded.text) {
                    Err(cause) => (
                        cause,
                        ["provider", "url", "domain"]
                            .iter()
                            .any(|word| decoded.text.contains(word)),
                    ),
                    Ok(document) => {
                        self.toml = document;
                        self.toml_had_errors = decoded.had_errors;
                        self.problems.extend(review::check_toml(self, plugins));
                        return;
                    }
                },
            };
        self.add_unreadable_file(path, &cause);
        self.unknown_destination =
            may_name_destination.then(|| error::unreadable_settings(path.display(), cause));
    }

    fn report_broken_link(&mut self, path: &Path) {
        if text_file::is_broken_link(path) {
            self.add_unreadable_file(path, &messages::broken_link());
        }
    }

    fn add_unreadable_file(&mut self, path: &Path, cause: &str) {
        self.problems.push(SettingsProblem {
            message: messages::settings_ignored(path.display(), cause),
            warn_always: true,
        });
    }

    /// Returns the path of `~/.abx`, or `ABX_HOME`. It need not exist yet.
    pub fn directory(&self) -> Result<&Path> {
        self.directory.as_deref().ok_or_else(error::no_home)
    }

    /// Returns what is written in the files but has no effect, or not the intended one.
    pub(crate) fn problems(&self) -> &[SettingsProblem] {
        &self.problems
    }

    /// Returns the settings as they would be in a directory with no `.env`.
    pub fn without_project(&self) -> Self {
        let mut settings = self.clone();
        settings
            .env_files
            .retain(|file| file.layer != Layer::Project);
        settings
    }

    pub fn without_options(&self) -> Self {
        Self {
            options: Vec::new(),
            ..self.clone()
        }
    }

    pub fn stored_in_toml(&self, key: Key) -> Option<String> {
        self.in_toml(key.info()).map(|(_, value)| value)
    }

    pub fn add_option(&mut self, info: &'static KeyInfo, value: String) {
        self.options.push((info, value));
    }

    pub fn get(&self, key: Key) -> Result<Option<Setting>> {
        self.read(key.info())
    }

    /// Returns the setting's effective value, checked against its type and normalised.
    pub fn read(&self, info: &'static KeyInfo) -> Result<Option<Setting>> {
        let Some(found) = self.lookup(info)? else {
            return Ok(None);
        };
        match info.kind.check(&found.value) {
            Ok(value) => Ok(Some(Setting { value, ..found })),
            Err(problem) if info.key.is_none() => Err(error::provider_setting_invalid(
                found.name,
                found.place,
                problem,
            )),
            Err(problem) => Err(error::invalid_setting(found.name, found.place, problem)),
        }
    }

    pub fn text(&self, key: Key) -> Result<Option<String>> {
        Ok(self.get(key)?.map(|setting| setting.value))
    }

    pub fn secret(&self, key: Key) -> Result<Option<Secret>> {
        Ok(self.text(key)?.map(Secret::new))
    }

    /// Fails if only `./.env` names the host, while the secret that would be sent there comes from
    /// another layer. Otherwise a cloned project could send the user's key to its own server.
    pub fn check_destination(&self, host: Key, secret: Key) -> Result<()> {
        let Some((named, secret)) = self.get(host)?.zip(self.get(secret)?) else {
            return Ok(());
        };
        let is_own_choice = named.layer != Layer::Project
            || self.without_project().text(host)?.as_ref() == Some(&named.value);
        match is_own_choice || secret.layer == Layer::Project {
            true => Ok(()),
            false => Err(error::untrusted_endpoint(
                named.value,
                secret.name,
                secret.place,
            )),
        }
    }

    /// Returns the value parsed as `T`. Use it for a key that has a default and whose
    /// [`Kind::check`] guarantees that it parses, because any other value gives `T::default()`.
    pub fn parsed<T: std::str::FromStr + Default>(&self, key: Key) -> Result<T> {
        Ok(self
            .text(key)?
            .and_then(|text| text.parse().ok())
            .unwrap_or_default())
    }

    /// Returns the setting's effective value, trimmed but not checked. A blank value counts as
    /// unset, so the next layer is tried.
    pub fn lookup(&self, info: &'static KeyInfo) -> Result<Option<Setting>> {
        let found = |value: &str, layer, name, place: &dyn Fn() -> String| {
            let value = value.trim();
            (!value.is_empty()).then(|| Setting {
                value: value.into(),
                layer,
                name,
                place: place(),
            })
        };
        let option = self
            .options
            .iter()
            .find(|(given, _)| given.variables == info.variables);
        let option = option
            .and_then(|(_, value)| found(value, Layer::Option, info.name, &messages::place_option));
        if option.is_some() {
            return Ok(option);
        }
        for name in info.variables {
            let Some(value) = std::env::var_os(name) else {
                continue;
            };
            let not_text = || {
                error::invalid_setting(name, messages::place_environment(), messages::not_text())
            };
            let value = value.to_str().ok_or_else(not_text)?;
            if let Some(setting) = found(
                value,
                Layer::Environment,
                name,
                &messages::place_environment,
            ) {
                return Ok(Some(setting));
            }
        }
        for file in &self.env_files {
            for name in info.variables {
                let Some(entry) = file.entries.iter().rfind(|entry| entry.name == *name) else {
                    continue;
                };
                let place = || messages::place_line(file.path.display(), entry.line);
                let invalid = |problem| error::invalid_setting(name, place(), problem);
                let value = entry
                    .value
                    .as_ref()
                    .ok_or_else(|| invalid(messages::bad_quoting()))?;
                if text_file::is_damaged(value, file.had_errors) {
                    return Err(invalid(messages::not_saved_as_text()));
                }
                if let Some(setting) = found(value, file.layer, name, &place) {
                    return Ok(Some(setting));
                }
            }
        }
        let stored = match self.in_toml(info) {
            Some((name, value)) if text_file::is_damaged(&value, self.toml_had_errors) => {
                return Err(error::invalid_setting(
                    name,
                    TOML_PLACE,
                    messages::not_saved_as_text(),
                ));
            }
            Some((name, value)) => found(&value, Layer::Stored, name, &|| TOML_PLACE.into()),
            None => None,
        };
        Ok(stored.or_else(|| {
            found(
                self.default_of(info)?,
                Layer::Default,
                info.name,
                &messages::place_default,
            )
        }))
    }

    /// Returns the setting's conditional default if one applies, or else its ordinary default.
    fn default_of(&self, info: &KeyInfo) -> Option<&'static str> {
        let applies = |row: &&DefaultBy| {
            Some(row.key) == info.key
                && self
                    .lookup(row.other.info())
                    .is_ok_and(|other| other.is_some_and(|other| other.name == row.variable))
        };
        OTHER_DEFAULTS
            .iter()
            .find(applies)
            .map(|row| row.value)
            .or(info.default)
    }

    /// Returns the name under which `config.toml` has the setting, and its value there.
    fn in_toml(&self, info: &'static KeyInfo) -> Option<(&'static str, String)> {
        info.tables.iter().find_map(|table| {
            let mut steps = table.split('.').filter(|step| !step.is_empty());
            let table = steps.try_fold(self.toml.as_item(), |item, step| item.get(step))?;
            let mut values = std::iter::once(&info.name)
                .chain(info.aliases)
                .filter_map(|name| Some((*name, toml_text(table.get(name)?)?)));
            values.find(|(_, value)| !value.trim().is_empty())
        })
    }
}

/// Whether `name` looks like a setting's name rather than a secret, and so may be shown in a
/// message.
fn looks_like_a_key(name: &str) -> bool {
    name.len() <= 40 && name.matches(char::is_numeric).count() < 4 && !name.contains('=')
}

/// Returns a TOML value as text. The items of an array are joined with commas.
fn toml_text(item: &Item) -> Option<String> {
    Some(match item.as_value()? {
        Value::String(text) => text.value().clone(),
        Value::Integer(number) => number.value().to_string(),
        Value::Array(items) => items
            .iter()
            .filter_map(|item| toml_text(&item.clone().into()))
            .collect::<Vec<_>>()
            .join(","),
        other => other.clone().decorated("", "").to_string(),
    })
}
