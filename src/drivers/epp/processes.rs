//! envd's `Process` service, answered by a plugin's `exec.*`, `process.*` and `pty.*` methods.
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
    envd::sandbox_of,
    protocol::{self as epp, Id, Notification},
};
use crate::{
    base::{Result, error, locked, messages},
    client::{
        envd::process::{
            self as wire, data_event::Output, process_event::Event, process_input::Input,
            process_selector::Selector,
        },
        process::SIGNAL_NAMES,
    },
    gateway::{caller_name, streams},
    providers::Feature,
};

/// EPP/1 cannot say that a command has no time limit.
const A_DAY: Duration = Duration::from_secs(86_400);
/// For the plugin to act on a timeout before we do.
const GRACE: Duration = Duration::from_secs(5);
/// The pids that we assign lie above any system's, so that `kill` cannot hit a stranger with one.
const ASSIGNED: u32 = 1 << 30;
/// An image may lack bash, and a plugin may leave its own stdin, the protocol, to the command.
const ANY_SHELL: &str =
    r#"exec </dev/null; [ -x /bin/bash ] && exec /bin/bash "$@"; exec /bin/sh "$@""#;
/// The variables that every client gives a terminal.
const TERMINAL_VARIABLES: [&str; 3] = ["TERM", "LANG", "LC_ALL"];

type Events = BoxStream<'static, Result<Event>>;

