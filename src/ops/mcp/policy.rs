//! What the operator of an MCP server has decided for all of its sandboxes: the repository, mounts,
//! limits, network rules and secrets, and how many there may be. No tool has an argument for any of
//! these. `mcp start` enforces a policy, and `mcp install` writes one into the server's command line.

use std::fmt::Display;

use crate::{
    base::{
        Result, error, messages,
        secret::random_hex,
        values::{LocalPath, Pairs, SandboxRef, TemplateRef},
    },
    client::api::types,
    context::Context,
    ops::{
        sandbox::{machine::Machine, network::Egress, up::UpOptions, variables::Variables},
        workspace,
    },
    providers::Feature,
};

/// The shortest life of a sandbox that is to pause at its deadline. Alibaba pauses no sooner.
const MIN_SECONDS_BEFORE_PAUSE: i64 = 600;

/// The options of `mcp start` and `mcp install` that `up` does not share as a group.
pub struct SandboxOptions {
    pub template: Option<TemplateRef>,
    pub repo: Option<LocalPath>,
    pub max_sandboxes: Option<i64>,
}

pub(crate) struct Policy {
    pub options: SandboxOptions,
    machine: Machine,
    egress: Egress,
    /// Whether anything but the template was chosen. An agent then has only its own sandboxes.
    pub is_set: bool,
}

/// What a new sandbox starts from.
pub(crate) enum Origin<'a> {
    Template(&'a str),
    /// A copy of a sandbox, and whether that has a workspace.
    Fork(&'a SandboxRef, bool),
}

impl Policy {
    /// Checks the options now, so that the operator learns of a mistake, and not the agent.
    pub async fn new(
        ctx: &Context,
        options: SandboxOptions,
        mut machine: Machine,
        egress: Egress,
    ) -> Result<Self> {
        if let Some(option) = egress.rules()?.and_then(|rules| rules.selective_option())
            && ctx.provider()?.lacks_network_rules
        {
            return Err(error::container_rule_unsupported(option));
        }
        let requested = machine.request(ctx)?;
        let mounts = requested.as_ref().and_then(|it| it.mounts.as_deref());
        machine.mount = resolved_mounts(mounts.unwrap_or_default())?;
        if let Some(directory) = &options.repo {
            ctx.require(Feature::SandboxPause)?;
            workspace::check_repository(ctx, directory, requested.as_ref()).await?;
        }
        let mut policy = Self {
            options,
            machine,
            egress,
            is_set: false,
        };
        let options = policy.by_option()?;
        policy.is_set = options.iter().any(|(_, words)| !words.is_empty());
        Ok(policy)
    }

    pub fn has_secrets(&self) -> bool {
        !self.egress.secret.is_empty()
    }

    /// Returns each option's name, and the words that give it its values in any directory.
    fn by_option(&self) -> Result<Vec<(&'static str, Vec<String>)>> {
        fn valued(
            name: &'static str,
            values: impl IntoIterator<Item: Display>,
        ) -> (&'static str, Vec<String>) {
            (
                name,
                values
                    .into_iter()
                    .map(|value| format!("{name}={value}"))
                    .collect(),
            )
        }
        let flag = |name: &'static str, is_given: bool| {
            (name, Vec::from_iter(is_given.then(|| name.to_owned())))
        };
        let absolute = |path: &std::path::Path| -> Result<String> {
            let path = std::path::absolute(path).map_err(error::system_failure)?;
            Ok(path.display().to_string())
        };
        let Self {
            options,
            machine,
            egress,
            ..
        } = self;
        let repo = options
            .repo
            .as_ref()
            .map(|repo| absolute(repo))
            .transpose()?;
        Ok(vec![
            valued("--repo", repo),
            valued("--max-sandboxes", options.max_sandboxes),
            valued("--mount", &machine.mount),
            valued("--volume", &machine.volume),
            valued("--memory", &machine.memory),
            valued("--cpus", machine.cpus),
            valued("--disk", &machine.disk),
            flag("--nested", machine.nested),
            flag("--no-network", egress.no_network),
            valued("--allow-host", &egress.allow_host),
            flag("--no-private-network", egress.no_private_network),
            valued("--host-port", &egress.host_port),
            valued("--secret", &egress.secret),
        ])
    }

    /// Returns the arguments of `mcp start` with this policy and template in place of those that
    /// `earlier` has. If no policy was given, the earlier one stays.
    pub fn merged_into(&self, earlier: Vec<String>) -> Result<Vec<String>> {
        let mut options = if self.is_set {
            self.by_option()?
        } else {
            Vec::new()
        };
        if let Some(template) = &self.options.template {
            options.push(("--template", vec![format!("--template={template}")]));
        }
        let mut words = Vec::new();
        let mut earlier = earlier.into_iter().peekable();
        while let Some(word) = earlier.next() {
            let is_named = |(name, _): &(&str, _)| word.split('=').next() == Some(*name);
            if !options.iter().any(is_named) {
                words.push(word);
            } else if !word.contains('=') {
                // `mcp start` has no positional arguments, so a word that follows is a value.
                earlier.next_if(|next| !next.starts_with('-'));
            }
        }
        words.extend(options.into_iter().flat_map(|(_, words)| words));
        Ok(words)
    }

    /// Creates a sandbox under this policy, as `abx up` does. It gets a name, by which a person can
    /// review it. One with a workspace pauses at its deadline, so that no work is lost.
    pub async fn create(
        &self,
        ctx: &Context,
        origin: Origin<'_>,
        seconds: i64,
        env: &Pairs,
    ) -> Result<SandboxRef> {
        let mut repo = self.options.repo.clone();
        let mut options = UpOptions {
            template: None,
            source: None,
            keep: repo.is_some(),
            timeout: seconds,
            metadata: Pairs::new(),
        };
        match origin {
            Origin::Template(name) => {
                let invalid = |problem| error::tool_argument_invalid("template", problem);
                options.template = Some(name.parse().map_err(invalid)?);
            }
            Origin::Fork(source, has_workspace) => {
                options.source = Some(source.clone());
                options.keep = has_workspace;
                repo = None;
            }
        }
        if options.keep {
            options.timeout = seconds.max(MIN_SECONDS_BEFORE_PAUSE);
        }
        // Each word has its `=`. A bare name would take its value from this machine.
        let variables = Variables {
            env: env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect(),
            env_file: Vec::new(),
        };
        let name = format!("mcp-{}", random_hex::<4>()?);
        let machine = self.machine.clone();
        let egress = self.egress.clone();
        let named =
            workspace::up::up(ctx, &name, repo, options, variables, machine, egress).await?;
        named.sandbox_id.parse().map_err(error::malformed_reply)
    }
}

/// Returns the values of `--mount` with their sources as they resolve now. A source inside a writable
/// mount is refused, because the agent could replace it with a link before its next sandbox is made.
fn resolved_mounts(mounts: &[types::HostMount]) -> Result<Vec<String>> {
    let is_writable = |mount: &types::HostMount| mount.writable == Some(true);
    let word = |mount: &types::HostMount| {
        let parent = std::path::Path::new(&mount.source).parent();
        let holds_it = |other: &&types::HostMount| {
            is_writable(other) && parent.is_some_and(|parent| parent.starts_with(&other.source))
        };
        if let Some(outer) = mounts.iter().find(holds_it) {
            let problem = messages::inside_writable_mount(&outer.source);
            return Err(error::mount_failed(&mount.source, problem));
        }
        let access = if is_writable(mount) { ":rw" } else { "" };
        Ok(format!("{}:{}{access}", mount.source, mount.target))
    };
    mounts.iter().map(word).collect()
}
