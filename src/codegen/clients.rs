//! Runs the two outside generators: progenitor for the OpenAPI documents, connectrpc for envd.
//! Only `build.rs` includes this file, so the compiler's own tests need neither.

use std::{error::Error, fs, path::Path};

use proc_macro2::TokenStream;
use progenitor::{GenerationSettings, Generator, HooksMode, TypeImpl};
use serde_json::json;

use crate::codegen::{api, rpc};

/// `inner` is the type that the client's hook sends requests with.
pub fn rest(root: &Path, file: &str, inner: TokenStream) -> Result<TokenStream, Box<dyn Error>> {
    let mut settings = GenerationSettings::new();
    settings
        .with_inner_type(inner)
        .with_hooks(HooksMode::Expected)
        .with_map_type("::std::collections::BTreeMap");
    let checked = [
        ("password", "crate::base::Secret".to_owned()),
        ("date-time", "crate::base::Timestamp".to_owned()),
    ];
    let enums = api::ENUM_FORMATS.map(|name| (name, format!("crate::base::results::{name}")));
    for (format, rust) in checked.into_iter().chain(enums) {
        let schema = serde_json::from_value(json!({"type": "string", "format": format}))?;
        settings.with_conversion(schema, rust, std::iter::empty::<TypeImpl>());
    }
    Ok(Generator::new(&settings).generate_tokens(&api::document(root, file)?)?)
}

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
