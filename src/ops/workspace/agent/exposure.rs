//! Asks for consent before an agent runs on a provider without network rules. There a secret cannot
//! be added outside the sandbox, and private networks cannot be closed.

use super::catalog::{ModelAccess, variable};
use crate::{
    base::{Result, error, messages, values::Pairs},
    context::Context,
    ui::prompt,
};

/// Returns the variable that holds the key, once the user has accepted what the agent could do.
pub(super) async fn accept(
    ctx: &Context,
    access: Option<&ModelAccess>,
    has_network: bool,
    yes: bool,
) -> Result<Pairs> {
    let key =
        access.and_then(|access| Some((access.variable.clone(), variable(&access.variable)?)));
    let mut risks = Vec::new();
    risks.extend(
        key.as_ref()
            .map(|(name, _)| messages::agent_could_read_key(name)),
    );
    risks.extend(has_network.then(messages::agent_could_reach_private));
    let risks = risks.join(" ");
    if risks.is_empty() {
        return Ok(Pairs::new());
    }
    if yes {
        ctx.out.warn(risks);
    } else if ctx.out.is_interactive() {
        prompt::confirm(&ctx.out, &messages::agent_accept_exposure(risks)).await?;
    } else {
        // Piped input is meant for the agent, and must not be read as an answer.
        return Err(error::agent_exposure_not_accepted(
            ctx.provider()?.id,
            risks,
        ));
    }
    Ok(key.into_iter().collect())
}
