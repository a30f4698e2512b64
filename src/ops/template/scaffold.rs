//! Implements `abx template scaffold`, which writes a new template project. The project comes from
//! a built-in starter (a "case"), from another template, or from a description that `generate`
//! gives to a language model. Other modules reuse `render` and `write_project`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use minijinja::{Environment, Value, context, syntax::SyntaxConfig, value::Serde};

use super::{
    catalog::{self, Lookup, Source},
    generate,
};
use crate::{
    base::{
        Result, error, local_error, messages,
        results::{Project, ScaffoldCase},
        values::LocalPath,
    },
    context::Context,
    formats::{
        template_manifest::{self, check_name},
        text_file,
    },
    os::atomic_file,
    providers::Publisher,
    ui::prompt,
};

/// The name and Jinja template of each file in a built-in project.
const FILES: [(&str, &str); 4] = [
    (
        "template.yaml",
        include_str!("../../../spec/scaffolds/project/template.yaml.j2"),
    ),
    (
        "Dockerfile",
        include_str!("../../../spec/scaffolds/project/Dockerfile.j2"),
    ),
    (
        "commands.py",
        include_str!("../../../spec/scaffolds/project/commands.py.j2"),
    ),
    (
        "README.md",
        include_str!("../../../spec/scaffolds/project/README.md.j2"),
    ),
];

/// The content of a file that `write_project` will write.
pub(crate) enum Content {
    Text(String),
    CopyOf(PathBuf),
}

/// Lists the built-in starters.
pub fn cases() -> Result<Vec<ScaffoldCase>> {
    let cases = [
        ("python", messages::case_python()),
        ("node", messages::case_node()),
        ("minimal", messages::case_minimal()),
    ];
    Ok(cases
        .map(|(case, description)| ScaffoldCase {
            case: case.into(),
            description,
        })
        .into())
}

/// The options that say where a project goes and what abx may do without asking.
pub struct Target {
    pub directory: Option<LocalPath>,
    pub name: Option<String>,
    pub force: bool,
    pub yes: bool,
}

/// Writes a new project from the starter `template`, the existing template `from`, or the
/// description `prompt`. A directory argument that looks like a sentence is taken as the
/// description.
pub async fn project(
    ctx: &Context,
    mut target: Target,
    template: Option<String>,
    from: Option<String>,
    mut prompt: Option<String>,
) -> Result<Project> {
    if let Some(sentence) = target
        .directory
        .take_if(|directory| is_description(&directory.to_string()))
    {
        if template.is_some() || from.is_some() || prompt.is_some() {
            return Err(error::looks_like_a_description(sentence));
        }
        prompt = Some(sentence.to_string());
    }
    if let Some(description) = prompt {
        return generate::described(ctx, &description, target).await;
    }
    let name = target.name.as_deref().map(check_name).transpose()?;
    let (name, files) = match from {
        Some(reference) => {
            let found = catalog::find(
                ctx,
                &Lookup {
                    reference: reference.clone(),
                    ..Lookup::default()
                },
            )
            .await?;
            files_from_source(
                &found
                    .ok_or_else(|| error::built_in_has_no_source(reference))?
                    .source,
                name,
            )?
        }
        None => {
            let all = cases()?;
            let names: Vec<_> = all.iter().map(|case| case.case.as_str()).collect();
            let chosen = prompt::given_or_chosen(&ctx.out, template, "--template", &names).await?;
            let name = name.unwrap_or_else(|| chosen.clone());
            let files = case_files(ctx, &chosen, &name)?;
            (
                name,
                files
                    .into_iter()
                    .map(|(file, text)| (file.into(), Content::Text(text)))
                    .collect(),
            )
        }
    };
    let directory = target
        .directory
        .map_or_else(|| Path::new(".").join(&name), |directory| directory.0);
    write_project(name, &directory, files, target.force)
}

