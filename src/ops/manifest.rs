//! `template.yaml`, in each of the shapes that it has had. It is only ever read as data: its
//! `actions` and `${...}` expressions are not run.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_yaml::Value;

use crate::{Result, config::text_file, error, say};

pub(crate) const FILE_NAMES: [&str; 3] = ["template.yaml", "sandbox-template.yaml", "sandbox.yaml"];

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Capability {
    Code,
    Files,
    Ports,
    Shell,
    Terminal,
}

/// A template project's `template.yaml`. Other keys are allowed, and abx does not read them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a mapping")]
#[schemars(title = "template.yaml", !default)]
pub(crate) struct Manifest {
    /// The template's name, and its repository in the registry.
    pub name: Option<String>,
    /// What `sandbox capabilities` reports.
    pub capabilities: Option<Vec<Capability>>,
    /// Another name.
    alias: Option<String>,
    /// More names.
    #[schemars(with = "Option<serde_json::Value>")]
    aliases: Value,
    resources: Option<Resources>,
    /// The older spelling of `resources.cpu`.
    #[schemars(with = "Option<Amount>")]
    cpu_count: Amount,
    /// The older spelling of `resources.memory`.
    #[schemars(with = "Option<Amount>")]
    memory_mb: Amount,
    /// On Alibaba Cloud: 1 for rund, 2 for a MicroVM.
    #[schemars(with = "Option<serde_json::Value>", extend("enum" = [1, 2, "1", "2", null]))]
    generation: Amount,
    /// The command that each sandbox starts with.
    start_cmd: Option<String>,
    /// A command that succeeds once the sandbox is ready.
    ready_cmd: Option<String>,
    /// The ports that it listens on; 9000 is the command server's.
    #[schemars(with = "Option<Vec<serde_json::Value>>")]
    ports: Value,
    /// The nested shapes, with `sandbox.template` or `sandbox.<id>.template`.
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    sandbox: Option<BTreeMap<String, Value>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
struct Resources {
    /// Cores.
    #[schemars(with = "Option<Amount>")]
    cpu: Amount,
    /// In MB.
    #[schemars(with = "Option<Amount>")]
    memory: Amount,
}

pub(crate) fn schema() -> serde_json::Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<Manifest>().to_value()
}

impl Manifest {
    /// The manifest's file in a directory, if it has one.
    pub fn locate(directory: &Path) -> Option<PathBuf> {
        FILE_NAMES.iter().map(|name| directory.join(name)).find(|path| path.is_file())
    }

    /// The error has the line. `shown` is the path as a person knows it.
    pub fn read(path: &Path, shown: impl fmt::Display) -> Result<Self> {
        let parsed = text_file::read(path).and_then(|text| Self::parse(&text.unwrap_or_default()));
        parsed.map_err(|cause| error::manifest_malformed(shown, cause))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(say::not_empty());
        }
        let manifest: Self = crate::yaml::parse(text).map_err(|cause| with_line(&cause, text))?;
        match manifest.generation() {
            None | Some(1 | 2) => Ok(manifest),
            Some(other) => {
                let line = text.lines().position(|line| line.contains("generation")).unwrap_or_default() + 1;
                Err(say::place_line(format_args!("generation: {}", say::not_one_of(other, "1, 2")), line))
            }
        }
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

    /// In MB.
    pub fn disk_size(&self) -> Option<f64> {
        self.nested("disk", "diskSize")
    }

    pub fn generation(&self) -> Option<i64> {
        self.generation.0.or_else(|| self.nested("generation", "generation")).map(|number| number.ceil() as i64)
    }

    pub fn start_cmd(&self) -> Option<&str> {
        self.start_cmd.as_deref().or_else(|| self.sandbox.as_ref()?.get("start")?.as_str())
    }

    pub fn ready_cmd(&self) -> Option<&str> {
        self.ready_cmd.as_deref().or_else(|| self.sandbox.as_ref()?.get("ready")?.as_str())
    }

    /// Only one that lies within the project.
    pub fn dockerfile(&self) -> Option<&str> {
        let file = self.in_template(&["source", "dockerfile"], &["buildConfig", "dockerfile"])?.as_str()?;
        Some(file).filter(|file| Path::new(file).is_relative() && !file.contains(".."))
    }

    pub fn has_port(&self, port: u16) -> bool {
        self.ports.as_sequence().is_some_and(|ports| ports.contains(&port.into()))
    }

    fn nested(&self, in_props: &str, in_named: &str) -> Option<f64> {
        Amount::deserialize(self.in_template(&["props", in_props], &[in_named])?).ok()?.0
    }

    /// From `sandbox.template`, or in the newest shape from `sandbox.<id>.template`.
    fn in_template<'a>(&'a self, in_single: &[&str], in_named: &[&str]) -> Option<&'a Value> {
        let (sandbox, descend) = (self.sandbox.as_ref()?, |from: &'a Value, keys: &[&str]| {
            keys.iter().try_fold(from, |value, key| value.get(key))
        });
        let single = sandbox.get("template").and_then(|template| descend(template, in_single));
        single.or_else(|| sandbox.values().find_map(|named| descend(named.get("template")?, in_named)))
    }
}

/// serde_yaml gives no line for a key that is repeated at the top level, nor for the first character.
fn with_line(cause: &serde_yaml::Error, text: &str) -> String {
    let problem = cause.to_string();
    if problem.contains(" at line ") {
        return problem;
    }
    let key = problem.split('`').nth(1).unwrap_or_default();
    let repeat = text.lines().zip(1..).filter(|(line, _)| line.trim_start_matches(['"', '\'']).starts_with(key)).nth(1);
    say::place_line(&problem, repeat.filter(|_| !key.is_empty()).map_or(1, |(_, number)| number))
}

/// Only the `name:` line changes, so that comments stay.
pub(crate) fn renamed(text: &str, name: &str) -> String {
    let (mut lines, line): (Vec<_>, _) = (text.lines().collect(), format!("name: \"{name}\""));
    let is_name =
        |line: &&str| line.split_once(':').is_some_and(|(key, _)| key.trim_end().trim_matches(['"', '\'']) == "name");
    match lines.iter().position(is_name) {
        Some(index) => lines[index] = &line,
        None => lines.push(&line),
    }
    lines.join("\n") + "\n"
}

/// A positive number, in quotes or not.
#[derive(Default)]
struct Amount(Option<f64>);

impl JsonSchema for Amount {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": r"^\s*[0-9.]+\s*$"})
    }
}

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

#[cfg(test)]
mod tests {
    #[test]
    fn a_manifest_survives_fuzzing() {
        const SAMPLE: &str =
            "name: 'a' # b\nresources: {cpu: 2, memory: 4Gi}\nports: [80]\nenv: &e {A: b}\nstart_cmd: |\n  x\n";
        crate::fuzz::run(&[SAMPLE], |text| {
            _ = (
                super::Manifest::parse(text).map(|read| (read.cpu(), read.memory(), read.has_port(80))),
                super::renamed(text, "c"),
            );
        });
    }
}
