//! E2B's `network.rules`: the headers that are added to a sandbox's HTTPS requests outside the
//! sandbox, which is how it uses a secret without seeing it. This module checks such rules, finds the
//! one for a host, and reads the references in a header's value. Nothing here sends anything.
//!
//! A value is a template. `${e2b.secrets.NAME}` stands for a stored secret. The local driver also
//! replaces literal text with `${abx.value.ID@HOST}`, so that its records and replies hold no value.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Secret, messages,
    network::{Hosts, Rule},
    values::Pairs,
};

/// The longest header value or stored secret, in bytes.
pub const MAX_VALUE_BYTES: usize = 8192;
const MAX_HOSTS: usize = 10;
const MAX_HEADERS: usize = 20;
const MAX_SECRET_NAME: usize = 128;
/// Headers that route or frame a request. Setting one would change where a secret goes.
const RESERVED_HEADERS: [&str; 7] = [
    "host",
    "connection",
    "content-length",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];
const STORED_PREFIX: &str = "${e2b.secrets.";
const LITERAL_PREFIX: &str = "${abx.value.";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeaderRules {
    /// For each host or `*.suffix`, the template of each header. Names are in lower case.
    pub by_host: BTreeMap<String, Pairs>,
    /// What [`Self::hide_literals`] took out, by its reference. It is never serialised, so it does
    /// not reach a sandbox's record or the processes that are given that record.
    #[serde(skip)]
    pub literals: BTreeMap<String, Secret>,
}

impl PartialEq for HeaderRules {
    fn eq(&self, other: &Self) -> bool {
        self.by_host == other.by_host
    }
}

/// A piece of a header's template.
#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Text(&'a str),
    /// A whole reference, with its `${` and `}`.
    Reference(&'a str),
}

/// One entry of a host's list on the wire.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireRule {
    #[serde(default)]
    transform: Transform,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Transform {
    headers: Pairs,
}

impl HeaderRules {
    /// Checks and reads the API's `rules`. No error quotes a value.
    pub fn from_wire(wire: &Map<String, Value>) -> Result<Self, String> {
        let mut rules = Self::default();
        for (host, list) in wire {
            let list = Vec::<WireRule>::deserialize(list)
                .ok()
                .filter(|list| list.len() <= 1);
            for rule in list.ok_or_else(messages::not_header_rules)? {
                for (name, template) in rule.transform.headers {
                    rules.insert(host, &name, template)?;
                }
            }
        }
        Ok(rules)
    }

    pub fn to_wire(&self) -> Map<String, Value> {
        let entry = |(host, headers): (&String, &Pairs)| {
            (host.clone(), json!([{"transform": {"headers": headers}}]))
        };
        self.by_host.iter().map(entry).collect()
    }

    /// Adds one header for `host`.
    pub fn insert(&mut self, host: &str, name: &str, template: String) -> Result<(), String> {
        let host = header_host(host)?;
        let name = HeaderName::try_from(name)
            .ok()
            .filter(|name| name.as_str().len() <= 64 && !RESERVED_HEADERS.contains(&name.as_str()));
        let name = name.ok_or_else(messages::not_a_header_name)?;
        check_value(&template)?;
        let headers = self.by_host.entry(host.clone()).or_default();
        if headers.insert(name.to_string(), template).is_some() {
            return Err(messages::header_given_twice(host));
        }
        if headers.len() > MAX_HEADERS || self.by_host.len() > MAX_HOSTS {
            return Err(messages::not_header_rules());
        }
        Ok(())
    }

    /// Returns the headers for `host`. An exact rule wins, and then the longest suffix.
    pub fn for_host(&self, host: &str) -> Option<&Pairs> {
        let by_suffix = || {
            let mut suffixes = host
                .match_indices('.')
                .map(|(index, _)| format!("*{}", &host[index..]));
            suffixes.find_map(|pattern| self.by_host.get(&pattern))
        };
        self.by_host.get(host).or_else(by_suffix)
    }

    /// Returns each reference in the templates, with the host of its rule.
    pub fn references(&self) -> impl Iterator<Item = (&str, &str)> {
        self.by_host.iter().flat_map(|(host, headers)| {
            let parts = headers.values().flat_map(|template| parts(template));
            parts.filter_map(|part| match part {
                Part::Reference(reference) => Some((host.as_str(), reference)),
                Part::Text(_) => None,
            })
        })
    }

    /// Moves the templates' literal text to [`Self::literals`], and puts references in its place.
    /// `unique` must differ from that of any other call.
    pub fn hide_literals(&mut self, unique: &str) {
        for (host, headers) in &mut self.by_host {
            for template in headers.values_mut() {
                let hide = |part| match part {
                    Part::Reference(text) | Part::Text(text @ ("Bearer " | "Basic ")) => {
                        text.to_owned()
                    }
                    Part::Text(text) => {
                        let reference =
                            format!("{LITERAL_PREFIX}{unique}{}@{host}}}", self.literals.len());
                        self.literals.insert(reference.clone(), Secret::new(text));
                        reference
                    }
                };
                *template = parts(template).into_iter().map(hide).collect();
            }
        }
    }
}

