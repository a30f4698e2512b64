//! Reads `spec/agents.yaml`, which describes the coding agents, and chooses the key for one.

use std::collections::BTreeMap;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Deserialize;

use crate::{
    base::{Result, error, header_rules, results::KnownAgent, values::Pairs},
    context::Context,
    formats::yaml,
    ops::sandbox::secrets,
};

const AGENTS: &str = include_str!("../../../../spec/agents.yaml");

/// One agent. The top of `spec/agents.yaml` explains the fields.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Agent {
    pub title: String,
    pub install: Vec<String>,
    pub run: Vec<String>,
    #[serde(default)]
    pub env: Pairs,
    #[serde(default)]
    pub passes: Vec<String>,
    pub sign_in: String,
    keys: Vec<Key>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Key {
    variable: String,
    url: Option<String>,
    url_variable: Option<String>,
    header: Option<String>,
    #[serde(default)]
    env: Pairs,
    #[serde(default)]
    files: Pairs,
}

/// What a sandbox needs in order to use one of the caller's keys.
pub(super) struct ModelAccess {
    /// The variable that holds the key.
    pub variable: String,
    /// A value for `--secret`.
    pub secret: String,
    pub env: Pairs,
    pub files: Pairs,
}

fn all() -> Result<BTreeMap<String, Agent>> {
    yaml::parse(AGENTS).map_err(error::system_failure)
}

/// Returns the JSON Schema of `spec/agents.yaml`, in the draft that every editor supports.
pub(crate) fn schema() -> serde_json::Value {
    let generator = SchemaSettings::draft07().into_generator();
    generator
        .into_root_schema_for::<BTreeMap<String, Agent>>()
        .to_value()
}

pub fn list() -> Result<Vec<KnownAgent>> {
    let describe = |(name, agent): (String, Agent)| {
        let unique = |value: fn(&Key) -> Option<String>| {
            let mut values: Vec<_> = agent.keys.iter().filter_map(value).collect();
            values.dedup();
            values
        };
        KnownAgent {
            name,
            key_variables: unique(|key| Some(key.variable.clone())),
            url_variables: unique(|key| key.url_variable.clone()),
            hosts: unique(|key| https_host(key.url.as_ref()?)),
            title: agent.title,
        }
    };
    Ok(all()?.into_iter().map(describe).collect())
}

impl Agent {
    pub fn named(name: &str) -> Result<Self> {
        let mut agents = all()?;
        let names = Vec::from_iter(agents.keys().cloned()).join(", ");
        agents
            .remove(name)
            .ok_or_else(|| error::unknown_agent(name, names))
    }

    /// Returns the variable to name to someone who has set none.
    pub fn usual_key(&self) -> &str {
        self.keys.last().map_or("", |key| &key.variable)
    }

    /// Returns the first key that the caller has in a variable, or else as a stored secret.
    pub async fn model_access(&self, ctx: &Context) -> Result<Option<ModelAccess>> {
        let usable = || self.keys.iter().filter_map(|key| Some((key, key.url()?)));
        let mut found = usable().find(|(key, _)| variable(&key.variable).is_some());
        if found.is_none() {
            // A service without stored secrets has no key to offer.
            let stored = secrets::list(ctx).await.unwrap_or_default();
            found = usable().find(|(key, _)| {
                let name = header_rules::secret_name(&key.variable);
                name.is_ok_and(|name| stored.iter().any(|secret| secret.name == name))
            });
        }
        found.map(|(key, url)| key.access(&url)).transpose()
    }
}

impl Key {
    fn url(&self) -> Option<String> {
        let chosen = self.url_variable.as_deref().and_then(variable);
        chosen.or_else(|| self.url.clone())
    }

    fn access(&self, url: &str) -> Result<ModelAccess> {
        let refused = || error::model_url_unusable(self.url_variable.as_deref().unwrap_or("url"));
        let host = https_host(url).ok_or_else(refused)?;
        let header = self.header.as_ref().map(|header| format!("={header}"));
        let with_url = |texts: &Pairs| {
            let fill =
                |(name, text): (&String, &String)| (name.clone(), text.replace("{url}", url));
            texts.iter().map(fill).collect()
        };
        Ok(ModelAccess {
            variable: self.variable.clone(),
            secret: format!("{}@{host}{}", self.variable, header.unwrap_or_default()),
            env: with_url(&self.env),
            files: with_url(&self.files),
        })
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the host of an HTTPS URL. The sandbox gets the URL, so it must have no login or query.
fn https_host(text: &str) -> Option<String> {
    let url = reqwest::Url::parse(text).ok()?;
    let is_plain = url.scheme() == "https" && !text.contains(['@', '?', '"', '\\', '\n']);
    url.host_str().filter(|_| is_plain).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_agent_can_be_installed_run_and_given_a_key() {
        for (name, agent) in all().unwrap() {
            assert!(!agent.install.is_empty() && !agent.run.is_empty(), "{name}");
            let usual = agent.keys.last().unwrap();
            let access = usual.access(usual.url.as_ref().unwrap()).unwrap();
            let mut texts = access.env.values().chain(access.files.values());
            assert!(texts.any(|text| text.contains("https://")), "{name}");
            let is_key = |passed: &String| agent.keys.iter().any(|key| key.variable == *passed);
            assert!(!agent.passes.iter().any(is_key), "{name}");
        }
    }

    #[test]
    fn a_key_goes_only_to_a_plain_https_url() {
        assert_eq!(https_host("https://a.test:8/v1").unwrap(), "a.test");
        for url in [
            "http://a.test",
            "https://me:pw@a.test",
            "https://a.test?key=1",
            "a.test",
        ] {
            assert_eq!(https_host(url), None, "{url}");
        }
    }
}
