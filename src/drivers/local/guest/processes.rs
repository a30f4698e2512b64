//! Spawns, tracks and reaps the processes that clients start in a local sandbox, and sends their
//! output to every listening client. It runs in the guest (the sandbox's pid 1), which imitates
//! E2B's daemon envd. The RPC service in `process` and the startup code in `boot` call it.

use std::{
    collections::{HashMap, VecDeque},
    io,
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus};
use serde_json::json;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{mpsc, watch},
    time::Instant,
};

use super::{
    Guest, locked, oom,
    plumbing::{AsyncPipe, ChildStdio},
    users::User,
};
use crate::{
    client::{
        envd::process::{
            self as wire, data_event::Output, process_event::Event, process_selector::Selector,
        },
        process::SIGNAL_NAMES,
    },
    drivers::local::{
        jail::{generated_files::IMAGE_PATH_VARIABLE, sudo::RUN_AS},
        linux::{idle, ids::Ids, sys},
    },
    gateway::streams,
};

// These four values match the real envd's.
const PIPE_CHUNK: usize = 32 << 10;
const TERMINAL_CHUNK: usize = 16 << 10;
const QUEUED_EVENTS: usize = 64;
const EXIT_RETENTION: Duration = Duration::from_secs(30);

/// The processes that clients have started: those that still run, and those that ended recently.
#[derive(Default)]
pub struct ProcessTable(Arc<Mutex<TableState>>);

#[derive(Default)]
struct TableState {
    live: HashMap<u32, Arc<Process>>,
    /// The processes that ended recently, oldest first.
    ended: VecDeque<Ended>,
}

struct Ended {
    pid: u32,
    tag: Option<String>,
    at: Instant,
    end: wire::EndEvent,
}

/// A process that a client started, and the clients that listen to it.
pub struct Process {
    pub info: wire::ProcessInfo,
    pub terminal: Option<AsyncPipe>,
    pub stdin: tokio::sync::Mutex<Option<AsyncPipe>>,
    exit_state: watch::Sender<ExitState>,
    listeners: Mutex<Vec<mpsc::Sender<Event>>>,
}

#[derive(Default)]
struct ExitState {
    exit: Option<WaitStatus>,
    /// Whether a client or the deadline has sent the process a signal.
    signalled: bool,
}

impl ProcessTable {
    pub fn live(&self) -> Vec<Arc<Process>> {
        locked(&self.0).live.values().cloned().collect()
    }

    pub fn find(&self, wanted: &Selector) -> Option<Arc<Process>> {
        let table = locked(&self.0);
        match wanted {
            Selector::Pid(pid) => table.live.get(pid).cloned(),
            Selector::Tag(tag) => table
                .live
                .values()
                .find(|process| process.info.tag.as_ref() == Some(tag))
                .cloned(),
        }
    }

    /// Subscribes to a process's events. For a process that ended within `EXIT_RETENTION`, the
    /// events are just its start and its end.
    pub fn listen(&self, wanted: &Selector) -> Option<mpsc::Receiver<Event>> {
        self.find(wanted)
            .map(|process| process.listen())
            .or_else(|| {
                let table = locked(&self.0);
                let ended = table.ended.iter().rfind(|ended| {
                    ended.at.elapsed() < EXIT_RETENTION
                        && matches_selector(wanted, ended.pid, &ended.tag)
                })?;
                let (listener, events) = new_listener(ended.pid);
                listener
                    .try_send(ended.end.clone().into())
                    .ok()
                    .map(|()| events)
            })
    }

    /// Shows a message of abx's own to the clients of every process, on its stderr or its terminal.
    pub fn announce(&self, message: &str) {
        for process in self.live() {
            let output = match process.terminal {
                Some(_) => Output::Pty(format!("\r\nabx: {message}\r\n").into()),
                None => Output::Stderr(format!("abx: {message}\n").into()),
            };
            tokio::spawn(async move { process.broadcast(output).await });
        }
    }

