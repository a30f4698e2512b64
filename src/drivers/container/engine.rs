//! Finds the container engine as the Docker CLI does, and turns its failures into abx's errors. The
//! engine is Docker, or anything else that serves the Engine API, such as Podman.

use std::{collections::HashMap, ops::Deref, path::PathBuf, time::Duration};

use bollard::{Docker, errors::Error as ApiError};

use crate::base::{Error, Result, error, messages};

/// How long the engine may take over a request that moves no image.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long it may take to start or to finish building, loading or committing an image.
pub const IMAGE_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// A client of the engine. It connects anew for each request.
#[derive(Clone)]
pub struct Engine {
    client: Docker,
    /// A value of `DOCKER_HOST`.
    pub address: String,
}

impl Deref for Engine {
    type Target = Docker;

    fn deref(&self) -> &Docker {
        &self.client
    }
}

impl Engine {
    /// Takes the engine of `DOCKER_HOST`, else of the current context, else at a usual place.
    pub fn find() -> Result<Self> {
        let chosen = bollard::context::resolve_host("");
        let address = match chosen.map_err(error::engine_context_unusable)? {
            address if address.is_empty() => usual_address()?,
            address => address,
        };
        let is_tcp = address.starts_with("tcp://");
        // Plain HTTP would send a sandbox's variables and files to a server that nobody has verified.
        let wants_tls = ["DOCKER_TLS_VERIFY", "DOCKER_TLS"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
        if is_tcp && wants_tls {
            return Err(error::engine_address_unsupported(address));
        }
        match Docker::connect_with_host(&address) {
            Ok(client) => Ok(Self {
                client: client.with_timeout(REQUEST_TIMEOUT),
                address,
            }),
            Err(ApiError::UnsupportedURISchemeError { .. }) => {
                Err(error::engine_address_unsupported(address))
            }
            Err(cause) => Err(error::engine_unreachable(address, cause)),
        }
    }

    /// Returns a client for the requests that move an image.
    pub fn for_images(&self) -> Docker {
        self.client.clone().with_timeout(IMAGE_TIMEOUT)
    }

    /// Asks the engine for its version, and returns a sentence that names it.
    pub async fn describe(&self) -> Result<String> {
        let client = self.client.clone().with_timeout(PROBE_TIMEOUT);
        let version = client.version().await.map_err(self.error())?;
        let components = version.components.unwrap_or_default();
        let is_podman = components.iter().any(|part| part.name.contains("Podman"));
        Ok(messages::engine_answers(
            if is_podman { "Podman" } else { "Docker" },
            version.version.unwrap_or_default(),
            &self.address,
        ))
    }

    /// Returns whether the engine sees this machine's files, as far as its address tells.
    pub fn is_on_this_machine(&self) -> bool {
        let url = reqwest::Url::parse(&self.address);
        url.is_ok_and(|url| {
            ["unix", "npipe"].contains(&url.scheme())
                || matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
        })
    }

    /// Returns the sockets through which a sandbox could control an engine.
    pub fn sockets(&self) -> Vec<PathBuf> {
        let own = self.address.strip_prefix("unix://").map(PathBuf::from);
        own.into_iter().chain(usual_sockets()).collect()
    }

    /// Returns a function for `map_err`.
    pub fn error(&self) -> impl Fn(ApiError) -> Error {
        |cause| match cause {
            ApiError::DockerResponseServerError { message, .. }
            | ApiError::DockerStreamError { error: message } => {
                error::engine_refused(message.trim())
            }
            ApiError::JsonDataError { .. } | ApiError::JsonSerdeError { .. } => {
                error::malformed_reply(cause)
            }
            _ => error::engine_unreachable(&self.address, error::root_cause(&cause)),
        }
    }
}

/// Returns the HTTP status with which the engine has refused a request.
pub fn status_of<T>(outcome: &Result<T, ApiError>) -> Option<u16> {
    match outcome {
        Err(ApiError::DockerResponseServerError { status_code, .. }) => Some(*status_code),
        _ => None,
    }
}

/// Returns the filter of a list request that takes only what has this label.
pub fn label_filter(name: &str, value: &str) -> HashMap<String, Vec<String>> {
    [("label".into(), vec![format!("{name}={value}")])].into()
}

#[cfg(unix)]
fn usual_address() -> Result<String> {
    let mut sockets = usual_sockets();
    sockets.retain(|path| path.exists());
    // An engine that has been stopped or uninstalled may have left its socket behind.
    let answers = |path: &&PathBuf| std::os::unix::net::UnixStream::connect(path).is_ok();
    let found = sockets.iter().find(answers).or(sockets.first());
    let found = found.ok_or_else(error::engine_not_found)?;
    Ok(format!("unix://{}", found.display()))
}

#[cfg(windows)]
fn usual_address() -> Result<String> {
    Ok("npipe:////./pipe/docker_engine".into())
}

/// Where Docker, Docker Desktop, OrbStack, Colima, Rancher Desktop and Podman listen by default.
fn usual_sockets() -> Vec<PathBuf> {
    let under = |variable, path| Some(PathBuf::from(std::env::var_os(variable)?).join(path));
    let sockets = [
        Some("/var/run/docker.sock".into()),
        under("XDG_RUNTIME_DIR", "docker.sock"),
        under("HOME", ".docker/run/docker.sock"),
        under("HOME", ".docker/desktop/docker.sock"),
        under("HOME", ".orbstack/run/docker.sock"),
        under("HOME", ".colima/default/docker.sock"),
        under("HOME", ".rd/docker.sock"),
        under("XDG_RUNTIME_DIR", "podman/podman.sock"),
        under("TMPDIR", "podman/podman-machine-default-api.sock"),
        Some("/run/podman/podman.sock".into()),
    ];
    sockets.into_iter().flatten().collect()
}
