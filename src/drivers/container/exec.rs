//! Runs a command in a container, for the emulated envd and for the driver's own scripts.
//!
//! The Engine API alone falls short in four ways, so `scripts/run.sh` wraps each command.
//! - It does not tell a command's pid inside the container, so the script reports that.
//! - It drops output that is still unread two seconds after the command has ended. The script reports
//!   how much there is, and stays until the driver has read it and disconnected.
//! - It ends stdin by closing half of the connection, which Windows' pipes cannot do. Input is
//!   therefore sent in frames, and an empty frame ends it.
//! - It logs a command's arguments, so they travel in variables.

use std::{collections::VecDeque, io, pin::Pin, time::Duration};

use bollard::{
    container::LogOutput,
    exec::{StartExecOptions, StartExecResults},
    models::ExecConfig,
};
use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::{
    engine::{Engine, REQUEST_TIMEOUT},
    record::Container,
    reports::{Report, ReportScanner},
};
use crate::base::{Error, Result, error, messages, secret::random_hex, values::Pairs};

pub const ACCOUNT: &str = include_str!("scripts/account.sh");
const RUN: &str = include_str!("scripts/run.sh");
const SYSTEM_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin";
/// The engine has no way to turn off its keys for detaching, so these are keys that nobody types.
const DETACH_KEYS: &str = "ctrl-^,ctrl-_,ctrl-^,ctrl-],ctrl-_,ctrl-],ctrl-^,ctrl-^";
const MAX_FRAME: usize = 1 << 20;
/// The most output that is kept in memory. A sandbox can make any script print without end.
const MAX_COLLECTED: usize = 32 << 20;
/// The status of a process that SIGKILL has ended.
pub const KILLED: i32 = 137;

#[derive(Default)]
pub struct Command {
    pub argv: Vec<String>,
    pub env: Pairs,
    /// `None` means the sandbox's default user.
    pub user: Option<String>,
    pub cwd: Option<String>,
    pub has_stdin: bool,
    /// The columns and rows of its terminal, if it has one.
    pub terminal: Option<(u32, u32)>,
    /// One line that `scripts/processes.sh` prints for as long as the command runs.
    pub record: String,
}

impl Command {
    /// Describes one of the driver's own scripts, which run as root.
    pub fn script(text: &str, args: &[&str]) -> Self {
        let argv = ["/bin/sh", "-c", text, "abx"].into_iter();
        Self {
            argv: argv.chain(args.iter().copied()).map(Into::into).collect(),
            env: [("PATH".into(), SYSTEM_PATH.into())].into(),
            user: Some("root".into()),
            cwd: Some("/".into()),
            ..Self::default()
        }
    }

    /// Returns the words that `scripts/run.sh` expects.
    fn words(&self, inherited: &Pairs) -> Vec<String> {
        let is_shell_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let (plain, odd): (Vec<_>, Vec<_>) = inherited
            .iter()
            .chain(&self.env)
            .partition(|(name, _)| is_shell_name(name));
        let mut words: Vec<String> = plain
            .into_iter()
            .flat_map(|(name, value)| [name.clone(), value.clone()])
            .collect();
        words.push(String::new());
        if !odd.is_empty() {
            words.extend(["/usr/bin/env".into(), "--".into()]);
            words.extend(odd.iter().map(|(name, value)| format!("{name}={value}")));
        }
        words.extend(self.argv.iter().cloned());
        words
    }

