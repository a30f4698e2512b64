//! Reads the registry logins that Docker and Podman have stored. `from-image` pulls with them.
//! `deploy` works on a private copy, so that its temporary login never replaces one of the user's
//! own.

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
/// The time limit for a credential helper. It is long because the helper may be waiting for the
/// user to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);

/// Returns an environment variable as a path, or `None` if it is unset or empty.
fn env_path(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(Into::into)
}

fn docker_directory() -> PathBuf {
    env_path("DOCKER_CONFIG").unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".docker"))
}

/// Returns the existing files that may hold logins, in the order in which Podman searches them.
fn login_files() -> Vec<PathBuf> {
    let config = env_path("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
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
    let in_session = env_path("XDG_RUNTIME_DIR").map(|folder| folder.join("containers/auth.json"));
    let files = [
        env_path("REGISTRY_AUTH_FILE")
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

/// Parses a JSON configuration file, treating a missing one as empty. The error never quotes the
/// file's content, which includes passwords.
fn read_config(file: &Path) -> Result<Map<String, Value>, String> {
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

/// Returns the registry that a key of `auths` or `credHelpers` refers to. Old keys are URLs, and
/// Docker Hub has several host names.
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
        let config = read_config(&file)?;
        let helper = entry_for(&config, "credHelpers", registry)
            .or(config.get("credsStore"))
            .and_then(Value::as_str);
        let login = match helper.filter(|name| !name.is_empty()) {
            Some(helper) => {
                run_credential_helper(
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
                .map(decode_auth)
                .transpose()?
                .flatten(),
        };
        if login.is_some() {
            return Ok(login);
        }
    }
    Ok(None)
}

/// Extracts the login from an entry of `auths`. An identity token is an error, because abx can use
/// only a user name and password.
fn decode_auth(entry: &Value) -> Result<Option<Login>, String> {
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

/// Asks the program `docker-credential-<helper>` for the login of `server`.
async fn run_credential_helper(helper: &str, server: &str) -> Result<Option<Login>, String> {
    let program = format!("docker-credential-{helper}");
    let mut command = Command::new(&program);
    command
        .arg("get")
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut reply = String::new();
    let finished = tokio::time::timeout(
        HELPER_TIMEOUT,
        child::run(command, Some(server), |line| reply += line),
    )
    .await;
    let finished = finished.map_err(|_| {
        format!(
            "{program}: {}",
            messages::no_answer_in(HELPER_TIMEOUT.as_secs())
        )
    })?;
    let status = finished
        .map_err(|cause| format!("{program}: {cause}"))?
        .status;
    if !status.success() {
        // All credential helpers use this wording when they have no login for the server.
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
    /// Creates the copy in a private temporary directory, leaving out any existing login for
    /// `registry`.
    pub fn new(registry: &str) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix("abx-login-").tempdir()?;
        let original = docker_directory();

        // Treat an unreadable file as empty. The engines also report such a file and go on without
        // it.
        let mut docker = read_config(&original.join("config.json")).unwrap_or_default();
        remove_registry(&mut docker, registry);
        // `credsStore` would save abx's temporary login too. Replace it with a `credHelpers` entry
        // for each registry that it already serves.
        if let Some(store) = docker.remove("credsStore").filter(|store| store != "") {
            for other in table(&mut docker, "auths").clone().keys() {
                table(&mut docker, "credHelpers")
                    .entry(other)
                    .or_insert(store.clone());
            }
        }
        // Add an empty entry, because with none Docker would default to the system's keychain.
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
            .filter_map(|file| read_config(file).ok())
        {
            for name in ["auths", "credHelpers"] {
                table(&mut podman, name).append(table(&mut config, name));
            }
        }
        remove_registry(&mut podman, registry);
        fs::write(
            directory.path().join("auth.json"),
            json!(podman).to_string(),
        )?;
        Ok(Self { directory })
    }

    /// Sets the environment of a Docker or Podman command so that it uses the copy.
    pub fn apply(&self, command: &mut Command) {
        let original = docker_directory();
        command.env("DOCKER_CONFIG", self.directory.path());
        command.env(
            "REGISTRY_AUTH_FILE",
            self.directory.path().join("auth.json"),
        );
        // Point Docker back at its builders and TLS keys, which it would otherwise look for in the
        // copy.
        command.env(
            "BUILDX_CONFIG",
            env_path("BUILDX_CONFIG").unwrap_or_else(|| original.join("buildx")),
        );
        if env_path("DOCKER_CERT_PATH").is_none()
            && env_path("DOCKER_TLS_VERIFY")
                .or(env_path("DOCKER_TLS"))
                .is_some()
        {
            command.env("DOCKER_CERT_PATH", original);
        }
    }
}

/// Returns the JSON object under `name`, creating it if the entry is missing or is not an object.
fn table<'a>(config: &'a mut Map<String, Value>, name: &str) -> &'a mut Map<String, Value> {
    let entry = config.entry(name).or_insert(Value::Null);
    if !entry.is_object() {
        *entry = json!({});
    }
    entry.as_object_mut().expect("it was just made an object")
}

/// Removes a registry's entries, including Podman's entries for individual repositories.
fn remove_registry(config: &mut Map<String, Value>, registry: &str) {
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
