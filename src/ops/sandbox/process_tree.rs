//! Starts a shell command in a sandbox so that it and all its descendants can be found again and
//! signalled. `exec`, the MCP tools, jobs and port forwarding use it.
//!
//! envd, the daemon that runs commands in a sandbox, can signal only the one process that it
//! started. So each command gets a mark, which is an environment variable with a random value, and
//! a second script searches `/proc` for the processes that have inherited it.

use super::{lifecycle::Session, scripts::Script};
use crate::{
    base::{Result, secret::random_hex},
    client::{
        Sandbox,
        envd::process::Signal,
        process::{Handle, Launch, Running},
    },
};

/// The status of a command that was stopped for taking too long, as `timeout` gives it.
pub(crate) const TIMED_OUT: u8 = 124;

/// The variable that marks a command and all that it starts.
const EXEC_ID_VARIABLE: &str = "ABX_EXEC_ID";

/// Runs a command whose stdin arrives in frames: a length on a line, then that many bytes. A length
/// of 0 means EOF. The decoder is forked twice, so that the command never waits for it.
const DEFRAME: &str = include_str!("scripts/process_tree_deframe.sh");

/// Discards a pid that envd did not start. A compatible service may give ids of its own, and the
/// system's process of that number must not be signalled.
const CHECK_PID: &str = include_str!("scripts/process_tree_check_pid.sh");

/// Collects the pids of a process tree in `$tree`, for one of the three scripts below.
const FIND_TREE: &str = include_str!("scripts/process_tree_find.sh");

/// Sends the signal named `$3` to each process in `$tree`.
const SIGNAL_TREE: &str = r#"kill -s "$3" $tree 2>/dev/null; exit 0"#;

/// Terminates the processes in `$tree`, and kills those that remain. One script does both, because
/// a later search would miss a process that has lost its parent and has no mark.
const END_TREE: &str = include_str!("scripts/process_tree_end.sh");

/// Checks that no process in `$tree` has unread bytes in a pipe.
const PIPES_ARE_EMPTY: &str = include_str!("scripts/process_tree_pipes_are_empty.sh");

/// Whether a command gets input, and how the end of that input is sent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stdin {
    Closed,
    /// The input ends with envd's `CloseStdin` call.
    Open,
    /// The input is sent in frames and ends with an empty one, for a service that lacks
    /// `CloseStdin`.
    Framed,
}

/// A command together with everything that it has started.
#[derive(Clone)]
pub(crate) struct ProcessTree {
    pub handle: Handle,
    /// The `NAME=VALUE` that is in the environment of these processes.
    mark: String,
}

/// Puts a space before a line that starts with `-` or `+`, which bash would read as its own
/// options.
pub(crate) fn as_operand(line: String) -> String {
    if line.starts_with(['-', '+']) {
        format!(" {line}")
    } else {
        line
    }
}

/// Starts a command line in a login shell, as the E2B clients do. Returns its stream of events, and
/// the tree through which it can be signalled.
pub(crate) async fn start_line(
    sandbox: &Sandbox,
    line: String,
    session: &Session,
    stdin: Stdin,
) -> Result<(Running, ProcessTree)> {
    let line = as_operand(line);
    let args = match stdin {
        Stdin::Framed => vec!["-c".into(), DEFRAME.into(), "abx".into(), line],
        _ => vec!["-l".into(), "-c".into(), line],
    };
    let id = random_hex::<12>()?;
    let mut env = session.env.clone();
    let mark = format!("{EXEC_ID_VARIABLE}={id}");
    env.insert(EXEC_ID_VARIABLE.into(), id);
    let cwd = session.cwd.clone();
    let stdin = Some(stdin != Stdin::Closed);
    let launch = Launch {
        program: "/bin/bash".into(),
        args,
        env,
        cwd,
        stdin,
        ..Launch::default()
    };
    let running = sandbox
        .as_user(session.user.as_deref())
        .start(launch)
        .await?;
    let tree = ProcessTree {
        handle: running.handle.clone(),
        mark,
    };
    Ok((running, tree))
}

/// Encodes one frame of [`Stdin::Framed`] input. An empty frame means EOF.
pub(crate) fn frame(bytes: &[u8]) -> Vec<u8> {
    [format!("{}\n", bytes.len()).as_bytes(), bytes].concat()
}

/// Ends the processes that have `mark` in their environment, the pid `root` unless it is empty, and
/// their descendants. They get `tenths` of a second between SIGTERM and SIGKILL.
pub(crate) async fn end_marked(
    sandbox: &Sandbox,
    mark: &str,
    root: &str,
    tenths: i64,
) -> Result<()> {
    // `none=0` makes it a success to find no process.
    let script = ["none=0\n", FIND_TREE, END_TREE].concat();
    Script::posix(&script, &[mark, root, &tenths.to_string()])
        .output(sandbox)
        .await
        .map(drop)
}

impl ProcessTree {
    /// Returns the command's pid as a script argument. It is empty if envd's id cannot be a system
    /// pid.
    fn system_pid(&self) -> String {
        let is_real = self.handle.sandbox.envd.may_have_system_pids && self.handle.pid > 1;
        if is_real {
            self.handle.pid.to_string()
        } else {
            String::new()
        }
    }

    /// Signals every process in the tree. envd signals only one process, and Alibaba's ids mean
    /// nothing to `kill`, so a second command finds the processes by their mark.
    pub async fn signal(&self, signal: Signal) -> Result<()> {
        let name = if signal == Signal::SIGNAL_SIGKILL {
            "KILL"
        } else {
            "TERM"
        };
        let script = [CHECK_PID, FIND_TREE, SIGNAL_TREE].concat();
        let reached = Script::posix(&script, &[&self.mark, &self.system_pid(), name])
            .output(&self.handle.sandbox)
            .await
            .is_ok();
        // Do not send SIGTERM again through envd, because a trap would run twice. A second SIGKILL
        // is harmless, and tells envd not to wait for an escaped process that still holds the
        // output pipes.
        if reached && signal == Signal::SIGNAL_SIGTERM {
            return Ok(());
        }
        match self.handle.signal(signal).await {
            Err(error) if !reached && !error.has_status(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// Returns true only if it is certain that no input is waiting for the command to read it.
    pub async fn has_drained_its_input(&self) -> bool {
        let as_root = self.handle.sandbox.as_user(Some("root"));
        let script = [CHECK_PID, FIND_TREE, PIPES_ARE_EMPTY].concat();
        Script::bash(&script, &[&self.mark, &self.system_pid()])
            .output(&as_root)
            .await
            .is_ok()
    }
}
