//! What a sandbox can do: by its template's installed manifest, or by its provider's features.

use std::path::Path;

use serde_yaml::Value;

use super::sandboxes::describe;
use crate::{
    Result, cli::Context, config::text_file, error, provider::Feature, results::Capabilities, say, values::SandboxRef,
};

const ALL: [&str; 5] = ["code", "files", "ports", "shell", "terminal"];
const DEFAULT: [&str; 3] = ["code", "files", "shell"];
const BY_FEATURE: [(Feature, &str); 4] = [
    (Feature::FilesRw, "files"),
    (Feature::PortsUrl, "ports"),
    (Feature::ExecRun, "shell"),
    (Feature::Pty, "terminal"),
];

pub async fn of_sandbox(ctx: &Context, sandbox: &SandboxRef) -> Result<Capabilities> {
    let (provider, detail) = (ctx.provider()?, describe(ctx, sandbox).await?);
    let mut found: Vec<&str> = if provider.capabilities_by_template {
        let names: Vec<_> = [detail.template_id, detail.alias].into_iter().flatten().collect();
        installed(&ctx.settings()?.directory()?.join("templates"), &names)?.unwrap_or_else(|| {
            ctx.out.warn(say::capabilities_assumed(names.join(", ")));
            DEFAULT.into()
        })
    } else {
        BY_FEATURE.iter().filter(|(feature, _)| provider.features.contains(feature)).map(|(_, name)| *name).collect()
    };
    found.sort_unstable();
    found.dedup();
    Ok(Capabilities { capabilities: found.into_iter().map(Into::into).collect() })
}

/// From the first manifest whose name, alias or directory is one of `names`.
fn installed(templates: &Path, names: &[String]) -> Result<Option<Vec<&'static str>>> {
    let is_named = |name: Option<&str>| names.iter().any(|wanted| Some(wanted.as_str()) == name);
    let files = walkdir::WalkDir::new(templates).sort_by_file_name().into_iter().flatten();
    for file in files.filter(|file| file.file_name() == "template.yaml") {
        let text = text_file::read(file.path());
        let manifest = text.and_then(|text| {
            serde_yaml::from_str::<Value>(&text.unwrap_or_default()).map_err(|cause| cause.to_string())
        });
        let by_content = |manifest: &Value| is_named(manifest["name"].as_str()) || is_named(manifest["alias"].as_str());
        if manifest.as_ref().is_ok_and(by_content)
            || is_named(file.path().parent().and_then(|parent| parent.file_name()?.to_str()))
        {
            let declared = manifest.and_then(|manifest| declared(&manifest));
            return declared.map(Some).map_err(|cause| error::manifest_malformed(file.path().display(), cause));
        }
    }
    Ok(None)
}

fn declared(manifest: &Value) -> Result<Vec<&'static str>, String> {
    let listed: Option<Vec<String>> =
        serde_yaml::from_value(manifest["capabilities"].clone()).map_err(|cause| format!("capabilities: {cause}"))?;
    let known = |name: &String| {
        ALL.into_iter().find(|known| known == name).ok_or_else(|| say::not_one_of(name, ALL.join(", ")))
    };
    listed.map_or(Ok(DEFAULT.into()), |listed| listed.iter().map(known).collect())
}
