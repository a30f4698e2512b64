//! Parses the E2B API's network rules, and decides which hosts and addresses a sandbox may reach.
//! Commands use it to check the rules that users give, and the local driver's egress process uses
//! it to enforce them. Nothing here sends anything.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::{header_rules::HeaderRules, messages};

/// The range that stands for all traffic in the API, including IPv6.
pub const EVERYWHERE: &str = "0.0.0.0/0";
/// The ranges that `--no-private-network` denies: those of RFC 1918, the shared range of carriers and
/// VPNs, and IPv6's unique local addresses.
pub const PRIVATE_RANGES: [&str; 5] = [
    "10.0.0.0/8",
    "100.64.0.0/10",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "fc00::/7",
];
const MAX_RULES: usize = 1000;
/// The cloud metadata services that are not at a link-local address: Alibaba's, and AWS's over
/// IPv6.
const METADATA_ADDRESSES: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// One parsed rule, `HOST` or `HOST:PORT`. An IPv6 address needs brackets before a port.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub hosts: Hosts,
    /// `None` stands for every port.
    pub port: Option<u16>,
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let with_port = text
            .rsplit_once(':')
            .filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        let Some((host, port)) = with_port else {
            return Ok(Self {
                hosts: text.parse()?,
                port: None,
            });
        };
        match port.parse() {
            Ok(port @ 1..) => Ok(Self {
                hosts: host.parse()?,
                port: Some(port),
            }),
            _ => Err(messages::not_a_network_rule()),
        }
    }
}

/// Writes the rule in its one normal spelling, so that rules can be compared as text.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match &self.hosts {
            Hosts::Addresses(range) if range.prefix_len() == range.max_prefix_len() => {
                range.addr().to_string()
            }
            Hosts::Addresses(range) => range.to_string(),
            Hosts::Name(name) => name.clone(),
            Hosts::Ending(ending) => format!("*{ending}"),
        };
        match self.port {
            Some(port) => f.write_str(&host_and_port(&host, port)),
            None => f.write_str(&host),
        }
    }
}

impl Rule {
    /// Whether some connection matches both rules, as far as that shows without resolving a name.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers = |wide: &Hosts, narrow: &Hosts| match (wide, narrow) {
            (Hosts::Addresses(range), _) if range.prefix_len() == 0 => true,
            (Hosts::Addresses(wide), Hosts::Addresses(narrow)) => wide.contains(narrow),
            (Hosts::Ending(ending), Hosts::Addresses(_)) => ending.is_empty(),
            (_, Hosts::Name(name) | Hosts::Ending(name)) => wide.has_name(name),
            (Hosts::Name(_), Hosts::Addresses(_)) => false,
        };
        self.has_port(other.port)
            && (covers(&self.hosts, &other.hosts) || covers(&other.hosts, &self.hosts))
    }

    /// Whether the rule applies to `port`, or with `None` to some port.
    fn has_port(&self, port: Option<u16>) -> bool {
        self.port.is_none() || port.is_none() || self.port == port
    }
}

/// Joins a host and a port, with brackets round an IPv6 address.
pub fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}

/// The hosts of a rule: an address range, an exact host name, or a wildcard name.
#[derive(Clone, Debug, PartialEq)]
pub enum Hosts {
    Addresses(IpNet),
    Name(String),
    /// The suffix that a name must have: `.example.com` for `*.example.com`, and empty for `*`.
    Ending(String),
}

impl Hosts {
    pub fn has_name(&self, host: &str) -> bool {
        match self {
            Self::Name(name) => host == name,
            Self::Ending(ending) => host.ends_with(ending),
            Self::Addresses(_) => false,
        }
    }
}

impl FromStr for Hosts {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = normal(text.trim());
        let range = name.parse().ok().or_else(|| {
            name.parse()
                .ok()
                .map(|one: IpAddr| one.to_canonical().into())
        });
        match (range, name.strip_prefix('*')) {
            (Some(range), _) => Ok(Self::Addresses(range)),
            (_, Some(end)) if end.is_empty() || end.strip_prefix('.').is_some_and(is_host_name) => {
                Ok(Self::Ending(end.into()))
            }
            _ if is_host_name(&name) => Ok(Self::Name(name)),
            _ => Err(messages::not_a_network_rule()),
        }
    }
}

