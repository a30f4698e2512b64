//! Reads the project that `deploy` publishes: a directory with a Dockerfile and, optionally, a
//! manifest (`template.yaml`). The manifest supplies the values that the command's options leave
//! out.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regex::bytes::{Captures, NoExpand, Regex};

use super::{
    Deploy, Runtime,
    image::{DEFAULT_TAG, check_path, check_tag},
};
use crate::{
    base::{Result, error, local_error, messages},
    config::Key,
    context::Context,
    formats::{
        template_manifest::{Manifest, check_name},
        text_file,
    },
    os::paths::RealPath,
    providers::Publisher,
};

pub struct Project {
    pub directory: PathBuf,
    pub dockerfile: PathBuf,
    pub name: String,
    pub repository: String,
    pub tag: String,
    manifest: Manifest,
    /// Keeps the temporary copy of the Dockerfile alive, if its placeholders had to be filled.
    _filled_dockerfile: Option<tempfile::TempDir>,
}

impl Project {
    /// Finds and validates the project's files, and works out its template name, repository and
    /// tag.
    pub fn open(ctx: &Context, request: &Deploy) -> Result<Self> {
        let settings = ctx.settings()?;
        let stored = settings
            .text(Key::TemplateDir)?
            .unwrap_or_else(|| ".".into());
        let given = request
            .directory
            .as_ref()
            .map_or(Path::new(&stored), |directory| directory);
        let directory = given.real_path().ok().filter(|path| path.is_dir());
        let directory = directory.ok_or_else(|| error::local_path_missing(given.display()))?;
        let manifest = Manifest::locate(given)
            .map(|path| Manifest::read(&path, path.display()))
            .transpose()?;
        let manifest = manifest.unwrap_or_default();
        for warning in Manifest::unread_files(given)
            .iter()
            .chain(&manifest.warnings)
        {
            ctx.out.warn(warning);
        }
        let has_sizes = manifest
            .cpu()
            .or(manifest.memory())
            .or(manifest.disk_size())
            .is_some();
        if ctx.provider()?.publisher == Some(Publisher::ImageStore)
            && (has_sizes || manifest.generation().is_some())
        {
            ctx.out.warn(messages::manifest_sizes_unused());
        }

        // As in Docker, `--dockerfile` is relative to the current directory. If no such file
        // exists, it is taken as relative to the project.
        let dockerfile = match &request.dockerfile {
            Some(file) if file.exists() => file.to_path_buf(),
            Some(file) => given.join(&**file),
            None => given.join(manifest.dockerfile().unwrap_or("Dockerfile")),
        };
        let unreadable = |cause| error::local_file_failed(dockerfile.display(), cause);
        let bytes = text_file::read_bytes(&dockerfile).map_err(unreadable)?;
        let bytes = bytes.ok_or_else(|| error::dockerfile_missing(dockerfile.display()))?;
        // Reject NUL bytes, which indicate UTF-16. The engine gets the file unconverted and would
        // fail on it without saying why.
        if bytes.contains(&0) {
            return Err(unreadable(messages::not_saved_as_text()));
        }
        text_file::check_line_ends(&bytes).map_err(unreadable)?;
        let filled = write_filled_dockerfile(ctx, &dockerfile, &bytes)?;
        let dockerfile = match &filled {
            Some(folder) => folder.path().join("Dockerfile"),
            None => std::path::absolute(&dockerfile).map_err(local_error(&dockerfile))?,
        };

        let project_name = manifest.name.clone().unwrap_or_else(|| {
            directory
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        });
        let by_alias = |error| {
            check_path(
                &request.alias.as_ref().ok_or(error)?.to_lowercase(),
                "--alias",
            )
        };
        let repository = match settings.text(Key::AcrRepo)? {
            Some(given) => check_path(&given, "--acr-repo")?,
            None => check_path(&project_name.trim().to_lowercase(), "--alias").or_else(by_alias)?,
        };
        let name = request
            .alias
            .as_deref()
            .map_or_else(|| Ok(repository.clone()), check_name)?;
        let tag = check_tag(request.tag.as_deref().unwrap_or(DEFAULT_TAG))?;
        Ok(Self {
            directory,
            dockerfile,
            name,
            repository,
            tag,
            manifest,
            _filled_dockerfile: filled,
        })
    }

