//! The operations behind the tools that abx's MCP (Model Context Protocol) server offers to AI
//! agents. `spec/commands/mcp-tools.yaml` declares the tools, and generated code calls these
//! functions by name. Where `sandbox_id` is `None`, a tool uses the calling client's default
//! sandbox.

mod cells;
pub mod changes;
mod clients;
pub mod copies;
mod excerpt;
mod execution;
mod images;
pub mod jobs;

use base64::{Engine, prelude::BASE64_STANDARD};

pub use self::clients::{Caller, Client, Clients};
use self::excerpt::Excerpt;
use crate::{
    base::{
        Result,
        error::{self, Code},
        messages,
        results::{
            SandboxState, ToolContent, ToolFile, ToolFiles, ToolKilled, ToolListed, ToolRun,
            ToolSandbox, ToolSandboxes, ToolUrl, ToolWritten,
        },
        values::{Pairs, RemotePath, SandboxRef, TemplateRef},
    },
    client::{ENVD_PORT, about_path},
    context::Context,
    ops::{files, sandbox::lifecycle},
};

const TEXT_BYTES_PER_END: usize = 128 << 10;
const MAX_BINARY_BYTES: usize = 4 << 20;
/// The largest text file that `read_file` accepts. Only its two ends are returned, but all of it is
/// downloaded to reach the end.
const MAX_TEXT_BYTES: usize = 256 << 20;
const IMAGE_SIGNATURE_BYTES: usize = 12;
const MAX_ENTRIES: usize = 1000;

/// Creates a sandbox and makes it the client's default.
pub async fn create_sandbox(
    ctx: &Context,
    caller: &Caller,
    template: Option<TemplateRef>,
    timeout: i64,
    envs: &Pairs,
) -> Result<ToolSandbox> {
    let sandbox = caller
        .client
        .create(ctx, template.as_deref(), timeout, envs)
        .await?;
    caller.client.make_default(&sandbox.id).await;
    let url = ctx
        .service()?
        .public_url(&sandbox, ENVD_PORT)?
        .unwrap_or(format!("{}://{}", ctx.provider()?.id, sandbox.id));
    Ok(ToolSandbox {
        sandbox_id: sandbox.id.to_string(),
        status: "running".into(),
        url,
    })
}

