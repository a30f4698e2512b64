//! Reduces the memory that an idle sandbox uses. Its three processes (supervisor, guest and egress
//! proxy) mostly wait, and nearly all of their resident memory is code that ran once. They release
//! those pages when idle, and the kernel maps them in again from its page cache on demand.

use std::time::Duration;

use tokio::sync::Notify;

use super::sys;

/// How long a process must be inactive before it releases its pages. The delay spares a busy
/// sandbox the page faults.
pub const IDLE_AFTER: Duration = Duration::from_secs(1);

static ACTIVITY: Notify = Notify::const_new();

/// Restarts this process's idle timer.
pub fn note_activity() {
    ACTIVITY.notify_one();
}

/// Releases the program's code pages each time that activity is followed by [`IDLE_AFTER`] without
/// any. It never returns, so spawn it as a task.
pub async fn release_pages_when_idle() {
    loop {
        while tokio::time::timeout(IDLE_AFTER, ACTIVITY.notified())
            .await
            .is_ok()
        {}
        sys::release_code();
        ACTIVITY.notified().await;
    }
}
