//! A directory going into a sandbox: as one archive, or file by file where there is no `tar`.
//! Either way it is built under `scratch`, inside the destination, and then linked into place.

use std::{fs, io::Write, path::Path};

use futures::{StreamExt, TryStreamExt};

use super::{PARALLEL, access::Access, file, local_error, mode_of, pack, tree::Tree};
use crate::{Result, cli::Progress, client::Sandbox, ops::scripts::Script, shell::quote_bytes, values::RemotePath};

/// `$1` is the scratch directory and `$2` the destination. `$3`, the owner to give the files to,
/// and `$4`, the mode of a destination that is new, may be empty.
const BEGIN: &str = r#"
set -e
scratch=$(cd "$1" && pwd)
trap 'rm -rf "$scratch"' EXIT
cd "$2"
mkdir "$scratch/tree"
"#;
const UNPACK: &str = r#"tar -xpf "$scratch/payload" -C "$scratch/tree""#;
const ASSEMBLE: &str = r#"(cd "$scratch/tree" && . ../payload)"#;
/// New entries move whole. Over an old directory, hard links replace each file in one step, once it
/// is clear that no file stands where a directory must, or the other way round.
const FINISH: &str = r#"
[ -z "$3" ] || chown -hR "$3" "$scratch/tree"
[ -z "$4" ] || chmod "$4" .
for entry in "$scratch"/tree/* "$scratch"/tree/.[!.]* "$scratch"/tree/..?*; do
  [ -e "$entry" ] || [ -L "$entry" ] || continue
  if [ -e "./${entry##*/}" ] || [ -L "./${entry##*/}" ]; then old=yes; break; fi
done
if [ "${old-}" ]; then
  kind='kind() { if [ -L "$1" ] || [ -f "$1" ]; then is=file; elif [ -d "$1" ]; then is=directory; else is=; fi; }'
  (to=$PWD; cd "$scratch/tree"; find . -mindepth 1 -exec sh -c "$kind"'
    for entry; do
      kind "$0/$entry"; old=$is; kind "$entry"
      [ "${old:-$is}" = "$is" ] || { echo "$0/${entry#./} is a $old, and cannot be replaced by a $is" >&2; exit 1; }
    done' "$to" {} +)
  cp -RPlf "$scratch/tree/." .
else
  find "$scratch/tree" -mindepth 1 -maxdepth 1 -exec sh -c 'mv "$@" .' sh {} +
fi
"#;

pub async fn send(
    sandbox: &Sandbox,
    tree: &Tree,
    remote: &RemotePath,
    scratch: &RemotePath,
    progress: Progress,
) -> Result<()> {
    // envd makes missing parents even where the user could not, and refuses a file in the way.
    let is_new = sandbox.make_dir(remote).await?;
    let mode = tree.root.metadata().ok().filter(|_| is_new).map(|root| format!("{:o}", mode_of(&root) | 0o700));
    let access = Access::to_write(sandbox, remote).await?;
    let (payload, tree) = (scratch.join("payload"), tree.clone());
    let build = if !access.has_tar {
        send_files(sandbox, &tree, scratch, &progress).await?;
        let script = assembly(&tree)?;
        pack::upload(sandbox, &payload, None, move |pipe| pipe.write_all(&script).map_err(local_error(&tree.root)))
            .await?;
        ASSEMBLE
    } else {
        let progress = progress.clone();
        pack::upload(sandbox, &payload, None, move |pipe| tree.write_archive(pipe, &progress)).await?;
        UNPACK
    };
    let script = [BEGIN, build, FINISH].concat();
    let args = [access.path(scratch), access.path(remote), access.owner, mode.unwrap_or_default()];
    Script::posix(&script, &args.each_ref().map(String::as_str)).output(&access.sandbox).await.map(drop)
}

/// Each goes under its number, because a URL cannot carry every file name.
async fn send_files(sandbox: &Sandbox, tree: &Tree, scratch: &RemotePath, progress: &Progress) -> Result<()> {
    sandbox.make_dir(scratch).await?;
    let files = tree.entries.iter().enumerate().filter(|(_, (_, stat))| stat.kind.is_file());
    let uploads = futures::stream::iter(files).map(async |(number, (name, stat))| {
        progress.at(name);
        file::put(sandbox, &tree.root.join(name), stat, &scratch.join(&number.to_string()), progress).await
    });
    uploads.buffer_unordered(PARALLEL).try_collect().await
}

/// The script that gives the numbered files their names and modes, and adds the rest.
fn assembly(tree: &Tree) -> Result<Vec<u8>> {
    let quoted = |path: &Path| quote_bytes(path.as_os_str().as_encoded_bytes());
    let mut script = Vec::new();
    for (number, (name, stat)) in tree.entries.iter().enumerate() {
        let (path, mode) = (tree.root.join(name), stat.mode);
        let command = if stat.kind.is_dir() {
            format!("mkdir -m {:o}", mode | 0o700).into_bytes()
        } else if stat.kind.is_symlink() {
            [b"ln -s -- ", &quoted(&fs::read_link(&path).map_err(local_error(&path))?)[..]].concat()
        } else {
            format!("chmod {mode:o} ../{number}; mv ../{number}").into_bytes()
        };
        script.extend([&command[..], b" ./", &quoted(name), b"\n"].concat());
    }
    Ok(script)
}
