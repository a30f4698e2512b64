//! Docker or Podman, through its command line.

use std::{ffi::OsStr, path::Path, process::Stdio, time::Duration};

use tokio::process::Command;

use super::{acr::Login, project::Project};
use crate::{
    Error, Result,
    cli::{Context, Progress},
    error, programs, say,
};

const PROGRAMS: [&str; 2] = ["docker", "podman"];
/// For what should answer at once.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Engine<'a> {
    ctx: &'a Context,
    pub program: String,
}

impl<'a> Engine<'a> {
    /// The first that answers. `ABX_CONTAINER_ENGINE` names one; `./.env` may not choose a program.
    pub async fn find(ctx: &'a Context) -> Result<Self> {
        let chosen = std::env::var("ABX_CONTAINER_ENGINE").ok().filter(|name| !name.is_empty());
        let mut complaints = Vec::new();
        for program in chosen.map_or(PROGRAMS.map(String::from).into(), |name| vec![name]) {
            let engine = Self { ctx, program };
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
        let mut command = self.command(&["build", "--tag", image]);
        command.args(platform.map(|platform| format!("--platform={platform}")));
        if self.has_buildx().await {
            // A provenance attestation makes Alibaba's conversion of the image fail.
            command.args(["--provenance=false", "--progress=plain", "--load"]);
        }
        command.arg("--file").arg(&project.dockerfile).arg(&project.directory);
        self.follow(command, progress, || error::image_build_failed(format_args!("{} build", self.program))).await
    }

    pub(super) async fn tag(&self, image: &str, name: &str, progress: &Progress) -> Result<()> {
        let failed = || error::image_build_failed(format_args!("{} tag", self.program));
        self.follow(self.command(&["tag", image, name]), progress, failed).await
    }

    pub(super) async fn save(&self, image: &str, file: &Path, progress: &Progress) -> Result<()> {
        let command = self.command(&["save".as_ref(), "--output".as_ref(), file.as_os_str(), image.as_ref()]);
        self.follow(command, progress, || error::image_build_failed(format_args!("{} save", self.program))).await
    }

    pub(super) async fn log_in(&self, registry: &str, login: &Login) -> Result<()> {
        let words = ["login", &format!("--username={}", login.user), "--password-stdin", registry];
        self.briefly(&words, Some(login.password.release()))
            .await
            .map(drop)
            .map_err(|said| error::login_failed(registry, said))
    }

    pub(super) async fn push(&self, image: &str, progress: &Progress) -> Result<()> {
        self.follow(self.command(&["push", image]), progress, || error::push_failed(image)).await
    }

    /// Podman answers to `buildx` too, but lacks its options.
    async fn has_buildx(&self) -> bool {
        std::env::var_os("DOCKER_BUILDKIT").is_none_or(|switch| switch != "0")
            && self.briefly(&["buildx", "version"], None).await.is_ok_and(|said| said.contains("/buildx"))
    }

    fn command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The last line that it printed, be it a success or a failure.
    async fn briefly(&self, words: &[&str], input: Option<&str>) -> Result<String, String> {
        let mut command = self.command(words);
        if words == ["info"] {
            command.stdout(Stdio::null());
        }
        let ran = tokio::time::timeout(PATIENCE, programs::run(command, input, |_| {})).await;
        let ran = ran.map_err(|_| say::no_answer_in(PATIENCE.as_secs()))?.map_err(|cause| cause.to_string())?;
        let said = ran.last_lines.into_iter().rfind(|line| line != "errors pretty printing info").unwrap_or_default();
        if ran.status.success() { Ok(said) } else { Err(said) }
    }

    async fn follow(&self, command: Command, progress: &Progress, failed: impl Fn() -> Error) -> Result<()> {
        let show = |line: &str| {
            progress.say(line);
            self.ctx.out.debug(line);
        };
        match programs::run(command, None, show).await {
            Ok(ran) if ran.status.success() => Ok(()),
            Ok(ran) => Err(failed().quoting(ran.last_lines)),
            Err(cause) => Err(failed().quoting([cause.to_string()])),
        }
    }
}
