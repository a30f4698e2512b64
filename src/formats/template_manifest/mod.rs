//! Reads `template.yaml`, the manifest that names a template (the image that sandboxes start from)
//! and sets its resources and start command. `ops::template` reads it to build, deploy and list
//! templates.
//!
//! The file has three layouts, called shapes here: flat keys at the top level, or keys nested under
//! `sandbox.template` or `sandbox.<id>.template`. It is only ever read as data, and its `actions`
//! are not run. Every key is used, known to be a description, or named in a warning.

mod unused_keys;
mod values;

use std::{
    collections::BTreeMap,
    fmt, fs,
    path::{Path, PathBuf},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde::Deserialize;
use serde_yaml::Value;

use self::values::BuildValues;
use super::text_file;
use crate::base::{Result, error, messages};

/// The names that a manifest may have. The first that exists in a project is the one read.
pub(crate) const FILE_NAMES: [&str; 4] = [
    "template.yaml",
    "sandbox-template.yaml",
    "sandbox.yaml",
    "template.yml",
];

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Capability {
    Code,
    Files,
    Ports,
    Shell,
    Terminal,
}

/// A template project's `template.yaml`. Other keys are allowed. abx does not read them, and warns
/// of those that are not descriptions.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a mapping")]
#[schemars(title = "template.yaml", !default)]
// Some fields exist only to generate the schema and to check types. Their contents are read through
// `values`.
#[allow(dead_code)]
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
    cpu_count: Value,
    /// The older spelling of `resources.memory`.
    #[schemars(with = "Option<Amount>")]
    memory_mb: Value,
    /// On Alibaba Cloud: 1 for rund, 2 for a MicroVM.
    #[schemars(with = "Option<serde_json::Value>", extend("enum" = [1, 2, "1", "2", null]))]
    generation: Value,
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
    #[serde(skip)]
    values: BuildValues,
    /// What the file says that has no effect. A command that acts on the manifest prints these.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a mapping")]
#[schemars(!default)]
#[allow(dead_code)]
struct Resources {
    /// Cores.
    #[schemars(with = "Option<Amount>")]
    cpu: Value,
    /// In MB.
    #[schemars(with = "Option<Amount>")]
    memory: Value,
}

/// Returns the JSON Schema of `template.yaml`.
pub(crate) fn schema() -> serde_json::Value {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<Manifest>()
        .to_value()
}

impl Manifest {
    /// Returns the path of the manifest in `directory`, if it has one.
    pub fn locate(directory: &Path) -> Option<PathBuf> {
        FILE_NAMES
            .iter()
            .map(|name| directory.join(name))
            .find(|path| path.is_file())
    }

    /// Returns a warning for each file in `directory` that is named like a manifest but is not the
    /// one that abx reads.
    pub fn unread_files(directory: &Path) -> Vec<String> {
        let located = Self::locate(directory);
        let mut paths: Vec<_> = fs::read_dir(directory)
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path())
            .collect();
        paths.retain(|path| {
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            // On a disk that ignores case, `Template.yaml` is the file that was located.
            let is_read = located
                .as_ref()
                .is_some_and(|located| located.ends_with(&name));
            // Notepad adds `.txt`, and Windows then hides it.
            !is_read
                && FILE_NAMES.contains(
                    &name
                        .trim_end_matches(".txt")
                        .replace(".yml", ".yaml")
                        .as_str(),
                )
        });
        paths.sort();
        let warning = |path: PathBuf| match &located {
            Some(winner) => messages::manifest_file_overridden(path.display(), winner.display()),
            None => messages::manifest_file_unread(path.display()),
        };
        paths.into_iter().map(warning).collect()
    }

    /// Reads the manifest at `path`. Errors and warnings call the file `shown`, which is the path
    /// that the user knows, and an error gives the line.
    pub fn read(path: &Path, shown: impl fmt::Display) -> Result<Self> {
        let parsed = text_file::read(path).and_then(|text| Self::parse(&text.unwrap_or_default()));
        let manifest = parsed.map_err(|cause| error::manifest_malformed(&shown, cause))?;
        let warnings = manifest
            .warnings
            .iter()
            .map(|warning| messages::at_place(&shown, warning))
            .collect();
        Ok(Self {
            warnings,
            ..manifest
        })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(messages::not_empty());
        }
        let manifest: Self = crate::formats::yaml::parse(text)?;
        let document: Value = crate::formats::yaml::parse(text)?;
        let mut warnings = Vec::new();
        let values = BuildValues::read(&document, text, &mut warnings)?;
        warnings.extend(unused_keys::warnings(&document));
        Ok(Self {
            values,
            warnings,
            ..manifest
        })
    }

    /// Whether `name` is the template's name or one of its aliases.
    pub fn answers_to(&self, name: &str) -> bool {
        let listed = self
            .aliases
            .as_sequence()
            .map_or(std::slice::from_ref(&self.aliases), Vec::as_slice);
        listed
            .iter()
            .map(Value::as_str)
            .chain([self.name.as_deref(), self.alias.as_deref()])
            .any(|own| own == Some(name))
    }

    pub fn cpu(&self) -> Option<f64> {
        self.values.cpu
    }

    /// Returns the memory size in MB.
    pub fn memory(&self) -> Option<f64> {
        self.values.memory
    }

    /// Returns the disk size in MB.
    pub fn disk_size(&self) -> Option<f64> {
        self.values.disk_size
    }

    pub fn generation(&self) -> Option<i64> {
        self.values.generation
    }

    pub fn start_cmd(&self) -> Option<&str> {
        self.values.start_cmd.as_deref()
    }

    pub fn ready_cmd(&self) -> Option<&str> {
        self.values.ready_cmd.as_deref()
    }

    /// Returns the path of the Dockerfile, if the manifest names one inside the project.
    pub fn dockerfile(&self) -> Option<&str> {
        self.values.dockerfile.as_deref()
    }

    pub fn has_port(&self, port: u16) -> bool {
        self.ports
            .as_sequence()
            .is_some_and(|ports| ports.contains(&port.into()))
    }
}

