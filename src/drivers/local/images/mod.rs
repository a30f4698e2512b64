//! Imports OCI (Docker) images for the local driver, as templates or as the start of a build. Their
//! unpacked layers are in `~/.abx/local/layers/`, where templates and sandboxes share them.

mod registry;
mod saved;

use std::fs::File;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    BASE_TEMPLATE, Local,
    builds::new_build_id,
    helper::{self, Job, unpack::Layer},
    lifecycle::remove_directory,
    linux::ids::Ids,
    state::{
        root::Root,
        startup::in_sh,
        store::{self, FORMAT},
        templates::{Build, Contents},
    },
};
use crate::{
    base::{Result, Secret, Timestamp, error, messages},
    drivers::{ImageSource, NewTemplate},
    ui::Progress,
};

/// Docker's own limit on layers. The paths of that many still fit into the options of one overlay
/// mount.
const MAX_LAYERS: usize = 127;

/// The part of an image that is stored in the record of a template, a sandbox or a snapshot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Image {
    /// Directories under `layers/`, the lowest first.
    pub layers: Vec<String>,
    pub user: String,
    pub workdir: String,
    /// The program and arguments to run when a sandbox starts. Empty if there is none.
    pub start: Vec<String>,
    /// The image's `ENTRYPOINT`, which a build on top of it keeps if it sets only `CMD`.
    pub entrypoint: Vec<String>,
    /// A shell command that succeeds once the sandbox is ready.
    pub ready: Option<String>,
    /// The TCP ports that the image exposes.
    pub ports: Vec<u16>,
    /// The template was published with `--no-internet-access`.
    pub no_internet: bool,
}

impl Image {
    /// Returns the image without its layers. A copy that starts from an archive needs none,
    /// because the archive holds every file.
    pub fn flattened(&self) -> Self {
        Self {
            layers: Vec::new(),
            ..self.clone()
        }
    }
}

/// The parts of an OCI image's configuration that matter here.
#[derive(Deserialize)]
struct Configuration {
    #[serde(default)]
    os: String,
    #[serde(default)]
    architecture: String,
    config: Option<Process>,
    rootfs: RootFs,
}

/// The `config` object of an image's configuration, which says how to run its main process.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Process {
    user: Option<String>,
    working_dir: Option<String>,
    env: Option<Vec<String>>,
    entrypoint: Option<Vec<String>>,
    cmd: Option<Vec<String>>,
    exposed_ports: Option<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Deserialize)]
struct RootFs {
    /// The digests of the decompressed layers, the lowest first.
    #[serde(default)]
    diff_ids: Vec<String>,
}

/// Reads an image from a registry or from a saved archive.
trait ImageReader {
    /// Returns the image's configuration as JSON text.
    fn configuration(&self) -> &str;
    /// Returns a file positioned at the start of layer `index`, and the layer's length in bytes.
    /// `scratch` is an empty file that the layer may be downloaded into.
    async fn layer(&self, index: usize, scratch: File, progress: &Progress) -> Result<(File, u64)>;
}

impl Local {
    /// Fails if `name` belongs to a snapshot or to the built-in template.
    pub fn check_template_name(&self, name: &str) -> Result<()> {
        match self.snapshots.find(name).map_err(self.state_error())? {
            None if name != BASE_TEMPLATE => Ok(()),
            _ => Err(error::invalid_key_value(
                "--name, --alias",
                messages::name_reserved(),
            )),
        }
    }

    /// Imports an image as a template's build with the default tag.
    pub async fn add_template(
        &self,
        new: NewTemplate,
        source: ImageSource<'_>,
        progress: &Progress,
    ) -> Result<()> {
        let layers_lock = self.lock_layers().await?;
        let mut contents = match source {
            ImageSource::Saved(path) => {
                let saved = saved::SavedImage::open(path).map_err(error::image_unusable)?;
                self.import(&saved, progress).await
            }
            ImageSource::Registry(login) => self.pull(&new.image, login, progress).await,
        }?;
        let image = contents.image.get_or_insert_default();
        if let Some(line) = &new.start_cmd {
            image.start = in_sh(line);
        }
        image.ready = new.ready_cmd;
        image.no_internet = new.no_internet;
        let id = new_build_id()?;
        let saved = self.templates.update(&new.name, true, |template| {
            template.add(Build {
                source: new.image,
                ..Build::waiting(id.clone())
            });
            template.complete(&id, contents, Timestamp::now());
        });
        saved.map_err(self.state_error())?;
        drop(layers_lock);
        self.remove_unused_layers().await;
        Ok(())
    }

