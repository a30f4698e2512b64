//! Defines [`Error`], the error type that every layer returns. Its constructors are generated from
//! `spec/messages/`, so each failure has a code, a message and a suggested next step, in both
//! languages.
//!
//! An error can also cross HTTP: it may come from an API's response, or become a response of the
//! gateway, abx's own server for the E2B API.
#![allow(clippy::useless_format)]

use std::fmt;

use super::{Secret, Text, results::Failure, system_errors};

pub type Result<T, E = Error> = std::result::Result<T, E>;

include!(concat!(env!("OUT_DIR"), "/errors.rs"));

/// The definition of one error code.
pub struct CodeInfo {
    pub code: Code,
    pub name: &'static str,
    /// The code's exit status. See [`Error::table_exit`].
    pub exit: u8,
    /// The commands that list this code among their errors, as `errors.yaml` names them.
    pub from: &'static [&'static str],
    pub about: Text,
}

impl Code {
    pub fn info(self) -> &'static CodeInfo {
        &CODES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        CODES
            .iter()
            .find(|info| info.name == name)
            .map(|info| info.code)
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub suggestion: Box<str>,
    /// The last lines of output from a program that failed.
    pub quoted: Box<[String]>,
    /// The HTTP failure that an API returned, or that the gateway should return.
    pub refusal: Option<Refusal>,
    /// An exit status that applies under every output profile, such as 128 + n after signal n.
    pub exit: Option<u8>,
    /// Whether to print nothing and only set the exit status, as when stdout's reader has closed
    /// the pipe.
    pub silent: bool,
    /// Whether a gateway passed this error on unchanged, which means that the connection is not at
    /// fault.
    pub is_relayed: bool,
}

/// The status and reason of an HTTP failure.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub reason: String,
}

impl Error {
    pub fn new(code: Code, message: String, suggestion: String) -> Self {
        Self {
            code,
            message: Secret::redact(&message),
            suggestion: suggestion.into(),
            quoted: Box::default(),
            refusal: None,
            exit: None,
            silent: false,
            is_relayed: false,
        }
    }

    /// Attaches an HTTP status, with the error's message as its reason.
    pub fn with_status(self, status: u16) -> Self {
        let reason = self.message.clone();
        Self {
            refusal: Some(Refusal { status, reason }),
            ..self
        }
    }

    /// Attaches lines of a program's output, with secrets redacted.
    pub fn quoting(self, lines: impl IntoIterator<Item = String>) -> Self {
        Self {
            quoted: lines
                .into_iter()
                .map(|line| Secret::redact(&line))
                .collect(),
            ..self
        }
    }

    /// Puts a sentence before the suggestion, for example to say what the failed work left behind.
    pub fn noting(self, sentence: impl fmt::Display) -> Self {
        Self {
            suggestion: format!("{sentence} {}", self.suggestion).into(),
            ..self
        }
    }

    pub fn with_exit(self, exit: u8) -> Self {
        Self {
            exit: Some(exit),
            ..self
        }
    }

    pub fn status(&self) -> Option<u16> {
        self.refusal.as_ref().map(|refusal| refusal.status)
    }

    /// Returns the reason of the HTTP failure, or the whole message if there is none.
    pub fn reason(&self) -> &str {
        self.refusal
            .as_ref()
            .map_or(&self.message, |refusal| &refusal.reason)
    }

    pub fn has_status(&self, status: u16) -> bool {
        self.status() == Some(status)
    }

    /// Replaces the error with `meaning()` if it has this HTTP status, so that a caller can say
    /// what the status means for its own request.
    pub fn on_status(self, status: u16, meaning: impl FnOnce() -> Self) -> Self {
        if self.has_status(status) {
            meaning().with_status(status)
        } else {
            self
        }
    }

    /// Returns the exit status, from 0 to 6, that the table of error codes gives this error. A
    /// service's 404 gives 4.
    pub fn table_exit(&self) -> u8 {
        if self.code == Code::ServiceFailed && self.has_status(404) {
            4
        } else {
            self.code.info().exit
        }
    }

    /// Returns the code, message, quoted lines and suggestion on one line.
    pub fn summary(&self) -> String {
        let quoted: String = self
            .quoted
            .iter()
            .map(|line| format!(" | {line}"))
            .collect();
        let stop = crate::base::Text {
            en: ". ", zh: "。"
        }
        .get();
        format!(
            "[{}] {}{quoted}{stop}{}",
            self.code.info().name,
            system_errors::translate(&self.message),
            self.suggestion
        )
    }

    /// Returns the fields that a gateway adds to an E2B error response, so that abx's own client
    /// loses no part of the error.
    pub fn to_relayed(&self) -> serde_json::Value {
        serde_json::json!({"code": self.code.info().name, "suggestion": self.suggestion, "quoted": self.quoted})
    }

    /// Returns the error as the object that `--json` prints.
    pub fn to_failure(&self) -> Failure {
        let message = [&[system_errors::translate(&self.message)], &*self.quoted]
            .concat()
            .join("\n");
        let suggestion = self.suggestion.to_string();
        Failure {
            status: "error".into(),
            message,
            code: self.code.info().name.into(),
            suggestion,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns the message of the innermost cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
