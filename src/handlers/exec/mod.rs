//! `exec`, `once` and `job logs`: a remote command joined to our standard streams, signals and exit status.

mod input;
mod job_log;
mod once;
mod output;

use std::time::{Duration, Instant};

use futures::FutureExt;

use self::output::Sink;
use crate::{
    base::{Error, Result, messages, results::Started, shell::command_line, values::SandboxRef},
    client::{
        LIFETIME, Sandbox,
        envd::process::Signal,
        process::{Event, Running},
    },
    context::Context,
    ops::{
        files::once::OnceOptions,
        sandbox::{
            jobs::JobRef,
            lifecycle::{self, Session},
            network::Egress,
            process_tree::{ProcessTree, Stdin, TIMED_OUT, start_line},
            variables::Variables,
        },
    },
    ui::signals::{SIGINT, Signals, interrupted},
};

/// How long a command gets to obey one signal before the next step.
const PATIENCE: Duration = Duration::from_secs(5);

/// For input that is already waiting to be seen, so that the command is refused and not stopped.
const FIRST_BYTE: Duration = Duration::from_millis(30);

pub async fn foreground(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    session: Session,
) -> Result<()> {
    if let Some(word) = command.first().filter(|word| word.starts_with('-')) {
        ctx.out.warn(messages::option_after_id(
            word.split('=').next().unwrap_or(word),
        ));
    }
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let mut signals = Signals::listen()?;
    tokio::select! {
        status = attend(ctx, &sandbox, command, &session, Terms::default(), &mut signals) => status.map(|status| ctx.out.set_exit(status)),
        never = lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME) => match never {},
    }
}

pub async fn once(
    ctx: &Context,
    command: &[String],
    options: OnceOptions,
    variables: Variables,
    egress: Egress,
) -> Result<()> {
    once::run(ctx, command, &options, variables.read(ctx)?, &egress).await
}

pub async fn job_logs(ctx: &Context, job: JobRef, follow: bool) -> Result<()> {
    job_log::print(ctx, &job, follow).await
}

pub async fn background(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    session: Session,
) -> Result<()> {
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    if sandbox.is_text_only {
        return Err(crate::base::error::feature_missing(
            ctx.provider()?.id,
            "--background",
        ));
    }
    let stdin = input::choose(ctx, &sandbox);
    let (mut running, family) =
        start_line(&sandbox, command_line(command), &session, stdin).await?;
    if stdin != Stdin::Closed {
        // The stream is read only to learn of the end, and so that output cannot block the command.
        let ended = async {
            while let Event::Output(..) = running.next().await? {}
            Ok(())
        };
        let delivered = Signals::listen()?
            .race(async {
                tokio::select! {
                    ended = ended => ended,
                    delivered = input::deliver(&family, stdin) => delivered,
                    never = input::explain_the_wait(ctx) => match never {},
                    never = lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME) => match never {},
                }
            })
            .await;
        if delivered.is_err() {
            stop(ctx, &family, Signal::SIGNAL_SIGKILL).await;
        }
        delivered?;
    }
    let pid = family.handle.pid;
    if ctx.out.is_json() {
        return ctx.out.json(&Started { pid: pid.into() });
    }
    ctx.out.print_to_stderr(&pid.to_string());
    Ok(())
}

enum Ending {
    Exited(u8),
    /// Nobody takes the output any more.
    OutputFailed(Error),
    InputFailed(Error),
    Abandoned(Error),
}

#[derive(Default)]
struct Terms {
    timeout: Option<Duration>,
    /// In the JSON result.
    names_sandbox: bool,
}

