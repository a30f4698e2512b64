//! Runs one round of `abx sync`: `list` reads the local and the remote directory, `compare` makes a
//! plan from the two listings, and `apply` carries it out. The parent module runs one round, or many
//! for `--watch`.

mod apply;
mod compare;
mod list;

use std::collections::BTreeSet;

use super::{SyncOptions, index::Index, plan::Plan, remote_dir::RemoteDir};
use crate::{
    base::{Result, error, local_error, messages},
    context::Context,
    ops::{
        files::transfer::{
            self,
            ignores::Ignores,
            tree::{LeftOut, Tree},
        },
        sandbox::lifecycle,
    },
};

/// The two directories, and what is remembered of them from one round to the next.
pub struct Syncer<'a> {
    pub ctx: &'a Context,
    pub options: &'a SyncOptions,
    pub remote: RemoteDir,
    index: Index,
    /// The warnings that have been given, so that `--watch` does not repeat them.
    warned: BTreeSet<String>,
    /// The ignore rules of the last round. They still apply while an ignore file is briefly
    /// missing, so that no secret is uploaded meanwhile.
    pub ignores: Ignores,
}

/// The result of comparing the two directories.
pub struct Round {
    /// The local directory's listing.
    pub tree: Tree,
    pub plan: Plan,
    /// What the rules left out of the source.
    pub ignored: Vec<LeftOut>,
}

impl<'a> Syncer<'a> {
    /// Opens the sandbox, and checks that the source is a directory and that the destination is one
    /// or does not exist.
    pub async fn open(ctx: &'a Context, options: &'a SyncOptions) -> Result<Self> {
        let local = &options.local;
        if (!options.pull || local.exists()) && !transfer::local_metadata(local)?.is_dir() {
            return Err(error::sync_needs_directory(local));
        }
        let sandbox = lifecycle::open_without_renewing(ctx, &options.sandbox).await?;
        match sandbox
            .stat(&options.remote)
            .await
            .map_err(crate::client::about_path(&options.remote))?
        {
            Some(entry) if !entry.is_dir() => {
                return Err(error::sync_needs_directory(&options.remote));
            }
            None if options.pull => return Err(error::remote_path_missing(&options.remote)),
            _ => {}
        }
        let absolute = std::path::absolute(&**local).map_err(local_error(local))?;
        let names = [
            sandbox.id.as_bytes(),
            options.remote.as_bytes(),
            absolute.as_os_str().as_encoded_bytes(),
        ];
        let directory = ctx.settings()?.directory();
        let index = directory.map(|directory| Index::open(directory, &names));
        let remote = RemoteDir::open(sandbox, &options.remote, !options.pull).await?;
        Ok(Self {
            ctx,
            options,
            remote,
            index: index.unwrap_or_default(),
            warned: BTreeSet::new(),
            ignores: Ignores::default(),
        })
    }

    /// Stores what is known to be equal, for the next run. A failure only makes that run slower.
    pub fn save_index(&mut self) {
        if let Err(cause) = self.index.save() {
            self.ctx.out.info(messages::sync_index_not_saved(cause));
        }
    }

    fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            self.ctx.out.warn(warning);
        }
    }
}
