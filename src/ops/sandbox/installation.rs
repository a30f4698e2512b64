//! Installs software in a short-lived sandbox, and saves the result as a snapshot. The code
//! interpreter's template and each coding agent are installed this way.

use std::collections::VecDeque;

use super::{
    lifecycle::{self, Lifecycle},
    network::Egress,
    scripts::Script,
};
use crate::{
    base::{Error, Result, messages, values::Pairs},
    client::{Sandbox, api::types},
    context::Context,
    ui::{Progress, signals::Signals},
};

/// The lifetime that each renewal gives the sandbox, and so the longest that it can outlive abx.
const LEASE_SECONDS: i64 = 60;
/// How many of an installer's last lines an error quotes.
pub const QUOTED_LINES: usize = 10;

/// Runs `install` in a new sandbox of `template`, saves that as the snapshot `name`, and returns the
/// snapshot's id. The sandbox is removed in any case.
pub async fn save_snapshot(
    ctx: &Context,
    name: &str,
    template: &str,
    egress: &Egress,
    install: impl AsyncFnOnce(&Sandbox) -> Result<()>,
) -> Result<String> {
    let lifecycle = Lifecycle {
        timeout: Some(LEASE_SECONDS),
        ..Lifecycle::default()
    };
    let request = lifecycle::request(template, &lifecycle, &Pairs::new())?;
    let service = ctx.service()?;
    let mut signals = Signals::listen()?;
    let sandbox = service.sandbox(&signals.shield(egress.create(ctx, request)).await?)?;
    let install_and_save = async {
        install(&sandbox).await?;
        let request = types::SnapshotRequest {
            name: Some(name.into()),
            memory: None,
        };
        Ok(service.api.create_snapshot(&sandbox.id, &request).await?)
    };
    let saved = tokio::select! {
        saved = signals.race(install_and_save) => saved,
        never = lifecycle::keep_alive(ctx, &sandbox.id, LEASE_SECONDS) => match never {},
    };
    if let Err(cause) = signals.shield(lifecycle::remove(ctx, &sandbox.id)).await {
        ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
    }
    Ok(saved?.into_inner().snapshot_id)
}

/// Runs an installer's script, and shows its output as progress. If it fails, `explain` makes the
/// error, which then quotes the last lines.
pub async fn run_script(
    sandbox: &Sandbox,
    script: Script<'_>,
    progress: &Progress,
    explain: impl FnOnce(Error) -> Error,
) -> Result<()> {
    let mut last_lines = VecDeque::new();
    let note = async |bytes: Vec<u8>| {
        for line in String::from_utf8_lossy(&bytes).lines() {
            progress.say(line);
            last_lines.push_back(line.chars().take(200).collect::<String>());
            last_lines.drain(..last_lines.len().saturating_sub(QUOTED_LINES));
        }
        Ok(())
    };
    let installed = script.stream(sandbox, note).await;
    installed.map_err(|cause| explain(cause).quoting(last_lines))
}
