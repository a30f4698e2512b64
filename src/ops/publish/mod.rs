//! Publishing: from a project or an image to a template, by way of the provider's publisher.

mod acr;
mod cloud;
pub(crate) mod engine;
mod fcsandbox;
mod image;
mod legacy;
mod project;
mod stages;

use self::{
    acr::{Login, Registry},
    cloud::Cloud,
    engine::Engine,
    fcsandbox::Management,
    image::ImageName,
    project::Project,
    stages::Stages,
};
use super::{manifest::check_name, templates};
use crate::{
    Result, Secret,
    cli::{Context, signals::Signals},
    drivers::{self, ImageSource, NewTemplate},
    error,
    provider::{Feature, Publisher},
    results::{Deployed, Pushed, Registered, TemplateInfo},
    say,
    values::{LocalPath, TemplateRef},
};

const NOT_APPLICABLE: &str = "N/A";
const READY: &str = "ready";

/// What a template asks of its sandboxes.
#[derive(Clone, Default)]
pub struct Runtime {
    pub cpu: Option<f64>,
    pub memory: Option<i64>,
    pub disk_size: Option<i64>,
    pub generation: Option<i64>,
    pub start_cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub internet_access: bool,
    pub no_internet_access: bool,
    pub envd_inject: bool,
    pub target_image: Option<String>,
}

#[derive(Default)]
pub struct Deploy {
    pub directory: Option<LocalPath>,
    pub alias: Option<String>,
    pub tag: Option<String>,
    pub dockerfile: Option<LocalPath>,
    pub platform: Option<String>,
    pub legacy_api: bool,
    pub timeout: Option<i64>,
    pub yes: bool,
}

pub async fn deploy(ctx: &Context, request: Deploy, runtime: Runtime) -> Result<Deployed> {
    let (publisher, project) = (publisher(ctx)?, Project::open(ctx, &request)?);
    match publisher {
        Publisher::Alibaba => Cloud::plan(ctx, &project, &request, runtime)?.carry_out().await,
        Publisher::ImageStore => Signals::listen()?.race(store(ctx, &project, &request, runtime)).await,
    }
}

/// Fails if the settings that a deployment needs are missing. It sends nothing.
pub(crate) fn check_prerequisites(ctx: &Context) -> Result<()> {
    if publisher(ctx)? == Publisher::Alibaba {
        Registry::of(ctx)?;
        acr::access_key(ctx)?;
    }
    Ok(())
}

pub(crate) fn costs_money(ctx: &Context) -> Result<bool> {
    Ok(publisher(ctx)? == Publisher::Alibaba)
}

async fn store(ctx: &Context, project: &Project, request: &Deploy, runtime: Runtime) -> Result<Deployed> {
    let (name, mut stages) = (check_name(&project.name)?, Stages::new(ctx, 2));
    prepare_store(ctx, &name, &runtime)?;
    // Named after the template, so that two projects in directories of one name can build at once.
    let repository = image::check_path(&name.to_lowercase(), "--alias")?;
    let (engine, image) = (Engine::find(ctx).await?, format!("localhost/abx/{repository}:{}", project.tag));
    engine.build(project, &image, request.platform.as_deref(), &stages.begin(say::stage_building(&image))).await?;
    let (progress, state) = (stages.begin(say::stage_storing()), ctx.settings()?.directory()?);
    // Not in the temporary directory, which may be kept in memory.
    let folder = std::fs::create_dir_all(state).and_then(|()| tempfile::tempdir_in(state));
    let folder = folder.map_err(error::local_state_failed)?;
    let saved = folder.path().join("image.tar");
    engine.save(&image, &saved, &progress).await?;
    let Runtime { start_cmd, ready_cmd, .. } = project.complete(runtime);
    let template = NewTemplate { name: name.clone(), image: image.clone(), start_cmd, ready_cmd };
    drivers::add_template(ctx.settings()?, template, ImageSource::Saved(&saved), &progress).await?;
    Ok(Deployed { template_id: name, build_id: NOT_APPLICABLE.into(), acr_image: image, status: READY.into() })
}

fn prepare_store(ctx: &Context, name: &str, runtime: &Runtime) -> Result<()> {
    let Runtime { cpu, memory, disk_size, generation, internet_access, .. } = runtime;
    if cpu.is_some() || memory.or(*disk_size).or(*generation).is_some() || *internet_access {
        ctx.out.warn(say::runtime_options_unused());
    }
    drivers::check_template_name(ctx.settings()?, name)
}

pub async fn push(ctx: &Context, image: &str) -> Result<Pushed> {
    require_alibaba(ctx)?;
    let (local, registry, mut stages) = (ImageName::parse(image)?, Registry::of(ctx)?, Stages::new(ctx, 2));
    let remote = registry.image(local.last_part(), local.tag().unwrap_or(image::DEFAULT_TAG));
    let progress = stages.begin(say::stage_checking());
    let engine = Engine::find(ctx).await?;
    engine.tag(image, &remote, &progress).await?;
    registry.log_in(ctx, &engine).await?;
    drop(progress);
    engine.push(&remote, &stages.begin(say::stage_pushing(&remote))).await?;
    Ok(Pushed { acr_image: remote, status: "pushed".into() })
}

pub struct Pull {
    pub image: String,
    pub registry_type: Option<String>,
    pub registry_username: Option<String>,
    pub registry_password: Option<Secret>,
}

pub async fn from_image(ctx: &Context, pull: Pull, name: &str, runtime: Runtime) -> Result<Registered> {
    let (name, image) = (check_name(name)?, ImageName::parse(&pull.image)?);
    let login = match pull.registry_username.zip(pull.registry_password) {
        Some((user, password)) => Some(Login { user, password }),
        None => Login::stored_for(ctx, image.registry())?,
    };
    if publisher(ctx)? == Publisher::Alibaba {
        let definition = fcsandbox::define(ctx, &image, pull.registry_type, login, &runtime)?;
        let _progress = ctx.out.activity(say::stage_registering(&name));
        return Management::connect(ctx).await?.create(&name, definition).await;
    }
    prepare_store(ctx, &name, &runtime)?;
    let (progress, login) =
        (ctx.out.progress(say::stage_pulling(&image)), login.map(|login| (login.user, login.password)));
    let template = NewTemplate {
        name: name.clone(),
        image: pull.image,
        start_cmd: runtime.start_cmd,
        ready_cmd: runtime.ready_cmd,
    };
    drivers::add_template(ctx.settings()?, template, ImageSource::Registry(login), &progress).await?;
    Ok(Registered { template_id: name, request_id: None, status_code: None, message: READY.into() })
}

pub async fn official_info(ctx: &Context, template: &TemplateRef) -> Result<TemplateInfo> {
    require_alibaba(ctx)?;
    let (found, status) = Management::connect(ctx).await?.describe(template).await?;
    let mut members = crate::values::to_json(&found)?.as_object().cloned().unwrap_or_default();
    members.insert("statusCode".into(), status.into());
    Ok(templates::without_passwords(members))
}

fn publisher(ctx: &Context) -> Result<Publisher> {
    ctx.require(Feature::TemplatesBuild)?;
    let provider = ctx.provider()?;
    provider.publisher.ok_or_else(|| error::cannot_publish(provider.id))
}

fn require_alibaba(ctx: &Context) -> Result<()> {
    if publisher(ctx)? == Publisher::Alibaba { Ok(()) } else { Err(error::cannot_publish(ctx.provider()?.id)) }
}
