//! Implements `abx template init` and `abx template migrate`. Both write a project that defines a
//! template in Python or TypeScript and builds it with E2B's SDK. `init` starts from an example,
//! and `migrate` converts a Dockerfile and its TOML settings.

/// Embeds a Jinja template from `spec/scaffolds/sdk/`.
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
        dockerfile::{Origin, Recipe, Step},
        syntax_error::{self, Format},
        template_manifest::check_name,
        text_file,
        toml::parse_toml,
    },
    ui::prompt,
};

const DEFAULT_NAME: &str = "my-template";

/// Writes an example project into the new directory `path/name`.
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
    let directory = path.join(&name);
    let language = prompt::given_or_chosen(&ctx.out, language, "--language", &LANGUAGES).await?;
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
        origin: Origin::Instruction,
    }];
    let mut files = program.files(&Recipe {
        image: "e2bdev/base".into(),
        steps,
        ..Recipe::default()
    })?;
    let typescript = program.is_typescript();
    let (runner, task_file) = if typescript {
        ("npm run", "package.json")
    } else {
        ("make", "Makefile")
    };
    let readme = render(
        sdk_file!("README.md"),
        &context! { name => name.as_str(), runner, typescript },
    )?;
    files.push(("README.md".into(), Content::Text(readme)));

    // Add the two build tasks to the parent directory's Makefile or `package.json`. If that is
    // missing, is a symlink, or has the tasks for another template, the project gets its own.
    let parent_task_file = path.join(task_file);
    let existing = text_file::read(&parent_task_file)
        .map_err(|cause| error::local_file_failed(parent_task_file.display(), cause))?;
    let existing = existing.filter(|text| {
        !text.replace('\\', "").contains("e2b:build:") && !parent_task_file.is_symlink()
    });
    let (folder, task_path) = match existing {
        Some(_) => (format!("{name}/"), Path::new("..").join(task_file)),
        None => (String::new(), task_file.into()),
    };
    let content = if typescript {
        package(existing, &folder, &parent_task_file)?
    } else {
        makefile(existing, &folder)?
    };
    files.push((task_path, content));
    write_project(name, &directory, files, true)
}

/// Converts a Dockerfile and the settings in `config` to SDK code, and renames the originals to
/// `*.old`. Options override the old settings.
pub async fn migrate(
    ctx: &Context,
    mut definition: Definition,
    config: &LocalPath,
    name: Option<String>,
    language: Option<String>,
) -> Result<Project> {
    let config = definition.path.join(&**config);
    let old_settings =
        text_file::read(&config).and_then(|text| text.as_deref().map(parse_toml).transpose());
    let old_settings =
        old_settings.map_err(|cause| error::local_file_failed(config.display(), cause))?;
    if old_settings.is_none() {
        ctx.out.warn(messages::no_old_settings(config.display()));
    }
    let item = |key| {
        old_settings
            .as_ref()
            .and_then(|old_settings| old_settings.get(key))
    };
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
    definition.cmd = definition.cmd.or(text("start_cmd"));
    definition.ready_cmd = definition.ready_cmd.or(text("ready_cmd"));
    let name = check_name(
        &name
            .or(text("template_name"))
            .or(text("template_id"))
            .unwrap_or(DEFAULT_NAME.into()),
    )?;
    let recipe = definition.recipe()?;
    let language = prompt::given_or_chosen(&ctx.out, language, "--language", &LANGUAGES).await?;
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

    let replaced_files: Vec<_> = [recipe.file]
        .into_iter()
        .chain(old_settings.map(|_| config))
        .collect();
    let new_names = files.iter().map(|(file, _)| definition.path.join(file));
    let mut new_names = new_names.chain(
        replaced_files
            .iter()
            .map(|file| file.with_added_extension("old")),
    );
    if let Some(conflict) = new_names.find(|path| path.symlink_metadata().is_ok()) {
        return Err(error::old_file_in_the_way(conflict.display()));
    }
    let project = write_project(name, &definition.path, files, false)?;
    for file in replaced_files {
        std::fs::rename(&file, file.with_added_extension("old")).map_err(local_error(&file))?;
    }
    Ok(project)
}

/// Returns a Makefile with the build targets appended to the `existing` text.
fn makefile(existing: Option<String>, folder: &str) -> Result<Content> {
    let before = existing
        .map(|before| format!("{}\n\n", before.trim_end_matches('\n')))
        .unwrap_or_default();
    Ok(Content::Text(
        before + &render(sdk_file!("Makefile"), &context! { folder })?,
    ))
}

/// Returns a `package.json` with the build scripts added to the `existing` text.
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
