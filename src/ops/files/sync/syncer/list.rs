//! Lists the local and the remote directory for a round of `abx sync`, both at the same time.

use std::path::PathBuf;

use futures::future::{OptionFuture, maybe_done};

use super::Syncer;
use crate::{
    base::{
        Result,
        error::{self, Code},
    },
    ops::files::{
        sync::listing::Entry,
        transfer::{
            ignores::Ignores,
            tree::{LeftOut, Tree},
        },
    },
};

/// Large directories that often exist only in the sandbox. If the rules ignore one, its contents
/// are not listed.
const COMMON_LARGE_DIRECTORIES: [&str; 4] = ["node_modules", ".venv", "venv", "target"];
/// The most directories that the remote listing is told to skip. Each adds arguments to `find`.
const MAX_UNLISTED: usize = 200;

/// The local directory's entries, those that the rules left out, and the rules that were read.
type LocalListing = (Tree, Vec<LeftOut>, Ignores);
/// The remote directory's entries, and the directories whose contents cannot be read.
type RemoteListing = (Vec<(PathBuf, Entry)>, Vec<PathBuf>);

impl Syncer<'_> {
    /// Lists the local directory on another thread.
    pub async fn read_local(&self) -> Result<LocalListing> {
        let root = self.options.local.to_path_buf();
        let may_be_missing = self.options.pull;
        let out = self.ctx.out.clone();
        let mut earlier = Ignores::default();
        earlier.remember(&self.ignores);
        let read = move || {
            if may_be_missing && !root.exists() {
                let tree = Tree {
                    root,
                    ..Tree::default()
                };
                return Ok((tree, Vec::new(), Ignores::default()));
            }
            let mut ignores = Ignores::around(&root)?;
            ignores.remember(&earlier);
            let (tree, left_out) = Tree::read_unless(&out, &root, &mut ignores)?;
            Ok((tree, left_out, ignores))
        };
        let reading = tokio::task::spawn_blocking(read);
        reading.await.map_err(error::system_failure)?
    }

    /// Lists both directories. The local one decides which directories the remote listing skips. They
    /// are nearly always those of the last time, so the remote listing starts at once with those.
    pub(super) async fn list_both(&mut self) -> Result<(LocalListing, RemoteListing)> {
        let expected = self.index.unlisted().map(<[_]>::to_vec);
        let early = expected.clone().map(|unlisted| self.list_remote(unlisted));
        let mut early = Box::pin(maybe_done(OptionFuture::from(early)));
        let (tree, left_out, mut ignores) = {
            let mut local = std::pin::pin!(self.read_local());
            tokio::select! {
                local = &mut local => local?,
                () = &mut early => local.await?,
            }
        };
        let usual = COMMON_LARGE_DIRECTORIES
            .map(PathBuf::from)
            .into_iter()
            .filter(|path| ignores.matches(path, true));
        let ignored_local = left_out
            .iter()
            .filter(|entry| entry.is_directory)
            .map(|entry| entry.name.clone());
        let unlisted: Vec<_> = usual.chain(ignored_local).take(MAX_UNLISTED).collect();
        let mut remote = None;
        if expected.as_ref() == Some(&unlisted) {
            (&mut early).await;
            remote = early.as_mut().take_output().flatten();
        }
        drop(early);
        let remote = match remote {
            Some(listing) => listing?,
            None => self.list_remote(unlisted.clone()).await?,
        };
        self.index.set_unlisted(unlisted);
        Ok(((tree, left_out, ignores), remote))
    }

    /// Lists the remote directory, without the contents of the `unlisted` directories. A destination
    /// that does not exist yet is listed as empty.
    async fn list_remote(&self, mut unlisted: Vec<PathBuf>) -> Result<RemoteListing> {
        let failure = match self.remote.list(&unlisted).await {
            Ok(listing) => return Ok((listing, Vec::new())),
            Err(error) if error.code == Code::FileNotFound && !self.options.pull => {
                return Ok(Default::default());
            }
            Err(error) if error.code == Code::CommandResultUnknown => error,
            Err(error) => return Err(error),
        };
        let unreadable = self
            .remote
            .unreadable_directories(&unlisted)
            .await
            .unwrap_or_default();
        if unreadable.is_empty() || unreadable.len() > MAX_UNLISTED {
            return Err(failure);
        }
        unlisted.extend(unreadable.iter().cloned());
        Ok((self.remote.list(&unlisted).await?, unreadable))
    }
}
