//! Runs our own short shell scripts in a sandbox. Their arguments travel as argv, so that what a
//! user typed stays data.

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
const COMPLAINT_LIMIT: usize = 500;
const PATH_MISSING: u8 = 44;
/// Every script starts at home, and may call `missing PATH` and `gib KIBIBYTES`.
const PRELUDE: &str = r#"cd 2>/dev/null || cd .
missing() { printf '%s\n' "$1" >&2; exit 44; }
gib() { set -- $(((${1:-0} * 100 + 524288) / 1048576)); printf '%d.%02d' $(($1 / 100)) $(($1 % 100)); }
"#;
/// How many times `http_timeout` a script may work without printing.
const PATIENCE: u32 = 10;

pub(crate) struct Script<'a> {
    shell: &'static str,
    text: &'a str,
    args: &'a [&'a str],
    cwd: Option<String>,
    env: Pairs,
}

impl<'a> Script<'a> {
    /// The local guest knows the form `/bin/sh -c TEXT abx`, and lets such a script start at the process limit.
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

    /// It goes home like any other, with the session's directory in `$OLDPWD`.
    pub fn in_session(self, session: &Session) -> Self {
        Self {
            cwd: session.cwd.clone(),
            env: session.env.clone(),
            ..self
        }
    }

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

    /// Hands stdout to `take`. Anything but a whole stream and
    /// exit status 0 is an error.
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
        let (limit, mut complaint) = (sandbox.transport().timeout() * PATIENCE, Vec::new());
        let follow = async {
            loop {
                let timed_out = |_| error::request_timed_out(&sandbox.id, limit.as_secs_f64());
                match tokio::time::timeout(limit, running.next_unbroken())
                    .await
                    .map_err(timed_out)??
                {
                    Event::End(status) => return Ok(status),
                    Event::Output(Channel::Stdout, bytes) => take(bytes).await?,
                    Event::Output(Channel::Stderr, bytes) => {
                        complaint.extend(bytes.into_iter().take(COMPLAINT_LIMIT - complaint.len()));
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
        match (status, String::from_utf8_lossy(&complaint).lines().next()) {
            (0, None) => Ok(()),
            (0, Some(said)) => {
                sandbox
                    .transport()
                    .out()
                    .warn(messages::script_complained(said));
                Ok(())
            }
            (PATH_MISSING, Some(path)) => Err(error::remote_path_missing(path)),
            (_, Some(said)) => Err(error::script_failed(said)),
            (_, None) => Err(error::script_failed(messages::exit_status(status))),
        }
    }
}

/// An argument as a script's `$n`.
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

/// One line of a script's output: fields parted by tabs. A NUL stands for a line break within one.
#[derive(Default)]
pub(crate) struct Line(String);

pub(crate) async fn lines(sandbox: &Sandbox, script: &str, args: &[String]) -> Result<Vec<Line>> {
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let output = Script::posix(script, &args).output(sandbox).await?;
    Ok(String::from_utf8_lossy(&output)
        .split_terminator('\n')
        .map(|line| Line(line.replace('\0', "\n")))
        .collect())
}

impl Line {
    pub fn field<T: FromStr>(&mut self) -> Result<T> {
        let (field, rest) = self
            .0
            .split_once('\t')
            .ok_or_else(|| error::malformed_reply(messages::malformed_listing()))?;
        let (mut field, rest) = (Self(field.into()), rest.into());
        self.0 = rest;
        field.rest()
    }

    /// The last field, which may have tabs in it.
    pub fn rest<T: FromStr>(&mut self) -> Result<T> {
        self.0
            .parse()
            .map_err(|_| error::malformed_reply(messages::malformed_listing()))
    }
}
