//! `provider test`: a suite of cases that checks the behaviour that abx expects of every provider
//! (a backend that supplies sandboxes). The cases use the same client as the other commands, on
//! real sandboxes, which are removed at the end. The generated command line calls [`run`].

mod bench;
mod commands;
mod files;
mod lifecycle;
mod rules;

use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;

use self::bench::{Bench, CaseError, Outcome};
use crate::{
    base::{
        Result, Secret, error, messages,
        results::{ContractCase, ContractReport},
        values::Pairs,
    },
    context::Context,
    providers::Feature::{self, *},
    ui::signals::Signals,
};

/// The time limit of one case. It is long enough for a cloud service to create a sandbox.
const CASE_TIMEOUT: Duration = Duration::from_secs(300);

/// A case's name, the features without which it is skipped, and its function.
type Case = (
    &'static str,
    &'static [Feature],
    for<'a> fn(&'a Bench<'a>) -> LocalBoxFuture<'a, Outcome>,
);

macro_rules! case {
    ($module:ident::$name:ident $(, $feature:ident)*) => {
        (concat!("test_", stringify!($name)), &[$($feature),*], |bench| Box::pin($module::$name(bench)))
    };
}

const CASES: [Case; 18] = [
    case!(rules::declared_features_are_known),
    case!(rules::describe_never_exposes_secret_defaults),
    case!(lifecycle::lifecycle, SandboxLifecycle),
    case!(lifecycle::kill_is_idempotent, SandboxLifecycle),
    case!(lifecycle::set_timeout, SandboxTimeout),
    case!(lifecycle::pause_resume, SandboxPause),
    case!(commands::exec_run, ExecRun),
    case!(commands::exec_exit_code_stderr_and_env, ExecRun),
    case!(commands::exec_stream_order_and_single_exit, ExecStream),
    case!(commands::exec_timeout_is_enforced, ExecRun),
    case!(commands::process_list, ProcessManage, ExecRun),
    case!(files::files_roundtrip, FilesRw),
    case!(files::files_binary_and_unicode, FilesRw),
    case!(files::files_directory_operations, FilesRw),
    case!(files::missing_file_is_a_typed_not_found, FilesRw),
    case!(commands::ports_url, PortsUrl, ExecRun),
    case!(rules::undeclared_feature_fails_with_e8004),
    case!(rules::secret_options_are_redacted_from_errors),
];

/// Runs the cases whose names contain `keyword` against provider `id`, with `option` as extra
/// settings.
pub async fn run(
    ctx: &Context,
    id: &str,
    option: Pairs,
    keyword: Option<String>,
) -> Result<ContractReport> {
    let ctx = &ctx.for_provider(id, option);
    let provider = ctx.provider()?;
    let bench = Bench::new(ctx)?;
    let chosen: Vec<_> = CASES
        .iter()
        .filter(|case| case.0.contains(keyword.as_deref().unwrap_or_default()))
        .collect();
    if chosen.is_empty() {
        return Err(error::no_case_matches(CASES.map(|case| case.0).join(", ")));
    }
    let progress = ctx.out.activity(id.into());
    let mut signals = Signals::listen()?;
    let run_cases = async {
        let mut results = Vec::new();
        for (name, required_features, case) in chosen {
            progress.say(name);
            let started = Instant::now();
            let outcome = match required_features
                .iter()
                .find(|feature| !provider.has(**feature))
            {
                Some(feature) => Err(CaseError::Skipped(messages::not_declared(feature.name()))),
                None => tokio::time::timeout(CASE_TIMEOUT, case(&bench))
                    .await
                    .unwrap_or_else(|_| {
                        Err(CaseError::Failed(messages::no_answer_in(
                            CASE_TIMEOUT.as_secs(),
                        )))
                    }),
            };
            let (outcome, detail) = match outcome {
                Ok(()) => ("passed", String::new()),
                Err(CaseError::Failed(detail)) => ("failed", Secret::redact(&detail)),
                Err(CaseError::Skipped(detail)) => ("skipped", detail),
            };
            results.push(ContractCase {
                name: (*name).into(),
                outcome: outcome.into(),
                detail,
                ms: started.elapsed().as_millis() as i64,
            });
        }
        Ok(results)
    };
    let results = signals.race(run_cases).await;
    bench.clear().await;
    let results = results?;
    let [passed, failed, skipped] = ["passed", "failed", "skipped"]
        .map(|word| results.iter().filter(|case| case.outcome == word).count() as i64);
    Ok(ContractReport {
        provider: id.into(),
        passed,
        failed,
        skipped,
        results,
    })
}
