//! One command in a sandbox that is made for it.

use std::time::Duration;

use super::{Terms, attend};
use crate::{
    Result,
    cli::{Context, signals::Signals},
    client::{LIFETIME, Sandbox},
    handlers::terminal::{self, Screen},
    ops::{
        egress::Egress,
        errand::{Errand, Luggage},
        sandboxes::{self, Lifecycle, Session},
    },
    say,
    values::Pairs,
};

/// Seconds that the sandbox is held at a time, and so the longest that it outlives abx.
const LEASE: i64 = 60;

pub async fn run(ctx: &Context, command: &[String], errand: &Errand, env: Pairs, egress: &Egress) -> Result<()> {
    let (screen, luggage) = (errand.tty.then(|| Screen::find(ctx)).transpose()?, Luggage::pack(ctx, errand)?);
    if errand.tty {
        ctx.require(crate::provider::Feature::Pty)?;
    }
    let (service, mut signals) = (ctx.service()?, Signals::listen()?);
    let (lease, lasting_env) = if errand.keep { (LIFETIME, env.clone()) } else { (LEASE, Pairs::new()) };
    let lifecycle = Lifecycle { timeout: Some(lease), ..Lifecycle::default() };
    let request = sandboxes::request(&errand.template, &lifecycle, &lasting_env)?;
    let sandbox = service.sandbox(&signals.shield(egress.create(ctx, request)).await?)?.as_user(errand.user.as_deref());
    let visit = Visit { ctx, sandbox: &sandbox, errand, luggage, screen };
    let outcome = tokio::select! {
        outcome = visit.work(command, env, &mut signals) => outcome,
        never = sandboxes::keep_alive(ctx, &sandbox.id, lease) => match never {},
    };
    if errand.keep {
        match signals.shield(sandboxes::connect(ctx, &sandbox.id)).await {
            Ok(_) if ctx.out.is_json() => {}
            Ok(_) => ctx.out.note(&say::sandbox_kept(&sandbox.id, LIFETIME)),
            Err(cause) => ctx.out.warn(say::renewal_failed(&sandbox.id, cause)),
        }
        return outcome;
    }
    if let Err(cause) = signals.shield(sandboxes::remove(ctx, &sandbox.id)).await {
        ctx.out.warn(say::removal_failed(&sandbox.id, cause));
    }
    outcome
}

struct Visit<'a> {
    ctx: &'a Context,
    sandbox: &'a Sandbox,
    errand: &'a Errand,
    luggage: Luggage,
    screen: Option<Screen>,
}

impl Visit<'_> {
    async fn work(&self, command: &[String], env: Pairs, signals: &mut Signals) -> Result<()> {
        let Self { ctx, sandbox, errand, luggage, screen } = self;
        signals.check()?;
        let cwd = signals.race(luggage.deliver(ctx, sandbox, errand.cwd.as_deref())).await?;
        let session = Session { user: None, cwd: cwd.clone(), env };
        let timeout = errand.timeout.map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
        let terms = Terms { timeout, names_sandbox: errand.keep };
        let status = match screen {
            Some(screen) => terminal::run_command(ctx, *screen, sandbox, command, session, timeout, signals).await?,
            None => attend(ctx, sandbox, command, &session, terms, signals).await?,
        };
        for failure in signals.race(async { Ok(luggage.collect(ctx, sandbox, cwd.as_deref()).await) }).await? {
            ctx.out.fail_part(&failure);
            if ctx.out.is_json() {
                ctx.out.note(&crate::values::to_json(&failure.to_failure())?.to_string());
            }
        }
        // The command's failure is the likely cause of a file that is missing.
        if status != 0 {
            ctx.out.set_exit(status);
        }
        Ok(())
    }
}
