//! Provides the throwaway environment of one scenario, called a [`World`]: a home, a working
//! directory, variables that inherit nothing, and for some tiers a server behind a proxy. Closing a
//! world kills its sandboxes, and fails if a directory, a process or a mount is left.

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{BufRead, BufReader},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal};

use crate::{
    Result,
    proxy::{self, Management, Proxy},
    tier::{self, KEY, Suite, Tier},
};

/// The uid of the tier `local-user`. It has no account, and so no subordinate ids.
const PLAIN_USER: u32 = 64_001;
pub const STEP_LIMIT: Duration = Duration::from_secs(400);
/// Nothing listens on port 1, so a request that goes astray stays on this machine.
pub const DEAD_PROXY: &str = "http://127.0.0.1:1";

/// The exit status and output of a script.
#[derive(Clone, Default)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct World {
    pub suite: Arc<Suite>,
    pub env: BTreeMap<String, String>,
    pub proxy: Option<Proxy>,
    /// The sandboxes to kill at the end.
    pub created: Vec<String>,
    tier: Tier,
    root: tempfile::TempDir,
    server: Option<Child>,
}

impl World {
    pub fn new(suite: &Arc<Suite>, tier: Tier, allowlisted: bool) -> Result<Self> {
        let root = tempfile::Builder::new()
            .prefix("w")
            .permissions(Permissions::from_mode(0o755))
            .tempdir_in(suite.root())?;
        let mut world = Self {
            suite: suite.clone(),
            env: BTreeMap::new(),
            proxy: None,
            created: Vec::new(),
            tier,
            root,
            server: None,
        };
        for name in ["home", "work", "documents"] {
            fs::create_dir(world.path(name))?;
            chown(world.path(name), world.user(), world.user())?;
        }
        // The caller's own PATH comes last, for Node; a plain user may not be able to enter it.
        let inherited = tier::variable("PATH")
            .filter(|_| world.user().is_none())
            .unwrap_or_default();
        world.set(
            "PATH",
            format!(
                "{}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:{inherited}",
                suite.root().display()
            )
            .trim_end_matches(':'),
        );
        world.set("HOME", world.path("home").display());
        world.set("E2E", tier::source().display());
        world.set(
            "ABX_E2E_PEERS",
            tier::variable("ABX_E2E_PEERS").unwrap_or_default(),
        );
        for (name, value) in [
            ("LANG", "C.UTF-8"),
            ("TZ", "Asia/Shanghai"),
            ("TERM", "xterm"),
            ("NO_UPDATE_NOTIFIER", "1"),
            ("HTTPS_PROXY", DEAD_PROXY),
        ] {
            world.set(name, value);
        }
        // No scenario may find an engine that this machine happens to have.
        world.set(
            "DOCKER_HOST",
            format!("unix://{}", world.path("no-engine.sock").display()),
        );
        if let Some(engine) = suite.engine_of(tier)? {
            world.env.extend(engine.variables.clone());
        }
        match tier {
            Tier::Offline => {}
            Tier::Docker | Tier::Podman => world.set("ABX_PROVIDER", "docker"),
            Tier::Gvisor => {
                world.set("ABX_PROVIDER", "docker");
                world.set("ABX_DOCKER_RUNTIME", "runsc");
            }
            Tier::LocalRoot | Tier::LocalUser => world.set("ABX_PROVIDER", "local"),
            Tier::Served | Tier::Alibaba | Tier::AlibabaSandbox | Tier::AlibabaDockerd => {
                world.start_server(allowlisted)?
            }
            Tier::Cloud => {
                world.env.remove("HTTPS_PROXY");
                world.set(
                    "E2B_API_KEY",
                    tier::variable("ABX_E2E_CLOUD_KEY").unwrap_or_default(),
                );
                let passed = [
                    "ALIBABA_CLOUD_REGION_ID",
                    "HTTPS_PROXY",
                    "NO_PROXY",
                    "SSL_CERT_FILE",
                ];
                world.env.extend(
                    passed
                        .into_iter()
                        .filter_map(|name| Some((name.into(), tier::variable(name)?))),
                );
            }
        }
        Ok(world)
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn user(&self) -> Option<u32> {
        (self.tier == Tier::LocalUser && tier::is_root()).then_some(PLAIN_USER)
    }

    fn start_server(&mut self, allowlisted: bool) -> Result {
        let mut command = Command::new(self.suite.root().join("bin/abx"));
        command
            .args(["--provider", "local", "--quiet", "serve", "--port", "0"])
            .env_clear();
        let command = command
            .env("HOME", self.path("server"))
            .env("ABX_SERVE_API_KEY", KEY)
            .current_dir(self.root.path());
        let server = self.server.insert(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .spawn()?,
        );
        let mut exports = String::new();
        BufReader::new(server.stdout.take().ok_or("no stdout")?).read_line(&mut exports)?;
        let address = exports
            .trim()
            .rsplit("http://")
            .next()
            .unwrap_or_default()
            .parse()?;
        let root = self.suite.root();
        let management = Management::new(
            root.join("bin/abx"),
            self.path("server"),
            root.join("engine/certs"),
            allowlisted,
        );
        let proxy = Proxy::start(
            &self.suite.runtime,
            address,
            self.tier.is_alibaba().then_some(allowlisted),
            management,
        )?;
        let url = format!("http://{}", proxy.address);
        self.set("E2B_API_KEY", KEY);
        self.set("SERVER_URL", format!("http://{address}"));
        if self.tier.is_alibaba() {
            fs::write(self.path("ca.pem"), proxy::authority())?;
            self.set("ALICLOUD_ACCESS_KEY_ID", tier::ACCESS_KEY_ID);
            self.set("ALICLOUD_ACCESS_KEY_SECRET", tier::ACCESS_KEY_SECRET);
            self.set("TEAM_ID", "team-cn-hangzhou");
            self.set("E2B_DOMAIN", proxy::DOMAIN);
            if self.tier == Tier::AlibabaSandbox {
                self.set("ABX_PROVIDER", "alicloud-sandbox");
                self.set("E2B_DOMAIN", proxy::SUCCESSOR_DOMAIN);
            }
            self.set("HTTPS_PROXY", url);
            for name in ["SSL_CERT_FILE", "CURL_CA_BUNDLE"] {
                self.set(name, self.path("ca.pem").display());
            }
        } else {
            self.set("E2B_API_URL", &url);
            self.set("E2B_SANDBOX_URL", url);
        }
        self.proxy = Some(proxy);
        Ok(())
    }

    /// Runs a bash script. Its output goes to files, because a process left in the background would
    /// keep a pipe open and hold the step up.
    pub fn shell(&self, script: &str) -> Result<Ran> {
        let mut command = Command::new("bash");
        command
            .args(["--norc", "-o", "pipefail", "-c", script])
            .env_clear()
            .envs(&self.env)
            .current_dir(self.path("work"));
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.path(name));
        for path in [&stdout, &stderr] {
            _ = fs::remove_file(path);
        }
        command
            .stdin(Stdio::null())
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?)
            .process_group(0);
        if let Some(user) = self.user() {
            command.uid(user).gid(user);
        }
        let mut child = command.spawn()?;
        let status = eventually(STEP_LIMIT, || {
            Ok(child.try_wait()?.ok_or("the step hangs")?)
        });
        if status.is_err() {
            _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
            _ = child.wait();
        }
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let stdout = read(stdout)?;
        let stderr = read(stderr)?;
        let status =
            status.map_err(|error| format!("{error}\nstdout: {stdout}\nstderr: {stderr}"))?;
        Ok(Ran {
            status: status
                .code()
                .or(status.signal().map(|signal| 128 + signal))
                .unwrap_or(-1),
            stdout,
            stderr,
        })
    }

    /// Returns the id of every sandbox of the account. Outside the cloud, each scenario has its own
    /// account.
    pub fn listed(&self) -> Result<Vec<String>> {
        let ran = self.shell("abx --quiet list --state running,paused --limit 0 | cut -f1")?;
        if ran.status != 0 {
            return Err(format!("cannot list the sandboxes: {}", ran.stderr).into());
        }
        Ok(ran.stdout.lines().map(Into::into).collect())
    }

    /// Kills the sandboxes and checks for leaks. `strays` is how many sandboxes may exist whose ids
    /// the scenario could not learn.
    pub fn close(mut self, strays: usize) -> Result {
        if self.path("home/.abx/run").exists() {
            self.shell("abx mcp stop")?;
        }
        if self.tier == Tier::Offline {
            return Ok(());
        }
        if let Some(proxy) = &self.proxy {
            proxy.inject(Vec::new());
        }
        self.set("ABX_HTTP_TIMEOUT", 30);
        let mut unknown = if self.tier == Tier::Cloud {
            Vec::new()
        } else {
            self.listed()?
        };
        unknown.retain(|id| !self.created.contains(id));
        let all = [&self.created[..], &unknown].concat();
        if !all.is_empty() {
            self.shell(&format!("abx kill {}", all.join(" ")))?;
        }
        eventually(Duration::from_secs(20), || {
            let left = [
                self.listed()?
                    .into_iter()
                    .filter(|id| all.contains(id))
                    .collect(),
                leaks_under(self.root.path()),
            ]
            .concat();
            if left.is_empty() {
                Ok(())
            } else {
                Err(format!("leaked: {left:?}").into())
            }
        })?;
        if unknown.len() > strays {
            Err(format!("sandboxes that nobody asked for: {unknown:?}").into())
        } else {
            Ok(())
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            _ = server.kill().and_then(|()| server.wait());
        }
    }
}

