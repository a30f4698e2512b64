//! Starts the container engines and the image registry, each once for the whole run, when a scenario
//! first needs it. A script in `peers/` does the work, and prints the variables that lead to it.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use crate::{
    Result,
    expect::Variables,
    tier::{self, REGISTRY_PASSWORD},
};

pub struct Engine {
    script: Child,
    pub variables: Variables,
}

fn peers() -> PathBuf {
    tier::variable("ABX_E2E_PEERS").unwrap_or_default().into()
}

impl Engine {
    /// Starts the Podman service and the registry of the publishing scenarios.
    pub fn with_registry(directory: &Path) -> Result<Self> {
        std::fs::create_dir(directory)?;
        Self::start("engine", &[directory, &peers().join("base.tar")])
    }

    /// Starts `dockerd` or `podman` in namespaces of its own, and has `abx` build the template `base` there.
    pub fn for_sandboxes(name: &str, root: &Path) -> Result<Self> {
        let directory = root.join(name);
        std::fs::create_dir(&directory)?;
        let engine = Self::start("container-engine", &[name.as_ref(), &directory, &peers()])?;
        let built = Command::new(root.join("bin/abx"))
            .args(["--provider", "docker", "once", "true"])
            .env_clear()
            .envs(&engine.variables)
            .env("HOME", &directory)
            .current_dir(&directory)
            .stdin(Stdio::null())
            .output()?;
        match String::from_utf8_lossy(&built.stderr) {
            said if built.status.success() && said.contains("Building the template base") => {
                Ok(engine)
            }
            said => Err(format!("the first sandbox on {name}: {said}").into()),
        }
    }

    /// Lets an engine that has its own network reach the registry.
    pub fn relay(engine: &Self, registry: &Self) -> Result<Self> {
        let pid = &engine.variables["ENGINE_PID"];
        Self::start(
            "relay-port",
            &[pid.as_ref(), registry.variables["REGISTRY"].as_ref()],
        )
    }

    fn start(script: &str, args: &[&Path]) -> Result<Self> {
        let mut command = Command::new(tier::source().join("peers").join(script));
        command
            .args(args)
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        let mut script = command
            .env("REGISTRY_PASSWORD", REGISTRY_PASSWORD)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let lines = BufReader::new(script.stdout.take().ok_or("no stdout")?)
            .lines()
            .map_while(std::io::Result::ok);
        let variables: Variables = lines
            .map_while(|line| {
                line.split_once('=')
                    .map(|(name, value)| (name.into(), value.into()))
            })
            .collect();
        let engine = Self { script, variables };
        if engine.variables.is_empty() {
            Err("the engine did not start".into())
        } else {
            Ok(engine)
        }
    }
}

impl Drop for Engine {
    /// Stops the engine. `wait` closes the script's stdin, which tells it to exit.
    fn drop(&mut self) {
        _ = self.script.wait();
    }
}
