//! Implements the network options of the commands that create a sandbox. It asks the provider to
//! restrict egress (outgoing connections) and to add secrets to requests, and then checks that the
//! provider did.

use super::{change, current_rules, open_the_same, parse_rules, spellings};
use crate::{
    base::{
        Error, Result, error,
        header_rules::{self, HeaderRules},
        messages,
        network::{Hosts, PRIVATE_RANGES, Rule, Rules},
        values::{Pairs, SandboxRef},
    },
    client::api::types,
    context::Context,
    ops::sandbox::{lifecycle, secrets, variables},
};

/// What the sandbox's variable holds in place of a secret. Many programs do not start without one.
const PLACEHOLDER: &str = "abx-placeholder";

/// The network options, as the user typed them.
#[derive(Clone, Default)]
pub struct Egress {
    pub no_network: bool,
    pub allow_host: Vec<String>,
    pub no_private_network: bool,
    pub host_port: Vec<i64>,
    /// Each is `NAME@HOST[=HEADER]`.
    pub secret: Vec<String>,
}

/// One value of `--secret`.
struct SecretOption<'a> {
    name: &'a str,
    host: String,
    /// The header that takes the bare value. Without one it is sent as a bearer token.
    header: Option<&'a str>,
}

impl<'a> SecretOption<'a> {
    /// No error quotes the text, which may be a value that was given by mistake.
    fn parse(text: &'a str) -> Result<Self, String> {
        let parts = text
            .split_once('@')
            .filter(|(name, _)| variables::is_name(name));
        let (name, rest) = parts.ok_or_else(messages::not_a_secret_option)?;
        let (host, header) = rest
            .split_once('=')
            .map_or((rest, None), |(host, header)| (host, Some(header)));
        Ok(Self {
            name,
            host: header_rules::header_host(host)?,
            header,
        })
    }

    fn add_to(&self, headers: &mut HeaderRules, value: &str) -> Result<()> {
        let added = match self.header {
            Some(header) => headers.insert(&self.host, header, value.into()),
            None => headers.insert(&self.host, "authorization", format!("Bearer {value}")),
        };
        added.map_err(bad_secret)
    }

    /// Returns the value of the variable, or else a reference to the stored secret.
    async fn value(&self, ctx: &Context) -> Result<String> {
        let service = ctx.service()?;
        if let Some(value) = service.exported_secret(self.name)? {
            return Ok(value.expose_and_redact_later().into());
        }
        // A name that is not in upper case may be a value that the shell has expanded.
        let shown = if self.name == self.name.to_uppercase() {
            self.name
        } else {
            "NAME"
        };
        let no_value = || error::secret_has_no_value(shown);
        let name = header_rules::secret_name(self.name).map_err(|_| no_value())?;
        // Search the list, because asking for the name would put it in a URL and so in logs.
        let is_stored = secrets::list(ctx)
            .await?
            .iter()
            .any(|secret| secret.name == name);
        is_stored
            .then(|| header_rules::stored_reference(&name))
            .ok_or_else(no_value)
    }
}

fn bad_secret(problem: String) -> Error {
    error::invalid_key_value("--secret", problem)
}

