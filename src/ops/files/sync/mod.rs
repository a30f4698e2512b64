//! `sync`: makes one directory like another, on the other side. Files of the same size are compared
//! by their hashes, so that no clock matters and no state is kept between runs.

mod listing;
mod pair;
mod plan;
mod remote_dir;
mod watch;

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use self::{
    listing::{Entry, Kind},
    pair::{Pair, Round},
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

pub struct Mirror {
    pub sandbox: SandboxRef,
    pub local: LocalPath,
    pub remote: RemotePath,
    pub pull: bool,
    pub delete: bool,
}

pub async fn run(ctx: &Context, mirror: Mirror) -> Result<Synced> {
    let mut pair = Pair::open(ctx, &mirror).await?;
    let round = async {
        let round = pair.compare().await?;
        tell_ignored(ctx, &round.ignored);
        let (synced, problems) = pair.apply(&round).await?;
        problems.report(&ctx.out).map(|()| synced)
    };
    Signals::listen()?
        .race(lifecycle::while_alive(ctx, &mirror.sandbox, round))
        .await
}

pub async fn preview(ctx: &Context, mirror: Mirror) -> Result<Vec<Change>> {
    let Round { plan, ignored, .. } = Pair::open(ctx, &mirror).await?.compare().await?;
    tell_ignored(ctx, &ignored);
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

pub async fn watch(ctx: &Context, feed: &mut dyn Feed<Synced>, mirror: Mirror) -> Result<()> {
    let mut pair = Pair::open(ctx, &mirror).await?;
    let mut signals = Signals::listen()?;
    let outcome = tokio::select! {
        biased;
        _ = signals.next() => Ok(()),
        outcome = repeat(ctx, &mirror, &mut pair, feed) => outcome,
        error = lifecycle::keep_alive_until_gone(ctx, &mirror.sandbox) => Err(error),
    };
    // A signal is the usual way to stop watching, also when a transfer was the first to hear it.
    if signals.has_arrived() {
        Ok(())
    } else {
        outcome
    }
}

/// Runs a round after each change. Only the first round's failure, or the sandbox's end, stops it.
async fn repeat(
    ctx: &Context,
    mirror: &Mirror,
    pair: &mut Pair<'_>,
    feed: &mut dyn Feed<Synced>,
) -> Result<()> {
    let mut watcher = watch::Watcher::new();
    let mut is_first = true;
    let mut last_error = String::new();
    let mut last_failures = BTreeSet::new();
    loop {
        let outcome = async {
            let round = pair.compare().await?;
            pair.apply(&round).await.map(|applied| (round, applied))
        };
        let (round, (synced, problems)) = match outcome.await {
            Ok(done) => done,
            Err(error)
                if is_first || error.code == Code::SandboxNotFound || is_interruption(&error) =>
            {
                return Err(error);
            }
            // The network may be away for a moment, or the directory itpair.
            Err(error) => {
                if last_error != error.message {
                    ctx.out.warn(messages::trying_again(&error.message));
                }
                tokio::time::sleep(if last_error.is_empty() {
                    Duration::ZERO
                } else {
                    4 * watch::POLL
                })
                .await;
                last_error = error.message;
                continue;
            }
        };
        last_error.clear();
        // Short-lived files are normal here, and a file that has changed gets a round of its own.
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
            tell_ignored(ctx, &round.ignored);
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
        match mirror.pull {
            true => tokio::time::sleep(watch::POLL).await,
            false => pair.await_change(&mut watcher, round.tree).await,
        }
    }
}

fn tell_ignored(ctx: &Context, ignored: &[LeftOut]) {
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
