//! Downloads a directory from a sandbox, for `download` and `sync --pull`: as a tar archive, or
//! file by file if the sandbox has no `tar`. The entries go into a [`Staging`] directory, which the
//! caller then moves into place.

use std::{
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use futures::StreamExt;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{
    PARALLEL_FILES,
    access::{Access, Report, is_about_absence},
    file, local_error,
    staging::{Staging, path_of},
};
use crate::{
    base::{
        Result,
        error::{self, Code},
        messages,
        values::RemotePath,
    },
    client::Sandbox,
    ui::Progress,
};

const PACK: &str = include_str!("scripts/pack.sh");
const LIST: &str = include_str!("scripts/list_without_tar.sh");
const MAX_REPORT_SIZE: u64 = 64 << 20;

/// Downloads all of `remote` into `staging`. `scratch` is an unused path in the sandbox, which is
/// needed only if there is no `tar`.
pub async fn fetch(
    sandbox: &Sandbox,
    remote: &RemotePath,
    scratch: &RemotePath,
    mut staging: Staging,
    progress: &Progress,
) -> Result<Staging> {
    let access = Access::to_read(sandbox, remote).await?;
    if access.has_tar {
        return fetch_archives(&access, &[vec![".".into()]], staging, progress).await;
    }
    let (listing, report) = access.run(LIST, &[scratch.to_string()]).await?;
    report.check()?;
    staging.problems.failures.extend(report.failures());
    let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
    let mut files = Vec::new();
    for [kind, path, extra] in fields.as_chunks().0 {
        let name = path_of(path.strip_prefix(b"./").unwrap_or(path));
        match (*kind, String::from_utf8_lossy(extra).parse::<u64>()) {
            (b"directory", _) => staging.add_directory(name, 0o755)?,
            (b"link", _) if extra.is_empty() => staging.problems.vanished(name),
            (b"link", _) => staging.add_link(name, path_of(extra))?,
            (b"file" | b"program", Ok(number)) => {
                let mode = if *kind == b"program" { 0o755 } else { 0o644 };
                files.push(RemoteFile {
                    source: scratch.join(&number.to_string()),
                    name: name.into(),
                    mode,
                });
            }
            _ => return Err(error::malformed_reply(messages::malformed_listing())),
        }
    }
    fetch_files(sandbox, &files, &mut staging, progress).await?;
    super::remove_scratch(sandbox, scratch).await;
    Ok(staging)
}

/// Stages one archive for each batch of names. If the user is denied an entry, it starts again from
/// the first batch as root.
pub(crate) async fn fetch_archives(
    access: &Access,
    batches: &[Vec<String>],
    mut staging: Staging,
    progress: &Progress,
) -> Result<Staging> {
    let mut reports = Vec::new();
    while let Some(batch) = batches.get(reports.len()) {
        let report;
        (staging, report) = unpack(access, batch, staging, progress.clone()).await?;
        if access.switch_to_root(&report) {
            staging.remove_files()?;
            reports.clear();
        } else {
            reports.push(report);
        }
    }
    for report in reports {
        // tar exits with 1 or 2 after it has skipped an entry, which it then names on stderr.
        if report.status > 2 || report.stderr_lines.is_empty() {
            report.check()?;
        }
        report
            .stderr_lines
            .iter()
            .try_for_each(|raw_line| record_tar_message(raw_line, &mut staging))?;
    }
    Ok(staging)
}

/// Runs `tar` on `names` in the sandbox, and unpacks its output on another thread as it arrives.
async fn unpack(
    access: &Access,
    names: &[String],
    mut staging: Staging,
    progress: Progress,
) -> Result<(Staging, Report)> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<io::Result<Bytes>>(16);
    let mut archive = SyncIoBridge::new(StreamReader::new(futures::stream::poll_fn(move |cx| {
        receiver.poll_recv(cx)
    })));
    let shown = progress.clone();
    let unpacking = tokio::task::spawn_blocking(move || {
        staging.add_archive(&mut archive, |path| shown.at(path))?;
        // The report follows the zeros with which tar pads its output.
        let mut rest = Vec::new();
        archive
            .take(MAX_REPORT_SIZE)
            .read_to_end(&mut rest)
            .map_err(error::malformed_reply)?;
        Ok((staging, Report::split_off(&mut rest)?))
    });
    let mut unpacker_stopped = false;
    let send_to_unpacker = async |bytes: Vec<u8>| {
        progress.add(bytes.len());
        unpacker_stopped = sender.send(Ok(bytes.into())).await.is_err();
        if unpacker_stopped {
            Err(error::stream_ended_early())
        } else {
            Ok(())
        }
    };
    let packed = access.stream(PACK, names, send_to_unpacker).await;
    drop(sender);
    let unpacked = unpacking.await.map_err(error::system_failure)?;
    // Return the error of the side that failed first, because the other side's is only a consequence.
    if unpacker_stopped {
        unpacked.and_then(|unpacked| packed.map(|()| unpacked))
    } else {
        packed.and(unpacked)
    }
}

