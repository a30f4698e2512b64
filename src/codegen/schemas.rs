//! Builds the JSON Schemas of the spec's own YAML files, which editors use for completion and
//! validation. Only `tests/generated.rs` calls this module.

use indexmap::IndexMap;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::{
    commands::Root,
    sentences::{Code, MessageFile},
    settings::{Key, Providers},
    spec::{Arg, Command, Either, Group, Text, Tool, Type},
};

/// Commands, MCP tools and their result types.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[allow(dead_code)]
struct CommandFile {
    /// A place for YAML anchors.
    shared: Option<Value>,
    types: Option<IndexMap<String, Type>>,
    commands: Option<Vec<Either<Group, Command>>>,
    tools: Option<Vec<Tool>>,
}

/// Returns each schema with the stem of the file or folder under `spec/` that it describes.
pub fn all() -> [(&'static str, Value); 8] {
    let mut commands = schema::<CommandFile>();
    // A command also accepts the keys of an action, which its struct does not declare.
    for key in Command::ACTION_KEYS {
        commands["definitions"]["Command"]["properties"][key] =
            commands["definitions"]["Action"]["properties"][key].clone();
    }
    [
        ("args", schema::<IndexMap<String, Arg>>()),
        ("commands", commands),
        ("config", schema::<IndexMap<String, Key>>()),
        ("errors", schema::<IndexMap<String, Code>>()),
        ("messages", schema::<MessageFile>()),
        ("providers", schema::<Providers>()),
        ("root", schema::<Root>()),
        ("variables", schema::<IndexMap<String, Text>>()),
    ]
}

/// Returns the schema of `T` in draft 7, the version that every editor supports.
fn schema<T: JsonSchema>() -> Value {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}
