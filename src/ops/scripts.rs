//! Runs our own short shell scripts in a sandbox. Their arguments travel as argv, so that what a
//! user typed stays data.

use std::time::Duration;

use crate::{
    Result,
    client::{
        Sandbox,
        envd::process::Signal,
        process::{Channel, Event, Launch},
    },
    error, say,
};

const OUTPUT_LIMIT: usize = 64 << 20;
const COMPLAINT_LIMIT: usize = 500;
/// A script that exits with this status has printed a path that does not exist on stderr.
const PATH_MISSING: u8 = 44;
/// How many times `http_timeout` a script may work without printing.
const PATIENCE: u32 = 10;

pub(crate) struct Script<'a> {
    shell: &'static str,
    text: &'a str,
    args: &'a [&'a str],
}

impl<'a> Script<'a> {
    pub fn posix(text: &'a str, args: &'a [&'a str]) -> Self {
        Self { shell: "/bin/sh", text, args }
    }

    pub fn bash(text: &'a str, args: &'a [&'a str]) -> Self {
        Self { shell: "/bin/bash", text, args }
    }

    pub async fn output(&self, sandbox: &Sandbox) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        let gather = async |bytes: Vec<u8>| {
            output.extend(bytes);
            if output.len() > OUTPUT_LIMIT { Err(error::malformed_reply(say::larger_than("64 MiB"))) } else { Ok(()) }
        };
        self.stream(sandbox, gather).await?;
        Ok(output)
    }

    /// Starts in the home directory and hands stdout to `take`. Anything but a whole stream and
    /// exit status 0 is an error.
    pub async fn stream(&self, sandbox: &Sandbox, mut take: impl AsyncFnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let text = format!("cd 2>/dev/null\n{}", self.text);
        let args = ["-c", &text, "abx"].iter().chain(self.args).map(|word| (*word).to_owned()).collect();
        let launch =
            Launch { program: self.shell.into(), args, cwd: Some("/".into()), stdin: Some(false), ..Launch::default() };
        let mut running = sandbox.start(launch).await?;
        let (limit, mut complaint) = (sandbox.transport().timeout() * PATIENCE, Vec::new());
        let follow = async {
            loop {
                let timed_out = |_| error::request_timed_out(&sandbox.id, limit.as_secs_f64());
                match tokio::time::timeout(limit, running.next_unbroken()).await.map_err(timed_out)?? {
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
                _ = tokio::time::timeout(Duration::from_secs(3), running.handle.signal(Signal::SIGNAL_SIGKILL)).await;
                return Err(error);
            }
        };
        match (status, String::from_utf8_lossy(&complaint).lines().next()) {
            (0, _) => Ok(()),
            (PATH_MISSING, Some(path)) => Err(error::remote_path_missing(path)),
            (_, Some(said)) => Err(error::script_failed(said)),
            (_, None) => Err(error::script_failed(say::exit_status(status))),
        }
    }
}
