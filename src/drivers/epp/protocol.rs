//! The messages of EPP/1, the protocol between abx and a provider plugin: JSON-RPC 2.0 on the
//! plugin's stdin and stdout, one message a line. The plugin driver sends and receives these types.
//!
//! [`schema`] generates the published JSON Schema from them. The doc comments on the message types
//! and their fields become its descriptions, so editing one changes that schema.

use std::collections::BTreeMap;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{
    base::{Secret, Timestamp, values::Pairs},
    providers::Feature,
};

pub const PROTOCOL: &str = "epp/1";
/// The size limit of one message in either direction, in bytes.
pub const LONGEST_LINE: usize = 8 << 20;

/// The parameters of a request, tied to its method name and to the type of its reply.
pub trait Method: Serialize + Send {
    const NAME: &str;
    /// The feature that a plugin must offer before this method may be called.
    const FEATURE: Option<Feature>;
    type Reply: DeserializeOwned + Send;
}

/// Declares a parameter struct and its `Method` impl for each row of the form `"name", feature,
/// Params { fields } -> Reply;`. Also defines `methods()`, which lists the rows for the schema.
macro_rules! methods {
    ($($name:literal, $feature:expr, $method:ident { $($(#[$about:meta])* $field:ident: $kind:ty),* } -> $reply:ty;)*) => {
        $(
            #[derive(Serialize, JsonSchema)]
            pub struct $method { $($(#[$about])* pub $field: $kind),* }

            impl Method for $method {
                const NAME: &str = $name;
                const FEATURE: Option<Feature> = $feature;
                type Reply = $reply;
            }
        )*

        fn methods(generator: &mut schemars::SchemaGenerator) -> Vec<(&'static str, Option<Feature>, [schemars::Schema; 2])> {
            vec![$(($name, $feature, [generator.subschema_for::<$method>(), generator.subschema_for::<$reply>()])),*]
        }
    };
}

const LIFECYCLE: Option<Feature> = Some(Feature::SandboxLifecycle);
const PAUSE: Option<Feature> = Some(Feature::SandboxPause);
const PROCESS: Option<Feature> = Some(Feature::ProcessManage);
const FILES: Option<Feature> = Some(Feature::FilesRw);
const PTY: Option<Feature> = Some(Feature::Pty);

methods! {
    "initialize", None, Initialize {
        protocol: &'static str,
        host: Value,
        provider_id: String,
        /// Each declared field that has a value, secrets included.
        config: Map<String, Value>,
        /// `http_timeout`, `max_retries` and the inherited keys.
        core: Map<String, Value>,
        locale: &'static str,
        data_dir: String
    } -> Greeting;
    "shutdown", None, Shutdown {} -> Value;
    "sandbox.create", LIFECYCLE, Create {
        template: String,
        /// Seconds, like every timeout.
        timeout: i64,
        metadata: Pairs,
        envs: Pairs,
        cpu: Option<f64>,
        memory: Option<i64>,
        disk: Option<i64>,
        gpu: Option<String>,
        request_timeout: u64,
        /// What `--opt` gave.
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        options: Map<String, Value>
    } -> Record;
    "sandbox.connect", LIFECYCLE, Connect { sandbox_id: String } -> Record;
    "sandbox.get", LIFECYCLE, Get { sandbox_id: String } -> Record;
    "sandbox.list", LIFECYCLE, List {
        limit: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        cursor: Option<Value>
    } -> Page;
    "sandbox.kill", LIFECYCLE, Kill { sandbox_id: String } -> Value;
    "sandbox.set_timeout", Some(Feature::SandboxTimeout), SetTimeout { sandbox_id: String, timeout: i64 } -> Value;
    "sandbox.pause", PAUSE, Pause { sandbox_id: String } -> Value;
    "sandbox.resume", PAUSE, Resume { sandbox_id: String } -> Value;
    "exec.run", Some(Feature::ExecRun), Run { #[serde(flatten)] command: Command } -> Finished;
    "exec.start", Some(Feature::ExecStream), Start { #[serde(flatten)] command: Command } -> Started;
    "process.list", PROCESS, ListProcesses { sandbox_id: String } -> Processes;
    "process.signal", PROCESS, SendSignal { sandbox_id: String, pid: Id, signal: i32 } -> Value;
    "process.kill", PROCESS, KillProcess { sandbox_id: String, pid: Id } -> Value;
    "files.read", FILES, Read {
        sandbox_id: String,
        path: String,
        /// Sent, with `length`, only after a read of the whole file was refused with -32006.
        #[serde(skip_serializing_if = "Option::is_none")]
        offset: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        length: Option<usize>
    } -> Content;
    "files.write", FILES, Write { sandbox_id: String, path: String, content_b64: String } -> Value;
    "files.list", FILES, ListFiles { sandbox_id: String, path: String } -> Entries;
    "files.stat", FILES, Stat { sandbox_id: String, path: String } -> Entry;
    "files.mkdir", FILES, MakeDirectory { sandbox_id: String, path: String } -> Value;
    "files.remove", FILES, Remove { sandbox_id: String, path: String } -> Value;
    "files.move", FILES, Move { sandbox_id: String, source: String, destination: String, overwrite: bool } -> Value;
    "ports.url", Some(Feature::PortsUrl), PortUrl { sandbox_id: String, port: u16 } -> Address;
    "pty.open", PTY, OpenTerminal { sandbox_id: String, cols: u32, rows: u32 } -> Started;
    "pty.write", PTY, Type { sandbox_id: String, process_id: Id, data_b64: String } -> Value;
    "pty.resize", PTY, Resize { sandbox_id: String, process_id: Id, cols: u32, rows: u32 } -> Value;
    "pty.close", PTY, CloseTerminal { sandbox_id: String, process_id: Id } -> Value;
}

/// No shell is implied. `cwd` and `user` are empty where none is asked for.
#[derive(Serialize, JsonSchema)]
pub struct Command {
    pub sandbox_id: String,
    pub cmd: String,
    pub args: Vec<String>,
    pub env: Pairs,
    pub cwd: String,
    pub user: String,
    pub timeout: u64,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Id {
    Number(i64),
    Text(String),
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Greeting {
    pub protocol: String,
    /// Narrows the manifest's list, unless it is absent or empty.
    pub features: Option<Vec<String>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Record {
    #[schemars(pattern("^[A-Za-z0-9_-]{1,128}$"))]
    pub sandbox_id: String,
    pub template: Option<String>,
    /// `creating`, `running`, `paused`, `stopping`, `stopped` or `error`. Any other reads as `running`.
    pub status: Option<String>,
    pub metadata: Option<BTreeMap<String, Value>>,
    /// ISO 8601; UTC if it has no zone.
    pub created_at: Option<Value>,
    pub expires_at: Option<Value>,
    /// With this, commands, files and terminals go to that envd and not to the plugin.
    pub envd_url: Option<String>,
    /// Stands for `envd_url`.
    pub url: Option<String>,
    #[schemars(with = "Option<String>")]
    pub envd_access_token: Option<Secret>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    pub sandboxes: Vec<Record>,
    /// Comes back as `cursor`.
    pub next: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Finished {
    /// The negative of the signal, after death by one.
    pub exit_code: i32,
    pub stdout: Option<String>,
    pub stderr: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Started {
    pub process_id: Id,
}

#[derive(Deserialize, JsonSchema)]
pub struct Processes {
    pub processes: Vec<Process>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Process {
    pub pid: Id,
    pub command: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Content {
    pub content_b64: String,
    /// In the answer to a read with `offset`.
    pub eof: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Entries {
    pub entries: Vec<Entry>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Entry {
    pub name: Option<String>,
    pub path: Option<String>,
    /// `dir` or `directory`; anything else is a file.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub size: Option<i64>,
    pub mtime: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Address {
    pub url: String,
    pub headers: Option<Pairs>,
}

/// It may come before the answer that names its `process_id`.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub enum Notification {
    #[serde(rename = "exec.output")]
    Output {
        process_id: Id,
        stream: String,
        data: String,
    },
    #[serde(rename = "exec.exit")]
    Exit { process_id: Id, exit_code: i32 },
    #[serde(rename = "pty.output")]
    Screen { process_id: Id, data_b64: String },
    #[serde(rename = "pty.exit")]
    Closed {
        process_id: Id,
        exit_code: Option<i32>,
    },
}

/// The `error` of an answer.
#[derive(Deserialize, JsonSchema)]
pub struct Fault {
    /// -32000 general, -32001 authentication, -32002 not found, -32003 unsupported, -32004 quota,
    /// -32005 timeout, -32006 bad parameter.
    pub code: i64,
    pub message: Option<String>,
    /// May have `sdk_code`, `suggestion` and `feature`.
    pub data: Option<Value>,
}

/// Parses a time given as Unix seconds or as text. Returns `None` if it cannot be parsed.
pub fn time(value: Option<&Value>) -> Option<Timestamp> {
    let value = value?;
    value
        .as_f64()
        .map(|seconds| Timestamp::from_millis((seconds * 1000.0) as i64))
        .or_else(|| Timestamp::deserialize(value).ok())
}

/// Returns the JSON Schema of one line of the protocol, sent by either side. Its `x-methods` member
/// pairs each request with its result.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let message = |members: Value| {
        let required: Vec<_> = members
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .collect();
        json!({"type": "object", "required": required, "properties": members})
    };
    let mut lines = Vec::new();
    let mut table = Map::new();
    let id = json!({"type": "integer"});
    for (name, feature, [params, result]) in methods(&mut generator) {
        lines.push(message(
            json!({"id": id, "method": {"const": name}, "params": params}),
        ));
        table.insert(
            name.into(),
            json!({"feature": feature.map(Feature::name), "params": params, "result": result}),
        );
    }
    lines.extend([
        message(json!({"id": id, "result": true})),
        message(json!({"id": id, "error": generator.subschema_for::<Fault>()})),
        message(json!({"method": {"const": "$/cancel"}, "params": message(json!({"id": id}))})),
        message(json!({"method": {"const": "log"}, "params": message(json!({"message": {"type": "string"}}))})),
        generator.subschema_for::<Notification>().into(),
    ]);
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "One line of EPP/1",
        "properties": {"jsonrpc": {"const": "2.0"}},
        "anyOf": lines,
        "x-methods": table,
        "$defs": generator.definitions(),
    })
}
