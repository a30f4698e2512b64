//! The handlers of `exec`, `once`, `shell`, `agent` and `job logs`. They connect a command in a sandbox to abx's own
//! standard streams, signals and exit status, so that it behaves like a local command. The
//! generated command line calls the public functions.
//!
//! A "text-only" sandbox is one that abx reaches only through EPP/1, the provider plugin protocol,
//! which cannot send a command any input.

pub mod agent;
pub mod code;
mod input;
mod job_log;
mod once;
mod output;
pub mod shell;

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
            machine::Machine,
            network::Egress,
            process_tree::{ProcessTree, Stdin, TIMED_OUT, start_line},
            variables::Variables,
        },
        workspace::once::{OnceWorkspace, RepoOptions},
    },
    ui::signals::{SIGINT, Signals, interrupted},
};

/// How long a command has to exit after a signal, before abx sends SIGKILL or stops waiting.
const SIGNAL_GRACE: Duration = Duration::from_secs(5);

/// How long to wait for piped input before starting a command in a text-only sandbox. Input that is
/// already in the pipe is then refused before the command starts, instead of killing it midway.
const FIRST_BYTE_WAIT: Duration = Duration::from_millis(30);

/// Programs that, given no arguments, expect a person. Under `exec` they read EOF and end in silence.
const INTERACTIVE_PROGRAMS: [&str; 16] = [
    "bash",
    "sh",
    "zsh",
    "fish",
    "python",
    "python3",
    "ipython",
    "node",
    "irb",
    "psql",
    "sqlite3",
    "redis-cli",
    "vi",
    "vim",
    "nano",
    "top",
];

/// Runs `exec`: keeps the sandbox alive while the command runs, and exits with the command's
/// status.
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
    if let [program] = command
        && INTERACTIVE_PROGRAMS.contains(&program.as_str())
        && ctx.out.is_interactive()
    {
        ctx.out.warn(messages::exec_has_no_terminal(program));
    }
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let mut signals = Signals::listen()?;
    tokio::select! {
        status = run_attached(ctx, &sandbox, command, &session, RunOptions::default(), &mut signals) => status.map(|status| ctx.out.set_exit(status)),
        never = lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME) => match never {},
    }
}

/// Runs a command in a sandbox that is created for it.
pub async fn once(
    ctx: &Context,
    command: &[String],
    options: OnceOptions,
    variables: Variables,
    machine: Machine,
    egress: Egress,
    repo: RepoOptions,
) -> Result<()> {
    let env = variables.read(ctx)?;
    let workspace = OnceWorkspace::prepare(ctx, repo, &machine).await?;
    once::run(ctx, command, &options, env, &machine, &egress, workspace).await
}

pub async fn job_logs(ctx: &Context, job: JobRef, follow: bool) -> Result<()> {
    job_log::print(ctx, &job, follow).await
}

/// Runs `exec --background`: starts the command, sends it any piped input, and prints its pid.
pub async fn background(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    session: Session,
) -> Result<()> {
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    if !sandbox.capabilities.background {
        return Err(crate::base::error::feature_missing(
            ctx.provider()?.id,
            "--background",
        ));
    }
    let stdin = input::choose(ctx, &sandbox);
    let (mut running, tree) = start_line(&sandbox, command_line(command), &session, stdin).await?;
    if stdin != Stdin::Closed {
        // Read the output stream only to notice when the command ends, and so that unread output
        // cannot block the command.
        let ended = async {
            while let Event::Output(..) = running.next().await? {}
            Ok(())
        };
        let delivered = Signals::listen()?
            .race(async {
                tokio::select! {
                    ended = ended => ended,
                    delivered = input::deliver(&tree, stdin) => delivered,
                    never = input::explain_the_wait(ctx) => match never {},
                    never = lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME) => match never {},
                }
            })
            .await;
        if delivered.is_err() {
            send_signal(ctx, &tree, Signal::SIGNAL_SIGKILL).await;
        }
        delivered?;
    }
    let pid = tree.handle.pid;
    if ctx.out.is_json() {
        return ctx.out.json(&Started { pid: pid.into() });
    }
    ctx.out.print_to_stderr(&pid.to_string());
    Ok(())
}

/// Why abx stopped following a command.
enum Outcome {
    Exited(u8),
    /// The output could not be written, for example because the reader of our stdout has gone.
    OutputFailed(Error),
    /// Some of our stdin could not be delivered to the command.
    InputFailed(Error),
    /// The command's end was not seen: its stream failed, or abx gave up after a signal.
    Abandoned(Error),
}

#[derive(Default)]
struct RunOptions {
    timeout: Option<Duration>,
    /// Whether the JSON result includes the sandbox's id.
    reports_sandbox_id: bool,
}

