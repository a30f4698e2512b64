//! Defines the tiers, which say what `abx` talks to in a scenario, and [`Suite`], the state that
//! all tests share. It also decides whether a test must be skipped because this machine lacks
//! something.

use std::{
    env, fmt,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};

use crate::{
    Result,
    documents::{self, Documents},
    engine::Engine,
    world::World,
};

/// The key of every server that the suite starts.
pub const KEY: &str = "e2b_5ec2e7c0ffee5ec2e7c0ffee5ec2e7c0ffee5ec2";

pub const ACCESS_KEY_ID: &str = "LTAI-made-up";
pub const ACCESS_KEY_SECRET: &str = "made-up-access-key-secret";
pub const REGISTRY_PASSWORD: &str = "made-up-registry-password";

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// No provider and no key.
    Offline,
    LocalRoot,
    LocalUser,
    /// `abx serve`, over HTTP, behind the recording proxy.
    Served,
    /// The same over HTTPS, with Alibaba's deviations.
    Alibaba,
    /// The same, through the provider `alicloud-sandbox`.
    AlibabaSandbox,
    /// `Alibaba`, with images that dockerd builds and pushes in place of Podman.
    AlibabaDockerd,
    /// The provider `docker` on a dockerd.
    Docker,
    /// The same with the runtime `runsc`.
    Gvisor,
    /// The provider `docker` on Podman's service.
    Podman,
    Cloud,
}

impl Tier {
    pub fn is_alibaba(self) -> bool {
        matches!(
            self,
            Self::Alibaba | Self::AlibabaSandbox | Self::AlibabaDockerd
        )
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

pub fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("e2e")
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

#[derive(Default)]
struct LazyEngine(OnceLock<std::result::Result<Engine, String>>);

impl LazyEngine {
    fn get(&self, start: impl FnOnce() -> Result<Engine>) -> Result<&Engine> {
        let started = self
            .0
            .get_or_init(|| start().map_err(|error| error.to_string()));
        Ok(started.as_ref().map_err(Clone::clone)?)
    }
}

pub struct Suite {
    /// These fields come before `root`, so that the engines stop before their directory is removed.
    relay: LazyEngine,
    engine: LazyEngine,
    dockerd: LazyEngine,
    podman: LazyEngine,
    root: tempfile::TempDir,
    pub documents: Documents,
    pub runtime: tokio::runtime::Runtime,
    /// Why the kernel refuses sandboxes to root, and to a plain user, if it does.
    kernel_refusals: [OnceLock<Option<String>>; 2],
}

impl Suite {
    pub fn new() -> Result<Self> {
        let root = tempfile::Builder::new()
            .prefix("abx-e2e-")
            .permissions(Permissions::from_mode(0o755))
            .tempdir()?;
        // Copy the binary, because a plain user may not be able to enter the build directory.
        fs::create_dir(root.path().join("bin"))?;
        fs::copy(
            variable("ABX_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_abx").into()),
            root.path().join("bin/abx"),
        )?;
        documents::install_recorder(root.path())?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            relay: LazyEngine::default(),
            engine: LazyEngine::default(),
            dockerd: LazyEngine::default(),
            podman: LazyEngine::default(),
            root,
            documents: Documents::default(),
            runtime,
            kernel_refusals: Default::default(),
        })
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn engine(&self) -> Result<&Engine> {
        self.engine
            .get(|| Engine::with_registry(&self.root().join("engine")))
    }

    /// Returns the engine that a tier has for itself, if it has one.
    pub fn engine_of(&self, tier: Tier) -> Result<Option<&Engine>> {
        let dockerd = || {
            self.dockerd
                .get(|| Engine::for_sandboxes("dockerd", self.root()))
        };
        Ok(Some(match tier {
            Tier::Docker | Tier::Gvisor => dockerd()?,
            Tier::Podman => self
                .podman
                .get(|| Engine::for_sandboxes("podman", self.root()))?,
            Tier::AlibabaDockerd => {
                self.relay
                    .get(|| Engine::relay(dockerd()?, self.engine()?))?;
                dockerd()?
            }
            _ => return Ok(None),
        }))
    }

