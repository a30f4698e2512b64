//! Processes in a sandbox. envd knows those that it started, by ids that may not be the system's.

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

/// Prints nothing for a pid that does not exist. `/proc` counts time in hundredths of a second.
const DESCRIBE: &str = r#"
stat=$(cat "/proc/$1/stat" 2>/dev/null) || exit 0
while read -r name value _; do
  case $name in Uid:) user=$value ;; VmRSS:) resident=$value ;; esac
done <"/proc/$1/status"
while IFS=: read -r name _ id _; do [ "$id" = "$user" ] && user=$name && break; done </etc/passwd
read -r up _ </proc/uptime
name=${stat#*(}
set -- ${stat##*) }
printf '%s\t%s\t%s\t%s\t%s\t' "$2" "$user" "$1" "${resident:-0}" $((${up%.*} - ${20} / 100))
printf '%s' "${name%)*}" | tr '\n' '\0'
"#;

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

/// As `ps` writes it: `[[days-]hours:]minutes:seconds`.
fn elapsed(seconds: i64) -> String {
    let seconds = seconds.max(0);
    let (days, hours, clock) = (
        seconds / 86_400,
        seconds / 3600 % 24,
        format!("{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    );
    match (days, hours) {
        (0, 0) => clock,
        (0, _) => format!("{hours:02}:{clock}"),
        _ => format!("{days}-{hours:02}:{clock}"),
    }
}

/// It looks the process up first, because Alibaba acknowledges a signal to any id.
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
