//! Has a language model write a template project, either from a description (`template scaffold
//! --prompt` and `create --prompt`) or for an existing project (`template scaffold --adopt`). The
//! model works in a temporary directory, and its files, called the draft, are checked before they
//! are copied to the project.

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
/// The files that the model writes for a description.
const DESCRIBED_FILES: [&str; 4] = [MANIFEST, DOCKERFILE, COMMANDS, "README.md"];
/// The most paths of an existing project to list in the prompt.
const MAX_LISTED_PATHS: usize = 200;

/// Writes a project from a description, for `template scaffold --prompt`.
pub(crate) async fn described(
    ctx: &Context,
    description: &str,
    mut target: scaffold::Target,
) -> Result<Project> {
    // This command has no confirmation step, so a terminal is consent enough. `--json` only skips
    // the question about the directory.
    require_consent(ctx, target.yes || std::io::stdin().is_terminal())?;
    let name = target
        .name
        .as_deref()
        .map_or_else(|| name_for(description), check_name)?;
    let agent = Agent::find(ctx)?;
    let default_directory = Path::new(".").join(&name);
    if target.directory.is_none() && !target.yes && ctx.out.is_interactive() {
        let typed = prompt::ask(
            &ctx.out,
            &messages::ask_directory(default_directory.display()),
            false,
        )
        .await?;
        target.directory = (!typed.is_empty()).then(|| LocalPath::typed(&typed));
    }
    write_described(
        ctx,
        &agent,
        description,
        name,
        &target.directory.map_or(default_directory, |path| path.0),
        target.force,
    )
    .await
}

/// Writes a project from a description, deploys it and starts a sandbox, for `create --prompt`. The
/// user may choose to stop once the project is written.
pub async fn create(
    ctx: &Context,
    prompt: Option<String>,
    dir: Option<LocalPath>,
    yes: bool,
) -> Result<Generated> {
    require_consent(ctx, yes)?;
    let description = prompt.unwrap_or_default();
    let name = name_for(&description)?;
    let agent = Agent::find(ctx)?;
    let project_only =
        !yes && prompt::agrees(&ctx.out, &messages::ask_stop_at_project(&name)).await?;
    let parent: PathBuf = match dir {
        _ if project_only => ".".into(),
        Some(parent) => parent.0,
        None => ctx.settings()?.directory()?.join("generated"),
    };
    if !project_only {
        ctx.service()?;
        deploy::check_prerequisites(ctx)?;
    }
    let path = parent.join(&name);
    let directory = write_described(ctx, &agent, &description, name, &path, false)
        .await?
        .directory;
    if project_only {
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
        // Skip this question for a paid deployment, which asks for its own confirmation.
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

/// Lists the files that `adopt` would send to the model and those it would leave out. It sends
/// nothing.
pub fn survey(ctx: &Context, directory: Option<LocalPath>) -> Result<Survey> {
    let selection = Adoption::open(ctx, directory.as_ref())?.selection;
    Ok(Survey {
        sent: selection.sent.into_iter().map(|(path, _)| path).collect(),
        left_out: selection.left_out,
    })
}

/// Adds a template's files to an existing project. Unless `yes` is set, it asks before sending the
/// project's files to the model and again before writing the result.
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

    let workspace = Workspace::new()?;
    let ignore_file = selection.new_ignore_file();
    adoption.copy_to(&workspace.project())?;
    let paths: Vec<_> = selection
        .sent
        .iter()
        .take(MAX_LISTED_PATHS)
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

/// One request to the model.
struct Task<'a> {
    name: &'a str,
    /// The files that the model must write.
    files: &'a [&'static str],
    description: Option<&'a str>,
    hint: Option<String>,
    /// The paths of the existing project to list in the prompt.
    paths: Vec<String>,
}

impl Task<'_> {
    /// Runs the model and returns its checked draft. A draft that fails the checks is left on disk
    /// for the user to inspect.
    async fn run(
        self,
        ctx: &Context,
        agent: &Agent<'_>,
        workspace: Workspace,
        project: Option<(&Path, &Ignored)>,
    ) -> Result<Draft> {
        let Self {
            name,
            files,
            description,
            hint,
            paths,
        } = self;
        let profile = &ctx.provider()?.scaffold;
        let example = scaffold::case_files(ctx, "python", name)?;
        let values = context! { name, files => Serde(files), description, hint, paths, example => Serde(example), profile => Serde(profile) };
        agent
            .write(&workspace, &scaffold::render(PROMPT, &values)?, files)
            .await?;
        let directory = workspace.project();
        let no_rules = Ignored::default();
        let draft = draft::read(
            &directory,
            files,
            name,
            profile,
            project.unwrap_or((&directory, &no_rules)),
        )
        .await;
        draft.map_err(|error| error.noting(messages::left_draft(workspace.keep().display())))
    }
}

/// Generates a project from a description and writes it to `directory`.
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
    scaffold::check_no_conflicts(directory, DESCRIBED_FILES.map(Path::new), force)?;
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

/// Fails unless `yes` is set or the user can be asked.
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

/// Returns a template name made from the start of the description and a random suffix.
fn name_for(description: &str) -> Result<String> {
    Ok(format!(
        "abx-nl-{}-{}",
        slug(description, 16),
        random_hex::<3>()?
    ))
}

/// Joins the ASCII words of `text` with hyphens, in lower case. Returns `sandbox` if there are
/// none.
fn slug(text: &str, max_length: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let truncated: String = words
        .join("-")
        .to_lowercase()
        .chars()
        .take(max_length)
        .collect();
    if truncated.is_empty() {
        "sandbox".into()
    } else {
        truncated.trim_end_matches('-').into()
    }
}
