//! Templates that a language model writes: from a description, or for an existing project.

mod adoption;
mod agent;
mod draft;
mod selection;

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
};

use minijinja::{context, value::Serde};

use self::{
    adoption::{Adoption, IGNORE_FILE},
    agent::{Agent, Workspace},
    draft::{COMMANDS, DOCKERFILE, Draft, MANIFEST},
};
use super::{
    deploy::{self, Deploy, Runtime},
    scaffold::{self, Content},
};
use crate::{
    base::{
        Result, error, messages,
        results::{Generated, Project, Survey},
        secret::random_hex,
        values::{LocalPath, Pairs, printable},
    },
    context::Context,
    formats::{dockerignore::Ignored, template_manifest::check_name},
    ops::sandbox::lifecycle::{self, Lifecycle},
    ui::prompt,
};

const PROMPT: &str = include_str!("../../../../spec/scaffolds/generate/prompt.md.j2");
const DESCRIBED_FILES: [&str; 4] = [MANIFEST, DOCKERFILE, COMMANDS, "README.md"];
const LISTED_PATHS: usize = 200;

/// `template scaffold --prompt`.
pub(crate) async fn described(
    ctx: &Context,
    description: &str,
    mut target: scaffold::Target,
) -> Result<Project> {
    // Nothing here is confirmed, so `--json` on a terminal only skips the question.
    require_consent(ctx, target.yes || std::io::stdin().is_terminal())?;
    let name = target
        .name
        .as_deref()
        .map_or_else(|| name_for(description), check_name)?;
    let (agent, usual) = (Agent::find(ctx)?, Path::new(".").join(&name));
    if target.directory.is_none() && !target.yes && ctx.out.is_interactive() {
        let typed = prompt::ask(&ctx.out, &messages::ask_directory(usual.display()), false).await?;
        target.directory = (!typed.is_empty()).then(|| LocalPath::typed(&typed));
    }
    write_described(
        ctx,
        &agent,
        description,
        name,
        &target.directory.map_or(usual, |path| path.0),
        target.force,
    )
    .await
}

/// `create --prompt`.
pub async fn create(
    ctx: &Context,
    prompt: Option<String>,
    dir: Option<LocalPath>,
    yes: bool,
) -> Result<Generated> {
    require_consent(ctx, yes)?;
    let description = prompt.unwrap_or_default();
    let (name, agent) = (name_for(&description)?, Agent::find(ctx)?);
    let stops = !yes && prompt::agrees(&ctx.out, &messages::ask_stop_at_project(&name)).await?;
    let parent: PathBuf = match dir {
        _ if stops => ".".into(),
        Some(parent) => parent.0,
        None => ctx.settings()?.directory()?.join("generated"),
    };
    if !stops {
        ctx.service()?;
        deploy::check_prerequisites(ctx)?;
    }
    let path = parent.join(&name);
    let directory = write_described(ctx, &agent, &description, name, &path, false)
        .await?
        .directory;
    if stops {
        return Ok(Generated {
            directory,
            ..Generated::default()
        });
    }
    let launch = async {
        if !yes {
            preview(
                ctx,
                DOCKERFILE,
                &std::fs::read_to_string(path.join(DOCKERFILE)).unwrap_or_default(),
            );
        }
        // A deployment that costs money asks for itself.
        prompt::confirm_unless(
            yes || deploy::costs_money(ctx)?,
            &ctx.out,
            &messages::confirm_building(&directory),
        )
        .await?;
        let request = Deploy {
            directory: Some(LocalPath(path.clone())),
            yes,
            ..Deploy::default()
        };
        let template = deploy::deploy(ctx, request, Runtime::default())
            .await?
            .template_id;
        Ok((
            lifecycle::create(ctx, &template, &Lifecycle::default(), &Pairs::new())
                .await?
                .sandbox_id,
            template,
        ))
    };
    let (sandbox, template) = launch
        .await
        .map_err(|error: crate::base::Error| error.noting(messages::left_project(&directory)))?;
    ctx.out.status(&messages::left_project(&directory));
    Ok(Generated {
        sandbox_id: Some(sandbox),
        template_id: Some(template),
        directory,
    })
}

pub fn survey(ctx: &Context, directory: Option<LocalPath>) -> Result<Survey> {
    let selection = Adoption::open(ctx, directory.as_ref())?.selection;
    Ok(Survey {
        sent: selection.sent.into_iter().map(|(path, _)| path).collect(),
        left_out: selection.left_out,
    })
}

