//! Makes a sandbox's network namespace hand every outgoing TCP connection to one local port, where
//! the egress process listens. For IPv4 it does the same as this, and for IPv6 the like:
//!
//! ```text
//! ip address add 198.18.0.1/32 dev lo
//! ip route add local default dev lo table main src 198.18.0.1
//! table ip abx { chain out { type nat hook output priority -100
//!   ip daddr != 127.0.0.0/8 ip daddr != 198.18.0.1 meta l4proto tcp redirect to :PORT
//!   ip daddr != 127.0.0.0/8 ip daddr != 198.18.0.1 drop } }
//! ```
//!
//! The last rule makes UDP and ping fail at once. Without it the sandbox would answer them itself.
//! Nothing here confines the sandbox: its namespace has no interface that leads anywhere.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
};

use super::netlink::{self, CREATE, attribute, message, nested, text};

/// The sandbox's own addresses besides loopback. The C library returns no address of a family in
/// which the machine has only loopback. The first is of the range for benchmarks, and the second is
/// a unique local address, so no public server has either.
pub const OWN_IPV4: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
pub const OWN_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd61, 0x6278, 0, 0, 0, 0, 0, 1);
/// The index of `lo`, which is the same in every namespace.
const LOOPBACK_INDEX: u32 = 1;
const TABLE: &str = "abx";
const CHAIN: &str = "out";

/// What differs between IPv4 and IPv6.
struct Family<'a> {
    /// `AF_INET` or `AF_INET6`. Netfilter numbers them in the same way.
    number: u8,
    /// Where an IP header has the destination address.
    destination_offset: i32,
    /// The bytes with which a loopback address starts.
    loopback_prefix: &'a [u8],
    own_address: &'a [u8],
}

/// Installs the rules and routes. Only a failure for IPv4 is an error, since names resolve to IPv4
/// addresses and the kernel may have no IPv6.
pub fn install(port: u16) -> io::Result<()> {
    let ipv4 = Family {
        number: libc::AF_INET as u8,
        destination_offset: 16,
        loopback_prefix: &[127],
        own_address: &OWN_IPV4.octets(),
    };
    let ipv6 = Family {
        number: libc::AF_INET6 as u8,
        destination_offset: 24,
        loopback_prefix: &Ipv6Addr::LOCALHOST.octets(),
        own_address: &OWN_IPV6.octets(),
    };
    let netfilter = netlink::open(Some(rustix::net::netlink::NETFILTER))?;
    let routing = netlink::open(None)?;
    // The rules come first. With the route alone, every address would lead to the sandbox itself.
    let install = |family: &Family| {
        netlink::request(&netfilter, &family.rules(port))?;
        netlink::request(&routing, &family.routes())
    };
    install(&ipv4)?;
    _ = install(&ipv6);
    Ok(())
}

