//! Commands that are left running. envd drops what nobody reads, so each has a directory in its
//! user's home, with its `command`, `log`, `pids` and at last its `status`.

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

pub const RUNNING: &str = "running";
const MARK: &str = "ABX_JOB_ID";
const MOST_FAILURES: u32 = 8;
/// Tenths of a second that a job gets to obey a signal.
const GRACE: i64 = 50;
/// The same, for one script that waits. If we are gone, it does not stay for longer.
const ROUND: i64 = 200;

/// `$1` is the id, `$2` the line and `$3` what sets its variables. The keeper, which notes the
/// status, is a subshell and so has the id in its own command line. `set -m` leaves it SIGINT, and
/// gives it a process group.
/// Output goes through a pipe, because `>/dev/stderr` would empty a file. What the command leaves
/// running may hold the pipe, so its end is awaited for a second only.
/// The status is written by a trap, with no other program, because at the limit on processes the
/// keeper cannot fork, and the shell then exits.
const START: &str = r#"
set -e
job=$PWD/.abx-jobs/$1
(umask 077; mkdir -p "$job")
cd "$OLDPWD"
printf %s "$2" >"$job/command"; : >"$job/log"; mkfifo "$job/pipe"
shell=$(command -v bash || echo /bin/sh)
set +e; exec 4>&2 2>/dev/null; set -m
(
  set +m; trap : HUP INT TERM
  (trap '' HUP INT TERM; exec cat "$job/pipe" >>"$job/log") &
  ABX_JOB_ID=$1 /bin/sh -c 'echo "$PPID $$ $(date +%s)" >"$0.new" && mv "$0.new" "$0" && exec "$@"' "$job/pids" "$shell" -l -c "$3$2" >"$job/pipe" 2>&1
  status=$? left=100
  trap 'echo $status >"$job/status"' EXIT
  while [ $left -gt 0 ] && kill -0 $!; do sleep 0.01; left=$((left - 1)); done
) </dev/null >/dev/null 4>&- &
set +m
until [ -e "$job/pids" ]; do kill -0 $! || [ -e "$job/pids" ] || { cat "$job/log" >&4; exit 1; }; sleep 0.01; done
"#;

/// A pid alone proves nothing: the sandbox may have started again from its files.
const COMMON: &str = r#"
cd .abx-jobs 2>/dev/null || exit 0
runs() { [ ! -s "$1/status" ] && read -r keeper _ <"$1/pids" && grep -qsF -e "$1" "/proc/$keeper/cmdline"; }
"#;

/// Waits `$2` tenths of a second for the job `$1` to end. Without `$1` it lists all.
const DESCRIBE: &str = r#"
for job in ${1:-*}; do
  [ -e "$job/pids" ] || continue
  left=$2
  while state=lost && runs "$job" && state=running && [ "$left" -gt 0 ]; do sleep 0.1; left=$((left - 1)); done
  status=; [ ! -s "$job/status" ] || { read -r status <"$job/status"; state=exited; }
  read -r _ pid started <"$job/pids"
  printf '%s\t' "$job" "$state" "$status" "$pid" "$started"; tr '\n' '\0' <"$job/command"; echo
done
"#;

/// From the offset `$2`, and for `$3` tenths of a second while the job runs.
const READ: &str = r#"
offset=$2 left=$3
while :; do
  size=$(wc -c <"$1/log") || exit
  if [ "$size" -gt "$offset" ]; then
    tail -c "+$((offset + 1))" "$1/log" 2>/dev/null | head -c "$((size - offset))" || exit
    offset=$size
  fi
  [ "$left" -gt 0 ] && runs "$1" || exit 0
  sleep 0.1; left=$((left - 1))
done
"#;

const KILL_RUNAWAY: &str = include_str!("jobs_kill_runaway.sh");

pub struct JobRef {
    pub sandbox: SandboxRef,
    pub job: String,
    pub user: Option<String>,
}

impl JobRef {
    pub(crate) async fn reach(&self, ctx: &Context) -> Result<Sandbox> {
        if self.job.is_empty() || !self.job.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(error::job_not_found(&self.job));
        }
        usable(
            ctx,
            lifecycle::open_without_renewing(ctx, &self.sandbox).await?,
            self.user.as_deref(),
        )
    }
}

fn usable(ctx: &Context, sandbox: Sandbox, user: Option<&str>) -> Result<Sandbox> {
    if sandbox.is_text_only {
        Err(error::feature_missing(ctx.provider()?.id, "job"))
    } else {
        Ok(sandbox.as_user(user))
    }
}

