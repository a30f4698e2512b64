//! The processes that clients have started: spawning, reaping, and passing their output on.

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
    plumbing::{Plumbing, Port},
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
        jail::rootfs::{KEPT_PATH, SEARCH_PATH},
        linux::{idle, sys},
    },
    gateway::streams,
};

// envd's own figures.
const PIPE_CHUNK: usize = 32 << 10;
const TERMINAL_CHUNK: usize = 16 << 10;
const QUEUED_EVENTS: usize = 64;
const END_KEPT_FOR: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Table(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    live: HashMap<u32, Arc<Process>>,
    /// The oldest first.
    ended: VecDeque<Ended>,
}

struct Ended {
    pid: u32,
    tag: Option<String>,
    at: Instant,
    end: wire::EndEvent,
}

pub struct Process {
    pub info: wire::ProcessInfo,
    pub terminal: Option<Port>,
    pub stdin: tokio::sync::Mutex<Option<Port>>,
    life: watch::Sender<Life>,
    listeners: Mutex<Vec<mpsc::Sender<Event>>>,
}

#[derive(Default)]
struct Life {
    exit: Option<WaitStatus>,
    signalled: bool,
}

impl Table {
    pub fn live(&self) -> Vec<Arc<Process>> {
        locked(&self.0).live.values().cloned().collect()
    }

    pub fn find(&self, wanted: &Selector) -> Option<Arc<Process>> {
        let known = locked(&self.0);
        match wanted {
            Selector::Pid(pid) => known.live.get(pid).cloned(),
            Selector::Tag(tag) => known
                .live
                .values()
                .find(|process| process.info.tag.as_ref() == Some(tag))
                .cloned(),
        }
    }

    /// A process that ended moments ago still tells how.
    pub fn listen(&self, wanted: &Selector) -> Option<mpsc::Receiver<Event>> {
        self.find(wanted)
            .map(|process| process.listen())
            .or_else(|| {
                let known = locked(&self.0);
                let ended = known.ended.iter().rfind(|ended| {
                    ended.at.elapsed() < END_KEPT_FOR && selects(wanted, ended.pid, &ended.tag)
                })?;
                let (listener, events) = begin(ended.pid);
                listener
                    .try_send(ended.end.clone().into())
                    .ok()
                    .map(|()| events)
            })
    }

    /// As pid 1 the guest also reaps every orphan. It runs on the thread that spawns, so it never
    /// sees a child before the table does.
    pub fn reaper(&self) -> io::Result<impl Future<Output = ()> + use<>> {
        let (mut deaths, table) = (signal(SignalKind::child())?, self.0.clone());
        Ok(async move {
            while deaths.recv().await.is_some() {
                while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
                    if let Some(process) = locked(&table).live.get(&pid.as_raw_pid().unsigned_abs())
                    {
                        process
                            .life
                            .send_modify(|life| _ = life.exit.get_or_insert(status));
                    }
                }
            }
        })
    }
}

