//! Drivers: the backends that do the work behind the gateway, which is abx's implementation of the
//! E2B HTTP API. `local` runs sandboxes on this machine, `container` runs them in Docker or Podman,
//! `epp` talks to a plugin's process, and `remote` forwards to another service.
//!
//! The rest of abx reaches the drivers only through this module. The local driver exists only on
//! Linux, so elsewhere the functions that need it return an error.

mod container;
mod emulated_envd;
mod epp;
#[cfg(target_os = "linux")]
mod local;
mod ports;
mod relay;
mod remote;

use std::{ffi::OsString, path::Path, process::ExitCode, sync::Arc};

use axum::Router;

pub use self::epp::{protocol::schema as protocol_schema, stop_all as stop_plugins};
pub use self::ports::DirectPorts;
use crate::{
    base::{Error, Result, Secret, messages, values::SandboxRef},
    client::{InProcess, Service, Transport},
    config::Settings,
    gateway,
    providers::{Backend, DriverId, Provider, plugin::Plugin},
    ui::{Out, Progress},
};

/// Makes the gateway that serves a built-in provider in this process.
pub fn open(driver: DriverId, settings: &Settings, out: Arc<Out>) -> Result<InProcess> {
    Ok(match driver {
        DriverId::Local => InProcess {
            routes: local(settings)?,
            min_timeout: Default::default(),
        },
        DriverId::Container => InProcess {
            routes: gateway::router(Arc::new(container::ContainerDriver::new(settings, out)?)),
            min_timeout: container::MIN_CLIENT_TIMEOUT,
        },
    })
}

/// Finds the engine of the `docker` provider, and returns a sentence with its version and address.
pub async fn describe_engine() -> Result<String> {
    container::Engine::find()?.describe().await
}

/// Adds to an error which says that `local` cannot run here that `docker` can, and whether an engine
/// answers. It asks on a thread of its own, so that code which is not async can call it.
fn pointing_to_docker(error: Error) -> Error {
    let ask = || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().ok()?;
        runtime.block_on(describe_engine()).ok()
    };
    let asking = std::thread::Builder::new().spawn(ask).ok();
    error.noting(match asking.and_then(|thread| thread.join().ok()?) {
        Some(engine) => messages::use_docker_found(engine),
        None => messages::use_docker_missing(),
    })
}

fn uses_containers(settings: &Settings) -> Result<bool> {
    let backend = &Provider::select(settings)?.backend;
    Ok(matches!(backend, Backend::Driver(DriverId::Container)))
}

#[cfg(target_os = "linux")]
fn local(settings: &Settings) -> Result<Router> {
    Ok(gateway::router(Arc::new(local::Local::new(settings)?)))
}

#[cfg(not(target_os = "linux"))]
fn local(_: &Settings) -> Result<Router> {
    let error = crate::base::error::local_needs_linux(std::env::consts::OS);
    Err(pointing_to_docker(error))
}

/// Reports which protections a local sandbox gets on this machine.
pub async fn protections(settings: &Settings) -> Result<crate::base::results::Protections> {
    #[cfg(target_os = "linux")]
    return local::Local::new(settings)?.protections().await;
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(|_| Default::default());
}

/// A container image that is to become a template of the local provider.
#[derive(Clone)]
pub struct NewTemplate {
    pub name: String,
    pub image: String,
    pub start_cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub no_internet: bool,
}

/// Where the image of a new template comes from.
pub enum ImageSource<'a> {
    /// A file from `docker save`.
    Saved(&'a Path),
    /// A container registry, with a user name and a password if it needs them.
    Registry(Option<(String, Secret)>),
}

/// Fails if the local provider cannot give a new template this name.
pub fn check_template_name(settings: &Settings, _name: &str) -> Result<()> {
    // The container driver has to ask its engine, and does so when it adds the template.
    if uses_containers(settings)? {
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    return local::Local::new(settings)?.check_template_name(_name);
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(drop);
}

/// Imports an image as a template of the chosen provider, which is `local` or `docker`.
pub async fn add_template(
    settings: &Settings,
    out: Arc<Out>,
    new: NewTemplate,
    source: ImageSource<'_>,
    progress: &Progress,
) -> Result<()> {
    if uses_containers(settings)? {
        let sandboxes = container::Sandboxes::new(settings, out)?;
        return sandboxes.add_template(new, source, progress).await;
    }
    #[cfg(target_os = "linux")]
    return local::Local::new(settings)?
        .add_template(new, source, progress)
        .await;
    #[cfg(not(target_os = "linux"))]
    return local(settings).map(|_| drop((new, source, progress)));
}

/// Makes a gateway that forwards every request to `service`.
pub fn remote(service: Service) -> Router {
    gateway::router(Arc::new(remote::Remote(service)))
}

/// Makes a gateway that is backed by a plugin. The plugin's process starts when first needed.
pub fn plugin(plugin: &'static Plugin, settings: &Settings, out: Arc<Out>) -> Result<InProcess> {
    let host = epp::Host::new(plugin, settings, out.clone())?;
    let driver = epp::PluginDriver::new(host, Transport::new(settings, out, None, None)?)?;
    Ok(InProcess {
        min_timeout: driver.min_timeout(),
        routes: gateway::router(Arc::new(driver)),
    })
}

/// Starts a plugin and stops it again. Returns the features that it offers.
pub async fn handshake(
    plugin: &'static Plugin,
    settings: &Settings,
    out: Arc<Out>,
) -> Result<Vec<String>> {
    let host = epp::Host::new(plugin, settings, out)?;
    let features = host.features().await;
    host.stop().await;
    features
}

/// Starts a plugin to ask where a port is. Also returns the names of the headers that a request needs.
pub async fn plugin_port_url(
    plugin: &'static Plugin,
    settings: &Settings,
    out: Arc<Out>,
    id: &SandboxRef,
    port: u16,
) -> Result<(String, Vec<String>)> {
    let host = epp::Host::new(plugin, settings, out)?;
    let found = epp::port_url(&host, id, port).await;
    host.stop().await;
    found
}

/// Runs a driver's helper process if `args` ask for one, and returns its exit code. A driver starts
/// a helper by running abx again. Returns `None` for an ordinary command line.
pub fn run_helper(args: &[OsString]) -> Option<ExitCode> {
    match args {
        #[cfg(target_os = "linux")]
        [arg, lang] if arg == local::HELPER_WORD => {
            crate::base::Lang::choose(lang.to_str()).make_current();
            Some(local::helper_main())
        }
        _ => None,
    }
}
