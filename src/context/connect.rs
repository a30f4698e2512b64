//! Creates the client for the chosen provider, on behalf of `Context::service`. A cloud service or
//! a REST plugin is reached over the network. A driver or any other plugin is reached through a
//! gateway, which serves the same E2B API inside this process.

use std::sync::Arc;

use crate::{
    base::{Result, messages},
    client::{Endpoint, Service, Transport},
    config::{Key, Settings},
    drivers,
    providers::{Backend, Provider, plugin::manifest::Kind},
    ui::Out,
};

pub fn connect(settings: &Settings, provider: &'static Provider, out: Arc<Out>) -> Result<Service> {
    warn_if_project_chose(settings, provider, &out)?;
    let (endpoint, gateway) = match provider.backend {
        Backend::Service { domain } => (Endpoint::of_service(settings, domain)?, None),
        Backend::Plugin(plugin) if plugin.manifest.runtime.kind == Kind::Rest => {
            (Endpoint::of_plugin(settings, plugin)?, None)
        }
        Backend::Plugin(plugin) => (
            Endpoint::in_process(),
            Some(drivers::plugin(plugin, settings, out.clone())?),
        ),
        Backend::Driver(driver) => (
            Endpoint::in_process(),
            Some(drivers::open(driver, settings, out.clone())?),
        ),
    };
    let transport = Transport::new(settings, out, endpoint.key.clone(), gateway)?;
    Service::new(settings, provider, endpoint, transport)
}

/// Warns when a cloned project's `./.env` has chosen a provider that runs code on this machine.
fn warn_if_project_chose(settings: &Settings, provider: &Provider, out: &Out) -> Result<()> {
    let user_settings = settings.without_project();
    let expected = Provider::chosen_id(&user_settings)?;
    if provider.plugin().is_some() && expected != provider.id {
        out.warn(messages::project_chose_plugin(provider.id));
    }
    // Someone with an account may count on the cloud to keep a checkout's code off this machine.
    let expects_cloud = Provider::built_in(&expected)
        .is_some_and(|other| matches!(other.backend, Backend::Service { .. }));
    if matches!(provider.backend, Backend::Driver(_))
        && expects_cloud
        && user_settings
            .text(Key::SandboxApiKey)
            .is_ok_and(|key| key.is_some())
    {
        out.warn(messages::project_chose_this_machine());
    }
    Ok(())
}