pub struct Service {
    host: Arc<Host>,
    /// By sandbox and assigned pid.
    started: Arc<Mutex<HashMap<(String, u32), Target>>>,
}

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

    async fn launch(
        &self,
        command: epp::Command,
        terminal: Option<&wire::PTY>,
    ) -> Result<(Option<Target>, Events)> {
        let host = self.host.clone();
        let (id, parcels, connection) = if let Some(terminal) = terminal {
            let has_variables = command
                .env
                .keys()
                .any(|name| !TERMINAL_VARIABLES.contains(&name.as_str()));
            if has_variables || !command.cwd.is_empty() || !command.user.is_empty() {
                return Err(host.lacks(messages::terminal_options()));
            }
            host.follow(epp::OpenTerminal {
                sandbox_id: command.sandbox_id,
                cols: terminal.size.cols,
                rows: terminal.size.rows,
            })
            .await?
        } else if host.has(Feature::ExecStream).await? {
            host.follow(epp::Start { command }).await?
        } else {
            let limit = Duration::from_secs(command.timeout) + GRACE;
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
                            Ok(data(Output::Stdout(stdout))),
                            Ok(data(Output::Stderr(stderr))),
                            Ok(end(exit_code)),
                        ]
                    }
                    Err(error) => vec![Err(error)],
                }
            };
            return Ok((None, stream::once(run).flat_map(stream::iter).boxed()));
        };
        let plugin = host.plugin.id();
        let events = stream::unfold(
            (parcels, connection),
            move |(mut parcels, connection)| async move {
                let event = parcels
                    .recv()
                    .await
                    .ok_or_else(|| connection.death())
                    .and_then(|parcel| event_of(plugin, parcel.0));
                Some((event, (parcels, connection)))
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

    async fn find(&self, sandbox_id: &str, selector: &wire::ProcessSelector) -> Result<Target> {
        let Some(Selector::Pid(pid)) = selector.selector else {
            return Err(self.host.lacks("tag"));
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

    fn terminal(&self, sandbox_id: &str, selector: &wire::ProcessSelector) -> Result<Id> {
        let Some(Selector::Pid(pid)) = selector.selector else {
            return Err(self.host.lacks("tag"));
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
        let (request, sandbox_id) = (request.to_owned_message(), sandbox_of(&context));
        let wire::ProcessConfig {
            mut cmd,
            mut args,
            envs,
            cwd,
            ..
        } = request.process.into_option().unwrap_or_default();
        if cmd == "/bin/bash" {
            (cmd, args) = (
                "/bin/sh".into(),
                [vec!["-c".into(), ANY_SHELL.into(), "sh".into()], args].concat(),
            );
        }
        let limit = streams::deadline(&context)
            .map_or(A_DAY, |deadline| deadline - tokio::time::Instant::now());
        let (user, timeout) = (
            caller_name(&context)?.unwrap_or_default(),
            (limit.as_secs_f64().ceil() as u64).max(1),
        );
        let (env, cwd) = (envs.into_iter().collect(), cwd.unwrap_or_default());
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

        let (key, started) = (
            (sandbox_id, ASSIGNED + fastrand::u32(..ASSIGNED)),
            self.started.clone(),
        );
        locked(&started).extend(target.map(|target| (key.clone(), target)));
        let ((sender, receiver), plugin) = (tokio::sync::mpsc::channel(1), self.host.plugin.id());
        // As at envd, the command goes on when nobody listens any more.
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
                let event = tokio::time::timeout(limit + GRACE, events.next())
                    .await
                    .ok()
                    .flatten();
                next = event.unwrap_or_else(|| {
                    Err(error::request_timed_out(plugin, (limit + GRACE).as_secs()))
                });
            }
        });
        let replies = streams::serve(&context, receiver, |next| {
            let event = next.unwrap_or_else(|| Ok(wire::KeepAlive::default().into()))?;
            let event = wire::ProcessEvent {
                event: Some(event),
                ..Default::default()
            };
            Ok::<_, ConnectError>(wire::StartResponse {
                event: event.into(),
                ..Default::default()
            })
        });
        Response::stream_ok(replies.map(Result::flatten))
    }

    async fn connect(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::ConnectRequest>,
    ) -> ServiceResult<ServiceStream<wire::ConnectResponse>> {
        Err(self.host.lacks("process.Process/Connect").into())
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
        let (request, sandbox_id) = (request.to_owned_message(), sandbox_of(&context));
        let (process_id, size) = (
            self.terminal(&sandbox_id, &request.process)?,
            &request.pty.size,
        );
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
        let (request, sandbox_id) = (request.to_owned_message(), sandbox_of(&context));
        let Some(Input::Pty(keys)) = &request.input.input else {
            return Err(error::stdin_not_carried().into());
        };
        let process_id = self.terminal(&sandbox_id, &request.process)?;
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
        let (request, sandbox_id) = (request.to_owned_message(), sandbox_of(&context));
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

/// An id that is no number gets one that is the same in each run of abx.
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
        .filter(|pid| *pid < ASSIGNED)
        .unwrap_or_else(|| ASSIGNED + hashed())
}

fn event_of(plugin: &str, notification: Notification) -> Result<Event> {
    Ok(match notification {
        Notification::Output {
            stream, data: text, ..
        } if stream == "stderr" => data(Output::Stderr(text.into())),
        Notification::Output { data: text, .. } => data(Output::Stdout(text.into())),
        Notification::Screen { data_b64, .. } => {
            let malformed = |cause| {
                error::plugin_broke_protocol(
                    plugin,
                    messages::answer_malformed("pty.output", cause),
                )
            };
            data(Output::Pty(
                BASE64_STANDARD.decode(data_b64).map_err(malformed)?,
            ))
        }
        Notification::Exit { exit_code, .. } => end(exit_code),
        Notification::Closed { exit_code, .. } => end(exit_code.unwrap_or(0)),
    })
}

fn data(output: Output) -> Event {
    wire::DataEvent {
        output: Some(output),
        ..Default::default()
    }
    .into()
}

fn end(code: i32) -> Event {
    let (exit_code, status) = match SIGNAL_NAMES
        .get((code.unsigned_abs() as usize).wrapping_sub(1))
        .filter(|_| code < 0)
    {
        Some(name) => (-1, format!("signal: {name}")),
        None => (code, format!("exit status {code}")),
    };
    wire::EndEvent {
        exit_code,
        exited: code >= 0,
        error: (code != 0).then(|| status.clone()),
        status,
        ..Default::default()
    }
    .into()
}