    fn to_config(&self, container: &Container, user: &str, mark: &str) -> ExecConfig {
        let image = &container.record.image;
        let words = self.words(&image.account_variables);
        let cwd = match self.cwd.as_deref().unwrap_or_default() {
            "~" => ".",
            cwd => cwd.strip_prefix("~/").unwrap_or(cwd),
        };
        let size = self.terminal.map(|(cols, rows)| format!("{cols} {rows}"));
        let mut env = vec![
            format!("ABX_SCRIPT={ACCOUNT}{RUN}"),
            format!("ABX_MARK={mark}"),
            format!("ABX_USER={user}"),
            format!("ABX_CWD={cwd}"),
            format!("ABX_WORKDIR={}", image.workdir),
            format!("ABX_INPUT={}", if self.has_stdin { "1" } else { "" }),
            format!("ABX_TERMINAL={}", size.unwrap_or_default()),
            format!("ABX_RECORD={}", self.record),
            format!("ABX_WORDS={}", words.len()),
        ];
        for (index, word) in words.iter().enumerate() {
            // abx finds a command's processes by a `NAME=VALUE` in their environment. The script that
            // searches has that as an argument, so its wrapper must not hold it in one piece.
            let (head, tail) = word.split_at(word.find('=').map_or(0, |at| at + 1));
            env.push(format!("ABX_HEAD_{index}={head}"));
            env.push(format!("ABX_WORD_{index}={tail}"));
        }
        let argv = ["/bin/sh", "-c", r#"eval "$ABX_SCRIPT""#];
        ExecConfig {
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            tty: Some(self.terminal.is_some()),
            detach_keys: Some(DETACH_KEYS.into()),
            env: Some(env),
            cmd: Some(argv.map(Into::into).into()),
            // The engine takes a number even from an image that has no accounts.
            user: Some(if user == "root" { "0" } else { user }.into()),
            working_dir: Some("/".into()),
            ..ExecConfig::default()
        }
    }
}

/// A command that has started.
pub struct Exec {
    pub pid: u32,
    pub input: Input,
    pub output: Output,
}

pub struct Input(Pin<Box<dyn AsyncWrite + Send>>);

pub enum Event {
    Stdout(Bytes),
    Stderr(Bytes),
    Terminal(Bytes),
    /// The process has ended, but its children may still hold its pipes.
    Exited(i32),
    /// All of the output has arrived.
    End(i32),
}

pub struct Output {
    engine: Engine,
    /// The engine's id of this command.
    pub exec_id: String,
    stream: BoxStream<'static, Result<LogOutput, bollard::errors::Error>>,
    scanner: ReportScanner,
    pending: VecDeque<Event>,
    /// The first report: the pid, or why the command has not started.
    start: Option<Report>,
    status: Option<i32>,
    stdout_received: u64,
    stdout_length: Option<u64>,
    is_terminal: bool,
}

/// What a command printed, and its exit status.
#[derive(Default)]
pub struct Finished {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub status: i32,
}

impl Engine {
    /// Starts a command, and returns once its pid is known.
    pub async fn start(&self, container: &Container, command: &Command) -> Result<Exec> {
        let image = &container.record.image;
        let user = image.user_or_default(command.user.as_deref());
        let mark = random_hex::<8>()?;
        let config = command.to_config(container, user, &mark);
        let created = self.create_exec(&container.engine_id, config).await;
        let exec_id = created.map_err(self.error())?.id;
        let options = StartExecOptions {
            detach: false,
            tty: command.terminal.is_some(),
            output_capacity: Some(64 << 10),
        };
        let started = self.start_exec(&exec_id, Some(options)).await;
        let started = started.map_err(|cause| start_error(user, self.error()(cause)))?;
        let StartExecResults::Attached { output, input } = started else {
            return Err(error::stream_ended_early());
        };
        let mut output = Output {
            engine: self.clone(),
            exec_id,
            stream: output,
            scanner: ReportScanner::new(&mark),
            pending: VecDeque::new(),
            start: None,
            status: None,
            stdout_received: 0,
            stdout_length: None,
            is_terminal: command.terminal.is_some(),
        };
        let reported = tokio::time::timeout(REQUEST_TIMEOUT, output.wait_for_start()).await;
        reported.map_err(|_| self.silence_error())?;
        match output.start {
            Some(Report::Pid(pid)) => Ok(Exec {
                pid,
                input: Input(input),
                output,
            }),
            Some(Report::UnknownUser) => Err(unknown_user(user)),
            Some(Report::MissingDirectory) => {
                let cwd = command.cwd.as_deref().unwrap_or_default();
                Err(error::container_cwd_missing(cwd).with_status(400))
            }
            _ => Err(start_error(user, error::engine_refused(output.text()))),
        }
    }

    /// Runs one of the driver's own scripts, and fails unless it succeeds. Returns its stdout.
    pub async fn run_script(
        &self,
        container: &Container,
        text: &str,
        args: &[&str],
    ) -> Result<Vec<u8>> {
        let exec = self.start(container, &Command::script(text, args)).await?;
        let finished = tokio::time::timeout(REQUEST_TIMEOUT, exec.output.collect()).await;
        match finished.map_err(|_| self.silence_error())?? {
            finished if finished.status == 0 => Ok(finished.stdout),
            finished => Err(error::engine_refused(finished.problem())),
        }
    }

    /// Runs a program as root without `scripts/run.sh`, which a signal to all processes would hit too.
    pub async fn run_bare(&self, container: &Container, argv: &[&str]) -> Result<()> {
        let config = ExecConfig {
            attach_stdout: Some(true),
            cmd: Some(argv.iter().map(|word| (*word).into()).collect()),
            user: Some("0".into()),
            working_dir: Some("/".into()),
            ..ExecConfig::default()
        };
        let created = self.create_exec(&container.engine_id, config).await;
        let exec_id = created.map_err(self.error())?.id;
        let started = self.start_exec(&exec_id, Some(Default::default())).await;
        if let StartExecResults::Attached { output, .. } = started.map_err(self.error())? {
            let ended = tokio::time::timeout(REQUEST_TIMEOUT, output.count()).await;
            ended.map_err(|_| self.silence_error())?;
        }
        Ok(())
    }

