//! Deploys a project to Alibaba Cloud for `deploy`, in five stages: check, build the image, push it
//! to the registry, register it as a template, and wait for the template to be ready.
//!
//! A template has a generation, 1 or 2, which selects the sandbox runtime. With the management
//! API, start and ready commands need generation 2.

use std::time::{Duration, Instant};

use super::{
    Deploy, NOT_APPLICABLE, READY, Runtime,
    acr::{self, Registry},
    engine::{CLOUD_PLATFORM, Engine},
    image::ImageName,
    legacy,
    management::{self, Management},
    project::Project,
    stages::Stages,
};
use crate::{
    base::{Result, error, messages, results::Deployed, secret::random_hex, values::printable},
    config::Key,
    context::Context,
    providers::ManagementApi,
    ui::{prompt, signals::Signals},
};

pub const DEFAULT_TIMEOUT: i64 = 600;
/// The age at which a login is renewed. A temporary login lasts an hour, and must remain valid
/// until the service has pulled the image.
const LOGIN_REFRESH_AFTER: Duration = Duration::from_secs(600);

/// A deployment whose settings have passed the local checks.
pub struct Cloud<'a> {
    ctx: &'a Context,
    project: &'a Project,
    request: &'a Deploy,
    api: ManagementApi,
    /// The values from the options and `template.yaml`. The generation is `None` if neither sets
    /// it.
    runtime: Runtime,
    /// Whether an option gave a start or ready command, which then must not be dropped.
    has_command_option: bool,
    registry: Registry,
    image: ImageName,
}

impl<'a> Cloud<'a> {
    /// Prepares a deployment and runs every check that needs no request.
    pub fn plan(
        ctx: &'a Context,
        api: ManagementApi,
        project: &'a Project,
        request: &'a Deploy,
        given: Runtime,
    ) -> Result<Self> {
        let registry = Registry::of(ctx)?;
        let has_command_option = given.start_cmd.is_some() || given.ready_cmd.is_some();
        let tag = if request.tag.is_some() {
            project.tag.clone()
        } else {
            new_tag()?
        };
        let image = ImageName::parse(&registry.image(&project.repository, &tag))?;
        let runtime = project.complete(given);
        let cloud = Self {
            ctx,
            project,
            request,
            api,
            runtime,
            has_command_option,
            registry,
            image,
        };
        if request.legacy_api {
            ctx.service()?;
        } else {
            acr::access_key(ctx)?;
            management::define(ctx, &cloud.image, None, None, &cloud.runtime_for(None)?)?;
        }
        Ok(cloud)
    }

    /// Returns the runtime with its generation decided. `existing` is the generation of the
    /// template being replaced, which the service cannot change. On generation 1, start and ready
    /// commands are dropped if only the manifest gave them.
    fn runtime_for(&self, existing: Option<i64>) -> Result<Runtime> {
        let mut runtime = self.runtime.clone();
        if let Some((wanted, existing)) = runtime
            .generation
            .zip(existing)
            .filter(|(wanted, existing)| wanted != existing)
        {
            return Err(error::generation_differs(
                &self.project.name,
                existing,
                wanted,
            ));
        }
        let generation = *runtime
            .generation
            .get_or_insert(existing.unwrap_or(self.api.generation));
        if generation == 1 && !self.has_command_option {
            runtime.start_cmd = None;
            runtime.ready_cmd = None;
        }
        Ok(runtime)
    }

    /// Checks the runtime against any existing template of the same name and returns the final
    /// runtime. It runs before the build, so that a conflict wastes no time.
    async fn check_with_service(&self, management: &Management<'_>) -> Result<Runtime> {
        let runtime = self.runtime_for(management.generation_of(&self.project.name).await)?;
        if (&runtime.start_cmd, &runtime.ready_cmd)
            != (&self.runtime.start_cmd, &self.runtime.ready_cmd)
        {
            self.ctx.out.warn(messages::start_left_out());
        }
        management::define(self.ctx, &self.image, None, None, &runtime).map(|_| runtime)
    }

    /// Warns about network and team settings that are incomplete or will have no effect.
    fn warn_of_settings(&self) -> Result<()> {
        let Self { ctx, request, .. } = self;
        let is_set = |key| ctx.settings()?.text(key).map(|value| value.is_some());
        if !is_set(Key::AcrVpcId)? {
            if is_set(Key::AcrInstanceId)? {
                ctx.out.warn(messages::vpc_not_set());
            }
            for (option, key) in [
                ("--vswitch-ids", Key::AcrVswitchIds),
                ("--security-group-id", Key::AcrSecurityGroupId),
            ] {
                if is_set(key)? && !request.legacy_api {
                    ctx.out
                        .warn(messages::option_needs_another(option, "--vpc-id"));
                }
            }
        }
        if request.legacy_api && super::is_given_as_option(ctx, Key::TeamId) {
            ctx.out.warn(messages::team_follows_api_key());
        }
        Ok(())
    }

