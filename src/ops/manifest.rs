//! `template.yaml`, in each of the shapes that it has had. It is only ever read as data: its
//! `actions` and `${...}` expressions are not run.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Deserializer, de};
use serde_yaml::Value;

use crate::{Result, config::text_file, error, say};

pub(crate) const FILE_NAMES: [&str; 3] = ["template.yaml", "sandbox-template.yaml", "sandbox.yaml"];

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Capability {
    Code,
    Files,
    Ports,
    Shell,
    Terminal,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a mapping")]
pub(crate) struct Manifest {
    pub name: Option<String>,
    pub capabilities: Option<Vec<Capability>>,
    alias: Option<String>,
    aliases: Value,
    resources: Option<Resources>,
    cpu_count: Amount,
    memory_mb: Amount,
    sandbox: Option<BTreeMap<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    cpu: Amount,
    memory: Amount,
}

impl Manifest {
    /// The manifest's file in a directory, if it has one.
    pub fn locate(directory: &Path) -> Option<PathBuf> {
        FILE_NAMES.iter().map(|name| directory.join(name)).find(|path| path.is_file())
    }

    /// The error has the line. `shown` is the path as a person knows it.
    pub fn read(path: &Path, shown: impl fmt::Display) -> Result<Self> {
        let parse = |text: Option<String>| {
            let text = text.filter(|text| !text.trim().is_empty()).ok_or_else(say::not_empty)?;
            serde_yaml::from_str(&text).map_err(|cause| cause.to_string())
        };
        text_file::read(path).and_then(parse).map_err(|cause| error::manifest_malformed(shown, cause))
    }

    pub fn answers_to(&self, name: &str) -> bool {
        let listed = self.aliases.as_sequence().map_or(std::slice::from_ref(&self.aliases), Vec::as_slice);
        listed
            .iter()
            .map(Value::as_str)
            .chain([self.name.as_deref(), self.alias.as_deref()])
            .any(|own| own == Some(name))
    }

    pub fn cpu(&self) -> Option<f64> {
        self.resources
            .as_ref()
            .and_then(|resources| resources.cpu.0)
            .or(self.cpu_count.0)
            .or_else(|| self.nested("cpu", "cpu"))
    }

    /// In MB.
    pub fn memory(&self) -> Option<f64> {
        let flat = self.resources.as_ref().and_then(|resources| resources.memory.0).or(self.memory_mb.0);
        flat.or_else(|| self.nested("memory", "memorySize"))
    }

    /// From `sandbox.template.props`, or in the newest shape from `sandbox.<id>.template`.
    fn nested(&self, in_props: &str, in_named: &str) -> Option<f64> {
        let sandbox = self.sandbox.as_ref()?;
        let single = sandbox.get("template").and_then(|template| template.get("props")?.get(in_props));
        let value = single.or_else(|| sandbox.values().find_map(|named| named.get("template")?.get(in_named)))?;
        Amount::deserialize(value).ok()?.0
    }
}

/// A positive number, in quotes or not.
#[derive(Default)]
struct Amount(Option<f64>);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An error made in a visitor is told with its line.
        struct Reader;
        impl de::Visitor<'_> for Reader {
            type Value = Amount;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number")
            }

            fn visit_unit<E>(self) -> Result<Amount, E> {
                Ok(Amount(None))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Amount, E> {
                self.visit_f64(number as f64)
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Amount, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Amount, E> {
                let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
                number.map(|number| Amount(Some(number))).ok_or_else(|| E::custom(say::not_a_number(text)))
            }
        }
        deserializer.deserialize_any(Reader)
    }
}

/// A name that is safe as a directory, an image repository and a template.
pub(crate) fn check_name(name: &str) -> Result<String> {
    let name = name.trim().to_lowercase();
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_plain && (1..=128).contains(&name.len()) { Ok(name) } else { Err(error::invalid_template_name(name)) }
}
