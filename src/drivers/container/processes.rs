//! Emulates the `Process` service of envd, the daemon inside an E2B sandbox, with commands that the
//! engine runs.
//!
//! Any abx can list and signal a process, since the container has its record. Only the abx that has
//! started it can read its output and write its input, because the engine attaches to a command once.
#![allow(refining_impl_trait)]

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bollard::query_parameters::ResizeExecOptions;
use connectrpc::{
    ConnectError, InboundStream, RequestContext, Response, ServiceRequest, ServiceResult,
    ServiceStream,
};
use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    PROVIDER, Sandboxes,
    exec::{self, Command, Exec, KILLED},
    record::Container,
};
use crate::{
    base::{Result, error, locked},
    client::envd::process::{
        self as wire, data_event::Output, process_event::Event, process_input::Input,
        process_selector::Selector,
    },
    drivers::emulated_envd::{data_event, end_event},
    gateway::{caller_name, streams},
};

const LIST: &str = include_str!("scripts/processes.sh");
const QUEUED_EVENTS: usize = 16;
/// How long a signalled process's last output may take. Its children may keep its pipes open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(300);
/// How many characters of its arguments the list shows for a process.
const LISTED_CHARACTERS: usize = 8192;

type ProcessTable = HashMap<(String, u32), Arc<Process>>;

pub struct Service {
    sandboxes: Arc<Sandboxes>,
    /// The running processes that this abx has started, by the sandbox's id and the pid.
    attached: Arc<Mutex<ProcessTable>>,
}

/// What the container records about a process.
#[derive(Serialize, Deserialize)]
struct Listed {
    argv: Vec<String>,
    cwd: Option<String>,
    tag: Option<String>,
}

struct Process {
    container: Container,
    pid: u32,
    tag: Option<String>,
    exec_id: String,
    is_terminal: bool,
    /// The connection closes, and so `scripts/run.sh` ends, when this and the output are dropped.
    input: tokio::sync::Mutex<exec::Input>,
    is_stdin_open: AtomicBool,
    listeners: Mutex<Vec<mpsc::Sender<Event>>>,
    signalled: CancellationToken,
    exited: CancellationToken,
}

impl Service {
    pub fn new(sandboxes: Arc<Sandboxes>) -> Self {
        Self {
            sandboxes,
            attached: Arc::default(),
        }
    }

    fn find_attached(
        &self,
        container: &Container,
        selector: &wire::ProcessSelector,
    ) -> Option<Arc<Process>> {
        let attached = locked(&self.attached);
        let found = attached.values().find(|process| {
            process.container.engine_id == container.engine_id
                && matches(selector, process.pid, &process.tag)
        });
        found.cloned()
    }

    /// Finds a process whose streams this abx holds.
    async fn attached(
        &self,
        context: &RequestContext,
        selector: &wire::ProcessSelector,
    ) -> Result<Arc<Process>> {
        let container = self.sandboxes.of_request(context)?;
        if let Some(process) = self.find_attached(&container, selector) {
            return Ok(process);
        }
        let pid = self.find_listed(&container, selector).await?;
        Err(error::container_process_detached(pid))
    }

    async fn find_listed(
        &self,
        container: &Container,
        selector: &wire::ProcessSelector,
    ) -> Result<u32> {
        let mut listed = self.listed(container).await?.into_iter();
        let found = listed.find(|process| matches(selector, process.pid, &process.tag));
        found.map(|process| process.pid).ok_or_else(|| {
            let name = match &selector.selector {
                Some(Selector::Pid(pid)) => pid.to_string(),
                Some(Selector::Tag(tag)) => tag.clone(),
                None => String::new(),
            };
            error::process_not_found(name).with_status(404)
        })
    }

    async fn listed(&self, container: &Container) -> Result<Vec<wire::ProcessInfo>> {
        let engine = self.sandboxes.engine()?;
        let lines = engine.run_script(container, LIST, &[]).await?;
        let parse = |line: &str| {
            let (pid, record) = line.split_once(' ')?;
            let Listed { argv, cwd, tag } = serde_json::from_str(record).ok()?;
            let (cmd, args) = argv.split_first()?;
            let config = wire::ProcessConfig {
                cmd: cmd.clone(),
                args: args.into(),
                cwd,
                ..Default::default()
            };
            Some(wire::ProcessInfo {
                config: config.into(),
                pid: pid.parse().ok()?,
                tag,
                ..Default::default()
            })
        };
        let text = String::from_utf8_lossy(&lines);
        Ok(text.lines().filter_map(parse).collect())
    }
}

fn matches(selector: &wire::ProcessSelector, pid: u32, tag: &Option<String>) -> bool {
    match &selector.selector {
        Some(Selector::Pid(wanted)) => *wanted == pid,
        Some(Selector::Tag(wanted)) => Some(wanted) == tag.as_ref(),
        None => false,
    }
}