pub async fn run_code(
    ctx: &Context,
    caller: &Caller,
    code: &str,
    language: &str,
    timeout: i64,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolRun> {
    caller
        .with_sandbox_or_temporary(ctx, sandbox_id, async |sandbox| {
            cells::run(ctx, caller, sandbox, code, language, timeout).await
        })
        .await
        .map(with_notice)
}

/// The arguments of `run_command` that say how to run it.
pub struct RunOptions {
    pub cwd: Option<String>,
    pub user: Option<String>,
    pub background: bool,
    pub timeout: i64,
}

pub async fn run_command(
    ctx: &Context,
    caller: &Caller,
    command: String,
    options: RunOptions,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolRun> {
    if options.background && sandbox_id.is_none() && !caller.client.has_session {
        return Err(error::no_default_sandbox());
    }
    caller
        .with_sandbox_or_temporary(ctx, sandbox_id, async |sandbox| {
            let client = &caller.client;
            let cwd = options.cwd.map(|cwd| client.path_in(&sandbox.id, &cwd));
            let session = lifecycle::Session {
                user: options.user,
                cwd: cwd.or_else(|| client.workspace(&sandbox.id)),
                env: Pairs::new(),
            };
            if options.background {
                jobs::start(ctx, sandbox, command, session).await
            } else {
                execution::run_line(caller, sandbox, command, session, options.timeout).await
            }
        })
        .await
        .map(with_notice)
}

/// Puts the notice about the sandbox in front of any notice that the run already has.
fn with_notice((run, notice): (ToolRun, Option<String>)) -> ToolRun {
    ToolRun {
        notice: notice
            .into_iter()
            .chain(run.notice)
            .reduce(|first, second| format!("{first} {second}")),
        ..run
    }
}

/// Returns a file's contents. Long text loses its middle; base64 is returned whole or refused. An
/// image that is read as UTF-8, which is the default, is attached as an image.
pub async fn read_file(
    ctx: &Context,
    caller: &Caller,
    path: &RemotePath,
    encoding: &str,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolContent> {
    let (bytes_per_end, max_bytes) = if encoding == "base64" {
        (MAX_BINARY_BYTES, MAX_BINARY_BYTES)
    } else {
        (TEXT_BYTES_PER_END, MAX_TEXT_BYTES)
    };
    let read = caller.with_sandbox(ctx, sandbox_id, async |sandbox| {
        let path = &caller.client.path_in(&sandbox.id, path);
        let mut download = sandbox.read_file(path).await.map_err(about_path(path))?;
        let mut excerpt = Excerpt::new(bytes_per_end);
        // The file's first bytes, and all of them if it is an image.
        let mut start = Vec::new();
        let image_type = |start: &[u8]| images::mime_type(start).filter(|_| encoding == "utf-8");
        while let Some(chunk) = download.chunk().await? {
            if start.len() < IMAGE_SIGNATURE_BYTES || image_type(&start).is_some() {
                start.extend_from_slice(&chunk);
            }
            if start.len() > images::MAX_BYTES && image_type(&start).is_some() {
                return Err(error::file_too_large_for_tool(
                    path,
                    images::MAX_BYTES >> 20,
                ));
            }
            excerpt.add(&chunk);
            if excerpt.length > max_bytes {
                return Err(error::file_too_large_for_tool(path, max_bytes >> 20));
            }
        }
        if let Some(kind) = image_type(&start) {
            caller.images.attach(start);
            return Ok((messages::file_is_an_image(kind), None));
        }
        let truncated = excerpt.is_cut().then_some(true);
        let bytes = excerpt.into_bytes();
        let content = match encoding {
            "base64" => BASE64_STANDARD.encode(bytes),
            "latin-1" => bytes.into_iter().map(char::from).collect(),
            _ => String::from_utf8(bytes).map_err(|_| error::file_is_binary(path))?,
        };
        Ok((content, truncated))
    });
    read.await
        .map(|((content, truncated), notice)| ToolContent {
            content,
            truncated,
            notice,
        })
}

pub async fn write_file(
    ctx: &Context,
    caller: &Caller,
    path: &RemotePath,
    content: String,
    encoding: &str,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolWritten> {
    let bytes = match encoding {
        "base64" => BASE64_STANDARD
            .decode(content.replace(['\n', '\r'], ""))
            .map_err(|cause| error::tool_argument_invalid("content", cause))?,
        _ => content.into_bytes(),
    };
    let bytes_written = bytes.len() as i64;
    // Finish the write even if the call is cancelled. envd, the daemon in the sandbox, writes in
    // place, so stopping halfway would lose both the old and the new contents.
    let written = caller.with_sandbox_uncancelled(ctx, sandbox_id, async |sandbox| {
        let path = &caller.client.path_in(&sandbox.id, path);
        sandbox
            .write_bytes(path, bytes)
            .await
            .map_err(about_path(path))
    });
    written.await.map(|((), notice)| ToolWritten {
        success: true,
        bytes_written,
        notice,
    })
}

pub async fn list_files(
    ctx: &Context,
    caller: &Caller,
    path: &RemotePath,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolFiles> {
    let (entries, notice) = caller
        .with_sandbox(ctx, sandbox_id, async |sandbox| {
            let path = caller.client.path_in(&sandbox.id, path);
            let invalid = |problem| error::tool_argument_invalid("path", problem);
            files::entries(sandbox, &path.parse::<RemotePath>().map_err(invalid)?).await
        })
        .await?;
    let truncated = (entries.len() > MAX_ENTRIES).then_some(true);
    let files = entries.into_iter().take(MAX_ENTRIES);
    let files = files.map(|entry| ToolFile {
        type_: files::kind(&entry),
        size: entry.size,
        name: entry.name,
        path: entry.path,
    });
    Ok(ToolFiles {
        files: files.collect(),
        truncated,
        notice,
    })
}

pub async fn kill_sandbox(
    ctx: &Context,
    caller: &Caller,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolKilled> {
    let Some(id) = sandbox_id.or(caller.client.default_id().await) else {
        return Ok(ToolKilled {
            success: false,
            sandbox_id: None,
            error: Some(messages::nothing_to_kill()),
        });
    };
    let id = caller.client.resolve(ctx, id).await?;
    caller.client.kill(ctx, &id).await?;
    Ok(ToolKilled {
        success: true,
        sandbox_id: Some(id.to_string()),
        error: None,
    })
}

pub async fn list_sandboxes(ctx: &Context, caller: &Caller) -> Result<ToolSandboxes> {
    let default = caller.client.default_id().await;
    let mut sandboxes = Vec::new();
    for id in caller.client.ids() {
        match lifecycle::describe(ctx, &id).await {
            Err(error) if error.code == Code::SandboxNotFound => {}
            found => sandboxes.push((found?, Some(&id) == default.as_ref())),
        }
    }
    sandboxes.sort_by_key(|(detail, _)| detail.started_at);
    let sandboxes = sandboxes.into_iter().map(|(detail, default)| ToolListed {
        sandbox_id: detail.sandbox_id,
        template: detail.alias.or(detail.template_id).unwrap_or_default(),
        status: detail.state.unwrap_or(SandboxState::Running).to_string(),
        expires_at: detail.end_at.unwrap_or_default(),
        default,
    });
    Ok(ToolSandboxes {
        sandboxes: sandboxes.collect(),
        notice: (!caller.client.has_session).then(messages::nothing_is_listed),
    })
}

/// Returns the port's public URL, or a locally forwarded one if the provider has none.
pub async fn get_url(
    ctx: &Context,
    caller: &Caller,
    port: i64,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolUrl> {
    let found = caller.with_sandbox(ctx, sandbox_id, async |sandbox| {
        match ctx.service()?.public_url(sandbox, port as u16)? {
            Some(url) => Ok((url, None)),
            None => Ok((
                caller.client.forward(ctx, &sandbox.id, port as u16).await?,
                Some(messages::url_is_local()),
            )),
        }
    });
    found.await.map(|((url, local_notice), notice)| ToolUrl {
        url,
        notice: notice.or(local_notice),
    })
}
