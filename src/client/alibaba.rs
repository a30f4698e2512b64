//! The generated client of Alibaba Cloud's own APIs, with each request signed.

use progenitor_client::{ClientHooks, ClientInfo, OperationInfo};

pub use self::generated::{Client, types};
use super::{Transport, carry, refusal::Plane, signing::Call, transport::Policy};
pub use super::{refusal::NO_GENERATION_2, signing::AccessKey};
use crate::{Result, cli::Context, provider::ManagementApi, secret::random_hex};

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
pub fn management(ctx: &Context, api: ManagementApi, region: &str, key: &AccessKey) -> Result<Client> {
    let url = format!("https://{}.{region}.aliyuncs.com/pop/{}", api.product, api.version);
    client(ctx, &url, api.version, key)
}

/// A client for Container Registry's logins.
pub fn registry(ctx: &Context, region: &str, key: &AccessKey) -> Result<Client> {
    client(ctx, &format!("https://cr.{region}.aliyuncs.com"), "", key)
}

fn client(ctx: &Context, url: &str, version: &'static str, key: &AccessKey) -> Result<Client> {
    let transport = Transport::new(ctx.settings()?, ctx.out.clone(), None, None)?;
    let builder = transport.request_builder().clone();
    Ok(Client::new_with_client(url, builder, Signed { transport, key: key.clone(), version }))
}

impl ClientHooks<Signed> for Client {
    async fn exec(&self, mut request: reqwest::Request, info: &OperationInfo) -> reqwest::Result<reqwest::Response> {
        request.headers_mut().remove("api-version");
        let Signed { transport, key, version: own_version } = self.inner();
        let (_, action, version) = ACTIONS.iter().copied().find(|row| row.0 == info.operation_id).unwrap_or_default();
        let version = if version.is_empty() { own_version } else { version };
        let sign = |request| {
            let call = Call { action, version, time: chrono::Utc::now(), nonce: &random_hex::<16>()? };
            if version == SIGNS_WITH_SHA1 { key.sign_with_sha1(request, &call) } else { key.sign(request, &call) }
        };
        Ok(carry(transport.fetch_signed(request, Plane::Management, policy_of(info.operation_id), sign).await))
    }
}
