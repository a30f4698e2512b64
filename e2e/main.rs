//! The black-box suite: runs the scenarios and the differential cases against an `abx` binary.
//! `e2e/README.md` describes the files, the tiers and the variables.

mod compare;
mod documents;
mod engine;
mod expect;
mod proxy;
mod report;
mod scenario;
mod step;
mod sweep;
mod terminal;
mod tier;
mod world;

use std::{
    collections::BTreeMap,
    process::ExitCode,
    sync::{Arc, Mutex},
    time::Instant,
};

use libtest_mimic::{Arguments, Completion, Trial};

use self::{
    report::{Report, Verdict},
    tier::{Suite, Tier},
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// One test: a scenario on one tier, or a differential case.
struct Job {
    suite: String,
    id: String,
    tier: Tier,
    needs: Vec<String>,
    run: Run,
}

type Run = Box<dyn FnOnce(&Arc<Suite>) -> Result + Send>;

fn main() -> Result<ExitCode> {
    let mut arguments = Arguments::from_args();
    // Most scenarios wait on timers and other processes.
    arguments.test_threads.get_or_insert(6);
    let suite = Arc::new(Suite::new()?);
    let report = Arc::new(Report::default());
    let jobs = scenario::jobs()?.into_iter().chain(compare::jobs()?);
    let mut trials: Vec<_> = jobs
        .map(|job| trial(job, suite.clone(), report.clone()))
        .collect();
    let is_whole = arguments.filter.is_none()
        && arguments.skip.is_empty()
        && tier::variable("ABX_E2E_NO_SKIPS").is_some();
    if let Some(filters) = arguments.filter.take_if(|filter| filter.contains('|')) {
        trials.retain(|trial| {
            filters
                .split('|')
                .any(|filter| trial.name().contains(filter))
        });
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    if arguments.list {
        return Ok(ExitCode::SUCCESS);
    }

    let began = Instant::now();
    let leaks = world::leaks_under(suite.root());
    let verdict = if leaks.is_empty() {
        Verdict::Pass
    } else {
        Verdict::Fail(leaks.join("\n"))
    };
    println!(
        "leak-check: {}",
        if leaks.is_empty() {
            "nothing is left".into()
        } else {
            leaks.join("\n")
        }
    );
    report.add(
        "builtin",
        "leak-check",
        Tier::Offline,
        verdict,
        began.elapsed(),
    );
    report.publish()?;
    let unseen = if is_whole {
        suite.documents.unseen()
    } else {
        Vec::new()
    };
    if !unseen.is_empty() {
        println!(
            "no scenario saw these succeed under --json: {}",
            unseen.join(", ")
        );
    }
    Ok(if leaks.is_empty() && unseen.is_empty() {
        conclusion.exit_code()
    } else {
        ExitCode::FAILURE
    })
}

/// Returns the lock that the runs of one scenario share.
fn lock_of(id: &str) -> Arc<Mutex<()>> {
    static LOCKS: Mutex<BTreeMap<String, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut locks = LOCKS.lock().unwrap();
    locks.entry(id.into()).or_default().clone()
}

fn trial(job: Job, suite: Arc<Suite>, report: Arc<Report>) -> Trial {
    Trial::ignorable_test(
        format!("{}::{}::{}", job.tier, job.suite, job.id),
        move || {
            // The tiers of one scenario push to the same name in the shared registry, which damages an
            // image that is pushed twice at once.
            let uses_registry = job.needs.iter().any(|need| need == "engine");
            let turn = uses_registry.then(|| lock_of(&job.id));
            let _turn = turn.as_ref().map(|turn| turn.lock());
            let began = Instant::now();
            let verdict = match suite.skip_reason(job.tier, &job.needs) {
                Some(reason) if suite.forbids_skipping(job.tier, &job.needs) => {
                    Verdict::Fail(format!("would be skipped: {reason}"))
                }
                Some(reason) => Verdict::Skip(reason),
                None => (job.run)(&suite).map_or_else(
                    |error| Verdict::Fail(suite.mask(&error.to_string())),
                    |()| Verdict::Pass,
                ),
            };
            report.add(
                &job.suite,
                &job.id,
                job.tier,
                verdict.clone(),
                began.elapsed(),
            );
            match verdict {
                Verdict::Pass => Ok(Completion::Completed),
                Verdict::Skip(reason) => Ok(Completion::ignored_with(reason)),
                Verdict::Fail(why) => Err(why.into()),
            }
        },
    )
}

/// Parses each YAML file of a folder under `e2e/`, and returns it with its file stem.
fn data_files<T: serde::de::DeserializeOwned>(folder: &str) -> Result<Vec<(String, T)>> {
    let listing = std::fs::read_dir(tier::source().join(folder))?;
    let mut paths = listing
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    let read = |path: &std::path::PathBuf| -> Result<T> {
        let mut value: serde_yaml::Value = serde_yaml::from_str(&std::fs::read_to_string(path)?)?;
        value.apply_merge()?;
        Ok(serde_yaml::from_value(value)?)
    };
    let named = |path: &std::path::PathBuf| {
        let content = read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok((
            path.file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            content,
        ))
    };
    paths.iter().map(named).collect()
}