/// Returns the line that the container keeps for a process.
pub fn record(argv: &[String], cwd: Option<String>, tag: Option<String>) -> String {
    let mut left = LISTED_CHARACTERS;
    let shorten = |word: &String| {
        let kept: String = word.chars().take(left).collect();
        left = left.saturating_sub(kept.chars().count() + 1);
        (left > 0 || !kept.is_empty()).then_some(kept)
    };
    let argv = argv.iter().map_while(shorten).collect();
    // The line is in the wrapper's environment, where a search for a `NAME=VALUE` must not find it.
    let line = serde_json::json!(Listed { argv, cwd, tag }).to_string();
    line.replace('=', "\\u003d")
}

async fn send_signal(
    sandboxes: &Sandboxes,
    container: &Container,
    pid: u32,
    name: &str,
) -> Result<()> {
    // The process may have ended since it was found, which is no failure.
    let script = r#"kill -s "$1" "$2" || [ ! -e "/proc/$2" ]"#;
    let engine = sandboxes.engine()?;
    let args = [name, &pid.to_string()];
    engine.run_script(container, script, &args).await.map(drop)
}

impl Process {
    /// Subscribes to this process. The receiver gets a start event, then every event from now on.
    fn listen(&self) -> mpsc::Receiver<Event> {
        let (listener, events) = mpsc::channel(QUEUED_EVENTS);
        let start = wire::StartEvent {
            pid: self.pid,
            ..Default::default()
        };
        _ = listener.try_send(start.into());
        locked(&self.listeners).push(listener);
        events
    }

    async fn broadcast(&self, event: Event) {
        let listeners = {
            let mut listeners = locked(&self.listeners);
            listeners.retain(|listener| !listener.is_closed());
            listeners.clone()
        };
        let copies = std::iter::repeat_n(event, listeners.len());
        for (listener, event) in listeners.iter().zip(copies) {
            _ = listener.send(event).await;
        }
    }

    async fn signal(&self, sandboxes: &Sandboxes, name: &str) -> Result<()> {
        self.signalled.cancel();
        if self.exited.is_cancelled() {
            return Ok(());
        }
        send_signal(sandboxes, &self.container, self.pid, name).await
    }

    /// Sends the output to the listeners, and returns the exit status.
    async fn relay(&self, mut output: exec::Output) -> Result<i32> {
        let mut exit_status = None;
        let mut give_up_at = None;
        loop {
            let event = tokio::select! {
                biased;
                () = self.signalled.cancelled(), if exit_status.is_some() && give_up_at.is_none() => {
                    give_up_at = Some(Instant::now() + LAST_OUTPUT_WAIT);
                    continue;
                }
                () = streams::reached(give_up_at) => return Ok(exit_status.unwrap_or(KILLED)),
                event = output.next() => event?,
            };
            let data = match event {
                exec::Event::Stdout(bytes) => Output::Stdout(bytes.into()),
                exec::Event::Stderr(bytes) => Output::Stderr(bytes.into()),
                exec::Event::Terminal(bytes) => Output::Pty(bytes.into()),
                exec::Event::Exited(status) => {
                    exit_status = Some(status);
                    self.exited.cancel();
                    continue;
                }
                exec::Event::End(status) => return Ok(status),
            };
            self.broadcast(data_event(data)).await;
        }
    }

    /// Follows the process to its end, and kills it at `deadline`. Returns its status, or `None` if
    /// the sandbox or the engine has stopped first.
    async fn supervise(
        &self,
        sandboxes: &Sandboxes,
        output: exec::Output,
        deadline: Option<Instant>,
    ) -> Option<i32> {
        let kill_at_deadline = async {
            streams::reached(deadline).await;
            _ = self.signal(sandboxes, "KILL").await;
            std::future::pending().await
        };
        let status = tokio::select! {
            status = self.relay(output) => status.unwrap_or(KILLED),
            never = kill_at_deadline => never,
        };
        self.exited.cancel();
        // The end of a container kills its processes too.
        let has_outlived_it = status != KILLED || sandboxes.still_runs(&self.container).await;
        has_outlived_it.then_some(status)
    }

    async fn write(&self, input: &wire::ProcessInput) -> Result<(), ConnectError> {
        let write = async {
            let mut connection = self.input.lock().await;
            match &input.input {
                Some(Input::Pty(keys)) if self.is_terminal => connection.write_raw(keys).await,
                Some(Input::Stdin(bytes)) if self.is_stdin_open.load(Ordering::Relaxed) => {
                    connection.write_stdin(bytes).await
                }
                _ => Err(std::io::Error::other(
                    "this input of the process is not open",
                )),
            }
        };
        tokio::select! {
            biased;
            () = self.exited.cancelled() => Err(error::process_not_found(self.pid).with_status(404).into()),
            written = write => written.map_err(|cause| ConnectError::internal(cause.to_string())),
        }
    }
}