/// Returns a manifest's text with its name set to `name`. Only the `name:` line is replaced or
/// added, so comments on other lines are kept.
pub(crate) fn renamed(text: &str, name: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    let line = format!("name: \"{name}\"");
    let is_name = |line: &&str| {
        line.split_once(':')
            .is_some_and(|(key, _)| key.trim_end().trim_matches(['"', '\'']) == "name")
    };
    match lines.iter().position(is_name) {
        Some(index) => lines[index] = &line,
        None => lines.push(&line),
    }
    lines.join("\n") + "\n"
}

/// The schema of a positive number, in quotes or not.
struct Amount;

impl JsonSchema for Amount {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": r"^\s*[0-9.]+\s*$"})
    }
}

/// Returns `name` trimmed and in lower case, if it is safe as the name of a directory, an image
/// repository and a template.
pub(crate) fn check_name(name: &str) -> Result<String> {
    let name = name.trim().to_lowercase();
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_plain && (1..=128).contains(&name.len()) {
        Ok(name)
    } else {
        Err(error::invalid_template_name(name))
    }
}

#[cfg(test)]
mod tests {
    use super::Manifest;

    #[test]
    fn a_size_is_read_in_every_shape() {
        for text in [
            "resources: {memory: '4096'}",
            "memory_mb: 4096",
            "x-large: &large {memory: 4096}\nresources: {<<: *large}",
            "sandbox: {template: {props: {memory: 4096}}}",
            "vars: {size: 4096}\nsandbox: {web: {template: {memorySize: '${vars.size}'}}}",
        ] {
            let manifest = Manifest::parse(text).unwrap();
            assert_eq!(
                (manifest.memory(), manifest.warnings),
                (Some(4096.0), Vec::new()),
                "{text}"
            );
        }
    }

    #[test]
    fn a_wrong_value_is_refused_with_its_line_and_key() {
        for (text, start) in [
            (
                "name: a\nresources:\n  memory: 8Gi",
                "line 3: resources.memory must be a number of MB",
            ),
            (
                "sandbox:\n  template:\n    props:\n      cpu: 500m",
                "line 4: sandbox.template.props.cpu must be",
            ),
            (
                "sandbox:\n  web:\n    template: {diskSize: -1}",
                "line 3: sandbox.web.template.diskSize must be",
            ),
            (
                "# generation\ngeneration: 1.5",
                "line 2: generation must be 1 or 2",
            ),
            (
                "sandbox:\n  start: [a, b]",
                "line 2: sandbox.start must be text",
            ),
            (
                "name: a\ncapabilities: shell",
                "line 2: this value must be a list",
            ),
            (
                "name: a\ncapabilities: [shel]",
                "line 2: 'shel' is not one of code, files",
            ),
        ] {
            let problem = Manifest::parse(text).err().unwrap_or_default();
            assert!(problem.starts_with(start), "{text}: {problem}");
        }
    }

    #[test]
    fn what_has_no_effect_is_warned_of() {
        for (text, warning) in [
            (
                "memory: 1",
                "memory has no effect. Did you mean resources.memory?",
            ),
            (
                "resources: {memory_mb: 1}",
                "Did you mean resources.memory?",
            ),
            ("resources: {disk: 1}", "Did you mean --disk-size?"),
            ("resorces: {cpu: 1}", "Did you mean resources?"),
            ("startCmd: a", "Did you mean start_cmd?"),
            (
                "sandbox: {template: {cpu: 1}}",
                "Did you mean sandbox.template.props.cpu?",
            ),
            (
                "sandbox: {web: {template: {memory: 1}}}",
                "Did you mean sandbox.web.template.memorySize?",
            ),
            (
                "sandbox: {web: {template: {cpu: '${env.CPU}'}}}",
                "sandbox.web.template.cpu has no effect",
            ),
            (
                "sandbox: {a: {template: {cpu: 1}}, b: {template: {cpu: 2}}}",
                "only the template under sandbox.a",
            ),
            (
                "sandbox: {template: {source: {context: app}}}",
                "source.context has no effect",
            ),
            (
                "sandbox: {template: {source: {dockerfile: ../x}}}",
                "outside the project",
            ),
            (
                "cpu_count: 1\nresources: {cpu: 2}",
                "cpu_count has no effect, because resources.cpu",
            ),
            ("resources:\n\u{a0}\u{a0}cpu: 1", "no-break"),
            ("start_cmd: “serve”", "curly quotes"),
            (
                "version: 1\nenv: {A: b}\nsystem_packages: [git]",
                "does not use env, system_packages.",
            ),
        ] {
            let warnings = Manifest::parse(text).unwrap().warnings;
            assert!(
                matches!(&warnings[..], [only] if only.contains(warning)),
                "{text}: {warnings:?}"
            );
        }
    }

    #[test]
    fn a_manifest_survives_fuzzing() {
        const SAMPLE: &str = "name: 'a' # b\nresources: {cpu: 2, memory: 4Gi}\nports: [80]\nenv: &e {A: b}\nstart_cmd: |\n  x\n";
        crate::base::fuzz::run(&[SAMPLE], |text| {
            _ = (
                super::Manifest::parse(text)
                    .map(|read| (read.cpu(), read.memory(), read.has_port(80))),
                super::renamed(text, "c"),
            );
        });
    }
}
