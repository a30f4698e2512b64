//! The gateway's routes that change a running sandbox's network rules and read its network log, and
//! the trait of a driver that has them.

use std::sync::Arc;

use async_trait::async_trait;
use axum::{
    Json, Router,
    routing::{get, put},
};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{
    Driver,
    fields::{self, KnownFields},
    platform::{DriverState, PathId, QueryParams, bad_request},
};
use crate::{
    base::{Result, error, messages, network::EVERYWHERE, values::SandboxRef},
    client::api::types,
};

/// Changes what a running sandbox may reach, and tells what it has tried to reach.
#[async_trait]
pub trait Networks: Sync {
    /// Replaces all of the rules. It must refuse a host port that the sandbox does not have already,
    /// because a client of `abx serve` may be asking.
    async fn update_network(&self, id: &SandboxRef, network: types::Network) -> Result<()>;
    /// Returns the entries from `start`, which is in Unix milliseconds.
    async fn network_log(
        &self,
        id: &SandboxRef,
        start: Option<i64>,
    ) -> Result<Vec<types::NetworkEvent>>;
}

pub fn routes() -> Router<Arc<dyn Driver>> {
    Router::new()
        .route("/sandboxes/{id}/network", put(update))
        .route("/sandboxes/{id}/network/log", get(log))
}

/// Fails if a new sandbox is to reach a port of the host. That is the choice of the host's user, and
/// not of whoever has the key of `abx serve`.
pub fn refuse_host_ports(request: &types::NewSandbox) -> Result<()> {
    match request
        .network
        .as_ref()
        .and_then(|network| network.abx_host_ports.as_deref())
    {
        Some([_, ..]) => Err(bad_request(
            "abxHostPorts",
            messages::host_ports_not_served(),
        )),
        _ => Ok(()),
    }
}

fn networks(driver: &dyn Driver) -> Result<&dyn Networks> {
    driver
        .as_networks()
        .ok_or_else(|| error::feature_missing(driver.provider_id(), "network"))
}

#[derive(Deserialize, Serialize)]
struct Update {
    #[serde(flatten)]
    network: types::NetworkUpdate,
    allow_internet_access: Option<bool>,
    #[serde(rename = "allowInternetAccess")]
    alibabas_spelling: Option<bool>,
}

async fn update(
    driver: DriverState,
    PathId(id): PathId,
    KnownFields(request): KnownFields<Update>,
) -> Result<StatusCode> {
    let mut network = types::Network::from(request.network);
    fields::check_network(&**driver, &network)?;
    if request.allow_internet_access.or(request.alibabas_spelling) == Some(false) {
        let denied = network.deny_out.get_or_insert_default();
        denied.retain(|range| range != EVERYWHERE);
        denied.push(EVERYWHERE.into());
    }
    networks(&**driver)?.update_network(&id, network).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct LogQuery {
    start: Option<i64>,
}

async fn log(
    driver: DriverState,
    PathId(id): PathId,
    QueryParams(query): QueryParams<LogQuery>,
) -> Result<Json<Vec<types::NetworkEvent>>> {
    Ok(Json(
        networks(&**driver)?.network_log(&id, query.start).await?,
    ))
}
