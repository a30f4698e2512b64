//! Answers the gateway's questions about local templates: the built-in `base`, the images that
//! `images/` has stored, and snapshots, which E2B's API also treats as templates.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{BASE_TEMPLATE, ENVD_VERSION, Local, guest, state::snapshots::without_default_tag};
use crate::{
    base::{Result, error},
    gateway::{TemplateJson, Templates},
};

#[async_trait]
impl Templates for Local {
    async fn list_templates(&self) -> Result<Vec<TemplateJson>> {
        let images = self
            .all_templates()?
            .into_iter()
            .map(|template| template_description(&template.name, template.details()));
        Ok(
            std::iter::once(template_description(BASE_TEMPLATE, Value::Null))
                .chain(images)
                .collect(),
        )
    }

    async fn describe_template(&self, name: &str) -> Result<TemplateJson> {
        let found = self
            .list_templates()
            .await?
            .into_iter()
            .find(|template| template["templateID"] == name);
        found.ok_or_else(|| error::template_not_found(name))
    }

    async fn resolve_alias(&self, alias: &str) -> Result<String> {
        let name = without_default_tag(alias);
        if name == BASE_TEMPLATE || self.template(name)?.is_some() {
            return Ok(name.into());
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
        if let Some(template) = self.template(name)? {
            return self.remove_template(&template).await;
        }
        if let Some(snapshot) = self.snapshots.find(name).map_err(self.state_error())? {
            self.snapshots
                .delete(&snapshot)
                .map_err(self.state_error())?;
            self.remove_unused_layers().await;
            return Ok(());
        }
        // `DELETE /templates/tags` is another route, so a template of that name is deleted as `tags:default`.
        let template = self
            .template(without_default_tag(name))?
            .ok_or_else(|| error::template_not_found(name))?;
        self.remove_template(&template).await
    }
}

/// Returns the API's description of a template: the fields that all have, and those of `details`.
fn template_description(name: &str, details: Value) -> TemplateJson {
    let capacity = guest::capacity();
    let common = json!({
        "templateID": name, "aliases": [name], "names": [name], "public": false, "buildStatus": "ready",
        "cpuCount": capacity.cpus, "memoryMB": capacity.memory >> 20, "diskSizeMB": 0, "envdVersion": ENVD_VERSION,
    });
    [common, details]
        .iter()
        .filter_map(Value::as_object)
        .flat_map(Clone::clone)
        .collect()
}
