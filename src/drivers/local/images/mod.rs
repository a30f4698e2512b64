//! Imports OCI (Docker) images as templates of the local driver, and removes them again. A template
//! is a named starting point for sandboxes. Its record is in `~/.abx/local/templates/<name>/`, and
//! its unpacked layers are in `~/.abx/local/layers/`, where templates and sandboxes share them.

mod registry;
mod saved;

use std::{
    fs::{self, File},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    BASE_TEMPLATE, Local,
    helper::{self, Job, unpack::Layer},
    lifecycle::remove_directory,
    linux::ids::Ids,
    state::store::{self, FORMAT},
};
use crate::{
    base::{Result, Timestamp, error, messages, values::Pairs},
    config::Settings,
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

/// The stored description of one template.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    format: u32,
    pub name: String,
    source: String,
    created_at: Timestamp,
    /// The ids that own the layers' files. Sandboxes of this template must use the same ones.
    pub ids: Ids,
    pub env: Pairs,
    pub image: Image,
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

    /// Imports an image as a template, replacing any template of the same name.
    pub async fn add_template(
        &self,
        settings: &Settings,
        new: NewTemplate,
        source: ImageSource<'_>,
        progress: &Progress,
    ) -> Result<()> {
        match source {
            ImageSource::Saved(path) => {
                self.import(
                    &saved::SavedImage::open(path).map_err(error::image_unusable)?,
                    new,
                    progress,
                )
                .await
            }
            ImageSource::Registry(login) => {
                self.import(
                    &registry::Pull::begin(settings, &new.image, login).await?,
                    new,
                    progress,
                )
                .await
            }
        }?;
        self.remove_unused_layers().await;
        Ok(())
    }

    /// Unpacks those of the image's layers that are not stored yet, and writes the template's
    /// record.
    async fn import(
        &self,
        reader: &impl ImageReader,
        new: NewTemplate,
        progress: &Progress,
    ) -> Result<()> {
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
        let _layers_lock = self.lock_layers().await?;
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
        let template = Template::new(new, config.unwrap_or_default(), ids, layers);
        let directory = self.templates().join(&template.name);
        store::create_locked(&directory)
            .and_then(|_lock| store::write_record(&directory, &template))
            .map_err(self.state_error())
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

    fn templates(&self) -> PathBuf {
        self.sandboxes.with_file_name("templates")
    }

    /// Reads the template called `name`. The name becomes part of a path, so anything that is not a
    /// plain identifier gives `None`.
    pub(super) fn template(&self, name: &str) -> Result<Option<Template>> {
        let is_valid_name = name
            .parse::<crate::base::values::SandboxRef>()
            .is_ok_and(|parsed| *parsed == *name);
        if is_valid_name {
            store::read_record(&self.templates().join(name)).map_err(self.state_error())
        } else {
            Ok(None)
        }
    }

    pub(super) fn all_templates(&self) -> Result<Vec<Template>> {
        let mut directories = store::entries(&self.templates()).map_err(self.state_error())?;
        directories.sort();
        Ok(directories
            .iter()
            .filter_map(|directory| store::read_record(directory).ok()?)
            .collect())
    }

    pub(super) async fn remove_template(&self, template: &Template) -> Result<()> {
        let directory = self.templates().join(&template.name);
        fs::remove_dir_all(&directory).map_err(self.state_error())?;
        store::remove_empty_parents(&directory);
        self.remove_unused_layers().await;
        Ok(())
    }
}

impl Template {
    fn new(new: NewTemplate, process: Process, ids: Ids, layers: Vec<String>) -> Self {
        let start = match new.start_cmd {
            Some(line) => vec!["/bin/sh".into(), "-c".into(), line],
            None => [process.entrypoint, process.cmd]
                .into_iter()
                .flatten()
                .flatten()
                .collect(),
        };
        let ports = process
            .exposed_ports
            .iter()
            .flatten()
            .filter_map(|(port, _)| port.trim_end_matches("/tcp").parse().ok());
        let user = process.user.unwrap_or_default();
        let workdir = process.working_dir.unwrap_or_default();
        let image = Image {
            layers,
            user,
            workdir,
            start,
            ready: new.ready_cmd,
            ports: ports.collect(),
            no_internet: new.no_internet,
        };
        let pairs = process
            .env
            .iter()
            .flatten()
            .filter_map(|pair| pair.split_once('='));
        let env = pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        Self {
            format: FORMAT,
            name: new.name,
            source: new.image,
            created_at: Timestamp::now(),
            ids,
            env,
            image,
        }
    }

    /// Returns the fields that an image template adds to the API's description of a template.
    pub fn details(&self) -> serde_json::Value {
        let Image {
            user,
            workdir,
            start,
            ready,
            layers,
            ..
        } = &self.image;
        let start = start
            .iter()
            .map(|word| crate::base::shell::quote(word))
            .collect::<Vec<_>>()
            .join(" ");
        json!({
            "createdAt": self.created_at, "image": self.source, "layers": layers.len(), "user": user, "workdir": workdir,
            "startCmd": start, "readyCmd": ready,
        })
    }
}
