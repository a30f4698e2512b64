//! An OpenAPI document, reduced to what bindings need: each operation's inputs in
//! the order that progenitor's method takes them, its reply, and its retry policy.

use std::path::Path;

use indexmap::IndexMap;
use openapiv3::{
    AdditionalProperties, OpenAPI, Parameter, ParameterSchemaOrContent, ReferenceOr, Schema,
    SchemaKind, StringFormat, Type, VariantOrUnknownOrEmpty,
};
use proc_macro2::TokenStream;
use quote::quote;
use serde_json::Value;

use super::{
    shape::{Record, Shape},
    spec,
    spec_error::{Result, SpecError, Within, ensure, find},
};

pub const PLATFORM: &str = "spec/api/platform.openapi.yaml";
pub const ALIBABA: &str = "spec/api/alibaba.openapi.yaml";
pub const COMMANDS: &str = "spec/api/commands.openapi.yaml";
/// The values of `format` that name an open enum of the spec's `types`.
pub const ENUM_FORMATS: [&str; 1] = ["SandboxState"];

/// The document with every optional property also nullable: servers written in Go send `null`
/// for an empty list or map.
pub fn document(root: &Path, file: &str) -> Result<OpenAPI> {
    let mut raw: Value = spec::read(root, file)?;
    let schemas = raw
        .pointer_mut("/components/schemas")
        .and_then(Value::as_object_mut);
    for schema in schemas.into_iter().flat_map(|schemas| schemas.values_mut()) {
        let required = schema
            .get("required")
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default();
        for (name, property) in schema
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
        {
            let collection = matches!(
                property.get("type").and_then(Value::as_str),
                Some("array" | "object")
            );
            if collection && !required.contains(&name.as_str().into()) {
                property["nullable"] = true.into();
            }
        }
    }
    serde_json::from_value(raw)
        .map_err(|error| {
            SpecError::new(
                error.to_string(),
                "make the file a valid OpenAPI 3.0 document",
            )
        })
        .within(file)
}

pub struct Operation {
    /// With `{name}` for each path parameter.
    pub path: String,
    /// Path parameters, query parameters, then `body`.
    pub inputs: IndexMap<String, Shape>,
    pub reply: Shape,
    repeatable: bool,
    timeout_factor: u32,
    /// The action and the version by which Alibaba knows it. An empty version is the provider's own.
    action: Option<(String, String)>,
}

pub struct Api {
    pub operations: IndexMap<String, Operation>,
}

impl Api {
    pub fn read(root: &Path, file: &str) -> Result<Self> {
        let document = document(root, file)?;
        let reader = Reader(
            document
                .components
                .as_ref()
                .map(|c| c.schemas.clone())
                .unwrap_or_default(),
        );
        let mut operations = IndexMap::new();
        for (path, method, operation) in document.operations() {
            let read = || {
                let id = operation.operation_id.clone();
                let id =
                    id.ok_or_else(|| SpecError::new("no `operationId`", "add one, in snake case"))?;
                Result::Ok((id, reader.operation(path, operation)?))
            };
            let (id, operation) = read().within(format!("{method} {path}")).within(file)?;
            operations.insert(id, operation);
        }
        Ok(Self { operations })
    }

