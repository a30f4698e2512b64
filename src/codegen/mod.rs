//! The spec compiler. It reads the YAML under `spec/`, checks it, and returns Rust sources, which
//! `build.rs` writes to `OUT_DIR`. Only `build.rs` and the compiler's tests include this module;
//! the `abx` library includes its output.
//!
//! Start at `generate` below. `spec` parses the YAML, `commands` builds the command table, and
//! `glue` builds the body of each command. `docs/spec.md` describes the spec language.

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
pub mod spec;
mod spec_error;
mod tools;
mod types;

use std::path::Path;

use proc_macro2::TokenStream;

pub use spec_error::SpecError;

/// The paths that the compiler reads, relative to the package. Cargo runs `build.rs` again when one
/// of them changes.
pub const INPUTS: [&str; 5] = [
    "spec",
    "src/ops",
    "src/handlers",
    "src/cli/introspect.rs",
    "src/cli/filters.rs",
];

/// The symbol table: everything that a command in the spec may refer to by name.
struct Known {
    /// The platform API, which creates and manages sandboxes.
    api: api::Api,
    /// The API of the server inside a sandbox that runs its named commands.
    command_server: api::Api,
    /// The API of the code interpreter inside a sandbox.
    interpreter: api::Api,
    /// The text of each file under `spec/scripts/`, by its name.
    scripts: indexmap::IndexMap<String, String>,
    /// The calls of envd, the daemon inside a sandbox that serves its files and processes.
    rpcs: indexmap::IndexMap<String, rpc::Rpc>,
    types: types::Types,
    functions: functions::Functions,
    errors: sentences::Cases,
    /// The names of the features that a provider may support.
    features: Vec<String>,
    /// The names of the config keys.
    keys: Vec<String>,
}

/// Returns the name and the tokens of each generated source file.
pub fn compile(root: &Path) -> Result<Vec<(&'static str, TokenStream)>, SpecError> {
    generate(root).map_err(|error| error.with_line(root))
}

fn generate(root: &Path) -> Result<Vec<(&'static str, TokenStream)>, SpecError> {
    let files = spec::command_files(root)?;
    let sentences = sentences::Sentences::compile(root, &files)?;
    let (settings, keys) = settings::keys(root)?;
    let (providers, features) = settings::providers(root, &keys)?;
    let known = Known {
        api: api::Api::read(root, api::PLATFORM)?,
        command_server: api::Api::read(root, api::COMMANDS)?,
        interpreter: api::Api::read(root, api::INTERPRETER)?,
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
