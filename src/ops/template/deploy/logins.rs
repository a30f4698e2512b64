//! The registry logins that Docker and Podman have stored. `from-image` reads them, and `deploy`
//! works on a private copy, so that its temporary login never replaces one of the user's own.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::acr::Login;
use crate::{
    base::{Secret, messages},
    formats::text_file,
    os::child,
};

/// Docker keeps Docker Hub's login under this address.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// A helper may be waiting for the person to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(Into::into)
}

fn docker_directory() -> PathBuf {
    variable("DOCKER_CONFIG").unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".docker"))
}

/// The files that may hold logins, in the order in which Podman searches them.
fn login_files() -> Vec<PathBuf> {
    let config = variable("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
    #[cfg(target_os = "linux")]
    let without_session = Some(
        format!(
            "/run/containers/{}/auth.json",
            rustix::process::getuid().as_raw()
        )
        .into(),
    );
    #[cfg(not(target_os = "linux"))]
    let without_session = None;
    let in_session = variable("XDG_RUNTIME_DIR").map(|folder| folder.join("containers/auth.json"));
    let files = [
        variable("REGISTRY_AUTH_FILE")
            .or(in_session)
            .or(without_session),
        config.map(|folder| folder.join("containers/auth.json")),
        Some(docker_directory().join("config.json")),
    ];
    files
        .into_iter()
        .flatten()
        .filter(|file| file.exists())
        .collect()
}

/// A file that is missing reads as empty. The error never quotes the file, which holds passwords.
fn read(file: &Path) -> Result<Map<String, Value>, String> {
    let text = text_file::read(file).map_err(|cause| format!("{}: {cause}", file.display()))?;
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
        return Ok(Map::new());
    };
    serde_json::from_str(&text).map_err(|cause| {
        format!(
            "{}: {}",
            file.display(),
            messages::unexpected_json(cause.line(), cause.column())
        )
    })
}

/// The registry that a key of `auths` or `credHelpers` stands for. Old keys are URLs.
fn registry_of(key: &str) -> &str {
    let host = key
        .split_once("://")
        .map_or(key, |(_, rest)| rest.split('/').next().unwrap_or(rest));
    if ["index.docker.io", "registry-1.docker.io"].contains(&host) {
        "docker.io"
    } else {
        host
    }
}

fn entry_for<'a>(config: &'a Map<String, Value>, table: &str, registry: &str) -> Option<&'a Value> {
    config
        .get(table)?
        .as_object()?
        .iter()
        .find(|(key, _)| registry_of(key) == registry)
        .map(|(_, entry)| entry)
}

/// Finds the stored login for a registry, in a file or through the credential helper that it names.
pub async fn find(registry: &str) -> Result<Option<Login>, String> {
    let registry = registry_of(registry);
    for file in login_files() {
        let config = read(&file)?;
        let helper = entry_for(&config, "credHelpers", registry)
            .or(config.get("credsStore"))
            .and_then(Value::as_str);
        let login = match helper.filter(|name| !name.is_empty()) {
            Some(helper) => {
                ask_helper(
                    helper,
                    if registry == "docker.io" {
                        DOCKER_HUB
                    } else {
                        registry
                    },
                )
                .await?
            }
            None => entry_for(&config, "auths", registry)
                .map(decode)
                .transpose()?
                .flatten(),
        };
        if login.is_some() {
            return Ok(login);
        }
    }
    Ok(None)
}

fn decode(entry: &Value) -> Result<Option<Login>, String> {
    if entry["identitytoken"]
        .as_str()
        .is_some_and(|token| !token.is_empty())
    {
        return Err(messages::identity_token());
    }
    let pair = entry["auth"]
        .as_str()
        .and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    let pair = pair.as_deref().and_then(|pair| pair.split_once(':'));
    let pair = pair.or(entry["username"].as_str().zip(entry["password"].as_str()));
    Ok(pair.map(|(user, password)| Login {
        user: user.into(),
        password: Secret::new(password),
    }))
}

