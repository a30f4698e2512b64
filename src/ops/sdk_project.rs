//! `template init`: a template that is defined in code and built with an SDK.

use std::path::{Path, PathBuf};

use minijinja::context;
use serde_json::{Map, Value, json};

use super::{
    manifest::check_name,
    scaffold::{Content, render, write_project},
};
use crate::{
    Result,
    cli::{Context, prompt},
    config::text_file,
    error,
    results::Project,
    say,
    values::LocalPath,
};

macro_rules! sdk_file {
    ($name:literal) => {
        include_str!(concat!("../../spec/scaffolds/sdk/", $name, ".j2"))
    };
}

const DEFAULT_NAME: &str = "my-template";
const LANGUAGES: [&str; 3] = ["typescript", "python-sync", "python-async"];

pub async fn init(ctx: &Context, path: &LocalPath, name: Option<String>, language: Option<String>) -> Result<Project> {
    let name = match name {
        Some(name) => name,
        None if ctx.out.is_interactive() => Some(prompt::ask(&ctx.out, &say::ask_name(DEFAULT_NAME), false).await?)
            .filter(|typed| !typed.is_empty())
            .unwrap_or(DEFAULT_NAME.into()),
        None => return Err(error::nobody_to_ask("--name")),
    };
    let name = check_name(&name)?;
    let (directory, language) =
        (path.join(&name), prompt::given_or_chosen(&ctx.out, language, "--language", &LANGUAGES).await?);
    if directory.symlink_metadata().is_ok() {
        return Err(error::project_exists(directory.display()));
    }

    let typescript = language == "typescript";
    let (builder, runner) = (
        if language == "python-async" { "AsyncTemplate" } else { "Template" },
        if typescript { "npm run" } else { "make" },
    );
    let file = |file: &str, template, alias: &str| {
        Ok((
            PathBuf::from(file),
            render(template, &context! { name => name.as_str(), alias, builder, runner, typescript })?,
        ))
    };
    let (definition, build, [dev, prod], tasks) = match typescript {
        true => (
            ("template.ts", sdk_file!("template.ts")),
            sdk_file!("build.ts"),
            ["build.dev.ts", "build.prod.ts"],
            "package.json",
        ),
        false => (
            ("template.py", sdk_file!("template.py")),
            sdk_file!("build.py"),
            ["build_dev.py", "build_prod.py"],
            "Makefile",
        ),
    };
    let files = [
        file(definition.0, definition.1, &name),
        file(dev, build, &format!("{name}-dev")),
        file(prod, build, &name),
        file("README.md", sdk_file!("README.md"), &name),
    ];
    let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;

    // The parent's own file gets the two tasks, unless it has them for another template already.
    let outer = path.join(tasks);
    let existing = text_file::read(&outer).map_err(|cause| error::local_file_failed(outer.display(), cause))?;
    let existing = existing.filter(|text| !text.replace('\\', "").contains("e2b:build:") && !outer.is_symlink());
    let (folder, place) = match existing {
        Some(_) => (format!("{name}/"), Path::new("..").join(tasks)),
        None => (String::new(), tasks.into()),
    };
    let content = if typescript { package(existing, &folder, &outer)? } else { makefile(existing, &folder)? };
    files.push((place, content));
    write_project(name, &directory, files, true)
}

fn makefile(existing: Option<String>, folder: &str) -> Result<Content> {
    Ok(match (existing, render(sdk_file!("Makefile"), &context! { folder })?) {
        (Some(before), Content::Text(targets)) => {
            Content::Text(format!("{}\n\n{targets}", before.trim_end_matches('\n')))
        }
        (_, targets) => targets,
    })
}

fn package(existing: Option<String>, folder: &str, path: &Path) -> Result<Content> {
    let malformed = |cause: String| error::local_file_failed(path.display(), cause);
    let mut package: Map<String, Value> =
        serde_json::from_str(existing.as_deref().unwrap_or("{}")).map_err(|cause| malformed(cause.to_string()))?;
    let scripts = package
        .entry("scripts")
        .or_insert(json!({}))
        .as_object_mut()
        .ok_or_else(|| malformed(say::not_a_table("scripts")))?;
    for stage in ["dev", "prod"] {
        scripts.insert(format!("e2b:build:{stage}"), format!("npx tsx {folder}build.{stage}.ts").into());
    }
    Ok(Content::Text(format!("{:#}\n", Value::from(package))))
}
