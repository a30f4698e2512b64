//! Templates that are OCI images. `~/.abx/local/templates/<name>/` has each one's record, and
//! `layers/` the unpacked layers, which templates and sandboxes share.

mod registry;
mod saved;

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    BASE_TEMPLATE, Local,
    helper::{self, Job, unpack::Layer},
    lifecycle::clear,
    linux::ids::Ids,
    state::store::{self, FORMAT, Record},
};
use crate::{
    base::{Result, Timestamp, error, messages, values::Pairs},
    config::Settings,
    drivers::{ImageSource, NewTemplate},
    ui::Progress,
};

/// Docker's own limit. The names of so many still fit into the options of one mount.
const MOST_LAYERS: usize = 127;

/// What a sandbox keeps of its image.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Image {
    /// Directories under `layers/`, the lowest first.
    pub layers: Vec<String>,
    pub user: String,
    pub workdir: String,
    pub start: Vec<String>,
    pub ready: Option<String>,
    pub ports: Vec<u16>,
    /// The template was published with `--no-internet-access`.
    pub no_internet: bool,
}

impl Image {
    /// For a copy, whose archive holds every file.
    pub fn flattened(&self) -> Self {
        Self {
            layers: Vec::new(),
            ..self.clone()
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    format: u32,
    pub name: String,
    source: String,
    created_at: Timestamp,
    /// The layers belong to these ids, so its sandboxes must have them too.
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
    #[serde(default)]
    diff_ids: Vec<String>,
}

/// Where an image comes from.
trait Origin {
    fn configuration(&self) -> &str;
    /// A file that stands at the start of the layer, and the layer's length. `scratch` is an empty one.
    async fn layer(&self, index: usize, scratch: File, progress: &Progress) -> Result<(File, u64)>;
}

impl Local {
    pub fn check_template_name(&self, name: &str) -> Result<()> {
        match self.snapshots.find(name).map_err(self.failed())? {
            None if name != BASE_TEMPLATE => Ok(()),
            _ => Err(error::invalid_key_value(
                "--name, --alias",
                messages::name_reserved(),
            )),
        }
    }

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
                    &saved::Saved::open(path).map_err(error::image_unusable)?,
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
        self.collect_layers().await;
        Ok(())
    }

    async fn import(
        &self,
        origin: &impl Origin,
        new: NewTemplate,
        progress: &Progress,
    ) -> Result<()> {
        let Configuration {
            os,
            architecture,
            config,
            rootfs,
        } = serde_json::from_str(origin.configuration()).map_err(error::image_unusable)?;
        let own = std::env::consts::ARCH
            .replace("x86_64", "amd64")
            .replace("aarch64", "arm64");
        if !["", "linux"].contains(&os.as_str()) || !["", &own].contains(&architecture.as_str()) {
            return Err(error::image_unusable(messages::other_platform(
                format_args!("{os}/{architecture}"),
            )));
        }
        if rootfs.diff_ids.len() > MOST_LAYERS {
            return Err(error::image_unusable(messages::too_many_layers(
                MOST_LAYERS,
            )));
        }
        let _in_use = self.hold_layers()?;
        let (ids, mut layers) = (self.usable_ids().await?, Vec::new());
        for (index, digest) in rootfs.diff_ids.iter().enumerate() {
            let name = Layer::directory_name(digest, ids)
                .ok_or_else(|| error::image_unusable(messages::digest_differs()))?;
            let directory = self.layers().join(&name);
            progress.say(digest);
            // Another import may be unpacking the same one; the lock waits for it.
            let mut lock = store::claim(&directory).map_err(self.failed())?;
            if directory.join(store::FILES).exists() && !directory.join(store::RECORD).exists() {
                clear(&directory, &lock, Some(ids)).await?;
                lock = store::claim(&directory).map_err(self.failed())?;
            }
            if !directory.join(store::RECORD).exists() {
                let (file, length) = origin
                    .layer(
                        index,
                        tempfile::tempfile_in(&directory).map_err(self.failed())?,
                        progress,
                    )
                    .await?;
                let job = Job::Unpack(Layer {
                    digest: digest.clone(),
                    length,
                    ids,
                });
                _ = helper::start(|| job, ids, &lock, Some(&file))
                    .await?
                    .wait()
                    .await;
                store::write_record(&directory, &json!({"format": FORMAT, "ids": ids}))
                    .map_err(self.failed())?;
            }
            // A layer may come twice, and a mount takes it once.
            layers.retain(|lower| *lower != name);
            layers.push(name);
        }
        let template = Template::new(new, config.unwrap_or_default(), ids, layers);
        let directory = self.templates().join(&template.name);
        store::claim(&directory)
            .and_then(|_lock| store::write_record(&directory, &template))
            .map_err(self.failed())
    }

    /// A range may be granted where `newuidmap` is missing or cannot work.
    async fn usable_ids(&self) -> Result<Ids> {
        let empty = tempfile::tempdir_in(self.layers()).map_err(self.failed())?;
        let (ids, directory) = (
            Ids::available(),
            File::open(empty.path()).map_err(self.failed())?,
        );
        match helper::start(|| Job::DeleteFiles, ids, &directory, None).await {
            Err(_) if !rustix::process::geteuid().is_root() => Ok(Ids::Single),
            tried => tried.map(|_| ids),
        }
    }

    pub(super) fn layers(&self) -> PathBuf {
        self.sandboxes.with_file_name("layers")
    }

    fn templates(&self) -> PathBuf {
        self.sandboxes.with_file_name("templates")
    }

    /// No layer is collected while this is held.
    pub(super) fn hold_layers(&self) -> Result<File> {
        store::share(&self.layers()).map_err(self.failed())
    }

    pub(super) fn template(&self, name: &str) -> Result<Option<Template>> {
        let is_plain = name
            .parse::<crate::base::values::SandboxRef>()
            .is_ok_and(|parsed| *parsed == *name);
        if is_plain {
            store::read_record(&self.templates().join(name)).map_err(self.failed())
        } else {
            Ok(None)
        }
    }

    pub(super) fn all_templates(&self) -> Result<Vec<Template>> {
        let mut directories = store::entries(&self.templates()).map_err(self.failed())?;
        directories.sort();
        Ok(directories
            .iter()
            .filter_map(|directory| store::read_record(directory).ok()?)
            .collect())
    }

    pub(super) async fn remove_template(&self, template: &Template) -> Result<()> {
        let directory = self.templates().join(&template.name);
        fs::remove_dir_all(&directory).map_err(self.failed())?;
        store::prune(&directory);
        self.collect_layers().await;
        Ok(())
    }

    /// Removes the layers that nothing uses. While they are held, that is left for another time.
    pub(super) async fn collect_layers(&self) {
        let Some(_sole) = File::open(self.layers())
            .ok()
            .filter(|lock| lock.try_lock().is_ok())
        else {
            return;
        };
        let Ok(used) = self.used_layers() else { return };
        for directory in store::entries(&self.layers()).unwrap_or_default() {
            if let (false, Ok(lock)) = (
                used.iter().any(|name| directory.ends_with(name)),
                File::open(&directory),
            ) {
                let record = store::read_record::<serde_json::Value>(&directory)
                    .ok()
                    .flatten()
                    .unwrap_or_default();
                _ = clear(&directory, &lock, Ids::deserialize(&record["ids"]).ok()).await;
            }
        }
        store::prune(&self.layers().join("any"));
    }

    /// A record of a later format is an error, since it may use any of them.
    fn used_layers(&self) -> io::Result<HashSet<String>> {
        let mut used = HashSet::new();
        for directory in store::entries(&self.templates())? {
            used.extend(
                store::read_record::<Template>(&directory)?
                    .into_iter()
                    .flat_map(|template| template.image.layers),
            );
        }
        for directory in store::entries(&self.sandboxes)? {
            used.extend(
                store::read_record::<Record>(&directory)?
                    .and_then(|record| record.image)
                    .unwrap_or_default()
                    .layers,
            );
        }
        Ok(used)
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
        let (user, workdir) = (
            process.user.unwrap_or_default(),
            process.working_dir.unwrap_or_default(),
        );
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

    /// What it adds to the description that every template has.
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
