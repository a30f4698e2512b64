//! One running plugin: JSON-RPC over its pipes, the deadline of each call, and its end.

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
    inbox::{Inbox, Parcel},
    launch,
    protocol::{Fault, Id, LONGEST_LINE, Method, Notification, Shutdown, Started},
};
use crate::{
    base::{Error, Result, error, locked, messages},
    os::child::Group,
    providers::plugin::Plugin,
    ui::Out,
};

const KEPT_STDERR: usize = 64 << 10;
/// Bytes of output that nobody has taken yet. Beyond that, the plugin is made to wait.
const BACKLOG: usize = 64 << 20;
/// For what is still in the pipes of a plugin that has ended.
const LAST_WORDS: Duration = Duration::from_millis(300);
const NOTIFICATIONS: [&str; 4] = ["exec.output", "exec.exit", "pty.output", "pty.exit"];

/// Every plugin that this process has running.
static RUNNING: Mutex<Vec<Arc<Connection>>> = Mutex::new(Vec::new());

pub struct Connection {
    plugin: &'static str,
    out: Arc<Out>,
    lines: mpsc::UnboundedSender<String>,
    inbox: Mutex<Inbox>,
    stderr: Mutex<Vec<u8>>,
    /// It has missed a deadline, so it is not asked nicely to stop.
    is_stuck: AtomicBool,
    stopping: CancellationToken,
    ended: CancellationToken,
}

pub async fn stop_all() {
    let running = locked(&RUNNING).clone();
    futures::future::join_all(running.iter().map(|connection| connection.stop())).await;
}

impl Connection {
    pub fn start(plugin: &'static Plugin, out: Arc<Out>) -> Result<Arc<Self>> {
        plugin.receipt.verify(&plugin.root)?;
        let mut command = launch::command(plugin)?;
        let (child, group) = Group::spawn(&mut command).map_err(|cause| {
            error::plugin_did_not_start(
                plugin.id(),
                format_args!("{}: {cause}", command.as_std().get_program().display()),
            )
        })?;
        let (lines, queued) = mpsc::unbounded_channel();
        let connection = Arc::new(Self {
            plugin: plugin.id(),
            out,
            lines,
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
        locked(&self.inbox).death.is_none()
    }

    pub fn death(&self) -> Error {
        locked(&self.inbox)
            .death
            .clone()
            .unwrap_or_else(|| error::plugin_died(self.plugin, messages::no_reason()))
    }

    pub async fn call<M: Method>(&self, params: M, limit: Duration) -> Result<M::Reply> {
        let (id, answer) = locked(&self.inbox).expect();
        let line =
            json!({"jsonrpc": "2.0", "id": id, "method": M::NAME, "params": params}).to_string();
        if line.len() >= LONGEST_LINE {
            return Err(error::too_large_for_plugin(M::NAME, self.plugin).with_status(413));
        }
        self.out.debug(format_args!("{}: {}", self.plugin, M::NAME));
        _ = self.lines.send(line);
        match timeout(limit, answer).await {
            Ok(Ok(Ok(result))) => serde_json::from_value(result).map_err(|cause| {
                // serde's own text may quote a value, and with it a token.
                let cause =
                    Some(cause.to_string()).filter(|text| text.starts_with("missing field"));
                self.quoted(error::plugin_broke_protocol(
                    self.plugin,
                    messages::answer_malformed(M::NAME, cause.unwrap_or_else(messages::wrong_type)),
                ))
            }),
            Ok(Ok(Err(fault))) => Err(faults::explain(self.plugin, M::NAME, fault)),
            Ok(Err(_)) => Err(self.death()),
            Err(_) => {
                _ = self.lines.send(
                    json!({"jsonrpc": "2.0", "method": "$/cancel", "params": {"id": id}})
                        .to_string(),
                );
                self.is_stuck.store(true, Relaxed);
                Err(self.quoted(error::plugin_timed_out(
                    self.plugin,
                    M::NAME,
                    limit.as_secs_f64(),
                )))
            }
        }
    }

    /// A call that starts a process, with the notifications about it.
    pub async fn follow<M: Method<Reply = Started>>(
        &self,
        params: M,
        limit: Duration,
    ) -> Result<(Id, mpsc::UnboundedReceiver<Parcel>)> {
        struct Starting<'a>(&'a Mutex<Inbox>);
        impl Drop for Starting<'_> {
            fn drop(&mut self) {
                locked(self.0).end_start();
            }
        }
        locked(&self.inbox).begin_start();
        let _starting = Starting(&self.inbox);
        let id = self.call(params, limit).await?.process_id;
        let parcels = locked(&self.inbox).claim(M::NAME.starts_with("pty."), &id);
        Ok((id, parcels))
    }

