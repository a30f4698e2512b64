//! What every command, operation and handler is handed. Each part is made on first use, so a
//! command pays only for what it needs.

use std::sync::{Arc, OnceLock};

use super::Out;
use crate::{
    Result,
    client::Service,
    config::{Key, Settings},
    error,
    provider::{Feature, Provider},
};

pub struct Context {
    pub out: Arc<Out>,
    options: Vec<(Key, String)>,
    settings: OnceLock<Result<Settings>>,
    service: OnceLock<Result<Service>>,
}

impl Context {
    pub(super) fn new(out: Arc<Out>, options: Vec<(Key, String)>) -> Self {
        Self { out, options, settings: OnceLock::new(), service: OnceLock::new() }
    }

    pub fn settings(&self) -> Result<&Settings> {
        let load = || Settings::load(self.options.clone(), |warning| self.out.warn(warning));
        self.settings.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn provider(&self) -> Result<&'static Provider> {
        Provider::select(self.settings()?)
    }

    pub(crate) fn service(&self) -> Result<&Service> {
        self.service.get_or_init(|| Service::new(self.settings()?, self.out.clone())).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn require(&self, feature: Feature) -> Result<()> {
        match self.provider()? {
            provider if provider.features.contains(&feature) => Ok(()),
            provider => Err(error::feature_missing(provider.id, feature.name())),
        }
    }
}
