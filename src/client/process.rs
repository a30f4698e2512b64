//! Runs one process in a sandbox: starts it, reads its output, writes to its input and signals it.
//!
//! Every call goes to envd, the daemon inside the sandbox. A caller passes a [`Launch`] to
//! [`Sandbox::start`], and then reads events from the [`Running`] process until it ends.

use std::time::Duration;

use connectrpc::{ConnectError, client::CallOptions};
use futures::{StreamExt, stream::BoxStream};

use super::{
    Sandbox,
    envd::process::{
        self as wire, data_event::Output, process_event::Event as WireEvent, process_input::Input,
        process_selector::Selector,
    },
};
use crate::base::{Error, Result, error, messages, values::Pairs};

/// How many times in a row the stream may break, with no event in between, before the command is
/// reported as lost.
const MAX_REATTACHES: u32 = 5;

/// Describes a process to start.
#[derive(Default)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    pub env: Pairs,
    pub cwd: Option<String>,
    pub stdin: Option<bool>,
    /// The columns and rows of a pseudo-terminal, if the process should have one.
    pub terminal: Option<(u16, u16)>,
    /// A time limit for the process, which the sandbox enforces.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Stdout,
    Stderr,
}

pub enum Event {
    Output(Channel, Vec<u8>),
    /// The exit status, as a shell would report it.
    End(u8),
}

/// Identifies a process for input and signals. It can be used while another task reads the events.
#[derive(Clone)]
pub struct Handle {
    pub sandbox: Sandbox,
    pub pid: u32,
}

/// A started process and the stream of its events.
pub struct Running {
    pub handle: Handle,
    /// Whether the stream broke at some point, in which case output may be missing.
    pub reattached: bool,
    /// How many times the stream has broken since the last event.
    disconnects: u32,
    events: Events,
}

impl Sandbox {
    /// Starts a process, and returns once envd has reported its pid.
    pub async fn start(&self, launch: Launch) -> Result<Running> {
        let Launch {
            program,
            args,
            env,
            cwd,
            stdin,
            terminal,
            timeout,
        } = launch;
        let config = wire::ProcessConfig {
            cmd: program,
            args,
            envs: env.into_iter().collect(),
            cwd,
            ..Default::default()
        };
        let request = wire::StartRequest {
            process: config.into(),
            pty: terminal.map(pty).into(),
            stdin,
            ..Default::default()
        };
        let mut headers = self.user_header();
        if let Some(timeout) = timeout {
            headers.insert("connect-timeout-ms", (timeout.as_millis() as u64).into());
        }
        let options = headers
            .iter()
            .fold(self.stream_options(), |options, (name, value)| {
                options.with_header(name, value)
            });
        let stream = self.process().start_with_options(request, options).await?;
        let stream = futures::stream::try_unfold(stream, async |mut stream| {
            let message = stream.message::<wire::StartResponse>().await?;
            Ok(message.map(|message| (message.to_owned_message().event.into_option(), stream)))
        });
        let mut events = Events::new(stream.boxed(), self);
        let pid = events
            .read_pid()
            .await
            .map_err(|cause| match cause.status() {
                _ if cause.is_relayed => cause,
                Some(400..500) => cause,
                _ => error::start_unconfirmed(cause.reason()),
            })?;
        Ok(Running {
            handle: Handle {
                sandbox: self.clone(),
                pid,
            },
            reattached: false,
            disconnects: 0,
            events,
        })
    }

    /// Returns call options that ask envd for keepalives, often enough that three fit into the
    /// silence limit.
    fn stream_options(&self) -> CallOptions {
        let interval = (self.silence_limit().as_secs() / 3).min(50);
        CallOptions::default().with_header("keepalive-ping-interval", interval)
    }

    /// Returns how long a stream may be silent before it is suspected of being broken.
    fn silence_limit(&self) -> Duration {
        self.transport.timeout().max(Duration::from_secs(3))
    }
}

impl Running {
    /// Returns the next output or the exit status. Fails if the stream breaks or goes silent.
    pub async fn next_without_reattach(&mut self) -> Result<Event> {
        loop {
            let event = self.events.next(&self.handle).await?;
            self.disconnects = 0;
            match event {
                Some(WireEvent::Data(data)) => match data.output {
                    Some(Output::Stdout(bytes) | Output::Pty(bytes)) => {
                        return Ok(Event::Output(Channel::Stdout, bytes));
                    }
                    Some(Output::Stderr(bytes)) => {
                        return Ok(Event::Output(Channel::Stderr, bytes));
                    }
                    None => {}
                },
                Some(WireEvent::End(end)) => return Ok(Event::End(exit_status(&end))),
                _ => {}
            }
        }
    }

