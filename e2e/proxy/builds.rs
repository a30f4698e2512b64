//! Gives canned replies on E2B's routes for building and sharing templates, as a cloud
//! would. Nothing is built, so tests of these commands check the requests.

use serde_json::json;

use super::{Request, Response, reply};
use crate::Result;

/// Answers a request, or returns `None` if it is for some other API.
pub fn answer(request: &Request) -> Option<Result<Response>> {
    let route: Vec<_> = request.uri().path().split('/').skip(1).collect();
    Some(match (request.method().as_str(), &route[..]) {
        ("POST", ["v3", "templates"]) => reply(
            202,
            &json!({"templateID": "t1", "buildID": "b1", "tags": [], "public": false, "names": [], "aliases": []}),
        ),
        ("GET", ["templates", "t1", "files", hash]) => {
            let host = request.headers().get("host")?.to_str().ok()?;
            reply(
                201,
                &json!({"present": false, "url": format!("http://{host}/storage/{hash}")}),
            )
        }
        ("PUT", ["storage", _]) if request.headers().contains_key("content-length") => {
            reply(200, &json!({}))
        }
        ("POST", ["v2", "templates", "t1", "builds", "b1"]) => reply(202, &json!({})),
        ("GET", ["templates", "t1", "builds", "b1", "status"]) => {
            let line = |message| {
                vec![
                    json!({"timestamp": "2026-01-02T03:04:05Z", "level": "info", "message": message}),
                ]
            };
            let (status, entries) = match request.uri().query() {
                Some("logsOffset=0") => ("building", line("first step")),
                Some("logsOffset=1") => ("ready", line("last step")),
                _ => ("ready", Vec::new()),
            };
            reply(
                200,
                &json!({"templateID": "t1", "buildID": "b1", "status": status, "logs": [], "logEntries": entries}),
            )
        }
        ("PATCH", ["v2", "templates", "t1"]) => reply(200, &json!({"names": ["acme/one"]})),
        ("PATCH", ["v2", "templates", _]) => {
            reply(404, &json!({"code": 404, "message": "no such template"}))
        }
        _ => return None,
    })
}
