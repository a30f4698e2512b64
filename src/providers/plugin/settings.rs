//! Resolves the settings that a plugin is given when it is started or called.
//!
//! A plugin has its own fields, which its manifest declares. It may also inherit three generic
//! settings of abx: the API key, the base URL and the domain. Values come in layers, and a host
//! that only the project layer (`./.env`) chose must not receive a secret from another layer.

use serde_json::{Map, Value};

use super::{
    Plugin,
    manifest::{Field, FieldType, Manifest},
    store,
};
use crate::{
    base::{Result, Secret, Text, error, variable::Variable},
    config::{
        KEYS, Key, KeyInfo, Kind, Layer, Setting, Settings, Store,
        review::{PluginKeys, TableOwner},
    },
    providers::Provider,
};

pub const API_KEY: &str = "sandbox_api_key";
pub const BASE_URL: &str = "sandbox_base_url";
pub const DOMAIN: &str = "sandbox_domain";
const GENERIC_KEYS: [(&str, Key); 3] = [
    (API_KEY, Key::SandboxApiKey),
    (BASE_URL, Key::ApiUrl),
    (DOMAIN, Key::Domain),
];
/// The environment variables that hold secrets of abx but are not settings.
const OTHER_SECRETS: [&str; 3] = [
    Variable::ServeApiKey.name(),
    Variable::ServerToken.name(),
    Variable::McpAuthToken.name(),
];

/// The values that a plugin is given.
#[derive(Default)]
pub struct Resolved {
    /// The values of the plugin's own fields.
    pub config: Map<String, Value>,
    /// The values of the generic settings that it inherits.
    pub inherited: Map<String, Value>,
    /// The values that came from command-line options such as `--opt`.
    pub options: Map<String, Value>,
    /// The value of a setting that could name a host, and that only `./.env` has chosen.
    pub untrusted: Option<String>,
}

/// Returns whether `name` is one of the settings that a plugin may inherit.
pub fn is_generic(name: &str) -> bool {
    generic_key(name).is_some()
}

fn generic_key(name: &str) -> Option<Key> {
    GENERIC_KEYS
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, key)| *key)
}

/// Returns the environment variable for a plugin's setting, `ABX_<ID>_<KEY>`.
pub fn variable(id: &str, key: &str) -> String {
    format!("ABX_{id}_{key}").to_uppercase().replace('-', "_")
}

/// Returns whether abx itself reads a setting or a secret from this environment variable.
pub fn is_ours(variable: &str) -> bool {
    OTHER_SECRETS.contains(&variable) || KEYS.iter().any(|info| info.variables.contains(&variable))
}

/// Tells the configuration checks which keys the plugins under `~/.abx/providers` declare.
pub struct InstalledPlugins;

impl PluginKeys for InstalledPlugins {
    fn table_owner(&self, settings: &Settings, id: &str) -> TableOwner {
        match store::Store::new(settings)
            .ok()
            .and_then(|store| declared_keys(&store, id))
        {
            Some(keys) => TableOwner::Plugin(keys),
            None if Provider::built_in(id).is_some() => TableOwner::BuiltIn,
            None => TableOwner::Nobody,
        }
    }

    fn installed_variables(&self, settings: &Settings) -> Vec<String> {
        let Ok(store) = store::Store::new(settings) else {
            return Vec::new();
        };
        let of_plugin = |id: String| {
            declared_keys(&store, &id)
                .into_iter()
                .flatten()
                .map(move |key| variable(&id, &key))
        };
        store.ids().into_iter().flat_map(of_plugin).collect()
    }
}

/// Returns the names of the settings in a plugin's manifest. The plugin's files are not checked
/// against their digest here. That would slow every command, and these names decide only whether a
/// warning is printed.
fn declared_keys(store: &store::Store, id: &str) -> Option<Vec<String>> {
    let manifest = Manifest::read(&store.root_of(&store.receipt(id).ok()??)).ok()?;
    Some(
        manifest
            .config
            .fields
            .into_keys()
            .chain(manifest.core.inherit)
            .collect(),
    )
}