    pub async fn stop(&self) {
        if !self.is_stuck.load(Relaxed) && self.is_alive() {
            _ = self.call(Shutdown {}, Duration::from_secs(2)).await;
        }
        self.stopping.cancel();
        self.ended.cancelled().await;
    }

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
        let (writer, mut drain) = (
            tokio::spawn(write(stdin, queued)),
            tokio::spawn(self.clone().drain(stderr)),
        );
        let mut reader = tokio::spawn(self.clone().read(stdout));
        let violation = tokio::select! {
            read = &mut reader => read.ok().and_then(Result::err),
            // Its children may hold the pipe open.
            _ = child.wait() => timeout(LAST_WORDS, &mut reader).await.ok().and_then(|read| read.ok()?.err()),
            () = self.stopping.cancelled() => {
                // That closes its stdin, which some plugins wait for.
                writer.abort();
                let patience = Duration::from_millis(if self.is_stuck.load(Relaxed) { 200 } else { 3000 });
                if timeout(patience, child.wait()).await.is_err() {
                    group.terminate();
                    _ = timeout(patience, child.wait()).await;
                }
                None
            }
        };
        let status = if violation.is_none() {
            timeout(LAST_WORDS, child.wait()).await.ok()
        } else {
            None
        };
        drop(group);
        _ = timeout(LAST_WORDS, async { tokio::join!(child.wait(), &mut drain) }).await;
        [
            writer.abort_handle(),
            drain.abort_handle(),
            reader.abort_handle(),
        ]
        .iter()
        .for_each(|task| task.abort());
        let reason = match (violation, status) {
            (Some(problem), _) => error::plugin_broke_protocol(self.plugin, problem),
            (None, Some(Ok(status))) => error::plugin_died(self.plugin, status),
            (None, _) => error::plugin_died(self.plugin, messages::closed_its_output()),
        };
        let reason = self.quoted(reason);
        locked(&self.inbox).close(reason);
        locked(&RUNNING).retain(|other| !Arc::ptr_eq(other, &self));
        self.ended.cancel();
    }

    /// Returns at the end of its output, or with the way in which it broke the protocol.
    async fn read(self: Arc<Self>, stdout: ChildStdout) -> Result<(), String> {
        let (mut stdout, backlog) = (
            BufReader::with_capacity(64 << 10, stdout),
            Arc::new(Semaphore::new(BACKLOG)),
        );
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
                let start: String = faults::clean(&String::from_utf8_lossy(&line))
                    .chars()
                    .take(80)
                    .collect();
                return Err(messages::line_not_json(start));
            };
            match (message["method"].as_str(), message["id"].as_u64()) {
                (Some("log"), _) => self.out.debug(faults::clean(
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

    async fn drain(self: Arc<Self>, mut stderr: ChildStderr) {
        let mut buffer = vec![0; KEPT_STDERR];
        while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
            let mut kept = locked(&self.stderr);
            kept.extend(&buffer[..length]);
            let surplus = kept.len().saturating_sub(KEPT_STDERR);
            kept.drain(..surplus);
        }
    }

    fn quoted(&self, error: Error) -> Error {
        error.quoting(faults::last_words(&locked(&self.stderr)))
    }
}

/// One task writes, so that a caller who gives up never leaves half a line.
async fn write(mut stdin: ChildStdin, mut queued: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = queued.recv().await {
        _ = stdin.write_all((line + "\n").as_bytes()).await;
    }
}
