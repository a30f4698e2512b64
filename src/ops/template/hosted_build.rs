//! `template create`: a service with E2B's build routes runs a Dockerfile's steps itself.

use std::time::{Duration, Instant};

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

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const LONGEST_BUILD: Duration = Duration::from_secs(2 * 3600);

/// What both `create` and `migrate` take.
pub struct Definition {
    pub path: LocalPath,
    pub dockerfile: Option<LocalPath>,
    pub cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub cpu_count: Option<i64>,
    pub memory_mb: Option<i64>,
}

impl Definition {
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

pub async fn create(
    ctx: &Context,
    feed: &mut dyn Feed<BuildLine>,
    name: &str,
    definition: Definition,
    min_free_disk_mb: Option<i64>,
    no_cache: bool,
) -> Result<FinishedBuild> {
    let (name, recipe, began) = (check_name(name)?, definition.recipe()?, Instant::now());
    refuse_without_build_steps(ctx)?;
    // All that can be wrong here is found before anything is made there.
    let ignored = Ignored::read(&definition.path, &recipe.file)?.unwrap_or_default();
    let (mut steps, mut uploads) = (Vec::new(), Vec::new());
    for step in recipe.steps {
        let mut files_hash = None;
        if let ("COPY", [source, destination, ..]) = (step.kind, &step.args[..]) {
            let files = Files::matching(&definition.path, source, &ignored)?;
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
            force: Some(no_cache),
            files_hash,
        });
    }

    let (
        api,
        Definition {
            cpu_count,
            memory_mb,
            ..
        },
    ) = (&ctx.service()?.api, definition);
    let request = types::BuildRequest {
        name: Some(name.clone()),
        cpu_count,
        memory_mb,
        min_free_disk_mb,
    };
    let build = api.request_build(&request).await?.into_inner();
    for (hash, files) in uploads {
        upload(ctx, &build, &hash, &files).await?;
    }
    let (from_image, start_cmd, ready_cmd) = (Some(recipe.image), recipe.start, recipe.ready);
    let recipe = types::Recipe {
        from_image,
        start_cmd,
        ready_cmd,
        force: Some(no_cache),
        steps: Some(steps),
    };
    api.start_build(&build.template_id, &build.build_id, &recipe)
        .await?;
    let followed = tokio::time::timeout(LONGEST_BUILD, follow(ctx, &build, began, feed)).await;
    followed.unwrap_or_else(|_| {
        Err(error::template_build_timed_out(
            &build.template_id,
            LONGEST_BUILD.as_secs(),
        ))
    })?;
    Ok(FinishedBuild {
        template: BuiltTemplate {
            name,
            template_id: build.template_id,
            build_id: build.build_id,
        },
    })
}

/// Every build has steps, and a service that lacks them says so only after it has made the template's record.
fn refuse_without_build_steps(ctx: &Context) -> Result<()> {
    let settings = ctx.settings()?;
    let (service, region) = ctx.provider()?.actual_service(settings)?;
    // People point the default provider at other services, which may well take steps.
    let is_elsewhere =
        region.is_none() && (settings.text(Key::ApiUrl)?.or(settings.text(Key::Domain)?)).is_some();
    if service.lacks_build_steps && !is_elsewhere {
        Err(error::build_steps_not_offered(service.id))
    } else {
        Ok(())
    }
}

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

/// The log is read to its end, which may come after the build's.
async fn follow(
    ctx: &Context,
    build: &types::Build,
    began: Instant,
    feed: &mut dyn Feed<BuildLine>,
) -> Result<()> {
    let (mut offset, mut last_page) = (0, Default::default());
    loop {
        let status = ctx
            .service()?
            .api
            .get_build_status(&build.template_id, &build.build_id, Some(offset))
            .await?
            .into_inner();
        // A service that ignores the offset sends the same page for ever.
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
                seconds: format!("{:.1}s", began.elapsed().as_secs_f64()),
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
            _ => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}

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
