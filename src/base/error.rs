//! The one error type. Its constructors are generated from `spec/messages/`, so each failure
//! has a code, a message and a next step, in both languages.
#![allow(clippy::useless_format)]

use std::fmt;

use super::{Secret, Text, results::Failure};

pub type Result<T, E = Error> = std::result::Result<T, E>;

include!(concat!(env!("OUT_DIR"), "/errors.rs"));

pub struct CodeInfo {
    pub code: Code,
    pub name: &'static str,
    pub exit: u8,
    /// The commands that list it, as `errors.yaml` names them.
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
    /// The last lines of a program that failed.
    pub quoted: Box<[String]>,
    /// What an API answered, or what the gateway is to answer.
    pub refusal: Option<Refusal>,
    /// An exit status that holds under every profile, such as 128 + n after a signal.
    pub exit: Option<u8>,
    /// The exit status says it all, as when the reader of stdout has left.
    pub silent: bool,
    /// A gateway has sent it as it is, so it is no fault of the connection.
    pub is_relayed: bool,
}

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

    pub fn with_status(self, status: u16) -> Self {
        let reason = self.message.clone();
        Self {
            refusal: Some(Refusal { status, reason }),
            ..self
        }
    }

    pub fn quoting(self, lines: impl IntoIterator<Item = String>) -> Self {
        Self {
            quoted: lines
                .into_iter()
                .map(|line| Secret::redact(&line))
                .collect(),
            ..self
        }
    }

    /// Puts a sentence before the suggestion, such as what the failed work has left.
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

    /// What the other side said, or failing that the whole message.
    pub fn reason(&self) -> &str {
        self.refusal
            .as_ref()
            .map_or(&self.message, |refusal| &refusal.reason)
    }

    pub fn has_status(&self, status: u16) -> bool {
        self.status() == Some(status)
    }

    /// Gives an HTTP status the meaning that it has for one request.
    pub fn on_status(self, status: u16, meaning: impl FnOnce() -> Self) -> Self {
        if self.has_status(status) {
            meaning().with_status(status)
        } else {
            self
        }
    }

    /// The status of the exit table, 0 to 6.
    pub fn table_exit(&self) -> u8 {
        if self.code == Code::ServiceFailed && self.has_status(404) {
            4
        } else {
            self.code.info().exit
        }
    }

    /// All of it on one line.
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
            self.message,
            self.suggestion
        )
    }

    /// What a gateway adds to E2B's error, so that our own client loses nothing.
    pub fn to_relayed(&self) -> serde_json::Value {
        serde_json::json!({"code": self.code.info().name, "suggestion": self.suggestion, "quoted": self.quoted})
    }

    pub fn to_failure(&self) -> Failure {
        let (message, suggestion) = (
            [std::slice::from_ref(&self.message), &self.quoted]
                .concat()
                .join("\n"),
            self.suggestion.to_string(),
        );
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

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