/// Normalises a host for matching against rules: lower case, with no brackets and no trailing dot.
pub fn normal(host: &str) -> String {
    host.trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_ascii_lowercase()
}

pub fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    name.len() <= 253
        && name.split('.').all(is_label)
        && name.contains(|c: char| c.is_ascii_alphabetic())
}

/// All of a sandbox's network settings, as the unparsed strings that the API uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rules {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// The ports of the sandbox's loopback that lead to the same port of the host's.
    pub host_ports: Vec<u16>,
    /// The headers that are added to its HTTPS requests. A local sandbox that was created with
    /// `None` trusts no authority of its own, and so can never get any.
    pub headers: Option<HeaderRules>,
}

impl Rules {
    /// Adds the deny rule that blocks every address which no allow rule covers.
    pub fn deny_everywhere(&mut self) {
        if !self.is_closed() {
            self.deny.push(EVERYWHERE.into());
        }
    }

    /// Whether the sandbox reaches only what an allow rule covers.
    pub fn is_closed(&self) -> bool {
        self.deny.iter().any(|range| range == EVERYWHERE)
    }

    /// Returns the option behind the first rule that asks for more than all of the network or none.
    pub fn selective_option(&self) -> Option<&'static str> {
        let options = [
            (self.header_hosts().next().is_some(), "--secret"),
            (!self.allow.is_empty(), "--allow-host"),
            (!self.host_ports.is_empty(), "--host-port"),
            (
                !self.deny.is_empty() && !self.is_closed(),
                "--no-private-network",
            ),
        ];
        options
            .into_iter()
            .find_map(|(is_used, option)| is_used.then_some(option))
    }

    /// The hosts whose requests get headers.
    pub fn header_hosts(&self) -> impl Iterator<Item = &String> {
        self.headers
            .iter()
            .flat_map(|headers| headers.by_host.keys())
    }
}

/// Parsed rules. An allow rule wins over a deny rule. An address that no rule covers is allowed,
/// unless it is guarded (see [`Verdict::Guarded`]).
pub struct Policy {
    allow: Vec<Rule>,
    deny: Vec<IpNet>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allowed,
    Denied,
    /// The address is blocked by default, and no rule allows it explicitly. Such addresses include
    /// this machine, its local link and cloud metadata services.
    Guarded,
}

impl Policy {
    /// Parses the rules. Only addresses and ranges can be denied, not names.
    pub fn new(Rules { allow, deny, .. }: &Rules) -> Result<Self, String> {
        if allow.len() + deny.len() > MAX_RULES {
            return Err(messages::above_maximum(MAX_RULES));
        }
        let range = |text: &String| match text.parse()? {
            Rule {
                hosts: Hosts::Addresses(range),
                port: None,
            } => Ok(range),
            _ => Err(messages::only_addresses_denied()),
        };
        let allow = allow
            .iter()
            .map(|text| text.parse())
            .collect::<Result<_, _>>()?;
        Ok(Self {
            allow,
            deny: deny.iter().map(range).collect::<Result<_, _>>()?,
        })
    }

    /// The hosts that allow rules open on `port`, or with `None` on any port.
    fn allowed_hosts(&self, port: Option<u16>) -> impl Iterator<Item = &Hosts> {
        self.allow
            .iter()
            .filter(move |rule| rule.has_port(port))
            .map(|rule| &rule.hosts)
    }

    /// Whether an allow rule matches `host` by name.
    fn allows_name(&self, host: &str, port: Option<u16>) -> bool {
        self.allowed_hosts(port).any(|hosts| hosts.has_name(host))
    }

    fn allowed_ranges(&self, port: Option<u16>) -> impl Iterator<Item = &IpNet> {
        self.allowed_hosts(port).filter_map(|hosts| match hosts {
            Hosts::Addresses(range) => Some(range),
            _ => None,
        })
    }

    /// Whether `host` may be resolved. It may not if none of its addresses could be allowed,
    /// because a DNS query can itself leak data from the sandbox.
    pub fn may_look_up(&self, host: &str, port: Option<u16>) -> bool {
        self.allows_name(host, port)
            || self.allowed_ranges(port).next().is_some()
            || !self.deny.iter().any(|range| range.prefix_len() == 0)
    }

