//! The command line and the environment of a plugin's process.

use std::{env, ffi::OsString, process::Stdio};

use tokio::process::Command;

use crate::{
    base::{Result, error},
    os::private_files,
    providers::plugin::{
        Plugin,
        manifest::{Kind, own_file},
    },
};

const INHERITED: [&str; 10] = [
    "PATH",
    "HOME",
    "USERPROFILE",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LANG",
    "SYSTEMROOT",
    "COMSPEC",
    "ComSpec",
];

/// Settings are in neither; they travel in `initialize`.
pub fn command(plugin: &Plugin) -> Result<Command> {
    let failed = |cause| error::plugin_did_not_start(plugin.id(), cause);
    private_files::directory(&plugin.data).map_err(failed)?;
    // A Node plugin serves only if its own path, with links resolved, is the one that was run.
    let (root, runtime) = (
        plugin.root.canonicalize().map_err(failed)?,
        &plugin.manifest.runtime,
    );
    let words: Vec<OsString> = match runtime.kind {
        Kind::Node => vec![
            "node".into(),
            root.join(runtime.entry.trim_start_matches("./")).into(),
        ],
        _ => runtime
            .command
            .iter()
            .map(|word| own_file(word).map_or(word.into(), |file| root.join(file).into()))
            .collect(),
    };
    let is_own_program = std::path::Path::new(&words[0]).components().count() > 1;
    let mut command = Command::new(if is_own_program {
        root.join(&words[0]).into()
    } else {
        words[0].clone()
    });
    let lists = [
        &plugin.manifest.security,
        &plugin.receipt.consented.security,
    ]
    .map(|security| &security.env_passthrough);
    let is_passed = |name: String| {
        INHERITED.contains(&&*name)
            || name.starts_with("LC_")
            || lists.iter().all(|list| list.contains(&name))
    };
    command
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| is_passed(name.to_string_lossy().into())));
    command
        .env("ABX_PROVIDER_DATA_DIR", &plugin.data)
        .env("PYTHONDONTWRITEBYTECODE", "1");
    command.args(&words[1..]).current_dir(&plugin.data);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}