/// Runs the command to its end, and returns the status to exit with.
async fn attend(
    ctx: &Context,
    sandbox: &Sandbox,
    command: &[String],
    session: &Session,
    terms: Terms,
    signals: &mut Signals,
) -> Result<u8> {
    let (stdin, mut sink, began) = (input::choose(ctx, sandbox), Sink::new(ctx)?, Instant::now());
    let is_open = std::cell::Cell::new(false);
    let mut refusal = std::pin::pin!(input::refuse(sandbox, &is_open));
    if sandbox.is_text_only
        && let Ok(error) = tokio::time::timeout(FIRST_BYTE, &mut refusal).await
    {
        return Err(error);
    }
    let (mut running, family) = signals
        .shield(start_line(sandbox, command_line(command), session, stdin))
        .await?;
    let feed = async {
        match input::deliver(&family, stdin).await {
            Ok(()) => refusal.await,
            Err(error) => error,
        }
    };
    let is_late = std::cell::Cell::new(false);
    let enforce = async {
        tokio::time::sleep(terms.timeout.unwrap_or(Duration::MAX)).await;
        is_late.set(true);
        for signal in [Signal::SIGNAL_SIGTERM, Signal::SIGNAL_SIGKILL] {
            _ = tokio::time::timeout(
                PATIENCE,
                stop(ctx, &family, signal).then(|()| std::future::pending::<()>()),
            )
            .await;
        }
    };
    let ending = tokio::select! {
        biased;
        error = forward_signals(ctx, &family, signals) => Ending::Abandoned(error),
        error = feed => Ending::InputFailed(error),
        () = enforce => Ending::Exited(TIMED_OUT),
        ending = relay(&mut running, &mut sink) => ending,
    };
    match ending {
        Ending::Exited(status) => {
            let (status, kept) = (
                if is_late.get() { TIMED_OUT } else { status },
                terms.names_sandbox.then_some(&*sandbox.id),
            );
            signals
                .race(sink.finish(ctx, status, began.elapsed(), running.reattached, kept))
                .await?;
            if let Some(limit) = terms.timeout.filter(|_| is_late.get()) {
                ctx.out.status(&messages::stopped_after(limit.as_secs()));
            }
            if is_open.get() {
                ctx.out.warn(messages::stdin_left_unread());
            }
            // Success cannot be vouched for when output may be missing.
            Ok(if running.reattached && status == 0 {
                125
            } else {
                status
            })
        }
        Ending::OutputFailed(error) => signals
            .race(wind_down(ctx, &family, &mut running))
            .await
            .and(Err(error)),
        Ending::InputFailed(error) => {
            // SIGKILL, so that the command cannot take part of its input for the whole.
            signals
                .race(stop(ctx, &family, Signal::SIGNAL_SIGKILL).map(Ok))
                .await?;
            signals.race(sink.flush()).await.and(Err(error))
        }
        Ending::Abandoned(error)
            if error.code == crate::base::error::Code::CommandResultUnknown || error.is_relayed =>
        {
            signals.race(sink.flush()).await.and(Err(error))
        }
        Ending::Abandoned(error) => Err(error),
    }
}

async fn relay(running: &mut Running, sink: &mut Sink) -> Ending {
    loop {
        let written = tokio::select! {
            event = running.next() => match event {
                Ok(Event::Output(channel, bytes)) => sink.write(channel, bytes).await,
                Ok(Event::End(status)) => return Ending::Exited(status),
                Err(error) => return Ending::Abandoned(error),
            },
            error = sink.failure() => Err(error),
        };
        if let Err(error) = written {
            return Ending::OutputFailed(error);
        }
    }
}

/// The first signal becomes SIGTERM and the second SIGKILL. Returns only if the command's end is
/// not seen after that. A person can press Ctrl-C again, but a supervisor sends one signal and
/// waits, so for those the second step follows by itself.
async fn forward_signals(ctx: &Context, family: &ProcessTree, signals: &mut Signals) -> Error {
    let first = signals.next().await;
    for (signal, waits_for_a_person) in [
        (Signal::SIGNAL_SIGTERM, first == SIGINT),
        (Signal::SIGNAL_SIGKILL, false),
    ] {
        let wait = tokio::time::sleep(if waits_for_a_person {
            Duration::MAX
        } else {
            PATIENCE
        });
        let send = async {
            stop(ctx, family, signal).await;
            std::future::pending().await
        };
        tokio::select! {
            _ = signals.next() => {}
            () = wait => {}
            () = send => {}
        }
    }
    interrupted(first)
}

/// Stops a command whose output has nowhere to go.
async fn wind_down(ctx: &Context, family: &ProcessTree, running: &mut Running) -> Result<()> {
    let ended = async { while let Ok(Event::Output(..)) = running.next().await {} };
    let stopped = async { tokio::join!(stop(ctx, family, Signal::SIGNAL_SIGTERM), ended) };
    if tokio::time::timeout(PATIENCE, stopped).await.is_err() {
        stop(ctx, family, Signal::SIGNAL_SIGKILL).await;
    }
    Ok(())
}

async fn stop(ctx: &Context, family: &ProcessTree, signal: Signal) {
    if let Err(cause) = family.signal(signal).await {
        ctx.out.warn(messages::signal_not_delivered(cause));
    }
}
