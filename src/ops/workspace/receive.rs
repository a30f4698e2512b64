//! Brings the present state of a sandbox's workspace into the store, for `diff` and `apply`.
//!
//! All of it is untrusted. It arrives as a git pack, which `git index-pack --strict` checks before
//! it joins the store: each object must be well formed, no tree may have an entry such as `..` or
//! `.git` in any spelling, and nothing may refer to an object that is missing.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use super::{
    git::{self, is_object_id},
    repository::Scratch,
    run_script,
    store::Store,
};
use crate::{
    base::{Result, error, local_error, messages, secret::random_hex},
    client::Sandbox,
};

const COLLECT: &str = include_str!("scripts/collect.sh");
const PACK_LIMIT: usize = 1 << 30;

/// A workspace as it is now. Its objects are in the store.
pub struct Received {
    /// The working files.
    pub tree: String,
    /// The commit that is checked out, if commits were asked for and there is one.
    pub head: Option<String>,
    /// The token that the last `apply` left in this sandbox, or in the one that it is a copy of.
    pub applied_token: Option<String>,
    /// What git said about a file that it could not read, and so left out.
    pub problem: Option<String>,
}

/// Whether the sandbox's own commits are needed beside its files.
#[derive(PartialEq)]
pub enum Wanted {
    Files,
    FilesAndCommits,
}

pub async fn receive(sandbox: &Sandbox, store: &Store, wanted: Wanted) -> Result<Received> {
    let git_dir = store.remote_git_dir();
    let pack_name = format!("outgoing-{}", random_hex::<8>()?);
    let args = [
        git_dir.as_str(),
        store.record.remote.as_deref().unwrap_or_default(),
        &store.record.baseline,
        &pack_name,
        if wanted == Wanted::Files { "" } else { "yes" },
    ];
    let answer = run_script(sandbox, COLLECT, &args).await?;
    let malformed = || error::changes_refused(messages::malformed_listing());
    let [tree, head, token, problem, "end"] = answer.split('\n').collect::<Vec<_>>()[..] else {
        return Err(malformed());
    };
    let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let received = Received {
        tree: tree.into(),
        head: unless_empty(head),
        applied_token: unless_empty(token)
            .filter(|token| token.len() == 32 && token.chars().all(|c| c.is_ascii_hexdigit())),
        problem: unless_empty(problem),
    };

    let scratch = Scratch::new(&store.directory, &[])?;
    let pack = scratch.path("incoming.pack");
    let remote = format!("{git_dir}/{pack_name}");
    let downloaded = download(sandbox, &remote, &pack).await;
    // A plugin may be unable to remove files. The pack then stays until the sandbox ends.
    _ = sandbox.remove(&remote).await;
    downloaded?;
    admit(store, &pack).await?;

    let claims = [("tree", Some(tree)), ("commit", received.head.as_deref())];
    for (kind, id) in claims.iter().filter_map(|(kind, id)| Some((kind, (*id)?))) {
        if !is_object_id(id)
            || store.git.ask(&["cat-file", "-t", id]).await?.as_deref() != Some(kind)
        {
            return Err(malformed());
        }
    }
    // A small pack can describe billions of paths, which a diff would hold in memory. This listing
    // streams, and fails at the limit on git's output.
    store.git.run(&["ls-tree", "-r", "-t", "-z", tree]).await?;
    Ok(received)
}

async fn download(sandbox: &Sandbox, remote: &str, local: &Path) -> Result<()> {
    let mut file = File::create(local).map_err(local_error(local))?;
    let mut download = sandbox.read_file(remote).await?;
    let mut length = 0;
    while let Some(chunk) = download.chunk().await? {
        length += chunk.len();
        if length > PACK_LIMIT {
            return Err(error::changes_too_large("1 GiB"));
        }
        file.write_all(&chunk).map_err(local_error(local))?;
    }
    Ok(())
}

/// Checks the objects of a pack, and then moves it into the store.
pub(super) async fn admit(store: &Store, pack: &Path) -> Result<()> {
    let check = ["index-pack", "--strict", &pack.to_string_lossy()];
    let checked = store.git.attempt(&check, &[]).await?;
    if !checked.status.success() {
        return Err(error::changes_refused(git::complaint(&checked)));
    }
    let name = format!("objects/pack/pack-{}", git::line(&checked.stdout));
    // Git finds a pack by its index, so the index goes last.
    for extension in ["pack", "idx"] {
        let destination = store.directory.join(&name).with_extension(extension);
        fs::rename(pack.with_extension(extension), &destination)
            .map_err(local_error(&destination))?;
    }
    Ok(())
}
