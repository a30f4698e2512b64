//! Creates and forks sandboxes for the gateway's handlers, without leaking one if the client
//! disconnects before the answer.
//!
//! A plugin or a cloud goes on making a sandbox when our request to it is dropped, and nobody would
//! learn that sandbox's id. So the request runs to its end on a task of its own, which kills the
//! new sandboxes if the client has gone.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::Driver;
use crate::{
    base::{Result, error, values::SandboxRef},
    client::api::types,
};

pub async fn create(driver: Arc<dyn Driver>, request: types::NewSandbox) -> Result<types::Sandbox> {
    let task_driver = driver.clone();
    let work = async move { task_driver.create(request).await };
    undo_if_dropped(driver, work, |sandbox| vec![sandbox]).await
}

pub async fn fork(
    driver: Arc<dyn Driver>,
    id: SandboxRef,
    count: i64,
    seconds: i64,
) -> Result<Vec<types::ForkResult>> {
    let task_driver = driver.clone();
    let work = async move {
        super::driver::snapshots(&*task_driver)?
            .fork(&id, count, seconds)
            .await
    };
    undo_if_dropped(driver, work, |copies| {
        copies.into_iter().filter_map(|copy| copy.sandbox).collect()
    })
    .await
}

/// Runs `work`. If this future is dropped first, kills the sandboxes that `sandboxes_of` finds in
/// the result.
async fn undo_if_dropped<T: Send + 'static>(
    driver: Arc<dyn Driver>,
    work: impl Future<Output = Result<T>> + Send + 'static,
    sandboxes_of: fn(T) -> Vec<types::Sandbox>,
) -> Result<T> {
    if driver.undoes_dropped_requests() {
        return work.await;
    }
    let (sender, receiver) = oneshot::channel();
    tokio::spawn(async move {
        let Err(Ok(unclaimed)) = sender.send(work.await) else {
            return;
        };
        for sandbox in sandboxes_of(unclaimed) {
            if let Ok(id) = sandbox.sandbox_id.parse() {
                // A failure is ignored: there is no client to report it to, and the sandbox still
                // ends at its deadline.
                _ = driver.kill(&id).await;
            }
        }
    });
    receiver.await.map_err(error::system_failure)?
}
