//! One running plugin process. This module spawns it, exchanges JSON-RPC messages (the EPP/1
//! protocol) over its stdin and stdout, enforces each call's timeout, and stops it. `Host` creates
//! a [`Connection`] when it needs one, and replaces one whose process has died.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    sync::{Semaphore, mpsc},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{
    faults,
    inbox::{Inbox, QueuedNotification},
    launch,
    protocol::{Fault, Id, LONGEST_LINE, Method, Notification, Shutdown, Started},
};
use crate::{
    base::{Error, Result, error, locked, messages},
    os::child::Group,
    providers::plugin::Plugin,
    ui::Out,
};

const STDERR_TAIL_BYTES: usize = 64 << 10;
/// The most bytes of process output that may wait for a consumer. Beyond that we stop reading,
/// which makes the plugin wait.
const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// How long to wait for the output that is still in the pipes of a plugin that has ended.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(300);
const NOTIFICATIONS: [&str; 4] = ["exec.output", "exec.exit", "pty.output", "pty.exit"];

/// Every plugin that this process has running.
static RUNNING: Mutex<Vec<Arc<Connection>>> = Mutex::new(Vec::new());

pub struct Connection {
    plugin: &'static str,
    out: Arc<Out>,
    /// The lines to write to the plugin's stdin.
    outgoing: mpsc::UnboundedSender<String>,
    inbox: Mutex<Inbox>,
    /// The end of the plugin's stderr, which is quoted in errors.
    stderr: Mutex<Vec<u8>>,
    /// Whether a call has timed out. Such a plugin is stopped without a `shutdown` request.
    is_stuck: AtomicBool,
    /// Cancelled to make `supervise` stop the process.
    stopping: CancellationToken,
    /// Cancelled by `supervise` when it has finished.
    ended: CancellationToken,
}

/// Stops every running plugin, and waits until all have ended.
pub async fn stop_all() {
    let running = locked(&RUNNING).clone();
    futures::future::join_all(running.iter().map(|connection| connection.stop())).await;
}

