//! The operations behind the `provider` commands, which the generated command line calls. A
//! provider is a backend that supplies sandboxes, and is either built in or an installed plugin. A
//! plugin's receipt records its source, the digest of its files and what the user consented to.
//! `provider test` is in [`contract`].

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
        Backend, DriverId, PROVIDERS, Provider,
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
        .filter(|id| !plugins.contains(id))
        .chain(plugins.clone())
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

/// Describes a provider. For a built-in driver, it also reports the isolation and limits available
/// on this machine.
pub async fn info(ctx: &Context, id: &str) -> Result<ProviderReport> {
    let provider = Provider::named(ctx.settings()?, id)?;
    let mut report = describe(ctx.settings()?, provider)?;
    if let Backend::Driver(DriverId::Container) = provider.backend {
        let engine = drivers::describe_engine().await;
        report.isolation = Some(engine.unwrap_or_else(|cause| cause.summary()));
    }
    if let Backend::Driver(DriverId::Local) = provider.backend {
        let protections = drivers::protections(ctx.settings()?).await;
        report.isolation = Some(
            protections
                .as_ref()
                .map_or_else(crate::base::Error::summary, isolation),
        );
        report.limits = protections.as_ref().ok().map(limits);
        report.provider.protections = protections.ok();
    }
    Ok(report)
}

/// What the user has allowed in advance, with command-line flags.
pub struct Allowed {
    pub allow_unpinned: bool,
    pub allow_insecure_transport: bool,
    pub yes: bool,
}

/// The arguments of `provider install`.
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

/// Updates plugin `id`, or else every plugin that came from git. In the second case, one plugin's
/// failure does not stop the others. With `check`, nothing is installed.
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
        let id = receipt.id.clone();
        let installed = receipt.version.clone();
        outcomes.push(
            match update_one(ctx, receipt, None, check, &allowed).await {
                Ok(outcome) => outcome,
                // An error with its own exit status means a signal, which stops the whole command.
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

/// Fetches a plugin's source again and installs it if it differs. A pinned plugin is only verified,
/// unless a new `reference` is given.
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
    let id = old.id.clone();
    let installed = old.version.clone();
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
    let reference_changed = reference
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
        // If the reference changed, install even identical files, because the receipt must record
        // the new reference to pin the plugin to it.
        () if new.tree_sha256 == old.tree_sha256
            && intact.is_ok()
            && (check || !reference_changed) =>
        {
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

/// Returns an installed plugin's receipt. Fails for a built-in or unknown provider.
fn receipt_of(store: &Store, id: &str) -> Result<Receipt> {
    if Provider::built_in(id).is_some() && !store.is_installed(id) {
        return Err(error::provider_built_in(id));
    }
    store
        .receipt(id)?
        .ok_or_else(|| Provider::not_found(store, id))
}

pub async fn uninstall(ctx: &Context, id: &str, purge: bool, yes: bool) -> Result<ProviderRemoved> {
    let settings = ctx.settings()?;
    let store = Store::new(ctx.settings()?)?;
    // Call `receipt_of` only when there is nothing to remove, for its error. A plugin with a broken
    // receipt can then still be removed, as can the data that an uninstall without `--purge` left.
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

/// Sets or clears the default provider if asked to, and then reports the default and its source.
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

/// Runs `provider config`. The provider's id and the action may come in either order. An action
/// alone applies to the selected provider, and an id alone lists its settings.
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

/// Checks a provider's installation, integrity, settings and handshake, for `provider doctor` and
/// `doctor`. The list ends at the first check that fails.
pub(crate) async fn checks(ctx: &Context, id: &str, no_handshake: bool) -> Vec<ProviderCheck> {
    let ctx = ctx.for_provider(id, Pairs::new());
    let id = id.to_owned();
    let mut checks = Vec::new();
    let mut record = |check: &str, outcome: Result<String>| {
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
    let run_checks = async {
        let provider = ctx.provider();
        // A plugin whose files have changed is still installed, so report that under "integrity".
        let digest_mismatch = provider
            .as_ref()
            .err()
            .filter(|error| error.code == error::Code::PluginDigestMismatch)
            .cloned();
        record(
            "installed",
            provider
                .clone()
                .map(|_| id.clone())
                .or_else(|error| digest_mismatch.map(|_| id.clone()).ok_or(error)),
        )?;
        let plugin = provider.map(Provider::plugin);
        if let Some(digest) = plugin
            .clone()
            .map(|plugin| describe::digest(&plugin?.receipt))
            .transpose()
        {
            record("integrity", digest)?;
        }
        record(
            "config",
            ctx.service().map(|_| messages::settings_complete()),
        )?;
        if let Some(plugin) = plugin
            .ok()?
            .filter(|plugin| plugin.manifest.runtime.kind != Kind::Rest && !no_handshake)
        {
            let features = drivers::handshake(plugin, ctx.settings().ok()?, ctx.out.clone()).await;
            record("handshake", features.map(|features| features.join(", ")))?;
        }
        Some(())
    };
    run_checks.await;
    checks
}
