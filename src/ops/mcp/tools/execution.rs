//! Runs a tool's command to its end, its timeout or its cancellation.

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

const KEPT_OF_EACH_END: usize = 16 << 10;

/// The language, its files' ending, and what runs one. Packages are found in the working directory.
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

pub async fn run_code(
    caller: &Caller,
    sandbox: &Sandbox,
    code: &str,
    language: &str,
    seconds: i64,
) -> Result<ToolRun> {
    let (_, ending, interpreter) = INTERPRETERS
        .iter()
        .find(|entry| entry.0 == language)
        .unwrap_or(&INTERPRETERS[0]);
    // Node resolves `./module` beside the script, so that goes into the home directory, as `write_file` does.
    let place = if interpreter.contains("node") && !sandbox.is_text_only {
        "~"
    } else {
        "/tmp"
    };
    let file = format!("{place}/_abx_code_{}.{ending}", random_hex::<8>()?);
    let mut line = format!("trap 'rm -f {file}' EXIT; ");
    // A plugin's commands need not see its files at the same paths.
    if sandbox.is_text_only {
        line += &format!("printf %s {} >{file}; ", quote(code));
    } else {
        sandbox.write_bytes(&file, code.into()).await?;
    }
    let outcome = run_line(
        caller,
        sandbox,
        format!("{line}{interpreter} {file}"),
        None,
        seconds,
    )
    .await;
    if !sandbox.is_text_only && !outcome.as_ref().is_ok_and(|run| run.error.is_none()) {
        _ = tokio::time::timeout(Duration::from_secs(3), sandbox.remove(&file)).await;
    }
    Ok(ToolRun {
        output_files: Some(Vec::new()),
        ..outcome?
    })
}

pub async fn run_line(
    caller: &Caller,
    sandbox: &Sandbox,
    line: String,
    cwd: Option<String>,
    seconds: i64,
) -> Result<ToolRun> {
    let (mut running, family) = start_line(
        sandbox,
        line,
        &Session {
            cwd,
            ..Session::default()
        },
        Stdin::Closed,
    )
    .await?;
    let mut streams = [KEPT_OF_EACH_END; 2].map(Excerpt::new);
    let follow = async {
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
        ended = follow => ended,
        () = tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())) => Ok(None),
        error = caller.cancelled() => Err(error),
    };
    let was_cut = running.reattached;
    if !matches!(ended, Ok(Some(_))) {
        // Output that nobody reads could hold up the signal.
        drop(running);
        if let Err(cause) = family.signal(Signal::SIGNAL_SIGKILL).await {
            sandbox
                .transport()
                .out()
                .warn(messages::signal_not_delivered(cause));
        }
    }
    let (status, truncated) = (ended?, streams.iter().any(Excerpt::is_cut).then_some(true));
    let [stdout, stderr] =
        streams.map(|stream| String::from_utf8_lossy(&stream.into_bytes()).into_owned());
    let error = status
        .is_none()
        .then(|| error::command_timed_out(seconds).summary());
    let notice = was_cut.then(messages::output_may_be_missing);
    Ok(ToolRun {
        stdout,
        stderr,
        exit_code: status.unwrap_or(TIMED_OUT).into(),
        output_files: None,
        truncated,
        error,
        notice,
    })
}
