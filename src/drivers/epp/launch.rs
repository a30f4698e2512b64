//! Builds the command line and the environment of a provider plugin's process from its manifest.
//! `Connection::start` spawns the result.

use std::{env, ffi::OsString, process::Stdio};

use tokio::process::Command;

use crate::{
    base::{Result, error},
    os::paths::RealPath,
    os::{environment, private_files},
    providers::plugin::{
        Plugin,
        manifest::{Kind, own_file},
    },
};

/// Returns the command that runs the plugin. Settings are not put in its arguments or its
/// environment: they are sent in the `initialize` request.
pub fn command(plugin: &Plugin) -> Result<Command> {
    let failed = |cause| error::plugin_did_not_start(plugin.id(), cause);
    private_files::directory(&plugin.data).map_err(failed)?;
    // Resolve symlinks, because a Node plugin serves requests only if the path that was run equals
    // its own resolved path.
    let root = plugin.root.real_path().map_err(failed)?;
    let runtime = &plugin.manifest.runtime;
    let argv: Vec<OsString> = match runtime.kind {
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
    let is_own_program = std::path::Path::new(&argv[0]).components().count() > 1;
    let mut command = Command::new(if is_own_program {
        root.join(&argv[0]).into()
    } else {
        // On Windows, `Command` would find only an `.exe`, and `npx` is a `.cmd`.
        let found = cfg!(windows).then(|| crate::os::paths::find_program(argv[0].as_ref()));
        found.flatten().map_or(argv[0].clone(), Into::into)
    });
    let home = &["HOME", "USERPROFILE"];
    command.env_clear().envs(environment::inherited(&[
        environment::SYSTEM,
        environment::LOCALE,
        home,
    ]));
    // Any other variable is passed only if the manifest asks for it and the user has consented.
    let consented = &plugin.receipt.consented.security.env_passthrough;
    let wanted = &plugin.manifest.security.env_passthrough;
    command.envs(env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().into_owned();
        wanted.contains(&name) && consented.contains(&name)
    }));
    command
        .env("ABX_PROVIDER_DATA_DIR", &plugin.data)
        .env("PYTHONDONTWRITEBYTECODE", "1");
    command.args(&argv[1..]).current_dir(&plugin.data);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}
