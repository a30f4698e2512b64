//! Runs one step of a scenario, which is a bash line, and checks its status, its output and the
//! requests that it made. The fields of [`Step`] are the keys of a step in the YAML files.

use std::time::Duration;

use serde::Deserialize;

use crate::{
    Result, documents,
    expect::{Text, check_json},
    proxy::Fault,
    terminal,
    world::{Ran, World, eventually},
};

/// Unless the step says otherwise, the status must be 0 and stderr empty.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Step {
    pub run: String,
    /// Runs the line in a pseudo-terminal, and performs these actions there.
    pub terminal: Option<Vec<terminal::Action>>,
    pub faults: Vec<Fault>,
    pub status: i32,
    pub stdout: Option<Text>,
    pub stderr: Option<Text>,
    /// stdout must be this one JSON document.
    pub json: Option<serde_json::Value>,
    /// What to expect of the requests that the proxy saw, which are listed one to a line.
    pub requests: Option<Text>,
    /// Keeps the trimmed stdout in this variable.
    pub save: Option<String>,
    /// Works like `save`, for output that is the ids of sandboxes. They are killed at the end.
    pub creates: Option<String>,
    /// Keeps the request log in this variable.
    pub keep_requests: Option<String>,
    /// Tries again for up to this many seconds.
    pub within: u64,
}

impl Step {
    pub fn creating(variable: &str, run: &str) -> Self {
        Self {
            run: run.into(),
            creates: Some(variable.into()),
            ..Self::default()
        }
    }

    pub fn perform(&self, world: &mut World) -> Result {
        eventually(Duration::from_secs(self.within), || {
            let ran = self.execute(world)?;
            self.check(&ran, world)
                .map_err(|error| self.describe(&ran, world, error).into())
        })
    }

    pub fn execute(&self, world: &mut World) -> Result<Ran> {
        match &world.proxy {
            Some(proxy) => proxy.inject(
                self.faults
                    .iter()
                    .map(|fault| fault.expanded(&world.env))
                    .collect(),
            ),
            None if self.faults.is_empty() => {}
            None => return Err("faults need a tier with a proxy".into()),
        }
        let script = documents::recording(&self.run, world);
        let ran = match &self.terminal {
            Some(actions) => terminal::run(world, &script, actions),
            None => world.shell(&script),
        };
        let ran = ran.map_err(|error| format!("$ {}\n{error}", self.run))?;
        if let Some(name) = self.save.as_ref().or(self.creates.as_ref()) {
            world.set(name, ran.stdout.trim());
        }
        if let Some(name) = &self.keep_requests {
            world.set(name, requests(world));
        }
        if self.creates.is_some() {
            world
                .created
                .extend(ran.stdout.split_whitespace().map(Into::into));
        }
        Ok(ran)
    }

    pub fn check(&self, ran: &Ran, world: &World) -> Result {
        check_always(ran, world)?;
        world.suite.documents.check(world)?;
        if ran.status != self.status {
            return Err(format!("the status is not {}", self.status).into());
        }
        let silence = Text::Exactly(String::new());
        let requests = requests(world);
        let texts = [
            ("stdout", self.stdout.as_ref(), &ran.stdout),
            (
                "stderr",
                self.stderr.as_ref().or(Some(&silence)),
                &ran.stderr,
            ),
            ("the request log", self.requests.as_ref(), &requests),
        ];
        for (name, expected, actual) in texts {
            expected
                .map_or(Ok(()), |expected| expected.check(actual, &world.env))
                .map_err(|error| format!("{name} {error}"))?;
        }
        match (
            &self.json,
            world.proxy.as_ref().and_then(|proxy| proxy.unused_fault()),
        ) {
            (_, Some(pattern)) => Err(format!("no request met the fault for {pattern:?}").into()),
            (Some(expected), _) => {
                check_json(expected, &serde_json::from_str(&ran.stdout)?, &world.env)
            }
            (None, _) => Ok(()),
        }
    }

    pub fn describe(&self, ran: &Ran, world: &World, problem: impl std::fmt::Display) -> String {
        let [stdout, stderr, requests] = [&ran.stdout, &ran.stderr, &requests(world)]
            .map(|text| text.chars().take(2500).collect::<String>());
        format!(
            "$ {}\n{problem}\nstatus: {}\nstdout: {stdout}\nstderr: {stderr}\nrequests: {requests}",
            self.run.trim(),
            ran.status
        )
    }
}

/// Fails if the output has a secret or a panic message, which no step may print.
pub fn check_always(ran: &Ran, world: &World) -> Result {
    let output = format!("{}{}", ran.stdout, ran.stderr);
    if world.suite.mask(&output) != output {
        return Err("a key or a password was printed".into());
    }
    if output.contains("panicked at") {
        Err("it panicked".into())
    } else {
        Ok(())
    }
}

fn requests(world: &World) -> String {
    world
        .proxy
        .iter()
        .flat_map(|proxy| proxy.seen())
        .map(|request| format!("{request}\n"))
        .collect()
}
