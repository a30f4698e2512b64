//! The destination of a remote command's output, for `exec`, `once` and `job logs`. Output normally
//! streams to abx's own stdout and stderr. Under `--json` it is captured and printed as one
//! document.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    base::{Error, Result, results::Execution},
    client::process::Channel,
    context::Context,
    handlers::stdio::Writer,
};

/// The most bytes that `--json` keeps of each of stdout and stderr.
const CAPTURE_LIMIT: usize = 16 << 20;

pub enum Sink {
    Streams(Writer),
    /// The captures of stdout and stderr, in that order.
    Document([Capture; 2]),
}

#[derive(Default)]
pub struct Capture {
    bytes: Vec<u8>,
    pub truncated: bool,
}

impl Sink {
    pub fn new(ctx: &Context) -> Result<Self> {
        Ok(if ctx.out.is_json() {
            Self::Document(Default::default())
        } else {
            Self::Streams(Writer::start()?)
        })
    }

    pub async fn write(&mut self, channel: Channel, bytes: Vec<u8>) -> Result<()> {
        match self {
            Self::Streams(writer) => writer.write(channel, bytes).await,
            Self::Document(captures) => {
                let capture = &mut captures[usize::from(channel == Channel::Stderr)];
                let room = CAPTURE_LIMIT - capture.bytes.len();
                capture.truncated |= bytes.len() > room;
                capture.bytes.extend(&bytes[..bytes.len().min(room)]);
                Ok(())
            }
        }
    }

    /// Waits until a write fails. A capture cannot fail, so under `--json` this never returns.
    pub async fn failure(&mut self) -> Error {
        match self {
            Self::Streams(writer) => writer.failure().await,
            Self::Document(_) => std::future::pending().await,
        }
    }

    /// Waits until queued output is written, so that an error reported next appears after it.
    /// Captured output is discarded.
    pub async fn flush(self) -> Result<()> {
        if let Self::Streams(writer) = self {
            writer.finish().await
        } else {
            Ok(())
        }
    }

    /// Flushes the streams, or under `--json` prints the result. `kept` is the id of a sandbox that
    /// stays after the command, to include in that result.
    pub async fn finish(
        self,
        ctx: &Context,
        status: u8,
        took: Duration,
        reattached: bool,
        kept: Option<&str>,
    ) -> Result<()> {
        let Self::Document(captures) = self else {
            return self.flush().await;
        };
        let truncated = captures.iter().any(|capture| capture.truncated);
        let [(stdout, stdout_encoding), (stderr, stderr_encoding)] = captures.map(Capture::encode);
        ctx.out.json(&Execution {
            stdout,
            stderr,
            exit_code: status.into(),
            execution_time: took.as_millis() as f64 / 1000.0,
            stdout_encoding: stdout_encoding.into(),
            stderr_encoding: stderr_encoding.into(),
            truncated,
            reattached,
            sandbox_id: kept.map(String::from),
        })
    }
}

impl Capture {
    /// Returns the bytes as text, with the name of the encoding: UTF-8 if they are valid, else
    /// base64.
    pub fn encode(self) -> (String, &'static str) {
        match str::from_utf8(&self.bytes) {
            Ok(text) => (text.into(), "utf-8"),
            // The text is valid except that truncation split its last character, so drop that
            // character.
            Err(error) if self.truncated && error.error_len().is_none() => (
                String::from_utf8_lossy(&self.bytes[..error.valid_up_to()]).into(),
                "utf-8",
            ),
            Err(_) => (BASE64_STANDARD.encode(&self.bytes), "base64"),
        }
    }
}
