//! `abx agent`: runs a coding agent as `shell` would, in the sandbox that `ops::workspace::agent`
//! has made ready. Afterwards it says on stderr what has changed and what the user can do next.

use super::shell::{self, ShellOptions};
use crate::{
    base::{Result, messages, shell::quote},
    context::Context,
    handlers::diff::summary,
    ops::{
        sandbox::{machine::Machine, network::Egress, variables::Variables},
        workspace::{
            agent::{self, AgentOptions, Ready},
            diff::{self, Patch},
        },
    },
    providers::Provider,
    ui::signals::{Signals, is_interruption},
};

pub async fn run(
    ctx: &Context,
    args: &[String],
    options: AgentOptions,
    variables: Variables,
    egress: Egress,
    machine: Machine,
) -> Result<()> {
    let ready = agent::prepare(ctx, &options, variables, egress, machine).await?;
    let command = [&ready.command, args].concat();
    let env = ready.env.clone();
    let outcome = shell::attach(ctx, &ready.sandbox, &command, ShellOptions::default(), env).await;
    if !outcome.as_ref().is_err_and(is_interruption) {
        let compare = diff::compare(ctx, &ready.sandbox, &[], Patch::None);
        match Signals::listen()?.race(compare).await {
            Ok(diff) if diff.files.is_empty() => ctx.out.status(&messages::no_changes()),
            Ok(diff) => {
                ctx.out.status(&summary(&diff.files));
                diff::point_out(ctx, &diff);
            }
            Err(cause) => ctx.out.warn(cause),
        }
    }
    ctx.out.status(&next_steps(ctx, &options, &ready)?);
    outcome
}

fn next_steps(ctx: &Context, options: &AgentOptions, ready: &Ready) -> Result<String> {
    let provider = ctx.provider()?.id;
    let abx = match Provider::chosen_id(&ctx.settings()?.without_options()) {
        Ok(default) if default == provider => "abx".into(),
        _ => format!("abx --provider {provider}"),
    };
    let mut resume = options.agent.clone().unwrap_or_default();
    if let Some(name) = &options.name {
        resume += &format!(" --name {name}");
    }
    if options.repo.as_os_str() != "." {
        resume += &format!(" --repo {}", quote(&options.repo.to_string()));
    }
    Ok(messages::agent_next_steps(abx, &ready.name, resume))
}
