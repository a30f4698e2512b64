//! Finds the keys of a manifest that have no effect, and guesses which key was meant.

use serde_yaml::Value;

use super::values::{
    CONTEXT, CPU, DISK, DOCKERFILE, GENERATION, ID, MEMORY, Places, READY, START, template_ids,
};
use crate::base::{messages, spelling::nearest};

/// The keys that abx reads, beside those of [`super::values`].
const OTHER_READ_KEYS: Places = &["name", "alias", "aliases", "capabilities", "ports", "vars"];

/// Keys that describe a template to people or to the catalogue, and ask nothing of a build.
#[rustfmt::skip]
const DESCRIPTIONS: Places = &[
    "version", "description", "author", "license", "tags", "base", "user", "workdir", "spec_version", "specVersion",
    "priority", "wave", "tested_on", "smoke", "provides", "application", "workflows", "default_workflow",
    "workflow_contract_version", "build_profiles", "sandbox.ports", "sandbox.services",
];

/// What people call each value, in lower case and with no `_` or `-`.
const SYNONYMS: [(Places, &[&str]); 7] = [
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

/// No more keys than this are named, however many the file has.
const MOST_NAMED: usize = 20;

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
        .map(|place| keys_of(place, id))
        .collect();
    let mut unused = Vec::new();
    collect_unused(document, &[], &known, &mut unused);
    // The templates that are not used have a warning of their own.
    let others: std::collections::HashSet<_> = ids.iter().skip(1).collect();
    unused.retain(|keys| !matches!(keys[..], ["sandbox", other] if others.contains(&other)));

    let mut warnings = Vec::new();
    let mut names = Vec::new();
    for keys in unused.iter().take(MOST_NAMED) {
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
    if unused.len() > MOST_NAMED {
        names.push("...".into());
    }
    if !names.is_empty() {
        warnings.push(messages::manifest_keys_unused(names.join(", ")));
    }
    warnings
}

fn keys_of<'a>(place: &'a str, id: &'a str) -> Vec<&'a str> {
    place
        .split('.')
        .map(|key| if key == ID { id } else { key })
        .collect()
}

/// `value` stands under the keys `above`.
fn collect_unused<'a>(
    value: &'a Value,
    above: &[&'a str],
    known: &[Vec<&str>],
    unused: &mut Vec<Vec<&'a str>>,
) {
    for (key, inner) in value.as_mapping().into_iter().flatten() {
        let key = key.as_str().unwrap_or("?");
        let keys = [above, &[key]].concat();
        // As in Compose files, a key that starts with `x-` is a place for anchors and for other tools.
        if key.starts_with("x-") || inner.is_null() || known.contains(&keys) {
            continue;
        }
        if inner.is_mapping() && known.iter().any(|place| place.starts_with(&keys)) {
            collect_unused(inner, &keys, known, unused);
        } else {
            unused.push(keys);
        }
    }
}

fn meant_key(keys: &[&str], known: &[Vec<&str>], id: &str) -> Option<String> {
    let (key, above) = keys.split_last()?;
    let plain = key.to_lowercase().replace(['_', '-'], "");
    if let Some((places, _)) = SYNONYMS
        .iter()
        .find(|(_, words)| words.contains(&plain.as_str()))
    {
        // Suggest the place in the shape that the file is written in, which shares the most keys with this one.
        let shared = |place: &Vec<&str>| {
            place
                .iter()
                .zip(above)
                .take_while(|(one, other)| one == other)
                .count()
        };
        let place = places
            .iter()
            .rev()
            .map(|place| keys_of(place, id))
            .max_by_key(shared)?;
        return Some(match *places {
            // The flat shape has no key for these two.
            DISK if shared(&place) == 0 => "--disk-size".into(),
            DOCKERFILE if shared(&place) == 0 => "--dockerfile".into(),
            _ => place.join("."),
        });
    }
    let siblings = known
        .iter()
        .filter(|place| place.starts_with(above))
        .filter_map(|place| place.get(above.len()));
    let sibling =
        nearest(&key.to_lowercase(), siblings.copied()).filter(|sibling| sibling != key)?;
    Some([above, &[sibling]].concat().join("."))
}
