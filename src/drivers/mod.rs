//! What the gateway can stand on. `spec/providers.yaml` names these functions.

#[cfg(target_os = "linux")]
mod local;
mod plugin;
mod relay;
mod remote;

use std::{ffi::OsString, path::Path, process::ExitCode, sync::Arc};

use axum::Router;

pub use self::plugin::{protocol::schema as protocol_schema, stop_all as stop_plugins};
use self::relay::relay;
use crate::{
    Result, Secret,
    cli::{Context, Out, Progress},
    client::{InProcess, Service, Transport},
    config::Settings,
    gateway,
    plugin::Plugin,
    values::SandboxRef,
};

#[cfg(target_os = "linux")]
pub fn local(settings: &Settings) -> Result<Router> {
    Ok(gateway::router(local::Local::new(settings)?))
}

#[cfg(not(target_os = "linux"))]
pub fn local(_: &Settings) -> Result<Router> {
    Err(crate::error::feature_missing("local", std::env::consts::OS))
}

pub async fn protections(settings: &Settings) -> Result<crate::results::Protections> {
    #[cfg(target_os = "linux")]
    return local::Local::new(settings)?.protections().await;
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(|_| Default::default());
}

/// An image that is to become a template of the local provider.
#[derive(Clone)]
pub struct NewTemplate {
    pub name: String,
    pub image: String,
    pub start_cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub no_internet: bool,
}

pub enum ImageSource<'a> {
    /// A file from `docker save`.
    Saved(&'a Path),
    /// With a user and a password.
    Registry(Option<(String, Secret)>),
}

pub fn check_template_name(settings: &Settings, _name: &str) -> Result<()> {
    #[cfg(target_os = "linux")]
    return local::Local::new(settings)?.check_template_name(_name);
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(drop);
}

pub async fn add_template(
    settings: &Settings,
    new: NewTemplate,
    source: ImageSource<'_>,
    progress: &Progress,
) -> Result<()> {
    #[cfg(target_os = "linux")]
    return local::Local::new(settings)?.add_template(settings, new, source, progress).await;
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(|_| drop((new, source, progress)));
}

pub fn remote(service: Service) -> Router {
    gateway::router(remote::Remote(service))
}

pub fn plugin(plugin: &'static Plugin, settings: &Settings, out: Arc<Out>) -> Result<InProcess> {
    let host = plugin::Host::new(plugin, settings, out.clone())?;
    let driver = plugin::PluginDriver::new(host, Transport::new(settings, out, None, None)?)?;
    Ok(InProcess { patience: driver.patience(), routes: gateway::router(driver) })
}

/// Starts a plugin and stops it again. Returns the features that it offers.
pub async fn handshake(plugin: &'static Plugin, settings: &Settings, out: Arc<Out>) -> Result<Vec<String>> {
    let host = plugin::Host::new(plugin, settings, out)?;
    let features = host.offered().await;
    host.stop().await;
    features
}

/// Starts a plugin to ask where a port is. Also returns the names of the headers that a request needs.
pub async fn plugin_port_url(
    plugin: &'static Plugin,
    ctx: &Context,
    id: &SandboxRef,
    port: u16,
) -> Result<(String, Vec<String>)> {
    let host = plugin::Host::new(plugin, ctx.settings()?, ctx.out.clone())?;
    let found = plugin::port_url(&host, id, port).await;
    host.stop().await;
    found
}

pub fn kill_strays(_parent: i32, _group: i32) {
    #[cfg(target_os = "linux")]
    local::strays::kill_strays(_parent, _group);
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
