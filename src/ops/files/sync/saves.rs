//! Waits between the rounds of `abx sync --watch`. A round lists both directories, which takes long
//! in a large tree, so a few files that have just been saved are sent at once and without one.

use std::{
    collections::HashSet,
    ffi::OsStr,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    syncer::Syncer,
    watch::{DEBOUNCE, Watcher},
};
use crate::{
    base::{Result, is_absent, results::Synced},
    ops::{
        Feed,
        files::transfer::{
            ignores::{Ignores, is_ignore_file},
            mode_of,
            tree::{Contents, Stat, Tree},
        },
    },
};

/// A whole round follows the last save after this long, and mends whatever else differs.
const QUIET_BEFORE_ROUND: Duration = Duration::from_secs(1);

/// What a path from the watcher turns out to be.
enum Event {
    /// A small regular file that no rule matches, with its contents and mode.
    Saved(Vec<u8>, u32),
    /// A file that came and went, such as an editor's draft.
    Transient,
    /// A rule matches it. It is synced only if git tracks it, which a listing will tell.
    Ignored,
    NeedsRound,
}

/// Returns when a round is due. `tree` is the last round's listing. Saves go to `feed` meanwhile.
pub async fn send_until_round_is_due(
    syncer: &Syncer<'_>,
    watcher: &mut Watcher,
    tree: &Tree,
    feed: &mut dyn Feed<Synced>,
) -> Result<()> {
    let mut sent = HashSet::new();
    let mut files = tree.files(&tree.problems);
    loop {
        let changed = watcher.changed(syncer.ctx, tree);
        if sent.is_empty() {
            changed.await;
        } else if tokio::time::timeout(QUIET_BEFORE_ROUND, changed)
            .await
            .is_err()
        {
            return Ok(());
        }
        let debounce = tokio::time::sleep(DEBOUNCE);
        // The rules are read again, because a new one may be all that keeps a secret here.
        let rules = Ignores::rules_around(&tree.root).ok();
        debounce.await;
        let paths = watcher
            .take_paths()
            .filter(|_| syncer.remote.can_replace_files());
        let mut needs_listing = true;
        if let (Some(paths), Some(mut rules)) = (paths, rules) {
            rules.remember(&syncer.ignores);
            let mut examine = |path: &Path| examine(tree, &sent, &mut rules, path);
            let events: Vec<_> = paths
                .into_iter()
                .map(|path| (examine(&path), path))
                .collect();
            if !events
                .iter()
                .any(|(event, _)| matches!(event, Event::NeedsRound))
            {
                needs_listing = events
                    .iter()
                    .any(|(event, _)| matches!(event, Event::Ignored));
                let Some(copied) = send(syncer, events).await else {
                    return Ok(());
                };
                let bytes = copied.iter().filter_map(|(_, bytes)| *bytes);
                let mut synced = Synced {
                    copied: bytes.clone().count() as i64,
                    deleted: 0,
                    unchanged: 0,
                    bytes: bytes.sum::<usize>() as i64,
                };
                for (path, _) in copied {
                    let is_new = find(tree, &path).is_none();
                    files += usize::from(sent.insert(path) && is_new);
                }
                synced.unchanged = files as i64 - synced.copied;
                if synced.copied > 0 {
                    feed.push(synced)?;
                }
            }
        }
        // The check is local, so a change to an ignored file costs no request.
        let is_as_before = async || {
            let listing = syncer.read_local().await;
            listing.is_ok_and(|(now, ..)| has_same_files(tree, &now))
        };
        if needs_listing && !(sent.is_empty() && is_as_before().await) {
            return Ok(());
        }
    }
}

fn examine(tree: &Tree, sent: &HashSet<PathBuf>, rules: &mut Ignores, path: &Path) -> Event {
    let parent = path.parent().unwrap_or(path);
    let is_in_listed_directory = parent.as_os_str().is_empty()
        || find(tree, parent).is_some_and(|found| found.kind.is_dir());
    if !is_in_listed_directory || path.to_str().is_none() || is_ignore_file(path) {
        return Event::NeedsRound;
    }
    for directory in parent.ancestors().collect::<Vec<_>>().into_iter().rev() {
        if directory.parent().is_some() && rules.matches(directory, true) {
            return Event::Ignored;
        }
        if rules.read_directory(&tree.root, directory).is_err() {
            return Event::NeedsRound;
        }
    }
    if rules.matches(path, false) {
        return Event::Ignored;
    }
    match tree.open(path) {
        Ok((Contents::Small(bytes), metadata)) => Event::Saved(bytes, mode_of(&metadata)),
        Err(cause) if is_absent(&cause) && find(tree, path).is_none() && !sent.contains(path) => {
            Event::Transient
        }
        _ => Event::NeedsRound,
    }
}

/// Sends the saved files. Returns each with its length, if it differed, or `None` if one could not
/// be put in place. The round that follows then tells the user why.
async fn send(
    syncer: &Syncer<'_>,
    events: Vec<(Event, PathBuf)>,
) -> Option<Vec<(PathBuf, Option<usize>)>> {
    let saves = events.into_iter().filter_map(|(event, path)| match event {
        Event::Saved(bytes, mode) => Some((path, bytes, mode)),
        _ => None,
    });
    let sending = saves.map(async |(path, bytes, mode)| {
        let length = bytes.len();
        let has_differed = syncer
            .remote
            .replace_file(&path, bytes, mode)
            .await
            .ok()??;
        Some((path, has_differed.then_some(length)))
    });
    futures::future::join_all(sending)
        .await
        .into_iter()
        .collect()
}

fn find<'a>(tree: &'a Tree, path: &Path) -> Option<&'a Stat> {
    let mut entries = tree.entries.iter();
    let found = entries.find(|(name, _)| name.as_os_str() == path.as_os_str());
    found.map(|(_, found)| found)
}

fn has_same_files(before: &Tree, now: &Tree) -> bool {
    fn stamps(tree: &Tree) -> HashSet<(&OsStr, Option<i64>)> {
        let entries = tree.entries.iter();
        entries
            .map(|(path, found)| {
                (
                    path.as_os_str(),
                    (!found.kind.is_dir()).then_some(found.changed),
                )
            })
            .collect()
    }
    before.problems.missed == now.problems.missed && stamps(before) == stamps(now)
}