impl Egress {
    fn secrets(&self) -> Result<Vec<SecretOption<'_>>> {
        self.secret
            .iter()
            .map(|text| SecretOption::parse(text).map_err(bad_secret))
            .collect()
    }

    /// Checks the options and returns their rules, with a placeholder for each secret's value.
    /// Returns `None` if no option was given.
    pub(crate) fn rules(&self) -> Result<Option<Rules>> {
        let mut rules = Rules::default();
        let allowed = parse_rules("--allow-host", &self.allow_host)?;
        rules.allow = allowed.iter().map(Rule::to_string).collect();
        if self.no_network || !allowed.is_empty() {
            rules.deny_everywhere();
        } else if self.no_private_network {
            rules.deny = PRIVATE_RANGES.map(String::from).into();
        }
        for secret in self.secrets()? {
            secret.add_to(rules.headers.get_or_insert_default(), PLACEHOLDER)?;
        }
        self.allow_secret_hosts(&mut rules)?;
        rules.allow = spellings(&rules.allow).into_iter().collect();
        rules.host_ports = self.host_port.iter().map(|port| *port as u16).collect();
        Ok((rules != Rules::default()).then_some(rules))
    }

    /// Allows each secret's host, unless nothing is denied or a rule has chosen ports of that host.
    fn allow_secret_hosts(&self, rules: &mut Rules) -> Result<()> {
        for secret in self.secrets()? {
            let hosts: Hosts = secret.host.parse().map_err(bad_secret)?;
            let has_rule = rules
                .allow
                .iter()
                .any(|text| text.parse::<Rule>().is_ok_and(|rule| rule.hosts == hosts));
            if !rules.deny.is_empty() && !has_rule {
                rules.allow.push(secret.host);
            }
        }
        Ok(())
    }

    /// Removes the variables that `--secret` names from those meant for the sandbox. An
    /// `--env-file` often holds the same key.
    pub(crate) fn withhold_secrets(&self, ctx: &Context, mut env: Pairs) -> Result<Pairs> {
        for secret in self.secrets()? {
            if env.remove(secret.name).is_some() {
                ctx.out
                    .warn(messages::secret_variable_left_out(secret.name));
            }
        }
        Ok(env)
    }

    /// Returns the header rules with the secrets' values, or `None` if there is no secret.
    async fn headers(&self, ctx: &Context) -> Result<Option<HeaderRules>> {
        if self.secret.is_empty() {
            return Ok(None);
        }
        secrets::require_support(ctx).await?;
        let mut headers = HeaderRules::default();
        for secret in self.secrets()? {
            secret.add_to(&mut headers, &secret.value(ctx).await?)?;
        }
        Ok(Some(headers))
    }

    /// Creates a sandbox under these rules, with [`create_checked`]. The request may have the rules of
    /// a sandbox that is being copied. Those stay unless the options say what may be reached.
    pub(crate) async fn create(
        &self,
        ctx: &Context,
        mut request: types::NewSandbox,
    ) -> Result<types::Sandbox> {
        let Some(wanted) = self.rules()? else {
            return create_checked(ctx, &request).await;
        };
        let mut rules = requested_rules(&request)?;
        if wanted.deny.is_empty() {
            rules.host_ports.extend(&wanted.host_ports);
            self.allow_secret_hosts(&mut rules)?;
        } else {
            rules = Rules {
                headers: rules.headers,
                ..wanted
            };
        }
        if let Some(headers) = self.headers(ctx).await? {
            rules
                .headers
                .get_or_insert_default()
                .by_host
                .extend(headers.by_host);
        }
        for secret in self.secrets()? {
            request
                .env_vars
                .get_or_insert_default()
                .insert(secret.name.into(), PLACEHOLDER.into());
        }
        request.allow_internet_access = Some(!rules.is_closed() || !rules.allow.is_empty());
        request.network = Some(types::Network::for_request(&rules));
        create_checked(ctx, &request).await
    }

    /// Whether an existing sandbox has, as its rules stand now, what the options ask for. Unless they
    /// say what may be reached, any allow and deny rules will do.
    pub(crate) async fn matches(&self, ctx: &Context, sandbox: &SandboxRef) -> Result<bool> {
        let Some(mut wanted) = self.rules()? else {
            return Ok(true);
        };
        let reported = current_rules(ctx, sandbox).await?;
        let is_confirmed = confirms(&reported, &wanted);
        if !reported.is_closed() {
            // E2B drops the names that `--secret` allows in an open network.
            wanted.allow.retain(|host| reported.allow.contains(host));
        }
        Ok(is_confirmed && (wanted.deny.is_empty() || open_the_same(&wanted, &reported)))
    }

    /// Gives a running sandbox the current values of the secrets.
    pub(crate) async fn renew_secrets(&self, ctx: &Context, sandbox: &SandboxRef) -> Result<()> {
        let Some(headers) = self.headers(ctx).await? else {
            return Ok(());
        };
        let edit = |rules: &mut Rules| {
            rules
                .headers
                .get_or_insert_default()
                .by_host
                .extend(headers.by_host);
            Ok(())
        };
        change(ctx, sandbox, edit).await.map(drop)
    }
}

/// Creates a sandbox. If the request has network rules and the service does not confirm them, this
/// removes the sandbox again and fails.
pub(crate) async fn create_checked(
    ctx: &Context,
    request: &types::NewSandbox,
) -> Result<types::Sandbox> {
    let wanted = requested_rules(request)?;
    let created = lifecycle::submit(ctx, request).await?;
    if wanted == Rules::default() {
        return Ok(created);
    }
    // Read the rules back, because a service that does not support them still accepts the request.
    let failure = match ctx.service()?.api.get_sandbox(&created.sandbox_id).await {
        Ok(detail)
            if detail
                .network_rules()
                .is_ok_and(|reported| confirms(&reported, &wanted)) =>
        {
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

fn requested_rules(request: &types::NewSandbox) -> Result<Rules> {
    let network = request.network.clone().unwrap_or_default();
    network
        .to_rules(request.allow_internet_access)
        .map_err(error::malformed_reply)
}

/// Whether the service reports each restriction, and each rule that it might not know. It may add
/// rules of its own, as for a template without internet access.
fn confirms(reported: &Rules, wanted: &Rules) -> bool {
    let allowed = spellings(&reported.allow);
    let has_port = |text: &&String| text.parse::<Rule>().is_ok_and(|rule| rule.port.is_some());
    (reported.is_closed() || spellings(&wanted.deny).is_subset(&spellings(&reported.deny)))
        && wanted
            .allow
            .iter()
            .filter(has_port)
            .all(|rule| allowed.contains(rule))
        && wanted
            .host_ports
            .iter()
            .all(|port| reported.host_ports.contains(port))
        && wanted
            .header_hosts()
            .all(|host| reported.header_hosts().any(|known| known == host))
}
