//! The `provider` commands, but for `provider test`.

pub mod contract;
mod describe;
mod installation;
mod settings;
mod source;

use self::installation::Candidate;
pub(crate) use self::{
    describe::{describe, isolation, limits},
    settings::rows,
};
use super::config;
use crate::{
    base::{
        Result, error, messages,
        results::{
            DefaultProvider, ProviderCheck, ProviderInstalled, ProviderList, ProviderRemoved,
            ProviderReport, ProviderSettings, ProviderUpdate,
        },
        values::Pairs,
    },
    config::{Key, Layer, Settings},
    context::Context,
    drivers,
    providers::{
        Backend, PROVIDERS, Provider,
        plugin::{
            manifest::Kind,
            receipt::{Receipt, Source},
            store::Store,
        },
    },
    ui::prompt,
};

const SUCCESS: &str = "success";

pub fn list(ctx: &Context) -> Result<ProviderList> {
    let settings = ctx.settings()?;
    let plugins = Store::new(settings)
        .map(|store| store.ids())
        .unwrap_or_default();
    let ids: Vec<String> = PROVIDERS
        .iter()
        .map(|provider| provider.id.into())
        .chain(plugins)
        .collect();
    let providers = ids
        .iter()
        .map(|id| describe::row(settings, id))
        .collect::<Result<Vec<_>>>()?;
    Ok(ProviderList {
        rows: if ctx.out.is_quiet() {
            Vec::new()
        } else {
            providers.clone()
        },
        providers,
        ids,
    })
}

pub async fn info(ctx: &Context, id: &str) -> Result<ProviderReport> {
    let provider = Provider::named(ctx.settings()?, id)?;
    let mut report = describe(ctx.settings()?, provider)?;
    if let Backend::Driver(_) = provider.backend {
        let found = drivers::protections(ctx.settings()?).await;
        report.isolation = Some(
            found
                .as_ref()
                .map_or_else(crate::base::Error::summary, isolation),
        );
        (report.limits, report.provider.protections) =
            (found.as_ref().ok().map(limits), found.ok());
    }
    Ok(report)
}

/// What the person has allowed beforehand.
pub struct Allowed {
    pub allow_unpinned: bool,
    pub allow_insecure_transport: bool,
    pub yes: bool,
}

pub struct Installation {
    pub source: String,
    pub reference: Option<String>,
    pub subdir: Option<String>,
    pub sha256: Option<String>,
    pub link: bool,
    pub force: bool,
    pub no_verify: bool,
}

pub async fn install(
    ctx: &Context,
    request: Installation,
    allowed: Allowed,
) -> Result<ProviderInstalled> {
    let source = source::parse(&request)?;
    let candidate = Candidate::fetch(ctx, source, request.sha256.as_deref(), &allowed).await?;
    let Receipt {
        id,
        version,
        trust,
        tree_sha256,
        ..
    } = candidate.receipt.clone();
    let commit = candidate.receipt.commit().into();
    candidate
        .install(ctx, &allowed, request.force, !request.no_verify)
        .await?;
    Ok(ProviderInstalled {
        status: SUCCESS.into(),
        message: messages::plugin_installed(&id, &version),
        id,
        version,
        trust,
        commit,
        tree_sha256,
    })
}

pub async fn update(
    ctx: &Context,
    id: Option<String>,
    reference: Option<String>,
    check: bool,
    allowed: Allowed,
) -> Result<Vec<ProviderUpdate>> {
    let store = Store::new(ctx.settings()?)?;
    if let Some(id) = id {
        return Ok(vec![
            update_one(ctx, receipt_of(&store, &id)?, reference, check, &allowed).await?,
        ]);
    }
    let mut outcomes = Vec::new();
    for receipt in store
        .ids()
        .iter()
        .filter_map(|id| store.receipt(id).ok()?)
        .filter(|receipt| receipt.commit().is_some())
    {
        let (id, installed) = (receipt.id.clone(), receipt.version.clone());
        outcomes.push(
            match update_one(ctx, receipt, None, check, &allowed).await {
                Ok(outcome) => outcome,
                // A signal is meant for the whole command.
                Err(error) if error.exit.is_some() => return Err(error),
                Err(error) => {
                    ctx.out.fail_part(&error);
                    ProviderUpdate {
                        id,
                        installed,
                        status: "error".into(),
                        message: Some(error.message),
                        ..Default::default()
                    }
                }
            },
        );
    }
    Ok(outcomes)
}

async fn update_one(
    ctx: &Context,
    old: Receipt,
    reference: Option<String>,
    check: bool,
    allowed: &Allowed,
) -> Result<ProviderUpdate> {
    let Source::Git(mut origin) = old.source.clone() else {
        return Err(error::plugin_not_from_git(&old.id));
    };
    let (id, installed) = (old.id.clone(), old.version.clone());
    let outcome = ProviderUpdate {
        id,
        available: installed.clone(),
        installed,
        status: "pinned".into(),
        ..Default::default()
    };
    let intact = old.verify(&Store::new(ctx.settings()?)?.root_of(&old));
    if old.trust == Receipt::PINNED && reference.is_none() {
        return intact.map(|()| outcome);
    }
    let is_moved = reference
        .as_ref()
        .is_some_and(|reference| *reference != origin.reference);
    origin.reference = reference.unwrap_or(origin.reference);
    let candidate = Candidate::fetch(ctx, Source::Git(origin), None, allowed).await?;
    let new = candidate.receipt.clone();
    if new.id != old.id {
        return Err(error::plugin_install_failed(messages::id_changed(
            old.id, new.id,
        )));
    }
    let status = match () {
        // The same files under another reference still need a new receipt, to be pinned by it.
        () if new.tree_sha256 == old.tree_sha256 && intact.is_ok() && (check || !is_moved) => {
            "up-to-date"
        }
        () if check => "available",
        () => candidate
            .install(ctx, allowed, true, true)
            .await
            .map(|()| "updated")?,
    };
    Ok(ProviderUpdate {
        status: status.into(),
        available: new.version,
        changes: new.consented.changes_since(&old.consented),
        ..outcome
    })
}