/// Records one line of the stderr of GNU or BusyBox tar as a warning or a failure, unless it is
/// harmless. An unknown line is a failure.
fn record_tar_message(raw_line: &[u8], staging: &mut Staging) -> Result<()> {
    const HARMLESS: [&str; 3] = ["socket ignored", "previous errors", "error exit delayed"];
    let line = String::from_utf8_lossy(raw_line);
    let name_before = |phrase: &str| {
        let end = raw_line
            .windows(phrase.len())
            .rposition(|bytes| bytes == phrase.as_bytes())?;
        Some(path_of(
            raw_line[..end]
                .strip_prefix(b"tar: ./")
                .unwrap_or(&raw_line[..end]),
        ))
    };
    if let Some(name) =
        name_before(": File shrank by ").or_else(|| name_before(": Read error at byte "))
    {
        // tar has filled the rest of this file with zeros, so it must not replace a good copy.
        staging
            .remove_file(name)
            .map_err(|_| error::script_failed(&line))?;
        staging.problems.failures.push(line.into());
    } else if let Some(name) = name_before(": file changed as we read it") {
        if staging.has_file(name) {
            staging
                .problems
                .warnings
                .push(messages::entry_changed(name.display()));
        }
    } else if is_about_absence(&line) {
        staging.problems.warnings.push(line.into());
    } else if !HARMLESS.iter().any(|phrase| line.ends_with(phrase)) {
        staging.problems.failures.push(line.into());
    }
    Ok(())
}

/// A file for [`fetch_files`] to download.
pub(crate) struct RemoteFile {
    pub source: RemotePath,
    /// The file's path relative to the destination.
    pub name: PathBuf,
    pub mode: u32,
}

/// Downloads each file into `staging` with a separate request. A file that the sandbox refuses is
/// recorded as a problem.
pub(crate) async fn fetch_files(
    sandbox: &Sandbox,
    files: &[RemoteFile],
    staging: &mut Staging,
    progress: &Progress,
) -> Result<()> {
    let mut refused = super::problems::Problems::default();
    let opened = files
        .iter()
        .map(|file| (file, staging.add_file(&file.name, file.mode)));
    let mut downloads = futures::stream::iter(opened)
        .map(async |(file, opened)| {
            let outcome = async {
                copy_down_with_retry(sandbox, &file.source, opened?, &file.name, progress).await
            };
            (&file.name, outcome.await)
        })
        .buffer_unordered(PARALLEL_FILES);
    while let Some((name, outcome)) = downloads.next().await {
        outcome.or_else(|error| refused.add_remote(name, error))?;
    }
    drop(downloads);
    refused
        .missed
        .iter()
        .try_for_each(|name| staging.remove_file(name).map_err(local_error(name)))?;
    staging.problems.extend([refused]);
    Ok(())
}

/// Downloads a file, and tries once more if the reply breaks off. That happens when the file
/// shrinks during its download.
async fn copy_down_with_retry(
    sandbox: &Sandbox,
    source: &str,
    mut staged: std::fs::File,
    name: &Path,
    progress: &Progress,
) -> Result<()> {
    let first = staged.try_clone().map_err(local_error(name))?;
    match file::copy_down(sandbox, source, first.into(), name, progress).await {
        Err(error) if error.code == Code::ConnectionBroke => {
            staged
                .set_len(0)
                .and_then(|()| staged.rewind())
                .map_err(local_error(name))?;
            file::copy_down(sandbox, source, staged.into(), name, progress)
                .await
                .map(drop)
        }
        outcome => outcome.map(drop),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_tar_padded_is_not_delivered() {
        let destination = tempfile::tempdir().unwrap();
        let mut staging = Staging::new(destination.path(), 0o777).unwrap();
        for name in ["cut: log", "grown"] {
            staging.add_file(Path::new(name), 0o644).unwrap();
        }
        let stderr_lines = [
            "tar: ./cut: log: File shrank by 9 bytes; padding with zeros",
            "tar: ./grown: file changed as we read it",
            "tar: .: file changed as we read it",
            "tar: ./gone: File removed before we read it",
            "tar: ./server: socket ignored",
            "tar: Exiting with failure status due to previous errors",
        ];
        stderr_lines
            .iter()
            .for_each(|line| record_tar_message(line.as_bytes(), &mut staging).unwrap());
        assert!(
            record_tar_message(
                b"second line: File shrank by 1 byte; padding with zeros",
                &mut staging
            )
            .is_err()
        );

        let (files, problems) = staging.move_into_place().unwrap();
        assert_eq!(
            (files, problems.warnings.len(), problems.failures.len()),
            (1, 2, 1)
        );
        assert!(!destination.path().join("cut: log").exists());
    }
}
