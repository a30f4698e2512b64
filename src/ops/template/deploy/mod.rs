//! Publishing: from a project or an image to a template, by way of the provider's publisher.

pub(crate) mod acr;
mod cloud;
pub(crate) mod engine;
mod image;
mod legacy;
mod logins;
mod management;
mod project;
mod stages;
mod teams;

use self::{
    acr::{Login, Registry},
    cloud::Cloud,
    engine::Engine,
    image::ImageName,
    management::Management,
    project::Project,
    stages::Stages,
};
use crate::{
    base::{
        Result, Secret, error, messages,
        results::{Deployed, Pushed, Registered, TemplateInfo},
        values::{LocalPath, TemplateRef},
    },
    config::{Key, Layer},
    context::Context,
    drivers::{self, ImageSource, NewTemplate},
    formats::template_manifest::check_name,
    providers::{Feature, ManagementApi, Publisher},
    ui::signals::Signals,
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
        Publisher::Alibaba(api) => {
            Cloud::plan(ctx, api, &project, &request, runtime)?
                .carry_out()
                .await
        }
        Publisher::ImageStore => {
            Signals::listen()?
                .race(store(ctx, &project, &request, runtime))
                .await
        }
    }
}

/// Fails if the settings that a deployment needs are missing. It sends nothing.
pub(crate) fn check_prerequisites(ctx: &Context) -> Result<()> {
    if costs_money(ctx)? {
        Registry::of(ctx)?;
        acr::access_key(ctx)?;
    }
    Ok(())
}

pub(crate) fn costs_money(ctx: &Context) -> Result<bool> {
    Ok(matches!(publisher(ctx)?, Publisher::Alibaba(_)))
}

async fn store(
    ctx: &Context,
    project: &Project,
    request: &Deploy,
    runtime: Runtime,
) -> Result<Deployed> {
    let (name, mut stages) = (check_name(&project.name)?, Stages::new(ctx, 2));
    let has_timeout = request
        .timeout
        .is_some_and(|seconds| seconds != cloud::DEFAULT_TIMEOUT);
    prepare_store(
        ctx,
        &name,
        &runtime,
        &[
            ("--legacy-api", request.legacy_api),
            ("--timeout", has_timeout),
        ],
    )?;
    // Named after the template, so that two projects in directories of one name can build at once.
    let repository = image::check_path(&name.to_lowercase(), "--alias")?;
    let (engine, image) = (
        Engine::find(ctx).await?,
        format!("localhost/abx/{repository}:{}", project.tag),
    );
    engine
        .build(
            project,
            &image,
            request.platform.as_deref(),
            &stages.begin(messages::stage_building(&image)),
        )
        .await?;
    let progress = stages.begin(messages::stage_storing());
    let folder = scratch_directory(ctx)?;
    let saved = folder.path().join("image.tar");
    engine.save(&image, &saved, &progress).await?;
    let Runtime {
        start_cmd,
        ready_cmd,
        no_internet_access: no_internet,
        ..
    } = project.complete(runtime);
    let template = NewTemplate {
        name: name.clone(),
        image: image.clone(),
        start_cmd,
        ready_cmd,
        no_internet,
    };
    drivers::add_template(
        ctx.settings()?,
        template,
        ImageSource::Saved(&saved),
        &progress,
    )
    .await?;
    Ok(Deployed {
        template_id: name,
        build_id: NOT_APPLICABLE.into(),
        acr_image: image,
        status: READY.into(),
    })
}

/// For an image's archive. The system's temporary directory may be kept in memory, so it is not used.
fn scratch_directory(ctx: &Context) -> Result<tempfile::TempDir> {
    let state = ctx.settings()?.directory()?;
    std::fs::create_dir_all(state)
        .and_then(|()| tempfile::tempdir_in(state))
        .map_err(error::local_state_failed)
}

/// Checks the name, and warns of what only a cloud has a use for. `others` are the command's own
/// such options, each with whether it was given.
fn prepare_store(
    ctx: &Context,
    name: &str,
    runtime: &Runtime,
    others: &[(&str, bool)],
) -> Result<()> {
    let cloud_only = [
        ("--cpu", runtime.cpu.is_some()),
        ("--memory", runtime.memory.is_some()),
        ("--disk-size", runtime.disk_size.is_some()),
        ("--generation", runtime.generation.is_some()),
        ("--envd-inject", runtime.envd_inject),
        ("--target-image", runtime.target_image.is_some()),
        ("--region", is_given_as_option(ctx, Key::Region)),
    ];
    let unused: Vec<_> = cloud_only
        .iter()
        .chain(others)
        .filter(|(_, is_given)| *is_given)
        .map(|(name, _)| *name)
        .collect();
    if !unused.is_empty() {
        ctx.out
            .warn(messages::runtime_options_unused(unused.join(", ")));
    }
    drivers::check_template_name(ctx.settings()?, name)
}

