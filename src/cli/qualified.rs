//! `provider:id`, which names a sandbox and chooses its provider in one word.

use std::collections::BTreeSet;

use crate::{
    args::split_provider,
    base::{Result, error},
    config::{Key, Settings},
    providers::Provider,
};

/// Adds the provider that these references name to the options, unless something contradicts it.
pub fn choose_provider(references: &[String], options: &mut Vec<(Key, String)>) -> Result<()> {
    let (mut named, mut has_bare) = (BTreeSet::new(), false);
    for word in references {
        match split_provider(word) {
            (Some(provider), id) if provider.is_empty() || id.is_empty() => {
                return Err(error::reference_incomplete(word));
            }
            (Some(provider), _) => _ = named.insert(provider.to_owned()),
            (None, _) => has_bare = true,
        }
    }
    let Some(provider) = named.pop_first() else {
        return Ok(());
    };
    named.extend(
        options
            .iter()
            .filter(|(key, _)| *key == Key::Provider)
            .map(|(_, id)| id.trim().to_owned()),
    );
    if has_bare {
        named.insert(Provider::chosen_id(&Settings::load(
            options.clone(),
            drop,
        )?)?);
    }
    if let Some(other) = named.iter().find(|other| **other != provider) {
        return Err(error::reference_conflict(provider, other));
    }
    options.push((Key::Provider, provider));
    Ok(())
}
