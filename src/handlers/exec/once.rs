//! One command in a sandbox that is made for it.

use std::time::Duration;

use serde_json::json;

use super::{Terms, attend};
use crate::{
    base::{
        Result, messages,
        shell::quote,
        values::{Pairs, printable},
    },
    client::{LIFETIME, Sandbox},
    context::Context,
    handlers::terminal::{self, Screen},
    ops::{
        files::once::{FailedDownload, OnceOptions, Transfers, report_failure},
        sandbox::{
            lifecycle::{self, Lifecycle, Session},
            network::Egress,
        },
    },
    ui::signals::Signals,
};

/// Seconds that the sandbox is held at a time, and so the longest that it outlives abx.
const LEASE: i64 = 60;
/// Seconds that the sandbox stays after a download has failed. E2B's smallest plan allows no more.
const KEPT_AFTER_FAILURE: i64 = 3600;

pub async fn run(
    ctx: &Context,
    command: &[String],
    options: &OnceOptions,
    env: Pairs,
    egress: &Egress,
) -> Result<()> {
    let (screen, transfers) = (
        options.tty.then(|| Screen::find(ctx)).transpose()?,
        Transfers::pack(ctx, options)?,
    );
    if options.tty {
        ctx.require(crate::providers::Feature::Pty)?;
    }
    let (service, mut signals) = (ctx.service()?, Signals::listen()?);
    let (lease, lasting_env) = if options.keep {
        (LIFETIME, env.clone())
    } else {
        (LEASE, Pairs::new())
    };
    let lifecycle = Lifecycle {
        timeout: Some(lease),
        ..Lifecycle::default()
    };
    let request = lifecycle::request(&options.template, &lifecycle, &lasting_env)?;
    let sandbox = service
        .sandbox(&signals.shield(egress.create(ctx, request)).await?)?
        .as_user(options.user.as_deref());
    let visit = Visit {
        ctx,
        sandbox: &sandbox,
        options,
        transfers,
        screen,
    };
    let mut left_behind = Vec::new();
    let outcome = tokio::select! {
        outcome = visit.work(command, env, &mut signals, &mut left_behind) => outcome,
        never = lifecycle::keep_alive(ctx, &sandbox.id, lease) => match never {},
    };
    if !left_behind.is_empty() {
        // The sandbox may hold the only copy, so it stays even if its life cannot be extended.
        match signals
            .shield(lifecycle::connect_for(ctx, &sandbox.id, KEPT_AFTER_FAILURE))
            .await
        {
            Ok(_) => explain_recovery(ctx, &sandbox, &left_behind, KEPT_AFTER_FAILURE)?,
            Err(cause) => {
                ctx.out.warn(messages::renewal_failed(&sandbox.id, &cause));
                if !cause.has_status(404) {
                    explain_recovery(ctx, &sandbox, &left_behind, lease)?;
                }
            }
        }
        return outcome;
    }
    if options.keep {
        match signals.shield(lifecycle::connect(ctx, &sandbox.id)).await {
            Ok(_) if ctx.out.is_json() => {}
            Ok(_) => ctx
                .out
                .print_to_stderr(&messages::sandbox_kept(&sandbox.id, LIFETIME)),
            Err(cause) => ctx.out.warn(messages::renewal_failed(&sandbox.id, cause)),
        }
        return outcome;
    }
    if let Err(cause) = signals.shield(lifecycle::remove(ctx, &sandbox.id)).await {
        ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
    }
    outcome
}

/// Says how to fetch what was left behind. `--quiet` does not hide this, since it has the sandbox's id.
fn explain_recovery(
    ctx: &Context,
    sandbox: &Sandbox,
    left_behind: &[FailedDownload],
    seconds: i64,
) -> Result<()> {
    let abx = format!("abx --provider {}", ctx.provider()?.id);
    let download = |failed: &FailedDownload| {
        format!(
            "{abx} download {} {} {}",
            sandbox.id,
            quote(&failed.remote),
            quote(&failed.local.to_string())
        )
    };
    let mut commands: Vec<_> = left_behind.iter().map(download).collect();
    commands.push(format!("{abx} kill {}", sandbox.id));
    let message = messages::sandbox_kept_for_download(&sandbox.id, seconds);
    if ctx.out.is_json() {
        let id = sandbox.id.to_string();
        let note =
            json!({"level": "warning", "message": message, "sandbox_id": id, "commands": commands});
        ctx.out.print_to_stderr(&note.to_string());
    } else {
        ctx.out.print_to_stderr(&message);
        commands.iter().for_each(|command| {
            ctx.out
                .print_to_stderr(&format!("  {}", printable(command)))
        });
    }
    Ok(())
}

struct Visit<'a> {
    ctx: &'a Context,
    sandbox: &'a Sandbox,
    options: &'a OnceOptions,
    transfers: Transfers,
    screen: Option<Screen>,
}

impl Visit<'_> {
    /// Adds to `left_behind` the downloads that failed although the sandbox may have them.
    async fn work(
        &self,
        command: &[String],
        env: Pairs,
        signals: &mut Signals,
        left_behind: &mut Vec<FailedDownload>,
    ) -> Result<()> {
        let Self {
            ctx,
            sandbox,
            options,
            transfers,
            screen,
        } = self;
        signals.check()?;
        let cwd = signals
            .race(transfers.deliver(ctx, sandbox, options.cwd.as_deref()))
            .await?;
        let session = Session {
            user: None,
            cwd: cwd.clone(),
            env,
        };
        let timeout = options
            .timeout
            .map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
        let terms = Terms {
            timeout,
            names_sandbox: options.keep,
        };
        let status = match screen {
            Some(screen) => {
                terminal::run_command(ctx, *screen, sandbox, command, session, timeout, signals)
                    .await
            }
            None => attend(ctx, sandbox, command, &session, terms, signals).await,
        };
        // A command whose connection or output was lost may still have made its files.
        if status.is_err() && signals.has_arrived() {
            return status.map(drop);
        }
        for failed in signals
            .race(transfers.collect(ctx, sandbox, cwd.as_deref()))
            .await?
        {
            if status.is_ok() || !failed.is_absent() {
                report_failure(ctx, &failed.error)?;
            }
            // A reader of `--download PATH:-` that has left wants no more of it.
            if !failed.is_absent() && !failed.error.silent {
                left_behind.push(failed);
            }
        }
        // The command's failure is the likely cause of a file that is missing.
        let status = status?;
        if status != 0 {
            ctx.out.set_exit(status);
        }
        Ok(())
    }
}