impl wire::Process for Service {
    async fn start(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::StartRequest>,
    ) -> ServiceResult<ServiceStream<wire::StartResponse>> {
        let request = request.to_owned_message();
        let container = self.sandboxes.of_request(&context)?;
        let config = request.process.into_option().unwrap_or_default();
        let argv = [vec![config.cmd], config.args].concat();
        let terminal = request.pty.as_option();
        let command = Command {
            record: record(&argv, config.cwd.clone(), request.tag.clone()),
            argv,
            env: config.envs.into_iter().collect(),
            user: caller_name(&context)?,
            cwd: config.cwd,
            has_stdin: terminal.is_none() && request.stdin.unwrap_or(true),
            terminal: terminal.map(|pty| (pty.size.cols, pty.size.rows)),
        };
        let engine = self.sandboxes.engine()?;
        let Exec { pid, input, output } = engine.start(&container, &command).await?;
        let key = (container.record.id.clone(), pid);
        let process = Arc::new(Process {
            container,
            pid,
            tag: request.tag,
            exec_id: output.exec_id.clone(),
            is_terminal: command.terminal.is_some(),
            input: input.into(),
            is_stdin_open: command.has_stdin.into(),
            listeners: Mutex::default(),
            signalled: CancellationToken::new(),
            exited: CancellationToken::new(),
        });
        let events = process.listen();
        let attached = self.attached.clone();
        let sandboxes = self.sandboxes.clone();
        let deadline = streams::deadline(&context);
        locked(&attached).insert(key.clone(), process.clone());
        // As with envd, the command goes on after its client has disconnected.
        tokio::spawn(async move {
            let status = process.supervise(&sandboxes, output, deadline).await;
            locked(&attached).remove(&key);
            if let Some(status) = status {
                process.broadcast(end_event(status)).await;
            }
            locked(&process.listeners).clear();
        });
        Response::ok(streams::serve_start(&context, events))
    }

    async fn connect(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::ConnectRequest>,
    ) -> ServiceResult<ServiceStream<wire::ConnectResponse>> {
        let request = request.to_owned_message();
        let events = self.attached(&context, &request.process).await?.listen();
        Response::ok(streams::serve_connect(&context, events))
    }

    async fn list(
        &self,
        context: RequestContext,
        _: ServiceRequest<'_, wire::ListRequest>,
    ) -> ServiceResult<wire::ListResponse> {
        let container = self.sandboxes.of_request(&context)?;
        Response::ok(wire::ListResponse {
            processes: self.listed(&container).await?,
            ..Default::default()
        })
    }

    async fn update(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::UpdateRequest>,
    ) -> ServiceResult<wire::UpdateResponse> {
        let request = request.to_owned_message();
        let process = self.attached(&context, &request.process).await?;
        let size = ResizeExecOptions {
            w: request.pty.size.cols as i32,
            h: request.pty.size.rows as i32,
        };
        let engine = self.sandboxes.engine()?;
        let resized = engine.resize_exec(&process.exec_id, size).await;
        resized.map_err(engine.error())?;
        Response::ok(Default::default())
    }

    async fn send_input(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::SendInputRequest>,
    ) -> ServiceResult<wire::SendInputResponse> {
        let request = request.to_owned_message();
        let process = self.attached(&context, &request.process).await?;
        process.write(&request.input).await?;
        Response::ok(Default::default())
    }

    async fn stream_input(
        &self,
        _: RequestContext,
        _: InboundStream<wire::StreamInputRequest>,
    ) -> ServiceResult<wire::StreamInputResponse> {
        Err(error::feature_missing(PROVIDER, "process.Process/StreamInput").into())
    }

    async fn send_signal(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::SendSignalRequest>,
    ) -> ServiceResult<wire::SendSignalResponse> {
        let request = request.to_owned_message();
        let container = self.sandboxes.of_request(&context)?;
        let name = match request.signal.as_known() {
            Some(wire::Signal::SIGNAL_SIGKILL) => "KILL",
            Some(wire::Signal::SIGNAL_SIGTERM) => "TERM",
            _ => return Err(ConnectError::unimplemented("invalid signal")),
        };
        match self.find_attached(&container, &request.process) {
            Some(process) => process.signal(&self.sandboxes, name).await?,
            None => {
                let pid = self.find_listed(&container, &request.process).await?;
                send_signal(&self.sandboxes, &container, pid, name).await?;
            }
        }
        Response::ok(Default::default())
    }

    async fn close_stdin(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::CloseStdinRequest>,
    ) -> ServiceResult<wire::CloseStdinResponse> {
        let request = request.to_owned_message();
        let process = self.attached(&context, &request.process).await?;
        let close = async {
            let mut connection = process.input.lock().await;
            match process.is_stdin_open.swap(false, Ordering::Relaxed) {
                true => connection.close_stdin().await,
                false => Ok(()),
            }
        };
        let closed = process.exited.run_until_cancelled(close).await;
        let closed = closed.unwrap_or(Ok(()));
        closed.map_err(|cause| ConnectError::internal(cause.to_string()))?;
        Response::ok(Default::default())
    }
}
