//! Injects each kind of fault at each request of a command. The command must end with its correct
//! result or with a coded error, and must not make a sandbox twice. Where the request may be sent
//! again, only the correct result will do.

use std::sync::Arc;

use regex::Regex;

use crate::{
    Result,
    proxy::{Effect, Fault},
    scenario::Scenario,
    step::{Step, check_always},
    tier::{Suite, Tier},
    world::World,
};

/// Each fault, and whether the server carries the request out first. A 429 means that it has not.
const FAULTS: [(Effect, bool); 7] = [
    (Effect::Status(429), false),
    (Effect::Status(503), false),
    (Effect::Status(503), true),
    (Effect::Reset, false),
    (Effect::Reset, true),
    (Effect::Stall, false),
    (Effect::Stall, true),
];

pub fn run(scenario: &Scenario, step: &Step, suite: &Arc<Suite>, tier: Tier) -> Result {
    let requests = scenario.run_in_new_world(suite, tier, |world| {
        step.perform(world)?;
        let seen = world
            .proxy
            .as_ref()
            .ok_or("a sweep needs a tier with a proxy")?
            .seen();
        scenario
            .after_success
            .iter()
            .try_for_each(|step| step.perform(world))
            .map(|()| seen)
    })?;
    if requests.is_empty() {
        return Err("the command made no request".into());
    }
    for (skip, request) in requests.iter().enumerate() {
        for (effect, served) in FAULTS
            .into_iter()
            .filter(|(_, served)| !served || request.method != "GET")
        {
            let place = format!(
                "{effect:?} at {} {} (served: {served})",
                request.method, request.path
            );
            let must_succeed = match effect {
                Effect::Status(429) => true,
                // A stall needs a short timeout, which on a busy machine other requests miss too.
                Effect::Stall => false,
                _ => is_repeatable(request.method.as_str(), &request.path),
            };
            let faulty = Step {
                faults: vec![Fault::at(skip, effect, served)],
                ..step.clone()
            };
            scenario
                .run_in_new_world(suite, tier, |world| {
                    run_with_fault(scenario, &faulty, skip, must_succeed, world)
                })
                .map_err(|error| format!("{place}\n{error}"))?;
        }
    }
    Ok(())
}

/// Whether sending the request twice does no harm. This is stated here, apart from the spec, so
/// that a lost `x-repeatable` fails the sweep.
fn is_repeatable(method: &str, path: &str) -> bool {
    const POSTS: [&str; 7] = [
        "/connect", "/timeout", "/pause", "/files", "/Stat", "/ListDir", "/MakeDir",
    ];
    let route = path.split('?').next().unwrap_or(path);
    ["GET", "DELETE"].contains(&method) || POSTS.iter().any(|ending| route.ends_with(ending))
}

fn run_with_fault(
    scenario: &Scenario,
    step: &Step,
    skip: usize,
    must_succeed: bool,
    world: &mut World,
) -> Result {
    world.set("ABX_HTTP_TIMEOUT", if must_succeed { 30 } else { 1 });
    let ran = step.execute(world)?;
    world.set("ABX_HTTP_TIMEOUT", 30);
    // The first run may have been slow enough to renew the sandbox, and so made more requests than
    // this one. Then no request is left for the fault, which is no failure.
    if let Some(proxy) = world
        .proxy
        .as_ref()
        .filter(|proxy| (1..=skip).contains(&proxy.seen().len()))
    {
        proxy.inject(Vec::new());
    }
    let verdict = if ran.status == step.status || must_succeed {
        // A warning, or "not found" after a delete that was served and then repeated, is no error.
        let lenient = Step {
            stderr: Some(crate::expect::Text::Exactly(ran.stderr.clone())),
            ..step.clone()
        };
        lenient.check(&ran, world).and_then(|()| {
            scenario
                .after_success
                .iter()
                .try_for_each(|step| step.perform(world))
        })
    } else if ran.status != 0
        && Regex::new(r"(?m)^\[E\d{4}\] .+\n  Suggestion: .+")?.is_match(&ran.stderr)
    {
        check_always(&ran, world)
    } else {
        Err("neither the result nor a clear error".into())
    };
    verdict.map_err(|problem| step.describe(&ran, world, problem).into())
}
