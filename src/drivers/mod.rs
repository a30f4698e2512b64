//! What the gateway can stand on. `spec/providers.yaml` names these functions.

#[cfg(target_os = "linux")]
mod local;
mod remote;

use std::{ffi::OsString, path::Path, process::ExitCode};

use axum::Router;

use crate::{Result, Secret, cli::Progress, client::Service, config::Settings, gateway};

#[cfg(target_os = "linux")]
pub fn local(settings: &Settings) -> Result<Router> {
    Ok(gateway::router(local::Local::new(settings.directory()?)))
}

#[cfg(not(target_os = "linux"))]
pub fn local(_: &Settings) -> Result<Router> {
    Err(crate::error::feature_missing("local", std::env::consts::OS))
}

/// An image that is to become a template of the local provider.
pub struct NewTemplate {
    pub name: String,
    pub image: String,
    pub start_cmd: Option<String>,
    pub ready_cmd: Option<String>,
}

pub enum ImageSource<'a> {
    /// A file from `docker save`.
    Saved(&'a Path),
    /// With a user and a password.
    Registry(Option<(String, Secret)>),
}

pub async fn add_template(
    settings: &Settings,
    new: NewTemplate,
    source: ImageSource<'_>,
    progress: &Progress,
) -> Result<()> {
    #[cfg(target_os = "linux")]
    return local::Local::new(settings.directory()?).add_template(settings, new, source, progress).await;
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(|_| drop((new, source, progress)));
}

pub fn remote(service: Service) -> Router {
    gateway::router(remote::Remote(service))
}

/// A driver may start this program again as a helper. `None` for an ordinary command line.
pub fn run_helper(words: &[OsString]) -> Option<ExitCode> {
    match words {
        #[cfg(target_os = "linux")]
        [word, lang] if word == local::HELPER_WORD => {
            crate::Lang::choose(lang.to_str()).make_current();
            Some(local::helper_main())
        }
        _ => None,
    }
}
