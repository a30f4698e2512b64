//! What is shown of a provider. No value of a setting is part of it.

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

pub fn describe(settings: &Settings, provider: &Provider) -> Result<ProviderReport> {
    let (plugin, mut features) = (
        provider.plugin(),
        provider
            .features
            .iter()
            .map(|feature| feature.name().to_owned())
            .collect::<Vec<_>>(),
    );
    features.sort();
    let (receipt, inherit) = (
        plugin.map(|plugin| &plugin.receipt),
        plugin
            .into_iter()
            .flat_map(|plugin| plugin.inherits().cloned())
            .collect::<Vec<_>>(),
    );
    let own = provider
        .keys()
        .into_iter()
        .filter(|info| inherit.iter().all(|name| name != info.name));
    let config_fields: Vec<_> = own.map(|info| field(provider, info)).collect();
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

/// A link has none.
pub fn digest(receipt: &Receipt) -> Option<String> {
    (!receipt.is_link()).then(|| format!("sha256:{}", receipt.tree_sha256))
}

pub fn runtime(receipt: &Receipt) -> String {
    receipt
        .consented
        .runtime
        .iter()
        .map(|word| shell::quote(word))
        .collect::<Vec<_>>()
        .join(" ")
}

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

pub fn isolation(found: &Protections) -> String {
    let users = if found.separate_users {
        messages::users_separate()
    } else {
        messages::users_shared()
    };
    messages::isolation_summary(if found.seccomp { "seccomp" } else { "-" }, users)
}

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