/// Runs the command with our streams and signals attached, and returns the status to exit with.
async fn run_attached(
    ctx: &Context,
    sandbox: &Sandbox,
    command: &[String],
    session: &Session,
    options: RunOptions,
    signals: &mut Signals,
) -> Result<u8> {
    let stdin = input::choose(ctx, sandbox);
    let mut sink = Sink::new(ctx)?;
    let started = Instant::now();
    let stdin_is_open = std::cell::Cell::new(false);
    let mut refusal = std::pin::pin!(input::refuse(sandbox, &stdin_is_open));
    if !sandbox.capabilities.stdin
        && let Ok(error) = tokio::time::timeout(FIRST_BYTE_WAIT, &mut refusal).await
    {
        return Err(error);
    }
    let (mut running, tree) = signals
        .shield(start_line(sandbox, command_line(command), session, stdin))
        .await?;
    let forward_input = async {
        match input::deliver(&tree, stdin).await {
            Ok(()) => refusal.await,
            Err(error) => error,
        }
    };
    let timed_out = std::cell::Cell::new(false);
    let enforce_timeout = async {
        tokio::time::sleep(options.timeout.unwrap_or(Duration::MAX)).await;
        timed_out.set(true);
        for signal in [Signal::SIGNAL_SIGTERM, Signal::SIGNAL_SIGKILL] {
            _ = tokio::time::timeout(
                SIGNAL_GRACE,
                send_signal(ctx, &tree, signal).then(|()| std::future::pending::<()>()),
            )
            .await;
        }
    };
    let outcome = tokio::select! {
        biased;
        error = forward_signals(ctx, &tree, signals) => Outcome::Abandoned(error),
        error = forward_input => Outcome::InputFailed(error),
        () = enforce_timeout => Outcome::Exited(TIMED_OUT),
        outcome = forward_output(&mut running, &mut sink) => outcome,
    };
    match outcome {
        Outcome::Exited(status) => {
            let status = if timed_out.get() { TIMED_OUT } else { status };
            let sandbox_id = options.reports_sandbox_id.then_some(&*sandbox.id);
            signals
                .race(sink.finish(
                    ctx,
                    status,
                    started.elapsed(),
                    running.reattached,
                    sandbox_id,
                ))
                .await?;
            if let Some(limit) = options.timeout.filter(|_| timed_out.get()) {
                ctx.out.status(&messages::stopped_after(limit.as_secs()));
            }
            if stdin_is_open.get() {
                ctx.out.warn(messages::stdin_left_unread());
            }
            // Output may have been lost while the stream was reconnected, so report 125 instead of
            // success.
            Ok(if running.reattached && status == 0 {
                125
            } else {
                status
            })
        }
        Outcome::OutputFailed(error) => signals
            .race(terminate(ctx, &tree, &mut running))
            .await
            .and(Err(error)),
        Outcome::InputFailed(error) => {
            // Use SIGKILL, so that the command cannot treat its partial input as complete.
            signals
                .race(send_signal(ctx, &tree, Signal::SIGNAL_SIGKILL).map(Ok))
                .await?;
            signals.race(sink.flush()).await.and(Err(error))
        }
        Outcome::Abandoned(error)
            if error.code == crate::base::error::Code::CommandResultUnknown || error.is_relayed =>
        {
            signals.race(sink.flush()).await.and(Err(error))
        }
        Outcome::Abandoned(error) => Err(error),
    }
}

/// Copies the command's output to `sink` until the command ends or either side fails.
async fn forward_output(running: &mut Running, sink: &mut Sink) -> Outcome {
    loop {
        let written = tokio::select! {
            event = running.next() => match event {
                Ok(Event::Output(channel, bytes)) => sink.write(channel, bytes).await,
                Ok(Event::End(status)) => return Outcome::Exited(status),
                Err(error) => return Outcome::Abandoned(error),
            },
            error = sink.failure() => Err(error),
        };
        if let Err(error) = written {
            return Outcome::OutputFailed(error);
        }
    }
}

/// Sends the command SIGTERM on the first signal that abx receives, and SIGKILL on the second.
/// Returns only if the command's end is still not seen after that.
///
/// After Ctrl-C, SIGKILL waits for another signal, because a person can press it again. A
/// supervisor sends one signal and waits, so after any other signal SIGKILL follows on a timer.
async fn forward_signals(ctx: &Context, tree: &ProcessTree, signals: &mut Signals) -> Error {
    let first = signals.next().await;
    for (signal, waits_for_next_signal) in [
        (Signal::SIGNAL_SIGTERM, first == SIGINT),
        (Signal::SIGNAL_SIGKILL, false),
    ] {
        let wait = tokio::time::sleep(if waits_for_next_signal {
            Duration::MAX
        } else {
            SIGNAL_GRACE
        });
        let send = async {
            send_signal(ctx, tree, signal).await;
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

/// Stops a command whose output can no longer be written: SIGTERM first, then SIGKILL if needed.
async fn terminate(ctx: &Context, tree: &ProcessTree, running: &mut Running) -> Result<()> {
    let ended = async { while let Ok(Event::Output(..)) = running.next().await {} };
    let stopped = async { tokio::join!(send_signal(ctx, tree, Signal::SIGNAL_SIGTERM), ended) };
    if tokio::time::timeout(SIGNAL_GRACE, stopped).await.is_err() {
        send_signal(ctx, tree, Signal::SIGNAL_SIGKILL).await;
    }
    Ok(())
}

/// Signals the command's process tree. A failure is only a warning.
async fn send_signal(ctx: &Context, tree: &ProcessTree, signal: Signal) {
    if let Err(cause) = tree.signal(signal).await {
        ctx.out.warn(messages::signal_not_delivered(cause));
    }
}