impl Plugin {
    /// Returns the plugin's settings: its own fields, and then a per-plugin override for each key
    /// that it inherits.
    pub fn keys(&'static self) -> Vec<&'static KeyInfo> {
        let fields = self
            .manifest
            .config
            .fields
            .iter()
            .map(|(name, field)| self.key_info(name, kind_of(field), Some(field)));
        let inherited = self
            .inherits()
            .filter_map(|name| Some(self.key_info(name, generic_key(name)?.info().kind, None)));
        fields.chain(inherited).collect()
    }

    /// Returns the generic keys that the manifest asks for and the user consented to. A linked
    /// plugin's manifest can be edited after install, so it may ask for more.
    pub fn inherits(&self) -> impl Iterator<Item = &String> {
        self.manifest
            .core
            .inherit
            .iter()
            .filter(|name| self.receipt.consented.inherit.contains(name))
    }

    /// Builds the description of one setting. It is leaked so that it is `'static` like the
    /// built-in keys, which is harmless because a command loads a plugin once.
    fn key_info(
        &self,
        name: &'static str,
        kind: Kind,
        field: Option<&'static Field>,
    ) -> &'static KeyInfo {
        let [own, table] = [
            variable(self.id(), name),
            format!("providers.{}", self.id()),
        ]
        .map(|text| &*text.leak());
        let extra_variables = field
            .into_iter()
            .flat_map(|field| &field.env)
            .map(String::as_str);
        let default = field
            .and_then(|field| field.default.as_ref())
            .map(|value| &*as_text(value).leak());
        Box::leak(Box::new(KeyInfo {
            key: None,
            name,
            kind,
            help: field.map_or(Text { en: "", zh: "" }, |field| Text {
                en: &field.description,
                zh: &field.description_zh,
            }),
            default,
            variables: [own]
                .into_iter()
                .chain(extra_variables)
                .collect::<Vec<_>>()
                .leak(),
            aliases: &[],
            tables: vec![table].leak(),
            store: if kind == Kind::Secret {
                Store::Variable(own)
            } else {
                Store::Table(table)
            },
            group: None,
            removed_names: &[],
        }))
    }

    /// Reads all of the plugin's settings. Fails if a required value or credential is missing, or
    /// if `./.env` would redirect a secret from another layer.
    pub fn resolve(&'static self, settings: &Settings) -> Result<Resolved> {
        settings.unknown_destination.clone().map_or(Ok(()), Err)?;
        let without_project = settings.without_project();
        let mut resolved = Resolved::default();
        let mut non_project_secret = None;
        for info in self.keys() {
            let field = self.manifest.config.fields.get(info.name);
            let Some(setting) = value_of(settings, info)? else {
                match field.filter(|field| field.required) {
                    Some(field) if field.credential => {
                        return Err(error::plugin_credentials_missing(self.id(), info.name));
                    }
                    Some(_) => return Err(error::provider_setting_missing(self.id(), info.name)),
                    None => continue,
                }
            };
            let value = match info.kind {
                Kind::Integer | Kind::Number | Kind::Switch => {
                    setting.value.parse().unwrap_or_default()
                }
                _ => Value::from(setting.value.clone()),
            };
            let is_only_from_project = setting.layer == Layer::Project
                && value_of(&without_project, info)
                    .ok()
                    .flatten()
                    .is_none_or(|other| other.value != setting.value);
            match info.kind {
                Kind::Secret => {
                    // A plugin may log the request that it got, with the secret escaped as JSON.
                    for spelling in [&setting.value, value.to_string().trim_matches('"')] {
                        Secret::new(spelling).expose_and_redact_later();
                    }
                    non_project_secret = non_project_secret
                        .or((setting.layer != Layer::Project)
                            .then_some((setting.name, setting.place)));
                }
                Kind::Text | Kind::Url | Kind::Host if is_only_from_project => {
                    resolved.untrusted = Some(setting.value)
                }
                _ => {}
            }
            resolved.options.extend(
                (setting.layer == Layer::Option).then(|| (info.name.into(), value.clone())),
            );
            if field.is_some() {
                &mut resolved.config
            } else {
                &mut resolved.inherited
            }
            .insert(info.name.into(), value);
        }
        if let Some((host, (secret, place))) = resolved.untrusted.as_ref().zip(non_project_secret) {
            return Err(error::untrusted_endpoint(host, secret, place));
        }
        let groups = &self.manifest.auth.any_of;
        if groups.is_empty()
            || groups
                .iter()
                .any(|group| group.iter().all(|key| resolved.text(key).is_some()))
        {
            return Ok(resolved);
        }
        let wanted: Vec<_> = groups.iter().map(|group| group.join(" + ")).collect();
        Err(error::plugin_credentials_missing(
            self.id(),
            wanted.join(" | "),
        ))
    }
}

impl Resolved {
    pub fn text(&self, key: &str) -> Option<String> {
        self.config
            .get(key)
            .or(self.inherited.get(key))
            .map(as_text)
    }
}

/// Returns a setting's value. An inherited key with no per-plugin value falls back to abx's own.
pub fn value_of(settings: &Settings, info: &'static KeyInfo) -> Result<Option<Setting>> {
    match (settings.read(info)?, generic_key(info.name)) {
        (None, Some(key)) => settings.get(key),
        (own, _) => Ok(own),
    }
}

fn kind_of(field: &'static Field) -> Kind {
    match field.kind {
        _ if field.secret => Kind::Secret,
        FieldType::String | FieldType::Path | FieldType::Csv => Kind::Text,
        FieldType::Int => Kind::Integer,
        FieldType::Float => Kind::Number,
        FieldType::Bool => Kind::Switch,
        FieldType::Enum => Kind::Choice(&field.choices),
        FieldType::Url => Kind::Url,
    }
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
