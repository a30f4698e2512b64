//! Lists the values that shell completion offers for an argument: config keys, providers, sandboxes
//! or templates. The last two come from the provider, so the parent module calls this with a
//! timeout.

use crate::{
    args::Suggestions,
    base::Result,
    client::NAME_KEY,
    config::KEYS,
    context::Context,
    ops::template::remote,
    providers::{PROVIDERS, plugin::store::Store},
};

/// A word and its description.
pub(crate) type Candidate = (String, String);

/// Returns the candidates of one kind, sorted and without duplicates.
pub(crate) async fn list(ctx: &Context, kind: Suggestions) -> Result<Vec<Candidate>> {
    let mut found = match kind {
        Suggestions::Files => Vec::new(),
        Suggestions::Settings => KEYS
            .iter()
            .map(|key| (key.name.into(), key.help.get().into()))
            .collect(),
        Suggestions::Providers => {
            let plugins = Store::new(ctx.settings()?)?
                .ids()
                .into_iter()
                .map(|id| (id, String::new()));
            PROVIDERS
                .iter()
                .map(|provider| (provider.id.into(), provider.about.get().into()))
                .chain(plugins)
                .collect()
        }
        Suggestions::Sandboxes => sandboxes(ctx).await?,
        Suggestions::Templates => template_names(ctx).await?,
    };
    // Keep only words with no shell metacharacters. A remote service may have chosen them, and a
    // shell may insert one into the command line unquoted.
    let is_shell_safe = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    found.retain(|(word, _)| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric()) && word.chars().all(is_shell_safe)
    });
    found.sort();
    found.dedup_by(|a, b| a.0 == b.0);
    Ok(found)
}

/// Returns the names and ids of running and paused sandboxes, each described by its template. It
/// reads only the first page, which has the newest.
async fn sandboxes(ctx: &Context) -> Result<Vec<Candidate>> {
    let api = &ctx.service()?.api;
    let page = api
        .list_sandboxes(None, None, None, None, None, Some("running,paused"), None)
        .await?
        .into_inner();
    let words = page.into_iter().flat_map(|sandbox| {
        let name = sandbox
            .metadata
            .and_then(|mut metadata| metadata.remove(NAME_KEY));
        let template = sandbox.alias.or(sandbox.template_id).unwrap_or_default();
        name.into_iter()
            .chain([sandbox.sandbox_id])
            .map(move |word| (word, template.clone()))
    });
    Ok(words.collect())
}

/// Returns the aliases and ids of the provider's templates.
async fn template_names(ctx: &Context) -> Result<Vec<Candidate>> {
    let listed = remote::choices(ctx).await?;
    let names = listed.iter().flat_map(|template| {
        let aliases = template
            .get("aliases")
            .and_then(|aliases| aliases.as_array());
        aliases
            .into_iter()
            .flatten()
            .chain(template.get("templateID"))
    });
    Ok(names
        .filter_map(|name| Some((name.as_str()?.into(), String::new())))
        .collect())
}
