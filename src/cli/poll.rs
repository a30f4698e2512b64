//! Implements the spec's `poll`, which generated commands use to follow a sandbox's logs or
//! metrics. It repeats an API call, asking each time for the items after the last one seen, until
//! the sandbox stops.

use std::time::Duration;

use crate::{
    base::{
        Error, Result, Timestamp,
        results::{Ending, SandboxState},
        values::SandboxRef,
    },
    context::Context,
    ops::{Feed, sandbox::lifecycle::about_sandbox},
};

const INTERVAL: Duration = Duration::from_millis(400);

/// The unit of the API parameter that gives the start time.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
}

pub struct Poll<'a> {
    pub sandbox: &'a SandboxRef,
    /// Whether to keep polling. Otherwise the call is made once.
    pub follow: bool,
    pub unit: TimeUnit,
    /// Whether to check that the sandbox has stopped even when not following.
    pub always_checks_sandbox: bool,
}

impl Poll<'_> {
    /// Pushes new items to `feed`, and returns why polling ended. `read` takes a start time, which
    /// is `None` until an item has been seen, and returns the items oldest first.
    pub async fn run<T>(
        &self,
        ctx: &Context,
        feed: &mut dyn Feed<T>,
        time_of: impl Fn(&T) -> Timestamp,
        read: impl AsyncFn(Option<i64>) -> Result<Vec<T>>,
    ) -> Result<Ending> {
        let mut latest: Option<Timestamp> = None;
        let mut is_first = true;
        loop {
            let items = match read(latest.map(|time| self.cursor_after(time))).await {
                // A sandbox's log may be deleted when it ends, so a 404 after the first read is not
                // an error.
                Err(error) if error.has_status(404) && !is_first => Vec::new(),
                outcome => outcome.map_err(|error| about_sandbox(error, self.sandbox))?,
            };
            let has_items = !items.is_empty();
            if has_items {
                feed.open()?;
            }
            for item in items {
                let time = Some(time_of(&item));
                // A start time in whole seconds cannot exclude the last item, so the service sends
                // it again. Drop such repeats.
                if self.unit == TimeUnit::Milliseconds || time > latest {
                    latest = latest.max(time);
                    feed.push(item)?;
                }
            }
            if (self.follow || self.always_checks_sandbox) && self.has_stopped(ctx).await? {
                return Ok(Ending {
                    closed: true,
                    unseen: is_first && !has_items,
                });
            }
            if !self.follow {
                return Ok(Ending::default());
            }
            is_first = false;
            tokio::time::sleep(INTERVAL).await;
        }
    }

    /// Returns the start time to send for the items after `time`.
    fn cursor_after(&self, time: Timestamp) -> i64 {
        match self.unit {
            TimeUnit::Seconds => time.seconds(),
            TimeUnit::Milliseconds => time.millis() + 1,
        }
    }

    /// Returns whether the sandbox is paused or no longer exists.
    async fn has_stopped(&self, ctx: &Context) -> Result<bool> {
        match ctx
            .service()?
            .api
            .get_sandbox(self.sandbox)
            .await
            .map_err(Error::from)
        {
            Ok(detail) => Ok(detail.state == Some(SandboxState::Paused)),
            Err(error) if error.has_status(404) => Ok(true),
            Err(error) => Err(error),
        }
    }
}
