//! Where a command's output goes: to our own streams, or under `--json` into one document.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    base::{Error, Result, results::Execution},
    client::process::Channel,
    context::Context,
    handlers::stdio::Writer,
};

/// For each of the two streams.
const CAPTURE_LIMIT: usize = 16 << 20;

pub enum Sink {
    Streams(Writer),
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

    pub async fn failure(&mut self) -> Error {
        match self {
            Self::Streams(writer) => writer.failure().await,
            Self::Document(_) => std::future::pending().await,
        }
    }

    /// Lets out what has arrived, before an error is reported.
    pub async fn flush(self) -> Result<()> {
        if let Self::Streams(writer) = self {
            writer.finish().await
        } else {
            Ok(())
        }
    }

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
    pub fn encode(self) -> (String, &'static str) {
        match str::from_utf8(&self.bytes) {
            Ok(text) => (text.into(), "utf-8"),
            // Only our own cut has split the last character.
            Err(fault) if self.truncated && fault.error_len().is_none() => (
                String::from_utf8_lossy(&self.bytes[..fault.valid_up_to()]).into(),
                "utf-8",
            ),
            Err(_) => (BASE64_STANDARD.encode(&self.bytes), "base64"),
        }
    }
}
