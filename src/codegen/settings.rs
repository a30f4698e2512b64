//! Compiles three files of `spec/` into enums and static tables: `config.yaml` (the config keys),
//! `variables.yaml` (environment variables that are not config keys) and `providers.yaml` (the
//! built-in providers).
//!
//! A provider is a service or a local driver that runs sandboxes. A feature is something that a
//! provider may support and a command may need.

use std::path::Path;

use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_yaml::Value;

use super::{
    sentences::ident,
    shape::option_tokens,
    spec::{self, Text},
    spec_error::{Result, SpecError, Within, ensure, find},
};

#[derive(Deserialize, Debug, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Text,
    Secret,
    Url,
    Host,
    Region,
    Seconds,
    Count,
    Switch,
    Integer,
    Number,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Key {
    #[serde(rename = "type")]
    kind: Kind,
    help: Text,
    /// Within one layer, the first that is set wins.
    variables: Vec<String>,
    #[serde(default)]
    aliases: Vec<String>,
    default: Option<String>,
    default_by: Option<DefaultBy>,
    /// Tables of `config.toml` to look in, in order.
    #[serde(default)]
    tables: Vec<String>,
    store: Option<Store>,
    /// Its heading in `config list`. A key with none is listed only once it is set.
    group: Option<Text>,
    /// Names that are refused with a pointer to this one.
    #[serde(default)]
    removed_names: Vec<String>,
}

/// Other defaults, chosen by the variable that gives another key its value.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DefaultBy {
    key: String,
    variables: IndexMap<String, String>,
}

/// Where `config set` writes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Store {
    variable: Option<String>,
    table: Option<String>,
}