impl Connection {
    /// Verifies the plugin against its installation receipt, and spawns its process.
    pub fn start(plugin: &'static Plugin, out: Arc<Out>) -> Result<Arc<Self>> {
        plugin.receipt.verify(&plugin.root)?;
        let mut command = launch::command(plugin)?;
        let (child, group) = Group::spawn(&mut command).map_err(|cause| {
            error::plugin_did_not_start(
                plugin.id(),
                format_args!("{}: {cause}", command.as_std().get_program().display()),
            )
        })?;
        let (outgoing, queued) = mpsc::unbounded_channel();
        let connection = Arc::new(Self {
            plugin: plugin.id(),
            out,
            outgoing,
            inbox: Mutex::default(),
            stderr: Mutex::default(),
            is_stuck: false.into(),
            stopping: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        locked(&RUNNING).push(connection.clone());
        tokio::spawn(connection.clone().supervise(child, group, queued));
        Ok(connection)
    }

    pub fn is_alive(&self) -> bool {
        locked(&self.inbox).exit_error.is_none()
    }

    /// Returns the error that explains why the plugin ended.
    pub fn exit_error(&self) -> Error {
        locked(&self.inbox)
            .exit_error
            .clone()
            .unwrap_or_else(|| error::plugin_died(self.plugin, messages::no_reason()))
    }

    /// Sends a request and waits up to `limit` for the reply. On a timeout it sends `$/cancel`.
    pub async fn call<M: Method>(&self, params: M, limit: Duration) -> Result<M::Reply> {
        let (id, answer) = locked(&self.inbox).register_call();
        let line =
            json!({"jsonrpc": "2.0", "id": id, "method": M::NAME, "params": params}).to_string();
        if line.len() >= LONGEST_LINE {
            return Err(error::too_large_for_plugin(M::NAME, self.plugin).with_status(413));
        }
        self.out.debug(format_args!("{}: {}", self.plugin, M::NAME));
        _ = self.outgoing.send(line);
        match timeout(limit, answer).await {
            Ok(Ok(Ok(result))) => serde_json::from_value(result).map_err(|cause| {
                // Keep serde's message only for a missing field. Its other messages may quote a
                // value, which could be a token.
                let cause =
                    Some(cause.to_string()).filter(|text| text.starts_with("missing field"));
                self.with_stderr(error::plugin_broke_protocol(
                    self.plugin,
                    messages::answer_malformed(M::NAME, cause.unwrap_or_else(messages::wrong_type)),
                ))
            }),
            Ok(Ok(Err(fault))) => Err(faults::to_error(self.plugin, M::NAME, fault)),
            Ok(Err(_)) => Err(self.exit_error()),
            Err(_) => {
                _ = self.outgoing.send(
                    json!({"jsonrpc": "2.0", "method": "$/cancel", "params": {"id": id}})
                        .to_string(),
                );
                self.is_stuck.store(true, Relaxed);
                Err(self.with_stderr(error::plugin_timed_out(
                    self.plugin,
                    M::NAME,
                    limit.as_secs_f64(),
                )))
            }
        }
    }

    /// Makes a call that starts a process in a sandbox. Returns the process's id and the
    /// notifications about it.
    pub async fn start_process<M: Method<Reply = Started>>(
        &self,
        params: M,
        limit: Duration,
    ) -> Result<(Id, mpsc::UnboundedReceiver<QueuedNotification>)> {
        struct Starting<'a>(&'a Mutex<Inbox>);
        impl Drop for Starting<'_> {
            fn drop(&mut self) {
                locked(self.0).end_start();
            }
        }
        locked(&self.inbox).begin_start();
        let _starting = Starting(&self.inbox);
        let id = self.call(params, limit).await?.process_id;
        let notifications = locked(&self.inbox).subscribe(M::NAME.starts_with("pty."), &id);
        Ok((id, notifications))
    }

    /// Asks the plugin to shut down, kills it if necessary, and waits until it has ended.
    pub async fn stop(&self) {
        if !self.is_stuck.load(Relaxed) && self.is_alive() {
            _ = self.call(Shutdown {}, Duration::from_secs(2)).await;
        }
        self.stopping.cancel();
        self.ended.cancelled().await;
    }

