//! A local sandbox's network log, which the egress process keeps in memory.

use std::collections::VecDeque;

use super::dial::Failure;
use crate::{
    base::{Timestamp, messages, network::host_and_port, results::NetworkOutcome},
    client::api::types::NetworkEvent,
};

/// How many entries each of the two lists keeps.
const MAX_ENTRIES: usize = 1000;

/// The lists are separate, so that a busy download does not push a refusal out of the log.
#[derive(Default)]
pub struct Log {
    allowed: VecDeque<NetworkEvent>,
    problems: VecDeque<NetworkEvent>,
    latest: Timestamp,
}

impl Log {
    /// Adds a connection, or without a port a DNS query.
    pub fn add(&mut self, host: &str, port: Option<u16>, failure: Option<&Failure>) {
        // A client that follows the log asks for the entries after the last millisecond that it saw.
        // Each entry gets a millisecond of its own, so that the client misses none.
        self.latest = Timestamp::now().max(Timestamp::from_millis(self.latest.millis() + 1));
        let (outcome, list) = match failure {
            None => (NetworkOutcome::Allowed, &mut self.allowed),
            Some(Failure::Failed(_)) => (NetworkOutcome::Failed, &mut self.problems),
            Some(_) => (NetworkOutcome::Refused, &mut self.problems),
        };
        if list.len() == MAX_ENTRIES {
            list.pop_front();
        }
        let rule = || port.map_or_else(|| host.into(), |port| host_and_port(host, port));
        list.push_back(NetworkEvent {
            timestamp: self.latest,
            outcome,
            host: host.into(),
            port: port.map(i64::from),
            reason: failure.map(Failure::reason),
            rule: matches!(failure, Some(Failure::Denied)).then(rule),
        });
    }

    /// Notes that the sandbox has only the proxy.
    pub fn add_redirect_failure(&mut self, cause: &str) {
        self.add(
            "*",
            None,
            Some(&Failure::Failed(messages::egress_proxy_only(cause))),
        );
    }

    /// Returns the entries from `start`, which is in Unix milliseconds, oldest first.
    pub fn since(&self, start: Option<i64>) -> Vec<NetworkEvent> {
        let all = self.allowed.iter().chain(&self.problems);
        let mut events: Vec<_> = all
            .filter(|event| Some(event.timestamp.millis()) >= start)
            .cloned()
            .collect();
        events.sort_by_key(|event| event.timestamp);
        events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowed_connections_do_not_push_out_a_refusal() {
        let mut log = Log::default();
        log.add("2001:db8::1", Some(22), Some(&Failure::Denied));
        (0..2 * MAX_ENTRIES).for_each(|_| log.add("a.test", Some(443), None));
        let events = log.since(None);
        assert_eq!(events.len(), MAX_ENTRIES + 1);
        assert_eq!(events[0].rule.as_deref(), Some("[2001:db8::1]:22"));
        assert_eq!(
            log.since(Some(events[MAX_ENTRIES].timestamp.millis()))
                .len(),
            1
        );
    }
}
