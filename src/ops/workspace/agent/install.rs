//! Installs an agent once, and saves it as a snapshot from which each repository's sandbox starts.
//! A package's install scripts run in a sandbox that has neither the user's code nor a key.

use std::collections::VecDeque;

use super::catalog::{Agent, variable};
use crate::{
    base::{
        Result,
        digest::sha256,
        error, messages,
        values::{Pairs, TemplateRef},
    },
    client::{Sandbox, api::types},
    context::Context,
    ops::sandbox::{
        lifecycle::{self, Lifecycle},
        network::Egress,
        scripts::Script,
    },
    ui::signals::Signals,
};

const INSTALL: &str = include_str!("../scripts/install_agent.sh");
/// The lifetime that each renewal gives the sandbox, and so the longest that it can outlive abx.
const LEASE_SECONDS: i64 = 60;
/// How many of the installer's last lines an error quotes.
const QUOTED_LINES: usize = 10;

/// Returns the snapshot that has `agent` on `template`, after making it if there is none.
/// `host_ports` may lead to a package mirror on this machine.
pub(super) async fn snapshot(
    ctx: &Context,
    agent: &Agent,
    template: &str,
    host_ports: &[i64],
) -> Result<TemplateRef> {
    let recipe = sha256(format!("{template} {:?}", agent.install).as_bytes());
    let name = format!("abx-agent-{}-{}", agent.run[0], &recipe[..8]);
    let service = ctx.service()?;
    let listed = service
        .api
        .list_snapshots(None, Some(&name), None, None)
        .await?;
    // A full name has the form `TEAM/NAME:TAG`.
    let has_name = |full: &String| full.split(['/', ':']).any(|part| part == name);
    let mut snapshots = listed.into_inner().into_iter();
    if let Some(found) = snapshots.find(|found| found.names.iter().flatten().any(has_name)) {
        return found.snapshot_id.parse().map_err(error::malformed_reply);
    }

    ctx.out
        .status(&messages::installing_agent(&agent.title, &name));
    let lifecycle = Lifecycle {
        timeout: Some(LEASE_SECONDS),
        ..Lifecycle::default()
    };
    let request = lifecycle::request(template, &lifecycle, &Pairs::new())?;
    let egress = Egress {
        host_port: host_ports.into(),
        ..Egress::default()
    };
    let mut signals = Signals::listen()?;
    let sandbox = service.sandbox(&signals.shield(egress.create(ctx, request)).await?)?;
    let install_and_save = async {
        install(ctx, &sandbox, agent).await?;
        let request = types::SnapshotRequest {
            name: Some(name),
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
    saved?.snapshot_id.parse().map_err(error::malformed_reply)
}

async fn install(ctx: &Context, sandbox: &Sandbox, agent: &Agent) -> Result<()> {
    // A mirror's address is passed on, unless it has a login in it.
    let registry = variable("NPM_CONFIG_REGISTRY").or_else(|| variable("npm_config_registry"));
    if registry.as_ref().is_some_and(|url| url.contains('@')) {
        ctx.out.warn(messages::registry_not_passed());
    }
    let registry = registry.filter(|url| !url.contains('@'));
    let mut args = vec![
        agent.run[0].as_str(),
        registry.as_deref().unwrap_or_default(),
    ];
    args.extend(agent.install.iter().map(String::as_str));

    let progress = ctx.out.activity(String::new());
    let mut last_lines = VecDeque::new();
    let note = async |bytes: Vec<u8>| {
        for line in String::from_utf8_lossy(&bytes).lines() {
            progress.say(line);
            last_lines.push_back(line.chars().take(200).collect::<String>());
            last_lines.drain(..last_lines.len().saturating_sub(QUOTED_LINES));
        }
        Ok(())
    };
    let installed = Script::posix(INSTALL, &args).stream(sandbox, note).await;
    installed.map_err(|cause| error::agent_not_installed(&agent.title, cause).quoting(last_lines))
}
