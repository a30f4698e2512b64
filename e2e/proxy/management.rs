//! A mock of Alibaba's two template APIs and of Container Registry's API. Like the real service, it
//! checks each signature and refuses a body with unknown fields. It "builds" a template by pulling
//! the image into the store of `abx serve`.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
};

use aws_lc_rs::{digest, hmac};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Request, Response, reply};
use crate::{
    Result,
    tier::{ACCESS_KEY_ID, ACCESS_KEY_SECRET, REGISTRY_PASSWORD},
};

/// The first label of each template API's host, and its version.
const OLD_API: (&str, &str) = ("fcsandbox", "2026-05-09");
const NEW_API: (&str, &str) = ("sandbox", "2026-08-20");
const TEAMS_ON_A_PAGE: usize = 10;
/// Each object of a body, and the fields that it may have.
const FIELDS: [(&str, &str); 9] = [
    ("", "name teamID runtimeConfig buildConfig"),
    (
        "runtimeConfig",
        "cpu memorySize diskSize internetAccess sandboxConfig",
    ),
    (
        "sandboxConfig",
        "image generation registryType acrInstanceId startCommand readyCommand registryConfig steps",
    ),
    ("registryConfig", "authConfig networkConfig"),
    ("authConfig", "userName password"),
    ("networkConfig", "vpcId vSwitchId securityGroupId"),
    ("buildConfig", "envdInject copy"),
    ("envdInject", "enabled"),
    (
        "copy",
        "enabled image registryType acrInstanceId registryConfig",
    ),
];

#[derive(Clone)]
pub struct Management {
    abx: PathBuf,
    server_home: PathBuf,
    /// The directory that has the registry's certificate.
    certificates: PathBuf,
    /// The account may use generation 2 on the old service.
    allowlisted: bool,
    templates: Arc<Mutex<BTreeMap<String, Value>>>,
}

impl Management {
    pub fn new(
        abx: PathBuf,
        server_home: PathBuf,
        certificates: PathBuf,
        allowlisted: bool,
    ) -> Self {
        Self {
            abx,
            server_home,
            certificates,
            allowlisted,
            templates: Arc::default(),
        }
    }