/// Returns the sandbox directories under `root`, the processes whose directory or mounts are in
/// one, and the processes whose program is under `root`.
pub fn leaks_under(root: &Path) -> Vec<String> {
    let state = walkdir::WalkDir::new(root)
        .max_depth(6)
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let directories = state.filter(|path| {
        path.parent()
            .is_some_and(|parent| parent.ends_with(".abx/local/sandboxes"))
    });
    let name = format!(
        "/{}/",
        root.file_name().unwrap_or_default().to_string_lossy()
    );
    let uses_one = |process: &PathBuf| {
        let cwd =
            fs::read_link(process.join("cwd")).map(|path| path.to_string_lossy().into_owned());
        let seen = [cwd, fs::read_to_string(process.join("mountinfo"))]
            .map(|text| text.unwrap_or_default());
        let is_inside = |line: &str| line.contains(&name) && line.contains("/local/sandboxes/");
        seen.iter().flat_map(|text| text.lines()).any(is_inside)
            || fs::read_link(process.join("exe")).is_ok_and(|program| program.starts_with(root))
    };
    let processes = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(uses_one);
    directories
        .chain(processes)
        .map(|path| path.display().to_string())
        .collect()
}

/// Repeats `attempt` until it succeeds or `limit` has passed, and returns its last result.
pub fn eventually<T>(limit: Duration, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < limit => std::thread::sleep(
                (began.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(200)),
            ),
            outcome => return outcome,
        }
    }
}
