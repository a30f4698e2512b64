//! Background jobs: commands that keep running in a sandbox after abx exits. The job commands call
//! this module, and `handlers::exec::job_log` reads a job's output through it.
//!
//! envd, the daemon that runs commands in a sandbox, discards output that nobody reads. So each job
//! has a directory `~/.abx-jobs/ID` in its user's home, with the files `command`, `log`, `pids`
//! and, once it has ended, `status`. A subshell, called the keeper, waits for the command and
//! writes that status.

use std::time::Duration;

use super::{
    lifecycle::{self, Session},
    process_tree,
    scripts::{self, Script},
    variables::{Variables, is_name},
};
use crate::{
    base::{
        Error, Result, Timestamp,
        error::{self, Code},
        messages,
        results::{Job, StartedJob},
        secret::random_hex,
        shell::command_line,
        values::{Pairs, SandboxRef},
    },
    client::{LIFETIME, Sandbox},
    context::Context,
};

/// The state of a job that has not ended. The other states are `exited` and `lost`.
pub const RUNNING: &str = "running";
/// The environment variable that marks every process of a job. [`START`] sets it.
const JOB_ID_VARIABLE: &str = "ABX_JOB_ID";
/// How many times in a row [`Backoff`] allows a retry.
const MAX_RETRIES: u32 = 8;
/// How long a job gets to exit after a signal, in tenths of a second.
const STOP_GRACE_TENTHS: i64 = 50;
/// How long one script waits for a job, in tenths of a second. The limit keeps the script from
/// staying in the sandbox after abx has gone.
const WAIT_TENTHS: i64 = 200;

/// Starts a job under its keeper.
///
/// The keeper is a subshell, so the job's id is in its command line, where [`COMMON`] looks for it.
/// `set -m` gives the keeper its own process group, and stops the shell from making it ignore
/// SIGINT.
///
/// Output goes to the log through a pipe, because a command that wrote to `>/dev/stderr` would
/// truncate a file. Processes that the command leaves behind may hold the pipe open, so the keeper
/// waits only a second for it to close.
///
/// A trap writes the status, using no other program. At the process limit the keeper cannot fork,
/// which makes the shell exit, and the trap still runs.
const START: &str = include_str!("scripts/jobs_start.sh");

/// Defines the test for a running job. It checks the keeper's command line as well as its pid,
/// because the sandbox may have been restarted from its files, and the pid reused.
const COMMON: &str = include_str!("scripts/jobs_common.sh");

/// Prints one line for each job, which [`query_jobs`] parses.
const DESCRIBE: &str = include_str!("scripts/jobs_describe.sh");

/// Prints or follows a job's log.
const READ_LOG: &str = include_str!("scripts/jobs_read_log.sh");

/// Kills a job whose processes fork faster than they can be listed.
const KILL_RUNAWAY: &str = include_str!("scripts/jobs_kill_runaway.sh");

/// The arguments that identify a job. Jobs are stored per user, so the user is one of them.
pub struct JobRef {
    pub sandbox: SandboxRef,
    pub job: String,
    pub user: Option<String>,
}

impl JobRef {
    /// Checks the job's id, which the scripts use as a path, and opens the sandbox as the job's
    /// user.
    pub(crate) async fn open_sandbox(&self, ctx: &Context) -> Result<Sandbox> {
        if self.job.is_empty() || !self.job.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(error::job_not_found(&self.job));
        }
        require_job_support(
            ctx,
            lifecycle::open_without_renewing(ctx, &self.sandbox).await?,
            self.user.as_deref(),
        )
    }
}

/// Returns the sandbox acting as `user`, or an error if its provider cannot run jobs.
fn require_job_support(ctx: &Context, sandbox: Sandbox, user: Option<&str>) -> Result<Sandbox> {
    if sandbox.capabilities.background {
        Ok(sandbox.as_user(user))
    } else {
        Err(error::feature_missing(ctx.provider()?.id, "job"))
    }
}

/// Starts `command` as a job, and extends the sandbox's life to at least `keep_alive` seconds.
pub async fn start(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    cwd: Option<String>,
    user: Option<String>,
    variables: Variables,
    keep_alive: Option<i64>,
) -> Result<StartedJob> {
    let (env, exports) = prefix_variables(variables.read(ctx)?);
    let session = Session {
        user: None,
        cwd,
        env,
    };
    let sandbox = lifecycle::connect_for(ctx, sandbox, keep_alive.unwrap_or(LIFETIME)).await?;
    let sandbox = require_job_support(ctx, sandbox, user.as_deref())?;
    let id = random_hex::<4>()?;
    let line = command_line(command);
    Script::bash(START, &[&id, &process_tree::as_operand(line), &exports])
        .in_session(&session)
        .output(&sandbox)
        .await?;
    if ctx.out.is_interactive()
        && let Ok(Some(end)) = lifecycle::describe(ctx, &sandbox.id)
            .await
            .map(|detail| detail.end_at)
    {
        ctx.out
            .status(&messages::job_ends_with_sandbox(end.time_left().as_secs()));
    }
    Ok(StartedJob {
        job_id: id,
        sandbox_id: sandbox.id.to_string(),
    })
}

