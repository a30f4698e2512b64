//! Implements `abx network show|allow|deny|close`, which read and change what a running sandbox may
//! reach. [`options`] has the same rules for a new sandbox, and [`log`] what it has tried to reach.
//!
//! The API replaces all of the rules at once, so a change reads them, edits them and sends them back.
//! It then reads them again, because a service that lacks a kind of rule may still accept it.

pub mod log;
pub mod options;

use std::collections::BTreeSet;

pub use self::options::Egress;
pub(crate) use self::options::create_checked;
use super::lifecycle;
use crate::{
    base::{
        Result, error, messages,
        network::{EVERYWHERE, Hosts, Rule, Rules},
        results::NetworkRules,
        values::SandboxRef,
    },
    client::api::types,
    context::Context,
};

pub async fn show(ctx: &Context, sandbox: &SandboxRef) -> Result<NetworkRules> {
    current_rules(ctx, sandbox).await.map(summary)
}

pub async fn allow(ctx: &Context, sandbox: &SandboxRef, hosts: &[String]) -> Result<NetworkRules> {
    let wanted = parse_rules("HOST", hosts)?;
    let edit = |rules: &mut Rules| {
        for rule in &wanted {
            let text = rule.to_string();
            // Even an open network needs a rule for an address of the host itself.
            let may_be_guarded = matches!(rule.hosts, Hosts::Addresses(_))
                || rule.hosts == Hosts::Name("localhost".into());
            if rules.deny.is_empty() && !may_be_guarded {
                ctx.out.warn(messages::already_open(sandbox, text));
            } else if !spellings(&rules.allow).contains(&text) {
                rules.allow.push(text);
            }
        }
        Ok(())
    };
    change(ctx, sandbox, edit).await.map(summary)
}

pub async fn deny(ctx: &Context, sandbox: &SandboxRef, hosts: &[String]) -> Result<NetworkRules> {
    let unwanted = parse_rules("HOST", hosts)?;
    let edit = |rules: &mut Rules| {
        let is_unwanted = |allowed: Rule| {
            unwanted.iter().any(|rule| {
                rule.hosts == allowed.hosts && (rule.port.is_none() || rule.port == allowed.port)
            })
        };
        rules
            .allow
            .retain(|text| !text.parse().is_ok_and(is_unwanted));
        for rule in &unwanted {
            // The API can deny only whole addresses. Anything else is denied by being left out of
            // the allow rules of a closed network.
            let is_range = matches!(rule.hosts, Hosts::Addresses(_)) && rule.port.is_none();
            let is_still_allowed = rules
                .allow
                .iter()
                .flat_map(|text| text.parse())
                .any(|allowed| rule.overlaps(&allowed));
            if is_still_allowed || !(is_range || rules.is_closed()) {
                return Err(error::still_reachable(rule, sandbox));
            }
            if !rules.is_closed() && !spellings(&rules.deny).contains(&rule.to_string()) {
                rules.deny.push(rule.to_string());
            }
        }
        Ok(())
    };
    change(ctx, sandbox, edit).await.map(summary)
}

pub async fn close(ctx: &Context, sandbox: &SandboxRef) -> Result<NetworkRules> {
    let edit = |rules: &mut Rules| {
        rules.allow.clear();
        rules.host_ports.clear();
        rules.deny_everywhere();
        Ok(())
    };
    change(ctx, sandbox, edit).await.map(summary)
}

/// Applies `edit` to the sandbox's rules, and returns them as the service then reports them.
async fn change(
    ctx: &Context,
    sandbox: &SandboxRef,
    edit: impl FnOnce(&mut Rules) -> Result<()>,
) -> Result<Rules> {
    let detail = lifecycle::describe(ctx, sandbox).await?;
    let mut rules = detail.network_rules().map_err(error::malformed_reply)?;
    let previous = detail.network.unwrap_or_default();
    // A reply leaves out the proxy's password, so it cannot be sent back.
    if previous.egress_proxy.is_some() {
        return Err(error::rules_have_proxy_login());
    }
    edit(&mut rules)?;
    // Alibaba refuses `rules` in this request, even an empty one.
    rules.headers.take_if(|headers| headers.by_host.is_empty());
    let request = types::NetworkUpdate {
        dns_servers: previous.dns_servers,
        ..types::Network::for_request(&rules).into()
    };
    let provider = ctx.provider()?.id;
    let sent = ctx.service()?.api.update_network(sandbox, &request).await;
    // The sandbox was there a moment ago, so a plain 404 means that the service lacks the route.
    sent.map_err(|failure| match crate::base::Error::from(failure) {
        error if error.is_relayed => error,
        error => error.on_status(404, || error::feature_missing(provider, "network")),
    })?;
    let reported = current_rules(ctx, sandbox).await?;
    if !open_the_same(&rules, &reported) || rules.header_hosts().ne(reported.header_hosts()) {
        return Err(error::change_not_confirmed(provider));
    }
    Ok(reported)
}

async fn current_rules(ctx: &Context, sandbox: &SandboxRef) -> Result<Rules> {
    lifecycle::describe(ctx, sandbox)
        .await?
        .network_rules()
        .map_err(error::malformed_reply)
}

/// Whether two sets of rules open the same hosts and ports.
fn open_the_same(one: &Rules, other: &Rules) -> bool {
    let effect = |rules: &Rules| {
        // Once everything is denied, further deny rules make no difference.
        let denied = if rules.is_closed() {
            [EVERYWHERE.into()].into()
        } else {
            spellings(&rules.deny)
        };
        let ports: BTreeSet<_> = rules.host_ports.iter().copied().collect();
        (spellings(&rules.allow), denied, ports)
    };
    effect(one) == effect(other)
}

/// Returns rules in their normal spelling, since a service may report `192.0.2.1` as `192.0.2.1/32`.
fn spellings(rules: &[String]) -> BTreeSet<String> {
    let normal = |text: &String| {
        text.parse::<Rule>()
            .map_or_else(|_| text.clone(), |rule| rule.to_string())
    };
    rules.iter().map(normal).collect()
}

fn parse_rules(argument: &str, hosts: &[String]) -> Result<Vec<Rule>> {
    let parsed: Result<_, String> = hosts.iter().map(|host| host.parse()).collect();
    parsed.map_err(|problem| error::invalid_key_value(argument, problem))
}

fn summary(rules: Rules) -> NetworkRules {
    NetworkRules {
        closed: rules.is_closed(),
        secret_hosts: rules.header_hosts().cloned().collect(),
        host_ports: rules.host_ports.into_iter().map(i64::from).collect(),
        allow: rules.allow,
        deny: rules
            .deny
            .into_iter()
            .filter(|range| range != EVERYWHERE)
            .collect(),
    }
}
