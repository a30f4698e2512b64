//! The printer: data on stdout, all else on stderr, and the exit status.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed},
};

use clap::builder::styling::{AnsiColor, Style as Paint};
use serde::Serialize;
use serde_json::json;

use super::{Profile, Progress};
use crate::base::{
    Error, Result, Secret,
    error::{self, Code},
    messages,
    values::{printable, to_json},
};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Level {
    fn name(self) -> &'static str {
        ["DEBUG", "INFO", "WARNING", "ERROR"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Debug, Self::Info, Self::Warning, Self::Error];
        all.into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(name.trim()))
    }
}

#[derive(PartialEq)]
pub enum Format {
    Pretty,
    Json,
}

pub struct Style {
    pub json: bool,
    pub quiet: bool,
    pub color: bool,
    pub level: Level,
    pub profile: Profile,
}

pub struct Out {
    style: Style,
    /// `--format json`, which changes the result alone, unlike `--json`.
    json_format: AtomicBool,
    /// JSON Lines have begun, so an error must be one line too.
    json_lines: AtomicBool,
    /// A file is being written to stdout, so the result goes to stderr.
    stdout_is_taken: AtomicBool,
    exit: AtomicU8,
}

impl Out {
    pub(crate) fn new(style: Style) -> Self {
        Self {
            style,
            json_format: false.into(),
            json_lines: false.into(),
            stdout_is_taken: false.into(),
            exit: 0.into(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.style.json
    }

    pub fn is_quiet(&self) -> bool {
        self.style.quiet
    }

    /// Whether a person is there to be asked.
    pub fn is_interactive(&self) -> bool {
        !self.is_json()
            && !self.is_quiet()
            && io::stdin().is_terminal()
            && io::stderr().is_terminal()
    }

    pub(crate) fn choose_format(&self, format: Format) {
        self.json_format.store(format == Format::Json, Relaxed);
    }

    pub(crate) fn wants_json_result(&self) -> bool {
        self.is_json() || self.json_format.load(Relaxed)
    }

    pub(crate) fn colors_stdout(&self) -> bool {
        self.style.color && !self.is_json() && is_capable(&io::stdout())
    }

    /// For a transfer.
    pub fn progress(&self, title: String) -> Progress {
        self.watched(title, true)
    }

    /// For work that is not counted in bytes.
    pub fn activity(&self, title: String) -> Progress {
        self.watched(title, false)
    }

    /// Progress is for a person who is watching, and would get in the way of a log.
    fn watched(&self, title: String, counts_bytes: bool) -> Progress {
        let is_watched = !self.is_json()
            && !self.is_quiet()
            && self.style.level > Level::Info
            && is_capable(&io::stderr());
        if is_watched {
            Progress::shown(title, self.style.color, counts_bytes)
        } else {
            Progress::hidden()
        }
    }

    pub fn leave_stdout_to_data(&self) {
        self.stdout_is_taken.store(true, Relaxed);
    }

    pub fn set_exit(&self, status: u8) {
        self.exit.store(status, Relaxed);
    }

    pub(crate) fn exit_status(&self) -> u8 {
        self.exit.load(Relaxed)
    }

    /// Writes to stdout, ending the line unless the text does.
    pub fn print(&self, text: &str) -> Result<()> {
        if self.stdout_is_taken.load(Relaxed) {
            self.print_to_stderr(text);
            return Ok(());
        }
        let (mut stdout, ending) = (
            io::stdout().lock(),
            if text.ends_with('\n') { "" } else { "\n" },
        );
        write!(stdout, "{text}{ending}")
            .and_then(|()| stdout.flush())
            .map_err(write_error)
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        let value = to_json(value)?;
        self.print(&if self.json_lines.load(Relaxed) {
            value.to_string()
        } else {
            format!("{value:#}")
        })
    }

    pub(crate) fn start_json_lines(&self) {
        self.json_lines.store(true, Relaxed);
    }

    /// Help or the version, which `--json` wraps under `key`.
    pub(crate) fn print_help_or_version(&self, key: &str, text: &str) -> Result<()> {
        if self.is_json() {
            self.json(&json!({key: text}))
        } else {
            self.print(text)
        }
    }

    /// Writes to stderr as is, whatever the log level.
    pub fn print_to_stderr(&self, text: &str) {
        let text = format!("{}\n", text.trim_end_matches('\n'));
        let is_raw = crossterm::terminal::is_raw_mode_enabled().unwrap_or(false)
            && io::stderr().is_terminal();
        // With stderr gone there is nobody left to tell.
        _ = io::stderr().write_all(
            if is_raw {
                text.replace('\n', "\r\n")
            } else {
                text
            }
            .as_bytes(),
        );
    }

    pub fn debug(&self, text: impl Display) {
        self.log(Level::Debug, text);
    }

    pub fn info(&self, text: impl Display) {
        self.log(Level::Info, text);
    }

    pub fn warn(&self, text: impl Display) {
        self.log(Level::Warning, text);
    }

    /// Something that a person should read, with no level in front of it.
    pub fn status(&self, text: &str) {
        let text = Secret::redact(text);
        match self.style {
            Style { quiet: true, .. } => {}
            Style { json: true, .. } => {
                self.print_to_stderr(&json!({"level": "info", "message": text}).to_string())
            }
            _ => self.print_to_stderr(&text.lines().map(printable).collect::<Vec<_>>().join("\n")),
        }
    }

    fn log(&self, level: Level, text: impl Display) {
        if level < self.style.level {
            return;
        }
        let text = Secret::redact(&text.to_string());
        if self.is_json() {
            return self.print_to_stderr(
                &json!({"level": level.name().to_lowercase(), "message": text}).to_string(),
            );
        }
        let paint = self.paint(if level == Level::Warning {
            AnsiColor::Yellow
        } else {
            AnsiColor::BrightBlack
        });
        self.print_to_stderr(&format!(
            "{paint}{}:{paint:#} {}",
            level.name(),
            printable(&text)
        ));
    }

    #[deprecated = "use `print_to_stderr`"]
    pub fn note(&self, text: &str) {
        self.print_to_stderr(text);
    }

    #[deprecated = "use `status`"]
    pub fn tell(&self, text: &str) {
        self.status(text);
    }

    /// Reports the failure of one part of the work. The command goes on and prints its result,
    /// which names the failure too, but exits as a failure.
    pub fn fail_part(&self, error: &Error) {
        let is_pinned = self.style.profile == Profile::Standard && !self.is_json();
        self.set_exit(
            error
                .exit
                .unwrap_or(if is_pinned { 1 } else { error.table_exit() }),
        );
        if self.is_json() || error.silent {
            return;
        }
        let (paint, code, message) = (
            self.paint(AnsiColor::Red),
            error.code.info().name,
            printable(&error.message),
        );
        let quoted: String = error
            .quoted
            .iter()
            .map(|line| format!("\n  | {}", printable(line)))
            .collect();
        self.print_to_stderr(&match error.code {
            Code::Usage => format!(
                "{paint}{}{paint:#}{message} [{code}]",
                messages::label_error()
            ),
            _ => format!("{paint}[{code}]{paint:#} {message}{quoted}"),
        });
        if !self.is_quiet() {
            self.print_to_stderr(&format!(
                "  {}{}",
                messages::label_suggestion(),
                printable(&error.suggestion)
            ));
        }
    }

    pub(crate) fn fail(&self, error: &Error) {
        self.fail_part(error);
        if self.is_json() && !error.silent && self.json(&error.to_failure()).is_err() {
            self.log(Level::Error, error);
        }
    }

    fn paint(&self, color: AnsiColor) -> Paint {
        if self.style.color && is_capable(&io::stderr()) {
            color.on_default().bold()
        } else {
            Paint::new()
        }
    }
}

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// A reader that has left is no fault: end quietly, with the status that SIGPIPE would give.
pub fn write_error(cause: io::Error) -> Error {
    let error = error::output_failed(&cause);
    if cause.kind() == io::ErrorKind::BrokenPipe {
        Error {
            silent: true,
            ..error.with_exit(141)
        }
    } else {
        error
    }
}
