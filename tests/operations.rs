//! Makes `docs/e2b-api.md`, the table of E2B's operations, and fails while that page is stale. The
//! commands come from the spec, and "served" from the answers of a running `abx serve`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    time::Duration,
};

use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use crate::{
    codegen::{api, spec},
    package,
};

const KEY: &str = "made-up-key";
const NOT_IMPLEMENTED: &str = "501";
const INTRODUCTION: &str = "\
# E2B's API in abx

<!-- Generated from spec/api/e2b-operations.yaml by `ABX_UPDATE=1 cargo test --test suite`. -->

These are all the operations of E2B's platform API that take an API key. *Served* says whether
[`abx serve`](concepts/serve.md) answers the route with the `local` provider; the others get 501. A command works on any provider that
has its route. † marks a route that only the newest SDKs describe.
";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operation {
    does: String,
    #[serde(default)]
    in_rust: Vec<String>,
    prefer: Option<String>,
    #[serde(default)]
    sdk_only: bool,
}

/// `abx serve` with the local provider, in an empty home.
struct Server {
    process: Child,
    address: String,
    _home: tempfile::TempDir,
}

impl Server {
    fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut process = Command::new(env!("CARGO_BIN_EXE_abx"))
            .args([
                "-q",
                "--provider",
                "local",
                "serve",
                "--port",
                "0",
                "--api-key",
                KEY,
            ])
            .env_clear()
            .env("HOME", home.path())
            .current_dir(&home)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut exports = String::new();
        BufReader::new(process.stdout.take().unwrap())
            .read_line(&mut exports)
            .unwrap();
        let address = exports.trim().rsplit("http://").next().unwrap().into();
        Self {
            process,
            address,
            _home: home,
        }
    }

    /// Sends an empty request about things that do not exist. A route that is served answers that
    /// too, if only with 400 or 404.
    fn serves(&self, route: &str) -> bool {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        let line = with_parameters(route, "absent");
        let request = format!("{line} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {KEY}\r\n\r\n");
        connection.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        BufReader::new(connection).read_line(&mut reply).unwrap();
        let status = reply.split(' ').nth(1).unwrap();
        assert!(!["401", "405", "500"].contains(&status), "{route}: {reply}");
        status != NOT_IMPLEMENTED
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Replaces each `{parameter}` of a route.
fn with_parameters(route: &str, value: &str) -> String {
    Regex::new(r"\{\w+\}")
        .unwrap()
        .replace_all(route, value)
        .into()
}

/// Returns each route that abx's client has, without the names of its parameters, and the commands
/// that the spec binds to it.
fn bound_commands() -> BTreeMap<String, BTreeSet<String>> {
    let mut commands_by_id = BTreeMap::<_, BTreeSet<_>>::new();
    for command in spec::command_files(package())
        .unwrap()
        .iter()
        .flat_map(|file| &file.commands)
    {
        let calls = command.variants.iter().flat_map(|action| {
            std::iter::successors(action.call.as_ref(), |call| {
                call.otherwise.as_ref().map(|otherwise| &otherwise.call)
            })
        });
        for id in calls.filter_map(|call| call.operation.strip_prefix("platform.")) {
            commands_by_id
                .entry(id.to_owned())
                .or_default()
                .insert(command.command.clone());
        }
    }
    let document = api::document(package(), api::PLATFORM).unwrap();
    let routes = document.operations().map(|(path, method, operation)| {
        let route = with_parameters(&format!("{} {path}", method.to_uppercase()), "{}");
        let commands = commands_by_id.remove(operation.operation_id.as_ref().unwrap());
        (route, commands.unwrap_or_default())
    });
    routes.collect()
}

fn page() -> String {
    let areas: IndexMap<String, IndexMap<String, Operation>> =
        spec::read(package(), "spec/api/e2b-operations.yaml").unwrap();
    let mut bound = bound_commands();
    let server = Server::start();
    let mut page = INTRODUCTION.to_owned();
    for (area, operations) in &areas {
        page += &format!(
            "\n## {area}\n\n| Operation | Route | Served | Command |\n|---|---|---|---|\n"
        );
        for (route, operation) in operations {
            let in_yaml = bound.remove(&with_parameters(route, "{}"));
            for name in &operation.in_rust {
                let exists = abx::cli::tree::COMMANDS
                    .iter()
                    .any(|command| command.path == name);
                assert!(exists && in_yaml.is_some(), "{name} cannot call {route}");
            }
            let commands = in_yaml.iter().flatten().chain(&operation.in_rust);
            let commands: Vec<_> = commands.map(|name| format!("`{name}`")).collect();
            let commands = match &operation.prefer {
                _ if !commands.is_empty() => commands.join(", "),
                Some(other) => format!("Those of `{other}`"),
                None => "None".into(),
            };
            let mark = if operation.sdk_only { " †" } else { "" };
            let served = if server.serves(route) { "Yes" } else { "No" };
            page += &format!(
                "| {} | `{route}`{mark} | {served} | {commands} |\n",
                operation.does
            );
        }
    }
    bound.retain(|_, commands| !commands.is_empty());
    assert!(bound.is_empty(), "the list lacks {bound:?}");
    page
}

#[test]
fn the_table_of_operations_is_current() {
    let path = package().join("docs/e2b-api.md");
    let wanted = page();
    if std::env::var_os("ABX_UPDATE").is_some() {
        fs::write(&path, &wanted).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|found| found == wanted),
        "run `ABX_UPDATE=1 cargo test --test suite` to refresh docs/e2b-api.md"
    );
}
