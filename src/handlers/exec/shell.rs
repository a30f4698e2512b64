//! `abx shell`: runs a command or a shell in an existing sandbox, starting in its workspace. It has
//! a terminal whenever abx has one, which `exec` never does because the E2B CLI's does not.

use std::time::Duration;

use futures::FutureExt;

use super::{RunOptions, run_attached};
use crate::{
    base::{
        Result, Timestamp,
        values::{Pairs, SandboxRef},
    },
    client::LIFETIME,
    context::Context,
    handlers::terminal::{self, Screen},
    ops::{
        sandbox::{
            lifecycle::{self, Session},
            network::log::{Remedy, warn_of_refusals},
            variables::Variables,
        },
        workspace,
    },
    providers::Feature,
    ui::signals::Signals,
};

/// The options of `abx shell`.
#[derive(Default)]
pub struct ShellOptions {
    pub cwd: Option<String>,
    pub user: Option<String>,
    pub timeout: Option<i64>,
    pub tty: bool,
}

pub async fn run(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    options: ShellOptions,
    variables: Variables,
) -> Result<()> {
    attach(ctx, sandbox, command, options, variables.read(ctx)?).await
}

/// Runs the command with abx's terminal or streams, and sets abx's exit status.
pub(super) async fn attach(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    options: ShellOptions,
    env: Pairs,
) -> Result<()> {
    let screen = if options.tty {
        ctx.require(Feature::Pty)?;
        Some(Screen::find(ctx)?)
    } else {
        // A caller that wants JSON wants the output in it.
        let may_have_one = ctx.provider()?.has(Feature::Pty) && !ctx.out.is_json();
        Screen::find(ctx).ok().filter(|_| may_have_one)
    };
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let session = Session {
        cwd: workspace::start_directory(ctx, &sandbox, options.cwd).await?,
        user: options.user,
        env,
    };
    let default_command = match screen {
        Some(_) => ["exec bash -i".to_owned()],
        None => ["exec bash".to_owned()],
    };
    let command = match command {
        [] => &default_command,
        given => given,
    };
    let timeout = options
        .timeout
        .map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
    let began = Timestamp::now();
    let signals = &mut Signals::listen()?;
    let run = async {
        match screen {
            Some(screen) => {
                terminal::run_command(ctx, screen, &sandbox, command, session, timeout, signals)
                    .await
            }
            None => {
                let options = RunOptions {
                    timeout,
                    ..RunOptions::default()
                };
                run_attached(ctx, &sandbox, command, &session, options, signals).await
            }
        }
    };
    let status = tokio::select! {
        status = run => status?,
        never = lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME) => match never {},
    };
    if status != 0 {
        let warn = warn_of_refusals(ctx, &sandbox, began, Remedy::Command);
        signals.race(warn.map(Ok)).await.unwrap_or_default();
    }
    ctx.out.set_exit(status);
    Ok(())
}
