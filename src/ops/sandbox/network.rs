//! `--no-network` and `--allow-host`: asking a provider for network rules, and making sure of them.

use super::lifecycle;
use crate::{
    base::{
        Result, error, messages,
        network::{EVERYWHERE, Rule, normal},
    },
    client::api::types,
    context::Context,
};

#[derive(Default)]
pub struct Egress {
    pub no_network: bool,
    pub allow_host: Vec<String>,
}

impl Egress {
    /// `None` where all is open. Otherwise the hosts that stay so, in order.
    pub(crate) fn allowed(&self) -> Result<Option<Vec<String>>> {
        let checked = |host: &String| host.parse::<Rule>().map(|_| normal(host.trim()));
        let hosts = self
            .allow_host
            .iter()
            .map(checked)
            .collect::<Result<std::collections::BTreeSet<_>, _>>();
        let hosts = hosts.map_err(|problem| error::invalid_key_value("--allow-host", problem))?;
        Ok((self.no_network || !hosts.is_empty()).then(|| hosts.into_iter().collect()))
    }

    /// Creates the sandbox under these rules, or not at all.
    pub(crate) async fn create(
        &self,
        ctx: &Context,
        mut request: types::NewSandbox,
    ) -> Result<types::Sandbox> {
        let Some(allowed) = self.allowed()? else {
            return lifecycle::submit(ctx, &request).await;
        };
        let provider = ctx.provider()?;
        request.allow_internet_access = Some(!allowed.is_empty());
        let (allow_out, deny_out) = (
            (!allowed.is_empty()).then_some(allowed),
            Some(vec![EVERYWHERE.into()]),
        );
        request.network = Some(types::Network {
            allow_out,
            deny_out,
            ..Default::default()
        });
        let created = lifecycle::submit(ctx, &request).await?;

        // A service that knows nothing of rules takes the request all the same.
        let api = &ctx.service()?.api;
        let failure = match api.get_sandbox(&created.sandbox_id).await {
            Ok(detail) if is_closed(&detail) => return Ok(created),
            Ok(_) => error::rules_not_confirmed(provider.id),
            Err(failure) => failure.into(),
        };
        if let Err(cause) = lifecycle::remove(ctx, &created.sandbox_id).await {
            ctx.out
                .warn(messages::removal_failed(&created.sandbox_id, cause));
        }
        Err(failure)
    }
}

fn is_closed(detail: &types::SandboxDetail) -> bool {
    let mut denied = detail
        .network
        .iter()
        .flat_map(|network| network.deny_out.iter().flatten());
    detail.allow_internet_access == Some(false) || denied.any(|range| range == EVERYWHERE)
}
