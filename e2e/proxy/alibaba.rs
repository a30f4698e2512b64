//! Makes `abx serve` behave like Alibaba Cloud's platform API, by rewriting requests and replies
//! where that is known to differ from E2B's. Each deviation has a self-test in
//! `scenarios/alibaba-profile.yaml`.

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{DOMAINS, Request, Response, SUCCESSOR_LABEL, alibaba_envd, edit_json, forward, reply};
use crate::Result;

pub const ID_PREFIX: &str = "sbx-";
const LONGEST_LIFE: i64 = 604_800;
const TEAM: &str = "team/";
const LARGEST_REQUEST: usize = 32 << 20;
/// How long a new sandbox is missing from the list.
const LIST_LAG: Duration = Duration::from_millis(1200);
/// How many of its first requests a new sandbox's envd answers with 502.
const UNREADY_REQUESTS: u32 = 2;

pub struct Profile {
    allowlisted: bool,
    /// A counter that rotates errors through the shapes in which the service is known to send them.
    pub turn: AtomicUsize,
    /// The sandboxes whose next description says that a snapshot is being taken.
    just_snapshotted: Mutex<HashSet<String>>,
    /// When each sandbox of this step was created, by its id with the prefix.
    created: Mutex<HashMap<String, Instant>>,
    /// How many more 502s each new sandbox gives, by the same id.
    unready: Mutex<HashMap<String, u32>>,
}

impl Profile {
    pub fn new(allowlisted: bool) -> Self {
        Self {
            allowlisted,
            turn: 0.into(),
            just_snapshotted: Mutex::default(),
            created: Mutex::default(),
            unready: Mutex::default(),
        }
    }

    /// Lists every sandbox from now on, as if time had passed. The list thus lags within a step only.
    pub fn catch_up(&self) {
        self.created.lock().unwrap().clear();
    }

    pub async fn answer(
        &self,
        upstream: SocketAddr,
        carried_unary: &AtomicBool,
        request: Request,
    ) -> Result<Response> {
        let host = request
            .uri()
            .host()
            .or_else(|| request.headers().get("host")?.to_str().ok())
            .unwrap_or_default();
        let is_successor = host.contains(SUCCESSOR_LABEL);
        let label = DOMAINS
            .iter()
            .find_map(|domain| host.strip_suffix(domain))
            .unwrap_or_default();
        let label = label.trim_end_matches('.').to_owned();
        if request.body().len() > LARGEST_REQUEST {
            return reply(
                400,
                &json!({"Code": "EntityTooLarge", "Message": "payload size exceeds the limit"}),
            );
        }
        match label.split_once(&format!("-{ID_PREFIX}")) {
            Some((_, id)) if self.is_unready(id) => refuse(502, "bad gateway"),
            Some((port, id)) => {
                alibaba_envd::answer(self, upstream, carried_unary, (id, port), request).await
            }
            None if label == "api" => self.control_plane(upstream, is_successor, request).await,
            None => refuse(404, "no such host"),
        }
    }

    fn is_unready(&self, id: &str) -> bool {
        let mut unready = self.unready.lock().unwrap();
        let left = unready
            .get_mut(&format!("{ID_PREFIX}{id}"))
            .filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }

    fn note_created(&self, sandbox: &Value) {
        if let Some(id) = sandbox["sandboxID"].as_str() {
            self.created
                .lock()
                .unwrap()
                .insert(id.into(), Instant::now());
            self.unready
                .lock()
                .unwrap()
                .insert(id.into(), UNREADY_REQUESTS);
        }
    }

    async fn control_plane(
        &self,
        upstream: SocketAddr,
        is_successor: bool,
        request: Request,
    ) -> Result<Response> {
        let (mut head, body) = request.into_parts();
        let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let method = head.method.to_string();
        let path = head.uri.path().to_owned();
        let route: Vec<_> = path.split('/').skip(1).collect();
        if let Some(canned) = self.canned(&method, &route, &body, is_successor) {
            return canned;
        }
        if let Some(seconds) = body["timeout"].as_i64() {
            body["timeout"] = if seconds == 0 {
                300
            } else {
                seconds.clamp(60, LONGEST_LIFE)
            }
            .into();
        }
        // The service ignores the fields that are abx's own.
        let network = if method == "PUT" {
            Some(&mut body)
        } else {
            body.get_mut("network")
        };
        if let Some(Value::Object(network)) = network {
            network.retain(|key, _| !key.starts_with("abx"));
        }
        head.uri = head
            .uri
            .to_string()
            .replace(ID_PREFIX, "")
            .replace(&TEAM.replace('/', "%2F"), "")
            .parse()?;
        let response = forward(
            upstream,
            Request::from_parts(
                head,
                if body.is_null() {
                    String::new()
                } else {
                    body.to_string()
                }
                .into(),
            ),
        )
        .await?;
        let succeeded = response.status().is_success();
        edit_json(response, |value| {
            // Generation 2 is the successor's default, and reports a later envd.
            let envd_version = if is_successor { "0.6.2" } else { "0.5.2" };
            match &mut *value {
                Value::Array(entries) => entries
                    .iter_mut()
                    .for_each(|entry| rewrite(entry, envd_version)),
                entry => rewrite(entry, envd_version),
            }
            if succeeded {
                self.adjust(&method, &route, value);
            }
        })
        .await
    }