    /// Answers a request, or returns `None` if it is for some other API.
    pub fn answer(&self, request: &Request) -> Option<Result<Response>> {
        request.headers().get("x-acs-version")?;
        let header = |name: &str| {
            request
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let host = request
            .uri()
            .authority()
            .map_or(header("host"), |authority| authority.as_str());
        if !is_signed(request, host, header) {
            return Some(reply(
                400,
                &json!({"Code": "SignatureDoesNotMatch", "Message": "wrong signature", "RequestId": "r-0"}),
            ));
        }
        // Alibaba's SDK is pointed at the proxy's own address, and so names no product or region.
        let named = host
            .strip_suffix(".aliyuncs.com")
            .and_then(|host| host.split_once('.'));
        let version = header("x-acs-version");
        let is_misaddressed = named.is_some_and(|(product, _)| {
            ![OLD_API, NEW_API].contains(&(product, version)) && product != "cr"
        });
        if is_misaddressed {
            return Some(reply(
                404,
                &json!({"code": "InvalidVersion", "message": "no such API", "requestId": "r-0"}),
            ));
        }
        let region = named.map_or("cn-hangzhou", |(_, region)| region);
        let (status, mut body) = self
            .route(request, header("x-acs-action"), version, region)
            .unwrap_or_else(|(status, code)| (status, json!({"code": code, "message": "refused"})));
        body["requestId"] = "r-1".into();
        Some(reply(status, &body))
    }

    fn route(
        &self,
        request: &Request,
        action: &str,
        version: &str,
        region: &str,
    ) -> std::result::Result<(u16, Value), (u16, &'static str)> {
        const INVALID: (u16, &str) = (400, "InvalidParameter");
        let query = query(request);
        let body = serde_json::from_slice::<Value>(request.body()).unwrap_or_default();
        let path = request.uri().path();
        let route: Vec<_> = path
            .strip_prefix(&format!("/pop/{version}/"))
            .map_or(vec![path], |rest| rest.split('/').collect());
        let sandbox = &body["runtimeConfig"]["sandboxConfig"];
        let named_team = query
            .get("teamID")
            .map(String::as_str)
            .or(body["teamID"].as_str());
        // The API key belongs to this team, and would not see another's templates.
        let team = format!("team-{region}");
        if route[0] == "templates"
            && (named_team != Some(&team) || !(body.is_null() || is_strict("", &body)))
        {
            return Err(INVALID);
        }
        let known = |id: &str| self.templates.lock().unwrap().get(id).cloned();
        let reply = match (request.method().as_str(), &route[..], action) {
            ("GET", ["/tokens"], _) => {
                json!({"data": {"tempUserName": "cr_temp_user", "authorizationToken": REGISTRY_PASSWORD}})
            }
            ("POST", ["/"], "GetAuthorizationToken") if query.contains_key("InstanceId") => {
                json!({"TempUsername": "cr_temp_user", "AuthorizationToken": REGISTRY_PASSWORD, "IsSuccess": true})
            }
            ("GET", ["teams"], "ListTeams") => {
                let teams = teams_of(region);
                let number: usize = query
                    .get("pageNumber")
                    .map_or(Ok(1), |number| number.parse())
                    .or(Err(INVALID))?;
                json!({"teams": teams.chunks(TEAMS_ON_A_PAGE).nth(number - 1).unwrap_or_default(), "total": teams.len()})
            }
            ("GET", ["templates"], "ListTemplates") => {
                json!({"templates": self.templates.lock().unwrap().values().collect::<Vec<_>>()})
            }
            ("GET", ["templates", id], "GetTemplate") => {
                known(id).ok_or((404, "TemplateNotFound"))?
            }
            ("POST", ["templates"], "CreateTemplate") => {
                let id = format!("tpl-{}", body["name"].as_str().ok_or(INVALID)?);
                if sandbox["generation"] != 2
                    && (sandbox["startCommand"].is_string() || sandbox["readyCommand"].is_string())
                {
                    return Err(INVALID);
                }
                if sandbox["generation"] == 2 && version == OLD_API.1 && !self.allowlisted {
                    let message = "MicroSandbox runtime is not enabled for this account";
                    return Ok((403, json!({"code": "AccessDenied", "message": message})));
                }
                known(&id).map_or(Ok(()), |_| Err((409, "TemplateAlreadyExists")))?;
                self.build(
                    json!({"templateID": id, "name": body["name"], "status": {"state": "PENDING"}}),
                    &body,
                )
            }
            ("PUT", ["templates", id], "UpdateTemplate")
                if sandbox["generation"].is_null()
                    && sandbox["steps"].is_null()
                    && body["name"].is_null() =>
            {
                // The previous build's final status is reported until the new build has ended.
                self.build(known(id).ok_or((404, "TemplateNotFound"))?, &body)
            }
            _ => return Err(INVALID),
        };
        Ok((200, reply))
    }

    fn build(&self, mut template: Value, body: &Value) -> Value {
        let generations = [&template, body]
            .map(|from| from["runtimeConfig"]["sandboxConfig"]["generation"].as_i64());
        template["runtimeConfig"] = body["runtimeConfig"].clone();
        template["runtimeConfig"]["sandboxConfig"]["generation"] =
            generations[0].or(generations[1]).unwrap_or(1).into();
        let id = template["templateID"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let sandbox = &body["runtimeConfig"]["sandboxConfig"];
        let mut command = Command::new(&self.abx);
        command
            .args([
                "--provider",
                "local",
                "template",
                "from-image",
                "--name",
                &id,
            ])
            .args(sandbox["image"].as_str());
        for (option, field) in [
            ("--start-cmd", "/startCommand"),
            ("--ready-cmd", "/readyCommand"),
            ("--registry-username", "/registryConfig/authConfig/userName"),
            ("--registry-password", "/registryConfig/authConfig/password"),
        ] {
            command.args(
                sandbox
                    .pointer(field)
                    .and_then(Value::as_str)
                    .map(|value| format!("{option}={value}")),
            );
        }
        command
            .env_clear()
            .env("HOME", &self.server_home)
            .env("SSL_CERT_DIR", &self.certificates)
            .current_dir("/");
        command
            .env("HTTPS_PROXY", crate::world::DEAD_PROXY)
            .env("NO_PROXY", "127.0.0.1");
        self.templates
            .lock()
            .unwrap()
            .insert(id.clone(), template.clone());
        let templates = self.templates.clone();
        let accepted = json!({"templateID": id});
        std::thread::spawn(move || {
            let ran = command.output().expect("abx starts");
            let state = if ran.status.success() {
                "READY"
            } else {
                "ERROR"
            };
            let said = String::from_utf8_lossy(&ran.stderr);
            template["status"] = json!({"state": state, "finishedAt": abx::Timestamp::now(), "reason": {"message": said}});
            templates.lock().unwrap().insert(id, template);
        });
        accepted
    }
}

/// In cn-hangzhou the account has two teams, and the key's own is on the second page.
fn teams_of(region: &str) -> Vec<Value> {
    let own = json!({"teamID": format!("team-{region}"), "teamName": "builds", "status": "active"});
    if region != "cn-hangzhou" {
        return vec![own];
    }
    let other = json!({"teamID": "team-other", "teamName": "default", "status": "active"});
    let deleted = (1..TEAMS_ON_A_PAGE)
        .map(|number| json!({"teamID": format!("team-{number}"), "status": "deleting"}));
    [other].into_iter().chain(deleted).chain([own]).collect()
}

fn is_strict(name: &str, value: &Value) -> bool {
    match (FIELDS.iter().find(|(object, _)| *object == name), value) {
        (Some((_, fields)), Value::Object(members)) => members.iter().all(|(key, value)| {
            fields.split(' ').any(|field| field == key) && is_strict(key, value)
        }),
        (object, value) => object.is_none() && !value.is_null() && !value.is_object(),
    }
}

fn query(request: &Request) -> BTreeMap<String, String> {
    serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).unwrap_or_default()
}

/// Verifies a request's signature. This shares no code with abx's signer, and a scenario checks
/// that it accepts Alibaba's own SDK.
fn is_signed<'a>(request: &'a Request, host: &'a str, header: impl Fn(&str) -> &'a str) -> bool {
    let sha = |bytes: &[u8]| hex::encode(digest::digest(&digest::SHA256, bytes).as_ref());
    let mac = |algorithm, text: String| {
        hmac::sign(
            &hmac::Key::new(algorithm, ACCESS_KEY_SECRET.as_bytes()),
            text.as_bytes(),
        )
    };
    let mut own: Vec<_> = request
        .headers()
        .keys()
        .map(|name| name.as_str())
        .filter(|name| name.starts_with("x-acs-"))
        .collect();
    own.sort_unstable();
    let lines = |names: &[&str]| {
        names
            .iter()
            .map(|name| {
                format!(
                    "{name}:{}\n",
                    if *name == "host" { host } else { header(name) }
                )
            })
            .collect::<String>()
    };
    let method = request.method();
    let path = request.uri().path();
    let given = header("authorization");
    if path == "/tokens" {
        let text = format!(
            "{method}\n{}\n\n{}\n{}\n{}{path}",
            header("accept"),
            header("content-type"),
            header("date"),
            lines(&own)
        );
        return given
            == format!(
                "acs {ACCESS_KEY_ID}:{}",
                BASE64_STANDARD.encode(mac(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, text))
            );
    }
    let listed = given
        .split(',')
        .find_map(|part| part.strip_prefix("SignedHeaders="))
        .unwrap_or_default();
    let names: Vec<_> = listed.split(';').collect();
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let pairs: Vec<_> = query(request)
        .iter()
        .map(|(name, value)| format!("{name}={}", value.bytes().map(escape).collect::<String>()))
        .collect();
    let canonical = format!(
        "{method}\n{path}\n{}\n{}\n{listed}\n{}",
        pairs.join("&"),
        lines(&names),
        sha(request.body())
    );
    let signature = hex::encode(
        mac(
            hmac::HMAC_SHA256,
            format!("ACS3-HMAC-SHA256\n{}", sha(canonical.as_bytes())),
        )
        .as_ref(),
    );
    own.iter().chain(&["host"]).all(|name| names.contains(name))
        && given
            == format!(
                "ACS3-HMAC-SHA256 Credential={ACCESS_KEY_ID},SignedHeaders={listed},Signature={signature}"
            )
}
