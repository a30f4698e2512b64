//! A directory coming out of a sandbox: as one archive, or file by file where there is no `tar`.

use std::io;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{
    PARALLEL,
    access::Access,
    discard, file,
    staging::{Staging, path_of},
    temporary_name,
};
use crate::{Result, cli::Progress, client::Sandbox, error, ops::scripts::Script, say, values::RemotePath};

const PACK: &str = r#"cd "$1" && exec tar -cf - ."#;

/// Prints three fields for each entry, each ended by NUL: its kind, its path, and its link target
/// or its number. Files get numbered links under `$2`, because a URL cannot carry every file name.
const LIST: &str = r#"
set -e
mkdir -m 700 "$2"
cd "$1"
links=$2 number=0
walk() {
  [ -r "$1" ] && [ -x "$1" ] || { echo "cannot read $1" >&2; exit 1; }
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -L "$entry" ]; then
      printf 'link\0%s\0' "$entry"; readlink -n "$entry"; printf '\0'
    elif [ -d "$entry" ]; then
      [ "$entry" -ef "$links" ] || { printf 'directory\0%s\0\0' "$entry"; walk "$entry"; }
    elif [ -f "$entry" ]; then
      number=$((number + 1))
      ln -s "$PWD/$entry" "$links/$number"
      if [ -x "$entry" ]; then kind=program; else kind=file; fi
      printf '%s\0%s\0%s\0' "$kind" "$entry" "$number"
    fi
  done
}
walk .
"#;

/// Returns the number of files and links.
pub async fn fetch(sandbox: &Sandbox, remote: &RemotePath, mut staging: Staging, progress: Progress) -> Result<usize> {
    // The thread that unpacks may outlast a signal; the directory must not.
    let _sweeper = staging.sweeper();
    if sandbox.is_text_only {
        return super::plain::fetch(sandbox, remote, staging, progress).await;
    }
    let access = Access::to_read(sandbox, remote).await?;
    let (sandbox, remote) = (&access.sandbox, &access.path(remote));
    if access.has_tar {
        staging = unpack(sandbox, Script::posix(PACK, &[remote]), staging, progress).await?;
    } else {
        let links = format!("/tmp/{}", temporary_name()?);
        let outcome = fetch_files(sandbox, remote, &links, &mut staging, &progress).await;
        discard(sandbox, &links).await;
        outcome?;
    }
    staging.commit()
}

/// `script` prints an archive.
pub(crate) async fn unpack(
    sandbox: &Sandbox,
    script: Script<'_>,
    mut staging: Staging,
    progress: Progress,
) -> Result<Staging> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<io::Result<Bytes>>(16);
    let mut archive = SyncIoBridge::new(StreamReader::new(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx))));
    let shown = progress.clone();
    let unpacking = tokio::task::spawn_blocking(move || {
        staging.add_archive(&mut archive, |path| shown.at(path))?;
        // tar pads its output after the last entry.
        _ = io::copy(&mut io::Read::take(archive, 1 << 20), &mut io::sink());
        Ok(staging)
    });
    let mut refused = false;
    let pass_on = async |bytes: Vec<u8>| {
        progress.add(bytes.len());
        refused = sender.send(Ok(bytes.into())).await.is_err();
        if refused { Err(error::stream_ended_early()) } else { Ok(()) }
    };
    let packed = script.stream(sandbox, pass_on).await;
    drop(sender);
    let unpacked = unpacking.await.map_err(error::system_failure)?;
    // The side that failed first has the cause.
    if refused { unpacked.and_then(|staging| packed.map(|()| staging)) } else { packed.and(unpacked) }
}

async fn fetch_files(
    sandbox: &Sandbox,
    remote: &str,
    links: &str,
    staging: &mut Staging,
    progress: &Progress,
) -> Result<()> {
    let listing = Script::posix(LIST, &[remote, links]).output(sandbox).await?;
    let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
    let mut files = Vec::new();
    for [kind, path, extra] in fields.as_chunks().0 {
        match (*kind, String::from_utf8_lossy(extra).parse::<u64>()) {
            (b"directory", _) => staging.add_directory(path_of(path), 0o755)?,
            (b"link", _) => staging.add_link(path_of(path), path_of(extra))?,
            (b"file", Ok(number)) => files.push((path_of(path), 0o644, number)),
            (b"program", Ok(number)) => files.push((path_of(path), 0o755, number)),
            _ => return Err(error::malformed_reply(say::malformed_listing())),
        }
    }
    let opened = files.into_iter().map(|(path, mode, number)| (staging.add_file(path, mode), path, number));
    let downloads = futures::stream::iter(opened).map(async |(opened, path, number)| {
        file::copy_down(sandbox, &format!("{links}/{number}"), opened?.into(), path, progress).await.map(drop)
    });
    downloads.buffer_unordered(PARALLEL).try_collect().await
}
