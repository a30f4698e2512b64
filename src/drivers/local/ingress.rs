//! The rules for HTTP requests that come through the gateway to a local sandbox's ports: who may
//! send them, which servers they reach, and how. They are fixed when the sandbox is created, and do
//! not apply to envd's port.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
    path::Path,
};

use axum::{extract::Request, response::Response};
use http::{HeaderValue, StatusCode, header::HOST, uri::Authority};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};

use super::{
    egress::{OWN_IPV4, OWN_IPV6},
    guest::ports,
    inner_tls,
    network::bad_rules,
    state::store::{self, PORTS_SOCKET},
    wire,
};
use crate::{
    base::{Result, Secret, messages},
    client::{ENVD_PORT, TRAFFIC_TOKEN_HEADER, api::types},
    drivers::relay,
    gateway,
};

const MAX_HTTPS_PORTS: usize = 128;
const MAX_MASK_LENGTH: usize = 255;
const PORT_PLACEHOLDER: &str = "${PORT}";
/// The addresses at which a server answers if it listens on more than `localhost`. The sandbox has
/// its own two only where the kernel has nftables. The last one works everywhere, since a server on
/// `0.0.0.0` answers there and one on `127.0.0.1` does not.
const PUBLIC_ADDRESSES: [IpAddr; 3] = [
    IpAddr::V4(OWN_IPV4),
    IpAddr::V6(OWN_IPV6),
    IpAddr::V4(Ipv4Addr::new(127, 255, 255, 254)),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ingress {
    /// The traffic token that each request must have, if there is one.
    pub token: Option<Secret>,
    /// What replaces a request's `Host`.
    host_mask: Option<String>,
    /// The ports whose servers speak TLS.
    https_ports: Vec<u16>,
    hides_localhost_ports: bool,
}

impl Ingress {
    /// Checks the `network` of a request to create a sandbox.
    pub fn requested(network: &types::Network) -> Result<Self> {
        let is_mask = |mask: &String| {
            let host = mask.replace(PORT_PLACEHOLDER, "1");
            let is_authority = host.parse::<Authority>().is_ok();
            is_authority && host.len() <= MAX_MASK_LENGTH && !host.contains(['@', '$'])
        };
        if !network.mask_request_host.iter().all(is_mask) {
            return Err(bad_rules("maskRequestHost", messages::not_a_host_mask()));
        }
        let checked_port = |port: &i64| {
            u16::try_from(*port)
                .ok()
                .filter(|port| ![0, ENVD_PORT].contains(port))
        };
        let https_ports: Option<Vec<_>> = network
            .https_ports
            .iter()
            .flatten()
            .map(checked_port)
            .collect();
        let https_ports = https_ports.filter(|ports| ports.len() <= MAX_HTTPS_PORTS);
        let is_private = network.allow_public_traffic == Some(false);
        Ok(Self {
            token: is_private.then(|| Secret::random("")).transpose()?,
            host_mask: network.mask_request_host.clone(),
            https_ports: https_ports
                .ok_or_else(|| bad_rules("httpsPorts", messages::not_https_ports()))?,
            hides_localhost_ports: network.expose_localhost_ports == Some(false),
        })
    }

    /// Returns the same rules for a fork, which gets a token of its own.
    pub fn for_copy(&self) -> Result<Self> {
        Ok(Self {
            token: self
                .token
                .as_ref()
                .map(|_| Secret::random(""))
                .transpose()?,
            ..self.clone()
        })
    }

    /// Adds these rules to the `network` of a sandbox's description.
    pub fn add_to(&self, network: Option<types::Network>) -> Option<types::Network> {
        let https_ports: Vec<_> = self.https_ports.iter().copied().map(i64::from).collect();
        let has_rules = self.token.is_some()
            || self.host_mask.is_some()
            || self.hides_localhost_ports
            || !https_ports.is_empty();
        if !has_rules {
            return network;
        }
        Some(types::Network {
            allow_public_traffic: Some(self.token.is_none()),
            expose_localhost_ports: Some(!self.hides_localhost_ports),
            mask_request_host: self.host_mask.clone(),
            https_ports: (!https_ports.is_empty()).then_some(https_ports),
            ..network.unwrap_or_default()
        })
    }

    /// Returns a 403 response for a request that lacks the traffic token, if there is one.
    pub fn reject_without_token(&self, request: &Request) -> Option<Response> {
        let token = self.token.as_ref()?;
        let offered = request.headers().get(TRAFFIC_TOKEN_HEADER);
        let is_admitted = offered.is_some_and(|offered| token.matches(offered.as_bytes()));
        let message = format!("The header {TRAFFIC_TOKEN_HEADER} is missing or wrong");
        (!is_admitted).then(|| gateway::refusal(StatusCode::FORBIDDEN, &message))
    }

    /// Forwards a request to a port of the sandbox in `directory`.
    pub async fn forward(
        &self,
        directory: &Path,
        port: u16,
        mut request: Request,
    ) -> io::Result<Response> {
        if port == ENVD_PORT {
            return wire::forward(directory, port, request).await;
        }
        let headers = request.headers_mut();
        // The server in the sandbox has no use for the token, and might log it.
        headers.remove(TRAFFIC_TOKEN_HEADER);
        if let Some(mask) = &self.host_mask {
            let host = mask.replace(PORT_PLACEHOLDER, &port.to_string());
            let host = HeaderValue::try_from(host).map_err(io::Error::other)?;
            if let Some(original) = headers.insert(HOST, host) {
                headers.insert("x-forwarded-host", original);
            }
        }
        match self.hides_localhost_ports {
            true => {
                self.send(connect_publicly(directory, port).await?, port, request)
                    .await
            }
            false => {
                self.send(wire::connect(directory, port).await?, port, request)
                    .await
            }
        }
    }

    async fn send(
        &self,
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        port: u16,
        request: Request,
    ) -> io::Result<Response> {
        if !self.https_ports.contains(&port) {
            return relay::over_socket(socket, request).await;
        }
        relay::over_socket(inner_tls::connect(socket).await?, request).await
    }
}

/// Connects to a server that listens on more than `localhost`.
async fn connect_publicly(directory: &Path, port: u16) -> io::Result<TcpStream> {
    for address in PUBLIC_ADDRESSES {
        let guest = store::connect(directory, PORTS_SOCKET).await?;
        match ports::request_socket(guest, Some(address), port).await {
            Err(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => {}
            outcome => return outcome,
        }
    }
    Err(io::ErrorKind::ConnectionRefused.into())
}
