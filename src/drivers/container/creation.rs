//! Creates and starts a sandbox's container, runs its template's start command, and waits until it
//! is ready.

use std::time::Duration;

use bollard::{
    models::{ContainerCreateBody, HealthConfig, HostConfig},
    query_parameters::{ContainerArchiveInfoOptions, CreateContainerOptions},
};

use super::{
    Sandboxes,
    engine::status_of,
    exec::{ACCOUNT, Command, Event, Output},
    images::base_image,
    lifecycle::DEADLINE,
    processes,
    record::{Container, ID_LABEL, OWNER_LABEL, RECORD_LABEL, Record, State, container_name},
};
use crate::base::{Result, Timestamp, error, locked, messages, secret::random_hex, values::Pairs};

const BOOTSTRAP: &str = include_str!("scripts/bootstrap.sh");
const INIT: &str = include_str!("scripts/init.sh");
const WAIT_FOR_PORT: &str = include_str!("scripts/wait_for_port.sh");
/// How long the ready command is retried before the sandbox fails to start.
const READY_TIMEOUT: Duration = Duration::from_secs(60);
/// The least lifetime with which a kept container starts. It starts with the same one whenever it is
/// resumed, and must last until it has been told its new deadline.
const RESTART_SECONDS: i64 = 30;
const OUTPUT_TAIL_BYTES: usize = 600;

impl Sandboxes {
    /// Creates a container that has not been started. It gets a new id and a new token.
    pub async fn create_container(
        &self,
        image: &str,
        mut record: Record,
        env: &Pairs,
        host_config: HostConfig,
    ) -> Result<Container> {
        let engine = self.engine()?;
        record.id = format!("d{}", random_hex::<10>()?);
        record.token = random_hex::<32>()?;
        let mut has_built = false;
        loop {
            record.started_at = Timestamp::now();
            let deadline = Some(Timestamp::in_seconds(record.timeout));
            let options = CreateContainerOptions {
                name: Some(container_name(&record.id, deadline)),
                ..Default::default()
            };
            let body = self.container_body(image, &record, env, host_config.clone());
            let created = engine.create_container(Some(options), body).await;
            if status_of(&created) == Some(404) && image == base_image() && !has_built {
                self.build_base().await?;
                has_built = true;
                continue;
            }
            return Ok(Container {
                engine_id: created.map_err(engine.error())?.id,
                record,
                deadline,
                state: State::Created,
            });
        }
    }

