//! The client of E2B's code interpreter, an HTTP server on port 49999 of a sandbox that runs code in
//! Jupyter kernels. `abx code` and the MCP tool `run_code` use it. A *context* is one kernel with
//! its variables.
//!
//! An execution's output is a stream with one JSON object on each line. There is no route to stop
//! an execution: the server interrupts it when the connection closes.

use http::Method;
use reqwest::{Request, Response};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Sandbox, Service, refusal::ApiKind, reply_size, routing_headers, transport::Policy};
use crate::base::{Result, error, messages, values::Pairs};

pub const PORT: u16 = 49999;
/// Where abx installs its own server in a sandbox. `user` can write there on every kind of root.
pub const DIRECTORY: &str = "/home/user/.local/share/abx-code";

const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_STREAM_BYTES: usize = 128 << 20;

/// Where code runs.
pub enum Target {
    /// The default context of a language.
    Language(String),
    Context(String),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    NumberOfExecutions {
        execution_count: i64,
    },
    Stdout {
        text: String,
    },
    Stderr {
        text: String,
    },
    /// A value or a figure in each of its forms, such as `text` and `png`.
    Result(Map<String, Value>),
    Error(Exception),
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Exception {
    pub name: String,
    pub value: String,
    pub traceback: String,
}

impl Exception {
    /// Returns the status with which a script would have exited.
    pub fn exit_status(&self) -> u8 {
        match (&*self.name, &*self.value) {
            ("SystemExit", "" | "None") => 0,
            ("SystemExit" | "ExitStatus", status) => status.parse().unwrap_or(1),
            _ => 1,
        }
    }

    pub fn summary(&self) -> String {
        format!("{}: {}", self.name, self.value)
    }

    /// Returns what to show on stderr.
    pub fn report(&self) -> String {
        match self.traceback.trim_end() {
            "" => self.summary() + "\n",
            traceback => format!("{traceback}\n"),
        }
    }
}

pub struct Interpreter<'a> {
    pub service: &'a Service,
    pub sandbox: &'a Sandbox,
}

impl Interpreter<'_> {
    /// Calls a route that answers with one JSON document. The request is never repeated, so that a
    /// sandbox without an interpreter is found out at once.
    pub async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let request = self.request(method, path, body).await?;
        let transport = self.service.transport();
        let reply = transport
            .fetch(request, ApiKind::Port, Policy::ONCE)
            .await?;
        match reply.body().trim_ascii() {
            [] => Ok(Value::Null),
            body => serde_json::from_slice(body).map_err(error::malformed_reply),
        }
    }

    /// Starts to run `code`, with `env` for this execution alone. It may have to wait for its turn,
    /// so any timeout is the caller's.
    pub async fn execute(&self, code: &str, target: &Target, env: &Pairs) -> Result<Execution> {
        let mut body = json!({"code": code});
        match target {
            Target::Language(language) => body["language"] = json!(language),
            Target::Context(id) => body["context_id"] = json!(id),
        }
        if !env.is_empty() {
            body["env_vars"] = json!(env);
        }
        let request = self.request(Method::POST, "/execute", Some(body)).await?;
        let policy = Policy {
            timeout_factor: None,
            ..Policy::ONCE
        };
        Ok(Execution {
            response: self.service.transport().open(request, policy).await?,
            sandbox: self.sandbox.id.to_string(),
            chunk: Default::default(),
            line: Vec::new(),
            length: 0,
        })
    }

    async fn request(&self, method: Method, path: &str, body: Option<Value>) -> Result<Request> {
        let Self { service, sandbox } = self;
        sandbox.wait_until_started().await?;
        let url = service.port_url(&sandbox.id, PORT, sandbox.domain())? + path;
        let mut headers = sandbox.headers.clone();
        headers.extend(routing_headers(&sandbox.id, PORT));
        let mut request = service.transport().request_builder().request(method, url);
        if let Some(body) = &body {
            request = request.json(body);
        }
        request
            .headers(headers)
            .build()
            .map_err(error::system_failure)
    }
}

/// Code that is running. Dropping it interrupts the code.
pub struct Execution {
    response: Response,
    sandbox: String,
    /// What has arrived after `line`.
    chunk: bytes::Bytes,
    line: Vec<u8>,
    length: usize,
}

impl Execution {
    /// Returns the next event, or `None` once the code has ended.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            let line_end = self.chunk.iter().position(|byte| *byte == b'\n');
            let taken = line_end.map_or(self.chunk.len(), |end| end + 1);
            self.line.extend_from_slice(&self.chunk.split_to(taken));
            self.length += taken;
            if self.line.len() > MAX_LINE_BYTES || self.length > MAX_STREAM_BYTES {
                return Err(error::code_output_too_large(
                    MAX_LINE_BYTES >> 20,
                    MAX_STREAM_BYTES >> 20,
                ));
            }
            let has_ended = line_end.is_none() && !self.receive().await?;
            if line_end.is_some() || has_ended {
                let line = std::mem::take(&mut self.line);
                if !line.trim_ascii().is_empty() {
                    reply_size::check(&line)?;
                    let event = serde_json::from_slice(&line);
                    return event.map(Some).map_err(error::malformed_reply);
                }
            }
            if has_ended {
                return Ok(None);
            }
        }
    }

    /// Waits for more of the stream, and returns false at its end.
    async fn receive(&mut self) -> Result<bool> {
        let chunk = self.response.chunk().await.map_err(|cause| {
            error::connection_broke(&self.sandbox, error::root_cause(&cause))
                .noting(messages::not_sent_again())
        })?;
        let has_more = chunk.is_some();
        self.chunk = chunk.unwrap_or_default();
        Ok(has_more)
    }
}
