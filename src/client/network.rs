//! Converts between the API's `network` object and [`Rules`], for the commands that send one and the
//! drivers that receive one.

use super::api::types::{Network, NetworkUpdate, SandboxDetail};
use crate::base::{
    header_rules::HeaderRules,
    messages,
    network::{Hosts, Rule, Rules},
};

impl Network {
    /// Reads the rules. `has_internet` is the separate switch that the API has beside them.
    pub fn to_rules(&self, has_internet: Option<bool>) -> Result<Rules, String> {
        let allowed = self.allow_out.iter().chain(&self.abx_allow_out);
        let host_ports = self
            .abx_host_ports
            .iter()
            .flatten()
            .map(|port| u16::try_from(*port));
        let mut rules = Rules {
            allow: allowed.flatten().cloned().collect(),
            deny: self.deny_out.clone().unwrap_or_default(),
            host_ports: host_ports
                .collect::<Result<_, _>>()
                .map_err(|_| messages::port_is_abxs())?,
            headers: self
                .rules
                .as_ref()
                .map(HeaderRules::from_wire)
                .transpose()?,
        };
        if has_internet == Some(false) {
            rules.deny_everywhere();
        }
        Ok(rules)
    }

    /// Writes rules for a request. E2B refuses a port in `allowOut`, and a name too unless the
    /// network is closed, so those go in abx's own field.
    pub fn for_request(rules: &Rules) -> Self {
        Self::from_rules(rules, |rule| {
            rule.port.is_none() && (rules.is_closed() || matches!(rule.hosts, Hosts::Addresses(_)))
        })
    }

    /// Writes rules for a reply, in which only a rule with a port needs abx's own field.
    pub fn for_reply(rules: &Rules) -> Self {
        Self::from_rules(rules, |rule| rule.port.is_none())
    }

    fn from_rules(rules: &Rules, is_standard: impl Fn(Rule) -> bool) -> Self {
        let (standard, extended) = rules
            .allow
            .iter()
            .cloned()
            .partition(|text| text.parse().ok().is_none_or(&is_standard));
        Self {
            allow_out: unless_empty(standard),
            abx_allow_out: unless_empty(extended),
            deny_out: unless_empty(rules.deny.clone()),
            abx_host_ports: unless_empty(
                rules
                    .host_ports
                    .iter()
                    .map(|port| i64::from(*port))
                    .collect(),
            ),
            rules: rules.headers.as_ref().map(HeaderRules::to_wire),
            ..Self::default()
        }
    }
}

/// Keeps the rules for outgoing traffic. The others are fixed when a sandbox is created.
impl From<Network> for NetworkUpdate {
    fn from(network: Network) -> Self {
        Self {
            allow_out: network.allow_out,
            deny_out: network.deny_out,
            rules: network.rules,
            dns_servers: network.dns_servers,
            abx_allow_out: network.abx_allow_out,
            abx_host_ports: network.abx_host_ports,
            egress_proxy: network.egress_proxy,
        }
    }
}

impl From<NetworkUpdate> for Network {
    fn from(update: NetworkUpdate) -> Self {
        Self {
            allow_out: update.allow_out,
            deny_out: update.deny_out,
            rules: update.rules,
            dns_servers: update.dns_servers,
            abx_allow_out: update.abx_allow_out,
            abx_host_ports: update.abx_host_ports,
            egress_proxy: update.egress_proxy,
            ..Self::default()
        }
    }
}

impl SandboxDetail {
    /// Returns the rules that the service reports for the sandbox.
    pub fn network_rules(&self) -> Result<Rules, String> {
        self.network
            .clone()
            .unwrap_or_default()
            .to_rules(self.allow_internet_access)
    }
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}