pub async fn adopt(
    ctx: &Context,
    target: scaffold::Target,
    hint: Option<String>,
) -> Result<Project> {
    require_consent(ctx, target.yes)?;
    let adoption = Adoption::open(ctx, target.directory.as_ref())?;
    let Adoption {
        root, selection, ..
    } = &adoption;
    let name = check_name(
        &target
            .name
            .unwrap_or_else(|| slug(&root.file_name().unwrap_or_default().to_string_lossy(), 64)),
    )?;
    adoption.check(target.force, !target.yes)?;
    let agent = Agent::find(ctx)?;
    let question = messages::confirm_sending(
        selection.sent.len(),
        root.display(),
        &agent.model,
        &agent.url,
        selection.left_out.len(),
    );
    prompt::confirm_unless(target.yes, &ctx.out, &printable(&question)).await?;

    let (workspace, ignore_file) = (Workspace::new()?, selection.new_ignore_file());
    adoption.copy_to(&workspace.project())?;
    let paths: Vec<_> = selection
        .sent
        .iter()
        .take(LISTED_PATHS)
        .map(|(path, _)| path.clone())
        .collect();
    let new_rules = Ignored::parse(&ignore_file).map_err(error::system_failure)?;
    let project = (
        root.as_path(),
        adoption.ignored.as_ref().unwrap_or(&new_rules),
    );
    let task = Task {
        name: &name,
        files: &[MANIFEST, DOCKERFILE, COMMANDS],
        description: None,
        hint,
        paths,
    };
    let mut draft = task.run(ctx, &agent, workspace, Some(project)).await?;
    draft.retain(|(file, text)| !adoption.is_unchanged(file, text));
    if !target.yes {
        draft
            .iter()
            .for_each(|(file, text)| preview(ctx, file, text));
    }
    draft.extend(
        adoption
            .ignored
            .is_none()
            .then_some((IGNORE_FILE, ignore_file)),
    );
    let files: Vec<String> = draft.iter().map(|(file, _)| (*file).into()).collect();
    prompt::confirm_unless(
        target.yes,
        &ctx.out,
        &printable(&messages::confirm_writing(files.join(", "), root.display())),
    )
    .await?;
    adoption.write(ctx, &draft)?;
    Ok(Project {
        name,
        directory: root.display().to_string(),
        files,
    })
}

struct Task<'a> {
    name: &'a str,
    files: &'a [&'static str],
    description: Option<&'a str>,
    hint: Option<String>,
    paths: Vec<String>,
}

impl Task<'_> {
    /// A draft that fails its checks is kept, for a person to look at.
    async fn run(
        self,
        ctx: &Context,
        agent: &Agent<'_>,
        workspace: Workspace,
        project: Option<(&Path, &Ignored)>,
    ) -> Result<Draft> {
        let (
            Self {
                name,
                files,
                description,
                hint,
                paths,
            },
            profile,
        ) = (self, &ctx.provider()?.scaffold);
        let example = scaffold::case_files(ctx, "python", name)?;
        let values = context! { name, files => Serde(files), description, hint, paths, example => Serde(example), profile => Serde(profile) };
        agent
            .write(&workspace, &scaffold::render(PROMPT, &values)?, files)
            .await?;
        let (directory, nothing) = (workspace.project(), Ignored::default());
        let draft = draft::read(
            &directory,
            files,
            name,
            profile,
            project.unwrap_or((&directory, &nothing)),
        )
        .await;
        draft.map_err(|error| error.noting(messages::left_draft(workspace.keep().display())))
    }
}

async fn write_described(
    ctx: &Context,
    agent: &Agent<'_>,
    description: &str,
    name: String,
    directory: &Path,
    force: bool,
) -> Result<Project> {
    if description.trim().is_empty() {
        return Err(error::invalid_key_value("--prompt", messages::not_empty()));
    }
    scaffold::check_free(directory, DESCRIBED_FILES.map(Path::new), force)?;
    let task = Task {
        name: &name,
        files: &DESCRIBED_FILES,
        description: Some(description),
        hint: None,
        paths: Vec::new(),
    };
    let draft = task.run(ctx, agent, Workspace::new()?, None).await?;
    scaffold::write_project(
        name,
        directory,
        draft
            .into_iter()
            .map(|(file, text)| (file.into(), Content::Text(text)))
            .collect(),
        force,
    )
}

fn require_consent(ctx: &Context, yes: bool) -> Result<()> {
    if yes || ctx.out.is_interactive() {
        Ok(())
    } else {
        Err(error::confirmation_needed())
    }
}

fn preview(ctx: &Context, file: &str, text: &str) {
    let lines: String = text
        .lines()
        .map(|line| format!("  | {}\n", printable(line)))
        .collect();
    ctx.out.print_to_stderr(&format!("{file}\n{lines}"));
}

fn name_for(description: &str) -> Result<String> {
    Ok(format!(
        "abx-nl-{}-{}",
        slug(description, 16),
        random_hex::<3>()?
    ))
}

fn slug(text: &str, most: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let cut: String = words.join("-").to_lowercase().chars().take(most).collect();
    if cut.is_empty() {
        "sandbox".into()
    } else {
        cut.trim_end_matches('-').into()
    }
}