pub async fn push(ctx: &Context, image: &str) -> Result<Pushed> {
    require_alibaba(ctx)?;
    let (local, registry, mut stages) = (
        ImageName::parse(image)?,
        Registry::of(ctx)?,
        Stages::new(ctx, 2),
    );
    let remote = registry.image(local.last_part(), local.tag().unwrap_or(image::DEFAULT_TAG));
    let progress = stages.begin(messages::stage_checking());
    let engine = Engine::find(ctx).await?;
    engine.tag(image, &remote, &progress).await?;
    registry.log_in(ctx, &engine).await?;
    drop(progress);
    engine
        .push(&remote, &stages.begin(messages::stage_pushing(&remote)))
        .await?;
    Ok(Pushed {
        acr_image: remote,
        status: "pushed".into(),
    })
}

pub struct Pull {
    pub image: String,
    pub registry_type: Option<String>,
    pub registry_username: Option<String>,
    pub registry_password: Option<Secret>,
}

pub async fn from_image(
    ctx: &Context,
    pull: Pull,
    name: &str,
    runtime: Runtime,
) -> Result<Registered> {
    let (name, image) = (check_name(name)?, ImageName::parse(&pull.image)?);
    let login = match pull.registry_username.zip(pull.registry_password) {
        Some((user, password)) => Some(Login { user, password }),
        None => Login::stored_for(ctx, image.registry())?,
    };
    // Docker's logins are not looked up here: the service would be given a password that nobody meant for it.
    if let Publisher::Alibaba(api) = publisher(ctx)? {
        // The API's own default is 1 on both services.
        let generation = runtime
            .generation
            .or(Some(api.generation).filter(|generation| *generation != 1));
        let definition = management::define(
            ctx,
            &image,
            pull.registry_type,
            login,
            &Runtime {
                generation,
                ..runtime
            },
        )?;
        management::warn_of_long_name(ctx, &name);
        let management = Management::connect(ctx, api).await?;
        let _progress = ctx.out.activity(messages::stage_registering(&name));
        return management.create(&name, definition).await;
    }
    prepare_store(
        ctx,
        &name,
        &runtime,
        &[("--registry-type", pull.registry_type.is_some())],
    )?;
    let is_stored_login = login.is_none();
    let login = match login {
        Some(login) => Some(login),
        None => logins::find(image.registry())
            .await
            .unwrap_or_else(|cause| {
                ctx.out
                    .warn(messages::docker_login_unusable(image.registry(), cause));
                None
            }),
    };
    let progress = ctx.out.progress(messages::stage_pulling(&image));
    let template = NewTemplate {
        name: name.clone(),
        image: pull.image,
        start_cmd: runtime.start_cmd,
        ready_cmd: runtime.ready_cmd,
        no_internet: runtime.no_internet_access,
    };
    let pull_with = async |login: Option<Login>| {
        let source = ImageSource::Registry(login.map(|login| (login.user, login.password)));
        drivers::add_template(ctx.settings()?, template.clone(), source, &progress).await
    };
    match pull_with(login.clone()).await {
        // A stored login that has expired must not stand in the way of a public image.
        Err(error)
            if error.code == error::Code::RegistryLoginFailed
                && is_stored_login
                && login.is_some() =>
        {
            pull_with(None).await?
        }
        pulled => pulled?,
    }
    Ok(Registered {
        template_id: name,
        request_id: None,
        status_code: None,
        message: READY.into(),
    })
}

pub async fn official_info(ctx: &Context, template: &TemplateRef) -> Result<TemplateInfo> {
    let (found, status) = Management::connect(ctx, require_alibaba(ctx)?)
        .await?
        .describe(template)
        .await?;
    let mut described = crate::base::values::to_json(&found)?;
    described["statusCode"] = status.into();
    crate::base::values::mask_passwords(&mut described);
    Ok(TemplateInfo {
        members: described
            .as_object()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .collect(),
    })
}

fn is_given_as_option(ctx: &Context, key: Key) -> bool {
    let setting = ctx.settings().and_then(|settings| settings.get(key));
    setting.is_ok_and(|setting| setting.is_some_and(|setting| setting.layer == Layer::Option))
}

fn publisher(ctx: &Context) -> Result<Publisher> {
    ctx.require(Feature::TemplatesBuild)?;
    let provider = ctx.provider()?;
    let (service, _) = provider.actual_service(ctx.settings()?)?;
    service
        .publisher
        .ok_or_else(|| error::cannot_publish(provider.id))
}

fn require_alibaba(ctx: &Context) -> Result<ManagementApi> {
    match publisher(ctx)? {
        Publisher::Alibaba(api) => Ok(api),
        Publisher::ImageStore => Err(error::cannot_publish(ctx.provider()?.id)),
    }
}

/// The region to publish in. Unless `--region` names one, a regional `E2B_DOMAIN` or `E2B_API_URL`
/// decides, since that is where the sandboxes will be created.
fn region(ctx: &Context) -> Result<String> {
    let settings = ctx.settings()?;
    let (_, of_service) = ctx.provider()?.actual_service(settings)?;
    Ok(match settings.get(Key::Region)? {
        Some(setting) if setting.layer == Layer::Option => setting.value,
        setting => of_service
            .or(setting.map(|setting| setting.value))
            .unwrap_or_default(),
    })
}
