//! Generates the API clients with two third-party generators: progenitor for the OpenAPI documents,
//! and connectrpc for envd, the daemon in a sandbox that serves its files and processes. Only
//! `build.rs` includes this file, so the spec compiler's tests need neither generator.

use std::{error::Error, fs, path::Path};

use proc_macro2::TokenStream;
use progenitor::{GenerationSettings, Generator, HooksMode, TypeImpl};
use serde_json::json;

use crate::codegen::{api, rpc};

/// Generates the client of one OpenAPI document. `inner` is the type that the client's hook sends
/// requests with.
pub fn rest(root: &Path, file: &str, inner: TokenStream) -> Result<TokenStream, Box<dyn Error>> {
    let mut settings = GenerationSettings::new();
    settings
        .with_inner_type(inner)
        .with_hooks(HooksMode::Expected)
        .with_map_type("::std::collections::BTreeMap");
    // Strings with these values of `format` get abx's own types.
    let own_types = [
        ("password", "crate::base::Secret".to_owned()),
        ("date-time", "crate::base::Timestamp".to_owned()),
    ];
    let enums = api::ENUM_FORMATS.map(|name| (name, format!("crate::base::results::{name}")));
    for (format, rust) in own_types.into_iter().chain(enums) {
        let schema = serde_json::from_value(json!({"type": "string", "format": format}))?;
        settings.with_conversion(schema, rust, std::iter::empty::<TypeImpl>());
    }
    Ok(Generator::new(&settings).generate_tokens(&api::document(root, file)?)?)
}

/// Generates envd's client from its `.proto` files. protox parses them, so the build does not need
/// `protoc`.
pub fn envd(root: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut compiler = protox::Compiler::new([root.join(rpc::DIRECTORY)])?;
    compiler.include_imports(true).open_files(rpc::FILES)?;
    let descriptors = out.join("envd.descriptors");
    fs::write(&descriptors, compiler.encode_file_descriptor_set())?;
    connectrpc_build::Config::new()
        .descriptor_set(descriptors)
        .files(&rpc::FILES)
        .emit_rerun_directives(false)
        .include_file("envd.rs")
        .compile()?;
    Ok(())
}
