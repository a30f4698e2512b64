//! Answers the gateway's questions about local templates: the built-in `base`, those that were built
//! or imported, and snapshots, which E2B's API also treats as templates.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    BASE_TEMPLATE, ENVD_VERSION, Local, guest,
    linux::limits::Limits,
    state::{
        snapshots::without_default_tag,
        store::Record,
        templates::{Build, Status, Template, modified_at},
    },
};
use crate::{
    base::{Error, Result, Timestamp, error, shell},
    client::api::types,
    gateway::{
        TemplateJson, Templates,
        builds::split_reference,
        tags::{DEFAULT_TAG, uuid_of},
    },
};

/// The template that E2B's SDKs start when they are given MCP servers.
const MCP_GATEWAY_TEMPLATE: &str = "mcp-gateway";

impl Local {
    pub(super) fn template(&self, name: &str) -> Result<Option<Template>> {
        self.templates.read(name).map_err(self.state_error())
    }

    /// Returns the ready build that `NAME`, `NAME:TAG` or `NAME:BUILD_ID` names.
    fn find_build(&self, reference: &str) -> Result<Option<Build>> {
        let (name, tag) = split_reference(reference);
        let tag = tag.as_deref().unwrap_or(DEFAULT_TAG);
        // A snapshot's name may differ from a template's by its case alone.
        let is_snapshot = !reference.starts_with(&name) && self.is_snapshot(reference)?;
        let template = self.template(&name)?.filter(|_| !is_snapshot);
        Ok(template.and_then(|template| template.resolve(tag).cloned()))
    }

    pub(super) fn is_snapshot(&self, name: &str) -> Result<bool> {
        let found = self.snapshots.find(name).map_err(self.state_error())?;
        Ok(found.is_some())
    }

    /// Returns whether a template has this name, or one of its builds has.
    pub(super) fn is_template(&self, reference: &str) -> Result<bool> {
        Ok(self.template(reference)?.is_some() || self.find_build(reference)?.is_some())
    }

    /// Gives a new record the files and sizes of the build that `reference` names, if there is one.
    pub(super) fn start_from_build(&self, reference: &str, record: &mut Record) -> Result<bool> {
        let Some(build) = self.find_build(reference)? else {
            return Ok(without_default_tag(reference) == BASE_TEMPLATE);
        };
        record.limits = lowered_to(&build, record.limits);
        if let Some(contents) = build.contents {
            contents.apply_to(record);
        }
        Ok(true)
    }

    pub(super) fn note_spawn(&self, reference: &str) {
        if let Ok(Some(template)) = self.template(&split_reference(reference).0) {
            self.templates.note_spawn(&template.name);
        }
    }

    /// Returns the error for a reference that names neither a ready build nor a snapshot.
    pub(super) fn not_found(&self, reference: &str) -> Error {
        let (name, tag) = split_reference(reference);
        match self.template(&name) {
            Ok(Some(_)) => error::template_not_ready(name, tag.as_deref().unwrap_or(DEFAULT_TAG)),
            _ if name == MCP_GATEWAY_TEMPLATE => error::mcp_gateway_not_served(),
            _ => error::template_not_found(reference),
        }
    }

    /// Describes a build, with the CPUs and the memory that a new sandbox of it would get.
    pub(super) async fn describe_build(
        &self,
        build: &Build,
        tags: Vec<String>,
    ) -> types::ListedBuild {
        let limits = lowered_to(build, self.limits.clone().unwrap_or_default());
        let disk_size_mb = match &build.contents {
            Some(contents) => self.size_in_mb(contents).await,
            None => 0,
        };
        types::ListedBuild {
            build_id: build.id.clone(),
            status: Some(build.status.name().into()),
            tags: Some(tags),
            created_at: Some(build.created_at),
            updated_at: build.finished_at.or(Some(build.created_at)),
            finished_at: build.finished_at,
            cpu_count: Some(guest::capacity().within(&limits).cpus.into()),
            memory_mb: Some(limits.memory_mb as i64),
            disk_size_mb: Some(disk_size_mb),
            envd_version: Some(ENVD_VERSION.into()),
        }
    }

    /// Describes `base`, which is as old as this program, and takes no room.
    async fn describe_base(&self) -> TemplateJson {
        let program = std::fs::metadata("/proc/self/exe");
        let created_at = program.map_or(Timestamp::default(), |file| modified_at(&file));
        let build = Build {
            status: Status::Ready,
            created_at,
            ..Build::waiting(uuid_of(BASE_TEMPLATE))
        };
        let build = self.describe_build(&build, vec![DEFAULT_TAG.into()]).await;
        let details = json!({"isDefault": true, "defaultBuild": build});
        description(BASE_TEMPLATE, &build, [details])
    }

