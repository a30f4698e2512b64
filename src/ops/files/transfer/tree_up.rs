//! Uploads a directory to a sandbox for `send_tree`: as one tar archive, or file by file if the
//! sandbox has no `tar`. Either way a script builds the tree in a scratch directory inside the
//! destination, and then moves or hard-links it into place.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use flate2::{Compression, write::GzEncoder};
use futures::{StreamExt, TryStreamExt};

use super::{
    LIST, PARALLEL_FILES, Sent, Times, access::Access, archive, file, local_error, mode_of, pack,
    problems::Problems, tree::Tree,
};
use crate::{
    base::{Result, locked, shell::quote_bytes, values::RemotePath},
    client::Sandbox,
    ui::Progress,
};

const INSTALL: &str = include_str!("scripts/install.sh");
/// The exit status of [`INSTALL`] when only some entries failed.
const PARTLY_INSTALLED: u8 = 3;
/// The exit status of [`INSTALL`] when the user may not write somewhere. It has then changed
/// nothing.
const NEEDS_ROOT: u8 = 4;
/// A sandbox that answers sooner than this is on this machine or in the same data centre, where
/// compressing an archive takes longer than sending it.
const NEARBY_ROUND_TRIP: Duration = Duration::from_millis(10);
/// Higher levels gain about one percent, and are too slow to keep even a slow link busy.
const GZIP_LEVEL: u32 = 7;

/// Uploads `tree` into `remote`. `scratch` is an unused path directly inside `remote`.
pub async fn send(
    sandbox: &Sandbox,
    tree: &Tree,
    remote: &RemotePath,
    scratch: &RemotePath,
    times: Times,
    progress: Progress,
) -> Result<Sent> {
    // Let envd, the sandbox's daemon, make the directory. It makes missing parents even where the
    // user could not, and refuses if a file is in the way.
    let began = Instant::now();
    let is_new = sandbox.make_dir(remote).await?;
    let is_far = began.elapsed() > NEARBY_ROUND_TRIP && sandbox.transport().gateway().is_none();
    let mode = tree
        .root
        .metadata()
        .ok()
        .filter(|_| is_new)
        .map(|root| format!("{:o}", mode_of(&root) | 0o700));
    let access = Access::to_write(sandbox, remote).await?;
    let compresses = is_far && access.has_gzip;
    let (commands, mut problems) = match access.has_tar {
        true => send_archive(sandbox, tree, scratch, times, compresses, &progress).await?,
        false => send_files(sandbox, tree, scratch, &progress).await?,
    };
    if !commands.is_empty() || !access.has_tar {
        sandbox
            .write_bytes(&scratch.join("assemble"), commands)
            .await?;
    }
    let scratch_name = scratch.file_name().unwrap_or_default();
    let on_arrival = if times == Times::OfArrival { "yes" } else { "" };
    let script = format!("list() {{\n{LIST}\n}}\n{INSTALL}");
    loop {
        let args = [
            scratch_name,
            access.owner(),
            mode.as_deref().unwrap_or_default(),
            on_arrival,
            if compresses { "z" } else { "" },
        ]
        .map(String::from);
        let (listing, report) = access.run_once(&script, &args).await?;
        if report.status == PARTLY_INSTALLED && !report.stderr_lines.is_empty() {
            problems.failures.extend(report.lines());
            return Ok(problems.into());
        }
        if !(report.status == NEEDS_ROOT && access.switch_to_root(&report)) {
            problems.warnings.extend(report.lines());
            return report.check().map(|()| Sent { problems, listing });
        }
    }
}

/// Uploads the tree as an archive. Returns the shell commands to run after unpacking, which remove
/// the files that could not be read whole.
async fn send_archive(
    sandbox: &Sandbox,
    tree: &Tree,
    scratch: &RemotePath,
    times: Times,
    compresses: bool,
    progress: &Progress,
) -> Result<(Vec<u8>, Problems)> {
    let last_written = Arc::new(Mutex::new(archive::ArchiveReport::default()));
    let write = {
        let mut tree = tree.clone();
        if compresses {
            // Files with like names have like contents, which compress better side by side.
            Arc::make_mut(&mut tree.entries).sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        let progress = progress.clone();
        let last_written = last_written.clone();
        move |pipe: &mut pack::Pipe| {
            let written = if compresses {
                let mut gzip = GzEncoder::new(pipe, Compression::new(GZIP_LEVEL));
                archive::write(&tree, times, &mut gzip, &progress)
                    .and_then(|written| gzip.finish().map(|_| written))
            } else {
                archive::write(&tree, times, pipe, &progress)
            };
            *locked(&last_written) = written.map_err(local_error(&tree.root))?;
            Ok(())
        }
    };
    pack::upload(sandbox, &scratch.join("archive"), None, write).await?;
    let written = std::mem::take(&mut *locked(&last_written));
    Ok((
        written
            .padded
            .iter()
            .flat_map(|name| command_on(b"rm -f", name))
            .collect(),
        written.problems,
    ))
}

/// Uploads each file under a number, because a URL cannot hold every file name. Returns the shell
/// commands that give the files their names and modes, and add the directories and links.
async fn send_files(
    sandbox: &Sandbox,
    tree: &Tree,
    scratch: &RemotePath,
    progress: &Progress,
) -> Result<(Vec<u8>, Problems)> {
    sandbox.make_dir(scratch).await?;
    let files = tree
        .entries
        .iter()
        .enumerate()
        .filter(|(_, (_, stat))| stat.kind.is_file());
    let uploads = futures::stream::iter(files).map(async |(number, (name, _))| {
        file::put_entry(
            sandbox,
            tree,
            name,
            &scratch.join(&number.to_string()),
            progress,
        )
        .await
    });
    let mut problems: Problems = uploads
        .buffer_unordered(PARALLEL_FILES)
        .try_collect()
        .await?;

    let mut commands = Vec::new();
    for (number, (name, stat)) in tree.entries.iter().enumerate() {
        let mode = stat.mode;
        if stat.kind.is_dir() {
            commands.extend(command_on(
                format!("mkdir -m {:o}", mode | 0o700).as_bytes(),
                name,
            ));
        } else if stat.kind.is_symlink() {
            match tree.read_link(name) {
                Ok(target) => commands.extend(command_on(
                    &[b"ln -s -- ", &quote_bytes(&target)[..]].concat(),
                    name,
                )),
                Err(cause) => problems.add_local(name, &cause),
            }
        } else if !problems.missed.contains(name) {
            commands.extend(command_on(
                format!("chmod {mode:o} ../{number}; mv ../{number}").as_bytes(),
                name,
            ));
        }
    }
    Ok((commands, problems))
}

/// Returns a line of shell that runs `command` with the quoted `name` as its last argument.
fn command_on(command: &[u8], name: &Path) -> Vec<u8> {
    let parts: Vec<_> = name.iter().map(|part| part.as_encoded_bytes()).collect();
    [command, b" ./", &quote_bytes(&parts.join(&b'/')), b"\n"].concat()
}
