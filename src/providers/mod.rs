//! Describes the providers, and selects the one that the settings name. A provider is whatever
//! supplies sandboxes: a cloud service, a driver in this process, or an installed plugin.
//!
//! The built-in descriptors are generated from `spec/providers.yaml`, and a plugin's comes from its
//! manifest. This is the only place that compares a provider's id. Other code reads the fields of
//! [`Provider`] instead.

pub mod plugin;

use self::plugin::{Plugin, store::Store};
use crate::{
    base::{Result, Text, error},
    config::{Key, KeyInfo, Settings, is_region},
};

include!(concat!(env!("OUT_DIR"), "/providers.rs"));

/// The built-in providers whose ids a plugin was once free to take.
const ADDED_AFTER_PLUGINS: [&str; 2] = ["alicloud-sandbox", "docker"];

pub struct Provider {
    pub id: &'static str,
    pub about: Text,
    pub backend: Backend,
    pub features: &'static [Feature],
    /// The keys of `config.yaml` that `--opt` and `provider config` reach.
    pub settings: &'static [Key],
    /// The keys whose options get a warning, since this provider has no use for them.
    pub unused_settings: &'static [Key],
    /// The URL of a web page about one sandbox, with `{sandbox}` in place of its id.
    pub dashboard: Option<&'static str>,
    /// The default template for the MCP server's sandboxes.
    pub code_template: &'static str,
    /// Whether commands accept the arguments marked `extended_syntax`, which the E2B CLI lacks.
    pub extended_syntax: bool,
    /// Whether `sandbox capabilities` reads the template's manifest instead of `features`.
    pub capabilities_by_template: bool,
    /// The largest request that the service takes. Larger uploads go in parts.
    pub request_limit_mb: Option<u64>,
    /// The latest version of envd (the daemon in a sandbox) whose calls the service is known to
    /// serve, whatever version it reports.
    pub trusted_envd_version: Option<&'static str>,
    /// Whether the service's build routes take only a finished image, and no Dockerfile steps.
    pub lacks_build_steps: bool,
    /// Whether abx itself installs `code_template`, as a snapshot, when it is first asked for.
    pub installs_code_template: bool,
    /// Whether a sandbox has the whole network or none, and so cannot be kept from its secrets either.
    pub lacks_network_rules: bool,
    /// The options of the feature `sandbox.machine` that this provider cannot enforce.
    pub lacks_machine_options: &'static [&'static str],
    /// The commands of the feature `templates.build` that this provider cannot serve.
    pub lacks_template_commands: &'static [&'static str],
    /// Commands whose routes the service does not offer. They fail before any request.
    pub lacks_commands: &'static [&'static str],
    /// Fields of a request that the service would ignore, so that `abx serve` refuses them.
    pub lacks_fields: &'static [&'static str],
    pub scaffold: ScaffoldProfile,
    pub publisher: Option<Publisher>,
}

/// Where `deploy` puts an image.
#[derive(Clone, Copy, PartialEq)]
pub enum Publisher {
    /// The image is pushed to Container Registry, and then registered with the management API.
    Alibaba(ManagementApi),
    /// The image goes into the image store on this machine.
    ImageStore,
}

/// The API of an Alibaba service that manages templates, at `<product>.<region>.aliyuncs.com`.
#[derive(Clone, Copy, PartialEq)]
pub struct ManagementApi {
    pub product: &'static str,
    pub version: &'static str,
    /// The generation of a template that asks for none.
    pub generation: i64,
    /// Alibaba's SDK for this version always sends `steps`, so the service may count on it.
    pub sends_empty_steps: bool,
}

/// What `template scaffold` writes for this provider.
#[derive(Clone, Copy, serde::Serialize)]
pub struct ScaffoldProfile {
    pub base: &'static str,
    pub user: Option<&'static str>,
    pub workdir: &'static str,
    /// Whether the platform starts the command server, in which case the image has no CMD.
    pub platform_starts: bool,
}

/// The drivers that `spec/providers.yaml` may name. `drivers::open` starts one.
#[derive(Clone, Copy)]
pub enum DriverId {
    Local,
    Container,
}

/// What serves a provider's requests.
pub enum Backend {
    /// A remote E2B-compatible service. Its domain may contain `{region}`.
    Service {
        domain: &'static str,
    },
    /// A driver that serves this provider in process.
    Driver(DriverId),
    Plugin(&'static Plugin),
}

impl Feature {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|feature| feature.name() == name)
    }
}

impl Provider {
    pub fn chosen_id(settings: &Settings) -> Result<String> {
        Ok(settings.text(Key::Provider)?.unwrap_or_default())
    }

    /// Returns whether `id` is the provider that is used when no command-line option names another.
    pub fn is_default(settings: &Settings, id: &str) -> Result<bool> {
        Ok(Self::chosen_id(&settings.without_options())? == id)
    }

