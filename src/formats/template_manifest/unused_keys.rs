//! Finds the keys of a template's manifest (`template.yaml`) that have no effect, and guesses which
//! key was meant. `Manifest::parse` calls it, so that a misspelt or misplaced key gets a warning.

use serde_yaml::Value;

use super::values::{
    CONTEXT, CPU, DISK, DOCKERFILE, GENERATION, ID, KeyPaths, MEMORY, READY, START, template_ids,
};
use crate::base::{messages, spelling::nearest};

/// The keys that abx reads, beside those of [`super::values`].
const OTHER_READ_KEYS: KeyPaths = &["name", "alias", "aliases", "capabilities", "ports", "vars"];

/// Keys that describe a template to people or to the catalogue, and ask nothing of a build.
#[rustfmt::skip]
const DESCRIPTIONS: KeyPaths = &[
    "version", "description", "author", "license", "tags", "base", "user", "workdir", "spec_version", "specVersion",
    "priority", "wave", "tested_on", "smoke", "provides", "application", "workflows", "default_workflow",
    "workflow_contract_version", "build_profiles", "sandbox.ports", "sandbox.services",
];

/// The names that people try for each value, in lower case and without `_` or `-`.
const SYNONYMS: [(KeyPaths, &[&str]); 7] = [
    (CPU, &["cpu", "cpus", "cpucount", "cores", "vcpu", "vcpus"]),
    (
        MEMORY,
        &["memory", "mem", "ram", "memorymb", "memorygb", "memorysize"],
    ),
    (DISK, &["disk", "diskmb", "disksize", "storage"]),
    (GENERATION, &["generation"]),
    (
        START,
        &["start", "startcmd", "startcommand", "cmd", "command"],
    ),
    (READY, &["ready", "readycmd", "readycommand"]),
    (DOCKERFILE, &["dockerfile"]),
];

/// The most keys that the warnings name, however many the file has.
const MAX_KEYS_NAMED: usize = 20;

/// Returns a warning for each unused key whose cause can be guessed, and one that lists the rest.
pub(super) fn warnings(document: &Value) -> Vec<String> {
    let ids = template_ids(document);
    let id = ids.first().copied().unwrap_or(ID);
    let all = [
        CPU,
        MEMORY,
        DISK,
        GENERATION,
        START,
        READY,
        DOCKERFILE,
        CONTEXT,
        OTHER_READ_KEYS,
        DESCRIPTIONS,
    ];
    let known: Vec<_> = all
        .concat()
        .into_iter()
        .map(|key_path| keys_of(key_path, id))
        .collect();
    let mut unused = Vec::new();
    collect_unused(document, &[], &known, &mut unused);
    // The templates that are not used have a warning of their own.
    let others: std::collections::HashSet<_> = ids.iter().skip(1).collect();
    unused.retain(|keys| !matches!(keys[..], ["sandbox", other] if others.contains(&other)));

    let mut warnings = Vec::new();
    let mut names = Vec::new();
    for keys in unused.iter().take(MAX_KEYS_NAMED) {
        let name = keys.join(".");
        if name.contains(['\u{a0}', '\u{200b}', '\u{3000}', '\u{feff}']) {
            warnings.push(messages::at_place(
                name.trim(),
                messages::cause_unusual_space(),
            ));
        } else if let Some(meant) = meant_key(keys, &known, id) {
            warnings.push(messages::misspelt_setting(name, meant));
        } else {
            names.push(name);
        }
    }
    if unused.len() > MAX_KEYS_NAMED {
        names.push("...".into());
    }
    if !names.is_empty() {
        warnings.push(messages::manifest_keys_unused(names.join(", ")));
    }
    warnings
}

/// Splits a dotted key path into its keys, with `id` in key_path of the placeholder.
fn keys_of<'a>(key_path: &'a str, id: &'a str) -> Vec<&'a str> {
    key_path
        .split('.')
        .map(|key| if key == ID { id } else { key })
        .collect()
}

/// Adds to `unused` the path of each key in `value` that is not `known`. `above` holds the keys
/// that lead to `value`.
fn collect_unused<'a>(
    value: &'a Value,
    above: &[&'a str],
    known: &[Vec<&str>],
    unused: &mut Vec<Vec<&'a str>>,
) {
    for (key, inner) in value.as_mapping().into_iter().flatten() {
        let key = key.as_str().unwrap_or("?");
        let keys = [above, &[key]].concat();
        // As in Compose files, a key that starts with `x-` is reserved for YAML anchors and other
        // tools.
        if key.starts_with("x-") || inner.is_null() || known.contains(&keys) {
            continue;
        }
        if inner.is_mapping() && known.iter().any(|key_path| key_path.starts_with(&keys)) {
            collect_unused(inner, &keys, known, unused);
        } else {
            unused.push(keys);
        }
    }
}

/// Returns the key or option that the writer probably meant: first by synonym, then by spelling.
fn meant_key(keys: &[&str], known: &[Vec<&str>], id: &str) -> Option<String> {
    let (key, above) = keys.split_last()?;
    let plain = key.to_lowercase().replace(['_', '-'], "");
    if let Some((key_paths, _)) = SYNONYMS
        .iter()
        .find(|(_, words)| words.contains(&plain.as_str()))
    {
        // Suggest the path that shares the most leading keys with this one, since that path belongs
        // to the layout which the file uses.
        let shared = |key_path: &Vec<&str>| {
            key_path
                .iter()
                .zip(above)
                .take_while(|(one, other)| one == other)
                .count()
        };
        let key_path = key_paths
            .iter()
            .rev()
            .map(|key_path| keys_of(key_path, id))
            .max_by_key(shared)?;
        return Some(match *key_paths {
            // The flat layout has no key for these two values, so suggest the option.
            DISK if shared(&key_path) == 0 => "--disk-size".into(),
            DOCKERFILE if shared(&key_path) == 0 => "--dockerfile".into(),
            _ => key_path.join("."),
        });
    }
    let siblings = known
        .iter()
        .filter(|key_path| key_path.starts_with(above))
        .filter_map(|key_path| key_path.get(above.len()));
    let sibling =
        nearest(&key.to_lowercase(), siblings.copied()).filter(|sibling| sibling != key)?;
    Some([above, &[sibling]].concat().join("."))
}
