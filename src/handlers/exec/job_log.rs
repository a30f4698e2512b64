//! Prints the output of a job (a detached command whose output is logged in its sandbox), for
//! `job logs`. The log is read by byte offset, so a retry after a dropped connection neither loses
//! nor repeats output.

use super::output::Sink;
use crate::{
    base::{Result, results::JobLog},
    client::process::Channel,
    context::Context,
    ops::sandbox::{
        jobs::{self, Backoff, JobRef},
        lifecycle,
    },
};

/// Prints the job's log. With `follow`, it keeps printing until the job ends.
pub async fn print(ctx: &Context, job: &JobRef, follow: bool) -> Result<()> {
    let sandbox = job.open_sandbox(ctx).await?;
    let mut sink = Sink::new(ctx)?;
    let mut offset = 0;
    let mut backoff = Backoff::default();
    let read = async {
        loop {
            let start_offset = offset;
            let mut write_failed = false;
            let write_chunk = async |bytes: Vec<u8>| {
                offset += bytes.len() as u64;
                sink.write(Channel::Stdout, bytes)
                    .await
                    .inspect_err(|_| write_failed = true)
            };
            // Get the job's state before reading the log. If the job had ended by then, the read is
            // sure to include all of its output.
            let attempt = async {
                let details = jobs::describe(&sandbox, &job.job).await?;
                jobs::read_log(&sandbox, &job.job, start_offset, follow, write_chunk)
                    .await
                    .map(|()| details)
            };
            match attempt.await {
                Ok(details) if !follow || details.state != jobs::RUNNING => return Ok(details),
                Ok(_) => backoff = Backoff::default(),
                Err(error) if write_failed => return Err(error),
                Err(error) if offset > start_offset => {
                    backoff = Backoff::default().after(ctx, error).await?
                }
                Err(error) => backoff = backoff.after(ctx, error).await?,
            }
        }
    };
    let details = match lifecycle::while_alive(ctx, &sandbox.id, read).await {
        Ok(details) => details,
        Err(error) => return sink.flush().await.and(Err(error)),
    };
    let Sink::Document([capture, _]) = sink else {
        return sink.flush().await;
    };
    let truncated = capture.truncated;
    let (output, encoding) = capture.encode();
    ctx.out.json(&JobLog {
        output,
        encoding: encoding.into(),
        truncated,
        state: details.state,
        exit_code: details.exit_code,
    })
}
