//! Implements the `abx config` commands, which read, list and store settings. `crate::config` loads
//! the settings from their layers: options, the environment, files and defaults. Every secret that
//! this module returns is masked.

pub mod wizard;

use serde_json::Value;

use crate::{
    base::{
        Result, error, messages,
        results::{SettingChange, SettingList, SettingRow},
    },
    client::Endpoint,
    config::{KEYS, Key, KeyInfo, Kind, Layer, Setting, Settings, Store},
    context::Context,
    providers::{Backend, Provider},
    ui::prompt,
};

pub(crate) const MASK: &str = "********";
pub(crate) const NOT_SET: &str = "(not set)";

/// Returns the effective value of a setting, formatted for display.
pub fn get(ctx: &Context, key: &str) -> Result<String> {
    let settings = ctx.settings()?;
    let info = key_info(ctx, key)?;
    let value = settings
        .read(info)?
        .map(|setting| setting.value)
        .or_else(|| derived_default(settings, info));
    Ok(value.map_or_else(|| NOT_SET.into(), |value| display_value(info, &value)))
}

/// Looks up a setting by name: either one of abx's own keys, or `providers.<id>.<key>`.
fn key_info(ctx: &Context, name: &str) -> Result<&'static KeyInfo> {
    match name
        .strip_prefix("providers.")
        .and_then(|rest| rest.split_once('.'))
    {
        Some((provider, key)) => Provider::named(ctx.settings()?, provider)?.key(key),
        None => Ok(Key::named(name)?.info()),
    }
}

/// Lists the settings with their values and sources. An invalid value gives a warning instead of an
/// error, because people use this listing to find such values. A setting that has no heading
/// is left out until it is set, unless `all` is given.
pub fn list(ctx: &Context, all: bool) -> Result<SettingList> {
    let settings = ctx.settings()?;
    let mut listing = SettingList::default();
    let mut last_heading = None;
    // The pressing problems were already reported when the settings were loaded.
    for oversight in settings
        .problems()
        .iter()
        .filter(|oversight| !oversight.warn_always)
    {
        ctx.out.warn(&oversight.message);
    }
    let plugin = ctx.provider().ok().and_then(Provider::plugin);
    for info in KEYS
        .iter()
        .chain(plugin.into_iter().flat_map(|plugin| plugin.keys()))
    {
        let plugin = plugin
            .filter(|_| info.key.is_none())
            .map(|plugin| plugin.id());
        let name = plugin.map_or(info.name.into(), |id| {
            format!("providers.{id}.{}", info.name)
        });
        let setting = settings.read(info).unwrap_or_else(|problem| {
            ctx.out.warn(problem);
            let unchecked = settings.lookup(info).ok().flatten();
            // Mask an invalid URL, because it may have been rejected for containing a password.
            unchecked.map(|setting| {
                if info.kind == Kind::Url {
                    Setting {
                        value: "***".into(),
                        ..setting
                    }
                } else {
                    setting
                }
            })
        });
        let source = match setting.as_ref().map(|setting| setting.layer) {
            Some(Layer::Option) => "option",
            Some(Layer::Environment) => "env",
            Some(Layer::Project | Layer::Stored) => "user",
            Some(Layer::Default) | None if !all && info.group.is_none() && plugin.is_none() => {
                continue;
            }
            Some(Layer::Default) | None => "default",
        };
        let value = setting
            .map(|setting| setting.value)
            .or_else(|| derived_default(settings, info));
        let json_value = value.as_ref().map_or(Value::Null, |value| match info.kind {
            kind if kind.is_literal() => value.parse().unwrap_or_else(|_| value.as_str().into()),
            _ => display_value(info, value).into(),
        });
        listing.values.insert(name.clone(), json_value);
        let heading = Some(
            plugin
                .or(info.group.map(|group| group.get()))
                .map_or_else(messages::group_other, Into::into),
        );
        let heading = heading
            .filter(|heading| last_heading.replace(heading.clone()).as_ref() != Some(heading));
        let value = value.map(|value| display_value(info, &value));
        listing.rows.push(SettingRow {
            heading,
            key: name,
            value,
            source: source.into(),
        });
    }
    Ok(listing)
}

