//! The images that sandboxes start from. `base` is built on first use. A template or a snapshot is an
//! image in a repository of ours, with an [`ImageRecord`] in a label.

use std::collections::VecDeque;

use bollard::{
    models::ContainerConfig,
    query_parameters::{
        BuildImageOptions, CommitContainerOptions, ListImagesOptions, RemoveImageOptions,
        TagImageOptions,
    },
};
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::{
    BASE_TEMPLATE, Sandboxes,
    engine::label_filter,
    record::{Container, ImageSettings, OWNER_LABEL},
};
use crate::base::{Result, Timestamp, digest::sha256, error, messages, secret::random_hex};

const BASE_DOCKERFILE: &str = include_str!("base.Dockerfile");
/// Holds an [`ImageRecord`] as JSON in hexadecimal, which needs no quoting in a `LABEL` line.
const IMAGE_LABEL: &str = "abx.image";
/// How many of a failed build's last lines an error quotes.
const QUOTED_LINES: usize = 10;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Template,
    Snapshot,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ImageRecord {
    pub kind: Kind,
    /// The image's tag: a template's name, or a snapshot's id.
    pub id: String,
    /// A snapshot's name.
    pub name: Option<String>,
    /// The image that a template came from, or the sandbox of a snapshot.
    pub source: String,
    pub created_at: Timestamp,
    pub settings: ImageSettings,
}

impl ImageRecord {
    pub fn base() -> Self {
        Self {
            id: BASE_TEMPLATE.into(),
            source: base_image(),
            settings: ImageSettings {
                user: "user".into(),
                ..Default::default()
            },
            ..Default::default()
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        let name = without_default_tag(name);
        self.id == name || self.name.as_deref().map(without_default_tag) == Some(name)
    }
}

pub fn without_default_tag(name: &str) -> &str {
    name.strip_suffix(":default").unwrap_or(name)
}

/// The tag changes with the Dockerfile, so a later abx builds its own.
pub fn base_image() -> String {
    format!(
        "localhost/abx-base:{}",
        &sha256(BASE_DOCKERFILE.as_bytes())[..12]
    )
}

impl Sandboxes {
    fn repository(&self, kind: Kind) -> String {
        let name = match kind {
            Kind::Template => "templates",
            Kind::Snapshot => "snapshots",
        };
        format!("localhost/abx-{}/{name}", self.owner)
    }

    /// Returns the engine's name of an image.
    pub fn reference(&self, image: &ImageRecord) -> String {
        match image.id.as_str() {
            BASE_TEMPLATE => base_image(),
            tag => format!("{}:{tag}", self.repository(image.kind)),
        }
    }

    /// Returns our templates and snapshots, the newest first.
    pub async fn images(&self) -> Result<Vec<ImageRecord>> {
        let engine = self.engine()?;
        let options = ListImagesOptions {
            filters: Some(label_filter(OWNER_LABEL, &self.owner)),
            ..Default::default()
        };
        let listed = engine.list_images(Some(options)).await;
        let parse = |image: bollard::models::ImageSummary| {
            let json = hex::decode(image.labels.get(IMAGE_LABEL)?).ok()?;
            let record: ImageRecord = serde_json::from_slice(&json).ok()?;
            // An image that was deleted while in use has another tag, and one that is built on ours
            // has inherited the label.
            let is_ours = image.repo_tags.contains(&self.reference(&record));
            is_ours.then_some(record)
        };
        let listed = listed.map_err(engine.error())?;
        let mut images: Vec<_> = listed.into_iter().filter_map(parse).collect();
        images.sort_by_key(|image| std::cmp::Reverse(image.created_at));
        // A name passes to the newest snapshot that was given it.
        let mut names = std::collections::HashSet::new();
        for image in &mut images {
            let is_taken = |name: &mut String| !names.insert(without_default_tag(name).to_owned());
            image.name.take_if(is_taken);
        }
        Ok(images)
    }

    pub async fn find_image(&self, name: &str) -> Result<ImageRecord> {
        if without_default_tag(name) == BASE_TEMPLATE {
            return Ok(ImageRecord::base());
        }
        let mut images = self.images().await?.into_iter();
        let found = images.find(|image| image.is_called(name));
        found.ok_or_else(|| error::template_not_found(name))
    }

