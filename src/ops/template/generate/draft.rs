//! Reads and validates the draft: the template files that the language model wrote for `generate`.
//! The model may report success after writing something unusable, so each file is checked. The
//! Dockerfile, `commands.py` and the manifest must together set up the command server that `abx
//! run` talks to.

use std::{path::Path, process::Stdio};

use parse_dockerfile::{Instruction, Source};

use crate::{
    base::{Result, error, messages},
    formats::{
        dockerignore::Ignored,
        slash_path::clean,
        template_manifest::{self, Manifest},
        text_file,
    },
    ops::template::hosted_build::Files,
    os::child,
    providers::ScaffoldProfile,
};

pub const DOCKERFILE: &str = "Dockerfile";
pub const COMMANDS: &str = "commands.py";
pub const MANIFEST: &str = "template.yaml";
pub const SERVER_MODULE: &str = "agent_sandbox.server";
const SERVER_PORT: u16 = 9000;

/// A Python program that prints the problems in the module on its stdin, without running the
/// module.
const CHECK_PYTHON: &str = include_str!("check_commands.py");

/// The name and text of each generated file.
pub type Draft = Vec<(&'static str, String)>;

/// Reads and checks `files` in `directory`, and sets the manifest's name to `name`. `project` is
/// the directory in which the Dockerfile will be built, along with the draft's own files, and its
/// ignore rules.
pub async fn read(
    directory: &Path,
    files: &[&'static str],
    name: &str,
    profile: &ScaffoldProfile,
    project: (&Path, &Ignored),
) -> Result<Draft> {
    let mut draft = Draft::new();
    for file in files {
        let text =
            text_file::read(&directory.join(file)).map_err(|cause| format!("{file}: {cause}"));
        let text = text.and_then(|text| {
            text.filter(|text| !text.trim().is_empty())
                .ok_or_else(|| messages::file_not_written(file))
        });
        let text = text.map_err(error::generated_unusable)?;
        let text = if *file == MANIFEST {
            template_manifest::renamed(&text, name)
        } else {
            text
        };
        let checked = match *file {
            DOCKERFILE => check_dockerfile(&text, profile, project),
            COMMANDS => check_commands(&text).await,
            MANIFEST => check_manifest(&text),
            _ => Ok(()),
        };
        checked.map_err(error::generated_unusable)?;
        draft.push((file, text));
    }
    Ok(draft)
}

/// Fails with a message that `file` must have `what`, unless `condition` holds.
fn require(condition: bool, file: &str, what: impl std::fmt::Display) -> Result<(), String> {
    if condition {
        Ok(())
    } else {
        Err(messages::must_have(file, what))
    }
}

/// Checks that the Dockerfile copies `commands.py`, exposes the server's port, and copies only
/// files that the build will have. `CMD` and `ENTRYPOINT` are rejected if the platform starts the
/// server.
fn check_dockerfile(
    text: &str,
    profile: &ScaffoldProfile,
    (project, ignored): (&Path, &Ignored),
) -> Result<(), String> {
    let parsed = parse_dockerfile::parse(text).map_err(|cause| format!("{DOCKERFILE}: {cause}"))?;
    let mut is_exposed = false;
    let mut has_commands = false;
    for instruction in &parsed.instructions {
        let (options, sources) = match instruction {
            Instruction::Cmd(_) | Instruction::Entrypoint(_) if profile.platform_starts => {
                return Err(messages::must_not_have(DOCKERFILE, "CMD, ENTRYPOINT"));
            }
            Instruction::Expose(expose) => {
                is_exposed |= expose
                    .arguments
                    .iter()
                    .any(|port| port.value.trim_end_matches("/tcp").parse() == Ok(SERVER_PORT));
                continue;
            }
            Instruction::Copy(copy) => (&copy.options, &copy.src),
            Instruction::Add(add) => (&add.options, &add.src),
            _ => continue,
        };
        for source in sources
            .iter()
            .filter(|_| options.iter().all(|option| option.name.value != "from"))
        {
            let Source::Path(source) = source else {
                continue;
            };
            let path = clean(&source.value);
            let is_literal = !source.value.contains(['$', '*', '?', '[', ':']);
            has_commands |= path.is_empty() || path == COMMANDS;
            if path.split('/').next() == Some("..") {
                return Err(messages::source_outside(&source.value));
            }
            let is_drafted = (path.is_empty() || [COMMANDS, MANIFEST].contains(&path.as_str()))
                && !ignored.has(&path);
            if is_literal
                && !is_drafted
                && Files::matching(project, &path, ignored)
                    .map_err(|error| error.message)?
                    .is_empty()
            {
                return Err(messages::source_absent(&source.value));
            }
        }
    }
    require(has_commands, DOCKERFILE, format_args!("COPY {COMMANDS}"))?;
    require(is_exposed, DOCKERFILE, format_args!("EXPOSE {SERVER_PORT}"))
}

/// Checks that `commands.py` uses and starts the command server. Its syntax is checked only if this
/// machine has Python.
async fn check_commands(text: &str) -> Result<(), String> {
    require(text.contains(SERVER_MODULE), COMMANDS, SERVER_MODULE)?;
    require(
        text.contains("serve(") || text.contains("start("),
        COMMANDS,
        "serve()",
    )?;
    let mut python = tokio::process::Command::new("python3");
    python
        .args(["-I", "-c", CHECK_PYTHON])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let problem = child::run(python, Some(text), |_| {})
        .await
        .ok()
        .and_then(|mut finished| finished.last_lines.pop_front());
    problem.map_or(Ok(()), |problem| Err(format!("{COMMANDS}: {problem}")))
}

/// Checks that the manifest lists the server's port and asks for sizes within the allowed ranges.
fn check_manifest(text: &str) -> Result<(), String> {
    let manifest = Manifest::parse(text).map_err(|cause| format!("{MANIFEST}: {cause}"))?;
    require(
        manifest.has_port(SERVER_PORT),
        MANIFEST,
        format_args!("ports: [{SERVER_PORT}]"),
    )?;
    require(
        manifest.cpu().is_none_or(|cpu| (1.0..=8.0).contains(&cpu)),
        MANIFEST,
        "1 <= cpu <= 8",
    )?;
    require(
        manifest
            .memory()
            .is_none_or(|size| (512.0..=16384.0).contains(&size)),
        MANIFEST,
        "512 <= memory <= 16384",
    )
}
