//! Implements `--no-network` and `--allow-host` for the commands that create a sandbox. It asks the
//! provider to restrict egress (outgoing connections), and then checks that the provider did.

use super::lifecycle;
use crate::{
    base::{
        Result, error, messages,
        network::{EVERYWHERE, Rule, normal},
    },
    client::api::types,
    context::Context,
};

/// The values of `--no-network` and `--allow-host`.
#[derive(Default)]
pub struct Egress {
    pub no_network: bool,
    pub allow_host: Vec<String>,
}

impl Egress {
    /// Returns the hosts that the sandbox may reach, sorted, or `None` if egress is unrestricted.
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

    /// Creates a sandbox under these rules. If the service does not confirm them, this removes the
    /// sandbox again and fails.
    pub(crate) async fn create(
        &self,
        ctx: &Context,
        mut request: types::NewSandbox,
    ) -> Result<types::Sandbox> {
        let Some(allowed) = self.allowed()? else {
            return create_checked(ctx, &request).await;
        };
        request.allow_internet_access = Some(!allowed.is_empty());
        let allow_out = (!allowed.is_empty()).then_some(allowed);
        let deny_out = Some(vec![EVERYWHERE.into()]);
        request.network = Some(types::Network {
            allow_out,
            deny_out,
            ..Default::default()
        });
        create_checked(ctx, &request).await
    }
}

/// Creates a sandbox. If the request closes its network and the service does not confirm that, this
/// removes the sandbox again and fails.
pub(crate) async fn create_checked(
    ctx: &Context,
    request: &types::NewSandbox,
) -> Result<types::Sandbox> {
    let created = lifecycle::submit(ctx, request).await?;
    if !denies_by_default(request.allow_internet_access, &request.network) {
        return Ok(created);
    }
    // Read the rules back, because a service that does not support them still accepts the request.
    let failure = match ctx.service()?.api.get_sandbox(&created.sandbox_id).await {
        Ok(detail) if denies_by_default(detail.allow_internet_access, &detail.network) => {
            return Ok(created);
        }
        Ok(_) => error::rules_not_confirmed(ctx.provider()?.id),
        Err(failure) => failure.into(),
    };
    if let Err(cause) = lifecycle::remove(ctx, &created.sandbox_id).await {
        ctx.out
            .warn(messages::removal_failed(&created.sandbox_id, cause));
    }
    Err(failure)
}

/// Whether a sandbox can reach only hosts that are explicitly allowed.
fn denies_by_default(has_internet: Option<bool>, network: &Option<types::Network>) -> bool {
    let mut denied = network
        .iter()
        .flat_map(|network| network.deny_out.iter().flatten());
    has_internet == Some(false) || denied.any(|range| range == EVERYWHERE)
}
