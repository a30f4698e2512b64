//! Reaches the TCP ports of a sandbox on this machine, for `forward` and `url`. This goes round the
//! gateway, because the platform API has no way to hand over a socket.

use std::io;

use tokio::net::TcpStream;

use crate::{
    base::{Result, values::SandboxRef},
    config::Settings,
    providers::Provider,
};

#[cfg(target_os = "linux")]
pub struct DirectPorts(super::local::Local);

#[cfg(target_os = "linux")]
impl DirectPorts {
    /// Returns `None` if the provider's sandboxes can be reached only through their API.
    pub fn of(provider: &Provider, settings: &Settings) -> Result<Option<Self>> {
        use crate::providers::{Backend, DriverId};
        let is_local = matches!(provider.backend, Backend::Driver(DriverId::Local));
        is_local
            .then(|| super::local::Local::new(settings).map(Self))
            .transpose()
    }

    /// Connects to a port of the sandbox's loopback. The error is `ConnectionRefused` if nothing
    /// listens there, and `Unsupported` if the sandbox cannot be reached in this way.
    pub async fn connect(&self, id: &SandboxRef, port: u16) -> io::Result<TcpStream> {
        self.0.connect_to_port(id, port).await
    }

    /// Returns a port of this machine's loopback that leads to `port` for as long as the sandbox runs.
    pub async fn publish(&self, id: &SandboxRef, port: u16) -> Result<u16> {
        self.0.publish_port(id, port).await
    }
}

/// Only Linux has local sandboxes, so elsewhere this type has no values.
#[cfg(not(target_os = "linux"))]
pub enum DirectPorts {}

#[cfg(not(target_os = "linux"))]
impl DirectPorts {
    pub fn of(_: &Provider, _: &Settings) -> Result<Option<Self>> {
        Ok(None)
    }

    pub async fn connect(&self, _: &SandboxRef, _: u16) -> io::Result<TcpStream> {
        match *self {}
    }

    pub async fn publish(&self, _: &SandboxRef, _: u16) -> Result<u16> {
        match *self {}
    }
}