/// Returns the variables with `ABX_FOR_` before their names, and the shell commands that restore
/// the names. This keeps a job's `HOME` or `PATH` from affecting [`START`] itself. A name that is
/// not valid in a shell is left as it is.
fn prefix_variables(env: Pairs) -> (Pairs, String) {
    let (names, others): (Pairs, Pairs) = env.into_iter().partition(|(name, _)| is_name(name));
    let exports = names
        .keys()
        .map(|name| format!(r#"export {name}="$ABX_FOR_{name}"; unset ABX_FOR_{name}; "#))
        .collect();
    (
        names
            .into_iter()
            .map(|(name, value)| (format!("ABX_FOR_{name}"), value))
            .chain(others)
            .collect(),
        exports,
    )
}

pub async fn list(ctx: &Context, sandbox: &SandboxRef, user: Option<String>) -> Result<Vec<Job>> {
    let sandbox = require_job_support(
        ctx,
        lifecycle::open_without_renewing(ctx, sandbox).await?,
        user.as_deref(),
    )?;
    Ok(query_jobs(&sandbox, "", 0)
        .await?
        .into_iter()
        .map(|(job, _)| job)
        .collect())
}

/// Returns the job `id`, or every job if `id` is empty, each with the pid of its command. It first
/// waits up to `tenths` of a second for the job to end.
async fn query_jobs(sandbox: &Sandbox, id: &str, tenths: i64) -> Result<Vec<(Job, u32)>> {
    let lines = scripts::lines(
        sandbox,
        &[COMMON, DESCRIBE].concat(),
        &[id.into(), tenths.to_string()],
    )
    .await?;
    let parse = |mut line: scripts::Line| {
        let job_id = line.field()?;
        let state = line.field()?;
        let status = line.field::<String>()?;
        let pid = line.field()?;
        let started_at = Timestamp::from_millis(line.field::<i64>()?.saturating_mul(1000));
        Ok((
            Job {
                job_id,
                state,
                exit_code: status.parse().ok(),
                started_at,
                command: line.rest()?,
            },
            pid,
        ))
    };
    lines.into_iter().map(parse).collect()
}

async fn query_job(sandbox: &Sandbox, id: &str, tenths: i64) -> Result<(Job, u32)> {
    query_jobs(sandbox, id, tenths)
        .await?
        .pop()
        .ok_or_else(|| error::job_not_found(id))
}

pub(crate) async fn describe(sandbox: &Sandbox, id: &str) -> Result<Job> {
    Ok(query_job(sandbox, id, 0).await?.0)
}

/// Passes the job's log, from the byte `offset`, to `take`. With `follow` it also passes on new
/// output, but only for [`WAIT_TENTHS`], so the caller must repeat the call.
pub(crate) async fn read_log(
    sandbox: &Sandbox,
    id: &str,
    offset: u64,
    follow: bool,
    take: impl AsyncFnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let offset = offset.to_string();
    let tenths = if follow { WAIT_TENTHS } else { 0 }.to_string();
    Script::posix(&[COMMON, READ_LOG].concat(), &[id, &offset, &tenths])
        .stream(sandbox, take)
        .await
}

/// Waits for the job to end, keeping the sandbox alive meanwhile. The job's exit status becomes
/// that of abx. If there is none, because the job was lost or the sandbox ended, abx exits with
/// 125.
pub async fn wait(ctx: &Context, job: JobRef) -> Result<Job> {
    let sandbox = job.open_sandbox(ctx).await?;
    let ended = async {
        let mut backoff = Backoff::default();
        loop {
            backoff = match query_job(&sandbox, &job.job, WAIT_TENTHS).await {
                Ok((found, _)) if found.state != RUNNING => return Ok(found),
                Ok(_) => Backoff::default(),
                Err(error) => backoff.after(ctx, error).await?,
            };
        }
    };
    let found = lifecycle::while_alive(ctx, &sandbox.id, ended)
        .await
        .map_err(|error: Error| match error.code {
            Code::SandboxNotFound => error::sandbox_ended(&sandbox.id).with_exit(125),
            _ => error,
        })?;
    if found.exit_code.is_none() {
        return Err(error::job_lost(&job.job).with_exit(125));
    }
    Ok(found)
}

/// Stops the job and all that it started. For a job that has already exited, this ends the
/// processes that it left behind.
pub async fn stop(ctx: &Context, job: JobRef) -> Result<Job> {
    let sandbox = job.open_sandbox(ctx).await?;
    let mark = format!("{JOB_ID_VARIABLE}={}", job.job);
    let (found, pid) = query_job(&sandbox, &job.job, 0).await?;
    let root = if found.state == RUNNING {
        pid.to_string()
    } else {
        String::new()
    };
    process_tree::end_marked(&sandbox, &mark, &root, STOP_GRACE_TENTHS).await?;
    // Kill the processes that the job started during the grace period.
    process_tree::end_marked(&sandbox, &mark, "", 0).await?;
    Script::posix(KILL_RUNAWAY, &[&mark])
        .output(&sandbox)
        .await?;
    let (found, _) = query_job(&sandbox, &job.job, STOP_GRACE_TENTHS).await?;
    if found.state == RUNNING {
        Err(error::job_not_stopped(&job.job))
    } else {
        Ok(found)
    }
}

/// Exponential backoff for an operation that is safe to retry. It counts consecutive failures.
#[derive(Default)]
pub(crate) struct Backoff(u32);

impl Backoff {
    /// Warns, sleeps and returns the next state. If `error` is not transient, or the retries are
    /// used up, it returns the error instead.
    pub async fn after(self, ctx: &Context, error: Error) -> Result<Self> {
        let transient_codes = [
            Code::CommandResultUnknown,
            Code::Timeout,
            Code::SandboxRequestFailed,
            Code::ServiceFailed,
            Code::CannotConnect,
            Code::ConnectionBroke,
        ];
        if self.0 == MAX_RETRIES || !transient_codes.contains(&error.code) {
            return Err(error);
        }
        ctx.out.warn(messages::trying_again(&error.message));
        tokio::time::sleep(Duration::from_millis(100 << self.0)).await;
        Ok(Self(self.0 + 1))
    }
}
