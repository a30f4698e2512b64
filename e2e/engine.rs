//! One container engine and one registry for the whole run, started by `peers/engine` at first need.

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
    /// Waiting closes its stdin, which is its sign to stop.
    fn drop(&mut self) {
        _ = self.script.wait();
    }
}
