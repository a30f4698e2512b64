//! Template builds of the local driver. This module keeps their records for the gateway, and starts
//! a thread for each that runs. There is no daemon, so a build lasts as long as the process that
//! started it: `abx serve`, or the command that follows its log.
//!
//! [`plan`] turns the request into work, [`runner`] does that work in sandboxes and caches the
//! layers, [`log`] has the build's log, and [`uploads`] the files of its `COPY` steps.

mod log;
mod plan;
mod runner;
mod step_sandbox;
mod uploads;
mod variables;

use async_trait::async_trait;
use axum::body::Body;

use self::{log::Log, plan::Source, runner::Runner};
use super::{
    BASE_TEMPLATE, Local, guest, new_record,
    state::templates::{Build, Status, Template},
    templates::lowered_to,
};
use crate::{
    base::{Error, Result, Secret, Timestamp, error, messages, secret::random_hex},
    client::api::types,
    gateway::{Builds, tags::uuid_of},
};

pub fn new_build_id() -> Result<String> {
    Ok(uuid_of(&random_hex::<16>()?))
}

fn bad_request(part: &str, problem: String) -> Error {
    error::invalid_request(part, problem).with_status(400)
}

impl Local {
    fn existing_template(&self, name: &str) -> Result<Template> {
        self.template(name)?
            .ok_or_else(|| error::template_not_found(name))
    }

    /// Changes the record of a template that exists.
    fn change_template<T>(
        &self,
        name: &str,
        change: impl FnOnce(&mut Template) -> Result<T>,
    ) -> Result<T> {
        if name == BASE_TEMPLATE {
            return Err(bad_request("name", messages::base_has_no_builds()));
        }
        let outcome = self.templates.update(name, false, change);
        let outcome = outcome.map_err(self.state_error())?;
        outcome.ok_or_else(|| error::template_not_found(name))?
    }

    /// Returns what the log is to say of the sizes that a new build does not get.
    fn size_warnings(&self, build: &Build, has_maximum: bool) -> Result<Vec<String>> {
        let limits = lowered_to(build, self.limits.clone()?);
        let cpus = guest::capacity().within(&limits).cpus.into();
        let sizes = [
            ("cpuCount", build.cpu_count, cpus),
            ("memoryMB", build.memory_mb, limits.memory_mb as i64),
        ];
        let lowered = sizes.into_iter().filter_map(|(field, asked, granted)| {
            let asked = asked.filter(|asked| *asked > granted)?;
            Some(messages::build_size_lowered(field, asked, granted))
        });
        let unused = has_maximum.then(messages::build_maximum_unused);
        Ok(lowered.chain(unused).collect())
    }