/// Returns the normal spelling of a header rule's host.
pub fn header_host(text: &str) -> Result<String, String> {
    let is_narrow = |rule: &Rule| match &rule.hosts {
        Hosts::Addresses(range) => range.prefix_len() == range.max_prefix_len(),
        Hosts::Name(_) => true,
        Hosts::Ending(ending) => !ending.is_empty(),
    };
    let rule = text
        .parse::<Rule>()
        .ok()
        .filter(|rule| rule.port.is_none() && is_narrow(rule));
    rule.map(|rule| rule.to_string())
        .ok_or_else(messages::not_a_header_host)
}

/// Fails unless a header can hold `value`.
pub fn check_value(value: &str) -> Result<(), String> {
    if value.len() > MAX_VALUE_BYTES || HeaderValue::from_str(value).is_err() {
        return Err(messages::not_a_header_value(MAX_VALUE_BYTES));
    }
    Ok(())
}

/// Whether `text` could be the name or the id of a stored secret.
pub fn is_secret_name_or_id(text: &str) -> bool {
    (1..=MAX_SECRET_NAME).contains(&text.len())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// Returns a stored secret's name in lower case, as E2B keeps it.
pub fn secret_name(text: &str) -> Result<String, String> {
    let name = text.to_ascii_lowercase();
    if !is_secret_name_or_id(&name) || name.starts_with("sec_") {
        return Err(messages::not_a_secret_name());
    }
    Ok(name)
}

/// Returns the reference to the stored secret `name`.
pub fn stored_reference(name: &str) -> String {
    format!("{STORED_PREFIX}{name}}}")
}

/// Returns the name of the stored secret that `reference` stands for, if it stands for one.
pub fn stored_name(reference: &str) -> Option<String> {
    secret_name(reference.strip_prefix(STORED_PREFIX)?.strip_suffix('}')?).ok()
}

/// Whether `reference` stands for literal text that was given for `host`. Such text may be used for
/// no other host, so that whoever can read a sandbox's rules cannot send it to a server of their own.
pub fn is_literal_for(reference: &str, host: &str) -> bool {
    reference.starts_with(LITERAL_PREFIX) && reference.ends_with(&format!("@{host}}}"))
}

/// Splits a template into text and references. Any other `${` is text.
pub fn parts(template: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut rest = template;
    while let Some(start) = ["${e2b.", LITERAL_PREFIX]
        .iter()
        .filter_map(|opening| rest.find(opening))
        .min()
        && let Some(length) = rest[start..].find('}')
    {
        parts.push(Part::Text(&rest[..start]));
        parts.push(Part::Reference(&rest[start..=start + length]));
        rest = &rest[start + length + 1..];
    }
    parts.push(Part::Text(rest));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// Fills a template with `value_of` each reference. Returns `None` if one has no value.
pub fn fill<'a>(
    template: &'a str,
    value_of: impl Fn(&str) -> Option<&'a Secret>,
) -> Option<String> {
    let text = |part| match part {
        Part::Text(text) => Some(text),
        Part::Reference(reference) => value_of(reference).map(Secret::expose),
    };
    parts(template).into_iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn an_exact_host_wins_and_then_the_longest_suffix() {
        let mut rules = HeaderRules::default();
        for host in ["*.test", "*.a.test", "B.a.test."] {
            rules.insert(host, "X-Key", host.into()).unwrap();
        }
        let found = |host| rules.for_host(host).map(|headers| &*headers["x-key"]);
        assert_eq!(found("b.a.test"), Some("B.a.test."));
        assert_eq!(found("c.b.a.test"), Some("*.a.test"));
        assert_eq!(found("a.test"), Some("*.test"));
        assert_eq!(found("test"), None);
        assert_eq!(found("a.test.example"), None);
    }

    #[test]
    fn a_bad_rule_is_refused_without_quoting_its_value() {
        let rule = |name: &str, value: &str| json!([{"transform": {"headers": {name: value}}}]);
        for wire in [
            json!({"*": rule("x", "hunter2")}),
            json!({"a.test:443": rule("x", "hunter2")}),
            json!({"192.0.2.0/24": rule("x", "hunter2")}),
            json!({"a.test": rule("Host", "hunter2")}),
            json!({"a.test": rule("x", "hunter2\r\ny: z")}),
            json!({"a.test": rule("x", "1"), "A.test": rule("X", "hunter2")}),
            json!({"a.test": [{"transform": {"headers": "hunter2"}}]}),
            json!({"a.test": [{"transform": {"body": "hunter2"}}]}),
            json!({"a.test": [{}, {}]}),
        ] {
            let problem = HeaderRules::from_wire(wire.as_object().unwrap()).unwrap_err();
            assert!(!problem.contains("hunter2"), "{wire}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn hiding_takes_text_out_of_a_template_and_keeps_its_value(template in r"(Bearer |hunter2|\$\{|\}| |\$\{e2b\.secrets\.key\}){0,8}") {
            let stored = Secret::new("stored");
            let mut rules = HeaderRules::default();
            rules.insert("a.test", "x", template.clone()).unwrap();
            rules.hide_literals("id");
            prop_assert!(!serde_json::to_string(&rules).unwrap().contains("hunter2"));
            let filled = fill(&rules.by_host["a.test"]["x"], |reference| rules.literals.get(reference).or(Some(&stored)));
            prop_assert_eq!(filled, Some(template.replace("${e2b.secrets.key}", "stored")));
            prop_assert!(rules.literals.keys().all(|reference| is_literal_for(reference, "a.test") && !is_literal_for(reference, "test")));
        }
    }
}
