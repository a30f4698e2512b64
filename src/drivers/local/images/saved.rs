//! Reads an image from the output of `docker save` or `podman save`, for import as a template. That
//! output is one tar archive, whose `manifest.json` names the configuration and the layers. They
//! are read in place, without extracting the archive.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::ImageReader;
use crate::{
    base::{Result, error, messages},
    formats::slash_path::clean,
    ui::Progress,
};

const MAX_DOCUMENT_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    config: String,
    layers: Vec<String>,
}

pub struct SavedImage {
    path: PathBuf,
    /// The offset and length of each file in the archive, by name.
    files: HashMap<String, (u64, u64)>,
    layers: Vec<String>,
    configuration: String,
}

impl SavedImage {
    /// Indexes the archive, and reads its manifest and configuration. It must hold exactly one
    /// image.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut files = HashMap::new();
        let mut links = Vec::new();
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
            files.extend(files.get(&target).map(|extent| (name, *extent)));
        }
        let mut saved = Self {
            path: path.into(),
            files,
            layers: Vec::new(),
            configuration: String::new(),
        };
        let [Manifest { config, layers }] =
            serde_json::from_str(&saved.document("manifest.json")?)?;
        saved.configuration = saved.document(&config)?;
        saved.layers = layers;
        Ok(saved)
    }

    /// Returns the archive positioned at the start of the file `name`, and that file's length.
    fn file(&self, name: &str) -> io::Result<(File, u64)> {
        let (start, length) = *self
            .files
            .get(name)
            .ok_or_else(|| io::Error::other(messages::file_not_written(name)))?;
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start)).map(|_| (file, length))
    }

    /// Reads the file `name` as text, up to [`MAX_DOCUMENT_BYTES`].
    fn document(&self, name: &str) -> io::Result<String> {
        self.file(name).and_then(|(file, length)| {
            io::read_to_string(file.take(length.min(MAX_DOCUMENT_BYTES)))
        })
    }
}

impl ImageReader for SavedImage {
    fn configuration(&self) -> &str {
        &self.configuration
    }

    async fn layer(&self, index: usize, _: File, _: &Progress) -> Result<(File, u64)> {
        self.file(self.layers.get(index).map_or("", String::as_str))
            .map_err(error::image_unusable)
    }
}
