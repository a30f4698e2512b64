//! `deploy` on the local provider when neither Docker nor Podman answers. The provider's own builder
//! runs the Dockerfile's steps, under Docker's rules, so that the template is what an engine would
//! have made of it.

use std::collections::VecDeque;

use super::{
    Deploy, NOT_APPLICABLE, READY, Runtime, acr::Login, engine_login, image::registry_of,
    project::Project, stages::Stages,
};
use crate::{
    base::{
        Error, Result, messages,
        results::{BuildLine, Deployed},
        variable::Variable,
    },
    client::api::types,
    context::Context,
    formats::dockerfile::Recipe,
    gateway::tags::DEFAULT_TAG,
    ops::{Feed, template::hosted_build},
    providers::Publisher,
    ui::Progress,
};

/// How many lines of the log the error of a failed build shows.
const QUOTED_LINES: usize = 20;

/// Builds the project as the template `name`. It fails with `no_engine` if the build needs one.
pub async fn deploy(
    ctx: &Context,
    name: String,
    project: &Project,
    request: &Deploy,
    runtime: Runtime,
    no_engine: Error,
) -> Result<Deployed> {
    if Variable::ContainerEngine.value().is_some() || request.platform.is_some() {
        return Err(no_engine);
    }
    let mut recipe = Recipe::read(&project.directory, Some(&project.dockerfile))
        .map_err(|problem| no_engine.noting(messages::needs_an_engine(problem)))?
        .without_e2b_defaults();
    recipe.start = runtime.start_cmd;
    recipe.ready = runtime.ready_cmd;
    let settings = std::mem::take(&mut recipe.settings);
    let options = types::Recipe {
        abx_image: Some(types::ImageSettings {
            entrypoint: settings.entrypoint,
            cmd: settings.cmd,
            ports: Some(settings.ports),
            no_internet: Some(runtime.no_internet_access),
        }),
        ..Default::default()
    };
    let tags = [DEFAULT_TAG.into()].into_iter().chain(request.tag.clone());
    let request = types::BuildRequest {
        name: Some(name.clone()),
        tags: Some(tags.collect()),
        ..Default::default()
    };
    let mut log = ShownLog {
        ctx,
        progress: Stages::new(ctx, 1).begin(messages::stage_building_without_engine(&name)),
        last_lines: VecDeque::new(),
    };
    let built =
        hosted_build::build(ctx, &mut log, &project.directory, recipe, request, options).await;
    Ok(Deployed {
        template_id: name,
        build_id: built
            .map_err(|cause| cause.quoting(log.last_lines))?
            .build_id,
        acr_image: NOT_APPLICABLE.into(),
        status: READY.into(),
    })
}

/// Returns the stored login for the image that a build starts from, if the local provider is to pull
/// it. No other service is given a password that the user never meant it to have.
pub async fn login_for_build(ctx: &Context, image: &str) -> Result<Option<types::RegistryLogin>> {
    if ctx.provider()?.publisher != Some(Publisher::ImageStore) {
        return Ok(None);
    }
    let registry = registry_of(image);
    let login = match Login::stored_for(ctx, registry)? {
        Some(login) => Some(login),
        None => engine_login(ctx, registry).await,
    };
    Ok(login.map(|login| types::RegistryLogin {
        type_: "registry".into(),
        username: Some(login.user),
        password: Some(login.password),
        service_account_json: None,
    }))
}

/// Shows a build's log as an engine's output is shown: one line at a time, or all under `--verbose`.
struct ShownLog<'a> {
    ctx: &'a Context,
    progress: Progress,
    last_lines: VecDeque<String>,
}

impl Feed<BuildLine> for ShownLog<'_> {
    fn open(&mut self) -> Result<()> {
        Ok(())
    }

    fn push(&mut self, line: BuildLine) -> Result<()> {
        match line.level.as_str() {
            "warn" => self.ctx.out.warn(&line.message),
            // The error itself says this.
            "error" => {}
            _ => {
                self.ctx.out.debug(&line.message);
                self.progress.say(&line.message);
                if self.last_lines.len() == QUOTED_LINES {
                    self.last_lines.pop_front();
                }
                self.last_lines.push_back(line.message);
            }
        }
        Ok(())
    }
}
