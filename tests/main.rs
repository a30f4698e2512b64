//! Tests of the spec compiler, of what it generates, and of the parts that must hold for any input.

#[allow(dead_code)]
#[path = "../src/codegen/mod.rs"]
mod codegen;
mod compatibility;
mod compiler;
mod generated;
mod layers;
mod manual;
#[cfg(target_os = "linux")]
mod operations;
mod properties;

use std::path::Path;

fn package() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
