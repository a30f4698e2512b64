//! Creates and forks sandboxes for a caller that may leave before the answer.
//!
//! A plugin or a cloud goes on making a sandbox when our request to it is dropped. Nobody would learn
//! that sandbox's id, so the request runs to its end on a task of its own, which kills what it made if
//! the caller has gone.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::Driver;
use crate::{
    base::{Result, error, values::SandboxRef},
    client::api::types,
};

pub async fn create<D: Driver>(
    driver: Arc<D>,
    request: types::NewSandbox,
) -> Result<types::Sandbox> {
    let maker = driver.clone();
    let work = async move { maker.create(request).await };
    undo_if_dropped(driver, work, |sandbox| vec![sandbox]).await
}

pub async fn fork<D: Driver>(
    driver: Arc<D>,
    id: SandboxRef,
    count: i64,
    seconds: i64,
) -> Result<Vec<types::ForkResult>> {
    let maker = driver.clone();
    let work = async move { maker.fork(&id, count, seconds).await };
    undo_if_dropped(driver, work, |copies| {
        copies.into_iter().filter_map(|copy| copy.sandbox).collect()
    })
    .await
}

async fn undo_if_dropped<D: Driver, T: Send + 'static>(
    driver: Arc<D>,
    work: impl Future<Output = Result<T>> + Send + 'static,
    sandboxes_of: fn(T) -> Vec<types::Sandbox>,
) -> Result<T> {
    if D::UNDOES_DROPPED_REQUESTS {
        return work.await;
    }
    let (sender, receiver) = oneshot::channel();
    tokio::spawn(async move {
        let Err(Ok(unclaimed)) = sender.send(work.await) else {
            return;
        };
        for sandbox in sandboxes_of(unclaimed) {
            if let Ok(id) = sandbox.sandbox_id.parse() {
                // Nobody is left to hear of a failure, and the sandbox still ends at its deadline.
                _ = driver.kill(&id).await;
            }
        }
    });
    receiver.await.map_err(error::system_failure)?
}
