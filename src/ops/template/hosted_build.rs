//! Implements `abx template create`, in which the service builds the template. abx turns a
//! Dockerfile into steps, uploads the files that they copy, starts the build through E2B's build
//! API, and streams its log. No local container engine is needed. `deploy` builds in the same way
//! on the local provider if there is no engine.

use std::{
    path::Path,
    time::{Duration, Instant},
};

pub(crate) use crate::formats::build_context::Files;
use crate::{
    base::{
        Error, Result, Secret, Timestamp, error, messages,
        results::{BuildLine, BuiltTemplate, FinishedBuild},
        values::LocalPath,
    },
    client::api::types,
    config::Key,
    context::Context,
    formats::{dockerfile::Recipe, dockerignore::Ignored, template_manifest::check_name},
    ops::Feed,
};

/// The wait between two polls starts short, since a cached build ends at once, and grows to the longest.
const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(2);
const LONGEST_POLL_INTERVAL: Duration = Duration::from_millis(200);
const BUILD_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

/// The options that define a template, shared by `template create` and `template migrate`.
pub struct Definition {
    pub path: LocalPath,
    pub dockerfile: Option<LocalPath>,
    pub cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub cpu_count: Option<i64>,
    pub memory_mb: Option<i64>,
}

impl Definition {
    /// Parses the Dockerfile. A start or ready command given as an option overrides the
    /// Dockerfile's.
    pub(crate) fn recipe(&self) -> Result<Recipe> {
        if self.memory_mb.is_some_and(|size| size % 2 != 0) {
            return Err(error::invalid_key_value(
                "--memory-mb",
                messages::not_even(),
            ));
        }
        let recipe = Recipe::read(
            &self.path,
            self.dockerfile.as_ref().map(|file| file.as_path()),
        )?;
        Ok(Recipe {
            start: self.cmd.clone().or(recipe.start),
            ready: self.ready_cmd.clone().or(recipe.ready),
            ..recipe
        })
    }
}

/// Builds a template on the service and sends the build's log lines to `feed`.
pub async fn create(
    ctx: &Context,
    feed: &mut dyn Feed<BuildLine>,
    name: &str,
    definition: Definition,
    min_free_disk_mb: Option<i64>,
    no_cache: bool,
) -> Result<FinishedBuild> {
    let name = check_name(name)?;
    let recipe = definition.recipe()?;
    require_build_steps(ctx)?;
    let request = types::BuildRequest {
        name: Some(name.clone()),
        cpu_count: definition.cpu_count,
        memory_mb: definition.memory_mb,
        min_free_disk_mb,
        ..Default::default()
    };
    let options = types::Recipe {
        force: Some(no_cache),
        ..Default::default()
    };
    let build = build(ctx, feed, &definition.path, recipe, request, options).await?;
    Ok(FinishedBuild {
        template: BuiltTemplate {
            name,
            template_id: build.template_id,
            build_id: build.build_id,
        },
    })
}

/// Builds `recipe` with the files of `project`, and returns when the build is ready. `options` has
/// the fields of the start request that a Dockerfile does not fill.
pub(crate) async fn build(
    ctx: &Context,
    feed: &mut dyn Feed<BuildLine>,
    project: &Path,
    recipe: Recipe,
    request: types::BuildRequest,
    options: types::Recipe,
) -> Result<types::Build> {
    let started_at = Instant::now();
    // Check all local input first, so that a mistake in it leaves nothing behind on the service.
    let ignored = Ignored::read(project, &recipe.file)?.unwrap_or_default();
    let mut steps = Vec::new();
    let mut uploads = Vec::new();
    for step in recipe.steps {
        let mut files_hash = None;
        if let ("COPY", [source, destination, ..]) = (step.kind, &step.args[..]) {
            let files = Files::matching(project, source, &ignored)?;
            if files.is_empty() {
                return Err(error::dockerfile_unusable(
                    messages::place_line(recipe.file.display(), step.line),
                    messages::source_absent(source),
                ));
            }
            uploads.push((
                files_hash.insert(files.hash(source, destination)?).clone(),
                files,
            ));
        }
        steps.push(types::Step {
            type_: step.kind.into(),
            args: step.args,
            force: options.force,
            files_hash,
        });
    }

    let api = &ctx.service()?.api;
    let build = api.request_build(&request).await?.into_inner();
    for (hash, files) in uploads {
        upload(ctx, &build, &hash, &files).await?;
    }
    let recipe = types::Recipe {
        from_image_registry: super::deploy::login_for_build(ctx, &recipe.image).await?,
        from_image: Some(recipe.image),
        start_cmd: recipe.start,
        ready_cmd: recipe.ready,
        steps: Some(steps),
        ..options
    };
    api.start_build(&build.template_id, &build.build_id, &recipe)
        .await?;
    let outcome =
        tokio::time::timeout(BUILD_TIMEOUT, follow_build(ctx, &build, started_at, feed)).await;
    outcome.unwrap_or_else(|_| {
        Err(error::template_build_timed_out(
            &build.template_id,
            BUILD_TIMEOUT.as_secs(),
        ))
    })?;
    Ok(build)
}

