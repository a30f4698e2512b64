//! The directory that is being published, and what its manifest adds to the options.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    Deploy, Runtime,
    image::{DEFAULT_TAG, check_path, check_tag},
};
use crate::{
    Result,
    cli::Context,
    config::{Key, text_file},
    error,
    ops::{
        local_error,
        manifest::{Manifest, check_name},
    },
};

pub struct Project {
    pub directory: PathBuf,
    pub dockerfile: PathBuf,
    pub name: String,
    pub repository: String,
    pub tag: String,
    manifest: Manifest,
    /// Holds the Dockerfile, if its placeholders had to be filled.
    _filled: Option<tempfile::TempDir>,
}

impl Project {
    pub fn open(ctx: &Context, request: &Deploy) -> Result<Self> {
        let settings = ctx.settings()?;
        let stored = settings.text(Key::TemplateDir)?.unwrap_or_else(|| ".".into());
        let given = request.directory.as_ref().map_or(Path::new(&stored), |directory| directory);
        let directory = given.canonicalize().ok().filter(|path| path.is_dir());
        let directory = directory.ok_or_else(|| error::local_path_missing(given.display()))?;
        let manifest = Manifest::locate(given).map(|path| Manifest::read(&path, path.display())).transpose()?;
        let manifest = manifest.unwrap_or_default();

        // As in Docker the option starts at the current directory; failing that, at the project.
        let dockerfile = match &request.dockerfile {
            Some(file) if file.exists() => file.to_path_buf(),
            Some(file) => given.join(&**file),
            None => given.join(manifest.dockerfile().unwrap_or("Dockerfile")),
        };
        let text = text_file::read_leniently(&dockerfile);
        let text = text.map_err(|cause| error::local_file_failed(dockerfile.display(), cause))?;
        let text = text.ok_or_else(|| error::dockerfile_missing(dockerfile.display()))?;
        let filled = fill(ctx, &dockerfile, &text)?;
        let dockerfile = match &filled {
            Some(folder) => folder.path().join("Dockerfile"),
            None => std::path::absolute(&dockerfile).map_err(local_error(&dockerfile))?,
        };

        let own_name =
            manifest.name.clone().unwrap_or_else(|| directory.file_name().unwrap_or_default().to_string_lossy().into());
        let by_alias = |error| check_path(&request.alias.as_ref().ok_or(error)?.to_lowercase(), "--alias");
        let repository = match settings.text(Key::AcrRepo)? {
            Some(given) => check_path(&given, "--acr-repo")?,
            None => check_path(&own_name.trim().to_lowercase(), "--alias").or_else(by_alias)?,
        };
        let name = request.alias.as_deref().map_or_else(|| Ok(repository.clone()), check_name)?;
        let tag = check_tag(request.tag.as_deref().unwrap_or(DEFAULT_TAG))?;
        Ok(Self { directory, dockerfile, name, repository, tag, manifest, _filled: filled })
    }

    /// Fills what the options leave open.
    pub fn complete(&self, given: Runtime) -> Runtime {
        let manifest = &self.manifest;
        Runtime {
            cpu: given.cpu.or(manifest.cpu()),
            memory: given.memory.or(manifest.memory().map(|size| size as i64)),
            disk_size: given.disk_size.or(manifest.disk_size().map(|size| size as i64)),
            generation: given.generation.or(manifest.generation()),
            start_cmd: given.start_cmd.or_else(|| manifest.start_cmd().map(Into::into)),
            ready_cmd: given.ready_cmd.or_else(|| manifest.ready_cmd().map(Into::into)),
            ..given
        }
    }
}

/// `<region>` and `<tag>` stand in the name of Alibaba's base image. The copy is made elsewhere, so
/// that the project stays as it is; an ignore file that is named after the Dockerfile goes along.
fn fill(ctx: &Context, dockerfile: &Path, text: &str) -> Result<Option<tempfile::TempDir>> {
    let settings = ctx.settings()?;
    let region = settings.text(Key::BaseImageRegion)?.or(settings.text(Key::Region)?).unwrap_or_default();
    let tag = check_tag(&settings.text(Key::BaseImageTag)?.unwrap_or_default())?;
    let names_an_image =
        |line: &str| ["FROM", "ARG "].iter().any(|word| line.trim_start().to_uppercase().starts_with(word));
    let line = |line: &str| {
        if names_an_image(line) { line.replace("<region>", &region).replace("<tag>", &tag) } else { line.into() }
    };
    let filled: String = text.split_inclusive('\n').map(line).collect();
    if filled == text {
        return Ok(None);
    }
    let write = || {
        let (folder, ignore_file) = (tempfile::tempdir()?, dockerfile.with_added_extension("dockerignore"));
        fs::write(folder.path().join("Dockerfile"), filled)?;
        if ignore_file.exists() {
            fs::copy(ignore_file, folder.path().join("Dockerfile.dockerignore"))?;
        }
        Ok(Some(folder))
    };
    write().map_err(local_error(&std::env::temp_dir()))
}
