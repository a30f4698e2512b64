//! Runs code or a shell command in a sandbox, for the MCP tools `run_code` and `run_command`. The
//! command runs until it exits, times out or is cancelled, and an excerpt of its output is
//! returned.

use std::time::Duration;

use super::{Caller, excerpt::Excerpt};
use crate::{
    base::{Result, error, messages, results::ToolRun, secret::random_hex, shell::quote},
    client::{
        Sandbox,
        envd::process::Signal,
        process::{Channel, Event},
    },
    ops::sandbox::{
        lifecycle::Session,
        process_tree::{Stdin, TIMED_OUT, start_line},
    },
};

pub const OUTPUT_BYTES_PER_END: usize = 16 << 10;

/// Each language's name, its file extension, and the command that runs a file. The variables let a
/// script in another directory import packages from the working directory.
const INTERPRETERS: [(&str, &str, &str); 5] = [
    (
        "python",
        "py",
        r#"PYTHONPATH=".${PYTHONPATH:+:$PYTHONPATH}" python3 -u"#,
    ),
    (
        "javascript",
        "js",
        r#"NODE_PATH="$PWD/node_modules${NODE_PATH:+:$NODE_PATH}" node"#,
    ),
    (
        "typescript",
        "ts",
        r#"NODE_PATH="$PWD/node_modules${NODE_PATH:+:$NODE_PATH}" "$(command -v tsx || echo node)""#,
    ),
    ("shell", "sh", r#""$(command -v bash || echo sh)""#),
    ("r", "R", "Rscript"),
];

/// Writes `code` to a temporary file in the sandbox, runs it and removes the file.
pub async fn run_file(
    caller: &Caller,
    sandbox: &Sandbox,
    code: &str,
    language: &str,
    seconds: i64,
) -> Result<ToolRun> {
    let (_, extension, interpreter) = INTERPRETERS
        .iter()
        .find(|entry| entry.0 == language.replace("bash", "shell"))
        .unwrap_or(&INTERPRETERS[0]);
    // Node resolves `./module` relative to the script, so put the script where `write_file` puts
    // relative paths. That is where the command starts too.
    let name = format!("_abx_code_{}.{extension}", random_hex::<8>()?);
    let (file, path) = match caller.client.workspace(&sandbox.id) {
        _ if !interpreter.contains("node") || !sandbox.capabilities.file_scripts => {
            (format!("/tmp/{name}"), format!("/tmp/{name}"))
        }
        Some(workspace) => (format!("./{name}"), format!("{workspace}/{name}")),
        None => (format!("~/{name}"), format!("~/{name}")),
    };
    let mut line = format!("trap 'rm -f {file}' EXIT; ");
    // A text-only sandbox is run by a provider plugin, whose commands may not see files at the
    // paths that its file API uses. So the command writes the file itself.
    if !sandbox.capabilities.file_scripts {
        line += &format!("printf %s {} >{file}; ", quote(code));
    } else {
        sandbox.write_bytes(&path, code.into()).await?;
    }
    let outcome = run_line(
        caller,
        sandbox,
        format!("{line}{interpreter} {file}"),
        Session {
            cwd: caller.client.workspace(&sandbox.id),
            ..Session::default()
        },
        seconds,
    )
    .await;
    if sandbox.capabilities.file_scripts && !outcome.as_ref().is_ok_and(|run| run.error.is_none()) {
        _ = tokio::time::timeout(Duration::from_secs(3), sandbox.remove(&path)).await;
    }
    Ok(ToolRun {
        output_files: Some(Vec::new()),
        ..outcome?
    })
}

/// Runs a shell command line. Its process tree is killed unless it is seen to exit within
/// `seconds`.
pub async fn run_line(
    caller: &Caller,
    sandbox: &Sandbox,
    line: String,
    session: Session,
    seconds: i64,
) -> Result<ToolRun> {
    let (mut running, tree) = start_line(sandbox, line, &session, Stdin::Closed).await?;
    let mut streams = [OUTPUT_BYTES_PER_END; 2].map(Excerpt::new);
    let collect_output = async {
        loop {
            match running.next().await? {
                Event::Output(channel, bytes) => {
                    streams[usize::from(channel == Channel::Stderr)].add(&bytes)
                }
                Event::End(status) => return Ok(Some(status)),
            }
        }
    };
    let ended = tokio::select! {
        ended = collect_output => ended,
        () = tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())) => Ok(None),
        error = caller.cancelled() => Err(error),
    };
    let reattached = running.reattached;
    if !matches!(ended, Ok(Some(_))) {
        // Close the output stream first, because unread output could delay the signal.
        drop(running);
        if let Err(cause) = tree.signal(Signal::SIGNAL_SIGKILL).await {
            sandbox
                .transport()
                .out()
                .warn(messages::signal_not_delivered(cause));
        }
    }
    let status = ended?;
    let truncated = streams.iter().any(Excerpt::is_cut).then_some(true);
    let [stdout, stderr] = streams.map(Excerpt::into_text);
    let error = status
        .is_none()
        .then(|| error::command_timed_out(seconds).summary());
    let notice = reattached.then(messages::output_may_be_missing);
    Ok(ToolRun {
        stdout,
        stderr,
        exit_code: status.unwrap_or(TIMED_OUT).into(),
        truncated,
        error,
        notice,
        ..ToolRun::default()
    })
}
