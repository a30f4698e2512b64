//! Makes templates from container images, and answers the gateway's questions about them. A template
//! is its image with one more layer, which is empty and carries our labels.

use std::path::Path;

use async_trait::async_trait;
use bollard::{
    auth::DockerCredentials,
    models::ImageConfig,
    query_parameters::{CreateImageOptions, ImportImageOptions, InspectImageOptions},
};
use futures::TryStreamExt;
use serde_json::json;

use super::{
    BASE_TEMPLATE, ENVD_VERSION, Sandboxes,
    engine::status_of,
    images::{ImageRecord, Kind},
    record::{ImageSettings, Record},
};
use crate::{
    base::{
        Result, Secret, Timestamp, error, local_error, messages, shell::command_line, values::Pairs,
    },
    client::LIFETIME,
    drivers::{ImageSource, NewTemplate},
    gateway::{TemplateJson, Templates},
    ui::Progress,
};

impl Sandboxes {
    /// Makes a template, in place of any that has its name.
    pub async fn add_template(
        &self,
        new: NewTemplate,
        source: ImageSource<'_>,
        progress: &Progress,
    ) -> Result<()> {
        let engine = self.engine()?;
        let mut images = self.images().await?.into_iter();
        let old = images.find(|image| image.is_called(&new.name));
        if new.name == BASE_TEMPLATE || old.as_ref().is_some_and(|old| old.kind == Kind::Snapshot) {
            let problem = messages::name_reserved();
            return Err(error::invalid_key_value("--name, --alias", problem));
        }
        let inspect = || engine.inspect_image(&new.image, None::<InspectImageOptions>);
        match source {
            ImageSource::Saved(path) => self.load(path).await?,
            // As `docker run` does, this takes an image that the engine has without asking its registry.
            ImageSource::Registry(login) if status_of(&inspect().await) == Some(404) => {
                self.pull(&new.image, login, progress).await?
            }
            ImageSource::Registry(_) => {}
        }
        let details = inspect().await.map_err(engine.error())?;
        let image = ImageRecord {
            kind: Kind::Template,
            id: new.name.clone(),
            name: None,
            source: new.image.clone(),
            created_at: Timestamp::now(),
            settings: settings(&new, details.config.unwrap_or_default()),
        };
        let record = Record {
            timeout: LIFETIME,
            template: new.name.clone(),
            ..Record::default()
        };
        let no_variables = Pairs::new();
        let created = self.create_container(&new.image, record, &no_variables, Default::default());
        let container = created.await?;
        let committed = async {
            if let Some(old) = &old {
                self.mark_deleted(old).await?;
            }
            self.commit(&container, &image).await
        };
        let committed = committed.await;
        committed.and(self.remove(&container).await)
    }

    async fn load(&self, path: &Path) -> Result<()> {
        let engine = self.engine()?;
        let file = tokio::fs::File::open(path).await;
        let file =
            tokio_util::io::ReaderStream::with_capacity(file.map_err(local_error(path))?, 1 << 20);
        let client = engine.for_images();
        let body = bollard::body_try_stream(file);
        let steps = client.import_image(ImportImageOptions::default(), body, None);
        let loaded = steps.try_for_each(async |_| Ok(())).await;
        loaded.map_err(engine.error())
    }

    async fn pull(
        &self,
        image: &str,
        login: Option<(String, Secret)>,
        progress: &Progress,
    ) -> Result<()> {
        let engine = self.engine()?;
        let has_version = image
            .rsplit('/')
            .next()
            .is_some_and(|last| last.contains(':'));
        let options = CreateImageOptions {
            from_image: Some(image.into()),
            // Without a tag, the engine would pull every one.
            tag: (!has_version).then(|| "latest".into()),
            ..Default::default()
        };
        let credentials = login.map(|(user, password)| DockerCredentials {
            username: Some(user),
            password: Some(password.expose_and_redact_later().into()),
            ..Default::default()
        });
        let client = engine.for_images();
        let steps = client.create_image(Some(options), None, credentials);
        let pulled = steps.try_for_each(async |step| {
            progress.say(&step.status.unwrap_or_default());
            Ok(())
        });
        pulled.await.map_err(|cause| match engine.error()(cause) {
            cause if cause.code == error::Code::NoContainerEngine => cause,
            cause => error::engine_pull_failed(image, cause.message),
        })
    }
}

fn settings(new: &NewTemplate, config: ImageConfig) -> ImageSettings {
    let start = match &new.start_cmd {
        Some(line) => vec!["/bin/sh".into(), "-c".into(), line.clone()],
        None => [config.entrypoint, config.cmd]
            .into_iter()
            .flatten()
            .flatten()
            .collect(),
    };
    let ports = config.exposed_ports.into_iter().flatten();
    ImageSettings {
        user: config.user.unwrap_or_default(),
        workdir: config.working_dir.unwrap_or_default(),
        start,
        ready: new.ready_cmd.clone(),
        ports: ports
            .filter_map(|port| port.trim_end_matches("/tcp").parse::<u16>().ok())
            .collect(),
        no_internet: new.no_internet,
        ..ImageSettings::default()
    }
}

fn describe(image: &ImageRecord) -> TemplateJson {
    let name = &image.id;
    let settings = &image.settings;
    let description = json!({
        "templateID": name, "aliases": [name], "names": [name], "public": false, "buildStatus": "ready",
        "cpuCount": 0, "memoryMB": 0, "diskSizeMB": 0, "envdVersion": ENVD_VERSION,
        "createdAt": (name != BASE_TEMPLATE).then_some(image.created_at), "image": image.source,
        "user": settings.user, "workdir": settings.workdir, "startCmd": command_line(&settings.start),
        "readyCmd": settings.ready,
    });
    description.as_object().cloned().unwrap_or_default()
}

#[async_trait]
impl Templates for Sandboxes {
    async fn list_templates(&self) -> Result<Vec<TemplateJson>> {
        let images = [vec![ImageRecord::base()], self.images().await?].concat();
        let templates = images.iter().filter(|image| image.kind == Kind::Template);
        Ok(templates.map(describe).collect())
    }

    async fn describe_template(&self, name: &str) -> Result<TemplateJson> {
        Ok(describe(&self.find_image(name).await?))
    }

    async fn resolve_alias(&self, alias: &str) -> Result<String> {
        Ok(self.find_image(alias).await?.id)
    }

    async fn delete_template(&self, name: &str) -> Result<()> {
        match self.find_image(name).await? {
            image if image.id == BASE_TEMPLATE => {
                Err(error::container_base_is_built_in(image.source))
            }
            image => self.remove_image(&image).await,
        }
    }
}
