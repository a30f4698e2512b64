//! `mcp start`. rmcp speaks the protocol, on tasks of its own. The tools run here, where the
//! context is, and are sent as jobs.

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
    base::{Result, Secret, messages, results::McpServer, values::TemplateRef},
    context::Context,
    ops::mcp::{
        exported_token,
        running::Entry,
        tools::{Caller, Client, Clients},
    },
    ui::signals::{Signals, interrupted},
};

pub struct Listening {
    pub host: String,
    pub port: i64,
    pub auth_token: Option<Secret>,
    pub max_clients: i64,
    pub idle_timeout: i64,
    pub sessions_only: bool,
}

enum Job {
    Call {
        caller: Caller,
        name: String,
        arguments: Map<String, Value>,
        reply: oneshot::Sender<Result<Value>>,
    },
    /// The sender is dropped once its sandboxes are gone.
    Leave(Arc<Client>, oneshot::Sender<()>),
}

pub async fn start(
    ctx: &Context,
    template: Option<TemplateRef>,
    http: bool,
    background: bool,
    mut listening: Listening,
) -> Result<()> {
    let provider = ctx.provider()?;
    let template = template.map_or(provider.code_template.into(), |template| {
        template.to_string()
    });
    listening.auth_token = listening.auth_token.or_else(exported_token);
    // An IDE shows a tool's error, and seldom a server's, so it starts all the same.
    if let Err(lack) = ctx.service() {
        ctx.out.warn(lack.summary());
    }
    if background {
        return background::start(ctx, &template, &listening).await;
    }
    let (mut signals, (jobs, mut queue), clients) = (
        Signals::listen()?,
        mpsc::unbounded_channel(),
        Clients::new(template.clone()),
    );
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
        (record.mode, record.url) = ("http".into(), Some(url));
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

    // Held here, since a client that nothing else holds would take its list of sandboxes along.
    let (_first, mut working) = (clients.present(), FuturesUnordered::new());
    loop {
        tokio::select! {
            biased;
            _ = signals.next() => break,
            Some(job) = queue.recv() => working.push(work(ctx, job)),
            Some(()) = working.next() => {}
            _ = &mut transport => break,
        }
    }
    let present = clients.present();
    transport.abort();
    let leave = futures::future::join_all(present.iter().map(|client| client.leave(ctx)));
    tokio::select! {
        _ = futures::future::join(leave, working.count()) => Ok(()),
        number = signals.next() => Err(interrupted(number).with_exit(1)),
    }
}

async fn work(ctx: &Context, job: Job) {
    match job {
        Job::Call {
            caller,
            name,
            arguments,
            reply,
        } => {
            let _turn = caller.client.calls.read().await;
            if !caller.client.leaving.is_cancelled() {
                _ = reply.send(tools::call(ctx, &caller, &name, arguments).await);
            }
        }
        Job::Leave(client, _done) => client.leave(ctx).await,
    }
}
