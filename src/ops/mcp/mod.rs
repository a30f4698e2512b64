//! The `mcp` commands, but for `mcp start`.

mod artifact;
mod binary;
mod ide;
pub(crate) mod running;
pub mod tools;

use std::time::{Duration, Instant};

use self::{ide::Ide, running::Running};
use crate::{
    base::{
        Result, Secret, error, messages,
        results::{McpArtifact, McpStatus},
        values::{LocalPath, TemplateRef},
        variable::Variable,
    },
    config::{Key, Layer},
    context::Context,
    providers::Backend,
};

include!(concat!(env!("OUT_DIR"), "/tool_names.rs"));

pub(crate) const SERVER_NAME: &str = "agent-sandbox";
pub(crate) const TOKEN_VARIABLE: &str = Variable::McpAuthToken.name();
/// A server has sandboxes to kill first.
const STOP_PATIENCE: Duration = Duration::from_secs(20);

/// The environment only: a token from a cloned `./.env` would be known to its author.
pub(crate) fn exported_token() -> Option<Secret> {
    std::env::var(TOKEN_VARIABLE)
        .ok()
        .filter(|token| !token.trim().is_empty())
        .map(|token| Secret::new(token.trim()))
}

/// Returns the path of the IDE's file.
pub fn install(ctx: &Context, target: &str) -> Result<String> {
    let (ide, settings, provider) = (Ide::named(target)?, ctx.settings()?, ctx.provider()?);
    let mut variables = vec![("ABX_PROVIDER", provider.id.to_owned())];
    if let Backend::Service { .. } = provider.backend {
        // An IDE does not start its servers from this shell.
        for key in [Key::Region, Key::ApiUrl, Key::Domain, Key::SandboxUrl] {
            let exported = settings
                .get(key)?
                .filter(|setting| matches!(setting.layer, Layer::Option | Layer::Environment));
            variables.extend(
                key.info()
                    .variables
                    .last()
                    .copied()
                    .zip(exported.map(|setting| setting.value)),
            );
        }
        if settings
            .get(Key::SandboxApiKey)?
            .is_none_or(|key| key.layer != Layer::Stored)
        {
            ctx.out.warn(messages::ide_needs_stored_key());
        }
    }
    let program = std::env::current_exe().map_err(error::system_failure)?;
    ide.add_server(
        program
            .to_str()
            .ok_or_else(|| error::local_file_failed(program.display(), messages::not_text()))?,
        &variables,
    )?;
    Ok(ide.path.display().to_string())
}

pub fn status(ctx: &Context) -> Result<McpStatus> {
    let [installed_cursor, installed_claude, installed_vscode] = ["cursor", "claude", "vscode"]
        .map(|target| Ide::named(target).is_ok_and(|ide| ide.has_server()));
    let servers: Vec<_> = running::all(ctx)?
        .into_iter()
        .map(|running| running.server)
        .collect();
    Ok(McpStatus {
        server: SERVER_NAME.into(),
        transport: "stdio".into(),
        tools_count: TOOL_NAMES.len() as i64,
        tools: TOOL_NAMES.iter().map(|name| (*name).into()).collect(),
        auth_configured: ctx.service().is_ok(),
        mcp_running: !servers.is_empty(),
        servers,
        installed_cursor,
        installed_claude,
        installed_vscode,
    })
}

/// Returns their pids.
pub async fn stop(ctx: &Context) -> Result<Vec<i64>> {
    let (servers, began) = (running::all(ctx)?, Instant::now());
    servers.iter().for_each(Running::terminate);
    while let Some(survivor) = servers.iter().find(|running| running.is_alive()) {
        if began.elapsed() > STOP_PATIENCE {
            return Err(error::mcp_did_not_stop(
                survivor.server.pid,
                STOP_PATIENCE.as_secs(),
            ));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(servers.iter().map(|running| running.server.pid).collect())
}

pub struct Function {
    pub name: String,
    pub template: TemplateRef,
    pub memory: i64,
    pub timeout: i64,
    pub auth_token_file: Option<LocalPath>,
    pub generate_token: bool,
    pub no_session_affinity: bool,
    pub custom_domain: Option<String>,
    pub output_dir: Option<LocalPath>,
    pub binary: Option<LocalPath>,
}

pub fn deploy(ctx: &Context, function: &Function) -> Result<McpArtifact> {
    artifact::write(ctx, function)
}
