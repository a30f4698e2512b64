//! Docker or Podman, through its command line.

use std::{ffi::OsStr, fs::File, io, path::Path, process::Stdio, sync::OnceLock, time::Duration};

use tokio::process::Command;

use super::{acr::Login, logins::PrivateLogins, project::Project};
use crate::{
    base::{Error, Result, error, messages, variable::Variable},
    context::Context,
    os::child,
    ui::Progress,
};

pub const CLOUD_PLATFORM: &str = "linux/amd64";
const PROGRAMS: [&str; 2] = ["docker", "podman"];
/// For what should answer at once.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Engine<'a> {
    ctx: &'a Context,
    pub program: String,
    /// Set by the first login, and used by every command after it.
    logins: OnceLock<PrivateLogins>,
}

impl<'a> Engine<'a> {
    /// The first that answers. `ABX_CONTAINER_ENGINE` names one; `./.env` may not choose a program.
    pub async fn find(ctx: &'a Context) -> Result<Self> {
        let chosen = Variable::ContainerEngine.value();
        let mut complaints = Vec::new();
        for program in chosen.map_or(PROGRAMS.map(String::from).into(), |name| vec![name]) {
            let engine = Self {
                ctx,
                program,
                logins: OnceLock::new(),
            };
            match engine.briefly(&["info"], None).await {
                Ok(_) => return Ok(engine),
                Err(said) => complaints.push(format!("{}: {said}", engine.program)),
            }
        }
        Err(error::no_engine().quoting(complaints))
    }

    pub(super) async fn build(
        &self,
        project: &Project,
        image: &str,
        platform: Option<&str>,
        progress: &Progress,
    ) -> Result<()> {
        let buildx = self.buildx_version().await;
        // Before Docker 23, plain `docker build` does not use the buildx plugin, and lacks its options.
        let mut command = self.command(if buildx.is_some() {
            &["buildx", "build"][..]
        } else {
            &["build"]
        });
        command
            .args(["--tag", image])
            .args(platform.map(|platform| format!("--platform={platform}")));
        if let Some(version) = buildx {
            command.args(["--progress=plain", "--load"]);
            // A provenance attestation makes Alibaba's conversion of the image fail. Older versions add none.
            command.args((version >= (0, 10)).then_some("--provenance=false"));
        }
        command
            .arg("--file")
            .arg(&project.dockerfile)
            .arg(&project.directory);
        self.follow(command, progress, || {
            error::image_build_failed(format_args!("{} build", self.program))
        })
        .await
    }

    pub(super) async fn tag(&self, image: &str, name: &str, progress: &Progress) -> Result<()> {
        let failed = || error::image_build_failed(format_args!("{} tag", self.program));
        self.follow(self.command(&["tag", image, name]), progress, failed)
            .await
    }

    pub(super) async fn save(&self, image: &str, file: &Path, progress: &Progress) -> Result<()> {
        let command = self.command(&[
            "save".as_ref(),
            "--output".as_ref(),
            file.as_os_str(),
            image.as_ref(),
        ]);
        self.follow(command, progress, || {
            error::image_build_failed(format_args!("{} save", self.program))
        })
        .await
    }

    pub(super) async fn log_in(&self, registry: &str, login: &Login) -> Result<()> {
        if self.logins.get().is_none() {
            _ = self.logins.set(
                PrivateLogins::new(registry)
                    .map_err(|cause| error::login_failed(registry, cause))?,
            );
        }
        let words = [
            "login",
            &format!("--username={}", login.user),
            "--password-stdin",
            registry,
        ];
        self.briefly(&words, Some(login.password.expose_and_redact_later()))
            .await
            .map(drop)
            .map_err(|said| error::login_failed(registry, said))
    }

    /// Pushes the image as one manifest for linux/amd64, which is all that Alibaba can convert.
    pub(super) async fn push(&self, image: &str, progress: &Progress) -> Result<()> {
        let mut command = self.command(&["push"]);
        let keeps_indexes = self.keeps_indexes().await;
        if keeps_indexes && self.can_push_one_platform().await {
            command.arg(format!("--platform={CLOUD_PLATFORM}"));
        } else {
            self.check_platform(image).await?;
            if keeps_indexes {
                self.check_single_manifest(image, progress).await?;
            }
        }
        command.arg(image);
        self.follow(command, progress, || error::push_failed(image))
            .await
    }

