//! `mcp start`: a Model Context Protocol (MCP) server that offers sandboxes to AI agents as tools,
//! over stdio or HTTP. The generated command line calls [`start`].
//!
//! The `rmcp` crate handles the protocol on tasks of its own, which cannot borrow the [`Context`].
//! They send each tool call as a [`Job`] to the loop in [`start`], which runs it.

mod background;
mod guard;
mod http;
mod server;
mod stdio;
pub mod tools;

use std::sync::Arc;

use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};

use self::server::Server;
use crate::{
    base::{Result, Secret, messages, results::McpServer},
    context::Context,
    ops::{
        mcp::{
            exported_token,
            policy::{Policy, SandboxOptions},
            running::Entry,
            tools::{Caller, Client, Clients},
        },
        sandbox::{machine::Machine, network::Egress},
    },
    ui::signals::{Signals, interrupted},
};

/// The options of the HTTP transport.
pub struct Listening {
    pub host: String,
    pub port: i64,
    pub auth_token: Option<Secret>,
    pub max_clients: i64,
    pub idle_timeout: i64,
    /// Whether to offer only the protocol versions that have sessions.
    pub sessions_only: bool,
}

/// Work that a transport task sends to the main loop.
enum Job {
    Call {
        caller: Caller,
        name: String,
        arguments: Map<String, Value>,
        reply: oneshot::Sender<Result<Value>>,
    },
    /// Kills the sandboxes of a client whose session has ended. The sender is dropped once they are
    /// gone, which wakes whoever waits for that.
    Leave(Arc<Client>, oneshot::Sender<()>),
}

/// Serves until a signal arrives or the transport ends, and then kills the clients' sandboxes.
pub async fn start(
    ctx: &Context,
    options: SandboxOptions,
    machine: Machine,
    egress: Egress,
    http: bool,
    background: bool,
    mut listening: Listening,
) -> Result<()> {
    let provider = ctx.provider()?;
    let policy = Policy::new(ctx, options, machine, egress).await?;
    let template = policy.options.template.as_deref();
    let template = template.unwrap_or(provider.code_template).to_owned();
    listening.auth_token = listening.auth_token.or_else(exported_token);
    // Start even if the provider is unusable. An IDE shows the error of a tool call, but seldom
    // that of a server that failed to start.
    if let Err(cause) = ctx.service() {
        ctx.out.warn(cause.summary());
    }
    if background {
        return background::start(ctx, &policy, &listening).await;
    }
    let mut signals = Signals::listen()?;
    let (jobs, mut queue) = mpsc::unbounded_channel();
    let clients = Clients::new(template.clone(), policy);
    let mut record = McpServer {
        pid: std::process::id().into(),
        mode: "stdio".into(),
        provider: provider.id.into(),
        template,
        url: None,
        log: None,
    };
    let mut transport = if http {
        let (url, serve) = http::listen(ctx, listening, clients.clone(), jobs).await?;
        record.mode = "http".into();
        record.url = Some(url);
        tokio::spawn(serve)
    } else {
        ctx.out.leave_stdout_to_data();
        tokio::spawn(stdio::serve(Server {
            jobs,
            client: clients.admit(true),
            sessions_only: false,
        })?)
    };
    let _entry = Entry::add(ctx, &record).inspect_err(|cause| ctx.out.warn(cause));
    ctx.out.status(&messages::mcp_serving(
        record.url.as_deref().unwrap_or("stdio"),
        provider.id,
        &record.template,
    ));
    if http && ctx.out.is_json() {
        ctx.out.json(&record)?;
    }

    // `Clients` holds only weak references. Keep the transport's initial client alive here, or its
    // list of sandboxes would be dropped with the transport, before they are killed.
    let _initial_clients = clients.present();
    let mut running_jobs = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            _ = signals.next() => break,
            Some(job) = queue.recv() => running_jobs.push(run_job(ctx, job)),
            Some(()) = running_jobs.next() => {}
            _ = &mut transport => break,
        }
    }
    let present = clients.present();
    transport.abort();
    let leave = futures::future::join_all(present.iter().map(|client| client.leave(ctx)));
    tokio::select! {
        _ = futures::future::join(leave, running_jobs.count()) => Ok(()),
        number = signals.next() => Err(interrupted(number).with_exit(1)),
    }
}

async fn run_job(ctx: &Context, job: Job) {
    match job {
        Job::Call {
            caller,
            name,
            arguments,
            reply,
        } => {
            let _call_guard = caller.client.calls.read().await;
            if !caller.client.leaving.is_cancelled() {
                _ = reply.send(tools::call(ctx, &caller, &name, arguments).await);
            }
        }
        Job::Leave(client, _done) => client.leave(ctx).await,
    }
}
