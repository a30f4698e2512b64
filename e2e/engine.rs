//! Starts one Podman service and one image registry for the whole run, when a scenario first needs
//! them. The script `peers/engine` does the work, and prints the variables that lead to both.

use std::{
    io::{BufRead, BufReader},
    path::Path,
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

impl Engine {
    pub fn start(directory: &Path) -> Result<Self> {
        std::fs::create_dir(directory)?;
        let base = Path::new(&tier::variable("ABX_E2E_PEERS").unwrap_or_default()).join("base.tar");
        let mut command = Command::new(tier::source().join("peers/engine"));
        command
            .arg(directory)
            .arg(base)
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