    /// Returns the next output or the exit status. If the stream breaks or goes silent, prints a
    /// warning and reattaches to the process.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            let cause = match self.next_without_reattach().await {
                Err(cause) if !cause.is_relayed => cause,
                event => return event,
            };
            let Handle { sandbox, pid } = &self.handle;
            let lost = |cause: &Error| match cause.code {
                error::Code::SandboxNotFound => error::sandbox_ended(&sandbox.id).with_exit(125),
                _ => error::command_lost(pid, cause.reason()).with_exit(125),
            };
            self.disconnects += 1;
            if self.disconnects > MAX_REATTACHES {
                return Err(lost(&cause));
            }
            sandbox
                .transport
                .out()
                .warn(messages::stream_reattaching(pid, cause.reason()));
            self.reattached = true;
            self.events = self.handle.attach().await.map_err(|cause| lost(&cause))?;
        }
    }
}

impl Handle {
    /// Opens a new event stream for the running process.
    async fn attach(&self) -> Result<Events> {
        let request = wire::ConnectRequest {
            process: self.selector().into(),
            ..Default::default()
        };
        let stream = self
            .sandbox
            .process()
            .connect_with_options(request, self.sandbox.stream_options())
            .await?;
        let stream = futures::stream::try_unfold(stream, async |mut stream| {
            let message = stream.message::<wire::ConnectResponse>().await?;
            Ok(message.map(|message| (message.to_owned_message().event.into_option(), stream)))
        });
        let mut events = Events::new(stream.boxed(), &self.sandbox);
        events.read_pid().await?;
        Ok(events)
    }

    pub async fn write_stdin(&self, bytes: Vec<u8>) -> Result<()> {
        self.send(Input::Stdin(bytes)).await
    }

    /// Writes to the process's pseudo-terminal.
    pub async fn type_keys(&self, bytes: Vec<u8>) -> Result<()> {
        self.send(Input::Pty(bytes)).await
    }

    async fn send(&self, input: Input) -> Result<()> {
        let input = wire::ProcessInput {
            input: Some(input),
            ..Default::default()
        };
        let request = wire::SendInputRequest {
            process: self.selector().into(),
            input: input.into(),
            ..Default::default()
        };
        Ok(self.sandbox.process().send_input(request).await.map(drop)?)
    }

    pub async fn close_stdin(&self) -> Result<()> {
        let request = wire::CloseStdinRequest {
            process: self.selector().into(),
            ..Default::default()
        };
        Ok(self
            .sandbox
            .process()
            .close_stdin(request)
            .await
            .map(drop)?)
    }

    pub async fn resize(&self, size: (u16, u16)) -> Result<()> {
        let request = wire::UpdateRequest {
            process: self.selector().into(),
            pty: pty(size).into(),
            ..Default::default()
        };
        Ok(self.sandbox.process().update(request).await.map(drop)?)
    }

    /// Sends a signal to this process only, not to its children.
    pub async fn signal(&self, signal: wire::Signal) -> Result<()> {
        let request = wire::SendSignalRequest {
            process: self.selector().into(),
            signal: signal.into(),
            ..Default::default()
        };
        Ok(self
            .sandbox
            .process()
            .send_signal(request)
            .await
            .map(drop)?)
    }

    /// Tries to kill the process, and ignores failure. It waits only briefly because the network
    /// may be what failed.
    pub async fn abandon(&self) {
        _ = tokio::time::timeout(
            Duration::from_secs(3),
            self.signal(wire::Signal::SIGNAL_SIGKILL),
        )
        .await;
    }

    /// Returns whether envd answers and lists this process as running.
    async fn is_listed(&self) -> bool {
        let listed = self
            .sandbox
            .process()
            .list(wire::ListRequest::default())
            .await;
        listed.is_ok_and(|listed| {
            listed
                .into_owned()
                .processes
                .iter()
                .any(|process| process.pid == self.pid)
        })
    }

    fn selector(&self) -> wire::ProcessSelector {
        wire::ProcessSelector {
            selector: Some(Selector::Pid(self.pid)),
            ..Default::default()
        }
    }
}

type EventStream = BoxStream<'static, Result<Option<wire::ProcessEvent>, ConnectError>>;

struct Events {
    stream: EventStream,
    silence: Duration,
    /// Silence means a dead connection only where envd is known to send keepalives.
    expects_keepalives: bool,
}

impl Events {
    fn new(stream: EventStream, sandbox: &Sandbox) -> Self {
        Self {
            stream,
            silence: sandbox.silence_limit(),
            expects_keepalives: sandbox.envd.is_ours,
        }
    }

