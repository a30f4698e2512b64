//! Reports what a sandbox can do, for the `capabilities` command. Depending on the provider, the
//! answer comes from the locally installed manifest of the sandbox's template, or from the
//! provider's own list of features.

use std::path::Path;

use super::lifecycle::describe;
use crate::{
    base::{Result, messages, results::Capabilities, values::SandboxRef},
    context::Context,
    formats::template_manifest::{Capability, FILE_NAMES, Manifest},
    providers::Feature,
};

/// What a template is assumed to offer if no installed manifest lists its capabilities.
const DEFAULT: [Capability; 3] = [Capability::Code, Capability::Files, Capability::Shell];
/// The capability that each feature of a provider implies.
const BY_FEATURE: [(Feature, Capability); 4] = [
    (Feature::FilesRw, Capability::Files),
    (Feature::PortsUrl, Capability::Ports),
    (Feature::ExecRun, Capability::Shell),
    (Feature::Pty, Capability::Terminal),
];

/// Returns the names of the sandbox's capabilities, sorted.
pub async fn of_sandbox(ctx: &Context, sandbox: &SandboxRef) -> Result<Capabilities> {
    let provider = ctx.provider()?;
    let detail = describe(ctx, sandbox).await?;
    let found: Vec<_> = if provider.capabilities_by_template {
        let names: Vec<_> = [detail.template_id, detail.alias]
            .into_iter()
            .flatten()
            .collect();
        let manifest =
            find_installed_manifest(&ctx.settings()?.directory()?.join("templates"), &names)?;
        if manifest.is_none() {
            ctx.out
                .warn(messages::capabilities_assumed(names.join(", ")));
        }
        manifest
            .and_then(|manifest| manifest.capabilities)
            .unwrap_or(DEFAULT.into())
    } else {
        BY_FEATURE
            .iter()
            .filter(|(feature, _)| provider.has(*feature))
            .map(|pair| pair.1)
            .collect()
    };
    let names: std::collections::BTreeSet<_> = found
        .iter()
        .map(|one| format!("{one:?}").to_lowercase())
        .collect();
    Ok(Capabilities {
        capabilities: names.into_iter().collect(),
    })
}

/// Returns the first manifest under `templates` whose name, alias or directory is one of `names`. A
/// malformed manifest is an error only if it might be the wanted one.
fn find_installed_manifest(templates: &Path, names: &[String]) -> Result<Option<Manifest>> {
    let files = walkdir::WalkDir::new(templates)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    for file in files.filter(|file| FILE_NAMES.iter().any(|name| file.file_name() == *name)) {
        let path = file.path();
        let manifest = Manifest::read(file.path(), file.path().display());
        let is_named = |name: &String| {
            path.parent().is_some_and(|parent| parent.ends_with(name))
                || manifest.as_ref().map_or_else(
                    |_| declared_name(path).as_ref() == Some(name),
                    |manifest| manifest.answers_to(name),
                )
        };
        if names.iter().any(is_named) {
            return manifest.map(Some);
        }
    }
    Ok(None)
}

/// Reads only the `name` key, from a file that is not a valid manifest.
fn declared_name(path: &Path) -> Option<String> {
    let document: serde_yaml::Value =
        crate::formats::yaml::parse(&crate::formats::text_file::read(path).ok()??).ok()?;
    document["name"].as_str().map(Into::into)
}
