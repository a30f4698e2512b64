//! `abx once`: creates a sandbox, uploads files, runs one command, downloads files and removes the
//! sandbox. The sandbox stays if `--keep` was given or if a download failed. The `once` handler in
//! the parent module calls [`run`].

use std::time::Duration;

use futures::FutureExt;
use serde_json::json;

use super::{RunOptions, run_attached};
use crate::{
    base::{
        Result, Timestamp, messages,
        shell::quote,
        values::{Pairs, printable},
    },
    client::{LIFETIME, Sandbox},
    context::Context,
    handlers::terminal::{self, Screen},
    ops::{
        files::once::{OnceOptions, Transfers, report_failure},
        sandbox::{
            lifecycle::{self, Lifecycle, Session},
            machine::Machine,
            network::{
                Egress,
                log::{Remedy, warn_of_refusals},
            },
            volumes,
        },
        workspace::once::OnceWorkspace,
    },
    ui::signals::Signals,
};

/// The lifetime that each renewal gives the sandbox, and so the longest that it can outlive abx.
const LEASE_SECONDS: i64 = 60;
/// How long the sandbox is kept after a download has failed. E2B's smallest plan allows no more.
const RECOVERY_SECONDS: i64 = 3600;

pub async fn run(
    ctx: &Context,
    command: &[String],
    options: &OnceOptions,
    env: Pairs,
    machine: &Machine,
    egress: &Egress,
    workspace: Option<OnceWorkspace>,
) -> Result<()> {
    let screen = options.tty.then(|| Screen::find(ctx)).transpose()?;
    let transfers = Transfers::plan(ctx, options)?;
    if options.tty {
        ctx.require(crate::providers::Feature::Pty)?;
    }
    let env = egress.withhold_secrets(ctx, env)?;
    let service = ctx.service()?;
    let mut signals = Signals::listen()?;
    let (lease, sandbox_env) = if options.keep {
        (LIFETIME, env.clone())
    } else {
        (LEASE_SECONDS, Pairs::new())
    };
    let lifecycle = Lifecycle {
        timeout: Some(lease),
        ..Lifecycle::default()
    };
    let mut request = lifecycle::request(&options.template, &lifecycle, &sandbox_env)?;
    if let Some(workspace) = &workspace {
        request
            .metadata
            .get_or_insert_default()
            .extend([workspace.metadata()]);
    }
    request.abx_machine = machine.request(ctx)?;
    let volumes = volumes::parse(ctx, &machine.volume)?;
    signals
        .race(volumes::add_to_request(ctx, &volumes, &mut request))
        .await?;
    let created = signals.shield(egress.create(ctx, request)).await?;
    machine.warn_of_weak_limits(ctx, &created).await;
    let sandbox = service.sandbox(&created)?.as_user(options.user.as_deref());
    let mut once_run = OnceRun {
        ctx,
        sandbox: &sandbox,
        options,
        transfers,
        screen,
        workspace,
    };
    let mut retries = Vec::new();
    let outcome = tokio::select! {
        outcome = once_run.execute(command, env, &mut signals, &mut retries) => outcome,
        never = lifecycle::keep_alive(ctx, &sandbox.id, lease) => match never {},
    };
    if let Some(workspace) = &mut once_run.workspace
        && (options.keep || !retries.is_empty())
    {
        workspace.keep();
    }
    if !retries.is_empty() {
        // The sandbox may hold the only copy of the files, so keep it even if its lifetime cannot
        // be extended.
        match signals
            .shield(lifecycle::connect_for(ctx, &sandbox.id, RECOVERY_SECONDS))
            .await
        {
            Ok(_) => explain_recovery(ctx, &sandbox, &retries, RECOVERY_SECONDS)?,
            Err(cause) => {
                ctx.out.warn(messages::renewal_failed(&sandbox.id, &cause));
                if !cause.has_status(404) {
                    explain_recovery(ctx, &sandbox, &retries, lease)?;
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

/// Prints the commands that retry what could not be fetched, and then kill the sandbox. `--quiet` does
/// not hide them, because the user needs the sandbox's id.
fn explain_recovery(
    ctx: &Context,
    sandbox: &Sandbox,
    retries: &[String],
    seconds: i64,
) -> Result<()> {
    let abx = format!("abx --provider {}", ctx.provider()?.id);
    let mut commands: Vec<_> = retries
        .iter()
        .map(|retry| format!("{abx} {retry}"))
        .collect();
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

/// The part of `once` that runs while the sandbox exists.
struct OnceRun<'a> {
    ctx: &'a Context,
    sandbox: &'a Sandbox,
    options: &'a OnceOptions,
    transfers: Transfers,
    screen: Option<Screen>,
    workspace: Option<OnceWorkspace>,
}

impl OnceRun<'_> {
    /// Uploads, runs the command, and downloads. Adds to `retries` the arguments of an abx command
    /// for each thing that could not be fetched although the sandbox may have it.
    async fn execute(
        &mut self,
        command: &[String],
        env: Pairs,
        signals: &mut Signals,
        retries: &mut Vec<String>,
    ) -> Result<()> {
        let Self {
            ctx,
            sandbox,
            options,
            transfers,
            screen,
            workspace,
        } = self;
        signals.check()?;
        let mut cwd = options.cwd.clone();
        if let Some(workspace) = workspace {
            let send = workspace.send(ctx, sandbox, options.user.as_deref(), cwd.as_deref());
            cwd = Some(signals.race(send).await?);
        }
        let cwd = signals
            .race(transfers.upload(ctx, sandbox, cwd.as_deref()))
            .await?;
        let session = Session {
            user: None,
            cwd: cwd.clone(),
            env,
        };
        let timeout = options
            .timeout
            .map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
        let run_options = RunOptions {
            timeout,
            reports_sandbox_id: options.keep,
        };
        let status = match screen {
            Some(screen) => {
                terminal::run_command(ctx, *screen, sandbox, command, session, timeout, signals)
                    .await
            }
            None => run_attached(ctx, sandbox, command, &session, run_options, signals).await,
        };
        // Skip the downloads only after a signal. A command whose connection or output was lost may
        // still have written its files.
        if status.is_err() && signals.has_arrived() {
            return status.map(drop);
        }
        if let Some(workspace) = workspace
            && let Err(failure) = signals.race(workspace.bring_back(ctx, sandbox)).await
        {
            retries.push(format!(
                "apply {} {}",
                sandbox.id,
                workspace.branch_option()
            ));
            if signals.has_arrived() {
                return Err(failure);
            }
            report_failure(ctx, &failure)?;
        }
        for failed in signals
            .race(transfers.download(ctx, sandbox, cwd.as_deref()))
            .await?
        {
            if status.is_ok() || !failed.is_absent() {
                report_failure(ctx, &failed.error)?;
            }
            // A silent error means that the reader of `--download PATH:-` has closed the pipe. It
            // wants no more data, so there is nothing to recover.
            if !failed.is_absent() && !failed.error.silent {
                let remote = quote(&failed.remote);
                let local = failed.local.to_string();
                retries.push(format!(
                    "download {} {remote} {}",
                    sandbox.id,
                    quote(&local)
                ));
            }
        }
        // The command's error or failing status takes precedence over a missing file, because it is
        // the likely cause.
        let status = status?;
        if status != 0 {
            let remedy = if options.keep {
                Remedy::Command
            } else {
                Remedy::Option
            };
            signals
                .race(warn_of_refusals(ctx, sandbox, Timestamp::default(), remedy).map(Ok))
                .await
                .unwrap_or_default();
            ctx.out.set_exit(status);
        }
        Ok(())
    }
}
