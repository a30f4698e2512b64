//! Checks every JSON document that `abx --json` prints in a step against the command's schema and
//! error codes. A wrapper script records the output. The module also tracks which commands have
//! succeeded, so that a whole run can fail if one was never tried.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs::{self, Permissions},
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::Path,
    sync::Mutex,
};

use abx::cli::tree::{COMMANDS, Command};
use serde_json::Value;

use crate::{Result, world::World};

/// A wrapper that comes before `abx` on `PATH`, so that output is recorded even if a step pipes it
/// away.
const RECORDER: &str = include_str!("peers/record-json");

/// The commands whose success has been seen.
#[derive(Default)]
pub struct Documents(Mutex<BTreeSet<&'static str>>);

pub fn install_recorder(root: &Path) -> Result {
    fs::create_dir(root.join("recorder"))?;
    fs::write(root.join("recorder/abx"), RECORDER)?;
    Ok(fs::set_permissions(
        root.join("recorder/abx"),
        Permissions::from_mode(0o755),
    )?)
}

/// Returns `script` with the recorder on its `PATH`, if it asks for JSON. A script that uses `$!`
/// is left alone, because that must be the pid of `abx` and not of the wrapper.
pub fn recording(script: &str, world: &World) -> String {
    if !["--json", "--ci", " -j "]
        .iter()
        .any(|option| script.contains(option))
        || script.contains("$!")
    {
        return script.into();
    }
    let recorder = world.suite.root().join("recorder");
    let documents = world.path("documents");
    format!(
        "export PATH='{}':$PATH DOCUMENTS='{}'; {script}",
        recorder.display(),
        documents.display()
    )
}

impl Documents {
    /// Checks and removes what has been recorded.
    pub fn check(&self, world: &World) -> Result {
        for kept in fs::read_dir(world.path("documents"))? {
            let kept = kept?.path();
            let words = fs::read(kept.join("words"))?;
            let stdout = fs::read(kept.join("stdout"))?;
            fs::remove_dir_all(kept)?;
            let words = words
                .strip_suffix(&[0])
                .unwrap_or_default()
                .split(|byte| *byte == 0);
            let words = words.map(|word| OsString::from_vec(word.into())).collect();
            if let Some(command) = abx::cli::asked_for_json(words) {
                self.check_output(command, &stdout)
                    .map_err(|error| format!("`{} --json` {error}", command.title()))?;
            }
        }
        Ok(())
    }

    fn check_output(&self, command: &'static Command, stdout: &[u8]) -> Result {
        let documents = serde_json::Deserializer::from_slice(stdout)
            .into_iter()
            .collect::<serde_json::Result<Vec<Value>>>()?;
        if documents.len() > 1
            && documents.len() != stdout.iter().filter(|byte| **byte == b'\n').count()
        {
            return Err("printed several documents, and not one to a line".into());
        }
        let mut schema = command.result_schema();
        let mut schemas = boon::Schemas::new();
        let mut compiler = boon::Compiler::new();
        forbid_other_keys(&mut schema);
        compiler
            .add_resource("result.json", schema)
            .map_err(|error| error.to_string())?;
        let index = compiler
            .compile("result.json", &mut schemas)
            .map_err(|error| error.to_string())?;
        for document in &documents {
            schemas
                .validate(document, index)
                .map_err(|error| format!("printed {document}: {error:#}"))?;
            match document["code"]
                .as_str()
                .filter(|_| document["status"] == "error")
            {
                Some(code) if command.errors().any(|listed| listed.name == code) => {}
                Some(code) => {
                    return Err(
                        format!("gave {code}, which errors.yaml does not list for it").into(),
                    );
                }
                None => _ = self.0.lock().unwrap().insert(command.path),
            }
        }
        Ok(())
    }

    pub fn unseen(&self) -> Vec<&'static str> {
        let seen = self.0.lock().unwrap();
        let commands = COMMANDS.iter().filter(|command| !command.is_group());
        commands
            .map(|command| command.path)
            .filter(|path| !seen.contains(path))
            .collect()
    }
}

/// Makes a schema reject undeclared keys. The published schemas allow them, for later releases, but
/// today's output must have none.
fn forbid_other_keys(schema: &mut Value) {
    for shape in schema["$defs"]
        .as_object_mut()
        .into_iter()
        .flat_map(|shapes| shapes.values_mut())
    {
        if let Some(shape) = shape
            .as_object_mut()
            .filter(|shape| shape.contains_key("properties"))
        {
            shape.entry("additionalProperties").or_insert(false.into());
        }
    }
}
