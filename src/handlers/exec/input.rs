//! Forwards abx's stdin to a command in a sandbox, for `exec` and `once`. Each byte arrives once
//! and in order, or else the run fails. The bytes go in batches to envd, the daemon in the sandbox
//! that runs commands.

use std::{
    cell::Cell,
    convert::Infallible,
    io::IsTerminal,
    time::{Duration, Instant},
};

use crate::{
    base::{Error, Result, error, messages},
    client::{Sandbox, StdinSupport},
    context::Context,
    handlers::stdio::{Reader, stdin_is_piped},
    ops::sandbox::process_tree::{ProcessTree, Stdin, frame},
};

const MIN_BATCH_BYTES: usize = 32 << 10;
const MAX_BATCH_BYTES: usize = 1 << 20;
/// Batches grow while a round trip takes less than this, and shrink when it takes more.
const TARGET_ROUND_TRIP: Duration = Duration::from_secs(1);
/// How long to wait before reporting a failed write. If the command's exit arrives meanwhile, the
/// failure no longer matters.
const EXIT_GRACE: Duration = Duration::from_secs(1);

/// Returns how the command's stdin is set up. It is closed unless ours is piped and the sandbox can
/// accept input.
pub fn choose(ctx: &Context, sandbox: &Sandbox) -> Stdin {
    match sandbox.envd.stdin {
        _ if !stdin_is_piped() => Stdin::Closed,
        _ if !sandbox.capabilities.stdin => Stdin::Closed,
        StdinSupport::NoClose => Stdin::Framed,
        StdinSupport::Full => Stdin::Open,
        StdinSupport::None => {
            ctx.out.status(&messages::stdin_unsupported());
            Stdin::Closed
        }
    }
}

/// Returns an error as soon as piped input arrives for a text-only sandbox, which cannot accept
/// any. Otherwise it never returns, so an idle pipe is not an error. `is_open` is true for as long
/// as the pipe might still bring input.
pub async fn refuse(sandbox: &Sandbox, is_open: &Cell<bool>) -> Error {
    if !sandbox.capabilities.stdin
        && stdin_is_piped()
        && let Ok(mut reader) = Reader::start()
    {
        is_open.set(true);
        if let Ok(Some(_)) = reader.next(1).await {
            return error::stdin_not_carried();
        }
        is_open.set(false);
    }
    std::future::pending().await
}

/// Sends all of stdin to the command. Returns once EOF is delivered or the command has stopped
/// reading. After a failure EOF is never sent, so the command cannot treat partial input as
/// complete.
pub async fn deliver(tree: &ProcessTree, stdin: Stdin) -> Result<()> {
    match copy_stdin(tree, stdin).await {
        Err(cause) if !command_stopped_reading(&cause) => {
            tokio::time::sleep(EXIT_GRACE).await;
            Err(error::input_lost(cause))
        }
        _ => Ok(()),
    }
}

async fn copy_stdin(tree: &ProcessTree, stdin: Stdin) -> Result<()> {
    if stdin == Stdin::Closed {
        return Ok(());
    }
    let max_batch_size = tree
        .handle
        .sandbox
        .part_size()
        .map_or(MAX_BATCH_BYTES, |size| size.min(MAX_BATCH_BYTES));
    let mut reader = Reader::start()?;
    let mut batch_size = MIN_BATCH_BYTES;
    while let Some(batch) = reader
        .next(batch_size)
        .await
        .map_err(|cause| error::local_file_failed("stdin", cause))?
    {
        let started = Instant::now();
        send_batch(
            tree,
            if stdin == Stdin::Framed {
                frame(&batch)
            } else {
                batch
            },
        )
        .await?;
        batch_size = if started.elapsed() < TARGET_ROUND_TRIP {
            batch_size * 2
        } else {
            batch_size / 4
        }
        .clamp(MIN_BATCH_BYTES, max_batch_size);
    }
    if stdin == Stdin::Framed {
        send_batch(tree, frame(&[])).await
    } else {
        tree.handle.close_stdin().await
    }
}

/// Writes one batch to the command's stdin, and fails if the request stalls.
///
/// The request blocks for as long as the command leaves its input unread, so a plain timeout would
/// be wrong. It counts as stalled only if two checks in a row find the command with nothing to
/// read.
async fn send_batch(tree: &ProcessTree, bytes: Vec<u8>) -> Result<()> {
    let timeout = tree.handle.sandbox.transport().timeout();
    let stalled = async {
        let mut empty_checks = 0;
        while empty_checks < 2 {
            tokio::time::sleep(timeout).await;
            empty_checks = if tree.has_drained_its_input().await {
                empty_checks + 1
            } else {
                0
            };
        }
    };
    tokio::select! {
        sent = tree.handle.write_stdin(bytes) => sent,
        () = stalled => Err(error::request_timed_out(&tree.handle.sandbox.id, 2.0 * timeout.as_secs_f64())),
    }
}

/// Returns whether envd's error means that the command has ended or closed its stdin. A command may
/// do either, so this is not a failure.
fn command_stopped_reading(error: &Error) -> bool {
    let reason = error.reason().to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    match error.status() {
        Some(404) => mentions(&["process", "pid"]) && !mentions(&["closestdin"]),
        Some(500) => {
            mentions(&["stdin", "process"])
                && mentions(&["broken pipe", "already closed", "not enabled"])
        }
        _ => false,
    }
}

/// Tells a person at a terminal, after a few seconds, that `--background` has not returned because
/// it is still reading stdin. Never returns.
pub async fn explain_the_wait(ctx: &Context) -> Infallible {
    tokio::time::sleep(Duration::from_secs(3)).await;
    if std::io::stderr().is_terminal() {
        ctx.out.status(&messages::waiting_for_stdin());
    }
    std::future::pending().await
}