    /// Whether `host` is allowed without knowing its address. This is for a name that only this
    /// machine's upstream proxy can resolve.
    pub fn allows_unresolved(&self, host: &str, port: Option<u16>) -> bool {
        is_host_name(host)
            && !host.ends_with("localhost")
            && (self.deny.is_empty() || self.allows_name(host, port))
    }

    /// Decides whether a sandbox may connect to `address`, which is one that `host` resolves to. A
    /// DNS query has no port yet, and `None` asks whether any port is allowed.
    pub fn check(&self, host: &str, port: Option<u16>, address: IpAddr) -> Verdict {
        let address = address.to_canonical();
        let covers = |range: &IpNet| range.prefix_len() == 0 || range.contains(&address);
        if is_guarded(address) {
            // A name's owner decides what it resolves to, so `localhost` is the only name that can
            // allow a guarded address.
            let by_name = host == "localhost"
                && address.is_loopback()
                && self
                    .allowed_hosts(port)
                    .any(|hosts| *hosts == Hosts::Name(host.into()));
            // A range allows a guarded address only if it is narrow and both its ends are guarded.
            // So a broad rule such as `0.0.0.0/0` does not open this machine.
            let has_guarded_ends =
                |range: &IpNet| is_guarded(range.network()) && is_guarded(range.broadcast());
            let by_range = self
                .allowed_ranges(port)
                .any(|range| range.prefix_len() >= 8 && has_guarded_ends(range) && covers(range));
            return if by_name || by_range {
                Verdict::Allowed
            } else {
                Verdict::Guarded
            };
        }
        let is_denied = |range: &IpNet| {
            covers(range) || embedded_ipv4(address).is_some_and(|inner| range.contains(&inner))
        };
        let is_allowed = self.allows_name(host, port)
            || self.allowed_ranges(port).any(covers)
            || !self.deny.iter().any(is_denied);
        if is_allowed {
            Verdict::Allowed
        } else {
            Verdict::Denied
        }
    }
}

/// Whether `address` is blocked by default: a loopback, link-local, multicast, broadcast,
/// `0.0.0.0/8` or cloud metadata address.
fn is_guarded(address: IpAddr) -> bool {
    let is_special = match address {
        IpAddr::V4(v4) => v4.is_link_local() || v4.is_broadcast() || v4.octets()[0] == 0,
        IpAddr::V6(v6) => {
            v6.is_unicast_link_local() || embedded_ipv4(address).is_some_and(is_guarded)
        }
    };
    is_special
        || address.is_loopback()
        || address.is_multicast()
        || METADATA_ADDRESSES.contains(&address)
}

