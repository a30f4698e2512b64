//! Emulates the `Process` RPC service of envd (the daemon inside an E2B sandbox) with a plugin's
//! `exec.*`, `process.*` and `pty.*` methods. The router in `envd` serves it.
//!
//! envd identifies a process by a numeric pid, while a plugin may use any id. So this service
//! assigns a pid to each process that it starts, and maps it back in later requests.
#![allow(refining_impl_trait)]

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use connectrpc::{
    ConnectError, InboundStream, RequestContext, Response, ServiceRequest, ServiceResult,
    ServiceStream,
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};

use super::{
    Host,
    protocol::{self as epp, Id, Notification},
};
use crate::{
    base::{Result, error, locked, messages},
    client::envd::process::{
        self as wire, data_event::Output, process_event::Event, process_input::Input,
        process_selector::Selector,
    },
    drivers::emulated_envd::{data_event, end_event, sandbox_of},
    gateway::{caller_name, streams},
    providers::Feature,
};

/// The timeout for a command that has none, because the plugin protocol always requires one.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(86_400);
/// How long we wait beyond a command's timeout, so that the plugin can act on it first.
const TIMEOUT_GRACE: Duration = Duration::from_secs(5);
/// The lowest pid that we assign. It is above any real pid, so passing an assigned pid to `kill`
/// cannot hit an unrelated process.
const FIRST_ASSIGNED_PID: u32 = 1 << 30;
/// A script that runs bash, or sh if the image lacks bash. It first redirects stdin, because a
/// plugin may let the command inherit its own stdin, which carries the protocol.
const BASH_OR_SH: &str =
    r#"exec </dev/null; [ -x /bin/bash ] && exec /bin/bash "$@"; exec /bin/sh "$@""#;
/// The variables that every client sets for a terminal. `pty.open` cannot pass variables, so these
/// are ignored and any other is an error.
const TERMINAL_VARIABLES: [&str; 3] = ["TERM", "LANG", "LC_ALL"];

type Events = BoxStream<'static, Result<Event>>;

pub struct Service {
    host: Arc<Host>,
    /// The running processes that we started, by sandbox id and assigned pid.
    started: Arc<Mutex<HashMap<(String, u32), Target>>>,
}

/// The plugin's id for a process. Terminals and commands are controlled by different methods.
#[derive(Clone)]
enum Target {
    Terminal(Id),
    Command(Id),
}

impl Service {
    pub fn new(host: Arc<Host>) -> Self {
        Self {
            host,
            started: Arc::default(),
        }
    }

    /// Starts a terminal or a command, and returns its events. A plugin that cannot stream runs the
    /// command with `exec.run`: there is then no `Target`, and all the output comes at the end.
    async fn launch(
        &self,
        command: epp::Command,
        terminal: Option<&wire::PTY>,
    ) -> Result<(Option<Target>, Events)> {
        let host = self.host.clone();
        let (id, notifications, connection) = if let Some(terminal) = terminal {
            let has_variables = command
                .env
                .keys()
                .any(|name| !TERMINAL_VARIABLES.contains(&name.as_str()));
            if has_variables || !command.cwd.is_empty() || !command.user.is_empty() {
                return Err(host.unsupported(messages::terminal_options()));
            }
            host.start_process(epp::OpenTerminal {
                sandbox_id: command.sandbox_id,
                cols: terminal.size.cols,
                rows: terminal.size.rows,
            })
            .await?
        } else if host.has(Feature::ExecStream).await? {
            host.start_process(epp::Start { command }).await?
        } else {
            let limit = Duration::from_secs(command.timeout) + TIMEOUT_GRACE;
            let run = async move {
                match host.call_within(epp::Run { command }, limit).await {
                    Ok(epp::Finished {
                        exit_code,
                        stdout,
                        stderr,
                    }) => {
                        let [stdout, stderr] =
                            [stdout, stderr].map(|text| text.unwrap_or_default().into_bytes());
                        vec![
                            Ok(data_event(Output::Stdout(stdout))),
                            Ok(data_event(Output::Stderr(stderr))),
                            Ok(end_event(exit_code)),
                        ]
                    }
                    Err(error) => vec![Err(error)],
                }
            };
            return Ok((None, stream::once(run).flat_map(stream::iter).boxed()));
        };
        let plugin = host.plugin.id();
        let events = stream::unfold(
            (notifications, connection),
            move |(mut notifications, connection)| async move {
                let event = notifications
                    .recv()
                    .await
                    .ok_or_else(|| connection.exit_error())
                    .and_then(|queued| event_of(plugin, queued.0));
                Some((event, (notifications, connection)))
            },
        );
        Ok((
            Some(if terminal.is_some() {
                Target::Terminal(id)
            } else {
                Target::Command(id)
            }),
            events.boxed(),
        ))
    }