    /// Returns `given` with its missing values taken from the manifest.
    pub fn complete(&self, given: Runtime) -> Runtime {
        let manifest = &self.manifest;
        Runtime {
            cpu: given.cpu.or(manifest.cpu()),
            memory: given.memory.or(manifest.memory().map(|size| size as i64)),
            disk_size: given
                .disk_size
                .or(manifest.disk_size().map(|size| size as i64)),
            generation: given.generation.or(manifest.generation()),
            start_cmd: given
                .start_cmd
                .or_else(|| manifest.start_cmd().map(Into::into)),
            ready_cmd: given
                .ready_cmd
                .or_else(|| manifest.ready_cmd().map(Into::into)),
            ..given
        }
    }
}

/// Fills in `<region>` and `<tag>`, the placeholders in the name of Alibaba's base image, and
/// returns the temporary directory with the result, or `None` if there are none. Using a copy
/// leaves the project unchanged. An ignore file named after the Dockerfile is copied along with it.
fn write_filled_dockerfile(
    ctx: &Context,
    dockerfile: &Path,
    bytes: &[u8],
) -> Result<Option<tempfile::TempDir>> {
    let settings = ctx.settings()?;
    let region = settings
        .text(Key::BaseImageRegion)?
        .map_or_else(|| super::region(ctx), Ok)?;
    let tag = check_tag(&settings.text(Key::BaseImageTag)?.unwrap_or_default())?;
    let filled = with_placeholders_filled(bytes, &region, &tag).map_err(error::system_failure)?;
    if filled == bytes {
        return Ok(None);
    }
    let write = || {
        let folder = tempfile::tempdir()?;
        let ignore_file = dockerfile.with_added_extension("dockerignore");
        fs::write(folder.path().join("Dockerfile"), filled)?;
        if ignore_file.exists() {
            fs::copy(ignore_file, folder.path().join("Dockerfile.dockerignore"))?;
        }
        Ok(Some(folder))
    };
    write().map_err(local_error(&std::env::temp_dir()))
}

/// Replaces the placeholders in `FROM` and `ARG` lines. It works on bytes, so that the rest of the
/// Dockerfile is preserved whatever its encoding.
fn with_placeholders_filled(
    dockerfile: &[u8],
    region: &str,
    tag: &str,
) -> Result<Vec<u8>, regex::Error> {
    let image_line = Regex::new(r"(?im-u)^(\xef\xbb\xbf)?[ \t]*(FROM|ARG)[ \t].*")?;
    let region_placeholder = Regex::new("<region>")?;
    let tag_placeholder = Regex::new("<tag>")?;
    let fill_line = |line: &Captures<'_>| {
        let with_region = region_placeholder.replace_all(&line[0], NoExpand(region.as_bytes()));
        tag_placeholder
            .replace_all(&with_region, NoExpand(tag.as_bytes()))
            .into_owned()
    };
    Ok(image_line.replace_all(dockerfile, fill_line).into_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn filling_placeholders_changes_no_other_byte() {
        let before =
            b"\xef\xbb\xbffrom r.<region>/b:<tag>\r\n ARG \xe9=<tag>\nRUN echo \xd6\xd0 <tag>";
        let after = b"\xef\xbb\xbffrom r.cn-a/b:v1\r\n ARG \xe9=v1\nRUN echo \xd6\xd0 <tag>";
        assert_eq!(
            super::with_placeholders_filled(before, "cn-a", "v1").unwrap(),
            after
        );
    }
}
