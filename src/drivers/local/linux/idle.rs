//! A sandbox's three processes mostly wait. Nearly all that they hold meanwhile is code that ran
//! once, so they let go of it, and the kernel brings back from its cache what is needed again.

use std::time::Duration;

use tokio::sync::Notify;

use super::sys;

/// How long nothing must have happened, so that a busy sandbox pays nothing.
pub const QUIET: Duration = Duration::from_secs(1);

static ACTIVITY: Notify = Notify::const_new();

pub fn note_activity() {
    ACTIVITY.notify_one();
}

pub async fn shed_when_quiet() {
    loop {
        while tokio::time::timeout(QUIET, ACTIVITY.notified())
            .await
            .is_ok()
        {}
        sys::release_code();
        ACTIVITY.notified().await;
    }
}
