//! Reads the YAML files under `scenarios/`, and makes one test for each scenario on each of its
//! tiers. A scenario is a list of steps that run in order in one `World`.

use std::sync::Arc;

use serde::Deserialize;

use crate::{
    Job, Result,
    expect::{Variables, expand},
    step::Step,
    sweep,
    tier::{REGISTRY_PASSWORD, Suite, Tier},
    world::World,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// A place for YAML anchors.
    #[serde(default, rename = "shared")]
    _shared: serde_yaml::Value,
    /// The keys that each scenario has unless it overrides them.
    defaults: serde_yaml::Mapping,
    scenarios: Vec<serde_yaml::Mapping>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Scenario {
    id: String,
    on: Vec<Tier>,
    needs: Vec<String>,
    /// On the Alibaba profile: the account may pause and take snapshots.
    allowlisted: bool,
    /// Starts with a sandbox, whose id is `$S`.
    sandbox: bool,
    env: Variables,
    /// The caller's variables that start with one of these are passed on.
    inherit: Vec<String>,
    /// How many sandboxes it may leave whose ids it cannot learn.
    pub strays: usize,
    steps: Vec<Step>,
    /// A last step that is run again with each fault at each of its requests.
    pub sweep: Option<Step>,
    /// Steps that must pass whenever the swept step has succeeded.
    pub after_success: Vec<Step>,
}

impl Scenario {
    /// Runs the steps in a new world, then calls `then`, and closes the world whatever the outcome.
    pub fn run_in_new_world<T>(
        &self,
        suite: &Arc<Suite>,
        tier: Tier,
        then: impl FnOnce(&mut World) -> Result<T>,
    ) -> Result<T> {
        let mut world = World::new(suite, tier, self.allowlisted)?;
        let first = self
            .sandbox
            .then(|| Step::creating("S", "abx create --detach"));
        if self.needs.iter().any(|need| need == "engine") {
            world.env.extend(suite.engine()?.variables.clone());
            if let Some(own) = suite.engine_of(tier)? {
                world.env.extend(own.variables.clone());
            }
            world.set("REGISTRY_PASSWORD", REGISTRY_PASSWORD);
            world.set("NO_PROXY", "127.0.0.1");
        }
        world.env.extend(
            std::env::vars()
                .filter(|(name, _)| self.inherit.iter().any(|start| name.starts_with(start))),
        );
        let own: Vec<_> = self
            .env
            .iter()
            .map(|(name, value)| (name.clone(), expand(value, &world.env)))
            .collect();
        world.env.extend(own);
        let outcome = first
            .iter()
            .chain(&self.steps)
            .try_for_each(|step| step.perform(&mut world))
            .and_then(|()| then(&mut world));
        let closed = world.close(self.strays);
        outcome.and_then(|value| closed.map(|()| value))
    }
}

pub fn jobs() -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for (suite, file) in crate::data_files::<File>("scenarios")? {
        for own in file.scenarios {
            let merged: serde_yaml::Mapping =
                file.defaults.clone().into_iter().chain(own).collect();
            let place = format!("{suite}: {:?}", merged.get("id"));
            let scenario: Scenario = serde_yaml::from_value(merged.into())
                .map_err(|error| format!("{place}: {error}"))?;
            if scenario.on.is_empty() || (scenario.steps.is_empty() && scenario.sweep.is_none()) {
                return Err(format!("{place}: it would run nothing").into());
            }
            jobs.extend(scenario.on.iter().map(|&tier| {
                let id = scenario.id.clone();
                let needs = scenario.needs.clone();
                let scenario = scenario.clone();
                let run = move |suite: &Arc<Suite>| match &scenario.sweep {
                    Some(step) => sweep::run(&scenario, step, suite, tier),
                    None => scenario.run_in_new_world(suite, tier, |_| Ok(())),
                };
                Job {
                    suite: suite.clone(),
                    id,
                    tier,
                    needs,
                    run: Box::new(run),
                }
            }));
        }
    }
    Ok(jobs)
}
