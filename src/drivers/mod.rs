//! What the gateway can stand on. `spec/providers.yaml` names these functions.

#[cfg(target_os = "linux")]
mod local;
mod remote;

use std::{ffi::OsString, process::ExitCode};

use axum::Router;

use crate::{Result, client::Service, config::Settings, gateway};

#[cfg(target_os = "linux")]
pub fn local(settings: &Settings) -> Result<Router> {
    Ok(gateway::router(local::Local::new(settings.directory()?)))
}

#[cfg(not(target_os = "linux"))]
pub fn local(_: &Settings) -> Result<Router> {
    Err(crate::error::feature_missing("local", std::env::consts::OS))
}

pub fn remote(service: Service) -> Router {
    gateway::router(remote::Remote(service))
}

/// A driver may start this program again as a helper. `None` for an ordinary command line.
pub fn run_helper(words: &[OsString]) -> Option<ExitCode> {
    match words {
        #[cfg(target_os = "linux")]
        [word] if word == local::HELPER_WORD => Some(local::helper_main()),
        _ => None,
    }
}
