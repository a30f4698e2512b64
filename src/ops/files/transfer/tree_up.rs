//! A directory going into a sandbox: as one archive, or file by file where there is no `tar`.
//! Either way it is built in a scratch directory inside the destination, and then linked into place.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use futures::{StreamExt, TryStreamExt};

use super::{
    PARALLEL, Times, access::Access, archive, file, local_error, mode_of, pack, problems::Problems,
    tree::Tree,
};
use crate::{
    base::{Result, locked, shell::quote_bytes, values::RemotePath},
    client::Sandbox,
    ui::Progress,
};

const INSTALL: &str = include_str!("scripts/install.sh");
/// The status by which [`INSTALL`] says that only some entries failed.
const PARTLY_INSTALLED: u8 = 3;
/// The status by which it says that the user may not write somewhere, and that it has changed nothing.
const NEEDS_ROOT: u8 = 4;

/// `scratch` is a new name in `remote`.
pub async fn send(
    sandbox: &Sandbox,
    tree: &Tree,
    remote: &RemotePath,
    scratch: &RemotePath,
    times: Times,
    progress: Progress,
) -> Result<Problems> {
    // envd makes missing parents even where the user could not, and refuses a file in the way.
    let is_new = sandbox.make_dir(remote).await?;
    let mode = tree
        .root
        .metadata()
        .ok()
        .filter(|_| is_new)
        .map(|root| format!("{:o}", mode_of(&root) | 0o700));
    let access = Access::to_write(sandbox, remote).await?;
    let (assembly, mut problems) = match access.has_tar {
        true => send_archive(sandbox, tree, scratch, times, &progress).await?,
        false => send_files(sandbox, tree, scratch, &progress).await?,
    };
    if !assembly.is_empty() || !access.has_tar {
        sandbox
            .write_bytes(&scratch.join("assemble"), assembly)
            .await?;
    }
    let scratch_name = scratch.file_name().unwrap_or_default();
    let on_arrival = if times == Times::OfArrival { "yes" } else { "" };
    loop {
        let args = [
            scratch_name,
            access.owner(),
            mode.as_deref().unwrap_or_default(),
            on_arrival,
        ]
        .map(String::from);
        let (_, report) = access.run_once(INSTALL, &args).await?;
        if report.status == PARTLY_INSTALLED && !report.complaints.is_empty() {
            problems.failures.extend(report.lines());
            return Ok(problems);
        }
        if !(report.status == NEEDS_ROOT && access.switch_to_root(&report)) {
            problems.warnings.extend(report.lines());
            return report.check().map(|()| problems);
        }
    }
}

/// Returns the commands to run after unpacking, which remove the files that are not whole.
async fn send_archive(
    sandbox: &Sandbox,
    tree: &Tree,
    scratch: &RemotePath,
    times: Times,
    progress: &Progress,
) -> Result<(Vec<u8>, Problems)> {
    let last_written = Arc::new(Mutex::new(archive::Written::default()));
    let write = {
        let tree = tree.clone();
        let progress = progress.clone();
        let last_written = last_written.clone();
        move |pipe: &mut pack::Pipe| {
            let written =
                archive::write(&tree, times, pipe, &progress).map_err(local_error(&tree.root))?;
            *locked(&last_written) = written;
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

/// Each file goes under its number, because a URL cannot carry every file name. Returns the commands
/// that give the files their names and modes, and add the directories and links.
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
    let mut problems: Problems = uploads.buffer_unordered(PARALLEL).try_collect().await?;

    let mut assembly = Vec::new();
    for (number, (name, stat)) in tree.entries.iter().enumerate() {
        let mode = stat.mode;
        if stat.kind.is_dir() {
            assembly.extend(command_on(
                format!("mkdir -m {:o}", mode | 0o700).as_bytes(),
                name,
            ));
        } else if stat.kind.is_symlink() {
            match tree.read_link(name) {
                Ok(target) => assembly.extend(command_on(
                    &[b"ln -s -- ", &quote_bytes(&target)[..]].concat(),
                    name,
                )),
                Err(cause) => problems.add_local(name, &cause),
            }
        } else if !problems.missed.contains(name) {
            assembly.extend(command_on(
                format!("chmod {mode:o} ../{number}; mv ../{number}").as_bytes(),
                name,
            ));
        }
    }
    Ok((assembly, problems))
}

/// A line of shell with `name` as its last word.
fn command_on(command: &[u8], name: &Path) -> Vec<u8> {
    let parts: Vec<_> = name.iter().map(|part| part.as_encoded_bytes()).collect();
    [command, b" ./", &quote_bytes(&parts.join(&b'/')), b"\n"].concat()
}