    /// Finds a process by pid, first among those that we started and then in the plugin's list.
    async fn find(&self, sandbox_id: &str, selector: &wire::ProcessSelector) -> Result<Target> {
        let Some(Selector::Pid(pid)) = selector.selector else {
            return Err(self.host.unsupported("tag"));
        };
        if let Some(target) = locked(&self.started).get(&(sandbox_id.into(), pid)) {
            return Ok(target.clone());
        }
        let listed = self
            .host
            .call(epp::ListProcesses {
                sandbox_id: sandbox_id.into(),
            })
            .await?
            .processes;
        let found = listed
            .into_iter()
            .find(|process| listed_pid(&process.pid) == pid);
        found
            .map(|process| Target::Command(process.pid))
            .ok_or_else(|| error::process_not_found(pid).with_status(404))
    }

    fn find_terminal(&self, sandbox_id: &str, selector: &wire::ProcessSelector) -> Result<Id> {
        let Some(Selector::Pid(pid)) = selector.selector else {
            return Err(self.host.unsupported("tag"));
        };
        match locked(&self.started).get(&(sandbox_id.into(), pid)) {
            Some(Target::Terminal(id)) => Ok(id.clone()),
            _ => Err(error::process_not_found(pid).with_status(404)),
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
        let sandbox_id = sandbox_of(&context);
        let wire::ProcessConfig {
            mut cmd,
            mut args,
            envs,
            cwd,
            ..
        } = request.process.into_option().unwrap_or_default();
        if cmd == "/bin/bash" {
            cmd = "/bin/sh".into();
            args = [vec!["-c".into(), BASH_OR_SH.into(), "sh".into()], args].concat();
        }
        let limit = streams::deadline(&context).map_or(DEFAULT_TIMEOUT, |deadline| {
            deadline - tokio::time::Instant::now()
        });
        let user = caller_name(&context)?.unwrap_or_default();
        let timeout = (limit.as_secs_f64().ceil() as u64).max(1);
        let env = envs.into_iter().collect();
        let cwd = cwd.unwrap_or_default();
        let command = epp::Command {
            sandbox_id: sandbox_id.clone(),
            cmd,
            args,
            env,
            cwd,
            user,
            timeout,
        };
        let (target, mut events) = self.launch(command, request.pty.as_option()).await?;

        let key = (
            sandbox_id,
            FIRST_ASSIGNED_PID + fastrand::u32(..FIRST_ASSIGNED_PID),
        );
        let started = self.started.clone();
        locked(&started).extend(target.map(|target| (key.clone(), target)));
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let plugin = self.host.plugin.id();
        // A separate task consumes the events, so that the command keeps running after the client
        // disconnects, as it does with envd.
        tokio::spawn(async move {
            let mut next = Ok(Event::from(wire::StartEvent {
                pid: key.1,
                ..Default::default()
            }));
            loop {
                let is_last = matches!(next, Ok(Event::End(_)) | Err(_));
                _ = sender.send(next).await;
                if is_last {
                    break locked(&started).remove(&key);
                }
                let event = tokio::time::timeout(limit + TIMEOUT_GRACE, events.next())
                    .await
                    .ok()
                    .flatten();
                next = event.unwrap_or_else(|| {
                    Err(error::request_timed_out(
                        plugin,
                        (limit + TIMEOUT_GRACE).as_secs(),
                    ))
                });
            }
        });
        let replies = streams::serve(&context, receiver, |next| {
            Ok::<_, ConnectError>(streams::start_response(next.transpose()?))
        });
        Response::stream_ok(replies.map(Result::flatten))
    }

    async fn connect(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::ConnectRequest>,
    ) -> ServiceResult<ServiceStream<wire::ConnectResponse>> {
        Err(self.host.unsupported("process.Process/Connect").into())
    }

    async fn list(
        &self,
        context: RequestContext,
        _: ServiceRequest<'_, wire::ListRequest>,
    ) -> ServiceResult<wire::ListResponse> {
        let describe = |process: epp::Process| wire::ProcessInfo {
            pid: listed_pid(&process.pid),
            config: wire::ProcessConfig {
                cmd: process.command.unwrap_or_default(),
                ..Default::default()
            }
            .into(),
            ..Default::default()
        };
        let listed = self
            .host
            .call(epp::ListProcesses {
                sandbox_id: sandbox_of(&context),
            })
            .await?
            .processes;
        Response::ok(wire::ListResponse {
            processes: listed.into_iter().map(describe).collect(),
            ..Default::default()
        })
    }

    async fn update(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::UpdateRequest>,
    ) -> ServiceResult<wire::UpdateResponse> {
        let request = request.to_owned_message();
        let sandbox_id = sandbox_of(&context);
        let process_id = self.find_terminal(&sandbox_id, &request.process)?;
        let size = &request.pty.size;
        self.host
            .call(epp::Resize {
                sandbox_id,
                process_id,
                cols: size.cols,
                rows: size.rows,
            })
            .await?;
        Response::ok(Default::default())
    }

    async fn send_input(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::SendInputRequest>,
    ) -> ServiceResult<wire::SendInputResponse> {
        let request = request.to_owned_message();
        let sandbox_id = sandbox_of(&context);
        let Some(Input::Pty(keys)) = &request.input.input else {
            return Err(error::stdin_not_carried().into());
        };
        let process_id = self.find_terminal(&sandbox_id, &request.process)?;
        self.host
            .call(epp::Type {
                sandbox_id,
                process_id,
                data_b64: BASE64_STANDARD.encode(keys),
            })
            .await?;
        Response::ok(Default::default())
    }

    async fn stream_input(
        &self,
        _: RequestContext,
        _: InboundStream<wire::StreamInputRequest>,
    ) -> ServiceResult<wire::StreamInputResponse> {
        Err(error::stdin_not_carried().into())
    }

    async fn send_signal(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::SendSignalRequest>,
    ) -> ServiceResult<wire::SendSignalResponse> {
        let request = request.to_owned_message();
        let sandbox_id = sandbox_of(&context);
        match self.find(&sandbox_id, &request.process).await? {
            Target::Terminal(process_id) => {
                self.host
                    .call(epp::CloseTerminal {
                        sandbox_id,
                        process_id,
                    })
                    .await
            }
            Target::Command(pid) if request.signal == wire::Signal::SIGNAL_SIGKILL => {
                self.host.call(epp::KillProcess { sandbox_id, pid }).await
            }
            Target::Command(pid) => {
                self.host
                    .call(epp::SendSignal {
                        sandbox_id,
                        pid,
                        signal: 15,
                    })
                    .await
            }
        }?;
        Response::ok(Default::default())
    }

    async fn close_stdin(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::CloseStdinRequest>,
    ) -> ServiceResult<wire::CloseStdinResponse> {
        Response::ok(Default::default())
    }
}

/// Returns the pid to show for a plugin's process id. An id that is not a plausible pid is hashed,
/// so that it gets the same pid in every run of abx.
fn listed_pid(id: &Id) -> u32 {
    let hashed = || {
        u32::from_str_radix(
            &crate::base::digest::sha256(id.to_string().as_bytes())[..7],
            16,
        )
        .unwrap_or_default()
    };
    id.to_string()
        .parse()
        .ok()
        .filter(|pid| *pid < FIRST_ASSIGNED_PID)
        .unwrap_or_else(|| FIRST_ASSIGNED_PID + hashed())
}

/// Converts a plugin's notification into an envd event.
fn event_of(plugin: &str, notification: Notification) -> Result<Event> {
    Ok(match notification {
        Notification::Output {
            stream, data: text, ..
        } if stream == "stderr" => data_event(Output::Stderr(text.into())),
        Notification::Output { data: text, .. } => data_event(Output::Stdout(text.into())),
        Notification::Screen { data_b64, .. } => {
            let malformed = |cause| {
                error::plugin_broke_protocol(
                    plugin,
                    messages::answer_malformed("pty.output", cause),
                )
            };
            data_event(Output::Pty(
                BASE64_STANDARD.decode(data_b64).map_err(malformed)?,
            ))
        }
        Notification::Exit { exit_code, .. } => end_event(exit_code),
        Notification::Closed { exit_code, .. } => end_event(exit_code.unwrap_or(0)),
    })
}
