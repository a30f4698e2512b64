//! Builds the descriptions of a provider (a backend that supplies sandboxes) for `provider list`,
//! `provider info`, `doctor` and the consent prompt of an installation. They name a provider's
//! settings but never include the configured values, which may be secret.

use serde_json::Value;

use crate::{
    base::{
        Result, VERSION, messages,
        results::{Protections, ProviderField, ProviderInfo, ProviderReport, ProviderRow},
        shell,
    },
    config::{KeyInfo, Kind, Settings},
    providers::{
        Provider,
        plugin::{
            manifest::{Field, FieldType, Security},
            receipt::Receipt,
        },
    },
};

const BUILT_IN: &str = "builtin";

/// Returns the provider's row in `provider list`. One that cannot be loaded is shown as unusable,
/// with the reason. Features are grouped by prefix, as in `exec(run,stream)`.
pub fn row(settings: &Settings, id: &str) -> Result<ProviderRow> {
    let default = yes_if(Provider::is_default(settings, id)?);
    let row = ProviderRow {
        id: id.into(),
        default,
        ..Default::default()
    };
    let provider = match Provider::named(settings, id) {
        Ok(provider) => provider,
        Err(error) => {
            return Ok(ProviderRow {
                kind: "unusable".into(),
                problem: Some(error.summary()),
                ..row
            });
        }
    };
    let ProviderInfo {
        name,
        version,
        kind,
        trust,
        ..
    } = describe(settings, provider)?.provider;
    let names: Vec<_> = provider
        .features
        .iter()
        .map(|feature| {
            feature
                .name()
                .split_once('.')
                .unwrap_or((feature.name(), ""))
        })
        .collect();
    let groups = names.chunk_by(|a, b| a.0 == b.0).map(|group| {
        format!(
            "{}({})",
            group[0].0,
            group
                .iter()
                .map(|name| name.1)
                .collect::<Vec<_>>()
                .join(",")
        )
        .replace("()", "")
    });
    let features = groups.collect::<Vec<_>>().join(" ");
    Ok(ProviderRow {
        name,
        version,
        kind,
        trust,
        features,
        feature_count: names.len() as i64,
        ..row
    })
}

/// Returns the report for `provider info`. The caller fills in isolation and limits, if any.
pub fn describe(settings: &Settings, provider: &Provider) -> Result<ProviderReport> {
    let plugin = provider.plugin();
    let mut features = provider
        .features
        .iter()
        .map(|feature| feature.name().to_owned())
        .collect::<Vec<_>>();
    features.sort();
    let receipt = plugin.map(|plugin| &plugin.receipt);
    let inherit = plugin
        .into_iter()
        .flat_map(|plugin| plugin.inherits().cloned())
        .collect::<Vec<_>>();
    let own_keys = provider
        .keys()
        .into_iter()
        .filter(|info| inherit.iter().all(|name| name != info.name));
    let config_fields: Vec<_> = own_keys.map(|info| field(provider, info)).collect();
    Ok(ProviderReport {
        keys: config_fields
            .iter()
            .map(|field| field.key.clone())
            .collect(),
        source: receipt.map(|receipt| receipt.source.to_string()),
        commit: receipt.and_then(Receipt::commit),
        digest: receipt.and_then(digest),
        runtime: receipt.map(runtime),
        security: receipt.map(|receipt| security(&receipt.consented.security)),
        installed: receipt.map(|receipt| receipt.installed_at.clone()),
        isolation: None,
        limits: None,
        provider: ProviderInfo {
            protections: None,
            id: provider.id.into(),
            name: provider.about.en.into(),
            name_zh: provider.about.zh.into(),
            version: plugin
                .map_or(VERSION, |plugin| &plugin.manifest.provider.version)
                .into(),
            kind: plugin
                .map_or(BUILT_IN, |plugin| plugin.manifest.runtime.kind.name())
                .into(),
            default: Provider::is_default(settings, provider.id)?,
            trust: receipt.map_or(BUILT_IN, |receipt| &receipt.trust).into(),
            install: receipt.map(Receipt::to_json).unwrap_or_default(),
            features,
            config_fields,
            inherit,
        },
    })
}

/// Describes one setting, using the plugin's manifest if that declares it.
pub fn field(provider: &Provider, info: &KeyInfo) -> ProviderField {
    let declared: Option<&Field> = provider
        .plugin()
        .and_then(|plugin| plugin.manifest.config.fields.get(info.name));
    let kind = declared.map_or(
        if info.kind == Kind::Url {
            FieldType::Url
        } else {
            FieldType::String
        },
        |field| field.kind,
    );
    let names = |names: &[&str]| names.iter().map(|name| (*name).into()).collect();
    ProviderField {
        key: info.name.into(),
        type_: serde_json::json!(kind)
            .as_str()
            .unwrap_or_default()
            .replace("string", "str"),
        secret: info.kind == Kind::Secret,
        credential: declared.is_some_and(|field| field.credential),
        required: declared.is_some_and(|field| field.required),
        default: declared.map_or(Value::from(info.default), |field| {
            field.default.clone().unwrap_or_default()
        }),
        env: names(info.variables),
        aliases: names(info.aliases),
        description: info.help.en.into(),
        description_zh: info.help.zh.into(),
    }
}

/// Returns the digest of a plugin's files. A linked plugin has none, because it runs from a
/// directory that may change.
pub fn digest(receipt: &Receipt) -> Option<String> {
    (!receipt.is_link()).then(|| format!("sha256:{}", receipt.tree_sha256))
}

/// Returns the plugin's runtime, as the user consented to it, in shell-quoted words.
pub fn runtime(receipt: &Receipt) -> String {
    receipt
        .consented
        .runtime
        .iter()
        .map(|word| shell::quote(word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Formats the access that a plugin's manifest declares, on one line.
pub fn security(
    Security {
        network,
        filesystem,
        spawns_processes,
        env_passthrough,
    }: &Security,
) -> String {
    let [network, filesystem, variables] =
        [network, filesystem, env_passthrough].map(|list| list.join(","));
    format!(
        "network=[{network}] filesystem=[{filesystem}] spawns_processes={spawns_processes} env_passthrough=[{variables}]"
    )
}

pub fn yes_if(holds: bool) -> String {
    if holds { "yes" } else { "" }.into()
}

/// Summarizes how local sandboxes are isolated on this machine.
pub fn isolation(found: &Protections) -> String {
    let users = if found.separate_users {
        messages::users_separate()
    } else {
        messages::users_shared()
    };
    messages::isolation_summary(if found.seccomp { "seccomp" } else { "-" }, users)
}

/// Summarizes how local sandboxes' memory, processes and CPU are limited on this machine.
pub fn limits(found: &Protections) -> String {
    let memory = if found.memory == "rlimit" {
        messages::for_each_process()
    } else {
        found.memory.clone()
    };
    messages::limits_summary(
        found.memory_mb,
        memory,
        found.most_processes,
        &found.processes,
        &found.cpu,
    )
}
