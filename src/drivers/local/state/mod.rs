//! What the local driver keeps on disk: each sandbox's record and files, and snapshots.

pub mod snapshots;
pub mod store;
