//! The DNS server of a local sandbox. It gives each allowed name a made-up IPv4 address, from which
//! the egress process learns the name again when a connection arrives. So rules stay by name, a
//! server may be IPv4 or IPv6, and no query of the sandbox's is passed on as it is.

use std::{
    collections::{HashMap, VecDeque},
    net::{Ipv4Addr, Ipv6Addr},
    sync::Arc,
};

use simple_dns::{
    CLASS, OPCODE, Packet, PacketFlag, QCLASS, QTYPE, Question, RCODE, ResourceRecord, TYPE,
    rdata::RData,
};
use tokio::{net::UdpSocket, sync::Semaphore};

use super::server::Egress;
use crate::{
    base::{locked, network::is_host_name},
    drivers::local::linux::idle,
};

/// The made-up addresses are 198.19.0.0/16, which is set aside for benchmarks and routed nowhere.
const PREFIX: [u8; 2] = [198, 19];
/// How many names are remembered. It is a quarter of the addresses, so an address that a program has
/// kept for too long leads nowhere rather than to another name.
const MAX_NAMES: usize = 1 << 14;
const MAX_PENDING_QUERIES: usize = 64;
const MAX_QUERY_BYTES: usize = 512;
const TTL_SECONDS: u32 = 10;

/// The names that have been given an address, oldest first.
#[derive(Default)]
pub struct Names {
    numbers: HashMap<Arc<str>, u16>,
    in_order: VecDeque<Arc<str>>,
    /// The last two bytes of the oldest name's address, less one. Later names count up from it.
    oldest: u16,
}

impl Names {
    fn address_of(&mut self, name: &str) -> Ipv4Addr {
        if !self.numbers.contains_key(name) {
            if self.in_order.len() == MAX_NAMES
                && let Some(forgotten) = self.in_order.pop_front()
            {
                self.numbers.remove(&forgotten);
                self.oldest = self.oldest.wrapping_add(1);
            }
            let name: Arc<str> = name.into();
            self.numbers.insert(
                name.clone(),
                self.oldest.wrapping_add(self.in_order.len() as u16),
            );
            self.in_order.push_back(name);
        }
        let [high, low] = self.numbers[name].wrapping_add(1).to_be_bytes();
        Ipv4Addr::new(PREFIX[0], PREFIX[1], high, low)
    }

    /// Returns the name of a made-up address, unless it was never given out or has been forgotten.
    pub fn name_of(&self, address: Ipv4Addr) -> Option<String> {
        let index = (address.to_bits() as u16)
            .wrapping_sub(1)
            .wrapping_sub(self.oldest);
        self.in_order
            .get(usize::from(index))
            .map(|name| name.to_string())
    }
}

pub fn is_made_up(address: Ipv4Addr) -> bool {
    address.octets().starts_with(&PREFIX)
}

/// Answers queries for ever.
pub async fn serve(egress: Arc<Egress>, socket: UdpSocket) {
    let socket = Arc::new(socket);
    let permits = Arc::new(Semaphore::new(MAX_PENDING_QUERIES));
    let mut buffer = [0; MAX_QUERY_BYTES];
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let Ok((length, client)) = socket.recv_from(&mut buffer).await else {
            continue;
        };
        idle::note_activity();
        let Some(query) = Query::parse(&buffer[..length]) else {
            continue;
        };
        let egress = egress.clone();
        let socket = socket.clone();
        tokio::spawn(async move {
            if let Some(reply) = query.reply(answer(&egress, &query).await) {
                _ = socket.send_to(&reply, client).await;
            }
            drop(permit);
        });
    }
}

enum Answer {
    Address(RData<'static>),
    /// The name may exist, but has no record of that type.
    Empty,
    NoSuchName,
}

async fn answer(egress: &Egress, query: &Query) -> Answer {
    let Some(name) = query.host_name() else {
        return Answer::NoSuchName;
    };
    let is_own = name == "localhost" || name.ends_with(".localhost");
    match query.question.qtype {
        QTYPE::TYPE(TYPE::A) if is_own => Answer::Address(RData::A(Ipv4Addr::LOCALHOST.into())),
        QTYPE::TYPE(TYPE::AAAA) if is_own => {
            Answer::Address(RData::AAAA(Ipv6Addr::LOCALHOST.into()))
        }
        QTYPE::TYPE(TYPE::A) => match egress.dialler.check_name(&name).await {
            Ok(()) => Answer::Address(RData::A(locked(&egress.names).address_of(&name).into())),
            Err(failure) => {
                locked(&egress.log).add(&name, None, Some(&failure));
                Answer::NoSuchName
            }
        },
        QTYPE::TYPE(TYPE::PTR) => Answer::NoSuchName,
        _ if is_own || egress.dialler.may_look_up(&name) => Answer::Empty,
        _ => Answer::NoSuchName,
    }
}

/// A query with one question, which is the only kind that resolvers send.
struct Query {
    id: u16,
    question: Question<'static>,
}

impl Query {
    fn parse(bytes: &[u8]) -> Option<Self> {
        // Keep only the question. The counts of the other sections come from the sandbox, and
        // nothing in those sections changes the answer.
        let mut bytes = bytes.to_vec();
        bytes.get_mut(6..12)?.fill(0);
        (bytes[4..6] == [0, 1]).then_some(())?;
        let mut packet = Packet::parse(&bytes).ok()?;
        let question = packet.questions.pop()?.into_owned();
        let is_query =
            packet.opcode() == OPCODE::StandardQuery && !packet.has_flags(PacketFlag::RESPONSE);
        (is_query && question.qclass == QCLASS::CLASS(CLASS::IN)).then(|| Self {
            id: packet.id(),
            question,
        })
    }

