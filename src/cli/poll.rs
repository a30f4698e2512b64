//! Runs a spec's `poll`: repeats an API call for the items that are newer than the last one seen,
//! until the sandbox stops.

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

/// The unit of the parameter that says from when items are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
}

pub struct Poll<'a> {
    pub sandbox: &'a SandboxRef,
    pub follow: bool,
    pub unit: TimeUnit,
    /// Looks whether the sandbox has stopped even when not following.
    pub always_checks_sandbox: bool,
}

impl Poll<'_> {
    /// `read` takes the time from which items are wanted, and returns them oldest first.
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
                // A sandbox may take its log with it when it ends.
                Err(error) if error.has_status(404) && !is_first => Vec::new(),
                outcome => outcome.map_err(|error| about_sandbox(error, self.sandbox))?,
            };
            let has_items = !items.is_empty();
            if has_items {
                feed.open()?;
            }
            for item in items {
                let time = Some(time_of(&item));
                // Whole seconds cannot exclude the last item, so the service sends it again.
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

    fn cursor_after(&self, time: Timestamp) -> i64 {
        match self.unit {
            TimeUnit::Seconds => time.seconds(),
            TimeUnit::Milliseconds => time.millis() + 1,
        }
    }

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
