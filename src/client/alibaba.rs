//! The generated client of Alibaba Cloud's own APIs, with each request signed.

use std::sync::Arc;

use progenitor_client::{ClientHooks, ClientInfo, OperationInfo};

pub use self::generated::{Client, types};
use super::{Transport, carry, refusal::ApiKind, signing::Call, transport::Policy};
pub use super::{refusal::NO_GENERATION_2, signing::AccessKey};
use crate::{
    base::{Result, secret::random_hex},
    config::{Settings, is_region},
    providers::ManagementApi,
    ui::Out,
};

#[allow(dead_code, unused_imports, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/alibaba.rs"));
}

include!(concat!(env!("OUT_DIR"), "/alibaba_policies.rs"));

/// The version of the one API that predates ACS3.
const SIGNS_WITH_SHA1: &str = "2016-06-07";

#[derive(Clone, Debug)]
pub struct Signed {
    transport: Transport,
    key: AccessKey,
    /// For the operations that name no version of their own.
    version: &'static str,
}

/// A client for teams and templates.
pub fn management(
    settings: &Settings,
    out: Arc<Out>,
    api: ManagementApi,
    region: &str,
    key: &AccessKey,
) -> Result<Client> {
    let url = format!(
        "https://{}.{region}.aliyuncs.com/pop/{}",
        api.product, api.version
    );
    client(settings, out, &url, api.version, key)
}

/// A client for Container Registry's logins.
pub fn registry(
    settings: &Settings,
    out: Arc<Out>,
    region: &str,
    key: &AccessKey,
) -> Result<Client> {
    client(
        settings,
        out,
        &format!("https://cr.{region}.aliyuncs.com"),
        "",
        key,
    )
}

fn client(
    settings: &Settings,
    out: Arc<Out>,
    url: &str,
    version: &'static str,
    key: &AccessKey,
) -> Result<Client> {
    let transport = Transport::new(settings, out, None, None)?;
    let builder = transport.request_builder().clone();
    Ok(Client::new_with_client(
        url,
        builder,
        Signed {
            transport,
            key: key.clone(),
            version,
        },
    ))
}

impl ClientHooks<Signed> for Client {
    async fn exec(
        &self,
        mut request: reqwest::Request,
        info: &OperationInfo,
    ) -> reqwest::Result<reqwest::Response> {
        request.headers_mut().remove("api-version");
        let Signed {
            transport,
            key,
            version: own_version,
        } = self.inner();
        let (_, action, version) = ACTIONS
            .iter()
            .copied()
            .find(|row| row.0 == info.operation_id)
            .unwrap_or_default();
        let version = if version.is_empty() {
            own_version
        } else {
            version
        };
        let sign = |request| {
            let call = Call {
                action,
                version,
                time: chrono::Utc::now(),
                nonce: &random_hex::<16>()?,
            };
            if version == SIGNS_WITH_SHA1 {
                key.sign_with_sha1(request, &call)
            } else {
                key.sign(request, &call)
            }
        };
        Ok(carry(
            transport
                .fetch_signed(
                    request,
                    ApiKind::Management,
                    policy_of(info.operation_id),
                    sign,
                )
                .await,
        ))
    }
}

/// Whether a registry host has the form of an instance of ACR's enterprise edition.
pub fn is_enterprise_host(host: &str) -> bool {
    region_of(host).is_some() && host.ends_with(".cr.aliyuncs.com") && !host.contains(".personal.")
}

/// The region of a registry host: `None` unless the host is one of ACR's own. Elsewhere under aliyuncs.com are hosts that anyone can run.
pub fn region_of(host: &str) -> Option<&str> {
    match host
        .strip_suffix(".aliyuncs.com")?
        .split('.')
        .collect::<Vec<_>>()[..]
    {
        [
            "registry" | "registry-vpc" | "registry-intl" | "registry-internal",
            region,
        ]
        | [_, region, "cr"]
        | [_, region, "personal", "cr"] => Some(region).filter(|region| is_region(region)),
        _ => None,
    }
}