    /// Describes a template by its build with the default tag, or else by its latest.
    async fn describe(&self, template: &Template) -> Option<TemplateJson> {
        let latest = template.builds.last()?;
        let default = template.resolve(DEFAULT_TAG);
        let shown = default.unwrap_or(latest);
        let build = self
            .describe_build(shown, template.tags_of(&shown.id))
            .await;
        let (spawn_count, last_spawned_at) = self.templates.spawns(&template.name);
        let history = json!({
            "createdAt": template.created_at, "updatedAt": latest.finished_at.unwrap_or(latest.created_at),
            "buildCount": template.build_count, "spawnCount": spawn_count, "lastSpawnedAt": last_spawned_at,
        });
        let of_default = default.map(|_| json!({"defaultBuild": build}));
        let of_contents = shown.contents.as_ref().map(|contents| {
            let startup = contents.startup();
            let start: Vec<_> = startup.start.iter().map(|word| shell::quote(word)).collect();
            json!({
                "image": shown.source, "layers": contents.layers().count(), "user": startup.user,
                "workdir": startup.workdir, "startCmd": start.join(" "), "readyCmd": startup.ready.last(),
            })
        });
        let details = [history].into_iter().chain(of_default).chain(of_contents);
        Some(description(&template.name, &build, details))
    }
}

/// Returns the limits of a build's sandboxes. A build can lower this machine's, but not raise them.
pub fn lowered_to(build: &Build, limits: Limits) -> Limits {
    let most_cpus = limits.cpus.unwrap_or(guest::capacity().cpus.into());
    let cpus = build.cpu_count.map(|count| count as f64);
    let memory_mb = build.memory_mb.map_or(u64::MAX, i64::unsigned_abs);
    Limits {
        cpus: cpus.filter(|cpus| *cpus < most_cpus).or(limits.cpus),
        memory_mb: memory_mb.min(limits.memory_mb),
        ..limits
    }
}

#[async_trait]
impl Templates for Local {
    async fn list_templates(&self) -> Result<Vec<TemplateJson>> {
        let mut found = vec![self.describe_base().await];
        for template in self.templates.all().map_err(self.state_error())? {
            found.extend(self.describe(&template).await);
        }
        Ok(found)
    }

    async fn describe_template(&self, reference: &str) -> Result<TemplateJson> {
        let (name, _) = split_reference(reference);
        let (found, builds) = match self.template(&name)? {
            Some(template) => {
                let builds = crate::gateway::Builds::list_builds(self, &name).await?;
                (self.describe(&template).await, builds)
            }
            None if name == BASE_TEMPLATE => (Some(self.describe_base().await), Vec::new()),
            None => (None, Vec::new()),
        };
        let mut found = found.ok_or_else(|| error::template_not_found(reference))?;
        found.insert("builds".into(), json!(builds));
        Ok(found)
    }

    async fn resolve_alias(&self, alias: &str) -> Result<String> {
        let name = without_default_tag(alias);
        if name == BASE_TEMPLATE || self.is_template(alias)? {
            return Ok(split_reference(name).0);
        }
        let snapshot = self.snapshots.find(name).map_err(self.state_error())?;
        snapshot
            .map(|snapshot| snapshot.id)
            .ok_or_else(|| error::template_not_found(alias))
    }

    async fn delete_template(&self, name: &str) -> Result<()> {
        if name == BASE_TEMPLATE {
            return Err(error::base_is_built_in());
        }
        let snapshot = self.snapshots.find(name).map_err(self.state_error())?;
        // `DELETE /templates/tags` is another route, so a template of that name is deleted as `tags:default`.
        let deleted = match (snapshot, self.template(without_default_tag(name))?) {
            (Some(snapshot), _) => self.snapshots.delete(&snapshot),
            (None, Some(template)) => self.templates.remove(&template.name),
            (None, None) => return Err(error::template_not_found(name)),
        };
        deleted.map_err(self.state_error())?;
        self.remove_unused_layers().await;
        Ok(())
    }
}

/// Returns the API's description of a template: the fields that all have, and those of `details`.
fn description(
    name: &str,
    build: &types::ListedBuild,
    details: impl IntoIterator<Item = Value>,
) -> TemplateJson {
    let common = json!({
        "templateID": name, "aliases": [name], "names": [name], "public": false, "isDefault": false,
        "buildID": build.build_id, "buildStatus": build.status, "cpuCount": build.cpu_count,
        "memoryMB": build.memory_mb, "diskSizeMB": build.disk_size_mb, "envdVersion": ENVD_VERSION,
        "createdAt": build.created_at, "updatedAt": build.updated_at, "createdBy": null, "buildCount": 0,
        "spawnCount": 0, "lastSpawnedAt": null,
    });
    let objects = [common].into_iter().chain(details);
    objects
        .filter_map(|object| object.as_object().cloned())
        .flatten()
        .collect()
}
