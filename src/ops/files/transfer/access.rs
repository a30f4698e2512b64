//! Runs the scripts with which transfers and `sync` work on a directory in the sandbox.
//!
//! envd, the daemon that serves a sandbox's files, reads and writes single files with root's
//! privileges. So that a directory transfer can reach the same files, a script runs as the user
//! first, and again as root if the user is denied anything.

use std::cell::Cell;

use crate::{
    base::{Result, error, messages, values::RemotePath},
    client::Sandbox,
    ops::sandbox::scripts::Script,
};

const PROBE: &str = include_str!("scripts/probe.sh");
const REPORT: &str = include_str!("scripts/report.sh");
const REPORT_MARK: &[u8] = b"\0abx-report ";

/// A directory in a sandbox, and the user that scripts run as there.
pub struct Access {
    pub has_tar: bool,
    pub has_gzip: bool,
    sandbox: Sandbox,
    directory: RemotePath,
    /// The user's `UID:GID` and home directory.
    user: Option<(String, String)>,
    acts_as_root: Cell<bool>,
}

/// A script's exit status and stderr, which [`REPORT`] appends to its stdout.
pub struct Report {
    pub status: u8,
    /// The lines of stderr that are not empty.
    pub stderr_lines: Vec<Vec<u8>>,
}

impl Access {
    pub async fn to_read(sandbox: &Sandbox, directory: &RemotePath) -> Result<Self> {
        Self::probe(sandbox, directory, "-r").await
    }

    pub async fn to_write(sandbox: &Sandbox, directory: &RemotePath) -> Result<Self> {
        Self::probe(sandbox, directory, "-w").await
    }

    /// Finds out who the user is, whether `tar` and `gzip` exist, and whether the directory passes `test`
    /// (`-r` or `-w`). If it does not, scripts run as root from the start.
    async fn probe(sandbox: &Sandbox, directory: &RemotePath, test: &str) -> Result<Self> {
        let output = Script::posix(PROBE, &[&directory.for_script(), test])
            .output(sandbox)
            .await?;
        let output = String::from_utf8_lossy(&output);
        let user = output
            .lines()
            .find_map(|line| line.strip_prefix("user ")?.split_once(' '));
        Ok(Self {
            has_tar: output.starts_with("tar"),
            has_gzip: output.lines().any(|line| line == "gzip"),
            sandbox: sandbox.clone(),
            directory: directory.clone(),
            user: user.map(|(ids, home)| (ids.into(), home.into())),
            acts_as_root: output.lines().any(|line| line == "denied").into(),
        })
    }

    /// Switches to root if `report` shows that the user was denied something. Returns whether it did,
    /// in which case the work is worth another try.
    pub fn switch_to_root(&self, report: &Report) -> bool {
        let is_denial =
            |line: &String| line.ends_with("Permission denied") || line.ends_with("not permitted");
        self.user.is_some()
            && report.lines().any(|line| is_denial(&line))
            && !self.acts_as_root.replace(true)
    }

    /// Returns the user's `UID:GID` while root works on the user's behalf, and otherwise an empty
    /// string.
    pub fn owner(&self) -> &str {
        self.user
            .as_ref()
            .filter(|_| self.acts_as_root.get())
            .map_or("", |(ids, _)| ids)
    }

    /// Runs `script` in the directory, and returns its stdout and report. The script must be safe
    /// to run twice, because it is repeated as root after a denial.
    pub async fn run(&self, script: &str, args: &[String]) -> Result<(Vec<u8>, Report)> {
        loop {
            let (output, report) = self.run_once(script, args).await?;
            if !self.switch_to_root(&report) {
                return Ok((output, report));
            }
        }
    }

    /// Does the same as [`Access::run`], without repeating the script as root.
    pub async fn run_once(&self, script: &str, args: &[String]) -> Result<(Vec<u8>, Report)> {
        let directory = self.directory();
        let args: Vec<_> = [&directory]
            .into_iter()
            .chain(args)
            .map(String::as_str)
            .collect();
        let mut output = Script::posix(&with_report(script), &args)
            .output(&self.sandbox())
            .await?;
        let report = Report::split_off(&mut output)?;
        Ok((output, report))
    }

    /// Runs `script` once. It passes the stdout to `take`, followed by the text for
    /// [`Report::split_off`].
    pub async fn stream(
        &self,
        script: &str,
        args: &[String],
        take: impl AsyncFnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let directory = self.directory();
        let args: Vec<_> = [&directory]
            .into_iter()
            .chain(args)
            .map(String::as_str)
            .collect();
        Script::posix(&with_report(script), &args)
            .stream(&self.sandbox(), take)
            .await
    }

    fn sandbox(&self) -> Sandbox {
        self.sandbox
            .as_user(self.acts_as_root.get().then_some("root"))
    }

    /// Returns the directory as a script's argument. A relative path starts at the user's home, so
    /// it is made absolute for a script that root runs.
    fn directory(&self) -> String {
        let path = self.directory.for_script();
        match &self.user {
            Some((_, home)) if self.acts_as_root.get() && !path.starts_with('/') => {
                format!("{home}/{path}")
            }
            _ => path,
        }
    }
}

/// Wraps `script` in the shell function that [`REPORT`] calls.
fn with_report(script: &str) -> String {
    format!("work() {{\n{script}\n}}\n{REPORT}")
}

impl Report {
    /// Takes the report off the end of a script's output.
    pub fn split_off(output: &mut Vec<u8>) -> Result<Self> {
        let malformed = || error::malformed_reply(messages::malformed_listing());
        let start = output
            .windows(REPORT_MARK.len())
            .rposition(|bytes| bytes == REPORT_MARK)
            .ok_or_else(malformed)?;
        let text = output.split_off(start);
        let mut lines = text[REPORT_MARK.len()..].split(|byte| *byte == b'\n');
        let status = lines
            .next()
            .and_then(|line| str::from_utf8(line).ok()?.parse().ok())
            .ok_or_else(malformed)?;
        Ok(Self {
            status,
            stderr_lines: lines
                .filter(|line| !line.is_empty())
                .map(Vec::from)
                .collect(),
        })
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.stderr_lines
            .iter()
            .map(|line| String::from_utf8_lossy(line).into_owned())
    }

    /// Returns the lines of stderr, except those about an entry that no longer exists.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.lines().filter(|line| !is_about_absence(line))
    }

    /// Fails unless the script succeeded.
    pub fn check(&self) -> Result<()> {
        match self.status {
            0 => Ok(()),
            status => Err(error::script_failed(
                self.lines()
                    .next()
                    .unwrap_or_else(|| messages::exit_status(status)),
            )),
        }
    }
}

/// Whether a line of stderr says that an entry no longer exists.
pub fn is_about_absence(complaint: &str) -> bool {
    let endings = [
        "No such file or directory",
        "Not a directory",
        "File removed before we read it",
    ];
    endings.iter().any(|ending| complaint.ends_with(ending))
}
