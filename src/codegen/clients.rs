//! Runs the two outside generators: progenitor for the platform API, connectrpc for envd.
//! Only `build.rs` includes this file, so the compiler's own tests need neither.

use std::{error::Error, fs, path::Path};

use proc_macro2::TokenStream;
use progenitor::{GenerationSettings, Generator, HooksMode, TypeImpl};
use quote::quote;
use serde_json::json;

use crate::codegen::{api, rpc};

pub fn platform(root: &Path) -> Result<TokenStream, Box<dyn Error>> {
    let mut settings = GenerationSettings::new();
    settings
        .with_inner_type(quote!(crate::client::Transport))
        .with_hooks(HooksMode::Expected)
        .with_map_type("::std::collections::BTreeMap");
    for (format, rust) in [("password", "crate::Secret"), ("date-time", "crate::Timestamp")] {
        let schema = serde_json::from_value(json!({"type": "string", "format": format}))?;
        settings.with_conversion(schema, rust, std::iter::empty::<TypeImpl>());
    }
    Ok(Generator::new(&settings).generate_tokens(&api::document(root)?)?)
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
