//! Reads a sandbox's network log: for `abx network log`, and to explain why a command has failed.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    base::{
        Error, Result, Timestamp,
        error::{self, Code},
        messages,
        network::host_and_port,
        results::{NetworkLogEntry, NetworkOutcome, SandboxState},
        shell::quote,
        values::SandboxRef,
    },
    client::{Sandbox, api::types},
    context::Context,
    ops::{Feed, sandbox::lifecycle},
};

const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// The most hosts that a warning names.
const MAX_HOSTS_NAMED: usize = 5;

/// Sends the log's entries to `feed`. With `follow`, goes on until the sandbox pauses or ends.
pub async fn print(
    ctx: &Context,
    feed: &mut dyn Feed<NetworkLogEntry>,
    sandbox: &SandboxRef,
    follow: bool,
) -> Result<()> {
    // After this, a 404 that is not our gateway's means that the service lacks the route.
    lifecycle::describe(ctx, sandbox).await?;
    let allow_command = allow_command(ctx, sandbox)?;
    let mut start = None;
    loop {
        let events = match read(ctx, sandbox, start).await {
            Err(error) if error.code == Code::SandboxNotFound && follow => return Ok(()),
            outcome => outcome?,
        };
        for event in events {
            start = Some(event.timestamp.millis() + 1);
            feed.push(NetworkLogEntry {
                timestamp: event.timestamp,
                outcome: event.outcome,
                host: event.host,
                port: event.port,
                reason: event.reason,
                allow_with: event
                    .rule
                    .map(|rule| format!("{allow_command} {}", quote(&rule))),
            })?;
        }
        if !follow {
            return Ok(());
        }
        match lifecycle::describe(ctx, sandbox).await {
            Ok(detail) if detail.state != Some(SandboxState::Paused) => {
                tokio::time::sleep(POLL_INTERVAL).await
            }
            Err(error) if error.code != Code::SandboxNotFound => return Err(error),
            _ => return Ok(()),
        }
    }
}

/// How the user can allow a host that was refused.
pub(crate) enum Remedy {
    /// The sandbox is about to be removed, so the next one needs `--allow-host`.
    Option,
    /// The sandbox stays, so `abx network allow` works.
    Command,
}

/// Warns of the connections that were refused since `began`. Call it when a command has failed,
/// since a program often reports only a reset or an unknown host. It says nothing if there is no log.
pub(crate) async fn warn_of_refusals(
    ctx: &Context,
    sandbox: &Sandbox,
    began: Timestamp,
    remedy: Remedy,
) {
    if !sandbox.envd.is_ours {
        return;
    }
    let mut events = read(ctx, &sandbox.id, Some(began.millis()))
        .await
        .unwrap_or_default();
    events.retain(|event| event.outcome == NetworkOutcome::Refused);
    // The last refusals are the likeliest cause.
    let mut seen = BTreeSet::new();
    let latest = events
        .iter()
        .rev()
        .filter(|event| seen.insert((&event.host, event.port)));
    let latest: Vec<_> = latest.take(MAX_HOSTS_NAMED).collect();
    if latest.is_empty() {
        return;
    }
    let target = |event: &&types::NetworkEvent| match event.port {
        Some(port) => host_and_port(&event.host, port as u16),
        None => event.host.clone(),
    };
    let targets: Vec<_> = latest.iter().map(target).collect();
    let mut warning = messages::connections_refused(targets.join(", "));
    let rules: BTreeSet<_> = latest
        .iter()
        .filter_map(|event| Some(quote(event.rule.as_ref()?).to_string()))
        .collect();
    if !rules.is_empty() {
        let rules = Vec::from_iter(rules);
        let command = match (remedy, allow_command(ctx, &sandbox.id)) {
            (Remedy::Command, Ok(command)) => format!("{command} {}", rules.join(" ")),
            _ => format!("--allow-host {}", rules.join(" --allow-host ")),
        };
        warning = format!("{warning} {}", messages::allow_with(command));
    }
    ctx.out.warn(warning);
}

/// Returns the command that allows a host, up to that host.
fn allow_command(ctx: &Context, sandbox: &SandboxRef) -> Result<String> {
    Ok(format!(
        "abx --provider {} network allow {sandbox}",
        ctx.provider()?.id
    ))
}

async fn read(
    ctx: &Context,
    sandbox: &SandboxRef,
    start: Option<i64>,
) -> Result<Vec<types::NetworkEvent>> {
    match ctx
        .service()?
        .api
        .get_network_log(sandbox, start)
        .await
        .map_err(Error::from)
    {
        Ok(events) => Ok(events.into_inner()),
        Err(error) if error.code == Code::SandboxNotFound => Err(error),
        Err(error) => Err(error.on_status(404, error::no_network_log)),
    }
}
