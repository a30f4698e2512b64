//! The API's network rules, and the classes of addresses. Nothing here sends anything.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::messages;

/// In the API this one range stands for all traffic, IPv6 too.
pub const EVERYWHERE: &str = "0.0.0.0/0";
const MOST_RULES: usize = 1000;
/// Clouds whose metadata service is not at a link-local address: Alibaba's, and AWS's over IPv6.
const METADATA: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Addresses(IpNet),
    Name(String),
    /// What a name must end in: `.example.com` for `*.example.com`, and nothing for `*`.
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
            (_, Some(end)) if end.is_empty() || end.strip_prefix('.').is_some_and(is_name) => {
                Ok(Self::Ending(end.into()))
            }
            _ if is_name(&name) => Ok(Self::Name(name)),
            _ => Err(messages::not_a_network_rule()),
        }
    }
}

/// A host as rules see it: in lower case, with no brackets and no last dot.
pub fn normal(host: &str) -> String {
    host.trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_ascii_lowercase()
}

fn is_name(name: &str) -> bool {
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

/// As the API gives them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

impl Rules {
    /// Closes every address that no rule allows.
    pub fn deny_everywhere(&mut self) {
        if !self.deny.iter().any(|range| range == EVERYWHERE) {
            self.deny.push(EVERYWHERE.into());
        }
    }
}

/// What is allowed wins over what is denied, and the rest is open.
pub struct Policy {
    allow: Vec<Rule>,
    deny: Vec<IpNet>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allowed,
    Denied,
    /// It is this machine, or its link, and no rule names it.
    Guarded,
}

impl Policy {
    pub fn new(Rules { allow, deny }: &Rules) -> Result<Self, String> {
        if allow.len() + deny.len() > MOST_RULES {
            return Err(messages::above_maximum(MOST_RULES));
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

    fn names(&self, host: &str) -> bool {
        self.allow.iter().any(|rule| match rule {
            Rule::Name(name) => host == name,
            Rule::Ending(ending) => host.ends_with(ending),
            Rule::Addresses(_) => false,
        })
    }

    fn ranges(&self) -> impl Iterator<Item = &IpNet> {
        self.allow.iter().filter_map(|rule| {
            if let Rule::Addresses(range) = rule {
                Some(range)
            } else {
                None
            }
        })
    }

    /// False where no address could be allowed, since a lookup alone carries data out.
    pub fn may_look_up(&self, host: &str) -> bool {
        self.names(host)
            || self.ranges().next().is_some()
            || !self.deny.iter().any(|range| range.prefix_len() == 0)
    }

    /// For a name that only the host's own proxy can resolve.
    pub fn allows_unresolved(&self, host: &str) -> bool {
        is_name(host) && !host.ends_with("localhost") && (self.deny.is_empty() || self.names(host))
    }

    /// `address` is one that `host` resolves to.
    pub fn judge(&self, host: &str, address: IpAddr) -> Verdict {
        let address = address.to_canonical();
        let covers = |range: &IpNet| range.prefix_len() == 0 || range.contains(&address);
        if is_guarded(address) {
            // Whoever owns a name decides what it resolves to, so `localhost` is the only one that counts.
            let by_name = host == "localhost"
                && address.is_loopback()
                && self.allow.contains(&Rule::Name(host.into()));
            let is_within =
                |range: &IpNet| is_guarded(range.network()) && is_guarded(range.broadcast());
            let by_range = self
                .ranges()
                .any(|range| range.prefix_len() >= 8 && is_within(range) && covers(range));
            return if by_name || by_range {
                Verdict::Allowed
            } else {
                Verdict::Guarded
            };
        }
        let is_allowed =
            self.names(host) || self.ranges().any(covers) || !self.deny.iter().any(covers);
        if is_allowed {
            Verdict::Allowed
        } else {
            Verdict::Denied
        }
    }
}

fn is_guarded(address: IpAddr) -> bool {
    let is_special = match address {
        IpAddr::V4(four) => four.is_link_local() || four.is_broadcast() || four.octets()[0] == 0,
        IpAddr::V6(six) => match six.segments() {
            // The deprecated form of an IPv4 address, and the prefix of NAT64.
            [0, 0, 0, 0, 0, 0, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_guarded(Ipv4Addr::from(six.to_bits() as u32).into())
            }
            _ => six.is_unicast_link_local(),
        },
    };
    is_special || address.is_loopback() || address.is_multicast() || METADATA.contains(&address)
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
                    policy(rules, "").judge("example.com", address.parse().unwrap()),
                    Guarded,
                    "{address} {rules}"
                );
            }
        }
        for address in ["192.0.2.1", "10.0.0.1", "2001:db8::1", "64:ff9b::192.0.2.1"] {
            assert_eq!(
                policy("", "").judge("example.com", address.parse().unwrap()),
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
                policy(allow, deny).judge(host, address.parse().unwrap()),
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
