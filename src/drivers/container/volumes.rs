//! Volumes, each of which is one of the engine's named volumes.

use super::Sandboxes;
use crate::base::{Result, error};

impl Sandboxes {
    pub async fn existing_volume(&self, _: &str) -> Result<String> {
        Err(error::feature_missing(super::PROVIDER, "volumeMounts"))
    }
}
