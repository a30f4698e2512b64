//! Runs the container engine, Docker or Podman, through its command line. Deployments use it to
//! build, tag, save and push images, and `abx doctor` checks that one is available.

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
/// The time limit for commands that should finish at once, such as `info` and `login`.
const QUICK_COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Engine<'a> {
    ctx: &'a Context,
    pub program: String,
    /// A private copy of the engine's logins. The first login creates it, and later commands use
    /// it.
    logins: OnceLock<PrivateLogins>,
}

impl<'a> Engine<'a> {
    /// Returns the first engine whose `info` command succeeds. If `ABX_CONTAINER_ENGINE` is set,
    /// only that program is tried. It is not read from `./.env`, which must not choose a program to
    /// run.
    pub async fn find(ctx: &'a Context) -> Result<Self> {
        let chosen = Variable::ContainerEngine.value();
        let mut failures = Vec::new();
        for program in chosen.map_or(PROGRAMS.map(String::from).into(), |name| vec![name]) {
            let engine = Self {
                ctx,
                program,
                logins: OnceLock::new(),
            };
            match engine.run_quick(&["info"], None).await {
                Ok(_) => return Ok(engine),
                Err(last_line) => failures.push(format!("{}: {last_line}", engine.program)),
            }
        }
        Err(error::no_engine().quoting(failures))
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
            // A provenance attestation makes Alibaba's conversion of the image fail. Before 0.10,
            // buildx adds none.
            command.args((version >= (0, 10)).then_some("--provenance=false"));
        }
        command
            .arg("--file")
            .arg(&project.dockerfile)
            .arg(&project.directory);
        self.run_with_progress(command, progress, || {
            error::image_build_failed(format_args!("{} build", self.program))
        })
        .await
    }

    pub(super) async fn tag(&self, image: &str, name: &str, progress: &Progress) -> Result<()> {
        let failed = || error::image_build_failed(format_args!("{} tag", self.program));
        self.run_with_progress(self.command(&["tag", image, name]), progress, failed)
            .await
    }

    pub(super) async fn save(&self, image: &str, file: &Path, progress: &Progress) -> Result<()> {
        let command = self.command(&[
            "save".as_ref(),
            "--output".as_ref(),
            file.as_os_str(),
            image.as_ref(),
        ]);
        self.run_with_progress(command, progress, || {
            error::image_build_failed(format_args!("{} save", self.program))
        })
        .await
    }

    /// Logs in to a registry without changing the user's own stored logins.
    pub(super) async fn log_in(&self, registry: &str, login: &Login) -> Result<()> {
        if self.logins.get().is_none() {
            _ = self.logins.set(
                PrivateLogins::new(registry)
                    .map_err(|cause| error::login_failed(registry, cause))?,
            );
        }
        let args = [
            "login",
            &format!("--username={}", login.user),
            "--password-stdin",
            registry,
        ];
        self.run_quick(&args, Some(login.password.expose_and_redact_later()))
            .await
            .map(drop)
            .map_err(|last_line| error::login_failed(registry, last_line))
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
        self.run_with_progress(command, progress, || error::push_failed(image))
            .await
    }

    /// Returns whether Docker uses the containerd image store. That store keeps an image's index,
    /// which lists its attestations and other platforms.
    async fn keeps_indexes(&self) -> bool {
        let status = self
            .run_quick(&["info", "--format", "{{json .DriverStatus}}"], None)
            .await;
        status.is_ok_and(|status| status.contains("io.containerd.snapshotter"))
    }

    /// Returns whether `push --platform` is available, which needs version 1.46 of Docker's API.
    /// The client reports the version that it has negotiated with the daemon.
    async fn can_push_one_platform(&self) -> bool {
        let version = self
            .run_quick(&["version", "--format", "{{.Client.APIVersion}}"], None)
            .await;
        version.ok().and_then(|version| major_and_minor(&version)) >= Some((1, 46))
    }

    /// Fails if the image was built for a platform other than `CLOUD_PLATFORM`.
    async fn check_platform(&self, image: &str) -> Result<()> {
        let args = [
            "image",
            "inspect",
            "--format",
            "{{.Os}}/{{.Architecture}}",
            image,
        ];
        match self
            .run_quick(&args, None)
            .await
            .map_err(|last_line| error::push_failed(image).quoting([last_line]))?
        {
            platform if platform.contains('/') && platform != CLOUD_PLATFORM => {
                Err(error::image_not_amd64(image, platform))
            }
            _ => Ok(()),
        }
    }

    /// Fails if the image has several manifests. It saves the image to find out, because an older
    /// Docker shows the index only in a saved archive.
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

    /// Returns the version of Docker's buildx plugin, or `None` if it is missing or disabled.
    /// Podman also gives `None`: it accepts `buildx` but lacks its options.
    async fn buildx_version(&self) -> Option<(u32, u32)> {
        if std::env::var_os("DOCKER_BUILDKIT").is_some_and(|switch| switch == "0") {
            return None;
        }
        let output = self.run_quick(&["buildx", "version"], None).await.ok()?;
        let (_, version) = output.split_once("/buildx")?;
        Some(major_and_minor(version).unwrap_or((u32::MAX, 0)))
    }

    fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(logins) = self.logins.get() {
            logins.apply(&mut command);
        }
        command
    }

    /// Runs a short command and returns the last line that it printed, as `Ok` if it succeeded and
    /// as `Err` if it failed.
    async fn run_quick(&self, args: &[&str], input: Option<&str>) -> Result<String, String> {
        let mut command = self.command(args);
        if args == ["info"] {
            command.stdout(Stdio::null());
        }
        let finished =
            tokio::time::timeout(QUICK_COMMAND_TIMEOUT, child::run(command, input, |_| {})).await;
        let finished = finished
            .map_err(|_| messages::no_answer_in(QUICK_COMMAND_TIMEOUT.as_secs()))?
            .map_err(|cause| cause.to_string())?;
        let last_line = finished
            .last_lines
            .into_iter()
            .rfind(|line| line != "errors pretty printing info")
            .unwrap_or_default();
        if finished.status.success() {
            Ok(last_line)
        } else {
            Err(last_line)
        }
    }

    /// Runs a long command and shows its output in `progress`. On failure, the error from `failed`
    /// quotes the last lines.
    async fn run_with_progress(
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
            Ok(finished) if finished.status.success() => Ok(()),
            Ok(finished) => Err(failed().quoting(finished.last_lines)),
            Err(cause) => Err(failed().quoting([cause.to_string()])),
        }
    }
}

/// Parses the first two numbers of a version such as `v0.17.1-desktop.1`.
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
