//! The work behind `abx agent`: finds or makes the sandbox of one repository and one coding agent.
//! It is what `abx up --repo --keep --secret --no-private-network` would make from a snapshot that
//! has the agent. `handlers::exec::agent` then runs the agent in it.

pub mod catalog;
mod exposure;
mod install;

use self::catalog::{Agent, ModelAccess};
use super::{find_repository, repository::Repository, up::up};
use crate::{
    base::{
        Result,
        digest::sha256,
        error, messages,
        values::{LocalPath, Pairs, SandboxRef, TemplateRef},
    },
    context::Context,
    ops::sandbox::{
        lifecycle,
        machine::Machine,
        names,
        network::{self, Egress},
        secrets,
        up::UpOptions,
        variables::Variables,
    },
    providers::Feature,
};

/// How long the sandbox runs on after the agent, before it pauses. Alibaba pauses no sooner.
const IDLE_SECONDS: i64 = 600;

/// The options of `abx agent` that no other command has.
pub struct AgentOptions {
    pub agent: Option<String>,
    pub name: Option<String>,
    pub sign_in: bool,
    pub yes: bool,
    pub template: Option<TemplateRef>,
    pub repo: LocalPath,
}

/// A sandbox in which the agent can start.
pub(crate) struct Ready {
    pub sandbox: SandboxRef,
    pub name: String,
    /// The agent's program and flags.
    pub command: Vec<String>,
    /// The variables of this run, beside those that the sandbox was made with.
    pub env: Pairs,
}

pub(crate) async fn prepare(
    ctx: &Context,
    options: &AgentOptions,
    variables: Variables,
    egress: Egress,
    machine: Machine,
) -> Result<Ready> {
    let agent_name = options.agent.as_deref().unwrap_or_default();
    let agent = Agent::named(agent_name)?;
    ctx.require(Feature::SandboxSnapshot)?;
    let repository = find_repository(ctx, &options.repo, machine.request(ctx)?.as_ref()).await?;
    let name = options.name.clone();
    let name = name.unwrap_or_else(|| default_name(agent_name, &repository));
    let access = match options.sign_in {
        true => None,
        false => agent.model_access(ctx).await?,
    };
    let has_own_rules = egress.rules()?.is_some();
    let can_confine = !ctx.provider()?.lacks_network_rules;
    let mut egress = Egress {
        no_private_network: can_confine,
        ..egress
    };
    if can_confine {
        let secret = access.iter().map(|access| access.secret.clone());
        egress.secret.extend(secret);
    }
    let mut env = agent.env.clone();
    let passed = agent.passes.iter();
    env.extend(passed.filter_map(|name| Some((name.clone(), catalog::variable(name)?))));
    env.extend(egress.withhold_secrets(ctx, variables.read(ctx)?)?);

    let existing = names::existing(ctx, &name).await?;
    if !can_confine && (access.is_some() || options.sign_in || existing.is_some()) {
        // The key is a variable of this run alone, so no snapshot of the sandbox has it.
        let has_network = !egress.no_network;
        env.extend(exposure::accept(ctx, access.as_ref(), has_network, options.yes).await?);
    }
    let mut template = options.template.clone();
    let mut sandbox_env = Pairs::new();
    match &existing {
        // `abx network` may have changed the rules, and the key need not be set again.
        Some(id) if !has_own_rules && !egress.matches(ctx, id).await? => {
            let rules = network::show(ctx, id).await?;
            if access.is_some() || (!rules.closed && rules.deny.is_empty()) {
                ctx.out.warn(messages::agent_keeps_rules(&name));
            }
            egress = Egress::default();
        }
        Some(_) => {}
        None => {
            match &access {
                Some(access) if !can_confine => sandbox_env = access.env.clone(),
                Some(access) => {
                    secrets::require_support(ctx).await.map_err(|refusal| {
                        refusal.noting(messages::sign_in_instead(agent_name, &agent.sign_in))
                    })?;
                    sandbox_env = access.env.clone();
                }
                None if options.sign_in => {}
                None => {
                    let key = agent.usual_key();
                    return Err(error::agent_key_missing(
                        &agent.title,
                        key,
                        agent_name,
                        &agent.sign_in,
                    ));
                }
            }
            let base = template.as_deref().unwrap_or("base");
            template = Some(install::snapshot(ctx, &agent, base, &egress.host_port).await?);
        }
    }

    let variables = Variables {
        env: sandbox_env
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect(),
        env_file: Vec::new(),
    };
    let up_options = UpOptions {
        template,
        source: None,
        keep: true,
        timeout: IDLE_SECONDS,
        metadata: Pairs::new(),
    };
    let repo = Some(options.repo.clone());
    let named = up(ctx, &name, repo, up_options, variables, machine, egress).await?;
    let sandbox = named.sandbox_id.parse().map_err(error::malformed_reply)?;
    if let Some(access) = access.filter(|_| named.created) {
        write_files(ctx, &sandbox, access).await?;
    }
    Ok(Ready {
        sandbox,
        name,
        command: agent.run,
        env,
    })
}

async fn write_files(ctx: &Context, id: &SandboxRef, access: ModelAccess) -> Result<()> {
    for (path, text) in access.files {
        let sandbox = lifecycle::open_without_renewing(ctx, id).await?;
        sandbox.write_bytes(&path, text.into()).await?;
    }
    Ok(())
}

/// Returns a name such as `qwen-shop-3fa2`. Its end tells apart repositories of the same name.
fn default_name(agent: &str, repository: &Repository) -> String {
    let directory = repository.name().to_ascii_lowercase();
    // A longer run of letters and digits could be taken for an id.
    let words = directory.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| !word.is_empty()).take(2);
    let digest = sha256(repository.top.as_os_str().as_encoded_bytes());
    let mut parts = vec![agent];
    parts.extend(words.map(|word| &word[..word.len().min(11)]));
    parts.push(&digest[..4]);
    parts.join("-")
}