    /// Replaces every key and password of the suite with `***`.
    pub fn mask(&self, text: &str) -> String {
        [KEY, ACCESS_KEY_SECRET, REGISTRY_PASSWORD]
            .map(String::from)
            .into_iter()
            .chain(variable("ABX_E2E_CLOUD_KEY"))
            .fold(text.into(), |text: String, key: String| {
                text.replace(&key, "***")
            })
    }

    /// Returns whether a skip counts as a failure. CI installs all that is needed, except a cloud
    /// account and the services that a variable must name.
    pub fn forbids_skipping(&self, tier: Tier, needs: &[String]) -> bool {
        variable("ABX_E2E_NO_SKIPS").is_some()
            && tier != Tier::Cloud
            && !needs.iter().any(|need| need.starts_with('$'))
    }

    /// Returns why a test cannot run on this machine, if it cannot.
    pub fn skip_reason(self: &Arc<Self>, tier: Tier, needs: &[String]) -> Option<String> {
        let of_tier = match tier {
            Tier::Offline => None,
            Tier::Cloud => variable("ABX_E2E_CLOUD_KEY")
                .is_none()
                .then(|| "set ABX_E2E_CLOUD_KEY to use a real account".into()),
            Tier::Docker | Tier::Gvisor | Tier::Podman | Tier::AlibabaDockerd => {
                let needs = [
                    "root", "peers", "dockerd", "docker", "runsc", "podman", "socat", "busybox",
                ];
                needs.into_iter().find_map(unmet)
            }
            Tier::LocalRoot if !is_root() => Some("needs root".into()),
            Tier::LocalUser => self.kernel_refusal(Tier::LocalUser),
            _ => self.kernel_refusal(if is_root() {
                Tier::LocalRoot
            } else {
                Tier::LocalUser
            }),
        };
        of_tier.or_else(|| needs.iter().find_map(|need| unmet(need)))
    }

    /// Tries a sandbox once, and returns the error if the kernel refuses it. Any other failure is a
    /// bug in abx, and so no reason to skip.
    fn kernel_refusal(self: &Arc<Self>, tier: Tier) -> Option<String> {
        let probe = || {
            let stderr = World::new(self, tier, false)
                .ok()?
                .shell("abx once true")
                .ok()?
                .stderr;
            stderr
                .contains("does not let abx isolate")
                .then(|| stderr.replace('\n', " "))
        };
        self.kernel_refusals[usize::from(tier == Tier::LocalUser)]
            .get_or_init(probe)
            .clone()
    }
}

/// Returns a reason to skip if this machine lacks `need`, which is `root`, `peers`, `engine`,
/// `static`, a `$VARIABLE`, a path, or a program.
fn unmet(need: &str) -> Option<String> {
    let on_path = || {
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|folder| folder.join(need).exists())
    };
    match need {
        "root" => (!is_root()).then(|| "needs root".into()),
        "peers" => variable("ABX_E2E_PEERS")
            .is_none()
            .then(|| "set ABX_E2E_PEERS; e2e/peers/install fills it".into()),
        "static" => {
            let is_built = variable("ABX_E2E_PEERS")
                .is_some_and(|peers| Path::new(&peers).join("abx-static").exists());
            (!is_built).then(|| "needs abx-static among the peers; .ci/run builds it".into())
        }
        "engine" => [
            "root",
            "peers",
            "podman",
            "docker-registry",
            "htpasswd",
            "busybox",
        ]
        .into_iter()
        .find_map(unmet),
        _ if let Some(name) = need.strip_prefix('$') => {
            variable(name).is_none().then(|| format!("set {name}"))
        }
        _ => (!on_path()).then(|| format!("needs {need}")),
    }
}
