//! The client for Alibaba Cloud's own APIs, which manage teams and templates and issue logins for
//! Container Registry (ACR). The template commands use it.
//!
//! The client is generated at build time. This module signs each of its requests with an AccessKey.

use std::sync::Arc;

use progenitor_client::{ClientHooks, ClientInfo, OperationInfo};

pub use self::generated::{Client, types};
use super::{Transport, error_as_response, refusal::ApiKind, signing::Call, transport::Policy};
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

/// The version of the one API that predates ACS3 signatures, and so is signed with HMAC-SHA1.
const SHA1_API_VERSION: &str = "2016-06-07";

/// The state that the generated client needs to sign and send a request.
#[derive(Clone, Debug)]
pub struct Signed {
    transport: Transport,
    key: AccessKey,
    /// The API version for operations that name none of their own.
    version: &'static str,
}

/// Returns a client for teams and templates.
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

/// Returns a client for Container Registry's logins.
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
            version: default_version,
        } = self.inner();
        let (_, action, version) = ACTIONS
            .iter()
            .copied()
            .find(|row| row.0 == info.operation_id)
            .unwrap_or_default();
        let version = if version.is_empty() {
            default_version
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
            if version == SHA1_API_VERSION {
                key.sign_with_sha1(request, &call)
            } else {
                key.sign(request, &call)
            }
        };
        Ok(error_as_response(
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

/// Returns whether a registry host has the form of an instance of ACR's enterprise edition.
pub fn is_enterprise_host(host: &str) -> bool {
    region_of(host).is_some() && host.ends_with(".cr.aliyuncs.com") && !host.contains(".personal.")
}

/// Returns the region of a registry host, or `None` unless the host is one of ACR's own. The whole
/// name is checked because anyone can run a host elsewhere under aliyuncs.com.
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
