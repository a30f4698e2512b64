//! Run-time support for the MCP tools, which the build generates from
//! `spec/commands/mcp-tools.yaml` into [`TOOLS`]. This module describes each tool with JSON Schema,
//! and converts a call's JSON arguments into checked Rust values. The MCP server and the command
//! reference use it.

use futures::future::LocalBoxFuture;
use schemars::{Schema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

pub use self::generated::TOOLS;
use crate::{
    args::{Arg, Effect, FromArg},
    base::{Result, Text, error, messages},
    context::Context,
    ops::mcp::tools::Caller,
};

#[allow(clippy::all, unused_variables)]
mod generated {
    use super::*;
    use crate::args::Suggestions;

    include!(concat!(env!("OUT_DIR"), "/tools.rs"));
}

type Run = for<'a> fn(&'a Context, &'a Caller, Arguments) -> LocalBoxFuture<'a, Result<Value>>;

pub struct Tool {
    pub name: &'static str,
    pub about: Text,
    pub effect: Effect,
    /// Each argument, with its JSON Schema type.
    args: &'static [(Arg, &'static str)],
    result: fn(SchemaGenerator) -> Schema,
    run: Run,
}

/// Runs the tool called `name` with the JSON arguments in `values`.
pub async fn call(
    ctx: &Context,
    caller: &Caller,
    name: &str,
    values: Map<String, Value>,
) -> Result<Value> {
    let tool_names = || {
        TOOLS
            .iter()
            .map(|tool| tool.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let tool = TOOLS
        .iter()
        .find(|tool| tool.name == name)
        .ok_or_else(|| error::unknown_tool(name, tool_names()))?;
    // Reject unknown arguments. Otherwise a misspelt `sandbox_id` would select the default sandbox.
    if let Some(unknown) = values
        .keys()
        .find(|key| tool.args.iter().all(|(arg, _)| arg.id != *key))
    {
        return Err(error::tool_argument_invalid(
            unknown,
            messages::no_such_argument(),
        ));
    }
    for (arg, _) in tool.args.iter().filter(|(_, kind)| *kind == "boolean") {
        if values
            .get(arg.id)
            .is_some_and(|value| as_flag(value).is_none())
        {
            return Err(error::tool_argument_invalid(arg.id, messages::wrong_type()));
        }
    }
    (tool.run)(ctx, caller, Arguments { tool, values }).await
}

/// Reads a boolean argument, which models also send as text, or as null to leave it out.
fn as_flag(value: &Value) -> Option<bool> {
    match value {
        Value::Null => Some(false),
        Value::String(text) => text.parse().ok(),
        other => other.as_bool(),
    }
}

impl Tool {
    /// Returns this tool's entry in the reply to `tools/list`.
    pub fn describe(&self) -> Value {
        let property = |(arg, kind): &(Arg, &str)| {
            let default = arg.default.map(|text| {
                if *kind == "string" {
                    text.into()
                } else {
                    text.parse().unwrap_or(Value::Null)
                }
            });
            let mut schema = json!({
                "type": kind, "description": arg.help.get(), "default": default, "minimum": arg.min, "maximum": arg.max,
                "enum": Some(arg.choices).filter(|choices| !choices.is_empty()),
                "additionalProperties": (*kind == "object").then(|| json!({"type": "string"})),
            });
            schema
                .as_object_mut()
                .into_iter()
                .for_each(|members| members.retain(|_, value| !value.is_null()));
            (arg.id.to_owned(), schema)
        };
        let required: Vec<_> = self
            .args
            .iter()
            .filter(|(arg, _)| arg.required)
            .map(|(arg, _)| arg.id)
            .collect();
        // Inline subschemas and remove `format`, because some clients support neither `$ref` nor
        // number formats.
        let settings = SchemaSettings::draft2020_12()
            .for_serialize()
            .with(|settings| {
                settings.inline_subschemas = true;
                settings.meta_schema = None;
            });
        let strip_formats = schemars::transform::RecursiveTransform(|schema: &mut Schema| {
            _ = schema.remove("format")
        });
        json!({
            "name": self.name,
            "description": self.about.get(),
            "inputSchema": {"type": "object", "properties": Map::from_iter(self.args.iter().map(property)), "required": required},
            "outputSchema": (self.result)(settings.with_transform(strip_formats).into_generator()),
            "annotations": {"readOnlyHint": self.effect == Effect::Reads, "destructiveHint": self.effect == Effect::Destroys},
        })
    }
}

/// The JSON arguments of one call. The methods have the same names as those of a parsed command
/// line, so that generated code reads both alike.
struct Arguments {
    tool: &'static Tool,
    values: Map<String, Value>,
}

impl Arguments {
    /// Returns the values of argument `id`. The JSON is first turned into command-line words (an
    /// object into `name=value` pairs), so that the command line's parsers check it.
    pub fn many<T: FromArg>(&self, id: &str) -> Result<Vec<T>> {
        let Some((arg, kind)) = self.tool.args.iter().find(|(arg, _)| arg.id == id) else {
            return Ok(Vec::new());
        };
        let invalid = |problem| error::tool_argument_invalid(id, problem);
        let pair = |(name, value): (&String, &Value)| {
            Some(format!(
                "{name}={}",
                value.as_str().filter(|_| !name.contains('='))?
            ))
        };
        let words = match (self.values.get(id).unwrap_or(&Value::Null), *kind) {
            // Models often send null or an empty string for an argument that they mean to omit, so
            // use the default.
            (value, _) if value.is_null() || (value == "" && !arg.required) => {
                Some(arg.default.map(Into::into).into_iter().collect())
            }
            (Value::String(text), "string" | "integer") => Some(vec![text.clone()]),
            (number @ Value::Number(_), "integer") => {
                Some(vec![crate::base::values::to_json(number)?.to_string()])
            }
            (Value::Object(members), "object") => members.iter().map(pair).collect(),
            _ => None,
        };
        let words: Vec<String> = words.ok_or_else(|| invalid(messages::wrong_type()))?;
        if arg.is_sandbox && words.iter().any(|word| word.contains(':')) {
            return Err(invalid(messages::not_a_sandbox_id(&words[0])));
        }
        words
            .iter()
            .map(|word| T::from_text(word, arg).map_err(invalid))
            .collect()
    }

    pub fn has(&self, id: &str) -> bool {
        self.values.get(id).and_then(as_flag) == Some(true)
    }

    pub fn optional<T: FromArg>(&self, id: &str) -> Result<Option<T>> {
        Ok(self.many(id)?.pop())
    }

    pub fn one<T: FromArg>(&self, id: &str) -> Result<T> {
        self.optional(id)?
            .ok_or_else(|| error::tool_argument_invalid(id, messages::is_missing()))
    }
}
