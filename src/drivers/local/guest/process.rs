//! The `Process` RPC service of envd (E2B's in-sandbox daemon), as the guest serves it in a local
//! sandbox. Clients call it to start, list, signal and write to commands. This module translates
//! the requests, and `processes` does the work.
#![allow(refining_impl_trait)]

use std::{sync::Arc, time::Duration};

use connectrpc::{
    ConnectError, InboundStream, RequestContext, Response, ServiceRequest, ServiceResult,
    ServiceStream,
};
use futures::TryStreamExt;
use rustix::process::Signal;

use super::{Guest, processes::Process};
use crate::{
    client::envd::process::{
        self as wire, process_input::Input, process_selector::Selector, stream_input_request,
    },
    gateway::streams,
};

/// How long a killed process may take to end. One that waits for a disk can outlast this.
const KILL_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Service(pub Arc<Guest>);

impl Service {
    fn find(&self, selector: &wire::ProcessSelector) -> Result<Arc<Process>, ConnectError> {
        let wanted = required_selector(selector)?;
        self.0
            .processes
            .find(wanted)
            .ok_or_else(|| not_found(wanted))
    }
}

fn required_selector(selector: &wire::ProcessSelector) -> Result<&Selector, ConnectError> {
    selector
        .selector
        .as_ref()
        .ok_or_else(|| ConnectError::invalid_argument("no process is selected"))
}

fn not_found(wanted: &Selector) -> ConnectError {
    ConnectError::not_found(match wanted {
        Selector::Pid(pid) => format!("process with pid {pid} not found"),
        Selector::Tag(tag) => format!("process with tag {tag} not found"),
    })
}

/// Writes to the process's stdin or terminal. Fails if the process exits before the write is done.
async fn write_input(process: &Process, input: &wire::ProcessInput) -> Result<(), ConnectError> {
    let closed = || ConnectError::internal("stdin is not enabled, or is closed");
    let written = async {
        let outcome = match (&input.input, &process.terminal) {
            (Some(Input::Pty(bytes)), Some(terminal)) => terminal.write_all(bytes).await,
            (Some(Input::Stdin(bytes)), None) => {
                process
                    .stdin
                    .lock()
                    .await
                    .as_ref()
                    .ok_or_else(closed)?
                    .write_all(bytes)
                    .await
            }
            (Some(_), _) => {
                return Err(ConnectError::internal(
                    "the process does not take this kind of input",
                ));
            }
            (None, _) => return Err(ConnectError::invalid_argument("there is no input")),
        };
        outcome.map_err(|cause| {
            ConnectError::internal(format!("cannot write to the process: {cause}"))
        })
    };
    tokio::select! {
        biased;
        written = written => written,
        _ = process.wait_for_exit() => Err(closed()),
    }
}

impl wire::Process for Service {
    async fn start(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::StartRequest>,
    ) -> ServiceResult<ServiceStream<wire::StartResponse>> {
        let request = request.to_owned_message();
        let user = self.0.caller(&context)?;
        let requested_cwd = request.process.cwd.as_deref().filter(|cwd| !cwd.is_empty());
        let cwd = requested_cwd.map_or_else(
            || Ok(self.0.working_directory(&user)),
            |cwd| user.resolve(cwd),
        )?;
        if !cwd.is_dir() {
            return Err(ConnectError::invalid_argument(format!(
                "cwd '{}' does not exist",
                cwd.display()
            )));
        }
        self.0.prepare_for(&user).await;
        let _change = self.0.begin_change().await;
        let events = self
            .0
            .spawn(request, &user, &cwd, streams::deadline(&context));
        let events = events.map_err(|cause| {
            ConnectError::invalid_argument(format!("cannot start the process: {cause}"))
        })?;
        Response::ok(streams::serve_start(&context, events))
    }

    async fn connect(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::ConnectRequest>,
    ) -> ServiceResult<ServiceStream<wire::ConnectResponse>> {
        let request = request.to_owned_message();
        let wanted = required_selector(&request.process)?;
        let events = self
            .0
            .processes
            .listen(wanted)
            .ok_or_else(|| not_found(wanted))?;
        Response::ok(streams::serve_connect(&context, events))
    }

    async fn list(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::ListRequest>,
    ) -> ServiceResult<wire::ListResponse> {
        let mut processes: Vec<_> = self
            .0
            .processes
            .live()
            .iter()
            .filter(|process| !process.has_died_of_signal())
            .map(|process| process.info.clone())
            .collect();
        processes.sort_by_key(|info| info.pid);
        Response::ok(wire::ListResponse {
            processes,
            ..Default::default()
        })
    }

    async fn update(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, wire::UpdateRequest>,
    ) -> ServiceResult<wire::UpdateResponse> {
        let request = request.to_owned_message();
        let process = self.find(&request.process)?;
        if let Some(pty) = request.pty.as_option() {
            let terminal = process
                .terminal
                .as_ref()
                .ok_or_else(|| ConnectError::internal("the process has no terminal"))?;
            terminal
                .resize(&pty.size)
                .map_err(|cause| ConnectError::internal(cause.to_string()))?;
        }
        Response::ok(Default::default())
    }

    async fn send_input(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, wire::SendInputRequest>,
    ) -> ServiceResult<wire::SendInputResponse> {
        let request = request.to_owned_message();
        write_input(&*self.find(&request.process)?, &request.input).await?;
        Response::ok(Default::default())
    }

    async fn stream_input(
        &self,
        _: RequestContext,
        mut requests: InboundStream<wire::StreamInputRequest>,
    ) -> ServiceResult<wire::StreamInputResponse> {
        let mut process = None;
        while let Some(request) = requests.try_next().await? {
            match (request.to_owned_message().event, &process) {
                (Some(stream_input_request::Event::Start(target)), _) => {
                    process = Some(self.find(&target.process)?)
                }
                (Some(stream_input_request::Event::Data(chunk)), Some(process)) => {
                    write_input(process, &chunk.input).await?
                }
                (Some(stream_input_request::Event::Keepalive(_)), _) => {}
                _ => {
                    return Err(ConnectError::invalid_argument(
                        "the stream must begin with a start event",
                    ));
                }
            }
        }
        Response::ok(Default::default())
    }

    async fn send_signal(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, wire::SendSignalRequest>,
    ) -> ServiceResult<wire::SendSignalResponse> {
        let request = request.to_owned_message();
        let process = self.find(&request.process)?;
        if process.has_died_of_signal() {
            return Err(not_found(required_selector(&request.process)?));
        }
        match request.signal.as_known() {
            Some(wire::Signal::SIGNAL_SIGTERM) => process.signal(Signal::TERM),
            Some(wire::Signal::SIGNAL_SIGKILL) => {
                process.signal(Signal::KILL);
                // Callers go on to reuse the process's port or files.
                let gone = tokio::time::timeout(KILL_TIMEOUT, process.wait_for_exit()).await;
                gone.map_err(|_| ConnectError::deadline_exceeded("the process has not ended yet"))?;
            }
            _ => {
                return Err(ConnectError::unimplemented(
                    "only SIGKILL and SIGTERM can be sent",
                ));
            }
        }
        Response::ok(Default::default())
    }

    async fn close_stdin(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, wire::CloseStdinRequest>,
    ) -> ServiceResult<wire::CloseStdinResponse> {
        let process = self.find(&request.to_owned_message().process)?;
        if process.terminal.is_some() {
            return Err(ConnectError::unknown(
                "a terminal has no stdin to close; send Ctrl-D",
            ));
        }
        process.stdin.lock().await.take();
        Response::ok(Default::default())
    }
}
