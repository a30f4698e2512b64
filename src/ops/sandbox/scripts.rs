//! Runs abx's own short shell scripts in a sandbox, and parses their output. Operations and
//! generated commands use scripts for what the sandbox's API has no call for. Arguments are passed
//! as argv, so the shell never interprets what a user typed.

use std::str::FromStr;

use super::lifecycle::Session;
use crate::{
    base::{
        Result, error, messages,
        values::{CommaList, Pairs, RemotePath},
    },
    client::{
        Sandbox,
        process::{Channel, Event, Launch},
    },
};

const OUTPUT_LIMIT: usize = 64 << 20;
/// How many bytes of a script's stderr are kept for a message.
const STDERR_LIMIT: usize = 500;
/// The exit status of the `missing` function in [`PRELUDE`].
const PATH_MISSING: u8 = 44;
/// Makes every script start in the user's home, and defines the functions `missing` and `gib`.
const PRELUDE: &str = include_str!("scripts/scripts_prelude.sh");
/// A script times out if it prints nothing for this many times the `http_timeout` setting.
const SILENCE_TIMEOUT_FACTOR: u32 = 10;

/// A script and its arguments, ready to run in a sandbox.
pub(crate) struct Script<'a> {
    shell: &'static str,
    text: &'a str,
    args: &'a [&'a str],
    cwd: Option<String>,
    env: Pairs,
}

impl<'a> Script<'a> {
    /// Makes a script for `/bin/sh`. The guest (abx's daemon in a local sandbox) recognizes the
    /// form `/bin/sh -c TEXT abx`, and lets such a script start even at the process limit.
    pub fn posix(text: &'a str, args: &'a [&'a str]) -> Self {
        Self {
            shell: "/bin/sh",
            text,
            args,
            cwd: Some("/".into()),
            env: Pairs::new(),
        }
    }

    pub fn bash(text: &'a str, args: &'a [&'a str]) -> Self {
        Self {
            shell: "/bin/bash",
            ..Self::posix(text, args)
        }
    }

    /// Gives the script the session's variables and directory. It still changes to the home
    /// directory first, and finds the session's directory in `$OLDPWD`.
    pub fn in_session(self, session: &Session) -> Self {
        Self {
            cwd: session.cwd.clone(),
            env: session.env.clone(),
            ..self
        }
    }

    /// Runs the script and returns its stdout, which may be up to [`OUTPUT_LIMIT`] bytes.
    pub async fn output(&self, sandbox: &Sandbox) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        let gather = async |bytes: Vec<u8>| {
            output.extend(bytes);
            if output.len() > OUTPUT_LIMIT {
                Err(error::malformed_reply(messages::larger_than("64 MiB")))
            } else {
                Ok(())
            }
        };
        self.stream(sandbox, gather).await?;
        Ok(output)
    }

    /// Runs the script and passes its stdout to `take`. A broken stream or a non-zero exit status
    /// is an error. The first line of stderr becomes the error's message, or a warning after a
    /// success.
    pub async fn stream(
        &self,
        sandbox: &Sandbox,
        mut take: impl AsyncFnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let text = [PRELUDE, self.text].concat();
        let args = ["-c", &text, "abx"]
            .iter()
            .chain(self.args)
            .map(|word| (*word).to_owned())
            .collect();
        let launch = Launch {
            program: self.shell.into(),
            args,
            cwd: self.cwd.clone(),
            env: self.env.clone(),
            stdin: Some(false),
            ..Launch::default()
        };
        let mut running = sandbox.start(launch).await?;
        let limit = sandbox.transport().timeout() * SILENCE_TIMEOUT_FACTOR;
        let mut stderr = Vec::new();
        let follow = async {
            loop {
                let timed_out = |_| error::request_timed_out(&sandbox.id, limit.as_secs_f64());
                match tokio::time::timeout(limit, running.next_without_reattach())
                    .await
                    .map_err(timed_out)??
                {
                    Event::End(status) => return Ok(status),
                    Event::Output(Channel::Stdout, bytes) => take(bytes).await?,
                    Event::Output(Channel::Stderr, bytes) => {
                        stderr.extend(bytes.into_iter().take(STDERR_LIMIT - stderr.len()));
                    }
                }
            }
        };
        let status = match follow.await {
            Ok(status) => status,
            Err(error) => {
                running.handle.abandon().await;
                return Err(error);
            }
        };
        match (status, String::from_utf8_lossy(&stderr).lines().next()) {
            (0, None) => Ok(()),
            (0, Some(first_line)) => {
                sandbox
                    .transport()
                    .out()
                    .warn(messages::script_complained(first_line));
                Ok(())
            }
            (PATH_MISSING, Some(path)) => Err(error::remote_path_missing(path)),
            (_, Some(first_line)) => Err(error::script_failed(first_line)),
            (_, None) => Err(error::script_failed(messages::exit_status(status))),
        }
    }
}

/// Converts an argument of a generated command to a positional parameter of a script.
pub(crate) trait Word {
    fn word(&self) -> String;
}

impl Word for String {
    fn word(&self) -> String {
        self.clone()
    }
}

impl Word for i64 {
    fn word(&self) -> String {
        self.to_string()
    }
}

impl Word for CommaList {
    fn word(&self) -> String {
        self.to_string()
    }
}

/// An argument that was not given is an empty word.
impl<T: Word> Word for Option<T> {
    fn word(&self) -> String {
        self.as_ref().map(T::word).unwrap_or_default()
    }
}

impl Word for RemotePath {
    fn word(&self) -> String {
        self.for_script()
    }
}

/// The unread part of one line of a script's output. Tabs separate its fields.
#[derive(Default)]
pub(crate) struct Line(String);

/// Runs a script and returns the lines of its stdout. A script prints a NUL for a line break within
/// a field, and this turns it back.
pub(crate) async fn lines(sandbox: &Sandbox, script: &str, args: &[String]) -> Result<Vec<Line>> {
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let output = Script::posix(script, &args).output(sandbox).await?;
    Ok(String::from_utf8_lossy(&output)
        .split_terminator('\n')
        .map(|line| Line(line.replace('\0', "\n")))
        .collect())
}

impl Line {
    /// Removes and parses the next field, which must be followed by a tab.
    pub fn field<T: FromStr>(&mut self) -> Result<T> {
        let (field, rest) = self
            .0
            .split_once('\t')
            .ok_or_else(|| error::malformed_reply(messages::malformed_listing()))?;
        let mut field = Self(field.into());
        let rest = rest.into();
        self.0 = rest;
        field.rest()
    }

    /// Parses the remainder as the last field, which may have tabs in it.
    pub fn rest<T: FromStr>(&mut self) -> Result<T> {
        self.0
            .parse()
            .map_err(|_| error::malformed_reply(messages::malformed_listing()))
    }
}
