//! What the local driver keeps on disk under `~/.abx/local/`. [`store`] has each sandbox's record
//! and the directory locks that abx processes coordinate through, and [`snapshots`] has saved
//! states of sandboxes' files. [`root`] describes the layers that those files are in.
//! [`templates`] has each template's builds and tags, and [`startup`] says how their sandboxes start.

pub mod root;
pub mod snapshots;
pub mod startup;
pub mod store;
pub mod templates;