    /// Asks for confirmation and runs the deployment. If it fails or is interrupted, the error says
    /// what it left in the cloud.
    pub async fn execute(self) -> Result<Deployed> {
        let Self { ctx, request, .. } = self;
        let region = super::region(ctx)?;
        self.registry.warn_unless_in(ctx, &region);
        management::warn_of_long_name(ctx, &self.project.name);
        self.warn_of_settings()?;
        let question = messages::confirm_deploy(&self.image, &self.project.name, region);
        prompt::confirm_unless(request.yes, &ctx.out, &printable(&question)).await?;
        let mut left_behind = messages::left_nothing();
        Signals::listen()?
            .race(self.run(&mut left_behind))
            .await
            .map_err(|error| error.noting(left_behind))
    }

    /// Runs the five stages. It keeps `left_behind` up to date with what exists in the cloud so
    /// far, in case the next step fails.
    async fn run(&self, left_behind: &mut String) -> Result<Deployed> {
        let Self {
            ctx,
            project,
            request,
            registry,
            ..
        } = self;
        let image = self.image.to_string();
        let mut stages = Stages::new(ctx, 5);

        let progress = stages.begin(messages::stage_checking());
        let engine = Engine::find(ctx).await?;
        // The next step may ask a question, which a spinner would draw over.
        drop(progress);
        let management = if request.legacy_api {
            None
        } else {
            Some(Management::connect(ctx, self.api).await?)
        };
        let progress = ctx.out.activity(String::new());
        let runtime = &match &management {
            Some(management) => self.check_with_service(management).await?,
            None => self.runtime.clone(),
        };
        let mut login = registry.log_in(ctx, &engine).await?;
        let logged_in_at = Instant::now();
        drop(progress);

        let platform = request.platform.as_deref().or(Some(CLOUD_PLATFORM));
        engine
            .build(
                project,
                &image,
                platform,
                &stages.begin(messages::stage_building(&image)),
            )
            .await?;
        if logged_in_at.elapsed() > LOGIN_REFRESH_AFTER {
            login = registry.log_in(ctx, &engine).await?;
        }
        *left_behind = messages::left_layers();
        engine
            .push(&image, &stages.begin(messages::stage_pushing(&image)))
            .await?;
        *left_behind = messages::left_image(&image);
        if logged_in_at.elapsed() > LOGIN_REFRESH_AFTER {
            login = registry.log_in(ctx, &engine).await?;
        }

        let progress = stages.begin(messages::stage_registering(&project.name));
        let build = match &management {
            Some(management) => {
                let definition = management::define(
                    ctx,
                    &self.image,
                    Some(registry.edition().into()),
                    Some(login),
                    runtime,
                )?;
                Build::Official(
                    management,
                    management
                        .create_or_replace(&project.name, definition)
                        .await?,
                )
            }
            None => Build::Legacy(
                legacy::start(
                    ctx,
                    &project.name,
                    &self.image,
                    registry.edition(),
                    &login,
                    runtime,
                )
                .await?,
            ),
        };
        drop(progress);
        let (template_id, build_id) = match &build {
            Build::Official(_, pending) => (pending.id.clone(), NOT_APPLICABLE.into()),
            Build::Legacy(build) => (build.template_id.clone(), build.build_id.clone()),
        };
        *left_behind = messages::left_template(&image, &template_id);

        let progress = stages.begin(messages::stage_waiting(&template_id));
        let seconds = request.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let wait = async {
            // Poll quickly at first, slowing to once every five seconds.
            for attempt in 1.. {
                let state = match &build {
                    Build::Official(management, pending) => management.state(pending).await?,
                    Build::Legacy(build) => legacy::state(ctx, build).await?,
                };
                if state == READY {
                    break;
                }
                progress.say(&state);
                tokio::time::sleep(Duration::from_millis(500) * attempt.min(10)).await;
            }
            Ok(())
        };
        let waited = tokio::time::timeout(Duration::from_secs(seconds.unsigned_abs()), wait).await;
        waited.unwrap_or_else(|_| Err(error::template_build_timed_out(&template_id, seconds)))?;
        Ok(Deployed {
            template_id,
            build_id,
            acr_image: image,
            status: READY.into(),
        })
    }
}

/// Returns a unique tag for this build. Reusing a tag is unsafe, because the service may cache what
/// it pulled under it, and a repository may refuse a second push to it.
fn new_tag() -> Result<String> {
    Ok(format!(
        "{}-{}",
        chrono::Utc::now().format("%Y%m%d-%H%M%S"),
        random_hex::<2>()?
    ))
}

/// A template build in progress, started through the management API or the legacy API.
enum Build<'a> {
    Official(&'a Management<'a>, management::Pending),
    Legacy(crate::client::api::types::Build),
}
