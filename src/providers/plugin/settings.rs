//! The settings of a plugin: its own fields, and the generic keys that it may inherit.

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
const GENERIC: [(&str, Key); 3] = [
    (API_KEY, Key::SandboxApiKey),
    (BASE_URL, Key::ApiUrl),
    (DOMAIN, Key::Domain),
];
/// Secrets of ours that are not settings.
const OTHER_SECRETS: [&str; 3] = [
    Variable::ServeApiKey.name(),
    Variable::ServerToken.name(),
    Variable::McpAuthToken.name(),
];

/// The values that a plugin is given.
#[derive(Default)]
pub struct Resolved {
    pub config: Map<String, Value>,
    pub inherited: Map<String, Value>,
    /// Those of `config` that came from `--opt`.
    pub options: Map<String, Value>,
    /// A setting that could name a host, and that only `./.env` has chosen.
    pub untrusted: Option<String>,
}

pub fn is_generic(name: &str) -> bool {
    generic(name).is_some()
}

fn generic(name: &str) -> Option<Key> {
    GENERIC
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, key)| *key)
}

pub fn variable(id: &str, key: &str) -> String {
    format!("ABX_{id}_{key}").to_uppercase().replace('-', "_")
}

pub fn is_ours(variable: &str) -> bool {
    OTHER_SECRETS.contains(&variable) || KEYS.iter().any(|info| info.variables.contains(&variable))
}

/// The plugins under `~/.abx/providers`.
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

/// The plugin's files are not checked against their digest here. That would slow every command,
/// and these names decide only whether a warning is printed.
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
    /// Its fields, and then its own value for each key that it inherits.
    pub fn keys(&'static self) -> Vec<&'static KeyInfo> {
        let fields = self
            .manifest
            .config
            .fields
            .iter()
            .map(|(name, field)| self.describe(name, kind_of(field), Some(field)));
        let inherited = self
            .inherits()
            .filter_map(|name| Some(self.describe(name, generic(name)?.info().kind, None)));
        fields.chain(inherited).collect()
    }

    /// A linked manifest may ask for more than was consented to.
    pub fn inherits(&self) -> impl Iterator<Item = &String> {
        self.manifest
            .core
            .inherit
            .iter()
            .filter(|name| self.receipt.consented.inherit.contains(name))
    }

    /// A command loads a plugin once, so these live as long as the built-in keys do.
    fn describe(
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
        let others = field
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
            variables: [own].into_iter().chain(others).collect::<Vec<_>>().leak(),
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

    pub fn resolve(&'static self, settings: &Settings) -> Result<Resolved> {
        settings.unknown_destination.clone().map_or(Ok(()), Err)?;
        let (others, mut resolved, mut foreign_secret) =
            (settings.without_project(), Resolved::default(), None);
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
            let is_projects = setting.layer == Layer::Project
                && value_of(&others, info)
                    .ok()
                    .flatten()
                    .is_none_or(|other| other.value != setting.value);
            match info.kind {
                Kind::Secret => {
                    // A plugin may log the request that it got, with the secret escaped as JSON.
                    for spelling in [&setting.value, value.to_string().trim_matches('"')] {
                        Secret::new(spelling).expose_and_redact_later();
                    }
                    foreign_secret = foreign_secret
                        .or((setting.layer != Layer::Project)
                            .then_some((setting.name, setting.place)));
                }
                Kind::Text | Kind::Url | Kind::Host if is_projects => {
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
        if let Some((host, (secret, place))) = resolved.untrusted.as_ref().zip(foreign_secret) {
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

/// An inherited key that has no value for this plugin alone has the general one.
pub fn value_of(settings: &Settings, info: &'static KeyInfo) -> Result<Option<Setting>> {
    match (settings.read(info)?, generic(info.name)) {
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
