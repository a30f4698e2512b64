//! `template init` and `template migrate`: a template that is defined in code and built with an SDK.

macro_rules! sdk_file {
    ($name:literal) => {
        include_str!(concat!("../../../../spec/scaffolds/sdk/", $name, ".j2"))
    };
}

mod code;

use std::path::Path;

use minijinja::context;
use serde_json::{Map, Value, json};
use toml_edit::Item;

use self::code::{LANGUAGES, Program};
use super::{
    hosted_build::Definition,
    scaffold::{Content, render, write_project},
};
use crate::{
    base::{Result, error, local_error, messages, results::Project, values::LocalPath},
    context::Context,
    formats::{
        dockerfile::{Recipe, Step},
        syntax_error::{self, Format},
        template_manifest::check_name,
        text_file,
        toml::parse_toml,
    },
    ui::prompt,
};

const DEFAULT_NAME: &str = "my-template";

pub async fn init(
    ctx: &Context,
    path: &LocalPath,
    name: Option<String>,
    language: Option<String>,
) -> Result<Project> {
    let name = match name {
        Some(name) => name,
        None if ctx.out.is_interactive() => {
            Some(prompt::ask(&ctx.out, &messages::ask_name(DEFAULT_NAME), false).await?)
                .filter(|typed| !typed.is_empty())
                .unwrap_or(DEFAULT_NAME.into())
        }
        None => return Err(error::nobody_to_ask("--name")),
    };
    let name = check_name(&name)?;
    let (directory, language) = (
        path.join(&name),
        prompt::given_or_chosen(&ctx.out, language, "--language", &LANGUAGES).await?,
    );
    if directory.symlink_metadata().is_ok() {
        return Err(error::project_exists(directory.display()));
    }

    let program = Program {
        name: &name,
        language: &language,
        cpu: None,
        memory: None,
    };
    let steps = vec![Step {
        kind: "RUN",
        args: vec![format!("echo Hello from {name}")],
        line: 0,
    }];
    let mut files = program.files(&Recipe {
        image: "e2bdev/base".into(),
        steps,
        ..Recipe::default()
    })?;
    let typescript = program.is_typescript();
    let (runner, tasks) = if typescript {
        ("npm run", "package.json")
    } else {
        ("make", "Makefile")
    };
    let readme = render(
        sdk_file!("README.md"),
        &context! { name => name.as_str(), runner, typescript },
    )?;
    files.push(("README.md".into(), Content::Text(readme)));

    // The parent's own file gets the two tasks, unless it has them for another template already.
    let outer = path.join(tasks);
    let existing = text_file::read(&outer)
        .map_err(|cause| error::local_file_failed(outer.display(), cause))?;
    let existing = existing
        .filter(|text| !text.replace('\\', "").contains("e2b:build:") && !outer.is_symlink());
    let (folder, place) = match existing {
        Some(_) => (format!("{name}/"), Path::new("..").join(tasks)),
        None => (String::new(), tasks.into()),
    };
    let content = if typescript {
        package(existing, &folder, &outer)?
    } else {
        makefile(existing, &folder)?
    };
    files.push((place, content));
    write_project(name, &directory, files, true)
}

pub async fn migrate(
    ctx: &Context,
    mut definition: Definition,
    config: &LocalPath,
    name: Option<String>,
    language: Option<String>,
) -> Result<Project> {
    let config = definition.path.join(&**config);
    let old = text_file::read(&config).and_then(|text| text.as_deref().map(parse_toml).transpose());
    let old = old.map_err(|cause| error::local_file_failed(config.display(), cause))?;
    if old.is_none() {
        ctx.out.warn(messages::no_old_settings(config.display()));
    }
    let item = |key| old.as_ref().and_then(|old| old.get(key));
    let text = |key| item(key).and_then(Item::as_str).map(str::to_owned);
    let number = |key| {
        let Some(item) = item(key) else {
            return Ok(None);
        };
        let number = item
            .as_integer()
            .or_else(|| item.as_str()?.trim().parse().ok());
        let problem = || {
            format!(
                "{key}: {}",
                messages::not_an_integer(item.to_string().trim())
            )
        };
        number
            .map(Some)
            .ok_or_else(|| error::local_file_failed(config.display(), problem()))
    };
    definition.dockerfile = definition
        .dockerfile
        .or(text("dockerfile").map(|file| LocalPath(file.into())));
    (definition.cmd, definition.ready_cmd) = (
        definition.cmd.or(text("start_cmd")),
        definition.ready_cmd.or(text("ready_cmd")),
    );
    let name = check_name(
        &name
            .or(text("template_name"))
            .or(text("template_id"))
            .unwrap_or(DEFAULT_NAME.into()),
    )?;
    let (recipe, language) = (
        definition.recipe()?,
        prompt::given_or_chosen(&ctx.out, language, "--language", &LANGUAGES).await?,
    );
    let cpu = if definition.cpu_count.is_some() {
        definition.cpu_count
    } else {
        number("cpu_count")?
    };
    let memory = if definition.memory_mb.is_some() {
        definition.memory_mb
    } else {
        number("memory_mb")?
    };
    let files = Program {
        name: &name,
        language: &language,
        cpu,
        memory,
    }
    .files(&recipe)?;

    let retired: Vec<_> = [recipe.file]
        .into_iter()
        .chain(old.map(|_| config))
        .collect();
    let new_names = files.iter().map(|(file, _)| definition.path.join(file));
    let mut new_names =
        new_names.chain(retired.iter().map(|file| file.with_added_extension("old")));
    if let Some(taken) = new_names.find(|path| path.symlink_metadata().is_ok()) {
        return Err(error::old_file_in_the_way(taken.display()));
    }
    let project = write_project(name, &definition.path, files, false)?;
    for file in retired {
        std::fs::rename(&file, file.with_added_extension("old")).map_err(local_error(&file))?;
    }
    Ok(project)
}

fn makefile(existing: Option<String>, folder: &str) -> Result<Content> {
    let before = existing
        .map(|before| format!("{}\n\n", before.trim_end_matches('\n')))
        .unwrap_or_default();
    Ok(Content::Text(
        before + &render(sdk_file!("Makefile"), &context! { folder })?,
    ))
}

fn package(existing: Option<String>, folder: &str, path: &Path) -> Result<Content> {
    let malformed = |cause: String| error::local_file_failed(path.display(), cause);
    let text = existing.as_deref().unwrap_or("{}");
    let mut package: Map<String, Value> = serde_json::from_str(text).map_err(|cause| {
        malformed(syntax_error::explain(
            Format::Json,
            text,
            cause.line(),
            &cause.to_string(),
        ))
    })?;
    let scripts = package
        .entry("scripts")
        .or_insert(json!({}))
        .as_object_mut()
        .ok_or_else(|| malformed(messages::not_a_table("scripts")))?;
    for stage in ["dev", "prod"] {
        scripts.insert(
            format!("e2b:build:{stage}"),
            format!("npx tsx {folder}build.{stage}.ts").into(),
        );
    }
    Ok(Content::Text(format!("{:#}\n", Value::from(package))))
}