    fn canned(
        &self,
        method: &str,
        route: &[&str],
        body: &Value,
        is_successor: bool,
    ) -> Option<Result<Response>> {
        const NO_PAUSE: &str = "pauseSession is not enabled for this function";
        let lacks_access = !self.allowlisted;
        let timeout = body["timeout"].as_i64();
        Some(match (method, route) {
            ("POST", ["v2", "sandboxes", ..])
            | (
                _,
                [
                    "volumes" | "secrets" | "teams" | "api-keys" | "access-tokens",
                    ..,
                ],
            )
            | (_, ["sandboxes", _, "network", "log"]) => refuse(404, "not found"),
            (_, ["sandboxes", id, ..]) if !id.starts_with(ID_PREFIX) => {
                refuse(404, "sandbox not found")
            }
            ("POST", ["sandboxes"])
                if body["autoPause"] == true && (lacks_access || timeout < Some(600)) =>
            {
                refuse(
                    400,
                    "enableAutoPause requires snapshot feature to be enabled for this function",
                )
            }
            ("POST", ["sandboxes", _, "timeout"]) if timeout <= Some(0) => {
                refuse(400, "timeout must be positive")
            }
            ("POST", ["sandboxes", _, "pause"]) if lacks_access && !is_successor => {
                match self.turn.fetch_add(1, Relaxed) % 2 {
                    0 => refuse(403, NO_PAUSE),
                    _ => refuse(400, &format!("code: 403, {NO_PAUSE}")),
                }
            }
            ("POST", ["sandboxes", _, "snapshots" | "fork"]) | ("GET", ["snapshots"])
                if lacks_access =>
            {
                refuse(400, "sandbox runtime does not support snapshot")
            }
            ("PUT", ["sandboxes", _, "network"]) if body.get("rules").is_some() => {
                refuse(400, "rules are not supported")
            }
            ("GET", ["templates"]) => reply(
                200,
                &json!([{"templateID": "base", "aliases": ["base"], "buildStatus": "ready"}]),
            ),
            _ => return None,
        })
    }

    fn adjust(&self, method: &str, route: &[&str], value: &mut Value) {
        match (method, route) {
            ("POST", ["sandboxes"]) => self.note_created(value),
            ("POST", ["sandboxes", _, "fork"]) => {
                value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .for_each(|copy| self.note_created(&copy["sandbox"]));
            }
            ("GET", ["sandboxes"] | ["v2", "sandboxes"]) => {
                let Value::Array(sandboxes) = value else {
                    return;
                };
                let created = self.created.lock().unwrap();
                let age =
                    |sandbox: &Value| Some(created.get(sandbox["sandboxID"].as_str()?)?.elapsed());
                sandboxes.retain(|sandbox| age(sandbox).is_none_or(|age| age > LIST_LAG));
            }
            ("GET", ["sandboxes", id]) => {
                (value["accountID"], value["userID"]) = ("1".into(), "1".into());
                if self.just_snapshotted.lock().unwrap().remove(*id) {
                    value["state"] = "snapshotting".into();
                }
            }
            ("POST", ["sandboxes", id, "snapshots"]) => {
                _ = self.just_snapshotted.lock().unwrap().insert(id.to_string())
            }
            ("GET", ["sandboxes", _, "logs"]) => *value = json!({"logs": [], "logEntries": []}),
            ("GET", ["sandboxes", _, "metrics"]) => {
                let Value::Array(samples) = value else { return };
                let first = samples
                    .first()
                    .and_then(|sample| sample["timestampUnix"].as_i64())
                    .unwrap_or_default();
                samples.dedup_by_key(|sample| {
                    sample["timestampUnix"]
                        .as_i64()
                        .map(|seconds| (seconds - first) / 60)
                });
                samples.iter_mut().for_each(|sample| {
                    (sample["diskUsed"], sample["diskTotal"]) = (0.into(), 0.into())
                });
            }
            _ => {}
        }
    }
}

/// Rewrites the fields that all of the service's objects have into Alibaba's form.
fn rewrite(entry: &mut Value, envd_version: &str) {
    let Some(members) = entry.as_object_mut() else {
        return;
    };
    members.retain(|key, _| {
        ![
            "abx",
            "abxEnvd",
            "domain",
            "volumeMounts",
            "allowInternetAccess",
            "expiresAt",
            "pausedRetentionSeconds",
        ]
        .contains(&key.as_str())
    });
    for (key, value) in members {
        match (key.as_str(), &mut *value) {
            ("sandboxID", Value::String(id)) => id.insert_str(0, ID_PREFIX),
            ("envdVersion", _) => *value = envd_version.into(),
            ("clientID", _) => *value = "fc".into(),
            ("sandbox", _) => rewrite(value, envd_version),
            ("names", Value::Array(names)) => {
                names.iter_mut().for_each(|name| {
                    *name = format!("{TEAM}{}:default", name.as_str().unwrap_or_default()).into()
                });
            }
            _ => {}
        }
    }
}

fn refuse(status: u16, message: &str) -> Result<Response> {
    reply(status, &json!({"code": status, "message": message}))
}
