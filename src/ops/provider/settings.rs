//! Lists, reads and stores a provider's settings for `provider config`, and deletes them for
//! `provider uninstall --purge`. A secret's value is always masked in what this module returns.

use super::describe::{field, yes_if};
use crate::{
    base::{
        Result, error, messages,
        results::{ProviderSetting, ProviderSettings},
    },
    config::{KeyInfo, Kind, Settings},
    context::Context,
    ops::config::{self, MASK, NOT_SET},
    providers::{
        Provider,
        plugin::{settings as declared, store::Store},
    },
    ui::prompt,
};

pub const ACTIONS: [&str; 5] = ["list", "get", "set", "unset", "init"];

/// Performs one of the [`ACTIONS`] on the provider that `ctx` has selected. All new values are
/// checked before any is stored.
pub async fn act(
    ctx: &Context,
    action: &str,
    key: Option<String>,
    value: Option<String>,
) -> Result<ProviderSettings> {
    let provider = ctx.provider()?;
    let key = key.map(|key| provider.key(&key)).transpose()?;
    let answers = match (action, key, value) {
        ("list", None, None) => {
            let rows = rows(ctx, provider, &provider.keys())?;
            return Ok(ProviderSettings {
                said: rows.is_empty().then(messages::no_settings),
                settings: rows.clone(),
                rows,
            });
        }
        ("get", Some(info), None) => {
            let settings = rows(ctx, provider, &[info])?;
            return Ok(ProviderSettings {
                said: Some(settings[0].value.clone()),
                settings,
                rows: Vec::new(),
            });
        }
        ("unset", Some(info), None) => vec![(info, String::new())],
        ("set", Some(info), Some(value)) => vec![(info, value)],
        ("set", Some(info), None) => ask(ctx, provider, vec![info]).await?,
        ("init", None, None) => ask(ctx, provider, provider.keys()).await?,
        _ => return Err(error::provider_config_misused()),
    };
    let checked = answers
        .iter()
        .map(|(info, value)| Ok((*info, check(info, value)?)))
        .collect::<Result<Vec<_>>>()?;
    for (info, value) in &checked {
        ctx.settings()?.store(info, value.as_deref())?;
    }
    let reloaded = ctx.for_provider(provider.id, Default::default());
    let changed = checked.iter().map(|pair| pair.0).collect::<Vec<_>>();
    for info in &changed {
        config::override_notice(reloaded.settings()?, info)
            .into_iter()
            .for_each(|notice| ctx.out.warn(notice));
    }
    let settings = rows(&reloaded, provider, &changed)?;
    let assignments: Vec<_> = settings
        .iter()
        .map(|row| format!("{} = {}", row.key, row.value))
        .collect();
    Ok(ProviderSettings {
        said: Some(if assignments.is_empty() {
            messages::nothing_changed()
        } else {
            assignments.join(", ")
        }),
        settings,
        rows: Vec::new(),
    })
}

/// Checks a value against the setting's type. Returns `None` for a blank value, which unsets it.
fn check(info: &KeyInfo, value: &str) -> Result<Option<String>> {
    let checked = Some(value.trim())
        .filter(|value| !value.is_empty())
        .map(|value| info.kind.check(value))
        .transpose();
    checked.map_err(|problem| {
        error::provider_setting_invalid(info.name, messages::place_option(), problem)
    })
}

/// Prompts for each setting until the answer is valid. An empty answer leaves the setting as it is.
async fn ask(
    ctx: &Context,
    provider: &Provider,
    keys: Vec<&'static KeyInfo>,
) -> Result<Vec<(&'static KeyInfo, String)>> {
    if !ctx.out.is_interactive() {
        return Err(error::provider_value_needed(provider.id));
    }
    let mut answers = Vec::new();
    for (row, info) in rows(ctx, provider, &keys)?.into_iter().zip(keys) {
        let question = crate::base::values::printable(&format!("{} [{}]: ", row.key, row.value));
        let typed = loop {
            let typed = prompt::ask(&ctx.out, &question, info.kind == Kind::Secret).await?;
            match check(info, &typed) {
                Ok(value) => break value,
                Err(problem) => ctx.out.warn(problem),
            }
        };
        answers.extend(typed.map(|value| (info, value)));
    }
    Ok(answers)
}

/// Returns a row for each of `keys`, with secrets masked. An invalid value gives a warning instead
/// of an error, because this listing is where people look for one.
pub fn rows(
    ctx: &Context,
    provider: &Provider,
    keys: &[&'static KeyInfo],
) -> Result<Vec<ProviderSetting>> {
    let settings = ctx.settings()?;
    let row = |info: &&'static KeyInfo| {
        let setting = declared::value_of(settings, info)
            .inspect_err(|problem| ctx.out.warn(problem))
            .ok()
            .flatten();
        let field = field(provider, info);
        let value = setting.map_or(NOT_SET.into(), |setting| {
            if field.secret {
                MASK.into()
            } else {
                setting.value
            }
        });
        ProviderSetting {
            key: field.key,
            type_: field.type_,
            value,
            secret: yes_if(field.secret),
            required: yes_if(field.required),
        }
    };
    Ok(keys.iter().map(row).collect())
}

/// Deletes a plugin's stored settings. Its prefix alone does not identify its variables: `ABX_A_`,
/// of plugin `a`, also begins those of a plugin `a-b` and may begin abx's own. Those are kept.
pub fn purge(settings: &Settings, store: &Store, id: &str) -> Result<()> {
    let prefix = declared::variable(id, "");
    let longer_prefixes: Vec<_> = store
        .ids()
        .iter()
        .map(|other| declared::variable(other, ""))
        .filter(|other| other.len() > prefix.len())
        .collect();
    let belongs_to_plugin = |name: &str| {
        name.starts_with(&prefix)
            && !declared::is_ours(name)
            && !longer_prefixes.iter().any(|other| name.starts_with(other))
    };
    settings.forget(id, belongs_to_plugin)
}