impl Family<'_> {
    fn routes(&self) -> [Vec<u8>; 2] {
        let index = LOOPBACK_INDEX.to_ne_bytes();
        let prefix_length = 8 * self.own_address.len() as u8;
        let ifaddrmsg = [
            [
                self.number,
                prefix_length,
                libc::IFA_F_NODAD as u8,
                libc::RT_SCOPE_UNIVERSE,
            ],
            index,
        ]
        .concat();
        let rtmsg = [
            [self.number, 0, 0, 0],
            [
                libc::RT_TABLE_MAIN,
                libc::RTPROT_BOOT,
                libc::RT_SCOPE_HOST,
                libc::RTN_LOCAL,
            ],
            [0; 4],
        ]
        .concat();
        let mut route = vec![attribute(libc::RTA_OIF, &index)];
        // IPv4 would otherwise take each destination as the source too. IPv6 picks ours by itself.
        if self.number == libc::AF_INET as u8 {
            route.push(attribute(libc::RTA_PREFSRC, self.own_address));
        }
        [
            message(
                libc::RTM_NEWADDR,
                CREATE,
                &ifaddrmsg,
                &[attribute(libc::IFA_LOCAL, self.own_address)],
            ),
            message(libc::RTM_NEWROUTE, CREATE, &rtmsg, &route),
        ]
    }

    /// Returns one nftables transaction. The numbers of the attributes are those of
    /// `linux/netfilter/nf_tables.h`, and each is named beside its use.
    fn rules(&self, port: u16) -> [Vec<u8>; 6] {
        let subsystem = libc::NFNL_SUBSYS_NFTABLES as u16;
        let batch = |kind: i32| {
            message(
                kind as u16,
                libc::NLM_F_REQUEST,
                &[[0; 2], subsystem.to_be_bytes()].concat(),
                &[],
            )
        };
        let create = |kind: i32, attributes: &[Vec<u8>]| {
            message(
                subsystem << 8 | kind as u16,
                CREATE | libc::NLM_F_APPEND,
                &[self.number, 0, 0, 0],
                attributes,
            )
        };
        // NFTA_RULE_TABLE, NFTA_RULE_CHAIN, NFTA_RULE_EXPRESSIONS
        let rule = |expressions: &[Vec<u8>]| {
            create(
                libc::NFT_MSG_NEWRULE,
                &[text(1, TABLE), text(2, CHAIN), nested(4, expressions)],
            )
        };
        // NFTA_HOOK_HOOKNUM, NFTA_HOOK_PRIORITY
        let hook = [
            number(1, libc::NF_INET_LOCAL_OUT),
            number(2, libc::NF_IP_PRI_NAT_DST),
        ];
        let is_outgoing = [
            self.destination_is_not(self.loopback_prefix),
            self.destination_is_not(self.own_address),
        ]
        .concat();
        [
            batch(libc::NFNL_MSG_BATCH_BEGIN),
            // NFTA_TABLE_NAME
            create(libc::NFT_MSG_NEWTABLE, &[text(1, TABLE)]),
            // NFTA_CHAIN_TABLE, NFTA_CHAIN_NAME, NFTA_CHAIN_HOOK, NFTA_CHAIN_TYPE
            create(
                libc::NFT_MSG_NEWCHAIN,
                &[
                    text(1, TABLE),
                    text(3, CHAIN),
                    nested(4, &hook),
                    text(7, "nat"),
                ],
            ),
            rule(&[is_outgoing.clone(), is_tcp(), redirect_to(port)]),
            rule(&[is_outgoing, drop_packet()]),
            batch(libc::NFNL_MSG_BATCH_END),
        ]
    }

    fn destination_is_not(&self, prefix: &[u8]) -> Vec<u8> {
        // NFTA_PAYLOAD_DREG, NFTA_PAYLOAD_BASE, NFTA_PAYLOAD_OFFSET, NFTA_PAYLOAD_LEN
        let load = [
            number(1, libc::NFT_REG_1),
            number(2, libc::NFT_PAYLOAD_NETWORK_HEADER),
            number(3, self.destination_offset),
            number(4, prefix.len() as i32),
        ];
        [
            expression("payload", &load),
            compare(libc::NFT_CMP_NEQ, prefix),
        ]
        .concat()
    }
}

fn is_tcp() -> Vec<u8> {
    // NFTA_META_DREG, NFTA_META_KEY
    let load = [
        number(1, libc::NFT_REG_1),
        number(2, libc::NFT_META_L4PROTO),
    ];
    [
        expression("meta", &load),
        compare(libc::NFT_CMP_EQ, &[libc::IPPROTO_TCP as u8]),
    ]
    .concat()
}

fn redirect_to(port: u16) -> Vec<u8> {
    // NFTA_IMMEDIATE_DREG, NFTA_IMMEDIATE_DATA, and then NFTA_REDIR_REG_PROTO_MIN
    let load = [number(1, libc::NFT_REG_1), data(2, &port.to_be_bytes())];
    [
        expression("immediate", &load),
        expression("redir", &[number(1, libc::NFT_REG_1)]),
    ]
    .concat()
}

fn drop_packet() -> Vec<u8> {
    // NFTA_DATA_VERDICT with NFTA_VERDICT_CODE
    let verdict = nested(2, &[number(1, libc::NF_DROP)]);
    expression(
        "immediate",
        &[number(1, libc::NFT_REG_VERDICT), nested(2, &[verdict])],
    )
}

/// Compares the register that the previous expression has loaded.
fn compare(operator: i32, value: &[u8]) -> Vec<u8> {
    // NFTA_CMP_SREG, NFTA_CMP_OP, NFTA_CMP_DATA
    expression(
        "cmp",
        &[
            number(1, libc::NFT_REG_1),
            number(2, operator),
            data(3, value),
        ],
    )
}

fn expression(name: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
    // NFTA_LIST_ELEM with NFTA_EXPR_NAME and NFTA_EXPR_DATA
    nested(1, &[text(1, name), nested(2, attributes)])
}

fn data(kind: u16, value: &[u8]) -> Vec<u8> {
    // NFTA_DATA_VALUE
    nested(kind, &[attribute(1, value)])
}

/// nftables takes its numbers in network byte order, unlike the rest of netlink.
fn number(kind: u16, value: i32) -> Vec<u8> {
    attribute(kind, &value.to_be_bytes())
}
