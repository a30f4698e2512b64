//! The log of one build: a file with one entry of E2B's API on each line, as JSON. The build's thread
//! appends to it, and any abx process may read it meanwhile.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use crate::{
    base::{Timestamp, is_absent, messages},
    client::api::types::BuildLogEntry,
    drivers::local::helper::json_line,
    os::private_files,
};

/// The most lines that the steps' commands may add. Each poll of a client reads the whole log.
const MAX_OUTPUT_LINES: usize = 10_000;

pub struct Log {
    file: File,
    /// The step that entries belong to from now on.
    pub step: Option<String>,
    output_lines: usize,
}

impl Log {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: private_files::file().append(true).create(true).open(path)?,
            step: None,
            output_lines: 0,
        })
    }

    /// Marks the build as running, until this log is dropped or the process dies.
    pub fn locked(self) -> io::Result<Self> {
        self.file.lock().map(|()| self)
    }

    pub fn info(&mut self, message: &str) {
        self.write("info", message);
    }

    pub fn warn(&mut self, message: &str) {
        self.write("warn", message);
    }

    pub fn error(&mut self, message: &str) {
        self.write("error", message);
    }

    /// Adds a line that a step's command has printed.
    pub fn output(&mut self, line: &str) {
        self.output_lines += 1;
        if self.output_lines <= MAX_OUTPUT_LINES {
            self.info(line);
        } else if self.output_lines == MAX_OUTPUT_LINES + 1 {
            self.warn(&messages::build_log_full(MAX_OUTPUT_LINES));
        }
    }

    fn write(&mut self, level: &str, message: &str) {
        let entry = BuildLogEntry {
            timestamp: Some(Timestamp::now()),
            level: Some(level.into()),
            message: Some(message.into()),
            step: self.step.clone(),
        };
        // A line that a full disk loses must not hide the error that the step is about to give.
        _ = json_line(&entry).and_then(|line| self.file.write_all(&line));
    }
}

/// Reads a log. An imported image has none, and a line that is still being written is left out.
pub fn read(path: &Path) -> io::Result<Vec<BuildLogEntry>> {
    let text = match fs::read(path) {
        Err(cause) if is_absent(&cause) => Vec::new(),
        text => text?,
    };
    let lines = text.split(|byte| *byte == b'\n');
    Ok(lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect())
}