/// Returns the IPv4 address inside an address of the NAT64 prefix or of the deprecated
/// IPv4-compatible form. A connection to either ends at that IPv4 address.
fn embedded_ipv4(address: IpAddr) -> Option<IpAddr> {
    let IpAddr::V6(v6) = address else { return None };
    matches!(
        v6.segments(),
        [0, 0, 0, 0, 0, 0, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..]
    )
    .then(|| Ipv4Addr::from(v6.to_bits() as u32).into())
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    fn policy(allow: &str, deny: &str) -> Policy {
        let list = |text: &str| text.split_whitespace().map(String::from).collect();
        Policy::new(&Rules {
            allow: list(allow),
            deny: list(deny),
            ..Rules::default()
        })
        .unwrap()
    }

    #[test]
    fn this_machine_and_its_link_are_guarded_in_every_spelling() {
        let guarded = "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 169.254.169.254 100.100.100.200 224.0.0.1 255.255.255.255 \
            ::1 :: ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::169.254.0.1 fe80::1 ff02::1 fd00:ec2::254";
        for rules in [
            "",
            "*",
            "0.0.0.0/0 ::/0 0.0.0.0/1 128.0.0.0/2",
            "example.com *.com",
        ] {
            for address in guarded.split_whitespace() {
                assert_eq!(
                    policy(rules, "").check("example.com", Some(443), address.parse().unwrap()),
                    Guarded,
                    "{address} {rules}"
                );
            }
        }
        for address in ["192.0.2.1", "10.0.0.1", "2001:db8::1", "64:ff9b::192.0.2.1"] {
            assert_eq!(
                policy("", "").check("example.com", Some(443), address.parse().unwrap()),
                Allowed,
                "{address}"
            );
        }
    }

    #[test]
    fn what_is_allowed_wins_over_what_is_denied() {
        for (allow, deny, host, address, verdict) in [
            ("", EVERYWHERE, "a.test", "192.0.2.1", Denied),
            ("", EVERYWHERE, "a.test", "2001:db8::1", Denied),
            ("", "192.0.2.0/24", "a.test", "::ffff:192.0.2.1", Denied),
            ("", "192.0.2.0/24", "a.test", "198.51.100.1", Allowed),
            ("A.test.", EVERYWHERE, "a.test", "192.0.2.1", Allowed),
            ("a.test", EVERYWHERE, "b.a.test", "192.0.2.1", Denied),
            ("*.a.test", EVERYWHERE, "c.b.a.test", "192.0.2.1", Allowed),
            ("*.a.test", EVERYWHERE, "a.test", "192.0.2.1", Denied),
            ("*.a.test", EVERYWHERE, "ba.test", "192.0.2.1", Denied),
            ("192.0.2.1", EVERYWHERE, "a.test", "192.0.2.1", Allowed),
            ("a.test:443", EVERYWHERE, "a.test", "192.0.2.1", Allowed),
            ("a.test:22", EVERYWHERE, "a.test", "192.0.2.1", Denied),
            (
                "[2001:db8::/32]:443",
                EVERYWHERE,
                "a.test",
                "2001:db8::1",
                Allowed,
            ),
            ("127.0.0.1:22", "", "127.0.0.1", "127.0.0.1", Guarded),
            ("", "10.0.0.0/8", "a.test", "64:ff9b::10.0.0.1", Denied),
            ("localhost", EVERYWHERE, "localhost", "::1", Allowed),
            ("localhost", EVERYWHERE, "localhost", "169.254.0.1", Guarded),
            ("127.0.0.0/8", EVERYWHERE, "a.test", "127.0.0.2", Allowed),
            ("127.0.0.1", EVERYWHERE, "127.0.0.2", "127.0.0.2", Guarded),
        ] {
            assert_eq!(
                policy(allow, deny).check(host, Some(443), address.parse().unwrap()),
                verdict,
                "{allow} {deny} {host}"
            );
        }
    }

    #[test]
    fn a_name_that_cannot_be_allowed_is_not_looked_up() {
        assert!(!policy("a.test", EVERYWHERE).may_look_up("secret.b.test", None));
        assert!(policy("a.test", EVERYWHERE).may_look_up("a.test", None));
        assert!(policy("a.test:22", EVERYWHERE).may_look_up("a.test", None));
        assert!(!policy("a.test:22", EVERYWHERE).may_look_up("a.test", Some(443)));
        assert!(!policy("", "10.0.0.0/8").allows_unresolved("a.test", None));
    }

    #[test]
    fn rules_overlap_if_one_connection_matches_both() {
        for (one, other, overlaps) in [
            ("a.test", "a.test:22", true),
            ("a.test:443", "a.test:22", false),
            ("*.test", "b.a.test", true),
            ("*.test", "*.a.test", true),
            ("*.a.test", "a.test", false),
            ("*", "192.0.2.1", true),
            ("0.0.0.0/0", "a.test", true),
            ("192.0.2.0/24", "192.0.2.1", true),
            ("192.0.2.0/24", "a.test", false),
        ] {
            let [one, other]: [Rule; 2] = [one, other].map(|text| text.parse().unwrap());
            assert_eq!(
                [one.overlaps(&other), other.overlaps(&one)],
                [overlaps; 2],
                "{one} {other}"
            );
        }
    }

    #[test]
    fn a_rule_has_one_spelling() {
        for (text, normal) in [
            ("A.Test.:22", "a.test:22"),
            ("[::1]", "::1"),
            ("[0::1]:22", "[::1]:22"),
            ("192.0.2.1/32", "192.0.2.1"),
            ("*:443", "*:443"),
        ] {
            assert_eq!(text.parse::<Rule>().unwrap().to_string(), normal);
        }
    }

    #[test]
    fn a_rule_is_a_host_and_a_port_and_no_more() {
        for text in [
            "",
            "https://a.test",
            "a.test:0",
            "a.test:https",
            ":443",
            "a.*.test",
            "*a.test",
            "a b",
            "1.2.3",
            "10.0.0.0/33",
        ] {
            assert!(text.parse::<Rule>().is_err(), "{text}");
        }
    }
}