async fn ask_helper(helper: &str, server: &str) -> Result<Option<Login>, String> {
    let program = format!("docker-credential-{helper}");
    let mut command = Command::new(&program);
    command
        .arg("get")
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut reply = String::new();
    let ran = tokio::time::timeout(
        HELPER_TIMEOUT,
        child::run(command, Some(server), |line| reply += line),
    )
    .await;
    let ran = ran.map_err(|_| {
        format!(
            "{program}: {}",
            messages::no_answer_in(HELPER_TIMEOUT.as_secs())
        )
    })?;
    let status = ran.map_err(|cause| format!("{program}: {cause}"))?.status;
    if !status.success() {
        // Helpers share this wording.
        return if reply.contains("credentials not found") {
            Ok(None)
        } else {
            Err(format!("{program}: {status}"))
        };
    }
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    match reply["Username"].as_str().zip(reply["Secret"].as_str()) {
        Some(("<token>", _)) => Err(messages::identity_token()),
        Some((user, password)) if !password.is_empty() => Ok(Some(Login {
            user: user.into(),
            password: Secret::new(password),
        })),
        _ => Ok(None),
    }
}

/// A copy of the user's Docker and Podman settings, in which one registry's login is a plain
/// entry of a file. The other logins stay, since a build may pull private base images.
pub struct PrivateLogins {
    directory: tempfile::TempDir,
}

impl PrivateLogins {
    pub fn new(registry: &str) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix("abx-login-").tempdir()?;
        let original = docker_directory();

        // The engines themselves report a file that cannot be read, and go on without it.
        let mut docker = read(&original.join("config.json")).unwrap_or_default();
        forget(&mut docker, registry);
        // `credsStore` would take our login too, so it is kept only for the registries that it has now.
        if let Some(store) = docker.remove("credsStore").filter(|store| store != "") {
            for other in table(&mut docker, "auths").clone().keys() {
                table(&mut docker, "credHelpers")
                    .entry(other)
                    .or_insert(store.clone());
            }
        }
        // With no entry at all, Docker would choose the system's keychain by itself.
        table(&mut docker, "auths").insert(registry.into(), json!({}));
        let plugins = docker
            .get("cliPluginsExtraDirs")
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default();
        let plugins = plugins
            .into_iter()
            .chain([original.join("cli-plugins").to_string_lossy().into()]);
        docker.insert("cliPluginsExtraDirs".into(), plugins.collect());
        fs::write(
            directory.path().join("config.json"),
            json!(docker).to_string(),
        )?;
        copy_tree(
            &original.join("contexts"),
            &directory.path().join("contexts"),
        )?;

        let mut podman = Map::new();
        for mut config in login_files()
            .iter()
            .rev()
            .filter_map(|file| read(file).ok())
        {
            for name in ["auths", "credHelpers"] {
                table(&mut podman, name).append(table(&mut config, name));
            }
        }
        forget(&mut podman, registry);
        fs::write(
            directory.path().join("auth.json"),
            json!(podman).to_string(),
        )?;
        Ok(Self { directory })
    }

    /// Points a command of either engine at the copy.
    pub fn apply(&self, command: &mut Command) {
        let original = docker_directory();
        command.env("DOCKER_CONFIG", self.directory.path());
        command.env(
            "REGISTRY_AUTH_FILE",
            self.directory.path().join("auth.json"),
        );
        // Docker would look for its builders and its TLS keys in the copy.
        command.env(
            "BUILDX_CONFIG",
            variable("BUILDX_CONFIG").unwrap_or_else(|| original.join("buildx")),
        );
        if variable("DOCKER_CERT_PATH").is_none()
            && variable("DOCKER_TLS_VERIFY")
                .or(variable("DOCKER_TLS"))
                .is_some()
        {
            command.env("DOCKER_CERT_PATH", original);
        }
    }
}

fn table<'a>(config: &'a mut Map<String, Value>, name: &str) -> &'a mut Map<String, Value> {
    let entry = config.entry(name).or_insert(Value::Null);
    if !entry.is_object() {
        *entry = json!({});
    }
    entry.as_object_mut().expect("it was just made an object")
}

/// Removes a registry's entries, among them Podman's for single repositories.
fn forget(config: &mut Map<String, Value>, registry: &str) {
    for name in ["auths", "credHelpers"] {
        table(config, name).retain(|key, _| registry_of(key).split('/').next() != Some(registry));
    }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(from)
        .follow_links(true)
        .into_iter()
        .flatten()
    {
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?
        } else {
            _ = fs::copy(entry.path(), target)?
        }
    }
    Ok(())
}
