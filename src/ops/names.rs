//! Named sandboxes. The name is in the sandbox's metadata, so every machine sees it.

use std::time::Duration;

use super::{
    egress::Egress,
    sandboxes::{self, Lifecycle},
    variables::Variables,
};
use crate::{
    Result,
    cli::Context,
    client::{NAME_KEY, api::types::ListedSandbox},
    error::{self, Code},
    results::NamedSandbox,
    say,
    values::{MetadataFilter, Pairs, SandboxRef, TemplateRef},
};

/// The hosts that it may reach, so that a later `up` can tell whether it has the rules asked for.
const NETWORK_KEY: &str = "abx_network";
const ROUNDS: u32 = 20;
const ROUND: Duration = Duration::from_millis(200);

/// Such a word is never a name, and so costs no lookup: Alibaba's prefix, the long runs of E2B's
/// ids and ours, and the hex digits of a UUID or a hash.
fn looks_like_an_id(word: &str) -> bool {
    let is_hex = |run: &str| run.chars().all(|c| c.is_ascii_hexdigit()) && run.contains(|c: char| c.is_ascii_digit());
    word.starts_with("sbx-") || word.split(['-', '_']).any(|run| run.len() >= 20 || run.len() >= 12 && is_hex(run))
}

/// An argument that may be the name of a sandbox. A word that is no sandbox's name is taken for an id.
pub(crate) trait Named: Sized {
    async fn resolved(self, ctx: &Context) -> Result<Self>;
}

impl Named for SandboxRef {
    async fn resolved(self, ctx: &Context) -> Result<Self> {
        // Without a service, the command itself says what is wrong.
        if looks_like_an_id(&self) || ctx.service().is_err() {
            return Ok(self);
        }
        match called(ctx, &self).await {
            // A service that cannot list has no names.
            Err(error) if error.has_status(404) => Ok(self),
            found => only(&self, &found?)?.map_or(Ok(self), id_of),
        }
    }
}

impl Named for Option<SandboxRef> {
    async fn resolved(self, ctx: &Context) -> Result<Self> {
        Ok(Vec::from_iter(self).resolved(ctx).await?.pop())
    }
}

impl Named for Vec<SandboxRef> {
    async fn resolved(self, ctx: &Context) -> Result<Self> {
        let mut ids = Self::new();
        for word in self {
            ids.push(word.resolved(ctx).await?);
        }
        Ok(ids)
    }
}

/// The oldest first.
async fn called(ctx: &Context, name: &str) -> Result<Vec<ListedSandbox>> {
    let filter: MetadataFilter = format!("{NAME_KEY}={name}").parse().map_err(error::malformed_reply)?;
    let mut found = sandboxes::listed(ctx, "running,paused", Some(&filter)).await?;
    found.sort_by_key(|sandbox| (sandbox.started_at, sandbox.sandbox_id.clone()));
    Ok(found)
}

fn only<'a>(name: &str, found: &'a [ListedSandbox]) -> Result<Option<&'a ListedSandbox>> {
    let ids: Vec<_> = found.iter().map(|sandbox| &*sandbox.sandbox_id).collect();
    if ids.len() > 1 { Err(error::name_ambiguous(name, ids.join(", "))) } else { Ok(found.first()) }
}

fn id_of(sandbox: &ListedSandbox) -> Result<SandboxRef> {
    sandbox.sandbox_id.parse().map_err(error::malformed_reply)
}

