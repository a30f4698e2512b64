//! The cases about a sandbox's life.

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
    reaches(bench, &id, Some(SandboxState::Running)).await?;
    becomes_listed(bench, &id, true).await?;
    bench.service.api.kill_sandbox(&id).await?;
    reaches(bench, &id, None).await?;
    becomes_listed(bench, &id, false).await
}

/// A service's list may lag a create or a kill by a second or two.
async fn becomes_listed(bench: &Bench<'_>, id: &SandboxRef, wanted: bool) -> Outcome {
    let running = CommaList(vec!["running".into()]);
    for round in 0..8 {
        tokio::time::sleep(Duration::from_millis(200) * round).await;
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
        _ => reaches(bench, &id, None).await,
    }
}

pub async fn set_timeout(bench: &Bench<'_>) -> Outcome {
    let (api, id, request) = (
        &bench.service.api,
        bench.shared().await?.id,
        types::Lifetime { timeout: Some(900) },
    );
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
        .pause_sandbox(&id, &types::PauseRequest { memory: Some(true) })
        .await?;
    reaches(bench, &id, Some(SandboxState::Paused)).await?;
    connect(bench.ctx, &id).await?;
    reaches(bench, &id, Some(SandboxState::Running)).await
}

/// `None` is "not found". A service may take a moment.
async fn reaches(bench: &Bench<'_>, id: &SandboxRef, wanted: Option<SandboxState>) -> Outcome {
    let mut state = None;
    for round in 0..8 {
        tokio::time::sleep(Duration::from_millis(200) * round).await;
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
