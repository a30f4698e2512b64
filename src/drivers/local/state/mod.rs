//! What the local driver keeps on disk under `~/.abx/local/`. [`store`] has each sandbox's record
//! and the directory locks that abx processes coordinate through, and [`snapshots`] has saved
//! copies of sandboxes' files.

pub mod snapshots;
pub mod store;
