//! What has been released keeps working: nothing in the released `abx schema` may go.
//!
//! `released-schema.txt` has a line for each command of the last release, with what scripts may rely on.
//! After a release, run this test with `ABX_RELEASED_BIN` set to its binary, to write the file again.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    process::Command,
};

use serde_json::Value;

/// For each command, its promises as single words, such as `--state=paused` or `.sandboxId:string`.
type Promises = BTreeMap<String, BTreeSet<String>>;

fn promises_of(binary: &OsStr) -> Promises {
    let output = Command::new(binary)
        .arg("schema")
        .env_clear()
        .output()
        .unwrap();
    let schema: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut promises = Promises::new();
    add_command(&schema, &mut promises);
    let codes =
        members(&schema["errorCodes"]).map(|(code, info)| format!("{code}={}", info["exit"]));
    promises.insert("error codes".into(), codes.collect());
    promises
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The strings of a list, or a lone string.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).chain([value]).filter_map(Value::as_str)
}

fn add_command(command: &Value, promises: &mut Promises) {
    let mut words = BTreeSet::new();
    let names = strings(&command["aliases"]).chain(strings(&command["shortcut"]));
    words.extend(names.map(|name| format!("alias={}", name.replace(' ', "_"))));
    let mut position = 0;
    for argument in items(&command["arguments"]).chain(items(&command["globalOptions"])) {
        let mut name = argument["name"].as_str().unwrap().to_owned();
        if !name.starts_with("--") {
            // A script depends on the place of a positional argument, and not on its name.
            position += 1;
            name = format!("${position}");
        }
        words.extend(strings(&argument["short"]).map(|short| format!("{name}/{short}")));
        words.extend(strings(&argument["choices"]).map(|choice| format!("{name}={choice}")));
        words.insert(name);
    }
    let result = &command["result"];
    add_fields(result, &result["$defs"], "", &mut words);
    promises.insert(command["command"].as_str().unwrap().into(), words);
    items(&command["commands"]).for_each(|child| add_command(child, promises));
}

/// Adds the path and type of each field of a JSON Schema, whatever its definitions are called.
fn add_fields(shape: &Value, definitions: &Value, path: &str, words: &mut BTreeSet<String>) {
    if let Some(name) = shape["$ref"]
        .as_str()
        .and_then(|target| target.strip_prefix("#/$defs/"))
    {
        return add_fields(&definitions[name], definitions, path, words);
    }
    let types = strings(&shape["type"]).filter(|name| !["null", "object"].contains(name));
    words.extend(types.map(|name| format!("{path}:{name}")));
    for alternative in items(&shape["anyOf"]) {
        add_fields(alternative, definitions, path, words);
    }
    for (name, field) in members(&shape["properties"]) {
        let path = format!("{path}.{}", name.replace(' ', "_"));
        // A field of any JSON has no type to record.
        if ["type", "$ref", "anyOf"]
            .iter()
            .all(|key| field.get(key).is_none())
            || field["type"] == "object"
        {
            words.insert(path.clone());
        }
        add_fields(field, definitions, &path, words);
    }
    for inner in ["items", "additionalProperties"]
        .into_iter()
        .filter_map(|key| shape.get(key))
    {
        add_fields(inner, definitions, &format!("{path}[]"), words);
    }
}

#[test]
fn nothing_that_was_released_has_gone() {
    let fixture = crate::package().join("tests/released-schema.txt");
    if let Some(binary) = std::env::var_os("ABX_RELEASED_BIN") {
        let line = |(command, words): (String, BTreeSet<String>)| {
            format!(
                "{command} |{}\n",
                words
                    .iter()
                    .map(|word| format!(" {word}"))
                    .collect::<String>()
            )
        };
        fs::write(
            &fixture,
            promises_of(&binary)
                .into_iter()
                .map(line)
                .collect::<String>(),
        )
        .unwrap();
    }
    let current = promises_of(env!("CARGO_BIN_EXE_abx").as_ref());
    let released = fs::read_to_string(fixture).unwrap();
    let mut gone = Vec::new();
    for line in released.lines() {
        let (command, words) = line.split_once(" |").unwrap();
        match current.get(command) {
            Some(kept) => {
                let missing = words
                    .split_whitespace()
                    .filter(|word| !kept.contains(*word));
                gone.extend(missing.map(|word| format!("{command}: {word}")));
            }
            None => gone.push(command.to_owned()),
        }
    }
    assert!(released.lines().count() > 80, "the fixture is cut short");
    assert!(gone.is_empty(), "released, and now gone: {gone:#?}");
}
