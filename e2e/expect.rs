//! Compares a step's text or JSON output with what its scenario expects. In an expectation,
//! `${NAME}` stands for a variable of the scenario.

use std::collections::BTreeMap;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;

pub type Variables = BTreeMap<String, String>;

pub fn expand(text: &str, variables: &Variables) -> String {
    variables
        .iter()
        .fold(text.into(), |text: String, (name, value)| {
            text.replace(&format!("${{{name}}}"), value)
        })
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Exactly(String),
    Matching(Patterns),
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    #[serde(default)]
    has: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    like: Option<String>,
}

impl Text {
    pub fn check(&self, actual: &str, variables: &Variables) -> Result {
        let full = |text: &String| expand(text, variables);
        let mismatch = match self {
            Self::Exactly(text) => {
                (full(text) != actual).then(|| format!("is not {:?}", full(text)))
            }
            Self::Matching(Patterns { has, lacks, like }) => {
                let like = like
                    .as_ref()
                    .map(|pattern| Regex::new(&full(pattern)))
                    .transpose()?;
                (has.iter()
                    .map(full)
                    .find(|part| !actual.contains(part))
                    .map(|part| format!("lacks {part:?}")))
                .or_else(|| {
                    lacks
                        .iter()
                        .map(full)
                        .find(|part| actual.contains(part))
                        .map(|part| format!("has {part:?}"))
                })
                .or_else(|| {
                    like.filter(|like| !like.is_match(actual))
                        .map(|like| format!("is not like {like}"))
                })
            }
        };
        mismatch.map_or(Ok(()), |mismatch| Err(mismatch.into()))
    }
}

/// An object must have exactly the expected keys, unless one of them is `...`. The strings
/// `<string>`, `<number>` and `<any>` match by type.
pub fn check_json(expected: &Value, actual: &Value, variables: &Variables) -> Result {
    let fits = match (expected, actual) {
        (Value::Object(wanted), Value::Object(found)) => {
            for (key, value) in wanted.iter().filter(|(key, _)| *key != "...") {
                let found = found
                    .get(key)
                    .ok_or_else(|| format!("has no key {key:?}"))?;
                check_json(value, found, variables).map_err(|error| format!("{key}: {error}"))?;
            }
            wanted.contains_key("...") || wanted.len() == found.len()
        }
        (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => {
            return wanted
                .iter()
                .zip(found)
                .try_for_each(|(wanted, found)| check_json(wanted, found, variables));
        }
        (Value::String(wanted), _) => match wanted.as_str() {
            "<any>" => true,
            "<string>" => actual.is_string(),
            "<number>" => actual.is_number(),
            text => *actual == expand(text, variables),
        },
        _ => expected == actual,
    };
    if fits {
        Ok(())
    } else {
        Err(format!("{actual} is not {expected}").into())
    }
}
