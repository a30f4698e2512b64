//! Installs a provider plugin, for `provider install` and `provider update`. The steps are to fetch
//! its files, check its manifest, ask for consent and try a staged copy. Only then is an installed
//! version replaced, so a failure leaves it as it was.

use super::{Allowed, describe, source};
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        messages,
        values::printable,
    },
    context::Context,
    drivers,
    formats::text_file::Decoded,
    providers::{
        Provider,
        plugin::{
            Plugin, git,
            manifest::{FILE_NAME, Kind, Manifest},
            receipt::{Receipt, Source},
            store::Store,
            tree::Tree,
        },
    },
    ui::{prompt, signals::Signals},
};

/// A plugin that has been fetched and checked, but not installed.
pub struct Candidate {
    pub receipt: Receipt,
    manifest: Manifest,
    tree: Tree,
}

impl Candidate {
    /// Reads the plugin's files and checks its manifest. If `digest` is given, the files must match
    /// it.
    pub async fn fetch(
        ctx: &Context,
        mut source: Source,
        digest: Option<&str>,
        allowed: &Allowed,
    ) -> Result<Self> {
        let tree = match &mut source {
            Source::Git(origin) => {
                let protocol = source::protocol(&origin.url, allowed.allow_insecure_transport)?;
                let _progress = ctx.out.activity(messages::downloading(&origin.url));
                let (tree, commit) = Signals::listen()?
                    .race(git::fetch(origin, &protocol))
                    .await?;
                origin.commit = commit;
                tree
            }
            // Read the manifest first, so that a directory that is not a plugin is not read in
            // full.
            Source::Local { path } => Manifest::read(path)
                .and_then(|_| Tree::of_source(path).map_err(error::plugin_install_failed))?,
            Source::Link { path } => {
                let mut tree = Tree::default();
                std::fs::read(path.join(FILE_NAME))
                    .into_iter()
                    .for_each(|text| tree.insert(FILE_NAME.into(), false, text));
                tree
            }
        };
        let bytes = tree
            .file(FILE_NAME)
            .ok_or_else(|| error::plugin_manifest_missing(&source))?;
        let text = Decoded::from_bytes(bytes)
            .and_then(Decoded::into_exact)
            .map_err(error::plugin_manifest_invalid)?;
        let manifest = Manifest::parse(&text)?;
        let receipt = Receipt::new(&manifest, &tree, source, digest.is_some());
        if digest.is_some_and(|digest| {
            receipt.is_link()
                || !digest
                    .trim()
                    .trim_start_matches("sha256:")
                    .eq_ignore_ascii_case(&receipt.tree_sha256)
        }) {
            return Err(error::plugin_digest_differs(
                describe::digest(&receipt).unwrap_or_else(|| "-".into()),
            ));
        }
        manifest.check_requirements()?;
        Ok(Self {
            receipt,
            manifest,
            tree,
        })
    }

    /// Gets the user's consent and installs the plugin. `replaces` allows overwriting an installed
    /// version, and `verifies` tries the plugin first.
    pub async fn install(
        self,
        ctx: &Context,
        allowed: &Allowed,
        replaces: bool,
        verifies: bool,
    ) -> Result<()> {
        let store = Store::new(ctx.settings()?)?;
        let id = self.receipt.id.clone();
        let will_prompt = !allowed.yes && ctx.out.is_interactive();
        if self.receipt.is_link() && !allowed.yes {
            return Err(error::plugin_consent_needed());
        }
        if self.receipt.trust == Receipt::UNPINNED && !allowed.allow_unpinned && !will_prompt {
            return Err(error::plugin_unpinned(
                self.receipt.commit().unwrap_or_default(),
            ));
        }
        let check_id_available = || match store.is_installed(&id) {
            true if !replaces => Err(error::plugin_exists(&id)),
            false if Provider::built_in(&id).is_some() => Err(error::provider_built_in(&id)),
            _ => Ok(()),
        };
        check_id_available()?;
        if !allowed.yes {
            let summary = self.summary(store.receipt(&id).ok().flatten());
            // The user must see the summary before the prompt, so print it even under `--quiet`.
            if will_prompt {
                ctx.out.print_to_stderr(&summary)
            } else {
                ctx.out.status(&summary)
            }
        }
        if !(allowed.yes
            || will_prompt && prompt::agrees(&ctx.out, &messages::confirm_install(&id)).await?)
        {
            return Err(error::plugin_consent_needed());
        }
        // Check the id again under the lock, because another process may have taken it meanwhile.
        let locked = store.lock()?;
        check_id_available()?;
        let Self {
            receipt,
            manifest,
            tree,
        } = self;
        let plugin = Plugin {
            root: locked.stage(&receipt, &tree)?,
            data: store.data(&id),
            manifest,
            receipt,
        };
        if verifies
            && let Err(error) = Signals::listen()?
                .race(verify_staged(ctx, Box::leak(Box::new(plugin))))
                .await
        {
            drivers::stop_plugins().await;
            locked.prune(&id);
            return Err(error);
        }
        locked.commit(&id)
    }

    /// Returns the text that the user consents to: what the plugin is, what it asks for, and what
    /// has changed since the `old` receipt.
    fn summary(&self, old: Option<Receipt>) -> String {
        let Self {
            receipt, manifest, ..
        } = self;
        let fields = manifest.config.fields.iter().map(|(key, field)| {
            let variables: String = field.env.iter().map(|name| format!(" ${name}")).collect();
            format!(
                "{}{variables}",
                if field.secret {
                    messages::marked_secret(key)
                } else {
                    key.clone()
                }
            )
        });
        let consent = &receipt.consented;
        let inherit = receipt.consented.inherit.join(", ");
        let changes = old
            .map(|old| consent.changes_since(&old.consented).join(", "))
            .unwrap_or_default();
        // The order must match the labels in `messages::consent_labels`.
        let values = [
            format!("{} {}", receipt.id, receipt.version),
            format!(
                "{} {}",
                receipt.source,
                receipt.commit().unwrap_or_default()
            ),
            describe::digest(receipt).unwrap_or_default(),
            describe::runtime(receipt),
            consent.features.join(", "),
            describe::security(&consent.security),
            fields.collect::<Vec<_>>().join(", "),
            if inherit.is_empty() {
                inherit
            } else {
                messages::inherit_warning(inherit)
            },
            receipt.trust.clone(),
            changes,
        ];
        let labels = messages::consent_labels();
        let facts = labels
            .split('|')
            .zip(values)
            .filter(|(_, value)| !value.is_empty());
        let lines: String = facts
            .map(|(label, value)| format!("{label}: {}\n", printable(&value)))
            .collect();
        lines + &messages::plugin_has_your_rights()
    }
}

/// Checks that a staged plugin starts and completes the handshake; a REST plugin has none. A plugin
/// that lacks settings only gets a warning, because they can be set only once it is installed.
async fn verify_staged(ctx: &Context, plugin: &'static Plugin) -> Result<()> {
    if let Err(missing) = plugin.resolve(ctx.settings()?) {
        ctx.out
            .warn(format_args!("{missing}. {}", missing.suggestion));
    } else if plugin.manifest.runtime.kind != Kind::Rest {
        drivers::handshake(plugin, ctx.settings()?, ctx.out.clone())
            .await
            .map_err(|cause: Error| match cause.code {
                Code::PluginIncompatible => cause,
                _ => error::plugin_install_failed(format_args!(
                    "[{}] {cause}",
                    cause.code.info().name
                ))
                .quoting(cause.quoted),
            })?;
    }
    Ok(())
}