    /// Returns the next event, or fails if the stream has been silent for too long. The timer runs
    /// only during this call, so a slow reader of our stdout does not count as silence.
    async fn next(&mut self, process: &Handle) -> Result<Option<WireEvent>> {
        let silence = self.silence;
        let expects_keepalives = self.expects_keepalives;
        let silence_timeout = async {
            tokio::time::sleep(silence).await;
            // Without keepalives, a silent stream is dead only if its process has gone and no end has come.
            let mut times_missing = 0;
            while !expects_keepalives && times_missing < 2 {
                times_missing = if process.is_listed().await {
                    0
                } else {
                    times_missing + 1
                };
                tokio::time::sleep(silence).await;
            }
        };
        tokio::select! {
            biased;
            event = self.receive() => event,
            () = silence_timeout => Err(error::stream_silent(silence.as_secs_f64())),
        }
    }

    async fn receive(&mut self) -> Result<Option<WireEvent>> {
        let event = self
            .stream
            .next()
            .await
            .ok_or_else(error::stream_ended_early)??
            .and_then(|event| event.event);
        self.expects_keepalives |= matches!(event, Some(WireEvent::Keepalive(_)));
        Ok(event)
    }

    /// Reads the stream's first event, which must be the start event, and returns its pid.
    async fn read_pid(&mut self) -> Result<u32> {
        let silence = self.silence;
        let first = tokio::time::timeout(silence, self.receive()).await;
        match first.map_err(|_| error::stream_silent(silence.as_secs_f64()))?? {
            Some(WireEvent::Start(start)) => Ok(start.pid),
            _ => Err(error::malformed_reply(messages::no_start_event())),
        }
    }
}

fn pty((cols, rows): (u16, u16)) -> wire::PTY {
    let size = wire::pty::Size {
        cols: cols.into(),
        rows: rows.into(),
        ..Default::default()
    };
    wire::PTY {
        size: size.into(),
        ..Default::default()
    }
}

/// Go's names for Linux signals 1 to 31. envd reports the signal that killed a process by this name
/// only, without its number.
pub const SIGNAL_NAMES: [&str; 31] = [
    "hangup",
    "interrupt",
    "quit",
    "illegal instruction",
    "trace/breakpoint trap",
    "aborted",
    "bus error",
    "floating point exception",
    "killed",
    "user defined signal 1",
    "segmentation fault",
    "user defined signal 2",
    "broken pipe",
    "alarm clock",
    "terminated",
    "stack fault",
    "child exited",
    "continued",
    "stopped (signal)",
    "stopped",
    "stopped (tty input)",
    "stopped (tty output)",
    "urgent I/O condition",
    "CPU time limit exceeded",
    "file size limit exceeded",
    "virtual timer expired",
    "profiling timer expired",
    "window changed",
    "I/O possible",
    "power failure",
    "bad system call",
];

/// Returns the status that a shell would report: the exit code, or 128 plus the signal number. An
/// end that fits neither gives 255.
fn exit_status(end: &wire::EndEvent) -> u8 {
    let signal_name = [Some(&end.status), end.error.as_ref()]
        .into_iter()
        .flatten()
        .find_map(|text| text.strip_prefix("signal: "));
    let signal = signal_name
        .map(|name| name.trim_end_matches(" (core dumped)"))
        .and_then(|name| {
            let listed = SIGNAL_NAMES
                .iter()
                .position(|known| *known == name)
                .map(|index| index as u8 + 1);
            listed.or_else(|| name.strip_prefix("signal ")?.parse().ok())
        });
    match (signal, end.exit_code) {
        (Some(signal), ..=0) => signal.saturating_add(128),
        (None, 0) if !end.exited && end.error.as_ref().is_some_and(|error| !error.is_empty()) => {
            255
        }
        (_, code) => code.try_into().unwrap_or(255),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_event_becomes_the_status_that_a_shell_would_give() {
        for (event, status) in [
            (r#"{"exited": true, "status": "exited"}"#, 0),
            (
                r#"{"exitCode": 7, "exited": true, "status": "exit status 7", "error": "exit status 7"}"#,
                7,
            ),
            (r#"{"exitCode": -1, "status": "signal: terminated"}"#, 143),
            (
                r#"{"exitCode": -1, "status": "signal: segmentation fault (core dumped)"}"#,
                139,
            ),
            (r#"{"exitCode": -1, "status": "signal: signal 40"}"#, 168),
            (r#"{"exitCode": -1, "status": "lost"}"#, 255),
            (r#"{"exitCode": 256, "exited": true}"#, 255),
            (r#"{"error": "could not wait"}"#, 255),
        ] {
            assert_eq!(
                exit_status(&serde_json::from_str(event).unwrap()),
                status,
                "{event}"
            );
        }
    }
}
