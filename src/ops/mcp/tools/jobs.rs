//! The MCP tools for background jobs, which `run_command` starts. Jobs are stored for each user, so
//! the id that a tool gives out is `ID@USER` for a job that does not run as the default user.

use std::time::Duration;

use super::{Caller, excerpt::Excerpt, execution::OUTPUT_BYTES_PER_END};
use crate::{
    base::{
        Result, messages,
        results::{ToolJob, ToolRun},
        values::SandboxRef,
    },
    client::Sandbox,
    context::Context,
    ops::sandbox::{
        jobs::{self, JobRef},
        lifecycle::Session,
        variables::Variables,
    },
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) async fn start(
    ctx: &Context,
    sandbox: &Sandbox,
    line: String,
    session: Session,
) -> Result<ToolRun> {
    let Session { user, cwd, .. } = session;
    let variables = Variables {
        env: Vec::new(),
        env_file: Vec::new(),
    };
    let started = jobs::start(
        ctx,
        &sandbox.id,
        &[line],
        cwd,
        user.clone(),
        variables,
        None,
    )
    .await?;
    let suffix = user.map(|user| format!("@{user}")).unwrap_or_default();
    Ok(ToolRun {
        job_id: Some(started.job_id + &suffix),
        notice: Some(messages::job_started()),
        ..ToolRun::default()
    })
}

fn job_in(sandbox: &Sandbox, job_id: &str) -> JobRef {
    let (job, user) = job_id.split_once('@').unzip();
    JobRef {
        sandbox: sandbox.id.clone(),
        job: job.unwrap_or(job_id).into(),
        user: user.map(Into::into),
    }
}

/// Returns a job's state and its output from the byte `offset`, after waiting up to `wait` seconds
/// for it to end.
pub async fn read(
    ctx: &Context,
    caller: &Caller,
    job_id: &str,
    offset: i64,
    wait: i64,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolJob> {
    let read = caller.with_sandbox(ctx, sandbox_id, async |sandbox| {
        let job = job_in(sandbox, job_id);
        let sandbox = job.open_sandbox(ctx).await?;
        let deadline = tokio::time::Instant::now() + Duration::from_secs(wait.unsigned_abs());
        // The state is read before the log, so that the output of a job that has ended is whole.
        let mut found = jobs::describe(&sandbox, &job.job).await?;
        while found.state == jobs::RUNNING && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(POLL_INTERVAL).await;
            found = jobs::describe(&sandbox, &job.job).await?;
        }
        let mut output = Excerpt::new(OUTPUT_BYTES_PER_END);
        let take = async |bytes: Vec<u8>| {
            output.add(&bytes);
            Ok(())
        };
        jobs::read_log(&sandbox, &job.job, offset.unsigned_abs(), false, take).await?;
        Ok(ToolJob {
            state: found.state,
            exit_status: found.exit_code,
            next_offset: Some(offset.saturating_add(output.length as i64)),
            truncated: output.is_cut().then_some(true),
            output: Some(output.into_text()),
        })
    });
    Ok(read.await?.0)
}

pub async fn stop(
    ctx: &Context,
    caller: &Caller,
    job_id: &str,
    sandbox_id: Option<SandboxRef>,
) -> Result<ToolJob> {
    let stop = async |sandbox: &Sandbox| jobs::stop(ctx, job_in(sandbox, job_id)).await;
    let (stopped, _) = caller
        .with_sandbox_uncancelled(ctx, sandbox_id, stop)
        .await?;
    Ok(ToolJob {
        state: stopped.state,
        exit_status: stopped.exit_code,
        ..ToolJob::default()
    })
}