    pub fn policies(&self) -> TokenStream {
        let arms = self.operations.iter().map(|(id, Operation { repeatable, timeout_factor, .. })| {
            quote!(#id => Policy { repeatable: #repeatable, timeout_factor: Some(#timeout_factor) })
        });
        let actions = self.operations.iter().filter_map(|(id, operation)| {
            operation
                .action
                .as_ref()
                .map(|(action, version)| quote!((#id, #action, #version)))
        });
        let actions: Vec<_> = actions.collect();
        let actions = (!actions.is_empty())
            .then(|| quote!(const ACTIONS: &[(&str, &str, &str)] = &[#(#actions),*];));
        quote! {
            #actions
            fn policy_of(operation: &str) -> Policy {
                match operation {
                    #(#arms,)*
                    _ => Policy::ONCE,
                }
            }
        }
    }
}

struct Reader(IndexMap<String, ReferenceOr<Schema>>);

impl Reader {
    fn operation(&self, path: &str, operation: &openapiv3::Operation) -> Result<Operation> {
        let mut parameters = Vec::new();
        for parameter in &operation.parameters {
            let parameter = inline(parameter)?;
            let data = parameter.parameter_data_ref();
            let ParameterSchemaOrContent::Schema(schema) = &data.format else {
                return Err(SpecError::new(
                    format!("parameter `{}` has no schema", data.name),
                    "add `schema:`",
                ));
            };
            let shape = self.shape(schema)?;
            let rank = match parameter {
                Parameter::Path { .. } => path.find(&format!("{{{}}}", data.name)),
                _ => None,
            };
            let shape = if data.required {
                shape
            } else {
                shape.optional()
            };
            parameters.push((rank.unwrap_or(usize::MAX), data.name.clone(), shape));
        }
        parameters.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        let mut inputs: IndexMap<_, _> = parameters
            .into_iter()
            .map(|(_, name, shape)| (name, shape))
            .collect();
        if let Some(body) = &operation.request_body {
            inputs.insert("body".into(), self.json(&inline(body)?.content)?);
        }
        let mut replies = operation.responses.responses.iter();
        ensure(
            replies
                .clone()
                .all(|(status, _)| status.to_string().starts_with('2')),
            "an error reply is declared",
            "remove it; the transport reads error replies of any shape",
        )?;
        let reply = match replies.next() {
            Some((_, reply)) => self.json(&inline(reply)?.content)?,
            None => Shape::Nothing,
        };
        let extension = |name| operation.extensions.get(name);
        let text = |name| extension(name).and_then(Value::as_str).map(str::to_owned);
        Ok(Operation {
            path: path.into(),
            action: text("x-action").map(|action| (action, text("x-version").unwrap_or_default())),
            inputs,
            reply,
            repeatable: extension("x-repeatable")
                .and_then(Value::as_bool)
                .unwrap_or(false),
            timeout_factor: extension("x-timeout-factor")
                .and_then(Value::as_u64)
                .and_then(|n| n.try_into().ok())
                .unwrap_or(1),
        })
    }

    fn json(&self, content: &IndexMap<String, openapiv3::MediaType>) -> Result<Shape> {
        let schema = content
            .get("application/json")
            .and_then(|media| media.schema.as_ref());
        schema.map_or(Ok(Shape::Nothing), |schema| self.shape(schema))
    }

    fn shape(&self, schema: &ReferenceOr<Schema>) -> Result<Shape> {
        let (name, schema) = match schema {
            ReferenceOr::Item(schema) => (None, schema),
            ReferenceOr::Reference { reference } => {
                let name = reference.trim_start_matches("#/components/schemas/");
                (Some(name), inline(find("schema", name, &self.0)?)?)
            }
        };
        if matches!(&schema.schema_kind, SchemaKind::Any(any) if *any == Default::default()) {
            return Ok(Shape::Json);
        }
        let SchemaKind::Type(kind) = &schema.schema_kind else {
            return Err(SpecError::new(
                "a schema has no plain `type`",
                "give it one; share fields with YAML anchors",
            ));
        };
        Ok(match kind {
            Type::String(string) => match &string.format {
                VariantOrUnknownOrEmpty::Item(StringFormat::DateTime) => Shape::Time,
                VariantOrUnknownOrEmpty::Item(StringFormat::Password) => Shape::Secret,
                VariantOrUnknownOrEmpty::Unknown(format)
                    if ENUM_FORMATS.contains(&format.as_str()) =>
                {
                    Shape::Enum(format.clone())
                }
                _ => Shape::String,
            },
            Type::Integer(_) => Shape::Integer,
            Type::Number(_) => Shape::Number,
            Type::Boolean(_) => Shape::Boolean,
            Type::Array(array) => array
                .items
                .clone()
                .map_or(Ok(Shape::Json), |items| self.shape(&items.unbox()))?
                .list(),
            Type::Object(object) if object.properties.is_empty() => {
                match &object.additional_properties {
                    Some(AdditionalProperties::Schema(values)) => {
                        Shape::Map(Box::new(self.shape(values)?))
                    }
                    _ => Shape::Object,
                }
            }
            Type::Object(object) => {
                let name = name.ok_or_else(|| {
                    SpecError::new(
                        "an object is written in place",
                        "move it under components/schemas and use `$ref`",
                    )
                })?;
                let mut fields = IndexMap::new();
                for (field, schema) in &object.properties {
                    let shape = self
                        .shape(&schema.clone().unbox())
                        .within(format!("{name}.{field}"))?;
                    fields.insert(
                        field.clone(),
                        if object.required.contains(field) {
                            shape
                        } else {
                            shape.optional()
                        },
                    );
                }
                Shape::Record(Record {
                    name: name.into(),
                    from_api: true,
                    fields,
                    sources: IndexMap::new(),
                })
            }
        })
    }
}

fn inline<T>(item: &ReferenceOr<T>) -> Result<&T> {
    item.as_item().ok_or_else(|| {
        SpecError::new(
            "`$ref` is for schemas only",
            "share this part with a YAML anchor",
        )
    })
}
