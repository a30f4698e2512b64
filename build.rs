//! Compiles `spec/` into Rust sources under `OUT_DIR`, and builds the program behind a local
//! sandbox's `sudo`.

#[path = "src/codegen/clients.rs"]
mod clients;
#[path = "src/codegen/mod.rs"]
mod codegen;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use quote::quote;

const RUN_AS: &str = "src/drivers/local/jail/sudo/run_as.rs";

fn main() -> ExitCode {
    for input in codegen::INPUTS.into_iter().chain([RUN_AS]) {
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
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        build_run_as(&out)?;
        if uses_default_linker()? && loads_packed_relocations() {
            // Each start reads every relocation, and this form is a fiftieth of the size.
            println!("cargo::rustc-link-arg=-Wl,-z,pack-relative-relocs");
        }
    }
    clients::envd(&root, &out)
}

/// Returns whether the binary is for this machine, and the user has left the linker as it is.
fn uses_default_linker() -> Result<bool, env::VarError> {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    Ok(env::var("HOST")? == env::var("TARGET")?
        && env::var("RUSTC_LINKER").is_err()
        && !flags.contains("linker")
        && !flags.contains("-fuse-ld"))
}

/// Returns whether this machine's C library is glibc 2.36 or later.
fn loads_packed_relocations() -> bool {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let version = String::from_utf8(output.map(|output| output.stdout).unwrap_or_default());
    let version = version.unwrap_or_default();
    let minor = version.trim().strip_prefix("glibc 2.");
    minor.and_then(|minor| minor.parse::<u32>().ok()) >= Some(36)
}

/// Builds `run-as` as a static program with no C library, which Cargo cannot do for a part of a
/// package.
fn build_run_as(out: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc
        .args([RUN_AS, "--edition=2024", "--target", &env::var("TARGET")?])
        .args(["-Copt-level=s", "-Clto", "-Cpanic=abort", "-Cstrip=symbols"])
        .arg("-Crelocation-model=static")
        // For musl, rustc would add the C library's start-up files by itself.
        .args((env::var("CARGO_CFG_TARGET_ENV")? == "musl").then_some("-Clink-self-contained=no"))
        .args(["-Clink-arg=-nostartfiles", "-Clink-arg=-static"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(out.join("run-as"));
    let output = rustc.output()?;
    match output.status.success() {
        true => Ok(()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}