    /// Returns the provider that the settings choose.
    pub fn select(settings: &Settings) -> Result<&'static Self> {
        Self::named(settings, &Self::chosen_id(settings)?)
    }

    pub fn built_in(id: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.id == id)
    }

    /// Returns the built-in provider, unless a plugin was installed under its id before it was built in.
    pub fn built_in_unless_installed(settings: &Settings, id: &str) -> Option<&'static Self> {
        let is_installed = || Store::new(settings).is_ok_and(|store| store.is_installed(id));
        Self::built_in(id).filter(|_| !(ADDED_AFTER_PLUGINS.contains(&id) && is_installed()))
    }

    /// Finds the built-in provider that has this host in some region, as its domain or its API.
    /// Returns the region too. A host further down, such as a sandbox's public port, belongs to
    /// whoever runs that sandbox.
    pub fn of_regional_host(host: &str) -> Option<(&'static Self, &str)> {
        let domain = host.strip_prefix("api.").unwrap_or(host);
        PROVIDERS.iter().find_map(|provider| {
            let Backend::Service { domain: pattern } = provider.backend else {
                return None;
            };
            let region = domain.strip_suffix(pattern.strip_prefix("{region}")?)?;
            is_region(region).then_some((provider, region))
        })
    }

    /// Returns the descriptor of the service that requests really reach, and the region that its
    /// host names. `E2B_API_URL` or `E2B_DOMAIN` may point one provider at another's service, whose
    /// limits and management API then apply.
    pub fn actual_service(
        &'static self,
        settings: &Settings,
    ) -> Result<(&'static Self, Option<String>)> {
        if !matches!(self.backend, Backend::Service { .. }) {
            return Ok((self, None));
        }
        let host = match settings.text(Key::ApiUrl)? {
            Some(url) => url.strip_prefix("https://").map(str::to_owned),
            None => settings.text(Key::Domain)?,
        };
        Ok(match host.as_deref().and_then(Self::of_regional_host) {
            Some((provider, region)) => (provider, Some(region.into())),
            None => (self, None),
        })
    }

    /// Returns the descriptor whose `lacks_commands` and `lacks_fields` apply. There is none if
    /// `E2B_API_URL` names a service of which nothing is known, such as `abx serve`.
    pub fn known_service(&'static self, settings: &Settings) -> Result<Option<&'static Self>> {
        let (service, region) = self.actual_service(settings)?;
        let is_remote = matches!(self.backend, Backend::Service { .. });
        let is_elsewhere = is_remote && region.is_none() && settings.text(Key::ApiUrl)?.is_some();
        Ok((!is_elsewhere).then_some(service))
    }

    /// Returns the built-in provider with this id, or else loads the installed plugin.
    pub fn named(settings: &Settings, id: &str) -> Result<&'static Self> {
        if let Some(provider) = Self::built_in_unless_installed(settings, id) {
            return Ok(provider);
        }
        let store = Store::new(settings)?;
        let receipt = store
            .receipt(id)?
            .ok_or_else(|| Self::not_found(&store, id))?;
        Ok(Self::of_plugin(Plugin::open(&store, receipt)?))
    }

    /// Returns the error for an unknown id, which lists the known ones.
    pub fn not_found(store: &Store, id: &str) -> crate::base::Error {
        let known: Vec<_> = PROVIDERS
            .iter()
            .map(|provider| provider.id.into())
            .chain(store.ids())
            .collect();
        error::provider_not_found(id, known.join(", "))
    }

    /// Builds a plugin's descriptor. It is leaked so that it is `'static` like the built-in ones,
    /// which is harmless because a command loads a plugin only once or twice.
    pub fn of_plugin(plugin: Plugin) -> &'static Self {
        let plugin: &'static Plugin = Box::leak(Box::new(plugin));
        let identity = &plugin.manifest.provider;
        let declared = &plugin.manifest.features.supported;
        let features = Feature::ALL
            .into_iter()
            .filter(|feature| declared.iter().any(|name| name == feature.name()));
        let en = identity.name.as_ref().unwrap_or(&identity.id);
        Box::leak(Box::new(Self {
            id: plugin.id(),
            about: Text {
                en,
                zh: identity.name_zh.as_ref().unwrap_or(en),
            },
            backend: Backend::Plugin(plugin),
            features: features.collect::<Vec<_>>().leak(),
            settings: &[],
            unused_settings: &[],
            dashboard: None,
            code_template: "base",
            extended_syntax: true,
            capabilities_by_template: false,
            request_limit_mb: None,
            trusted_envd_version: None,
            lacks_build_steps: false,
            installs_code_template: false,
            lacks_network_rules: false,
            lacks_machine_options: &[],
            lacks_template_commands: &[],
            lacks_commands: &[],
            lacks_fields: &[],
            scaffold: PLUGIN_SCAFFOLD,
            publisher: None,
        }))
    }

    pub fn plugin(&self) -> Option<&'static Plugin> {
        if let Backend::Plugin(plugin) = self.backend {
            Some(plugin)
        } else {
            None
        }
    }

    /// Returns whether the provider has a feature. One that can stream a command can also run one.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
            || (feature == Feature::ExecRun && self.has(Feature::ExecStream))
    }

    /// Fails for a command that this provider cannot serve, though it has the command's feature.
    pub fn check_command(&self, command: &str) -> Result<()> {
        match self.lacks_template_commands.contains(&command) {
            true => Err(error::template_command_missing(self.id, command)),
            false => Ok(()),
        }
    }

    /// Returns the settings that this provider accepts.
    pub fn keys(&self) -> Vec<&'static KeyInfo> {
        self.plugin().map_or_else(
            || self.settings.iter().map(|key| key.info()).collect(),
            Plugin::keys,
        )
    }

    /// Finds one of this provider's settings by name or alias. The error does not quote the name,
    /// which may be a secret typed in the wrong place.
    pub fn key(&self, name: &str) -> Result<&'static KeyInfo> {
        let keys = self.keys();
        let known = keys
            .iter()
            .map(|info| info.name)
            .collect::<Vec<_>>()
            .join(", ");
        let found = keys
            .into_iter()
            .find(|info| info.name == name || info.aliases.contains(&name));
        found.ok_or_else(|| {
            error::provider_key_unknown(self.id, if known.is_empty() { "-" } else { &known })
        })
    }
}
