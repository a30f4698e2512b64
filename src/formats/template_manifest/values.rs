//! Extracts from a template's manifest (`template.yaml`) the values that a build uses, for
//! `Manifest::parse`. The file has several layouts, and each keeps a value under a different key
//! path, such as `resources.cpu` or `sandbox.template.props.cpu`. A value is checked in the same
//! way wherever it is found.

use std::path::Path;

use serde_yaml::Value;

use crate::{base::messages, formats::yaml};

/// The placeholder in a key path for the id of the template in use. See [`template_ids`].
pub(super) const ID: &str = "<id>";

/// The dotted key paths under which one value may be written. The first that has a value wins.
pub(super) type KeyPaths = &'static [&'static str];

pub(super) const CPU: KeyPaths = &[
    "resources.cpu",
    "cpu_count",
    "sandbox.template.props.cpu",
    "sandbox.<id>.template.cpu",
];
pub(super) const MEMORY: KeyPaths = &[
    "resources.memory",
    "memory_mb",
    "sandbox.template.props.memory",
    "sandbox.<id>.template.memorySize",
];
pub(super) const DISK: KeyPaths = &[
    "sandbox.template.props.disk",
    "sandbox.<id>.template.diskSize",
];
pub(super) const GENERATION: KeyPaths = &[
    "generation",
    "sandbox.template.props.generation",
    "sandbox.<id>.template.generation",
];
pub(super) const START: KeyPaths = &["start_cmd", "sandbox.start"];
pub(super) const READY: KeyPaths = &["ready_cmd", "sandbox.ready"];
pub(super) const DOCKERFILE: KeyPaths = &[
    "sandbox.template.source.dockerfile",
    "sandbox.<id>.template.buildConfig.dockerfile",
];
pub(super) const CONTEXT: KeyPaths = &[
    "sandbox.template.source.context",
    "sandbox.<id>.template.buildConfig.context",
];

#[derive(Default)]
pub(super) struct BuildValues {
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
    pub disk_size: Option<f64>,
    pub generation: Option<i64>,
    pub start_cmd: Option<String>,
    pub ready_cmd: Option<String>,
    pub dockerfile: Option<String>,
}

impl BuildValues {
    /// Reads the values from `document`, which is `text` parsed. An invalid value is an error that
    /// names its line.
    pub fn read(document: &Value, text: &str, warnings: &mut Vec<String>) -> Result<Self, String> {
        let ids = template_ids(document);
        if let [used, _, ..] = ids[..] {
            warnings.push(messages::manifest_other_templates(format_args!(
                "sandbox.{used}"
            )));
        }
        let mut reader = Reader {
            document,
            text,
            id: ids.first().copied().unwrap_or(ID),
            warnings,
        };
        let is_generation = |number: &f64| [1.0, 2.0].contains(number);
        let generation = |value: &Value| {
            positive_number(value)
                .filter(is_generation)
                .map(|number| number as i64)
        };
        reader.check_context()?;
        Ok(Self {
            cpu: reader.number(CPU, positive_number, |key| messages::not_a_cpu_count(key))?,
            memory: reader.number(MEMORY, positive_number, |key| messages::not_a_size(key))?,
            disk_size: reader.number(DISK, positive_number, |key| messages::not_a_size(key))?,
            generation: reader.number(GENERATION, generation, |key| {
                messages::not_a_generation(key)
            })?,
            start_cmd: reader.text(START)?.map(|found| found.value),
            ready_cmd: reader.text(READY)?.map(|found| found.value),
            dockerfile: reader.dockerfile()?,
        })
    }
}

/// Returns the ids of the templates under `sandbox.<id>.template`, with the one in use first. They
/// are in alphabetical order, except that those which only refer to a template elsewhere come last.
pub(super) fn template_ids(document: &Value) -> Vec<&str> {
    let entries = document["sandbox"].as_mapping().into_iter().flatten();
    let templates = entries.filter_map(|(id, entry)| Some((id.as_str()?, entry.get("template")?)));
    let mut ids: Vec<_> = templates
        .map(|(id, template)| (template.get("reference").is_some(), id))
        .collect();
    ids.sort_unstable();
    ids.into_iter().map(|(_, id)| id).collect()
}

/// Looks up values in one manifest, and collects warnings about them.
struct Reader<'a> {
    document: &'a Value,
    text: &'a str,
    id: &'a str,
    warnings: &'a mut Vec<String>,
}

/// A value, with the keys that lead to it.
struct Found<'a, T> {
    keys: Vec<&'a str>,
    value: T,
}