/// Generates the place where `config set` writes a key. The key must also be read from that place,
/// and a secret may not go in a table of `config.toml`.
fn store(key: &Key) -> Result<TokenStream> {
    let is_secret = matches!(key.kind, Kind::Secret);
    match key
        .store
        .as_ref()
        .map(|store| (&store.variable, &store.table))
    {
        Some((Some(name), None)) if key.variables.contains(name) => {
            Ok(quote!(Store::Variable(#name)))
        }
        Some((None, Some(name))) if key.tables.contains(name) && !is_secret => {
            Ok(quote!(Store::Table(#name)))
        }
        _ => Err(SpecError::new(
            "`store` is missing or names a place that is never read",
            "give {variable: one of `variables`}, or unless it is a secret {table: one of `tables`}",
        )),
    }
}

/// Compiles `spec/config.yaml`. Returns the generated source and the names of all keys.
pub fn keys(root: &Path) -> Result<(TokenStream, Vec<String>)> {
    const FILE: &str = "spec/config.yaml";
    let keys: IndexMap<String, Key> = spec::entries("key", spec::read(root, FILE)?).within(FILE)?;
    let mut variants = Vec::new();
    let mut rows = Vec::new();
    let mut other_defaults = Vec::new();
    for (name, key) in &keys {
        if let Some(DefaultBy {
            key: other,
            variables,
        }) = &key.default_by
        {
            let place = format!("{FILE}: key `{name}`");
            let known = &find("key", other, &keys).within(&place)?.variables;
            if let Some(unknown) = variables.keys().find(|variable| !known.contains(variable)) {
                return Err(SpecError::unknown("variable", unknown, known)).within(&place);
            }
            let [own, other] = [name, other].map(|name| variant(name));
            other_defaults.extend(variables.iter().map(|(variable, value)| {
                quote!(DefaultBy { key: Key::#own, other: Key::#other, variable: #variable, value: #value })
            }));
        }
        let Key {
            kind,
            help,
            variables,
            aliases,
            default,
            tables,
            removed_names,
            ..
        } = key;
        let secret_default = matches!(kind, Kind::Secret) && default.is_some();
        let store = ident(name)
            .and(ensure(
                !secret_default,
                "a secret has a default",
                "remove `default`",
            ))
            .and(store(key))
            .within(format!("{FILE}: key `{name}`"))?;
        let variant = variant(name);
        let kind = format_ident!("{}", format!("{kind:?}"));
        let default = option_tokens(default.as_ref());
        let group = option_tokens(key.group.as_ref());
        rows.push(quote!(KeyInfo {
            store: #store, group: #group, removed_names: &[#(#removed_names),*],
            key: Some(Key::#variant), name: #name, kind: Kind::#kind, help: #help, default: #default,
            variables: &[#(#variables),*], aliases: &[#(#aliases),*], tables: &[#(#tables),*],
        }));
        variants.push(variant);
    }
    let source = quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Key { #(#variants,)* }
        pub static KEYS: &[KeyInfo] = &[#(#rows,)*];
        static OTHER_DEFAULTS: &[DefaultBy] = &[#(#other_defaults,)*];
    };
    Ok((source, keys.into_keys().collect()))
}

/// Generates the enum of `spec/variables.yaml`.
pub fn variables(root: &Path) -> Result<TokenStream> {
    const FILE: &str = "spec/variables.yaml";
    let variables: IndexMap<String, Text> =
        spec::entries("variable", spec::read(root, FILE)?).within(FILE)?;
    let variants: Vec<_> = variables
        .keys()
        .map(|name| variant(name.trim_start_matches("ABX_")))
        .collect();
    let names = variables.keys();
    let helps = variables.values();
    Ok(quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Variable { #(#variants,)* }
        impl Variable {
            pub const ALL: &[Self] = &[#(Self::#variants),*];
            pub const fn name(self) -> &'static str {
                match self { #(Self::#variants => #names,)* }
            }
            pub fn help(self) -> crate::base::Text {
                match self { #(Self::#variants => #helps,)* }
            }
        }
    })
}

/// Generates the path of a config key's variant of `Key`.
pub fn key(name: &str) -> TokenStream {
    let variant = variant(name);
    quote!(crate::config::Key::#variant)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Providers {
    features: Vec<String>,
    /// The providers that `config init` offers, in order.
    offered: Vec<String>,
    plugin_scaffold: Scaffold,
    #[schemars(with = "IndexMap<String, Provider>")]
    providers: IndexMap<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Provider {
    about: Text,
    features: Vec<String>,
    #[serde(default)]
    settings: Vec<String>,
    #[serde(default)]
    unused_settings: Vec<String>,
    domain: Option<String>,
    driver: Option<String>,
    dashboard: Option<String>,
    code_template: String,
    #[serde(default)]
    extended_syntax: bool,
    #[serde(default)]
    capabilities_by_template: bool,
    request_limit_mb: Option<u64>,
    trusted_envd_version: Option<String>,
    #[serde(default)]
    lacks_build_steps: bool,
    #[serde(default)]
    lacks_commands: Vec<String>,
    #[serde(default)]
    lacks_fields: Vec<String>,
    #[serde(default)]
    installs_code_template: bool,
    #[serde(default)]
    lacks_network_rules: bool,
    #[serde(default)]
    lacks_machine_options: Vec<String>,
    #[serde(default)]
    lacks_template_commands: Vec<String>,
    scaffold: Scaffold,
    #[serde(
        default,
        deserialize_with = "serde_yaml::with::singleton_map::deserialize"
    )]
    publisher: Option<Publisher>,
}

#[derive(Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum Publisher {
    Alibaba {
        product: String,
        version: String,
        generation: i64,
        #[serde(default)]
        sends_empty_steps: bool,
    },
    ImageStore,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scaffold {
    base: String,
    user: Option<String>,
    workdir: String,
    #[serde(default)]
    platform_starts: bool,
}

/// Compiles `spec/providers.yaml`. Returns the generated source and the names of all features.
pub fn providers(root: &Path, keys: &[String]) -> Result<(TokenStream, Vec<String>)> {
    const FILE: &str = "spec/providers.yaml";
    let Providers {
        features,
        offered,
        plugin_scaffold,
        providers,
    } = spec::read(root, FILE)?;
    if let Some(unknown) = offered.iter().find(|id| !providers.contains_key(*id)) {
        return Err(SpecError::unknown("provider", unknown, providers.keys()))
            .within(format!("{FILE}: `offered`"));
    }
    let row = |id: &str, provider: &Provider| {
        let Provider {
            about,
            code_template,
            installs_code_template,
            extended_syntax,
            capabilities_by_template,
            lacks_build_steps,
            lacks_commands,
            lacks_fields,
            lacks_network_rules,
            lacks_machine_options,
            ..
        } = provider;
        let backend = match (&provider.domain, &provider.driver) {
            (Some(domain), None) => quote!(Backend::Service { domain: #domain }),
            (None, Some(driver)) => {
                let driver = variant(driver);
                quote!(Backend::Driver(DriverId::#driver))
            }
            _ => {
                return Err(SpecError::new(
                    "it needs exactly one backend",
                    "give `domain` or `driver`",
                ));
            }
        };
        let supported = provider
            .features
            .iter()
            .map(|name| feature(name, &features))
            .collect::<Result<Vec<_>>>()?;
        let dashboard = option_tokens(provider.dashboard.as_ref());
        if let Some(unknown) = provider
            .settings
            .iter()
            .chain(&provider.unused_settings)
            .find(|name| !keys.contains(name))
        {
            return Err(SpecError::unknown("setting", unknown, keys));
        }
        let scaffold = scaffold(&provider.scaffold);
        let settings = provider.settings.iter().map(|name| key(name));
        let publisher = option_tokens(provider.publisher.as_ref().map(publisher));
        let lacks_template_commands = &provider.lacks_template_commands;
        let unused_settings = provider.unused_settings.iter().map(|name| key(name));
        let request_limit_mb = option_tokens(provider.request_limit_mb);
        let trusted_envd_version = option_tokens(provider.trusted_envd_version.as_ref());
        Ok(quote!(Provider {
            publisher: #publisher,
            lacks_commands: &[#(#lacks_commands),*], lacks_fields: &[#(#lacks_fields),*],
            scaffold: #scaffold, settings: &[#(#settings),*], unused_settings: &[#(#unused_settings),*],
            id: #id, about: #about, code_template: #code_template, backend: #backend, features: &[#(#supported),*],
            dashboard: #dashboard, extended_syntax: #extended_syntax, capabilities_by_template: #capabilities_by_template,
            installs_code_template: #installs_code_template,
            lacks_network_rules: #lacks_network_rules, lacks_machine_options: &[#(#lacks_machine_options),*],
            request_limit_mb: #request_limit_mb, trusted_envd_version: #trusted_envd_version,
            lacks_build_steps: #lacks_build_steps, lacks_template_commands: &[#(#lacks_template_commands),*],
        }))
    };
    let rows = spec::entries::<Provider>("provider", providers)
        .within(FILE)?
        .iter()
        .map(|(id, provider)| row(id, provider).within(format!("{FILE}: provider `{id}`")))
        .collect::<Result<Vec<_>>>()?;
    let variants: Vec<_> = features.iter().map(|name| variant(name)).collect();
    let count = variants.len();
    let plugin_scaffold = scaffold(&plugin_scaffold);
    let source = quote! {
        pub const OFFERED_PROVIDERS: &[&str] = &[#(#offered),*];
        const PLUGIN_SCAFFOLD: ScaffoldProfile = #plugin_scaffold;
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { #(#variants,)* }
        impl Feature {
            pub const ALL: [Self; #count] = [#(Self::#variants),*];
            pub fn name(self) -> &'static str {
                match self { #(Self::#variants => #features,)* }
            }
        }
        pub static PROVIDERS: &[Provider] = &[#(#rows,)*];
    };
    Ok((source, features))
}

fn publisher(publisher: &Publisher) -> TokenStream {
    match publisher {
        Publisher::Alibaba {
            product,
            version,
            generation,
            sends_empty_steps,
        } => {
            quote!(Publisher::Alibaba(ManagementApi {
                product: #product, version: #version, generation: #generation, sends_empty_steps: #sends_empty_steps,
            }))
        }
        Publisher::ImageStore => quote!(Publisher::ImageStore),
    }
}

fn scaffold(
    Scaffold {
        base,
        user,
        workdir,
        platform_starts,
    }: &Scaffold,
) -> TokenStream {
    let user = option_tokens(user.as_ref());
    quote!(ScaffoldProfile { base: #base, user: #user, workdir: #workdir, platform_starts: #platform_starts })
}

/// Generates the path of a feature's variant of `Feature`. Fails if the name is not in `known`.
pub fn feature(name: &str, known: &[String]) -> Result<TokenStream> {
    if !known.iter().any(|feature| feature == name) {
        return Err(SpecError::unknown("feature", name, known));
    }
    let variant = variant(name);
    Ok(quote!(crate::providers::Feature::#variant))
}

fn variant(name: &str) -> Ident {
    format_ident!("{}", name.to_upper_camel_case())
}
