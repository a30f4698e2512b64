//! Implements `abx sync`, which makes a directory in a sandbox match a local one, or the reverse
//! with `--pull`. [`run`], [`preview`] and [`watch()`] are the command's three modes.
//!
//! A round lists both sides, compares them, and copies or deletes what differs. Files of the same
//! size are compared by their hashes, so the two clocks need not agree. `index` spares the hashing of
//! files that have not changed since they were last found equal.

mod index;
mod listing;
mod plan;
mod records;
mod remote_dir;
mod saves;
mod syncer;
mod watch;

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use self::{
    listing::{Entry, Kind},
    syncer::{Round, Syncer},
};
use super::transfer::tree::LeftOut;
use crate::{
    base::{
        Result,
        error::Code,
        messages,
        results::{Change, Synced},
        values::{LocalPath, RemotePath, SandboxRef},
    },
    context::Context,
    ops::{Feed, sandbox::lifecycle},
    ui::signals::{Signals, is_interruption},
};

/// How many of the ignored entries are named to the user.
const IGNORED_EXAMPLES: usize = 3;

/// The arguments of `abx sync`.
pub struct SyncOptions {
    pub sandbox: SandboxRef,
    pub local: LocalPath,
    pub remote: RemotePath,
    /// Copy from the sandbox to this machine.
    pub pull: bool,
    /// Delete the entries of the destination that the source does not have.
    pub delete: bool,
}

/// Runs one round.
pub async fn run(ctx: &Context, options: SyncOptions) -> Result<Synced> {
    let mut syncer = Syncer::open(ctx, &options).await?;
    let round = async {
        let round = syncer.compare().await?;
        report_ignored(ctx, &round.ignored);
        let (synced, problems) = syncer.apply(&round).await?;
        syncer.save_index();
        problems.report(&ctx.out).map(|()| synced)
    };
    Signals::listen()?
        .race(lifecycle::while_alive(ctx, &options.sandbox, round))
        .await
}

/// Returns what a round would delete and copy, and changes nothing.
pub async fn preview(ctx: &Context, options: SyncOptions) -> Result<Vec<Change>> {
    let Round { plan, ignored, .. } = Syncer::open(ctx, &options).await?.compare().await?;
    report_ignored(ctx, &ignored);
    plan.problems
        .failures
        .iter()
        .for_each(|failure| ctx.out.warn(messages::would_not_sync(failure)));
    let change = |action: &str, (path, entry): (&PathBuf, &Entry)| {
        let slash = if entry.kind == Kind::Directory {
            "/"
        } else {
            ""
        };
        Change {
            action: action.into(),
            path: format!("{}{slash}", path.display()),
        }
    };
    Ok(plan
        .delete
        .iter()
        .map(|one| change("delete", one))
        .chain(plan.copy.iter().map(|one| change("copy", one)))
        .collect())
}

/// Keeps syncing until a signal arrives, and pushes the result of each round that changed something
/// to `feed`.
pub async fn watch(ctx: &Context, feed: &mut dyn Feed<Synced>, options: SyncOptions) -> Result<()> {
    let mut syncer = Syncer::open(ctx, &options).await?;
    let mut signals = Signals::listen()?;
    let outcome = tokio::select! {
        biased;
        _ = signals.next() => Ok(()),
        outcome = sync_on_each_change(ctx, &options, &mut syncer, feed) => outcome,
        error = lifecycle::keep_alive_until_gone(ctx, &options.sandbox) => Err(error),
    };
    syncer.save_index();
    // A signal is the usual way to stop watching, so it is a success even if a transfer saw it
    // first and returned an error.
    if signals.has_arrived() {
        Ok(())
    } else {
        outcome
    }
}

/// Runs a round after each change. It returns only if the first round fails, the sandbox ends, a
/// signal interrupts a transfer, or the output cannot be written.
async fn sync_on_each_change(
    ctx: &Context,
    options: &SyncOptions,
    syncer: &mut Syncer<'_>,
    feed: &mut dyn Feed<Synced>,
) -> Result<()> {
    let mut watcher = watch::Watcher::new();
    let mut is_first = true;
    let mut last_error = String::new();
    let mut last_failures = BTreeSet::new();
    loop {
        let outcome = async {
            let round = syncer.compare().await?;
            syncer.apply(&round).await.map(|applied| (round, applied))
        };
        let (round, (synced, problems)) = match outcome.await {
            Ok(done) => done,
            Err(error)
                if is_first || error.code == Code::SandboxNotFound || is_interruption(&error) =>
            {
                return Err(error);
            }
            // Try again, because the network or the directory itself may be gone for only a moment.
            Err(error) => {
                if last_error != error.message {
                    ctx.out.warn(messages::trying_again(&error.message));
                }
                tokio::time::sleep(if last_error.is_empty() {
                    Duration::ZERO
                } else {
                    4 * watch::POLL_INTERVAL
                })
                .await;
                last_error = error.message;
                continue;
            }
        };
        last_error.clear();
        // These are only logged, because short-lived files are normal while watching, and a file
        // that changed during the copy triggers another round.
        problems
            .warnings
            .iter()
            .for_each(|warning| ctx.out.info(warning));
        let failures = BTreeSet::from_iter(problems.failures);
        failures
            .difference(&last_failures)
            .for_each(|failure| ctx.out.warn(messages::not_synced(failure)));
        last_failures = failures;
        if is_first {
            report_ignored(ctx, &round.ignored);
            syncer.save_index();
        }
        let made_directory = round
            .plan
            .copy
            .values()
            .any(|entry| entry.kind == Kind::Directory);
        if std::mem::take(&mut is_first)
            || synced.copied > 0
            || made_directory
            || !round.plan.delete.is_empty()
        {
            feed.push(synced)?;
        }
        match options.pull {
            true => tokio::time::sleep(watch::POLL_INTERVAL).await,
            false => {
                saves::send_until_round_is_due(syncer, &mut watcher, &round.tree, feed).await?
            }
        }
    }
}

/// Prints how many entries the ignore rules left out, with a few examples.
fn report_ignored(ctx: &Context, ignored: &[LeftOut]) {
    let name = |entry: &LeftOut| {
        format!(
            "{}{}",
            entry.name.display(),
            if entry.is_directory { "/" } else { "" }
        )
    };
    let names: BTreeSet<_> = ignored
        .iter()
        .filter(|entry| entry.is_by_rule())
        .map(name)
        .collect();
    let more = (names.len() > IGNORED_EXAMPLES).then_some("...");
    let examples: Vec<_> = names
        .iter()
        .map(String::as_str)
        .take(IGNORED_EXAMPLES)
        .chain(more)
        .collect();
    if !names.is_empty() {
        ctx.out
            .status(&messages::sync_left_out(names.len(), examples.join(", ")));
    }
}