    /// Fails if a snapshot is named `NAME:TAG`, since the build would hide it.
    fn refuse_tags_of_snapshots(&self, name: &str, tags: &[String]) -> Result<()> {
        for tag in tags {
            if self.is_snapshot(&format!("{name}:{tag}"))? {
                return Err(bad_request("tags", messages::name_reserved()));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Builds for Local {
    async fn request_build(&self, name: &str, request: types::BuildRequest) -> Result<String> {
        if name == BASE_TEMPLATE || self.is_snapshot(name)? {
            return Err(bad_request("name", messages::name_reserved()));
        }
        self.refuse_tags_of_snapshots(name, request.tags.as_deref().unwrap_or_default())?;
        let id = new_build_id()?;
        let build = Build {
            requested_tags: request.tags.unwrap_or_default(),
            cpu_count: request.cpu_count,
            memory_mb: request.memory_mb,
            min_free_disk_mb: request.min_free_disk_mb,
            ..Build::waiting(id.clone())
        };
        let has_maximum = request.max_cpu_count.or(request.max_memory_mb).is_some();
        let warnings = self.size_warnings(&build, has_maximum)?;
        let upload_key = Secret::random("")?;
        let added = self.templates.update(name, true, |template| {
            template.upload_key.get_or_insert(upload_key);
            template.add(build);
        });
        added.map_err(self.state_error())?;
        let mut log = Log::open(&self.templates.log_path(name, &id)).map_err(self.state_error())?;
        warnings.iter().for_each(|warning| log.warn(warning));
        Ok(id)
    }

    async fn permit_upload(&self, name: &str, hash: &str) -> Result<(bool, Secret)> {
        uploads::permit(self, &self.existing_template(name)?, hash)
    }

    async fn store_upload(&self, name: &str, hash: &str, token: &str, body: Body) -> Result<()> {
        uploads::store(self, name, hash, token, body).await
    }

    async fn start_build(&self, name: &str, id: &str, recipe: types::Recipe) -> Result<()> {
        let source = Source::of(&recipe)?;
        if let Source::Template(parent) = &source {
            self.start_from(parent, &mut new_record(String::new(), 0)?)?;
        }
        let (build, log) = self.change_template(name, |template| {
            match template.build(id).map(|build| build.status) {
                Some(Status::Waiting) => {}
                Some(_) => return Err(bad_request("buildID", messages::build_not_waiting())),
                None => return Err(error::build_not_found(name, id)),
            }
            // The log is locked before the record says `building`, or the build would look dead.
            let log = Log::open(&self.templates.log_path(name, id)).and_then(Log::locked);
            let log = log.map_err(self.state_error())?;
            let builds = template.builds.iter_mut();
            for other in builds.filter(|other| other.status == Status::Building) {
                other.fail(messages::build_replaced(), None);
            }
            let build = template.build_mut(id);
            let build = build.ok_or_else(|| error::build_not_found(name, id))?;
            let steps = recipe.steps.iter().flatten();
            build.status = Status::Building;
            build.source = source.name().into();
            build.uploads = steps.filter_map(|step| step.files_hash.clone()).collect();
            Ok((build.clone(), log))
        })?;
        Runner::new(Self::new(&self.settings)?, name, build, log).spawn(source, recipe)
    }

    async fn build_status(&self, name: &str, id: &str) -> Result<types::BuildStatus> {
        let template = self.existing_template(name)?;
        let build = template.build(id);
        let build = build.ok_or_else(|| error::build_not_found(name, id))?;
        // A command exits when it sees that its build has ended, so the end is not shown until the
        // build's thread has cleaned up and written its last line.
        let is_running = self.templates.is_running(name, id);
        let status = match build.status {
            _ if is_running => Status::Building,
            status => status,
        };
        let failure = build.failure.clone().filter(|_| !is_running);
        let entries = log::read(&self.templates.log_path(name, id));
        Ok(types::BuildStatus {
            template_id: Some(name.into()),
            build_id: Some(id.into()),
            status: Some(status.name().into()),
            reason: failure.map(|failure| types::BuildMessage {
                message: Some(failure.message),
                step: failure.step,
            }),
            error: None,
            log_entries: Some(entries.map_err(self.state_error())?),
        })
    }

    async fn list_builds(&self, name: &str) -> Result<Vec<types::ListedBuild>> {
        if name == BASE_TEMPLATE {
            return Ok(Vec::new());
        }
        let template = self.existing_template(name)?;
        let mut found = Vec::new();
        for build in &template.builds {
            found.push(
                self.describe_build(build, template.tags_of(&build.id))
                    .await,
            );
        }
        Ok(found)
    }

    async fn tag_history(&self, name: &str) -> Result<Vec<types::TemplateTag>> {
        if name == BASE_TEMPLATE {
            return Ok(Vec::new());
        }
        let assignments = self.existing_template(name)?.assignments.into_iter().rev();
        let tags = assignments.map(|assignment| types::TemplateTag {
            tag: assignment.tag,
            build_id: assignment.build,
            created_at: Some(assignment.at),
        });
        Ok(tags.collect())
    }

    async fn assign_tags(&self, name: &str, target: &str, tags: &[String]) -> Result<String> {
        self.refuse_tags_of_snapshots(name, tags)?;
        let id = self.change_template(name, |template| {
            let id = template.resolve(target).map(|build| build.id.clone());
            let id = id.ok_or_else(|| error::template_not_ready(name, target))?;
            template.assign(&id, tags, Timestamp::now());
            Ok(id)
        })?;
        self.remove_unused_layers().await;
        Ok(id)
    }

    async fn remove_tags(&self, name: &str, tags: &[String]) -> Result<()> {
        self.change_template(name, |template| {
            template.assignments.retain(|it| !tags.contains(&it.tag));
            Ok(())
        })?;
        self.remove_unused_layers().await;
        Ok(())
    }
}