/// Fails if the service is known not to run build steps. Every build has steps, and such a service
/// would reject them only after it had created the template's record.
fn require_build_steps(ctx: &Context) -> Result<()> {
    let settings = ctx.settings()?;
    let (service, region) = ctx.provider()?.actual_service(settings)?;
    // Users also point the default provider at other services, which may support steps.
    let has_custom_endpoint =
        region.is_none() && (settings.text(Key::ApiUrl)?.or(settings.text(Key::Domain)?)).is_some();
    if service.lacks_build_steps && !has_custom_endpoint {
        Err(error::build_steps_not_offered(service.id))
    } else {
        Ok(())
    }
}

/// Uploads the files of one `COPY` step as an archive, unless the service already has that hash.
async fn upload(ctx: &Context, build: &types::Build, hash: &str, files: &Files) -> Result<()> {
    let service = ctx.service()?;
    let link = service
        .api
        .get_upload_link(&build.template_id, hash)
        .await?
        .into_inner();
    if link.present == Some(true) {
        return Ok(());
    }
    let url = link
        .url
        .as_ref()
        .map(Secret::expose_and_redact_later)
        .ok_or_else(|| error::malformed_reply("missing field `url`"))?;
    let headers = link
        .headers
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
    service
        .transport()
        .put(url, headers.collect(), files.archive()?.path())
        .await
}

/// Polls a build and sends its log to `feed`. It reads to the end of the log, which may arrive
/// after the build has finished.
async fn follow_build(
    ctx: &Context,
    build: &types::Build,
    started_at: Instant,
    feed: &mut dyn Feed<BuildLine>,
) -> Result<()> {
    let mut offset = 0;
    let mut interval = FIRST_POLL_INTERVAL;
    let mut last_page = Default::default();
    loop {
        let status = ctx
            .service()?
            .api
            .get_build_status(&build.template_id, &build.build_id, None, Some(offset))
            .await?
            .into_inner();
        // Skip a repeated page, because a service that ignores the offset would send it forever.
        let page = crate::base::values::to_json(&status.log_entries)?;
        let is_new = std::mem::replace(&mut last_page, page) != last_page;
        let entries = status
            .log_entries
            .as_deref()
            .filter(|_| is_new)
            .unwrap_or_default();
        offset += entries.len() as i64;
        for entry in entries
            .iter()
            .filter(|entry| entry.level.as_deref() != Some("debug"))
        {
            feed.push(BuildLine {
                seconds: format!("{:.1}s", started_at.elapsed().as_secs_f64()),
                time: entry
                    .timestamp
                    .unwrap_or_else(Timestamp::now)
                    .local()
                    .format("%I:%M:%S %p")
                    .to_string(),
                level: entry.level.clone().unwrap_or_default(),
                message: entry
                    .message
                    .as_deref()
                    .unwrap_or_default()
                    .trim_end()
                    .into(),
            })?;
        }
        match status.status.as_deref().map(str::to_lowercase).as_deref() {
            Some("ready" | "error") if entries.is_empty() => {
                return failure_of(build, &status).map_or(Ok(()), Err);
            }
            Some("ready" | "error") => {}
            _ => tokio::time::sleep(interval).await,
        }
        interval = (interval * 3 / 2).min(LONGEST_POLL_INTERVAL);
    }
}

/// Returns the error of a build that has failed, or `None` in any other state.
pub(crate) fn failure_of(build: &types::Build, status: &types::BuildStatus) -> Option<Error> {
    status
        .status
        .as_ref()
        .filter(|state| state.eq_ignore_ascii_case("error"))?;
    let reason = status
        .reason
        .as_ref()
        .and_then(|reason| reason.message.clone())
        .or_else(|| status.error.clone());
    Some(error::template_build_failed(
        &build.template_id,
        reason.unwrap_or_else(messages::no_reason),
    ))
}
