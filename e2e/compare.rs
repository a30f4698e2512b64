//! The differential harness: the E2B CLI and `abx` run the same line against the same server, and
//! their requests, stdout, stderr and exit status must agree, but for differences that are listed.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Job, Result,
    expect::Text,
    proxy::{Fault, Seen},
    step::{Step, check_always},
    terminal::Action,
    tier::{Suite, Tier},
    world::World,
};

/// The reasons, besides `defect N`, that a difference may have. Each is a row of `docs/migration.md`.
const RULINGS: [&str; 5] = [
    "checked-first",
    "dockerfile",
    "error-codes",
    "own-version",
    "own-wording",
];
const DEFECTS: std::ops::RangeInclusive<u8> = 1..=22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Aspect {
    Requests,
    Stdout,
    Stderr,
    Status,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "shared")]
    _shared: serde_yaml::Value,
    cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Case {
    id: String,
    /// Run with `abx` before each of the two; once for both if `same_setup`.
    setup: Vec<Step>,
    same_setup: bool,
    /// A bash line in which `$CLI` is the one under test.
    run: String,
    terminal: Option<Vec<Action>>,
    faults: Vec<Fault>,
    /// The aspects whose lines come in the order that concurrent requests happen to take.
    concurrent: Vec<Aspect>,
    /// For each aspect that differs: the reason, and what `abx` must do instead.
    differs: BTreeMap<Aspect, (String, Text)>,
    /// A self-test: `abx` is replaced by this script, and the harness must object to the aspect.
    tampered: Option<(Aspect, String)>,
}

type Observed = BTreeMap<Aspect, String>;

pub fn jobs() -> Result<Vec<Job>> {
    let files = crate::data_files::<File>("differential")?;
    let job = |name: &str, case: Case| Job {
        suite: format!("differential-{name}"),
        id: case.id.clone(),
        tier: Tier::Served,
        needs: vec!["peers".into()],
        run: Box::new(move |suite| case.run(suite)),
    };
    Ok(files
        .into_iter()
        .flat_map(|(name, file)| file.cases.into_iter().map(move |case| job(&name, case)))
        .collect())
}

impl Case {
    fn run(&self, suite: &Arc<Suite>) -> Result {
        let mut world = World::new(suite, Tier::Served, false)?;
        let verdict = self.observe_both(&mut world).and_then(|[theirs, ours]| {
            let mismatches = self.mismatches(&theirs, &ours)?;
            match &self.tampered {
                Some((aspect, _)) if mismatches.keys().eq([aspect]) => Ok(()),
                Some((aspect, _)) => Err(format!(
                    "the deviation in {aspect:?} was not singled out: {mismatches:?}"
                )
                .into()),
                None if mismatches.is_empty() => Ok(()),
                None => Err(format!(
                    "$ {}\n{}",
                    self.run,
                    mismatches.into_values().collect::<Vec<_>>().join("\n")
                )
                .into()),
            }
        });
        verdict.and(world.close(usize::MAX))
    }

    fn observe_both(&self, world: &mut World) -> Result<[Observed; 2]> {
        let ours = match &self.tampered {
            Some((_, script)) => {
                std::fs::write(world.path("tampered"), script)?;
                format!("bash {}", world.path("tampered").display())
            }
            None => "abx".into(),
        };
        self.setup.iter().try_for_each(|step| step.perform(world))?;
        let theirs = self.observe(
            world,
            &format!("{}/node_modules/.bin/e2b", world.env["ABX_E2E_PEERS"]),
            false,
        )?;
        if !self.same_setup {
            world
                .proxy
                .iter()
                .for_each(|proxy| proxy.inject(Vec::new()));
            world.shell(&format!("abx kill {}", world.listed()?.join(" ")))?;
            self.setup.iter().try_for_each(|step| step.perform(world))?;
        }
        Ok([theirs, self.observe(world, &ours, true)?])
    }

    fn observe(&self, world: &mut World, program: &str, is_ours: bool) -> Result<Observed> {
        world.set("CLI", program);
        let step = Step {
            run: self.run.clone(),
            terminal: self.terminal.clone(),
            faults: self.faults.clone(),
            ..Step::default()
        };
        let mut ran = step.execute(world)?;
        if is_ours {
            check_always(&ran, world)?;
        }
        if self.terminal.is_some() {
            ran.stdout = own_lines(&ran.stdout)?;
        }
        let requests = normalise(world.proxy.as_ref().ok_or("no proxy")?.seen())?;
        let texts = [
            (Aspect::Requests, requests),
            (Aspect::Stdout, ran.stdout),
            (Aspect::Stderr, ran.stderr),
            (Aspect::Status, ran.status.to_string()),
        ];
        texts
            .into_iter()
            .map(|(aspect, text)| Ok((aspect, self.anonymise(text, aspect, world)?)))
            .collect()
    }

