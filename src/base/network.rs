//! Parses the E2B API's network rules, and decides which hosts and addresses a sandbox may reach.
//! Commands use it to check the rules that users give, and the local driver's outbound proxy uses
//! it to enforce them. Nothing here sends anything.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::messages;

/// The range that stands for all traffic in the API, including IPv6.
pub const EVERYWHERE: &str = "0.0.0.0/0";
const MAX_RULES: usize = 1000;
/// The cloud metadata services that are not at a link-local address: Alibaba's, and AWS's over
/// IPv6.
const METADATA_ADDRESSES: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// One parsed rule: an address range, an exact host name, or a wildcard name.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Addresses(IpNet),
    Name(String),
    /// The suffix that a name must have: `.example.com` for `*.example.com`, and empty for `*`.
    Ending(String),
}

impl FromStr for Rule {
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

fn is_host_name(name: &str) -> bool {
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

/// The allow and deny lists, as the unparsed strings that the API uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

impl Rules {
    /// Adds the deny rule that blocks every address which no allow rule covers.
    pub fn deny_everywhere(&mut self) {
        if !self.deny.iter().any(|range| range == EVERYWHERE) {
            self.deny.push(EVERYWHERE.into());
        }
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
    pub fn new(Rules { allow, deny }: &Rules) -> Result<Self, String> {
        if allow.len() + deny.len() > MAX_RULES {
            return Err(messages::above_maximum(MAX_RULES));
        }
        let range = |text: &String| match text.parse()? {
            Rule::Addresses(range) => Ok(range),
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

    /// Whether an allow rule matches `host` by name.
    fn allows_name(&self, host: &str) -> bool {
        self.allow.iter().any(|rule| match rule {
            Rule::Name(name) => host == name,
            Rule::Ending(ending) => host.ends_with(ending),
            Rule::Addresses(_) => false,
        })
    }

    fn allowed_ranges(&self) -> impl Iterator<Item = &IpNet> {
        self.allow.iter().filter_map(|rule| {
            if let Rule::Addresses(range) = rule {
                Some(range)
            } else {
                None
            }
        })
    }

    /// Whether `host` may be resolved. It may not if none of its addresses could be allowed,
    /// because a DNS query can itself leak data from the sandbox.
    pub fn may_look_up(&self, host: &str) -> bool {
        self.allows_name(host)
            || self.allowed_ranges().next().is_some()
            || !self.deny.iter().any(|range| range.prefix_len() == 0)
    }

    /// Whether `host` is allowed without knowing its address. This is for a name that only this
    /// machine's upstream proxy can resolve.
    pub fn allows_unresolved(&self, host: &str) -> bool {
        is_host_name(host)
            && !host.ends_with("localhost")
            && (self.deny.is_empty() || self.allows_name(host))
    }

    /// Decides whether a sandbox may connect to `address`, which is one that `host` resolves to.
    pub fn check(&self, host: &str, address: IpAddr) -> Verdict {
        let address = address.to_canonical();
        let covers = |range: &IpNet| range.prefix_len() == 0 || range.contains(&address);
        if is_guarded(address) {
            // A name's owner decides what it resolves to, so `localhost` is the only name that can
            // allow a guarded address.
            let by_name = host == "localhost"
                && address.is_loopback()
                && self.allow.contains(&Rule::Name(host.into()));
            // A range allows a guarded address only if it is narrow and both its ends are guarded.
            // So a broad rule such as `0.0.0.0/0` does not open this machine.
            let has_guarded_ends =
                |range: &IpNet| is_guarded(range.network()) && is_guarded(range.broadcast());
            let by_range = self
                .allowed_ranges()
                .any(|range| range.prefix_len() >= 8 && has_guarded_ends(range) && covers(range));
            return if by_name || by_range {
                Verdict::Allowed
            } else {
                Verdict::Guarded
            };
        }
        let is_allowed = self.allows_name(host)
            || self.allowed_ranges().any(covers)
            || !self.deny.iter().any(covers);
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
        IpAddr::V6(v6) => match v6.segments() {
            // The deprecated IPv4-compatible form and the NAT64 prefix both embed an IPv4 address,
            // so judge that address.
            [0, 0, 0, 0, 0, 0, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_guarded(Ipv4Addr::from(v6.to_bits() as u32).into())
            }
            _ => v6.is_unicast_link_local(),
        },
    };
    is_special
        || address.is_loopback()
        || address.is_multicast()
        || METADATA_ADDRESSES.contains(&address)
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    fn policy(allow: &str, deny: &str) -> Policy {
        let list = |text: &str| text.split_whitespace().map(String::from).collect();
        Policy::new(&Rules {
            allow: list(allow),
            deny: list(deny),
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
                    policy(rules, "").check("example.com", address.parse().unwrap()),
                    Guarded,
                    "{address} {rules}"
                );
            }
        }
        for address in ["192.0.2.1", "10.0.0.1", "2001:db8::1", "64:ff9b::192.0.2.1"] {
            assert_eq!(
                policy("", "").check("example.com", address.parse().unwrap()),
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
            ("localhost", EVERYWHERE, "localhost", "::1", Allowed),
            ("localhost", EVERYWHERE, "localhost", "169.254.0.1", Guarded),
            ("127.0.0.0/8", EVERYWHERE, "a.test", "127.0.0.2", Allowed),
            ("127.0.0.1", EVERYWHERE, "127.0.0.2", "127.0.0.2", Guarded),
        ] {
            assert_eq!(
                policy(allow, deny).check(host, address.parse().unwrap()),
                verdict,
                "{allow} {deny} {host}"
            );
        }
    }

    #[test]
    fn a_name_that_cannot_be_allowed_is_not_looked_up() {
        assert!(!policy("a.test", EVERYWHERE).may_look_up("secret.b.test"));
        assert!(policy("a.test", EVERYWHERE).may_look_up("a.test"));
        assert!(!policy("", "10.0.0.0/8").allows_unresolved("a.test"));
    }

    #[test]
    fn a_rule_is_a_host_and_no_more() {
        for text in [
            "",
            "https://a.test",
            "a.test:443",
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
