//! Handles sandbox references of the form `provider:id`, which name a sandbox and select its
//! provider in one word. `ParsedArgs::settings` calls it before a command runs. One command uses
//! one provider, so all of its references must agree.

use std::collections::BTreeSet;

use crate::{
    args::split_provider,
    base::{Result, error},
    config::{Key, Settings},
    providers::Provider,
};

/// Adds the provider that `references` name, if any, to the setting overrides in `options`. Fails
/// if another reference or `--provider` names a different one. A reference with no prefix counts as
/// naming the provider that would otherwise be used.
pub fn choose_provider(references: &[String], options: &mut Vec<(Key, String)>) -> Result<()> {
    let mut providers = BTreeSet::new();
    let mut has_unqualified = false;
    for word in references {
        match split_provider(word) {
            (Some(provider), id) if provider.is_empty() || id.is_empty() => {
                return Err(error::reference_incomplete(word));
            }
            (Some(provider), _) => _ = providers.insert(provider.to_owned()),
            (None, _) => has_unqualified = true,
        }
    }
    let Some(provider) = providers.pop_first() else {
        return Ok(());
    };
    providers.extend(
        options
            .iter()
            .filter(|(key, _)| *key == Key::Provider)
            .map(|(_, id)| id.trim().to_owned()),
    );
    if has_unqualified {
        providers.insert(Provider::chosen_id(&Settings::load(
            options.clone(),
            drop,
        )?)?);
    }
    if let Some(other) = providers.iter().find(|other| **other != provider) {
        return Err(error::reference_conflict(provider, other));
    }
    options.push((Key::Provider, provider));
    Ok(())
}
