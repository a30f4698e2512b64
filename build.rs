//! Compiles `spec/` into Rust sources under `OUT_DIR`.

#[path = "src/codegen/clients.rs"]
mod clients;
#[path = "src/codegen/mod.rs"]
mod codegen;

use std::{env, fs, path::PathBuf, process::ExitCode};

use quote::quote;

fn main() -> ExitCode {
    for input in codegen::INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }
    match generate() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            println!("cargo::error={}", error.to_string().replace('\n', " "));
            ExitCode::FAILURE
        }
    }
}

fn generate() -> Result<(), Box<dyn std::error::Error>> {
    let root = env::current_dir()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut sources = codegen::compile(&root)?;
    sources.push((
        "platform.rs",
        clients::rest(
            &root,
            codegen::api::PLATFORM,
            quote!(crate::client::Transport),
        )?,
    ));
    sources.push((
        "alibaba.rs",
        clients::rest(&root, codegen::api::ALIBABA, quote!(super::Signed))?,
    ));
    for (name, tokens) in sources {
        fs::write(out.join(name), prettyplease::unparse(&syn::parse2(tokens)?))?;
    }
    clients::envd(&root, &out)
}
