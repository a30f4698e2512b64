//! Carries our stdin to the command: each byte once and in order, or else an error.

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

const SMALLEST_BATCH: usize = 32 << 10;
const LARGEST_BATCH: usize = 1 << 20;
/// Batches grow while a round trip takes less than this, and shrink when it takes more.
const ROUND_TRIP: Duration = Duration::from_secs(1);
/// After a failure, the time for the command's own end to arrive and make it moot.
const END_GRACE: Duration = Duration::from_secs(1);

pub fn choose(ctx: &Context, sandbox: &Sandbox) -> Stdin {
    match sandbox.envd.stdin {
        _ if !stdin_is_piped() => Stdin::Closed,
        _ if sandbox.is_text_only => Stdin::Closed,
        StdinSupport::NoClose => Stdin::Framed,
        StdinSupport::Full => Stdin::Open,
        StdinSupport::None => {
            ctx.out.status(&messages::stdin_unsupported());
            Stdin::Closed
        }
    }
}

/// Returns at the first byte of input that this sandbox could not be given. An idle pipe is fine,
/// and `is_open` stays set for as long as it might still bring some.
pub async fn refuse(sandbox: &Sandbox, is_open: &Cell<bool>) -> Error {
    if sandbox.is_text_only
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

/// Returns once EOF is delivered, or the command wants no more. After a failure EOF is never
/// sent, so the command cannot mistake a part for the whole.
pub async fn deliver(family: &ProcessTree, stdin: Stdin) -> Result<()> {
    match pump(family, stdin).await {
        Err(cause) if !is_declined(&cause) => {
            tokio::time::sleep(END_GRACE).await;
            Err(error::input_lost(cause))
        }
        _ => Ok(()),
    }
}

async fn pump(family: &ProcessTree, stdin: Stdin) -> Result<()> {
    if stdin == Stdin::Closed {
        return Ok(());
    }
    let largest = family
        .handle
        .sandbox
        .part_size()
        .map_or(LARGEST_BATCH, |size| size.min(LARGEST_BATCH));
    let mut reader = Reader::start()?;
    let mut most = SMALLEST_BATCH;
    while let Some(batch) = reader
        .next(most)
        .await
        .map_err(|cause| error::local_file_failed("stdin", cause))?
    {
        let began = Instant::now();
        send(
            family,
            if stdin == Stdin::Framed {
                frame(&batch)
            } else {
                batch
            },
        )
        .await?;
        most = if began.elapsed() < ROUND_TRIP {
            most * 2
        } else {
            most / 4
        }
        .clamp(SMALLEST_BATCH, largest);
    }
    if stdin == Stdin::Framed {
        send(family, frame(&[])).await
    } else {
        family.handle.close_stdin().await
    }
}

/// The call waits for as long as the command leaves its input unread, so time alone proves
/// nothing. It has stalled only if meanwhile the command is left with nothing to read.
async fn send(family: &ProcessTree, bytes: Vec<u8>) -> Result<()> {
    let timeout = family.handle.sandbox.transport().timeout();
    let stalled = async {
        let mut times_starved = 0;
        while times_starved < 2 {
            tokio::time::sleep(timeout).await;
            times_starved = if family.has_drained_its_input().await {
                times_starved + 1
            } else {
                0
            };
        }
    };
    tokio::select! {
        sent = family.handle.write_stdin(bytes) => sent,
        () = stalled => Err(error::request_timed_out(&family.handle.sandbox.id, 2.0 * timeout.as_secs_f64())),
    }
}

/// Whether envd says that the command has ended or has closed its stdin, which is its right.
fn is_declined(error: &Error) -> bool {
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

/// For a person who wonders why `--background` has not returned.
pub async fn explain_the_wait(ctx: &Context) -> Infallible {
    tokio::time::sleep(Duration::from_secs(3)).await;
    if std::io::stderr().is_terminal() {
        ctx.out.status(&messages::waiting_for_stdin());
    }
    std::future::pending().await
}