    /// Returns a task that reaps children and records their exit statuses. Because the guest is pid
    /// 1, the task also reaps every orphan. It runs on the same thread as `Guest::spawn`, so it
    /// never reaps a child that has yet to be added to the table.
    pub fn reaper(&self) -> io::Result<impl Future<Output = ()> + use<>> {
        let mut sigchld = signal(SignalKind::child())?;
        let table = self.0.clone();
        Ok(async move {
            while sigchld.recv().await.is_some() {
                while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
                    if let Some(process) = locked(&table).live.get(&pid.as_raw_pid().unsigned_abs())
                    {
                        process
                            .exit_state
                            .send_modify(|exit_state| _ = exit_state.exit.get_or_insert(status));
                    }
                }
            }
        })
    }
}

impl Guest {
    /// Starts a process as `user`, and returns its events. The process is killed at `deadline`.
    pub fn spawn(
        self: &Arc<Self>,
        request: wire::StartRequest,
        user: &User,
        cwd: &Path,
        deadline: Option<Instant>,
    ) -> io::Result<mpsc::Receiver<Event>> {
        let size = request.pty.as_option().map(|pty| &*pty.size);
        let stdio = size.map_or_else(
            || ChildStdio::pipes(request.stdin.unwrap_or(true)),
            ChildStdio::terminal,
        )?;
        let (uid, gid) = user
            .credentials
            .as_ref()
            .map(|ids| (ids.uid, ids.gid))
            .unzip();
        // The user must own the pipes or the terminal, or the command could not open /dev/stdout.
        stdio
            .child_ends
            .iter()
            .flatten()
            .try_for_each(|end| rustix::fs::fchown(end, uid, gid))?;

        let config = &*request.process;
        let rlimits = if is_own_script(config) {
            self.rlimits.for_own_script()
        } else {
            self.rlimits
        };
        let start = |program: &str, leading_args: &[&str]| {
            let mut command = self.command_for(user, program)?;
            command
                .args(leading_args)
                .args(&config.args)
                .current_dir(cwd);
            command
                .env("HOME", &user.home)
                .env("USER", &user.name)
                .env("LOGNAME", &user.name);
            if self.image.is_some() {
                command.envs(
                    config
                        .envs
                        .get("PATH")
                        .or(self.env.get("PATH"))
                        .map(|path| (IMAGE_PATH_VARIABLE, path)),
                );
            }
            let end = |index: usize| {
                stdio.child_ends[index]
                    .as_ref()
                    .map_or(Ok(Stdio::null()), |end| end.try_clone().map(Stdio::from))
            };
            command
                .envs(&self.default_env)
                .envs(&self.env)
                .envs(&config.envs)
                .stdin(end(0)?)
                .stdout(end(1)?)
                .stderr(end(2)?);
            sys::start_in_own_session(
                &mut command,
                user.credentials.clone(),
                rlimits,
                size.is_some(),
            );
            command.spawn().map(|child| child.id())
        };
        // Every client asks for bash, but a small image may have only sh.
        let program = if config.cmd == "/bin/bash" && !Path::new(&config.cmd).exists() {
            "/bin/sh"
        } else {
            &config.cmd
        };
        // If the program cannot be run, let a shell try it. As with envd, the client then gets the
        // shell's error message and status 126 or 127.
        let pid = start(program, &[])
            .or_else(|_| start("/bin/sh", &["-c", r#"exec "$@""#, "sh", &config.cmd]))?;
        oom::raise_score(pid);
        self.observer.log(
            "process",
            "Process started",
            json!({"pid": pid, "program": config.cmd, "user": user.name}),
        );

        let process = Arc::new(Process {
            info: wire::ProcessInfo {
                config: request.process,
                pid,
                tag: request.tag,
                ..Default::default()
            },
            terminal: stdio.terminal,
            stdin: stdio.stdin.into(),
            exit_state: Default::default(),
            listeners: Default::default(),
        });
        locked(&self.processes.0).live.insert(pid, process.clone());
        let events = process.listen();
        tokio::spawn(self.clone().supervise(process, stdio.outputs, deadline));
        Ok(events)
    }

    /// Returns a command that runs `program`. With a single id, root's commands go through `run-as`,
    /// so that they see themselves as root.
    fn command_for(&self, user: &User, program: &str) -> io::Result<Command> {
        if !user.is_root || self.ids != Ids::Single {
            return Ok(Command::new(program));
        }
        let search_path = self.env.get("PATH").or(self.default_env.get("PATH"));
        let mut candidates = search_path
            .into_iter()
            .flat_map(std::env::split_paths)
            .map(|directory| directory.join(program));
        let path = candidates
            .find(|path| path.is_file())
            .ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(RUN_AS);
        command.args(["0", "0", "0"]).arg(path);
        Ok(command)
    }

    /// Relays the process's output and enforces its deadline. When the process has ended, records
    /// that in the table and sends the end event to its listeners.
    async fn supervise(
        self: Arc<Self>,
        process: Arc<Process>,
        outputs: Option<[AsyncPipe; 2]>,
        deadline: Option<Instant>,
    ) {
        let relay = async {
            if let Some([stdout, stderr]) = &outputs {
                tokio::join!(
                    process.relay(stdout, PIPE_CHUNK, Output::Stdout),
                    process.relay(stderr, PIPE_CHUNK, Output::Stderr)
                );
            } else if let Some(terminal) = &process.terminal {
                process.relay(terminal, TERMINAL_CHUNK, Output::Pty).await;
            }
        };
        let exit = async {
            _ = tokio::time::timeout(oom::RECHECK_DELAY, process.wait_for_exit()).await;
            oom::raise_score(process.info.pid);
            let status = process.wait_for_exit().await;
            process.stdin.lock().await.take();
            status
        };
        let kill_at_deadline = async {
            streams::reached(deadline).await;
            process.signal(Signal::KILL);
            std::future::pending().await
        };
        let end = tokio::select! {
            ((), status) = async { tokio::join!(relay, exit) } => end_event(status),
            never = kill_at_deadline => never,
        };
        drop(outputs);
        idle::note_activity();
        let pid = process.info.pid;
        self.observer.log(
            "process",
            "Process ended",
            json!({"pid": pid, "status": end.status}),
        );
        // Update both lists under one lock, so that a late listener finds the process or its end.
        let listeners = {
            let mut table = locked(&self.processes.0);
            // A newer process may have been given the same pid.
            if table
                .live
                .get(&pid)
                .is_some_and(|live| Arc::ptr_eq(live, &process))
            {
                table.live.remove(&pid);
            }
            while table
                .ended
                .pop_front_if(|ended| ended.at.elapsed() >= EXIT_RETENTION)
                .is_some()
            {}
            table.ended.push_back(Ended {
                pid,
                tag: process.info.tag.clone(),
                at: Instant::now(),
                end: end.clone(),
            });
            std::mem::take(&mut *locked(&process.listeners))
        };
        for listener in listeners {
            _ = listener.send(end.clone().into()).await;
        }
    }
}

impl Process {
    /// Subscribes to this process. The receiver gets a start event, then every event from now on.
    fn listen(&self) -> mpsc::Receiver<Event> {
        let (listener, events) = new_listener(self.info.pid);
        locked(&self.listeners).push(listener);
        events
    }

    /// Signals this process only, not its children. After a signal, the end event no longer waits
    /// for the output pipes to close, since children may hold them open.
    pub fn signal(&self, signal: Signal) {
        self.exit_state.send_modify(|exit_state| {
            exit_state.signalled = true;
            if let (None, Some(pid)) = (exit_state.exit, Pid::from_raw(self.info.pid as i32)) {
                _ = rustix::process::kill_process(pid, signal);
            }
        });
    }

    /// Whether it was signalled and has ended. It stays in the table until its listeners have taken
    /// its last output.
    pub fn has_died_of_signal(&self) -> bool {
        let state = self.exit_state.borrow();
        state.signalled && state.exit.is_some()
    }

    pub async fn wait_for_exit(&self) -> Option<WaitStatus> {
        self.exit_state
            .subscribe()
            .wait_for(|exit_state| exit_state.exit.is_some())
            .await
            .ok()?
            .exit
    }

    /// Broadcasts what is read from `pipe` until it closes. If the process was signalled or has a
    /// terminal, this stops soon after the process exits, even if the pipe is still open.
    async fn relay(&self, pipe: &AsyncPipe, chunk: usize, wrap: fn(Vec<u8>) -> Output) {
        let mut buffer = vec![0; chunk];
        let mut exit_state = self.exit_state.subscribe();
        let should_stop_waiting = |exit_state: &ExitState| {
            exit_state.exit.is_some() && (exit_state.signalled || self.terminal.is_some())
        };
        loop {
            let length = tokio::select! {
                biased;
                () = async { _ = exit_state.wait_for(should_stop_waiting).await } => break,
                length = pipe.read(&mut buffer) => match length {
                    Ok(0) => return,
                    Ok(length) => length,
                    // Linux reports a closed terminal as EIO. It looks for output first and for the
                    // close second, so output written between the two is found only by another read.
                    Err(_) => break,
                },
            };
            self.broadcast(wrap(buffer[..length].to_vec())).await;
        }
        // The process's last output may still be in the pipe. Read only a bounded amount, because a
        // child of the process may go on writing forever.
        for _ in 0..32 {
            let Ok(length @ 1..) = rustix::io::read(pipe, &mut buffer[..]) else {
                return;
            };
            self.broadcast(wrap(buffer[..length].to_vec())).await;
        }
    }

    /// Sends output to every listener. A slow listener delays all the others. If there is no
    /// listener, the output is dropped.
    async fn broadcast(&self, output: Output) {
        let event = Event::from(wire::DataEvent {
            output: Some(output),
            ..Default::default()
        });
        let listeners = {
            let mut listeners = locked(&self.listeners);
            listeners.retain(|listener| !listener.is_closed());
            listeners.clone()
        };
        for (listener, event) in listeners
            .iter()
            .zip(std::iter::repeat_n(event, listeners.len()))
        {
            _ = listener.send(event).await;
        }
    }
}

/// Returns whether this is one of abx's own short scripts, which `Script::posix` starts with `abx`
/// as their `$0`. A user's command or job is started through bash, and never looks like this.
fn is_own_script(config: &wire::ProcessConfig) -> bool {
    config.cmd == "/bin/sh"
        && matches!(&config.args[..], [option, _, name, ..] if option == "-c" && name == "abx")
}

fn matches_selector(wanted: &Selector, pid: u32, tag: &Option<String>) -> bool {
    match wanted {
        Selector::Pid(wanted) => *wanted == pid,
        Selector::Tag(wanted) => Some(wanted) == tag.as_ref(),
    }
}

/// Creates a listener's channel, with the start event for `pid` already queued.
fn new_listener(pid: u32) -> (mpsc::Sender<Event>, mpsc::Receiver<Event>) {
    let (listener, events) = mpsc::channel(QUEUED_EVENTS);
    _ = listener.try_send(
        wire::StartEvent {
            pid,
            ..Default::default()
        }
        .into(),
    );
    (listener, events)
}

/// Builds the end event for a wait status, worded as envd words it.
fn end_event(status: Option<WaitStatus>) -> wire::EndEvent {
    let code = status.and_then(WaitStatus::exit_status);
    let text = match (
        code,
        status.and_then(WaitStatus::terminating_signal).unwrap_or(0),
    ) {
        (Some(code), _) => format!("exit status {code}"),
        (None, signal @ 1..=31) => format!("signal: {}", SIGNAL_NAMES[signal as usize - 1]),
        (None, signal) => format!("signal: signal {signal}"),
    };
    let error = (code != Some(0)).then(|| text.clone());
    wire::EndEvent {
        exit_code: code.unwrap_or(-1),
        exited: code.is_some(),
        status: text,
        error,
        ..Default::default()
    }
}