impl<T> Found<'_, T> {
    fn name(&self) -> String {
        self.keys.join(".")
    }
}

impl<'a> Reader<'a> {
    /// Returns the value under the first key path that has one, and warns of any different value
    /// under a later path.
    fn find(&mut self, key_paths: KeyPaths) -> Option<Found<'a, &'a Value>> {
        let mut all = key_paths
            .iter()
            .filter_map(|key_path| self.at(key_path))
            .collect::<Vec<_>>()
            .into_iter();
        let first = all.next()?;
        for other in all.filter(|other| other.value != first.value) {
            self.warnings.push(messages::manifest_key_overridden(
                other.name(),
                first.name(),
            ));
        }
        Some(first)
    }

    /// Returns the value under one key path, unless it is null. A value that is just `${vars.NAME}`
    /// is replaced by that entry of `vars`.
    fn at(&self, key_path: &'static str) -> Option<Found<'a, &'a Value>> {
        let keys: Vec<_> = key_path
            .split('.')
            .map(|key| if key == ID { self.id } else { key })
            .collect();
        let written = keys
            .iter()
            .try_fold(self.document, |value, key| value.get(key))?;
        let variable = written
            .as_str()
            .and_then(|text| text.trim().strip_prefix("${vars.")?.strip_suffix('}'));
        let value = variable
            .and_then(|name| self.document["vars"].get(name))
            .unwrap_or(written);
        (!value.is_null()).then_some(Found { keys, value })
    }

    /// Whether the value is an expression such as `${env.SIZE}`, which other tools evaluate. Such a
    /// manifest is valid, so this adds a warning and the value is ignored.
    fn is_expression(&mut self, found: &Found<'_, &Value>) -> bool {
        let is_expression = found.value.as_str().is_some_and(|text| text.contains("${"));
        if is_expression {
            self.warnings
                .push(messages::manifest_expression_unused(found.name()));
        }
        is_expression
    }

    fn number<T>(
        &mut self,
        key_paths: KeyPaths,
        convert: impl Fn(&Value) -> Option<T>,
        problem: fn(&str) -> String,
    ) -> Result<Option<T>, String> {
        let Some(found) = self
            .find(key_paths)
            .filter(|found| !self.is_expression(found))
        else {
            return Ok(None);
        };
        convert(found.value)
            .map(Some)
            .ok_or_else(|| self.error_at_line(&found, problem(&found.name())))
    }

    fn text(&mut self, key_paths: KeyPaths) -> Result<Option<Found<'a, String>>, String> {
        let Some(found) = self.find(key_paths) else {
            return Ok(None);
        };
        let value = match found.value {
            Value::String(text) => text.clone(),
            // `ready_cmd: true` names the program `true`.
            Value::Bool(word) => word.to_string(),
            Value::Number(number) => number.to_string(),
            _ => {
                return Err(
                    self.error_at_line(&found, messages::manifest_value_not_text(found.name()))
                );
            }
        };
        if value.starts_with(['“', '”', '‘', '’']) {
            self.warnings
                .push(messages::value_has_curly_quotes(found.name()));
        }
        Ok(Some(Found {
            keys: found.keys,
            value,
        }))
    }

    /// Returns the Dockerfile's path, unless it may lead outside the project. A manifest can come
    /// from anyone, so it must not make abx build a file from elsewhere.
    fn dockerfile(&mut self) -> Result<Option<String>, String> {
        let Some(found) = self.text(DOCKERFILE)? else {
            return Ok(None);
        };
        if Path::new(&found.value).is_relative() && !found.value.contains("..") {
            return Ok(Some(found.value));
        }
        self.warnings
            .push(messages::manifest_dockerfile_outside(found.name()));
        Ok(None)
    }

    /// Warns if the manifest sets a build context other than the project, because abx does not use
    /// it.
    fn check_context(&mut self) -> Result<(), String> {
        if let Some(found) = self
            .text(CONTEXT)?
            .filter(|found| !matches!(found.value.as_str(), "." | "./"))
        {
            self.warnings
                .push(messages::manifest_context_unused(found.name()));
        }
        Ok(())
    }

    /// Returns `problem` with the line number of the value in front.
    fn error_at_line(&self, found: &Found<'_, &Value>, problem: String) -> String {
        messages::on_line(yaml::line_of(self.text, &found.keys), problem)
    }
}

/// Returns the value as a finite number above zero. The number may be in quotes.
fn positive_number(value: &Value) -> Option<f64> {
    let number = value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.is_finite() && number > 0.0).then_some(number)
}