    /// Saves a container's files and variables as an image.
    pub async fn commit(&self, container: &Container, image: &ImageRecord) -> Result<()> {
        let engine = self.engine()?;
        let label = hex::encode(serde_json::json!(image).to_string());
        let options = CommitContainerOptions {
            container: Some(container.engine_id.clone()),
            repo: Some(self.repository(image.kind)),
            tag: Some(image.id.clone()),
            pause: true,
            changes: Some(format!("LABEL {IMAGE_LABEL}={label}")),
            ..Default::default()
        };
        let client = engine.for_images();
        let committed = client.commit_container(options, ContainerConfig::default());
        committed.await.map(drop).map_err(engine.error())
    }

    /// Deletes a template or a snapshot. Its layers stay for as long as a sandbox uses them.
    pub async fn remove_image(&self, image: &ImageRecord) -> Result<()> {
        let engine = self.engine()?;
        // An engine refuses to drop the last tag of an image that is in use. Forcing it would make
        // Podman remove the containers too.
        self.mark_deleted(image).await?;
        let reference = self.reference(image);
        let removed = engine.remove_image(&reference, None::<RemoveImageOptions>, None);
        removed.await.map_err(engine.error())?;
        self.remove_unused_images().await;
        Ok(())
    }

    /// Gives an image a second tag, by which it is removed once it has no other and nothing uses it.
    pub async fn mark_deleted(&self, image: &ImageRecord) -> Result<()> {
        let engine = self.engine()?;
        let options = TagImageOptions {
            repo: Some(self.deleted_repository()),
            tag: Some(random_hex::<8>()?),
        };
        let reference = self.reference(image);
        let tagged = engine.tag_image(&reference, Some(options)).await;
        tagged.map_err(engine.error())
    }

    fn deleted_repository(&self) -> String {
        format!("localhost/abx-{}/deleted", self.owner)
    }

    /// Removes the images that were deleted or replaced while in use. The engine refuses for those that
    /// still are.
    pub async fn remove_unused_images(&self) {
        let Ok(engine) = self.engine() else { return };
        let options = ListImagesOptions {
            filters: Some(label_filter(OWNER_LABEL, &self.owner)),
            ..Default::default()
        };
        let listed = engine.list_images(Some(options)).await.unwrap_or_default();
        let is_deleted = |tag: &String| tag.starts_with(&self.deleted_repository());
        let tags = listed.into_iter().map(|image| image.repo_tags);
        let deleted = tags.filter(|tags| tags.iter().all(is_deleted));
        for tag in &Vec::from_iter(deleted.flatten()) {
            _ = engine
                .remove_image(tag, None::<RemoveImageOptions>, None)
                .await;
        }
    }

    pub async fn build_base(&self) -> Result<()> {
        let engine = self.engine()?;
        self.out.status(&messages::building_base());
        let progress = self.out.activity(String::new());
        let mut context = tar::Builder::new(Vec::new());
        let mut header = tar::Header::new_gnu();
        header.set_size(BASE_DOCKERFILE.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        let context = context
            .append_data(&mut header, "Dockerfile", BASE_DOCKERFILE.as_bytes())
            .and_then(|()| context.into_inner());
        let context = bollard::body_full(context.map_err(error::system_failure)?.into());
        let options = BuildImageOptions {
            t: Some(base_image()),
            dockerfile: "Dockerfile".into(),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        let client = engine.for_images();
        let mut steps = client.build_image(options, None, Some(context));
        let mut last_lines = VecDeque::new();
        while let Some(step) = steps.next().await {
            let step = step.map_err(|cause| match engine.error()(cause) {
                cause if cause.code == error::Code::NoContainerEngine => cause,
                cause => error::base_not_built(cause.message).quoting(last_lines.clone()),
            })?;
            let text = step.stream.or(step.status).unwrap_or_default();
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                progress.say(line);
                last_lines.push_back(line.chars().take(200).collect::<String>());
                last_lines.drain(..last_lines.len().saturating_sub(QUOTED_LINES));
            }
        }
        Ok(())
    }
}
