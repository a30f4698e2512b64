//! The cases of `provider test` that create, pause, resume and kill a sandbox, and change its
//! timeout. The runner in the parent module calls each public function as one case.

use std::time::Duration;

use super::bench::{Bench, Outcome, expect, expect_code};
use crate::{
    base::{
        Error, Timestamp,
        error::Code,
        results::SandboxState,
        values::{CommaList, SandboxRef},
    },
    client::api::types,
    ops::sandbox::lifecycle::{connect, describe, matching},
};

pub async fn lifecycle(bench: &Bench<'_>) -> Outcome {
    let id = bench.fresh().await?.id;
    wait_for_state(bench, &id, Some(SandboxState::Running)).await?;
    wait_for_listing(bench, &id, true).await?;
    bench.service.api.kill_sandbox(&id).await?;
    wait_for_state(bench, &id, None).await?;
    wait_for_listing(bench, &id, false).await
}

/// Polls until the sandbox is in the list of running ones, or out of it if `wanted` is false. A
/// service's list may lag a create or a kill by a second or two.
async fn wait_for_listing(bench: &Bench<'_>, id: &SandboxRef, wanted: bool) -> Outcome {
    let running = CommaList(vec!["running".into()]);
    for attempt in 0..8 {
        tokio::time::sleep(Duration::from_millis(200) * attempt).await;
        if matching(bench.ctx, &running, None)
            .await?
            .contains(&id.to_string())
            == wanted
        {
            return Ok(());
        }
    }
    expect("sandbox.list", !wanted, wanted)
}

pub async fn kill_is_idempotent(bench: &Bench<'_>) -> Outcome {
    let id = bench.fresh().await?.id;
    bench.service.api.kill_sandbox(&id).await?;
    match bench
        .service
        .api
        .kill_sandbox(&id)
        .await
        .map_err(Error::from)
    {
        Err(error) if !error.has_status(404) => Err(error.into()),
        _ => wait_for_state(bench, &id, None).await,
    }
}

pub async fn set_timeout(bench: &Bench<'_>) -> Outcome {
    let api = &bench.service.api;
    let id = bench.shared().await?.id;
    let request = types::Lifetime { timeout: Some(900) };
    api.set_sandbox_timeout(&id, &request).await?;
    expect(
        "expires_at > +800 s",
        describe(bench.ctx, &id).await?.end_at > Some(Timestamp::in_seconds(800)),
        true,
    )?;
    let absent = api
        .set_sandbox_timeout("abx-contract-absent", &request)
        .await
        .map_err(Error::from);
    expect_code(
        "sandbox.set_timeout",
        absent.map_err(|error| error.on_status(404, || crate::base::error::sandbox_not_found(""))),
        Code::SandboxNotFound,
    )
}

pub async fn pause_resume(bench: &Bench<'_>) -> Outcome {
    let id = bench.fresh().await?.id;
    bench
        .service
        .api
        .pause_sandbox(
            &id,
            &types::PauseRequest {
                memory: Some(true),
                require_healthy_guest: None,
            },
        )
        .await?;
    wait_for_state(bench, &id, Some(SandboxState::Paused)).await?;
    connect(bench.ctx, &id).await?;
    wait_for_state(bench, &id, Some(SandboxState::Running)).await
}

/// Polls until the sandbox has the `wanted` state, where `None` means "not found". A service may
/// take a moment to report a change.
async fn wait_for_state(
    bench: &Bench<'_>,
    id: &SandboxRef,
    wanted: Option<SandboxState>,
) -> Outcome {
    let mut state = None;
    for attempt in 0..8 {
        tokio::time::sleep(Duration::from_millis(200) * attempt).await;
        state = match describe(bench.ctx, id).await {
            Err(error) if error.code == Code::SandboxNotFound => None,
            found => Some(found?.state.unwrap_or(SandboxState::Running)),
        };
        if state == wanted {
            break;
        }
    }
    expect(
        "status",
        state.map(|state| state.to_string()),
        wanted.map(|state| state.to_string()),
    )
}
