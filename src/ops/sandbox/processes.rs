//! Lists, describes and signals the processes in a sandbox, for the process commands.
//!
//! envd, the daemon that runs commands in a sandbox, knows only the processes that it started, and
//! its ids for them may not be the system's pids. Any other process is looked up in `/proc`.

use super::{lifecycle::open_without_renewing, scripts};
use crate::{
    base::{
        Result, error,
        results::{ListedProcess, ProcessDetails},
        values::SandboxRef,
    },
    client::{
        Sandbox,
        envd::process::{ListRequest, Signal},
        process::Handle,
    },
    context::Context,
};

/// Describes a process from `/proc`.
const DESCRIBE: &str = include_str!("scripts/processes_describe.sh");

/// Returns the running processes that envd started.
pub(crate) async fn listed(sandbox: &Sandbox) -> Result<Vec<ListedProcess>> {
    let processes = sandbox
        .process()
        .list(ListRequest::default())
        .await?
        .into_owned()
        .processes;
    let row = |info: &crate::client::envd::process::ProcessInfo| {
        let command = [std::slice::from_ref(&info.config.cmd), &info.config.args]
            .concat()
            .join(" ");
        ListedProcess {
            pid: info.pid.into(),
            command,
            status: "running".into(),
        }
    };
    Ok(processes.iter().map(row).collect())
}

/// Describes a process. envd's list is tried first, and gives only the state and the command.
pub async fn describe(ctx: &Context, sandbox: &SandboxRef, pid: i64) -> Result<ProcessDetails> {
    let sandbox = open_without_renewing(ctx, sandbox).await?;
    if let Some(known) = listed(&sandbox)
        .await?
        .into_iter()
        .find(|process| process.pid == pid)
    {
        return Ok(ProcessDetails {
            pid: pid.to_string(),
            state: known.status,
            command: known.command,
            ..Default::default()
        });
    }
    let mut line = scripts::lines(&sandbox, DESCRIBE, &[pid.to_string()])
        .await?
        .pop()
        .ok_or_else(|| error::process_not_found(pid))?;
    Ok(ProcessDetails {
        pid: pid.to_string(),
        ppid: Some(line.field()?),
        user: Some(line.field()?),
        state: line.field()?,
        rss_kb: Some(line.field()?),
        elapsed: Some(elapsed(line.field()?)),
        command: line.rest()?,
    })
}

/// Formats a duration as `ps` does: `[[days-]hours:]minutes:seconds`.
fn elapsed(seconds: i64) -> String {
    let seconds = seconds.max(0);
    let days = seconds / 86_400;
    let hours = seconds / 3600 % 24;
    let clock = format!("{:02}:{:02}", seconds / 60 % 60, seconds % 60);
    match (days, hours) {
        (0, 0) => clock,
        (0, _) => format!("{hours:02}:{clock}"),
        _ => format!("{days}-{hours:02}:{clock}"),
    }
}

/// Sends SIGKILL (for `"9"`) or SIGTERM to a process that envd started. It looks the process up
/// first, because Alibaba acknowledges a signal to any id.
pub async fn signal(ctx: &Context, sandbox: &SandboxRef, pid: i64, signal: &str) -> Result<()> {
    let sandbox = open_without_renewing(ctx, sandbox).await?;
    if listed(&sandbox)
        .await?
        .iter()
        .all(|process| process.pid != pid)
    {
        return Err(error::process_not_found(pid));
    }
    let signal = if signal == "9" {
        Signal::SIGNAL_SIGKILL
    } else {
        Signal::SIGNAL_SIGTERM
    };
    Handle {
        sandbox,
        pid: pid as u32,
    }
    .signal(signal)
    .await
    .map_err(|error| error.on_status(404, || error::process_not_found(pid)))
}