pub async fn start(
    ctx: &Context,
    sandbox: &SandboxRef,
    command: &[String],
    cwd: Option<String>,
    user: Option<String>,
    variables: Variables,
    keep_alive: Option<i64>,
) -> Result<StartedJob> {
    let (env, exports) = set_aside(variables.read(ctx)?);
    let session = Session {
        user: None,
        cwd,
        env,
    };
    let sandbox = lifecycle::connect_for(ctx, sandbox, keep_alive.unwrap_or(LIFETIME)).await?;
    let (sandbox, id, line) = (
        usable(ctx, sandbox, user.as_deref())?,
        random_hex::<4>()?,
        command_line(command),
    );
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

/// A job's `HOME` or `PATH` must not reach [`START`]. Returns the variables under other names, and
/// the commands that give them their own again.
fn set_aside(env: Pairs) -> (Pairs, String) {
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
    let sandbox = usable(
        ctx,
        lifecycle::open_without_renewing(ctx, sandbox).await?,
        user.as_deref(),
    )?;
    Ok(look(&sandbox, "", 0)
        .await?
        .into_iter()
        .map(|(job, _)| job)
        .collect())
}

/// Each with the pid of its command.
async fn look(sandbox: &Sandbox, id: &str, tenths: i64) -> Result<Vec<(Job, u32)>> {
    let lines = scripts::lines(
        sandbox,
        &[COMMON, DESCRIBE].concat(),
        &[id.into(), tenths.to_string()],
    )
    .await?;
    let parse = |mut line: scripts::Line| {
        let (job_id, state, status, pid) = (
            line.field()?,
            line.field()?,
            line.field::<String>()?,
            line.field()?,
        );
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

async fn look_at(sandbox: &Sandbox, id: &str, tenths: i64) -> Result<(Job, u32)> {
    look(sandbox, id, tenths)
        .await?
        .pop()
        .ok_or_else(|| error::job_not_found(id))
}

pub(crate) async fn describe(sandbox: &Sandbox, id: &str) -> Result<Job> {
    Ok(look_at(sandbox, id, 0).await?.0)
}

pub(crate) async fn read_log(
    sandbox: &Sandbox,
    id: &str,
    offset: u64,
    follow: bool,
    take: impl AsyncFnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let (offset, tenths) = (
        offset.to_string(),
        if follow { ROUND } else { 0 }.to_string(),
    );
    Script::posix(&[COMMON, READ].concat(), &[id, &offset, &tenths])
        .stream(sandbox, take)
        .await
}

/// Makes the job's status ours.
pub async fn wait(ctx: &Context, job: JobRef) -> Result<Job> {
    let sandbox = job.reach(ctx).await?;
    let ended = async {
        let mut backoff = Backoff::default();
        loop {
            backoff = match look_at(&sandbox, &job.job, ROUND).await {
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

/// Also ends what a job that has exited left behind.
pub async fn stop(ctx: &Context, job: JobRef) -> Result<Job> {
    let (sandbox, mark) = (job.reach(ctx).await?, format!("{MARK}={}", job.job));
    let (found, pid) = look_at(&sandbox, &job.job, 0).await?;
    let root = if found.state == RUNNING {
        pid.to_string()
    } else {
        String::new()
    };
    process_tree::end_marked(&sandbox, &mark, &root, GRACE).await?;
    // What it has started meanwhile.
    process_tree::end_marked(&sandbox, &mark, "", 0).await?;
    Script::posix(KILL_RUNAWAY, &[&mark])
        .output(&sandbox)
        .await?;
    let (found, _) = look_at(&sandbox, &job.job, GRACE).await?;
    if found.state == RUNNING {
        Err(error::job_not_stopped(&job.job))
    } else {
        Ok(found)
    }
}

/// Counts the failures in a row of something that is safe to try again.
#[derive(Default)]
pub(crate) struct Backoff(u32);

impl Backoff {
    pub async fn after(self, ctx: &Context, error: Error) -> Result<Self> {
        let may_pass = [
            Code::CommandResultUnknown,
            Code::Timeout,
            Code::SandboxRequestFailed,
            Code::ServiceFailed,
            Code::CannotConnect,
            Code::ConnectionBroke,
        ];
        if self.0 == MOST_FAILURES || !may_pass.contains(&error.code) {
            return Err(error);
        }
        ctx.out.warn(messages::trying_again(&error.message));
        tokio::time::sleep(Duration::from_millis(100 << self.0)).await;
        Ok(Self(self.0 + 1))
    }
}