pub async fn up(
    ctx: &Context,
    name: &str,
    template: Option<TemplateRef>,
    timeout: i64,
    metadata: &Pairs,
    variables: Variables,
    egress: Egress,
) -> Result<NamedSandbox> {
    let is_name = name.len() <= 63 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && !looks_like_an_id(name);
    let name = name.parse::<SandboxRef>().ok().filter(|_| is_name);
    let name = name.ok_or_else(|| error::invalid_key_value("NAME", say::not_a_sandbox_name()))?;
    let (env, rules) = (variables.read(ctx)?, egress.allowed()?.map(|hosts| format!("only {}", hosts.join(" "))));
    let result = |id: &str, created| NamedSandbox { sandbox_id: id.into(), name: name.to_string(), created };

    let reuse = async |found: &ListedSandbox| {
        let (id, has) = (id_of(found)?, found.metadata.clone().unwrap_or_default());
        if rules.as_ref().is_some_and(|rules| has.get(NETWORK_KEY).map(|has| has.trim()) != Some(rules.trim())) {
            return Err(error::name_has_other_rules(&name));
        }
        sandboxes::connect_for(ctx, &id, timeout).await?;
        let is_its = |wanted: &str| [&found.template_id, &found.alias].iter().any(|own| own.as_deref() == Some(wanted));
        let differs = metadata.iter().any(|(key, value)| has.get(key) != Some(value));
        if differs || !env.is_empty() || template.as_ref().is_some_and(|wanted| !is_its(wanted)) {
            ctx.out.warn(say::up_options_unused(&name));
        }
        Ok(result(&id, false))
    };
    let mut known = called(ctx, &name).await?;
    // Two others may be settling which of theirs stays.
    for _ in 0..ROUNDS {
        if known.len() > 1 {
            tokio::time::sleep(ROUND).await;
            known = called(ctx, &name).await?;
        }
    }
    if let Some(found) = only(&name, &known)? {
        match reuse(found).await {
            Err(error) if error.code == Code::E2009 => {}
            outcome => return outcome,
        }
    }

    let lifecycle = Lifecycle { timeout: Some(timeout), ..Lifecycle::default() };
    let mut request = sandboxes::request(template.as_deref().unwrap_or("base"), &lifecycle, &env)?;
    let own = [(NAME_KEY, Some(&*name)), (NETWORK_KEY, rules.as_deref().map(str::trim))];
    let own = own.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.to_owned())));
    request.metadata = Some(metadata.clone().into_iter().filter(|(key, _)| key != NETWORK_KEY).chain(own).collect());
    let mine = egress.create(ctx, request).await?.sandbox_id;
    match settle(ctx, &name, &mine).await? {
        Some(other) => reuse(&other).await,
        None => Ok(result(&mine, true)),
    }
}

/// Two `up` at once both create one. The younger gives way, or the older if the younger has not
/// seen it. Returns the other's sandbox if ours has gone.
async fn settle(ctx: &Context, name: &str, mine: &str) -> Result<Option<ListedSandbox>> {
    let (mut has_yielded, mut found) = (false, Vec::new());
    for round in 0..ROUNDS {
        found = called(ctx, name).await?;
        found.retain(|sandbox| !has_yielded || sandbox.sandbox_id != mine);
        match &found[..] {
            all if !has_yielded && all.iter().all(|sandbox| sandbox.sandbox_id == mine) => return Ok(None),
            [other] if has_yielded => return Ok(Some(other.clone())),
            [oldest, ..] if !has_yielded && (oldest.sandbox_id != mine || round == ROUNDS / 2) => {
                sandboxes::remove(ctx, mine).await?;
                has_yielded = true;
            }
            _ => tokio::time::sleep(ROUND).await,
        }
    }
    only(name, &found)?.cloned().map(Some).ok_or_else(|| error::sandbox_not_found(name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ids_of_known_providers_are_no_names() {
        for id in ["sbx-1", "i7x2m9k4q1w8e5r3t6y0u", "l0123456789abcdef0123", "0b9e7c1a-52f4-4c3b-9a77-1d2e3f4a5b6c"] {
            assert!(super::looks_like_an_id(id), "{id}");
        }
        for name in ["dev", "my-long-project-name-for-tests", "build-20261225", "pr_1234-0b9e7c1a"] {
            assert!(!super::looks_like_an_id(name), "{name}");
        }
    }
}
