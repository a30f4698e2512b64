//! A job's output. It is read by offset, so that a cut connection loses and repeats nothing.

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

pub async fn print(ctx: &Context, job: &JobRef, follow: bool) -> Result<()> {
    let (sandbox, mut sink) = (job.reach(ctx).await?, Sink::new(ctx)?);
    let (mut offset, mut backoff) = (0, Backoff::default());
    let read = async {
        loop {
            let (before, mut refused) = (offset, false);
            let pass_on = async |bytes: Vec<u8>| {
                offset += bytes.len() as u64;
                sink.write(Channel::Stdout, bytes)
                    .await
                    .inspect_err(|_| refused = true)
            };
            // Looked at first, so that all that a job which has ended wrote is read afterwards.
            let round = async {
                let found = jobs::describe(&sandbox, &job.job).await?;
                jobs::read_log(&sandbox, &job.job, before, follow, pass_on)
                    .await
                    .map(|()| found)
            };
            match round.await {
                Ok(found) if !follow || found.state != jobs::RUNNING => return Ok(found),
                Ok(_) => backoff = Backoff::default(),
                Err(error) if refused => return Err(error),
                Err(error) if offset > before => {
                    backoff = Backoff::default().after(ctx, error).await?
                }
                Err(error) => backoff = backoff.after(ctx, error).await?,
            }
        }
    };
    let found = match lifecycle::while_alive(ctx, &sandbox.id, read).await {
        Ok(found) => found,
        Err(error) => return sink.flush().await.and(Err(error)),
    };
    let Sink::Document([capture, _]) = sink else {
        return sink.flush().await;
    };
    let (truncated, (output, encoding)) = (capture.truncated, capture.encode());
    ctx.out.json(&JobLog {
        output,
        encoding: encoding.into(),
        truncated,
        state: found.state,
        exit_code: found.exit_code,
    })
}