    /// Replaces ids with placeholders, because the server gives each run its own.
    fn anonymise(&self, mut text: String, aspect: Aspect, world: &World) -> Result<String> {
        for name in self
            .setup
            .iter()
            .filter_map(|step| step.creates.as_ref().or(step.save.as_ref()))
        {
            text = world.env[name]
                .split_whitespace()
                .fold(text, |text, id| text.replace(id, &format!("<{name}>")));
        }
        let text = Regex::new(r"\b[ls][0-9a-f]{20}\b")?.replace_all(&text, "<new>");
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        if self.concurrent.contains(&aspect) {
            lines.sort_unstable();
        }
        Ok(lines.concat())
    }

    fn mismatches(&self, theirs: &Observed, ours: &Observed) -> Result<BTreeMap<Aspect, String>> {
        let mut mismatches = BTreeMap::new();
        for ((aspect, theirs), ours) in theirs.iter().zip(ours.values()) {
            let mismatch = match self.differs.get(aspect) {
                None => (theirs != ours).then(|| "differs, and that is not listed".into()),
                Some((reason, _)) if !is_reason(reason) => {
                    Some(format!("{reason:?} is no defect and no ruling"))
                }
                Some(_) if theirs == ours => Some("is listed, but does not differ".into()),
                Some((_, expected)) => expected
                    .check(ours, &BTreeMap::new())
                    .err()
                    .map(|error| error.to_string()),
            };
            let [theirs, ours] =
                [theirs, ours].map(|text| text.chars().take(1500).collect::<String>());
            mismatches.extend(mismatch.map(|mismatch| {
                (
                    *aspect,
                    format!("{aspect:?} {mismatch}\n  e2b: {theirs:?}\n  abx: {ours:?}"),
                )
            }));
        }
        Ok(mismatches)
    }
}

fn is_reason(reason: &str) -> bool {
    RULINGS.contains(&reason)
        || reason
            .strip_prefix("defect ")
            .and_then(|number| number.parse().ok())
            .is_some_and(|number| DEFECTS.contains(&number))
}

/// Returns the lines that the CLI itself printed in a terminal session, without colours. The other
/// lines come from the remote shell.
fn own_lines(transcript: &str) -> Result<String> {
    let plain = Regex::new(r"\x1b\[[0-9;?]*[a-zA-Z]|\r")?.replace_all(transcript, "");
    let own = plain.lines().filter(|line| {
        line.starts_with("Terminal ")
            || line.starts_with("Closing terminal")
            || line.starts_with("said:")
    });
    Ok(own.map(|line| format!("{line}\n")).collect())
}

/// Removes the differences between two request logs that do not count. `e2e/README.md` lists them
/// all. [`Seen`] has already removed that of the codec.
fn normalise(requests: Vec<Seen>) -> Result<String> {
    let mut kept: Vec<Seen> = Vec::new();
    for mut request in requests {
        // Drop the variable with which abx marks the processes of a command.
        if let Some(process) = request
            .body
            .get_mut("process")
            .and_then(Value::as_object_mut)
        {
            process
                .get_mut("envs")
                .and_then(Value::as_object_mut)
                .map(|envs| envs.shift_remove("ABX_EXEC_ID"));
            process.retain(|_, value| value.as_object().is_none_or(|members| !members.is_empty()));
            // Like a sandbox's id, a pid is the server's choice.
            process.entry("pid").and_modify(|pid| *pid = "<pid>".into());
        }
        // Drop repeated renewals and the lookups that go with them, because their number depends on
        // timing.
        let is_renewal = request.path.ends_with("/timeout")
            || (request.method == "GET"
                && request.path.matches('/').count() == 2
                && request.query.is_empty());
        if is_renewal && kept.contains(&request) {
            continue;
        }
        // Join consecutive pieces of input, because the two CLIs split it differently.
        let input = |request: &mut Seen| {
            request
                .body
                .get_mut("input")?
                .as_object_mut()?
                .values_mut()
                .next()
                .map(std::mem::take)
        };
        if let Some(last) = kept
            .last_mut()
            .filter(|last| last.path == request.path && request.path.ends_with("/SendInput"))
        {
            let kind = request.body["input"]
                .as_object()
                .and_then(|input| input.keys().next().cloned())
                .unwrap_or_default();
            let parts = [input(last), input(&mut request)].map(|part| {
                BASE64_STANDARD.decode(part.unwrap_or_default().as_str().unwrap_or_default())
            });
            last.body["input"][kind] = BASE64_STANDARD
                .encode(
                    parts
                        .into_iter()
                        .collect::<std::result::Result<Vec<_>, _>>()?
                        .concat(),
                )
                .into();
            continue;
        }
        kept.push(request);
    }
    Ok(kept
        .iter()
        .map(|request| format!("{request} {:?}\n", request.identity))
        .collect())
}
