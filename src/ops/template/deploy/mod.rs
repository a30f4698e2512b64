//! Turns a project or a container image into a template. This implements `abx template deploy` and
//! the commands that push or register an image. `template install` and `create --prompt` also
//! deploy through it.
//!
//! The provider's `Publisher` decides where the image goes: to Alibaba Cloud, through its Container
//! Registry (ACR) and management API, or into the local provider's image store.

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
mod without_engine;

pub(crate) use self::without_engine::login_for_build;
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

/// The resources and behavior that a template requests for its sandboxes.
#[derive(Clone, Default)]
pub struct Runtime {
    pub cpu: Option<f64>,
    pub memory: Option<i64>,
    pub disk_size: Option<i64>,
    /// The generation of Alibaba's sandbox runtime, 1 or 2. Generation 2 uses microVMs.
    pub generation: Option<i64>,
    pub start_cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub internet_access: bool,
    pub no_internet_access: bool,
    /// Whether the service adds envd, the daemon that runs commands in a sandbox, to a copy of the
    /// image.
    pub envd_inject: bool,
    /// The name for the service's copy of the image.
    pub target_image: Option<String>,
}

/// The options of `deploy` that say what to build and how to publish it.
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

/// Builds a project's image and publishes it as a template.
pub async fn deploy(ctx: &Context, request: Deploy, runtime: Runtime) -> Result<Deployed> {
    let publisher = publisher(ctx)?;
    let project = Project::open(ctx, &request)?;
    match publisher {
        Publisher::Alibaba(api) => {
            Cloud::plan(ctx, api, &project, &request, runtime)?
                .execute()
                .await
        }
        Publisher::ImageStore => {
            Signals::listen()?
                .race(deploy_to_store(ctx, &project, &request, runtime))
                .await
        }
    }
}

/// Fails if a setting that a deployment needs is missing. It makes no request.
pub(crate) fn check_prerequisites(ctx: &Context) -> Result<()> {
    if costs_money(ctx)? {
        Registry::of(ctx)?;
        acr::access_key(ctx)?;
    }
    Ok(())
}

/// Returns whether a deployment would go to a paid cloud service.
pub(crate) fn costs_money(ctx: &Context) -> Result<bool> {
    Ok(matches!(publisher(ctx)?, Publisher::Alibaba(_)))
}

