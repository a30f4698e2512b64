//! A sandbox's log and metrics, once or followed by polling.

use std::time::Duration;

use serde_json::{Map, Value};

use super::{Feed, sandboxes::about_sandbox};
use crate::{
    Result, Timestamp,
    cli::Context,
    client::api::types,
    results::{Ending, LogEntry, Metric},
    values::{CommaList, SandboxRef},
};

const POLL_INTERVAL: Duration = Duration::from_millis(400);
const LEVELS: [&str; 4] = ["DEBUG", "INFO", "WARN", "ERROR"];
/// Fields that only the platform's operators have a use for.
const INTERNAL_FIELDS: [&str; 8] =
    ["traceID", "instanceID", "source_type", "teamID", "source", "service", "envID", "sandboxID"];

pub async fn logs(
    ctx: &Context,
    feed: &mut dyn Feed<LogEntry>,
    sandbox: &SandboxRef,
    level: &str,
    loggers: Option<CommaList>,
    follow: bool,
) -> Result<Ending> {
    let is_wanted = |entry: &LogEntry| {
        let logger = entry.fields.get("logger").and_then(Value::as_str).unwrap_or_default();
        rank(&entry.level) >= rank(level)
            && loggers.as_ref().is_none_or(|prefixes| prefixes.0.iter().any(|prefix| logger.starts_with(prefix)))
    };
    let mut start = None;
    let mut read = async || {
        let lines = ctx.service()?.api.get_sandbox_logs(sandbox, start).await?.into_inner().logs.unwrap_or_default();
        start = lines.iter().filter_map(|line| line.timestamp).max().map(|last| last.millis() + 1).or(start);
        let any = !lines.is_empty();
        if any {
            feed.open()?;
        }
        lines.into_iter().map(log_entry).filter(is_wanted).try_for_each(|entry| feed.push(entry))?;
        Ok(any)
    };
    if follow {
        poll(ctx, sandbox, true, read).await
    } else {
        read().await.map(|_| Ending::default()).map_err(|error| about_sandbox(error, sandbox))
    }
}

/// A level of another name, such as `fatal`, is shown whenever errors are.
fn rank(level: &str) -> usize {
    let level = level.to_uppercase();
    LEVELS.iter().position(|known| level.starts_with(known)).unwrap_or(if level == "TRACE" { 0 } else { LEVELS.len() })
}

/// A line that is not a JSON object becomes the message of an entry.
fn log_entry(line: types::LogLine) -> LogEntry {
    let text = line.line.unwrap_or_default();
    let mut fields: Map<_, _> =
        serde_json::from_str(&text).unwrap_or_else(|_| Map::from_iter([("message".into(), text.into())]));
    let mut take = |name| fields.shift_remove(name).and_then(|value| value.as_str().map(str::to_owned));
    let level = take("level").unwrap_or_else(|| "info".into());
    let timestamp = take("timestamp").and_then(|own| own.parse().ok());
    let logger = fields.get("logger").and_then(Value::as_str).unwrap_or_default().replace("Svc", "");
    fields.insert("logger".into(), logger.into());
    fields.retain(|name, _| !INTERNAL_FIELDS.contains(&name.as_str()));
    LogEntry { timestamp: line.timestamp.or(timestamp).unwrap_or_default(), level, fields }
}

pub async fn metrics(ctx: &Context, feed: &mut dyn Feed<Metric>, sandbox: &SandboxRef, follow: bool) -> Result<Ending> {
    let mut last: Option<Timestamp> = None;
    let read = async || {
        let samples = ctx.service()?.api.get_sandbox_metrics(sandbox, last.map(Timestamp::seconds)).await?.into_inner();
        let any = !samples.is_empty();
        for sample in samples.into_iter().map(metric) {
            if last < Some(sample.timestamp) {
                last = Some(sample.timestamp);
                feed.push(sample)?;
            }
        }
        Ok(any)
    };
    poll(ctx, sandbox, follow, read).await
}

fn metric(sample: types::Metric) -> Metric {
    let from_seconds = sample.timestamp_unix.map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1000)));
    Metric {
        timestamp: sample.timestamp.or(from_seconds).unwrap_or_default(),
        cpu_used_pct: sample.cpu_used_pct.unwrap_or_default(),
        cpu_count: sample.cpu_count.unwrap_or_default(),
        mem_used: sample.mem_used.unwrap_or_default(),
        mem_total: sample.mem_total.unwrap_or_default(),
        mem_cache: sample.mem_cache.unwrap_or_default(),
        disk_used: sample.disk_used.unwrap_or_default(),
        disk_total: sample.disk_total.unwrap_or_default(),
    }
}

/// Reads, and looks whether the sandbox still runs. `read` returns whether it found anything.
async fn poll(
    ctx: &Context,
    sandbox: &SandboxRef,
    follow: bool,
    mut read: impl AsyncFnMut() -> Result<bool>,
) -> Result<Ending> {
    let mut first = true;
    loop {
        let any = match read().await {
            // A sandbox may take its log with it when it ends.
            Err(error) if error.has_status(404) && !first => false,
            outcome => outcome.map_err(|error| about_sandbox(error, sandbox))?,
        };
        match ctx.service()?.api.get_sandbox(sandbox).await.map_err(crate::Error::from) {
            Ok(detail) if detail.state.as_deref() != Some("paused") => {}
            Err(error) if !error.has_status(404) => return Err(error),
            _ => return Ok(Ending { closed: true, unseen: first && !any }),
        }
        if !follow {
            return Ok(Ending::default());
        }
        first = false;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
