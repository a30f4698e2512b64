//! envd's unary calls, as far as a command can bind them: the request's plain fields.

use std::path::Path;

use heck::ToSnakeCase;
use indexmap::IndexMap;

use super::{
    mistake::{Mistake, Result, Within},
    shape::Shape,
};

pub const DIRECTORY: &str = "spec/api/envd";
pub const FILES: [&str; 2] = ["process.proto", "filesystem.proto"];

pub struct Rpc {
    pub package: String,
    pub method: String,
    pub request: String,
    pub fields: IndexMap<String, Shape>,
}

/// By names such as `filesystem.make_dir`.
pub fn read(root: &Path) -> Result<IndexMap<String, Rpc>> {
    let compiled = protox::compile(FILES, [root.join(DIRECTORY)]);
    let compiled =
        compiled.map_err(|error| Mistake::new(format!("{error:?}"), "correct the .proto file")).within(DIRECTORY)?;
    let mut rpcs = IndexMap::new();
    for file in &compiled.file {
        let methods = file.service.iter().flat_map(|service| &service.method);
        for method in methods.filter(|method| !method.client_streaming() && !method.server_streaming()) {
            let request = method.input_type().rsplit('.').next().unwrap_or_default();
            let fields =
                file.message_type.iter().filter(|message| message.name() == request).flat_map(|message| &message.field);
            let shaped = fields.map(|field| match field.r#type().as_str_name() {
                "TYPE_STRING" => Some((field.name().to_owned(), Shape::String)),
                "TYPE_BOOL" => Some((field.name().to_owned(), Shape::Boolean)),
                _ => None,
            });
            // A request with anything else in it needs an operation.
            if let Some(fields) = shaped.collect() {
                let (package, method) = (file.package().to_owned(), method.name().to_snake_case());
                rpcs.insert(format!("{package}.{method}"), Rpc { package, method, request: request.into(), fields });
            }
        }
    }
    Ok(rpcs)
}
