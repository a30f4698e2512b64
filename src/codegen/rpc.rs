//! Reads the `.proto` files of envd, the daemon in a sandbox that serves its files and processes,
//! so that `calls` can generate the spec's `envd.*` calls.
//!
//! The spec can call only methods that do not stream and whose request has only strings and
//! booleans. Replies are described with the field names of the Protocol Buffers JSON mapping.

use std::path::Path;

use heck::ToSnakeCase;
use indexmap::IndexMap;

use super::{
    shape::{Record, Shape},
    spec_error::{Result, SpecError, Within},
};

pub const DIRECTORY: &str = "spec/api/envd";
pub const FILES: [&str; 2] = ["process.proto", "filesystem.proto"];

/// One method that the spec can call.
pub struct Rpc {
    pub package: String,
    pub method: String,
    /// The name of the request's message type.
    pub request: String,
    /// The fields of the request.
    pub fields: IndexMap<String, Shape>,
    pub reply: Shape,
}

/// Returns the methods that the spec can call, by names such as `filesystem.make_dir`.
pub fn read(root: &Path) -> Result<IndexMap<String, Rpc>> {
    let compiled = protox::compile(FILES, [root.join(DIRECTORY)]);
    let compiled = compiled
        .map_err(|error| SpecError::new(format!("{error:?}"), "correct the .proto file"))
        .within(DIRECTORY)?;
    let mut rpcs = IndexMap::new();
    for file in &compiled.file {
        let messages = file.message_type.iter().map(|message| {
            let fields = message.field.iter().map(|field| MessageField {
                json_name: field.json_name().into(),
                message: unqualified(field.type_name()).into(),
                is_repeated: field.label().as_str_name() == "LABEL_REPEATED",
            });
            (message.name(), fields.collect())
        });
        let messages = messages.collect();
        let methods = file.service.iter().flat_map(|service| &service.method);
        for method in
            methods.filter(|method| !method.client_streaming() && !method.server_streaming())
        {
            let request = unqualified(method.input_type());
            let reply = shape_of(unqualified(method.output_type()), &messages);
            let fields = file
                .message_type
                .iter()
                .filter(|message| message.name() == request)
                .flat_map(|message| &message.field);
            let field_shapes = fields.map(|field| match field.r#type().as_str_name() {
                "TYPE_STRING" => Some((field.name().to_owned(), Shape::String)),
                "TYPE_BOOL" => Some((field.name().to_owned(), Shape::Boolean)),
                _ => None,
            });
            // Skip a method whose request has a field of another type. Calling it takes a
            // hand-written function in `src/ops`.
            if let Some(fields) = field_shapes.collect() {
                let package = file.package().to_owned();
                let method = method.name().to_snake_case();
                rpcs.insert(
                    format!("{package}.{method}"),
                    Rpc {
                        package,
                        method,
                        request: request.into(),
                        fields,
                        reply,
                    },
                );
            }
        }
    }
    Ok(rpcs)
}

struct MessageField {
    json_name: String,
    /// The name of the field's type, or empty for a scalar.
    message: String,
    is_repeated: bool,
}

/// Describes a message well enough to check the names in an expression. Scalars, enums and maps all
/// become `Shape::Json`.
fn shape_of(name: &str, messages: &IndexMap<&str, Vec<MessageField>>) -> Shape {
    let Some(fields) = messages.get(name) else {
        return Shape::Json;
    };
    let field = |field: &MessageField| {
        let shape = shape_of(&field.message, messages);
        (
            field.json_name.clone(),
            if field.is_repeated && shape != Shape::Json {
                shape.list()
            } else {
                shape
            },
        )
    };
    let fields = fields.iter().map(field).collect();
    Shape::Record(Record {
        name: name.into(),
        from_api: true,
        fields,
        sources: IndexMap::new(),
    })
}

/// Returns a type's name without its package.
fn unqualified(type_name: &str) -> &str {
    type_name.rsplit('.').next().unwrap_or_default()
}
