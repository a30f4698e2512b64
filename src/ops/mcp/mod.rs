//! The operations behind `mcp install`, `status`, `stop` and `deploy`, which the generated command
//! line calls. They manage abx's Model Context Protocol (MCP) server, which offers sandboxes to AI
//! agents as tools. The server itself, `mcp start`, is in `handlers::mcp`.

mod artifact;
mod binary;
mod codex;
mod ide;
pub mod policy;
pub(crate) mod running;
pub mod tools;

use std::time::{Duration, Instant};

use self::{
    ide::Ide,
    policy::{Policy, SandboxOptions},
    running::Running,
};
use crate::{
    base::{
        Result, Secret, error, messages,
        results::{McpArtifact, McpStatus},
        values::{LocalPath, TemplateRef},
        variable::Variable,
    },
    config::{Key, Layer},
    context::Context,
    ops::sandbox::{machine::Machine, network::Egress},
    providers::Backend,
};

include!(concat!(env!("OUT_DIR"), "/tool_names.rs"));

pub(crate) const SERVER_NAME: &str = "agent-sandbox";
pub(crate) const TOKEN_VARIABLE: &str = Variable::McpAuthToken.name();
/// How long `mcp stop` waits. A server kills its sandboxes before it exits, which takes time.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

/// Returns the server's bearer token from the process environment. `./.env` is not read, because
/// the author of a cloned repository would know a token that came from there.
pub(crate) fn exported_token() -> Option<Secret> {
    std::env::var(TOKEN_VARIABLE)
        .ok()
        .filter(|token| !token.trim().is_empty())
        .map(|token| Secret::new(token.trim()))
}

/// Adds the server to an IDE's configuration file, and returns that file's path.
pub async fn install(
    ctx: &Context,
    target: &str,
    options: SandboxOptions,
    machine: Machine,
    egress: Egress,
) -> Result<String> {
    let ide = Ide::named(target)?;
    let policy = Policy::new(ctx, options, machine, egress).await?;
    if policy.has_secrets() {
        ctx.out.warn(messages::ide_needs_stored_secret());
    }
    let settings = ctx.settings()?;
    let provider = ctx.provider()?;
    let mut variables = vec![("ABX_PROVIDER", provider.id.to_owned())];
    let is_service = matches!(provider.backend, Backend::Service { .. });
    let of_service = [Key::Region, Key::ApiUrl, Key::Domain, Key::SandboxUrl];
    let keys = of_service.into_iter().filter(|_| is_service);
    // An IDE does not inherit this shell's variables or options, so copy the settings that came from
    // them into the server's entry.
    for key in keys.chain([Key::DockerRuntime]) {
        let exported = settings
            .get(key)?
            .filter(|setting| matches!(setting.layer, Layer::Option | Layer::Environment));
        let variable = key.info().variables.last().copied();
        variables.extend(variable.zip(exported.map(|setting| setting.value)));
    }
    if is_service
        && settings
            .get(Key::SandboxApiKey)?
            .is_none_or(|key| key.layer != Layer::Stored)
    {
        ctx.out.warn(messages::ide_needs_stored_key());
    }
    let program = std::env::current_exe().map_err(error::system_failure)?;
    ide.add_server(
        program
            .to_str()
            .ok_or_else(|| error::local_file_failed(program.display(), messages::not_text()))?,
        &policy,
        &variables,
    )?;
    Ok(ide.path.display().to_string())
}

pub fn status(ctx: &Context) -> Result<McpStatus> {
    let is_installed = |target| Ide::named(target).is_ok_and(|ide| ide.has_server());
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
        installed_cursor: is_installed("cursor"),
        installed_claude: is_installed("claude"),
        installed_vscode: is_installed("vscode"),
        installed_claude_code: is_installed("claude-code"),
        installed_codex: is_installed("codex"),
        installed_gemini: is_installed("gemini"),
        installed_qwen: is_installed("qwen"),
    })
}

/// Sends SIGTERM to every running server, waits for them to exit, and returns their pids.
pub async fn stop(ctx: &Context) -> Result<Vec<i64>> {
    let servers = running::all(ctx)?;
    let started = Instant::now();
    servers.iter().for_each(Running::terminate);
    while let Some(survivor) = servers.iter().find(|running| running.is_alive()) {
        if started.elapsed() > STOP_TIMEOUT {
            return Err(error::mcp_did_not_stop(
                survivor.server.pid,
                STOP_TIMEOUT.as_secs(),
            ));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(servers.iter().map(|running| running.server.pid).collect())
}

/// The options of `mcp deploy`, which describe the serverless function that will run the server.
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

/// Writes a project from which the server can be deployed. It uploads nothing.
pub fn deploy(ctx: &Context, function: &Function) -> Result<McpArtifact> {
    artifact::write(ctx, function)
}