    /// Pulls an image. Call it with the layers locked, until a record names those that it returns.
    pub(super) async fn pull(
        &self,
        name: &str,
        login: Option<(String, Secret)>,
        progress: &Progress,
    ) -> Result<Contents> {
        let retries = self.settings.parsed(crate::config::Key::MaxRetries)?;
        let pull = registry::Pull::begin(&self.settings, name, login, retries).await?;
        self.import(&pull, progress).await
    }

    /// Asks a public image's registry for it, once.
    pub(super) async fn can_pull(&self, name: &str) -> bool {
        let begun = registry::Pull::begin(&self.settings, name, None, 0).await;
        begun.is_ok()
    }

    /// Unpacks those of the image's layers that are not stored yet.
    async fn import(&self, reader: &impl ImageReader, progress: &Progress) -> Result<Contents> {
        let Configuration {
            os,
            architecture,
            config,
            rootfs,
        } = serde_json::from_str(reader.configuration()).map_err(error::image_unusable)?;
        let host_architecture = std::env::consts::ARCH
            .replace("x86_64", "amd64")
            .replace("aarch64", "arm64");
        if !["", "linux"].contains(&os.as_str())
            || !["", &host_architecture].contains(&architecture.as_str())
        {
            return Err(error::image_unusable(messages::other_platform(
                format_args!("{os}/{architecture}"),
            )));
        }
        if rootfs.diff_ids.len() > MAX_LAYERS {
            return Err(error::image_unusable(messages::too_many_layers(MAX_LAYERS)));
        }
        let ids = self.usable_ids().await?;
        let mut layers = Vec::new();
        for (index, digest) in rootfs.diff_ids.iter().enumerate() {
            let name = Layer::directory_name(digest, ids)
                .ok_or_else(|| error::image_unusable(messages::digest_differs()))?;
            let directory = self.layers().join(&name);
            progress.say(digest);
            // Another import may be unpacking the same layer. Taking the lock waits for it.
            let mut lock = store::create_locked(&directory).map_err(self.state_error())?;
            // The record is written last, so files without one are from an interrupted import.
            if directory.join(store::FILES).exists() && !directory.join(store::RECORD).exists() {
                remove_directory(&directory, &lock, Some(ids)).await?;
                lock = store::create_locked(&directory).map_err(self.state_error())?;
            }
            if !directory.join(store::RECORD).exists() {
                let (file, length) = reader
                    .layer(
                        index,
                        tempfile::tempfile_in(&directory).map_err(self.state_error())?,
                        progress,
                    )
                    .await?;
                let job = Job::Unpack(Layer {
                    digest: digest.clone(),
                    length,
                    ids,
                });
                _ = helper::start(job, ids, &lock, Some(&file))
                    .await?
                    .wait()
                    .await;
                store::write_record(&directory, &json!({"format": FORMAT, "ids": ids}))
                    .map_err(self.state_error())?;
            }
            // An image may list a layer twice, but overlayfs accepts it only once. Keep the upper
            // one.
            layers.retain(|lower| *lower != name);
            layers.push(name);
        }
        Ok(config.unwrap_or_default().into_contents(ids, layers))
    }

    /// Returns the ids to unpack layers with. A user may have a subordinate id range although
    /// `newuidmap` is missing or cannot work, so this tries the range with a helper that has
    /// nothing to delete, and falls back to a single id.
    async fn usable_ids(&self) -> Result<Ids> {
        let empty = tempfile::tempdir_in(self.layers()).map_err(self.state_error())?;
        let ids = Ids::available();
        let directory = File::open(empty.path()).map_err(self.state_error())?;
        match helper::start(Job::DeleteFiles, ids, &directory, None).await {
            Err(_) if !rustix::process::geteuid().is_root() => Ok(Ids::Single),
            outcome => outcome.map(|_| ids),
        }
    }
}

impl Process {
    fn into_contents(self, ids: Ids, layers: Vec<String>) -> Contents {
        let entrypoint = self.entrypoint.unwrap_or_default();
        let ports = self
            .exposed_ports
            .iter()
            .flatten()
            .filter_map(|(port, _)| port.trim_end_matches("/tcp").parse().ok());
        let image = Image {
            layers,
            user: self.user.unwrap_or_default(),
            workdir: self.working_dir.unwrap_or_default(),
            start: [entrypoint.clone(), self.cmd.unwrap_or_default()].concat(),
            entrypoint,
            ports: ports.collect(),
            ..Image::default()
        };
        let pairs = self
            .env
            .iter()
            .flatten()
            .filter_map(|pair| pair.split_once('='));
        Contents {
            ids,
            env: pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            image: Some(image),
            root: Root::of_image(),
            startup: None,
        }
    }
}
