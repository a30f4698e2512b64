//! A deployment to Alibaba Cloud: check, build, push, register, wait.

use std::time::{Duration, Instant};

use super::{
    Deploy, NOT_APPLICABLE, READY, Runtime,
    acr::{self, Registry},
    engine::Engine,
    fcsandbox::{self, Management},
    image::ImageName,
    legacy,
    project::Project,
    stages::Stages,
};
use crate::{
    Result,
    cli::{Context, prompt, signals::Signals},
    config::Key,
    error,
    results::Deployed,
    say,
    values::printable,
};

const PLATFORM: &str = "linux/amd64";
const DEFAULT_TIMEOUT: i64 = 600;
/// A temporary login lasts an hour, and must see the service's own pull through.
const LOGIN_IS_FRESH: Duration = Duration::from_secs(600);

pub struct Cloud<'a> {
    ctx: &'a Context,
    project: &'a Project,
    request: &'a Deploy,
    runtime: Runtime,
    registry: Registry,
    image: ImageName,
}

impl<'a> Cloud<'a> {
    /// Makes every check that needs no request.
    pub fn plan(ctx: &'a Context, project: &'a Project, request: &'a Deploy, given: Runtime) -> Result<Self> {
        let (registry, was_asked) = (Registry::of(ctx)?, given.start_cmd.is_some() || given.ready_cmd.is_some());
        let image = ImageName::parse(&registry.image(&project.repository, &project.tag))?;
        let mut runtime = project.complete(given);
        if request.legacy_api {
            ctx.service()?;
        } else {
            acr::access_key(ctx)?;
            let generation = *runtime.generation.get_or_insert(1);
            if generation == 1 && !was_asked && runtime.start_cmd.take().or(runtime.ready_cmd.take()).is_some() {
                ctx.out.warn(say::start_left_out());
            }
            fcsandbox::define(ctx, &image, None, None, &runtime)?;
        }
        Ok(Self { ctx, project, request, runtime, registry, image })
    }

    pub async fn carry_out(self) -> Result<Deployed> {
        let Self { ctx, request, .. } = self;
        let region = ctx.settings()?.text(Key::Region)?.unwrap_or_default();
        self.registry.warn_unless_in(ctx, &region);
        let question = say::confirm_deploy(&self.image, &self.project.name, region);
        prompt::confirm_unless(request.yes, &ctx.out, &printable(&question)).await?;
        let mut left = say::left_nothing();
        Signals::listen()?.race(self.run(&mut left)).await.map_err(|error| error.noting(left))
    }

    /// `left` is kept true of what the cloud has, in case the next step fails.
    async fn run(&self, left: &mut String) -> Result<Deployed> {
        let Self { ctx, project, request, runtime, registry, .. } = self;
        let (image, mut stages) = (self.image.to_string(), Stages::new(ctx, 5));

        let progress = stages.begin(say::stage_checking());
        let engine = Engine::find(ctx).await?;
        let management = if request.legacy_api { None } else { Some(Management::connect(ctx).await?) };
        let (mut login, logged_in) = (registry.log_in(ctx, &engine).await?, Instant::now());
        drop(progress);

        let platform = request.platform.as_deref().or(Some(PLATFORM));
        engine.build(project, &image, platform, &stages.begin(say::stage_building(&image))).await?;
        if logged_in.elapsed() > LOGIN_IS_FRESH {
            login = registry.log_in(ctx, &engine).await?;
        }
        *left = say::left_layers();
        engine.push(&image, &stages.begin(say::stage_pushing(&image))).await?;
        *left = say::left_image(&image);
        if logged_in.elapsed() > LOGIN_IS_FRESH {
            login = registry.log_in(ctx, &engine).await?;
        }

        let progress = stages.begin(say::stage_registering(&project.name));
        let build = match &management {
            Some(management) => {
                let definition =
                    fcsandbox::define(ctx, &self.image, Some(registry.edition().into()), Some(login), runtime)?;
                Build::Official(management, management.create_or_replace(&project.name, definition).await?)
            }
            None => Build::Legacy(
                legacy::start(ctx, &project.name, &self.image, registry.edition(), &login, runtime).await?,
            ),
        };
        drop(progress);
        let (template_id, build_id) = match &build {
            Build::Official(_, pending) => (pending.id.clone(), NOT_APPLICABLE.into()),
            Build::Legacy(build) => (build.template_id.clone(), build.build_id.clone()),
        };
        *left = say::left_template(&image, &template_id);

        let (progress, seconds) =
            (stages.begin(say::stage_waiting(&template_id)), request.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let wait = async {
            // Soon at first, and then every five seconds.
            for round in 1.. {
                let state = match &build {
                    Build::Official(management, pending) => management.state(pending).await?,
                    Build::Legacy(build) => legacy::state(ctx, build).await?,
                };
                if state == READY {
                    break;
                }
                progress.say(&state);
                tokio::time::sleep(Duration::from_millis(500) * round.min(10)).await;
            }
            Ok(())
        };
        let waited = tokio::time::timeout(Duration::from_secs(seconds.unsigned_abs()), wait).await;
        waited.unwrap_or_else(|_| Err(error::template_build_timed_out(&template_id, seconds)))?;
        Ok(Deployed { template_id, build_id, acr_image: image, status: READY.into() })
    }
}

enum Build<'a> {
    Official(&'a Management<'a>, fcsandbox::Pending),
    Legacy(crate::client::api::types::Build),
}
