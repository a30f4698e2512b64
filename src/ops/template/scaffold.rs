//! `template scaffold`: a new template project, from a built-in case or from another template.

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
    providers::Publisher,
    ui::prompt,
};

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

pub(crate) enum Content {
    Text(String),
    CopyOf(PathBuf),
}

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

/// Where a project goes, and what may be done without asking.
pub struct Target {
    pub directory: Option<LocalPath>,
    pub name: Option<String>,
    pub force: bool,
    pub yes: bool,
}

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
            copied(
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
    // A local sandbox takes no size from its template.
    let has_sizes = service.publisher != Some(Publisher::ImageStore);
    let values = context! { name, case, description, generation, has_sizes, profile => Serde(&service.scaffold) };
    let wanted = FILES
        .iter()
        .filter(|(file, _)| case != "minimal" || *file != "commands.py");
    wanted
        .map(|(file, template)| Ok((*file, render(template, &values)?)))
        .collect()
}

/// Text with a blank or a CJK character in it, that does not start as a path does.
fn is_description(text: &str) -> bool {
    let is_cjk = |c| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    let is_folder = |first: &str| !first.contains(char::is_whitespace) || Path::new(first).is_dir();
    text.contains(|c: char| c.is_whitespace() || is_cjk(c))
        && !text
            .split_once(['/', '\\'])
            .is_some_and(|(first, _)| is_folder(first))
}

fn copied(source: &Source, name: Option<String>) -> Result<(String, Vec<(PathBuf, Content)>)> {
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

pub(crate) fn check_free<'a>(
    directory: &Path,
    files: impl IntoIterator<Item = &'a Path>,
    force: bool,
) -> Result<()> {
    let taken = files
        .into_iter()
        .map(|file| directory.join(file))
        .find(|path| !force && path.symlink_metadata().is_ok());
    taken.map_or(Ok(()), |taken| Err(error::file_in_the_way(taken.display())))
}

/// Without `force`, one file in the way means that none is written.
pub(crate) fn write_project(
    name: String,
    directory: &Path,
    files: Vec<(PathBuf, Content)>,
    force: bool,
) -> Result<Project> {
    check_free(
        directory,
        files.iter().map(|(file, _)| file.as_path()),
        force,
    )?;
    for (file, content) in &files {
        let path = directory.join(file);
        // Through a draft, since the file may be its own source, or a link to something else.
        let draft = path.with_added_extension("abx-draft");
        // A cloned project may have a link there.
        _ = fs::remove_file(&draft);
        let written =
            fs::create_dir_all(path.parent().unwrap_or(directory)).and_then(|()| match content {
                Content::Text(text) => fs::write(&draft, text),
                Content::CopyOf(source) => fs::copy(source, &draft).map(drop),
            });
        let placed = written
            .and_then(|()| fs::rename(&draft, &path))
            .inspect_err(|_| _ = fs::remove_file(&draft));
        placed.map_err(local_error(&path))?;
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