/// Renders the files of a built-in starter for the current provider, as pairs of name and text.
pub(crate) fn case_files(
    ctx: &Context,
    case: &str,
    name: &str,
) -> Result<Vec<(&'static str, String)>> {
    let description = cases()?
        .into_iter()
        .find(|known| known.case == case)
        .map(|known| known.description);
    let (service, _) = ctx.provider()?.actual_service(ctx.settings()?)?;
    let generation = match service.publisher {
        Some(Publisher::Alibaba(api)) => Some(api.generation),
        _ => None,
    };
    // The local provider ignores a template's sizes, so its projects leave them out.
    let has_sizes = service.publisher != Some(Publisher::ImageStore);
    let values = context! { name, case, description, generation, has_sizes, profile => Serde(&service.scaffold) };
    let wanted = FILES
        .iter()
        .filter(|(file, _)| case != "minimal" || *file != "commands.py");
    wanted
        .map(|(file, template)| Ok((*file, render(template, &values)?)))
        .collect()
}

/// Returns whether `text` is a description rather than a path: it contains whitespace or a CJK
/// character, and does not start with a directory name.
fn is_description(text: &str) -> bool {
    let is_cjk = |c| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    let is_folder = |first: &str| !first.contains(char::is_whitespace) || Path::new(first).is_dir();
    text.contains(|c: char| c.is_whitespace() || is_cjk(c))
        && !text
            .split_once(['/', '\\'])
            .is_some_and(|(first, _)| is_folder(first))
}

/// Returns the name and files of a project copied from `source`. If `name` is given, it is also
/// written into the copy's manifest.
fn files_from_source(
    source: &Source,
    name: Option<String>,
) -> Result<(String, Vec<(PathBuf, Content)>)> {
    let content = |file: &PathBuf| -> Result<Content> {
        match &name {
            Some(name) if *file == source.manifest_file => {
                Ok(Content::Text(template_manifest::renamed(
                    &text_file::read_named(&source.directory.join(file))?,
                    name,
                )))
            }
            _ => Ok(Content::CopyOf(source.directory.join(file))),
        }
    };
    let files = source
        .files()?
        .into_iter()
        .map(|file| Ok((file.clone(), content(&file)?)))
        .collect::<Result<_>>()?;
    Ok((name.map_or_else(|| check_name(&source.name()), Ok)?, files))
}

/// Renders a Jinja template.
pub(crate) fn render(template: &str, values: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .keep_trailing_newline(true)
            .build()
            .unwrap_or_default(),
    );
    environment
        .render_str(template, values.clone())
        .map_err(error::display_failed)
}

/// Fails if one of `files` already exists in `directory`, unless `force` is set.
pub(crate) fn check_no_conflicts<'a>(
    directory: &Path,
    files: impl IntoIterator<Item = &'a Path>,
    force: bool,
) -> Result<()> {
    let conflict = files
        .into_iter()
        .map(|file| directory.join(file))
        .find(|path| !force && path.symlink_metadata().is_ok());
    conflict.map_or(Ok(()), |conflict| {
        Err(error::file_in_the_way(conflict.display()))
    })
}

/// Writes a project's files into `directory`. Without `force`, it writes nothing if any of them
/// already exists.
pub(crate) fn write_project(
    name: String,
    directory: &Path,
    files: Vec<(PathBuf, Content)>,
    force: bool,
) -> Result<Project> {
    check_no_conflicts(
        directory,
        files.iter().map(|(file, _)| file.as_path()),
        force,
    )?;
    for (file, content) in &files {
        let path = directory.join(file);
        // Write a temporary file and rename it, because the destination may be the source of the
        // copy, or a symlink to another file.
        let write = |draft: &Path| match content {
            Content::Text(text) => fs::write(draft, text),
            Content::CopyOf(source) => fs::copy(source, draft).map(drop),
        };
        fs::create_dir_all(path.parent().unwrap_or(directory))
            .and_then(|()| atomic_file::replace(&path, write))
            .map_err(local_error(&path))?;
    }
    let files = files
        .iter()
        .map(|(file, _)| file.display().to_string())
        .collect();
    Ok(Project {
        name,
        directory: directory.display().to_string(),
        files,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sentence_is_told_from_a_path() {
        for sentence in [
            "a data env",
            "a CI/CD runner",
            ".NET 8 sdk",
            "数据分析",
            "こんにちは",
            "데이터",
        ] {
            assert!(super::is_description(sentence), "{sentence}");
        }
        for path in [
            "my-app",
            "./my app",
            "../my app",
            "/tmp/my app",
            "~/my app",
            "work/my app",
            "项目/模板",
            r"C:\my app",
        ] {
            assert!(!super::is_description(path), "{path}");
        }
    }
}
