//! The spec compiler: reads `spec/`, checks it, and returns Rust sources. `build.rs` and the
//! compiler's tests include this module; the `abx` library does not.
//!
//! `docs/spec.md` describes the language.

pub mod api;
mod args;
mod binding;
mod calls;
mod commands;
mod functions;
mod glue;
mod replies;
pub mod rpc;
#[cfg(test)]
pub mod schemas;
mod sentences;
mod settings;
mod shape;
mod show;
mod spec;
mod spec_error;
mod tools;
mod types;

use std::path::Path;

use proc_macro2::TokenStream;

pub use spec_error::SpecError;

/// What the compiler reads, relative to the package.
pub const INPUTS: [&str; 5] = [
    "spec",
    "src/ops",
    "src/handlers",
    "src/cli/introspect.rs",
    "src/cli/filters.rs",
];

/// Everything that a command may refer to.
struct Known {
    api: api::Api,
    command_server: api::Api,
    /// The text of each file under `spec/scripts/`, by its name.
    scripts: indexmap::IndexMap<String, String>,
    rpcs: indexmap::IndexMap<String, rpc::Rpc>,
    types: types::Types,
    functions: functions::Functions,
    errors: sentences::Cases,
    features: Vec<String>,
    keys: Vec<String>,
}

/// Returns the name and the tokens of each generated source file.
pub fn compile(root: &Path) -> Result<Vec<(&'static str, TokenStream)>, SpecError> {
    generate(root).map_err(|mistake| mistake.with_line(root))
}

fn generate(root: &Path) -> Result<Vec<(&'static str, TokenStream)>, SpecError> {
    let files = spec::command_files(root)?;
    let sentences = sentences::Sentences::compile(root, &files)?;
    let (settings, keys) = settings::keys(root)?;
    let (providers, features) = settings::providers(root, &keys)?;
    let known = Known {
        api: api::Api::read(root, api::PLATFORM)?,
        command_server: api::Api::read(root, api::COMMANDS)?,
        scripts: spec::scripts(root)?,
        rpcs: rpc::read(root)?,
        types: types::Types::collect(&files)?,
        functions: functions::Functions::scan(root)?,
        errors: sentences.cases,
        features,
        keys,
    };
    Ok(vec![
        (
            "alibaba_policies.rs",
            api::Api::read(root, api::ALIBABA)?.policies(),
        ),
        ("api_policies.rs", known.api.policies()),
        ("commands.rs", commands::generate(root, &files, &known)?),
        ("errors.rs", sentences.errors),
        ("filters.rs", known.functions.filter_registration()),
        ("keys.rs", settings),
        ("messages.rs", sentences.messages),
        ("providers.rs", providers),
        ("results.rs", known.types.structs()),
        ("tool_names.rs", tools::names(&files)),
        ("tools.rs", tools::generate(&files, &known)?),
        ("variables.rs", settings::variables(root)?),
    ])
}