/// Stores a setting. An empty value clears it, and a missing value is asked for at the terminal.
pub async fn set(ctx: &Context, key: &str, value: Option<String>) -> Result<SettingChange> {
    let info = key_info(ctx, key)?;
    let mut change = SettingChange {
        key: info.name.into(),
        ..SettingChange::default()
    };
    let value = match value {
        Some(value) => value,
        None if !ctx.out.is_interactive() => return Err(error::value_needed(info.name)),
        None => match prompt::ask(
            &ctx.out,
            &messages::ask_value(info.name),
            info.kind == Kind::Secret,
        )
        .await?
        {
            typed if typed.is_empty() => {
                return Ok(SettingChange {
                    cancelled: true,
                    ..change
                });
            }
            typed => typed,
        },
    };
    let value = Some(value.trim())
        .filter(|value| !value.is_empty())
        .map(|value| check(ctx, info, value))
        .transpose()?;
    change.was_stored = ctx.settings()?.store(info, value.as_deref())?;
    let reloaded = Settings::load(Vec::new(), drop)?;
    change.value = value.map(|value| display_value(info, &value));
    change.default = info
        .default
        .map(str::to_owned)
        .or_else(|| derived_default(&reloaded, info))
        .map(|default| display_value(info, &default));
    change.notice = override_notice(&reloaded, info);
    Ok(change)
}

/// Validates a value for a setting and returns the form to store.
pub(super) fn check(ctx: &Context, info: &KeyInfo, value: &str) -> Result<String> {
    if info.key == Some(Key::Provider) {
        Provider::named(ctx.settings()?, value)?;
    }
    info.kind
        .check(value)
        .map_err(|problem| error::invalid_key_value(info.name, problem))
}

/// Returns a notice that names the source of a setting's effective value. Returns `None` if that
/// source is the default, or the place that `set` writes to.
pub(crate) fn override_notice(settings: &Settings, info: &'static KeyInfo) -> Option<String> {
    let setting = settings.lookup(info).ok()??;
    let stored_name = if let Store::Variable(name) = info.store {
        name
    } else {
        info.name
    };
    let is_stored_or_default = setting.layer == Layer::Default
        || (setting.layer == Layer::Stored && setting.name == stored_name);
    (!is_stored_or_default)
        .then(|| messages::still_overridden(setting.name, setting.place, info.name))
}

/// Returns the default of the API URL or the domain, which depend on the provider and the region.
fn derived_default(settings: &Settings, info: &KeyInfo) -> Option<String> {
    let Backend::Service { domain } =
        Provider::built_in(&Provider::chosen_id(settings).ok()?)?.backend
    else {
        return None;
    };
    let endpoint = Endpoint::addresses(settings, domain).ok()?;
    match info.key? {
        Key::ApiUrl => Some(endpoint.api_url),
        Key::Domain => Some(endpoint.domain),
        _ => None,
    }
}

/// Formats a value for output and masks secrets. Seconds and booleans are written as `30.0` and
/// `True`, because the original abx prints them so and scripts compare the text.
pub(super) fn display_value(info: &KeyInfo, value: &str) -> String {
    let characters: Vec<char> = value.chars().collect();
    match (info.kind, value) {
        (Kind::Secret, _) if info.key.is_none() => MASK.into(),
        (Kind::Secret, _) if characters.len() <= 8 => "***".into(),
        (Kind::Secret, _) => format!(
            "{}***{}",
            String::from_iter(&characters[..3]),
            String::from_iter(&characters[characters.len() - 3..])
        ),
        (Kind::Seconds, _) if value.parse::<u64>().is_ok() => format!("{value}.0"),
        (Kind::Switch, "true") => "True".into(),
        (Kind::Switch, "false") => "False".into(),
        _ => value.into(),
    }
}
