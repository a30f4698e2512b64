//! Installs an agent once, and saves it as a snapshot from which each repository's sandbox starts.
//! A package's install scripts run in a sandbox that has neither the user's code nor a key.

use super::catalog::{Agent, variable};
use crate::{
    base::{Result, digest::sha256, error, messages, values::TemplateRef},
    client::Sandbox,
    context::Context,
    ops::sandbox::{installation, network::Egress, scripts::Script},
};

const INSTALL: &str = include_str!("../scripts/install_agent.sh");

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
    let egress = Egress {
        host_port: host_ports.into(),
        ..Egress::default()
    };
    let install = async |sandbox: &Sandbox| install(ctx, sandbox, agent).await;
    let id = installation::save_snapshot(ctx, &name, template, &egress, install).await?;
    id.parse().map_err(error::malformed_reply)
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
    let explain = |cause| error::agent_not_installed(&agent.title, cause);
    installation::run_script(sandbox, Script::posix(INSTALL, &args), &progress, explain).await
}
