//! Defines [`Out`], the printer that every command gets from its context. It writes data to stdout
//! and everything else to stderr, as text or JSON, and records the exit status.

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
    Error, Result, Secret, error, messages, system_errors,
    values::{printable, to_json},
};

/// The severity of a log message.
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

    /// Returns what goes before a message of this level, in the current language.
    fn label(self) -> String {
        match self {
            Self::Debug => messages::label_debug(),
            Self::Info => messages::label_info(),
            Self::Warning => messages::label_warning(),
            Self::Error => messages::label_error(),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Debug, Self::Info, Self::Warning, Self::Error];
        all.into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(name.trim()))
    }
}

/// The value of `--format`.
#[derive(PartialEq)]
pub enum Format {
    Pretty,
    Json,
}

/// The output options of one run.
pub struct Style {
    pub json: bool,
    pub quiet: bool,
    pub color: bool,
    pub level: Level,
    pub profile: Profile,
}

pub struct Out {
    style: Style,
    /// Set by `--format json`. Unlike `--json`, it changes only the result, and not logs or errors.
    json_format: AtomicBool,
    /// Set once JSON Lines output has begun, after which an error must be one line too.
    json_lines: AtomicBool,
    /// Set when a file is being written to stdout, so that the result goes to stderr instead.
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

    /// Whether abx may prompt: stdin and stderr are terminals, and output is neither JSON nor
    /// quiet.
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
        self.style.color && !self.is_json() && is_ansi_terminal(&io::stdout())
    }

    /// Starts a progress display that counts bytes, for a transfer.
    pub fn progress(&self, title: String) -> Progress {
        self.start_progress(title, true)
    }

    /// Starts a progress display for work that is not counted in bytes.
    pub fn activity(&self, title: String) -> Progress {
        self.start_progress(title, false)
    }

    /// Starts a progress display. It is hidden unless a person is watching, and also at the info
    /// and debug levels, where it would get in the way of the log.
    fn start_progress(&self, title: String, counts_bytes: bool) -> Progress {
        let is_shown = !self.is_json()
            && !self.is_quiet()
            && self.style.level > Level::Info
            && is_ansi_terminal(&io::stderr());
        if is_shown {
            Progress::shown(title, self.style.color, counts_bytes)
        } else {
            Progress::hidden()
        }
    }

    /// Reserves stdout for a file's contents. From now on, [`Self::print`] writes to stderr.
    pub fn leave_stdout_to_data(&self) {
        self.stdout_is_taken.store(true, Relaxed);
    }

    pub fn set_exit(&self, status: u8) {
        self.exit.store(status, Relaxed);
    }

    pub(crate) fn exit_status(&self) -> u8 {
        self.exit.load(Relaxed)
    }

    /// Writes `text` to stdout, adding a newline unless it ends with one.
    pub fn print(&self, text: &str) -> Result<()> {
        if self.stdout_is_taken.load(Relaxed) {
            self.print_to_stderr(text);
            return Ok(());
        }
        let mut stdout = io::stdout().lock();
        let ending = if text.ends_with('\n') { "" } else { "\n" };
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

    /// Prints the help or version text. With `--json`, it is wrapped in an object under `key`.
    pub(crate) fn print_help_or_version(&self, key: &str, text: &str) -> Result<()> {
        if self.is_json() {
            self.json(&json!({key: text}))
        } else {
            self.print(text)
        }
    }

    /// Writes `text` and one newline to stderr, whatever the log level. Nothing is redacted or
    /// escaped.
    pub fn print_to_stderr(&self, text: &str) {
        let text = format!("{}\n", text.trim_end_matches('\n'));
        let is_raw = crossterm::terminal::is_raw_mode_enabled().unwrap_or(false)
            && io::stderr().is_terminal();
        // Ignore a failed write, because there is nowhere left to report it.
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

    /// Prints a message for the user on stderr, with no log level in front. Quiet mode suppresses
    /// it.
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
        let text = system_errors::translate(&Secret::redact(&text.to_string()));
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
            "{paint}{}{paint:#}{}",
            level.label(),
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
        let follows_e2b_cli = self.style.profile == Profile::Standard && !self.is_json();
        self.set_exit(error.exit.unwrap_or(if follows_e2b_cli {
            1
        } else {
            error.table_exit()
        }));
        if self.is_json() || error.silent {
            return;
        }
        let paint = self.paint(AnsiColor::Red);
        let code = error.code.info().name;
        let message = printable(&system_errors::translate(&error.message));
        let quoted: String = error
            .quoted
            .iter()
            .map(|line| format!("\n  | {}", printable(line)))
            .collect();
        self.print_to_stderr(&format!("{paint}[{code}]{paint:#} {message}{quoted}"));
        if !self.is_quiet() {
            self.print_to_stderr(&format!(
                "  {}{}",
                messages::label_suggestion(),
                printable(&error.suggestion)
            ));
        }
    }

    /// Reports the failure of the whole command. With `--json`, the error is printed as the result.
    pub(crate) fn fail(&self, error: &Error) {
        self.fail_part(error);
        if self.is_json() && !error.silent && self.json(&error.to_failure()).is_err() {
            self.log(Level::Error, error);
        }
    }

    /// Returns a bold style in `color` for stderr, or a plain one if colour is off.
    fn paint(&self, color: AnsiColor) -> Paint {
        if self.style.color && is_ansi_terminal(&io::stderr()) {
            color.on_default().bold()
        } else {
            Paint::new()
        }
    }
}

/// Whether `stream` is a terminal that understands escape sequences.
fn is_ansi_terminal(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Converts a failure to write output into an error. A closed pipe only means that the reader has
/// finished, so abx then ends silently, with the status that SIGPIPE would give.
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
