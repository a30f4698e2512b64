//! `provider test`: what every provider must do, tried through the same client as the commands.

mod bench;
mod commands;
mod files;
mod lifecycle;
mod rules;

use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;

use self::bench::{Bench, Outcome, Stop};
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

/// With room for a cloud to create a sandbox.
const CASE_LIMIT: Duration = Duration::from_secs(300);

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

pub async fn run(
    ctx: &Context,
    id: &str,
    option: Pairs,
    keyword: Option<String>,
) -> Result<ContractReport> {
    let ctx = &ctx.for_provider(id, option);
    let (provider, bench) = (ctx.provider()?, Bench::new(ctx)?);
    let chosen: Vec<_> = CASES
        .iter()
        .filter(|case| case.0.contains(keyword.as_deref().unwrap_or_default()))
        .collect();
    if chosen.is_empty() {
        return Err(error::no_case_matches(CASES.map(|case| case.0).join(", ")));
    }
    let (progress, mut signals) = (ctx.out.activity(id.into()), Signals::listen()?);
    let all = async {
        let mut results = Vec::new();
        for (name, needs, case) in chosen {
            progress.say(name);
            let began = Instant::now();
            let outcome = match needs.iter().find(|feature| !provider.has(**feature)) {
                Some(feature) => Err(Stop::Skipped(messages::not_declared(feature.name()))),
                None => tokio::time::timeout(CASE_LIMIT, case(&bench))
                    .await
                    .unwrap_or_else(|_| {
                        Err(Stop::Failed(messages::no_answer_in(CASE_LIMIT.as_secs())))
                    }),
            };
            let (outcome, detail) = match outcome {
                Ok(()) => ("passed", String::new()),
                Err(Stop::Failed(detail)) => ("failed", Secret::redact(&detail)),
                Err(Stop::Skipped(detail)) => ("skipped", detail),
            };
            results.push(ContractCase {
                name: (*name).into(),
                outcome: outcome.into(),
                detail,
                ms: began.elapsed().as_millis() as i64,
            });
        }
        Ok(results)
    };
    let results = signals.race(all).await;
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