    /// Runs the plugin's I/O until it exits, breaks the protocol or is stopped. Then it kills the
    /// plugin's process group and fails every pending call with the reason.
    async fn supervise(
        self: Arc<Self>,
        mut child: Child,
        group: Group,
        queued: mpsc::UnboundedReceiver<String>,
    ) {
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return self.ended.cancel();
        };
        let writer = tokio::spawn(write_lines(stdin, queued));
        let mut stderr_reader = tokio::spawn(self.clone().collect_stderr(stderr));
        let mut reader = tokio::spawn(self.clone().read_messages(stdout));
        let violation = tokio::select! {
            read = &mut reader => read.ok().and_then(Result::err),
            // Do not wait long for the end of stdout: the plugin's children may hold it open.
            _ = child.wait() => timeout(DRAIN_TIMEOUT, &mut reader).await.ok().and_then(|read| read.ok()?.err()),
            () = self.stopping.cancelled() => {
                // Aborting the writer closes the plugin's stdin. Some plugins exit only then.
                writer.abort();
                let grace = Duration::from_millis(if self.is_stuck.load(Relaxed) { 200 } else { 3000 });
                if timeout(grace, child.wait()).await.is_err() {
                    group.terminate();
                    _ = timeout(grace, child.wait()).await;
                }
                None
            }
        };
        let status = if violation.is_none() {
            timeout(DRAIN_TIMEOUT, child.wait()).await.ok()
        } else {
            None
        };
        drop(group);
        _ = timeout(DRAIN_TIMEOUT, async {
            tokio::join!(child.wait(), &mut stderr_reader)
        })
        .await;
        [
            writer.abort_handle(),
            stderr_reader.abort_handle(),
            reader.abort_handle(),
        ]
        .iter()
        .for_each(|task| task.abort());
        let reason = match (violation, status) {
            (Some(problem), _) => error::plugin_broke_protocol(self.plugin, problem),
            (None, Some(Ok(status))) => error::plugin_died(self.plugin, status),
            (None, _) => error::plugin_died(self.plugin, messages::closed_its_output()),
        };
        let reason = self.with_stderr(reason);
        locked(&self.inbox).close(reason);
        locked(&RUNNING).retain(|other| !Arc::ptr_eq(other, &self));
        self.ended.cancel();
    }

    /// Passes each message on the plugin's stdout to the inbox, until the output ends. An error
    /// says how the plugin broke the protocol.
    async fn read_messages(self: Arc<Self>, stdout: ChildStdout) -> Result<(), String> {
        let mut stdout = BufReader::with_capacity(64 << 10, stdout);
        let backlog = Arc::new(Semaphore::new(MAX_BACKLOG_BYTES));
        loop {
            let mut line = Vec::new();
            match (&mut stdout)
                .take(LONGEST_LINE as u64 + 1)
                .read_until(b'\n', &mut line)
                .await
            {
                Ok(0) | Err(_) => return Ok(()),
                Ok(length) if length > LONGEST_LINE && !line.ends_with(b"\n") => {
                    return Err(messages::line_too_long());
                }
                Ok(_) if line.trim_ascii().is_empty() => continue,
                Ok(_) => {}
            }
            let Ok(mut message @ Value::Object(_)) = serde_json::from_slice(&line) else {
                let start: String = faults::sanitize(&String::from_utf8_lossy(&line))
                    .chars()
                    .take(80)
                    .collect();
                return Err(messages::line_not_json(start));
            };
            match (message["method"].as_str(), message["id"].as_u64()) {
                (Some("log"), _) => self.out.debug(faults::sanitize(
                    message["params"]["message"].as_str().unwrap_or_default(),
                )),
                (Some(name), _) if NOTIFICATIONS.contains(&name) => {
                    let notification = Notification::deserialize(&message)
                        .map_err(|_| messages::answer_malformed(name, messages::wrong_type()))?;
                    let Ok(permit) = backlog
                        .clone()
                        .acquire_many_owned(line.len() as u32 + 100)
                        .await
                    else {
                        return Ok(());
                    };
                    locked(&self.inbox).notify((notification, permit));
                }
                (None, Some(id)) => {
                    let fault = Option::<Fault>::deserialize(&message["error"])
                        .map_err(|_| messages::answer_malformed("error", messages::wrong_type()))?;
                    locked(&self.inbox).answer(id, fault.map_or(Ok(message["result"].take()), Err));
                }
                _ => {}
            }
        }
    }

    /// Reads the plugin's stderr until it closes, keeping the last `STDERR_TAIL_BYTES`.
    async fn collect_stderr(self: Arc<Self>, mut stderr: ChildStderr) {
        let mut buffer = vec![0; STDERR_TAIL_BYTES];
        while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
            let mut kept = locked(&self.stderr);
            kept.extend(&buffer[..length]);
            let surplus = kept.len().saturating_sub(STDERR_TAIL_BYTES);
            kept.drain(..surplus);
        }
    }

    /// Attaches the last lines of the plugin's stderr to `error`.
    fn with_stderr(&self, error: Error) -> Error {
        error.quoting(faults::stderr_tail(&locked(&self.stderr)))
    }
}

/// Writes the queued lines to the plugin. One task does all the writing, so that a cancelled caller
/// never leaves half a line in the pipe.
async fn write_lines(mut stdin: ChildStdin, mut queued: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = queued.recv().await {
        _ = stdin.write_all((line + "\n").as_bytes()).await;
    }
}
