//! `mcp start --background`: runs abx again as a detached HTTP server that logs to a file, and
//! waits until it is listening. Secrets go to the child in its environment, so that they do not
//! appear in the process list.

use std::{
    io::{Read, Seek, SeekFrom},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use super::{Listening, http};
use crate::{
    base::{Result, error, local_error, messages, results::McpServer},
    context::Context,
    ops::mcp::{TOKEN_VARIABLE, policy::Policy, running},
    os::private_files,
};

const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Starts the server and prints its URL. If the server exits instead, the error quotes its log.
pub(super) async fn start(ctx: &Context, policy: &Policy, listening: &Listening) -> Result<()> {
    http::check_exposure(listening)?;
    let Listening {
        host,
        port,
        auth_token,
        max_clients,
        idle_timeout,
        sessions_only,
    } = listening;
    let directory = running::directory(ctx)?;
    let path = directory.join("mcp-server.log");
    let opened = private_files::directory(&directory).and_then(|()| {
        private_files::file()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
    });
    let mut log = opened.map_err(local_error(&path))?;
    let log_offset = log.seek(SeekFrom::End(0)).map_err(local_error(&path))?;

    let policy_words = policy.merged_into(Vec::new())?;
    let spawn = || {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["mcp", "start", "--http", "--no-color"])
            .args(sessions_only.then_some("--sessions-only"));
        command.args(&policy_words);
        command.args([format!("--host={host}"), format!("--port={port}")]);
        command.args([
            format!("--max-clients={max_clients}"),
            format!("--idle-timeout={idle_timeout}"),
        ]);
        command.envs(
            auth_token
                .as_ref()
                .map(|token| (TOKEN_VARIABLE, token.expose_and_redact_later())),
        );
        ctx.pass_options(&mut command);
        #[cfg(unix)]
        {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            crate::os::process_state::make_stoppable(&mut command);
            crate::os::process_state::withhold_descriptors();
        }
        #[cfg(windows)]
        crate::os::windows::detach(&mut command);
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
    };
    let mut child = spawn().map_err(error::system_failure)?;
    let started = Instant::now();
    // Wait for the server's record in the runtime directory. It is written only after the port is
    // bound, so it shows that the server is ready.
    let server = loop {
        if let Some(entry) = running::all(ctx)?
            .into_iter()
            .find(|entry| entry.server.pid == i64::from(child.id()))
        {
            break McpServer {
                log: Some(path.display().to_string()),
                ..entry.server
            };
        }
        if started.elapsed() > START_TIMEOUT {
            _ = child.kill();
        }
        if let Some(status) = child.try_wait().map_err(error::system_failure)? {
            let mut log_text = String::new();
            _ = log
                .seek(SeekFrom::Start(log_offset))
                .and_then(|_| log.take(2000).read_to_string(&mut log_text));
            return Err(error::mcp_did_not_start(status, path.display())
                .quoting(log_text.lines().map(Into::into)));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    };
    if auth_token.is_none() {
        ctx.out.warn(messages::mcp_has_no_token());
    }
    ctx.out
        .status(&messages::mcp_detached(server.pid, path.display()));
    if ctx.out.is_json() {
        ctx.out.json(&server)
    } else {
        ctx.out.print(&server.url.unwrap_or_default())
    }
}
