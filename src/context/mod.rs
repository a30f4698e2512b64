//! Defines [`Context`], which `cli` creates and passes to every command, operation and handler. It
//! holds the printer, the settings, the provider (the cloud service, driver or plugin that runs
//! sandboxes) and a client for that provider. The last three are created on first use, so a command
//! pays only for what it needs.

mod connect;

use std::sync::{Arc, OnceLock};

use crate::{
    base::{Result, error, messages, values::Pairs},
    client::Service,
    config::{Key, Kind, Settings},
    providers::{Feature, Provider, plugin::settings::InstalledPlugins},
    ui::Out,
};

pub struct Context {
    pub out: Arc<Out>,
    /// The settings that command-line options override. The first entry for a key wins.
    options: Vec<(Key, String)>,
    /// The provider's own settings, from `--opt NAME=VALUE`.
    provider_options: Pairs,
    settings: OnceLock<Result<Settings>>,
    provider: OnceLock<Result<&'static Provider>>,
    service: OnceLock<Result<Service>>,
}

impl Context {
    pub(crate) fn new(out: Arc<Out>, options: Vec<(Key, String)>, provider_options: Pairs) -> Self {
        Self {
            out,
            options,
            provider_options,
            settings: OnceLock::new(),
            provider: OnceLock::new(),
            service: OnceLock::new(),
        }
    }

    /// Returns a new context, as if `--provider` had named `id` and `--opt` had also given `more`.
    pub(crate) fn for_provider(&self, id: &str, more: Pairs) -> Self {
        let options = [(Key::Provider, id.into())]
            .into_iter()
            .chain(self.options.clone())
            .collect();
        Self::new(
            self.out.clone(),
            options,
            self.provider_options
                .clone()
                .into_iter()
                .chain(more)
                .collect(),
        )
    }

    /// Passes the settings from this process's options on to a child abx. They go in its
    /// environment, which keeps secrets out of its argv. Only `--opt` values, which cannot be
    /// secrets, go as arguments.
    pub(crate) fn pass_options(&self, command: &mut std::process::Command) {
        command.envs(
            self.options
                .iter()
                .map(|(key, value)| (key.info().variables[0], value)),
        );
        command.args(
            self.provider_options
                .iter()
                .map(|(name, value)| format!("--opt={name}={value}")),
        );
    }

    /// Returns the settings. The first call loads them, warns of problems in the files, and checks
    /// the `--opt` values.
    pub fn settings(&self) -> Result<&Settings> {
        let load = || {
            let mut settings =
                Settings::load_with_plugins(self.options.clone(), &InstalledPlugins, |warning| {
                    self.out.warn(warning)
                })?;
            for (name, value) in &self.provider_options {
                let provider = self
                    .provider
                    .get_or_init(|| Provider::select(&settings))
                    .clone()?;
                let info = provider.key(name)?;
                let checked = if info.kind == Kind::Secret {
                    Err(messages::secret_in_argv())
                } else {
                    info.kind.check(value.trim())
                };
                let value = checked.map_err(|problem| {
                    error::provider_setting_invalid(name, messages::place_option(), problem)
                })?;
                settings.add_option(info, value);
            }
            Ok(settings)
        };
        self.settings
            .get_or_init(load)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn provider(&self) -> Result<&'static Provider> {
        let settings = self.settings()?;
        self.provider
            .get_or_init(|| Provider::select(settings))
            .clone()
    }

    /// Returns the client for the chosen provider.
    pub(crate) fn service(&self) -> Result<&Service> {
        let make = || connect::connect(self.settings()?, self.provider()?, self.out.clone());
        self.service
            .get_or_init(make)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Fails unless the chosen provider supports `feature`.
    pub(crate) fn require(&self, feature: Feature) -> Result<()> {
        match self.provider()? {
            provider if provider.has(feature) => Ok(()),
            provider => Err(error::feature_missing(provider.id, feature.name())),
        }
    }

    /// Fails for a command whose route the service is known to lack.
    pub(crate) fn require_offered(&self, command: &str) -> Result<()> {
        match self.provider()?.known_service(self.settings()?)? {
            Some(service) if service.lacks_commands.contains(&command) => {
                Err(error::command_not_offered(service.id, command))
            }
            _ => Ok(()),
        }
    }

    /// Returns the provider to print beside a sandbox's id. It is `None` if both the chosen
    /// provider and the default one are built in, or if the command has chosen none.
    pub(crate) fn id_prefix(&self) -> Option<&'static str> {
        let provider = self.provider.get()?.as_ref().ok()?;
        let default = Provider::chosen_id(&self.settings().ok()?.without_options()).ok()?;
        (provider.plugin().is_some() || Provider::built_in(&default).is_none())
            .then_some(provider.id)
    }
}
