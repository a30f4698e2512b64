//! Resolves a sandbox's name to its id. Commands do this for each argument that refers to a
//! sandbox. `abx up` stores the name in the sandbox's metadata, so every machine sees it.

use super::lifecycle;
use crate::{
    base::{
        Result,
        error::{self, Code},
        values::{MetadataFilter, SandboxRef},
    },
    client::{NAME_KEY, api::types::ListedSandbox},
    context::Context,
};

/// Whether `word` has the form of an id: Alibaba's `sbx-` prefix, a long run of characters as in
/// E2B's and abx's ids, or the hex digits of a UUID or a hash. Such a word is never a name, so it
/// needs no lookup.
pub(super) fn looks_like_an_id(word: &str) -> bool {
    let is_hex = |run: &str| {
        run.chars().all(|c| c.is_ascii_hexdigit()) && run.contains(|c: char| c.is_ascii_digit())
    };
    word.starts_with("sbx-")
        || word
            .split(['-', '_'])
            .any(|run| run.len() >= 20 || run.len() >= 12 && is_hex(run))
}

/// An argument that may be the name of a sandbox.
pub(crate) trait ResolveName: Sized {
    /// Replaces each name with its sandbox's id. A word that is no sandbox's name is taken for an
    /// id.
    async fn resolved(self, ctx: &Context) -> Result<Self>;
}

impl ResolveName for SandboxRef {
    async fn resolved(self, ctx: &Context) -> Result<Self> {
        // If the service cannot be set up, leave it to the command itself to report why.
        if looks_like_an_id(&self) || ctx.service().is_err() {
            return Ok(self);
        }
        match find_by_name(ctx, &self).await {
            // A service that cannot list sandboxes cannot have named ones.
            Err(error) if error.has_status(404) => Ok(self),
            found => at_most_one(&self, &found?)?.map_or(Ok(self), id_of),
        }
    }
}

impl ResolveName for Option<SandboxRef> {
    async fn resolved(self, ctx: &Context) -> Result<Self> {
        Ok(Vec::from_iter(self).resolved(ctx).await?.pop())
    }
}

impl ResolveName for Vec<SandboxRef> {
    async fn resolved(self, ctx: &Context) -> Result<Self> {
        let mut ids = Self::new();
        for word in self {
            ids.push(word.resolved(ctx).await?);
        }
        Ok(ids)
    }
}

/// Returns the sandboxes that have this name, the oldest first.
pub(super) async fn find_by_name(ctx: &Context, name: &str) -> Result<Vec<ListedSandbox>> {
    let filter: MetadataFilter = format!("{NAME_KEY}={name}")
        .parse()
        .map_err(error::malformed_reply)?;
    let mut found = lifecycle::listed(ctx, "running,paused", Some(&filter)).await?;
    // The list may be out of date, and show a killed sandbox beside the one that replaced it.
    if found.len() > 1 {
        for sandbox in std::mem::take(&mut found) {
            if !lifecycle::describe(ctx, &id_of(&sandbox)?)
                .await
                .is_err_and(|error| error.code == Code::SandboxNotFound)
            {
                found.push(sandbox);
            }
        }
    }
    found.sort_by_key(|sandbox| (sandbox.started_at, sandbox.sandbox_id.clone()));
    Ok(found)
}

/// Returns the id of the sandbox that has this name, if any. A word that cannot be a name is not looked up.
pub(crate) async fn existing(ctx: &Context, name: &str) -> Result<Option<SandboxRef>> {
    if name.parse::<SandboxRef>().is_err() {
        return Ok(None);
    }
    for sandbox in find_by_name(ctx, name).await? {
        // The list may still show a sandbox that has been killed.
        let id = id_of(&sandbox)?;
        match lifecycle::describe(ctx, &id).await {
            Err(error) if error.code == Code::SandboxNotFound => {}
            described => return described.map(|_| Some(id)),
        }
    }
    Ok(None)
}

/// Returns the only sandbox in `found`, if any. Several make `name` ambiguous, which is an error.
pub(super) fn at_most_one<'a>(
    name: &str,
    found: &'a [ListedSandbox],
) -> Result<Option<&'a ListedSandbox>> {
    let ids: Vec<_> = found.iter().map(|sandbox| &*sandbox.sandbox_id).collect();
    if ids.len() > 1 {
        Err(error::name_ambiguous(name, ids.join(", ")))
    } else {
        Ok(found.first())
    }
}

pub(super) fn id_of(sandbox: &ListedSandbox) -> Result<SandboxRef> {
    sandbox.sandbox_id.parse().map_err(error::malformed_reply)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ids_of_known_providers_are_no_names() {
        for id in [
            "sbx-1",
            "i7x2m9k4q1w8e5r3t6y0u",
            "l0123456789abcdef0123",
            "0b9e7c1a-52f4-4c3b-9a77-1d2e3f4a5b6c",
        ] {
            assert!(super::looks_like_an_id(id), "{id}");
        }
        for name in [
            "dev",
            "my-long-project-name-for-tests",
            "build-20261225",
            "pr_1234-0b9e7c1a",
        ] {
            assert!(!super::looks_like_an_id(name), "{name}");
        }
    }
}