fn receipt_of(store: &Store, id: &str) -> Result<Receipt> {
    Provider::built_in(id).map_or(Ok(()), |_| Err(error::provider_built_in(id)))?;
    store
        .receipt(id)?
        .ok_or_else(|| Provider::not_found(store, id))
}

pub async fn uninstall(ctx: &Context, id: &str, purge: bool, yes: bool) -> Result<ProviderRemoved> {
    let (settings, store) = (ctx.settings()?, Store::new(ctx.settings()?)?);
    // One whose receipt is broken can be removed, and so can the data that a plain uninstall has left.
    if !(store.is_installed(id)
        || purge && crate::providers::plugin::manifest::is_id(id) && store.data(id).exists())
    {
        receipt_of(&store, id)?;
    }
    if !yes && !ctx.out.is_interactive() {
        return Err(error::plugin_consent_needed());
    }
    prompt::confirm_unless(
        yes,
        &ctx.out,
        &if purge {
            messages::confirm_purge(id)
        } else {
            messages::confirm_uninstall(id)
        },
    )
    .await?;
    let default_reset = settings.stored_in_toml(Key::Provider).as_deref() == Some(id)
        && settings.store(Key::Provider.info(), None)?;
    if purge {
        settings::purge(settings, &store, id)?;
    }
    store.lock()?.remove(id, purge)?;
    Ok(ProviderRemoved {
        status: SUCCESS.into(),
        message: messages::plugin_removed(id),
        id: id.into(),
        purged: purge,
        default_reset,
    })
}

pub async fn default(ctx: &Context, id: Option<String>, unset: bool) -> Result<DefaultProvider> {
    let info = Key::Provider.info();
    if id.is_some() || unset {
        let id = id
            .filter(|id| Some(id.as_str()) != info.default)
            .unwrap_or_default();
        config::set(ctx, info.name, Some(id))
            .await?
            .notice
            .into_iter()
            .for_each(|notice| ctx.out.warn(notice));
    }
    let settings = Settings::load(Vec::new(), drop)?;
    let source = match settings
        .get(Key::Provider)?
        .map(|setting| (setting.layer, setting.name == info.name))
    {
        Some((Layer::Environment, _)) => "env",
        Some((Layer::Stored, true)) => "config",
        Some((Layer::Project | Layer::Stored, _)) => "dotenv",
        _ => "builtin",
    };
    Ok(DefaultProvider {
        default: Provider::chosen_id(&settings)?,
        source: source.into(),
    })
}

pub async fn config(
    ctx: &Context,
    id: String,
    action: Option<String>,
    key: Option<String>,
    value: Option<String>,
) -> Result<ProviderSettings> {
    let is_action = |word: &str| settings::ACTIONS.contains(&word);
    let (id, action) = match action {
        Some(action) if is_action(&action) || !is_action(&id) => (id, action),
        Some(second) => (second, id),
        None if is_action(&id) => (Provider::chosen_id(ctx.settings()?)?, id),
        None => (id, settings::ACTIONS[0].into()),
    };
    settings::act(&ctx.for_provider(&id, Pairs::new()), &action, key, value).await
}

pub async fn doctor(
    ctx: &Context,
    id: Option<String>,
    no_handshake: bool,
) -> Result<Vec<ProviderCheck>> {
    let id = id.map_or_else(|| Provider::chosen_id(ctx.settings()?), Ok)?;
    Ok(checks(ctx, &id, no_handshake).await)
}

/// They end at the first that fails.
pub(crate) async fn checks(ctx: &Context, id: &str, no_handshake: bool) -> Vec<ProviderCheck> {
    let (ctx, id, mut checks) = (
        ctx.for_provider(id, Pairs::new()),
        id.to_owned(),
        Vec::new(),
    );
    let mut note = |check: &str, outcome: Result<String>| {
        let (status, detail) = match &outcome {
            Ok(detail) => ("ok", detail.clone()),
            Err(error) => ("fail", error.summary()),
        };
        checks.push(ProviderCheck {
            check: check.into(),
            status: status.into(),
            detail,
        });
        outcome.ok()
    };
    let examine = async {
        let provider = ctx.provider();
        let changed = provider
            .as_ref()
            .err()
            .filter(|error| error.code == error::Code::PluginDigestMismatch)
            .cloned();
        note(
            "installed",
            provider
                .clone()
                .map(|_| id.clone())
                .or_else(|error| changed.map(|_| id.clone()).ok_or(error)),
        )?;
        let plugin = provider.map(Provider::plugin);
        if let Some(digest) = plugin
            .clone()
            .map(|plugin| describe::digest(&plugin?.receipt))
            .transpose()
        {
            note("integrity", digest)?;
        }
        note(
            "config",
            ctx.service().map(|_| messages::settings_complete()),
        )?;
        if let Some(plugin) = plugin
            .ok()?
            .filter(|plugin| plugin.manifest.runtime.kind != Kind::Rest && !no_handshake)
        {
            let features = drivers::handshake(plugin, ctx.settings().ok()?, ctx.out.clone()).await;
            note("handshake", features.map(|features| features.join(", ")))?;
        }
        Some(())
    };
    examine.await;
    checks
}