    fn silence_error(&self) -> Error {
        let cause = messages::no_answer_in(REQUEST_TIMEOUT.as_secs());
        error::engine_unreachable(&self.address, cause)
    }
}

fn unknown_user(user: &str) -> Error {
    error::container_user_unknown(user).with_status(400)
}

/// Docker and Podman both report an unknown user in these words.
fn start_error(user: &str, cause: Error) -> Error {
    match cause.message.contains("unable to find user") {
        true => unknown_user(user),
        false => cause,
    }
}

impl Input {
    pub async fn write_stdin(&mut self, bytes: &[u8]) -> io::Result<()> {
        for frame in bytes.chunks(MAX_FRAME) {
            let length = format!("{}\n", frame.len());
            self.write_raw(&[length.as_bytes(), frame].concat()).await?;
        }
        Ok(())
    }

    pub async fn close_stdin(&mut self) -> io::Result<()> {
        self.write_raw(b"0\n").await
    }

    /// Writes bytes without a frame, as a terminal takes them.
    pub async fn write_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await?;
        self.0.flush().await
    }
}

impl Output {
    /// Returns the next event. It fails if the stream ends first, as when the container stops.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.pending.pop_front() {
                return Ok(event);
            }
            if let Some(length) = self.stdout_length
                && self.stdout_received >= length
            {
                return Ok(Event::End(self.status.unwrap_or(KILLED)));
            }
            if !self.receive().await {
                return self.terminal_status().await.map(Event::End);
            }
        }
    }

    /// Reads all of the output.
    pub async fn collect(mut self) -> Result<Finished> {
        let mut finished = Finished::default();
        while finished.stdout.len() + finished.stderr.len() <= MAX_COLLECTED {
            match self.next().await? {
                Event::Stdout(bytes) | Event::Terminal(bytes) => finished.stdout.extend(bytes),
                Event::Stderr(bytes) => finished.stderr.extend(bytes),
                Event::Exited(_) => {}
                Event::End(status) => return Ok(Finished { status, ..finished }),
            }
        }
        Err(error::malformed_reply(messages::above_maximum(
            format_args!("{} MiB", MAX_COLLECTED >> 20),
        )))
    }

    async fn wait_for_start(&mut self) {
        // The stream of stdout may overtake that of the reports, but not by much.
        while self.start.is_none() && self.pending.len() < 1024 && self.receive().await {}
    }

    /// Queues the events of the next chunk. Returns false at the end of the stream.
    async fn receive(&mut self) -> bool {
        match self.stream.next().await {
            Some(Ok(LogOutput::Console { message })) if self.is_terminal => {
                let bytes = if self.start.is_some() {
                    message
                } else {
                    self.take_reports(&message)
                };
                self.pending.push_back(Event::Terminal(bytes));
            }
            Some(Ok(LogOutput::StdOut { message })) => {
                self.stdout_received += message.len() as u64;
                self.pending.push_back(Event::Stdout(message));
            }
            Some(Ok(LogOutput::StdErr { message })) => {
                let had_exited = self.status.is_some();
                let bytes = self.take_reports(&message);
                let exit = self.status.filter(|_| !had_exited).map(Event::Exited);
                let output = (!bytes.is_empty()).then_some(Event::Stderr(bytes));
                self.pending.extend(output.into_iter().chain(exit));
            }
            _ => return false,
        }
        true
    }

    /// Notes the reports in `chunk`, and returns the rest of it.
    fn take_reports(&mut self, chunk: &[u8]) -> Bytes {
        let (mut bytes, reports) = self.scanner.scan(chunk);
        for report in reports {
            match report {
                Report::Exit(status) => self.status = Some(status),
                Report::End(length) => self.stdout_length = Some(length),
                start => _ = self.start.get_or_insert(start),
            }
        }
        if self.is_terminal && self.start.is_some() {
            bytes.extend(self.scanner.finish());
        }
        bytes.into()
    }

    /// Asks the engine for the status of a command on a terminal, which has no script around it.
    async fn terminal_status(&mut self) -> Result<i32> {
        // The engine closes the stream a moment before it records the status.
        for attempt in (0..20).take_while(|_| self.is_terminal) {
            tokio::time::sleep(Duration::from_millis(10) * attempt).await;
            let state = self.engine.inspect_exec(&self.exec_id).await;
            let state = state.map_err(self.engine.error())?;
            if let (Some(false), Some(status)) = (state.running, state.exit_code) {
                return Ok(status as i32);
            }
        }
        Err(error::stream_ended_early())
    }

    /// Returns the queued output as text. That is where Docker says why a command has not started.
    fn text(&self) -> String {
        let text = |event: &Event| match event {
            Event::Stdout(bytes) | Event::Stderr(bytes) | Event::Terminal(bytes) => {
                String::from_utf8_lossy(bytes).into_owned()
            }
            _ => String::new(),
        };
        let all: String = self.pending.iter().take(8).map(text).collect();
        all.trim().chars().take(500).collect()
    }
}

impl Finished {
    /// Returns the last line of stderr, or else the status.
    pub fn problem(&self) -> String {
        match String::from_utf8_lossy(&self.stderr).trim().lines().last() {
            Some(line) => line.chars().take(500).collect(),
            None => format!("exit status {}", self.status),
        }
    }
}