    fn container_body(
        &self,
        image: &str,
        record: &Record,
        env: &Pairs,
        host_config: HostConfig,
    ) -> ContainerCreateBody {
        let lifetime = match record.auto_pause {
            true => record.timeout.max(RESTART_SECONDS),
            false => record.timeout,
        };
        let mut args = vec![
            [ACCOUNT, DEADLINE, INIT].concat(),
            record.id.clone(),
            lifetime.to_string(),
            record.image.user_or_default(None).into(),
        ];
        args.extend(host_config.mounts.iter().flatten().map(|mount| {
            let is_volume = mount.volume_options.is_some();
            let target = mount.target.as_deref().unwrap_or_default();
            format!("{}:{target}", if is_volume { "volume" } else { "mount" })
        }));
        let labels = [
            (OWNER_LABEL, self.owner.clone()),
            (ID_LABEL, record.id.clone()),
            (RECORD_LABEL, serde_json::json!(record).to_string()),
        ];
        let variables = env.iter().map(|(name, value)| format!("{name}={value}"));
        ContainerCreateBody {
            image: Some(image.into()),
            entrypoint: Some(["/bin/sh", "-c", BOOTSTRAP, "abx"].map(Into::into).into()),
            cmd: Some(args),
            user: Some("0".into()),
            env: Some(variables.collect()),
            labels: Some(labels.map(|(name, value)| (name.into(), value)).into()),
            // The first process ignores every other signal.
            stop_signal: Some("SIGKILL".into()),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".into()]),
                ..Default::default()
            }),
            host_config: Some(host_config),
            ..Default::default()
        }
    }

    /// Starts a new sandbox from `image`. A failure leaves no container.
    pub async fn launch(&self, image: &str, record: Record, env: &Pairs) -> Result<Container> {
        let host_config = self.host_config(&record).await?;
        let created = self.create_container(image, record, env, host_config);
        let mut container = created.await?;
        if let Err(failure) = self.start_new(&container).await {
            _ = self.remove(&container).await;
            return Err(failure);
        }
        container.state = State::Running;
        locked(&self.known).insert(container.record.id.clone(), container.clone());
        Ok(container)
    }

    async fn start_new(&self, container: &Container) -> Result<()> {
        let engine = self.engine()?;
        // Podman accepts any runtime, and uses its own.
        if let Some(runtime) = &container.record.image.runtime {
            let details = engine.inspect_container(&container.engine_id, None).await;
            let config = details.map_err(engine.error())?.host_config;
            if config.and_then(|config| config.runtime).as_ref() != Some(runtime) {
                return Err(error::container_runtime_ignored(runtime));
            }
        }
        self.start(container).await?;
        if container.record.auto_pause {
            self.check_files_are_stored(container).await?;
            if container.record.timeout < RESTART_SECONDS {
                self.send_deadline(container).await?;
            }
        }
        Ok(())
    }

    /// Fails if the sandbox's files exist only inside its runtime, as by default under a recent gVisor.
    /// A snapshot would then be empty, and a stop would lose them.
    pub async fn check_files_are_stored(&self, container: &Container) -> Result<()> {
        let engine = self.engine()?;
        // gVisor holds writes back. Under another runtime, `sync` would flush the whole machine.
        let has_own_runtime = container.record.image.runtime.is_some();
        let script = if has_own_runtime { "sync" } else { ":" };
        engine.run_script(container, script, &[]).await?;
        let options = ContainerArchiveInfoOptions {
            path: format!("/.abx-sandbox-{}", container.record.id),
        };
        let found = engine.get_container_archive_info(&container.engine_id, Some(options));
        match status_of(&found.await) {
            Some(404) => Err(error::container_files_not_stored()),
            _ => Ok(()),
        }
    }

    /// Starts a container that is new or has stopped, and waits until it is ready.
    pub async fn start(&self, container: &Container) -> Result<()> {
        let engine = self.engine()?;
        let started = engine.start_container(&container.engine_id, None).await;
        started.map_err(engine.error())?;
        let image = &container.record.image;
        let start_exit = match image.start.is_empty() {
            true => None,
            false => {
                let command = Command {
                    argv: image.start.clone(),
                    record: processes::record(&image.start, None, None),
                    ..Command::default()
                };
                Some(engine.start(container, &command).await?.output)
            }
        };
        let start_exit = async {
            match start_exit {
                Some(output) => wait_for_exit(output).await.map_err(messages::start_failed),
                None => Ok(()),
            }
        };
        let outcome = match &image.ready {
            // The start command may put its server in the background and exit.
            Some(ready_command) => tokio::select! {
                Err(problem) = start_exit => Err(problem),
                ready = self.wait_until_ready(container, ready_command) => ready,
            },
            None if image.ports.is_empty() || image.start.is_empty() => Ok(()),
            None => {
                let ports: Vec<_> = image.ports.iter().map(u16::to_string).collect();
                let args: Vec<_> = ports.iter().map(String::as_str).collect();
                tokio::select! {
                    ended = start_exit => ended,
                    _ = engine.run_script(container, WAIT_FOR_PORT, &args) => Ok(()),
                }
            }
        };
        outcome.map_err(error::image_unusable)
    }

    /// Runs `ready_command` repeatedly, until it succeeds or `READY_TIMEOUT` has passed.
    async fn wait_until_ready(
        &self,
        container: &Container,
        ready_command: &str,
    ) -> Result<(), String> {
        let engine = self.engine().map_err(|cause| cause.message)?;
        let command = Command {
            argv: ["/bin/sh", "-c", ready_command].map(Into::into).into(),
            ..Command::default()
        };
        let mut last_failure = String::new();
        let tries = async {
            loop {
                let started = engine.start(container, &command).await;
                match wait_for_exit(started.map_err(|cause| cause.message)?.output).await {
                    Ok(()) => return Ok(()),
                    Err(problem) => last_failure = problem,
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let tried = tokio::time::timeout(READY_TIMEOUT, tries).await;
        tried.unwrap_or_else(|_| Err(messages::never_ready(READY_TIMEOUT.as_secs(), last_failure)))
    }
}

/// Waits for a command to end. If it fails, the error has the end of its output.
async fn wait_for_exit(mut output: Output) -> Result<(), String> {
    let mut tail = Vec::new();
    loop {
        match output.next().await.map_err(|cause| cause.message)? {
            Event::Stdout(bytes) | Event::Stderr(bytes) | Event::Terminal(bytes) => {
                tail.extend(bytes);
                tail.drain(..tail.len().saturating_sub(OUTPUT_TAIL_BYTES));
            }
            Event::Exited(0) | Event::End(0) => return Ok(()),
            Event::Exited(_) => {}
            Event::End(status) => {
                let tail = String::from_utf8_lossy(&tail);
                return Err(format!("exit status {status} {}", tail.trim()));
            }
        }
    }
}