impl Guest {
    pub fn spawn(
        self: &Arc<Self>,
        request: wire::StartRequest,
        user: &User,
        cwd: &Path,
        deadline: Option<Instant>,
    ) -> io::Result<mpsc::Receiver<Event>> {
        let size = request.pty.as_option().map(|pty| &*pty.size);
        let plumbing = size.map_or_else(
            || Plumbing::pipes(request.stdin.unwrap_or(true)),
            Plumbing::terminal,
        )?;
        let (uid, gid) = user
            .credentials
            .as_ref()
            .map(|ids| (ids.uid, ids.gid))
            .unzip();
        // Otherwise the command could not open /dev/stdout.
        plumbing
            .theirs
            .iter()
            .flatten()
            .try_for_each(|end| rustix::fs::fchown(end, uid, gid))?;

        let config = &*request.process;
        let restraint = if is_own_script(config) {
            self.restraint.for_own_script()
        } else {
            self.restraint
        };
        let start = |program: &str, leading: &[&str]| {
            let mut command = Command::new(program);
            command.args(leading).args(&config.args).current_dir(cwd);
            command
                .env("PATH", SEARCH_PATH)
                .env("HOME", &user.home)
                .env("USER", &user.name)
                .env("LOGNAME", &user.name);
            if self.image.is_some() {
                command.envs(
                    config
                        .envs
                        .get("PATH")
                        .or(self.env.get("PATH"))
                        .map(|path| (KEPT_PATH, path)),
                );
            }
            let end = |index: usize| {
                plumbing.theirs[index]
                    .as_ref()
                    .map_or(Ok(Stdio::null()), |end| end.try_clone().map(Stdio::from))
            };
            command
                .envs(&self.network_env)
                .envs(&self.env)
                .envs(&config.envs)
                .stdin(end(0)?)
                .stdout(end(1)?)
                .stderr(end(2)?);
            sys::start_in_own_session(
                &mut command,
                user.credentials.clone(),
                restraint,
                size.is_some(),
            );
            command.spawn().map(|child| child.id())
        };
        // Every client asks for bash, which a small image lacks.
        let program = if config.cmd == "/bin/bash" && !Path::new(&config.cmd).exists() {
            "/bin/sh"
        } else {
            &config.cmd
        };
        // As under envd, a program that cannot be run is a shell's complaint and status 126 or 127.
        let pid = start(program, &[])
            .or_else(|_| start("/bin/sh", &["-c", r#"exec "$@""#, "sh", &config.cmd]))?;
        oom::mark_as_first_to_go(pid);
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
            terminal: plumbing.terminal,
            stdin: plumbing.stdin.into(),
            life: Default::default(),
            listeners: Default::default(),
        });
        locked(&self.processes.0).live.insert(pid, process.clone());
        let events = process.listen();
        tokio::spawn(
            self.clone()
                .see_through(process, plumbing.outputs, deadline),
        );
        Ok(events)
    }

    async fn see_through(
        self: Arc<Self>,
        process: Arc<Process>,
        outputs: Option<[Port; 2]>,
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
            _ = tokio::time::timeout(oom::SECOND_LOOK, process.exit()).await;
            oom::mark_as_first_to_go(process.info.pid);
            let status = process.exit().await;
            process.stdin.lock().await.take();
            status
        };
        let enforce = async {
            streams::reached(deadline).await;
            process.signal(Signal::KILL);
            std::future::pending().await
        };
        let end = tokio::select! {
            ((), status) = async { tokio::join!(relay, exit) } => end_event(status),
            never = enforce => never,
        };
        drop(outputs);
        idle::note_activity();
        let pid = process.info.pid;
        self.observer.log(
            "process",
            "Process ended",
            json!({"pid": pid, "status": end.status}),
        );
        // In one step, so that a late listener finds either the process or its end.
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
                .pop_front_if(|ended| ended.at.elapsed() >= END_KEPT_FOR)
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
    /// `start`, and then what happens from now on.
    fn listen(&self) -> mpsc::Receiver<Event> {
        let (listener, events) = begin(self.info.pid);
        locked(&self.listeners).push(listener);
        events
    }

    /// Reaches this pid alone. From then on the end does not wait for the output pipes to close.
    pub fn signal(&self, signal: Signal) {
        self.life.send_modify(|life| {
            life.signalled = true;
            if let (None, Some(pid)) = (life.exit, Pid::from_raw(self.info.pid as i32)) {
                _ = rustix::process::kill_process(pid, signal);
            }
        });
    }

    pub async fn exit(&self) -> Option<WaitStatus> {
        self.life
            .subscribe()
            .wait_for(|life| life.exit.is_some())
            .await
            .ok()?
            .exit
    }

    async fn relay(&self, port: &Port, chunk: usize, wrap: fn(Vec<u8>) -> Output) {
        let (mut buffer, mut life) = (vec![0; chunk], self.life.subscribe());
        let gives_up =
            |life: &Life| life.exit.is_some() && (life.signalled || self.terminal.is_some());
        loop {
            let length = tokio::select! {
                biased;
                () = async { _ = life.wait_for(gives_up).await } => break,
                length = port.read(&mut buffer) => length.unwrap_or(0),
            };
            if length == 0 {
                return;
            }
            self.broadcast(wrap(buffer[..length].to_vec())).await;
        }
        // What the process itself wrote is still in the pipe; a child may go on writing for ever.
        for _ in 0..32 {
            let Ok(length @ 1..) = rustix::io::read(port, &mut buffer[..]) else {
                return;
            };
            self.broadcast(wrap(buffer[..length].to_vec())).await;
        }
    }

    /// A slow listener holds everyone up. With none, the output is dropped.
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

/// Whether this is one of the short scripts that `ops::scripts::Script::posix` starts, which are named
/// `abx` by their `$0`. A user's command or job is started through bash, and never looks like this.
fn is_own_script(config: &wire::ProcessConfig) -> bool {
    config.cmd == "/bin/sh"
        && matches!(&config.args[..], [option, _, name, ..] if option == "-c" && name == "abx")
}

fn selects(wanted: &Selector, pid: u32, tag: &Option<String>) -> bool {
    match wanted {
        Selector::Pid(wanted) => *wanted == pid,
        Selector::Tag(wanted) => Some(wanted) == tag.as_ref(),
    }
}

fn begin(pid: u32) -> (mpsc::Sender<Event>, mpsc::Receiver<Event>) {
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