    /// Docker's containerd store keeps an image's index, with its attestations and other platforms.
    async fn keeps_indexes(&self) -> bool {
        let status = self
            .briefly(&["info", "--format", "{{json .DriverStatus}}"], None)
            .await;
        status.is_ok_and(|status| status.contains("io.containerd.snapshotter"))
    }

    /// `push --platform` came with version 1.46 of Docker's API. The client reports the version
    /// that it has agreed on with the daemon.
    async fn can_push_one_platform(&self) -> bool {
        let version = self
            .briefly(&["version", "--format", "{{.Client.APIVersion}}"], None)
            .await;
        version.ok().and_then(|version| major_and_minor(&version)) >= Some((1, 46))
    }

    async fn check_platform(&self, image: &str) -> Result<()> {
        let words = [
            "image",
            "inspect",
            "--format",
            "{{.Os}}/{{.Architecture}}",
            image,
        ];
        match self
            .briefly(&words, None)
            .await
            .map_err(|said| error::push_failed(image).quoting([said]))?
        {
            platform if platform.contains('/') && platform != CLOUD_PLATFORM => {
                Err(error::image_not_amd64(image, platform))
            }
            _ => Ok(()),
        }
    }

    /// An older Docker shows an image's index only in the archive that it saves.
    async fn check_single_manifest(&self, image: &str, progress: &Progress) -> Result<()> {
        let folder = super::scratch_directory(self.ctx)?;
        let saved = folder.path().join("image.tar");
        self.save(image, &saved, progress).await?;
        match count_manifests(&saved)
            .map_err(|cause| error::push_failed(image).quoting([cause.to_string()]))?
        {
            0 | 1 => Ok(()),
            _ => Err(error::image_has_several_manifests(image)),
        }
    }

    /// `None` without buildx. Podman answers to `buildx` too, but lacks its options.
    async fn buildx_version(&self) -> Option<(u32, u32)> {
        if std::env::var_os("DOCKER_BUILDKIT").is_some_and(|switch| switch == "0") {
            return None;
        }
        let said = self.briefly(&["buildx", "version"], None).await.ok()?;
        let (_, version) = said.split_once("/buildx")?;
        Some(major_and_minor(version).unwrap_or((u32::MAX, 0)))
    }

    fn command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(words)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(logins) = self.logins.get() {
            logins.apply(&mut command);
        }
        command
    }

    /// The last line that it printed, be it a success or a failure.
    async fn briefly(&self, words: &[&str], input: Option<&str>) -> Result<String, String> {
        let mut command = self.command(words);
        if words == ["info"] {
            command.stdout(Stdio::null());
        }
        let ran = tokio::time::timeout(PATIENCE, child::run(command, input, |_| {})).await;
        let ran = ran
            .map_err(|_| messages::no_answer_in(PATIENCE.as_secs()))?
            .map_err(|cause| cause.to_string())?;
        let said = ran
            .last_lines
            .into_iter()
            .rfind(|line| line != "errors pretty printing info")
            .unwrap_or_default();
        if ran.status.success() {
            Ok(said)
        } else {
            Err(said)
        }
    }

    async fn follow(
        &self,
        command: Command,
        progress: &Progress,
        failed: impl Fn() -> Error,
    ) -> Result<()> {
        let show = |line: &str| {
            progress.say(line);
            self.ctx.out.debug(line);
        };
        match child::run(command, None, show).await {
            Ok(ran) if ran.status.success() => Ok(()),
            Ok(ran) => Err(failed().quoting(ran.last_lines)),
            Err(cause) => Err(failed().quoting([cause.to_string()])),
        }
    }
}

/// Reads the start of a version such as `v0.17.1-desktop.1`.
fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version
        .trim()
        .trim_start_matches('v')
        .split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Counts the manifests of the image in an OCI archive. Attestations are manifests too.
fn count_manifests(archive: &Path) -> io::Result<usize> {
    let read = |name: &str| {
        let mut archive = tar::Archive::new(File::open(archive)?);
        let mut entries = archive.entries_with_seek()?.flatten();
        let entry = entries
            .find(|entry| *entry.path_bytes() == *name.as_bytes())
            .ok_or(io::ErrorKind::NotFound)?;
        io::Result::Ok(serde_json::from_reader::<_, serde_json::Value>(
            io::BufReader::new(entry),
        )?)
    };
    let index = read("index.json")?;
    let digest = index["manifests"][0]["digest"].as_str().unwrap_or_default();
    let image = read(&format!("blobs/{}", digest.replace(':', "/")))?;
    Ok(image["manifests"].as_array().map_or(1, Vec::len))
}
