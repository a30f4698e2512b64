//! The generated client of Alibaba Cloud's own APIs, with each request signed.

use progenitor_client::{ClientHooks, ClientInfo, OperationInfo};

pub use self::generated::{Client, types};
pub use super::signing::AccessKey;
use super::{Transport, carry, refusal::Plane, signing::Call, transport::Policy};
use crate::{Result, cli::Context, secret::random_hex};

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
}

/// `product` is `fcsandbox` or `cr`.
pub fn client(ctx: &Context, product: &str, region: &str, key: &AccessKey) -> Result<Client> {
    let transport = Transport::new(ctx.settings()?, ctx.out.clone(), None, None)?;
    let (url, builder) = (format!("https://{product}.{region}.aliyuncs.com"), transport.request_builder().clone());
    Ok(Client::new_with_client(&url, builder, Signed { transport, key: key.clone() }))
}

impl ClientHooks<Signed> for Client {
    async fn exec(&self, mut request: reqwest::Request, info: &OperationInfo) -> reqwest::Result<reqwest::Response> {
        request.headers_mut().remove("api-version");
        let Signed { transport, key } = self.inner();
        let (_, action, version) = ACTIONS.iter().copied().find(|row| row.0 == info.operation_id).unwrap_or_default();
        let sign = |request| {
            let call = Call { action, version, time: chrono::Utc::now(), nonce: &random_hex::<16>()? };
            if version == SIGNS_WITH_SHA1 { key.sign_with_sha1(request, &call) } else { key.sign(request, &call) }
        };
        Ok(carry(transport.fetch_signed(request, Plane::Management, policy_of(info.operation_id), sign).await))
    }
}
