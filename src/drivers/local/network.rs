//! The local driver's side of a sandbox's network: it checks the rules of a request, changes those of
//! a running sandbox, reads its log and reaches its ports. `egress/` enforces the rules.

use std::{io, path::Path};

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpStream;

use super::{
    Local,
    egress::{
        self,
        control::{self, EgressRequest},
    },
    guest::ports,
    helper::supervisor::ControlRequest,
    lifecycle::Found,
    state::store::{self, PORTS_SOCKET},
};
use crate::{
    base::{
        Error, Result, error, messages,
        network::{Policy, Rules},
        results::NetworkOutcome,
        secret::random_hex,
        values::SandboxRef,
    },
    client::api::types,
    gateway::Networks,
};

const MAX_HOST_PORTS: usize = 64;

pub(super) fn bad_rules(part: &str, problem: String) -> Error {
    error::invalid_request(part, problem).with_status(400)
}

/// Returns the `allowInternetAccess` and `network` of a sandbox's description. A request that has
/// this `network` makes a sandbox with the same rules and secrets, as long as this one exists.
pub fn describe(rules: &Rules) -> (Option<bool>, Option<types::Network>) {
    let has_internet = !rules.allow.is_empty() || !rules.is_closed();
    (
        Some(has_internet),
        (*rules != Rules::default()).then(|| types::Network::for_reply(rules)),
    )
}

impl Local {
    /// Converts the network options of a request into checked rules. An option that this driver
    /// cannot enforce is an error.
    pub(super) fn network_rules(
        &self,
        requested: types::Network,
        has_internet: Option<bool>,
    ) -> Result<Rules> {
        let unsupported = [
            (requested.egress_proxy.is_some(), "network.egressProxy"),
            (
                requested.dns_servers.iter().flatten().next().is_some(),
                "network.dnsServers",
            ),
        ];
        if let Some((_, name)) = unsupported.iter().find(|(is_requested, _)| *is_requested) {
            return Err(error::feature_missing("local", name));
        }
        let mut rules = requested
            .to_rules(has_internet)
            .map_err(|problem| bad_rules("network", problem))?;
        Policy::new(&rules).map_err(|problem| bad_rules("network", problem))?;
        rules.host_ports.sort_unstable();
        rules.host_ports.dedup();
        let is_usable = |port: &u16| *port != 0 && !egress::RESERVED_PORTS.contains(port);
        if rules.host_ports.len() > MAX_HOST_PORTS || !rules.host_ports.iter().all(is_usable) {
            return Err(bad_rules("abxHostPorts", messages::port_is_abxs()));
        }
        if let Some(headers) = &mut rules.headers {
            self.check_references(headers)?;
            headers.hide_literals(&random_hex::<16>()?);
        }
        Ok(rules)
    }

    /// Sends a request to the sandbox's egress process.
    async fn ask_egress<T: DeserializeOwned>(
        &self,
        id: &SandboxRef,
        found: &Found,
        request: EgressRequest,
    ) -> Result<T> {
        require_egress_socket(id, &found.directory)?;
        match control::ask(&found.directory, &request).await {
            Ok(reply) => Ok(reply),
            // If the sandbox has ended meanwhile, report that.
            Err(cause) => self
                .find(id)
                .await
                .and(Err(error::local_state_failed(cause))),
        }
    }

    /// Returns the network log as lines of the sandbox's general log. A connection that was let
    /// through has the level `debug`.
    pub(super) async fn network_log_lines(
        &self,
        id: &SandboxRef,
        start: Option<i64>,
    ) -> Vec<types::LogLine> {
        let line = |event: types::NetworkEvent| {
            let (level, message) = match event.outcome {
                NetworkOutcome::Allowed => ("debug", "Connection allowed"),
                NetworkOutcome::Refused => ("warn", "Connection refused"),
                _ => ("warn", "Connection failed"),
            };
            let line = json!({"level": level, "logger": "network", "message": message, "host": event.host, "port": event.port, "reason": event.reason});
            types::LogLine {
                timestamp: Some(event.timestamp),
                line: Some(line.to_string()),
            }
        };
        // The guest of an older abx has these lines in its own log.
        let events = self.network_log(id, start).await.unwrap_or_default();
        events.into_iter().map(line).collect()
    }

    /// Returns a port of the host's loopback that leads to `port` for as long as the sandbox runs.
    pub async fn publish_port(&self, id: &SandboxRef, port: u16) -> Result<u16> {
        self.ask_egress(
            id,
            &self.find_running(id).await?,
            EgressRequest::Publish { port },
        )
        .await
    }

    /// Connects to a port of the sandbox's loopback. The error is `ConnectionRefused` if nothing
    /// listens there, and `Unsupported` if an older abx started the sandbox.
    pub async fn connect_to_port(&self, id: &SandboxRef, port: u16) -> io::Result<TcpStream> {
        let guest = store::connect(&self.sandboxes.join(&**id), PORTS_SOCKET).await;
        ports::request_socket(guest.map_err(io::Error::other)?, None, port).await
    }
}

fn require_egress_socket(id: &SandboxRef, directory: &Path) -> Result<()> {
    if directory.exists() && !directory.join(control::SOCKET).exists() {
        return Err(error::egress_too_old(id));
    }
    Ok(())
}

#[async_trait]
impl Networks for Local {
    async fn update_network(&self, id: &SandboxRef, network: types::Network) -> Result<()> {
        // The lock also keeps two changes from removing each other's values.
        let _lock = self.lock_secrets().await?;
        let Found {
            record, directory, ..
        } = self.find_running(id).await?;
        require_egress_socket(id, &directory)?;
        let mut rules = self.network_rules(network, None)?;
        if !rules
            .host_ports
            .iter()
            .all(|port| record.network.host_ports.contains(port))
        {
            return Err(bad_rules("abxHostPorts", messages::only_at_creation()));
        }
        if record.network.headers.is_none() {
            if rules.header_hosts().next().is_some() {
                return Err(bad_rules(
                    "network.rules",
                    messages::headers_need_authority(),
                ));
            }
            rules.headers = None;
            return self
                .control_running(id, ControlRequest::SetNetwork { rules })
                .await;
        }
        // The values of both the old and the new rules stay until the new ones are in force, so that
        // no request in between lacks one.
        let headers = rules.headers.get_or_insert_default().clone();
        self.add_values(&directory, &headers).await?;
        self.control_running(id, ControlRequest::SetNetwork { rules })
            .await?;
        self.remove_unused_values(&directory, &headers).await
    }

    async fn network_log(
        &self,
        id: &SandboxRef,
        start: Option<i64>,
    ) -> Result<Vec<types::NetworkEvent>> {
        let found = self.find(id).await?;
        // The log is in memory, so a sandbox that has only its files left has none.
        if !found.has_supervisor {
            return Ok(Vec::new());
        }
        self.ask_egress(id, &found, EgressRequest::Log { start })
            .await
    }
}
