//! Provider descriptors, from `spec/providers.yaml`, and the choice of one. This is the only
//! place that compares a provider's id.

use crate::{
    Result, Text,
    config::{Key, Settings},
    error,
};

include!(concat!(env!("OUT_DIR"), "/providers.rs"));

pub struct Provider {
    pub id: &'static str,
    pub about: Text,
    pub backend: Backend,
    pub features: &'static [Feature],
    /// A URL with `{sandbox}` in it.
    pub dashboard: Option<&'static str>,
    pub extended_syntax: bool,
    pub capabilities_by_template: bool,
    pub scaffold: ScaffoldProfile,
    pub publisher: Option<Publisher>,
}

/// Where `deploy` puts an image.
#[derive(Clone, Copy, PartialEq)]
pub enum Publisher {
    /// Container Registry, and then the FCSandbox API.
    Alibaba,
    ImageStore,
}

/// What `template scaffold` writes for this provider.
#[derive(serde::Serialize)]
pub struct ScaffoldProfile {
    pub base: &'static str,
    pub user: Option<&'static str>,
    pub workdir: &'static str,
    /// The platform starts the command server, so the image has no CMD.
    pub platform_starts: bool,
}

pub enum Backend {
    /// The domain may have `{region}` in it.
    Service { domain: &'static str },
    /// Makes the gateway that serves this provider in process.
    Driver(fn(&Settings) -> Result<axum::Router>),
}

impl Provider {
    pub fn select(settings: &Settings) -> Result<&'static Self> {
        Self::named(&settings.text(Key::Provider)?.unwrap_or_default())
    }

    pub fn named(id: &str) -> Result<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.id == id).ok_or_else(|| {
            let known: Vec<_> = PROVIDERS.iter().map(|provider| provider.id).collect();
            error::provider_not_found(id, known.join(", "))
        })
    }
}
