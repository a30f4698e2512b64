//! An image as `docker save` and `podman save` write it: one archive, with a `manifest.json`.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::Origin;
use crate::{
    base::{Result, error, messages},
    formats::slash_path::clean,
    ui::Progress,
};

const LARGEST_DOCUMENT: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    config: String,
    layers: Vec<String>,
}

pub struct Saved {
    path: PathBuf,
    /// Where each file starts, and its length.
    files: HashMap<String, (u64, u64)>,
    layers: Vec<String>,
    configuration: String,
}

impl Saved {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (mut files, mut links) = (HashMap::new(), Vec::new());
        for entry in tar::Archive::new(File::open(path)?).entries_with_seek()? {
            let entry = entry?;
            let name = clean(&entry.path()?.to_string_lossy());
            match entry.link_name()? {
                Some(target) => {
                    links.push((clean(&format!("{name}/../{}", target.display())), name))
                }
                None => _ = files.insert(name, (entry.raw_file_position(), entry.size())),
            }
        }
        for (target, name) in links {
            files.extend(files.get(&target).map(|place| (name, *place)));
        }
        let mut saved = Self {
            path: path.into(),
            files,
            layers: Vec::new(),
            configuration: String::new(),
        };
        let [Manifest { config, layers }] =
            serde_json::from_str(&saved.document("manifest.json")?)?;
        (saved.configuration, saved.layers) = (saved.document(&config)?, layers);
        Ok(saved)
    }

    fn file(&self, name: &str) -> io::Result<(File, u64)> {
        let (start, length) = *self
            .files
            .get(name)
            .ok_or_else(|| io::Error::other(messages::file_not_written(name)))?;
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start)).map(|_| (file, length))
    }

    fn document(&self, name: &str) -> io::Result<String> {
        self.file(name)
            .and_then(|(file, length)| io::read_to_string(file.take(length.min(LARGEST_DOCUMENT))))
    }
}

impl Origin for Saved {
    fn configuration(&self) -> &str {
        &self.configuration
    }

    async fn layer(&self, index: usize, _: File, _: &Progress) -> Result<(File, u64)> {
        self.file(self.layers.get(index).map_or("", String::as_str))
            .map_err(error::image_unusable)
    }
}