    /// Returns the name in lower case, if it could be a host's.
    fn host_name(&self) -> Option<String> {
        let labels = self.question.qname.as_bytes().map(|label| {
            str::from_utf8(label)
                .ok()
                .filter(|label| !label.contains('.'))
        });
        let name = labels
            .collect::<Option<Vec<_>>>()?
            .join(".")
            .to_ascii_lowercase();
        is_host_name(&name).then_some(name)
    }

    fn reply(&self, answer: Answer) -> Option<Vec<u8>> {
        let mut reply = Packet::new_reply(self.id);
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(self.question.clone());
        match answer {
            Answer::Address(data) => reply.answers.push(ResourceRecord::new(
                self.question.qname.clone(),
                CLASS::IN,
                TTL_SECONDS,
                data,
            )),
            Answer::Empty => {}
            Answer::NoSuchName => *reply.rcode_mut() = RCODE::NameError,
        }
        reply.build_bytes_vec_compressed().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const HEADER: [u8; 12] = [0x12, 0x34, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];

    fn query_for(name: &str) -> Vec<u8> {
        let labels = name
            .split('.')
            .flat_map(|label| [&[label.len() as u8], label.as_bytes()].concat());
        HEADER
            .into_iter()
            .chain(labels)
            .chain([0, 0, 1, 0, 1])
            .collect()
    }

    #[test]
    fn a_forgotten_address_leads_nowhere() {
        let mut names = Names::default();
        let first = names.address_of("first.test");
        assert_eq!(first, Ipv4Addr::new(198, 19, 0, 1));
        for number in 0..5 * MAX_NAMES {
            let name = format!("host{number}.test");
            let address = names.address_of(&name);
            assert_eq!(names.name_of(address), Some(name));
            if number == MAX_NAMES {
                assert_eq!(names.name_of(first), None);
            }
        }
        assert_eq!(names.numbers.len(), MAX_NAMES);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_reply_repeats_the_question_and_has_the_address(name in "[a-zA-Z][a-zA-Z0-9_-]{0,59}(\\.[a-z0-9]{1,60}){0,3}") {
            let bytes = query_for(&name);
            let query = Query::parse(&bytes).unwrap();
            prop_assert_eq!(query.host_name(), Some(name.to_lowercase()));
            let reply = query.reply(Answer::Address(RData::A(Ipv4Addr::new(198, 19, 0, 1).into()))).unwrap();
            prop_assert_eq!(&reply[..8], [0x12, 0x34, 0x81, 0x80, 0, 1, 0, 1]);
            prop_assert_eq!(&reply[12..bytes.len()], &bytes[12..]);
            prop_assert!(reply.ends_with(&[198, 19, 0, 1]) && reply.len() <= MAX_QUERY_BYTES);
        }

        #[test]
        fn a_damaged_query_gives_a_clean_name_or_none(
            changes in vec((0..32usize, prop_oneof![any::<u8>(), Just(0xc0), Just(12), Just(b'.'), Just(0)]), 0..5),
            length in 0..64usize,
        ) {
            let mut bytes = query_for("www.site.test");
            for (index, byte) in changes {
                let index = index % bytes.len();
                bytes[index] = byte;
            }
            bytes.truncate(length);
            if let Some(query) = Query::parse(&bytes) {
                let labels = query.question.qname.get_labels().len();
                prop_assert!(query.host_name().is_none_or(|name| name.split('.').count() == labels && name.bytes().all(|byte| byte.is_ascii_graphic())));
                prop_assert!(query.reply(Answer::NoSuchName).is_none_or(|reply| reply.len() <= MAX_QUERY_BYTES));
            }
        }
    }
}