/// Builds a project with Docker or Podman and imports the image into the local image store. If
/// neither answers, the local provider builds it.
async fn deploy_to_store(
    ctx: &Context,
    project: &Project,
    request: &Deploy,
    runtime: Runtime,
) -> Result<Deployed> {
    let name = check_name(&project.name)?;
    let mut stages = Stages::new(ctx, 2);
    let has_timeout = request
        .timeout
        .is_some_and(|seconds| seconds != cloud::DEFAULT_TIMEOUT);
    check_store_options(
        ctx,
        &name,
        &runtime,
        &[
            ("--legacy-api", request.legacy_api),
            ("--timeout", has_timeout),
        ],
    )?;
    // Name the image after the template, so that two projects whose directories have the same name
    // can build at the same time.
    let repository = image::check_path(&name.to_lowercase(), "--alias")?;
    let engine = match Engine::find(ctx).await {
        Ok(engine) => engine,
        Err(no_engine) => {
            let runtime = project.complete(runtime);
            return without_engine::deploy(ctx, name, project, request, runtime, no_engine).await;
        }
    };
    let image = format!("localhost/abx/{repository}:{}", project.tag);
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
        ctx.out.clone(),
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

/// Creates a temporary directory for an image archive. It is in abx's own directory, because the
/// system's temporary directory may be backed by memory.
fn scratch_directory(ctx: &Context) -> Result<tempfile::TempDir> {
    let state = ctx.settings()?.directory()?;
    std::fs::create_dir_all(state)
        .and_then(|()| tempfile::tempdir_in(state))
        .map_err(error::local_state_failed)
}

/// Checks a template name for the local image store, and warns about options that only a cloud
/// uses. `others` lists the calling command's own cloud-only options, each with whether it was
/// given.
fn check_store_options(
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

/// Tags a local image for the configured ACR namespace and pushes it there.
pub async fn push(ctx: &Context, image: &str) -> Result<Pushed> {
    require_alibaba(ctx)?;
    let local = ImageName::parse(image)?;
    let registry = Registry::of(ctx)?;
    let mut stages = Stages::new(ctx, 2);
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

/// An image in a registry, with the options needed to pull it.
pub struct Pull {
    pub image: String,
    pub registry_type: Option<String>,
    pub registry_username: Option<String>,
    pub registry_password: Option<Secret>,
}

/// Creates a template from an image in a registry. Alibaba's service pulls the image itself,
/// whereas for the local provider abx pulls it.
pub async fn from_image(
    ctx: &Context,
    pull: Pull,
    name: &str,
    runtime: Runtime,
) -> Result<Registered> {
    let name = check_name(name)?;
    let image = ImageName::parse(&pull.image)?;
    let login = match pull.registry_username.zip(pull.registry_password) {
        Some((user, password)) => Some(Login { user, password }),
        None => Login::stored_for(ctx, image.registry())?,
    };
    // Do not use Docker's stored logins for Alibaba. The service would receive a password that the
    // user never meant to give it.
    if let Publisher::Alibaba(api) = publisher(ctx)? {
        // Both Alibaba APIs default to generation 1, so only another default has to be sent.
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
    check_store_options(
        ctx,
        &name,
        &runtime,
        &[("--registry-type", pull.registry_type.is_some())],
    )?;
    let is_stored_login = login.is_none();
    let login = match login {
        Some(login) => Some(login),
        None => engine_login(ctx, image.registry()).await,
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
        drivers::add_template(
            ctx.settings()?,
            ctx.out.clone(),
            template.clone(),
            source,
            &progress,
        )
        .await
    };
    match pull_with(login.clone()).await {
        // Retry anonymously, so that an expired Docker login does not block a public image.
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

/// Returns the login that Podman or Docker has stored for a registry.
async fn engine_login(ctx: &Context, registry: &str) -> Option<Login> {
    logins::find(registry).await.unwrap_or_else(|cause| {
        ctx.out
            .warn(messages::docker_login_unusable(registry, cause));
        None
    })
}

/// Returns a template's record from Alibaba's management API, with passwords masked.
pub async fn official_info(ctx: &Context, template: &TemplateRef) -> Result<TemplateInfo> {
    let (found, status) = Management::connect(ctx, require_alibaba(ctx)?)
        .await?
        .describe(template)
        .await?;
    let mut json = crate::base::values::to_json(&found)?;
    json["statusCode"] = status.into();
    crate::base::values::mask_passwords(&mut json);
    Ok(TemplateInfo {
        members: json
            .as_object()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .collect(),
    })
}

/// Returns whether a setting was given on the command line.
fn is_given_as_option(ctx: &Context, key: Key) -> bool {
    let setting = ctx.settings().and_then(|settings| settings.get(key));
    setting.is_ok_and(|setting| setting.is_some_and(|setting| setting.layer == Layer::Option))
}

/// Returns where the current provider publishes templates, or fails if it cannot publish any.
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

/// Returns the region to publish in. `--region` comes first. A regional `E2B_DOMAIN` or
/// `E2B_API_URL` comes before the stored region, because the sandboxes will be created there.
fn region(ctx: &Context) -> Result<String> {
    let settings = ctx.settings()?;
    let (_, endpoint_region) = ctx.provider()?.actual_service(settings)?;
    Ok(match settings.get(Key::Region)? {
        Some(setting) if setting.layer == Layer::Option => setting.value,
        setting => endpoint_region
            .or(setting.map(|setting| setting.value))
            .unwrap_or_default(),
    })
}
